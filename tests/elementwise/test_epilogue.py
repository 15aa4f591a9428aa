"""What a producer takes of the post-ops, and the element-wise kernels that clamp by themselves."""

import math

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from lanewise._core.c import SLOTS, Operator, PassKernel
from lanewise._dispatch.cpu import current_target
from lanewise._lowering.epilogue import split_epilogue
from support.arrays import assert_same
from support.labels import labels_of

FULL, SMALL = np.ones((4, 6), np.float32), np.ones((4, 1), np.float32)
BOUNDS = [(0, 6), (0, None), (None, 2.5), (-1.5, 3.25), (5, -5), (-math.inf, math.inf), (math.nan, 6), (0, math.nan)]


def split(post_ops, **abilities):
    """The epilogue's affine steps, the names of its other parts, and the names of the steps that are left."""
    steps = lw.plan(lw.eltwise, FULL, post_ops)._compiled.problem.result.steps
    epilogue, rest = split_epilogue(steps, **abilities)
    parts = {"addend": epilogue.addend, "low": epilogue.low != -math.inf, "high": epilogue.high != math.inf}
    return [code for code, _ in epilogue.affine], [name for name in parts if parts[name]], [step.name for step in rest]


def is_full(operand):
    return operand.argument.spec.shape == FULL.shape


@pytest.mark.parametrize(
    ("post_ops", "expected"),
    [
        ([], ([], [], [])),
        ([ops.relu(), ops.tanh()], ([], ["low"], ["tanh"])),
        ([ops.clip(0, 6)], ([], ["low", "high"], [])),
        ([ops.max(1), ops.min(2), ops.relu()], ([], ["low", "high"], ["max"])),
        ([ops.min(6), ops.relu()], ([], ["high"], ["max"])),
        ([ops.clip(math.nan, 6)], ([], [], ["max", "min"])),
        ([ops.clip(0, SMALL)], ([], ["low"], ["min"])),
        ([ops.linear(SMALL, 2), ops.add(FULL), ops.relu()], ([Operator.MUL, Operator.ADD], ["addend", "low"], [])),
        ([ops.add(FULL), ops.add(FULL)], ([], ["addend"], ["add"])),
        ([ops.add(FULL), ops.mul(2), ops.relu()], ([], ["addend"], ["mul", "max"])),
        ([ops.mul(FULL), ops.relu()], ([], [], ["mul", "max"])),
        ([ops.dequantize(0.5, 3), ops.div(2)], ([Operator.SUB, Operator.MUL, Operator.DIV], [], [])),
        ([ops.hard_sigmoid()], ([Operator.MUL, Operator.ADD], ["low", "high"], [])),
    ],
    ids=str,
)
def test_the_epilogue_is_the_longest_that_the_steps_begin_with(post_ops, expected):
    assert split(post_ops, takes_affine=lambda operand: not is_full(operand), takes_addend=is_full) == expected


def test_a_producer_takes_only_what_it_can_do():
    assert split([ops.mul(2), ops.relu()]) == ([], [], ["mul", "max"])
    assert split([ops.relu()], takes_clamp=False) == ([], [], ["max"])


def has_nan(bounds):
    return any(bound != bound for bound in bounds)


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_batch_norm_clamps_in_registers(tier, dtype):
    """The same call in turn with each pair of bounds, so that none finds a program that is only right for another."""
    rng = np.random.default_rng(0)
    x = (rng.integers(-40, 40, (5, 77)) / 4).astype(dtype)
    x[:, 3:6] = np.nan, np.inf, -np.inf
    scale, shift = (rng.integers(1, 8, (2, 5, 1)) / 2).astype(np.float32)
    for bounds in BOUNDS * 2:
        post_ops = [ops.linear(scale, shift), ops.clip(*bounds)]
        want = ref.eltwise(x, [("linear", scale, shift), ("clip", *bounds)])
        np.testing.assert_array_equal(lw.eltwise(x, post_ops), want)
        is_taken = labels_of(lw.eltwise, x, post_ops) == ["scaling [by_rows] -> epilogue [scale, bias, clamp]"]
        assert is_taken == (tier != "portable" and not has_nan(bounds))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("bounds", [*BOUNDS, (20.5, 21.5), (-1e9, 1e9)], ids=str)
def test_a_sum_of_bytes_clamps_in_its_shortcut(tier, dtype, bounds):
    a, b = np.random.default_rng(0).integers(0, 256, (2, 333), np.uint8).view(dtype)
    keywords = {"scales": (0.25, -0.125), "post_ops": [ops.clip(*bounds)], "dtype": dtype}
    want = ref.eltwise(a * 0.25 - b * 0.125, [("clip", *bounds)])
    assert_same(lw.binary("add", a, b, **keywords), ref.store(want, np.dtype(dtype)))
    kernel = "add_bytes" if current_target().has(SLOTS.passes[PassKernel.ADD_BYTES]) else "registers"
    assert labels_of(lw.binary, "add", a, b, **keywords) == [f"registers -> chain [{kernel}]"]


def test_a_fused_function_reads_its_bounds_at_each_call(tier):
    x, gain = np.linspace(-9, 9, 5 * 77, dtype=np.float32).reshape(5, 77), np.full((5, 1), 2, np.float32)
    fused = lw.fuse(lambda x, low, high: np.minimum(np.maximum(x * gain, low), high))
    for low, high in [(0.0, 6.0), (0.5, 4.0), (math.nan, 4.0), (0.5, math.nan), (0.5, 3.0)]:
        np.testing.assert_array_equal(fused(x, low, high), fused.__wrapped__(x, low, high))
    assert ("epilogue [scale, clamp]" in str(fused.partitions(x, 0.0, 6.0))) == (tier != "portable")
