"""A tier, as lowering sees it: which kernels it has, and how it is tuned."""

from dataclasses import dataclass
from typing import Any

from lanewise._core import c
from lanewise._native import ffi, lib


@dataclass(frozen=True, eq=False)
class Target:
    """Lowering asks what it offers, never what it is called. Slots are named by `c.SLOTS`."""

    name: str
    parent: "Target | None"  # None for plain C
    tuning: c.Tuning
    own_slots: frozenset[str]  # those in which it has replaced its parent's kernel
    table: Any = ffi.NULL  # its `lw_kernels`

    def has(self, *slots: str) -> bool:
        """Whether it has a vector kernel, its own or inherited, in any of the slots. Plain C has none."""
        return self.parent is not None and (not self.own_slots.isdisjoint(slots) or self.parent.has(*slots))


def is_built(name: str) -> bool:
    return bool(lib.lw_find_tier(name.encode()))


def read_targets(names: tuple[str, ...]) -> dict[str, Target]:
    """From the tables of tiers that this CPU can run. Each comes after its parent."""
    targets: dict[str, Target] = {}
    for name in names:
        tier = lib.lw_find_tier(name.encode())
        table = lib.lw_new_kernels(tier)
        if not table:
            raise MemoryError
        parent = targets[ffi.string(tier.parent.name).decode()] if tier.parent else None
        replaced = _kernels(table) - _kernels(parent.table) if parent else set()
        tuning = c.Tuning.read(lib.lw_tuning_of(tier))
        targets[name] = Target(name, parent, tuning, frozenset(slot for slot, _ in replaced), table)
    return targets


def _kernels(table: Any) -> set[tuple[str, int]]:
    """Each slot, with the address of its kernel."""
    return set(zip(c.SLOTS_IN_ORDER, ffi.unpack(ffi.cast("uintptr_t *", table), len(c.SLOTS_IN_ORDER))))
