"""The implementations of pooling, and what each accepts."""

import math
from collections.abc import Iterator
from functools import partial

from lanewise._core import c
from lanewise._core.types import FLOATS, ITEMSIZES
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.stage import Stage, padding_stages
from lanewise._primitives.pooling.accumulation import FLOAT32_INTEGERS, MAX_FLOAT32_TAPS, largest_divisor
from lanewise._primitives.pooling.arrangement import Pooling, arrangements
from lanewise._primitives.pooling.costs import large_time, tile_time
from lanewise._primitives.pooling.methods import MAX_CONTIGUOUS_TAPS, MAX_LISTED_TAPS, MAX_SUMMED_TAPS, is_contiguous
from lanewise._primitives.pooling.planes import has_square_windows, lower_planes
from lanewise._primitives.pooling.scans import MAX_SCRATCH_BYTES, can_scan, fastest_tilings, lower_scans
from lanewise._primitives.pooling.stages import MAX_PACKED_BYTES, large_stage, takes_runs, tile_stage

_EXACT_DIVISORS = {"int8": 1 << 15, "uint8": 1 << 15, "int16": 128, "uint16": 128}  # keep sums below 2^23
_SMALL_PLANE = 600
_LONG_RUN = 256
_TINY_WINDOW = 5  # up to this, tiles win so clearly that no cost is worked out
_SHORT_WINDOW = 9
_SHORT_WINDOW_MARGIN = 0.65  # of the rival's modelled time, so that an error of the model slows no common window


def _sums_exactly(problem: Pooling) -> str | None:
    if problem.algorithm != "average":
        return None
    divisor = largest_divisor(problem)
    most = _EXACT_DIVISORS.get(problem.type, FLOAT32_INTEGERS if problem.type in FLOATS else 0)
    return f"averages {divisor} values of {problem.type}; float32 is exact for up to {most}" if divisor > most else None


def _has_contiguous_windows(problem: Pooling) -> str | None:
    if not all(map(is_contiguous, arrangements(problem))):
        return f"needs global pooling of 8 or more planes of 8 to {MAX_CONTIGUOUS_TAPS} elements, without indices"
    return None


def _has_runs_of_narrow_elements(problem: Pooling) -> str | None:
    """Whole planes are otherwise widened to float32 first."""
    is_narrow = ITEMSIZES[problem.type] <= (2 if problem.algorithm == "max" else 1)
    if not (is_narrow and problem.taps >= _LONG_RUN and all(map(takes_runs, arrangements(problem)))):
        return f"needs global pooling of dense planes of {_LONG_RUN} or more bytes, or maxima of as many 16-bit values"
    return None


def _fits_tiles(problem: Pooling, *, gather_planes: bool = False) -> str | None:
    """Whether the windows are short enough to be listed, summed accurately in float32, and held in scratch."""
    taps = problem.taps
    if problem.algorithm == "average" and taps > 64 and problem.has_windows_apart:
        return f"windows of {taps} taps that hardly overlap are summed in float64; needs up to 64"
    for arranged in arrangements(problem, gather_planes=gather_planes):
        depth, height, width = (axis.windows for axis in arranged.axes)
        longest = taps if problem.indices else max(depth.most_taps * height.most_taps, width.most_taps)
        most = MAX_LISTED_TAPS
        if problem.algorithm == "average":
            most = MAX_FLOAT32_TAPS if problem.type in FLOATS else MAX_SUMMED_TAPS
        if longest > most:
            return f"a pass would have {longest} taps; needs up to {most}"
        spans = [min(along.reach(1), along.length) for along in (depth, height, width)]
        if (
            problem.indices
            and sum(span * axis.index_pitch for span, axis in zip(spans, arranged.axes, strict=True)) >> 31
        ):
            return "indices within one window differ by 2^31 or more"
        held = (
            spans[2]
            * arranged.channels
            * 4
            * (1 if arranged.is_in_place and not problem.indices else depth.most_taps * spans[1])
        )
        if held > MAX_PACKED_BYTES:
            return f"one window would take {held} bytes of scratch; needs up to {MAX_PACKED_BYTES}"
        fills_vectors = arranged.pixel_bytes >= 32 if problem.algorithm == "max" else arranged.channels >= 8
        if width.count == 1 and width.most_taps > (256 if fills_vectors else 16):
            return f"has one window of {width.most_taps} columns, which is better taken in order"
    return None


