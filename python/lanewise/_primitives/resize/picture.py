"""Gives each dim of a resize its part in the driver's loops: plane, outer axis, row, column or element of a pixel."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lanewise._core.tensor import TEMPORARY_SLOT, Dim, Region, Tensor, View, merged
from lanewise._core.types import CONVERTED
from lanewise._dispatch.problem import Result
from lanewise._primitives.resize.tables import Table, unchanged

BYTES = ("int8", "uint8")
MAX_WINDOW = 1 << 15  # elements that one pixel of the result may read along a row, which bounds the scratch
MAX_ROW_TAPS = 32  # beyond this, rows are summed as an outer axis is: in groups, and without reuse
SMALL_PIXEL = 7
_MAX_PIXEL_STEP = 4
_SHORT_ROW = 32  # elements that take less time to convert than to find
_ONE = Dim("", 1)


class Pixels(NamedTuple):
    """Where the pixels of a source row lie, in elements."""

    step: int
    channels: tuple[int, ...] | range
    row: int  # from the first element to the last

    @property
    def size(self) -> int:
        return len(self.channels)

    @property
    def is_plain(self) -> bool:
        return isinstance(self.channels, range)


class Operands(NamedTuple):
    result: Result
    source: Tensor
    is_backward: bool


class Picture(NamedTuple):
    """What one stage resamples. Dims have the result's sizes, and one that has no table maps one to one."""

    result: Result
    source: Tensor
    is_backward: bool
    planes: tuple[Dim, ...]
    outer: tuple[Dim, ...]
    rows: Dim
    columns: tuple[Dim, ...]  # one dim, if it has a table
    pixel: tuple[Dim, ...]
    tables: Mapping[str, Table]
    pixels: Pixels
    is_planar: bool
    region: Region  # of the result
    view: View  # of the source
    is_dense: bool  # the elements of a source row are native and adjacent
    strides: Mapping[Dim, int]  # the source's, for the outer axes and the rows
    temporary_bytes: int = 0  # how far it writes into the call's temporary

    @property
    def width(self) -> int:
        return count(self.columns)

    @property
    def column_table(self) -> Table | None:
        return self.tables.get(self.columns[0].axis)

    @property
    def row_table(self) -> Table | None:
        return self.tables.get(self.rows.axis)

    @property
    def vertical_tables(self) -> dict[str, Table]:
        """Those of the outer axes and the rows."""
        return {dim.axis: self.tables[dim.axis] for dim in (*self.outer, self.rows) if dim.axis in self.tables}

    @property
    def moved_type(self) -> str:
        """What the source is read as where its values are only moved."""
        if self.source.type not in CONVERTED:
            return self.source.type
        return "float32" if self.result.steps else self.result.tensor.type

    @property
    def may_use_fixed_point(self) -> bool:
        """Its error is allowed only in a forward pass, and a later stage could multiply it."""
        return not self.is_backward and self.result.tensor.argument.slot != TEMPORARY_SLOT

    @property
    def is_writable(self) -> bool:
        """Whether kernels can write the result where it is."""
        return self.has_dense_rows(self.result.tensor) and not (self.is_planar and len(self.pixel) > 1)

    def length(self, dim: Dim) -> int:
        """In the source."""
        return self.tables[dim.axis].length if dim.axis in self.tables else dim.size

    def has_dense_rows(self, tensor: Tensor) -> bool:
        """For a tensor that is indexed as the result is."""
        row = self.columns if self.is_planar else (*self.columns, *self.pixel)
        return _is_dense(tensor.view(self.region.with_dims(row)), tensor.itemsize)


def count(dims: Sequence[Dim]) -> int:
    return math.prod(dim.size for dim in dims)


def _is_dense(view: View, itemsize: int) -> bool:
    return view.is_native and len(view.dims) == 1 and view.dims[0][1] == itemsize


def _in_order(dims: Sequence[Dim], source: Tensor, result: Tensor) -> list[Dim]:
    """The source's memory order, unless it is broadcast along some dim and so leaves that open."""
    first, second = (source, result) if all(map(source.stride, dims)) else (result, source)
    return sorted(dims, key=lambda dim: -abs(first.stride(dim) or second.stride(dim)))


def _spaced_pixels(source: Tensor, column: Dim, pixel: Sequence[Dim], length: int) -> Pixels | None:
    """Small pixels as they lie in memory, if that is with their channels reversed or with small gaps, as in BGRA."""
    if len(pixel) > 1 or not source.view(Region((), {})).is_native or source.itemsize > 4:
        return None
    step, gap = divmod(abs(source.stride(column)), source.itemsize)
    spacing = source.stride(pixel[0]) // source.itemsize if pixel else 1
    reach = abs(spacing) * (count(pixel) - 1) + 1
    if gap or not spacing or not reach <= step <= _MAX_PIXEL_STEP or (spacing == 1 and reach == step):
        return None
    channels = tuple(range(0, reach, spacing) if spacing > 0 else range(reach - 1, -1, spacing))
    return Pixels(step, channels, (length - 1) * step + reach)


