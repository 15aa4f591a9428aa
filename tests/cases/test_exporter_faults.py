"""What exporters write, and other runtimes have refused or misread. Under `peers`, ONNX Runtime must agree."""

import io

import numpy as np
import pytest

import lanewise as lw

onnx = pytest.importorskip("onnx")
helper, numpy_helper, node = onnx.helper, onnx.numpy_helper, onnx.helper.make_node

F32, F64 = np.float32, np.float64


@pytest.fixture(params=["lanewise", pytest.param("onnxruntime", marks=pytest.mark.peers)])
def check(request):
    runtime = lw.onnx if request.param == "lanewise" else pytest.importorskip("onnxruntime")

    def check(proto, want, **inputs):
        close(runtime.InferenceSession(proto.SerializeToString()).run(None, inputs)[0], want)

    return check


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=F32).reshape(shape)


def close(got, want, dtype=F32, atol=1e-5):
    assert (got.dtype, got.shape) == (np.dtype(dtype), np.shape(want))
    np.testing.assert_allclose(got.astype(F64), want, rtol=1e-5, atol=atol)


def model(nodes, inputs, weights=None, opset=13, dtype=F32):
    """`inputs` maps names to declared shapes. The one output is "y"."""
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        nodes,
        "case",
        [helper.make_tensor_value_info(name, code, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info("y", code, None)],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def test_nodes_out_of_order(check):
    """ONNX: a float16 converter appends the input's Cast after the nodes that read it."""
    nodes = [
        node("MaxPool", ["half"], ["pooled"], kernel_shape=[2], strides=[2]),
        node("Cast", ["x"], ["half"], to=onnx.TensorProto.FLOAT16),
        node("Cast", ["pooled"], ["y"], to=onnx.TensorProto.FLOAT),
    ]
    check(model(nodes, {"x": [1, 1, 4]}), [[[5, 7]]], x=F32([[[1, 5, 7, 2]]]))


def test_average_pool_behind_an_empty_pad(check):
    """ONNX: older torch exporters put a Pad of nothing before every average pooling."""
    nodes = [node("Pad", ["x", "pads"], ["p"]), node("AveragePool", ["p"], ["y"], kernel_shape=[2, 2], strides=[2, 2])]
    check(model(nodes, {"x": [1, 1, 2, 4]}, {"pads": np.zeros(8, np.int64)}, 11), [[[[2.5, 4.5]]]], x=ramp(1, 1, 2, 4))


@pytest.mark.parametrize(
    "mode, want", [("nearest", [0, 10, 10, 20, 20, 20]), ("linear", [2.5, 7.5, 12.5, 17.5, 20, 20])]
)
def test_tf_half_pixel_for_nn_with_default_rounding(check, mode, want):
    """ONNX: opset 11's TensorFlow coordinates are refused, though the operator allows them with every mode."""
    nodes = [
        node("Resize", ["x", "roi", "scales"], ["y"], mode=mode, coordinate_transformation_mode="tf_half_pixel_for_nn")
    ]
    proto = model(nodes, {"x": [1, 1, 1, 3]}, {"roi": F32([]), "scales": F32([1, 1, 1, 2])}, 11)
    check(proto, [[[want]]], x=F32([[[[0, 10, 20]]]]))


def test_model_with_a_local_function(check):
    """ONNX: an exporter wraps ordinary operators in a function that the model itself defines."""
    proto = model([node("Block", ["x"], ["y"], domain="local")], {"x": [1, 1, 4]})
    body = [node("MaxPool", ["a"], ["p"], kernel_shape=[2], strides=[2]), node("Relu", ["p"], ["b"])]
    proto.functions.append(helper.make_function("local", "Block", ["a"], ["b"], body, [helper.make_opsetid("", 13)]))
    proto.opset_import.append(helper.make_opsetid("local", 1))
    check(proto, [[[0, 7]]], x=F32([[[-1, -5, 7, 2]]]))


def test_average_pool_window_wholly_in_counted_padding():
    """ONNX: pads as wide as the kernel are refused, though with count_include_pad every mean is defined."""
    nodes = [node("AveragePool", ["x"], ["y"], kernel_shape=[2], strides=[2], pads=[2, 1], count_include_pad=1)]
    close(lw.onnx.load(model(nodes, {"x": [1, 1, 3]}))(x=F32([[[4, 8, 6]]])), [[[0, 6, 3]]])


@pytest.mark.peers
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scale, want", [(1 / 3, [0, 3, 6, 9, 12]), (0.2, [0, 5, 10]), (0.4, [0, 2, 5, 7, 10, 12])])
def test_exported_nearest_by_a_scale_that_float32_cannot_hold(check, scale, want):
    """ONNX: an exported nearest resize by a ratio such as 1 / 3 picks the pixel before the one that torch picks."""
    import torch

    x, net, file = ramp(1, 1, 15), torch.nn.Upsample(scale_factor=scale), io.BytesIO()
    close(net(torch.from_numpy(x)).numpy(), [[want]])
    torch.onnx.export(net, torch.from_numpy(x), file, input_names=["x"], opset_version=13, dynamo=False)
    check(onnx.load_from_string(file.getvalue()), [[want]], x=x)
