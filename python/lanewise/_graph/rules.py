"""The shapes of the results of NumPy's functions that are neither element-wise nor views, found without their work.

A rule takes the call's arguments, as arrays that hold no memory. It returns the result's shape, and a result of the
same call on tiny arrays, for its type. It returns None for arguments that it does not know, and NumPy is then tried.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lanewise._core.arrays import unbroadcast
from lanewise._core.types import Array

Ruling = tuple[tuple[int, ...], Any] | None


def _tiny(x: Array) -> Array:
    return np.zeros([min(length, 1) for length in x.shape], x.dtype)


def _is_axis(axis: Any, x: Any) -> bool:
    return type(x) is np.ndarray and type(axis) is int and -x.ndim <= axis < x.ndim


def _concatenate(arrays: Any, axis: Any = 0) -> Ruling:
    if not (isinstance(arrays, list | tuple) and arrays and all(_is_axis(axis, x) for x in arrays)):
        return None
    axis %= arrays[0].ndim
    before, after = arrays[0].shape[:axis], arrays[0].shape[axis + 1 :]
    if any((x.ndim, x.shape[:axis], x.shape[axis + 1 :]) != (arrays[0].ndim, before, after) for x in arrays):
        return None
    return (*before, sum(x.shape[axis] for x in arrays), *after), np.concatenate(list(map(_tiny, arrays)), axis)


def _take(a: Any, indices: Any, axis: Any = None) -> Ruling:
    if not (_is_axis(axis, a) and type(indices) is np.ndarray and indices.dtype.kind == "i"):
        return None
    axis, length = axis % a.ndim, a.shape[axis]
    distinct = unbroadcast(indices)
    for index in (distinct.min(), distinct.max()) if distinct.size else ():
        if not -length <= index < length:
            raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return (*a.shape[:axis], *indices.shape, *a.shape[axis + 1 :]), np.take(_tiny(a), _tiny(indices), axis)


def product_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...] | None:
    """That of `a @ b`, or None if the shapes do not suit."""
    if not a or not b or a[-1] != b[-2:][0]:
        return None
    try:
        return *np.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:]
    except ValueError:
        return None


def _matmul(a: Any, b: Any, /) -> Ruling:
    shape = product_shape(a.shape, b.shape) if type(a) is type(b) is np.ndarray else None
    return None if shape is None else (shape, _tiny(a) @ _tiny(b))


def _reduction(function: Any, a: Any, axis: Any = None, *, keepdims: Any = False) -> Ruling:
    if type(a) is not np.ndarray or type(keepdims) is not bool:
        return None
    sample = function(_tiny(a), axis=axis, keepdims=keepdims)  # which also checks the axes
    axes = range(a.ndim) if axis is None or not a.ndim else [int(each) % a.ndim for each in np.ravel(axis)]
    return tuple(1 if i in axes else n for i, n in enumerate(a.shape) if keepdims or i not in axes), sample


RULES: dict[Any, Callable[..., Ruling]] = {
    np.concatenate: _concatenate,
    np.take: _take,
    np.matmul: _matmul,
    **{function: partial(_reduction, function) for function in (np.mean, np.sum, np.prod, np.max, np.min)},
}
