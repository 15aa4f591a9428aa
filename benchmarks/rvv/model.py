"""Weigh QEMU's trace of riscv64 code into slots.

`instructions` is exact. `slots` is a model of an in-order core, not a time: 1 for a scalar instruction, 1 per register
that a vector instruction works on (so a large LMUL is not free), twice that for segment access, 1 per element for
strided and indexed access, division and square root, and 2 x LMUL^2 for vrgather.vv and vcompress. It knows nothing of
caches or latency. oneDNN's recorded figures have the same weights, so a change to those voids them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MEMORY = re.compile(r"v[ls](?P<how>s|[uo]x)?(?:seg(?P<fields>\d))?ei?(?P<width>\d+)(?:ff)?\.v")
WHOLE_REGISTERS = re.compile(r"v(?:l|s|mv)(\d)r")
PER_ELEMENT = ("vfdiv", "vfrdiv", "vfsqrt", "vdiv", "vrem", "vfredosum", "vfwredosum")
DOUBLE_WIDTH = ("vw", "vfw", "vnsr", "vnclip", "vfncvt")
MARK = re.compile(r'faccessat2?\(\w+,"([<>])([^"]*)"')


class Count(NamedTuple):
    label: str
    instructions: int
    slots: int
    costliest: list[tuple[str, float]]  # slots by mnemonic, descending


def slots(mnemonic: str, lmul: float, sew: int, vlen: int) -> float:
    if not mnemonic.startswith("v") or mnemonic.startswith("vset"):
        return 1
    elements = vlen * lmul / sew
    if whole := WHOLE_REGISTERS.match(mnemonic):
        return int(whole[1])
    if access := MEMORY.fullmatch(mnemonic):
        fields = int(access["fields"] or 1)
        if access["how"]:
            return elements * fields
        return max(1, lmul * int(access["width"]) / sew) * (2 * fields if fields > 1 else 1)
    if mnemonic.startswith(PER_ELEMENT):
        return elements
    if mnemonic in ("vrgather.vv", "vrgatherei16.vv", "vcompress.vm"):
        return 2 * max(1, lmul) ** 2
    if mnemonic.endswith((".mm", ".m", ".x.s", ".s.x", ".f.s", ".s.f")):
        return 1
    return max(1, lmul * (2 if mnemonic.startswith(DOUBLE_WIDTH) else 1))


def _with_fields(mnemonic: str, encoding: int) -> str:
    """QEMU prints a segment access as a plain one; the encoding's top three bits give its fields."""
    access, fields = MEMORY.fullmatch(mnemonic), (encoding >> 29) + 1
    if not access or access["fields"] or fields == 1:
        return mnemonic
    start = access.end("how") if access["how"] else 2
    return f"{mnemonic[:start]}seg{fields}{mnemonic[start:]}"


def _weigh(label: str, runs: Counter[tuple[int, str]], blocks: dict[int, list[str]], vlen: int) -> Count:
    instructions, cost = 0, defaultdict[str, float](float)
    for (pc, flags), times in runs.items():
        state = int(flags, 16)  # QEMU ends a block at each vsetvl and keeps LMUL and SEW in its flags
        exponent, sew = state >> 7 & 7, 8 << (state >> 10 & 7)
        lmul = 2.0 ** (exponent - 8 if exponent > 3 else exponent)
        instructions += times * len(blocks[pc])
        for mnemonic in blocks[pc]:
            cost[mnemonic if mnemonic.startswith("v") else "scalar"] += times * slots(mnemonic, lmul, sew, vlen)
    return Count(label, instructions, round(sum(cost.values())), sorted(cost.items(), key=lambda item: -item[1]))


def counts(trace: Iterable[str], vlen: int) -> Iterator[Count]:
    """A count for each region that the guest put between `os.access("<" + label, 0)` and `os.access(">", 0)`."""
    blocks: dict[int, list[str]] = {}
    block: list[str] | None = None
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
                block = blocks[int(address[:-1], 16)] = []
            block.append(_with_fields(mnemonic, int(encoding, 16)))
        elif mark := MARK.search(line):
            if mark[1] == ">":
                yield _weigh(label, runs, blocks, vlen)
            label, runs = mark[2], Counter()
