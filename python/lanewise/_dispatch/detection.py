"""Which tiers a CPU can run, as pure functions of what it and the kernel report."""

from collections.abc import Callable
from typing import NamedTuple

from lanewise._core.c import CpuFacts

X86_TIERS = ("avx2", "avx512")
RVV_TIERS = ("rvv", "rvv_zvfhmin", "rvv_zvfh")

_HWCAP_V = 1 << 21
_HWPROBE_V = 1 << 2
_HWPROBE_HALF_FLOATS = {"zvfh": 1 << 30, "zvfhmin": 1 << 31}
_VECTOR_CONTROL_OFF = 1
_XCR0_AVX = 0b110  # the lower and upper halves of the vectors
_XCR0_AVX512 = 0b1110_0000  # the masks, the vectors' further halves, and 16 more vectors

# (mvendorid, marchid)
_THEAD_RVV_0_7_1 = (0x5B7, 0)
_SPACEMIT_X60 = (0x710, 0x8000000058000001)


class Verdict(NamedTuple):
    features: tuple[str, ...]
    obstacles: dict[str, str | None]  # each vector tier of the architecture, slowest first: why it cannot run, or None
    vlen: int | None = None


def judge_x86(facts: CpuFacts) -> Verdict:
    for_avx2 = {
        "avx": facts.cpuid_1_ecx >> 28 & 1,
        "avx2": facts.cpuid_7_ebx >> 5 & 1,
        "f16c": facts.cpuid_1_ecx >> 29 & 1,
        "fma": facts.cpuid_1_ecx >> 12 & 1,
    }
    for_avx512 = {
        "avx512f": facts.cpuid_7_ebx >> 16 & 1,
        "avx512bw": facts.cpuid_7_ebx >> 30 & 1,
        "avx512dq": facts.cpuid_7_ebx >> 17 & 1,
        "avx512vl": facts.cpuid_7_ebx >> 31 & 1,
    }
    features = tuple(name for name, present in (for_avx2 | for_avx512).items() if present)
    avx2 = _x86_obstacle(for_avx2, facts.xcr0, _XCR0_AVX, "AVX")
    avx512 = avx2 or _x86_obstacle(for_avx512, facts.xcr0, _XCR0_AVX512, "AVX-512")
    obstacles = dict(zip(X86_TIERS, (avx2, avx512), strict=True))
    return Verdict(features, obstacles)


def _x86_obstacle(needed: dict[str, int], xcr0: int, state: int, registers: str) -> str | None:
    if missing := [name.upper() for name, present in needed.items() if not present]:
        return f"the CPU lacks {', '.join(missing)}"
    if xcr0 & state != state:
        return f"the operating system does not save the {registers} registers"
    return None


def judge_riscv(facts: CpuFacts, cpuinfo: str, probe_vector_bytes: Callable[[], int]) -> Verdict:
    """`probe_vector_bytes` executes a vector instruction, so it is called only once nothing else forbids one."""
    cores = _core_identities(facts, cpuinfo)
    if obstacle := _why_not_to_probe(facts, cpuinfo, cores):
        return Verdict((), dict.fromkeys(RVV_TIERS, obstacle))
    vector_bytes = probe_vector_bytes()
    if vector_bytes < 16:
        return Verdict((), dict.fromkeys(RVV_TIERS, "the vector unit is not RVV 1.0 with a VLEN of at least 128"))

    isa_lines = [line.lower().split("_") for line in cpuinfo_values(cpuinfo, "isa")]

    def reported(name: str) -> bool:
        on_every_core = bool(isa_lines) and all(name in tokens for tokens in isa_lines)
        return on_every_core or bool(facts.extensions & _HWPROBE_HALF_FLOATS[name])

    zvfh = reported("zvfh") or cores == {_SPACEMIT_X60}  # whose first vendor kernels report it nowhere
    zvfhmin = zvfh or reported("zvfhmin")
    features = tuple(name for name, present in (("v", True), ("zvfhmin", zvfhmin), ("zvfh", zvfh)) if present)
    obstacles = {
        "rvv": None,
        "rvv_zvfhmin": None if zvfhmin else "neither hwprobe nor /proc/cpuinfo reports Zvfhmin",
        "rvv_zvfh": None if zvfh else "neither hwprobe nor /proc/cpuinfo reports Zvfh",
    }
    return Verdict(features, obstacles, 8 * vector_bytes)


def _why_not_to_probe(facts: CpuFacts, cpuinfo: str, cores: set[tuple[int, int]]) -> str | None:
    if not facts.hwcap & _HWCAP_V:
        return "the kernel offers no vector extension (no V in AT_HWCAP)"
    if facts.vector_control >= 0 and facts.vector_control & 3 == _VECTOR_CONTROL_OFF:  # QEMU fails the call, with V
        return "vectors are switched off for this process (prctl, or the sysctl abi.riscv_v_default_allow)"
    if facts.has_hwprobe and not facts.extensions & _HWPROBE_V:
        return "hwprobe reports no RVV 1.0"
    if _THEAD_RVV_0_7_1 in cores or any(version.startswith("0.7") for version in cpuinfo_values(cpuinfo, "cpu-vector")):
        return "the vector unit is RVV 0.7.1, which cannot run RVV 1.0 code"
    return None


def _core_identities(facts: CpuFacts, cpuinfo: str) -> set[tuple[int, int]]:
    """Every (mvendorid, marchid) that hwprobe or cpuinfo names."""
    cores = {(facts.mvendorid, facts.marchid)} if facts.has_hwprobe else set()
    for vendor, architecture in zip(cpuinfo_values(cpuinfo, "mvendorid"), cpuinfo_values(cpuinfo, "marchid")):
        try:
            cores.add((int(vendor, 16), int(architecture, 16)))
        except ValueError:
            cores.add((-1, -1))  # as hwprobe says "unknown"
    return cores


def cpuinfo_values(cpuinfo: str, key: str) -> list[str]:
    """One for each core that reports the key."""
    fields = (line.partition(":") for line in cpuinfo.splitlines())
    return [value.strip() for name, _, value in fields if name.strip() == key]
