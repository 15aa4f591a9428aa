"""Resize and its adjoint. Geometry is in exact fractions, so that ties are ties. `like=` is not modelled."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .layouts import Array, from_planes, per_axis, spatial_shape, to_planes
from .taps import Taps, gather, scatter

HALF = Fraction(1, 2)
ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}


class Axis(NamedTuple):
    """`extent` pixels from `start`, of a source `length` long, become a picture `drawn` long in a result of `size`."""

    length: int
    start: Fraction
    extent: Fraction
    scale: Fraction
    drawn: int
    size: int
    before: int = 0  # of the result, before the picture; negative if the result is cut out of it


def _picture(axes: Sequence[Axis]) -> tuple[slice, ...]:
    """Where the picture lies in the planes of the result."""
    return slice(None), slice(None), *(slice(max(axis.before, 0), axis.before + axis.drawn) for axis in axes)


def _shown(taps: Taps, axis: Axis) -> Taps:
    """Those of the picture's pixels that are in the result."""
    rows = slice(max(-axis.before, 0), axis.size - axis.before)
    return Taps(taps.indices[rows], taps.weights[rows])


def _scaled_axis(length: int, start: Fraction, extent: Fraction, size: int | None, scale: float | None) -> Axis:
    if size is not None:
        return Axis(length, start, extent, size / extent if scale is None else Fraction(scale), size, size)
    assert scale is not None
    product = extent * Fraction(scale)
    if math.isclose(product, round(product), rel_tol=1e-7):
        return _scaled_axis(length, start, extent, round(product), None)
    return _scaled_axis(length, start, extent, math.floor(product), scale)


def _evaluation_crop(axes: Sequence[Axis], crop_fraction: float, centred: bool) -> list[Axis]:
    shorts = [math.floor(axis.size / crop_fraction) for axis in axes]
    short, before = max(zip(shorts, (axis.extent for axis in axes)), key=lambda pair: pair[0] / pair[1])
    counts = [int(short * float(axis.extent) / float(before)) for axis in axes]
    return [
        axis._replace(drawn=count, scale=count / axis.extent, before=-round((count - axis.size) / 2) if centred else 0)
        for axis, count in zip(axes, counts, strict=True)
    ]


