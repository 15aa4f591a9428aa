"""Finds chains that only scale and shift a dense tensor by small operands, as a per-channel product or bias does.

A chain would stop at the end of every row of a plane, or expand such an operand to the length of its tiles.
"""

import math
from typing import Any

from lanewise._core.tensor import Region, Tensor, View
from lanewise._lowering.binding import TILE, period_of, rounded_up
from lanewise._lowering.chain import Chain, Instruction
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.program import Stage, chain_work
from lanewise._native import lib

_ROWS = range(8, 1 << 16)  # elements
_LONGEST_RVV_ROW = 1024  # beyond it, stopping costs a chain nothing
_REPEATED_ROW = 512
_RELU = Instruction("MAX", 0.0)


def _steps(chain: Chain) -> list[Instruction]:
    """A chain of one pass in float32 as its source and what is done to it."""
    if len(chain.passes) != 1 or chain.passes[0].kernel not in ("REGISTERS", "BINARY_F32"):
        return []
    first, *steps, _ = chain.passes[0].instructions
    if chain.passes[0].kernel == "BINARY_F32":
        steps = [steps[0]._replace(code=first.code.removeprefix("OP_"))]
    return [first, *steps]


def _is_dense(place: Any, target: Tensor, region: Region) -> bool:
    if not isinstance(place, Tensor) or place.type != target.type:
        return False
    view = place.view(region)
    return view.is_native and view.dims == ((region.size, target.itemsize),)


def _by_rows(view: View, row: int) -> View:
    """One element for each row, along which it is constant."""
    return view._replace(
        dims=(*view.dims[:-1], (view.dims[-1][0] // row, 0)) if view.dims[-1][0] > row else view.dims[:-1]
    )


def _geometry(operands: dict[str, View], tier: str) -> dict[str, Any] | None:
    varying = [view for view in operands.values() if len(view.dims) > 1 or view.dims[0][1]]
    if varying and all(view.dims[-1][1] == 0 for view in varying):
        row = min(view.dims[-1][0] for view in varying)
        if row in _ROWS and (tier == "avx2" or row <= _LONGEST_RVV_ROW):
            return {"row": row, **{name: _by_rows(view, row) for name, view in operands.items()}}
    if varying and tier == "avx2" and all(map(period_of, varying)):
        period = max(map(period_of, varying))
        whole = math.lcm(period, 8) if math.lcm(period, 8) <= 2 * TILE else period
        return {"period": period, "row": whole * -(-_REPEATED_ROW // whole), **operands}
    return None


def scaling_stage(chain: Chain, region: Region, tier: str) -> Stage | None:
    target, steps = chain.target, _steps(chain)
    relu = steps[-1:] == [_RELU]
    if tier == "portable" or target.type not in ("float32", "float16") or len(steps) - relu < 2:
        return None
    source, *steps = steps[: len(steps) - relu]
    if steps[0].code in ("MUL", "ADD") and not _is_dense(source.operand, target, region):
        source, steps[0] = steps[0], steps[0]._replace(operand=source.operand)
    codes = [step.code for step in steps]
    if codes not in (["MUL"], ["ADD"], ["SUB"], ["MUL", "ADD"], ["MUL", "SUB"]):
        return None
    if not (isinstance(source.operand, Tensor) and all(_is_dense(t, target, region) for t in (source.operand, target))):
        return None
    operands = {
        "factors" if step.code == "MUL" else "terms": step.operand.view(region)
        for step in steps
        if isinstance(step.operand, Tensor)
    }
    if len(operands) < len(steps) or not (fields := _geometry(operands, tier)):
        return None
    unit_rows = max(TILE // fields["row"], 1)
    fields |= {"source": source.operand.view(region), "count": region.size, "unit_rows": unit_rows}
    fields |= {"subtracts": "SUB" in codes, "relu": relu}
    units = -(-region.size // (unit_rows * fields["row"]))
    scratch = rounded_up(8 * (fields["row"] if "period" in fields else lib.LW_SCALED_ROWS))
    bare = Chain(target, source.operand).finish()
    return Stage(
        "SCALING",
        "lw_scaling",
        fields,
        units,
        chain_work(chain, region),
        region,
        bare,
        scratch,
        0,
        "scaling",
        ("by_columns" if "period" in fields else "by_rows",),
        those_that_hold(scale="factors" in fields, bias="terms" in fields, clamp=relu),
    )
