"""What involves the package onnx: `Backend`, a `ModelProto`, the files that it writes, and doing without it."""

import numpy as np
import pytest

import lanewise as lw
from lanewise._core.types import CODES, numpy_dtype
from support import onnx_files
from support.arrays import assert_same
from support.onnx_examples import F32, X, assert_merges, merge_model, one_node
from support.onnx_files import model_of, node
from support.processes import run_python

onnx = pytest.importorskip("onnx")
helper = onnx.helper


def their_model(tensors):
    """Its outputs are its initializers."""
    nodes = [helper.make_node("Identity", [each.name], [f"y{each.name}"]) for each in tensors]
    outputs = [helper.make_empty_tensor_value_info(f"y{each.name}") for each in tensors]
    graph = helper.make_graph(nodes, "theirs", [], outputs, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


def test_a_model_proto_is_taken_and_may_change_afterwards():
    proto = onnx.load_model_from_string(merge_model())
    model = lw.onnx.load(proto)
    proto.Clear()
    assert_merges(model, X[..., :2, :3], X)


def test_the_backend():
    proto = onnx.load_model_from_string(model_of([node("Sub", ["a", "b:0"], ["y"])], {"a": X, "b:0": X}))
    assert_same(lw.onnx.Backend.prepare(proto).run([X, X[::-1]])["y"], X - X[::-1])
    assert_same(lw.onnx.Backend.run_node(helper.make_node("Neg", ["x"], ["y"]), [X]).y, -X)
    assert lw.onnx.Backend.is_compatible(proto)
    assert not lw.onnx.Backend.is_compatible(onnx.load_model_from_string(one_node("NonZero")))


@pytest.mark.parametrize("name", CODES)
def test_tensors_as_onnx_writes_them(name):
    dtype = numpy_dtype(name)
    if dtype.kind in "iu":
        array = np.array([[np.iinfo(dtype).min, np.iinfo(dtype).max, 0], [1, 100, 127]], dtype)
    else:
        array = np.array([[-1.5, 0, 1e-3], [3, 6e4, -np.inf]]).astype(dtype)
    listed = helper.make_tensor("listed", onnx_files.code_of(name), array.shape, array.ravel().tolist())
    for got in lw.onnx.load(their_model([listed, onnx.numpy_helper.from_array(array, "raw")]))():
        assert (got.dtype, got.shape, got.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize("in_one_file", [True, False])
def test_external_data_as_onnx_writes_it(tmp_path, in_one_file):
    arrays = {"a": X, "b": np.arange(7, dtype=np.int8), "c": X.astype(np.float16)}
    proto = their_model([onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()])
    path = str(tmp_path / "model.onnx")
    onnx.save(proto, path, save_as_external_data=True, all_tensors_to_one_file=in_one_file, size_threshold=0)
    assert len(list(tmp_path.iterdir())) == (2 if in_one_file else 4)
    for source in (path, onnx.load(path)):
        for got, want in zip(lw.onnx.load(source)(), arrays.values(), strict=True):
            assert_same(got, want)


def test_onnx_reads_what_the_tests_own_writer_means():
    attributes = {"a": -3, "b": 0.5, "c": "text", "d": [1, -2], "e": [1.0, 2.5]}
    written = node("Op", ["x", "", "w"], ["y"], "first", "com.example", **attributes)
    graph = onnx.load_model_from_string(model_of([written], {"x": (F32, ["n", None, 3])}, {"w": X})).graph
    assert list(graph.node) == [
        helper.make_node("Op", ["x", "", "w"], ["y"], "first", None, "com.example", **attributes)
    ]
    assert list(graph.input) == [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", None, 3])]
    assert list(graph.initializer) == [onnx.numpy_helper.from_array(X, "w")]


def test_the_module_never_loads_onnxs_own_evaluator():
    code = """
        import sys, numpy, lanewise
        from onnx.helper import make_node
        lanewise.onnx.Backend.run_node(make_node("Relu", ["x"], ["y"]), [numpy.ones(2, "f4")])
        print("Backend" in dir(lanewise.onnx), "onnx.reference" in sys.modules)
    """
    assert run_python(code) == "True False"


def test_only_the_backend_needs_the_package():
    run = f"print(load({one_node('Relu')!r})(numpy.ones({X.shape}, 'f4')).sum(), sys.modules.get('onnx'))"
    assert run_python(f"import sys, numpy; from lanewise.onnx import load; {run}") == "144.0 None"
    without = "import sys, numpy; sys.modules['onnx'] = None"
    assert run_python(f"{without}; from lanewise.onnx import *; {run}") == "144.0 None"
    assert "pip install onnx" in run_python(f"{without}; from lanewise.onnx import Backend")
