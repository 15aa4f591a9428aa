"""The order in which a stage goes through rows, which follows the source's memory."""

import math
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from lanewise._core.tensor import Dim, Region, Tensor
from lanewise._primitives.rows.problem import POSITIONS, Rows

_SHORT = 8  # elements that leave most of a vector empty
_LONG = 32  # as many as make it worth gathering them from afar
_LARGEST_GROUP = 256


class Arrangement(NamedTuple):
    """`lw_rows`' three indices, each as its dims."""

    outer: tuple[Dim, ...]
    positions: tuple[Dim, ...]
    columns: tuple[Dim, ...] = ()
    group: int = 1

    @property
    def region(self) -> Region:
        return Region((*self.outer, *self.positions, *self.columns), {})

    @property
    def statistics(self) -> Region:
        return Region((*self.outer, *self.columns), {})


def size_of(dims: Iterable[Dim]) -> int:
    return math.prod(dim.size for dim in dims)


def _by_stride(dims: Iterable[Dim], source: Tensor) -> tuple[Dim, ...]:
    """Outermost first, as a broadcast one counts."""
    return tuple(sorted((dim for dim in dims if dim.size > 1), key=lambda dim: -abs(source.stride(dim)) or -math.inf))


def along(problem: Rows) -> Arrangement:
    counts_positions = problem.operation in POSITIONS
    positions = problem.reduced if counts_positions else _by_stride(problem.reduced, problem.source)
    return Arrangement(_by_stride(problem.kept, problem.source), positions)


def across(problem: Rows) -> Arrangement | str:
    """Or the reason that it would not pay."""
    kept, positions, *_ = along(problem)
    if not kept:
        return "there is one row; needs several"
    if problem.length < _SHORT and size_of(kept) >= _LONG:
        return Arrangement((), positions, kept)
    dims = _by_stride((*kept, *positions), problem.source)
    if len(dims) > 2 and dims[-1].axis == dims[-2].axis == "c" and dims[-1].size <= _LARGEST_GROUP:
        found = Arrangement(kept[:-1], positions[:-1], dims[-2:], group=dims[-1].size)  # groups of channels, last
    else:
        columns = tuple(takewhile(lambda dim: dim in kept, dims[::-1]))[::-1]
        found = Arrangement(kept[: len(kept) - len(columns)], positions, columns)
    count = size_of(found.columns)
    if count == 1 or (count < _SHORT and problem.length >= _LONG):
        return f"{count} rows lie side by side; needs {_SHORT}, or short ones"
    return found
