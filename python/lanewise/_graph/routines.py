"""Operations that NumPy has no one function for, each of which is still one node of a graph.

A graph's pickle names `routine` in this module and holds its arguments, so none of those may ever change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise._core.types import Array
from lanewise._graph.grid_sampling import grid_sample

Results = tuple[tuple[tuple[int, ...], str], ...]  # the shape and the type of each


def routine(name: str, results: Results, *args: Any) -> Any:
    """A tuple with an array for each of `results`, which spare inference from trying it."""
    arrays = _ROUTINES[name](*args)
    arrays = arrays if type(arrays) is tuple else (arrays,)
    return tuple(np.asarray(array).astype(type_, copy=False) for array, (_, type_) in zip(arrays, results, strict=True))


def _widened(x: Array) -> Array:
    """NumPy has few functions for bfloat16, and sums float16 in its own type."""
    return x.astype(np.float32) if x.dtype.name in ("float16", "bfloat16") else x


def _top_k(x: Array, k: int, axis: int, largest: bool) -> tuple[Array, Array]:
    """Equal values come in the order of their indices, and NaN is the largest."""
    x = _widened(x)
    if largest:
        order = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
    else:
        order = np.argsort(x, axis, kind="stable")
    indices = np.take(order, range(k), axis)
    return np.take_along_axis(x, indices, axis), indices


def _gather_elements(x: Array, indices: Array, axis: int) -> Array:
    corner = tuple(slice(None if each == axis else length) for each, length in enumerate(indices.shape))
    return np.take_along_axis(x[corner], indices, axis)


def _gather_nd(x: Array, indices: Array, batch_rank: int) -> Array:
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_rank]
    gathered: Array = x[(*batches, *np.moveaxis(indices, -1, 0))]
    return gathered


_COMBINATIONS = {"add": np.add, "mean": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def _scatter_nd(x: Array, indices: Array, updates: Array, reduction: str) -> Array:
    places = (np.zeros(indices.shape[:-1], np.intp), *np.moveaxis(indices, -1, 0))  # there may be no coordinates
    result = x[None].astype((object if x.dtype.kind in "iu" else np.float64) if reduction == "mean" else x.dtype)
    if reduction == "none":
        result[places] = updates
    else:
        _COMBINATIONS[reduction].at(result, places, updates.astype(result.dtype))
    if reduction == "mean":
        counts = np.ones_like(result)
        np.add.at(counts, places, 1)
        result = result // counts if x.dtype.kind in "iu" else result / counts
    return result[0, ...]


def _scatter_elements(x: Array, indices: Array, updates: Array, axis: int, reduction: str) -> Array:
    coordinates = np.indices(indices.shape)
    coordinates[axis] = indices
    return _scatter_nd(x, np.moveaxis(coordinates, 0, -1), updates, reduction)


def _softmax(x: Array, axis: Any, is_logarithm: bool) -> Any:
    """Of float64. One maximum is left out of the sum, so that the logarithm of a near certainty keeps its digits."""
    lowered = x - x.max(axis, keepdims=True, initial=-np.inf)
    powers, is_greatest = np.exp(lowered), lowered == 0
    rest = np.where(is_greatest, 0, powers).sum(axis, keepdims=True) + (is_greatest.sum(axis, keepdims=True) - 1)
    return lowered - np.log1p(rest) if is_logarithm else powers / (rest + 1)


def _einsum(equation: str, *operands: Array) -> Any:
    return np.einsum(equation, *map(_widened, operands), optimize=True)


def _range(start: Array, step: Any, count: int) -> Any:
    return _widened(start) + np.arange(count, dtype=_widened(start).dtype) * _widened(np.asarray(step))


def _cumulative_sum(x: Array, axis: int, is_exclusive: bool) -> Array:
    sums = np.cumsum(_widened(x), axis)
    if is_exclusive and sums.size:
        sums = np.roll(sums, 1, axis)
        np.moveaxis(sums, axis, 0)[0] = 0
    return sums


_ROUTINES: dict[str, Callable[..., Any]] = {
    "cumulative_sum": _cumulative_sum,
    "einsum": _einsum,
    "gather_elements": _gather_elements,
    "gather_nd": _gather_nd,
    "grid_sample": lambda x, grid, *options: grid_sample(_widened(x), _widened(grid), *options),
    "pad": np.pad,
    "range": _range,
    "scatter_elements": _scatter_elements,
    "scatter_nd": _scatter_nd,
    "softmax": _softmax,
    "top_k": _top_k,
    "triangle": lambda x, k, is_upper: np.triu(x, k) if is_upper else np.tril(x, k),
}
