"""64-bit integers, and Python's, keep every bit where a result shows it. The reference is Python's exact arithmetic."""

import operator

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import BFLOAT16, INF, NAN, assert_same, strided
from support.bounds import COMPARISONS
from support.dice import Dice

POWERS = [0, 2**11, 2**24, 2**31, 2**32, 2**53, 2**54, 2**62, 2**63, 2**64]
INTEGERS = sorted({sign * power + step for power in POWERS for sign in (1, -1) for step in (-1025, -1, 0, 1, 2, 3)})
HUGE = [2**64 + 2**11, 2**100, 2**100 + 1, 2**100 - 1, -(2**127) - 1, 2**128, 10**300, -(10**300)]
CRITICAL = [2**24 + 1, 2**53 - 1, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1, 2**64]
WIDE = ["int64", "uint64"]
OTHERS = ["uint32", "int32", "int8", "bool", "float64", "float32", "float16", *map(str, BFLOAT16)]


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        return np.array([n for n in INTEGERS if np.iinfo(dtype).min <= n <= np.iinfo(dtype).max], dtype)
    with np.errstate(over="ignore"):
        return np.array([*map(float, INTEGERS), 0.5, -0.0, -1 + 2**-53, 2.0**100, INF, -INF, NAN]).astype(dtype)


def exactly(op, a, b):
    def objects(x):
        is_float = isinstance(x, np.ndarray) and x.dtype.kind not in "iub"
        return np.array(x.astype(np.float64).tolist() if is_float else np.asarray(x, object).tolist(), object)

    with np.errstate(invalid="ignore"):
        return np.asarray(getattr(operator, op)(objects(a), objects(b)))


def assert_compares(op, a, b):
    assert_same(lw.binary(op, a, b, dtype=bool), exactly(op, a, b))


@pytest.mark.emulated
@pytest.mark.parametrize("wide", WIDE)
@pytest.mark.parametrize("other", WIDE + OTHERS)
def test_comparison_is_exact_with_every_type(wide, other):
    a, b = edges(wide)[:, None], edges(other)
    for op in COMPARISONS:
        assert_compares(op, a, b)
        assert_compares(op, b, a)


@pytest.mark.parametrize("dtype", WIDE + OTHERS)
def test_comparison_is_exact_with_a_number(tier, dtype):
    x = edges(dtype)
    for index, number in enumerate([*INTEGERS[-1::-5], *(n for n in INTEGERS if abs(n) in CRITICAL), *HUGE]):
        for op in COMPARISONS[index % 2 :: 2]:
            assert_compares(op, *((x, number) if index % 3 else (number, x)))


@pytest.mark.emulated
def test_comparison_is_exact_for_single_values(tier):
    values = [2**53, 2**53 + 1, 2.0**53, np.array(2**53 + 1), np.array([2**53], np.float32), 2**64 + 1, 10**300]
    for a in values:
        for b in values:
            assert_compares("eq", a, b)
            assert_compares("le", a, b)
    for number in np.int64(2**63 - 1), np.uint64(2**64 - 2):
        assert_same(lw.binary("eq", edges("uint64"), number, dtype=bool), exactly("eq", edges("uint64"), int(number)))


@pytest.mark.parametrize("kind", ["stepped", "reversed", "fortran", "unaligned", "swapped"])
@pytest.mark.parametrize("other", [*WIDE, "float32"])
def test_comparison_is_exact_for_any_strides_and_before_post_ops(tier, kind, other):
    a, b = (strided(Dice(0), x, kind) for x in np.broadcast_arrays(edges("int64")[:, None], edges(other)))
    want = exactly("lt", a, b)
    assert_compares("lt", a, b)
    for steps, after in ([ops.linear(3, 1)], 3 * want + 1), ([ops.exp(), ops.round()], 2 * want + 1), ([], want):
        out = strided(Dice(1), np.zeros(want.shape, np.float32), kind)
        np.testing.assert_array_equal(lw.binary("lt", a, b, post_ops=steps, out=out), after)


def test_a_plan_reads_the_whole_of_each_number():
    x = np.array([2**62, 2**62 + 1])
    plan = lw.plan(lw.binary, "eq", x, 2**62, dtype=bool)
    assert [plan(x, 2**62 + step).tolist() for step in range(3)] == [[True, False], [False, True], [False, False]]


def test_only_what_needs_the_wide_kernel_takes_it(tier):
    def chosen(op, a, b):
        return lw.plan(lw.binary, op, lw.Spec(9, a), b, dtype=np.int32).implementation

    assert chosen("lt", "int64", lw.Spec(9, "int64")) == chosen("sub", "int64", 2**60) == "portable:wide_integers"
    in_registers = chosen("lt", "float32", 0.5)
    assert chosen("lt", "float32", 2**60) == chosen("lt", "uint8", lw.Spec(9, "int64")) == in_registers


@pytest.mark.emulated
@pytest.mark.parametrize("op", ["add", "sub", "mul"])
@pytest.mark.parametrize("left", WIDE)
def test_integer_arithmetic_is_exact_up_to_saturation(tier, op, left):
    a = edges(left)[:, None]
    for b in edges("int64"), edges("uint64"), edges("int32"), 2**62 + 1, -(2**63) - 1, 2**64 + 5:
        want = exactly(op, a, b).clip(-(2**31), 2**31 - 1).astype(np.int32)
        assert_same(lw.binary(op, a, b, dtype=np.int32), want)


def test_a_plain_sum_of_two_cancels_exactly():
    a = np.array([2**62 + 1, -(2**60) - 7])
    assert lw.weighted_sum([a, 5 - a], dtype=np.int32).tolist() == [5, 5]


@pytest.mark.parametrize("dtype", WIDE)
def test_moving_a_value_rounds_it_once(tier, dtype):
    """Each lies a little to one side of a tie in float32, and on the tie once it is a float64."""
    x = np.array([2**60 + 2**36 + 1, 2**60 + 3 * 2**36 - 1], dtype)
    want, keywords = np.full(2, 2**60 + 2**37, np.float32), {"dtype": np.float32}
    assert_same(lw.reorder(x, **keywords), want)
    assert_same(lw.resize(x, 4, layout="w", mode="nearest", **keywords), want.repeat(2))
    assert_same(lw.max_pool(x, 1, layout="w", **keywords), want)
    assert_same(lw.select(x, x, 0, **keywords), want)
    assert_same(lw.binary("max", x, x - x, **keywords), want)
    assert_same(lw.binary("min", x, 2**62, **keywords), want)
    assert_same(lw.binary("max", np.zeros(2, np.float32), int(x[0])), want)
    assert_same(lw.reorder(-x.astype(np.int64), **keywords), -want)


@pytest.mark.parametrize("dtype", WIDE)
def test_any_bit_makes_a_condition_hold(tier, dtype):
    condition = np.append(np.uint64(1) << np.arange(64, dtype=np.uint64), np.uint64(0)).view(dtype)
    assert lw.select(condition, np.ones(65, np.uint8), 0).tolist() == [1] * 64 + [0]
