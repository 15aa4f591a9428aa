"""Reads QEMU's trace of the blocks that it translates and runs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from .model import Block, Count, weigh

MARK = re.compile(r'faccessat2?\(\w+,"([<>])([^"]*)"')


def _vtype(flags: str) -> int:
    """QEMU keeps LMUL and SEW in a block's flags."""
    return int(flags, 16) >> 7 & 0x3F


def counts(trace: Iterable[str], vlen: int) -> Iterator[Count]:
    """A count for each region that the guest put between `os.access("<" + label, 0)` and `os.access(">", 0)`."""
    code: dict[int, list[tuple[int, str]]] = {}
    block: list[tuple[int, str]] | None = None
    label, runs = "", Counter[tuple[int, str]]()
    for line in trace:
        if line.startswith("Trace"):
            if label:
                _, pc, flags, _ = line.split("/", 3)
                runs[int(pc, 16), flags] += 1
        elif line.startswith("IN:"):
            block = None
        elif line.startswith("0x"):
            address, encoding, mnemonic, *_ = line.split()
            if block is None:
                block = code[int(address[:-1], 16)] = []
            block.append((int(encoding, 16), mnemonic))
        elif mark := MARK.search(line):
            if mark[1] == ">":
                blocks = (Block(pc, times, _vtype(flags), code[pc]) for (pc, flags), times in runs.items())
                yield weigh(label, blocks, vlen)
            label, runs = mark[2], Counter()
