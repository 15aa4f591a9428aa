"""`lanewise.onnx`: calling a model, and where ONNX differs from the primitives."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import assert_same
from support.onnx_examples import F32, X, assert_merges, merge_model
from support.onnx_files import code_of, model_of, node

pytestmark = pytest.mark.emulated


def run_node(operator, *inputs, outputs=("y",), opset=21, **attributes):
    names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
    given = {name: np.asarray(array) for name, array in zip(names, inputs) if name}
    return lw.onnx.load(model_of([node(operator, names, outputs, **attributes)], given, (), outputs, opset))(given)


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
    for call, error, message in [
        (lambda: model(X), TypeError, "takes the inputs"),
        (lambda: model(X, b, a=X), TypeError, "takes the inputs"),
        (lambda: model(X, b, c=X), TypeError, "takes the inputs"),
        (lambda: model(X, b[:1]), ValueError, "'b:0' must have the declared shape"),
        (lambda: model(X.astype(float), b), TypeError, "'a' must have the declared type float32"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_out_and_use_within_a_fused_function():
    model, out = lw.onnx.load(model_of([node("Neg", ["x"], ["y"])], {"x": X})), np.empty_like(X)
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
    assert run_node("Add", np.uint8([200]), np.uint8([100])).tolist() == [44]
    assert run_node("Div", np.int32([7, -7, 7, -8]), np.int32([2, 2, -2, -2])).tolist() == [3, -3, -3, 4]
    assert run_node("Cast", F32([2.7, -2.7]), to=code_of("int8")).tolist() == [2, -2]
    assert run_node("Cast", np.int32([300, -1]), to=code_of("uint8")).tolist() == [44, 255]
    assert run_node("Max", np.int32([2**30 + 1]), np.int32([2**30])).tolist() == [2**30 + 1]


@pytest.mark.parametrize("storage_order", [0, 1])
def test_indices_span_the_batch_and_channels(storage_order):
    y, at = run_node("MaxPool", X, outputs=("y", "at"), kernel_shape=[2, 3], storage_order=storage_order)
    assert_same((X.swapaxes(2, 3) if storage_order else X).ravel()[at], y)


def test_the_overhang_of_ceil_mode_is_padding_only_for_dilated_windows():
    window = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1}
    assert run_node("AveragePool", np.ones((1, 1, 3), F32), **window).tolist() == [[[1, 1]]]
    assert run_node("AveragePool", np.ones((1, 1, 4), F32), **window, dilations=[2]).tolist() == [[[1, 0.5]]]


@pytest.mark.parametrize("scales", [(1, 2, 3, 1), (2, 1, 1, 1), (2, 2, 2, 2), (1, 1, 1, 1), (2,), (1, 1, 2, 1, 1, 3)])
def test_resize_takes_any_axes(scales):
    x = X.reshape({1: (-1,), 4: X.shape, 6: (2, 3, 2, 2, 2, 3)}[len(scales)])
    want = x
    for axis, scale in enumerate(scales):
        rows = np.moveaxis(want, axis, -1)
        rows = ref.resize(rows.reshape(-1, rows.shape[-1]), scale=scale, layout="nw").reshape(*rows.shape[:-1], -1)
        want = np.moveaxis(rows, -1, axis)
    np.testing.assert_allclose(run_node("Resize", x, None, F32(scales), mode="linear"), want, atol=1e-5)


def test_a_kept_aspect_ratio_decides_ties_exactly():
    x = np.arange(63, dtype=F32).reshape(7, 9)
    options = {"keep_aspect_ratio_policy": "not_smaller", "coordinate_transformation_mode": "asymmetric"}
    for mode, pick in (("floor", lambda i: i * 7 // 12), ("ceil", lambda i: -(i * 7 // -12))):
        y = run_node("Resize", x, None, None, np.array([12, 1]), nearest_mode=mode, **options)
        assert_same(y, x[np.ix_(pick(np.arange(12)).clip(0, 6), pick(np.arange(15)).clip(0, 8))])


@pytest.mark.parametrize("coordinates", ["align_corners", "tf_crop_and_resize"])
@pytest.mark.parametrize("antialias", [0, 1])
def test_corners_align_with_the_rounded_length(coordinates, antialias):
    options = {"mode": "linear", "coordinate_transformation_mode": coordinates, "antialias": antialias}
    y = run_node("Resize", np.arange(9, dtype=F32), F32([0, 1]), F32([0.6]), **options)
    np.testing.assert_allclose(y[1:-1], [2, 4, 6], atol=1e-5)


def test_quantisation_in_ragged_blocks_and_in_half_precision():
    x, scale = F32([[1, 2, 3, 4, 5]]), F32([[1, 0.5, 0.25]])
    assert run_node("QuantizeLinear", x, scale, block_size=2).tolist() == [[1, 2, 6, 8, 20]]
    # 2049 / 1 is 2048 in float16.
    assert run_node("QuantizeLinear", F32([2049]), np.float16(1), np.int16(0), opset=23).tolist() == [2048]


def test_outputs_share_no_memory():
    nodes = [node("Neg", ["x"], ["y"]), node("Reshape", ["y", "all"], ["flat"]), node("Identity", ["all"], ["same"])]
    model = lw.onnx.load(model_of(nodes, {"x": X}, {"all": [-1]}, ["flat", "y", "y", "same", "same"]))
    outputs = model(X)
    assert_same(outputs[0], -X.ravel())
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(outputs, 2))


@pytest.mark.parametrize("last", [node("MaxPool", ["t"], ["y"], kernel_shape=[1, 1]), node("Relu", ["t"], ["y"])])
def test_an_output_is_contiguous_though_it_is_made_from_a_transpose(last):
    y = lw.onnx.load(model_of([node("Transpose", ["x"], ["t"], perm=[0, 3, 1, 2]), last], {"x": X}))(np.abs(X))
    assert_same(y, np.abs(X).transpose(0, 3, 1, 2))
    assert y.flags.c_contiguous


def test_precision_is_one_of_two_names_and_leaves_the_declared_types():
    for precision in ("float32", "float16", "Float16"):
        assert_same(lw.onnx.load(model_of([node("Neg", ["x"], ["y"])], {"x": X}), precision=precision)(X), -X)
    for precision, error in [("int8", ValueError), (16, TypeError), (None, TypeError)]:
        with pytest.raises(error, match="precision must be one of 'float32', 'float16'"):
            lw.onnx.load("never opened.onnx", precision=precision)
