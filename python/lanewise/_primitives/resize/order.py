"""Chooses, by cost, whether one stage resizes every axis, or several take them in turn through a temporary.

One stage keeps only a few rows. It sums the outer axes first, and again for each row and strip that needs them, which
is ruinous where those grow and the others shrink, or where several have long filters.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lanewise._core.spec import Spec, dense_strides
from lanewise._core.tensor import TEMPORARY_SLOT, Argument, Dim, Region, Tensor
from lanewise._core.types import ITEMSIZES
from lanewise._dispatch.problem import Result
from lanewise._lowering.legacy import rounded_up
from lanewise._lowering.stage import Stage
from lanewise._primitives.resize.arrangement import Arrangement, arrange, count
from lanewise._primitives.resize.bands import STRIP
from lanewise._primitives.resize.problem import Resize
from lanewise._primitives.resize.stages import moved_type, picture_stage
from lanewise._primitives.resize.strips import strip_size, window_of
from lanewise._primitives.resize.tables import Table

# Costs count products of an element and a weight, in whole vectors.
_RUN = 64  # of starting on a run of elements
_COLUMN_TAP = 2  # along a row, where elements must be picked or pixels are short
_TRAFFIC = 2  # of writing an element, or of copying one into a buffer
_NOT_WORTH_WEIGHING = 1 << 20
_LEAST_GAIN = 3  # that pays for a temporary, given how rough the costs are


class Turn(NamedTuple):
    """One stage."""

    problem: Resize
    plan: Arrangement
    temporary_bytes: int = 0


def _mean_taps(table: Table | None) -> float:
    return max(int(np.count_nonzero(table.weights)) / len(table.first), 1) if table else 1


def _cost(plan: Arrangement) -> float:
    across, table, pixels = plan.tables.get(plan.rows.axis), plan.column_table, plan.pixels
    height, written = plan.rows.size, plan.width * pixels.size
    strips, read = 1, written
    if table:
        strips = -(-plan.width // strip_size(table, pixels, STRIP))
        between_firsts = abs(int(table.first[-1] - table.first[0])) * pixels.step
        read = between_firsts * (plan.width - strips) // max(plan.width - 1, 1) + strips * window_of(table, pixels)
    along = written * table.taps * _COLUMN_TAP if table else 0
    storing = written * _TRAFFIC + strips * _RUN
    gathering = 0 if plan.is_dense else read * _TRAFFIC
    planes = count(plan.planes) * count(plan.outer)
    if all(each.only_moves for each in plan.tables.values()):
        return planes * height * (gathering + along + storing)

    taps = _mean_taps(across)
    rows_read = min(height * taps, abs(int(across.first[-1] - across.first[0])) + across.taps) if across else height
    staging: float = gathering
    if plan.outer:
        staging = math.prod(_mean_taps(plan.tables[dim.axis]) for dim in plan.outer) * (
            read + gathering + strips * _RUN
        )
    passes = min(rows_read * along + height * written * taps, height * (read * taps + along))
    return planes * (rows_read * staging + passes + height * storing)


def _groupings(names: Sequence[str]) -> Iterator[tuple[tuple[str, ...], ...]]:
    """Every way to take the names in turn, some at a time."""
    if not names:
        yield ()
    for size in range(1, len(names) + 1):
        for group in itertools.combinations(names, size):
            for later in _groupings([name for name in names if name not in group]):
                yield (group, *later)


def _temporary(problem: Resize, sizes: Mapping[str, int], type_: str, offset: int) -> Result:
    """A dense tensor in the source's memory order, or with its channels last if they are in blocks."""
    source = problem.source
    names = sorted(sizes, key=lambda name: (name == "c" and bool(source.block), -abs(source.stride(Dim(name, 1)))))
    shape, itemsize = [sizes[name] for name in names], ITEMSIZES[type_]
    spec = Spec(shape, f"u{itemsize}", dense_strides(shape, itemsize, range(len(shape))))
    argument = Argument(spec, type_, TEMPORARY_SLOT, offset)
    return Result(Tensor(argument, dict(zip(names, spec.strides, strict=True))), sizes, ())


def _turns(
    problem: Resize,
    region: Region,
    source_starts: Mapping[str, int],
    tables: Mapping[str, Table],
    groups: Sequence[Sequence[str]],
) -> Iterator[Turn]:
    """Each table reads the whole of its source."""
    type_ = moved_type(problem) if all(table.only_moves for table in tables.values()) else "float32"
    lengths = {name: table.length for name, table in tables.items()}
    source, end = problem.source, 0
    for group in groups:
        own = {name: tables[name] if name in group else _unchanged(length) for name, length in lengths.items()}
        lengths = {name: len(table.first) for name, table in own.items()}
        step, written = problem._replace(source=source), region
        if group is not groups[-1]:
            result = _temporary(problem, {**problem.result.sizes, **lengths}, type_, end)
            step = step._replace(result=result)
            written = region.cut({name: (0, length) for name, length in lengths.items()})
            end += rounded_up(math.prod(result.spec.shape) * result.tensor.itemsize)
        yield Turn(step, arrange(written, source_starts, source, step.result.tensor, own), end)
        source, source_starts = step.result.tensor, dict.fromkeys(tables, 0)


def _unchanged(length: int) -> Table:
    return Table(np.arange(length), np.broadcast_to(np.float32(1), (length, 1)), length)


def _alternatives(
    problem: Resize, region: Region, source_starts: Mapping[str, int], tables: Mapping[str, Table]
) -> Iterator[list[Turn]]:
    """Those in which no temporary has more elements than both the source and the result."""
    starts, cropped = dict(source_starts), {}
    for name, table in tables.items():
        start, cropped[name] = table.cropped()
        starts[name] += start
    resized = [name for name, table in cropped.items() if not table.is_slice]

    def pixels_after(done: Sequence[str]) -> int:
        return math.prod(len(table.first) if name in done else table.length for name, table in cropped.items())

    most = max(pixels_after([]), pixels_after(resized))
    for groups in _groupings(resized):
        if len(groups) > 1 and all(pixels_after(done) <= most for done in itertools.accumulate(groups)):
            yield list(_turns(problem, region, starts, cropped, groups))


def _least_cost(region: Region, tables: Mapping[str, Table]) -> float:
    """What no order of the axes would go far below: one pass over each, those that shrink most first."""
    growths = {name: len(t.first) / (abs(int(t.first[-1] - t.first[0])) + t.taps) for name, t in tables.items()}
    elements, cost = region.size / math.prod(growths.values()), 0.0
    for name in sorted(growths, key=growths.__getitem__):
        elements *= growths[name]
        cost += elements * tables[name].taps
    return cost + region.size * _TRAFFIC


def ordered_stages(
    problem: Resize, region: Region, source_starts: Mapping[str, int], tables: Mapping[str, Table], tier: str
) -> Iterator[Stage]:
    """`region` is the part of the result that the tables give; their sources begin at `source_starts`."""
    plan = arrange(region, source_starts, problem.source, problem.result.tensor, tables)
    turns = [Turn(problem, plan)]
    if plan.outer or not plan.is_dense:  # or else nothing is done twice, and `passes.py` has the whole choice
        best = _cost(plan) / _LEAST_GAIN
        if best > max(_least_cost(region, tables), _NOT_WORTH_WEIGHING / _LEAST_GAIN):
            for other in _alternatives(problem, region, source_starts, tables):
                if (cost := sum(_cost(turn.plan) for turn in other)) < best:
                    best, turns = cost, other
    for turn in turns:
        yield picture_stage(turn.problem, turn.plan, tier)._replace(temporary_bytes=turn.temporary_bytes)