def _has_channels_inside(problem: Pooling) -> str | None:
    if all(arranged.channels == 1 for arranged in arrangements(problem)):
        return "each channel is a plane of its own; needs channels side by side"
    return None


def _has_many_small_planes(problem: Pooling) -> str | None:
    """Also those whose rows the planar path cannot fill its vectors with."""
    arranged = next(arrangements(problem), None)
    if arranged is None or arranged.channels > 1:
        return "channels are side by side already"
    gathered = next(arrangements(problem, gather_planes=True))
    if gathered.channels < 8:
        return f"has {gathered.channels} planes in a row; needs 8"
    width = gathered.axes[2].windows
    itemsize = ITEMSIZES[problem.type] if problem.algorithm == "max" else 4
    plane = math.prod(along.length for along in problem.windows.values())
    has_long_rows = width.count == 1 or (width.kernel and width.count >= 8 and width.length * itemsize >= 32)
    if plane > _SMALL_PLANE and has_long_rows:
        return f"a plane has {plane} elements; needs up to {_SMALL_PLANE}"
    return None


def _index_padding(problem: Pooling) -> Iterator[Stage]:
    """No chain stores int64, so each index is zeroed as two halves."""
    if (indices := problem.indices) and indices.block:
        sizes = problem.result.sizes
        halves = indices._replace(argument=indices.argument._replace(type="int32"))
        for offset in (0, 4):
            yield from padding_stages(halves._replace(argument=halves.argument._replace(offset=offset)), sizes)


def _lower_tiles(problem: Pooling, tier: str, *, gather_planes: bool = False) -> Iterator[Stage]:
    yield from (tile_stage(arranged, tier) for arranged in arrangements(problem, gather_planes=gather_planes))
    yield from _index_padding(problem)


def _lower_large(problem: Pooling, tier: str) -> Iterator[Stage]:
    yield from (large_stage(arranged, tier) for arranged in arrangements(problem))
    yield from _index_padding(problem)


def _scans_are_faster(problem: Pooling) -> str | None:
    """Than whatever would run in their place."""
    longest = max(along.most_taps for along in problem.windows.values())
    if longest <= _TINY_WINDOW and not _sums_exactly(problem):
        return f"windows are {longest} taps long; needs more than {_TINY_WINDOW}"
    rival = next(other for other in _BY_TAPS if not any(check(problem, None) for check in other.checks))
    if rival.name == "square_windows":
        return "planes have a kernel for these windows"
    rival_time = large_time if rival.name in ("narrow_runs", "large_windows") else tile_time
    limit = sum(map(rival_time, arrangements(problem, gather_planes=rival.name == "gathered_planes")))
    if longest <= _SHORT_WINDOW:
        limit *= _SHORT_WINDOW_MARGIN
    time, _ = fastest_tilings(problem)
    if time == math.inf:
        return f"no tile fits in {MAX_SCRATCH_BYTES} bytes of scratch"
    return None if time < limit else f"would take about {time:.0f} ns; needs under {limit:.0f} to beat {rival.name}"


def _legacy(name, kernels, checks, lower, needs=False):
    return Implementation(
        name, lambda p, t: lower(p, t.name), tuple((lambda p, t, f=f: f(p)) for f in checks), kernels, needs
    )


_WINDOWS = (*c.SLOTS.pool.max, *c.SLOTS.pool.average)
# These read every tap of every window, or of each of its rows and columns.
_BY_TAPS = (
    _legacy("channels_last", _WINDOWS, (_has_channels_inside, _sums_exactly, _fits_tiles), _lower_tiles),
    _legacy("square_windows", c.SLOTS.pool.planes, (has_square_windows,), lower_planes, True),
    _legacy("narrow_runs", c.SLOTS.pool.run_max, (_has_runs_of_narrow_elements,), _lower_large, True),
    _legacy("whole_planes", _WINDOWS, (_has_contiguous_windows, _sums_exactly), _lower_tiles, True),
    _legacy(
        "gathered_planes",
        _WINDOWS,
        (_has_many_small_planes, _sums_exactly, partial(_fits_tiles, gather_planes=True)),
        partial(_lower_tiles, gather_planes=True),
    ),
    _legacy("planar", _WINDOWS, (_sums_exactly, _fits_tiles), _lower_tiles),
    _legacy("large_windows", _WINDOWS, (), _lower_large),
)
IMPLEMENTATIONS = (_legacy("scans", _WINDOWS, (can_scan, _scans_are_faster), lower_scans), *_BY_TAPS)
