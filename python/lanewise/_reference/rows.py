"""Reductions, softmax and normalisations."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .layouts import Array, from_planes, to_planes


@np.errstate(all="ignore")
def reduce(op: str, x: ArrayLike, axis: Any = None, *, keepdims: bool = False) -> Array:
    return np.asarray(getattr(np, op)(np.asarray(x).astype(np.float64), axis, keepdims=keepdims))


@np.errstate(all="ignore")
def log_softmax(x: ArrayLike, axis: Any = -1) -> Array:
    lowered = np.asarray(x).astype(np.float64) - reduce("max", x, axis, keepdims=True)
    return np.asarray(lowered - np.log(reduce("sum", np.exp(lowered), axis, keepdims=True)))


def softmax(x: ArrayLike, axis: Any = -1) -> Array:
    return np.asarray(np.exp(log_softmax(x, axis)))


def _laid_along(values: Any, axis: Any, shape: tuple[int, ...]) -> Array:
    """What has the shape of the normalised axes, as what broadcasts against the whole."""
    array = np.asarray(values).astype(np.float64)
    axes = sorted(int(each) % len(shape) for each in np.ravel(range(len(shape)) if axis is None else axis))
    if array.ndim > len(axes):
        return array
    whole = np.broadcast_to(array, [shape[each] for each in axes])
    return whole.reshape([length if each in axes else 1 for each, length in enumerate(shape)])


@np.errstate(all="ignore")
def rms_norm(x: ArrayLike, scale: Any = None, axis: Any = -1, *, epsilon: float = 1e-5) -> Array:
    wide = np.asarray(x).astype(np.float64)
    result = wide / np.sqrt(reduce("mean", wide * wide, axis, keepdims=True) + epsilon)
    return np.asarray(result if scale is None else result * _laid_along(scale, axis, wide.shape))


@np.errstate(all="ignore")
def layer_norm(x: ArrayLike, scale: Any = None, shift: Any = None, axis: Any = -1, *, epsilon: float = 1e-5) -> Array:
    centred = np.asarray(x).astype(np.float64) - reduce("mean", x, axis, keepdims=True)
    result = rms_norm(centred, scale, axis, epsilon=epsilon)
    return np.asarray(result if shift is None else result + _laid_along(shift, axis, result.shape))


@np.errstate(all="ignore")
def group_norm(
    x: ArrayLike,
    groups: int,
    scale: Any = None,
    shift: Any = None,
    *,
    layout: str,
    epsilon: float = 1e-5,
    channels: int | None = None,
) -> Array:
    planes = to_planes(x, layout, channels)
    result = layer_norm(planes.reshape(len(planes), groups, -1), epsilon=epsilon).reshape(planes.shape)
    result = result * _laid_along(1 if scale is None else scale, 1, planes.shape)
    return from_planes(result + _laid_along(0 if shift is None else shift, 1, planes.shape), layout)
