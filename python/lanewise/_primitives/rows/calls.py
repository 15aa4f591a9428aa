"""`softmax`, `log_softmax`, `layer_norm`, `rms_norm`, `group_norm` and `reduce`: the calls and their checks."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from lanewise._core.arguments import choice, finite, flag, integer, shown
from lanewise._core.layout import Layout, parse_layout, unnamed
from lanewise._core.limits import MAX_ELEMENTS
from lanewise._core.spec import memory_order
from lanewise._core.tensor import Argument, Dim, Tensor, tensor_of
from lanewise._core.types import KERNEL_FLOATS, integer_range
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive, Result, Signature, check_convertible, describe_result
from lanewise._lowering.steps import Step
from lanewise._primitives.rows.implementations import FOR_REDUCTIONS, FOR_ROWS
from lanewise._primitives.rows.problem import POSITIONS, REDUCTIONS, SUMS, Operation, Rows

OPERATIONS = {operation.name.lower(): operation for operation in REDUCTIONS}


def softmax(x: Any, axis: Any = -1, *, post_ops: Any = (), dtype: Any = None, out: Any = None) -> Any:
    """exp(x) over its sum along `axis`, which is one axis or a tuple of them."""
    return call(SOFTMAX, (x,), (axis,), post_ops, dtype, out)


def log_softmax(x: Any, axis: Any = -1, *, post_ops: Any = (), dtype: Any = None, out: Any = None) -> Any:
    """The logarithm of `softmax`, which stays finite where that is 0."""
    return call(LOG_SOFTMAX, (x,), (axis,), post_ops, dtype, out)


def layer_norm(
    x: Any,
    scale: Any = None,
    shift: Any = None,
    axis: Any = -1,
    *,
    epsilon: float = 1e-5,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """(x - mean) / sqrt(variance + epsilon) * scale + shift, over `axis`, which is one axis or a tuple of them.

    `scale` and `shift` have the shape of those axes. With more axes than that, they broadcast against x.
    """
    return call(LAYER_NORM, _sources(x, scale, shift), (axis, epsilon), post_ops, dtype, out)


def rms_norm(
    x: Any,
    scale: Any = None,
    axis: Any = -1,
    *,
    epsilon: float = 1e-5,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """x / sqrt(the mean of its squares + epsilon) * scale, with the `axis` and `scale` of `layer_norm`."""
    return call(RMS_NORM, _sources(x, scale, None), (axis, epsilon), post_ops, dtype, out)


def group_norm(
    x: Any,
    groups: int,
    scale: Any = None,
    shift: Any = None,
    *,
    layout: str,
    epsilon: float = 1e-5,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """`layer_norm` over each image's pixels and each group of its channels, with a scale and a shift for each channel.

    With as many groups as channels, it is instance normalisation.
    """
    return call(GROUP_NORM, _sources(x, scale, shift), (groups, layout, channels, epsilon), post_ops, dtype, out)


def reduce(
    op: str, x: Any, axis: Any = None, *, keepdims: bool = False, post_ops: Any = (), dtype: Any = None, out: Any = None
) -> Any:
    """The sum, mean, max, min, argmax or argmin of x, with `axis` and `keepdims` as in NumPy."""
    return call(REDUCE, (x,), (op, axis, keepdims), post_ops, dtype, out)


def _sources(x: Any, scale: Any, shift: Any) -> tuple[Any, ...]:
    if shift is None:
        return (x,) if scale is None else (x, scale)
    return x, 1 if scale is None else scale, shift


def parse_axes(axis: Any, shape: tuple[int, ...]) -> list[int]:
    """In ascending order, from 0. None is all of them."""
    rank = len(shape)
    if axis is None:
        return list(range(rank))
    given = [integer(each, "axis", -MAX_ELEMENTS, MAX_ELEMENTS) for each in (axis if type(axis) is tuple else (axis,))]
    if not all(-rank <= each < rank for each in given):
        raise ValueError(f"axis {shown(axis)} is out of range for x of shape {shape}")
    axes = sorted({each % rank for each in given})
    if len(axes) < len(given):
        raise ValueError(f"axis {shown(axis)} names an axis twice")
    return axes


def _float_type(signature: Signature, what: str) -> str:
    """The result's type, unless the caller gives one."""
    source = signature.sources[0]
    check_convertible(signature, source, "x")
    if source.type not in KERNEL_FLOATS and not source.number and signature.dtype is None and signature.out is None:
        raise TypeError(f"x has type {source.type}, which cannot hold {what}; pass dtype=np.float32, or out=")
    return "float32" if source.number else source.type


def _epsilon(given: Any) -> float:
    epsilon = finite(given, "epsilon")
    if epsilon < 0:
        raise ValueError(f"epsilon must not be negative; got {epsilon}")
    return epsilon


def _with_scale_and_shift(result: Result, signature: Signature, laid: Callable[[Argument, str], Tensor]) -> Result:
    steps = [
        Step(step, (laid(source, name),))
        for source, name, step in zip(signature.sources[1:], ("scale", "shift"), ("mul", "add"))
    ]
    return result._replace(steps=(*steps, *result.steps))


def _over_axes(shape: tuple[int, ...], axes: Sequence[int], operand: Argument, name: str) -> Tensor:
    own = operand.spec.shape
    spanned = axes if len(own) <= len(axes) else range(len(shape))
    lengths = [shape[axis] for axis in spanned]
    if len(own) > len(lengths) or any(a not in (1, b) for a, b in zip(own[::-1], lengths[::-1])):
        wanted = tuple(shape[axis] for axis in axes)
        raise ValueError(f"{name} must have the shape {wanted} of the normalised axes, or broadcast; got {own}")
    return tensor_of(operand, Layout(tuple(map(str, spanned))))


