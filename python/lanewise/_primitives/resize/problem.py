"""A checked resize, or its adjoint."""

from collections.abc import Mapping
from typing import NamedTuple

from lanewise._core.spec import Spec
from lanewise._core.tensor import TEMPORARY_SLOT, Tensor
from lanewise._dispatch.problem import Result
from lanewise._primitives.resize.geometry import Axis
from lanewise._primitives.resize.like import table_like
from lanewise._primitives.resize.parts import Part, backward_parts, forward_parts
from lanewise._primitives.resize.sampling import Sampling


class Resize(NamedTuple):
    result: Result
    source: Tensor
    axes: Mapping[str, Axis]  # always the forward pass's
    sampling: Sampling
    is_backward: bool = False
    fill: Tensor | None = None
    aligned_sources: tuple[Tensor, ...] = ()
    extra_results: tuple[Spec, ...] = ()

    @property
    def algorithm(self) -> str:
        return self.sampling.mode

    @property
    def factors(self) -> tuple[float, ...]:
        return tuple(float(axis.scale) for axis in self.axes.values())

    def parts(self) -> dict[str, list[Part]]:
        """For each axis, from the source to the result, where margins are not counted."""
        cut = backward_parts if self.is_backward else forward_parts
        parts = {axis: cut(table_like(axis, self.sampling, self.axes), axis.drawn) for axis in set(self.axes.values())}
        return {name: parts[axis] for name, axis in self.axes.items()}


def may_use_fixed_point(problem: Resize) -> bool:
    """Its error is allowed only in a forward pass, and a later stage could multiply it."""
    return not problem.is_backward and problem.result.tensor.argument.slot != TEMPORARY_SLOT
