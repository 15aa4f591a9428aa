"""The pass along a row: the kernels that suit its pixels, and their tables, as csrc/kernels/resize.h gives them."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.types import Array
from lanewise._native import lib
from lanewise._primitives.resize.arrangement import MAX_ROW_TAPS, SMALL_PIXEL, Pixels
from lanewise._primitives.resize.strips import Strips
from lanewise._primitives.resize.tables import Table
from lanewise._primitives.resize.weights import (
    HIGH_BITS,
    fixed_point,
    fixed_point_error,
    sparse_taps,
    split_weights,
    sums_stay_in_range,
)

_ZERO_PICK = 128
_MAX_BLOCKED_WIDTH = 1024  # beyond it, their tables leave the cache
_BLOCKS = (8, 16)  # pixels of one or two whole vectors, too short for a loop each


class Along(NamedTuple):
    method: str
    strips: Strips
    kernel: str
    tables: dict[str, Any]

    def fields(self) -> dict[str, Any]:
        """`lw_resize_row`, apart from where the pass comes."""
        strips = self.strips
        return {
            "method": getattr(lib, f"LW_ALONG_{self.method}"),
            **({"kernel": getattr(lib, f"LW_{self.kernel}")} if self.kernel else {}),
            "width": strips.width,
            "strip": strips.size,
            "pixel": strips.pixels.size,
            "span": min(strips.span, strips.pixels.row),
            "begins": strips.begins,
            **self.tables,
        }


class Way(NamedTuple):
    """A way to do the pass. Only the one that is chosen is built."""

    method: str
    cost: float  # rough cycles for one row, which only rank the ways
    build: Callable[[], Along]


def _windows(
    group: int, offsets: Array, picks: Array | None = None, weights: Array | None = None, **taps: int
) -> dict[str, Any]:
    """Each array's first axis is the strip."""
    arrays = {"offsets": offsets.astype(np.int32, copy=False), "weights": weights}
    arrays["picks"] = None if picks is None else picks.astype(np.uint8)
    return {
        "windows": {"group": group, **taps, **{name: a for name, a in arrays.items() if a is not None}},
        "offset_count": offsets[0].size,
        "pick_count": 0 if picks is None else picks[0].size,
        "weight_bytes": 0 if weights is None else weights[0].nbytes,
    }


def _largest_group(elements: Array, lanes: int, room: int, unit: int = 1) -> int:
    """The most outputs at a time whose elements all lie within `room` of each other."""
    for group in range(lanes, unit, -unit):
        cuts = np.arange(0, elements.shape[1], group)
        if (np.maximum.reduceat(elements, cuts, 1) - np.minimum.reduceat(elements, cuts, 1)).max() < room:
            return group
    return unit


