"""Linear maps along each spatial axis, and their adjoints. Averaging and resizing are both of this form."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .layouts import Array


class Taps(NamedTuple):
    """result[i] is the sum over k of weights[i, k] * source[indices[i, k]], leaving out weights of zero."""

    indices: Array
    weights: Array


def _weigh(values: Array, weights: Array) -> Array:
    return np.where(weights != 0, values, 0.0) * weights


def gather(planes: Array, axes: Sequence[Taps]) -> Array:
    with np.errstate(invalid="ignore"):
        for axis, (indices, weights) in enumerate(axes, 2):
            rows = planes.swapaxes(axis, -1)
            planes = _weigh(rows[..., indices], weights).sum(-1).swapaxes(axis, -1)
    return planes


def scatter(planes: Array, axes: Sequence[Taps], lengths: Sequence[int]) -> Array:
    """The adjoint of `gather` from a source with these spatial lengths."""
    with np.errstate(invalid="ignore"):
        for axis, ((indices, weights), length) in enumerate(zip(axes, lengths, strict=True), 2):
            rows = planes.swapaxes(axis, -1)
            sums = np.zeros((*rows.shape[:-1], length))
            places: Any = (..., indices)
            np.add.at(sums, places, _weigh(rows[..., None], weights))
            planes = sums.swapaxes(axis, -1)
    return planes
