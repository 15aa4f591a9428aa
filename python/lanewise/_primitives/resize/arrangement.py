"""Gives each dim of a resize its part in the driver's loops: plane, outer axis, row, column or element of a pixel."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.tensor import Dim, Region, Tensor, View, merged
from lanewise._primitives.resize.tables import Table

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


class Arrangement(NamedTuple):
    """Dims have the result's sizes. One that has no table maps one to one."""

    planes: tuple[Dim, ...]
    outer: tuple[Dim, ...]
    rows: Dim
    columns: tuple[Dim, ...]  # one dim, if it has a table
    pixel: tuple[Dim, ...]
    tables: Mapping[str, Table]
    pixels: Pixels
    is_planar: bool
    region: Region  # of the result
    row_dims: int  # how many of the region's last dims make a row
    source: View
    is_dense: bool
    strides: Mapping[Dim, int]  # the source's, for the outer axes and the rows

    @property
    def width(self) -> int:
        return count(self.columns)

    @property
    def column_table(self) -> Table | None:
        return self.tables.get(self.columns[0].axis)

    def length(self, dim: Dim) -> int:
        """In the source."""
        return self.tables[dim.axis].length if dim.axis in self.tables else dim.size

    def has_dense_rows(self, tensor: Tensor) -> bool:
        """For a tensor that is indexed as the result is."""
        return _is_dense(tensor.view(self.region.with_dims(self.region.dims[-self.row_dims :])), tensor.itemsize)

    def axis_fields(self, dim: Dim) -> dict[str, Any]:
        """An `lw_resize_axis` without its taps."""
        dims = (*self.outer, self.rows)
        step = math.prod(map(self.length, dims[dims.index(dim) + 1 :])) * self.pixels.row
        return {"size": dim.size, "step": step, "stride": self.strides[dim]}


def count(dims: Sequence[Dim]) -> int:
    return math.prod(dim.size for dim in dims)


def _is_dense(view: View, itemsize: int) -> bool:
    return view.is_native and len(view.dims) == 1 and view.dims[0][1] == itemsize


def _in_order(dims: Sequence[Dim], source: Tensor, target: Tensor) -> list[Dim]:
    """The source's memory order, unless it is broadcast along some dim and so leaves that open."""
    first, second = (source, target) if all(map(source.stride, dims)) else (target, source)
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


def arrange(
    region: Region, source_starts: Mapping[str, int], source: Tensor, target: Tensor, all_tables: Mapping[str, Table]
) -> Arrangement:
    """`region` is the part of the result that the tables give; their sources begin at `source_starts`."""
    tables = {name: table for name, table in all_tables.items() if not table.is_slice}
    starts = {name: source_starts[name] + (0 if name in tables else int(t.first[0])) for name, t in all_tables.items()}
    dims = _in_order([dim for dim in region.dims if dim.size > 1 or dim.axis in tables], source, target)
    spatial = [dim for dim in dims if dim.axis in all_tables]
    column = spatial.pop() if spatial else _ONE
    inside = dims[dims.index(column) + 1 :] if column in dims else dims
    pixel = inside or [d for d in dims if d.axis in "nc" and abs(target.stride(d)) < abs(target.stride(column))]
    columns = [column]
    table = tables.get(column.axis)
    if (table.taps if table else 1) * count(pixel) > MAX_WINDOW:  # the pixel becomes the row
        spatial.append(column)
        columns, pixel, table = pixel or [_ONE], [], None

    resized = [dim for dim in spatial if dim.axis in tables]
    rows = resized.pop() if resized and tables[resized[-1].axis].taps <= MAX_ROW_TAPS else None
    planes = [dim for dim in dims if dim not in (*resized, rows, *columns, *pixel)]
    # The taps of an outer axis are read together only if no rows come between them.
    is_narrow = (table.length if table else count(columns)) * count(pixel) < _SHORT_ROW
    has_long_sums = bool(resized) and is_narrow and bool(planes) and dims.index(planes[-1]) < dims.index(resized[-1])
    rows = rows or (planes.pop() if planes and not has_long_sums else _ONE)

    # The ring needs rows in ascending order, and kernels need columns at ascending addresses.
    def sized(dim: Dim) -> Dim:
        return dim._replace(size=tables[dim.axis].length) if dim.axis in tables else dim

    read = Region(tuple(map(sized, (*planes, *resized, rows, *columns, *pixel))), {**region.starts, **starts})
    if rows.axis in tables and tables[rows.axis].first[0] > tables[rows.axis].first[-1]:
        read, tables[rows.axis] = read.reversed(sized(rows)), tables[rows.axis].mirrored()
    spaced = None
    if columns == [column] and (not table or table.taps <= MAX_ROW_TAPS):
        spaced = _spaced_pixels(source, column, pixel, sized(column).size)
    if columns == [column] and (spaced or source.stride(column) < 0):
        table = table or Table(np.arange(column.size), np.ones((column.size, 1), np.float32), column.size)
        if source.stride(column) < 0:
            read, table = read.reversed(sized(column)), table.mirrored()
        tables[column.axis] = table

    view = source.unmerged_view(read)
    split = len(planes) + len(resized) + 1
    pixels = spaced or Pixels(count(pixel), range(count(pixel)), count(read.dims[split:]))
    if spaced:
        offset = view.offset - spaced.channels[0] * source.itemsize
        view = View(view.argument, offset, (*view.dims[:split], (spaced.row, source.itemsize)))
    is_dense = _is_dense(merged([view._replace(dims=view.dims[split:])])[0], source.itemsize)
    strides = dict(zip((*resized, rows), (stride for _, stride in view.dims[len(planes) :]), strict=False))

    is_planar = bool(pixel) and abs(target.stride(column)) == target.itemsize
    order = (*planes, *pixel, *resized, rows, *columns) if is_planar else (*planes, *resized, rows, *columns, *pixel)
    return Arrangement(
        *(
            tuple(planes),
            tuple(resized),
            rows,
            tuple(columns),
            tuple(pixel),
            tables,
            pixels,
            is_planar,
            region.with_dims(order),
        ),
        *(len(columns) + len(pixel) * (not is_planar), merged([view])[0], is_dense, strides),
    )
