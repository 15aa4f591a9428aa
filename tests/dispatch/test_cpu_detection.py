"""Which tier each kind of machine gets. A wrong answer here is a crash on somebody's board."""

from pathlib import Path

import pytest

import lanewise as lw
from lanewise._core.c import CpuFacts
from lanewise._dispatch.cpu import LADDER, current_target, why_unusable
from lanewise._dispatch.detection import RVV_TIERS, judge_riscv, judge_x86

HWCAP_GC = 0x112D
HWCAP_GCV = HWCAP_GC | 1 << 21
V, ZFH, ZFHMIN, ZVFH, ZVFHMIN = (1 << bit for bit in (2, 27, 28, 30, 31))
FAILED, OFF, ON = -1, 1, 2
THEAD = {"mvendorid": 0x5B7, "marchid": 0}
X60 = {"mvendorid": 0x710, "marchid": 0x8000000058000001}
K1_ISA = "rv64imafdcv_sscofpmf_sstc_svpbmt_zicbom_zicboz_zicbop_zihintpause"
NO_FACTS = CpuFacts(*[0] * len(CpuFacts._fields))._replace(vector_control=FAILED)
TRAPS = None  # in place of what the probe would return: executing it kills the process


def cpuinfo(*isas, **fields):
    rest = "".join(
        f"{name.replace('_', '-')}\t: {hex(value) if isinstance(value, int) else value}\n"
        for name, value in fields.items()
    )
    return "".join(f"processor\t: {n}\nisa\t\t: {isa}\nmmu\t\t: sv39\n{rest}\n" for n, isa in enumerate(isas))


def with_hwprobe(extensions, hwcap=HWCAP_GCV, vector_control=ON, **identity):
    return NO_FACTS._replace(
        hwcap=hwcap, vector_control=vector_control, has_hwprobe=True, extensions=extensions, **identity
    )


OLD_KERNEL = NO_FACTS._replace(hwcap=HWCAP_GCV, vector_control=FAILED)

# facts, cpuinfo, what the probe returns, and part of the reason given
WITHOUT_RVV = {
    "JH7110": (with_hwprobe(0, HWCAP_GC, FAILED), cpuinfo("rv64imafdc_zba_zbb"), TRAPS, "AT_HWCAP"),
    "off by sysctl": (with_hwprobe(V | ZVFH, HWCAP_GC, OFF, **X60), cpuinfo("rv64imafdcv_zvfh"), TRAPS, "AT_HWCAP"),
    "off by prctl": (with_hwprobe(V | ZVFH, vector_control=OFF), "", TRAPS, "switched off"),
    "off, on after exec": (with_hwprobe(V, vector_control=OFF | ON << 2), "", TRAPS, "switched off"),
    "hwprobe denies V": (with_hwprobe(ZFH), cpuinfo("rv64imafdcv"), TRAPS, "hwprobe"),
    "TH1520, by version": (OLD_KERNEL, cpuinfo("rv64imafdcvsu", cpu_vector="0.7.1"), TRAPS, "0.7.1"),
    "SG2042, by cpuinfo's identity": (OLD_KERNEL, cpuinfo("rv64imafdcv", **THEAD), TRAPS, "0.7.1"),
    "SG2042, by hwprobe's identity": (with_hwprobe(V, **THEAD), "", TRAPS, "0.7.1"),
    "D1, by the probe alone": (OLD_KERNEL, cpuinfo("rv64imafdcvu"), 0, "not RVV 1.0"),
    "VLEN 64": (with_hwprobe(V | ZVFH), "", 8, "at least 128"),
}

# facts, cpuinfo, VLEN and the tier
WITH_RVV = {
    "K1, vendor 6.1": (OLD_KERNEL, cpuinfo(*[K1_ISA] * 8, **X60), 256, "rvv_zvfh"),
    "K1, vendor 6.6": (with_hwprobe(V), cpuinfo(*["rv64imafdcv_zfh_zvfh_zvfhmin_sstc"] * 8), 256, "rvv_zvfh"),
    "K1, by hwprobe's identity": (with_hwprobe(V, **X60), "", 256, "rvv_zvfh"),
    "another SpacemiT core": (OLD_KERNEL, cpuinfo(K1_ISA, mvendorid=0x710, marchid=2), 256, "rvv"),
    "K3": (with_hwprobe(V | ZVFH | ZVFHMIN), cpuinfo(*["rv64imafdcvh_zvfh_zvfhmin"] * 16), 256, "rvv_zvfh"),
    "K3, on its wide cores": (with_hwprobe(V | ZVFH), "", 1024, "rvv_zvfh"),
    "K230, old kernel": (OLD_KERNEL, cpuinfo("rv64imafdcvxthead"), 128, "rvv"),
    "T-Head with RVV 1.0": (with_hwprobe(V | ZVFH, mvendorid=0x5B7, marchid=0x80000000090C0D00), "", 128, "rvv_zvfh"),
    "QEMU": (with_hwprobe(V, vector_control=FAILED), "", 128, "rvv"),
    "on, off after exec": (with_hwprobe(V, vector_control=ON | OFF << 2), "", 128, "rvv"),
    "RVA23 without Zvfh": (with_hwprobe(V | ZVFHMIN), "", 128, "rvv_zvfhmin"),
    "scalar float16 only": (with_hwprobe(V | ZFH | ZFHMIN), cpuinfo("rv64imafdcv_zfh_zfhmin"), 128, "rvv"),
    "zvfh is a prefix of zvfhmin": (OLD_KERNEL, cpuinfo("rv64imafdcv_zvfhmin"), 128, "rvv_zvfhmin"),
    "Zvfh on only some cores": (OLD_KERNEL, cpuinfo("rv64imafdcv_zvfh", "rv64imafdcv"), 128, "rvv"),
    "Zvfh on only this hart": (OLD_KERNEL, cpuinfo("rv64imafdcv", **{"hart isa": "rv64imafdcv_zvfh"}), 128, "rvv"),
    "no /proc": (OLD_KERNEL, "", 128, "rvv"),
    "unreadable identity": (OLD_KERNEL, cpuinfo("rv64imafdcv", mvendorid="?", marchid="?"), 128, "rvv"),
}


