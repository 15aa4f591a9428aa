"""Chooses, by cost, whether one stage resizes every axis, or several take them in turn through a temporary.

One stage keeps only a few rows. It sums the outer axes first, and again for each row and strip that needs them, which
is ruinous where those grow and the others shrink, or where several have long filters.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from lanewise._core.integers import CACHE_LINE, ceil_div, round_up
from lanewise._core.spec import Spec, dense_strides
from lanewise._core.tensor import TEMPORARY_SLOT, Argument, Dim, Region, Tensor
from lanewise._core.types import ITEMSIZES
from lanewise._dispatch.problem import Result
from lanewise._primitives.resize.bands import STRIP
from lanewise._primitives.resize.picture import Operands, Picture, arrange, count
from lanewise._primitives.resize.strips import strip_size, window_of
from lanewise._primitives.resize.tables import Table, unchanged

# Costs count products of an element and a weight, in whole vectors.
_RUN = 64  # of starting on a run of elements
_COLUMN_TAP = 2  # of the horizontal pass, where elements must be picked or pixels are short
_TRAFFIC = 2  # of writing an element, or of copying one into a buffer
_NOT_WORTH_WEIGHING = 1 << 20
_LEAST_GAIN = 3  # that pays for a temporary, given how rough the costs are


def _cost(picture: Picture) -> float:
    vertical, table, pixels = picture.row_table, picture.column_table, picture.pixels
    height, written = picture.rows.size, picture.width * pixels.size
    strips, read = 1, written
    if table:
        strips = ceil_div(picture.width, strip_size(table, pixels, STRIP))
        between_firsts = table.travel * pixels.step
        read = between_firsts * (picture.width - strips) // max(picture.width - 1, 1) + strips * window_of(
            table, pixels
        )
    horizontal = written * table.taps * _COLUMN_TAP if table else 0
    storing = written * _TRAFFIC + strips * _RUN
    gathering = 0 if picture.is_dense else read * _TRAFFIC
    planes = count(picture.planes) * count(picture.outer)
    if all(each.only_moves for each in picture.tables.values()):
        return planes * height * (gathering + horizontal + storing)

    taps = max(vertical.mean_taps, 1) if vertical else 1
    rows_read = min(height * taps, vertical.travel + vertical.taps) if vertical else height
    staging: float = gathering
    if picture.outer:
        outer_taps = math.prod(max(picture.tables[dim.axis].mean_taps, 1) for dim in picture.outer)
        staging = outer_taps * (read + gathering + strips * _RUN)
    passes = min(rows_read * horizontal + height * written * taps, height * (read * taps + horizontal))
    return planes * (rows_read * staging + passes + height * storing)


def _groupings(names: Sequence[str]) -> Iterator[tuple[tuple[str, ...], ...]]:
    """Every order of the names, taken some at a time."""
    if not names:
        yield ()
    for size in range(1, len(names) + 1):
        for group in itertools.combinations(names, size):
            for later in _groupings([name for name in names if name not in group]):
                yield (group, *later)


def _temporary(source: Tensor, sizes: Mapping[str, int], type_: str, offset: int) -> Result:
    """A dense tensor in the source's memory order, or with its channels last if they are in blocks."""
    names = sorted(sizes, key=lambda name: (name == "c" and bool(source.block), -abs(source.stride(Dim(name, 1)))))
    shape, itemsize = [sizes[name] for name in names], ITEMSIZES[type_]
    spec = Spec(shape, f"u{itemsize}", dense_strides(shape, itemsize, range(len(shape))))
    argument = Argument(spec, type_, TEMPORARY_SLOT, offset)
    return Result(Tensor(argument, dict(zip(names, spec.strides, strict=True))), sizes, ())


def _turns(
    whole: Picture,
    region: Region,
    starts: Mapping[str, int],
    tables: Mapping[str, Table],
    groups: Sequence[Sequence[str]],
) -> Iterator[Picture]:
    """A picture for each group of axes. Each table reads the whole of its source."""
    type_ = whole.moved_type if all(table.only_moves for table in tables.values()) else "float32"
    lengths = {name: table.length for name, table in tables.items()}
    source, end = whole.source, 0
    for group in groups:
        own = {name: tables[name] if name in group else unchanged(length) for name, length in lengths.items()}
        lengths = {name: len(table.first) for name, table in own.items()}
        result, written = whole.result, region
        if group is not groups[-1]:
            result = _temporary(whole.source, {**result.sizes, **lengths}, type_, end)
            written = region.cut({name: (0, length) for name, length in lengths.items()})
            end += round_up(math.prod(result.spec.shape) * result.tensor.itemsize, CACHE_LINE)
        yield arrange(Operands(result, source, whole.is_backward), written, starts, own)._replace(temporary_bytes=end)
        source, starts = result.tensor, dict.fromkeys(tables, 0)


def _alternatives(
    whole: Picture, region: Region, source_starts: Mapping[str, int], tables: Mapping[str, Table]
) -> Iterator[list[Picture]]:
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
            yield list(_turns(whole, region, starts, cropped, groups))


def _least_cost(region: Region, tables: Mapping[str, Table]) -> float:
    """What no order of the axes would go far below: one pass over each, those that shrink most first."""
    growths = {name: len(t.first) / (t.travel + t.taps) for name, t in tables.items()}
    elements, cost = region.size / math.prod(growths.values()), 0.0
    for name in sorted(growths, key=growths.__getitem__):
        elements *= growths[name]
        cost += elements * tables[name].taps
    return cost + region.size * _TRAFFIC


def pictures_in_turn(
    operands: Operands, region: Region, source_starts: Mapping[str, int], tables: Mapping[str, Table]
) -> list[Picture]:
    """`region` is the part of the result that the tables give; their sources begin at `source_starts`."""
    whole = arrange(operands, region, source_starts, tables)
    pictures = [whole]
    if whole.outer or not whole.is_dense:  # or else nothing is done twice, and `passes.py` has the whole choice
        best = _cost(whole) / _LEAST_GAIN
        if best > max(_least_cost(region, tables), _NOT_WORTH_WEIGHING / _LEAST_GAIN):
            for other in _alternatives(whole, region, source_starts, tables):
                if (cost := sum(map(_cost, other))) < best:
                    best, pictures = cost, other
    return pictures
