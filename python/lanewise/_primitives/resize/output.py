"""How a band reaches the result: the last kernel does the post-ops and writes in place wherever it can."""

from typing import NamedTuple

from lanewise._core import c
from lanewise._core.tensor import Tensor
from lanewise._lowering.epilogue import Epilogue, split_epilogue
from lanewise._primitives.resize.picture import BYTES, Picture

EPILOGUE_TYPES = ("float32", "float16")
MERGING_BLENDS = {"float32": c.Blend.MERGE_F32, "float16": c.Blend.MERGE_F16}
_MAX_AFFINE_CHANNELS = 4


class Output(NamedTuple):
    """An epilogue is all the post-ops. If it is affine, the other fields are for operands that cannot be folded."""

    type: str  # that the last kernel writes
    is_direct: bool  # no chain runs
    epilogue: Epilogue | None = None


def plain_output(picture: Picture, type_: str) -> Output:
    """For a last kernel that leaves the post-ops to the chain."""
    is_final = type_ == picture.result.tensor.type and not picture.result.steps
    return Output(type_, is_final and picture.is_writable)


def merging_output(picture: Picture) -> Output | None:
    """If the post-ops are an addend, a clamp or both, as in a feature pyramid."""
    type_ = picture.result.tensor.type
    if not picture.result.steps or type_ not in EPILOGUE_TYPES or picture.is_planar:
        return None
    epilogue, rest = split_epilogue(
        picture.result.steps, takes_addend=lambda addend: addend.type == type_ and picture.has_dense_rows(addend)
    )
    merges = not rest and (epilogue.addend or epilogue.clamps) and picture.is_writable
    return Output(type_, is_direct=True, epilogue=epilogue) if merges else None


def affine_epilogue(picture: Picture) -> Epilogue | None:
    """If the post-ops fold into a scale and a bias for each channel. Only bytes' tolerance allows for that rounding."""
    if picture.source.type not in BYTES or picture.is_backward or picture.pixels.size > _MAX_AFFINE_CHANNELS:
        return None

    def is_per_channel(operand: Tensor) -> bool:
        return not any(operand.stride(dim) for dim in picture.region.dims if dim not in picture.pixel)

    epilogue, rest = split_epilogue(picture.result.steps, takes_affine=is_per_channel, takes_clamp=False)
    return epilogue if epilogue.affine and not rest and picture.is_writable else None
