"""The tiers this process can use, and the one in force."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from lanewise._core.arguments import shown
from lanewise._core.c import CpuFacts
from lanewise._core.target import Target, is_built, read_targets
from lanewise._dispatch.detection import RVV_TIERS, X86_TIERS, Verdict, judge_riscv, judge_x86
from lanewise._native import ffi, lib


@dataclass(frozen=True)
class Cpu:
    """What lanewise found on this machine.

    Attributes:
        arch: The architecture, such as "riscv64" or "x86_64".
        features: Those of the CPU's extensions that decide the tier.
        isa: The best usable tier.
        isas: Every usable tier, slowest first. LANEWISE_MAX_ISA shortens it; `max_isa` does not.
        vlen: The bits in an RVV register, or None without usable RVV.
    """

    arch: str
    features: tuple[str, ...]
    isa: str
    isas: tuple[str, ...]
    vlen: int | None


def cpu() -> Cpu:
    """Describe this machine's CPU and the tiers of kernels that it can run."""
    return _CPU


def max_isa(name: str) -> AbstractContextManager[None]:
    """Use no tier above `name` inside a `with` block, in this thread or task.

    The innermost block decides. None goes above the best usable tier, which LANEWISE_MAX_ISA can lower.
    """
    return in_force([TARGETS[tier] for tier in _up_to(name, "max_isa: name") if tier in TARGETS][-1])


def why_unusable(tier: str) -> str | None:
    """Why this process cannot use a tier of LADDER, or None if it can."""
    if obstacle := _VERDICT.obstacles.get(tier):
        return obstacle
    if not is_built(tier):
        return f"this build was compiled by {compiler()}; it takes GCC 14 or Clang 19 to build the RVV tiers"
    if tier not in _ALLOWED:
        return f"LANEWISE_MAX_ISA is {_ALLOWED[-1]}"
    return None


def compiler() -> str:
    """The compiler that built the kernels."""
    return str(ffi.string(lib.lw_compiler()).decode())


@contextmanager
def in_force(target: Target) -> Iterator[None]:
    token = _TARGET.set(target)
    try:
        yield
    finally:
        _TARGET.reset(token)


def _up_to(cap: object, argument: str) -> tuple[str, ...]:
    """This architecture's tiers that a cap allows."""
    choices = ", ".join(map(repr, LADDER))
    if not isinstance(cap, str):
        raise TypeError(f"{argument} must be a string, one of {choices}; got {type(cap).__name__}")
    name = cap.strip().lower()
    if name not in LADDER:
        foreign = ", a tier of another architecture" if name in (*X86_TIERS, *RVV_TIERS) else ""
        raise ValueError(f"{argument} must be one of {choices} on {_ARCH}; got {shown(cap)}{foreign}")
    return LADDER[: LADDER.index(name) + 1]


def cpuinfo() -> str:
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as file:
            return file.read()
    except OSError:  # a container without /proc
        return ""


def _examine(arch: str) -> Verdict:
    facts = CpuFacts.read(lib.lw_read_cpu_facts())
    if arch == "x86_64":
        return judge_x86(facts)
    if arch == "riscv64":
        return judge_riscv(facts, cpuinfo(), lib.lw_probe_vector_bytes)
    return Verdict((), {})


_ARCH = os.uname().machine
_VERDICT = _examine(_ARCH)
LADDER = ("portable", *_VERDICT.obstacles)  # this architecture's tiers, slowest first
_ALLOWED = _up_to(os.environ.get("LANEWISE_MAX_ISA", "").strip() or LADDER[-1], "LANEWISE_MAX_ISA")
_USABLE = tuple(tier for tier in LADDER if why_unusable(tier) is None)
_CPU = Cpu(_ARCH, _VERDICT.features, _USABLE[-1], _USABLE, _VERDICT.vlen)
TARGETS = read_targets(_USABLE)
_TARGET = ContextVar("lanewise_target", default=TARGETS[_CPU.isa])

current_target: Callable[[], Target] = _TARGET.get  # every call asks, so no Python frame stands in between
