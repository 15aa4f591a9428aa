"""ONNX's operators that pick or place elements by indices or coordinates."""

from typing import Any

import numpy as np

from lanewise._onnx.operator import Operator, axis_of, by_routine, choices
from lanewise._onnx.padding import along
from lanewise._trace.traced import Traced

_MODES = {"nearest": "nearest", "linear": "linear", "bilinear": "linear", "cubic": "cubic", "bicubic": "cubic"}
_REDUCTIONS = choices(reduction=("none", "add", "mul", "max", "min", "mean"))


def _gather(x: Any, indices: Any, *, axis: int, traced: Any) -> Any:
    """Constant indices that are evenly spaced give a view."""
    axis = axis_of(axis, x.ndim)
    known = indices._latest.elements() if type(indices) is Traced and indices._latest.is_constant else indices
    if type(known) is np.ndarray and (part := _as_slice(known.ravel(), x.shape[axis])):
        return along(x, axis, *part).reshape((*x.shape[:axis], *known.shape, *x.shape[axis + 1 :]))
    return np.take(traced(x) if type(x) is np.ndarray and type(indices) is Traced else x, indices, axis)


def _as_slice(indices: Any, length: int) -> tuple[int, int | None, int] | None:
    if not indices.size or indices.min() < -length or indices.max() >= length:
        return None
    indices = indices.astype(np.int64) % length
    steps = np.diff(indices)
    step = int(steps[0]) if steps.size else 1
    if not step or (steps != step).any():
        return None
    stop = int(indices[-1]) + step
    return int(indices[0]), stop if stop >= 0 else None, step


def _indexed_axis(x: Any, indices: Any, axis: int) -> int:
    """Along the others, an index stands where its element does."""
    axis = axis_of(axis, x.ndim)
    if indices.ndim != x.ndim or any(a > b for i, (a, b) in enumerate(zip(indices.shape, x.shape)) if i != axis):
        raise ValueError(f"indices of shape {indices.shape} do not suit data of shape {x.shape}")
    return axis


def _gather_elements(x: Any, indices: Any, *, axis: int) -> Any:
    return by_routine("gather_elements", [(indices.shape, x.dtype)], x, indices, _indexed_axis(x, indices, axis))


def _scatter_elements(x: Any, indices: Any, updates: Any, *, axis: int, reduction: str = "none") -> Any:
    if updates.shape != indices.shape:
        raise ValueError(f"updates must have the shape {indices.shape}; got {updates.shape}")
    axis = _indexed_axis(x, indices, axis)
    return by_routine("scatter_elements", [(x.shape, x.dtype)], x, indices, updates, axis, reduction)


def _picked_shape(x: Any, indices: Any, batch_rank: int = 0) -> tuple[int, ...]:
    """Of what a list of coordinates picks."""
    is_valid = 0 <= batch_rank < indices.ndim and batch_rank + indices.shape[-1] <= x.ndim
    if not is_valid or indices.shape[:batch_rank] != x.shape[:batch_rank]:
        raise ValueError(f"indices of shape {indices.shape} do not suit data of shape {x.shape}")
    return (*indices.shape[:-1], *x.shape[batch_rank + indices.shape[-1] :])


def _gather_nd(x: Any, indices: Any, *, batch_dims: int = 0) -> Any:
    if indices.shape[-1:] == (0,):
        raise ValueError("indices must hold at least one coordinate")
    return by_routine("gather_nd", [(_picked_shape(x, indices, batch_dims), x.dtype)], x, indices, batch_dims)


def _scatter_nd(x: Any, indices: Any, updates: Any, *, reduction: str = "none") -> Any:
    if updates.shape != (wanted := _picked_shape(x, indices)):
        raise ValueError(f"updates must have the shape {wanted}; got {updates.shape}")
    return by_routine("scatter_nd", [(x.shape, x.dtype)], x, indices, updates, reduction)


def _grid_sample(x: Any, grid: Any, *, mode: str, padding_mode: str, align_corners: int) -> Any:
    if x.ndim < 3 or grid.ndim != x.ndim or (len(grid), grid.shape[-1]) != (len(x), x.ndim - 2) or 0 in x.shape[2:]:
        raise ValueError(f"a grid of shape {grid.shape} does not suit an input of shape {x.shape}")
    result = (*x.shape[:2], *grid.shape[1:-1]), x.dtype
    return by_routine("grid_sample", [result], x, grid, _MODES[mode], padding_mode, bool(align_corners))


def _triangle(x: Any, k: Any = None, *, upper: int) -> Any:
    if x.ndim < 2:
        raise ValueError(f"the input needs two axes or more; got the shape {x.shape}")
    diagonal = 0 if k is None else min(max(int(k.item()), -x.shape[-2]), x.shape[-1])
    return by_routine("triangle", [(x.shape, x.dtype)], x, diagonal, bool(upper))


OPERATORS = {
    "Gather": Operator(_gather, takes=("traced",)),
    "GatherElements": Operator(_gather_elements),
    "GatherND": Operator(_gather_nd),
    "ScatterElements": Operator(_scatter_elements, objection=_REDUCTIONS),
    "ScatterND": Operator(_scatter_nd, objection=_REDUCTIONS),
    "GridSample": Operator(
        _grid_sample, objection=choices(mode=[*_MODES], padding_mode=("zeros", "border", "reflection"))
    ),
    "Trilu": Operator(_triangle, known=(1,)),
}
