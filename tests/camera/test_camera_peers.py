"""The bounds that docs/camera.md and docs/resize.md state against OpenCV, Pillow and torchvision."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from support.arrays import assert_same
from support.cameras import HWC, Shot, draw_matrix, each_format
from support.dice import random_problems
from support.fusing import sample

pytestmark = pytest.mark.peers


@pytest.fixture
def cv2():
    import cv2

    return cv2


def levels_apart(ours, theirs):
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(np.float64) - theirs).max()


@each_format
@pytest.mark.parametrize("order", ["rgb", "bgr"])
def test_full_size(tier, cv2, format_, order):
    shot = Shot.of(format_, (512, 1030), order=order)
    rows = shot.buffer.reshape(512, 1030, 2) if len(shot.planes) == 1 else shot.buffer.reshape(-1, 1030)
    want = cv2.cvtColor(rows, getattr(cv2, f"COLOR_YUV2{order.upper()}_{format_.upper()}"))
    assert levels_apart(np.asarray(shot.frame(rows)), want) <= 1


@pytest.mark.parametrize("size", [(360, 640), (427, 311), (900, 1400)])
def test_a_resized_frame(tier, cv2, size):
    """Where no colour is clamped."""
    rows = Shot.of("nv12", (720, 1280)).buffer.reshape(-1, 1280) // 4 + 96
    want = cv2.resize(cv2.cvtColor(rows, cv2.COLOR_YUV2RGB_NV12), size[::-1])
    assert levels_apart(lw.resize(lw.yuv(rows, "nv12", (720, 1280)), size, **HWC), want) <= 2


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_crops(tier, cv2, mode):
    """OpenCV's filter stops at a box's edge, so the outermost pixels differ."""
    x, boxes = sample(300, 400, 3, dtype=np.uint8), np.array([[10, 20, 390, 290], [50, 60, 120, 200], [7, 9, 70, 57]])
    for got, (x1, y1, x2, y2) in zip(lw.crop_resize(x, boxes, 96, **HWC, mode=mode), boxes, strict=True):
        want = cv2.resize(x[y1:y2, x1:x2], (96, 96), interpolation=getattr(cv2, f"INTER_{mode.upper()}"))
        assert levels_apart(got[4:-4, 4:-4], want[4:-4, 4:-4]) <= 1


@pytest.mark.parametrize("is_projective", [False, True])
@pytest.mark.parametrize("fill", [None, 114])
@random_problems
def test_warps(tier, is_projective, fill, dice):
    import cv2

    x, size, inverse = sample(90, 120, 3, dtype=np.uint8), (64, 80), dice.chance(0.5)
    matrix = draw_matrix(dice, x.shape[:2], size, is_projective=is_projective)
    matrix = matrix if inverse else np.linalg.inv(np.vstack([matrix, (0, 0, 1)])[:3])[: len(matrix)]
    border = {"borderMode": cv2.BORDER_REPLICATE} if fill is None else {"borderValue": (fill,) * 3}

    def both(mode):
        flags = getattr(cv2, f"INTER_{mode.upper()}") | (cv2.WARP_INVERSE_MAP if inverse else 0)
        want = (cv2.warpPerspective if is_projective else cv2.warpAffine)(x, matrix, size[::-1], flags=flags, **border)
        return lw.warp(x, matrix, size, **HWC, mode=mode, fill=fill, inverse=inverse), want

    assert levels_apart(*both("linear")) <= 1
    assert np.not_equal(*both("nearest")).any(axis=2).mean() < 0.005


def test_suppression_and_palettes(tier, cv2):
    random = np.random.default_rng(0)
    rectangles, scores = random.integers(10, 120, (1500, 4)).astype(float), random.random(1500, np.float32)
    boxes, classes = np.hstack([rectangles[:, :2], rectangles[:, :2] + rectangles[:, 2:]]), random.integers(0, 4, 1500)
    assert lw.nms(boxes, scores, 0.4501, min_score=0.2).tolist() == list(
        cv2.dnn.NMSBoxes(rectangles, scores, 0.2, 0.4501)
    )
    want = cv2.dnn.NMSBoxesBatched(rectangles, scores, classes, 0, 0.4501)
    assert lw.nms(boxes, scores, 0.4501, classes=classes).tolist() == list(want)
    indices, palette = sample(50, 70, dtype=np.uint8), sample(256, 3, dtype=np.uint8)
    assert_same(lw.lookup(indices, palette), cv2.applyColorMap(indices, palette[:, None].copy()))


def test_label_maps(tier, cv2):
    logits = np.random.default_rng(0).standard_normal((33, 47, 19), np.float32)
    differs = lw.resize_argmax(logits, (250, 390), **HWC) != cv2.resize(logits, (390, 250)).argmax(2)
    assert differs.mean() < 1e-4


SIZES = [(375, 500), (500, 333), (256, 257), (224, 224), (97, 1011), (1200, 900), (300, 300)]


@pytest.mark.parametrize(("mode", "levels"), [("nearest", 0), ("bilinear", 1.1), ("bicubic", 1.3), ("lanczos", 1.4)])
def test_the_evaluation_transform(tier, mode, levels):
    """Pillow rounds to bytes after each pass, and clips there; these pictures keep clear of that."""
    from benchmarks.networks.definitions import beside_torchvision
    from PIL import Image

    factory = beside_torchvision("timm.data.transforms_factory")
    for size, (side, fraction) in itertools.product(SIZES, [(224, 0.875), (224, 0.95), (160, 1.0)]):
        picture = Image.fromarray(sample(*size, 3, dtype=np.uint8) // 2 + 64)
        theirs = factory.transforms_imagenet_eval(side, crop_pct=fraction, interpolation=mode, normalize=False)
        options = {"mode": mode, "fit": "crop", "crop_fraction": fraction, "like": "pillow", "dtype": np.float32}
        assert (
            levels_apart(lw.resize(picture, side, **HWC, out_layout="chw", **options), theirs(picture).numpy())
            <= levels
        )


def test_gradients_follow_the_crop():
    import torch

    import lanewise.torch

    x = torch.rand(1, 2, 9, 14, requires_grad=True)
    got = lanewise.torch.resize(x, 6, layout="nchw", fit="crop", crop_fraction=0.75, align="start")
    want = torch.nn.functional.interpolate(x, (8, 12), mode="bilinear")[..., :6, :6]
    torch.testing.assert_close(got, want)
    torch.testing.assert_close(*(torch.autograd.grad((y * y).sum(), x) for y in (got, want)))
