"""The functions of the riscv64 release build, by source file."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..emulator import ROOT

_KERNELS = ROOT / "csrc/kernels"
_FUNCTION = re.compile(r"[0-9a-f]+ <(.+)>:")
_INSTRUCTION = re.compile(r"\s*([0-9a-f]+):\s+(\S+)\s*([^<]*)")


class Instruction(NamedTuple):
    address: int
    mnemonic: str
    operands: tuple[str, ...]


class Function(NamedTuple):
    source: str  # under csrc/kernels
    name: str
    code: list[Instruction]


def objects() -> dict[str, Path]:
    """Those of the RVV tiers, by their source."""
    commands = json.loads((ROOT / "build/riscv64-release/compile_commands.json").read_text())
    sources = {Path(command["file"]): Path(command["directory"], command["output"]) for command in commands}
    kernels = {str(file.relative_to(_KERNELS)): built for file, built in sources.items() if _KERNELS in file.parents}
    return {source: built for source, built in kernels.items() if source.startswith("rvv")}


def parse(source: str, listing: str) -> Iterator[Function]:
    for text in listing.split("\n\n"):
        title, *lines = text.strip().splitlines() or [""]
        if function := _FUNCTION.fullmatch(title):
            found = (match.groups() for match in map(_INSTRUCTION.match, lines) if match)
            code = [Instruction(int(at, 16), name, tuple(rest.replace(",", " ").split())) for at, name, rest in found]
            yield Function(source, function[1], code)


def functions(source: str, built: Path) -> Iterator[Function]:
    """The object is linked alone, since until then its branches have no targets."""
    with tempfile.NamedTemporaryFile() as linked:
        subprocess.run(["ld.lld-19", "-shared", "--discard-locals", built, "-o", linked.name], check=True)
        command = ["llvm-objdump-22", "--disassemble", "--section=.text", "--no-show-raw-insn", linked.name]
        return parse(source, subprocess.check_output(command, text=True))
