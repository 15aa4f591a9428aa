"""Weigh the riscv64 code that QEMU ran into slots.

`instructions` is exact. `slots` is a model of an in-order core, not a time: 1 for a scalar instruction, 1 per register
that a vector instruction works on (so a large LMUL is not free), twice that for segment access, 1 per element for
strided and indexed access, division and square root, and 2 x LMUL^2 for vrgather.vv and vcompress. It knows nothing of
caches or latency. The peers' recorded figures have the same weights, so a change to those voids them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

MEMORY = re.compile(r"v[ls](?P<how>s|[uo]x)?(?:seg(?P<fields>\d))?ei?(?P<width>\d+)(?:ff)?\.v")
WHOLE_REGISTERS = re.compile(r"v(?:l|s|mv)(\d)r")
PER_ELEMENT = ("vfdiv", "vfrdiv", "vfsqrt", "vdiv", "vrem", "vfredosum", "vfwredosum")
DOUBLE_WIDTH = ("vw", "vfw", "vnsr", "vnclip", "vfncvt")


class Block(NamedTuple):
    """Instructions that ran together. QEMU ends a block at each vsetvl, so they share one vector type."""

    address: int
    runs: int
    vtype: int
    instructions: Sequence[tuple[int, str]]  # encoding and mnemonic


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


def weigh(label: str, blocks: Iterable[Block], vlen: int) -> Count:
    instructions, cost = 0, defaultdict[str, float](float)
    for block in blocks:
        exponent, sew = block.vtype & 7, 8 << (block.vtype >> 3 & 7)
        lmul = 2.0 ** (exponent - 8 if exponent > 3 else exponent)
        instructions += block.runs * len(block.instructions)
        for encoding, printed in block.instructions:
            mnemonic = _with_fields(printed, encoding)
            cost[mnemonic if mnemonic.startswith("v") else "scalar"] += block.runs * slots(mnemonic, lmul, sew, vlen)
    return Count(label, instructions, round(sum(cost.values())), sorted(cost.items(), key=lambda item: -item[1]))
