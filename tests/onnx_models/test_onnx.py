"""`lanewise.onnx`: whole models, where ONNX differs from the primitives, and what is refused."""

import contextlib
import io
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise._core.limits import MAX_GRAPH_NODES
from support.arrays import assert_same
from support.dice import random_problems
from support.processes import load_in_new_process, run_python

onnx = pytest.importorskip("onnx")
helper, node = onnx.helper, onnx.helper.make_node

F32 = np.float32
X = (np.random.default_rng(0).integers(-64, 64, (2, 3, 4, 6)) / 8).astype(F32)


def model_of(nodes, inputs, constants=(), outputs=("y",), opset=21):
    """Each input is an array, or a type and a shape."""

    def declared(name, given):
        dtype, shape = given if isinstance(given, tuple) else (given.dtype, given.shape)
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)

    graph = helper.make_graph(
        nodes,
        "test",
        [declared(*item) for item in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [onnx.numpy_helper.from_array(np.asarray(array), name) for name, array in dict(constants).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def run_node(operator, *inputs, outputs=("y",), opset=21, **attributes):
    names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
    arrays = [array for array in inputs if array is not None]
    return lw.onnx.Backend.run_node(node(operator, names, outputs, **attributes), arrays, opset_version=opset)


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


def test_symbolic_sizes_and_their_plumbing_leave_one_kernel(tier):
    model = lw.onnx.load(merge_model())
    assert_merges(model, X[..., :2, :3], X)
    assert_merges(model, X[:1, :, :3, :2], X[:1, :, :, :5])
    assert [partition.ops for partition in model.partitions] == [("resize", "add", "maximum")]
    assert model.partitions(X, X)[0].pattern == "resize_post_ops"


def test_inputs_by_position_or_name_and_several_outputs():
    nodes = [node("Sub", ["a", "b:0"], ["y"]), node("Identity", ["a"], ["same"]), node("Mul", ["y", "k"], ["z"])]
    inputs = {"a": X, "b:0": X, "k": (F32, [])}
    model, b = lw.onnx.load(model_of(nodes, inputs, {"k": F32(2)}, ["z", "same"])), X[::-1]
    for z, same in (model(X, b), model(X, **{"b:0": b}), model({"b:0": b, "a": X})):
        assert_same(z, (X - b) * 2)
        assert_same(same, X)
        assert not np.shares_memory(same, X)
    assert_same(model(X, b, k=3.0)[0], (X - b) * 3)
    assert_same(lw.onnx.Backend.prepare(model_of(nodes, inputs, {"k": F32(2)}, ["z"])).run([X, b])["z"], (X - b) * 2)
    for call, error, message in [
        (lambda: model(X), TypeError, "takes the inputs"),
        (lambda: model(X, b, a=X), TypeError, "takes the inputs"),
        (lambda: model(X, b, c=X), TypeError, "takes the inputs"),
        (lambda: model(X, b[:1]), ValueError, "'b:0' must have the declared shape"),
        (lambda: model(X.astype(float), b), TypeError, "'a' must have the declared type float32"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_sources_out_and_use_within_a_fused_function(tmp_path):
    proto, path = model_of([node("Neg", ["x"], ["y"])], {"x": X}), tmp_path / "model.onnx"
    onnx.save(proto, path)
    for source in (path, str(path), path.read_bytes(), io.BytesIO(path.read_bytes()), proto):
        model, out = lw.onnx.load(source), np.empty_like(X)
        assert len(model.partitions) == 1
        assert model(X, out=out) is out
        assert_same(out, -X)
    fused = lw.fuse(lambda x: model(x * 2) + 1)
    assert_same(fused(X), 1 - X * 2)
    assert len(fused.partitions(X)) == 1


def test_scales_given_at_run_time_are_read_at_each_call():
    model = lw.onnx.load(model_of([node("Resize", ["x", "", "s"], ["y"])], {"x": X, "s": (F32, [4])}))
    for scale in (2, 3, 2):
        assert_same(model(X, np.array([1, 1, 1, scale], F32)), X.repeat(scale, 3))


def test_integers_wrap_and_truncate():
    assert run_node("Add", np.uint8([200]), np.uint8([100])).y.tolist() == [44]
    assert run_node("Div", np.int32([7, -7, 7, -8]), np.int32([2, 2, -2, -2])).y.tolist() == [3, -3, -3, 4]
    assert run_node("Cast", F32([2.7, -2.7]), to=onnx.TensorProto.INT8).y.tolist() == [2, -2]
    assert run_node("Cast", np.int32([300, -1]), to=onnx.TensorProto.UINT8).y.tolist() == [44, 255]
    assert run_node("Max", np.int32([2**30 + 1]), np.int32([2**30])).y.tolist() == [2**30 + 1]


@pytest.mark.parametrize("storage_order", [0, 1])
def test_indices_span_the_batch_and_channels(storage_order):
    y, at = run_node("MaxPool", X, outputs=("y", "at"), kernel_shape=[2, 3], storage_order=storage_order)
    assert_same((X.swapaxes(2, 3) if storage_order else X).ravel()[at], y)


def test_the_overhang_of_ceil_mode_is_padding_only_for_dilated_windows():
    window = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1}
    assert run_node("AveragePool", np.ones((1, 1, 3), F32), **window).y.tolist() == [[[1, 1]]]
    assert run_node("AveragePool", np.ones((1, 1, 4), F32), **window, dilations=[2]).y.tolist() == [[[1, 0.5]]]


@pytest.mark.parametrize("scales", [(1, 2, 3, 1), (2, 1, 1, 1), (2, 2, 2, 2), (1, 1, 1, 1), (2,), (1, 1, 2, 1, 1, 3)])
def test_resize_takes_any_axes(scales):
    x = X.reshape({1: (-1,), 4: X.shape, 6: (2, 3, 2, 2, 2, 3)}[len(scales)])
    want = x
    for axis, scale in enumerate(scales):
        rows = np.moveaxis(want, axis, -1)
        rows = ref.resize(rows.reshape(-1, rows.shape[-1]), scale=scale, layout="nw").reshape(*rows.shape[:-1], -1)
        want = np.moveaxis(rows, -1, axis)
    np.testing.assert_allclose(run_node("Resize", x, None, F32(scales), mode="linear").y, want, atol=1e-5)


def test_a_kept_aspect_ratio_decides_ties_exactly():
    x = np.arange(63, dtype=F32).reshape(7, 9)
    options = {"keep_aspect_ratio_policy": "not_smaller", "coordinate_transformation_mode": "asymmetric"}
    for mode, pick in (("floor", lambda i: i * 7 // 12), ("ceil", lambda i: -(i * 7 // -12))):
        y = run_node("Resize", x, None, None, np.array([12, 1]), nearest_mode=mode, **options).y
        assert_same(y, x[np.ix_(pick(np.arange(12)).clip(0, 6), pick(np.arange(15)).clip(0, 8))])


@pytest.mark.parametrize("coordinates", ["align_corners", "tf_crop_and_resize"])
@pytest.mark.parametrize("antialias", [0, 1])
def test_corners_align_with_the_rounded_length(coordinates, antialias):
    options = {"mode": "linear", "coordinate_transformation_mode": coordinates, "antialias": antialias}
    y = run_node("Resize", np.arange(9, dtype=F32), F32([0, 1]), F32([0.6]), **options).y
    np.testing.assert_allclose(y[1:-1], [2, 4, 6], atol=1e-5)


def test_quantisation_in_ragged_blocks_and_in_half_precision():
    x, scale = F32([[1, 2, 3, 4, 5]]), F32([[1, 0.5, 0.25]])
    assert run_node("QuantizeLinear", x, scale, block_size=2).y.tolist() == [[1, 2, 6, 8, 20]]
    # 2049 / 1 is 2048 in float16.
    assert run_node("QuantizeLinear", F32([2049]), np.float16(1), np.int16(0), opset=23).y.tolist() == [2048]


def one_node(operator, dtype=F32, opset=21, inputs=("x",), **attributes):
    return model_of([node(operator, inputs, ["y"], "culprit", **attributes)], {"x": (dtype, X.shape)}, opset=opset)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_node("Softmax"), "operator"),
        (one_node("Relu", domain="com.example"), "com.example"),
        (one_node("Relu", slope=2), "attribute slope"),
        (one_node("Relu", opset=1000), "opset 1000"),
        (one_node("Sigmoid", np.float64), "float64"),
        (one_node("Cast", to=onnx.TensorProto.STRING), "string"),
        (one_node("Gelu", approximate="sigmoid"), "approximate"),
        (one_node("Add", opset=6, inputs=("x", "x"), broadcast=1), "broadcast"),
        (one_node("MaxPool", kernel_shape=[1] * 4), "4 axes"),
        (one_node("Resize", mode="area"), "mode='area'"),
    ],
)
def test_what_is_not_supported_is_refused_at_load_by_name(model, message):
    with pytest.raises(NotImplementedError, match=f"'culprit'.*{message}"):
        lw.onnx.load(model)
    assert not lw.onnx.Backend.is_compatible(model)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (b"", "damaged"),
        (b"not a model at all", "damaged"),
        (merge_model().SerializeToString()[:100], "damaged"),
        (one_node("Add"), "culprit.*1 inputs"),
        (one_node("Add", inputs=("x", "nowhere")), "culprit.*'nowhere'"),
        (one_node("MaxPool"), "culprit.*kernel_shape"),
        (one_node("MaxPool", kernel_shape=[9, 9]), "culprit"),
        (one_node("Transpose", perm=[0, 0, 1, 2]), "culprit"),
        (one_node("Elu", alpha="one"), "culprit.*alpha"),
    ],
)
def test_a_damaged_model_says_so(model, message):
    with pytest.raises(ValueError, match=message):
        lw.onnx.load(model)


@random_problems
def test_random_damage_gives_a_clear_error_or_a_model(dice):
    for _ in range(20):
        data = bytearray(merge_model().SerializeToString())
        data[dice.randrange(len(data))] = dice.randrange(256)
        with contextlib.suppress(ValueError, NotImplementedError):
            assert repr(lw.onnx.load(data)).startswith("<ONNX model")


def test_pickles():
    kept = (Path(__file__).parents[1] / "pickles" / "onnx_1.pickle").read_bytes()  # of format 1: never write it again
    for stored in (pickle.dumps(lw.onnx.load(merge_model())), kept):
        assert_merges(lambda *xs, stored=stored: load_in_new_process(stored, "loaded(*xs)", xs=xs), X[..., :2, :3], X)


def test_the_module_is_small_and_never_loads_onnxs_own_evaluator():
    code = """
        import sys, numpy, lanewise
        from onnx.helper import make_node
        lanewise.onnx.Backend.run_node(make_node("Relu", ["x"], ["y"]), [numpy.ones(2, "f4")])
        print([name for name in dir(lanewise.onnx) if name[0] != "_"], "onnx.reference" in sys.modules)
    """
    assert run_python(code) == "['Backend', 'load'] False"
    assert "pip install onnx" in run_python("import sys; sys.modules['onnx'] = None; from lanewise.onnx import Backend")


def test_outputs_share_no_memory():
    nodes = [node("Neg", ["x"], ["y"]), node("Reshape", ["y", "all"], ["flat"]), node("Identity", ["all"], ["same"])]
    model = lw.onnx.load(model_of(nodes, {"x": X}, {"all": [-1]}, ["flat", "y", "y", "same", "same"]))
    outputs = model(X)
    assert_same(outputs[0], -X.ravel())
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(outputs, 2))


def test_a_file_that_is_open_as_text_is_not_called_damaged(tmp_path):
    onnx.save(merge_model(), tmp_path / "model.onnx")
    with open(tmp_path / "model.onnx") as file, pytest.raises(TypeError, match="mode 'rb'"):
        lw.onnx.load(file)


def test_partitions_pickle():
    partitions = lw.onnx.load(model_of([node("Neg", ["x"], ["y"])], {"x": X})).partitions
    assert load_in_new_process(pickle.dumps(partitions)) == partitions != ()


@pytest.mark.parametrize(
    ("nodes", "inputs"), [(MAX_GRAPH_NODES + 1, 1), (1, MAX_GRAPH_NODES + 2), (MAX_GRAPH_NODES, 3)]
)
def test_too_many_operations_are_refused_before_any_node_is_read(nodes, inputs):
    proto = model_of([node("Sum", ["absent"] * inputs, ["y"])] * nodes, {"x": X})
    with pytest.raises(ValueError, match=f"a model may have up to {MAX_GRAPH_NODES} operations"):
        lw.onnx.load(proto)
