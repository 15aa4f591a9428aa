"""A constant never changes, is packed once, and shares its packs with no other."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import STRIDES, assert_same, strided
from support.dice import Dice
from support.primitives import each_primitive, run, sample
from support.processes import load_in_new_process
from support.products import each_layer, layers, whole_numbers

DENSE = layers(3, 5, 18, 22)["3x3"]


def test_it_is_a_copy_that_nothing_can_write():
    array = sample()
    constant, want = lw.constant(array), array.copy()
    array[...] = 0
    assert (constant.shape, constant.dtype, constant.ndim) == (want.shape, want.dtype, 4)
    assert_same(np.asarray(constant), want)
    with pytest.raises(ValueError, match=r"(?i)writeable"):
        np.asarray(constant).flags.writeable = True
    with pytest.raises(ValueError, match="read-only"):
        lw.reorder(array, out=constant)
    np.array(constant)[...] = 0
    assert_same(np.asarray(constant.T), want.T)
    assert lw.constant(constant) is constant


@each_primitive
def test_it_is_accepted_as_any_source_or_operand(name):
    x, bias = sample(), sample(shape=(2,))
    want = run(name, x, post_ops=[ops.add(bias, axis=0)])
    for _ in range(2):
        assert_same(run(name, lw.constant(x), post_ops=[ops.add(lw.constant(bias), axis=0)]), want)


def test_it_is_accepted_as_an_option_and_among_the_arrays_of_a_plan():
    x = sample()
    assert_same(lw.max_pool(x, lw.constant([2, 3]), layout="nhwc"), lw.max_pool(x, (2, 3), layout="nhwc"))
    assert_same(lw.weighted_sum([x, x], lw.constant([1.0, 2.0])), 3 * x)
    plan = lw.plan(lw.weighted_sum, [lw.constant(x), x])
    for given, factor in ([2 * x], 3), ([[2 * x]], 3), ([[2 * x, 3 * x]], 5), ([2 * x, 3 * x], 5):
        assert_same(plan(*given), factor * x)


def test_it_stands_for_an_array_in_numpy_code_whether_that_is_fused_or_not():
    def function(x, c):
        return x * (2 * c - c[0]).reshape(-1, len(c)).T.max() + (c == 1) + (c @ x.T)[0, 0] + c.size

    x, fused = whole_numbers((3, 4)), lw.fuse(function)
    for seed in range(5):  # each constant may have the address of the one before
        array = whole_numbers((3, 4), seed)
        for call in function, fused:
            assert_same(call(x, lw.constant(array)), function(x, array))
    constant = lw.constant(x)
    with pytest.raises(TypeError):
        constant += 1
    with pytest.raises(ValueError, match="read-only"):
        constant.sort()
    assert_same(np.asarray(constant), x)


@each_layer()
def test_it_is_packed_once_for_all_sizes_and_post_ops(tier, layer, packs):
    x, weights, bias = layer.arrays()
    constant, want = lw.constant(weights), layer.exact(x, weights, bias)
    for _ in range(2):
        assert_same(layer.run(x, constant, bias), want)
        assert_same(layer.run(x, constant, lw.constant(bias), post_ops=[ops.neg()]), -want)
        assert_same(layer.run(np.concatenate([x, x]), constant, bias), np.concatenate([want, want]))
    assert len(packs) == 1


@each_layer()
def test_an_array_is_read_at_each_call(tier, layer):
    x, weights, bias = layer.arrays()
    plan = layer.plan(x, weights, bias)
    for seed in 1, 2:
        weights[...] = whole_numbers(weights.shape, seed)
        assert_same(layer.run(x, weights, bias), layer.exact(x, weights, bias))
        assert_same(plan(x, weights, bias), layer.exact(x, weights, bias))


@pytest.mark.emulated
@each_layer()
def test_two_layers_of_one_shape_never_share_weights(tier, layer):
    """Each constant dies before the next is made, which then may have its address."""
    for seed in range(3):
        x, weights, bias = layer.arrays(seed=seed)
        assert_same(layer.run(x, lw.constant(weights), bias), layer.exact(x, weights, bias))


@each_layer()
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_its_values_outlive_packing_and_serve_every_tier(layer, dtype):
    x, weights, bias = layer.arrays()
    for kind in STRIDES:
        given = strided(Dice(0), weights.astype(dtype), kind)
        constant = lw.constant(given)
        for tier in lw.cpu().isas:
            with lw.max_isa(tier):
                assert_same(layer.run(x, constant, bias), layer.exact(x, given, bias))
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(constant)), given)
        np.testing.assert_array_equal(constant, given)


def test_float32_weights_are_held_once_and_freed_with_the_constant(packs):
    x, weights, bias = DENSE.arrays()
    constant = lw.constant(weights)
    plain = weakref.ref(constant._values().base)
    DENSE.run(x, constant, bias)
    assert plain() is None
    assert packs[0]() is not None
    del constant
    gc.collect()
    assert packs[0]() is None


def test_it_pickles_as_its_values():
    x, weights, bias = DENSE.arrays()
    constant = lw.constant(weights)
    before = pickle.dumps(constant)
    DENSE.run(x, constant, bias)
    assert len(pickle.dumps(constant)) == len(before) < weights.nbytes + 400
    for loaded in load_in_new_process(pickle.dumps(constant)), copy.copy(constant), copy.deepcopy(constant):
        assert_same(DENSE.run(x, loaded, bias), DENSE.exact(x, weights, bias))


def test_threads_may_meet_at_its_first_use():
    x, weights, bias = DENSE.arrays()
    want = DENSE.exact(x, weights, bias)

    def use(constant, index):
        with lw.max_isa(lw.cpu().isas[index % len(lw.cpu().isas)]):
            return np.array_equal(DENSE.run(x, constant, bias), want) and np.array_equal(copy.copy(constant), weights)

    with ThreadPoolExecutor(6) as pool:
        for _ in range(30):
            assert all(pool.map(use, [lw.constant(weights)] * 6, range(6)))


@each_layer()
def test_a_plan_keeps_its_constants_and_takes_others(layer, work_of_plans):
    (x, weights, bias), (_, other, other_bias) = layer.arrays(), layer.arrays(seed=1)
    constant, other_constant = lw.constant(weights), lw.constant(other)
    plan = layer.plan(lw.Spec(x.shape, x.dtype), constant, lw.constant(bias))
    assert_same(plan(x), layer.exact(x, weights, bias))
    assert_same(plan(x, other_constant, other_bias), layer.exact(x, other, other_bias))
    assert work_of_plans == []
    for unlike in other, lw.constant(np.asfortranarray(other)):
        assert_same(plan(x, unlike, bias), layer.exact(x, other, bias))
    assert_same(layer.plan(x, constant, bias)(x, other_bias), layer.exact(x, weights, other_bias))
    assert_same(layer.plan(x, constant, 2.0)(x), layer.exact(x, weights, 2.0))
    assert_same(layer.plan(x, weights)(x, constant), layer.exact(x, weights))
    assert_same(pickle.loads(pickle.dumps(plan))(x), layer.exact(x, weights, bias))
    with pytest.raises(ValueError, match="planned shape"):
        plan(x, lw.constant(weights[1:]), bias)


@pytest.fixture
def work_of_plans(monkeypatch):
    """The calls of plans that left their short path."""
    from lanewise._primitives import plan

    calls, original = [], plan.run
    monkeypatch.setattr(plan, "run", lambda *args: calls.append(args) or original(*args))
    return calls
