"""The memory of intermediate results: one block for each call in progress, whose parts are reused within the call."""

import bisect
from typing import Any

from lanewise._core.arrays import aligned_bytes
from lanewise._core.integers import CACHE_LINE, round_up
from lanewise._core.types import Array


class Arena:
    """Hands out the offsets of parts of one block, and takes a part back once its contents are dead."""

    def __init__(self) -> None:
        self.size = 0
        self._taken: dict[int, int] = {}  # the size at each offset
        self._holes: list[tuple[int, int]] = []  # size and offset, ascending
        self._hole_ends: dict[int, int] = {}  # by start
        self._hole_starts: dict[int, int] = {}  # by end

    def take(self, size: int) -> int:
        """The start of the smallest hole that is large enough. Failing that, the block grows."""
        size = round_up(size or 1, CACHE_LINE)
        index = bisect.bisect_left(self._holes, (size, 0))
        start = self._holes[index][1] if index < len(self._holes) else self._hole_starts.get(self.size, self.size)
        if start in self._hole_ends:
            end = self._close(start)
            if start + size < end:
                self._open(start + size, end)
        self.size = max(self.size, start + size)
        self._taken[start] = size
        return start

    def give_back(self, start: int) -> None:
        end = start + self._taken.pop(start)
        if end in self._hole_ends:
            end = self._close(end)
        if start in self._hole_starts:
            start = self._hole_starts[start]
            self._close(start)
        self._open(start, end)

    def _open(self, start: int, end: int) -> None:
        self._hole_ends[start], self._hole_starts[end] = end, start
        bisect.insort(self._holes, (end - start, start))

    def _close(self, start: int) -> int:
        """Forgets a hole, and returns its end."""
        end = self._hole_ends.pop(start)
        del self._hole_starts[end], self._holes[bisect.bisect_left(self._holes, (end - start, start))]
        return end


class Blocks:
    """Blocks kept between calls, since fresh pages cost as much as a pass. Each step is atomic, so needs no lock."""

    def __init__(self) -> None:
        self._idle: list[Array] = []
        self.give_back = self._idle.append

    def take(self, size: int) -> Any:
        try:
            block = self._idle.pop()
            if len(block) >= size:
                return block
        except IndexError:
            pass
        return aligned_bytes(size)
