"""The kernels that could do the horizontal pass of a separable resize, and what each would cost."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from lanewise._core import c
from lanewise._core.c import Filter
from lanewise._core.integers import ceil_div
from lanewise._core.target import Target
from lanewise._primitives.resize import filter_tables as build
from lanewise._primitives.resize.picture import MAX_ROW_TAPS, SMALL_PIXEL
from lanewise._primitives.resize.strips import Row
from lanewise._primitives.resize.weights import fixed_point, fixed_point_error, split_weights, sums_stay_in_range

_SLOTS = c.SLOTS.resize.filter
_MAX_BLOCKED_WIDTH = 1024  # beyond it, their tables leave the cache
_WIDE_COST = 1.3  # of a window of 16 floats against one of 8, as its loads and stores cross cache lines
_BLOCKS = (8, 16)  # pixels of one or two whole vectors, too short for a loop each


class Option(NamedTuple):
    cost: float  # rough cycles for one row, which only rank the options
    build: Callable[[], build.Horizontal]  # only the one that is chosen is built
    blends_pixels: bool = False  # and so reads and writes any type that a blend can


def _likely_group(row: Row, lanes: int, room: int) -> int:
    """The most outputs at a time whose elements lie within `room` of each other, if the windows advance evenly."""
    size, advance = row.pixels.size, row.table.travel / max(row.width - 1, 1)
    for group in range(lanes, 1, -1):
        ends = {first: divmod(first + group - 1, size) for first in range(0, size, math.gcd(group, size))}
        reaches = (math.ceil(passed * advance) * row.pixels.step + end - first for first, (passed, end) in ends.items())
        if all(reach < room for reach in reaches):
            return group
    return 1


def _gather_cost(row: Row, cycles_per_tap: float) -> float:
    return row.width * row.pixels.size * (0.3 + cycles_per_tap * row.table.taps)


def _float_gather(row: Row, target: Target) -> Option:
    stretches = (row.table.taps, row.pixels.step) == (2, 1) and not (np.diff(row.table.first) & ~1).any()
    if stretches and (target.has(_SLOTS[Filter.FILTER_STRETCH]) or not target.has(_SLOTS[Filter.FILTER_GATHER_F32])):
        return Option(_gather_cost(row, 1), lambda: build.gather(row, Filter.FILTER_STRETCH, row.table.weights))
    return Option(_gather_cost(row, 1.5), lambda: build.gather(row, Filter.FILTER_GATHER_F32, row.table.weights))


def float_options(row: Row, target: Target) -> Iterator[Option]:
    """For rows of float32. There is always one: plain C has dot products, gathers and blends."""
    width, taps, pixels = row.width, row.table.taps, row.pixels
    is_small, is_short = pixels.size <= SMALL_PIXEL, taps <= MAX_ROW_TAPS
    has_gather, has_permute = target.has(_SLOTS[Filter.FILTER_GATHER_F32]), target.has(_SLOTS[Filter.FILTER_PERMUTE_8])
    gathers = is_small and is_short and (has_gather or not has_permute)
    if pixels.step == 1 and (not is_short or (target.has(_SLOTS[Filter.FILTER_DOTS]) and not has_gather)):
        yield Option(width * (1.6 + ceil_div(taps, 8)), lambda: build.dots(row))
    if gathers:
        yield _float_gather(row, target)
    if has_permute and is_short and (is_small or (pixels.size in _BLOCKS and width <= _MAX_BLOCKED_WIDTH)):
        vectors = width * pixels.size / _likely_group(row, 8, 8)
        yield Option(vectors * (taps + 1), lambda: build.permute(row, Filter.FILTER_PERMUTE_8, 8))
    if target.has(_SLOTS[Filter.FILTER_PERMUTE_16]) and is_short and is_small:
        vectors = width * pixels.size / _likely_group(row, 16, 16)
        yield Option(vectors * (taps + 1) * _WIDE_COST, lambda: build.permute(row, Filter.FILTER_PERMUTE_16, 16))
    if target.has(_SLOTS[Filter.FILTER_PERMUTE_4]) and 1 < pixels.step <= 4:
        yield Option(width / 2 * (taps + 2.5), lambda: build.permute(row, Filter.FILTER_PERMUTE_4, 4))
    elif pixels.is_plain and pixels.size > 1 and not gathers:
        vectors = ceil_div(pixels.size, 8)
        cost = width * (5 + taps * (1 + vectors * 0.5) + vectors * 0.6)
        yield Option(cost, lambda: build.pixel_taps(row), blends_pixels=True)


def _byte_gathers(row: Row, target: Target, is_signed: bool) -> Iterator[Option]:
    gather = Filter.FILTER_GATHER_I8 if is_signed else Filter.FILTER_GATHER_U8
    segments = Filter.FILTER_SEGMENTS_I8 if is_signed else Filter.FILTER_SEGMENTS_U8
    weights, size = row.table.weights, row.pixels.size
    if target.has(_SLOTS[segments]) and row.pixels.is_plain and size in (3, 4):
        yield Option(_gather_cost(row, 1.3), lambda: build.gather(row, segments, fixed_point(weights), size))
    elif target.has(_SLOTS[gather]):
        yield Option(_gather_cost(row, 1.5), lambda: build.gather(row, gather, fixed_point(weights)))


def _shuffle_cost(row: Row, lanes: int, cycles_per_tap: float) -> float:
    group = _likely_group(row, lanes, build.WINDOW_BYTES - row.pixels.step)
    storing = 0.6 if group == lanes else 1.6
    return row.width * row.pixels.size / group / 2 * (cycles_per_tap * row.table.taps + storing)


def _byte_shuffles(row: Row, target: Target, is_signed: bool, tolerance: float) -> Iterator[Option]:
    """Weights of one byte, or split into two, give twice the lanes of those in int16."""
    shuffle = Filter.FILTER_SHUFFLE_I8 if is_signed else Filter.FILTER_SHUFFLE_U8
    coarse = Filter.FILTER_COARSE_I8 if is_signed else Filter.FILTER_COARSE_U8
    has_split = not is_signed and target.has(_SLOTS[Filter.FILTER_SPLIT_U8])
    if not (has_split or target.has(_SLOTS[shuffle], _SLOTS[coarse])):
        return
    row = row.widened(2)
    table, usual_cost = row.table, _shuffle_cost(row, 4, 0.7)
    if target.has(_SLOTS[shuffle]):
        yield Option(usual_cost, lambda: build.shuffle(row, shuffle, 4, fixed_point(table.weights)))
    levels = table.weights * (1 << c.ROW_BITS)
    if target.has(_SLOTS[coarse]) and table.taps == 2 and levels.min() >= 0 and (levels == np.rint(levels)).all():
        yield Option(_shuffle_cost(row, 8, 0.7), lambda: build.shuffle(row, coarse, 8, levels.astype(np.uint8)))
    elif has_split and (cost := _shuffle_cost(row, 8, 0.95)) < usual_cost:
        split = split_weights(table)
        if fixed_point_error(table, 2 * c.ROW_BITS) < tolerance and sums_stay_in_range(split):
            yield Option(cost, lambda: build.shuffle(row, Filter.FILTER_SPLIT_U8, 8, split))


def byte_options(row: Row, target: Target, type_: str, tolerance: float) -> Iterator[Option]:
    """For rows of bytes, which become int16 within `tolerance` levels."""
    tolerance -= 1 / (1 << c.ROW_BITS)
    if row.pixels.size <= _BLOCKS[0] and fixed_point_error(row.table) < tolerance:
        yield from _byte_gathers(row, target, type_ == "int8")
        yield from _byte_shuffles(row, target, type_ == "int8", tolerance)


def transposed_option(row: Row) -> Option | None:
    """For even/odd rows, unless its windows are too long."""
    row = row.widened(2)
    pixels, taps = row.pixels, row.table.taps
    advance = int(np.abs(np.diff(row.table.first)).max(initial=0))
    if pixels.step > 4 or (7 * advance + taps) * pixels.step > c.TRANSPOSED_SPAN - 2 * c.EVEN_ODD_BLOCK:
        return None
    return Option(0.1 * pixels.row + row.width * pixels.size * (0.13 + 0.045 * taps), lambda: build.transposed(row))
