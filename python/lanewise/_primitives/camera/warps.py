"""`warp`: the call, its checks and its algorithm."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lanewise._core import c
from lanewise._core.arguments import choice, flag
from lanewise._core.arrays import as_float64
from lanewise._core.target import Target
from lanewise._core.tensor import Argument
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Implementation, Primitive, Signature
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage
from lanewise._primitives.camera.canvas import Drawing, canvas_regions, canvas_stage, channels_of, lower_canvas
from lanewise._primitives.camera.frames import taken_apart
from lanewise._primitives.camera.images import describe_image, image_words, lower_image, whole_view
from lanewise._primitives.camera.items import check_stage, describe_drawing
from lanewise._primitives.camera.stand_ins import item_stand_ins

_MODES = {"linear": "linear", "bilinear": "linear", "nearest": "nearest"}
_WORK = 24  # for each element


def warp(
    image: Any,
    matrices: Any,
    size: Any,
    *,
    layout: str,
    out_layout: str | None = None,
    mode: str = "linear",
    fill: Any = 0,
    inverse: bool = False,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The image through an affine (2, 3) or perspective (3, 3) matrix, or through k of them, which adds an n axis.

    As in OpenCV, a matrix takes the image's (x, y) to the result's, or with `inverse` the other way, and pixels are
    centred on whole numbers. `size` is (h, w). `mode` is linear or nearest. With fill=None the edge repeats.
    """
    sources, encoding = taken_apart(image, matrices)
    options = layout, out_layout, channels, size, mode, inverse, encoding
    return call(WARP, sources, options, post_ops, dtype, out, () if fill is None else (fill,))


class Matrices(NamedTuple):
    """The geometry of a `Drawing`."""

    array: Argument
    is_inverse: bool


def _describe(signature: Signature) -> Drawing:
    layout, out_layout, channels, size, mode, inverse, encoding = signature.options
    first_plane, matrices, *planes = signature.sources
    image = describe_image((first_plane, *planes), "image", layout, channels, encoding)
    shape = matrices.spec.shape
    if shape != (0,) and (len(shape) > 3 or shape[-2:] not in ((2, 3), (3, 3))):
        raise ValueError(f"matrices must have the shape (2, 3) or (3, 3), or be k of those; got shape {shape}")
    count = None if len(shape) == 2 else shape[0]
    geometry = Matrices(matrices, flag(inverse, "inverse"))
    return describe_drawing(
        signature, image, "image", size, out_layout, count, _MODES[choice(mode, "mode", _MODES)], geometry
    )


def _lower(drawing: Drawing, target: Target) -> Iterator[Stage]:
    matrices: Matrices = drawing.geometry
    yield check_stage(drawing, matrices.array, are_matrices=True)
    for region in canvas_regions(drawing.result):
        scratch, image = ScratchLayout(), lower_image(drawing.image, channels_of(region))
        parameters = c.Warp(
            image=image,
            canvas=lower_canvas(drawing, region, c.WARP_STRIP, scratch),
            matrices=whole_view(matrices.array),
            is_inverse=matrices.is_inverse,
            is_nearest=drawing.algorithm == "nearest",
            repeats_edge=drawing.fill is None,
        )
        yield canvas_stage(drawing, region, c.Driver.WARP, parameters, scratch, _WORK)._replace(
            kernel=image_words(image)
        )


def _worst_matrix(values: list[Any]) -> str:
    """The first that is not finite, or else the one that is nearest to having no inverse."""
    given = as_float64(values[1])
    matrices = given.reshape(-1, *given.shape[-2:])
    is_finite = np.isfinite(matrices).all(axis=(1, 2))
    if is_finite.all():
        squares = matrices[:, :, : matrices.shape[1]]
        rows = squares / np.maximum(np.abs(squares).max(axis=2, keepdims=True), np.finfo(np.float64).tiny)
        index, fault = int(np.abs(np.linalg.det(rows)).argmin()), "singular"
    else:
        index, fault = int(is_finite.argmin()), "not finite"
    return f"{'matrices' + f'[{index}]' if given.ndim == 3 else 'the matrix'} is {fault}: {matrices[index].tolist()}"


WARP = Primitive(
    warp,
    ("image", "matrices", "image", "image"),
    _describe,
    (Implementation("points", _lower, kernels=(c.SLOTS.camera.locate,)),),
    constant_name="fill",
    rejection="matrices must be finite, and none may be singular",
    culprit=_worst_matrix,
    stand_ins=partial(item_stand_ins, 2),
    takes_frames=True,
)
