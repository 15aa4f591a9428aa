"""Between layers that may compute in float16, values are stored as float16, on a tier that does and unseen."""

import numpy as np
import pytest

import lanewise as lw
from lanewise._dispatch.cpu import in_force
from support import networks
from support.arrays import assert_same
from support.onnx_files import model_of, node
from support.products import normal, relative_error
from support.targets import recorded_target

NARROW = {"layout": "nchw", "precision": "float16"}
FIRST, SECOND, WIDE = (lw.constant(normal((16, inputs, 1, 1), inputs) / 4) for inputs in (8, 16, 32))
X = normal((1, 8, 6, 10))


def first(x):
    return np.maximum(lw.conv(x, FIRST, **NARROW), 0)


def second(x, weights=SECOND):
    return lw.conv(x, weights, **NARROW)


def residual(x):
    y = first(x)
    return second(np.maximum(second(y) + y, 0))


def concatenated(x):
    y = first(x)
    return second(np.concatenate([y, second(y)], axis=1), WIDE)


BETWEEN = {
    "nothing": lambda x: second(first(x)),
    "a residual": residual,
    "a concatenation": concatenated,
    "pooling": lambda x: second(lw.max_pool(first(x), 2, layout="nchw")),
    "a resize": lambda x: second(lw.resize(first(x), (9, 13), layout="nchw")),
    "a shuffle": lambda x: second(first(x).reshape(1, 2, 8, 6, 10).swapaxes(1, 2).reshape(1, 16, 6, 10)),
    "a norm": lambda x: second(lw.layer_norm(first(x), axis=1)),
}
each_between = pytest.mark.parametrize("function", BETWEEN.values(), ids=BETWEEN)


def stages_on_zvfh(function):
    with in_force(recorded_target("rvv_zvfh")):
        return [partition._stages for partition in lw.fuse(function).partitions(X)]


@each_between
def test_only_the_input_and_the_output_are_converted(function):
    stages = stages_on_zvfh(function)
    products = [labels for labels in stages if any("_float16" in label for label in labels)]
    assert not any(label.startswith("reorder") and "chain" in label for labels in products[1:-1] for label in labels)
    assert not any("buffered" in label for labels in products[:-1] for label in labels)
    assert products[-1][0].startswith("gemm_float16")


@pytest.mark.emulated
@each_between
def test_results_are_float32_and_near_those_of_separate_calls(tier, function):
    got, want = lw.fuse(function)(X), function(X)
    assert got.dtype == np.float32
    assert relative_error(got, want) <= (2e-3 if tier == "rvv_zvfh" else 1e-6)


@pytest.mark.emulated
def test_squares_and_their_means_stay_float32(tier):
    def function(x):
        y = second(first(x)) * 1000
        return second(y / np.sqrt(np.mean(y * y, axis=1, keepdims=True)))

    assert relative_error(lw.fuse(function)(X), function(X)) < 2e-3


@pytest.mark.emulated
def test_what_numpy_reads_or_the_caller_gets_stays_float32(tier):
    def function(x):
        y = first(x)
        z = second(y)
        return y, np.sort(z, axis=1), second(z), second(second(y)[:, :, 1:, ::2])  # each call gives a slice's bounds

    for got, want in zip(lw.fuse(function)(X), function(X), strict=True):
        assert_same(got, want)


@pytest.mark.emulated
def test_a_model_takes_it_by_one_argument(tier):
    weights, x = networks.weights_of(), normal((2, 3, 30, 38))
    model = lw.onnx.load(networks.network(weights), precision="float16")
    networks.assert_close(model(x), networks.reference(weights, x), 3e-3 if tier == "rvv_zvfh" else 1e-5)
    assert any("_float16" in repr(partition) for partition in model.partitions) == (tier == "rvv_zvfh")
    assert len(model.profile(x)) == len(model.partitions)


def test_the_scores_of_attention_are_summed_in_float32():
    nodes = [
        node("MatMul", ["x", "w"], ["q"]),
        node("Transpose", ["q"], ["k"]),
        node("MatMul", ["q", "k"], ["scores"]),
        node("Mul", ["scores", "scale"], ["scaled"]),
        node("Softmax", ["scaled"], ["odds"]),
        node("MatMul", ["odds", "q"], ["y"]),
    ]
    data = model_of(nodes, {"x": (np.float32, (9, 16))}, {"w": normal((16, 16)), "scale": np.float32(0.25)})
    with in_force(recorded_target("rvv_zvfh")):
        partitions = lw.onnx.load(data, precision="float16").partitions
        kernels = [each.implementation.partition(":")[2] for each in partitions if each.ops[0] == "matmul"]
    assert kernels == ["gemm_float16", "gemm", "gemm_float16"]
