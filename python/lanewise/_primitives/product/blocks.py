"""A depthwise convolution with the layers on either side of it, run band by band so that little leaves the cache.

The layers are compiled one by one, and give the same bits as if they ran so.
"""

from collections.abc import Sequence
from typing import Any

from lanewise._core import c
from lanewise._core.integers import ceil_div
from lanewise._core.target import Target
from lanewise._dispatch.compiled import Compiled
from lanewise._lowering.scratch import ScratchLayout
from lanewise._native import ffi
from lanewise._primitives.product.problem import Product, Slide
from lanewise._primitives.product.sharing import CORES

_SOURCE_SLOT = 1
_PRODUCT_POINTER = ffi.getctype(c.Product.ctype(), "*")
_LEAST_UNIT_LINES = 4  # threads that meet make some lines twice
_LEAST_BAND_LINES = 2


def _product_of(stage: Any) -> Any:
    """With which the parameters of a convolution's stage begin."""
    return ffi.cast(_PRODUCT_POINTER, stage.parameters)


class Layer:
    """A compiled convolution, whose last stage can make any lines of its result."""

    def __init__(self, compiled: Compiled, problem: Product) -> None:
        self.problem, self.program = problem, compiled.program.pointer
        self.stage = self.program.stages[self.program.stage_count - 1]
        self.result = problem.result.tensor
        self.line_bytes = problem.phases[0].width.pixels.size * problem.result.sizes.get("c", 1) * self.result.itemsize

    @property
    def height(self) -> Slide:
        return self.problem.phases[0].height

    @property
    def is_depthwise(self) -> bool:
        return self.problem.matrix_count > 1

    @property
    def is_pointwise(self) -> bool:
        return not self.is_depthwise and self.problem.phases[0].tap_count == 1

    def can_feed(self, reader: "Layer", target: Target) -> bool:
        """Whether its result is laid out as a band's buffer is, is read in place, and is too large for the cache."""
        problem, size = self.problem, self.result.itemsize
        channels, lines = problem.result.sizes.get("c", 1), self.height.pixels.size
        dense = {"n": lines * self.line_bytes, "h": self.line_bytes, "w": channels * size, "c": size}
        is_dense = not self.result.block and all(
            stride in (0, dense.get(axis)) for axis, stride in self.result.strides.items()
        )
        is_in_place = _product_of(reader.stage).source.slot == _SOURCE_SLOT
        is_read_as_written = reader.problem.source.strides == self.result.strides
        return is_dense and is_in_place and is_read_as_written and lines * self.line_bytes >= 2 * target.tuning.l2_bytes


def layer_of(compiled: Compiled, target: Target) -> Layer | None:
    """None unless it can be part of a block."""
    problem, program = compiled.problem, compiled.program.pointer
    if not isinstance(problem, Product) or problem.algorithm != "conv" or not program.stage_count:
        return None
    depth, stage = problem.phases[0].depth, program.stages[program.stage_count - 1]
    if stage.driver not in (c.Driver.GEMM, c.Driver.TAP_LISTS) or program.array_count >= c.MOST_BLOCK_ARRAYS:
        return None
    is_one_matrix = _product_of(stage).columns == problem.result.sizes.get("c", 1)
    weights_bytes = problem.channels * problem.columns.size * problem.phases[0].tap_count * problem.itemsize
    fits = depth.length == depth.pixels.size == 1 and weights_bytes <= target.tuning.l2_bytes  # each band reads them
    return Layer(compiled, problem) if is_one_matrix and fits else None


def _lines_held(layers: Sequence[Layer], band_lines: int) -> list[int]:
    """Of each layer's result, to make so many of the last one's."""
    held = [band_lines]
    for layer in layers[:0:-1]:
        height = layer.height
        held.insert(0, min((held[0] - 1) * height.step + (height.taps.size - 1) * height.dilation + 1, height.length))
    return held


def _buffer_bytes(layers: Sequence[Layer], band_lines: int) -> int:
    return sum(lines * layer.line_bytes for lines, layer in zip(_lines_held(layers, band_lines), layers[:-1]))


def block_of(layers: Sequence[Layer], target: Target) -> c.DepthwiseBlock | None:
    """Each layer can feed the next. None if even a thin band would not stay in the cache."""
    tuning, height = target.tuning, layers[-1].height.pixels.size
    band_lines = _LEAST_BAND_LINES
    if _buffer_bytes(layers, band_lines) > 2 * tuning.l2_bytes:
        return None
    while band_lines < height and _buffer_bytes(layers, band_lines + 1) <= tuning.l2_bytes:
        band_lines += 1

    scratch, places, tiles = ScratchLayout(), [], 0
    for layer, lines in zip(layers, _lines_held(layers, band_lines), strict=True):
        stage, problem = layer.stage, layer.problem
        scratch_offset = scratch.reserve(stage.chain.scratch_bytes + stage.scratch_bytes)
        buffer_offset = scratch.reserve(0 if layer is layers[-1] else lines * layer.line_bytes)
        places.append(c.BlockLayer(scratch_offset, buffer_offset, layer.line_bytes))
        pixels = problem.rows // problem.image_count * band_lines // height
        tiles += pixels // tuning.tile_rows * ceil_div(problem.columns.size, problem.widest_panel(target))
    units_in_an_image = max(min(height // _LEAST_UNIT_LINES, CORES), 1)
    units = layers[-1].problem.image_count * units_in_an_image
    return c.DepthwiseBlock(
        layer_count=len(layers),
        layers=places,
        units=units,
        units_in_an_image=units_in_an_image,
        threads=min(int(sum(layer.stage.threads for layer in layers)), 1 << 30),
        band_lines=band_lines,
        band_steps=max(tiles, 1),
        scratch_bytes=scratch.size,
    )
