"""Any picture, one axis at a time: the outer axes, then a vertical and a horizontal pass in either order.

The rows of a strip go through those of these buffers that they need:

    source -> staged -> horizontal pass -> ring -> vertical pass, which is the last blend
    source -> staged in the ring -> vertical pass -> blended -> horizontal pass -> filtered -> last blend
"""

import math
from collections.abc import Iterator

import numpy as np

from lanewise._core import c
from lanewise._core.integers import CACHE_LINE, round_up
from lanewise._core.target import Target
from lanewise._core.types import CODES, ITEMSIZES, Array
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage
from lanewise._primitives.resize import bands
from lanewise._primitives.resize.last_blend import choose_last_blend
from lanewise._primitives.resize.passes import TO_FLOAT32, Passes, choose_passes
from lanewise._primitives.resize.picture import BYTES, SMALL_PIXEL, Picture
from lanewise._primitives.resize.tables import Table
from lanewise._primitives.resize.weights import HIGH_BITS, fixed_point, sparse_taps

_INTEGER_TOLERANCE, _FLOAT_TOLERANCE = 0.33, 0.09  # levels that fixed point may add before the last blend
_FILTER_OVERSHOOT = 16  # elements


def _passes(picture: Picture, target: Target) -> Passes:
    result = picture.result
    tolerance = _INTEGER_TOLERANCE if result.tensor.type in BYTES and not result.steps else _FLOAT_TOLERANCE
    is_unbuffered = picture.is_dense and picture.pixels.size > 16 and not (picture.vertical_tables or result.steps)
    strip_elements = bands.LARGEST_TILE // 4 if is_unbuffered else bands.tile_elements(picture, bands.STRIP)
    return choose_passes(picture, target, strip_elements, tolerance if picture.may_use_fixed_point else 0)


class _Route:
    """The kernels and the buffers that the rows of a strip go through. Pitches are in bytes."""

    def __init__(self, picture: Picture, target: Target) -> None:
        self.picture = picture
        self.passes = passes = _passes(picture, target)
        self.horizontal = passes.horizontal.build()
        self.strips = strips = self.horizontal.strips
        self.last = choose_last_blend(picture, passes, target)
        self.ends_horizontally = passes.is_vertical_first or not picture.row_table
        self.filters_into_ring = bool(picture.column_table) and not self.ends_horizontally
        self.filters_last = self.ends_horizontally and self.horizontal.kernel is not None
        self.is_transposed = self.horizontal.kernel == c.Filter.FILTER_TRANSPOSED

        reads_past_row = strips.span > strips.read and not passes.is_vertical_first
        is_converted = bool(picture.outer) or passes.row_type != picture.source.type
        self.is_staged = reads_past_row or is_converted or not picture.is_dense
        self.staged_pitch = strips.read * ITEMSIZES[passes.row_type]
        self.filtered_pitch = round_up((strips.written + _FILTER_OVERSHOOT) * ITEMSIZES[passes.last_type], CACHE_LINE)
        self.first_blend, self.blended_pitch = TO_FLOAT32[passes.row_type], 4 * strips.read
        if self.is_transposed:  # an odd number of cache lines, so that the rows of a band do not meet in one set
            self.first_blend = c.Blend.EVEN_ODD_U8
            self.blended_pitch = round_up(2 * strips.span, CACHE_LINE) | CACHE_LINE
        elif passes.is_vertical_first and passes.is_fixed:
            self.first_blend = c.Blend.FIXED_U8_F32


def _band_rows(route: _Route) -> int:
    picture, strips, height = route.picture, route.strips, route.picture.rows.size
    if route.is_transposed:
        return min(c.TRANSPOSED_ROWS, height)
    buffered = strips.read if route.is_staged or route.passes.is_vertical_first else 0
    least = 1
    if route.filters_last or route.filters_into_ring:  # filters share their tables' loads between two rows
        buffered, least = max(buffered, strips.written), 2
    if route.filters_into_ring:  # only as many rows as are new in the band
        buffered = int(buffered * min(picture.length(picture.rows) / height, 2))
    return min(max(bands.band_rows(picture, route.last.output, strips.written, buffered), least), height)


def _last_weights(route: _Route, weights: Array) -> Array:
    """As the last blend takes them. Where int16 rows become floats, they take away the bits after the point."""
    if route.last.is_fixed:
        return fixed_point(weights)
    return weights / np.float32(1 << c.ROW_BITS) if route.passes.makes_int16 else weights


def _vertical_weights(route: _Route, table: Table) -> Array:
    if not route.passes.is_vertical_first:
        return _last_weights(route, table.weights)
    bits = HIGH_BITS if route.is_transposed else c.WEIGHT_BITS
    return fixed_point(table.weights, bits) if route.passes.is_fixed else table.weights


def _ring(
    route: _Route, table: Table, taps: c.Taps, band: int, scratch: ScratchLayout
) -> tuple[c.ResizeRing, c.Taps, int]:
    """The ring, the taps as they name its slots, and the longest band up to `band` that it can serve."""
    assert taps.indices is not None
    rows, places = np.unique(taps.indices, return_inverse=True)
    lows = np.searchsorted(rows, table.first).astype(np.int32)
    highs = np.searchsorted(rows, table.first + table.taps).astype(np.int32)
    while (size := int((highs[band - 1 :] - lows[: len(lows) - band + 1]).max()) + 1) > c.RESIZE_MAX_ROWS:
        band //= 2
    pitch = route.filtered_pitch if route.filters_into_ring else route.staged_pitch
    at = scratch.reserve(size * pitch)
    ring = c.ResizeRing(size=size, pitch=pitch, row_count=len(rows), at=at, rows=rows, lows=lows, highs=highs)
    return ring, taps._replace(indices=(places % size).astype(np.int32)), band


