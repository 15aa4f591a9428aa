"""Weights as kernels take them: in fixed point, or without their zeros."""

import numpy as np

from lanewise._core import c
from lanewise._core.types import Array
from lanewise._primitives.resize.tables import Table

HIGH_BITS = 15  # after the point, in weights of which a product's high half is taken


def fixed_point(weights: Array, bits: int = c.WEIGHT_BITS) -> Array:
    """Rounds the running sums, so that the total is kept and a flat picture stays flat."""
    sums = np.rint(np.cumsum(weights, 1, dtype=np.float64) * (1 << bits))
    whole: Array = sums.astype(np.int32).astype(np.int16)  # a sum may wrap, since its differences do not
    whole[:, 1:] -= whole[:, :-1].copy()
    return whole


def fixed_point_error(table: Table, bits: int = c.WEIGHT_BITS) -> float:
    """The most, in levels of a byte, that fixed-point weights change a result by."""
    if table.gain >= 1.99 or (table.weights.max() * (1 << bits) + 1 >= 1 << 15):
        return np.inf
    return 128 * float(np.abs(fixed_point(table.weights, bits) / (1 << bits) - table.weights).sum(1).max())


def sparse_taps(table: Table, first: Array, weights: Array | None = None) -> c.Taps:
    """For windows that begin at `first`."""
    counts = table.weights != 0
    return c.Taps(
        starts=np.concatenate([[0], np.cumsum(counts.sum(1))]).astype(np.int32),
        indices=(first[:, None] + np.arange(table.taps))[counts].astype(np.int32),
        weights=(table.weights if weights is None else weights)[counts],
    )


def split_weights(table: Table) -> Array:
    """For each pair of taps, the two high bytes and then the two low ones."""
    whole = fixed_point(table.weights, 2 * c.ROW_BITS)
    high = (whole + (1 << c.ROW_BITS - 1)) >> c.ROW_BITS
    parts = [high, whole - (high << c.ROW_BITS)]
    return np.stack([part.reshape(len(part), -1, 2) for part in parts], 2).reshape(len(whole), -1).astype(np.int8)


def sums_stay_in_range(split: Array) -> bool:
    """Whether each part of `split_weights`, summed over bytes, stays in int16."""
    parts = split.reshape(len(split), -1, 2, 2).astype(np.int16)
    return all(np.maximum(sign * parts, 0).sum((1, 3)).max() <= 127 for sign in (1, -1))
