"""`conv` and `conv_transpose`: the calls and their checks."""

from functools import partial
from typing import Any, NamedTuple

from lanewise._core.arguments import integer
from lanewise._core.layout import Layout, parse_layout, parse_out_layout
from lanewise._core.limits import MAX_ELEMENTS, MAX_POOLED_AXIS
from lanewise._core.spec import memory_order
from lanewise._core.tensor import Argument, Dim, Tensor, tensor_of
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive, Signature, describe_result
from lanewise._primitives.pooling.windows import check_lengths
from lanewise._primitives.product.gemm import DOTS, GEMM, SINGLE_ROW
from lanewise._primitives.product.implementations import implementations
from lanewise._primitives.product.phases import forward_geometry, transposed_geometry
from lanewise._primitives.product.problem import (
    WEIGHTS,
    Extent,
    Product,
    Weights,
    parse_precision,
    result_type,
    with_bias,
)
from lanewise._primitives.product.tap_lists import DEPTHWISE, FEW_CHANNELS
from lanewise._primitives.product.winograd import WINOGRAD_2X2, WINOGRAD_4X4


class Options(NamedTuple):
    """The order of a call's options, which the call itself passes as a plain tuple."""

    layout: Any
    out_layout: Any
    channels: Any
    precision: Any
    groups: Any
    stride: Any
    padding: Any
    dilation: Any
    output_padding: Any = None  # only of a transposed one


def conv(
    x: Any,
    weights: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    *,
    layout: str,
    out_layout: str | None = None,
    precision: str = "float32",
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """A convolution over one to three spatial axes, as in PyTorch and ONNX.

    `weights` has the shape (out, in / groups, *kernel) whatever `layout` is; wrap it in `constant` to pack it only
    once. `padding` is that of `max_pool`, and adds zeros. Channels that are adjacent in memory are fastest.
    """
    options = (layout, out_layout, channels, precision, groups, stride, padding, dilation)
    return call(CONV, (x, weights) if bias is None else (x, weights, bias), options, post_ops, dtype, out)


def conv_transpose(
    x: Any,
    weights: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    *,
    layout: str,
    out_layout: str | None = None,
    output_padding: Any = 0,
    precision: str = "float32",
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The transpose of `conv`, with `weights` of the shape (in, out / groups, *kernel).

    `padding` crops the result, and "same" leaves `stride` times the source's length. `output_padding` adds to its end.
    """
    options = (layout, out_layout, channels, precision, groups, stride, padding, dilation, output_padding)
    return call(CONV_TRANSPOSE, (x, weights) if bias is None else (x, weights, bias), options, post_ops, dtype, out)


def _weights_of(array: Argument, layout: Layout, groups: int, is_transposed: bool) -> Weights:
    shape, strides = array.spec.shape, array.spec.strides
    form = "(in, out / groups" if is_transposed else "(out, in / groups"
    if len(shape) != 2 + len(layout.spatial):
        raise ValueError(
            f"weights must have the {2 + len(layout.spatial)} axes {form}, {', '.join(layout.spatial)}) "
            f"for layout '{layout}'; got shape {shape}"
        )
    if not all(1 <= length <= MAX_POOLED_AXIS for length in shape[2:]):
        raise ValueError(f"weights must have a kernel from 1 to {MAX_POOLED_AXIS} long on each axis; got shape {shape}")
    if shape[0] % groups:
        raise ValueError(f"groups must divide the first axis of weights, of shape {shape}; got {groups}")
    first, second = Extent(shape[0] // groups, strides[0]), Extent(shape[1], strides[1])
    columns, channels = (second, first) if is_transposed else (first, second)
    if not columns.size:
        raise ValueError(f"weights of shape {shape} have no output channels, so the result would be empty")
    kernel_strides = (0, 0, *strides[2:])[-3:]
    return Weights((Extent(groups, first.size * first.stride),), columns, channels, kernel_strides)


def _source_sizes(
    x: Argument, layout: Layout, channels: Any, needed: int, weights: Argument, groups: int
) -> dict[str, int]:
    """The weights say how much of a blocked source's last block is padding."""
    sizes = {"c": 1} | layout.sizes(x.spec.shape, "x", channels)
    if channels is None and 0 <= sizes["c"] - needed < layout.block:
        sizes["c"] = needed
    if sizes["c"] % groups:
        raise ValueError(f"groups must divide the {sizes['c']} channels of x; got {groups}")
    if sizes["c"] != needed:
        raise ValueError(
            f"weights of shape {weights.spec.shape} with groups={groups} take {needed} channels, "
            f"but x of shape {x.spec.shape} in layout '{layout}' has {sizes['c']}"
        )
    return sizes


def _bias_of(bias: Argument, channels: int) -> Tensor:
    shape = bias.spec.shape
    if shape not in ((channels,), (1,), ()):
        raise ValueError(f"bias must have one value for each of the {channels} output channels; got shape {shape}")
    return tensor_of(bias, Layout(("c",)))


def _describe(is_transposed: bool, signature: Signature) -> Product:
    options = Options(*signature.options)
    x, array, *biases = signature.sources
    layout = parse_layout(options.layout)
    out_layout = layout if options.out_layout is None else parse_out_layout(options.out_layout, layout)
    groups = integer(options.groups, "groups", 1, MAX_ELEMENTS)
    layout.sizes(x.spec.shape, "x")  # a wrong rank of x is the first thing to say
    weights = _weights_of(array, layout, groups, is_transposed)
    sizes = _source_sizes(x, layout, options.channels, groups * weights.channels.size, array, groups)
    lengths = {axis: sizes[axis] for axis in layout.spatial}
    check_lengths(lengths, "x")
    kernel, window = array.spec.shape[2:], (options.stride, options.padding, options.dilation)
    if is_transposed:
        geometry = transposed_geometry(lengths, kernel, window, options.output_padding)
    else:
        geometry = forward_geometry(lengths, kernel, window)

    out_channels = groups * weights.columns.size
    bias = _bias_of(biases[0], out_channels) if biases else None
    order = memory_order(x.spec) if options.out_layout is None else None
    result_sizes = sizes | geometry.lengths | {"c": out_channels}
    precision, type_ = parse_precision(options.precision), result_type(signature, "x")
    result = describe_result(signature, out_layout, result_sizes, type_, order)
    return Product(
        result=with_bias(result, bias),
        algorithm="conv_transpose" if is_transposed else "conv",
        source=tensor_of(x, layout),
        source_sizes={axis: sizes[axis] for axis in "ndhwc" if axis in sizes},
        weights=weights._replace(tap_sets=geometry.tap_sets),
        weights_argument=array,
        matrices=(Dim("c", groups, weights.columns.size),),
        source_matrices=(Dim("c", groups, weights.channels.size),),
        images=(Dim("n", sizes.get("n", 1)),),
        phases=geometry.phases,
        columns=Dim("c", weights.columns.size),
        precision=precision,
        has_gaps=geometry.has_gaps,
        factors=tuple(geometry.lengths[axis] / length for axis, length in lengths.items()),
    )


_NAMES = ("x", "weights", "bias")
_IN_ORDER = implementations(DEPTHWISE, FEW_CHANNELS, DOTS, SINGLE_ROW, WINOGRAD_4X4, WINOGRAD_2X2, GEMM)
CONV = Primitive(conv, _NAMES, partial(_describe, False), _IN_ORDER, packed_source=WEIGHTS)
CONV_TRANSPOSE = Primitive(conv_transpose, _NAMES, partial(_describe, True), _IN_ORDER, packed_source=WEIGHTS)
