"""The implementations of resizing: stages for the picture, and one for each margin."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Protocol

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._core.tensor import Region, in_memory_order, regions
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.chain import Chain
from lanewise._lowering.stage import Stage, chain_stage
from lanewise._primitives.resize.order import ordered_stages
from lanewise._primitives.resize.parts import Part
from lanewise._primitives.resize.problem import Resize
from lanewise._primitives.resize.tables import Table


class Tabulated(Protocol):
    """Another separable map, such as the gradient of average pooling. It has a Resize's fields, and its own tables."""

    def tables(self) -> dict[str, Table]: ...


def _margins(problem: Resize, region: Region) -> Iterator[Region]:
    inside: dict[str, tuple[int, int]] = {}
    for name, axis in problem.axes.items():
        after = axis.before + axis.drawn
        for bounds in (0, axis.before), (after, axis.size - after):
            if (margin := region.cut(inside | {name: bounds})).size:
                yield in_memory_order(margin, problem.result.tensor)
        inside[name] = axis.before, axis.drawn


def _picture(problem: Resize, region: Region, parts: Mapping[str, Part], tier: str) -> Iterator[Stage]:
    """The stages for one part of each axis."""
    result = problem.result
    source_starts, bounds = {}, {}
    for name, part in parts.items():
        margin = problem.axes[name].before
        source_starts[name], result_start = (margin, 0) if problem.is_backward else (0, margin)
        bounds[name] = result_start + part.start, part.size
    drawn = region.cut(bounds)
    tables = {name: part.table for name, part in parts.items() if part.table}
    if len(tables) == len(parts):
        yield from ordered_stages(problem, drawn, source_starts, tables, tier)
    else:
        yield chain_stage(Chain(result.tensor, 0.0).finish(result.steps), in_memory_order(drawn, result.tensor), "fill")


def _parts(problem: Resize | Tabulated) -> dict[str, list[Part]]:
    if isinstance(problem, Resize):
        return problem.parts()
    return {name: [Part(0, len(table.first), table)] for name, table in problem.tables().items()}


def _lower(problem: Resize, target: Target) -> Iterator[Stage]:
    tier = target.name
    result = problem.result
    parts = _parts(problem) if all(axis.drawn for axis in problem.axes.values()) else {}
    for region in regions(result.sizes, (result.tensor, problem.source, *result.operands)):
        if parts:
            for combination in itertools.product(*parts.values()):
                yield from _picture(problem, region, dict(zip(parts, combination, strict=True)), tier)
        if problem.fill:
            for margin in _margins(problem, region):
                yield chain_stage(Chain(result.tensor, problem.fill).finish(result.steps), margin, "fill")


def _picks_pixels(problem: Resize, target: Target) -> str | None:
    return None if problem.algorithm == "nearest" else f"mode is {problem.algorithm}; needs nearest"


IMPLEMENTATIONS = (
    Implementation("nearest", _lower, (_picks_pixels,), c.SLOTS.resize.filter, converts_float16=False),
    Implementation("separable", _lower, (), c.SLOTS.resize.blend),
)
