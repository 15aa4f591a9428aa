"""`python -m lanewise`."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import lanewise as lw
from lanewise._command import bench, cases, check, main
from lanewise._core.c import SLOTS, SLOTS_IN_ORDER, PassKernel
from lanewise._dispatch.cpu import TARGETS
from lanewise._native import ffi, lib
from support.primitives import PRIMITIVES
from support.targets import base_of

OPTIONAL = ("ml_dtypes", "threadpoolctl", "onnx", "torch", "pytest", "hypothesis")
# Each pass on the first tier that runs it. Plain C leaves some to the tiers that have a vector kernel.
SHORTCUTS = PassKernel.QUANTIZE, PassKernel.ADD_BYTES, PassKernel.EXTREME_F16, PassKernel.WEIGHTED_SUM
OPTIONAL_PASSES = *SHORTCUTS, PassKernel.BINARY_F16
PASSES = [("portable", kernel) for kernel in PassKernel if kernel not in (PassKernel.MOVE, *OPTIONAL_PASSES)] + [
    (name, kernel) for name in TARGETS for kernel in OPTIONAL_PASSES if SLOTS.passes[kernel] in TARGETS[name].own_slots
]


def command(*arguments, prelude="", **environment):
    code = f"import runpy, sys\n{prelude}\nrunpy.run_module('lanewise', run_name='__main__')"
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], env=os.environ | environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("arguments", [[], ["test"], ["check", "--json"]], ids=str)
def test_usage(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert "usage: python -m lanewise" in capsys.readouterr().err


def test_info_says_why_each_higher_tier_is_off():
    report = command("info", LANEWISE_MAX_ISA="portable").stdout
    lines = dict(line.split(maxsplit=1) for line in report.splitlines())
    assert (lines["lanewise"], lines["tier"], lines["portable"]) == (lw.__version__, "portable", "usable")
    assert all(lines[tier] == "off: LANEWISE_MAX_ISA is portable" for tier in lw.cpu().isas[1:])


def test_check_passes_with_only_the_run_time_dependencies():
    done = command("check", prelude=f"sys.modules.update(dict.fromkeys({OPTIONAL}))")
    assert done.returncode == 0, done.stdout + done.stderr
    assert ", ".join(lw.cpu().isas) in done.stdout


def test_check_covers_every_primitive():
    checked = {case.function for family in cases.FAMILIES.values() for case in family()}
    assert checked == {*PRIMITIVES, "crop_resize", "resize_argmax"}


def test_check_fails_on_a_planted_fault():
    """The vector tiers' gelu becomes the tanh approximation, which is wrong by less than 0.001."""
    heirs = [tier for tier in lw.cpu().isas if base_of(tier) == base_of(lw.cpu().isa)]
    prelude = f"""
from lanewise._dispatch.cpu import TARGETS, ffi, lib
for tier in {heirs}:
    passes = ffi.cast("void **", TARGETS[tier].table)
    passes[lib.LW_PASS_GELU] = passes[lib.LW_PASS_GELU_TANH]
"""
    done = command("check", prelude=prelude)
    assert done.returncode == 1
    failures = [line for line in done.stdout.splitlines() if "values differ" in line]
    assert all("gelu" in failure for failure in failures)
    assert [failure.split(":")[0].strip() for failure in failures] == heirs


@pytest.mark.parametrize(("owner", "slot"), PASSES, ids=lambda value: getattr(value, "name", value))
def test_check_notices_a_pass_that_does_nothing(owner, slot):
    passes = ffi.cast("void **", TARGETS[owner].table)
    problems = (case for family in ("post-ops", "element-wise") for case in cases.FAMILIES[family]())
    kernel, passes[slot] = passes[slot], ffi.cast("void *", ffi.addressof(lib, "lw_get_num_threads"))
    try:
        assert any(check.failures(case) for case in problems)
    finally:
        passes[slot] = kernel


@pytest.mark.parametrize(
    ("owner", "slot"),
    [
        (name, slot)
        for name, target in TARGETS.items()
        for slot in SLOTS_IN_ORDER
        if slot.startswith("product.") and (slot in target.own_slots or not target.parent)
    ],
)
def test_check_notices_a_product_kernel_that_does_nothing(owner, slot):
    table, index = ffi.cast("void **", TARGETS[owner].table), SLOTS_IN_ORDER.index(slot)
    kernel, table[index] = table[index], ffi.cast("void *", ffi.addressof(lib, "lw_get_num_threads"))
    try:
        assert any(check.failures(case) for case in cases.FAMILIES["products"]())
    finally:
        table[index] = kernel


def test_bench_times_every_tier_and_restores_the_thread_count(monkeypatch, capsys):
    monkeypatch.setattr(bench, "SECONDS_PER_TIMING", 0)
    monkeypatch.setattr(bench, "NETWORK_SIDE", 16)
    threads = lw.get_num_threads()
    assert main(["bench", "--json"]) == 0
    printed = capsys.readouterr()
    report = json.loads(printed.out)
    assert report["machine"]["tier"] == lw.cpu().isa
    for row in report["results"]:
        assert row["name"] in printed.err
        assert all(row["microseconds"][name] > 0 for name in (*lw.cpu().isas, "copy"))
    assert lw.get_num_threads() == threads
    assert main(["bench"]) == 0
    table = capsys.readouterr().out
    assert all(row["name"] in table for row in report["results"])
    assert [row["precision"] for row in report["network"]] == ["float32", "float16"]
    for row in report["network"]:
        assert f"precision {row['precision']}, GFLOP/s" in table
        rates = {tier: 2e-3 * row["multiply_adds"] / row["microseconds"][tier] for tier in lw.cpu().isas}
        assert row["gflops"] == pytest.approx(rates, rel=0.01)


def test_bench_gives_numpy_the_same_work():
    for job in bench.jobs():
        if job.numpy:
            np.testing.assert_allclose(job.ours(*job.sources), job.numpy(*job.sources), rtol=1e-3, atol=1e-5)