@pytest.mark.parametrize("machine", WITHOUT_RVV)
def test_riscv_machines_that_must_not_run_rvv(machine):
    facts, text, vector_bytes, reason = WITHOUT_RVV[machine]

    def probe():
        assert vector_bytes is not TRAPS, "executed a vector instruction"
        return vector_bytes

    verdict = judge_riscv(facts, text, probe)
    assert verdict.vlen is None
    assert [reason in verdict.obstacles[tier] for tier in RVV_TIERS] == [True] * 3


@pytest.mark.parametrize("machine", WITH_RVV)
def test_riscv_machines_that_run_rvv(machine):
    facts, text, vlen, best = WITH_RVV[machine]
    verdict = judge_riscv(facts, text, lambda: vlen // 8)
    usable = tuple(tier for tier, obstacle in verdict.obstacles.items() if obstacle is None)
    assert (usable, verdict.vlen) == (RVV_TIERS[: RVV_TIERS.index(best) + 1], vlen)


HASWELL = NO_FACTS._replace(cpuid_1_ecx=0x7FFAFBFF, cpuid_7_ebx=0x27AB, xcr0=0b111)


@pytest.mark.parametrize(
    ("facts", "obstacle"),
    [
        (HASWELL, None),
        (NO_FACTS._replace(cpuid_1_ecx=0x0098E3BD), "the CPU lacks AVX, AVX2, F16C, FMA"),
        (HASWELL._replace(cpuid_7_ebx=0x281), "the CPU lacks AVX2"),
        (HASWELL._replace(cpuid_1_ecx=0x7FFAEBFF), "the CPU lacks FMA"),
        (HASWELL._replace(cpuid_1_ecx=0x5FFAFBFF), "the CPU lacks F16C"),
        (HASWELL._replace(xcr0=0b011), "the operating system does not save the AVX registers"),
        (HASWELL._replace(xcr0=0), "the operating system does not save the AVX registers"),
    ],
)
def test_x86_machines(facts, obstacle):
    assert judge_x86(facts).obstacles["avx2"] == obstacle


SKYLAKE_X = HASWELL._replace(cpuid_7_ebx=0xD39FFFFB, xcr0=0xE7)
AVX512_BITS = {"AVX512F": 16, "AVX512DQ": 17, "AVX512BW": 30, "AVX512VL": 31}
UNSAVED = "the operating system does not save the AVX-512 registers"


@pytest.mark.parametrize(
    ("facts", "obstacle"),
    [
        (SKYLAKE_X, None),
        (SKYLAKE_X._replace(xcr0=0x602E7), None),
        (HASWELL, "the CPU lacks AVX512F, AVX512BW, AVX512DQ, AVX512VL"),
        (SKYLAKE_X._replace(cpuid_7_ebx=0x1C0D23AB), "the CPU lacks AVX512BW, AVX512DQ, AVX512VL"),  # Xeon Phi
        *(
            (SKYLAKE_X._replace(cpuid_7_ebx=SKYLAKE_X.cpuid_7_ebx ^ 1 << bit), f"the CPU lacks {name}")
            for name, bit in AVX512_BITS.items()
        ),
        *((SKYLAKE_X._replace(xcr0=xcr0), UNSAVED) for xcr0 in (0x07, 0xC7, 0xA7, 0x67)),
    ],
)
def test_avx512_on_machines_with_avx2(facts, obstacle):
    assert list(judge_x86(facts).obstacles.items()) == [("avx2", None), ("avx512", obstacle)]


@pytest.mark.parametrize("change", [{"cpuid_1_ecx": 0x7FFAEBFF}, {"cpuid_7_ebx": 0xD39FFFDB}, {"xcr0": 0xE3}], ids=str)
def test_avx512_needs_all_that_avx2_does(change):
    """It inherits the kernels of that tier, and a hypervisor may hide any one feature."""
    obstacles = judge_x86(SKYLAKE_X._replace(**change)).obstacles
    assert obstacles["avx512"] == obstacles["avx2"] is not None


@pytest.mark.skipif(lw.cpu().arch != "x86_64", reason="needs x86")
def test_this_machine_agrees_with_the_kernel():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    assert set(lw.cpu().features) == flags & {"avx", "avx2", "f16c", "fma", *map(str.lower, AVX512_BITS)}


@pytest.mark.emulated
def test_the_description_is_consistent():
    cpu = lw.cpu()
    assert (cpu.isas[0], cpu.isas[-1], current_target().name) == ("portable", cpu.isa, cpu.isa)
    assert cpu.isas == tuple(tier for tier in LADDER if why_unusable(tier) is None)
    assert (cpu.vlen is not None) == ("v" in cpu.features)
