"""The image that crops and warps read. Lowering fixes how its channels lie; C takes its size from each call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lanewise._core import c
from lanewise._core.arguments import integer
from lanewise._core.layout import Layout, parse_layout
from lanewise._core.limits import MAX_IMAGE_CHANNELS, MAX_IMAGE_ROW, MAX_IMAGE_SIDE
from lanewise._core.tensor import Argument, View, tensor_of
from lanewise._primitives.camera.encodings import Encoding, PlaneFormat

BLENDS = {
    **{"float32": c.Blend.F32_F32, "float16": c.Blend.F16_F32, "bfloat16": c.Blend.BF16_F32},
    **{"uint8": c.Blend.U8_F32, "int8": c.Blend.I8_F32, "int16": c.Blend.I16_F32},
}


class Image(NamedTuple):
    planes: tuple[Argument, ...]  # the array alone, unless it is a frame
    layout: Layout
    sizes: Mapping[str, int]
    encoding: Encoding | None

    @property
    def type(self) -> str:
        return self.planes[0].type


def parse_side(value: Any, argument: str) -> int:
    return integer(value, argument, 1, MAX_IMAGE_SIDE)


def describe_image(planes: Sequence[Argument], name: str, layout_name: Any, channels: Any, encoding: Any) -> Image:
    layout, shape = parse_layout(layout_name), planes[0].spec.shape
    if encoding is not None:
        encoding = Encoding(*encoding)
        shape = (*encoding.size_of(shape), 3)
        if str(layout) != "hwc":
            raise ValueError(f"{name} is a YUV frame, whose layout is 'hwc'; got '{layout}'")
    if layout.spatial != ("h", "w"):
        raise ValueError(f"layout must have the spatial axes h and w; got '{layout}'")
    sizes = layout.sizes(shape, name, channels)
    if 0 in (sizes["h"], sizes["w"]):
        raise ValueError(f"{name} must have no empty spatial axis; got shape {shape}")
    check_limits(sizes, name, shape)
    return Image(tuple(planes), layout, sizes, encoding)


def is_within_limits(sizes: Mapping[str, int]) -> bool:
    channels, sides = sizes.get("c", 1), [sizes.get(axis, 1) for axis in "dhw"]
    return max(sides) <= MAX_IMAGE_SIDE and channels <= MAX_IMAGE_CHANNELS and sizes["w"] * channels <= MAX_IMAGE_ROW


def check_limits(sizes: Mapping[str, int], name: str, shape: tuple[int, ...]) -> None:
    if not is_within_limits(sizes):
        raise ValueError(
            f"{name} is too large: it may have up to {MAX_IMAGE_SIDE} pixels a side, {MAX_IMAGE_CHANNELS} channels, "
            f"and {MAX_IMAGE_ROW} elements in a row of all its channels; got shape {shape}"
        )


def widest_cell(channels: int) -> int:
    """The elements from one pixel to the next, up to which a row is blended with its gaps."""
    return 2 * max(channels, c.READING_LANES)


def whole_view(argument: Argument, offset: int = 0) -> View:
    """For a driver that takes the dims from the call."""
    return View(argument, offset, ((1, 0),))


def lower_image(image: Image, channels: range) -> c.Image:
    """The planes that hold these channels, which the readings count from the first."""
    if image.encoding:
        planes = [_yuv_plane(*pair, image.encoding) for pair in zip(image.planes, image.encoding.planes)]
        axes: tuple[str, ...] = ("h", "w")
    else:
        planes, axes = list(_array_planes(image, channels)), image.layout.axes
    item, channel, row, column = (axes.index(axis) if axis in axes else -1 for axis in "nchw")
    return c.Image(
        item_axis=item,
        channel_axis=channel,
        row_axis=row,
        column_axis=column,
        plane_count=len(planes),
        planes=planes,
        is_yuv=image.encoding is not None,
        matrix=image.encoding.coefficients() if image.encoding else None,
    )


def _reading(first: int, step: int, x_shift: int, channels: Sequence[int]) -> c.Reading:
    return c.Reading(first, step, x_shift, [*channels, *[-1] * (c.READING_LANES - len(channels))])


def _yuv_plane(array: Argument, plane: PlaneFormat, encoding: Encoding) -> c.Plane:
    cell, readings = plane.cell, []
    if "y" in cell:
        readings.append(_reading(cell.index("y"), len(cell) // cell.count("y"), 0, [encoding.channels["y"]]))
    if chroma := cell.strip("y"):
        channels = [-1 if name == "y" else encoding.channels[name] for name in chroma]
        readings.append(_reading(cell.index(chroma), len(cell), 1, channels))
    return c.Plane(
        array=whole_view(array),
        channel=0,
        runs_backwards=False,
        is_in_place=array.spec.strides[1] == 1,
        cell=len(cell),
        used=len(cell),
        x_shift=plane.x_shift,
        y_shift=plane.y_shift,
        reading_count=len(readings),
        readings=readings,
    )


def _array_planes(image: Image, channels: range) -> Iterator[c.Plane]:
    """One plane if the channels are adjacent, and otherwise one for each."""
    (array,) = image.planes
    tensor = tensor_of(array, image.layout)
    size, channel_stride, column_stride = tensor.itemsize, tensor.strides.get("c", 0), tensor.strides["w"]
    are_adjacent = abs(channel_stride) == size and not tensor.block
    runs_backwards = are_adjacent and channel_stride < 0
    is_readable = array.type in BLENDS and whole_view(array).is_native and column_stride % size == 0
    for group in [channels] if are_adjacent else [range(channel, channel + 1) for channel in channels]:
        lanes = [channel - channels.start for channel in (group[::-1] if runs_backwards else group)]
        is_in_place = is_readable and len(lanes) <= column_stride // size <= widest_cell(image.sizes.get("c", 1))
        cell = column_stride // size if is_in_place else len(lanes)
        firsts = range(0, len(lanes), c.READING_LANES)
        block, within = divmod(channels[lanes[0]], tensor.block or 1)
        yield c.Plane(
            array=whole_view(array, within * channel_stride),
            channel=block,
            runs_backwards=runs_backwards,
            is_in_place=is_in_place,
            cell=cell,
            used=len(lanes),
            x_shift=0,
            y_shift=0,
            reading_count=len(firsts),
            readings=[_reading(first, cell, 0, lanes[first : first + c.READING_LANES]) for first in firsts],
        )


def image_words(image: c.Image) -> tuple[str, ...]:
    """For a stage's label."""
    kind = "yuv" if image.is_yuv else "pixels" if image.planes[0].used > 1 else "planes"
    return (kind,) if all(plane.is_in_place for plane in image.planes) else (kind, "staged")
