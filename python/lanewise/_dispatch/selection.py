"""The one place that chooses an implementation and a tier."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._dispatch.problem import Implementation, Primitive, Problem, Signature
from lanewise._lowering.steps import elementary


class Candidate(NamedTuple):
    implementation: Implementation
    target: Target
    reason: str | None  # why it declines

    @property
    def name(self) -> str:
        return f"{self.target.name}:{self.implementation.name}"


def candidates(primitive: Primitive, signature: Signature, problem: Problem, best: Target) -> Iterator[Candidate]:
    """Every implementation, fastest first, each on `best` or one of its ancestors."""
    result = problem.result
    types = {tensor.type for tensor in (result.tensor, *result.operands)} | {each.type for each in signature.sources}
    passes = frozenset(
        [c.SLOTS.passes[step.definition.activation or c.PassKernel.REGISTERS] for step in elementary(result.steps)]
    )
    for implementation in primitive.implementations:
        converts = not implementation.moves_bits(problem) or bool(result.steps) or len(types) > 1
        slots = implementation.slots_for(problem) if implementation.slots_for else implementation.kernels
        target = _tier_for(implementation.kernels, best, passes.union(slots), "float16" in types and converts)
        yield Candidate(implementation, target, implementation.refusal(problem, target))


@lru_cache(maxsize=256)
def _tier_for(kernels: tuple[str, ...], target: Target, used: frozenset[str], computes_float16: bool) -> Target:
    """`used` are the slots that this call may use, with those of its post-ops."""
    while target.parent and not _adds_to(kernels, target, used, computes_float16):
        target = target.parent
    return target


def _adds_to(kernels: tuple[str, ...], target: Target, used: frozenset[str], computes_float16: bool) -> bool:
    """Whether a call would run other code on this tier than on its parent."""
    if not (target.parent and target.parent.has(*kernels)):
        return target.has(*kernels)
    if target.tuning.only_adds_float16:
        return computes_float16
    return not target.own_slots.isdisjoint(used)


def select(primitive: Primitive, signature: Signature, problem: Problem, best: Target) -> Candidate:
    return next(candidate for candidate in candidates(primitive, signature, problem, best) if candidate.reason is None)
