"""How a band reaches the result: the last blend does the post-ops and writes in place wherever it can."""

from typing import Any, NamedTuple

from lanewise._core.tensor import Tensor
from lanewise._core.types import CODES
from lanewise._dispatch.cpu import current_target
from lanewise._dispatch.problem import Result
from lanewise._lowering.legacy import SUFFIXES
from lanewise._native import lib
from lanewise._primitives.resize.arrangement import Arrangement
from lanewise._primitives.resize.passes import BYTES, Passes, ends_in_fixed_point

_FUSED_TYPES = ("float32", "float16")
_AFFINE = {"linear": ("mul", "add"), "dequantize": ("sub", "mul"), **{op: (op,) for op in ("add", "sub", "mul", "div")}}
_MAX_AFFINE_CHANNELS = 4
_STREAMED_BYTES = 16 << 20


class Merge(NamedTuple):
    """The post-ops of a feature pyramid."""

    addend: Tensor | None
    has_relu: bool


class Ending(NamedTuple):
    kernel: str  # LW_BLEND_<kernel>, or for cells and corners LW_<kernel>
    type: str
    outlet: str
    merge: Merge | None = None

    @property
    def runs_chain(self) -> bool:
        return self.outlet.endswith("CHAIN")

    def fields(self) -> dict[str, int]:
        family = "" if self.kernel.startswith(("CELLS", "CORNERS")) else "BLEND_"
        kernel = getattr(lib, f"LW_{family}{self.kernel}") if self.kernel else 0
        return {"kernel": kernel, "type": CODES[self.type], "outlet": getattr(lib, f"LW_OUTLET_{self.outlet}")}


def blend_name(from_type: str, to_type: str) -> str:
    return f"{SUFFIXES[from_type]}_{SUFFIXES[to_type]}"


def outlet(plan: Arrangement, target: Tensor, *, is_final: bool) -> str:
    """`is_final` says that the band holds the result's values, in its type."""
    is_direct = is_final and plan.has_dense_rows(target)
    if plan.is_planar:
        return "PLANES" if is_direct and len(plan.pixel) == 1 else "PLANES_CHAIN"
    return "RESULT" if is_direct else "CHAIN"


def merge_of(result: Result, plan: Arrangement) -> Merge | None:
    names, target = [step.name for step in result.steps], result.tensor
    if names not in (["add"], ["add", "relu"], ["relu"]) or target.type not in _FUSED_TYPES:
        return None
    addend = result.operands[0] if result.operands else None
    if addend and (addend.type != target.type or not plan.has_dense_rows(addend)):
        return None
    return Merge(addend, "relu" in names) if outlet(plan, target, is_final=True) == "RESULT" else None


def cells_ending(result: Result, plan: Arrangement, source_type: str) -> Ending | None:
    """Cells write the type that they read."""
    merge, target = merge_of(result, plan), result.tensor
    is_final = source_type == target.type and bool(merge or not result.steps)
    if source_type not in (*_FUSED_TYPES, *BYTES) or not (is_final or source_type == "float32"):
        return None
    way = outlet(plan, target, is_final=is_final)
    return Ending(f"CELLS_{SUFFIXES[source_type]}", source_type, way, merge if is_final else None)


def blend_ending(result: Result, plan: Arrangement, passes: Passes) -> Ending:
    target, reads = result.tensor, passes.last_type
    if reads == "float32" and (merge := merge_of(result, plan)):
        return Ending(f"MERGE_{SUFFIXES[target.type]}", target.type, "RESULT", merge)
    kernel, way = blend_name(reads, target.type), outlet(plan, target, is_final=True)
    if target.type in BYTES and ends_in_fixed_point(plan, passes):
        kernel = f"FIXED_{kernel}"
    if result.steps or not hasattr(lib, f"LW_BLEND_{kernel}"):
        return Ending(blend_name(reads, "float32"), "float32", outlet(plan, target, is_final=False))
    is_huge = kernel == "F32_F32" and way == "RESULT" and plan.region.size * target.itemsize >= _STREAMED_BYTES
    return Ending("STREAM_F32" if is_huge and current_target().tuning.gains_by_streaming else kernel, target.type, way)


def corner_endings(result: Result, plan: Arrangement) -> tuple[Ending, Ending | None] | None:
    """How corners end, and how they do if the post-ops fold; None if they cannot write this result."""
    target = result.tensor
    way = outlet(plan, target, is_final=True)
    if not plan.is_planar:
        is_direct = (way, target.type) == ("RESULT", "uint8") and not result.steps
        return (Ending("CORNERS_U8", "uint8", way), None) if is_direct else None
    through_chain = Ending("CORNERS_F32", "float32", "PLANES_CHAIN")
    if way != "PLANES" or target.type not in _FUSED_TYPES:
        return through_chain, None
    direct = Ending(f"CORNERS_{SUFFIXES[target.type]}", target.type, way)
    return (through_chain, direct) if result.steps else (direct, None)


def affine_ending(result: Result, plan: Arrangement, passes: Passes) -> Ending | None:
    target = result.tensor
    kernel = f"AFFINE_{blend_name(passes.last_type, target.type)}"
    ending = Ending(kernel, target.type, outlet(plan, target, is_final=True))
    return (
        None if ending.runs_chain or not hasattr(lib, f"LW_BLEND_{kernel}") or passes.way.method == "BLEND" else ending
    )


def affine_fields(result: Result, plan: Arrangement, ending: Ending | None) -> dict[str, Any]:
    """`lw_resize_affine`, for a source of bytes, whose tolerance is far wider than the error of folding."""
    if not ending:
        return {}
    pixel = plan.region.with_dims(plan.pixel)
    others = [dim for dim in plan.region.dims if dim not in plan.pixel]
    steps = []
    for step in result.steps:
        if step.name not in _AFFINE or pixel.size > _MAX_AFFINE_CHANNELS:
            return {}
        for op, operand in zip(
            _AFFINE[step.name], step.operands[:: -1 if step.name == "dequantize" else 1], strict=True
        ):
            if not isinstance(operand, Tensor) or any(map(operand.stride, others)):
                return {}
            steps.append({"code": getattr(lib, f"LW_OP_{op.upper()}"), "operand": operand.view(pixel)})
    return {"count": len(steps), "steps": steps, "ending": ending.fields()}
