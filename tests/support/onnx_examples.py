"""Small ONNX models that several tests share."""

import numpy as np

from lanewise import _reference as ref

from .onnx_files import model_of, node

F32 = np.float32
X = (np.random.default_rng(0).integers(-64, 64, (2, 3, 4, 6)) / 8).astype(F32)


def one_node(operator, dtype=F32, opset=21, inputs=("x",), **attributes):
    return model_of([node(operator, inputs, ["y"], "culprit", **attributes)], {"x": (dtype, X.shape)}, opset=opset)


def giving(tensor):
    """A model without inputs, whose output is its one initializer, "w"."""
    return model_of([node("Identity", ["w"], ["y"])], {}, {"w": tensor})


def merge_model():
    """Upsample `top` to the size of `lateral`, add and rectify, as exporters write it."""
    nodes = [
        node("Shape", ["top"], ["top_shape"]),
        node("Slice", ["top_shape", "zero", "two"], ["leading"]),
        node("Shape", ["lateral"], ["size"], start=2),
        node("Concat", ["leading", "size"], ["sizes"], axis=0),
        node("Resize", ["top", "", "", "sizes"], ["large"], mode="linear"),
        node("Add", ["lateral", "large"], ["sum"]),
        node("Relu", ["sum"], ["y"]),
    ]
    return model_of(
        nodes, {"top": (F32, ["n", 3, "h", "w"]), "lateral": (F32, ["n", 3, None, None])}, {"zero": [0], "two": [2]}
    )


def assert_merges(model, top, lateral):
    want = np.maximum(ref.resize(top, lateral.shape[2:], layout="nchw") + lateral, 0)
    np.testing.assert_allclose(model(top, lateral), want, atol=1e-5)
