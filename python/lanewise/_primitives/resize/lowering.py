"""The implementations of resizing: a stage for the picture, and one for each margin."""

from collections.abc import Iterator

from lanewise._dispatch.problem import ALL_TIERS, Implementation
from lanewise._lowering.chain import Chain
from lanewise._lowering.program import Stage, chain_stage
from lanewise._lowering.tensor import Region, in_memory_order, regions
from lanewise._primitives.resize.arrangement import arrange
from lanewise._primitives.resize.problem import Resize
from lanewise._primitives.resize.stages import picture_stage


def _part(region: Region, bounds: dict[str, tuple[int, int]]) -> Region:
    """The region with some axes cut to a start and a length."""
    dims = tuple(dim._replace(size=bounds[dim.axis][1]) if dim.axis in bounds else dim for dim in region.dims)
    return Region(dims, {**region.starts, **{name: start for name, (start, _) in bounds.items()}})


def _margins(problem: Resize, region: Region) -> Iterator[Region]:
    inside: dict[str, tuple[int, int]] = {}
    for name, axis in problem.axes.items():
        after = axis.before + axis.drawn
        for bounds in (0, axis.before), (after, axis.size - after):
            if (margin := _part(region, inside | {name: bounds})).size:
                yield in_memory_order(margin, problem.result.tensor)
        inside[name] = axis.before, axis.drawn


def _lower(problem: Resize, tier: str) -> Iterator[Stage]:
    result, source = problem.result, problem.source
    picture = {name: (axis.before, axis.drawn) for name, axis in problem.axes.items()}
    starts = {name: axis.before * problem.is_backward for name, axis in problem.axes.items()}
    tables = problem.tables() if all(axis.drawn for axis in problem.axes.values()) else {}
    for region in regions(result.sizes, (result.tensor, source, *result.operands)):
        if tables:
            drawn = region if problem.is_backward else _part(region, picture)
            plan = arrange(drawn, starts, source, result.tensor, tables)
            yield picture_stage(problem, plan, tier)
        if problem.fill:
            for margin in _margins(problem, region):
                yield chain_stage(Chain(result.tensor, problem.fill).finish(result.steps), margin)


def _picks_pixels(problem: Resize) -> str | None:
    return None if problem.algorithm == "nearest" else f"mode is {problem.algorithm}; needs nearest"


IMPLEMENTATIONS = (
    Implementation("nearest", ALL_TIERS, (_picks_pixels,), _lower, converts_float16=False),
    Implementation("separable", ALL_TIERS, (), _lower),
)
