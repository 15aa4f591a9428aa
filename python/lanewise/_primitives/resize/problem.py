"""A checked resize, or its adjoint."""

from collections.abc import Mapping
from typing import NamedTuple

from lanewise._dispatch.problem import Result
from lanewise._lowering.tensor import Tensor
from lanewise._primitives.resize.geometry import Axis
from lanewise._primitives.resize.like import table_like
from lanewise._primitives.resize.sampling import Sampling
from lanewise._primitives.resize.tables import Table
from lanewise._spec import Spec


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

    def tables(self) -> dict[str, Table]:
        """From the source to the result, where margins are not counted."""
        forward = {axis: table_like(axis, self.sampling, self.axes) for axis in set(self.axes.values())}
        return {name: forward[a].transposed() if self.is_backward else forward[a] for name, a in self.axes.items()}
