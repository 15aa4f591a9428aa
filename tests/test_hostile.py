"""Whatever the arguments, a call ends in a result or a clear error. support/hostile.py makes the calls."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from support import hostile


@pytest.mark.parametrize(
    ("first_seed", "count"),
    [(0, 2000), *(pytest.param(seed, 25_000, marks=pytest.mark.slow) for seed in range(2000, 102_000, 25_000))],
)
def test_hostile_calls(first_seed, count):
    code = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); from support.hostile import main; "
    code += f"sys.exit(main({first_seed}, {count}))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[done.stderr.rfind("seed ") :]


def test_only_the_librarys_own_errors_count_as_clear():
    with pytest.raises(hostile.Refused):
        hostile.attempt(lw.max_pool, np.ones(4, np.float32), 0, layout="w")
    with pytest.raises(AssertionError, match="ValueError"):
        hostile.attempt(lambda x: int(x), "x")
