"""The first post-ops of a call, which a producer's kernel applies in registers. The chain takes the rest."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.spec import NAN
from lanewise._core.tensor import Region, Tensor, View
from lanewise._lowering.steps import Step, elementary

_AFFINE = (c.Operator.ADD, c.Operator.SUB, c.Operator.MUL, c.Operator.DIV)
_ONE_ELEMENT = Region((), {})


class Epilogue(NamedTuple):
    """min(max(x * scale + bias + addend, low), high), of which any part may be absent."""

    affine: tuple[tuple[c.Operator, Tensor], ...] = ()  # the steps that make up the scale and the bias
    addend: Tensor | None = None
    low: Tensor | float = -math.inf
    high: Tensor | float = math.inf

    @property
    def clamps(self) -> bool:
        return (self.low, self.high) != (-math.inf, math.inf)

    def operands(self, region: Region, affine_view: Callable[[Tensor], View] | None = None) -> c.EpilogueOperands:
        """For a stage over `region`. Its driver may want other views of the affine steps' operands."""
        affine = [
            c.AffineStep(code=code, operand=affine_view(operand) if affine_view else operand.view(region))
            for code, operand in self.affine
        ]
        return c.EpilogueOperands(
            affine_count=len(affine),
            affine=affine,
            addend=self.addend.view(region) if self.addend else None,
            clamps=self.clamps,
            low=_bound(self.low),
            high=_bound(self.high),
        )


def _bound(bound: Tensor | float) -> c.Bound:
    if isinstance(bound, Tensor):
        return c.Bound(number=bound.view(_ONE_ELEMENT), constant=0)
    return c.Bound(number=None, constant=bound)


def _nothing(operand: Tensor) -> bool:
    return False


def split_epilogue(
    steps: Sequence[Step],
    *,
    takes_affine: Callable[[Tensor], bool] = _nothing,
    takes_addend: Callable[[Tensor], bool] = _nothing,
    takes_clamp: bool = True,
) -> tuple[Epilogue, list[Step]]:
    """The longest epilogue that the steps begin with, and the steps after it.

    The keywords say what the producer can do: which operands it can scale and shift by, and which it can add.
    """
    rest, affine, addend = elementary(steps), [], None
    while rest and (code := rest[0].definition.operator) in _AFFINE and code is not None:
        (operand,) = rest[0].operands
        if not isinstance(operand, Tensor):
            break
        if code == c.Operator.ADD and takes_addend(operand):
            addend, rest = operand, rest[1:]
            break
        if not takes_affine(operand):
            break
        affine.append((code, operand))
        rest = rest[1:]
    epilogue = Epilogue(tuple(affine), addend)
    if takes_clamp and (low := _leading_bound(rest, "max")) is not None:
        epilogue, rest = epilogue._replace(low=low), rest[1:]
    if takes_clamp and (high := _leading_bound(rest, "min")) is not None:
        epilogue, rest = epilogue._replace(high=high), rest[1:]
    return epilogue, rest


def _leading_bound(steps: Sequence[Step], name: str) -> Tensor | float | None:
    """The first step's operand, if the step has that name and the operand is a number. A clamp would ignore NaN."""
    if not steps or steps[0].name != name:
        return None
    (bound,) = steps[0].operands
    if isinstance(bound, Tensor):
        return None if bound.argument.number in (None, NAN) else bound
    return bound if isinstance(bound, float) else None
