"""What a sound model may need and lanewise lacks is refused at load, by name, all in one error."""

import sys

import numpy as np
import pytest

import lanewise as lw
from support.arrays import assert_same
from support.onnx_examples import F32, X, giving, one_node
from support.onnx_files import Tensor, code_of, field, graph_of, model_of, node, tensor, tensor_of

pytestmark = pytest.mark.emulated


def refusals(data):
    with pytest.raises(NotImplementedError, match="the model has parts that lanewise does not support") as caught:
        lw.onnx.load(data)
    return [line.strip() for line in str(caught.value).splitlines()[1:]]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        *((one_node(name), "operator") for name in ("NonZero", "NonMaxSuppression", "Loop", "Scan", "LSTM", "GRU")),
        (one_node("FusedConv", domain="com.microsoft"), "com.microsoft"),
        (one_node("Relu", domain="com.example"), "com.example"),
        (one_node("Relu", slope=2), "attribute slope"),
        (one_node("Relu", opset=1000), "opset 1000"),
        (one_node("Gelu", opset=19), "opset 19"),
        (one_node("Relu", np.uint8), "uint8, which ONNX does not allow"),
        (one_node("Sigmoid", np.float64), "float64"),
        (one_node("Cast", to=code_of("string")), "string"),
        (one_node("Cast", to=999), "number 999"),
        (one_node("Gelu", approximate="sigmoid"), "approximate"),
        (one_node("Add", opset=6, inputs=("x", "x"), broadcast=1), "broadcast"),
        (one_node("MaxPool", kernel_shape=[1] * 4), "4 axes"),
        (one_node("Resize", mode="area"), "mode='area'"),
        (one_node("Constant", inputs=(), value_string="text"), "value_string"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_the_node_and_the_cause_are_named(model, message):
    with pytest.raises(NotImplementedError, match=f"'culprit'.*{message}"):
        lw.onnx.load(model)


@pytest.mark.parametrize(
    "dtype", ["int4", "uint4", "int2", "float4e2m1", "float8e4m3fn", "float8e5m2", "complex64", "string"]
)
def test_types_that_lanewise_lacks(dtype):
    weights = tensor_of(dtype, [2], field(9, b"\x21"))
    dequantize = node("DequantizeLinear", ["w", "scale"], ["y"])
    for model in (
        model_of([dequantize], {}, {"w": weights, "scale": F32(1)}),
        model_of([node("Constant", [], ["w"], value=weights), node("Cast", ["w"], ["y"], to=1)], {}),
        model_of([], {}, {"y": weights}),
        one_node("Identity", dtype),
        one_node("Cast", to=code_of(dtype)),
    ):
        assert all(f"has type {dtype}, which is not supported" in line for line in refusals(model))
    unused = model_of([node("Neg", ["x"], ["y"])], {"x": X}, {"w": weights})
    assert_same(lw.onnx.load(unused)(X), -X)


def test_computing_in_bfloat16_needs_ml_dtypes(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    for model in (
        one_node("Relu", "bfloat16"),
        one_node("Cast", "bfloat16", to=code_of(F32)),
        one_node("Cast", to=code_of("bfloat16")),
        giving(tensor_of("bfloat16", [], field(9, bytes(2)))),
    ):
        assert all("bfloat16, which needs the package ml_dtypes" in line for line in refusals(model))


def test_tensors_that_are_sparse_or_in_segments():
    sparse = field(7, field(15, field(1, tensor(X) + field(8, "w"))))
    assert refusals(one_node("Add", inputs=["x", "w"]) + sparse) == [
        "initializer 'w': a sparse tensor is not supported"
    ]
    assert "float32 in segments" in refusals(giving(Tensor(tensor(X) + field(3, b""))))[0]


def test_one_error_lists_every_part():
    branch = graph_of([node("Relu", ["x"], ["r"]), node("Tan", ["r"], ["y"], "inner")], {})
    nodes = [
        node("NonZero", ["x"], ["a"], "first"),
        node("NonZero", ["a"], ["b"]),
        node("Resize", ["b"], ["c"], mode="area", extra=1),
        node("If", ["c"], ["d"], then_branch=branch),
        node("Attention", ["d"], ["e"], domain="com.example"),
        node("Relu", ["e"], ["y"]),
    ]
    sequence = field(7, field(11, field(1, "list") + field(2, field(4, b""))))
    assert refusals(model_of(nodes, {"x": X, "text": ("string", [1])}) + sequence) == [
        "node 'first' (NonZero): the operator is not supported (and 1 more like it)",
        "node 2 (Resize): the attribute extra is not supported",
        "node 2 (Resize): mode='area' is not supported",
        "node 3 (If): the operator is not supported",
        "node 'inner' (Tan): the operator is not supported",
        "node 4 (Attention): the operator of com.example is not supported",
        "input 'text': it has type string, which is not supported",
        "input 'list': it has type sequence, which is not supported",
    ]


def test_the_list_has_an_end():
    lines = refusals(model_of([node(f"Op{index}", ["x"], [f"y{index}"]) for index in range(510)], {"x": X}, (), ["y0"]))
    assert (len(lines), lines[-1]) == (501, "and 10 more")
