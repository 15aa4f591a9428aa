"""Faults that users of other runtimes have met in whole ONNX models, each as one tiny model.

Every expected value is plain NumPy float64, or is stated. tests/onnx_models tries each kind with random attributes.
"""

import numpy as np
import pytest

import lanewise as lw

onnx = pytest.importorskip("onnx")
helper, numpy_helper, node = onnx.helper, onnx.numpy_helper, onnx.helper.make_node

pytestmark = pytest.mark.usefixtures("tier")

F16, F32, F64 = np.float16, np.float32, np.float64


def run(model_proto, **inputs):
    """An array, or a tuple if the model has several outputs. A model with external data is given as its path."""
    return lw.onnx.load(model_proto)(**inputs)


def model(nodes, inputs, outputs, weights=None, opset=19):
    """`inputs` and `weights` map names to arrays, and `outputs` maps names to types."""

    def info(name, dtype, shape):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)

    graph = helper.make_graph(
        nodes,
        "case",
        [info(name, array.dtype, array.shape) for name, array in inputs.items()],
        [info(name, dtype, None) for name, dtype in outputs.items()],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def values(seed, *shape, dtype=F32):
    """Eighths from -2 to 2, whose products and short sums float32 holds exactly."""
    return (np.random.RandomState(seed).randint(-16, 17, shape) / 8).astype(dtype)


def i64(*numbers):
    return np.array(numbers, np.int64)


def close(got, want, dtype=F32, rtol=1e-5, atol=1e-5):
    assert (got.dtype, got.shape) == (np.dtype(dtype), np.shape(want))
    np.testing.assert_allclose(got.astype(F64), want, rtol=rtol, atol=atol)


def exact(got, want, dtype):
    np.testing.assert_array_equal(got, np.array(want, dtype), strict=True)


def channel(vector, rank=4):
    """A vector in float64, laid along axis 1."""
    return np.asarray(vector, F64).reshape(-1, *[1] * (rank - 2))


def conv(x, w, pads=None, strides=None, dilations=None, group=1):
    """Convolution by its definition, in float64. `pads` has (before, after) for each spatial axis."""
    n = x.ndim - 2
    pads, strides, dilations = pads or [(0, 0)] * n, strides or [1] * n, dilations or [1] * n
    x, w = np.pad(x.astype(F64), [(0, 0), (0, 0), *pads]), w.astype(F64)
    size = [(x.shape[2 + i] - (w.shape[2 + i] - 1) * dilations[i] - 1) // strides[i] + 1 for i in range(n)]
    y = np.zeros((len(x), len(w), *size))
    for m, c, *tap in np.ndindex(w.shape):
        window = [
            slice(t * d, t * d + (length - 1) * s + 1, s) for t, d, s, length in zip(tap, dilations, strides, size)
        ]
        y[:, m] += w[(m, c, *tap)] * x[(slice(None), m // (len(w) // group) * w.shape[1] + c, *window)]
    return y


def conv_transpose(x, w, strides, group=1):
    """Transposed convolution by its definition, in float64, with nothing cropped."""
    x, w = x.astype(F64), w.astype(F64)
    size = [(length - 1) * s + k for length, s, k in zip(x.shape[2:], strides, w.shape[2:])]
    y = np.zeros((len(x), w.shape[1] * group, *size))
    for c, m, *tap in np.ndindex(w.shape):
        window = [slice(t, t + (length - 1) * s + 1, s) for t, s, length in zip(tap, strides, x.shape[2:])]
        y[(slice(None), c // (len(w) // group) * w.shape[1] + m, *window)] += w[(c, m, *tap)] * x[:, c]
    return y


def normalized(x, axes, epsilon=1e-5):
    x = x.astype(F64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def softmax(x, axes):
    e = np.exp(x.astype(F64) - x.max(axes, keepdims=True))
    return e / e.sum(axes, keepdims=True)


def test_same_padding_counts_the_dilated_kernel():
    """Conv: automatic padding is sized for the dense kernel, so a dilated result comes out short."""
    x, w = values(1, 1, 3, 21), values(2, 5, 3, 4)
    nodes = [
        node("Conv", ["x", "w"], [name], auto_pad=pad, dilations=[3], kernel_shape=[4])
        for name, pad in (("upper", "SAME_UPPER"), ("lower", "SAME_LOWER"))
    ]
    upper, lower = run(model(nodes, {"x": x}, {"upper": F32, "lower": F32}, {"w": w}), x=x)
    close(upper, conv(x, w, [(4, 5)], dilations=[3]))
    close(lower, conv(x, w, [(5, 4)], dilations=[3]))


def test_grouped_conv3d_with_uneven_pads():
    """Conv: pads that differ between the two ends of an axis are treated as equal."""
    x, w = values(6, 1, 4, 4, 5, 9), values(7, 6, 2, 2, 3, 4)
    nodes = [node("Conv", ["x", "w"], ["y"], group=2, pads=[1, 0, 3, 0, 2, 1], strides=[1, 2, 1])]
    y = run(model(nodes, {"x": x}, {"y": F32}, {"w": w}), x=x)
    close(y, conv(x, w, [(1, 0), (0, 2), (3, 1)], [1, 2, 1], group=2))


def test_conv_transpose_output_shape_sets_the_crop():
    """ConvTranspose: output_shape without pads is ignored, and the result is left uncropped."""
    x, w = values(8, 1, 2, 4, 5), values(9, 2, 3, 4, 5)
    nodes = [node("ConvTranspose", ["x", "w"], ["y"], strides=[2, 2], output_shape=[8, 10])]
    y = run(model(nodes, {"x": x}, {"y": F32}, {"w": w}), x=x)
    # The whole result is 10 by 13. Of an odd crop, the larger part goes first unless auto_pad is SAME_UPPER.
    close(y, conv_transpose(x, w, [2, 2])[:, :, 1:-1, 2:-1])


def test_matmul_of_vectors_and_broadcast_batches():
    """MatMul: a vector's length is taken for a count of rows, and batch axes are not broadcast."""
    v, a, w = values(17, 7), values(18, 2, 1, 3, 7), values(19, 4, 7, 5)
    pairs = {"left": ["v", "w"], "right": ["a", "v"], "dot": ["v", "v"], "batched": ["a", "w"]}
    nodes = [node("MatMul", operands, [name]) for name, operands in pairs.items()]
    left, right, dot, batched = run(model(nodes, {"v": v, "a": a}, dict.fromkeys(pairs, F32), {"w": w}), v=v, a=a)
    v, a, w = (array.astype(F64) for array in (v, a, w))
    close(left, v @ w)
    close(right, a @ v)
    close(dot, v @ v)
    close(batched, a @ w)


def test_softmax_before_opset_13_flattens_from_its_axis():
    """Softmax: an old model is given the newer meaning and the newer default of the axis."""
    x = values(20, 2, 3, 5)
    default, second = node("Softmax", ["x"], ["y"]), node("Softmax", ["x"], ["y"], axis=1)
    close(run(model([default], {"x": x}, {"y": F32}, opset=11), x=x), softmax(x, (1, 2)), atol=1e-7)
    close(run(model([second], {"x": x}, {"y": F32}, opset=11), x=x), softmax(x, (1, 2)), atol=1e-7)
    close(run(model([default], {"x": x}, {"y": F32}, opset=13), x=x), softmax(x, 2), atol=1e-7)
    close(run(model([second], {"x": x}, {"y": F32}, opset=13), x=x), softmax(x, 1), atol=1e-7)


def test_layer_norm_of_a_large_mean():
    """LayerNormalization: the mean of squares less the squared mean cancels to noise, or to NaN."""
    x, scale, shift = values(22, 3, 32) + F32([[30000], [-70000], [0]]), values(23, 32), values(24, 32)
    nodes = [node("LayerNormalization", ["x", "scale", "shift"], ["y"])]
    y = run(model(nodes, {"x": x}, {"y": F32}, {"scale": scale, "shift": shift}), x=x)
    close(y, normalized(x, 1) * scale + shift, atol=0.03)  # float32 holds a mean of 70000 to within 0.004


def test_group_norm_of_a_volume_scales_each_channel():
    """GroupNormalization: the scale and bias of each channel are shaped for two spatial axes only."""
    x, scale, shift = values(26, 2, 6, 3, 3, 3), F32([1, -2, 0.5, 3, -0.25, 1.5]), values(27, 6)
    nodes = [node("GroupNormalization", ["x", "scale", "shift"], ["y"], num_groups=2)]
    y = run(model(nodes, {"x": x}, {"y": F32}, {"scale": scale, "shift": shift}, opset=21), x=x)
    close(y, normalized(x.reshape(2, 2, -1), 2).reshape(x.shape) * channel(scale, 5) + channel(shift, 5))


def test_float16_mean_whose_sum_and_count_overflow():
    """ReduceMean: the sum and the count both pass float16's range, and their quotient is NaN."""
    x = values(29, 1, 2, 260, 270, dtype=F16) + F16([5, -3]).reshape(2, 1, 1)
    nodes = [node("ReduceMean", ["x", "axes"], ["y"], keepdims=0)]
    y = run(model(nodes, {"x": x}, {"y": F16}, {"axes": i64(2, 3)}), x=x)
    close(y, x.mean((2, 3), F64), F16, rtol=1e-3)


def test_top_k_and_arg_max_break_ties_by_index():
    """TopK: equal values come out with the higher index first, because a sorted row was reversed."""
    x = np.zeros((2, 37), F32)
    x[0, [3, 11, 20, 36]], x[0, 30], x[1, [9, 17, 35]] = 5, 2, -1
    nodes = [
        node("TopK", ["x", "k"], ["top", "where"]),
        node("TopK", ["x", "k"], ["bottom", "where_least"], largest=0),
        node("ArgMax", ["x"], ["first"], axis=1, keepdims=0),
        node("ArgMax", ["x"], ["last"], axis=1, keepdims=0, select_last_index=1),
    ]
    outputs = {"top": F32} | dict.fromkeys(["where", "where_least", "first", "last"], np.int64)
    top, where, where_least, first, last = run(model(nodes, {"x": x}, outputs, {"k": i64(6)}), x=x)
    exact(top, [[5, 5, 5, 5, 2, 0], [0] * 6], F32)
    exact(where, [[3, 11, 20, 36, 30, 0], [0, 1, 2, 3, 4, 5]], np.int64)
    exact(where_least, [[0, 1, 2, 4, 5, 6], [9, 17, 35, 0, 1, 2]], np.int64)
    exact(first, [3, 0], np.int64)
    exact(last, [36, 36], np.int64)


def test_zero_pad_before_max_pool_can_win():
    """Folding: a Pad of zeros becomes MaxPool's own padding, which never wins over negative values."""
    x = -np.arange(1, 17, dtype=F32).reshape(1, 1, 4, 4)
    nodes = [node("Pad", ["x", "pads"], ["p"]), node("MaxPool", ["p"], ["y"], kernel_shape=[2, 2], strides=[2, 2])]
    y = run(model(nodes, {"x": x}, {"y": F32}, {"pads": i64(0, 0, 1, 1, 0, 0, 1, 1)}), x=x)
    exact(y, [[[[0, 0, 0], [0, -6, 0], [0, 0, 0]]]], F32)


def test_uneven_split_shortens_only_the_last_part():
    """Split: num_outputs that does not divide the axis is refused."""
    x = np.arange(26, dtype=F32).reshape(2, 13)
    nodes = [
        node("Split", ["x"], ["a", "b", "c", "d"], axis=-1, num_outputs=4),
        node("Slice", ["b", "start", "end", "axis", "step"], ["reversed"]),
        node("Concat", ["d", "reversed", "c"], ["joined"], axis=1),
        node("Reshape", ["joined", "shape"], ["y"]),
    ]
    weights = {"start": i64(-1), "end": i64(-(2**63)), "axis": i64(1), "step": i64(-1), "shape": i64(0, 3, -1)}
    y, a = run(model(nodes, {"x": x}, {"y": F32, "a": F32}, weights, opset=18), x=x)
    exact(a, x[:, :4], F32)
    exact(y, x[:, [12, 7, 6, 5, 4, 8, 9, 10, 11]].reshape(2, 3, 3), F32)


def test_uint8_by_int8_products_do_not_saturate_in_pairs():
    """QDQ Conv: on AVX2, two neighbouring products are summed in 16 bits and clip."""
    x = np.random.RandomState(32).randint(230, 256, (1, 32, 3, 3)).astype(np.uint8)
    w = np.repeat(np.int8([127, -128, 110, -100, 90, 3, -120, 125]), 32).reshape(8, 32, 1, 1)
    nodes = [
        node("DequantizeLinear", ["x", "x_scale", "x_zero"], ["xf"]),
        node("DequantizeLinear", ["w", "w_scale", "w_zero"], ["wf"]),
        node("Conv", ["xf", "wf"], ["yf"]),
        node("QuantizeLinear", ["yf", "y_scale", "y_zero"], ["y"]),
    ]
    weights = {"w": w, "x_scale": F32(1 / 64), "w_scale": F32(1 / 128), "y_scale": F32(1)}
    weights |= {"x_zero": np.uint8(0), "w_zero": np.int8(0), "y_zero": np.uint8(128)}
    y = run(model(nodes, {"x": x}, {"y": np.uint8}, weights), x=x)
    close(y, np.clip(np.rint(conv(x, w) / 8192) + 128, 0, 255), np.uint8, rtol=0, atol=1)


def test_conv_result_with_two_consumers_is_not_clamped():
    """Fusion: a Relu is fused into a Conv whose result also feeds a skip connection."""
    x, w1, w2 = values(34, 1, 3, 6, 7), values(35, 8, 3, 1, 1), values(36, 8, 8, 3, 3)
    nodes = [
        node("Conv", ["x", "w1"], ["skip"]),
        node("Relu", ["skip"], ["active"]),
        node("Conv", ["active", "w2"], ["branch"], pads=[1, 1, 1, 1]),
        node("Add", ["branch", "skip"], ["y"]),
    ]
    y = run(model(nodes, {"x": x}, {"y": F32}, {"w1": w1, "w2": w2}), x=x)
    skip = conv(x, w1)
    close(y, conv(np.maximum(skip, 0), w2, [(1, 1), (1, 1)]) + skip, atol=1e-4)


def test_external_weights_come_from_each_models_own_file(tmp_path):
    """External data: the stated location is ignored, and a second model reads the first one's file."""
    x = values(44, 2, 6)
    for seed, folder in ((45, "first"), (47, "second")):
        w, b = values(seed, 4, 6), values(seed + 1, 4)
        proto = model([node("Gemm", ["x", "w", "b"], ["y"], transB=1)], {"x": x}, {"y": F32}, {"w": w, "b": b})
        (tmp_path / folder).mkdir()
        path = str(tmp_path / folder / "net.onnx")
        onnx.save(proto, path, save_as_external_data=True, location="numbers.bin", size_threshold=0)
        close(run(path, x=x), x.astype(F64) @ w.T + b)
