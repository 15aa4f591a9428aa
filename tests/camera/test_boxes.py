"""`nms`, and `source_boxes`."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import INF, NAN, assert_same, strided
from support.dice import random_problems


@pytest.mark.emulated
@random_problems
def test_random_suppression(tier, dice):
    """Whole coordinates and few scores, so that both overlaps and scores tie."""
    count = dice.pick(1, 2, 9, 70, 300)
    corners = dice.numpy.integers(0, dice.pick(6, 40), (count, 2))
    boxes = np.hstack([corners, corners + dice.numpy.integers(-1, 11, (count, 2))]).astype(
        dice.pick("f4", "f8", "i4", "f2")
    )
    scores = dice.numpy.integers(0, 20, count).astype(dice.pick("f4", "u1", "i8"))
    classes, iou = dice.pick(None, dice.numpy.integers(-1, 2, count)), dice.pick(0, 0.1, 0.25, 0.35, 0.5, 0.7, 1)
    want = ref.nms(boxes, scores, iou, classes)
    assert_same(
        lw.nms(strided(dice, boxes, dice.pick("dense", "fortran", "swapped")), scores, iou, classes=classes), want
    )
    assert_same(lw.nms(boxes.tolist(), scores, iou, classes=classes, min_score=7, limit=5), want[scores[want] >= 7][:5])


def test_more_boxes_than_one_call_of_c_takes(tier):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 200, (5000, 2))
    boxes, scores = np.hstack([corners, corners + 30]), random.random(5000)
    assert_same(lw.nms(boxes, scores, 0.3), ref.nms(boxes, scores, 0.3))


def test_what_is_kept():
    boxes = [[0, 0, 2, 2], [0, 0, 2, 1], [0, 0, 2, 2], [1, 1, 1, 1]]
    scores = np.float32([0.7, 0.9, 0.7, -INF])
    assert lw.nms(boxes, scores, 0.5).tolist() == [1, 0, 3]
    assert lw.nms(boxes, scores, 0.49).tolist() == [1, 3]
    assert lw.nms(boxes, scores[:, None], 0.49, classes=[2**53, 2**53 + 1, 0, 0], min_score=0.7).tolist() == [1, 0, 2]
    assert lw.nms(boxes, scores, 0.5, limit=0).tolist() == []
    assert_same(lw.nms([], [], 0.5), np.zeros(0, np.int64))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"boxes": [[0, 0, 1, 1], [0, 0, INF, 1]]}, r"finite; boxes\[1\]"),
        ({"boxes": np.ones((2, 5))}, r"boxes must have the shape \(k, 4\)"),
        ({"scores": [1, NAN]}, r"scores\[1\] is NaN"),
        ({"scores": [1]}, "scores must have one value for each of the 2 boxes"),
        ({"classes": [1, 2, 3]}, "classes must have one value"),
        ({"iou": 45}, "iou must be from 0 to 1"),
        ({"iou": NAN}, "iou"),
        ({"min_score": NAN}, "min_score"),
        ({"limit": -1}, "limit"),
    ],
)
def test_bad_arguments(changes, words):
    with pytest.raises(ValueError, match=words):
        lw.nms(**{"boxes": np.ones((2, 4)), "scores": [1, 2], "iou": 0.5} | changes)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fit": "pad"},
        {"fit": "pad", "align": "start"},
        {"fit": "crop"},
        {"fit": "crop", "align": "start"},
        {"fit": "crop", "crop_fraction": 0.8},
        {"roi": ((10, 80), (20, 150))},
    ],
)
def test_source_boxes_undo_the_resize(options):
    """A picture of its own coordinates tells where each pixel came from."""
    places = np.moveaxis(np.mgrid[:90, :160][::-1], 0, -1).astype(np.float32) + 0.5
    resized = lw.resize(places, (48, 40), layout="hwc", **options)
    boxes = lw.resize_geometry((90, 160), (48, 40), **options).source_boxes([[7.5, 15.5, 30.5, 20.5]])
    np.testing.assert_allclose(boxes, [[*resized[15, 7], *resized[20, 30]]], atol=1e-4)


def test_source_boxes_keep_their_shape():
    geometry = lw.resize_geometry((1080, 1920), 640, fit="pad")
    assert_same(geometry.source_boxes(np.float32([0, 140, 640, 500])), np.float32([0, 0, 1920, 1080]))
    assert geometry.source_boxes(np.zeros((2, 5, 4), int)).shape == (2, 5, 4)
    assert geometry.source_boxes([]).shape == (0, 4)
    with pytest.raises(ValueError, match="4 coordinates"):
        geometry.source_boxes(np.zeros((3, 6)))
