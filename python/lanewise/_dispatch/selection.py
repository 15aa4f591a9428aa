"""The one place that chooses an implementation and a tier."""

from collections.abc import Iterator
from typing import NamedTuple

from lanewise._dispatch.cpu import cpu, why_unusable
from lanewise._dispatch.problem import ALL_TIERS, Implementation, Primitive, Problem, Signature

_FLOAT16_TIERS = ("rvv_zvfhmin", "rvv_zvfh")


class Candidate(NamedTuple):
    implementation: Implementation
    tier: str
    reason: str | None  # why it declines

    @property
    def name(self) -> str:
        return f"{self.tier}:{self.implementation.name}"


def candidates(primitive: Primitive, signature: Signature, problem: Problem, cap: str) -> Iterator[Candidate]:
    """Every implementation on each of its tiers, fastest first."""
    result = problem.result
    around = {tensor.type for tensor in (result.tensor, *result.operands)}
    types = around | {source.type for source in signature.sources}
    allowed = cpu().isas[: cpu().isas.index(cap) + 1]
    for implementation in primitive.implementations:
        declined = next(filter(None, (check(problem) for check in implementation.checks)), None)
        converts = implementation.converts_float16 or bool(result.steps) or len(types) > 1
        for tier in reversed(ALL_TIERS):
            if tier not in implementation.tiers:
                continue
            reason = declined
            if tier not in allowed:
                reason = why_unusable(tier) or f"max_isa is {cap}"
            elif tier in _FLOAT16_TIERS and not ("float16" in types and converts) and "rvv" in implementation.tiers:
                reason = declined or "nothing is computed in float16, and the rest of this tier is rvv's"
            yield Candidate(implementation, tier, reason)


def select(primitive: Primitive, signature: Signature, problem: Problem, cap: str) -> Candidate:
    return next(candidate for candidate in candidates(primitive, signature, problem, cap) if candidate.reason is None)
