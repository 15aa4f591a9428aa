"""The examples run as a user would start them. Some also check their own result."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from support.targets import base_of

ROOT = Path(__file__).parents[2]


def run(script, *arguments):
    return subprocess.check_output([sys.executable, ROOT / script, *map(os.fspath, arguments)], text=True, timeout=600)


def test_camera(tmp_path):
    photograph = pytest.importorskip("skimage.data").coffee()
    from PIL import Image

    printed = run("examples/camera.py", "--save", tmp_path / "camera.png")
    assert len(re.findall(rf"(?:{base_of(lw.cpu().isa)}|{lw.cpu().isa})\w*:\w+, [\d.]+ ms", printed)) == 2
    letterbox = np.asarray(Image.open(tmp_path / "camera.png"), int)[16:656, 632:1272]
    want = np.full((640, 640, 3), 114)
    want[106:533] = Image.fromarray(photograph).resize((640, 427), Image.Resampling.BILINEAR)
    assert np.abs(letterbox - want).max() <= 1


@pytest.mark.parametrize("has_objectness", [False, True])
def test_detect(tmp_path, has_objectness):
    """The detector's boxes are fixed, and their scores are scaled by the mean of its input, which is 0.5."""
    pytest.importorskip("skimage")
    from onnx import helper, numpy_helper
    from PIL import Image

    found = np.zeros((20, 7), np.float32)  # centre, extent, objectness and two classes
    found[:3] = [[16, 32, 16, 16, 1, 1.8, 0], [17, 32, 16, 16, 1, 1.6, 0], [48, 24, 8, 8, 1, 0, 1.2]]
    is_score = np.arange(7) > 4
    parts = {"geometry": found * ~is_score, "scores": found * is_score}
    parts = {name: (part if has_objectness else np.delete(part, 4, 1).T)[None] for name, part in parts.items()}
    nodes = [
        ("ReduceMean", ["x"], ["mean"]),
        ("Mul", ["mean", "scores"], ["scaled"]),
        ("Add", ["scaled", "geometry"], ["y"]),
    ]
    graph = helper.make_graph(
        [helper.make_node(*node, **{"keepdims": 0} if node[0] == "ReduceMean" else {}) for node in nodes],
        "detector",
        [helper.make_tensor_value_info("x", 1, (1, 3, 64, 64))],
        [helper.make_tensor_value_info("y", 1, parts["scores"].shape)],
        [numpy_helper.from_array(part, name) for name, part in parts.items()],
    )
    (tmp_path / "detector.onnx").write_bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    )
    (tmp_path / "frame.nv12").write_bytes(bytes([137]) * 128 * 320 + bytes([128]) * 64 * 320)

    arguments = tmp_path / "frame.nv12", "--size", "128", "256", "--pitch", "320", "--save", tmp_path / "found.png"
    printed = run("examples/detect.py", tmp_path / "detector.onnx", *arguments).splitlines()
    assert printed[:2] == ["class 0 at [32, 32, 96, 96]: 90%", "class 1 at [176, 16, 208, 48]: 60%"]
    sheet = np.asarray(Image.open(tmp_path / "found.png"))
    assert sheet.shape == (256, 256, 3)
    assert (sheet[128:] == 141).all()
    assert sheet[32, 50].tolist() == [255, 0, 0]
    assert "boxes and crops" in run("examples/detect.py", tmp_path / "detector.onnx", "--save", tmp_path / "found.png")


@pytest.mark.peers
def test_ocr_reads_every_line_of_its_page(tmp_path):
    """The classifier takes the fourth and the last to be upside down."""
    lines = run("examples/ocr.py", "--save", tmp_path / "ocr.png").partition("\n\n")[0].splitlines()
    words = "segmentation", "determine", "pixels", "unambiguously", "extreme", "histogram", "zeros_like"
    assert len(lines) == len(words)
    assert all(word in line for word, line in zip(words, lines))


@pytest.mark.peers
@pytest.mark.parametrize("degrees", [12, 170])
def test_ocr_of_tilted_text(tmp_path, degrees):
    from PIL import Image, ImageDraw, ImageFont

    lines, page = ["Invoice 2048", "sample camera weights 17.50", "north vector"], Image.new("RGB", (600, 240), "white")
    ImageDraw.Draw(page).text((20, 20), "\n".join(lines), "black", ImageFont.load_default(30), spacing=36)
    page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white").save(tmp_path / "page.png")
    printed = run("examples/ocr.py", tmp_path / "page.png", "--save", tmp_path / "ocr.png").partition("\n\n")[0]
    assert sorted(printed.replace(" ", "").splitlines()) == sorted(line.replace(" ", "") for line in lines)
    assert (np.asarray(Image.open(tmp_path / "ocr.png")) == (255, 0, 0)).all(axis=2).any()


def test_pyramid():
    assert run("examples/pyramid.py").count("kernel:") == 1


@pytest.mark.peers
def test_dask_frames():
    assert "float16[32, 3, 224, 224], the same as one thread" in run("examples/dask_frames.py")


@pytest.mark.peers
def test_resnet18(tmp_path):
    printed = run("examples/resnet18.py", "--save", tmp_path / "activations.npz")
    (ours, our_share), (theirs, their_share) = re.findall(r"class (\d+) with probability (\S+)", printed)
    assert ours == theirs == "967"  # espresso
    assert float(our_share) == pytest.approx(float(their_share), abs=0.01)
    run("tools/replay_poolings.py", tmp_path / "activations.npz", lw.cpu().isa)


@pytest.mark.peers
def test_classify(tmp_path):
    import skimage.data
    from benchmarks.networks import MOBILENETV2
    from PIL import Image

    assert run("examples/classify.py", MOBILENETV2.file()).startswith("class 967:")  # espresso
    Image.fromarray(skimage.data.chelsea()).convert("RGBA").save(tmp_path / "cat.png")
    top = re.match(r"class (\d+):", run("examples/classify.py", MOBILENETV2.file(), tmp_path / "cat.png"))
    assert 281 <= int(top[1]) <= 285  # the house cats
