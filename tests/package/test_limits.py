"""Input past a limit is refused at once, memory may run out, and the largest and longest uses work."""

import re
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise._core import limits as limits
from support.processes import run_python

CAPPED = f"""
import sys, time, numpy as np, lanewise as lw
sys.path.append({str(Path(__file__).parents[1])!r})
from lanewise import ops
from lanewise._core.limits import *
from support.processes import cap_memory
ones = lambda *shape: np.broadcast_to(np.float32(1), shape)
"""
# For each limit, calls that go just past it.
PAST = {
    "MAX_RANK": ["lw.Spec((1,) * (MAX_RANK + 1), 'f4')", "lw.reorder(np.ones((1,) * (MAX_RANK + 1), 'f4'))"],
    "MAX_ELEMENTS": [
        "lw.reorder(ones(MAX_ELEMENTS + 1))",
        "lw.binary('add', ones(2**22, 1), ones(2**22 + 1))",
        "lw.resize(ones(2, 2), 2**22 + 1, layout='hw')",
        "lw.adaptive_avg_pool(ones(2, 2), 2**22 + 1, layout='hw')",
        "lw.resize_backward(ones(2, 2), (2**22 + 1,) * 2, layout='hw')",
        "lw.conv(ones(2, 2), ones(1, 1, 1, 1), padding=2**21, layout='hw')",
        "lw.matmul(ones(2**22, 1), ones(1, 2**22 + 1))",
    ],
    "MAX_SPAN": ["lw.Spec(2, 'f4', [MAX_SPAN + 4])"],
    "MAX_POST_OPS": ["lw.eltwise(ones(2), [ops.relu()] * (MAX_POST_OPS + 1))"],
    "MAX_SUMMANDS": ["lw.weighted_sum([ones(2)] * (MAX_SUMMANDS + 1))"],
    "MAX_POOLED_AXIS": [
        "lw.max_pool(ones(MAX_POOLED_AXIS + 1), 2, layout='w')",
        "lw.max_pool(ones(4), MAX_POOLED_AXIS + 1, padding='same', layout='w')",
        "lw.avg_pool(ones(4), 2, MAX_POOLED_AXIS + 1, layout='w')",
        "lw.avg_pool(ones(4), 2, padding=MAX_POOLED_AXIS + 1, layout='w')",
        "lw.adaptive_max_pool(ones(4), MAX_POOLED_AXIS + 1, layout='w')",
        "lw.conv(ones(MAX_POOLED_AXIS + 1), ones(1, 1, 2), layout='w')",
        "lw.conv_transpose(ones(4), ones(1, 1, 2), stride=MAX_POOLED_AXIS, layout='w')",
    ],
    "MAX_DILATION": [
        "lw.max_pool(ones(2**22), 2, dilation=MAX_DILATION + 1, layout='w')",
        "lw.conv(ones(2**22), ones(1, 1, 2), dilation=MAX_DILATION + 1, layout='w')",
    ],
    "MAX_PHASES": ["lw.conv_transpose(ones(2), ones(1, 1, MAX_PHASES + 1), stride=MAX_PHASES + 1, layout='w')"],
    "MAX_RESIZED_LENGTH": ["lw.resize(ones(MAX_RESIZED_LENGTH + 1), 2, layout='w')"],
    "MAX_RESIZE_TABLE": [
        "lw.resize(ones(4), MAX_RESIZE_TABLE + 1, layout='w', mode='nearest')",
        "lw.resize(ones(4), MAX_RESIZE_TABLE // 4 + 1, layout='w', mode='cubic')",
        "lw.resize(ones(MAX_RESIZE_TABLE), 2, layout='w', antialias=True)",
        "lw.resize_backward(ones(4), (MAX_RESIZE_TABLE + 1,), layout='w')",
        "lw.resize_backward(ones(MAX_RESIZE_TABLE + 1), (4,), layout='w')",
    ],
    "MAX_LANCZOS_LOBES": ["lw.resize(ones(4), 8, layout='w', mode='lanczos', lanczos_a=MAX_LANCZOS_LOBES + 1)"],
    "MAX_IMAGE_SIDE": [
        "lw.crop_resize(ones(2, MAX_IMAGE_SIDE + 1), [], 2, layout='hw')",
        "lw.warp(ones(2, 2), np.eye(3), (MAX_IMAGE_SIDE + 1, 2), layout='hw')",
        "lw.resize_argmax(ones(2, MAX_IMAGE_SIDE + 1), 2, layout='cw')",
        "lw.yuv(b'', 'nv12', (2, MAX_IMAGE_SIDE + 2))",
    ],
    "MAX_IMAGE_CHANNELS": ["lw.warp(ones(2, 2, MAX_IMAGE_CHANNELS + 1), np.eye(3), 2, layout='hwc')"],
    "MAX_IMAGE_ROW": ["lw.crop_resize(ones(2, MAX_IMAGE_ROW // 128 + 1, 128), [], 2, layout='hwc')"],
    "MAX_LOOKUP_TABLE": ["lw.lookup([0], ones(MAX_LOOKUP_TABLE + 1))"],
    "MAX_NESTING": ["lw.fuse(len)(eval('[' * (MAX_NESTING + 2) + ']' * (MAX_NESTING + 2)))"],
}
LIMITS = [name for name in vars(limits) if name.startswith("MAX_")]


