"""The examples run as a user would start them. Each but the camera's also checks its own result."""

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
    assert len(re.findall(rf"{base_of(lw.cpu().isa)}\w*:\w+, [\d.]+ ms", printed)) == 2
    letterbox = np.asarray(Image.open(tmp_path / "camera.png"), int)[16:656, 632:1272]
    want = np.full((640, 640, 3), 114)
    want[106:533] = Image.fromarray(photograph).resize((640, 427), Image.Resampling.BILINEAR)
    assert np.abs(letterbox - want).max() <= 1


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
    run("tools/replay_poolings.py", tmp_path / "activations.npz", base_of(lw.cpu().isa))


@pytest.mark.peers
def test_classify(tmp_path):
    import skimage.data
    from benchmarks.networks import MOBILENETV2
    from PIL import Image

    assert run("examples/classify.py", MOBILENETV2.file()).startswith("class 967:")  # espresso
    Image.fromarray(skimage.data.chelsea()).convert("RGBA").save(tmp_path / "cat.png")
    top = re.match(r"class (\d+):", run("examples/classify.py", MOBILENETV2.file(), tmp_path / "cat.png"))
    assert 281 <= int(top[1]) <= 285  # the house cats
