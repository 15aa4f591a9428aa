"""The tier that docs/extending.md adds builds and is chosen, with no change but the one printed there."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import lanewise as lw
from support.processes import run_python

ROOT = Path(__file__).parents[2]


@pytest.fixture
def patched(tmp_path):
    for name in "ci", "csrc", "python", "tests/harness", "tests/pool_stress":
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    (patch,) = re.findall(r"```diff\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    subprocess.run(["git", "apply", "--unidiff-zero"], input=patch, text=True, cwd=tmp_path, check=True)
    return tmp_path


def test_the_example_touches_only_the_four_places(patched):
    files = [file.relative_to(patched) for file in patched.rglob("*") if file.is_file()]
    changed = {
        str(f) for f in files if not (ROOT / f).exists() or (ROOT / f).read_bytes() != (patched / f).read_bytes()
    }
    elsewhere = {name for name in changed if not name.startswith("csrc/kernels/erms/")}
    assert elsewhere == {"CMakeLists.txt", "csrc/kernels/tiers.c", "python/lanewise/_dispatch/detection.py"} != changed


@pytest.mark.slow
@pytest.mark.skipif(
    "avx2" not in lw.cpu().isas or "erms" not in Path("/proc/cpuinfo").read_text().split(), reason="needs AVX2 and ERMS"
)
def test_the_example_runs_the_calls_that_it_has_a_kernel_for(patched):
    subprocess.run([patched / "ci/develop", "--strict", "--tests"], check=True)
    subprocess.run([patched / "build/host/harness", "avx2", "erms"], check=True)
    code = """
        import numpy as np, lanewise as lw
        x = np.arange(9 * 40 * 64, dtype=np.float32).reshape(9, 40, 64)[:, :30]
        copy, pool = lw.plan(lw.reorder, x), lw.plan(lw.max_pool, x, 2, layout="hwc")
        with lw.max_isa("avx2"):
            capped = lw.plan(lw.reorder, x)
        print(lw.cpu().isa, copy.implementation, pool.isa, capped.isa, (copy(x) == x).all())
    """
    assert run_python(code, PYTHONPATH=str(patched / "python")) == "erms erms:move avx2 avx2 True"
