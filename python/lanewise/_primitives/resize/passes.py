"""Chooses, by cost, the order of a filtering resize's two passes and the types between them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lanewise._lowering.legacy import SUFFIXES
from lanewise._native import lib
from lanewise._primitives.resize.along import Way, byte_ways, float_ways, turned_way, unchanged
from lanewise._primitives.resize.arrangement import Arrangement
from lanewise._primitives.resize.tables import Table
from lanewise._primitives.resize.weights import HIGH_BITS, fixed_point_error

BYTES = ("int8", "uint8")
BLENDED_TYPES = ("float32", "float16", "bfloat16", "int16", *BYTES)  # those that a blend can read
_MAX_FIXED_TAPS = 8


class Passes(NamedTuple):
    cost: float  # cycles for one plane
    way: Way
    along_last: bool
    row_type: str  # what the first pass reads
    last_type: str  # what the last blend reads
    is_fixed: bool = False  # the first pass has fixed-point weights


def _blend_cost(type_: str, taps: float, tier: str) -> float:
    """For each element."""
    per_tap = {"float32": 0.07, "fixed": 0.04, "fixed bytes": 0.08}.get(type_, 0.125)
    return (0.08 + per_tap * taps) * (1 if tier == "avx2" else 4)


def _turned(plan: Arrangement, across: Table, table: Table, elements: int, tolerance: float) -> Iterator[Passes]:
    """Bytes summed across the rows into dealt ones, and filtered sixteen of those at a time."""
    errors = [fixed_point_error(t, HIGH_BITS) + (t.taps + 2) / (2 << lib.LW_DEALT_BITS) for t in (across, table)]
    is_accurate = errors[0] * table.gain + errors[1] * across.gain < tolerance and across.gain * table.gain < 1.98
    if is_accurate and (way := turned_way(table, plan.pixels, elements)):
        height, together = plan.rows.size, lib.LW_TURNED_ROWS
        blending = plan.pixels.row * (0.04 + 0.04 * across.taps) + plan.width * plan.pixels.size * 0.08
        yield Passes(
            height * blending + -(-height // together) * together * way.cost, way, True, "uint8", "int16", True
        )


def _candidates(plan: Arrangement, source_type: str, tier: str, elements: int, tolerance: float) -> Iterator[Passes]:
    across, table, pixels = plan.tables.get(plan.rows.axis), plan.column_table, plan.pixels
    held_as = source_type if source_type in BLENDED_TYPES and not plan.outer else "float32"
    height, n = plan.rows.size, plan.width * pixels.size
    taps = int(np.count_nonzero(across.weights)) / height if across else 1
    if table is None:
        yield Passes(
            height * n * _blend_cost(held_as, taps, tier),
            Way("NOTHING", 0, lambda: unchanged(plan.width, pixels, elements)),
            not across,
            held_as,
            held_as,
        )
        return

    rows_read = min(height * taps, int(np.ptp(across.first)) + across.taps) if across else height
    row = min(pixels.row, (int(np.ptp(table.first)) + table.taps) * pixels.step)
    is_fixed = bool(across and held_as == "uint8" and taps > 2 and fixed_point_error(across) * table.gain < tolerance)
    for way in float_ways(table, pixels, elements, tier):
        is_blend = way.method == "BLEND"
        row_type = held_as if is_blend else "float32"
        converting = 0 if row_type == held_as else row * _blend_cost(held_as, 1, tier)
        widening = n * table.taps * 0.05 if row_type != "float32" else 0
        cost = rows_read * (converting + way.cost + widening) + height * n * _blend_cost("float32", taps, tier)
        yield Passes(cost, way, not across, row_type, "float32" if across else row_type)
        if across:
            blending = row * _blend_cost("fixed bytes" if is_fixed else held_as, taps, tier)
            storing = 0 if is_blend else n * _blend_cost("float32", 1, tier)
            yield Passes(height * (blending + way.cost + storing), way, True, held_as, "float32", is_fixed)

    if across and (tier, held_as) == ("avx2", "uint8") and plan.is_dense:
        yield from _turned(plan, across, table, elements, tolerance)
    if held_as in BYTES and table.taps <= 2 * _MAX_FIXED_TAPS:
        allowed = tolerance / (across.gain if across else 1) if tolerance else 0
        for way in byte_ways(table, pixels, elements, tier, SUFFIXES[held_as], allowed):
            cost = rows_read * way.cost + height * n * _blend_cost("fixed", taps, tier)
            yield Passes(cost, way, not across, held_as, "int16", is_fixed=True)


def choose_passes(plan: Arrangement, source_type: str, tier: str, elements: int, tolerance: float) -> Passes:
    """`elements` is the length of a strip, and `tolerance` the error, in levels, that fixed point may add."""
    return min(_candidates(plan, source_type, tier, elements, tolerance), key=lambda passes: passes.cost)


def ends_in_fixed_point(plan: Arrangement, passes: Passes) -> bool:
    """Whether int16 rows can become bytes without passing through float32."""
    across = plan.tables.get(plan.rows.axis)
    return (
        passes.is_fixed
        and passes.last_type == "int16"
        and (passes.along_last or not across or (across.taps <= _MAX_FIXED_TAPS and across.gain < 1.99))
    )
