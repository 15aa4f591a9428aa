"""Chooses the blend that ends a separable resize. It converts the sums, and does the post-ops if it can."""

from typing import NamedTuple

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._primitives.resize.bands import writes_in_place
from lanewise._primitives.resize.output import MERGING_BLENDS, Output, affine_epilogue, merging_output, plain_output
from lanewise._primitives.resize.passes import MAX_FIXED_TAPS, TO_FLOAT32, Passes
from lanewise._primitives.resize.picture import Picture

_STREAMED_BYTES = 16 << 20
# By the type written, or by the types read and written.
_FIXED = {"int8": c.Blend.FIXED_I16_I8, "uint8": c.Blend.FIXED_I16_U8}
_NARROWING = {
    ("float32", "float16"): c.Blend.F32_F16,
    ("float32", "bfloat16"): c.Blend.F32_BF16,
    ("float32", "int8"): c.Blend.F32_I8,
    ("float32", "uint8"): c.Blend.F32_U8,
    ("float16", "float16"): c.Blend.F16_F16,
}
_AFFINE = {
    ("float32", "float32"): c.Blend.AFFINE_F32_F32,
    ("float32", "float16"): c.Blend.AFFINE_F32_F16,
    ("int16", "float32"): c.Blend.AFFINE_I16_F32,
    ("int16", "float16"): c.Blend.AFFINE_I16_F16,
}


class LastBlend(NamedTuple):
    kernel: c.Blend
    output: Output
    affine: c.Blend | None = None  # in place of `kernel`, if the output's epilogue is affine

    @property
    def is_fixed(self) -> bool:
        return self.kernel in _FIXED.values()


def _stays_in_fixed_point(picture: Picture, passes: Passes) -> bool:
    """Whether int16 rows can become bytes without passing through float32."""
    vertical = None if passes.is_vertical_first else picture.row_table
    return passes.makes_int16 and (not vertical or (vertical.taps <= MAX_FIXED_TAPS and vertical.gain < 1.99))


def _without_post_ops(picture: Picture, passes: Passes, target: Target) -> LastBlend:
    reads, result = passes.last_type, picture.result.tensor
    output, fixed = plain_output(picture, result.type), _FIXED.get(result.type)
    if fixed and target.has(c.SLOTS.resize.blend[fixed]) and _stays_in_fixed_point(picture, passes):
        return LastBlend(fixed, output)
    if narrowing := _NARROWING.get((reads, result.type)):
        return LastBlend(narrowing, output)
    streams = target.tuning.gains_by_streaming and target.has(c.SLOTS.resize.blend[c.Blend.STREAM_F32])
    is_huge = writes_in_place(picture, output) and picture.region.size * result.itemsize >= _STREAMED_BYTES
    if streams and is_huge and reads == result.type == "float32":
        return LastBlend(c.Blend.STREAM_F32, output)
    return LastBlend(TO_FLOAT32[reads], plain_output(picture, "float32"))


def choose_last_blend(picture: Picture, passes: Passes, target: Target) -> LastBlend:
    if not picture.result.steps:
        return _without_post_ops(picture, passes, target)
    reads = passes.last_type
    if reads == "float32" and (output := merging_output(picture)):
        return LastBlend(MERGING_BLENDS[output.type], output)
    affine = None if passes.horizontal.blends_pixels else _AFFINE.get((reads, picture.result.tensor.type))
    epilogue = affine_epilogue(picture) if affine else None
    return LastBlend(
        TO_FLOAT32[reads], Output("float32", is_direct=False, epilogue=epilogue), affine if epilogue else None
    )
