"""New boxes and matrices, another count of them and another size of image compile nothing."""

import pickle

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support.arrays import assert_same
from support.cameras import HWC, Shot, each_format
from support.fusing import sample

SIZES = [(40 + 6 * step, 130 - 8 * step) for step in range(12)]
MEAN = np.float32([1, 2, 3])
TO_TENSOR = {"out_layout": "nchw", "dtype": np.float32, "post_ops": [ops.sub(MEAN, axis="c")]}


def draws(count):
    random = np.random.default_rng(count)
    boxes = np.sort(random.uniform(-5, 100, (count, 2, 2)), axis=1).reshape(-1, 4)
    return boxes, np.eye(2, 3) + random.uniform(-0.3, 0.3, (count, 2, 3))


@pytest.mark.parametrize("layout", ["hwc", "chw", "nchw"])
@pytest.mark.parametrize("has_out", [False, True])
def test_crops_and_warps(compiles, layout, has_out):
    for count, (height, width) in zip(range(0, 48, 4), SIZES, strict=True):
        x = sample(*[{"n": 1, "c": 3, "h": height, "w": width + count}[axis] for axis in layout], dtype=np.uint8)
        x = x[(slice(None),) * layout.index("w") + (slice(width),)]
        boxes, matrices = draws(count)
        for function, items in (lw.crop_resize, np.asfortranarray(boxes)), (lw.warp, matrices):
            out = np.zeros((50, 3, 5, 7), np.float32)[:count] if has_out else None
            got = function(x, items, (5, 7), layout=layout, **TO_TENSOR, out=out)
            want = getattr(ref, function.__name__)(x, items, (5, 7), layout=layout, out_layout="nchw")
            np.testing.assert_allclose(got, want - MEAN[:, None, None], atol=0.1)
            assert got.flags.c_contiguous
    assert len(compiles) == len(set(compiles))


@each_format
def test_frames(compiles, format_):
    for count, size in enumerate(SIZES):
        frame, (boxes, matrices) = Shot.of(format_, size).frame(), draws(count)
        assert len(lw.crop_resize(frame, boxes, 6, **HWC)) == len(lw.warp(frame, matrices, 6, **HWC)) == count
    assert len(compiles) == len(set(compiles))


@pytest.mark.emulated
@pytest.mark.parametrize(
    "options",
    [
        {"fit": "crop", "crop_fraction": 0.875, "antialias": True, "exclude_outside": True},
        {"fit": "crop", "crop_fraction": 0.95, "mode": "cubic", "align": "start"},
        {"fit": "pad", "align": "start", "fill": 114},
        {"fit": "pad", "fill": 114},
        {"fit": "crop"},
        {"fit": "crop", "align": "start", "mode": "nearest"},
    ],
)
def test_resize(tier, compiles, options):
    for size in SIZES[::2]:
        x = sample(*size, 3, dtype=np.uint8)
        want = ref.resize(x, 21, **HWC, **options, out_layout="nchw") - MEAN[:, None, None]
        np.testing.assert_allclose(lw.resize(x, 21, **HWC, **options, **TO_TENSOR), want, atol=0.1)
    assert len(compiles) <= 1
    assert lw.plan(lw.resize, x, 21, **HWC, **options, **TO_TENSOR).implementation.endswith(":sampler")


def test_the_result_keeps_the_images_order_in_memory():
    planes = sample(3, 20, 30).transpose(1, 2, 0)
    assert lw.crop_resize(planes, draws(2)[0], 8, **HWC).transpose(0, 3, 1, 2).flags.c_contiguous
    assert lw.resize(planes, 8, **HWC, fit="crop", crop_fraction=0.9).transpose(2, 0, 1).flags.c_contiguous


def test_an_image_too_large_for_the_shared_program(tier):
    x, boxes = sample(2, 40000, 1), [[0, 0, 40000, 2], [39000, 0, 40100, 2]]
    options = HWC | {"antialias": True}
    np.testing.assert_allclose(
        lw.crop_resize(x, boxes, 2, **options), ref.crop_resize(x, boxes, 2, **options), atol=1e-3
    )


def test_a_batch_too_long_for_the_shared_program():
    x = sample(70_000, 2, 2)
    assert_same(lw.warp(x, np.eye(3), 2, layout="nhw"), x)


@pytest.mark.parametrize(
    "options",
    [
        {"coordinates": "align_corners"},
        {"coordinates": "asymmetric", "mode": "cubic"},
        {"like": "torch", "antialias": True, "mode": "cubic"},
        {"like": "torch", "mode": "area"},
        {"like": "opencv", "mode": "nearest"},
        {"like": "opencv"},
        {"like": "pillow", "mode": "nearest"},
        {"like": "onnx", "mode": "nearest"},
        {"mode": "nearest"},
    ],
)
def test_a_crop_fraction_is_a_resize_and_a_slice(options):
    x = sample(37, 53, 3)
    want = lw.resize(x, (22, 31), **HWC, **options)[1:21, 6:26]
    np.testing.assert_allclose(lw.resize(x, 20, **HWC, **options, fit="crop", crop_fraction=0.9), want, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"crop_fraction": 0.9}, "crop_fraction needs fit='crop'"),
        ({"fit": "crop", "crop_fraction": 1.1}, "crop_fraction must be from"),
        ({"fit": "crop", "crop_fraction": 0}, "crop_fraction must be from"),
        ({"fit": "pad", "align": "end"}, "align must be one of"),
    ],
)
def test_bad_framings(options, words):
    with pytest.raises(ValueError, match=words):
        lw.resize(sample(9, 9), 4, layout="hw", **options)


def test_resize_has_no_limit_of_crops():
    options = HWC | {"fit": "pad", "out_layout": "chw", "dtype": np.float32}
    assert (lw.resize(np.ones((1, 1_000_001, 1), np.uint8), (1, 8), **options) == 1).all()
    assert lw.resize(np.ones((2, 4, 1), np.uint8), (1, 1_000_001), **options).sum() == 2


def test_a_plan_takes_other_counts_and_sizes():
    plan = lw.plan(lw.warp, lw.Spec((9, 9, 3), np.float32), lw.Spec((4, 2, 3), np.float64), 6, **HWC, fill=None)
    for each in plan, pickle.loads(pickle.dumps(plan)):
        for count, size in (4, (9, 9)), (7, (9, 9)), (0, (20, 5)), (4, (20, 5)):
            x, matrices = sample(*size, 3), draws(count)[1]
            assert_same(each(x, matrices), lw.warp(x, matrices, 6, **HWC, fill=None))
