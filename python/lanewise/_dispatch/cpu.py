"""The tiers this process can use, and the one in force."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

from lanewise._core.arguments import shown
from lanewise._dispatch.detection import Facts, Verdict, cpuinfo_values, judge_riscv, judge_x86
from lanewise._native import ffi, lib

TIERS = ("portable", "avx2", "rvv", "rvv_zvfhmin", "rvv_zvfh")  # indexed by `enum lw_tier`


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
    return _in_force([tier for tier in _up_to(name, "max_isa: name") if tier in _CPU.isas][-1])


def why_unusable(tier: str) -> str | None:
    """Why this process cannot use one of TIERS, or None if it can."""
    if tier not in LADDER:
        return f"it is not a tier of {_ARCH}"
    if obstacle := _VERDICT.obstacles.get(tier):
        return obstacle
    if not lib.lw_tier_built(TIERS.index(tier)):
        return f"this build was compiled by {compiler()}; it takes GCC 14 or Clang 19 to build the RVV tiers"
    if tier not in _ALLOWED:
        return f"LANEWISE_MAX_ISA is {_ALLOWED[-1]}"
    return None


def compiler() -> str:
    """The compiler that built the kernels."""
    return str(ffi.string(lib.lw_compiler()).decode())


@contextmanager
def _in_force(tier: str) -> Iterator[None]:
    token = _TIER.set(tier)
    try:
        yield
    finally:
        _TIER.reset(token)


def _up_to(cap: object, argument: str) -> tuple[str, ...]:
    """This architecture's tiers that a cap allows."""
    caps = (*LADDER, "avx512") if "avx2" in LADDER else LADDER
    choices = ", ".join(map(repr, caps))
    if not isinstance(cap, str):
        raise TypeError(f"{argument} must be a string, one of {choices}; got {type(cap).__name__}")
    name = cap.strip().lower()
    if name not in caps:
        foreign = ", a tier of another architecture" if name in (*TIERS, "avx512") else ""
        raise ValueError(f"{argument} must be one of {choices} on {_ARCH}; got {shown(cap)}{foreign}")
    return LADDER[: caps.index(name) + 1]


def cpuinfo() -> str:
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as file:
            return file.read()
    except OSError:  # a container without /proc
        return ""


@cache
def gains_by_streaming() -> bool:
    """Whether one core writes memory faster past its caches. AMD's do; a Xeon's takes half as long again."""
    return "AuthenticAMD" in cpuinfo_values(cpuinfo(), "vendor_id")


def _examine(arch: str) -> Verdict:
    raw = lib.lw_read_cpu_facts()
    facts = Facts(*(getattr(raw, field) for field in Facts._fields))
    if arch == "x86_64":
        return judge_x86(facts)
    if arch == "riscv64":
        return judge_riscv(facts, cpuinfo(), lib.lw_probe_vector_bytes)
    return Verdict((), {})


_ARCH = os.uname().machine
_VERDICT = _examine(_ARCH)
LADDER = ("portable", *_VERDICT.obstacles)
_ALLOWED = _up_to(os.environ.get("LANEWISE_MAX_ISA", "").strip() or LADDER[-1], "LANEWISE_MAX_ISA")
_USABLE = tuple(tier for tier in LADDER if why_unusable(tier) is None)
_CPU = Cpu(_ARCH, _VERDICT.features, _USABLE[-1], _USABLE, _VERDICT.vlen)
_TIER = ContextVar("lanewise_tier", default=_CPU.isa)

current_isa: Callable[[], str] = _TIER.get  # the tier in force; every call asks, so no Python frame stands in between