def _describe_over_axes(name: str, operation: Operation, signature: Signature) -> Rows:
    x, (axis, *rest) = signature.sources[0], signature.options
    shape, layout = x.spec.shape, unnamed(len(x.spec.shape))
    axes, sizes = parse_axes(axis, shape), dict(zip(layout.axes, shape))
    result = describe_result(signature, layout, sizes, _float_type(signature, f"a {name}"), memory_order(x.spec))
    dims = list(map(Dim, layout.axes, shape))
    return Rows(
        result=_with_scale_and_shift(result, signature, partial(_over_axes, shape, axes)),
        algorithm=name,
        operation=operation,
        source=tensor_of(x, layout),
        source_sizes=sizes,
        kept=tuple(dim for index, dim in enumerate(dims) if index not in axes),
        reduced=tuple(dims[index] for index in axes),
        epsilon=_epsilon(*rest) if rest else 0.0,
    )


def _over_channels(channels: int, operand: Argument, name: str) -> Tensor:
    shape = operand.spec.shape
    if shape not in ((channels,), (1,), ()):
        raise ValueError(f"{name} must have one value for each of the {channels} channels; got shape {shape}")
    return tensor_of(operand, Layout(("c",)))


def _describe_group_norm(signature: Signature) -> Rows:
    x, (groups, layout_name, channels, epsilon) = signature.sources[0], signature.options
    layout = parse_layout(layout_name, spatial=False)
    sizes = {"c": 1} | layout.sizes(x.spec.shape, "x", channels)
    groups = integer(groups, "groups", 1, MAX_ELEMENTS)
    if sizes["c"] % groups:
        raise ValueError(f"groups must divide the {sizes['c']} channels of x; got {groups}")
    result = describe_result(signature, layout, sizes, _float_type(signature, "a group_norm"), memory_order(x.spec))
    group = sizes["c"] // groups
    return Rows(
        result=_with_scale_and_shift(result, signature, partial(_over_channels, sizes["c"])),
        algorithm="group_norm",
        operation=Operation.STANDARDIZE,
        source=tensor_of(x, layout),
        source_sizes=sizes,
        kept=(Dim("n", sizes.get("n", 1)), Dim("c", groups, group)),
        reduced=(*(Dim(axis, sizes[axis]) for axis in layout.spatial), Dim("c", group)),
        epsilon=_epsilon(epsilon),
    )


def _reduced_type(signature: Signature, name: str, axis: Any) -> str:
    if OPERATIONS[name] in SUMS:
        return _float_type(signature, f"a {name}")
    if OPERATIONS[name] not in POSITIONS:
        check_convertible(signature, signature.sources[0], "x")
        return "float32" if signature.sources[0].number else signature.sources[0].type
    if type(axis) is tuple and len(axis) != 1:
        raise TypeError(f"{name} takes one axis, or None for the flattened array; got {shown(axis)}")
    if signature.post_ops:
        raise ValueError(f"{name} returns indices, which take no post_ops")
    return "int64"


def _describe_reduce(signature: Signature) -> Rows:
    (x,), (op, axis, keepdims) = signature.sources, signature.options
    name, shape = choice(op, "op", OPERATIONS), x.spec.shape
    operation, axes = OPERATIONS[name], parse_axes(axis, shape)
    staying = [index for index in range(len(shape)) if flag(keepdims, "keepdims") or index not in axes]
    names = [f"within {index}" if index in axes else str(staying.index(index)) for index in range(len(shape))]
    layout = unnamed(len(staying))
    sizes = {axis: 1 if index in axes else shape[index] for axis, index in zip(layout.axes, staying)}
    order = [staying.index(index) for index in memory_order(x.spec) if index in staying]
    type_ = _reduced_type(signature, name, axis)
    result = describe_result(signature, layout, sizes, type_, order, holds_indices=operation in POSITIONS)

    length = math.prod(shape[index] for index in axes)
    if not length and operation not in SUMS:
        raise ValueError(f"x of shape {shape} is empty along axis {shown(axis)}, so it has no {name}")
    if operation in POSITIONS and length - 1 > integer_range(result.tensor.type)[1]:
        raise ValueError(f"{result.tensor.type} cannot hold the indices of {length} elements; pass a wider dtype")
    dims = list(map(Dim, names, shape))
    return Rows(
        result=result,
        algorithm=name,
        operation=operation,
        source=tensor_of(x, Layout(tuple(names))),
        source_sizes=dict(zip(names, shape)),
        kept=tuple(dim for index, dim in enumerate(dims) if index not in axes),
        reduced=tuple(dims[index] for index in axes),
    )


def _primitive_over_axes(function: Callable[..., Any], operation: Operation, *names: str) -> Primitive:
    return Primitive(function, names, partial(_describe_over_axes, function.__name__, operation), FOR_ROWS)


SOFTMAX = _primitive_over_axes(softmax, Operation.SOFTMAX, "x")
LOG_SOFTMAX = _primitive_over_axes(log_softmax, Operation.LOG_SOFTMAX, "x")
LAYER_NORM = _primitive_over_axes(layer_norm, Operation.STANDARDIZE, "x", "scale", "shift")
RMS_NORM = _primitive_over_axes(rms_norm, Operation.RMS_NORM, "x", "scale")
GROUP_NORM = Primitive(group_norm, ("x", "scale", "shift"), _describe_group_norm, FOR_ROWS)
REDUCE = Primitive(reduce, ("x",), _describe_reduce, FOR_REDUCTIONS)
