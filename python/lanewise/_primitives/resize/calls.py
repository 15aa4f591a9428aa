"""`resize`, `resize_backward` and `resize_geometry`: the calls and their checks."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from lanewise._core.arguments import frozen, shown
from lanewise._core.layout import Layout, parse_layout, parse_out_layout
from lanewise._core.limits import MAX_RESIZE_TABLE
from lanewise._core.spec import memory_order, parse_shape
from lanewise._core.tensor import Argument, Tensor, tensor_of
from lanewise._core.types import common_type
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive, Result, Signature, check_convertible, describe_result
from lanewise._primitives.resize.geometry import Placement, cropped_as_tensorflow, parse_axes, parse_pairs
from lanewise._primitives.resize.like import check_like
from lanewise._primitives.resize.lowering import IMPLEMENTATIONS
from lanewise._primitives.resize.problem import Resize
from lanewise._primitives.resize.sampling import Sampling, parse_sampling
from lanewise._primitives.resize.tables import rows_in_reach, tap_count


def resize(
    x: Any,
    size: Any = None,
    *,
    scale: Any = None,
    layout: str,
    out_layout: str | None = None,
    mode: str = "linear",
    roi: Any = None,
    fit: str = "stretch",
    fill: Any = 0,
    like: str | None = None,
    coordinates: str | None = None,
    rounding: str | None = None,
    antialias: bool | None = None,
    exclude_outside: bool | None = None,
    cubic_a: float | None = None,
    lanczos_a: int | None = None,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """Resample the spatial axes of x to `size`, or by `scale`; both are in d, h, w order.

    `mode` is nearest, linear, cubic, area or lanczos. `roi` is ((start, stop), ...) in the source's pixels.
    fit="pad" keeps the aspect ratio and gives the margins `fill`; fit="crop" keeps it by cropping.
    `like` is "torch", "opencv", "pillow" or "onnx", and takes the options left at None from that library.
    """
    options = (
        *(layout, out_layout, channels, size, scale, roi, fit, None),
        *(mode, like, coordinates, rounding, antialias, exclude_outside, cubic_a, lanczos_a),
    )
    is_stretched = type(fit) is str and fit == "stretch"
    return call(RESIZE, (x,), options, post_ops, dtype, out, () if is_stretched else (fill,))


def resize_as_onnx(
    x: Any,
    size: Any = None,
    *,
    scale: Any = None,
    layout: str,
    mode: str = "nearest",
    coordinates: str | None = None,
    rounding: str | None = None,
    antialias: bool | None = None,
    exclude_outside: bool | None = None,
    cubic_a: float | None = None,
    roi: Any = None,
    extrapolation_value: Any = 0.0,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """`resize` with like="onnx", and with coordinates="tf_crop_and_resize", which alone reads the last two options.

    Its `roi` is ((start, stop), ...) in fractions of the source; they may be reversed, or lie outside [0, 1].
    """
    crop = None
    if coordinates == "tf_crop_and_resize":
        coordinates, crop = None, ((0, 1),) * len(parse_layout(layout).spatial) if roi is None else roi
    options = (
        *(layout, None, None, size, scale, None, "stretch", crop),
        *(mode, "onnx", coordinates, rounding, antialias, exclude_outside, cubic_a, None),
    )
    return call(RESIZE, (x,), options, post_ops, dtype, out, () if crop is None else (extrapolation_value,))


def resize_backward(
    grad: Any,
    input_shape: Any,
    *,
    scale: Any = None,
    layout: str,
    out_layout: str | None = None,
    mode: str = "linear",
    roi: Any = None,
    fit: str = "stretch",
    fill: Any = 0,
    like: str | None = None,
    coordinates: str | None = None,
    rounding: str | None = None,
    antialias: bool | None = None,
    exclude_outside: bool | None = None,
    cubic_a: float | None = None,
    lanczos_a: int | None = None,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The adjoint of `resize` with these options, from an array of `input_shape` in `layout` to the size of `grad`.

    `out_layout` is that of the forward call, and so of `grad`. `fill` has no effect on a gradient.
    """
    options = (
        *(layout, out_layout, channels, input_shape, scale, roi, fit),
        *(mode, like, coordinates, rounding, antialias, exclude_outside, cubic_a, lanczos_a),
    )
    return call(RESIZE_BACKWARD, (grad,), options, post_ops, dtype, out)


class Geometry(NamedTuple):
    """For each axis, source = (result - offset) / scale, where pixel i lies between i and i + 1."""

    scale: tuple[float, ...]
    offset: tuple[float, ...]


def resize_geometry(input_size: Any, size: Any, *, fit: str = "stretch", roi: Any = None) -> Geometry:
    """Where `resize` puts a source whose spatial lengths are `input_size`, so that boxes can be mapped back."""
    lengths = parse_shape(input_size, "input_size")
    if not 1 <= len(lengths) <= 3:
        raise ValueError(f"input_size must be (w,), (h, w) or (d, h, w); got {shown(input_size)}")
    if size is None:
        raise TypeError("size must be the result's lengths; got None")
    named = dict(zip("dhw"[-len(lengths) :], lengths, strict=True))
    axes = parse_axes(named, "input_size", frozen(size), None, roi, fit).values()
    return Geometry(tuple(float(a.scale) for a in axes), tuple(float(a.before - a.start * a.scale) for a in axes))