def _outer_sum_bytes(picture: Picture) -> int:
    """For each outer axis, a group of taps, and two halves at each level of the sum in pairs."""
    taps = [picture.tables[dim.axis].taps for dim in picture.outer]
    return sum(min(n, c.RESIZE_GROUP) + 2 * n.bit_length() for n in taps) * 4 * c.RESIZE_CHUNK


def _parameters(route: _Route, ring: c.ResizeRing | None, band: int, scratch: ScratchLayout) -> c.ResizeSeparable:
    picture, strips, source = route.picture, route.strips, route.picture.source
    overrun = 4 * (strips.span - strips.read)
    staged_rows = band if ring is None else ring.size if route.filters_into_ring else 0
    are_adjacent = picture.strides[picture.rows] == picture.pixels.row * source.itemsize
    counting = np.arange(band + 1, dtype=np.int32)
    return c.ResizeSeparable(
        row_type=CODES[route.passes.row_type],
        is_staged=route.is_staged,
        joins_rows=strips.read == picture.pixels.row and (are_adjacent or not picture.is_dense),
        sums_in_place=picture.is_dense and source.type in TO_FLOAT32,
        ends_horizontally=route.ends_horizontally,
        outer_blend=TO_FLOAT32.get(source.type, c.Blend.F32_F32),
        first_blend=route.first_blend,
        last_blend=route.last.kernel,
        affine_blend=route.last.affine or route.last.kernel,
        filter=route.horizontal.kernel or c.Filter.FILTER_GATHER_F32,
        ring=ring,
        identity=c.Taps(
            starts=counting, indices=counting, weights=_last_weights(route, np.ones((band, 1), np.float32))
        ),
        blended_pitch=route.blended_pitch,
        filtered_pitch=route.filtered_pitch,
        staged_at=scratch.reserve(staged_rows * route.staged_pitch + overrun if route.is_staged else 0),
        blended_at=scratch.reserve(band * route.blended_pitch + overrun if route.passes.is_vertical_first else 0),
        filtered_at=scratch.reserve(band * route.filtered_pitch if route.filters_last else 0),
        sums_at=scratch.reserve(_outer_sum_bytes(picture)),
    )


def _label(route: _Route, ring: c.ResizeRing | None) -> Iterator[str]:
    kernel = route.horizontal.kernel
    if route.is_staged:
        yield "staged"
    if route.passes.is_vertical_first:
        yield f"vertical {route.first_blend.name.lower()}"
    if route.picture.column_table:
        yield f"horizontal {'blend' if kernel is None else kernel.name.lower().removeprefix('filter_')}"
    if ring:
        yield "ring"
    yield f"last {(route.last.affine or route.last.kernel).name.lower()}"


def _lower(picture: Picture, target: Target) -> Iterator[Stage]:
    route, scratch = _Route(picture, target), ScratchLayout(bands.SLACK_BYTES)
    outer = {dim.axis: picture.tables[dim.axis] for dim in picture.outer}
    taps = {axis: sparse_taps(table, table.first) for axis, table in outer.items()}
    band, ring = _band_rows(route), None
    if vertical := picture.row_table:
        row_taps = sparse_taps(vertical, vertical.first, _vertical_weights(route, vertical))
        if route.filters_into_ring or route.is_staged:
            ring, row_taps, band = _ring(route, vertical, row_taps, band, scratch)
        taps[picture.rows.axis] = row_taps
    outer_taps = math.prod(table.taps for table in outer.values()) if outer else 0
    made = bands.Bands(
        c.ResizeAlgorithm.SEPARABLE,
        route.horizontal,
        taps,
        route.last.output,
        rows=band,
        cycles=route.passes.cost + 0.1 * outer_taps * picture.length(picture.rows) * picture.pixels.row,
        kernel=tuple(_label(route, ring)),
        separable=_parameters(route, ring, band, scratch),
    )
    yield bands.band_stage(picture, made, scratch)


def _slots_for(picture: Picture) -> tuple[str, ...]:
    if picture.source.type in BYTES:
        return _KERNELS
    return (*_FOR_FLOATS, _FOR_SMALL_PIXELS) if picture.pixels.size <= SMALL_PIXEL else _FOR_FLOATS


_KERNELS = (*c.SLOTS.resize.blend, *c.SLOTS.resize.filter)
_FOR_FLOATS = (
    *c.SLOTS.resize.blend[: c.Blend.FIXED_U8_F32],
    *(
        c.SLOTS.resize.filter[kernel]
        for kernel in c.Filter
        if not kernel.name.endswith(("I8", "U8", "TRANSPOSED", "PERMUTE_16"))
    ),
)
_FOR_SMALL_PIXELS = c.SLOTS.resize.filter[c.Filter.FILTER_PERMUTE_16]
SEPARABLE = Implementation("separable", _lower, kernels=_KERNELS, slots_for=_slots_for)
