"""Overlapping windows by a scan along each axis, in a time that does not depend on their length."""

import math
from collections.abc import Iterator

import numpy as np

from lanewise._core.types import CODES, FLOATS, Array
from lanewise._lowering import legacy
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.stage import WORK_PER_THREAD, Stage, chain_work
from lanewise._native import ffi
from lanewise._primitives.pooling.accumulation import FLOAT32_INTEGERS, accumulation_for, largest_divisor
from lanewise._primitives.pooling.arrangement import Arrangement, Pooling, arrangements
from lanewise._primitives.pooling.costs import scan_time
from lanewise._primitives.pooling.scan_tiling import CACHED_BYTES, Tiling, tilings
from lanewise._primitives.pooling.stages import lay_out

MAX_SCRATCH_BYTES = 14 << 20  # on all threads together, unless each one's is modest
_MODEST_SCRATCH_BYTES = 4 << 20
_MAX_DIVISOR = 1 << 32  # keeps a sum of int32 within int64
_SMALL_PLANE = 4096
_CHANNEL_PIECES = (256, 128, 64, 32, 16, 8, 4, 2, 1)
_TABLE_PIECE = 1 << 16  # columns at a time, to keep the temporaries small
_WORK_PER_NANOSECOND = 24


def can_scan(problem: Pooling) -> str | None:
    windows = problem.windows.values()
    if problem.indices or not all(along.kernel for along in windows):
        return "needs windows of one length, without indices"
    if all(along.count == 1 or along.is_identity for along in windows):
        return "has a single window along each pooled axis; needs more"
    if problem.algorithm == "max":
        return None
    if problem.type in FLOATS and problem.has_windows_apart:
        return "windows of floats hardly overlap"
    if (longest := max(along.kernel for along in windows)) > FLOAT32_INTEGERS:
        return f"a window has {longest} taps along one axis; needs up to {FLOAT32_INTEGERS}"
    if (divisor := largest_divisor(problem)) > _MAX_DIVISOR:
        return f"averages {divisor} values; needs up to {_MAX_DIVISOR}"
    return None


def _most_threads(scratch_bytes: int) -> float:
    return max(MAX_SCRATCH_BYTES // scratch_bytes, 1) if scratch_bytes > _MODEST_SCRATCH_BYTES else math.inf


def _time_with_threads(tiling: Tiling) -> float:
    """Work that is worth sharing should be fit for several threads, even at some cost on one."""
    time = scan_time(tiling)
    if time * _WORK_PER_NANOSECOND < 2 * WORK_PER_THREAD:
        return time
    return time * (1 + 0.25 / min(tiling.units, _most_threads(tiling.scratch_bytes)))


def _fastest(way: Iterator[Arrangement], problem: Pooling) -> tuple[float, list[Tiling]]:
    accumulation = accumulation_for(problem)
    chosen = []
    for arranged in way:
        fitting = [t for t in tilings(arranged, accumulation) if t.scratch_bytes + t.table_bytes <= MAX_SCRATCH_BYTES]
        if not fitting:
            return math.inf, []
        chosen.append(min(fitting, key=_time_with_threads))
    return sum(map(scan_time, chosen)), chosen


def fastest_tilings(problem: Pooling) -> tuple[float, list[Tiling]]:
    """Their modelled time, which is infinite if none fits in scratch, and one for each stage."""
    problem = problem._replace(counts_bool=True)
    ways = [_fastest(arrangements(problem), problem)]
    channels = max((arranged.channels for arranged in arrangements(problem)), default=0)
    if channels == 1 and math.prod(along.length for along in problem.windows.values()) <= _SMALL_PLANE:
        ways.append(_fastest(arrangements(problem, gather_planes=True), problem))
    for most in (most for most in _CHANNEL_PIECES if most < channels):
        if max((tiling.scratch_bytes for tiling in ways[-1][1]), default=math.inf) <= CACHED_BYTES:
            break
        ways.append(_fastest(arrangements(problem, most_channels=most), problem))
    return min(ways, key=lambda way: sum(map(_time_with_threads, way[1])) if way[1] else way[0])


def _column_divisors(tiling: Tiling) -> Array:
    width, arranged = tiling.windows[2], tiling.arranged
    divisors = np.empty((width.count - tiling.omitted_columns, arranged.channels), np.float32)
    for at in range(0, len(divisors), _TABLE_PIECE):
        columns = np.arange(at, min(at + _TABLE_PIECE, len(divisors)))
        columns[columns >= width.whole.start] += tiling.omitted_columns
        divisors[at : at + _TABLE_PIECE] = width.divisors(columns, arranged.problem.include_padding)[:, None]
    return divisors


def _stage(tiling: Tiling) -> Stage:
    arranged, accumulation = tiling.arranged, tiling.accumulation
    problem, region = arranged.problem, arranged.region
    chain = Chain(problem.result.tensor, Produced(accumulation.produced)).finish(problem.result.steps)
    at, scratch = lay_out(tiling.scratch())
    plane_pitch, row_pitch, sum_pitch = tiling.pitches()
    parameters = {
        "pool": arranged.fields(),
        "depth": tiling.depth._asdict(),
        "height": tiling.height._asdict(),
        "width": tiling.width._asdict(),
        "accumulator": accumulation.accumulator,
        "sum_type": CODES[accumulation.type],
        "division": accumulation.division,
        "lanes": tiling.lanes,
        "is_volume": tiling.is_volume,
        "skips_height": tiling.windows[1].is_identity,
        "identity": accumulation.identity,
        "lines": tiling.lines,
        "strips": tiling.strips,
        "unit_strips": tiling.unit_strips,
        "packed_run": tiling.packing()[1],
        "plane_pitch": plane_pitch,
        "row_pitch": row_pitch,
        "sum_pitch": sum_pitch,
        "at": at,
    }
    if tiling.table_bytes:
        parameters |= {"column_divisors": _column_divisors(tiling), "omitted_columns": tiling.omitted_columns}
    work = scan_time(tiling) * _WORK_PER_NANOSECOND + chain_work(chain, region)
    work = min(work, _most_threads(scratch) * WORK_PER_THREAD)
    kernel = [ffi.typeof("enum lw_accumulator").elements[accumulation.accumulator].removeprefix("LW_SCAN_").lower()]
    kernel += ["lanes_of_" + ("channels", "rows", "segments")[tiling.lanes]]
    if problem.algorithm == "average":
        kernel += [ffi.typeof("enum lw_division").elements[accumulation.division].removeprefix("LW_").lower()]
    kernel += those_that_hold(volume=tiling.is_volume, packs=tiling.packs)
    return legacy.Stage(
        "POOL_SCANS", "lw_pool_scans", parameters, tiling.units, work, region, chain, scratch, kernel=tuple(kernel)
    )


def lower_scans(problem: Pooling, tier: str) -> Iterator[Stage]:
    return map(_stage, fastest_tilings(problem)[1])
