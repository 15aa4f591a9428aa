"""The memory of intermediate results: one block for each call in progress, whose parts are reused within the call."""

import bisect
from typing import Any

import numpy as np

from lanewise._core.integers import CACHE_LINE, round_up
from lanewise._core.types import Array


class BufferPlan:
    """Hands out numbered buffers, and takes them back once their contents are dead."""

    def __init__(self) -> None:
        self._sizes: list[int] = []
        self._free: list[tuple[int, int]] = []  # size and number, ascending

    def take(self, size: int) -> int:
        """The smallest free buffer that is large enough; failing that the largest, grown; failing that a new one."""
        if not self._free:
            self._sizes.append(size)
            return len(self._sizes) - 1
        _, number = self._free.pop(min(bisect.bisect_left(self._free, (size, 0)), len(self._free) - 1))
        self._sizes[number] = max(self._sizes[number], size)
        return number

    def give_back(self, number: int) -> None:
        bisect.insort(self._free, (self._sizes[number], number))

    def offsets(self) -> list[int]:
        """Where each buffer starts, and last the size of the whole."""
        return [0, *np.cumsum([round_up(size, CACHE_LINE) for size in self._sizes], dtype=object)]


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
        block = np.empty(size + 64, np.uint8)
        return block[-block.ctypes.data % 64 :]
