"""NumPy's reductions and `np.concatenate` reach kernels, and give what NumPy does."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise._core.spec import reshaped
from support.arrays import assert_same, strided
from support.dice import random_problems
from support.products import whole_numbers

F32, F16 = np.float32, np.float16


def patterns(fused, *arrays):
    return [partition.pattern for partition in fused.partitions(*arrays)]


@pytest.mark.emulated
@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "argmax", "argmin", "var", "std", "any", "all"])
@random_problems
def test_a_reduction_is_numpys(tier, name, dice):
    rank = dice.randint(1, 4)
    dtypes = {"sum": (F32, F16), "mean": (F32, F16), "var": [F32], "std": [F32], "any": [bool], "all": [bool]}
    dtype = dice.choice(dtypes.get(name, (F32, F16, np.uint8, np.int32)))
    x = strided(dice, dice.numpy.integers(0, 4, [dice.randint(1, 6) for _ in range(rank)]).astype(dtype), "permuted")
    several = () if name.startswith("arg") else [tuple(dice.sample(range(rank), dice.randint(1, rank)))]
    options = {"axis": dice.pick(None, dice.randrange(-rank, rank), *several), "keepdims": dice.chance(0.5)}
    function = dice.pick(lambda x: getattr(np, name)(x, **options), lambda x: getattr(x, name)(**options))
    fused = lw.fuse(function)
    got, want = fused(x), function(x)
    assert (type(got), got.dtype, got.shape) == (type(want), want.dtype, want.shape)
    np.testing.assert_allclose(got, function(x.astype(np.float64)), rtol=1e-3 if dtype is F16 else 1e-6, atol=1e-6)
    assert "numpy" not in patterns(fused, x)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.astype(np.uint8).sum(0),
        lambda x: x.astype(np.uint8).mean(0),
        lambda x: x.sum(0, np.float64),
        lambda x: x.max(0, initial=2),
        lambda x: x.var(1, ddof=1),
        lambda x: x.sum(1, where=x > 1),
    ],
)
def test_a_reduction_that_no_kernel_means_is_left_to_numpy(function):
    x = np.abs(whole_numbers((5, 7)))
    assert_same(lw.fuse(function)(x), function(x))
    assert "numpy" in patterns(lw.fuse(function), x)


def test_steps_follow_a_row_primitive_in_its_kernel(tier):
    x, gain = whole_numbers((9, 40)), whole_numbers(40, 1)
    for function, want in (
        (lambda x, gain: np.tanh(lw.layer_norm(x) * gain), np.tanh(ref.layer_norm(x) * gain)),
        (lambda x, gain: np.abs(x.mean(0) - gain), np.abs(x.mean(0, np.float64) - gain)),
    ):
        np.testing.assert_allclose(lw.fuse(function)(x, gain), want, atol=1e-5)
        assert patterns(lw.fuse(function), x, gain) == ["rows_post_ops"]


@pytest.mark.emulated
@random_problems
def test_a_concatenation_is_numpys(tier, dice):
    rank, dtype = dice.randint(1, 4), dice.pick(F32, F16, np.uint8, bool)
    axis, shape = dice.randrange(-rank, rank), [dice.randint(1, 5) for _ in range(rank)]

    def part(seed):
        shape[axis] = dice.randint(seed == 0, 5)
        return strided(
            dice, np.abs(whole_numbers(shape, seed)).astype(dtype), dice.pick("dense", "permuted", "reversed")
        )

    def function(a, b):
        computed = np.maximum(b, b[..., ::-1])
        inner = np.concatenate([computed, a, computed], axis)
        return np.concatenate((np.minimum(a, a[::-1]), inner), axis=axis), inner

    a, b, fused = part(0), part(1), lw.fuse(function)
    for got, want in zip(fused(a, b), function(a, b), strict=True):
        assert_same(got, want)
    assert "numpy" not in patterns(fused, a, b)


def test_the_parts_of_a_concatenation_are_written_in_place():
    x = whole_numbers((8, 8, 16))
    fused = lw.fuse(lambda x: np.concatenate([lw.max_pool(x, 2, layout="hwc"), x[::2, ::2] + 1], -1))
    assert_same(fused(x), np.concatenate([x.reshape(4, 2, 4, 2, 16).max((1, 3)), x[::2, ::2] + 1], -1))
    assert len(fused.partitions(x)) == 2


def test_a_concatenation_may_be_written_over_its_parts():
    x = np.arange(4000, dtype=F32)
    want = np.concatenate([x[1000:] + 1, -x[:1000]])
    assert_same(lw.fuse(lambda x: np.concatenate([x[1000:] + 1, -x[:1000]]))(x, out=x), want)


@random_problems
def test_the_strides_of_a_reshape_are_numpys(dice):
    for _ in range(30):
        factors = [dice.pick(1, 2, 2, 3) for _ in range(6)]
        before, after = (
            [np.prod(run, dtype=int) for run in np.split(factors, sorted(dice.sample(range(7), 3)))] for _ in "ab"
        )
        x = strided(dice, np.zeros(before, F32), dice.pick("dense", "permuted", "stepped", "padded", "reversed"))
        want, got = x.reshape(after), reshaped(lw.Spec(x.shape, F32, x.strides), tuple(after))
        assert (got is not None) == np.shares_memory(x, want)
        assert got is None or all(length == 1 or a == b for length, a, b in zip(after, got.strides, want.strides))
