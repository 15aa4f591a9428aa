"""A dense tensor that is only scaled, shifted and clamped by small operands, as by a batch norm or a bias.

A chain would stop at the end of every row of a plane, or expand such an operand to the length of its tiles.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.integers import ceil_div, round_up
from lanewise._core.target import Target
from lanewise._core.tensor import Region, Tensor, View
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.binding import TILE, period_of
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.epilogue import Epilogue, split_epilogue
from lanewise._lowering.stage import Stage
from lanewise._lowering.steps import Step, elementary
from lanewise._primitives.elementwise.problem import Elementwise

_SHORTEST_ROW = 8  # elements
_REPEATED_ROW = 512
_MUL, _ADD, _SUB = c.Operator.MUL, c.Operator.ADD, c.Operator.SUB


class _Scaling(NamedTuple):
    source: Tensor
    epilogue: Epilogue
    row: int
    period: int = 0  # of operands that vary along a row; 0 if they have one element for each row


def _is_dense(tensor: Tensor, result: Tensor, region: Region) -> bool:
    view = tensor.view(region)
    return tensor.type == result.type and view.is_native and view.dims == ((region.size, result.itemsize),)


def _as_steps(problem: Elementwise, region: Region) -> tuple[Tensor, list[Step]] | None:
    """The call as post-ops on one source, which is dense if the order of a first sum or product can make it so."""
    source, *others = problem.sources
    if others and (problem.algorithm == "sum" or problem.scaling(1)):
        return None
    operation = [Step(problem.algorithm, (other,)) for other in others]
    steps = [*problem.scaling(0), *operation, *elementary(problem.result.steps)]
    if steps and steps[0].name in ("add", "mul") and not _is_dense(source, problem.result.tensor, region):
        (other,) = steps[0].operands
        if isinstance(other, Tensor):
            return other, [steps[0]._replace(operands=(source,)), *steps[1:]]
    return source, steps


def _scaling(problem: Elementwise, region: Region, target: Target) -> _Scaling | str:
    """Or the reason that it is none."""
    result, tuning = problem.result.tensor, target.tuning
    if result.type not in ("float32", "float16") or not (found := _as_steps(problem, region)):
        return "needs one source of float32 or float16, and operands as they are"
    source, steps = found
    epilogue, rest = split_epilogue(steps, takes_affine=lambda operand: True)
    if rest or [code for code, _ in epilogue.affine] not in ([_MUL], [_ADD], [_SUB], [_MUL, _ADD], [_MUL, _SUB]):
        return "needs a product, a sum or both, and after those at most a clamp"
    if not (_is_dense(source, result, region) and _is_dense(result, result, region)):
        return "needs a source and a result that are dense and of one type"

    views = [operand.view(region) for _, operand in epilogue.affine]
    varying = [view for view in views if len(view.dims) > 1 or view.dims[0][1]]
    if varying and all(view.dims[-1][1] == 0 for view in varying):
        row = min(view.dims[-1][0] for view in varying)
        if _SHORTEST_ROW <= row <= tuning.longest_scaled_row:
            return _Scaling(source, epilogue, row)
    if varying and tuning.scales_by_columns and all(map(period_of, varying)):
        period = max(map(period_of, varying))
        whole_vectors = math.lcm(period, tuning.vector_bytes // 4)
        row = round_up(_REPEATED_ROW, whole_vectors if whole_vectors <= 2 * TILE else period)
        return _Scaling(source, epilogue, row, period)
    return "no operand changes often enough to slow a chain, or one is not small"


def _only_scales(problem: Elementwise, target: Target) -> str | None:
    scalings = [_scaling(problem, region, target) for region in problem.regions()] or ["the result is empty"]
    return next((reason for reason in scalings if isinstance(reason, str)), None)


def _by_rows(region: Region, row: int, operand: Tensor) -> View:
    """One element for each row, along which it is constant."""
    view = operand.view(region)
    *outer, (length, _) = view.dims
    return view._replace(dims=(*outer, (length // row, 0)) if length > row else tuple(outer))


def _lower(problem: Elementwise, target: Target) -> Iterator[Stage]:
    result = problem.result.tensor
    for region in problem.regions():
        scaling = _scaling(problem, region, target)
        assert isinstance(scaling, _Scaling)
        source, epilogue, row, period = scaling
        unit_rows = max(TILE // row, 1)
        operand_bytes = sum(operand.itemsize for _, operand in epilogue.affine)
        yield Stage(
            c.Driver.SCALING,
            c.Scaling(source.view(region), count=region.size, period=period, row=row, unit_rows=unit_rows),
            units=ceil_div(region.size, unit_rows * row),
            work=region.size * (2 * result.itemsize + operand_bytes + int(epilogue.clamps)),
            region=region,
            chain=Chain(result, Produced(result.type)).finish(),
            epilogue=epilogue.operands(region, None if period else partial(_by_rows, region, row)),
            scratch_bytes=2 * 4 * (row if period else c.SCALED_ROWS),  # scales and biases in float32
            kernel=("by_columns" if period else "by_rows",),
        )


SCALING = Implementation("scaling", _lower, (_only_scales,), c.SLOTS.scale, needs_vector_kernels=True)
