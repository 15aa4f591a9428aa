"""Runs workloads under QEMU with the plugin. All native code outside the Python executable counts, libc included."""

import os
import pickle
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...networks import Network
from ...tensors import Array
from ..emulator import guest_python
from ..model import Block, Count, weigh
from .places import Places
from .workloads import Workload

SLOTS_PER_MISS = 16  # a K1 core reads memory at about 4 bytes a cycle


class Counted(NamedTuple):
    total: Count
    cost: int | None  # the slots and the misses of L2, if caches were modelled
    by_place: list[Count]  # each labelled with a function or a library, the costliest first
    result: Array | None  # a network's


def _block(line: str) -> Block:
    address, runs, vtype, *code = line.split()
    instructions = [(int(encoding, 16), mnemonic) for encoding, mnemonic in (item.split(":") for item in code)]
    if any(mnemonic == "vsetvl" for _, mnemonic in instructions):
        raise SystemExit("vsetvl ran, which keeps its type in a register, where the plugin cannot see it")
    return Block(int(address), int(runs), int(vtype), instructions)


def _regions(report: Iterable[str]) -> Iterator[tuple[str, list[Block], int]]:
    """Each one's label, blocks and misses. plugin.c describes the report."""
    label, blocks = "", list[Block]()
    for line in report:
        if line.startswith("<"):
            label, blocks = line[1:].strip(), []
        elif line.startswith(">"):
            yield label, blocks, int(line[1:])
        else:
            blocks.append(_block(line))


def _by_place(blocks: Iterable[Block], places: Places, vlen: int) -> list[Count]:
    grouped = defaultdict[str, list[Block]](list)
    for block in blocks:
        grouped[places[block.address]].append(block)
    return sorted((weigh(place, group, vlen) for place, group in grouped.items()), key=lambda count: -count.slots)


def count(workloads: Sequence[Workload], tier: str, vlen: int, precision: str, caches: bool) -> Iterator[Counted]:
    """In the order of `workloads`."""
    built = subprocess.check_output([Path(__file__).with_name("build")], text=True).strip()
    (_, *options), environment = guest_python(tier, vlen)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "workloads").write_bytes(pickle.dumps(list(workloads)))
        for workload in workloads:
            if isinstance(workload, Network):
                (folder / f"{workload.name}.onnx").symlink_to(
                    workload.file()
                )  # the guest can neither export nor find it
                np.save(folder / f"{workload.name}.input.npy", workload.input())
        read_end, write_end = os.pipe()
        plugin = f"{built}/plugin.so,out=/dev/fd/{write_end},cache={'on' if caches else 'off'}"
        command = [f"{built}/qemu-riscv64", "-plugin", plugin, *options, "-m", f"{__package__}.guest", name, precision]
        guest = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, env=environment, pass_fds=[write_end])
        os.close(write_end)
        with guest, open(read_end, errors="replace") as report:
            for (label, blocks, misses), workload in zip(_regions(report), workloads):
                total = weigh(label, blocks, vlen)
                counted = Counted(
                    total=total,
                    cost=total.slots + SLOTS_PER_MISS * misses if caches else None,
                    by_place=_by_place(blocks, Places((folder / "maps").read_text()), vlen),
                    result=np.load(folder / f"{workload.name}.result.npy") if isinstance(workload, Network) else None,
                )
                guest.stdin.write(b"\n")
                yield counted
    if guest.returncode:
        raise SystemExit(f"the guest ended with status {guest.returncode}")
