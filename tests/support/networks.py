"""A small classifier with a layer of each kind, as an ONNX file and as plain NumPy in float64."""

import numpy as np

from lanewise import _reference as ref

from .onnx_files import model_of, node

NCHW = {"layout": "nchw"}
EPSILON = 1e-3
SHAPES = {
    "first": (12, 3, 3, 3),
    "dense": (12, 12, 3, 3),
    "twin": (12, 12, 3, 3),  # the same call as "dense", with other values
    "expand": (40, 12, 1, 1),
    "depthwise": (40, 1, 3, 3),
    "grouped": (20, 10, 1, 1),
    "classes": (11, 20),
    "head": (11, 7),
}


def weights_of(seed=0):
    rng = np.random.default_rng(seed)
    weights = {name: rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:])) for name, shape in SHAPES.items()}
    weights |= {f"{name}.bias": rng.standard_normal(shape[0]) for name, shape in SHAPES.items()}
    weights |= {name: rng.uniform(0.5, 2, 12) for name in ("gain", "shift", "mean", "variance")}
    return {name: array.astype(np.float32) for name, array in weights.items()}


def network(weights, shape=("n", 3, "h", "w"), inputs=None):
    """`inputs` are further ones, for weights that may be fed."""

    def conv(x, name, **attributes):
        return node("Conv", [x, name, f"{name}.bias"], [f"{name}.y"], name, **attributes)

    nodes = [
        node("Conv", ["x", "first"], ["first.y"], strides=[2, 2], pads=[1, 1, 1, 1]),
        node("BatchNormalization", ["first.y", "gain", "shift", "mean", "variance"], ["normal"], epsilon=EPSILON),
        node("Relu", ["normal"], ["stem"]),
        node("MaxPool", ["stem"], ["pooled"], kernel_shape=[2, 2]),
        conv("pooled", "dense", pads=[1, 1, 1, 1]),
        node("Relu", ["dense.y"], ["inner"]),
        conv("inner", "twin", auto_pad="SAME_UPPER"),
        node("Add", ["twin.y", "pooled"], ["sum"]),
        node("Relu", ["sum"], ["block"]),
        conv("block", "expand"),
        node("Clip", ["expand.y", "zero", "six"], ["wide"]),
        conv("wide", "depthwise", group=40, strides=[2, 1], pads=[0, 1, 2, 1]),
        node("HardSwish", ["depthwise.y"], ["swished"]),
        conv("swished", "grouped", group=4),
        node("ReduceMean", ["grouped.y", "axes"], ["means"]),
        node("Flatten", ["means"], ["features"]),
        node("Gemm", ["features", "classes", "classes.bias"], ["scores"], transB=1, alpha=0.5),
        node("MatMul", ["scores", "head"], ["y"]),
    ]
    constants = weights | {"zero": np.float32(0), "six": np.float32(6), "axes": np.int64([-1, -2])}
    return model_of(nodes, {"x": (np.float32, shape), **(inputs or {})}, constants)


def reference(weights, x):
    w = {name: array.astype(np.float64) for name, array in weights.items()}

    def conv(x, name, **options):
        return ref.conv(x, w[name], w[f"{name}.bias"], **options, **NCHW)

    gain, shift, mean, variance = (w[name][:, None, None] for name in ("gain", "shift", "mean", "variance"))
    x = (ref.conv(x, w["first"], None, 2, 1, **NCHW) - mean) / np.sqrt(variance + EPSILON) * gain + shift
    x = np.lib.stride_tricks.sliding_window_view(np.maximum(x, 0), (2, 2), (2, 3)).max(axis=(4, 5))
    x = np.maximum(x + conv(np.maximum(conv(x, "dense", padding=1), 0), "twin", padding=1), 0)
    x = conv(np.clip(conv(x, "expand"), 0, 6), "depthwise", groups=40, stride=(2, 1), padding=((0, 2), (1, 1)))
    x = conv(x * np.clip(x / 6 + 0.5, 0, 1), "grouped", groups=4).mean(axis=(2, 3))
    return (0.5 * x @ w["classes"].T + w["classes.bias"]) @ w["head"]


def assert_close(got, want, tolerance=1e-5):
    """Relative to the result's norm."""
    assert (got.dtype, got.shape) == (np.float32, want.shape)
    assert np.linalg.norm(got - want) <= tolerance * np.linalg.norm(want)
