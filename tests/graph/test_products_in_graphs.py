"""Convolutions, matrix products and constants in `fuse` and `Graph`."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import assert_same
from support.dice import random_problems
from support.products import each_layer, whole_numbers

F32 = np.float32
NCHW = {"layout": "nchw"}


def compiled(function, *arrays, fuse=True):
    graph = lw.Graph()
    graph.output(function(*(graph.input(array.shape, array.dtype) for array in arrays)))
    return graph.compile(fuse)


@each_layer()
@pytest.mark.parametrize("hold", [np.asarray, lw.constant])
def test_what_follows_a_product_is_one_partition(tier, layer, hold):
    x, weights, bias = layer.arrays()
    held, sums = hold(weights), layer.exact(x, weights, bias)
    residual = whole_numbers(sums.shape, 7)

    def block(x, residual):
        return np.clip(layer.run(x, held) + bias + residual, -9, 9)

    fused, graph = lw.fuse(block), compiled(block, x, residual)
    for run, (partition,) in (fused, fused.partitions(x, residual)), (graph, graph.partitions):
        assert_same(run(x, residual), np.clip(sums + residual, -9, 9))
        assert partition.pattern == ("matmul_post_ops" if layer.name == "matmul" else "conv_post_ops")
        assert "epilogue [bias" in partition._stages[-1]


def test_a_fused_function_follows_its_constants_and_packs_each_once(work, packs):
    x, arrays = whole_numbers((5, 20)), [whole_numbers((20, 9), seed) for seed in (1, 2)]
    constants = list(map(lw.constant, arrays))
    held = constants[0]
    captured, given = lw.fuse(lambda x: x @ held), lw.fuse(lambda x, weights: x @ weights)
    for index in 0, 0, 1, 1, 0:
        held = constants[index]
        assert_same(captured(x), x @ arrays[index])
        assert_same(given(x, held), x @ arrays[index])
    assert (work.compiles, len(packs)) == (2, 2)
    assert work.traces <= 6


def test_a_graph_reads_plain_weights_at_each_call():
    x, weights = whole_numbers((5, 20)), whole_numbers((20, 9), 1)
    run = compiled(lambda x: (x @ weights) * 2, x)
    run(x)
    weights += 1
    assert_same(run(x), x @ weights * 2)


def test_one_constant_as_weights_operand_and_result():
    x, array = whole_numbers((6, 6)), whole_numbers((6, 6), 1)
    square = lw.constant(array)

    def function(x):
        return np.concatenate([x @ square + square, square @ x, x @ square.T, np.sin(0 * x) + square])

    for run in lw.fuse(function), compiled(function, x), compiled(function, x, fuse=False):
        for _ in range(2):
            assert_same(run(x), np.concatenate([x @ array + array, array @ x, x @ array.T, array]))


@pytest.mark.parametrize(
    ("a", "b", "dtype", "has_kernel"),
    [
        ((2, 3, 4), (4, 5), np.float32, True),
        ((4,), (2, 4, 5), np.float16, True),
        ((3, 4), (4,), np.float32, True),
        ((4,), (4,), np.float32, False),
        ((3, 0), (0, 5), np.float32, False),
        ((3, 4), (4, 5), np.float64, False),
        ((3, 4), (4, 5), np.int8, False),
    ],
)
def test_the_operator_means_what_it_does_in_numpy(a, b, dtype, has_kernel):
    a, b = whole_numbers(a, 0, dtype), whole_numbers(b, 1, dtype)
    fused = lw.fuse(lambda a, b: a @ b)
    assert type(fused(a, b)) is type(a @ b)
    assert_same(fused(a, b), a @ b)
    assert (fused.partitions(a, b)[0].pattern != "numpy") == has_kernel


def test_planar_layers_pass_channels_last_and_return_planes():
    x = whole_numbers((1, 3, 9, 8))
    first, second = whole_numbers((10, 3, 3, 3), 1), whole_numbers((6, 10, 1, 1), 2)

    def layers(x, conv=lw.conv, hold=lw.constant):
        return conv(conv(conv(x, hold(first), **NCHW), hold(second), **NCHW), hold(second[:, :6]), **NCHW)

    fused, graph = lw.fuse(layers), compiled(layers, x)
    for run, partitions in (fused, fused.partitions(x)), (graph, graph.partitions):
        assert_same(run(x), layers(x, ref.conv, np.asarray).astype(F32))
        assert run(x).flags.c_contiguous
        stages = [stage.split()[0] for partition in partitions for stage in partition._stages]
        assert stages == ["few_channels", "gemm", "gemm", "reorder"]


@random_problems
def test_random_networks_give_the_values_of_plain_calls(tier, dice):
    """Residuals and views keep values alive in the arena, and in place, in every order."""
    channels, steps = dice.pick(3, 8, 20), []

    def filters(inputs, taps):
        sparse = whole_numbers((channels, inputs, taps, taps), dice.randrange(99)) // 4
        return dice.pick(np.asarray, lw.constant)(sparse)

    for count in range(1, dice.randint(3, 12)):
        dense, depthwise, scale = filters(channels, dice.pick(1, 3)), filters(1, 3), filters(1, 1)
        scale = lw.constant(np.asarray(scale)[:, 0])
        step = dice.pick(
            lambda a, b, w=dense: np.clip(lw.conv(a, w, padding="same", **NCHW) + b, -9, 9),
            lambda a, b, w=dense, s=scale: np.clip(lw.conv(a, w, padding="same", **NCHW) * s + s, -9, 9),
            lambda a, b, w=depthwise: np.clip(b - lw.conv(a, w, None, 1, 1, 1, channels, **NCHW), -9, 9),
            lambda a, b, w=dense: np.clip(lw.conv_transpose(a, w, padding="same", **NCHW) * 2 + b, -9, 9),
            lambda a, b: np.clip(a @ b, -9, 9),
            lambda a, b: lw.max_pool(a, 3, 1, 1, **NCHW),
            lambda a, b: np.maximum(a, b.swapaxes(2, 3)),
            lambda a, b: a[:, ::-1],
            lambda a, b: a.reshape(-1)[::-1].reshape(a.shape),
            lambda a, b: np.fmod(a, 3),
        )
        steps.append((step, dice.pick(count - 1, dice.randrange(count)), dice.randrange(count)))

    def function(x):
        values = [x]
        for step, a, b in steps:
            values.append(step(values[a], values[b]))
        return values[-1] + values[len(values) // 2]

    x = whole_numbers((dice.pick(1, 2), channels, 6, 6), dice.randrange(99))
    for run in lw.fuse(function), compiled(function, x), compiled(function, x, fuse=False):
        assert_same(run(x), function(x))
