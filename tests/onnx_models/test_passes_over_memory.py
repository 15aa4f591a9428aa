"""What exporters spell out costs no pass over memory of its own. test_random_models.py tries the near misses."""

import math

import numpy as np
import pytest

import lanewise as lw
from support.dice import Dice
from support.onnx_graphs import Builder, without_passes

CHANNELS, SHAPE = 16, (1, 16, 6, 10)
each_declaration = pytest.mark.parametrize("declared", [SHAPE, ("n", CHANNELS, "h", "w")], ids=["fixed", "open"])


def conv(g, x, channels=CHANNELS, kernel=1, **attributes):
    return g.add("Conv", x, g.noise(CHANNELS, channels, kernel, kernel) / 4 / kernel, **attributes)


def partitions_of(build, declared=SHAPE):
    """Of the model that `build` makes of a convolution's result, once it is seen to give what its plain nodes do."""
    g = Builder(Dice(0), SHAPE)
    data, x = g.model([build(g, conv(g, "x"))], declared), g.noise(*SHAPE).astype(np.float32)
    model = lw.onnx.load(data)
    np.testing.assert_allclose(model(x), without_passes(data, x)[0], rtol=1e-4, atol=1e-4)
    return model.partitions


def first_operations(build, declared=SHAPE):
    return [partition.ops[0] for partition in partitions_of(build, declared)]


def gelu(g, x):
    return g.add("Mul", g.add("Mul", x, g.add("Add", g.add("Erf", g.add("Div", x, 2**0.5)), 1.0)), 0.5)


def gelu_by_tanh(g, x):
    inner = g.add("Mul", math.sqrt(2 / math.pi), g.add("Add", x, g.add("Mul", 0.044715, g.add("Pow", x, 3.0))))
    return g.add("Mul", g.add("Mul", 0.5, x), g.add("Add", 1.0, g.add("Tanh", inner)))


@each_declaration
@pytest.mark.parametrize(
    ("kernel", "activation"),
    [
        ("silu", lambda g, x: g.add("Mul", x, g.add("Sigmoid", x))),
        ("hard_swish", lambda g, x: g.add("Mul", x, g.add("HardSigmoid", x, alpha=1 / 6))),
        ("hard_swish", lambda g, x: g.add("Div", g.add("Mul", x, g.add("Clip", g.add("Add", x, 3.0), 0.0, 6.0)), 6.0)),
        ("gelu", gelu),
        ("gelu_tanh", gelu_by_tanh),
    ],
)
def test_an_activation_is_one_step_of_its_convolution(tier, declared, kernel, activation):
    partition, _ = partitions_of(lambda g, x: conv(g, activation(g, x)), declared)
    assert partition._stages[-1].endswith(f"[{kernel}]")


@each_declaration
def test_scales_and_shifts_on_either_side_of_a_convolution_are_in_its_weights(declared):
    def affine(g, x):
        return g.add("Add", g.add("Mul", x, g.noise(CHANNELS, 1, 1)), g.noise(1))

    partitions = partitions_of(lambda g, x: affine(g, conv(g, affine(g, g.add("Relu", affine(g, x))))), declared)
    assert [partition.ops for partition in partitions] == [("conv", "maximum"), ("conv",)]


@each_declaration
@pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])
@pytest.mark.parametrize("axis", [1, -1])
def test_a_norm_is_one_kernel_with_its_scale_and_shift(declared, name, axis):
    def build(g, x):
        centred = g.add("Sub", x, g.add("ReduceMean", x, [axis])) if name == "layer_norm" else x
        root = g.add("Sqrt", g.add("Add", g.add("ReduceMean", g.add("Pow", centred, 2.0), [axis]), 1e-5))
        return g.add("Add", g.add("Mul", g.add("Div", centred, root), g.noise(SHAPE[-1])), g.noise(SHAPE[-1]))

    assert first_operations(build, declared) == ["conv", name]


def test_torchs_group_norm_is_one_kernel():
    def build(g, x):
        rows = g.add("InstanceNormalization", g.add("Reshape", x, [0, 4, -1]), np.ones(4), np.zeros(4))
        scaled = g.add("Mul", g.add("Reshape", rows, g.add("Shape", x)), g.noise(CHANNELS, 1, 1))
        return conv(g, g.add("Relu", scaled))

    assert first_operations(build) == ["conv", "group_norm", "conv"]


@each_declaration
def test_a_split_and_a_concat_copy_nothing(declared):
    def build(g, x):
        """A block of YOLOv8."""
        first, second = g.add("Split", x, [8, 8], axis=1, count=2)
        inner = conv(g, second, 8)
        pooled = g.add("MaxPool", inner, kernel_shape=[3, 3], pads=[1] * 4)
        return conv(g, g.add("Concat", first, second, inner, pooled, axis=1), 48)

    assert first_operations(build, declared) == ["conv", "conv", "max_pool", "conv"]


def test_a_growing_concat_copies_nothing():
    def build(g, x):
        """As in a DenseNet."""
        features = [x, conv(g, x)]
        for _ in range(3):
            features.append(conv(g, g.add("Concat", *features, axis=1), CHANNELS * len(features)))
        return g.add("Relu", features[-1])

    assert first_operations(build) == ["conv"] * 5


def test_a_pad_of_zeros_is_the_next_convolutions():
    assert first_operations(lambda g, x: conv(g, g.add("Pad", x, [0, 0, 0, 1, 0, 0, 2, 1]), kernel=3)) == ["conv"] * 2


def test_attention_reads_its_transposed_operands_in_place():
    def build(g, x):
        tokens = g.add("Transpose", g.add("Reshape", x, [1, CHANNELS, -1]), perm=[0, 2, 1])

        def heads(order):
            projected = g.add("MatMul", tokens, g.noise(CHANNELS, CHANNELS) / 4)
            return g.add("Transpose", g.add("Reshape", projected, [1, -1, 2, 8]), perm=order)

        scores = g.add("Div", g.add("MatMul", heads([0, 2, 1, 3]), heads([0, 2, 3, 1])), 8**0.5)
        mixed = g.add("Transpose", g.add("MatMul", g.add("Softmax", scores), heads([0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return g.add("MatMul", g.add("Reshape", mixed, [1, -1, CHANNELS]), g.noise(CHANNELS, 4))

    assert sorted(first_operations(build)) == ["conv", *["matmul"] * 6, "softmax"]
