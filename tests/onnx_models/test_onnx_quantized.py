"""Quantised operators against their definitions in float64, which holds their sums exactly."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.dice import random_problems
from support.onnx_files import model_of, node
from support.onnx_nodes import any_shape, check_node, noise

pytestmark = pytest.mark.emulated

F32, F64, I8, U8, I32 = np.float32, np.float64, np.int8, np.uint8, np.int32


def levels(dice, shape=(), dtype=None):
    limits = np.iinfo(dtype or dice.pick(I8, U8))
    return dice.numpy.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)


def scales(dice, shape=()):
    """Powers of two, so that a tie is one in float32 too."""
    return np.exp2(dice.numpy.integers(-7, -4, shape)).astype(F32)


def stored(values, scale, zero_point):
    limits = np.iinfo(zero_point.dtype)
    return np.clip(np.rint(values / scale) + zero_point, limits.min, limits.max)


def draw_convolution(dice):
    """The source, the weights, their zero points, the attributes and the sums."""
    groups, kernel = dice.pick(1, 2), any_shape(dice, 2, 3)
    x, w = levels(dice, (2, 5 * groups, 4, 6)), levels(dice, (3 * groups, 5, *kernel))
    x_zero, w_zero = levels(dice, (), x.dtype), levels(dice, dice.pick((), len(w)), w.dtype)
    centred = x.astype(F64) - x_zero, w.astype(F64) - w_zero.reshape(-1, 1, 1, 1)
    sums = ref.conv(*centred, None, (1, 2), ((1, 0), (2, 1)), 1, groups, layout="nchw")
    return x, w, x_zero, w_zero, {"group": groups, "strides": [1, 2], "pads": [1, 2, 0, 1]}, sums


@random_problems
def test_convolutions(tier, dice):
    x, w, x_zero, w_zero, attributes, sums = draw_convolution(dice)
    check_node("ConvInteger", [x, w, x_zero, w_zero], sums, dtype=I32, on_kernels=True, **attributes)
    x_scale, w_scale, y_zero = scales(dice), scales(dice, w_zero.shape), levels(dice)
    bias = dice.numpy.integers(-9999, 9999, len(w), I32)
    want = stored((sums + bias[:, None, None]) * x_scale * w_scale.reshape(-1, 1, 1), 0.25, y_zero)
    inputs = [x, x_scale, x_zero, w, w_scale, w_zero, F32(0.25), y_zero, bias]
    check_node("QLinearConv", inputs, want, dtype=y_zero.dtype, on_kernels=True, **attributes)


@random_problems
def test_matrix_products(tier, dice):
    rows, inner, columns = any_shape(dice, 3, 30)
    a, b = levels(dice, (*dice.pick((), (2,)), rows, inner)), levels(dice, (inner, columns))
    a_zero, b_zero = levels(dice, dice.pick((), rows), a.dtype), levels(dice, dice.pick((), columns), b.dtype)
    sums = (a.astype(F64) - a_zero.reshape(-1, 1)) @ (b.astype(F64) - b_zero)
    check_node("MatMulInteger", [a, b, a_zero, b_zero], sums, dtype=I32, on_kernels=True)
    a_scale, b_scale, y_zero = scales(dice, a_zero.shape), scales(dice, b_zero.shape), levels(dice)
    want = stored(sums * a_scale.reshape(-1, 1) * b_scale, 0.25, y_zero)
    inputs = [a, a_scale, a_zero, b, b_scale, b_zero, F32(0.25), y_zero]
    check_node("QLinearMatMul", inputs, want, dtype=y_zero.dtype, on_kernels=True)


@pytest.mark.parametrize(("channels", "kernel", "groups"), [(1001, 1, 1), (70, 3, 2), (2, 17, 1)])
def test_integer_sums_are_exact_beyond_float32(tier, channels, kernel, groups):
    rng = np.random.default_rng(0)
    x, w = (rng.integers(240, 256, (n, c, kernel, kernel), U8) for n, c in ((2, channels * groups), (4, channels)))
    sums = ref.conv(x, w, groups=groups, layout="nchw")
    assert (sums != sums.astype(F32)).any()
    check_node("ConvInteger", [x, w], sums, dtype=I32, group=groups)
    if groups == 1:
        check_node("MatMulInteger", [x.reshape(2, -1), w.reshape(4, -1).T], sums[..., 0, 0], dtype=I32)


@random_problems
def test_a_convolution_between_quantisers_keeps_their_rounding(tier, dice):
    x, w, x_zero, w_zero, attributes, sums = draw_convolution(dice)
    nodes = [
        node("DequantizeLinear", ["x", "x_scale", "x_zero"], ["source"]),
        node("DequantizeLinear", ["w", "w_scale", "w_zero"], ["weights"], axis=0),
        node("Conv", ["source", "weights"], ["sums"], **attributes),
        node("QuantizeLinear", ["sums", "y_scale", "y_zero"], ["levels"]),
        node("DequantizeLinear", ["levels", "y_scale", "y_zero"], ["y"]),
    ]
    x_scale, w_scale, y_zero = scales(dice), scales(dice, w_zero.shape), levels(dice)
    constants = {"w": w, "x_scale": x_scale, "w_scale": w_scale, "y_scale": F32(0.25)}
    model = lw.onnx.load(model_of(nodes, {"x": x}, constants | {"x_zero": x_zero, "w_zero": w_zero, "y_zero": y_zero}))
    want = (stored(sums * x_scale * w_scale.reshape(-1, 1, 1), 0.25, y_zero) - y_zero) * 0.25
    np.testing.assert_array_equal(model(x), want)
    assert [partition.pattern for partition in model.partitions][1:] == ["conv_post_ops"]


@pytest.mark.parametrize(
    ("values", "scale", "zero_point"),
    [([-64, 0.5, 1.5, 191], 1, 64), ([3, 510], 2, 0), ([-127.5, -1], 0.5, 255), ([0, 0], 1, 0)],
)
def test_dynamic_quantisation(tier, values, scale, zero_point):
    want = stored(F64(values), scale, U8(zero_point)), scale, zero_point
    check_node("DynamicQuantizeLinear", [F32(values)], want, dtype=U8)


@random_problems
def test_qgemm(tier, dice):
    rows, inner, columns = any_shape(dice, 3, 20)
    a, b, bias = levels(dice, (rows, inner)), levels(dice, (inner, columns)), dice.numpy.integers(-99, 99, columns, I32)
    a_zero, b_zero, y_zero = levels(dice, (), a.dtype), levels(dice, dice.pick((), columns), b.dtype), levels(dice)
    a_scale, b_scale = scales(dice), scales(dice, b_zero.shape)
    want = 0.5 * ((a.astype(F64) - a_zero) @ (b.astype(F64) - b_zero) + bias) * a_scale * b_scale
    attributes = {"alpha": 0.5, "transA": dice.pick(0, 1), "transB": dice.pick(0, 1)}
    a, b = a.T if attributes["transA"] else a, b.T if attributes["transB"] else b
    inputs = [a, a_scale, a_zero, b, b_scale, b_zero, bias]
    check_node("com.microsoft.QGemm", inputs, want, dtype=F32, **attributes)
    quantized = stored(want, 0.25, y_zero)
    check_node("com.microsoft.QGemm", [*inputs, F32(0.25), y_zero], quantized, dtype=y_zero.dtype, **attributes)


POOL = {"kernel_shape": [2, 2], "strides": [2, 2]}


@pytest.mark.parametrize(
    ("operator", "attributes", "function"),
    [
        ("Add", {}, np.add),
        ("Mul", {}, np.multiply),
        ("Concat", {"axis": 1}, lambda a, b: np.concatenate([a, b], 1)),
        ("Where", {}, lambda a, b: np.where([True, False] * 2, a, b)),
        ("Sigmoid", {}, lambda x: 1 / (1 + np.exp(-x))),
        ("LeakyRelu", {"alpha": 0.25}, lambda x: np.maximum(x, x / 4)),
        ("Softmax", {"axis": 1, "opset": 13}, lambda x: ref.softmax(x, 1)),
        ("Softmax", {"axis": 2, "opset": 11}, lambda x: ref.softmax(x, (2, 3))),
        ("ReduceMean", {"axes": [1], "keepdims": 0}, lambda x: x.mean(1)),
        ("AveragePool", POOL, lambda x: ref.avg_pool(x, 2, layout="nchw")),
        ("AveragePool", POOL | {"channels_last": 1}, lambda x: ref.avg_pool(x, 2, layout="nhwc")),
        ("GlobalAveragePool", {}, lambda x: x.mean((2, 3), keepdims=True)),
        ("GlobalAveragePool", {"channels_last": 1}, lambda x: x.mean((1, 2), keepdims=True)),
    ],
)
@random_problems
def test_microsofts_others_quantise_the_float_operator(operator, attributes, function, dice):
    dtype, count = dice.pick(I8, U8), 2 if operator in ("Add", "Mul", "Concat", "Where") else 1
    sources = [(levels(dice, (2, 4, 2, 4), dtype), scales(dice), levels(dice, (), dtype)) for _ in range(count)]
    result = scales(dice), levels(dice, (), dtype)
    inputs = [each for source in sources for each in source]
    inputs = [*result, *inputs] if operator == "Concat" else [*inputs, *result]
    inputs = [[True, False] * 2, *inputs] if operator == "Where" else inputs
    names = [f"x{index}" for index in range(len(inputs))]
    given = dict(zip(names, map(np.asarray, inputs)))
    fed = {name: x for name, x in given.items() if x.ndim == 4}
    written = node(f"QLinear{operator}", names, ["y"], domain="com.microsoft", **attributes)
    got = lw.onnx.load(model_of([written], fed, {name: x for name, x in given.items() if name not in fed}))(**fed)
    exact = function(*((x.astype(F64) - zero_point) * scale for x, scale, zero_point in sources))
    slack = 1e-6 if operator in ("Sigmoid", "Softmax") else 0
    assert got.dtype == dtype
    assert ((stored(exact - slack, *result) <= got) & (got <= stored(exact + slack, *result))).all()


@random_problems
def test_microsofts_conversions(dice):
    x, scale, zero_point = noise(dice, 2, 3, 4), scales(dice, 3), dice.numpy.integers(-99, 99, 3, np.int16)
    want = stored(x.astype(F64), scale[:, None], zero_point[:, None])
    check_node("com.microsoft.QuantizeLinear", [x, scale, zero_point], want, dtype=np.int16)
    restored = (want - zero_point[:, None]) * scale[:, None]
    check_node("com.microsoft.DequantizeLinear", [want.astype(np.int16), scale, zero_point], restored, dtype=F32)