def _roles(
    dims: Sequence[Dim], spatial: list[Dim], tables: Mapping[str, Table], result: Tensor
) -> tuple[list[Dim], list[Dim], Dim, list[Dim], list[Dim]]:
    """The planes, outer axes, rows, columns and pixel. Both lists of dims are in memory order."""
    column = spatial.pop() if spatial else _ONE
    inside = dims[dims.index(column) + 1 :] if column in dims else dims
    pixel = list(inside) or [d for d in dims if d.axis in "nc" and abs(result.stride(d)) < abs(result.stride(column))]
    columns, table = [column], tables.get(column.axis)
    if (table.taps if table else 1) * count(pixel) > MAX_WINDOW:  # the pixel becomes the row
        spatial.append(column)
        columns, pixel, table = pixel or [_ONE], [], None

    outer = [dim for dim in spatial if dim.axis in tables]
    rows = outer.pop() if outer and tables[outer[-1].axis].taps <= MAX_ROW_TAPS else None
    planes = [dim for dim in dims if dim not in (*outer, rows, *columns, *pixel)]
    # The taps of an outer axis are read together only if no rows come between them.
    is_narrow = (table.length if table else count(columns)) * count(pixel) < _SHORT_ROW
    has_long_sums = bool(outer) and is_narrow and bool(planes) and dims.index(planes[-1]) < dims.index(outer[-1])
    rows = rows or (planes.pop() if planes and not has_long_sums else _ONE)
    return planes, outer, rows, columns, pixel


def arrange(
    operands: Operands, region: Region, source_starts: Mapping[str, int], all_tables: Mapping[str, Table]
) -> Picture:
    """`region` is the part of the result that the tables give; their sources begin at `source_starts`."""
    source, result = operands.source, operands.result.tensor
    tables = {name: table for name, table in all_tables.items() if not table.is_slice}
    starts = {name: source_starts[name] + (0 if name in tables else int(t.first[0])) for name, t in all_tables.items()}
    dims = _in_order([dim for dim in region.dims if dim.size > 1 or dim.axis in tables], source, result)
    spatial = [dim for dim in dims if dim.axis in all_tables]
    column = spatial[-1] if spatial else _ONE
    planes, outer, rows, columns, pixel = _roles(dims, spatial, tables, result)

    def sized(dim: Dim) -> Dim:
        return dim._replace(size=tables[dim.axis].length) if dim.axis in tables else dim

    # The ring needs rows in ascending order, and kernels need columns at ascending addresses.
    read = Region(tuple(map(sized, (*planes, *outer, rows, *columns, *pixel))), {**region.starts, **starts})
    if rows.axis in tables and tables[rows.axis].first[0] > tables[rows.axis].first[-1]:
        read, tables[rows.axis] = read.reversed(sized(rows)), tables[rows.axis].mirrored()
    spaced, table = None, tables.get(column.axis)
    if columns == [column] and (not table or table.taps <= MAX_ROW_TAPS):
        spaced = _spaced_pixels(source, column, pixel, sized(column).size)
    if columns == [column] and (spaced or source.stride(column) < 0):
        table = table or unchanged(column.size)
        if source.stride(column) < 0:
            read, table = read.reversed(sized(column)), table.mirrored()
        tables[column.axis] = table

    view, split = source.unmerged_view(read), len(planes) + len(outer) + 1
    if spaced:
        offset = view.offset - spaced.channels[0] * source.itemsize
        view = View(view.argument, offset, (*view.dims[:split], (spaced.row, source.itemsize)))
    is_planar = bool(pixel) and abs(result.stride(column)) == result.itemsize
    order = (*planes, *pixel, *outer, rows, *columns) if is_planar else (*planes, *outer, rows, *columns, *pixel)
    return Picture(
        *operands,
        planes=tuple(planes),
        outer=tuple(outer),
        rows=rows,
        columns=tuple(columns),
        pixel=tuple(pixel),
        tables=tables,
        pixels=spaced or Pixels(count(pixel), range(count(pixel)), count(read.dims[split:])),
        is_planar=is_planar,
        region=region.with_dims(order),
        view=merged([view])[0],
        is_dense=_is_dense(merged([view._replace(dims=view.dims[split:])])[0], source.itemsize),
        strides={dim: stride for dim, (_, stride) in zip((*outer, rows), view.dims[len(planes) :], strict=False)},
    )
