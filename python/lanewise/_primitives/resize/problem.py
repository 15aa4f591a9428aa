"""A checked call that is given by one table for each axis, and the pictures that it is cut into."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lanewise._core.spec import Spec
from lanewise._core.tensor import Region, Tensor, in_memory_order, regions
from lanewise._dispatch.problem import Result
from lanewise._primitives.resize.geometry import Placement
from lanewise._primitives.resize.like import table_like
from lanewise._primitives.resize.order import pictures_in_turn
from lanewise._primitives.resize.parts import Part, backward_parts, forward_parts
from lanewise._primitives.resize.picture import Operands, Picture
from lanewise._primitives.resize.resampling import Resampling

# What one stage makes: a picture, or a region that holds a constant before the post-ops.
Piece = Picture | tuple[Region, Tensor | float]


@dataclass(eq=False)
class SeparableMap(ABC):
    result: Result
    source: Tensor
    is_backward: bool = field(default=False, kw_only=True)
    aligned_sources: tuple[Tensor, ...] = field(default=(), init=False)
    extra_results: tuple[Spec, ...] = field(default=(), init=False)
    _pieces: list[Piece] | None = field(default=None, init=False)
    _is_lowered: bool = field(default=False, init=False)

    @abstractmethod
    def parts(self) -> dict[str, list[Part]]:
        """For each axis, from the source to the result. There are none if nothing is drawn."""

    def margins(self, region: Region) -> Iterator[Piece]:
        return iter(())

    def pieces(self) -> list[Piece]:
        """The checks and the lowering share them. After that the cache holds the problem, and must not hold tables."""
        if self._pieces is not None:
            return self._pieces
        with np.errstate(all="ignore"):
            pieces = [] if 0 in self.result.spec.shape else list(self._cut())
        self._pieces = None if self._is_lowered else pieces
        return pieces

    def take_pieces(self) -> list[Piece]:
        pieces = self.pieces()
        self._pieces, self._is_lowered = None, True
        return pieces

    def _cut(self) -> Iterator[Piece]:
        result, parts = self.result, self.parts()
        operands = Operands(result, self.source, self.is_backward)
        for region in regions(result.sizes, (result.tensor, self.source, *result.operands)):
            for combination in itertools.product(*parts.values()) if parts else ():
                chosen = dict(zip(parts, combination, strict=True))
                drawn = region.cut({axis: (part.start, part.size) for axis, part in chosen.items()})
                tables = {axis: part.table for axis, part in chosen.items() if part.table}
                if len(tables) == len(chosen):
                    starts = {axis: part.source_start for axis, part in chosen.items()}
                    yield from pictures_in_turn(operands, drawn, starts, tables)
                else:
                    yield in_memory_order(drawn, result.tensor), 0.0
            yield from self.margins(region)


@dataclass(eq=False)
class Resize(Resampling, SeparableMap):
    """A resize, or its adjoint."""

    fill: Tensor | None = None

    def parts(self) -> dict[str, list[Part]]:
        if not all(axis.drawn for axis in self.axes.values()):
            return {}
        parts = {axis: self._parts_of(axis) for axis in set(self.axes.values())}
        return {name: parts[axis] for name, axis in self.axes.items()}

    def _parts_of(self, axis: Placement) -> list[Part]:
        table = table_like(axis, self.sampling, self.axes)
        if self.is_backward:
            return [part._replace(source_start=axis.before) for part in backward_parts(table, axis.drawn)]
        return [part._replace(start=axis.before + part.start) for part in forward_parts(table, axis.drawn)]

    def margins(self, region: Region) -> Iterator[Piece]:
        inside: dict[str, tuple[int, int]] = {}
        for name, axis in self.axes.items():
            after = axis.before + axis.drawn
            for bounds in (0, axis.before), (after, axis.size - after):
                if self.fill and (margin := region.cut(inside | {name: bounds})).size:
                    yield in_memory_order(margin, self.result.tensor), self.fill
            inside[name] = axis.before, axis.drawn
