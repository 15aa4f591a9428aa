"""A checked reduction, softmax or normalisation. A row is the elements that share one statistic."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.spec import Spec
from lanewise._core.tensor import Dim, Tensor
from lanewise._dispatch.problem import Result

Operation = c.RowOperation

SUMS = (Operation.SUM, Operation.MEAN)
POSITIONS = (Operation.ARGMAX, Operation.ARGMIN)
REDUCTIONS = (*SUMS, Operation.MAX, Operation.MIN, *POSITIONS)


class Rows(NamedTuple):
    result: Result  # its steps begin with a normalisation's scale and shift
    algorithm: str
    operation: Operation
    source: Tensor  # the axes that the result has too are named as its own
    source_sizes: Mapping[str, int]
    kept: tuple[Dim, ...]  # from one row to another
    reduced: tuple[Dim, ...]  # within a row, in the order in which positions are counted
    epsilon: float = 0.0
    factors: tuple[float, ...] = ()
    extra_results: tuple[Spec, ...] = ()

    @property
    def is_reduction(self) -> bool:
        return self.operation in REDUCTIONS

    @property
    def aligned_sources(self) -> tuple[Tensor, ...]:
        """A row is read whole before any of it is written."""
        return () if self.is_reduction else (self.source,)

    @property
    def length(self) -> int:
        return math.prod(dim.size for dim in self.reduced)
