"""Cuts an axis of the result into parts where its pixels differ widely in their taps.

Every row of a table is as long as its longest. One table for the whole axis could grow as the product of two lengths.
"""

from typing import NamedTuple

import numpy as np

from lanewise._primitives.resize.tables import Table, picking

_SMALL_TABLE = 1 << 16  # weights that are not worth another stage
_MOST_PADDING = 8  # times the weights and pixels that an adjoint needs


class Part(NamedTuple):
    start: int
    size: int
    table: Table | None  # None if it is all zeros
    source_start: int = 0  # where the table's source begins


def forward_parts(table: Table, size: int) -> list[Part]:
    """The table's rows, and the copies of each edge that it leaves out of `size` pixels."""
    start, stop = table.skipped, table.skipped + len(table.first)
    parts = [Part(start, stop - start, table._replace(skipped=0))]
    for at, count, edge in (0, start, 0), (stop, size - stop, table.length - 1):
        if count:
            parts.append(Part(at, count, picking(np.full(count, edge), table.length)))
    return parts


def _edge_part(table: Table, size: int, pixel: int) -> Part:
    """The adjoint at the first or last pixel, which is also read by all that is sampled beyond it."""
    weights = np.zeros(size, np.float32)
    rows = np.flatnonzero((table.first <= pixel) & (pixel < table.first + table.taps))
    weights[table.skipped + rows] = table.weights[rows, pixel - table.first[rows]]
    if pixel == 0:
        weights[: table.skipped] = 1
    if pixel == table.length - 1:
        weights[table.skipped + len(table.first) :] = 1
    if not weights.any():
        return Part(pixel, 1, None)
    return Part(pixel, 1, Table(np.zeros(1, np.int64), weights[None], size).trimmed())


def _inner_parts(table: Table, size: int) -> list[Part]:
    """The adjoint between the first and last pixels: those that are read, and zeros on either side."""
    last = table.length - 1
    is_inner = table.weights != 0
    is_inner[table.first == 0, 0] = False
    is_inner[table.first + table.taps > last, -1] = False
    readers = np.flatnonzero(is_inner.any(1))
    if not readers.size:
        return [Part(1, last - 1, None)]
    rows = slice(int(readers[0]), int(readers[-1]) + 1)
    origin, read = Table(table.first[rows], table.weights[rows], table.length).cropped()
    adjoint = read.transposed()
    start, stop = max(origin, 1), min(origin + read.length, last)
    kept = slice(start - origin, stop - origin)
    inner = Table(adjoint.first[kept] + table.skipped + rows.start, adjoint.weights[kept], size)
    return [Part(1, start - 1, None), Part(start, stop - start, inner), Part(stop, last - stop, None)]


def _has_compact_adjoint(table: Table) -> bool:
    first = np.sort(table.first)
    most_readers = int((np.searchsorted(first, first + table.taps) - np.arange(len(first))).max())
    return table.length * most_readers <= max(_MOST_PADDING * (table.weights.size + table.length), _SMALL_TABLE)


def backward_parts(table: Table, size: int) -> list[Part]:
    """The adjoint of a table that makes `size` pixels."""
    if len(table.first) == size and _has_compact_adjoint(table):
        return [Part(0, table.length, table.transposed())]
    edges = [_edge_part(table, size, pixel) for pixel in sorted({0, table.length - 1})]
    return [part for part in (*edges, *_inner_parts(table, size)) if part.size > 0]
