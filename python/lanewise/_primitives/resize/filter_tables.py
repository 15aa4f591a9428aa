"""Builds the horizontal pass for each kernel, with the tables that csrc/kernels/resize.h describes."""

from typing import NamedTuple

import numpy as np

from lanewise._core import c
from lanewise._core.integers import ceil_div, round_up
from lanewise._core.types import Array
from lanewise._primitives.resize.strips import Row, Strips
from lanewise._primitives.resize.weights import HIGH_BITS, fixed_point, sparse_taps, split_weights

WINDOW_BYTES = 16  # that a byte shuffle picks from
_ZERO_PICK = 128


class Horizontal(NamedTuple):
    """It has taps of whole pixels or a kernel's tables, or neither if the columns map one to one."""

    strips: Strips
    kernel: c.Filter | None = None
    tables: c.StripTables | None = None
    taps: c.Taps | None = None


def _tables(
    row: Row, group: int, offsets: Array, picks: Array | None = None, weights: Array | None = None
) -> c.StripTables:
    """Each array's first axis is the strip."""
    first = c.FilterTables(
        taps=row.table.taps,
        tap_step=row.pixels.step,
        group=group,
        offsets=offsets.astype(np.int32, copy=False),
        picks=None if picks is None else picks.astype(np.uint8),
        weights=weights,
    )
    return c.StripTables(
        first=first,
        offset_count=offsets[0].size,
        pick_count=0 if picks is None else picks[0].size,
        weight_bytes=0 if weights is None else weights[0].nbytes,
    )


def _largest_group(elements: Array, lanes: int, room: int) -> int:
    """The most outputs at a time whose elements all lie within `room` of each other."""
    for group in range(lanes, 1, -1):
        cuts = np.arange(0, elements.shape[1], group)
        if (np.maximum.reduceat(elements, cuts, 1) - np.minimum.reduceat(elements, cuts, 1)).max() < room:
            return group
    return 1


def _in_windows(elements: Array, group: int, lanes: int, block: int, last: int) -> tuple[Array, Array, Array]:
    """[window, lane]: outputs; [strip, window]: offsets, none beyond `last`; [strip, window, lane]: picks."""
    n = elements.shape[1]
    starts = np.arange(round_up(ceil_div(n, group), block)) * group
    outputs = np.minimum(starts[:, None] + np.minimum(np.arange(lanes), group - 1), n - 1)
    wanted = elements.take(outputs, 1)
    lowest = np.minimum.reduceat(wanted.ravel(), np.arange(0, wanted.size, lanes))
    offsets = np.minimum(lowest.reshape(len(wanted), -1), last)
    return outputs, offsets, wanted - offsets[..., None]