def _geometry(
    lengths: Sequence[int], size: Any, scale: Any, roi: Any, fit: str, align: str, crop_fraction: float | None
) -> list[Axis]:
    rank, centred = len(lengths), align == "center"
    boxes = roi or [(0, length) for length in lengths]
    axes = [
        _scaled_axis(length, Fraction(start), Fraction(stop) - Fraction(start), count, factor)
        for length, (start, stop), count, factor in zip(
            lengths, boxes, per_axis(size, rank), per_axis(scale, rank), strict=True
        )
    ]
    if fit == "pad":
        ratio = min(axis.scale for axis in axes)
        counts = [max(1, round(axis.extent * ratio)) for axis in axes]
        return [
            a._replace(drawn=count, scale=count / a.extent, before=(a.size - count) // 2 if centred else 0)
            for a, count in zip(axes, counts, strict=True)
        ]
    if crop_fraction is not None:
        return _evaluation_crop(axes, crop_fraction, centred)
    if fit == "crop":  # the largest box of the result's shape, about the same centre
        step = min(1 / axis.scale for axis in axes)
        for i, axis in enumerate(axes):
            centre, half = axis.start + axis.extent / 2, axis.size * step / 2
            axes[i] = axis._replace(start=centre - half if centred else axis.start, extent=2 * half, scale=1 / step)
    return axes


def _sample_line(axis: Axis, coordinates: str) -> tuple[Fraction, Fraction]:
    """Result pixel i samples the source at first + i * step, where source pixel j is centred on j."""
    step = 1 / axis.scale
    if coordinates == "align_corners":
        # As in ONNX, the corner is that of the scaled length before it is rounded down.
        return axis.start, (axis.extent - 1) / (axis.extent * axis.scale - 1) if axis.drawn > 1 else Fraction(0)
    if coordinates == "asymmetric" or (coordinates == "pytorch_half_pixel" and axis.drawn == 1):
        return axis.start, step
    if coordinates == "tf_half_pixel_for_nn" and step != 1:
        return axis.start + step / 2, step
    shift = (axis.extent - axis.drawn * step) / 2 if coordinates == "half_pixel_symmetric" else 0
    return axis.start + shift + step / 2 - HALF, step


def centres(lengths: Sequence[int], size: Any, *, roi: Any, fit: str, align: str) -> list[list[Fraction]]:
    """Where the centre of each pixel of the result lies on each axis of the source, whose edge is at 0."""
    axes = _geometry(lengths, size, None, roi, fit, align, None)
    return [[axis.start + (i - axis.before + HALF) / axis.scale for i in range(axis.size)] for axis in axes]


def _cubic(t: Array, a: float) -> Any:
    return np.where(t <= 1, (a + 2) * t**3 - (a + 3) * t**2 + 1, a * (t**3 - 5 * t**2 + 8 * t - 4))


def _taps(
    axis: Axis,
    mode: str = "linear",
    coordinates: str = "half_pixel",
    rounding: str = "round_prefer_ceil",
    antialias: bool = False,
    exclude_outside: bool = False,
    cubic_a: float = -0.75,
    lanczos_a: int = 3,
) -> Taps:
    first, step = _sample_line(axis, coordinates)
    if mode == "nearest":
        nearest = np.array([[ROUNDINGS[rounding](first + i * step)] for i in range(axis.drawn)])
        return Taps(nearest.clip(0, axis.length - 1), np.ones(nearest.shape))

    footprint = float(1 / axis.scale)
    stretch = max(footprint, 1) if antialias and mode != "area" else 1
    filters: dict[str, tuple[float, Callable[[Array], Array]]] = {
        "linear": (1, lambda t: 1 - t),
        "cubic": (2, lambda t: _cubic(t, cubic_a)),
        "lanczos": (lanczos_a, lambda t: np.sinc(t) * np.sinc(t / lanczos_a)),
        "area": ((footprint + 1) / 2, lambda t: np.minimum((footprint + 1) / 2 - t, min(footprint, 1))),
    }
    radius, weight_at = filters[mode]
    centres = float(first) + np.arange(axis.drawn)[:, None] * float(step)
    reach = math.ceil(radius * stretch)
    indices = np.floor(centres).astype(np.int64) + np.arange(1 - reach, reach + 1)
    distances = np.abs(indices - centres) / stretch
    weights = np.where(distances < radius, weight_at(distances), 0)
    weights[np.abs(weights) < 1e-11] = 0  # zero but for float64's rounding
    if exclude_outside or mode == "area":
        weights[(indices < 0) | (indices >= axis.length)] = 0
    return Taps(indices.clip(0, axis.length - 1), weights / weights.sum(1, keepdims=True))


def resize(
    x: ArrayLike,
    size: Any = None,
    *,
    scale: Any = None,
    layout: str,
    out_layout: str | None = None,
    channels: int | None = None,
    roi: Any = None,
    fit: str = "stretch",
    align: str = "center",
    crop_fraction: float | None = None,
    fill: ArrayLike = 0,
    **sampling: Any,
) -> Array:
    planes = to_planes(x, layout, channels)
    axes = _geometry(planes.shape[2:], size, scale, roi, fit, align, crop_fraction)
    result = np.empty((*planes.shape[:2], *(axis.size for axis in axes)))
    result[...] = np.reshape(fill, (-1,) + (1,) * len(axes))
    result[_picture(axes)] = gather(planes, [_shown(_taps(axis, **sampling), axis) for axis in axes])
    return from_planes(result, out_layout or layout)


def resize_backward(
    grad: ArrayLike,
    input_shape: Sequence[int],
    *,
    scale: Any = None,
    layout: str,
    channels: int | None = None,
    roi: Any = None,
    fit: str = "stretch",
    align: str = "center",
    crop_fraction: float | None = None,
    **sampling: Any,
) -> Array:
    """The adjoint of `resize` by `scale` where one is given, and otherwise to the size of `grad`."""
    planes, lengths = to_planes(grad, layout, channels), spatial_shape(input_shape, layout)
    axes = _geometry(lengths, planes.shape[2:] if scale is None else None, scale, roi, fit, align, crop_fraction)
    picture = planes[_picture(axes)]
    return from_planes(scatter(picture, [_shown(_taps(axis, **sampling), axis) for axis in axes], lengths), layout)
