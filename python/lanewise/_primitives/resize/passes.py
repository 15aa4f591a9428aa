"""Chooses, by cost, the order of a separable resize's two passes and the types between them."""

from collections.abc import Iterator
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.integers import round_up
from lanewise._core.target import Target
from lanewise._primitives.resize.filter_tables import Horizontal
from lanewise._primitives.resize.horizontal import Option, byte_options, float_options, transposed_option
from lanewise._primitives.resize.picture import BYTES, Picture
from lanewise._primitives.resize.strips import Row, Strips
from lanewise._primitives.resize.tables import Table
from lanewise._primitives.resize.weights import HIGH_BITS, fixed_point_error

TO_FLOAT32 = {  # by the types that a blend can read
    "float32": c.Blend.F32_F32,
    "float16": c.Blend.F16_F32,
    "bfloat16": c.Blend.BF16_F32,
    "int16": c.Blend.I16_F32,
    "int8": c.Blend.I8_F32,
    "uint8": c.Blend.U8_F32,
}
MAX_FIXED_TAPS = 8
_TRANSPOSING_SLOTS = c.SLOTS.resize.blend[c.Blend.EVEN_ODD_U8], c.SLOTS.resize.filter[c.Filter.FILTER_TRANSPOSED]


class Passes(NamedTuple):
    cost: float  # cycles for one plane
    horizontal: Option
    row_type: str  # what the first pass reads
    last_type: str  # what the last blend reads
    is_vertical_first: bool = False  # and a horizontal pass follows
    is_fixed: bool = False  # the first pass has fixed-point weights

    @property
    def makes_int16(self) -> bool:
        """Whether the last blend reads rows with LW_ROW_BITS."""
        return self.is_fixed and self.last_type == "int16"


def _blend_cost(type_: str, taps: float, target: Target) -> float:
    """For each element."""
    per_tap = {"float32": 0.07, "fixed": 0.04, "fixed bytes": 0.08}.get(type_, 0.125)
    return (0.08 + per_tap * taps) * target.tuning.blend_cost


def _transposing(row: Row, vertical: Table, tolerance: float) -> Iterator[Passes]:
    """Bytes are summed vertically into even/odd rows, and sixteen of those are filtered at a time."""
    tables, height = (vertical, row.table), len(vertical.first)
    errors = [fixed_point_error(table, HIGH_BITS) + (table.taps + 2) / (2 << c.EVEN_ODD_BITS) for table in tables]
    error, gain = errors[0] * row.table.gain + errors[1] * vertical.gain, vertical.gain * row.table.gain
    if error < tolerance and gain < 1.98 and (option := transposed_option(row)):
        blending = row.pixels.row * (0.04 + 0.04 * vertical.taps) + row.width * row.pixels.size * 0.08
        cost = height * blending + round_up(height, c.TRANSPOSED_ROWS) * option.cost
        yield Passes(cost, option, "uint8", "int16", is_vertical_first=True, is_fixed=True)


def _candidates(picture: Picture, row: Row, held_as: str, target: Target, tolerance: float) -> Iterator[Passes]:
    vertical, table = picture.row_table, row.table
    height, written = picture.rows.size, picture.width * row.pixels.size
    read = min(row.pixels.row, (table.travel + table.taps) * row.pixels.step)
    taps = vertical.mean_taps if vertical else 1
    rows_read = min(height * taps, vertical.travel + vertical.taps) if vertical else height
    sums_bytes = bool(
        vertical and held_as == "uint8" and taps > 2 and fixed_point_error(vertical) * table.gain < tolerance
    )

    for option in float_options(row, target):
        row_type = held_as if option.blends_pixels else "float32"
        converting = 0 if row_type == held_as else read * _blend_cost(held_as, 1, target)
        widening = 0 if row_type == "float32" else written * table.taps * 0.05
        cost = rows_read * (converting + option.cost + widening) + height * written * _blend_cost(
            "float32", taps, target
        )
        yield Passes(cost, option, row_type, "float32" if vertical else row_type)
        if vertical:
            blending = read * _blend_cost("fixed bytes" if sums_bytes else held_as, taps, target)
            storing = 0 if option.blends_pixels else written * _blend_cost("float32", 1, target)
            cost = height * (blending + option.cost + storing)
            yield Passes(cost, option, held_as, "float32", is_vertical_first=True, is_fixed=sums_bytes)

    if vertical and held_as == "uint8" and picture.is_dense and all(map(target.has, _TRANSPOSING_SLOTS)):
        yield from _transposing(row, vertical, tolerance)
    if held_as in BYTES and table.taps <= 2 * MAX_FIXED_TAPS and tolerance:
        for option in byte_options(row, target, held_as, tolerance / vertical.gain if vertical else tolerance):
            cost = rows_read * option.cost + height * written * _blend_cost("fixed", taps, target)
            yield Passes(cost, option, held_as, "int16", is_fixed=True)


def choose_passes(picture: Picture, target: Target, strip_elements: int, tolerance: float) -> Passes:
    """`tolerance` is the error, in levels, that fixed point may add."""
    held_as = picture.source.type if picture.source.type in TO_FLOAT32 and not picture.outer else "float32"
    if table := picture.column_table:
        candidates = _candidates(picture, Row(table, picture.pixels, strip_elements), held_as, target, tolerance)
        return min(candidates, key=lambda passes: passes.cost)
    taps = picture.row_table.mean_taps if picture.row_table else 1
    cost = picture.rows.size * picture.width * picture.pixels.size * _blend_cost(held_as, taps, target)
    unchanged = Option(0, lambda: Horizontal(Strips(None, picture.width, picture.pixels, strip_elements)))
    return Passes(cost, unchanged, held_as, held_as)
