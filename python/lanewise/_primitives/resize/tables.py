"""One axis of a resize as a banded matrix."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lanewise._core.integers import round_up
from lanewise._core.types import Array
from lanewise._primitives.resize.filters import filter_at, filter_width, sum_of_taps, support
from lanewise._primitives.resize.geometry import HALF, Placement, sample_line
from lanewise._primitives.resize.sampling import Sampling

_CHUNK = 1 << 16  # weights that are worked on at a time, in float64
_NEGLIGIBLE = 1e-11  # zero, but for float64's rounding
_LEAST_FOLDED_STRETCH = 64  # below it, weighing each tap beyond the source costs less than `sum_of_taps`
_FAR = 2.0**60  # a position beyond every source and filter, which int64 holds

# From a slice of the result's indices: each one's first source index, which may lie outside, and its weights.
Weigher = Callable[[slice], tuple[Array, Array]]


class Table(NamedTuple):
    """result[i] is the sum over k of weights[i, k] * source[first[i] + k]. `first` is monotonic.

    Pixels whose windows lie wholly outside the source repeat its edges, and a new table may leave them out: `skipped`
    of them before its first row, and any after its last. The parts that `parts.py` makes of it have no such pixels.
    """

    first: Array
    weights: Array
    length: int  # of the source
    skipped: int = 0

    @property
    def taps(self) -> int:
        return int(self.weights.shape[1])

    @property
    def mean_taps(self) -> float:
        """Of those whose weight is not 0."""
        return int(np.count_nonzero(self.weights)) / len(self.first)

    @property
    def travel(self) -> int:
        """From the first window to the last, in source pixels."""
        return abs(int(self.first[-1] - self.first[0]))

    @property
    def only_moves(self) -> bool:
        return self.taps == 1 and bool((self.weights == 1).all())

    @property
    def is_slice(self) -> bool:
        return self.only_moves and bool((np.diff(self.first) == 1).all())

    @property
    def gain(self) -> float:
        """The most that it can multiply a magnitude by."""
        return float(np.abs(self.weights).sum(1).max())

    def mirrored(self) -> "Table":
        """The same map from the source reversed."""
        return Table(self.length - self.taps - self.first, self.weights[:, ::-1], self.length)

    def backwards(self) -> "Table":
        """The same map to the result reversed."""
        return Table(self.first[::-1], self.weights[::-1], self.length)

    def cropped(self) -> tuple[int, "Table"]:
        """Where the windows begin, and the same map from only the pixels that they span."""
        start, last = sorted((int(self.first[0]), int(self.first[-1])))
        return start, Table(self.first - start, self.weights, last + self.taps - start)

    def moved(self, first: Array, taps: int) -> "Table":
        """The same map in other windows, which must hold every weight that is not zero."""
        columns = (first - self.first)[:, None] + np.arange(taps)
        weights = np.take_along_axis(self.weights, columns.clip(0, self.taps - 1), 1)
        weights[(columns < 0) | (columns >= self.taps)] = 0
        return Table(first, weights, self.length)

    def widened(self, multiple: int) -> "Table":
        """With a multiple of this many taps. Windows pass the source's end only if they are longer than it is."""
        taps = round_up(self.taps, multiple)
        return self if taps == self.taps else self.moved(np.minimum(self.first, max(self.length - taps, 0)), taps)

    def trimmed(self) -> "Table":
        """Without the taps that no window needs. `first` must not fall."""
        counts = self.weights != 0
        if counts[:, [0, -1]].all(1).any():
            return self
        is_empty = ~counts.any(1)
        lows = np.where(is_empty, self.length, self.first + counts.argmax(1))
        highs = np.where(is_empty, 0, self.first + self.taps - counts[:, ::-1].argmax(1))
        lows = np.minimum.accumulate(lows[::-1])[::-1]
        taps = max(int((highs - lows).max()), 1)
        return self.moved(np.minimum(lows, self.length - taps), taps)

    def transposed(self) -> "Table":
        """The adjoint."""
        if self.first[0] > self.first[-1]:
            return self.backwards().transposed().mirrored()
        size, sources = len(self.first), np.arange(self.length)
        lows = np.searchsorted(self.first, sources - self.taps, "right")
        taps = max(int((np.searchsorted(self.first, sources, "right") - lows).max()), 1)
        first = np.minimum(lows, size - taps)
        weights = np.zeros((self.length, taps), np.float32)
        columns = self.first[:, None] + np.arange(self.taps)
        weights[columns, np.arange(size)[:, None] - first[columns]] = self.weights
        return Table(first, weights, size).trimmed()


def picking(indices: Array, length: int) -> Table:
    first = indices.clip(0, length - 1).astype(np.int64)
    return Table(first, np.broadcast_to(np.float32(1), (len(first), 1)), length)


def unchanged(length: int) -> Table:
    return picking(np.arange(length), length)


