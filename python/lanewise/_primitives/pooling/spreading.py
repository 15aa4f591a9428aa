"""The gradient of average pooling, which is separable: resize's driver runs it from transposed tables."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lanewise._core.limits import MAX_RESIZE_TABLE
from lanewise._core.spec import Spec
from lanewise._core.tensor import Tensor
from lanewise._dispatch.problem import Result
from lanewise._primitives.pooling.windows import Windows
from lanewise._primitives.resize import lowering
from lanewise._primitives.resize.tables import Table

IMPLEMENTATIONS = lowering.IMPLEMENTATIONS[1:]


class _Extent(NamedTuple):
    """What resize's lowering asks of an axis."""

    drawn: int
    before: int = 0


class Spreading(NamedTuple):
    result: Result
    source: Tensor
    windows: Mapping[str, Windows]
    include_padding: bool
    algorithm: str = "average"
    is_backward: bool = True
    fill: None = None
    aligned_sources: tuple[Tensor, ...] = ()
    extra_results: tuple[Spec, ...] = ()

    @property
    def factors(self) -> tuple[float, ...]:
        return tuple(along.count / along.length for along in self.windows.values())

    @property
    def axes(self) -> dict[str, _Extent]:
        return {axis: _Extent(along.count) for axis, along in self.windows.items()}

    def tables(self) -> dict[str, Table]:
        return {axis: _table(along, self.include_padding) for axis, along in self.windows.items()}


def _readers(along: Windows) -> int:
    """The most consecutive windows that can reach one position."""
    return min(
        along.count, -(-along.reach(1) // (along.stride if along.kernel else Fraction(along.length, along.count))) + 1
    )


def check_tables(windows: Mapping[str, Windows]) -> None:
    for axis, along in windows.items():
        if (entries := max(along.length * _readers(along), along.count)) > MAX_RESIZE_TABLE:
            raise ValueError(
                f"input_shape or kernel is too large: axis {axis} takes {entries} weights, and the limit is "
                f"{MAX_RESIZE_TABLE}"
            )


def _table(along: Windows, include_padding: bool) -> Table:
    """For each position, the windows that hold it and the reciprocals of their divisors."""
    index, dilation = np.arange(along.count), along.dilation
    if along.kernel:
        starts = index * along.stride - along.before
        stops = starts + along.reach(1)
        divisors = along.divisors(index, include_padding)
    else:
        starts, stops = index * along.length // along.count, -(-(index + 1) * along.length // along.count)
        divisors = stops - starts
    positions = np.arange(along.length)
    lows = np.searchsorted(stops, positions, "right")
    taps = max(int((np.searchsorted(starts, positions, "right") - lows).max()), 1)
    first = np.minimum(lows, along.count - taps)
    weights, reciprocals = np.empty((along.length, taps), np.float32), (1 / divisors).astype(np.float32)
    rows = max((1 << 16) // taps, 1)  # at a time, to keep the temporaries small
    for at in range(0, along.length, rows):
        readers, position = first[at : at + rows, None] + np.arange(taps), positions[at : at + rows, None]
        holds = (
            (starts[readers] <= position) & (position < stops[readers]) & ((position - starts[readers]) % dilation == 0)
        )
        weights[at : at + rows] = holds * reciprocals[readers]
    return Table(first, weights, along.count)
