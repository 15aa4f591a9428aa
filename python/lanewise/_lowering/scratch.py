"""Lays out a thread's scratch."""

from lanewise._core.integers import CACHE_LINE, round_up


class ScratchLayout:
    """Hands out offsets, each at the start of a cache line. `slack` is how far kernels may reach past a part's end."""

    def __init__(self, slack: int = 0) -> None:
        self._slack = slack
        self.size = 0

    def reserve(self, nbytes: int) -> int:
        offset = self.size
        if nbytes:
            self.size += round_up(nbytes + self._slack, CACHE_LINE)
        return offset
