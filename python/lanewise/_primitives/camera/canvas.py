"""The result of a crop or a warp, which a driver draws in bands of planes."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from lanewise._core import c
from lanewise._core.integers import ceil_div, round_up
from lanewise._core.spec import Spec
from lanewise._core.tensor import Dim, Region, Tensor, regions
from lanewise._dispatch.problem import Result
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.epilogue import Epilogue, split_epilogue
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage, chain_work
from lanewise._primitives.camera.images import Image, whole_view

_ELEMENT = 4  # bytes, of float32 or int32
_WIDE_INTEGERS = ("int32", "uint32", "int64", "uint64")
_BAND = 3072  # elements of all channels, which share the first-level cache with a source row


class Drawing(NamedTuple):
    """A checked call that draws each item of its result from an image."""

    result: Result
    result_axes: tuple[str, ...]
    image: Image
    algorithm: str
    fill: Tensor | None
    geometry: Any  # the primitive's own
    factors: tuple[float, ...] = ()
    aligned_sources: tuple[Tensor, ...] = ()
    extra_results: tuple[Spec, ...] = ()

    @property
    def produced_type(self) -> str:
        """What the chain is given: float32, but for pixels of bytes, and for integers that float32 does not hold."""
        source, result = self.image.type, self.result.tensor
        if self.result.steps:
            return "float32"
        if result.type == "int32" and self.algorithm == "nearest" and source in _WIDE_INTEGERS:
            return "int32"
        are_pixels = has_channels_last(self.result) and self.result.sizes.get("c") in (3, 4)
        return "uint8" if result.type == "uint8" and are_pixels else "float32"

    @property
    def is_per_item(self) -> bool:
        return self.result_axes[0] == "n"


def has_channels_last(result: Result) -> bool:
    strides = result.tensor.strides
    return 0 < abs(strides.get("c", 0)) < (abs(strides["w"]) or abs(strides["h"]))


def canvas_regions(result: Result) -> Iterator[Region]:
    """In the order of an `lw_canvas`. There are several only where a block of channels is not full."""
    items, rows, columns = (Dim(axis, result.sizes.get(axis, 1)) for axis in "nhw")
    for region in regions(result.sizes, (result.tensor, *result.operands)):
        channels = [dim for dim in region.dims if dim.axis == "c"]
        inner = (rows, columns, *channels) if has_channels_last(result) else (*channels, rows, columns)
        yield region.with_dims((items, *inner))


def channels_of(region: Region) -> range:
    start = region.starts["c"]
    return range(start, start + math.prod(dim.size for dim in region.dims if dim.axis == "c"))


def direct_epilogue(drawing: Drawing) -> Epilogue | None:
    """All the post-ops, if kernels may apply them and write the result. Only bytes' tolerance allows for a fold."""
    result, tensor = drawing.result, drawing.result.tensor
    is_float = tensor.type == "float32" and whole_view(tensor.argument).is_native
    if not is_float or tensor.block or tensor.strides["w"] != _ELEMENT or has_channels_last(result):
        return None
    may_fold = drawing.image.type == "uint8" and result.sizes.get("c", 1) <= c.READING_LANES

    def is_per_channel(operand: Tensor) -> bool:
        return may_fold and not any(operand.strides.get(axis) for axis in "nhw")

    epilogue, rest = split_epilogue(result.steps, takes_affine=is_per_channel, takes_clamp=False)
    return None if rest else epilogue


def lower_canvas(drawing: Drawing, region: Region, longest_strip: int, scratch: ScratchLayout) -> c.Canvas:
    channels, height, width = channels_of(region), drawing.result.sizes["h"], drawing.result.sizes["w"]
    pixels = max(_BAND // len(channels), 4 * c.OUTPUT_BLOCK)
    strip = round_up(ceil_div(width, ceil_div(width, min(longest_strip, pixels))), c.OUTPUT_BLOCK)
    band = min(max(pixels // strip, 1), height)
    plane_pitch = band * strip
    is_last = has_channels_last(drawing.result)
    return c.Canvas(
        channels=len(channels),
        height=height,
        width=width,
        has_channels_last=is_last,
        makes_bytes=drawing.produced_type == "uint8",
        may_be_direct=direct_epilogue(drawing) is not None,
        result_row=drawing.result.tensor.strides["h"] // _ELEMENT,
        result_plane=drawing.result.tensor.strides.get("c", 0) // _ELEMENT,
        strip=strip,
        band=band,
        plane_pitch=plane_pitch,
        fill=drawing.fill and drawing.fill.view(Region((Dim("c", len(channels)),), region.starts)),
        fill_at=scratch.reserve(len(channels) * _ELEMENT),
        planes_at=scratch.reserve(len(channels) * plane_pitch * _ELEMENT),
        pixels_at=scratch.reserve(len(channels) * plane_pitch * _ELEMENT if is_last else 0),
    )


def canvas_stage(
    drawing: Drawing, region: Region, driver: c.Driver, parameters: Any, scratch: ScratchLayout, work: int
) -> Stage:
    """`work` is the driver's for each element."""
    chain = Chain(drawing.result.tensor, Produced(drawing.produced_type)).finish(drawing.result.steps)
    epilogue, channels = direct_epilogue(drawing), region.with_dims(dim for dim in region.dims if dim.axis == "c")
    items = region.dims[0].size
    repeats = items if drawing.is_per_item else 1
    return Stage(
        driver,
        parameters,
        units=items * drawing.result.sizes["h"] // repeats,
        work=(region.size * work + chain_work(chain, region)) / repeats,
        region=region,
        chain=chain,
        epilogue=epilogue and epilogue.operands(region, lambda operand: operand.view(channels)),
        chain_stands_by=epilogue is not None,
        scratch_bytes=scratch.size,
        reads_dims=True,
        is_per_item=drawing.is_per_item,
    )
