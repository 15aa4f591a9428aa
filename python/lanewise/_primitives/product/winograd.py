"""3 x 3 convolutions by Winograd's F(2, 3) and F(4, 3), where a model of their cost says that they pay.

They take 2.25 and 4 times fewer products, but their weights are 1.8 and 4 times as large, and tiles overhang.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.integers import CACHE_LINE, ceil_div, evenly, round_up
from lanewise._core.target import Target
from lanewise._core.tensor import View
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage, chain_work
from lanewise._native import ffi
from lanewise._primitives.elementwise.copies import floats_at
from lanewise._primitives.product.implementations import Algorithm
from lanewise._primitives.product.lowering import Job, Lowering
from lanewise._primitives.product.packing import in_panels
from lanewise._primitives.product.problem import Product
from lanewise._primitives.product.sharing import TILE_WORK
from lanewise._primitives.product.winograd_weights import WinogradPacking

_TAPS = 9
_LEAST_GAIN = 1.15  # it is also less exact, and keeps the weights twice
_LEAST_CHANNELS = 16  # below it, a call of the kernel for each point costs much beside its products
_MOST_CHANNELS = 2048  # beyond it, the points of a block fit no cache
_MOST_PACKED_BYTES = 64 << 20  # of one layer
_MOST_FLOAT16_TERMS = _TAPS * 1024
_BUFFERED_COLUMNS = 128  # of a block that goes through the chain, whose rows should not be short
_CHUNK = 256


class _Tile(NamedTuple):
    code: c.WinogradTile
    side: int
    float16_chunk: int  # the channels that are summed from zero. Transforming the sums magnifies their error.

    @property
    def points(self) -> int:
        return (self.side + 2) ** 2

    def count(self, problem: Product) -> int:
        _, height, width = problem.phases[0]
        return problem.image_count * ceil_div(height.pixels.size, self.side) * ceil_div(width.pixels.size, self.side)


_2X2, _4X4 = _Tile(c.WinogradTile.TWO, 2, 128), _Tile(c.WinogradTile.FOUR, 4, 64)


def _has_winograds_shape(problem: Product, target: Target) -> str | None:
    depth, *plane = problem.phases[0]
    is_flat = depth.length == depth.pixels.size == depth.taps.size == 1 and not depth.reaches_padding
    is_dense = all((slide.taps.size, slide.step, slide.dilation, slide.pixels.step) == (3, 1, 1, 1) for slide in plane)
    if not (is_flat and is_dense and problem.matrix_count == len(problem.weights.tap_sets) == 1):
        return "needs 3 x 3 taps with a stride and a dilation of 1, in one group"
    if not problem.weights_argument.is_constant:
        return "the weights are a plain array; needs a constant"
    if problem.weights_argument.is_coarse:
        return "the weights are multiples of 1/256, whose direct sums may be exact"
    if not _LEAST_CHANNELS <= problem.channels <= _MOST_CHANNELS:
        return f"sums over {problem.channels} channels; needs {_LEAST_CHANNELS} to {_MOST_CHANNELS}"
    return None


def _cost(tile: _Tile | None, problem: Product, target: Target) -> float:
    """In multiply-adds of a vector. Without a tile, that of the direct convolution."""
    tuning, lanes = target.tuning, problem.lanes(target)
    rows, points = (tile.count(problem), tile.points) if tile else (problem.rows, _TAPS)
    column_vectors = ceil_div(problem.columns.size, lanes)
    weight_vectors = points * problem.channels * column_vectors
    if tile and weight_vectors * tuning.product_vector_bytes > _MOST_PACKED_BYTES:
        return math.inf
    products = max(rows, tuning.tile_rows - 1) * weight_vectors  # fewer rows wait for their weights
    fetching = weight_vectors * tuning.product_vector_bytes * tuning.memory_cost
    transformed = rows * points * (ceil_div(problem.channels, lanes) + column_vectors) if tile else 0
    return products + fetching + transformed * tuning.transform_cost


def _costs_least(tile: _Tile, problem: Product, target: Target) -> str | None:
    cost = _cost(tile, problem, target)
    if (gain := _cost(None, problem, target) / cost) < _LEAST_GAIN:
        return f"would be {gain:.2f} times as fast as gemm; needs {_LEAST_GAIN}"
    return "tiles of 2 x 2 cost less" if _cost(_2X2, problem, target) < cost else None


def _block_tiles(tile: _Tile, problem: Product, target: Target) -> int:
    """Few keep the points in the nearest cache, but each block reads all the weights."""
    weights_bytes = tile.points * problem.channels * problem.columns.size * problem.itemsize
    tile_rows = target.tuning.tile_rows
    most = tile_rows * (2 if weights_bytes <= target.tuning.l2_bytes else 4)
    return evenly(tile.count(problem), most + tile_rows // 2, tile_rows)


def _spread(pitch: int) -> int:
    """An odd number of cache lines, so that what lies this far apart does not meet in the same sets."""
    return (ceil_div(pitch, CACHE_LINE) | 1) * CACHE_LINE


def _stages(tile: _Tile, lowering: Lowering, job: Job, target: Target) -> Iterator[Stage]:
    problem, output, size = job.problem, job.output(), job.problem.itemsize
    tiles, block_tiles, panel = tile.count(problem), _block_tiles(tile, problem, target), job.panels.panel_columns
    block_columns = panel if output.is_direct else max(_BUFFERED_COLUMNS // panel, 1) * panel
    block_columns = min(block_columns, round_up(problem.columns.size, panel))
    column_blocks = ceil_div(problem.columns.size, block_columns)
    chunk = evenly(problem.channels, tile.float16_chunk if problem.sum_type == "float16" else _CHUNK, 16)
    source_tile_pitch = round_up(problem.channels, problem.lanes(target)) * size
    source_point_pitch = _spread(block_tiles * source_tile_pitch)
    sums_point_pitch = _spread(block_tiles * block_columns * size)
    source_bytes = tile.points * source_point_pitch
    # Threads that share out the columns of the only block would each transform all of it.
    shared = lowering.reserve(source_bytes // size) if tiles == block_tiles and column_blocks > 1 else None

    scratch = ScratchLayout()
    scratch.reserve(0 if output.is_direct else block_tiles * tile.side**2 * block_columns * size)
    parameters = c.WinogradStage(
        product=job.parameters(output, target),
        tile=tile.code,
        result=job.pixel_strides(job.result),
        addend=job.pixel_strides(output.epilogue.addend),
        block_tiles=block_tiles,
        block_columns=block_columns,
        chunk_channels=chunk,
        block_steps=job.tiles_in(block_tiles, target) * tile.points * ceil_div(problem.channels, chunk),
        shared_points=shared and View(shared, shared.offset, ((source_bytes // size, size),)),
        source_offset=scratch.reserve(0 if shared else source_bytes),
        source_point_pitch=source_point_pitch,
        source_tile_pitch=source_tile_pitch,
        sums_offset=scratch.reserve(tile.points * sums_point_pitch),
        sums_point_pitch=sums_point_pitch,
        sums_tile_pitch=block_columns * size,
        sums_vector_columns=problem.lanes(target),
        table_offset=scratch.reserve(block_tiles * ffi.sizeof("void *")),
        zeros_offset=scratch.reserve(problem.channels * size),
    )
    region = problem.region_of(job.phase)
    products = Stage(
        c.Driver.WINOGRAD,
        parameters,
        units=ceil_div(tiles, block_tiles) * column_blocks,
        work=_cost(tile, problem, target) * problem.lanes(target) * TILE_WORK + chain_work(output.chain, region),
        region=region,
        chain=output.chain,
        epilogue=output.epilogue.operands(region),
        scratch_bytes=scratch.size,
        kernel=those_that_hold(buffered=not output.is_direct),
    )
    if shared:
        idle_chain = Chain(job.result, Produced(job.result.type)).finish()
        yield products._replace(
            driver=c.Driver.WINOGRAD_SOURCE,
            units=tiles,
            work=8 * source_bytes,
            chain=idle_chain,
            epilogue=None,
            kernel=("source",),
        )
    yield products


def _packing(tile: _Tile, problem: Product, target: Target) -> WinogradPacking:
    return WinogradPacking(in_panels(problem, target), tile.side)


def _lower(tile: _Tile, problem: Product, target: Target) -> list[Stage]:
    lowering = Lowering(problem, target)
    packed = floats_at(problem.weights_argument.slot, type_=problem.sum_type)
    panels = _packing(tile, problem, target).of_points.panels(packed).values()
    return lowering.finish(partial(_stages, tile, lowering), lowering.source(), list(panels))


def _algorithm(tile: _Tile) -> Algorithm:
    return Algorithm(
        name=f"winograd_{tile.side}x{tile.side}",
        lower=partial(_lower, tile),
        checks=(_has_winograds_shape, partial(_costs_least, tile)),
        kernel=lambda slots: slots.winograd_source[tile.code],
        packing=partial(_packing, tile),
        most_float16_terms=_MOST_FLOAT16_TERMS,
    )


WINOGRAD_2X2, WINOGRAD_4X4 = _algorithm(_2X2), _algorithm(_4X4)
