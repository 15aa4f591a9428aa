"""`resize` and `resize_backward`: the calls and their checks."""

from functools import partial
from typing import Any

from lanewise._core.layout import parse_layout, parse_out_layout
from lanewise._core.limits import MAX_RESIZE_TABLE
from lanewise._core.spec import memory_order, parse_shape
from lanewise._core.tensor import tensor_of
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive, Signature
from lanewise._primitives.camera.canvas import Drawing
from lanewise._primitives.camera.frames import taken_apart
from lanewise._primitives.camera.images import Image, describe_image, is_within_limits
from lanewise._primitives.camera.items import describe_drawing
from lanewise._primitives.camera.sampler import SAMPLER, Boxes
from lanewise._primitives.resize.any_size import resize_stand_ins, takes_any_size
from lanewise._primitives.resize.lowering import IMPLEMENTATIONS
from lanewise._primitives.resize.mapping import Geometry, resize_geometry  # noqa: F401  # older pickles look here
from lanewise._primitives.resize.options import Options
from lanewise._primitives.resize.problem import Resize
from lanewise._primitives.resize.resampling import Resampling, describe_fill, resampled_result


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
    align: str = "center",
    crop_fraction: float | None = None,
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
    fit="pad" keeps the aspect ratio and gives the margins `fill`; fit="crop" keeps it by cropping. align="start"
    puts the picture, or takes the crop, at the top left. `crop_fraction` is the share of the short side that is kept.
    `like` is "torch", "opencv", "pillow" or "onnx", and takes the options left at None from that library.
    """
    sources, encoding = taken_apart(x)
    options = (
        *(layout, out_layout, channels, size, scale, roi, fit, None),
        *(mode, like, coordinates, rounding, antialias, exclude_outside, cubic_a, lanczos_a),
        *(align, crop_fraction, encoding),
    )
    is_stretched = type(fit) is str and fit == "stretch"
    return call(RESIZE, sources, options, post_ops, dtype, out, () if is_stretched else (fill,))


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
    align: str = "center",
    crop_fraction: float | None = None,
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
        *(mode, like, coordinates, rounding, antialias, exclude_outside, cubic_a, lanczos_a, align, crop_fraction),
    )
    return call(RESIZE_BACKWARD, (grad,), options, post_ops, dtype, out)


def _describe_on_sampler(signature: Signature, options: Options, image: Image, resampling: Resampling) -> Drawing:
    geometry = Boxes(resampling.sampling, options.framing(), axes=resampling.axes if image.encoding else None)
    size = tuple(axis.size for axis in resampling.axes.values())
    drawing = describe_drawing(signature, image, "x", size, options.out_layout, None, resampling.algorithm, geometry)
    return drawing._replace(factors=resampling.factors)


def _describe_forward(signature: Signature) -> Resize | Drawing:
    options, x = Options(*signature.options), signature.sources[0]
    asked = signature.out.dtype if signature.out else signature.dtype
    as_image = partial(describe_image, signature.sources, "x", options.layout, options.channels, options.encoding)
    frame = as_image() if options.encoding else None
    layout, sampling = frame.layout if frame else parse_layout(options.layout), options.sampling()
    sizes = dict(frame.sizes) if frame else layout.sizes(x.spec.shape, "x", options.channels)
    axes = options.axes(layout, sizes, "x", sampling)
    result_sizes = sizes | {name: axis.size for name, axis in axes.items()}
    if frame or (takes_any_size(options, x.spec.dtype, asked) and all(map(is_within_limits, (sizes, result_sizes)))):
        return _describe_on_sampler(signature, options, frame or as_image(), Resampling(axes, sampling))
    fill = describe_fill(signature, sizes.get("c", 1))
    result = resampled_result(
        signature,
        "x",
        layout if options.out_layout is None else parse_out_layout(options.out_layout, layout),
        result_sizes,
        memory_order(x.spec) if options.out_layout is None else None,
        computes=sampling.mode != "nearest",
    )
    return Resize(result, tensor_of(x, layout), axes, sampling, fill=fill)


def _describe_backward(signature: Signature) -> Resize:
    layout_name, out_layout, channels, input_shape, scale, roi, fit, *rest = signature.options
    (grad,) = signature.sources
    options = Options(layout_name, out_layout, channels, None, scale, roi, fit, None, *rest)
    layout, sampling = parse_layout(layout_name), options.sampling()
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
    axes = options._replace(size=size).axes(layout, sizes, "input_shape", sampling)
    order = memory_order(grad.spec) if out_layout is None else None
    result = resampled_result(signature, "grad", layout, sizes, order, computes=True)
    return Resize(result, tensor_of(grad, grad_layout), axes, sampling, is_backward=True)


RESIZE = Primitive(
    resize,
    ("x",) * 3,
    _describe_forward,
    (SAMPLER, *IMPLEMENTATIONS),
    constant_name="fill",
    stand_ins=resize_stand_ins,
    takes_frames=True,
)
RESIZE_BACKWARD = Primitive(resize_backward, ("grad",), _describe_backward, IMPLEMENTATIONS, constant_name="fill")
