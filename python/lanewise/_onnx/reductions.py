"""ONNX's reductions, and the other operators that run along an axis."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lanewise import ops
from lanewise._core.postop import Op
from lanewise._core.types import FLOATS, SUPPORTED, integer_range, name_of
from lanewise._onnx.operator import Attributes, Operator, axis_of, by_routine, giving, has_kernels, integers
from lanewise._primitives.elementwise.calls import eltwise
from lanewise._primitives.rows.calls import reduce

Axes = tuple[int, ...] | None
Reduction = Callable[[Any, Axes, bool], Any]  # of x over the axes, which it may keep


def _reducing(reduction: Reduction, **details: Any) -> Operator:
    def run(x: Any, axes: Any = None, *, keepdims: int, noop_with_empty_axes: int = 0) -> Any:
        given = [axis_of(axis, x.ndim) for axis in integers(axes)] if _has_both_signs({}, axes) else integers(axes)
        return reduction(x, tuple(dict.fromkeys(given)) or (() if noop_with_empty_axes else None), bool(keepdims))

    return Operator(run, known=(1,), needs_shapes=_has_both_signs, **details)


def _has_both_signs(attributes: Attributes, axes: Any = None) -> bool:
    """Only the rank then tells whether two of the axes are the same."""
    return len({axis < 0 for axis in integers(attributes.get("axes", axes))}) > 1


def _sum(name: str, x: Any, axes: Axes, keepdims: bool) -> Any:
    """Or mean. That of integers wraps, or is truncated."""
    if has_kernels(x):
        return reduce(name, x, axes, keepdims=keepdims)
    return getattr(np, name)(x, axes, keepdims=keepdims).astype(x.dtype, copy=False)


def _product(x: Any, axes: Axes, keepdims: bool) -> Any:
    wide = x.astype(np.float32, copy=False) if has_kernels(x) else x
    return np.prod(wide, axes, keepdims=keepdims).astype(x.dtype, copy=False)


def _extreme(name: str, x: Any, axes: Axes, keepdims: bool) -> Any:
    type_ = name_of(x.dtype)
    if not x.size:  # the extreme of nothing is the far end of the type
        ends = (-np.inf, np.inf) if type_ in FLOATS else integer_range(type_)
        return getattr(np, name)(x, axes, keepdims=keepdims, initial=x.dtype.type(ends[name == "min"]))
    function = partial(reduce, name) if type_ in SUPPORTED else getattr(np, name)
    return function(x, axes, keepdims=keepdims)


def _norm(order: int, takes_root: bool, x: Any, axes: Axes, keepdims: bool) -> Any:
    if has_kernels(x):
        powers = eltwise(x, [ops.square() if order == 2 else ops.abs()], dtype=np.float32)
        root: list[Op] = [ops.sqrt()] if takes_root else []
        return reduce("sum", powers, axes, keepdims=keepdims, post_ops=root, dtype=x.dtype)
    total = np.sum(x * x if order == 2 else np.absolute(x), axes, keepdims=keepdims)
    return (np.sqrt(total) if takes_root else total).astype(x.dtype, copy=False)


def _position(name: str, x: Any, *, axis: int, keepdims: int, select_last_index: int = 0) -> Any:
    if not select_last_index:
        return reduce(name, x, axis, keepdims=bool(keepdims))
    last = np.int64(x.shape[axis_of(axis, x.ndim)] - 1)
    return last - reduce(name, np.flip(x, axis), axis, keepdims=bool(keepdims))


def _top_k(x: Any, k: Any, *, axis: int, largest: int = 1, sorted: int = 1) -> Any:
    (count,), axis = integers(k), axis_of(axis, x.ndim)
    if not 0 <= count <= x.shape[axis]:
        raise ValueError(f"k must be from 0 to the axis's length, {x.shape[axis]}; got {count}")
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    return by_routine("top_k", [(shape, x.dtype), (shape, np.int64)], x, count, axis, bool(largest))


def _cumulative_sum(x: Any, axis: Any, *, exclusive: int, reverse: int) -> Any:
    axis = axis_of(int(axis.item()), x.ndim)
    x = np.flip(x, axis) if reverse else x
    (sums,) = by_routine("cumulative_sum", [(x.shape, x.dtype)], x, axis, bool(exclusive))
    return np.flip(sums, axis) if reverse else sums


def _top_k_types(types: list[str | None], attributes: Attributes) -> tuple[str | None, str]:
    return types[0], "int64"


OPERATORS = {
    "ReduceSum": _reducing(partial(_sum, "sum"), any_shape=(0,)),
    "ReduceMean": _reducing(partial(_sum, "mean"), any_shape=(0,)),
    "ReduceProd": _reducing(_product),
    "ReduceMax": _reducing(partial(_extreme, "max")),
    "ReduceMin": _reducing(partial(_extreme, "min")),
    "ReduceL1": _reducing(partial(_norm, 1, False)),
    "ReduceL2": _reducing(partial(_norm, 2, True)),
    "ReduceSumSquare": _reducing(partial(_norm, 2, False)),
    "ArgMax": Operator(partial(_position, "argmax"), result_types=giving("int64")),
    "ArgMin": Operator(partial(_position, "argmin"), result_types=giving("int64")),
    "TopK": Operator(_top_k, known=(1,), result_types=_top_k_types),
    "CumSum": Operator(_cumulative_sum, known=(1,)),
}
