"""A loop's cycles in LLVM's model of the SpacemiT X60, an in-order core with VLEN 256. Every load hits the cache."""

import re
import subprocess
from collections.abc import Sequence

from .flow import Loop, has_target

CPU = "spacemit-x60"
_ITERATIONS = 100


def assembly(loop: Loop) -> str:
    """llvm-mca follows a vsetvli itself, but must be told the type on entry."""
    lines = []
    if entry := loop.types[0]:
        lines += [f"# LLVM-MCA-RISCV-LMUL {entry.lmul.upper()}", f"# LLVM-MCA-RISCV-SEW {entry.sew.upper()}"]
    for instruction in loop.body:
        is_jump = has_target(instruction) or instruction.mnemonic == "jal"
        operands = (*instruction.operands[:-1], ".") if is_jump else instruction.operands
        lines.append(f"{instruction.mnemonic} {', '.join(operands)}")
    return "\n".join(lines)


def cycles(loops: Sequence[Loop]) -> list[float]:
    """Of one iteration of each."""
    if not loops:
        return []
    regions = "".join(f"# LLVM-MCA-BEGIN\n{assembly(loop)}\n# LLVM-MCA-END\n" for loop in loops)
    command = ["llvm-mca-22", "-mtriple=riscv64", f"-mcpu={CPU}", f"-iterations={_ITERATIONS}"]
    views = ["-all-views=false", "-summary-view"]
    result = subprocess.run([*command, *views], input=regions, capture_output=True, text=True)
    totals = re.findall(r"Total Cycles:\s+(\d+)", result.stdout)
    if result.returncode or len(totals) != len(loops):
        raise SystemExit(f"llvm-mca timed {len(totals)} of {len(loops)} loops:\n{result.stderr}")
    return [int(total) / _ITERATIONS for total in totals]
