"""Samples an array at the places that a grid gives, as torch's `grid_sample` and ONNX's GridSample do."""

import itertools
import math
from typing import Any

import numpy as np

from lanewise._core.types import Array

_FAR = 2.0**30  # pixels; anything beyond is as good as infinite
_CUBIC_A = -0.75

_Tap = tuple[Array, Any]  # indices along one axis, and their weights


def grid_sample(x: Array, grid: Array, mode: str, padding: str, aligns_corners: bool) -> Array:
    """x is (n, c, *lengths), and the grid (n, *sizes, axes), from -1 to 1 and with the last axis first."""
    batch, channels, *lengths = x.shape
    places = grid.reshape(batch, math.prod(grid.shape[1:-1]), len(lengths))
    pixels = np.moveaxis(x, 1, -1)
    taps = [_taps(places[..., -1 - axis], n, mode, padding, aligns_corners) for axis, n in enumerate(lengths)]
    is_exact = mode == "nearest"
    total = np.zeros((*places.shape[:2], channels), x.dtype if is_exact else np.result_type(x, np.float32))
    for corner in itertools.product(*taps):
        values = pixels[(np.arange(batch)[:, None], *(indices for indices, _ in corner))]
        weights = np.prod([weight for _, weight in corner], axis=0)[..., None]
        values[np.broadcast_to(weights == 0, values.shape)] = 0  # what is not reached may be NaN
        total += values if is_exact else values * weights.astype(total.dtype)
    return np.moveaxis(total, -1, 1).reshape(batch, channels, *grid.shape[1:-1])


def _taps(places: Array, length: int, mode: str, padding: str, aligns_corners: bool) -> list[_Tap]:
    """Along one axis."""
    centres = (places + 1) / 2 * (length - 1) if aligns_corners else ((places + 1) * length - 1) / 2
    centres = np.nan_to_num(centres, nan=-_FAR).clip(-_FAR, _FAR)
    if mode != "cubic":
        centres = _brought_inside(centres, length, padding, aligns_corners)
    below = np.rint(centres) if mode == "nearest" else np.floor(centres)
    fraction = centres - below
    if mode == "nearest":
        weights = {0: np.ones_like(below)}
    elif mode == "linear":
        weights = {0: 1 - fraction, 1: fraction}
    else:
        weights = {step: _cubic(np.abs(fraction - step)) for step in (-1, 0, 1, 2)}
    taps = []
    for step, weight in weights.items():
        indices = np.rint(_brought_inside(below + step, length, padding, aligns_corners)).astype(np.intp)
        taps.append((indices.clip(0, length - 1), weight * ((indices >= 0) & (indices < length))))
    return taps


def _brought_inside(centres: Array, length: int, padding: str, aligns_corners: bool) -> Array:
    if padding == "zeros":
        return centres
    low, span = (0, length - 1) if aligns_corners else (-0.5, length)
    if padding == "reflection" and span:
        phase = np.abs(centres - low) % (2 * span)
        centres = low + np.minimum(phase, 2 * span - phase)
    return centres.clip(0, length - 1)


def _cubic(distance: Array) -> Array:
    near = ((_CUBIC_A + 2) * distance - (_CUBIC_A + 3)) * distance * distance + 1
    return np.where(distance <= 1, near, _CUBIC_A * (((distance - 5) * distance + 8) * distance - 4))
