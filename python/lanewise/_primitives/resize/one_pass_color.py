"""Bilinear pictures of uint8 colour pixels, such as camera frames, that end in planes or have few rows to reuse."""

from collections.abc import Iterator

import numpy as np

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._core.types import CODES
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.stage import Stage
from lanewise._primitives.resize import bands
from lanewise._primitives.resize.filter_tables import WINDOW_BYTES, color
from lanewise._primitives.resize.one_pass import both_tables, is_bilinear, suits_unsigned_fixed_point
from lanewise._primitives.resize.output import EPILOGUE_TYPES, Output, affine_epilogue, plain_output
from lanewise._primitives.resize.picture import Picture
from lanewise._primitives.resize.strips import Row
from lanewise._primitives.resize.weights import HIGH_BITS, sparse_taps

_LEAST_ROWS_READ = 1.6  # for each row of pixels; with fewer, a ring saves horizontal passes


def _output(picture: Picture) -> Output:
    """The kernels write pixels of uint8, or planes of floats."""
    type_ = picture.result.tensor.type
    if not picture.is_planar:
        return plain_output(picture, "uint8")
    if type_ not in EPILOGUE_TYPES:
        return Output("float32", is_direct=False)
    output = plain_output(picture, type_)
    return output if output.is_direct else Output("float32", is_direct=False, epilogue=affine_epilogue(picture))


def _has_color_pixels(picture: Picture, target: Target) -> str | None:
    pixels, type_ = picture.pixels, picture.source.type
    if type_ != "uint8" or not 3 <= pixels.size <= pixels.step <= 4:
        return f"a pixel has {pixels.size} of {type_}; needs 3 or 4 of uint8"
    return None if pixels.row >= WINDOW_BYTES else f"a row has {pixels.row} bytes; needs {WINDOW_BYTES}"


def _has_kernel(picture: Picture, target: Target) -> str | None:
    output = _output(picture)
    if not (picture.is_planar or output.is_direct):
        return "its pixels need a chain; needs planes, or dense uint8 without post-ops"
    for type_ in output.type, picture.result.tensor.type if output.epilogue else output.type:
        if not target.has(c.SLOTS.resize.color[CODES[type_]]):
            return f"writes {type_}; needs a type that the tier has a kernel for"
    return None


def _pays(picture: Picture, target: Target) -> str | None:
    vertical, horizontal = both_tables(picture)
    if vertical.taps == horizontal.taps == 1:
        return "both axes have one tap; needs two on either"
    rows_read = min(int(np.count_nonzero(vertical.weights)), vertical.travel + 2)
    if not picture.is_planar and rows_read < _LEAST_ROWS_READ * picture.rows.size:
        return f"reads {rows_read} rows for {picture.rows.size}; needs {_LEAST_ROWS_READ} times as many, or planes"
    return None


def _lower(picture: Picture, target: Target) -> Iterator[Stage]:
    (vertical, table), output = both_tables(picture), _output(picture)
    horizontal = color(Row(table.widened(2), picture.pixels, bands.STRIP))
    weights = np.minimum(np.rint(vertical.weights * (1 << HIGH_BITS)), (1 << HIGH_BITS) - 1).astype(np.int16)
    made = bands.Bands(
        c.ResizeAlgorithm.ONE_PASS_COLOR,
        horizontal,
        taps={picture.rows.axis: sparse_taps(vertical, vertical.first, weights)},
        output=output,
        rows=bands.band_rows(picture, output, horizontal.strips.written),
        cycles=picture.rows.size * picture.width * 2.2,
        kernel=(f"to {picture.result.tensor.type if output.epilogue else output.type}",),
    )
    yield bands.band_stage(picture, made)


ONE_PASS_COLOR = Implementation(
    "one_pass_color",
    _lower,
    checks=(_has_color_pixels, is_bilinear, suits_unsigned_fixed_point, _has_kernel, _pays),
    kernels=c.SLOTS.resize.color,
    needs_vector_kernels=True,
)
