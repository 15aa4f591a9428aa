"""A checked element-wise call."""

from collections.abc import Iterator
from typing import NamedTuple

from lanewise._core.spec import Spec
from lanewise._core.tensor import Dim, Region, Tensor, in_memory_order, regions
from lanewise._core.types import FLOATS, integer_range
from lanewise._dispatch.problem import Result
from lanewise._lowering.steps import Step


class Elementwise(NamedTuple):
    result: Result
    algorithm: str
    sources: tuple[Tensor, ...]  # select's condition comes last
    scales: tuple[Tensor, ...] = ()  # empty if there is no scale or zero point
    zero_points: tuple[Tensor, ...] = ()
    factors: tuple[float, ...] = ()
    extra_results: tuple[Spec, ...] = ()

    @property
    def aligned_sources(self) -> tuple[Tensor, ...]:
        return self.sources

    @property
    def is_plain(self) -> bool:
        return not self.scales and not self.result.steps

    def regions(self) -> Iterator[Region]:
        result = self.result
        for region in regions(result.sizes, (result.tensor, *self.sources, *result.operands)):
            yield in_memory_order(region, result.tensor)

    def scaling(self, index: int) -> list[Step]:
        """What is done to a source before the operation."""
        steps = []
        if self.zero_points and not self.zero_points[index].equals(0):
            steps.append(Step("sub", (self.zero_points[index],)))
        if self.scales and not self.scales[index].equals(1):
            steps.append(Step("mul", (self.scales[index],)))
        return steps


def transposed_dim(source: Tensor, region: Region) -> Dim | None:
    """The dim along which the source is dense, if the region's last is not it."""
    if len(region.dims) < 2 or abs(source.stride(region.dims[-1])) in (0, source.itemsize):
        return None
    return next((dim for dim in region.dims if abs(source.stride(dim)) == source.itemsize), None)


def integers_of(source: Tensor) -> tuple[float, float] | None:
    """The least and the greatest that it may hold, or None if it holds floats."""
    if number := source.argument.number:
        return None if number.is_float else (number.low, number.high)
    return None if source.type in FLOATS else integer_range(source.type)


def may_exceed(source: Tensor, bits: int) -> bool:
    """Whether it holds integers, of which some may be beyond 2**bits."""
    low, high = integers_of(source) or (0, 0)
    return max(-low, high) > 1 << bits
