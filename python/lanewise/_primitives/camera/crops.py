"""`crop_resize`: the call and its checks."""

from functools import partial
from typing import Any

import numpy as np

from lanewise._core.arguments import choice
from lanewise._core.arrays import as_float64
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive, Signature
from lanewise._primitives.camera.canvas import Drawing
from lanewise._primitives.camera.frames import taken_apart
from lanewise._primitives.camera.images import describe_image
from lanewise._primitives.camera.items import describe_drawing
from lanewise._primitives.camera.sampler import INTERPOLATIONS, SAMPLER, Boxes
from lanewise._primitives.camera.stand_ins import item_stand_ins
from lanewise._primitives.resize.geometry import parse_framing
from lanewise._primitives.resize.sampling import parse_sampling


def crop_resize(
    image: Any,
    boxes: Any,
    size: Any,
    *,
    layout: str,
    out_layout: str | None = None,
    mode: str = "linear",
    antialias: bool = False,
    fit: str = "stretch",
    align: str = "center",
    fill: Any = None,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """Resize each box of the image to `size`, as `resize` does with that `roi`. The result has an n axis for them.

    `boxes` is (k, 4): x1, y1, x2, y2, in fractional pixels. `mode` is linear, nearest or cubic. Beyond the image the
    edge repeats, unless there is a `fill`. New boxes, another count of them or another size of image compile nothing.
    """
    sources, encoding = taken_apart(image, boxes)
    options = layout, out_layout, channels, size, mode, antialias, fit, align, encoding
    return call(CROP_RESIZE, sources, options, post_ops, dtype, out, () if fill is None else (fill,))


def _describe(signature: Signature) -> Drawing:
    layout, out_layout, channels, size, mode, antialias, fit, align, encoding = signature.options
    first_plane, boxes, *planes = signature.sources
    image = describe_image((first_plane, *planes), "image", layout, channels, encoding)
    shape = boxes.spec.shape
    if shape != (0,) and (len(shape) != 2 or shape[1] != 4):
        raise ValueError(f"boxes must have the shape (k, 4), each x1, y1, x2, y2; got shape {shape}")
    choice(mode, "mode", (*INTERPOLATIONS, "bilinear", "bicubic", "nearest-exact"))
    sampling = parse_sampling(mode, None, None, None, antialias, None, None, None)
    geometry = Boxes(sampling, parse_framing(fit, align, None), boxes)
    return describe_drawing(signature, image, "image", size, out_layout, shape[0], sampling.mode, geometry)


def first_bad_box(boxes: Any) -> str:
    numbers = as_float64(boxes)
    rows = np.flatnonzero(~np.isfinite(numbers).all(axis=1))
    return f"boxes[{rows[0]}] is {numbers[rows[0]].tolist()}" if len(rows) else ""


NOT_FINITE = "every coordinate of boxes must be finite"
CROP_RESIZE = Primitive(
    crop_resize,
    ("image", "boxes", "image", "image"),
    _describe,
    (SAMPLER,),
    constant_name="fill",
    rejection=NOT_FINITE,
    culprit=lambda values: first_bad_box(values[1]),
    stand_ins=partial(item_stand_ins, 1),
    takes_frames=True,
)
