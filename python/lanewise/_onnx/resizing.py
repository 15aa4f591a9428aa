"""ONNX's Resize and Upsample."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise._onnx.operator import axis_of, choices, on_kernels
from lanewise._primitives.resize.calls import resize_as_onnx

_CROP = "tf_crop_and_resize"
_CHOICES = {
    "mode": ("nearest", "linear", "cubic"),
    "nearest_mode": ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    "keep_aspect_ratio_policy": ("stretch", "not_larger", "not_smaller"),
    "coordinate_transformation_mode": (
        *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"),
        *("tf_half_pixel_for_nn", _CROP),
    ),
}


class _Axis(NamedTuple):
    size: int
    scale: float | None = None  # None where the sizes alone set the coordinates
    box: tuple[float, float] = (0.0, 1.0)


def _given(array: Any) -> list[Any]:
    return [] if array is None else np.ravel(array).tolist()


def _scaled(lengths: Sequence[int], scales: Sequence[float]) -> list[_Axis]:
    if not all(0 < scale < math.inf for scale in scales):
        raise ValueError(f"scales must be positive and finite; got {scales}")
    # The product is rounded to float32, as the scale was: 10 * 0.7 is 7.
    return [_Axis(int(np.float32(length) * np.float32(scale)), scale) for length, scale in zip(lengths, scales)]


def _sized(lengths: Sequence[int], sizes: Sequence[int], policy: str) -> list[_Axis]:
    if policy == "stretch":
        return [_Axis(size) for size in sizes]
    scale = (min if policy == "not_larger" else max)(size / max(length, 1) for size, length in zip(sizes, lengths))
    return [_Axis(int(scale * length + 0.5), scale) for length in lengths]


def _resize(
    x: Any, roi: Any = None, scales: Any = None, sizes: Any = None, *, axes: Any = None, **attributes: Any
) -> Any:
    axes = range(x.ndim) if axes is None else [axis_of(axis, x.ndim) for axis in axes]
    roi, scales, sizes, lengths = _given(roi), _given(scales), _given(sizes), [x.shape[axis] for axis in axes]
    if bool(scales) == bool(sizes) or not len(scales or sizes) == len(axes) == len(set(axes)):
        raise ValueError(
            f"it needs either scales or sizes, one for each of the axes {[*axes]}; got {scales} and {sizes}"
        )
    policy = attributes.get("keep_aspect_ratio_policy", "stretch")
    targets = _scaled(lengths, scales) if scales else _sized(lengths, sizes, policy)

    mode, coordinates = attributes["mode"], attributes["coordinate_transformation_mode"]
    options = {"mode": mode, "coordinates": coordinates}
    if mode == "nearest":
        options["rounding"] = attributes["nearest_mode"]
    else:
        options |= {name: bool(attributes.get(name)) for name in ("antialias", "exclude_outside")}
    if mode == "cubic":
        options["cubic_a"] = attributes["cubic_coeff_a"]
    if coordinates == _CROP:
        if roi and len(roi) != 2 * len(axes):
            raise ValueError(f"roi must hold a start for each of the {len(axes)} axes, then an end for each; got {roi}")
        options["extrapolation_value"] = attributes["extrapolation_value"]
        targets = [t._replace(box=(roi[i], roi[i + len(axes)])) if roi else t for i, t in enumerate(targets)]
    return _resized(x, dict(zip(axes, targets)), options)


def _upsample(x: Any, scales: Any = None, *, mode: str) -> Any:
    """Also Resize in opset 10. Its nearest pixel is the one before where an axis grows, and after where it shrinks."""
    scales = _given(scales)
    if len(scales) != x.ndim:
        raise ValueError(f"scales must hold one number for each of the {x.ndim} axes; got {scales}")
    targets = dict(enumerate(_scaled(x.shape, scales)))
    options = {"mode": mode, "coordinates": "asymmetric"}
    if mode != "nearest":
        return _resized(x, targets, options)
    for rounding, shrinks in (("ceil", True), ("floor", False)):
        if some := {axis: t for axis, t in targets.items() if scales[axis] != 1 and (scales[axis] < 1) == shrinks}:
            x = _resized(x, some, options | {"rounding": rounding})
    return x


def _resized(x: Any, targets: Mapping[int, _Axis], options: Mapping[str, Any]) -> Any:
    """Any axes of any rank. The kernels take three with two beside them; beyond that, it goes axis by axis."""
    changed = {axis: t for axis, t in targets.items() if (t.size, t.scale or 1, t.box) != (x.shape[axis], 1, (0, 1))}
    if not changed and not x.size:
        return x
    spatial = sorted(changed)
    for axis in reversed(range(x.ndim)):
        if axis not in spatial and len(spatial) < max(x.ndim - 2, 1):
            spatial = sorted([*spatial, axis])
    if len(spatial) <= 3:
        letters, others = iter("dhw"[-len(spatial) :]), iter("nc")
        layout = "".join(next(letters if axis in spatial else others) for axis in range(x.ndim))
        return _call(x, layout, [changed.get(axis, _Axis(x.shape[axis])) for axis in spatial], options, x.dtype)
    dtype = x.dtype
    for count, (axis, target) in enumerate(changed.items(), 1):
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        rows = x.reshape(math.prod(before), x.shape[axis], math.prod(after))
        is_exact = options["mode"] == "nearest" or count == len(changed)
        x = _call(rows, "nwc", [target], options, dtype if is_exact else np.float32).reshape(
            *before, target.size, *after
        )
    return x


def _call(x: Any, layout: str, targets: Sequence[_Axis], options: Mapping[str, Any], dtype: Any) -> Any:
    size = [target.size for target in targets]
    scale = None
    if any(target.scale for target in targets):
        scale = [_in_float32(target.scale or 1, options.get("rounding")) for target in targets]
    roi = [target.box for target in targets] if options["coordinates"] == _CROP else None
    return resize_as_onnx(x, size, scale=scale, roi=roi, layout=layout, dtype=dtype, **options)


def _in_float32(scale: float, rounding: str | None) -> float:
    """A ratio of sizes, such as 12 / 7, rounded to the side that leaves the nearest pixel's ties as they were."""
    nearest = np.float32(scale)
    if rounding in ("floor", "round_prefer_ceil") and float(nearest) > scale:
        return float(np.nextafter(nearest, np.float32(0)))
    if rounding in ("ceil", "round_prefer_floor") and float(nearest) < scale:
        return float(np.nextafter(nearest, np.float32(np.inf)))
    return float(nearest)


_UPSAMPLE = on_kernels(_upsample, known=(1,), objection=choices(**_CHOICES))
OPERATORS = {
    "Resize": on_kernels(_resize, known=(1, 2, 3), objection=choices(**_CHOICES), before=(11, _UPSAMPLE)),
    "Upsample": _UPSAMPLE,
}