def _in_windows(elements: Array, group: int, lanes: int, block: int, last: int) -> tuple[Array, Array, Array]:
    """[window, lane]: outputs; [strip, window]: offsets, none beyond `last`; [strip, window, lane]: picks."""
    n = elements.shape[1]
    starts = np.arange(-(-n // (group * block)) * block) * group
    outputs = np.minimum(starts[:, None] + np.minimum(np.arange(lanes), group - 1), n - 1)
    wanted = elements.take(outputs, 1)
    offsets = np.minimum(
        np.minimum.reduceat(wanted.ravel(), np.arange(0, wanted.size, lanes)).reshape(len(wanted), -1), last
    )
    return outputs, offsets, wanted - offsets[..., None]


def _blocks(weights: Array, lanes: int, together: int = 1) -> Array:
    """From [strip, window, lane, tap] to [strip, block, taps taken together, lane, tap]."""
    strips, taps = len(weights), weights.shape[-1]
    return np.ascontiguousarray(weights.reshape(strips, -1, lanes, taps // together, together).swapaxes(2, 3))


def _likely_group(table: Table, pixels: Pixels, lanes: int, room: int) -> int:
    """`_largest_group`, if the windows advance evenly."""
    advance = abs(int(table.first[-1] - table.first[0])) / max(len(table.first) - 1, 1)
    for group in range(lanes, 1, -1):
        ends = {
            first: divmod(first + group - 1, pixels.size)
            for first in range(0, pixels.size, math.gcd(group, pixels.size))
        }
        if all(
            math.ceil(passed * advance) * pixels.step + last - first < room for first, (passed, last) in ends.items()
        ):
            return group
    return 1


def unchanged(width: int, pixels: Pixels, elements: int) -> Along:
    return Along("NOTHING", Strips(None, width, pixels, elements), "", {})


def blended(table: Table, pixels: Pixels, elements: int, method: str = "BLEND") -> Along:
    width = len(table.first)
    strips = Strips(table, width, pixels, elements)
    return Along(method, strips, "", {"taps": sparse_taps(table, strips.first.ravel()[:width] // pixels.step)})


def _gathered(table: Table, pixels: Pixels, elements: int, kernel: str) -> Along:
    strips = Strips(table, len(table.first), pixels, elements)
    together = pixels.size if kernel.startswith("SEGMENTS") else 1
    outputs = np.arange(0, strips.size * pixels.size, together)
    weights = strips.spread(fixed_point(table.weights) if kernel.endswith("8") else table.weights, outputs)
    offsets = strips.elements()[:, ::together]
    tables = _windows(len(outputs), offsets, None, weights.swapaxes(1, 2), taps=table.taps, tap_step=pixels.step)
    return Along("FILTER", strips, f"FILTER_{kernel}", tables)


def _dots(table: Table, pixels: Pixels, elements: int) -> Along:
    table = table.widened(8)
    strips = Strips(table, len(table.first), pixels, elements)
    outputs = np.minimum(np.arange(-(-strips.size // 4) * 4), strips.size - 1)
    tables = _windows(1, strips.first[:, outputs], None, strips.spread(table.weights, outputs), taps=table.taps)
    return Along("FILTER", strips, "FILTER_DOTS", tables)


def _float_windows(table: Table, pixels: Pixels, elements: int, lanes: int) -> Along:
    """A window of four holds one pixel, so that all its elements have the same weights."""
    reach = (table.taps - 1) * pixels.step + lanes
    strips = Strips(table, len(table.first), pixels, elements, reach)
    wanted = strips.elements()
    group = _largest_group(wanted, lanes, lanes) if lanes == 8 else pixels.size
    outputs, offsets, picks = _in_windows(wanted, group, lanes, 8 // lanes, strips.span - reach)
    weights = _blocks(strips.spread(table.weights, outputs), 8)
    tables = _windows(group, offsets, picks, weights, taps=table.taps, tap_step=pixels.step)
    return Along("FILTER", strips, "FILTER_PERMUTE_8" if lanes == 8 else "FILTER_PERMUTE_4", tables)


def _byte_windows(table: Table, pixels: Pixels, elements: int, kernel: str, weights: Array) -> Along:
    lanes = 4 if kernel.startswith("SHUFFLE") else 8
    reach = (table.taps - 2) * pixels.step + 16
    strips = Strips(table, len(table.first), pixels, elements, reach)
    wanted = strips.elements()
    group = _largest_group(wanted, lanes, 16 - pixels.step)
    outputs, offsets, picks = _in_windows(wanted, group, lanes, 16 // lanes, strips.span - reach)
    picks = picks.astype(np.uint8)
    pairs = [picks, picks + pixels.step]
    if lanes == 4:
        zeros = np.full_like(picks, _ZERO_PICK)
        pairs = [byte for pick in pairs for byte in ((pick, zeros) if kernel == "SHUFFLE_U8" else (zeros, pick))]
    blocks = _blocks(strips.spread(weights, outputs), 16, 2)
    tables = _windows(group, offsets, np.stack(pairs, -1), blocks, taps=table.taps, tap_step=pixels.step)
    return Along("FILTER", strips, f"FILTER_{kernel}", tables)


def _gathering(table: Table, pixels: Pixels, elements: int, kernel: str, cycles: float) -> Way:
    cost = len(table.first) * pixels.size * (0.3 + cycles * table.taps)
    return Way("FILTER", cost, partial(_gathered, table, pixels, elements, kernel))


def float_ways(table: Table, pixels: Pixels, elements: int, tier: str) -> Iterator[Way]:
    """The ways to filter float32 rows."""
    width, taps, row = len(table.first), table.taps, (table, pixels, elements)
    is_small, is_short = pixels.size <= SMALL_PIXEL, taps <= MAX_ROW_TAPS
    if pixels.step == 1 and (tier == "avx2" or not is_short):
        yield Way("FILTER", width * (1.6 + -(-taps // 8)), partial(_dots, *row))
    if is_small and is_short and tier != "avx2":
        stretches = (taps, pixels.step) == (2, 1) and not (np.diff(table.first) & ~1).any()
        yield _gathering(*row, "STRETCH", 1) if stretches else _gathering(*row, "GATHER_F32", 1.5)
        return
    if tier == "avx2" and is_short and (is_small or (pixels.size in _BLOCKS and width <= _MAX_BLOCKED_WIDTH)):
        vectors = width * pixels.size / _likely_group(table, pixels, 8, 8)
        yield Way("FILTER", vectors * (taps + 1), partial(_float_windows, *row, 8))
    if tier == "avx2" and 1 < pixels.step <= 4:
        yield Way("FILTER", width / 2 * (taps + 2.5), partial(_float_windows, *row, 4))
    elif pixels.is_plain and pixels.size > 1:
        vectors = -(-pixels.size // 8)
        yield Way("BLEND", width * (5 + taps * (1 + vectors * 0.5) + vectors * 0.6), partial(blended, *row))


def byte_ways(table: Table, pixels: Pixels, elements: int, tier: str, suffix: str, tolerance: float) -> Iterator[Way]:
    """The ways to filter rows of bytes into int16 within `tolerance` levels."""
    tolerance -= 1 / (1 << lib.LW_ROW_BITS)
    if tier == "portable" or pixels.size > _BLOCKS[0] or fixed_point_error(table) >= tolerance:
        return
    if tier != "avx2":
        kernel, cycles = ("SEGMENTS", 1.3) if pixels.is_plain and pixels.size in (3, 4) else ("GATHER", 1.5)
        yield _gathering(table, pixels, elements, f"{kernel}_{suffix}", cycles)
        return
    table = table.widened(2)

    def cost(lanes: int, cycles: float) -> float:
        group = _likely_group(table, pixels, lanes, 16 - pixels.step)
        return len(table.first) * pixels.size / group / 2 * (cycles * table.taps + (0.6 if group == lanes else 1.6))

    build = partial(_byte_windows, table, pixels, elements)
    yield Way("FILTER", cost(4, 0.7), lambda: build(f"SHUFFLE_{suffix}", fixed_point(table.weights)))
    levels = table.weights * (1 << lib.LW_ROW_BITS)
    if table.taps == 2 and levels.min() >= 0 and (levels == np.rint(levels)).all():
        yield Way("FILTER", cost(8, 0.7), partial(build, f"COARSE_{suffix}", levels.astype(np.uint8)))
    elif suffix == "U8" and cost(8, 0.95) < cost(4, 0.7) and fixed_point_error(table, 2 * lib.LW_ROW_BITS) < tolerance:
        weights = split_weights(table)
        if sums_stay_in_range(weights):
            yield Way("FILTER", cost(8, 0.95), partial(build, "SPLIT_U8", weights))


def turned_way(table: Table, pixels: Pixels, elements: int) -> Way | None:
    """The way to filter dealt rows, unless its windows are too long."""
    table = table.widened(2)
    advance = int(np.abs(np.diff(table.first)).max(initial=0))
    if pixels.step > 4 or (7 * advance + table.taps) * pixels.step > lib.LW_TURNED_SPAN - 2 * lib.LW_DEALT_BLOCK:
        return None

    def build() -> Along:
        strips = Strips(table, len(table.first), pixels, elements)
        weights = strips.spread(fixed_point(table.weights, HIGH_BITS), np.arange(strips.size) * pixels.size)
        picks = np.tile(pixels.channels, (strips.count, 1))
        tables = _windows(
            pixels.size, strips.first, picks, weights.repeat(2, -1), taps=table.taps, tap_step=pixels.step
        )
        return Along("FILTER", strips, "FILTER_TRANSPOSED", tables)

    width = len(table.first)
    return Way("FILTER", 0.1 * pixels.row + width * pixels.size * (0.13 + 0.045 * table.taps), build)


def corner_pass(table: Table, pixels: Pixels, elements: int) -> Along:
    """For two taps that are not negative, in rows of at least 16 bytes."""
    strips = Strips(table, len(table.first), pixels, elements, 16)
    lanes = np.arange(-(-strips.size // 16) * 16).reshape(-1, 2, 2, 4).swapaxes(1, 2).reshape(-1, 2)
    lanes = np.minimum(lanes, strips.size - 1)
    firsts = strips.first[:, lanes]  # [strip, window, lane]
    reach = np.add.outer(np.resize(pixels.channels, 4), [0, pixels.step])[:, None]  # [channel, 1, tap]
    if np.abs(np.diff(firsts)).max() + reach.max() < 16:
        group, offsets = 2, np.minimum(firsts.min(-1, keepdims=True), strips.span - 16)
        starts = firsts - offsets
    else:
        group, offsets = 1, np.minimum(firsts, strips.span - 8)
        starts = firsts - offsets + [0, 8]
    picks = (starts[..., None, :, None] + reach).reshape(strips.count, -1, 2, 4, 16).swapaxes(2, 3)
    weights = _blocks(strips.spread(split_weights(table), lanes * pixels.size), 16, 2)
    return Along("CORNERS", strips, "", _windows(group, offsets, picks, weights))


def nearest_pass(table: Table, pixels: Pixels, elements: int, tier: str, itemsize: int) -> Along:
    width, pixel_bytes = len(table.first), pixels.size * itemsize
    if pixels.is_plain and (pixel_bytes >= 16 if tier == "avx2" else pixels.size > SMALL_PIXEL):
        strips = Strips(table, width, pixels, elements)
        return Along("FILTER", strips, "PICK_PIXELS", _windows(pixel_bytes, strips.first * itemsize))
    if tier != "avx2":
        strips = Strips(table, width, pixels, elements)
        return Along("FILTER", strips, f"PICK_{8 * itemsize}", _windows(1, strips.elements()))
    strips = Strips(table, width, pixels, elements, 16 // itemsize)
    wanted = strips.elements()
    group = _largest_group(wanted, 16 // itemsize, 16 // itemsize)
    _, offsets, picks = _in_windows(wanted, group, 16 // itemsize, 1, strips.span - 16 // itemsize)
    picks = picks.astype(np.uint8)[..., None] * itemsize + np.arange(itemsize, dtype=np.uint8)
    return Along("FILTER", strips, "PICK_SHUFFLE", _windows(group * itemsize, offsets * itemsize, picks))
