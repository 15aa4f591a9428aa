"""`like=`: each library's pixels and weights, against the library itself."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from support import onnx_peer
from support.arrays import assert_same
from support.dice import random_problems

pytestmark = pytest.mark.peers

SCALES = (0.3, 0.5, 0.7, 1, 1.01, 1.05, 1.3, 2, 2.01, 2.3, 3)
# Torch's nearest has its shortcuts only for small or channels-last results, and these scales do not depend on them.
PLAIN_SCALES = (0.3, 0.5, 0.7, 1, 1.3, 2, 2.3, 3)
# Small lengths meet every kind of tie, and long ones show a library's rounding errors.
LENGTHS = [*itertools.product(range(1, 30), repeat=2), (1080, 224), (1920, 672), (224, 1000), (4001, 3000), (46, 82)]


def with_torch(x, mode, size=None, scale=None, coordinates=None, antialias=False):
    import torch

    options = {"align_corners": True} if coordinates else {}
    planes = torch.from_numpy(x)[None, None]
    return torch.nn.functional.interpolate(planes, size, scale, mode, antialias=antialias, **options)[0, 0].numpy()


def with_opencv(x, mode, size=None, scale=None):
    import cv2

    flag = getattr(cv2, f"INTER_{'LANCZOS4' if mode == 'lanczos' else mode.upper().replace('-', '_')}")
    fy, fx = scale or (0, 0)
    return cv2.resize(x, size and size[::-1], fx=fx, fy=fy, interpolation=flag)


def with_pillow(x, mode, size=None, scale=None, roi=None):
    from PIL import Image, ImageOps

    resample = Image.Resampling[{"area": "BOX"}.get(mode, mode.upper())]
    if scale:
        return np.asarray(ImageOps.scale(Image.fromarray(x), scale, resample))
    box = roi and (roi[1][0], roi[0][0], roi[1][1], roi[0][1])
    return np.asarray(Image.fromarray(x).resize(size[::-1], resample, box))


def with_onnx(x, mode, size=None, scale=None, antialias=False, coordinates="half_pixel"):
    return onnx_peer.resize(x[None, None], size, scale, coordinates, mode=mode, antialias=int(antialias))[0, 0]


LIBRARIES = {"torch": with_torch, "opencv": with_opencv, "pillow": with_pillow, "onnx": with_onnx}


def assert_agrees(like, dice, shape, mode, **options):
    x = dice.numpy.integers(0, 256, shape, np.uint8)
    want = LIBRARIES[like](x.astype(np.float32), mode, **options)
    keywords = {"layout": "dhw"[-len(shape) :], "mode": mode, "like": like, **options}
    got, levels = lw.resize(x.astype(np.float32), **keywords), lw.resize(x, **keywords)
    assert got.shape == want.shape
    # The libraries work out coordinates in float32, and OpenCV's area drops slivers of a thousandth.
    bound = 0 if "nearest" in mode else 0.3 if (like, mode) == ("opencv", "area") else 0.02
    assert np.abs(got - want).max() <= bound, (shape, keywords)
    assert np.abs(levels - want.clip(0, 255)).max() < 1, (shape, keywords)


def draw_target(dice, rank=2, scales=SCALES):
    shape = tuple(dice.randint(4, 40) for _ in range(rank))
    if dice.chance(0.5):
        return shape, {"scale": tuple(dice.choice(scales) for _ in shape)}
    return shape, {
        "size": tuple(dice.pick(1, n, 2 * n, n // 2, dice.randint(1, 60), dice.randint(1, 60)) for n in shape)
    }


@pytest.mark.parametrize(
    ("like", "mode"), [*itertools.product(("torch", "opencv"), ("nearest", "nearest-exact")), ("pillow", "nearest")]
)
def test_nearest_picks_the_same_pixels(like, mode):
    for length, size in LENGTHS:
        x = np.arange(length, dtype=np.float32)
        for plane, target in (x[None], (1, size)), (x[:, None], (size, 1)):
            got = lw.resize(plane, target, layout="hw", mode=mode, like=like)
            assert got.tolist() == LIBRARIES[like](plane.copy(), mode, target).tolist(), (length, size)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *((mode, {}) for mode in ("nearest", "nearest-exact", "bilinear", "bicubic", "area")),
        *itertools.product(("bilinear", "bicubic"), [{"coordinates": "align_corners"}]),
        *itertools.product(("bilinear", "bicubic", "lanczos"), [{"antialias": True}]),
        ("bilinear", {"antialias": True, "coordinates": "align_corners"}),
    ],
    ids=str,
)
@random_problems
def test_torch(mode, options, dice):
    shape, target = draw_target(dice, scales=PLAIN_SCALES if mode == "nearest" else SCALES)
    if (
        "antialias" in options
        and lw.resize(np.empty(shape, np.uint8), layout="hw", like="torch", **target).shape[1] == 1
    ):
        target = {"size": (1, 7)}  # torch's antialiasing gets a single column wrong, though not a single row
    assert_agrees("torch", dice, shape, mode, **target, **options)


@pytest.mark.parametrize("scale", [1.01, 1.05, 2.01, 2.05])
def test_torch_nearest_copies_or_halves_whatever_the_scale(scale):
    x = np.arange(150, dtype=np.float32).reshape(10, 15)
    got = lw.resize(x, scale=scale, layout="hw", mode="nearest", like="torch")
    assert got.tolist() == with_torch(x, "nearest", scale=scale).tolist()


@pytest.mark.parametrize(
    ("rank", "mode"), [(1, "linear"), (3, "trilinear"), *itertools.product((1, 3), ("nearest", "area"))]
)
@random_problems
def test_torch_in_one_and_three_dimensions(rank, mode, dice):
    shape, target = draw_target(dice, rank, PLAIN_SCALES if mode == "nearest" else SCALES)
    assert_agrees("torch", dice, shape, mode, **target)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear", "cubic", "lanczos", "area"])
@random_problems
def test_opencv(mode, dice):
    shape, target = draw_target(dice)
    assert_agrees("opencv", dice, shape, mode, **target)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic", "lanczos", "area"])
@random_problems
def test_pillow(mode, dice):
    shape, target = draw_target(dice)
    if "scale" in target:
        target["scale"] = target["scale"][0]
    elif dice.chance(0.5):
        target["roi"] = tuple((dice.uniform(0, 1.5), n - dice.uniform(0, 1.5)) for n in shape)
    assert_agrees("pillow", dice, shape, mode, **target)


@pytest.mark.parametrize(
    ("mode", "antialias"), [("nearest", False), *itertools.product(("linear", "cubic"), (False, True))]
)
@random_problems
def test_onnx(mode, antialias, dice):
    shape = dice.randint(4, 12), dice.randint(4, 12)
    # With other scales, the run time's float32 coordinates fall either side of a tie.
    scales = {"scale": (dice.pick(0.375, 0.5, 1, 1.25, 2), dice.pick(0.25, 0.75, 2.5))}
    target = scales if mode == "nearest" or dice.chance(0.5) else {"size": (dice.randint(1, 15), dice.randint(1, 15))}
    assert_agrees("onnx", dice, shape, mode, **target, antialias=antialias)
    if mode != "nearest" and not antialias:
        assert_agrees("onnx", dice, shape, mode, scale=(0.6, 1.3), coordinates="align_corners")


def test_letterbox_as_detectors_do_it_with_opencv():
    frame = np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8)
    want = np.full((64, 64, 3), 114, np.uint8)
    want[14:50] = with_opencv(frame, "nearest", (36, 64))
    assert_same(lw.resize(frame, 64, layout="hwc", mode="nearest", like="opencv", fit="pad", fill=114), want)
