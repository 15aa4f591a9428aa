"""A model's pickle holds its weights and its precision, and opens without the package onnx."""

import copy
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from support.arrays import assert_same
from support.onnx_examples import F32, X, assert_merges, merge_model
from support.onnx_files import code_of, external, field, model_of, node, tensor_of
from support.processes import load_in_new_process

KEPT = Path(__file__).parents[1] / "pickles"  # never write one again: they stand for those that users have kept


def weighted_model(folder):
    """Has tied external weights, bfloat16 ones, a Constant, and an input with an initializer. Its files are gone."""
    nodes = [
        node("Constant", [], ["half"], value=tensor_of("bfloat16", [], field(5, 0x3F00))),
        node("Cast", ["half"], ["wide"], to=code_of(F32)),
        node("Sum", ["x", "w", "tied", "wide"], ["sum"]),
        node("Mul", ["sum", "k"], ["product"]),
        node("LeakyRelu", ["product"], ["y"], "last", alpha=0.25),
    ]
    weights = external(F32, X.shape, location="data")
    (folder / "data").write_bytes(X.tobytes())
    (folder / "model.onnx").write_bytes(
        model_of(nodes, {"x": (F32, ["n", 3, 4, 6]), "k": (F32, [])}, {"w": weights, "tied": weights, "k": F32(2)})
    )
    model = lw.onnx.load(folder / "model.onnx", precision="float16")
    for name in ("data", "model.onnx"):
        (folder / name).unlink()
    return model


def assert_weighted(model):
    total = 3 * X + F32(0.5)
    assert_same(model(X), np.where(total < 0, total / 2, total * 2))
    assert_same(model(X, k=F32(4)), np.where(total < 0, total, total * 4))


def in_new_process(stored, folder, blocked):
    """The stored model, as a function that runs it where the `blocked` packages cannot be imported."""
    (folder / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({blocked}))")
    environment = {"PYTHONPATH": f"{folder}:{Path(lw.__file__).resolve().parents[1]}"}
    expression = f"loaded(*xs, **named) if not any(__import__('sys').modules[name] for name in {blocked}) else None"
    return lambda *xs, **named: load_in_new_process(stored, expression, environment=environment, xs=xs, named=named)


@pytest.mark.emulated
def test_kept_pickles():
    assert_merges(pickle.loads((KEPT / "onnx_1.pickle").read_bytes()), X[..., :2, :3], X)
    weighted = pickle.loads((KEPT / "onnx_graph_1.pickle").read_bytes())
    assert_weighted(weighted)
    assert weighted._precision == "float16"


@pytest.mark.emulated
def test_copies_keep_external_weights_and_the_precision(tmp_path):
    model = weighted_model(tmp_path)
    for copied in (pickle.loads(pickle.dumps(model)), copy.copy(model), copy.deepcopy(copy.deepcopy(model))):
        assert_weighted(copied)
        assert copied._precision == "float16"


@pytest.mark.emulated
def test_a_pickle_holds_tied_weights_once_and_names_only_its_format(tmp_path):
    stored = pickle.dumps(copy.deepcopy(weighted_model(tmp_path)), protocol=3)
    assert stored.count(X.tobytes()) == 1
    assert {name for code, name, _ in pickletools.genops(stored) if code.name == "GLOBAL"} == {
        "lanewise._stored restore"
    }


def test_in_a_new_process_without_the_optional_packages(tmp_path):
    blocked = ["onnx", "google", "ml_dtypes"]
    for stored in (pickle.dumps(lw.onnx.load(merge_model())), (KEPT / "onnx_1.pickle").read_bytes()):
        assert_merges(in_new_process(stored, tmp_path, blocked), X[..., :2, :3], X)
    for stored in (pickle.dumps(weighted_model(tmp_path)), (KEPT / "onnx_graph_1.pickle").read_bytes()):
        assert_weighted(in_new_process(stored, tmp_path, blocked))


def test_partitions_pickle():
    partitions = lw.onnx.load(model_of([node("Neg", ["x"], ["y"])], {"x": X})).partitions
    assert load_in_new_process(pickle.dumps(partitions)) == partitions != ()
