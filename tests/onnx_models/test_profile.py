"""`model.profile`, and `python -m lanewise run`."""

import json

import numpy as np
import pytest

import lanewise as lw
from lanewise._command import main
from support import networks
from support.onnx_examples import F32, X
from support.onnx_files import model_of, node

NODES = [
    node("Conv", ["x", "w"], ["a"], "first"),
    node("Mul", ["a", "two"], ["b"], "gain"),
    node("Relu", ["b"], ["c"], "active"),
    node("Sin", ["c"], ["d"]),
    node("Softmax", ["d"], ["y"], "last"),
]


def written(shape=("n", 3, 4, 6)):
    return model_of(NODES, {"x": (F32, shape)}, {"w": np.ones((20, 3, 2, 2), F32), "two": F32(2)})


@pytest.mark.emulated
def test_a_profile_has_each_partitions_nodes_kernel_and_work(tier):
    model = lw.onnx.load(written())
    before, profile = model(X), model.profile(x=X)
    conv, sine, softmax = profile
    assert [entry.kernel for entry in profile] == [partition.implementation for partition in model.partitions]
    assert conv.nodes == ("'first' (Conv)", "'gain' (Mul)", "'active' (Relu)")
    assert (sine.nodes, sine.kernel, softmax.ops) == (("3 (Sin)",), "numpy", ("softmax",))
    assert (conv.shape, conv.flops) == (before.shape, 2 * before.size * 12)
    assert (softmax.flops, softmax.bytes) == (0, 2 * before.nbytes)
    assert all(entry.seconds > 0 for entry in profile)
    lines = str(profile).splitlines()
    assert all(word in lines[1] for word in (conv.kernel, "GFLOP/s", "2x20x3x5", "'first'"))
    assert "GB/s" in lines[3]
    assert lines[-1].split() == [f"{profile.seconds * 1000:.3f}", "100.0%", "in", "all"]
    np.testing.assert_array_equal(model(X), before)


def test_a_profile_counts_the_products_of_a_whole_network():
    x = np.ones((1, 3, 10, 10), F32)
    profile = lw.onnx.load(networks.network(networks.weights_of())).profile(x)
    pixels = {"first": 25, "dense": 16, "twin": 16, "expand": 16, "depthwise": 8, "grouped": 8, "classes": 1, "head": 1}
    want = [2 * count * np.prod(networks.SHAPES[name]) for name, count in pixels.items()]
    assert [entry.flops for entry in profile if entry.flops] == want


def test_a_model_without_work_has_a_profile_too():
    assert "in all" in str(lw.onnx.load(model_of([], {}, {"y": X})).profile())


@pytest.fixture
def run(tmp_path, capsys, monkeypatch, restore_threads):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.onnx").write_bytes(written())
    (tmp_path / "open.onnx").write_bytes(written(None))
    (tmp_path / "refused.onnx").write_bytes(model_of([node("NonZero", ["x"], ["y"])], {"x": X}))
    np.save("x.npy", X)
    np.save("wide.npy", X.astype(np.float64))

    def run(line):
        assert not main(["run", *line.split()])
        return capsys.readouterr().out

    return run


def test_run_on_random_input(run):
    text = run("model.onnx --profile")
    assert "y: float32 (1, 20, 3, 5)" in text
    assert all(f"\n{word} " in text for word in ("load", "first run", "run"))
    assert "'last' (Softmax)" in text
    assert "Softmax" not in run("model.onnx")


def test_run_on_a_file_as_json(run):
    report = json.loads(run("open.onnx x.npy --json --profile --threads 3 --precision FLOAT16"))
    assert (report["isa"], report["threads"], report["precision"]) == (lw.cpu().isa, 3, "float16")
    assert report["outputs"] == [{"name": "y", "shape": [2, 20, 3, 5], "dtype": "float32"}]
    assert min(report[name] for name in ("load_seconds", "first_run_seconds", "run_seconds")) > 0
    assert [entry["ops"][0] for entry in report["profile"]] == ["conv", "sin", "softmax"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.onnx", "missing.onnx"),
        ("x.npy", "ONNX"),
        ("refused.onnx", "NonZero"),
        ("open.onnx", "INPUT.npy"),
        ("model.onnx model.onnx", "numpy.save"),
        ("model.onnx x.npy x.npy", "takes the inputs"),
        ("model.onnx wide.npy", "float64"),
        ("model.onnx --threads 0", "from 1 to"),
        ("model.onnx --precision int8", "precision"),
    ],
)
def test_run_ends_with_the_cause_and_no_traceback(run, capsys, line, message):
    with pytest.raises(SystemExit, match="1"):
        run(line)
    assert message in capsys.readouterr().err