def weighing(weigh: Weigher, size: int, length: int, width: int, *, excludes_outside: bool) -> Table:
    """Normalises the weights, after dropping those outside the source or giving them to its edges."""
    taps = min(width, length)
    first, weights = np.empty(size, np.int64), np.empty((size, taps), np.float32)
    count = max(_CHUNK // width, 1)
    for at in range(0, size, count):
        part = slice(at, min(at + count, size))
        starts, values = weigh(part)
        values[np.abs(values) < _NEGLIGIBLE] = 0
        first[part] = starts.clip(0, length - taps)
        edge = np.flatnonzero((first[part] != starts) | (taps < width))
        if edge.size:
            indices = starts[edge, None] + np.arange(width)
            inside = indices.clip(0, length - 1)
            kept = values[edge]
            if excludes_outside:
                dropped = np.where(indices == inside, kept, 0)
                kept = np.where(np.abs(dropped.sum(1, keepdims=True)) < _NEGLIGIBLE, kept, dropped)
            places = inside + (np.arange(edge.size) * width - first[part][edge])[:, None]
            values[edge] = np.bincount(places.ravel(), kept.ravel(), places.size).reshape(-1, width)
        weights[part] = values[:, :taps] / values.sum(1, keepdims=True)
    return Table(first, weights, length).trimmed()


def floors(first: Fraction, step: Fraction, part: slice) -> tuple[Array, Array]:
    """The exact floor of first + i * step for i in the slice, and what is left over."""
    denominator = math.lcm(first.denominator, step.denominator)
    base, slope = int(first * denominator), int(step * denominator)
    indices = np.arange(part.start, part.stop)
    if abs(base) + abs(slope) * part.stop + denominator < 1 << 62:
        whole, rest = np.divmod(base + slope * indices, denominator)
        return whole, rest / denominator
    positions = (float(first) + float(step) * indices).clip(-_FAR, _FAR)
    whole = np.floor(positions).astype(np.int64)
    close = np.abs(positions - np.rint(positions)) < 1e-14 * (abs(float(first)) + np.abs(positions) + 1)
    close &= np.abs(positions) < _FAR
    whole[close] = (base + slope * indices[close].astype(object)) // denominator
    return whole, positions - whole


def _nearest(axis: Placement, sampling: Sampling) -> Table:
    first, step = sample_line(axis, sampling.coordinates)
    sign = 1 if sampling.rounding in ("floor", "round_prefer_ceil") else -1  # a ceiling is a floor in the mirror
    shift = HALF if sampling.rounding.startswith("round") else 0
    return picking(sign * floors(sign * first + shift, sign * step, slice(0, axis.drawn))[0], axis.length)


def tap_count(axis: Placement, sampling: Sampling) -> int:
    """The most that a row of the table has."""
    return 1 if sampling.mode == "nearest" else min(filter_width(axis, sampling), axis.length)


def rows_in_reach(axis: Placement, sampling: Sampling) -> range:
    """The pixels of the picture whose windows may hold any of the source; at least one."""
    first, step = sample_line(axis, sampling.coordinates)
    if sampling.mode == "nearest" or step <= 0 or not axis.drawn:
        return range(axis.drawn)
    reach = filter_width(axis, sampling) // 2
    start = min(max(math.ceil((-reach - first) / step), 0), axis.drawn - 1)
    return range(start, min(max(math.ceil((axis.length + reach - first) / step), start + 1), axis.drawn))


def _filtering(axis: Placement, sampling: Sampling, first: Fraction, step: Fraction, size: int) -> Table:
    radius, stretch = support(axis, sampling)
    width, length = filter_width(axis, sampling), axis.length
    excludes_outside = sampling.exclude_outside or sampling.mode == "area"

    def weigh(part: slice) -> tuple[Array, Array]:
        whole, rest = floors(first, step, part)
        around = np.arange(width) + 1 - width // 2
        return whole + around[0], filter_at(np.abs(around - rest[:, None]) / stretch, radius, sampling)

    def weigh_folded(part: slice) -> tuple[Array, Array]:
        """The whole source, between two taps that stand for all those beyond its ends."""
        whole, rest = floors(first, step, part)
        distances = np.abs(np.arange(-1, length + 1) - whole[:, None] - rest[:, None])
        values = filter_at(distances / stretch, radius, sampling)
        if sampling.mode == "area":  # which drops them, unless it has no others
            values[:, 0], values[:, -1] = whole < 0, whole >= 0
        else:
            values[:, 0] = sum_of_taps(whole + 1, rest, stretch, radius, sampling)
            values[:, -1] = sum_of_taps(length - whole, -rest, stretch, radius, sampling)
        return np.full(len(whole), -1), values

    is_stretched_far = (radius if sampling.mode == "area" else stretch) >= _LEAST_FOLDED_STRETCH
    if width > length + 2 and is_stretched_far:
        return weighing(weigh_folded, size, length, length + 2, excludes_outside=excludes_outside)
    return weighing(weigh, size, length, width, excludes_outside=excludes_outside)


def table_of(axis: Placement, sampling: Sampling) -> Table:
    if sampling.mode == "nearest":
        return _nearest(axis, sampling)
    first, step = sample_line(axis, sampling.coordinates)
    if step < 0:
        return _filtering(axis, sampling, first + (axis.drawn - 1) * step, -step, axis.drawn).backwards()
    if step == 0:
        row = _filtering(axis, sampling, first, step, 1)
        return Table(row.first.repeat(axis.drawn), row.weights.repeat(axis.drawn, 0), axis.length)
    rows = rows_in_reach(axis, sampling)
    return _filtering(axis, sampling, first + rows.start * step, step, len(rows))._replace(skipped=rows.start)
