"""`precision="float16"`: where it computes in float16, and what it gives there and elsewhere."""

import pickle

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from lanewise._dispatch.cpu import in_force
from support.arrays import NAN, assert_same
from support.dice import random_problems
from support.products import CONVOLUTIONS, draw_convolution, draw_matmul, each_layer, normal, relative_error
from support.targets import recorded_targets

pytestmark = pytest.mark.emulated

NARROW = {"precision": "float16"}
each_source = pytest.mark.parametrize("dtype", [np.float32, np.float16])


def signs(shape, seed=0):
    """Their sums stay far below 2,048, up to which float16 holds every whole number."""
    return np.random.default_rng(seed).integers(-1, 2, shape).astype(np.float32)


@each_layer()
def test_only_a_tier_with_float16_arithmetic_takes_it_and_only_if_permitted(layer):
    for tier, target in recorded_targets().items():
        with in_force(target):
            plan = layer.plan(*layer.arrays(), **NARROW)
            assert plan.implementation.endswith("_float16") == (tier == "rvv_zvfh") == (plan.isa == "rvv_zvfh")
            assert "float16" not in layer.plan(*[array.astype(np.float16) for array in layer.arrays()]).implementation


@each_layer()
def test_it_is_less_exact_just_where_it_is_taken(tier, layer):
    arrays = layer.arrays(normal)
    got = layer.run(*arrays, **NARROW)
    if tier == "rvv_zvfh":
        assert 1e-4 < relative_error(got, layer.reference(*arrays)) < 3e-3
    else:
        assert_same(got, layer.run(*arrays))


@pytest.mark.parametrize("name", CONVOLUTIONS)
@each_source
@random_problems
def test_random_convolutions_of_whole_numbers_are_exact(tier, name, dtype, dice):
    for _ in range(3):
        drawn = draw_convolution(dice, name)
        x, *rest = (
            signs(shape, dice.getrandbits(32)) for shape in (drawn.form.shape, drawn.weights_shape, drawn.outputs)
        )
        keywords = drawn.options | drawn.form.keywords
        want = getattr(ref, name)(x, *rest, **keywords).astype(dtype)
        assert_same(getattr(lw, name)(x.astype(dtype), *rest, **keywords, **NARROW), want)


@each_source
@random_problems
def test_random_matrix_products_of_whole_numbers_are_exact(tier, dtype, dice):
    for _ in range(4):
        a, b, bias = (signs(shape, dice.getrandbits(32)).astype(dtype) for shape in draw_matmul(dice))
        for weights in b, lw.constant(b):
            assert_same(np.asarray(lw.matmul(a, weights, bias, **NARROW)), np.asarray(ref.matmul(a, b, bias), dtype))


@each_layer(inputs=300, height=2, width=3, outputs=70)
@each_source
def test_post_ops_after_sums_of_several_chunks(tier, layer, dtype):
    x, weights, bias = layer.arrays(signs)
    x.flat[7] = NAN
    y = layer.reference(x, weights, bias).astype(dtype)
    residual = signs(y.shape, 9).astype(dtype)
    for post_ops, want in [
        ([ops.add(residual), ops.clip(0, 6)], np.clip(y + residual, 0, 6)),
        ([ops.relu(), ops.mul(residual)], np.maximum(y, 0) * residual),
    ]:
        assert_same(layer.run(x.astype(dtype), weights, bias, post_ops=post_ops, **NARROW), want)


@pytest.mark.parametrize(("rows", "columns"), [(1, 40), (3, 40), (5, 1)])
@pytest.mark.parametrize("terms", [16_384, 70_000])
def test_long_sums_keep_their_bound(tier, rows, columns, terms):
    """One running float16 sum of the first is past it, and one of ones would stop at 2,048."""
    a, b = normal((rows, terms)), normal((terms, columns), 1)
    assert relative_error(lw.matmul(a, lw.constant(b), **NARROW), ref.matmul(a, b)) < 1e-2
    assert (lw.matmul(np.ones_like(a), np.ones_like(b), **NARROW) == terms).all()


def test_a_constant_keeps_its_float32_values(tier):
    a, b = normal((5, 40)), normal((40, 30), 1)
    kept = lw.constant(b)
    lw.matmul(a, kept, **NARROW)
    assert_same(np.asarray(pickle.loads(pickle.dumps(kept))), b)
    assert_same(lw.matmul(a, kept), lw.matmul(a, b))
