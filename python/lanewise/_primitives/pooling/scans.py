"""Overlapping windows by a scan along each axis, in a time that does not depend on their length."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._core.types import CODES, FLOATS, Array
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.stage import WORK_PER_THREAD, Stage, chain_work
from lanewise._primitives.pooling.accumulation import FLOAT32_INTEGERS, accumulation_for
from lanewise._primitives.pooling.costs import large_time, scan_time, tile_time
from lanewise._primitives.pooling.geometry import PoolGeometry, geometries, lay_out
from lanewise._primitives.pooling.large_windows import LARGE_WINDOWS
from lanewise._primitives.pooling.problem import Pooling
from lanewise._primitives.pooling.scan_tiling import CACHED_BYTES, ScanTiling, tilings
from lanewise._primitives.pooling.square_windows import has_square_windows
from lanewise._primitives.pooling.tiles import GATHERED_PLANES, sums_exactly

_MAX_SCRATCH_BYTES = 14 << 20  # on all threads together, unless each one's is modest
_MODEST_SCRATCH_BYTES = 4 << 20
_MAX_DIVISOR = 1 << 32  # keeps a sum of int32 within int64
_SMALL_PLANE = 4096
_CHANNEL_PIECES = (256, 128, 64, 32, 16, 8, 4, 2, 1)
_TABLE_PIECE = 1 << 16  # columns at a time, to keep the temporaries small
_WORK_PER_NANOSECOND = 24
_TINY_WINDOW = 5  # up to this, tiles win so clearly that no cost is worked out
_SHORT_WINDOW = 9
_SHORT_WINDOW_MARGIN = 0.65  # of the rival's modelled time, so that an error of the model slows no common window


def _can_scan(problem: Pooling, target: Target) -> str | None:
    windows = problem.windows.values()
    if problem.indices or not all(along.kernel for along in windows):
        return "needs windows of one length, without indices"
    if all(along.count == 1 or along.is_identity for along in windows):
        return "has a single window along each pooled axis; needs more"
    if not problem.is_average:
        return None
    if problem.type in FLOATS and problem.has_windows_apart:
        return "windows of floats hardly overlap"
    if (longest := max(along.kernel for along in windows)) > FLOAT32_INTEGERS:
        return f"a window has {longest} taps along one axis; needs up to {FLOAT32_INTEGERS}"
    if (divisor := problem.largest_divisor) > _MAX_DIVISOR:
        return f"averages {divisor} values; needs up to {_MAX_DIVISOR}"
    return None


def _most_threads(scratch_bytes: int) -> float:
    return max(_MAX_SCRATCH_BYTES // scratch_bytes, 1) if scratch_bytes > _MODEST_SCRATCH_BYTES else math.inf


def _time_with_threads(tiling: ScanTiling) -> float:
    """Work that is worth sharing should be fit for several threads, even at some cost on one."""
    time = scan_time(tiling)
    if time * _WORK_PER_NANOSECOND < 2 * WORK_PER_THREAD:
        return time
    return time * (1 + 0.25 / min(tiling.units, _most_threads(tiling.scratch_bytes)))


def _fastest(parts: Iterator[PoolGeometry], tuning: c.Tuning) -> tuple[float, list[ScanTiling]]:
    chosen = []
    for geometry in parts:
        options = tilings(geometry, accumulation_for(geometry.problem), tuning)
        fitting = [t for t in options if t.scratch_bytes + t.table_bytes <= _MAX_SCRATCH_BYTES]
        if not fitting:
            return math.inf, []
        chosen.append(min(fitting, key=_time_with_threads))
    return sum(map(scan_time, chosen)), chosen


def _fastest_tilings(problem: Pooling, tuning: c.Tuning) -> tuple[float, list[ScanTiling]]:
    """Their modelled time, which is infinite if none fits in scratch, and one for each stage."""
    problem = problem._replace(counts_bool=True)
    ways = [_fastest(geometries(problem), tuning)]
    channels = max((geometry.channels for geometry in geometries(problem)), default=0)
    if channels == 1 and math.prod(along.length for along in problem.windows.values()) <= _SMALL_PLANE:
        ways.append(_fastest(geometries(problem, gather_planes=True), tuning))
    for most in (most for most in _CHANNEL_PIECES if most < channels):
        if max((tiling.scratch_bytes for tiling in ways[-1][1]), default=math.inf) <= CACHED_BYTES:
            break
        ways.append(_fastest(geometries(problem, most_channels=most), tuning))
    return min(ways, key=lambda way: sum(map(_time_with_threads, way[1])) if way[1] else way[0])


def _is_faster(rivals: Sequence[Implementation], problem: Pooling, target: Target) -> str | None:
    """Than whatever would run in its place on this tier."""
    longest = max(along.most_taps for along in problem.windows.values())
    if longest <= _TINY_WINDOW and not sums_exactly(problem, target):
        return f"windows are {longest} taps long; needs more than {_TINY_WINDOW}"
    if not has_square_windows(problem, target):  # with or without their own kernel: the model was not fitted to them
        return "the usual square windows over planes are read tap by tap"
    rival = next(other for other in rivals if not other.refusal(problem, target))
    parts = geometries(problem, gather_planes=rival is GATHERED_PLANES)
    limit = sum(large_time(part) if rival is LARGE_WINDOWS else tile_time(part, target.tuning) for part in parts)
    if longest <= _SHORT_WINDOW:
        limit *= _SHORT_WINDOW_MARGIN
    time, _ = _fastest_tilings(problem, target.tuning)
    if time == math.inf:
        return f"no tile fits in {_MAX_SCRATCH_BYTES} bytes of scratch"
    return None if time < limit else f"would take about {time:.0f} ns; needs under {limit:.0f} to beat {rival.name}"


def _column_divisors(tiling: ScanTiling) -> Array:
    width, geometry = tiling.geometry.width, tiling.geometry
    divisors = np.empty((width.count - tiling.omitted_columns, geometry.channels), np.float32)
    for at in range(0, len(divisors), _TABLE_PIECE):
        columns = np.arange(at, min(at + _TABLE_PIECE, len(divisors)))
        columns[columns >= width.whole.start] += tiling.omitted_columns
        divisors[at : at + _TABLE_PIECE] = width.divisors(columns, geometry.problem.include_padding)[:, None]
    return divisors


def _stage(tiling: ScanTiling) -> Stage:
    geometry, accumulation = tiling.geometry, tiling.accumulation
    problem, region = geometry.problem, geometry.region
    chain = Chain(problem.result.tensor, Produced(accumulation.produced)).finish(problem.result.steps)
    offsets, scratch_bytes = lay_out(tiling.scratch())
    plane_pitch, row_pitch, sum_pitch = tiling.pitches()
    _, packed_run = tiling.packing()
    parameters = c.PoolScans(
        pool=geometry.parameters(),
        depth=tiling.depth,
        height=tiling.height,
        width=tiling.width,
        strips=tiling.strips,
        unit_strips=tiling.unit_strips,
        accumulator=accumulation.accumulator,
        sum_type=CODES[accumulation.type],
        division=accumulation.division,
        lanes=tiling.lanes,
        is_volume=tiling.is_volume,
        skips_height=geometry.height.is_identity,
        lines=tiling.lines,
        packed_run=packed_run,
        plane_pitch=plane_pitch,
        row_pitch=row_pitch,
        sum_pitch=sum_pitch,
        column_divisors=_column_divisors(tiling) if tiling.table_bytes else None,
        omitted_columns=tiling.omitted_columns if tiling.table_bytes else 0,
        at=c.ScanScratch(*offsets),
    )
    work = scan_time(tiling) * _WORK_PER_NANOSECOND + chain_work(chain, region)
    division = [accumulation.division.name] if problem.is_average else []
    names = (accumulation.accumulator.name, f"lanes_of_{tiling.lanes.name}", *division)
    return Stage(
        c.Driver.POOL_SCANS,
        parameters,
        units=tiling.units,
        work=min(work, _most_threads(scratch_bytes) * WORK_PER_THREAD),
        region=region,
        chain=chain,
        scratch_bytes=scratch_bytes,
        kernel=(*map(str.lower, names), *those_that_hold(volume=tiling.is_volume, packs=tiling.packs)),
    )


def _lower(problem: Pooling, target: Target) -> Iterator[Stage]:
    _, chosen = _fastest_tilings(problem, target.tuning)
    return map(_stage, chosen)


def scans_where_faster_than(rivals: Sequence[Implementation]) -> Implementation:
    kernels = (*(slot for by_type in c.SLOTS.pool.scan for slot in by_type), c.SLOTS.pool.means)
    return Implementation("scans", _lower, (_can_scan, partial(_is_faster, rivals)), kernels)
