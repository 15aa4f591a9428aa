"""A damaged model raises ValueError, and never crashes, hangs or allocates out of proportion."""

import tracemalloc

import numpy as np
import pytest

import lanewise as lw
from lanewise._core.limits import MAX_GRAPH_NODES
from lanewise._onnx import wire
from lanewise._onnx.document import MAX_GRAPH_DEPTH
from support import onnx_fuzzing
from support.onnx_examples import F32, X, giving, merge_model, one_node
from support.onnx_files import Tensor, field, graph_of, model_of, node, tensor_of, varint
from support.processes import TESTS, run_python

emulated = pytest.mark.emulated
RELU = one_node("Relu")


def of_nodes(*nodes, **rest):
    return model_of([node(*each) for each in nodes], {"x": X}, **rest)


@emulated
@pytest.mark.parametrize(
    ("model", "message"),
    [
        # The wire format
        (b"", "not an ONNX model: it has no outputs"),
        (b"not a model at all", "not an ONNX model"),
        (bytes(100), "no field at byte 0"),
        (RELU[:20], "cut short"),
        (RELU + varint(7 * 8 + 2) + varint(1 << 60), "cut short"),
        (RELU + varint(7 * 8 + 2) + varint(-11), "cut short"),
        (RELU + b"\x08" + b"\xff" * 11, "an integer does not end"),
        (RELU + field(7, 1), "'graph' is wrongly encoded"),
        # Tensors
        (giving(Tensor(field(9, b""))), "'w' is damaged: it has no type"),
        (giving(tensor_of(F32, [1 << 40], field(9, bytes(4)))), "'w' is damaged.* but it has 4"),
        (giving(tensor_of(F32, [1 << 40], field(4, 1.0))), "'w' is damaged.* but it has 1"),
        (giving(tensor_of("int8", [1 << 40], field(5, 1))), "'w' is damaged.* but it has 1"),
        (giving(tensor_of(F32, [1 << 32, 1 << 32], field(9, b""))), "'w' is damaged: it has the shape"),
        (giving(tensor_of(F32, [0, 1 << 62, 4])), "'w' is damaged: it has the shape"),
        (giving(tensor_of(F32, [-1, -1], field(9, bytes(4)))), "'w' is damaged: it has the shape"),
        (giving(tensor_of(F32, [1] * 100, field(9, bytes(4)))), "'w' is damaged: it has the shape"),
        (giving(tensor_of("int8", [1], field(5, 256))), "do not fit 8 bits"),
        (giving(tensor_of("int64", [1], field(7, b"\x80"))), "an integer does not end"),
        (giving(tensor_of(F32, [1], field(4, bytes(5)))), "'float_data' is wrongly encoded"),
        # Nodes
        (one_node(""), "names no operator"),
        (one_node("Add"), "culprit.*1 inputs"),
        (one_node("Add", inputs=("x", "")), "culprit.*lacks its input 1"),
        (one_node("Add", inputs=("x", "nowhere")), "culprit.*'nowhere'"),
        (one_node("MaxPool"), "culprit.*kernel_shape"),
        (one_node("MaxPool", kernel_shape=[9, 9]), "culprit"),
        (one_node("Transpose", perm=[0, 0, 1, 2]), "culprit"),
        (one_node("Elu", alpha="one"), "culprit.*alpha"),
        (of_nodes(("Relu", ["x"], ["y", "z"])), "has the outputs"),
        (of_nodes(("Add", ["x", "w"], ["y"]), constants={"w": np.int32(1)}), "types float32 and int32"),
        # The graph
        (of_nodes(("Relu", ["y"], ["z"]), ("Relu", ["z"], ["y"])), "cycle"),
        (of_nodes(("Relu", ["x"], ["y"]), ("Abs", ["x"], ["y"])), "'y' already has a value"),
        (of_nodes(("Relu", ["x"], ["z"])), "nothing gives output 'y'"),
        (of_nodes(("Relu", ["x"], ["y"]), outputs={"y": ("int8", None)}), "'y' has type float32, not int8"),
        (of_nodes(("Relu", ["x"], ["y"]), constants={"x": np.int8(1)}), "its initializer has int8"),
        (model_of([node("Relu", ["x"], ["y"])], {"x": None}), "input 'x' has no type"),
        (model_of([node("Relu", ["x"], ["y"])], {"x": (F32, [1 << 40, 1 << 40])}), "shape of input 'x'"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_the_damage_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        lw.onnx.load(model)


@emulated
def test_a_file_that_is_cut_anywhere_is_refused(tmp_path):
    data = merge_model()
    for length in range(len(data)):
        with pytest.raises(ValueError, match="damaged"):
            lw.onnx.load(data[:length])
    (tmp_path / "half.onnx").write_bytes(data[: len(data) // 2])
    with pytest.raises(ValueError, match=r"half\.onnx: the model is damaged"):
        lw.onnx.load(tmp_path / "half.onnx")


@emulated
def test_a_file_that_shrinks_while_it_is_read(tmp_path):
    (tmp_path / "data").write_bytes(bytes(6))
    with open(tmp_path / "data", "rb") as file:
        for read in (wire.Span.read, lambda span: span.read_into(np.empty(2, F32))):
            with pytest.raises(ValueError, match="shrank"):
                read(wire.Span(file, 0, 8))


@emulated
def test_nesting_has_a_limit():
    def nested(depth):
        nodes = []
        for _ in range(depth):
            nodes = [node("If", ["x"], ["y"], then_branch=graph_of(nodes, {}))]
        return model_of(nodes, {"x": X})

    with pytest.raises(NotImplementedError, match="If"):
        lw.onnx.load(nested(MAX_GRAPH_DEPTH))
    for depth in (MAX_GRAPH_DEPTH + 1, 1000):
        with pytest.raises(ValueError, match=f"nested up to {MAX_GRAPH_DEPTH} deep"):
            lw.onnx.load(nested(depth))


@emulated
def test_a_list_of_empty_parts_has_a_limit(monkeypatch):
    monkeypatch.setattr(wire, "MAX_SPANS", 1000)
    with pytest.raises(ValueError, match="may list up to 1000"):
        lw.onnx.load(RELU + field(7, field(5, b"") * 1001))


@pytest.mark.parametrize(
    ("nodes", "inputs"), [(MAX_GRAPH_NODES + 1, 1), (1, MAX_GRAPH_NODES + 2), (MAX_GRAPH_NODES, 3)]
)
def test_too_many_operations_are_refused_before_any_node_is_judged(nodes, inputs):
    many = field(1, field(1, "absent") * inputs + node("Sum", [], ["y"])) * nodes
    with pytest.raises(ValueError, match=f"a model may have up to {MAX_GRAPH_NODES} operations"):
        lw.onnx.load(model_of([], {"x": X}) + field(7, many))


def test_loading_builds_no_tables_for_a_vast_resize():
    resize = node("Resize", ["x", "", "scales"], ["y"], mode="linear")
    data = model_of([resize], {"x": (np.float32, [1, 1, 2])}, {"scales": np.float32([1, 1, 2**24])})
    tracemalloc.start()
    try:
        lw.onnx.load(data)
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


@emulated
def test_a_little_random_damage(tmp_path):
    assert onnx_fuzzing.fuzz(tmp_path, seed=0, count=60)["ValueError"] > 20


@pytest.mark.parametrize(("seed", "count"), [(1, 2500), pytest.param(2, 100_000, marks=pytest.mark.slow)])
def test_much_random_damage_within_bounded_memory_and_time(tmp_path, seed, count):
    code = f"""
        import pathlib, sys
        sys.path.insert(0, {TESTS!r})
        from support import onnx_fuzzing, processes
        processes.cap_memory(512 << 20)
        outcomes = onnx_fuzzing.fuzz(pathlib.Path({str(tmp_path)!r}), {seed}, {count})
        print(sorted(outcome for outcome, times in outcomes.items() if times > {count} / 50))
    """
    assert run_python(code, timeout=count / 10) == "['NotImplementedError', 'ValueError', 'loaded']"
