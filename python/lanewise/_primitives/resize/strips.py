"""Cuts rows into strips, so that scratch does not grow with their length."""

from typing import NamedTuple

import numpy as np

from lanewise._core.integers import ceil_div, round_up
from lanewise._core.types import Array
from lanewise._primitives.resize.picture import MAX_WINDOW, Pixels
from lanewise._primitives.resize.tables import Table

_SPAN = 1 << 13  # elements of the source for each strip, unless its windows are long


def _even_share(width: int, most: int) -> int:
    """The length of equal strips, in whole vectors if they are long."""
    share = ceil_div(width, ceil_div(width, max(most, 1)))
    return share if share == width or share < 32 else min(round_up(share, 16), width)


def window_of(table: Table, pixels: Pixels) -> int:
    """The elements of a row that the taps of one pixel span."""
    return (table.taps - 1) * pixels.step + max(pixels.channels[0], pixels.channels[-1]) + 1


def strip_size(table: Table, pixels: Pixels, elements: int) -> int:
    """In pixels of the result."""
    window = window_of(table, pixels)
    advance = int(np.abs(np.diff(table.first)).max(initial=1)) * pixels.step
    room = min(max(_SPAN, elements, 4 * window), 2 * MAX_WINDOW) - window
    return _even_share(len(table.first), min(max(elements // pixels.size, 4), 1 + room // advance))


class Strips:
    """Equal parts of the result's row, each reading `span` elements of the source's from its own beginning.

    The span passes the end of the row only if the row is shorter than `least`, or than a window.
    """

    def __init__(self, table: Table | None, width: int, pixels: Pixels, elements: int, least: int = 0) -> None:
        self.pixels = pixels
        if table is None:
            self.size = _even_share(width, elements // pixels.size)
            self.span, self.begins = self.size * pixels.size, np.arange(0, width, self.size) * pixels.size
            return
        self.size, window = strip_size(table, pixels, elements), window_of(table, pixels)
        self.count = ceil_div(width, self.size)
        self._columns = np.minimum(np.arange(self.count * self.size, dtype=np.int32), width - 1).reshape(self.count, -1)
        first = table.first[self._columns] * pixels.step
        lows = first.min(1)
        self.span = max(int((first.max(1) - lows).max()) + window, least)
        self.begins = np.minimum(lows, max(pixels.row - self.span, 0))
        self.first = (first - self.begins[:, None]).astype(np.int32)

    @property
    def read(self) -> int:
        """The elements of the span that the row has."""
        return min(self.span, self.pixels.row)

    @property
    def written(self) -> int:
        return self.size * self.pixels.size

    def elements(self) -> Array:
        """[strip, output]: where each output's first tap is."""
        elements: Array = self.first[..., None] + np.array(self.pixels.channels, np.int32)
        return elements.reshape(self.count, -1)

    def spread(self, weights: Array, outputs: Array) -> Array:
        """[strip, ..., tap]: the weights of some outputs of each strip."""
        spread: Array = weights.take(self._columns.take(outputs // self.pixels.size, 1), 0)
        return spread


class Row(NamedTuple):
    """A row to resample, in strips of about `strip_elements` of the result."""

    table: Table
    pixels: Pixels
    strip_elements: int

    @property
    def width(self) -> int:
        return len(self.table.first)

    def widened(self, multiple: int) -> "Row":
        return self._replace(table=self.table.widened(multiple))

    def strips(self, least_span: int = 0) -> Strips:
        return Strips(self.table, self.width, self.pixels, self.strip_elements, least_span)
