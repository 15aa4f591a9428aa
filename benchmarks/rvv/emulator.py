"""Runs cases under QEMU 10 with its trace on. All native code outside the Python executable counts, libc included."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..cases import Case
from .model import Count
from .trace import counts

ROOT = Path(__file__).resolve().parents[2]
ABOVE_PYTHON = "0x10000000..0x7fffffffffffffff"  # Debian's python3 is not position-independent


def build() -> None:
    command = [str(ROOT / "ci/develop"), "--release", "riscv64"]  # asserts would be counted too
    subprocess.run(command, stdout=sys.stderr, check=True)


def guest_python(tier: str, vlen: int) -> tuple[list[str], dict[str, str]]:
    """Builds this checkout for riscv64, and gives the command and the environment that start Python with it."""
    build()
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONHASHSEED": "0"}
    environment.pop("LANEWISE_MAX_ISA", None)  # the host's cap; here the CPU sets the tier
    ask = [str(ROOT / "ci/qemu"), "--lenient", "--cpu", tier, "--vlen", str(vlen), "--print", "command"]
    return subprocess.check_output(ask, text=True, env=environment).splitlines(), environment


def count(cases: Sequence[Case], tier: str, vlen: int) -> Iterator[Count]:
    """In the order of `cases`, each labelled with its implementation."""
    (qemu, *options), environment = guest_python(tier, vlen)
    read_end, write_end = os.pipe()
    tracing = ["-d", "in_asm,exec,nochain,strace", "-dfilter", ABOVE_PYTHON, "-D", f"/dev/fd/{write_end}"]
    command = [qemu, *tracing, *options, "-m", f"{__package__}.guest"]
    with tempfile.TemporaryFile() as work:
        pickle.dump([(case, [array.tobytes() for array in case.arrays()[0]]) for case in cases], work)
        work.seek(0)
        guest = subprocess.Popen(command, stdin=work, env=environment, pass_fds=[write_end])
    os.close(write_end)
    with guest, open(read_end, errors="replace") as trace:
        yield from counts(trace, vlen)
    if guest.returncode:
        raise SystemExit(f"the guest ended with status {guest.returncode}")
