"""Names the code at an address of the guest: a function of lanewise, or else a library."""

import subprocess
from bisect import bisect
from pathlib import Path


def _functions(library: str) -> list[tuple[int, str]]:
    listing = subprocess.check_output(["nm", "--defined-only", library], text=True)
    symbols = (line.split(maxsplit=2) for line in listing.splitlines())
    return [(int(offset, 16), name) for offset, kind, name in symbols if kind in "tT" and name[0] not in ".$"]


class Places:
    def __init__(self, maps: str) -> None:
        """`maps` is the guest's /proc/self/maps."""
        bases: dict[str, int] = {}
        for fields in map(str.split, maps.splitlines()):
            if len(fields) > 5:
                bases.setdefault(" ".join(fields[5:]), int(fields[0].partition("-")[0], 16))
        self._starts = [(base, Path(library).name) for library, base in bases.items()]
        for library, base in bases.items():
            if Path(library).match("lanewise/_native*.so"):
                self._starts += [(base + offset, name) for offset, name in _functions(library)]
        self._starts.sort()

    def __getitem__(self, address: int) -> str:
        return self._starts[bisect(self._starts, address, key=lambda start: start[0]) - 1][1]
