"""The ways in which scans may cut a geometry into tiles, and the scratch that each takes."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.c import ScanLanes, ScannedAxis
from lanewise._core.integers import CACHE_LINE, ceil_div, round_up
from lanewise._core.types import ITEMSIZES
from lanewise._primitives.pooling.accumulation import Accumulation
from lanewise._primitives.pooling.geometry import PoolGeometry
from lanewise._primitives.pooling.windows import Windows

CACHED_BYTES = 768 << 10  # scratch up to this stays in the second-level cache
_LANES = 32  # of a strip, where vectors have 256 bits
_ROW_BLOCK = 16  # shorter blocks are mostly overhead
_SEGMENTED_ELEMENTS = 4096  # in a tile of one row, unless the windows need more
_LONGEST_TILE = 1 << 14  # that is worth trying, unless it is the whole axis or the windows need more


def _period(scanned: ScannedAxis) -> int:
    """The windows after which every phase starts a block."""
    return scanned.phases * scanned.block


def strips_in_tile(scanned: ScannedAxis) -> int:
    return scanned.phases * ceil_div(scanned.tile, scanned.phases * scanned.strip)


def _plane_block(overlapping: int) -> int:
    """A block takes a plane for each window and about overlapping / block for totals, so this is the least scratch."""
    return min(max(math.isqrt(overlapping), 4), overlapping)


def _row_block(overlapping: int) -> int:
    """A power of two near the square root, at which adding up the totals costs as much as a pass over the block."""
    block = 1
    while 2 * block <= overlapping and (block < _ROW_BLOCK or block * block < overlapping):
        block *= 2
    return block


def _scanned(
    along: Windows, accumulation: Accumulation, block_for: Callable[[int], int], *, is_padded: bool = False
) -> ScannedAxis:
    """The whole axis as one tile. The block sets the order of float sums, so it depends on the windows alone."""
    common = math.gcd(along.stride, along.dilation)
    phases = min(along.dilation // common, along.count)
    stride = along.stride // common if along.count > phases else 1
    if accumulation.is_running or along.is_identity:
        return ScannedAxis(phases, stride, block=1, slots=1, tile=along.count, strip=1)
    block = block_for(along.most_taps // stride + 1)
    span = block * stride
    history = (along.kernel - span + stride) // span
    slots = history if is_padded else min(history, ceil_div(ceil_div(along.length, along.dilation), span) + 1)
    return ScannedAxis(phases, stride, block, slots, tile=along.count, strip=block)


def _most_read(along: Windows, tile: int) -> int:
    """The source positions of the widest tile. Of two tiles, each has the padding at one end."""
    if tile < along.count <= 2 * tile:
        first = along.reach(tile) - along.before
        second = min(along.reach(along.count - tile), along.length + along.before - tile * along.stride)
        return min(max(first, second), along.length)
    return along.read(tile)


def _pitch(size: int) -> int:
    """An odd number of cache lines, so that a column of rows spreads over the cache's sets."""
    return round_up(size, CACHE_LINE) | CACHE_LINE


