"""Tensors of more than 2^31 elements. Each test holds up to 7 GB."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.primitives import PRIMITIVES, run, sample

pytestmark = pytest.mark.slow

PERIOD = 251  # divides no power of two, so a wrapped offset finds other values
TESTED_APART = "select", "max_pool_backward", "lookup"  # the sample is a look-up's table, whose size is limited


def repeated(block, length):
    """The block again and again along the first axis."""
    return np.resize(block, (length, *block.shape[1:]))


def assert_repeats(whole, block):
    """Along the first axis."""
    for start in range(0, len(whole), len(block)):
        part = whole[start : start + len(block)]
        assert np.array_equal(part, block[: len(part)]), f"from index {start}"


@pytest.mark.parametrize("name", [name for name in PRIMITIVES if name not in TESTED_APART])
def test_a_long_batch(name):
    block = sample(np.uint8, (PERIOD, 24, 20, 32))
    want = run(name, block)
    count = 2**31 // max(block[0].size, want[0].size) + PERIOD
    assert_repeats(run(name, repeated(block, count)), want)


@pytest.mark.parametrize("entry", [(), (3,), (100,)])
def test_a_long_look_up(entry):
    indices, table = sample(np.uint8, (PERIOD << 10,)), sample(np.uint8, (256, *entry))
    count = 2**31 // table[0].size + len(indices)
    assert_repeats(lw.lookup(repeated(indices, count), table), table[indices])


def test_a_long_batch_of_pooling_gradients():
    x = sample(np.uint8, (PERIOD, 24, 20, 32))
    grad, indices = lw.max_pool(x, 4, layout="nhwc", return_indices=True)
    count = 2**31 // x[0].size + PERIOD
    got = lw.max_pool_backward(*(repeated(a, count) for a in (grad, indices)), (count, 24, 20, 32), layout="nhwc")
    assert_repeats(got, lw.max_pool_backward(grad, indices, x.shape, layout="nhwc"))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: lw.binary("add", x, x),
        lambda x: lw.select(x.view(bool), x, 9),
        lambda x: lw.eltwise(x, [ops.mul(3)], dtype=np.uint8),
        lambda x: lw.reorder(x[::-1])[::-1],
        lambda x: lw.max_pool(x, 2, layout="w"),
        lambda x: lw.avg_pool(x, 2, layout="w"),
    ],
    ids=["binary", "select", "eltwise", "reorder", "max_pool", "avg_pool"],
)
def test_one_long_axis(function):
    block = sample(np.uint8, (PERIOD << 14,)) % 2
    assert_repeats(function(repeated(block, 2**31 + len(block))), function(block))


def test_one_large_plane():
    x = np.zeros((2**15 + 64, 2**16), np.uint8)
    x[-2:, -2:] = (1, 2), (200, 5)
    where = x.size - 2
    assert [part.item() for part in lw.adaptive_max_pool(x, 1, layout="hw", return_indices=True)] == [200, where]
    values, indices = lw.max_pool(x, 16, layout="hw", return_indices=True)
    assert (values[-1, -1], indices[-1, -1]) == (200, where)
    assert lw.adaptive_avg_pool(x, 1, layout="hw", dtype=np.float32).item() == pytest.approx(208 / x.size)
    half = lw.resize(x, scale=0.5, layout="hw")
    assert (half[-1, -1], np.count_nonzero(half)) == (52, 1)
    doubled = lw.resize(half, scale=2, layout="hw", mode="nearest")
    assert (doubled[-2:, -2:].sum(), np.count_nonzero(doubled)) == (208, 4)
    del half, doubled
    turned = lw.reorder(x, layout="hw", out_layout="wh")
    assert (turned[-2:, -2:].tolist(), np.count_nonzero(turned)) == ([[1, 200], [2, 5]], 4)
    del turned
    scattered = lw.max_pool_backward(values, indices, x.shape, layout="hw")
    assert (scattered.flat[where], np.count_nonzero(scattered)) == (200, 1)
