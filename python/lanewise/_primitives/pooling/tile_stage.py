"""The stage of pooling by tiles: how the results are cut up, and what scratch that takes."""

from collections.abc import Callable
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.integers import CACHE_LINE, ceil_div, round_up
from lanewise._core.types import ITEMSIZES
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.stage import Stage, chain_work
from lanewise._primitives.pooling.geometry import PoolGeometry, lay_out
from lanewise._primitives.pooling.tile_methods import TileMethod, can_slide_down, method_for

MAX_PACKED_BYTES = 2 << 20
_LOWEST = {
    **{"float32": 0xFF800000, "float16": 0xFC00, "bfloat16": 0xFF80},
    **{"int8": 0x80, "int16": 0x8000, "int32": 0x80000000, "uint8": 0, "uint16": 0},
}
_MINUS_ZERO = 0x80000000


def _longest_piece(whole: int, fits: Callable[[int], bool]) -> int:
    """The length of equal pieces of `whole` that are as long as will fit, or 1."""
    low, high = 1, whole
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return ceil_div(whole, ceil_div(whole, low))


class _Tiles(NamedTuple):
    """What is settled before the size of a tile."""

    geometry: PoolGeometry
    method: TileMethod
    tuning: c.Tuning
    value_bytes: int  # of an element that the kernels store

    @property
    def packs(self) -> bool:
        return not self.geometry.is_in_place or (self.method.needs_dense_rows and not self.geometry.has_dense_rows)

    def buffers(self, rows: int, columns: int) -> c.TileScratch:
        """The bytes of the parts of scratch that grow with a tile."""
        geometry, method = self.geometry, self.method
        (depth, height, width), channels = geometry.windows, geometry.channels
        results = rows * columns * channels
        spread = results * width.stride if method.spreads and width.stride > 1 else 0
        buffered_columns = width.reach(columns) if method.subsamples else width.read(columns)
        buffer_row = round_up(buffered_columns * channels * geometry.reduced_itemsize, CACHE_LINE)
        winner_bytes, index_bytes = (4, 8) if geometry.problem.indices else (0, 0)
        read_pixels = depth.most_taps * height.read(rows) * width.read(columns)
        return c.TileScratch(
            packed=read_pixels * geometry.pixel_bytes if self.packs else 0,
            buffer=0 if method.is_direct else rows * buffer_row,
            spread=spread * self.value_bytes,
            values=results * self.value_bytes,
            spread_winners=spread * winner_bytes,
            winners=results * winner_bytes,
            origins=columns * channels * index_bytes,
            indices=results * index_bytes,
            taps=0,
            positions=0,
            divisors=0,
        )

    def fit_second_cache(self, rows: int, columns: int) -> bool:
        return max(self.buffers(rows, columns)) <= self.tuning.l2_bytes


