"""The algorithm of crops: boxes of an image, resampled with taps that C works out at each call."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.integers import round_up
from lanewise._core.target import Target
from lanewise._core.tensor import Argument
from lanewise._dispatch.problem import Implementation, Problem
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage
from lanewise._primitives.camera.canvas import Drawing, canvas_regions, canvas_stage, channels_of, lower_canvas
from lanewise._primitives.camera.images import BLENDS, image_words, lower_image, whole_view
from lanewise._primitives.camera.items import check_stage
from lanewise._primitives.resize.geometry import Framing, Placement
from lanewise._primitives.resize.sampling import Sampling
from lanewise._primitives.resize.whole_tables import whole_table

INTERPOLATIONS = {"linear": c.Interpolation.LINEAR, "nearest": c.Interpolation.NEAREST, "cubic": c.Interpolation.CUBIC}
_FITS = {"stretch": c.Fit.STRETCH, "pad": c.Fit.PAD, "crop": c.Fit.CROP}

_FLOAT = 4  # bytes, as of an index
_LONGEST_STRIP = 1024
_LEAST_TABLE = 16384  # weights; a strip is cut short only if it needs more
_WORK, _ANTIALIASED_WORK = 8, 24  # for each element


class Boxes(NamedTuple):
    """The geometry of a `Drawing`."""

    sampling: Sampling
    framing: Framing
    array: Argument | None = None  # None for the whole image
    axes: Mapping[str, Placement] | None = None  # if Python is to work out the taps


def table_room(
    most_taps: int, strip: int, scratch: ScratchLayout, resolutions: int = 1, *, cuts_strips: bool = True
) -> c.TableRoom:
    capacity = most_taps * strip
    if cuts_strips:
        capacity = max(min(capacity, _LEAST_TABLE), most_taps * c.OUTPUT_BLOCK)
    return c.TableRoom(
        capacity=capacity,
        taps_at=scratch.reserve((most_taps + 1) * _FLOAT),
        firsts_at=[scratch.reserve(strip * _FLOAT) for _ in range(resolutions)],
        weights_at=[scratch.reserve(capacity * _FLOAT) for _ in range(resolutions)],
    )


def _takes_pairs(drawing: Drawing, image: c.Image, target: Target) -> bool:
    """For a few channels of bytes, and a filter whose weights are never negative."""
    are_few_bytes = drawing.image.type == "uint8" and drawing.image.sizes.get("c", 1) <= c.READING_LANES
    suits = are_few_bytes and drawing.algorithm not in ("cubic", "lanczos")
    return suits and target.has(c.SLOTS.camera.pairs) and all(plane.is_in_place for plane in image.planes)


def _may_round_weights(drawing: Drawing, target: Target) -> bool:
    """Not a frame's, whose matrix would multiply the error."""
    boxes: Boxes = drawing.geometry
    is_plain = drawing.image.type == "uint8" and not drawing.image.encoding and -1 <= boxes.sampling.cubic_a <= 0
    return is_plain and target.has(c.SLOTS.resize.blend[c.Blend.FIXED_U8_F32])


def _lower_sampling(sampling: Sampling) -> c.Sampling:
    """Any other filter comes with tables."""
    return c.Sampling(
        interpolation=INTERPOLATIONS.get(sampling.mode, c.Interpolation.LINEAR),
        antialias=sampling.antialias,
        excludes_outside=sampling.exclude_outside,
        cubic_a=sampling.cubic_a,
    )


def _lower(drawing: Drawing, target: Target) -> Iterator[Stage]:
    boxes: Boxes = drawing.geometry
    sampling, framing, sizes = boxes.sampling, boxes.framing, drawing.result.sizes
    tables = [whole_table(name, boxes.axes, sampling) for name in "hw"] if boxes.axes else []
    whatever_the_boxes = [drawing.image.sizes[axis] if sampling.antialias else 4 for axis in "hw"]
    row_taps, column_taps = [table.taps for table in tables] or whatever_the_boxes
    if boxes.array:
        yield check_stage(drawing, boxes.array, are_matrices=False)
    for region in canvas_regions(drawing.result):
        scratch = ScratchLayout()
        image = lower_image(drawing.image, channels_of(region))
        canvas = lower_canvas(drawing, region, _LONGEST_STRIP, scratch)
        row = (drawing.image.sizes["w"] + column_taps + 2) * max(plane.cell for plane in image.planes) + c.READING_LANES
        buffers = 1 if all(plane.is_in_place for plane in image.planes) else 3
        longest, takes_pairs = round_up(row_taps + 1, 16), _takes_pairs(drawing, image, target)
        parameters = c.Crops(
            image=image,
            canvas=canvas,
            boxes=boxes.array and whole_view(boxes.array),
            fills_overhang=bool(boxes.array and drawing.fill),
            sampling=_lower_sampling(sampling),
            fit=_FITS[framing.fit],
            aligns_at_start=framing.align == "start",
            short_sides=[framing.short_side(sizes[axis]) for axis in "hw" if framing.crop_fraction],
            tables=tables,
            blend=BLENDS.get(drawing.image.type, c.Blend.F32_F32),
            may_round_weights=_may_round_weights(drawing, target),
            room=table_room(column_taps, canvas.strip, scratch, resolutions=2 if image.is_yuv else 1),
            takes_pairs=takes_pairs,
            pairs_at=[scratch.reserve(canvas.strip * c.PAIR_TABLE_BYTES) for _ in range(2 if takes_pairs else 0)],
            row_taps_at=scratch.reserve(2 * longest * _FLOAT),
            row_indices_at=scratch.reserve(2 * longest * _FLOAT),
            longest=longest,
            rows_at=[scratch.reserve(row * _FLOAT) for _ in range(buffers)],
        )
        work = _ANTIALIASED_WORK if sampling.antialias else _WORK
        stage = canvas_stage(drawing, region, c.Driver.CROPS, parameters, scratch, work)
        words = those_that_hold(pairs=takes_pairs, integers=drawing.produced_type == "int32")
        yield stage._replace(kernel=(*image_words(image), *words))


def _is_drawing(problem: Problem, target: Target) -> str | None:
    """A resize may be described by tables instead."""
    if isinstance(problem, Drawing):
        return None
    return "the source is an array of one size; needs a YUV frame, or any size"


SAMPLER = Implementation("sampler", _lower, (_is_drawing,), kernels=(c.SLOTS.camera.columns,))
