"""The bias, the residual and the clamp that a product applies in registers, and an `out` that overlaps an input."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import STRIDES, WRITABLE_STRIDES, Target, assert_same, strided
from support.dice import Dice
from support.products import each_layer, layers, whole_numbers

# Sums so deep that a kernel stores them, and takes them up again.
DEEP = {f"deep {name}": layer for name, layer in layers(2, 4, 1100, 22).items()}
LAYERS = layers(3, 5, 18, 22) | {name: DEEP[name] for name in ("deep 3x3", "deep 1x1", "deep transposed", "deep row")}
each_depth = pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)


def prepared(layer):
    """The arguments, the sums that they give, and a residual."""
    x, weights, bias = layer.arrays()
    sums = layer.exact(x, weights, bias)
    return (x, lw.constant(weights), bias), sums, 5 * whole_numbers(sums.shape, 9)


@each_depth
def test_steps_apply_once_and_in_their_order(tier, layer):
    arrays, y, residual = prepared(layer)
    shift, add = whole_numbers(layer.outputs, 8), ops.add(residual)
    for post_ops, want in [
        ([ops.relu()], np.maximum(y, 0)),
        ([ops.clip(-3, 6)], np.clip(y, -3, 6)),
        ([ops.clip(4, -4)], np.full_like(y, -4)),
        ([add], y + residual),
        ([add, ops.relu()], np.maximum(y + residual, 0)),
        ([ops.relu(), add], np.maximum(y, 0) + residual),
        ([add, add], y + 2 * residual),
        ([ops.add(shift, axis=-1), add, ops.clip(0, 6)], np.clip(y + shift + residual, 0, 6)),
        ([ops.mul(shift, axis=-1), add], y * shift + residual),
        ([add, ops.clip(high=9), ops.abs(), ops.sub(residual)], np.abs(np.minimum(y + residual, 9)) - residual),
    ]:
        assert_same(layer.run(*arrays, post_ops=post_ops), want)


@pytest.mark.emulated
@each_depth
def test_residual_in_place(tier, layer):
    arrays, y, residual = prepared(layer)
    for chain, want in [
        (lambda out: [ops.add(out), ops.relu()], np.maximum(y + residual, 0)),
        (lambda out: [ops.relu(), ops.add(out)], np.maximum(y, 0) + residual),
        (lambda out: [ops.add(out), ops.mul(out)], (y + residual) * residual),
        (lambda out: [ops.accumulate(2)], y + 2 * residual),
    ]:
        out = residual.copy()
        assert layer.run(*arrays, post_ops=chain(out), out=out) is out
        assert_same(out, want)


@each_layer()
def test_residual_and_out_with_any_strides(layer):
    arrays, y, residual = prepared(layer)
    for seed, kind in enumerate(STRIDES):
        addend = strided(Dice(seed), residual, kind)
        assert_same(layer.run(*arrays, post_ops=[ops.add(addend)]), y + addend)
    for seed, kind in enumerate(WRITABLE_STRIDES):
        target = Target(Dice(seed), y.shape, np.float32, kind)
        layer.run(*arrays, post_ops=[ops.add(residual), ops.relu()], out=target.array)
        assert_same(target.take(), np.maximum(y + residual, 0))


@pytest.mark.emulated
@each_layer()
def test_slices_of_channels_as_source_residual_and_out(tier, layer):
    """As the parts of a concatenation lie."""

    def embedded(array, before, after):
        whole = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(before, after)], constant_values=np.nan)
        return whole, whole[..., before:-after]

    (x, *rest), y, residual = prepared(layer)
    whole, out = embedded(np.zeros_like(y), 3, 5)
    layer.run(embedded(x, 1, 2)[1], *rest, post_ops=[ops.add(embedded(residual, 7, 4)[1])], out=out)
    assert_same(whole, embedded(y + residual, 3, 5)[0])


@each_layer(9, 11, 40, 40)
@pytest.mark.parametrize("index", range(3), ids=["source", "weights", "bias"])
def test_out_may_overlap_any_source(tier, layer, index):
    arrays = layer.arrays()
    want, size = layer.exact(*arrays), arrays[index].size
    for start in 0, size - 1:
        memory = np.zeros(size + want.size, np.float32)
        memory[:size] = arrays[index].ravel()
        given = [memory[:size].reshape(array.shape) if i == index else array for i, array in enumerate(arrays)]
        assert_same(layer.run(*given, out=memory[start:][: want.size].reshape(want.shape)), want)


@pytest.mark.parametrize("name", ["3x3", "1x1", "depthwise", "matmul"])
def test_one_array_as_source_residual_and_out(tier, name):
    layer = layers(9, 11, 70, 70)[name]
    x, weights, bias = layer.arrays()
    want = layer.exact(x, weights, bias) + x
    assert_same(layer.run(x, weights, bias, post_ops=[ops.add(x)]), want)
    assert_same(layer.run(x, lw.constant(weights), bias, post_ops=[ops.add(x)], out=x), want)


def test_a_square_in_place(tier):
    a = whole_numbers((70, 70))
    want = a @ a
    assert_same(lw.matmul(a, a, out=a), want)
