"""Functions that a model defines for itself."""

import pickle

import numpy as np
import pytest

import lanewise as lw
from support.arrays import assert_same
from support.onnx_examples import F32, X
from support.onnx_files import attribute, field, model_of, node

pytestmark = pytest.mark.emulated


def function(name, inputs, outputs, nodes, overload="", **defaults):
    """A model's field. Its domain is "local"."""
    defaults = field(11, [attribute(*item) for item in defaults.items()])
    body = field(1, name) + field(4, inputs) + field(5, outputs) + field(7, nodes)
    return field(25, body + field(10, "local") + defaults + field(13, overload))


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def taking(own, given):
    """A node's float attribute that is one of its function's."""
    return field(5, field(1, own) + field(20, 1) + field(21, given))


LEAK = function("Leak", ["a"], ["b"], [node("LeakyRelu", ["a"], ["b"]) + taking("alpha", "slope")], slope=0.5)


def leak(x, slope):
    return np.where(x < 0, x * F32(slope), x)


def test_each_call_has_its_own_names_and_attributes():
    body = [call("Leak", ["x"], ["y"]) + taking("slope", "first"), call("Leak", ["y"], ["z"], slope=0.25)]
    nodes = [call("Twice", ["x"], ["", "z"], first=2.0), call("Twice", ["z"], ["y", "other"])]
    data = model_of(nodes[::-1], {"x": X}, (), ["y", "other"]) + function("Twice", ["x"], ["y", "z"], body) + LEAK
    for model in lw.onnx.load(data), pickle.loads(pickle.dumps(lw.onnx.load(data))):
        for got, slope in zip(model(X), (1 / 4, 1 / 16), strict=True):
            assert_same(got, leak(X, slope))


def test_an_input_may_be_left_out_or_passed_through():
    clip = function("Clip", ["a", "low", "high"], ["b", "a"], [node("Clip", ["a", "low", "high"], ["b"])])
    data = model_of([call("Clip", ["x", "k"], ["y", "same"])], {"x": X}, {"k": F32(1)}, ["y", "same"]) + clip
    clipped, same = lw.onnx.load(data)(X)
    assert_same(clipped, np.maximum(X, 1))
    assert_same(same, X)


def test_overloads_are_told_apart():
    functions = b"".join(function("F", ["a"], ["b"], [node(name, ["a"], ["b"])], name) for name in ("Abs", "Neg"))
    nodes = [call("F", ["x"], ["size"]) + field(8, "Abs"), call("F", ["size"], ["y"]) + field(8, "Neg")]
    assert_same(lw.onnx.load(model_of(nodes, {"x": X}) + functions)(X), -np.abs(X))


def test_kernels_fuse_across_calls():
    nodes = [node("MaxPool", ["x"], ["p"], kernel_shape=[2, 2]), call("Leak", ["p"], ["y"])]
    assert len(lw.onnx.load(model_of(nodes, {"x": X}) + LEAK).partitions) == 1


def test_a_refusal_names_the_call():
    data = model_of([call("F", ["x"], ["y"])], {"x": X}) + function("F", ["a"], ["b"], [node("Tan", ["a"], ["b"])])
    with pytest.raises(NotImplementedError, match=r"'F/0' \(Tan\)"):
        lw.onnx.load(data)


def test_functions_without_an_end_are_refused_at_once():
    model = model_of([call("F0", ["x"], ["y"])], {"x": X})
    with pytest.raises(ValueError, match="up to 32 deep"):
        lw.onnx.load(model + function("F0", ["a"], ["b"], [call("F0", ["a"], ["b"])]))
    for depth in range(30):
        twice = [call(f"F{depth + 1}", ["a"], ["t"]), call(f"F{depth + 1}", ["t"], ["b"])]
        model += function(f"F{depth}", ["a"], ["b"], twice)
    with pytest.raises(ValueError, match="up to 200000 operations"):
        lw.onnx.load(model)