def _blocks(weights: Array, lanes: int, together: int = 1) -> Array:
    """From [strip, window, lane, tap] to [strip, block, taps taken together, lane, tap]."""
    strips, taps = len(weights), weights.shape[-1]
    return np.ascontiguousarray(weights.reshape(strips, -1, lanes, taps // together, together).swapaxes(2, 3))


def pixel_taps(row: Row) -> Horizontal:
    strips = row.strips()
    first_pixels = strips.first.ravel()[: row.width] // row.pixels.step
    return Horizontal(strips, taps=sparse_taps(row.table, first_pixels))


def gather(row: Row, kernel: c.Filter, weights: Array, together: int = 1) -> Horizontal:
    """`together` outputs share an offset and their weights."""
    strips = row.strips()
    outputs = np.arange(0, strips.size * row.pixels.size, together)
    offsets, by_tap = strips.elements()[:, ::together], strips.spread(weights, outputs).swapaxes(1, 2)
    return Horizontal(strips, kernel, _tables(row, len(outputs), offsets, weights=by_tap))


def dots(row: Row) -> Horizontal:
    row = row.widened(8)
    strips = row.strips()
    outputs = np.minimum(np.arange(round_up(strips.size, 4)), strips.size - 1)
    weights = strips.spread(row.table.weights, outputs)
    return Horizontal(strips, c.Filter.FILTER_DOTS, _tables(row, 1, strips.first[:, outputs], weights=weights))


def permute(row: Row, kernel: c.Filter, lanes: int) -> Horizontal:
    """A window of four holds one pixel, so that all its elements have the same weights."""
    reach = (row.table.taps - 1) * row.pixels.step + lanes
    strips = row.strips(reach)
    wanted = strips.elements()
    group = _largest_group(wanted, lanes, lanes) if lanes > 4 else row.pixels.size
    outputs, offsets, picks = _in_windows(wanted, group, lanes, max(8 // lanes, 1), strips.span - reach)
    weights = _blocks(strips.spread(row.table.weights, outputs), max(lanes, 8))
    return Horizontal(strips, kernel, _tables(row, group, offsets, picks, weights))


def shuffle(row: Row, kernel: c.Filter, lanes: int, weights: Array) -> Horizontal:
    """For bytes, and an even number of taps."""
    step = row.pixels.step
    reach = (row.table.taps - 2) * step + WINDOW_BYTES
    strips = row.strips(reach)
    wanted = strips.elements()
    group = _largest_group(wanted, lanes, WINDOW_BYTES - step)
    outputs, offsets, picks = _in_windows(wanted, group, lanes, 16 // lanes, strips.span - reach)
    left = picks.astype(np.uint8)
    right, zeros = left + step, np.full_like(left, _ZERO_PICK)
    widening = {
        c.Filter.FILTER_SHUFFLE_U8: (left, zeros, right, zeros),
        c.Filter.FILTER_SHUFFLE_I8: (zeros, left, zeros, right),
    }
    picks = np.stack(widening.get(kernel, (left, right)), -1)
    blocks = _blocks(strips.spread(weights, outputs), 16, 2)
    return Horizontal(strips, kernel, _tables(row, group, offsets, picks, blocks))


def transposed(row: Row) -> Horizontal:
    """For an even number of taps."""
    strips, pixels = row.strips(), row.pixels
    weights = strips.spread(fixed_point(row.table.weights, HIGH_BITS), np.arange(strips.size) * pixels.size)
    picks = np.tile(pixels.channels, (strips.count, 1))
    tables = _tables(row, pixels.size, strips.first, picks, weights.repeat(2, -1))
    return Horizontal(strips, c.Filter.FILTER_TRANSPOSED, tables)


def color(row: Row) -> Horizontal:
    """For two taps that are not negative, in rows that hold a window."""
    strips, pixels, half = row.strips(WINDOW_BYTES), row.pixels, WINDOW_BYTES // 2
    quarters = np.arange(round_up(strips.size, c.COLOR_BLOCK)).reshape(-1, 2, 2, 4)
    lanes = np.minimum(quarters.swapaxes(1, 2).reshape(-1, 2), strips.size - 1)
    firsts = strips.first[:, lanes]  # [strip, window, lane]
    reach = np.add.outer(np.resize(pixels.channels, 4), [0, pixels.step])[:, None]  # [channel, 1, tap]
    if np.abs(np.diff(firsts)).max() + reach.max() < WINDOW_BYTES:
        group, offsets = 2, np.minimum(firsts.min(-1, keepdims=True), strips.span - WINDOW_BYTES)
        starts = firsts - offsets
    else:
        group, offsets = 1, np.minimum(firsts, strips.span - half)
        starts = firsts - offsets + [0, half]
    picks = (starts[..., None, :, None] + reach).reshape(strips.count, -1, 2, 4, 16).swapaxes(2, 3)
    weights = _blocks(strips.spread(split_weights(row.table), lanes * pixels.size), 16, 2)
    return Horizontal(strips, tables=_tables(row, group, offsets, picks, weights))


def pick_elements(row: Row, itemsize: int) -> Horizontal:
    strips, kernel = row.strips(), {1: c.Filter.PICK_8, 2: c.Filter.PICK_16, 4: c.Filter.PICK_32}[itemsize]
    return Horizontal(strips, kernel, _tables(row, 1, strips.elements()))


def pick_pixels(row: Row, itemsize: int) -> Horizontal:
    strips = row.strips()
    return Horizontal(strips, c.Filter.PICK_PIXELS, _tables(row, row.pixels.size * itemsize, strips.first * itemsize))


def pick_shuffle(row: Row, itemsize: int) -> Horizontal:
    lanes = WINDOW_BYTES // itemsize
    strips = row.strips(lanes)
    wanted = strips.elements()
    group = _largest_group(wanted, lanes, lanes)
    _, offsets, picks = _in_windows(wanted, group, lanes, 1, strips.span - lanes)
    picks = picks.astype(np.uint8)[..., None] * itemsize + np.arange(itemsize, dtype=np.uint8)
    return Horizontal(strips, c.Filter.PICK_SHUFFLE, _tables(row, group * itemsize, offsets * itemsize, picks))
