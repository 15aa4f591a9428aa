"""Whatever the model, the passes leave its result as it was, which is that of ONNX's own evaluator."""

import numpy as np
import pytest

import lanewise as lw
from lanewise._graph.trees import listed
from support.arrays import strided
from support.dice import random_problems
from support.onnx_graphs import random_model, without_passes


def assert_agree(results, wanted, tolerance=1e-4):
    for got, want in zip(listed(results), wanted, strict=True):
        assert (got.dtype, got.shape) == (np.float32, want.shape)
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * max(np.abs(want).max(), 1))


@pytest.mark.parametrize("length", [pytest.param(6, marks=pytest.mark.emulated), 2, 15])
@random_problems
def test_the_passes_change_only_rounding(tier, length, dice):
    data, shuffled, x = random_model(dice, length)
    model, want = lw.onnx.load(data), without_passes(data, x)
    results = model(x)
    assert_agree(results, want)
    assert all(result.flags.c_contiguous for result in listed(results))
    assert_agree(model(strided(dice, x, "permuted", "padded")), want)
    assert_agree(lw.onnx.load(shuffled)(x), want)
    assert_agree(lw.fuse(lambda x: model(x))(x), want)


@pytest.mark.emulated
@random_problems
def test_float16_changes_only_rounding(tier, dice):
    data, _, x = random_model(dice, 8)
    results = lw.onnx.load(data, precision="float16")(x)
    assert_agree(results, without_passes(data, x), 2e-2 if tier == "rvv_zvfh" else 1e-4)


@pytest.mark.parametrize("length", [2, 6, 15])
@random_problems
def test_agrees_with_onnxs_evaluator(length, dice):
    onnx = pytest.importorskip("onnx")
    from onnx.reference import ReferenceEvaluator

    for _ in range(2):
        data, _, x = random_model(dice, length)
        assert_agree(lw.onnx.load(data)(x), ReferenceEvaluator(onnx.load_model_from_string(data)).run(None, {"x": x}))
