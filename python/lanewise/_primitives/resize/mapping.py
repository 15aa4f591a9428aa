"""`resize_geometry`: from places in a result back to places in its source."""

from typing import Any, NamedTuple

import numpy as np

from lanewise._core.arguments import frozen, shown
from lanewise._core.arrays import Symbolic, as_array, as_float64
from lanewise._core.spec import parse_shape
from lanewise._primitives.resize.geometry import parse_axes, parse_framing


class Geometry(NamedTuple):
    """For each axis, source = (result - offset) / scale, where pixel i lies between i and i + 1."""

    scale: tuple[float, ...]
    offset: tuple[float, ...]

    def source_boxes(self, boxes: Any) -> Any:
        """Boxes in the result, as boxes in the source. Their last axis is x1, y1, x2, y2, with a z for a volume.

        They are not clipped. float32 and float16 give float32, and other types float64.
        """
        array: Any = boxes if isinstance(boxes, Symbolic) else as_array(boxes, "boxes")
        length = 2 * len(self.scale)
        array = array.reshape(0, length) if array.shape == (0,) else array
        if array.shape[-1:] != (length,):
            raise ValueError(f"boxes must have {length} coordinates along their last axis; got shape {array.shape}")
        moved = (as_float64(array) - np.tile(self.offset[::-1], 2)) / np.tile(self.scale[::-1], 2)
        return moved.astype(np.float32) if array.dtype.kind in "fV" and array.itemsize <= 4 else moved


def resize_geometry(
    input_size: Any,
    size: Any,
    *,
    fit: str = "stretch",
    align: str = "center",
    crop_fraction: float | None = None,
    roi: Any = None,
) -> Geometry:
    """Where `resize` puts a source whose spatial lengths are `input_size`, so that boxes can be mapped back."""
    lengths = parse_shape(input_size, "input_size")
    if not 1 <= len(lengths) <= 3:
        raise ValueError(f"input_size must be (w,), (h, w) or (d, h, w); got {shown(input_size)}")
    if size is None:
        raise TypeError("size must be the result's lengths; got None")
    named = dict(zip("dhw"[-len(lengths) :], lengths, strict=True))
    axes = parse_axes(named, "input_size", frozen(size), None, roi, parse_framing(fit, align, crop_fraction)).values()
    offsets = [axis.before - axis.start * axis.scale - (axis.cut[0] if axis.cut else 0) for axis in axes]
    return Geometry(tuple(float(axis.scale) for axis in axes), tuple(map(float, offsets)))