def _size_for_first_cache(tiles: _Tiles) -> tuple[int, int]:
    """The rows and columns of a tile. Its largest buffer shares the cache with the rows that are being read."""
    _, height, width = tiles.geometry.windows
    l1_bytes, l2_bytes = tiles.tuning.l1_bytes, tiles.tuning.l2_bytes
    # Rows and columns that neighbouring tiles share are read twice, so a tile is at least a few windows across.
    one_window = tiles.buffers(1, 1)
    least_room = min(4 * one_window.buffer, MAX_PACKED_BYTES)
    most_packed = min(max(l2_bytes, 8 * one_window.packed), 2 * MAX_PACKED_BYTES)
    pixel_bytes = tiles.geometry.pixel_bytes

    def fits(rows: int, columns: int, room: int) -> bool:
        parts = tiles.buffers(rows, columns)
        read = rows * columns * height.step * width.step * pixel_bytes / 16  # leaves tiles for other threads
        largest = max(parts.buffer, parts.spread, parts.values, parts.indices, read)
        return largest <= max(room, least_room) and parts.packed <= most_packed

    columns = _longest_piece(width.count, lambda count: fits(1, count, l1_bytes))
    if columns < width.count:
        return 1, columns
    return _longest_piece(height.count, lambda count: fits(count, columns, l1_bytes // 2)), columns


def _size(tiles: _Tiles, rows_together: int) -> tuple[int, int, int]:
    """The rows and columns of a tile, and the rows that the first lacks, if the kernel takes so many at a time."""
    _, height, width = tiles.geometry.windows
    rows, columns = _size_for_first_cache(tiles)
    if rows_together == 1 or (rows, columns) == (height.count, width.count):
        return rows, columns, 0
    columns = _longest_piece(width.count, lambda count: tiles.fit_second_cache(rows_together, count))
    return max(rows // rows_together, 1) * rows_together, columns, -height.whole.start % rows_together


def _slides_down(tiles: _Tiles) -> bool:
    can_slide = can_slide_down(tiles.geometry, tiles.tuning) and not tiles.method.needs_dense_rows
    return can_slide and tiles.fit_second_cache(4, 1)


def _can_stack(tiles: _Tiles) -> bool:
    problem, (depth, height, _) = tiles.geometry.problem, tiles.geometry.windows
    overlaps = (depth.most_taps, height.dilation) == (1, 1) and height.kernel > height.stride
    is_plain_maximum = not (problem.is_average or problem.indices or tiles.method.subsamples)
    return tiles.tuning.stacks_maxima and overlaps and is_plain_maximum and tiles.method.is_direct


def _taps_and_loads(geometry: PoolGeometry, method: TileMethod) -> tuple[int, float]:
    """The most taps in one call of a kernel, and the loads for each result."""
    rows, width = geometry.window_rows, geometry.width
    columns = width.kernel if method.passes == c.PoolMethod.PADDED else width.most_taps
    return (rows * columns, rows * columns) if method.is_direct else (max(rows, columns), rows * width.step + columns)


def _divisor_rows(geometry: PoolGeometry, method: TileMethod) -> int:
    """Only in a padded buffer do windows with different divisors share a call."""
    if method.passes == c.PoolMethod.PADDED and geometry.problem.is_average and geometry.width.has_padding:
        return min(c.MAX_DIVISOR_ROWS, 1 << geometry.window_rows.bit_length())
    return 0


def tile_stage(geometry: PoolGeometry, tuning: c.Tuning) -> Stage:
    problem, region, (depth, height, width) = geometry.problem, geometry.region, geometry.windows
    epilogue, chain = problem.epilogue_and_chain()
    method = method_for(geometry, tuning)
    tiles = _Tiles(geometry, method, tuning, ITEMSIZES[chain.produced_type])
    slides_down = _slides_down(tiles)
    stacks = not slides_down and _can_stack(tiles)
    rows_together = 4 if slides_down else 2 if stacks and tiles.fit_second_cache(2, 1) else 1
    rows, columns, missing_rows = _size(tiles, rows_together)

    taps, loads = _taps_and_loads(geometry, method)
    divisor_rows = _divisor_rows(geometry, method)
    divisors = divisor_rows * 8 * columns * width.stride * geometry.channels  # each with its reciprocal
    sizes = tiles.buffers(rows, columns)._replace(taps=8 * taps, positions=4 * taps, divisors=divisors)
    offsets, scratch_bytes = lay_out(sizes)
    parameters = c.PoolTiles(
        pool=geometry.parameters(),
        method=method.passes,
        shape=method.shape,
        slides_down=slides_down,
        stacks=stacks,
        packs=tiles.packs,
        subsamples=method.subsamples,
        exact=problem.needs_true_quotients,
        identity=_MINUS_ZERO if problem.is_average else _LOWEST[problem.type],
        tile_rows=rows,
        tile_columns=columns,
        missing_rows=missing_rows,
        divisor_rows=divisor_rows,
        at=c.TileScratch(*offsets),
    )
    paths = those_that_hold(
        slides_down=slides_down, stacks=stacks, packs=tiles.packs, subsamples=method.subsamples, indices=problem.indices
    )
    tiles_in_slice = ceil_div(height.count + missing_rows, rows) * ceil_div(width.count, columns)
    return Stage(
        c.Driver.POOL,
        parameters,
        units=geometry.planes * depth.count * tiles_in_slice,
        work=region.size * loads * geometry.reduced_itemsize / 2 + chain_work(chain, region),
        region=region,
        chain=chain,
        epilogue=epilogue.operands(region),
        scratch_bytes=scratch_bytes,
        kernel=(method.passes.name.lower(), method.shape.name.lower(), *paths),
    )
