"""Whole networks, and the operators of products, against float64."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import assert_same
from support.networks import SHAPES, assert_close, network, reference, weights_of
from support.onnx_files import model_of, node
from support.products import normal, whole_numbers

pytestmark = pytest.mark.emulated

F32 = np.float32
WEIGHTS = weights_of()
X = normal((1, 3, 14, 18))


def stages_of(partitions):
    return [stage.split()[0] for partition in partitions for stage in partition._stages]


@pytest.mark.parametrize("shape", [X.shape, ("n", 3, "h", "w"), None])
def test_a_layer_of_each_kind_runs_on_kernels_with_no_copy(tier, shape):
    model = lw.onnx.load(network(WEIGHTS, shape))
    got = model(X)
    assert_close(got, reference(WEIGHTS, X))
    assert got.flags.c_contiguous
    assert [partition.ops[0] for partition in model.partitions] == [
        *("conv", "max_pool", "conv", "conv", "conv", "conv", "conv", "reduce", "matmul", "matmul")
    ]
    products = [stage for stage in stages_of(model.partitions) if stage not in ("channels_last", "across")]
    assert products == ["few_channels", "gemm", "gemm", "gemm", "depthwise", "gemm", "single_row", "single_row"]


def test_batch_norms_residuals_and_clamps_are_applied_in_registers():
    first, _, _, twin, expand, *_ = lw.onnx.load(network(WEIGHTS, X.shape)).partitions
    assert first._stages == ("few_channels -> epilogue [bias, clamp]",)
    assert twin._stages == ("gemm -> epilogue [bias, addend, clamp]",)
    assert expand._stages == ("gemm -> epilogue [bias, clamp]",)


def test_all_shapes_share_one_pack_of_each_weight(packs):
    model = lw.onnx.load(network(WEIGHTS))
    for x in X, normal((2, 3, 9, 8)), X[..., ::-2], X:
        assert_close(model(x), reference(WEIGHTS, x))
    assert len(packs) == len(SHAPES)


def test_an_empty_batch():
    assert lw.onnx.load(network(WEIGHTS))(X[:0]).shape == (0, 7)


def test_two_models_of_one_form_never_share_weights():
    models = {seed: lw.onnx.load(network(weights_of(seed))) for seed in (1, 2)}
    for seed in 1, 2, 1:
        assert_close(models[seed](X), reference(weights_of(seed), X))


def test_one_model_serves_several_threads_and_shapes_from_its_first_call():
    model, inputs = lw.onnx.load(network(WEIGHTS)), [normal((1, 3, 8, 8 + seed % 2), seed) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for x, got in zip(inputs, pool.map(model, inputs)):
            assert_close(got, reference(WEIGHTS, x))


def test_a_weight_that_is_also_an_input_is_a_constant_until_it_is_fed():
    fed = {name: weights_of(1)[name] for name in ("first", "gain", "classes")}
    model = lw.onnx.load(network(WEIGHTS, inputs=fed))
    assert_close(model(X), reference(WEIGHTS, X))
    assert_close(model(X, **fed), reference(WEIGHTS | fed, X))
    fed["first"][...] *= 2
    assert_close(model(X, first=fed["first"]), reference(WEIGHTS | {"first": fed["first"]}, X))
    assert "pack" not in stages_of(model.partitions(X))


def test_a_model_that_has_run_pickles_and_fuses():
    model = lw.onnx.load(network(WEIGHTS), precision="float16")
    want = model(X)
    assert_close(want, reference(WEIGHTS, X), 1e-2)
    assert_same(pickle.loads(pickle.dumps(model))(X), want)
    assert_same(lw.fuse(lambda x: -model(x))(X), -want)


def test_an_output_of_a_convolution_is_contiguous_and_may_also_be_read(tier):
    x, weights = whole_numbers((2, 6, 5, 7)), whole_numbers((6, 6, 1, 1), 1)
    nodes = [node("Conv", ["x", "w"], ["y"]), node("Conv", ["y", "w"], ["z"]), node("Flatten", ["z"], ["flat"])]
    y, flat = lw.onnx.load(model_of(nodes, {"x": x}, {"w": weights}, ("y", "flat")))(x)
    want = ref.conv(x, weights, layout="nchw")
    assert_same(y, want.astype(F32))
    assert_same(flat, ref.conv(want, weights, layout="nchw").reshape(2, -1).astype(F32))
    assert y.flags.c_contiguous
    assert flat.flags.c_contiguous


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_conv_of_each_rank(rank, dtype):
    x, weights = whole_numbers((2, 4, *[5] * rank), 0, dtype), whole_numbers((6, 2, *[2] * rank), 1, dtype)
    attributes = {"group": 2, "dilations": [2] * rank, "strides": [2] * rank, "auto_pad": "SAME_LOWER"}
    model = lw.onnx.load(model_of([node("Conv", ["x", "w"], ["y"], **attributes)], {"x": x}, {"w": weights}))
    want = ref.conv(x, weights, None, 2, "same_lower", 2, 2, layout="nc" + "dhw"[-rank:])
    assert_same(model(x), want.astype(dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_gemm_in_every_form(dtype):
    a, b = whole_numbers((3, 5), 0, dtype), whole_numbers((5, 4), 1, dtype)
    for turns_a, turns_b, c_shape in zip((0, 1, 0, 1), (0, 0, 1, 1), ((), (4,), (3, 1), (3, 4))):
        c, given = whole_numbers(c_shape, 2, dtype), a.T if turns_a else a
        gemm = node("Gemm", ["x", "b", "c"], ["y"], transA=turns_a, transB=turns_b, alpha=2.0, beta=-3.0)
        model = lw.onnx.load(model_of([gemm], {"x": given}, {"b": b.T if turns_b else b, "c": c}))
        assert_same(model(given), (2 * (a @ b) - 3 * c).astype(dtype))


def test_reduce_mean_over_any_axes():
    x = normal((2, 3, 4, 1, 5))
    for index, axes in enumerate(axes for count in (1, 2, 4, 5) for axes in itertools.combinations(range(5), count)):
        mean = node("ReduceMean", ["x"], ["y"], axes=[axis - 5 for axis in axes], keepdims=index % 2)
        model = lw.onnx.load(model_of([mean], {"x": x}, opset=13))
        want = x.astype(np.float64).mean(axes, keepdims=bool(index % 2))
        np.testing.assert_allclose(model(x), want, atol=1e-6)
        assert (model(x).shape, model(x).dtype) == (want.shape, F32)
        assert "numpy" not in [partition.pattern for partition in model.partitions]


@pytest.mark.parametrize(
    ("inputs", "attributes", "message"),
    [
        ({"w": (4, 2, 3, 3)}, {}, "take 2 channels"),
        ({"w": (4, 1, 3, 3)}, {"group": 3}, "groups must divide"),
        ({"w": (4, 3, 3)}, {}, "needs 3 axes"),
        ({"w": (4, 3, 15, 3)}, {}, "empty"),
        ({"w": (4, 3, 3, 3)}, {"kernel_shape": [2, 2]}, "kernel_shape"),
        ({"w": (4, 3, 3, 3)}, {"pads": [2**40] * 4}, "padding"),
        ({"w": (4, 3, 3, 3), "b": (5,)}, {}, "bias"),
    ],
)
def test_a_convolution_that_cannot_be_is_named_at_load(inputs, attributes, message):
    conv = node("Conv", ["x", *inputs], ["y"], "stem", **attributes)
    with pytest.raises(ValueError, match=f"'stem' .*{message}"):
        lw.onnx.load(model_of([conv], {"x": X}, {name: normal(shape) for name, shape in inputs.items()}))
