"""Whatever the arguments, a call ends in a result or a clear error. support/hostile makes the calls."""

import inspect
import json
import os
import pkgutil
import subprocess
import sys
from enum import EnumMeta
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import lanewise as lw
from support.hostile import scenarios_of
from support.hostile.verdicts import Fault, Refused, attempt

slow, peers = pytest.mark.slow, pytest.mark.peers

# The module, the seed, and the number of calls.
QUICK = [("lanewise", 0, 1700), ("lanewise.ops", 0, 300), ("lanewise.onnx", 0, 500)]
LONG = [*(("lanewise", seed, 21_000) for seed in range(1, 5)), ("lanewise.ops", 1, 4000), ("lanewise.onnx", 1, 12_000)]
MODULES = ["lanewise", *(f"lanewise.{each.name}" for each in pkgutil.iter_modules(lw.__path__) if each.name[0] != "_")]


def public(holder):
    return {name: getattr(holder, name) for name in dir(holder) if not name.startswith("_")}


@pytest.mark.parametrize(
    ("module", "seed", "count"),
    [
        *QUICK,
        *(pytest.param(*run, marks=slow) for run in LONG),
        pytest.param("lanewise.torch", 0, 3000, marks=peers),
    ],
)
def test_hostile_calls(module, seed, count, tmp_path):
    """In an empty directory, because text may be taken for a path."""
    search = [str(Path(lw.__file__).resolve().parents[1]), str(Path(__file__).resolve().parents[1])]
    command = [sys.executable, "-m", "support.hostile", module, str(seed), str(count)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(search)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[max(done.stderr.rfind("\ncalling "), 0) :]

    outcomes = json.loads(done.stdout)
    faults = [each["fault"] for each in outcomes.values() if "fault" in each]
    assert not faults, "\n".join(faults)
    results, refusals = (sum(each.get(kind, 0) for each in outcomes.values()) for kind in ("results", "refusals"))
    assert results + refusals >= count
    assert min(results, refusals) > count / 20, "the calls are too wild or too tame"
    assert [name for name in scenarios_of(module) if not outcomes[name]] == []


@pytest.mark.parametrize("module", [pytest.param(name, marks=[peers] * ("torch" in name)) for name in MODULES])
def test_every_public_function_and_method_has_a_scenario(module):
    members = public(import_module(module))
    members = {name: each for name, each in members.items() if not isinstance(each, ModuleType | EnumMeta)}
    methods = [
        f"{name}.{method}"
        for name, each in members.items()
        if inspect.isclass(each)
        for method, value in public(each).items()
        if callable(value)
    ]
    assert {*members, *methods} == {name for name in scenarios_of(module) if "(" not in name}


def test_only_the_librarys_own_errors_count_as_clear():
    with pytest.raises(Refused):
        attempt(lw.max_pool, np.ones(4, np.float32), 0, layout="w")
    with pytest.raises(Fault, match="ValueError"):
        attempt(lambda x: int(x), "x")


def test_a_refusal_after_writing_to_out_is_a_fault():
    def late(out):
        out[...] = 1
        lw.set_num_threads(0)

    with pytest.raises(Fault, match="wrote to out"):
        attempt(late, out=np.zeros(1), names=["n"])
