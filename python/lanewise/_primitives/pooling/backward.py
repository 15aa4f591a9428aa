"""The backward passes of pooling: the calls and their checks."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from lanewise._core.arguments import flag
from lanewise._core.layout import Layout, parse_layout
from lanewise._core.spec import memory_order, parse_shape
from lanewise._core.tensor import tensor_of
from lanewise._core.types import FLOATS
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import (
    Primitive,
    Result,
    Signature,
    check_convertible,
    describe_result,
    refuse_bool_arithmetic,
)
from lanewise._primitives.pooling import spreading, unpooling
from lanewise._primitives.pooling.windows import adaptive_windows, check_lengths, fixed_windows


def max_pool_backward(
    grad: Any,
    indices: Any,
    input_shape: Any,
    *,
    layout: str,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The gradient of `max_pool` or `adaptive_max_pool`: each element of `grad` is added where its index points."""
    return call(MAX_POOL_BACKWARD, (grad, indices), (layout, channels, input_shape), post_ops, dtype, out)


def avg_pool_backward(
    grad: Any,
    input_shape: Any,
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    *,
    layout: str,
    ceil_mode: bool = False,
    include_padding: bool = False,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The adjoint of `avg_pool` with these options on an array of `input_shape`."""
    options = (layout, channels, input_shape, include_padding, kernel, stride, padding, dilation, ceil_mode)
    return call(AVG_POOL_BACKWARD, (grad,), options, post_ops, dtype, out)


def adaptive_avg_pool_backward(
    grad: Any,
    input_shape: Any,
    *,
    layout: str,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The adjoint of `adaptive_avg_pool` from an array of `input_shape` to the size of `grad`."""
    return call(ADAPTIVE_AVG_POOL_BACKWARD, (grad,), (layout, channels, input_shape, False), post_ops, dtype, out)


def _describe_gradient(signature: Signature) -> tuple[Layout, Result, dict[str, int]]:
    """Also returns the spatial lengths of `grad`."""
    layout_name, channels, input_shape, *_ = signature.options
    grad = signature.sources[0]
    layout = parse_layout(layout_name)
    shape = parse_shape(input_shape, "input_shape")
    sizes = layout.sizes(shape, "input_shape", channels)
    given = layout.sizes(grad.spec.shape, "grad")
    counts = {axis: given[axis] for axis in layout.spatial}
    check_lengths({axis: sizes[axis] for axis in layout.spatial}, "input_shape")
    check_lengths(counts, "grad")
    _check_shape(signature, layout, sizes | counts)
    check_convertible(signature, grad, "grad")
    refuse_bool_arithmetic(signature, grad.type)
    return layout, describe_result(signature, layout, sizes, grad.type, memory_order(grad.spec)), counts


def _check_shape(signature: Signature, layout: Layout, pooled: Mapping[str, int]) -> None:
    if (shape := signature.sources[0].spec.shape) != layout.shape(pooled):
        raise ValueError(f"grad must have the shape that input_shape pools to, {layout.shape(pooled)}; got {shape}")


def _describe_max(signature: Signature) -> unpooling.Unpooling:
    grad, indices = signature.sources
    layout, result, counts = _describe_gradient(signature)
    if indices.type in (*FLOATS, "bool") or indices.number:
        raise TypeError(f"indices must be an array of integers, as max pooling returns; got {indices.type}")
    if indices.spec.shape != grad.spec.shape:
        raise ValueError(f"indices must have the shape of grad, {grad.spec.shape}; got {indices.spec.shape}")
    factors = tuple(count / result.sizes[axis] for axis, count in counts.items())
    return unpooling.Unpooling(result, tensor_of(grad, layout), tensor_of(indices, layout), counts, factors)


def _describe_average(signature: Signature, *, is_adaptive: bool) -> spreading.Spreading:
    include_padding, *window_options = signature.options[3:]
    layout, result, counts = _describe_gradient(signature)
    lengths = {axis: result.sizes[axis] for axis in layout.spatial}
    if is_adaptive:
        windows = adaptive_windows(lengths, tuple(counts.values()), "input_shape")
    else:
        windows = fixed_windows(lengths, window_options, "input_shape")
    _check_shape(signature, layout, dict(result.sizes) | {axis: along.count for axis, along in windows.items()})
    spreading.check_tables(windows)
    grad = tensor_of(signature.sources[0], layout)
    return spreading.Spreading(result, grad, windows, flag(include_padding, "include_padding"))


MAX_POOL_BACKWARD = Primitive(
    max_pool_backward,
    ("grad", "indices"),
    _describe_max,
    unpooling.IMPLEMENTATIONS,
    rejection="indices holds a value out of range; each must be below the product of input_shape's spatial lengths",
)
AVG_POOL_BACKWARD = Primitive(
    avg_pool_backward, ("grad",), partial(_describe_average, is_adaptive=False), spreading.IMPLEMENTATIONS
)
ADAPTIVE_AVG_POOL_BACKWARD = Primitive(
    adaptive_avg_pool_backward, ("grad",), partial(_describe_average, is_adaptive=True), spreading.IMPLEMENTATIONS
)
