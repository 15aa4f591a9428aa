"""Windows of any size, each streamed through in order, with totals in 64 bits."""

import math
from collections.abc import Iterator

from lanewise._core import c
from lanewise._core.integers import ceil_div
from lanewise._core.target import Target
from lanewise._core.types import CODES, ITEMSIZES
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.stage import Stage, chain_work
from lanewise._primitives.pooling.geometry import PoolGeometry, geometries, lay_out
from lanewise._primitives.pooling.problem import Pooling
from lanewise._primitives.pooling.tiles import window_slots

_LONG_RUN = 256
_MAX_GROUPS = 1 << 16  # in one call of a kernel
_PIECE_ELEMENTS = 1 << 18  # of the source: in a packed chunk, and in a unit of several results


def _is_dense(geometry: PoolGeometry) -> bool:
    return geometry.is_in_place and geometry.has_dense_rows and geometry.problem.source.type == geometry.problem.type


def _is_one_run(geometry: PoolGeometry) -> bool:
    """Whether each window is a whole plane that can be reduced where it lies."""
    is_long = geometry.width.length * geometry.itemsize >= c.LEAST_RUN
    return geometry.has_plane_windows and is_long and _is_dense(geometry)


def _has_runs_of_narrow_elements(problem: Pooling, target: Target) -> str | None:
    """Whole planes are otherwise widened to float32 first."""
    is_narrow = ITEMSIZES[problem.type] <= (1 if problem.is_average else 2)
    if not (is_narrow and problem.taps >= _LONG_RUN and all(map(_is_one_run, geometries(problem)))):
        return f"needs global pooling of dense planes of {_LONG_RUN} or more bytes, or maxima of as many 16-bit values"
    return None


def _lanes_to_fill(geometry: PoolGeometry, tuning: c.Tuning) -> int:
    channels, taps, vector = geometry.channels, geometry.width.most_taps, tuning.total_lanes
    if not geometry.problem.is_average:
        mergeable = taps * geometry.pixel_bytes // 256  # lanes are merged one by one
        return max(32, min(1024 // geometry.itemsize, mergeable))
    if not vector:
        return 32
    if geometry.itemsize == 1:
        vector *= 4
    lanes = vector if vector % channels == 0 else 32  # one vector reads in order
    return max(lanes, math.lcm(channels, vector)) if channels < 256 and taps >= 256 else lanes


def _fold(geometry: PoolGeometry, tuning: c.Tuning) -> int:
    """How many pixels to take side by side, as one group: a power of two that fills whole vectors."""
    width, lanes, fold = geometry.width, _lanes_to_fill(geometry, tuning), 1
    while width.dilation == 1 and fold * geometry.channels < lanes and 2 * fold <= width.most_taps:
        fold *= 2
    return fold


def _groups_in_chunk(geometry: PoolGeometry, fold: int) -> int:
    problem, width = geometry.problem, geometry.width
    is_listed = not problem.is_average and (problem.indices or fold * geometry.pixel_bytes < c.LONG_GROUP)
    groups = min(ceil_div(width.most_taps, fold), c.LISTED_GROUPS if is_listed else _MAX_GROUPS)
    if _is_dense(geometry) and width.dilation == 1:
        return groups
    return min(groups, max(_PIECE_ELEMENTS // (fold * geometry.channels * width.dilation), 1))


def _stage(geometry: PoolGeometry, target: Target) -> Stage:
    problem, region, channels = geometry.problem, geometry.region, geometry.channels
    result = problem.result
    chain = Chain(result.tensor, Produced("float32" if result.steps else result.tensor.type)).finish(result.steps)
    run_kernels = c.SLOTS.pool.run_sum if problem.is_average else c.SLOTS.pool.run_max
    takes_runs = _is_one_run(geometry) and target.has(run_kernels[CODES[problem.type]])
    packs, fold = not _is_dense(geometry), _fold(geometry, target.tuning)
    folds = fold > 1 and not takes_runs
    groups = _groups_in_chunk(geometry, fold)
    count = region.size // channels
    batch = max(1, min(256 // channels, _PIECE_ELEMENTS // (problem.taps * channels)))
    listed, lanes, results = min(groups, c.LISTED_GROUPS), fold * channels, batch * channels
    sizes = c.LargeScratch(
        taps=8 * listed,
        positions=4 * listed,
        packed=((groups * fold - 1) * geometry.width.dilation + 1) * geometry.pixel_bytes if packs else 0,
        lanes=4 * lanes,
        wide_lanes=8 * lanes,
        winners=4 * lanes,
        totals=8 * results,
        values=4 * results,
        indices=8 * results,
    )
    offsets, scratch_bytes = lay_out(sizes)
    pool, at = geometry.parameters(), c.LargeScratch(*offsets)
    return Stage(
        c.Driver.POOL_LARGE,
        c.PoolLarge(pool=pool, fold=fold, chunk=groups * fold, batch=batch, count=count, takes_runs=takes_runs, at=at),
        units=ceil_div(count, batch),
        work=region.size * problem.taps * max(geometry.itemsize, 2) + chain_work(chain, region),
        region=region,
        chain=chain,
        scratch_bytes=scratch_bytes,
        kernel=those_that_hold(runs=takes_runs, folds=folds, packs=packs, indices=problem.indices),
    )


def _lower(problem: Pooling, target: Target) -> Iterator[Stage]:
    yield from (_stage(geometry, target) for geometry in geometries(problem))
    yield from problem.index_padding_stages()


def _slots_for(problem: Pooling) -> tuple[str, ...]:
    return (*_RUNS, *(c.SLOTS.pool.total if problem.is_average else window_slots(problem)))


_RUNS = (*c.SLOTS.pool.run_max, *c.SLOTS.pool.run_sum)
_KERNELS = (*c.SLOTS.pool.max, *c.SLOTS.pool.argmax, *c.SLOTS.pool.total, *_RUNS)
NARROW_RUNS = Implementation("narrow_runs", _lower, (_has_runs_of_narrow_elements,), _RUNS, needs_vector_kernels=True)
LARGE_WINDOWS = Implementation("large_windows", _lower, kernels=_KERNELS, slots_for=_slots_for)
