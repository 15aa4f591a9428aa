"""`max_pool`, `avg_pool` and their adaptive forms: the calls and their checks."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from lanewise._core.arguments import flag
from lanewise._core.layout import parse_layout
from lanewise._core.spec import Spec, dense_strides, memory_order
from lanewise._core.tensor import Argument, tensor_of
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive, Signature, check_convertible, describe_result, refuse_bool_arithmetic
from lanewise._primitives.pooling.implementations import IMPLEMENTATIONS
from lanewise._primitives.pooling.problem import Pooling
from lanewise._primitives.pooling.windows import Windows, adaptive_windows, fixed_windows


def max_pool(
    x: Any,
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    *,
    layout: str,
    ceil_mode: bool = False,
    return_indices: bool = False,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The maximum of each window; NaN propagates.

    `kernel`, `stride` (by default the kernel), `padding` and `dilation` are one number, or one for each of d, h and w.
    `padding` may also be ((before, after), ...), "valid", "same" or "same_lower". With `return_indices`, the result is
    (values, indices), each index being flat in d, h, w order within its channel.
    """
    options = (layout, channels, return_indices, kernel, stride, padding, dilation, ceil_mode)
    return call(MAX_POOL, (x,), options, post_ops, dtype, out)


def avg_pool(
    x: Any,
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
    """The mean of each window, placed as by `max_pool`. Padding counts as zeros only with `include_padding`."""
    options = (layout, channels, include_padding, kernel, stride, padding, dilation, ceil_mode)
    return call(AVG_POOL, (x,), options, post_ops, dtype, out)


def adaptive_max_pool(
    x: Any,
    size: Any,
    *,
    layout: str,
    return_indices: bool = False,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """Max pooling with PyTorch's adaptive windows, to a result of `size`; size=1 is global pooling."""
    return call(ADAPTIVE_MAX_POOL, (x,), (layout, channels, return_indices, size), post_ops, dtype, out)


def adaptive_avg_pool(
    x: Any,
    size: Any,
    *,
    layout: str,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """Average pooling with PyTorch's adaptive windows, to a result of `size`; size=1 is global pooling."""
    return call(ADAPTIVE_AVG_POOL, (x,), (layout, channels, False, size), post_ops, dtype, out)


def _adaptive(lengths: Mapping[str, int], options: Any) -> dict[str, Windows]:
    return adaptive_windows(lengths, options[0])


def _describe(
    algorithm: str, place: Callable[[Mapping[str, int], Any], dict[str, Windows]], signature: Signature
) -> Pooling:
    layout_name, channels, switch, *window_options = signature.options
    (source,) = signature.sources
    layout = parse_layout(layout_name)
    sizes = layout.sizes(source.spec.shape, "x", channels)
    check_convertible(signature, source, "x")
    switch = flag(switch, "return_indices" if algorithm == "max" else "include_padding")
    if source.type == "bool" and (algorithm != "max" or signature.post_ops):
        refuse_bool_arithmetic(signature, source.type)
    windows = place({axis: sizes[axis] for axis in layout.spatial}, window_options)

    order = memory_order(source.spec)
    pooled = sizes | {axis: along.count for axis, along in windows.items()}
    result = describe_result(signature, layout, pooled, source.type, order)
    indices = None
    if algorithm == "max" and switch:
        spec = Spec(result.spec.shape, np.int64, dense_strides(result.spec.shape, 8, order))
        indices = tensor_of(Argument(spec, "int64", signature.free_slot), layout)
    return Pooling(result, algorithm, tensor_of(source, layout), windows, algorithm != "max" and switch, indices)


MAX_POOL = Primitive(max_pool, ("x",), partial(_describe, "max", fixed_windows), IMPLEMENTATIONS)
AVG_POOL = Primitive(avg_pool, ("x",), partial(_describe, "average", fixed_windows), IMPLEMENTATIONS)
ADAPTIVE_MAX_POOL = Primitive(adaptive_max_pool, ("x",), partial(_describe, "max", _adaptive), IMPLEMENTATIONS)
ADAPTIVE_AVG_POOL = Primitive(adaptive_avg_pool, ("x",), partial(_describe, "average", _adaptive), IMPLEMENTATIONS)