class ScanTiling(NamedTuple):
    geometry: PoolGeometry
    accumulation: Accumulation
    tuning: c.Tuning
    depth: ScannedAxis
    height: ScannedAxis
    width: ScannedAxis
    lanes: ScanLanes
    lines: int

    @property
    def is_volume(self) -> bool:
        return not self.geometry.depth.is_identity

    @property
    def source_rows(self) -> int:
        """That a tile reads."""
        return _most_read(self.geometry.height, self.height.tile)

    @property
    def source_run(self) -> int:
        """The elements of each row that a tile reads."""
        return _most_read(self.geometry.width, self.width.tile) * self.geometry.channels

    @property
    def packs(self) -> bool:
        """Pixels that lie apart are scanned one at a time, which pays only if they are whole vectors."""
        return not (self.geometry.is_in_place and (self.geometry.has_dense_rows or _are_wide(self.geometry.channels)))

    @property
    def segment(self) -> int:
        """The windows in each segment of a row."""
        return round_up(ceil_div(self.width.tile, self.lines), _period(self.width))

    @property
    def chunk(self) -> int:
        """The windows that are scanned along the width at a time."""
        return self.width.phases * self.width.strip

    @property
    def transposed_lanes(self) -> int:
        return self.geometry.channels * round_up(self.lines, c.LINE_MULTIPLE)

    @property
    def omitted_columns(self) -> int:
        """The table of divisors needs only as many windows without padding as are divided at a time."""
        divided = self.chunk * (self.lines if self.lanes == ScanLanes.SEGMENTS else 1)
        return max(len(self.geometry.width.whole) - divided, 0)

    @property
    def scratch_bytes(self) -> int:
        return sum(self.scratch())

    @property
    def table_bytes(self) -> int:
        width = self.geometry.width
        if not (self.geometry.problem.is_average and width.has_padding):
            return 0
        return 4 * (width.count - self.omitted_columns) * self.geometry.channels

    @property
    def tiles(self) -> int:
        _, height, width = self.geometry.windows
        return self.geometry.planes * ceil_div(height.count, self.height.tile) * ceil_div(width.count, self.width.tile)

    @property
    def outermost(self) -> tuple[Windows, ScannedAxis]:
        """The axis that is scanned from the source, a strip at a time."""
        return (self.geometry.depth, self.depth) if self.is_volume else (self.geometry.height, self.height)

    @property
    def strips(self) -> int:
        return self.tiles * strips_in_tile(self.outermost[1])

    @property
    def unit_strips(self) -> int:
        """A thread starts by reading a whole window, so a unit goes as far as one."""
        along, scanned = self.outermost
        return max(min(along.most_taps // (scanned.strip * scanned.stride), self.strips // 2), 1)

    @property
    def units(self) -> int:
        return ceil_div(self.strips, self.unit_strips)

    def packing(self) -> tuple[int, int]:
        """The positions along the outermost axis that one scan gathers, and the elements of each."""
        if not self.packs:
            return 0, 0
        along, scanned = self.outermost
        positions = min(along.kernel + scanned.strip * scanned.stride, ceil_div(along.length, along.dilation))
        touched = min(positions, max(3 * scanned.strip * scanned.stride, positions // 4))  # by all but the first scan
        pixels = self.tuning.l2_bytes // (touched * self.geometry.pixel_bytes) | 1  # odd, to spread over cache sets
        if self.geometry.channels < _LANES and pixels >= 2 * _LANES:
            pixels = ((pixels // _LANES - 1) | 1) * _LANES  # whole strips of lanes
        whole = self.source_run * (self.source_rows if self.is_volume else 1)
        return positions, min(pixels * self.geometry.channels, whole)

    def pitches(self) -> tuple[int, int, int]:
        """Of the depth's planes, the height's rows, and the rows of whole sums."""
        itemsize, pixel = self.accumulation.itemsize, self.geometry.channels * self.accumulation.itemsize
        row, columns = self.source_run * itemsize, self.chunk
        plane = row * self.source_rows
        if self.lanes == ScanLanes.SEGMENTS:
            columns = self.lines * self.segment
            row = self.geometry.width.reach(columns) * pixel
        return _pitch(plane), _pitch(row), _pitch(columns * pixel)

    def transposed_pixels(self) -> tuple[int, int]:
        """Of each line, before and after the scan along the width."""
        if self.lanes == ScanLanes.SEGMENTS:
            return self.geometry.width.reach(self.segment), self.segment
        if self.lanes == ScanLanes.ROWS:
            return self.source_run // self.geometry.channels, self.width.tile
        return 0, 0

    def scratch(self) -> c.ScanScratch:
        """In bytes."""
        channels, itemsize = self.geometry.channels, self.accumulation.itemsize
        plane, row, sums = self.pitches()
        before, _ = self.transposed_pixels()
        lanes = self.transposed_lanes if before else channels
        finished_rows = 1 if self.lanes == ScanLanes.SEGMENTS else self.lines
        needs_rows = self.packs or not self.geometry.height.is_identity or self.lanes == ScanLanes.SEGMENTS
        return c.ScanScratch(
            packed=math.prod(self.packing()) * self.geometry.itemsize,
            planes=self.depth.strip * plane if self.is_volume else 0,
            depth_state=self.depth.slots * plane if self.is_volume else 0,
            rows=min(self.height.strip, self.height.tile) * row if needs_rows else 0,
            height_state=self.height.slots * row if needs_rows else 0,
            transposed=before * lanes * itemsize,
            scanned=self.chunk * lanes * itemsize if before else 0,
            width_state=self.width.phases * self.width.slots * lanes * itemsize,
            sums=finished_rows * sums,
            values=finished_rows * self.width.tile * channels * ITEMSIZES[self.accumulation.produced],
            row_divisors=8 * finished_rows,
        )


def _tile_lengths(along: Windows, scanned: ScannedAxis) -> Iterator[int]:
    """The whole axis and ever shorter tiles, until most of what one reads is its neighbours' too."""
    overlapping = ceil_div(along.reach(1), along.stride)
    tile, pieces = along.count, max(2, along.count // max(_LONGEST_TILE, 4 * overlapping))
    yield tile
    while tile > max(_period(scanned), 32, overlapping // 4):
        tile = round_up(ceil_div(along.count, pieces), _period(scanned))
        pieces *= 2
        yield tile


def _segmented_tiles(along: Windows, scanned: ScannedAxis, lines: int, channels: int) -> set[int]:
    """Segments half a window long, or two. An odd number of periods keeps them out of each other's cache sets."""
    overlapping, period = ceil_div(along.reach(1), along.stride), round_up(_ROW_BLOCK, _period(scanned))
    lengths = (max(_SEGMENTED_ELEMENTS // (lines * channels), least) for least in (overlapping // 2, 2 * overlapping))
    return {min(lines * (ceil_div(length, period) | 1) * period, along.count) for length in lengths}


def _are_wide(channels: int) -> bool:
    """Whether pixels fill the lanes so well that transposing them cannot pay."""
    return channels % 8 == 0 or channels >= 2 * _LANES


def _with_strips(tiling: ScanTiling) -> ScanTiling:
    """Strips of as many rows as go along the width together, and chunks whose sums stay in the first cache."""
    height, width, channels = tiling.height, tiling.width, tiling.geometry.channels
    rows = 1 if tiling.lanes == ScanLanes.SEGMENTS else tiling.lines
    if not tiling.geometry.height.is_identity:
        rows = max(rows, 8)  # over which a running sum stays in registers
    is_transposed = tiling.lanes != ScanLanes.CHANNELS
    pixel = (tiling.transposed_lanes if is_transposed else channels) * tiling.accumulation.itemsize
    least = max(width.block, _ROW_BLOCK)
    strip = max(tiling.tuning.l1_bytes // 4 // (pixel * width.phases * least), 1) * least
    whole = round_up(ceil_div(width.tile, width.phases), width.block)
    is_ragged = channels > 8 and not _are_wide(channels)  # part of a vector is slow in a scan that resumes
    shares_state = tiling.lines > 1
    if 2 * whole <= 3 * strip or (not is_transposed and (is_ragged or shares_state)):
        strip = whole
    return tiling._replace(
        height=height._replace(strip=round_up(rows, height.block)), width=width._replace(strip=strip)
    )


def _width_tilings(whole: ScanTiling) -> Iterator[ScanTiling]:
    _, height, width = whole.geometry.windows
    channels, accumulation = whole.geometry.channels, whole.accumulation
    rows = ceil_div(height.count, whole.height.phases)
    has_wide_pixels = _are_wide(channels)
    lines = max(_LANES // channels // c.LINE_MULTIPLE, 1) * c.LINE_MULTIPLE
    for tile in _tile_lengths(width, whole.width):
        tiling = whole._replace(width=whole.width._replace(tile=tile))
        if channels >= 8:
            short_rows = whole.tuning.l1_bytes // 2 // (tile * channels * accumulation.itemsize)
            yield tiling._replace(lanes=ScanLanes.CHANNELS, lines=max(min(short_rows, rows), 1))
        elif width.reach(1) > _LONGEST_TILE:  # a transposed window may not fit in scratch, and this needs none
            yield tiling
        if not has_wide_pixels:
            yield tiling._replace(lanes=ScanLanes.ROWS, lines=min(lines, rows))
    if not has_wide_pixels and (rows < lines or height.is_identity):
        padded = _scanned(width, accumulation, _row_block, is_padded=True)
        for count in sorted({lines, c.LINE_MULTIPLE}):
            for tile in sorted(_segmented_tiles(width, padded, count, channels)):
                yield whole._replace(lanes=ScanLanes.SEGMENTS, lines=count, width=padded._replace(tile=tile))


def tilings(geometry: PoolGeometry, accumulation: Accumulation, tuning: c.Tuning) -> Iterator[ScanTiling]:
    """Only a volume is cut along the height, to bound its planes; elsewhere a tile's rows stream through."""
    depth = _scanned(geometry.depth, accumulation, _plane_block)
    height = _scanned(geometry.height, accumulation, _row_block)
    width = _scanned(geometry.width, accumulation, _row_block)
    whole = ScanTiling(geometry, accumulation, tuning, depth, height, width, lanes=ScanLanes.CHANNELS, lines=1)
    for tiling in map(_with_strips, _width_tilings(whole)):
        for tile in _tile_lengths(whole.geometry.height, height):
            cut = tiling._replace(height=tiling.height._replace(tile=tile))
            yield cut
            if not cut.is_volume or cut.scratch_bytes <= CACHED_BYTES:
                break