def _check_tables(axes: Mapping[str, Placement], sampling: Sampling, *, is_backward: bool) -> None:
    check_like(sampling, len(axes))
    for name, axis in axes.items():
        has_own_spacing = sampling.like and sampling.coordinates == "align_corners"
        rows = axis.drawn if has_own_spacing else len(rows_in_reach(axis, sampling))
        entries = max(rows * tap_count(axis, sampling), axis.length if is_backward else 0)
        if entries > MAX_RESIZE_TABLE:
            raise ValueError(
                f"{'input_shape' if is_backward else 'size'} or scale is too large: resizing axis {name} from "
                f"{axis.length} to {axis.drawn} takes {entries} weights, and the limit is {MAX_RESIZE_TABLE}"
            )


def _result(
    signature: Signature, name: str, layout: Layout, sizes: Mapping[str, int], *, keeps_order: bool, computes: bool
) -> Result:
    (source,) = signature.sources
    check_convertible(signature, source, name)
    is_implied = signature.dtype is None and signature.out is None
    if source.type == "bool" and is_implied and (computes or signature.post_ops):
        raise TypeError(f"{name} is bool, which cannot hold the result of arithmetic; pass dtype=, or mode='nearest'")
    order = memory_order(source.spec) if keeps_order else None
    return describe_result(signature, layout, sizes, common_type([source.type]), order)


def _fill(fill: Argument, channels: int) -> Tensor:
    shape = fill.spec.shape
    if shape not in ((), (1,), (channels,)):
        raise ValueError(f"fill must be a number, or one for each of the {channels} channels; got shape {shape}")
    return Tensor(fill, {"c": fill.spec.strides[0]} if math.prod(shape) > 1 else {})


def _describe_forward(signature: Signature) -> Resize:
    layout_name, out_layout, channels, size, scale, roi, fit, crop, *options = signature.options
    (x,) = signature.sources
    layout, sampling = parse_layout(layout_name), parse_sampling(*options)
    sizes = layout.sizes(x.spec.shape, "x", channels)
    axes = parse_axes({name: sizes[name] for name in layout.spatial}, "x", size, scale, roi, fit, sampling.like)
    if crop is not None:
        boxes = parse_pairs(crop, layout.spatial)
        axes = {name: cropped_as_tensorflow(axes[name], *box) for name, box in zip(axes, boxes, strict=True)}
    _check_tables(axes, sampling, is_backward=False)
    fill = _fill(signature.constants[0], sizes.get("c", 1)) if signature.constants else None
    result = _result(
        signature,
        "x",
        layout if out_layout is None else parse_out_layout(out_layout, layout),
        sizes | {name: axis.size for name, axis in axes.items()},
        keeps_order=out_layout is None,
        computes=sampling.mode != "nearest",
    )
    return Resize(result, tensor_of(x, layout), axes, sampling, fill=fill)


def _describe_backward(signature: Signature) -> Resize:
    layout_name, out_layout, channels, input_shape, scale, roi, fit, *options = signature.options
    (grad,) = signature.sources
    layout, sampling = parse_layout(layout_name), parse_sampling(*options)
    grad_layout = layout if out_layout is None else parse_out_layout(out_layout, layout)
    shape = parse_shape(input_shape, "input_shape")
    given = grad_layout.sizes(grad.spec.shape, "grad")
    if channels is None and layout.block and not grad_layout.block:
        channels = given.get("c", 1)
    sizes = layout.sizes(shape, "input_shape", channels)
    size = tuple(given[name] for name in layout.spatial)
    if 0 in size or grad_layout.shape(sizes | dict(zip(layout.spatial, size, strict=True))) != grad.spec.shape:
        raise ValueError(
            f"grad must have the batch and channels of input_shape {shape}, and no empty spatial axis; "
            f"got shape {grad.spec.shape}"
        )
    if max(size) > MAX_RESIZE_TABLE:
        raise ValueError(f"a spatial axis of grad may be up to {MAX_RESIZE_TABLE} long; got shape {grad.spec.shape}")
    lengths = {name: sizes[name] for name in layout.spatial}
    axes = parse_axes(lengths, "input_shape", size, scale, roi, fit, sampling.like)
    _check_tables(axes, sampling, is_backward=True)
    result = _result(signature, "grad", layout, sizes, keeps_order=out_layout is None, computes=True)
    return Resize(result, tensor_of(grad, grad_layout), axes, sampling, is_backward=True)


RESIZE = Primitive(resize, ("x",), _describe_forward, IMPLEMENTATIONS, constant_name="fill")
RESIZE_BACKWARD = Primitive(resize_backward, ("grad",), _describe_backward, IMPLEMENTATIONS, constant_name="fill")