@pytest.mark.parametrize("limit", [name for name in LIMITS if name != "MAX_GRAPH_NODES"])
def test_input_past_a_limit_is_refused_within_a_second_in_little_memory(limit):
    calls = PAST[limit][: 1 if limit == "MAX_RANK" and np.__version__.startswith("1.") else None]
    code = f"""
cap_memory()
verdicts = []
for call in {calls}:
    started = time.process_time()
    try:
        eval(call)
    except ValueError as error:
        verdicts.append(str({limit}) in str(error) and time.process_time() - started < 1 or str(error))
print(verdicts)
"""
    assert run_python(CAPPED + code) == str([True] * len(calls))


@pytest.mark.slow
def test_a_graph_is_refused_at_the_operation_that_passes_its_limit():
    code = """
cap_memory()
x = lw.Graph().input(4, np.float32)
for _ in range(MAX_GRAPH_NODES):
    x = -x
try:
    -x
except ValueError as error:
    print(error)
"""
    assert str(limits.MAX_GRAPH_NODES) in run_python(CAPPED + code).replace(",", "")


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "numerics.md").read_text().partition("## Limits")[2]
    powers = {2 ** int(power) - bool(less) for power, less in re.findall(r"2\^(\d+)( - 1)?", page)}
    plain = {int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", page)}
    assert [name for name in LIMITS if getattr(limits, name) not in powers | plain] == []


def test_input_at_a_limit_works():
    x = np.ones(4, np.float32)
    assert lw.reorder(x.reshape((1,) * (limits.MAX_RANK - 1) + (4,))).sum() == 4
    assert (lw.eltwise(x, [ops.add(1)] * limits.MAX_POST_OPS) == 33).all()
    assert (lw.avg_pool(x, limits.MAX_POOLED_AXIS, 1, "same", layout="w") == 1).all()
    assert (lw.max_pool(x, 3, 1, "same", limits.MAX_DILATION, layout="w") == 1).all()
    assert np.allclose(lw.resize(x, 9, layout="w", mode="lanczos", lanczos_a=limits.MAX_LANCZOS_LOBES), 1)


@pytest.mark.slow
def test_the_most_summands_work():
    assert (lw.weighted_sum([np.ones(4, np.float32)] * limits.MAX_SUMMANDS) == limits.MAX_SUMMANDS).all()


# Each needs more than the cap: for its result, its scratch, its tables, or a copy of a source that `out` overlaps.
@pytest.mark.parametrize(
    ("source", "result", "call"),
    [
        ("ones(2**30)", "np.empty(1)", "lw.reorder(x)"),
        (
            "ones(2**12, 2**13)",
            "np.empty((2**12, 2**13), 'u1')",
            "lw.max_pool(x, 1, layout='hw', return_indices=True, out=out)",
        ),
        ("ones(4)", "np.empty(2**25, 'u1')", "lw.resize(x, 2**25, layout='w', mode='cubic', out=out)"),
        ("None", "np.empty(2**25, 'f4')", "lw.reorder(out[::-1], out=out)"),
    ],
)
def test_running_out_of_memory_leaves_out_untouched(source, result, call):
    code = f"""
x, out = {source}, {result}
out[...] = 7
cap_memory(32 << 20)
try:
    {call}
except MemoryError:
    print(out.min() == out.max() == 7, lw.max_pool(ones(4), 2, layout="w"))
"""
    assert run_python(CAPPED + code) == "True [1. 1.]"


def test_scratch_that_cannot_be_allocated_is_a_memory_error(monkeypatch):
    x, out = np.ones((5, 777), np.float32), np.zeros((5, 777), np.float32)
    plan = lw.plan(lw.eltwise, x, [ops.exp()], out=out)
    monkeypatch.setattr(plan._compiled.program.pointer, "scratch_bytes", 1 << 61)
    with pytest.raises(MemoryError, match="eltwise"):
        lw.eltwise(x, [ops.exp()], out=out)
    assert not out.any()


@pytest.mark.slow
def test_a_million_calls_of_varying_shapes_leave_memory_flat():
    """Most calls repeat a recent shape; one in twenty is new, and so is compiled and evicts another."""
    code = """
import random, resource
from support.primitives import PRIMITIVES, bound, sample
dice, recent, resident = random.Random(0), [], []
for count in range(1_000_000):
    if count % 20 == 0:
        shape = [dice.randint(*span) for span in ((1, 2), (3, 14), (4, 24), (1, 9))]
        x = sample(dice.choice(("f4", "f2", "u1")), shape)
        recent = [*recent[-50:], bound(dice.choice(PRIMITIVES), x)]
    dice.choice(recent)(post_ops=[ops.mul(dice.random())], dtype=np.float32)
    if count % 250_000 == 249_999:
        resident.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
print(resident[-1] - resident[0])
"""
    assert int(run_python(CAPPED + code, timeout=1800)) < 4096  # kilobytes, after 750,000 calls more
