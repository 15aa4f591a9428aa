"""Where a result goes: the memory order of a new one, `out`, overlap, empty results, and the number of threads."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import WRITABLE_STRIDES, Target, assert_same, each_common_dtype, each_dtype, values
from support.dice import Dice, random_problems
from support.primitives import PRIMITIVES, bound, each_primitive, run, sample


def memory_order(array):
    return sorted((axis for axis in range(array.ndim) if array.shape[axis] > 1), key=lambda a: -abs(array.strides[a]))


@pytest.mark.parametrize("name", [name for name in PRIMITIVES if name not in ("reorder", "matmul", "lookup")])
def test_new_result_is_dense_in_its_sources_memory_order(name):
    for order in itertools.permutations(range(4)):
        x = sample().transpose(order).copy().transpose(np.argsort(order))[:, ::-1, ::2]
        y = run(name, x) if name != "select" else lw.select(x > 9, x, 3)
        kept = [axis for axis in order if y.shape[axis] > 1]
        assert memory_order(y) == kept
        assert y.transpose(order).flags.c_contiguous
        assert y.flags.writeable


@pytest.mark.parametrize(
    ("layout", "out_layout", "shape"),
    [("hwc", "hwc", (4, 6, 3)), ("hwc", "nchw", (1, 3, 4, 6)), ("hwc", "WCH", (6, 3, 4))],
)
def test_out_layout_is_c_contiguous(layout, out_layout, shape):
    x, keywords = np.asfortranarray(sample(shape=(4, 6, 3))), {"out_layout": out_layout}
    for y in (
        lw.reorder(x, layout=layout, **keywords),
        lw.resize(x, (4, 6), layout=layout, **keywords),
        lw.weighted_sum([x], layouts=[layout], **keywords),
    ):
        assert (y.shape, y.flags.c_contiguous) == (shape, True)


@each_primitive
@pytest.mark.parametrize("kind", WRITABLE_STRIDES)
def test_out_with_any_strides(tier, name, kind):
    x = sample()
    want = run(name, x)
    for seed in range(3):
        target = Target(Dice(seed), want.shape, np.float32, kind)
        assert run(name, x, out=target.array) is target.array
        np.testing.assert_allclose(target.take(), want, rtol=1e-6, atol=1e-5)


def overlapping(x, shape, shift, flip):
    """A copy of `x`, and an array of this shape that starts `shift` elements after it."""
    size = int(np.prod(shape))
    memory = np.zeros(2 * abs(shift) + max(x.size, size), x.dtype)
    source = memory[abs(shift) :][: x.size].reshape(x.shape)
    source[...] = x
    out = memory[abs(shift) + shift :][:size].reshape(shape)
    return source, out[:, ::-1] if flip else out


@each_primitive
@each_common_dtype
def test_out_may_overlap_the_source(tier, name, dtype):
    x = sample(dtype, (2, 20, 33, 8))
    want = run(name, x)
    for shift, flip in (0, False), (0, True), (1, False), (-1, False), (3000, False), (1 - want.size, False):
        source, out = overlapping(x, want.shape, shift, flip)
        apart = np.empty(want.shape, dtype)[:, :: -1 if flip else 1]
        assert_same(run(name, source, out=out), run(name, x, out=apart))


@each_primitive
def test_out_may_overlap_an_operand(tier, name):
    x = sample(shape=(2, 20, 33, 8))
    held = sample(shape=run(name, x).shape, seed=1)
    for view in np.s_[...], np.s_[::-1, ::-1], np.s_[:1, :1, :1], np.s_[:1, :1, :1, :1]:
        out = held.copy()
        want = run(name, x, post_ops=[ops.abs(), ops.sub(held[view]), ops.mul(held)])
        assert_same(run(name, x, post_ops=[ops.abs(), ops.sub(out[view]), ops.mul(out)], out=out), want)


def test_out_may_be_the_sources_memory_in_another_shape_or_type(tier):
    x = sample(shape=(130, 130))
    square = x.copy()
    assert_same(lw.binary("sub", square, square.T, out=square), x - x.T)
    square = x.copy()
    assert_same(lw.binary("add", square, square[0], out=square), x + x[0])
    square = x.copy()
    assert_same(lw.weighted_sum([square] * 40, out=square), 40 * x)
    wide = np.zeros(x.size, np.float32)
    narrow = wide.view(np.uint8)[: x.size]
    narrow[...] = x.ravel()
    assert_same(lw.reorder(narrow, out=wide), x.ravel())


def test_a_plan_looks_for_overlap_at_each_call(tier):
    x = np.arange(9000, dtype=np.float32)
    plan = lw.plan(lw.eltwise, x[:-1], [ops.neg()])
    want = plan(x[:-1], out=np.empty(8999, np.float32))
    assert_same(plan(x[:-1], out=x[1:]), want)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *((name, (0, 6, 11, 5)) for name in PRIMITIVES),
        *((name, (2, 6, 11, 0)) for name in PRIMITIVES if "conv" not in name),  # whose weights must have a filter
    ],
)
def test_empty_batch_or_channels_give_an_empty_result(tier, name, shape):
    ordinary = run(name, sample()).shape
    empty_axis = shape.index(0) if name != "reorder" else min(shape.index(0), 1)
    want = np.empty([0 if axis == empty_axis else length for axis, length in enumerate(ordinary)], np.float32)
    assert_same(run(name, sample(shape=shape)), want)
    assert run(name, sample(shape=shape), post_ops=[ops.relu(), ops.accumulate()], out=want) is want


def test_empty_batch_has_empty_indices():
    _, indices = lw.max_pool(np.empty((0, 2, 4, 4, 8), np.uint8), 2, layout="nChw8c", return_indices=True)
    assert_same(indices, np.empty((0, 2, 2, 2, 8), np.int64))


def assert_same_on_any_number_of_threads(call):
    results = []
    for count in 1, 2, 3, 7:
        lw.set_num_threads(count)
        results.append(call().tobytes())
    assert len(set(results)) == 1


@pytest.mark.usefixtures("restore_threads")
@each_primitive
@pytest.mark.parametrize("shape", [(1, 301, 403, 3), (3, 41, 37, 67)], ids=["picture", "features"])
@pytest.mark.parametrize("planar", [False, True], ids=["channels_last", "planar"])
def test_result_does_not_depend_on_the_thread_count(tier, name, shape, planar):
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    x = x.transpose(0, 3, 1, 2).copy().transpose(0, 2, 3, 1) if planar else x
    call = bound(name, x)
    assert_same_on_any_number_of_threads(call)
    assert_same_on_any_number_of_threads(lambda: call(post_ops=[ops.linear(0.3, 1), ops.silu()], dtype=np.float16))


@pytest.mark.slow
@pytest.mark.usefixtures("restore_threads")
@each_primitive
@each_dtype()
@random_problems
def test_large_random_problems_do_not_depend_on_the_thread_count(tier, name, dtype, dice):
    batch, channels, width = dice.pick(1, 3), dice.pick(1, 3, 4, 19, 64), dice.pick(7, 130, 1001)
    x = values(dice, (batch, 3 + 300_000 // (batch * channels * width), width, channels), dtype)
    assert_same_on_any_number_of_threads(bound(name, x))
