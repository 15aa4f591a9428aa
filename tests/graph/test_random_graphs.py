"""Whatever the graph, fusion gives the unfused result."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import Target, assert_same, strided
from support.dice import random_problems
from support.graphs import random_function


def arrays_for(dice, count):
    side = dice.randint(1, 9)
    shape = (dice.randint(1, 2), side, dice.pick(side, 5, 37), dice.pick(1, 3, 16, 19))
    return [strided(dice, (dice.numpy.integers(-40, 40, shape) / 8).astype(np.float32)) for _ in range(count)]


@pytest.mark.emulated
@pytest.mark.parametrize("length", [3, 10, 40])
@random_problems
def test_fused_function_gives_the_unfused_values(tier, length, dice):
    arrays = arrays_for(dice, dice.randint(1, 3))
    function = random_function(dice, len(arrays), length)
    fused, before = lw.fuse(function), [array.copy() for array in arrays]
    first, second = fused(*arrays), fused(*(-array for array in arrays))
    for got, want in zip((*first, *second), (*function(*arrays), *function(*(-a for a in arrays))), strict=True):
        assert_same(got, want)
    for array, kept in zip(arrays, before):
        assert_same(array, kept)


@pytest.mark.parametrize("fuse", [True, False])
@random_problems
def test_graph_built_by_hand_gives_the_unfused_values(tier, fuse, dice):
    arrays = arrays_for(dice, 2)
    function, graph = random_function(dice, 2, dice.randint(1, 15)), lw.Graph()
    graph.output(function(*(graph.input(array.shape, np.float32) for array in arrays))[0])
    run, want = graph.compile(fuse=fuse), function(*arrays)[0].copy()
    assert_same(run(*arrays), want)
    target = Target(dice, want.shape, np.float32)
    assert run(*arrays, out=target.array) is target.array
    assert_same(target.take(), want)
    own = arrays[0].astype(np.float32)
    assert_same(run(own, arrays[1], out=own[:, ::-1] if dice.chance(0.5) else own), want)


# Each keeps values within a few units, so that one tolerance suits any chain of them.
STEPS = [
    lambda y, first, other: y + other,
    lambda y, first, other: other - y,
    lambda y, first, other: y * first,
    lambda y, first, other: y * other[0, 0, 0],
    lambda y, first, other: y / 3,
    lambda y, first, other: first - y,
    lambda y, first, other: -y,
    lambda y, first, other: abs(y),
    lambda y, first, other: np.tanh(y),
    lambda y, first, other: np.maximum(y, 0),
    lambda y, first, other: np.minimum(other, y),
    lambda y, first, other: np.clip(y, -0.5, 0.75),
    lambda y, first, other: np.where(other > 0, y, first),
    lambda y, first, other: np.exp(-(y**2)),
    lambda y, first, other: np.log(np.square(y) + 1),
    lambda y, first, other: y / (1 + np.exp(-y)),
    lambda y, first, other: (abs(y) + 1) ** -0.7,
]
ANCHORS = {
    "nearest": lambda lib, x: lib.resize(x, (9, 14), layout="nhwc", mode="nearest", coordinates="asymmetric"),
    "linear": lambda lib, x: lib.resize(x, (9, 14), layout="nhwc", mode="linear", coordinates="align_corners"),
    "cubic": lambda lib, x: lib.resize(x, (9, 14), layout="nhwc", mode="cubic"),
    "area": lambda lib, x: lib.resize(x, (9, 14), layout="nhwc", mode="area"),
    "lanczos": lambda lib, x: lib.resize(x, (9, 14), layout="nhwc", mode="lanczos"),
    "max_pool": lambda lib, x: lib.max_pool(x, 3, 2, 1, layout="nhwc"),
    "avg_pool": lambda lib, x: lib.avg_pool(x, 2, layout="nhwc"),
    "adaptive_avg_pool": lambda lib, x: lib.adaptive_avg_pool(x, (9, 14), layout="nhwc"),
}


@pytest.mark.parametrize(
    "anchor", [pytest.param(n, marks=[pytest.mark.emulated] * (n in ("linear", "max_pool"))) for n in ANCHORS]
)
@random_problems
def test_resize_or_pooling_and_a_chain_of_eight_is_one_partition(tier, anchor, dice):
    steps, channels = dice.choices(STEPS, k=dice.randint(1, 8)), dice.pick(1, 3, 20)
    x, other = (dice.numpy.uniform(-1, 1, (2, *size, channels)).astype(np.float32) for size in ((18, 28), (9, 14)))

    def function(lib, x, other):
        y = first = ANCHORS[anchor](lib, x)
        for step in steps:
            y = step(y, first, other)
        return y

    fused, x = lw.fuse(lambda x, other: function(lw, x, other)), strided(dice, x)
    (partition,) = fused.partitions(x, other)
    assert partition.pattern == ("pooling_post_ops" if "pool" in anchor else "resize_post_ops")
    got = fused(x, other)
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, function(ref, x, other.astype(np.float64)), rtol=2e-5, atol=2e-5)
