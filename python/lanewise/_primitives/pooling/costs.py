"""Modelled times of the ways to pool, in nanoseconds. They were fitted to random shapes on one CPU with 32-byte
vectors, are mostly right to within half, and serve only to compare one way with another."""

import math

from lanewise._core import c
from lanewise._core.c import ScanLanes
from lanewise._core.integers import ceil_div
from lanewise._primitives.pooling.geometry import PoolGeometry
from lanewise._primitives.pooling.scan_tiling import CACHED_BYTES, ScanTiling, strips_in_tile
from lanewise._primitives.pooling.tile_methods import method_for
from lanewise._primitives.pooling.windows import Windows

# One tap of one element, where that is not _TAP.
_TAP = 0.017
_AVERAGE_TAPS = {"bfloat16": 0.03, "int16": 0.035, "uint16": 0.035}
_MAX_TAPS = {"int8": 0.0045, "uint8": 0.0045, "int16": 0.011, "uint16": 0.011}


def _mean_taps(along: Windows) -> float:
    """A window at a border holds about three quarters of the most."""
    return along.most_taps * (3 + len(along.whole) / along.count) / 4


def _packing_time(geometry: PoolGeometry) -> float:
    """Of one element."""
    return 0.06 if geometry.problem.source.type == "bool" else 0.15


def _as_fitted(tuning: c.Tuning) -> c.Tuning:
    """The times hold only for the loops that they were fitted to, so those are modelled in place of the tier's own."""
    return tuning._replace(
        narrow_pixel_bytes=32,
        slides_in_fours=True,
        slides_along_rows=False,
        slides_byte_maxima=True,
        slides_float16_maxima=False,
        pairs_any_average=True,
        distant_taps_are_slow=True,
    )


def tile_time(geometry: PoolGeometry, tuning: c.Tuning) -> float:
    problem, results = geometry.problem, geometry.region.size
    depth, height, width = geometry.windows
    method = method_for(geometry, _as_fitted(tuning))
    is_average, is_padded = problem.is_average, method.passes == c.PoolMethod.PADDED
    tap = (_AVERAGE_TAPS if is_average else _MAX_TAPS).get(problem.type, _TAP)
    rows, columns = _mean_taps(depth) * _mean_taps(height), width.kernel if is_padded else _mean_taps(width)
    computed = results * (width.stride if method.spreads else 1)
    read = results * math.prod(min(along.stride, along.length / along.count) for along in (depth, height, width))

    time = read * 0.023 * geometry.itemsize
    if not geometry.is_in_place:  # each tile packs all the rows that it reads
        tile_rows = min(max(4096 // (width.count * geometry.channels), 1), height.count)
        repeats = max(height.read(tile_rows) / (tile_rows * height.stride), 1)
        time += read * repeats * _mean_taps(depth) * _packing_time(geometry)
    time += computed * (0.1 if is_average else 0.01)
    if method.is_direct:  # narrow pixels straddle cache lines
        time += computed * rows * columns * tap * (1.1 if method.subsamples else 0.8)
    else:
        time += results * min(width.stride, width.length / width.count) * rows * tap
        time += computed * columns * (_TAP if is_average else tap)
    # Each row or each pixel at a border is a call of its own.
    pixels = results / geometry.channels
    if is_padded:
        return time + 100 * pixels / width.count * (1 - len(height.whole) / height.count)
    return time + 32 * pixels * (1 - len(width.whole) / width.count)


def large_time(geometry: PoolGeometry) -> float:
    depth, height, width = map(_mean_taps, geometry.windows)
    pixels = geometry.region.size / geometry.channels
    return pixels * (16 + 23 * depth * height) + geometry.region.size * (5.5 + 0.05 * depth * height * width)


def _step_time(tiling: ScanTiling, lanes: int, *, resumes: bool = False) -> float:
    """Of one position of a scan."""
    vectors, partial = divmod(lanes * tiling.accumulation.itemsize, 32)
    strips, single = divmod(vectors, 4)
    tail = 0 if not partial else 4.8 if resumes or not vectors else 1.3
    if tiling.accumulation.is_running:
        return strips * 1.0 + single * 0.5 + tail
    return strips * 2.5 + (1.3 + 0.3 * single if single else 0) + tail


def _steps(along: Windows, count: int) -> float:
    """Those that only lead up to the first window cost half."""
    return (along.read(count) + min(count * along.stride, along.length)) / 2


def _width_time(tiling: ScanTiling) -> float:
    """For one slice of a tile."""
    width, channels, rows = tiling.geometry.width, tiling.geometry.channels, tiling.height.tile
    if tiling.lanes == ScanLanes.CHANNELS:
        return rows * (_steps(width, tiling.width.tile) * _step_time(tiling, channels) + 90 * tiling.width.phases)
    batches = rows if tiling.lanes == ScanLanes.SEGMENTS else ceil_div(rows, tiling.lines)
    before, after = tiling.transposed_pixels()
    scan = (before + min(after * width.stride, before)) / 2 * _step_time(tiling, tiling.transposed_lanes)
    moved = (before + after) * tiling.accumulation.itemsize
    moves = moved * (0.017 * tiling.transposed_lanes if tiling.lines >= 4 else 0.09 * channels * tiling.lines)
    return batches * (scan + moves + 50 * tiling.width.phases)


def _source_time(tiling: ScanTiling) -> float:
    """For each element that a tile reads, beyond its scans."""
    geometry = tiling.geometry
    time = 0.016 * geometry.itemsize
    if tiling.packs:  # as it enters the windows and as it leaves them, unless one scan has them all
        _, outermost = tiling.outermost
        is_once = tiling.geometry.height.is_identity or outermost.strip >= outermost.tile
        time += _packing_time(geometry) * (1 if is_once else 2.5)
    pitch, pixel = abs(geometry.axes[2].stride or 0), geometry.channels * geometry.problem.source.itemsize
    if pitch > pixel:  # a few of the channels, which lie apart in the result too
        time += 0.25 + (3 if tiling.is_volume else 1.5) * min(pitch / 64, 1) / geometry.channels
    elif pitch < pixel:  # planes, which are transposed on their way in and out
        time += 0.3
    doublings = math.log2(max(tiling.scratch_bytes / CACHED_BYTES, 1))
    return time + 0.013 * tiling.accumulation.itemsize * doublings


def scan_time(tiling: ScanTiling) -> float:
    depth, height, _ = tiling.geometry.windows
    row_step = _step_time(tiling, tiling.source_run, resumes=strips_in_tile(tiling.height) > 1)
    results = tiling.height.tile * tiling.width.tile * tiling.geometry.channels
    each_slice = _width_time(tiling) + results * (0.2 if tiling.accumulation.itemsize == 4 else 0.63)
    each_slice += 210 * strips_in_tile(tiling.height)
    if not height.is_identity or (tiling.packs and tiling.accumulation.type != "float32"):
        each_slice += _steps(height, tiling.height.tile) * row_step
    time = depth.count * each_slice + depth.length * tiling.source_rows * tiling.source_run * _source_time(tiling)
    if tiling.is_volume:
        time += _steps(depth, depth.count) * tiling.source_rows * row_step
    minds_nan = tiling.accumulation.accumulator == c.Accumulator.MAX_F32
    return tiling.tiles * time * (1.4 if minds_nan else 1)
