"""A new number compiles nothing, unless it decides a shape, a type, a kernel or a proved range."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import assert_same
from support.dice import random_problems
from support.fusing import F32, pool, sample

X = sample(1, 6, 6, 4)

# Exact for sixteenths and for numbers of a few bits.
FUNCTIONS = {
    "gain": lambda x, k: np.maximum(x * k, 0),
    "number first": lambda x, k: (k - x) + k * x,
    "threshold": lambda x, k: np.where(x > k, x, k),
    "mask": lambda x, k: x <= k,
    "clip": lambda x, k: np.clip(pool(x), -k, k),
    "fmax": lambda x, k: np.fmax(x, k),
    "sum": lambda x, k: k * x + x[:, ::-1] * 0.5 - x[:, :, ::-1] * (k + 3),
    "to bytes": lambda x, k: np.clip(x * k, 0, 255).astype(np.uint8),
    "float16": lambda x, k: np.minimum(x.astype(np.float16), k),
    "float64": lambda x, k: x.astype(np.float64) * k,
    "numpy scalar": lambda x, k: x + F32(k),
    "in numpy": lambda x, k: np.fmod(x, k) + np.full_like(x, k),
    "pad": lambda x, k: np.pad(x, 1, constant_values=k),
    "moving crop": lambda x, k: x[0, int(k) % 4 : int(k) % 4 + 2, int(k) % 5] * 2,
    "list": lambda x, k: x * F32([k, 1, 2, 3]),
    "post-ops": lambda x, k: pool(x, post_ops=[ops.linear(k, 0.5), ops.leaky_relu(k / 4)]) * 2,
    "chained call": lambda x, k: lw.eltwise(x - 3, [ops.clip(-k, k)]),
    "scales": lambda x, k: lw.binary("sub", x, x[:, ::-1], scales=(k, 2), zero_points=(0, k)),
    "weighted_sum": lambda x, k: lw.weighted_sum([x, x * 2], [k, -k]),
    "source": lambda x, k: lw.select(x > 4, k, x),
    "fill": lambda x, k: lw.resize(x, (6, 8), layout="nhwc", mode="nearest", fit="pad", fill=k),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_new_number_compiles_nothing(tier, work, name):
    function, fused = FUNCTIONS[name], lw.fuse(FUNCTIONS[name])
    fused(X, 2.5)
    dispatches = work.dispatches
    for k in 3.25, 6.5, 0.75, 7.0:
        assert_same(fused(X, k), function(X, k))
    assert (work.compiles, work.dispatches) == (1, dispatches)


def test_a_number_that_is_returned_is_the_new_one(work):
    fused = lw.fuse(lambda x, k: {k: (x + 2, k * 2, str(k))})
    assert [fused(X, k)[k][1:] for k in (3, 4.5)] == [(6, "3"), (9, "4.5")]
    assert work.compiles == 1


NUMBERS = [0, 1, -1, 2, -2, 3, 127, 300, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 1 + 1e-12, -1 - 1e-12, 1e-60, True, F32(2)]


@pytest.mark.emulated
@random_problems
def test_any_number_after_any_other_gives_the_plain_result(tier, dice):
    function = FUNCTIONS[dice.choice(sorted(FUNCTIONS.keys() - {"clip", "chained call", "weighted_sum"}))]
    fused = lw.fuse(function)
    with np.errstate(all="ignore"):
        for k in dice.sample(NUMBERS, 8):
            assert_same(fused(X, k), function(X, k))


@pytest.mark.parametrize(
    ("function", "numbers"),
    [
        (lambda x, k: np.clip(x * 40, 0, k).astype(np.uint8), [200, 300, 255, 200.5]),
        (lambda x, k: np.clip(x - 8, k, 100).astype(np.int8), [2, -7, 2.5, -7.5]),
        (lambda x, k: (np.rint(x.clip(0, 9)) * k).astype(np.int8), [2, 2.75, -2.75, 50]),
        (lambda x, k: x**k, [2, 3, 0.5, 1]),
        (lambda x, k: np.round(x, k), [2, 0, -1]),
        (lambda x, k: x[:, :k, ::k] * 2, [2, 3, 6]),
        (lambda x, k: x[:, k::k][:, :1], [2, 3, -2]),
        (lambda x, k: x.sum(k) + x.swapaxes(k, 0).sum(), [1, 2, 3]),
        (lambda x, k: lw.max_pool(x, k, 1, "same", layout="nhwc"), [2, 3, 4]),
        (lambda x, k: lw.eltwise(x[0, :4, :4], [ops.add(F32([1, 2, 3, 4]), axis=k)]), [0, 1, 2, -2]),
        (lambda x, k: np.maximum(x.astype(np.int16), k), [2, 300, 2.5, np.int32(70000)]),
        (lambda x, k: lw.binary("add", x.astype(np.uint8), k), [2, 200, 300, -3]),
        (lambda x, k: x.astype(np.int32) * 2**21 + 1 > k, [5, 2**24 + 1, 2**40, 0.5]),
        (lambda x, k: x > np.float64(k), [0.5, 0.0625 - 1e-12, 2.5]),
    ],
)
def test_a_number_that_decides_something_is_followed(function, numbers):
    fused = lw.fuse(function)
    for k in numbers * 2:
        got, want = fused(X, k), function(X, k)
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got, want, rtol=1e-5)


def test_a_bad_number_is_refused_after_a_good_one():
    x = X[0, :4, :4]
    for function, good, bad, error in [
        (lambda x, k: x[k], 2, 4, IndexError),
        (lambda x, k: x[np.array([k])], 2, 4, IndexError),
        (lambda x, k: lw.eltwise(x + 1, [ops.add(F32([1, 2, 3, 4]), axis=k)]), 2, 3, ValueError),
    ]:
        fused = lw.fuse(function)
        fused(x, good)
        with pytest.raises(error):
            fused(x, bad)


def test_a_captured_mask_or_count_that_changes_decides_the_shape():
    mask, counts = np.array([True, False, True, True]), np.array([1, 2, 1, 1])
    fused = lw.fuse(lambda x: (x[..., mask] * 2, np.repeat(x, counts, -1)))
    fused(X)
    mask[0], counts[0] = False, 3
    for got, want in zip(fused(X), (X[..., mask] * 2, np.repeat(X, counts, -1))):
        assert_same(got, want)


def test_tracing_again_does_not_run_numpy_on_stand_ins_again(monkeypatch):
    fused = lw.fuse(lambda x, k: np.cumsum(x * k))
    fused(X, 2.5)
    monkeypatch.setattr("lanewise._graph.inference._tried_on", None)
    assert_same(fused(X, 3.5), np.cumsum(X * 3.5))
