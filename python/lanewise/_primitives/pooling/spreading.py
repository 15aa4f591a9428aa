"""The gradient of average pooling, which is separable: resize's driver runs it from transposed tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from lanewise._core.limits import MAX_RESIZE_TABLE
from lanewise._primitives.pooling.windows import Windows
from lanewise._primitives.resize import lowering
from lanewise._primitives.resize.parts import Part
from lanewise._primitives.resize.problem import SeparableMap
from lanewise._primitives.resize.tables import Table

IMPLEMENTATIONS = lowering.IMPLEMENTATIONS


@dataclass(eq=False)
class Spreading(SeparableMap):
    windows: Mapping[str, Windows]
    include_padding: bool
    algorithm: str = "average"
    is_backward: bool = field(default=True, kw_only=True)

    @property
    def factors(self) -> tuple[float, ...]:
        return tuple(window.count / window.length for window in self.windows.values())

    def parts(self) -> dict[str, list[Part]]:
        tables = {axis: _table(window, self.include_padding) for axis, window in self.windows.items()}
        return {axis: [Part(0, len(table.first), table)] for axis, table in tables.items()}


def _readers(window: Windows) -> int:
    """The most consecutive windows that can reach one position."""
    stride = Fraction(window.stride) if window.kernel else Fraction(window.length, window.count)
    return min(window.count, math.ceil(window.reach(1) / stride) + 1)


def check_tables(windows: Mapping[str, Windows]) -> None:
    for axis, window in windows.items():
        if (entries := max(window.length * _readers(window), window.count)) > MAX_RESIZE_TABLE:
            raise ValueError(
                f"input_shape or kernel is too large: axis {axis} takes {entries} weights, and the limit is "
                f"{MAX_RESIZE_TABLE}"
            )


def _table(window: Windows, include_padding: bool) -> Table:
    """For each position, the windows that hold it and the reciprocals of their divisors."""
    index, dilation = np.arange(window.count), window.dilation
    if window.kernel:
        starts = index * window.stride - window.before
        stops = starts + window.reach(1)
        divisors = window.divisors(index, include_padding)
    else:
        starts, stops = index * window.length // window.count, ((index + 1) * window.length - 1) // window.count + 1
        divisors = stops - starts
    positions = np.arange(window.length)
    lows = np.searchsorted(stops, positions, "right")
    taps = max(int((np.searchsorted(starts, positions, "right") - lows).max()), 1)
    first = np.minimum(lows, window.count - taps)
    weights, reciprocals = np.empty((window.length, taps), np.float32), (1 / divisors).astype(np.float32)
    rows = max((1 << 16) // taps, 1)  # at a time, to keep the temporaries small
    for at in range(0, window.length, rows):
        readers, position = first[at : at + rows, None] + np.arange(taps), positions[at : at + rows, None]
        holds = (
            (starts[readers] <= position) & (position < stops[readers]) & ((position - starts[readers]) % dilation == 0)
        )
        weights[at : at + rows] = np.where(holds, reciprocals[readers], 0)
    return Table(first, weights, window.count)
