"""The pass along a row: its strips, the kernel that suits its pixels, and that kernel's tables.

csrc/kernels/resize.h gives the tables' formats. Costs are rough, in cycles for one row, and only rank the choices.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lanewise._native import lib
from lanewise._primitives.resize.arrangement import MAX_ROW_TAPS, MAX_WINDOW, SMALL_PIXEL, Pixels
from lanewise._primitives.resize.tables import Table
from lanewise._types import Array

_SPAN = 1 << 13  # elements of the source for each strip, unless its windows are long
_ZERO_PICK = 128


class Along(NamedTuple):
    """A way to do the pass. Its tables are only built if it is chosen."""

    method: str
    strips: "Strips"
    cost: float
    kernel: str = ""
    tables: Callable[[], dict[str, Any]] = dict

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
            **self.tables(),
        }


def _even_share(width: int, most: int) -> int:
    """The length of equal strips, in whole vectors if they are long."""
    share = -(-width // -(-width // max(most, 1)))
    return share if share == width or share < 32 else min(-(-share // 16) * 16, width)


class Strips:
    """Equal parts of the result's row, each reading `span` elements of the source's from its own beginning.

    The span passes the end of the row only if the row is shorter than `least`, or than a window.
    """

    def __init__(self, table: Table | None, width: int, pixels: Pixels, elements: int, least: int = 0) -> None:
        self.width, self.pixels = width, pixels
        if table is None:
            self.size = _even_share(width, elements // pixels.size)
            self.span, self.begins = self.size * pixels.size, np.arange(0, width, self.size) * pixels.size
            return
        window = (table.taps - 1) * pixels.step + max(pixels.channels[0], pixels.channels[-1]) + 1
        advance = int(np.abs(np.diff(table.first)).max(initial=1)) * pixels.step
        room = min(max(_SPAN, elements, 4 * window), 2 * MAX_WINDOW) - window
        self.size = _even_share(width, min(max(elements // pixels.size, 4), 1 + room // advance))
        self.count = -(-width // self.size)
        self._columns = np.minimum(np.arange(self.count * self.size), width - 1).reshape(self.count, -1)
        first = table.first[self._columns] * pixels.step
        lows = first.min(1)
        self.span = max(int((first.max(1) - lows).max()) + window, least)
        self.begins = np.minimum(lows, max(pixels.row - self.span, 0))
        self.first = (first - self.begins[:, None]).astype(np.int32)

    def elements(self) -> Array:
        """[strip, output]: where each output's first tap is."""
        elements: Array = self.first[..., None] + np.array(self.pixels.channels, np.int32)
        return elements.reshape(self.count, -1)

    def spread(self, weights: Array, outputs: Array) -> Array:
        """[strip, ..., tap]: the weights of some outputs of each strip."""
        spread: Array = weights[self._columns[:, outputs // self.pixels.size]]
        return spread


def fixed_point(weights: Array, bits: int = lib.LW_WEIGHT_BITS) -> Array:
    """Rounds the running sums, so that the total is kept and a flat picture stays flat."""
    sums = np.rint(np.cumsum(weights, 1, dtype=np.float64) * (1 << bits))
    return np.diff(sums, axis=1, prepend=0).astype(np.int16)


def fixed_point_error(table: Table, bits: int = lib.LW_WEIGHT_BITS) -> float:
    """The most, in levels of a byte, that fixed-point weights change a result by."""
    if table.gain >= 1.99:
        return np.inf
    return 128 * float(np.abs(fixed_point(table.weights, bits) / (1 << bits) - table.weights).sum(1).max())


def sparse_taps(table: Table, first: Array, weights: Array | None = None) -> dict[str, Array]:
    """`lw_taps`, for windows that begin at `first`."""
    counts = table.weights != 0
    return {
        "starts": np.concatenate([[0], np.cumsum(counts.sum(1))]).astype(np.int32),
        "indices": (first[:, None] + np.arange(table.taps))[counts].astype(np.int32),
        "weights": (table.weights if weights is None else weights)[counts],
    }


def _windows(
    group: int, offsets: Array, picks: Array | None = None, weights: Array | None = None, **taps: int
) -> dict[str, Any]:
    """Each array's first axis is the strip."""
    arrays = {"offsets": offsets.astype(np.int32), "weights": weights}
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
    wanted = elements[:, outputs]
    offsets = np.minimum(wanted.min(2), last)
    return outputs, offsets, wanted - offsets[..., None]


def _blocks(weights: Array, lanes: int, together: int = 1) -> Array:
    """From [strip, window, lane, tap] to [strip, block, taps taken together, lane, tap]."""
    strips, taps = len(weights), weights.shape[-1]
    return np.ascontiguousarray(weights.reshape(strips, -1, lanes, taps // together, together).swapaxes(2, 3))


def unchanged(width: int, pixels: Pixels, elements: int) -> Along:
    return Along("NOTHING", Strips(None, width, pixels, elements), 0)


def blended(table: Table, pixels: Pixels, elements: int, cost: float, method: str = "BLEND") -> Along:
    width = len(table.first)
    strips = Strips(table, width, pixels, elements)
    return Along(
        method, strips, cost, "", lambda: {"taps": sparse_taps(table, strips.first.ravel()[:width] // pixels.step)}
    )


def _gathered(table: Table, pixels: Pixels, elements: int, suffix: str) -> Along:
    strips, is_float = Strips(table, len(table.first), pixels, elements), suffix == "F32"
    kernel, cycles, together = f"GATHER_{suffix}", 1.5, 1
    if is_float and (table.taps, pixels.step) == (2, 1) and np.isin(np.diff(table.first), (0, 1)).all():
        kernel, cycles = "STRETCH", 1.0
    elif not is_float and pixels.is_plain and pixels.size in (3, 4):
        kernel, cycles, together = f"SEGMENTS_{suffix}", 1.3, pixels.size

    def tables() -> dict[str, Any]:
        outputs = np.arange(0, strips.size * pixels.size, together)
        weights = strips.spread(table.weights if is_float else fixed_point(table.weights), outputs).swapaxes(1, 2)
        offsets = strips.elements()[:, ::together]
        return _windows(len(outputs), offsets, None, weights, taps=table.taps, tap_step=pixels.step)

    cost = len(table.first) * pixels.size * (0.3 + cycles * table.taps)
    return Along("FILTER", strips, cost, f"FILTER_{kernel}", tables)


def _dots(table: Table, pixels: Pixels, elements: int) -> Along:
    table = table.widened(8)
    strips = Strips(table, len(table.first), pixels, elements)

    def tables() -> dict[str, Any]:
        outputs = np.minimum(np.arange(-(-strips.size // 4) * 4), strips.size - 1)
        return _windows(1, strips.first[:, outputs], None, strips.spread(table.weights, outputs), taps=table.taps)

    return Along("FILTER", strips, len(table.first) * (1.6 + table.taps / 8), "FILTER_DOTS", tables)


def _float_windows(table: Table, pixels: Pixels, elements: int, lanes: int) -> Along:
    reach = (table.taps - 1) * pixels.step + lanes
    strips = Strips(table, len(table.first), pixels, elements, reach)
    wanted = strips.elements()
    group = _largest_group(wanted, lanes, lanes) if lanes == 8 else pixels.size

    def tables() -> dict[str, Any]:
        outputs, offsets, picks = _in_windows(wanted, group, lanes, 8 // lanes, strips.span - reach)
        # A window of four holds one pixel, so all its elements have the same weights.
        weights = _blocks(strips.spread(table.weights, outputs), 8)
        return _windows(group, offsets, picks, weights, taps=table.taps, tap_step=pixels.step)

    vectors = len(table.first) * pixels.size / group * lanes / 8
    cost = vectors * (table.taps + (1 if lanes == 8 else 2.5))
    return Along("FILTER", strips, cost, "FILTER_OCTETS" if lanes == 8 else "FILTER_QUADS", tables)


def _byte_windows(table: Table, pixels: Pixels, elements: int, kernel: str, weights: Array, cycles: float) -> Along:
    """`weights` are [output, tap], or two such tables side by side for SPLIT. `cycles` is for a tap of a vector."""
    lanes = 4 if kernel.startswith("SHUFFLE") else 8
    reach = (table.taps - 2) * pixels.step + 16
    strips = Strips(table, len(table.first), pixels, elements, reach)
    wanted = strips.elements()
    group = _largest_group(wanted, lanes, 16 - pixels.step)

    def tables() -> dict[str, Any]:
        outputs, offsets, picks = _in_windows(wanted, group, lanes, 16 // lanes, strips.span - reach)
        pairs = [picks, picks + pixels.step]
        if lanes == 4:
            zeros = np.full_like(picks, _ZERO_PICK)
            pairs = [byte for pick in pairs for byte in ((pick, zeros) if kernel == "SHUFFLE_U8" else (zeros, pick))]
        blocks = _blocks(strips.spread(weights, outputs), 16, 2)
        return _windows(group, offsets, np.stack(pairs, -1), blocks, taps=table.taps, tap_step=pixels.step)

    vectors = len(table.first) * pixels.size / group / 2
    return Along(
        "FILTER", strips, vectors * (cycles * table.taps + (0.6 if group == lanes else 1.6)), f"FILTER_{kernel}", tables
    )


def _split_weights(table: Table) -> Array | None:
    """For each pair of taps, the two high bytes and then the two low ones; None if a sum could leave int16."""
    whole = fixed_point(table.weights, 2 * lib.LW_ROW_BITS)
    high = (whole + (1 << lib.LW_ROW_BITS - 1)) >> lib.LW_ROW_BITS
    parts = [high, whole - (high << lib.LW_ROW_BITS)]
    if max(np.maximum(sign * part, 0).sum(1).max() for part in parts for sign in (1, -1)) > 127:
        return None
    return np.stack([part.reshape(len(part), -1, 2) for part in parts], 2).reshape(len(whole), -1).astype(np.int8)


def float_passes(table: Table, pixels: Pixels, elements: int, tier: str) -> Iterator[Along]:
    """The ways to filter float32 rows."""
    is_small, is_short = pixels.size <= SMALL_PIXEL, table.taps <= MAX_ROW_TAPS
    if pixels.step == 1 and (
        not is_short or (tier == "avx2" and table.first[-1] - table.first[0] > 2 * len(table.first))
    ):
        yield _dots(table, pixels, elements)
    if is_small and tier != "avx2" and is_short:
        yield _gathered(table, pixels, elements, "F32")
        return
    if is_small and tier == "avx2" and is_short:
        yield _float_windows(table, pixels, elements, 8)
    if tier == "avx2" and 1 < pixels.step <= 4:
        yield _float_windows(table, pixels, elements, 4)
    elif pixels.is_plain and pixels.size > 1:
        vectors = -(-pixels.size // 8)
        yield blended(
            table, pixels, elements, len(table.first) * (5 + table.taps * (1 + vectors * 0.5) + vectors * 0.6)
        )


def byte_passes(
    table: Table, pixels: Pixels, elements: int, tier: str, suffix: str, tolerance: float
) -> Iterator[Along]:
    """The ways to filter rows of bytes into int16 within `tolerance` levels."""
    tolerance -= 1 / (1 << lib.LW_ROW_BITS)
    if tier == "portable" or pixels.size > SMALL_PIXEL or fixed_point_error(table) >= tolerance:
        return
    if tier != "avx2":
        yield _gathered(table, pixels, elements, suffix)
        return
    table = table.widened(2)
    yield _byte_windows(table, pixels, elements, f"SHUFFLE_{suffix}", fixed_point(table.weights), 0.7)
    levels = table.weights * (1 << lib.LW_ROW_BITS)
    if table.taps == 2 and levels.min() >= 0 and (levels == np.rint(levels)).all():
        yield _byte_windows(table, pixels, elements, f"COARSE_{suffix}", levels.astype(np.uint8), 0.7)
    elif suffix == "U8" and fixed_point_error(table, 2 * lib.LW_ROW_BITS) < tolerance:
        weights = _split_weights(table)
        if weights is not None:
            yield _byte_windows(table, pixels, elements, "SPLIT_U8", weights, 0.95)


def nearest_pass(table: Table, pixels: Pixels, elements: int, tier: str, itemsize: int) -> Along:
    width, pixel_bytes = len(table.first), pixels.size * itemsize
    if pixels.is_plain and (pixel_bytes >= 16 if tier == "avx2" else pixels.size > SMALL_PIXEL):
        strips = Strips(table, width, pixels, elements)
        return Along("FILTER", strips, 0, "PICK_PIXELS", lambda: _windows(pixel_bytes, strips.first * itemsize))
    if tier != "avx2":
        strips = Strips(table, width, pixels, elements)
        return Along("FILTER", strips, 0, f"PICK_{8 * itemsize}", lambda: _windows(1, strips.elements()))
    strips = Strips(table, width, pixels, elements, 16 // itemsize)
    wanted = strips.elements()
    group = _largest_group(wanted, 16 // itemsize, 16 // itemsize)
    _, offsets, picks = _in_windows(wanted, group, 16 // itemsize, 1, strips.span - 16 // itemsize)
    picks = picks.astype(np.uint8)[..., None] * itemsize + np.arange(itemsize, dtype=np.uint8)
    return Along("FILTER", strips, 0, "PICK_SHUFFLE", lambda: _windows(group * itemsize, offsets * itemsize, picks))
