"""Bilinear pictures of large pixels, such as feature maps. The kernels write the type that they read."""

from collections.abc import Iterator

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._core.types import CODES
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.stage import Stage
from lanewise._primitives.resize import bands
from lanewise._primitives.resize.filter_tables import pixel_taps
from lanewise._primitives.resize.one_pass import both_tables, is_bilinear, suits_unsigned_fixed_point
from lanewise._primitives.resize.output import EPILOGUE_TYPES, Output, merging_output, plain_output
from lanewise._primitives.resize.picture import BYTES, Picture
from lanewise._primitives.resize.strips import Row
from lanewise._primitives.resize.weights import sparse_taps

_LEAST_PIXEL = 9  # elements; up to one vector, a horizontal filter is faster
_LARGE_PIXEL = 32  # below it, rows that are reused many times are better kept in the ring


def _output(picture: Picture) -> Output:
    type_ = picture.source.type
    merging = merging_output(picture) if type_ == picture.result.tensor.type else None
    return merging or plain_output(picture, type_)


def _has_large_pixels(picture: Picture, target: Target) -> str | None:
    size = picture.pixels.size
    if picture.source.type in BYTES and size % 32 and size <= 64:
        return f"a pixel has {size} bytes; needs 32, or 64 or more"
    return None if size >= _LEAST_PIXEL else f"a pixel has {size} elements; needs {_LEAST_PIXEL}"


def _has_kernel(picture: Picture, target: Target) -> str | None:
    """Only float32 can go on to post-ops or to another type without being rounded twice."""
    type_, result = picture.source.type, picture.result
    if type_ not in (*EPILOGUE_TYPES, *BYTES) or not target.has(c.SLOTS.resize.channels[CODES[type_]]):
        return f"the source is {type_}; needs a type that the tier has a kernel for"
    if type_ != "float32" and (type_ != result.tensor.type or (result.steps and not merging_output(picture))):
        return f"a conversion or a chain would follow {type_}; needs float32 for that"
    return suits_unsigned_fixed_point(picture, target) if type_ in BYTES else None


def _pays(picture: Picture, target: Target) -> str | None:
    vertical, horizontal = both_tables(picture)
    if not (vertical.weights.any(1).all() and horizontal.weights.any(1).all()):
        return "some pixel has no taps; needs one or two for each"
    if horizontal.only_moves and not _output(picture).epilogue:
        return "columns are only picked; needs weights, or an addend or a clamp to merge"
    if picture.pixels.size < _LARGE_PIXEL and picture.rows.size > 4 * vertical.length:
        return f"{vertical.length} rows become {picture.rows.size}; needs at most 4 times, or {_LARGE_PIXEL} channels"
    return None


def _lower(picture: Picture, target: Target) -> Iterator[Stage]:
    (vertical, table), output = both_tables(picture), _output(picture)
    is_unbuffered = bands.writes_in_place(picture, output)
    strip_elements = bands.LARGEST_TILE if is_unbuffered else bands.tile_elements(picture, bands.BAND)
    horizontal = pixel_taps(Row(table, picture.pixels, strip_elements))
    made = bands.Bands(
        c.ResizeAlgorithm.ONE_PASS_CHANNELS,
        horizontal,
        taps={picture.rows.axis: sparse_taps(vertical, vertical.first)},
        output=output,
        rows=c.RESIZE_MAX_ROWS if is_unbuffered else bands.band_rows(picture, output, horizontal.strips.written),
        cycles=picture.rows.size * picture.width * (6 + picture.pixels.size / 5),
        kernel=(f"to {output.type}",),
    )
    yield bands.band_stage(picture, made)


def _slots_for(picture: Picture) -> tuple[str, ...]:
    type_ = picture.source.type
    return (c.SLOTS.resize.channels[CODES[type_]],) if type_ in (*EPILOGUE_TYPES, *BYTES) else ()


ONE_PASS_CHANNELS = Implementation(
    "one_pass_channels",
    _lower,
    checks=(_has_large_pixels, is_bilinear, _has_kernel, _pays),
    kernels=c.SLOTS.resize.channels,
    needs_vector_kernels=True,
    slots_for=_slots_for,
)
