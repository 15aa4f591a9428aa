"""Pictures whose values are only moved, in their own type."""

from collections.abc import Iterator

import numpy as np

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._core.types import ITEMSIZES
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage
from lanewise._primitives.resize import bands
from lanewise._primitives.resize.filter_tables import WINDOW_BYTES, Horizontal, pick_elements, pick_pixels, pick_shuffle
from lanewise._primitives.resize.output import MERGING_BLENDS, merging_output, plain_output
from lanewise._primitives.resize.picture import SMALL_PIXEL, Picture
from lanewise._primitives.resize.strips import Row, Strips


def _only_moves(picture: Picture, target: Target) -> str | None:
    for axis, table in picture.tables.items():
        if not table.only_moves:
            return f"axis {axis} weighs {table.taps} taps; needs one, of weight 1"
    merging = merging_output(picture) if picture.pixels.size > SMALL_PIXEL else None
    if merging and target.has(c.SLOTS.resize.blend[MERGING_BLENDS[merging.type]]):  # plain C's is slower than a chain
        return f"a blend of {picture.pixels.size} channels saves the post-ops' pass; needs at most {SMALL_PIXEL}"
    return None


def _horizontal(picture: Picture, target: Target, strip_elements: int, itemsize: int) -> Horizontal:
    pixels, table = picture.pixels, picture.column_table
    if not table:
        return Horizontal(Strips(None, picture.width, pixels, strip_elements))
    row, shuffles = Row(table, pixels, strip_elements), target.has(c.SLOTS.resize.filter[c.Filter.PICK_SHUFFLE])
    is_large = pixels.size * itemsize >= WINDOW_BYTES if shuffles else pixels.size > SMALL_PIXEL
    if pixels.is_plain and is_large:
        return pick_pixels(row, itemsize)
    return pick_shuffle(row, itemsize) if shuffles else pick_elements(row, itemsize)


def _lower(picture: Picture, target: Target) -> Iterator[Stage]:
    output = plain_output(picture, picture.moved_type)
    itemsize, reads_in_place = ITEMSIZES[output.type], picture.is_dense and output.type == picture.source.type
    is_unbuffered = reads_in_place and bands.writes_in_place(picture, output)
    strip_elements = bands.LARGEST_TILE if is_unbuffered else bands.tile_elements(picture, bands.BAND)
    horizontal = _horizontal(picture, target, strip_elements, itemsize)
    strips, kernel = horizontal.strips, horizontal.kernel
    is_staged = not reads_in_place or strips.span > strips.read
    staged = strips.span if is_staged else 0
    rows = bands.band_rows(picture, output, strips.written, staged)
    scratch = ScratchLayout(bands.SLACK_BYTES)
    staged_at = scratch.reserve(rows * staged * itemsize)
    taps = {
        axis: c.Taps(starts=None, indices=table.first.astype(np.int32), weights=None)
        for axis, table in picture.vertical_tables.items()
    }
    made = bands.Bands(
        c.ResizeAlgorithm.NEAREST,
        horizontal,
        taps,
        output,
        rows,
        cycles=picture.rows.size * picture.width * (picture.pixels.size * itemsize / 64 + 0.2),
        kernel=(*those_that_hold(staged=is_staged), *([kernel.name.lower()] if kernel else [])),
        nearest=c.ResizeNearest(pick=kernel or c.Filter.PICK_8, is_staged=is_staged, staged_at=staged_at),
    )
    yield bands.band_stage(picture, made, scratch)


_PICKS = tuple(c.SLOTS.resize.filter[kernel] for kernel in c.Filter if kernel.name.startswith("PICK"))
NEAREST = Implementation("nearest", _lower, (_only_moves,), _PICKS)
