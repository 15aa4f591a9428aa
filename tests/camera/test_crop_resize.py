"""`crop_resize`."""

from dataclasses import replace

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support.arrays import BOOL, DTYPES, INF, NAN, assert_same, each_dtype, source, strided
from support.bounds import Bounds, assert_within
from support.calls import check_call
from support.cameras import HWC, draw_boxes, draw_image_form, draw_size
from support.dice import random_problems
from support.forms import relaid
from support.fusing import sample
from support.labels import labels_of
from support.resizes import filter_error, largest

F32 = {"dtype": np.float32}


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_crops(tier, dtype, dice):
    for mode in "nearest", "linear", dice.pick("linear", "cubic"):
        form, size, count = draw_image_form(dice), draw_size(dice), dice.pick(1, 2, 3, 17)
        x = source(dice, form.shape, dtype, special=mode != "cubic")  # it sums the weights of a repeated edge
        boxes = strided(dice, draw_boxes(dice, *form.spatial, count).astype(dice.pick("f4", "f4", "f8", "f2")))
        options = {"mode": mode, "antialias": dice.chance(0.4), "fit": dice.pick("stretch", "stretch", "pad", "crop")}
        options["align"] = dice.pick("center", "center", "start")
        options["fill"] = dice.pick(None, None, 114, [dice.randrange(100) for _ in range(form.channels)])
        result = replace(form, batch=count, spatial=size)
        result = replace(result, layout=form.layout if "n" in form.layout.lower() else "n" + form.layout)
        if dice.chance(0.5):
            result = relaid(dice, replace(result, batch=2))
            result = replace(result, batch=count)
            options["out_layout"] = result.layout
        want = ref.crop_resize(x, boxes, size, **options, **form.keywords)
        magnitude = largest(np.nan_to_num(x.astype(np.float64), posinf=0, neginf=0))
        error = 2 * filter_error(magnitude, options, [9 * n for n in form.spatial], size)
        bounds = Bounds.around(want, 0.1 if error and dtype == np.uint8 else error or None)
        check_call(dice, lw.crop_resize, [x, boxes, size], options | form.keywords, bounds, dtype, form=result)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("fit", ["stretch", "pad", "crop"])
def test_a_box_gives_what_resize_gives_with_that_roi(tier, mode, fit):
    x = sample(90, 1500, 3)
    boxes = np.array([[0, 0, 1500, 90], [10.25, 3.5, 47, 88], [700.1, 20.7, 1499.3, 61.9], [5, 5, 7, 6]])
    for size, antialias in ((16, 24), False), ((16, 24), True), ((40, 2100), True):
        options = HWC | {"mode": mode, "fit": fit, "antialias": antialias, "fill": 7}
        for got, (x1, y1, x2, y2) in zip(lw.crop_resize(x, boxes, size, **options), boxes, strict=True):
            np.testing.assert_allclose(got, lw.resize(x, size, roi=((y1, y2), (x1, x2)), **options), atol=3e-5)


@random_problems
def test_near_ties_of_nearest_go_as_in_resize(dice):
    """Tenths are not binary fractions, so many centres miss a border by only their last bit."""
    x, size, fit = sample(12, 30), (dice.pick(1, 2, 4, 5), dice.pick(2, 5, 10, 20)), dice.pick("stretch", "crop")
    boxes = np.hstack([dice.numpy.integers(0, 40, (9, 2)), dice.numpy.integers(50, (300, 120), (9, 2))]) / 10
    options = {"layout": "hw", "mode": "nearest", "fit": fit}
    want = [lw.resize(x, size, roi=((y1, y2), (x1, x2)), **options) for x1, y1, x2, y2 in boxes]
    assert_same(lw.crop_resize(x, boxes, size, **options), np.array(want))


def test_overhang(tier):
    x = np.arange(1, 7, dtype=np.uint8).reshape(2, 3)
    box = [[-1, -1, 4, 2]]
    assert_same(lw.crop_resize(x, box, (3, 5), layout="hw")[0], np.pad(x, [(1, 0), (1, 1)], "edge"))
    assert_same(lw.crop_resize(x, box, (3, 5), layout="hw", fill=9)[0], np.pad(x, [(1, 0), (1, 1)], constant_values=9))
    outside_and_empty = [[50, 50, 60, 60], [1, 0, 1, 2], [2, 2, 0, 0]]
    assert lw.crop_resize(x, outside_and_empty, 1, layout="hw").ravel().tolist() == [6, 0, 0]
    assert lw.crop_resize(x, outside_and_empty, 1, layout="hw", fill=9).ravel().tolist() == [9, 9, 9]


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("reach", [300, 3000, 30000])
def test_antialiasing_far_beyond_the_edges(tier, mode, reach):
    """Long runs of taps there are integrated, and the longest windows cut the strips short."""
    x, boxes = sample(3, 2500, 1), [[-reach, -1, 1.5 * reach, 4], [-reach * 4, 0, reach * 4, 3]]
    options = HWC | {"mode": mode, "antialias": True}
    for size in (2, 3), (2, 19):
        np.testing.assert_allclose(
            lw.crop_resize(x, boxes, size, **options), ref.crop_resize(x, boxes, size, **options), atol=1e-4
        )


@pytest.mark.parametrize("boxes", [[], np.zeros((0, 4), np.float32)])
def test_no_boxes(boxes):
    assert lw.crop_resize(sample(5, 6, 3), boxes, (2, 4), **HWC).shape == (0, 2, 4, 3)
    assert lw.crop_resize(sample(5, 6, 3), boxes, (2, 4), **HWC, out_layout="chw").shape == (0, 3, 2, 4)


@each_dtype([*DTYPES, BOOL])
def test_nearest_moves_every_value(tier, dtype):
    x = (
        np.random.default_rng(0)
        .integers(-(2**31), 2**31, (6, 300, 2))
        .astype(dtype if dtype.kind in "iu" else "i1")
        .astype(dtype)
    )
    assert_same(lw.crop_resize(x, [[1, 2, 300, 5]], (3, 299), **HWC, mode="nearest")[0], x[2:5, 1:])
    assert_same(lw.warp(x, [[1, 0, -1], [0, 1, -2]], (3, 299), **HWC, mode="nearest"), x[2:5, 1:])


def test_wide_integers_keep_their_fill(tier):
    x, big = np.full((2, 2), 2**31 - 3, np.int64), 2**30 + 1
    want = [[big, 2**31 - 3, 2**31 - 3]]
    options = {"layout": "hw", "mode": "nearest", "fill": big, "dtype": np.int32}
    assert lw.crop_resize(x, [[-1, 0, 2, 1]], (1, 3), **options)[0].tolist() == want
    assert lw.warp(x, [[1, 0, 1], [0, 1, 0]], (1, 3), **options).tolist() == want


@pytest.mark.parametrize("bad", [NAN, INF, -INF])
def test_a_coordinate_that_is_not_finite_changes_nothing(tier, bad):
    boxes, out = np.tile(np.float32([0, 0, 4, 4]), (40, 1)), np.ones((40, 2, 2, 3), np.float32)
    boxes[37, 2] = bad
    with pytest.raises(ValueError, match=rf"must be finite; boxes\[37\] is \[0.0, 0.0, {bad}, 4.0\]"):
        lw.crop_resize(sample(5, 6, 3), boxes, 2, **HWC, out=out)
    assert (out == 1).all()


@pytest.mark.parametrize(
    ("image", "boxes", "keywords", "words"),
    [
        ((5, 6, 3), (4,), HWC, r"boxes must have the shape \(k, 4\).* got shape \(4,\)"),
        ((5, 6, 3), (7, 5), HWC, r"got shape \(7, 5\)"),
        ((2, 5, 6, 3), (2, 4), {"layout": "nhwc"}, "must be one image"),
        ((5, 6, 3), (2, 4), {"layout": "dhw"}, "spatial axes h and w"),
        ((5, 6, 3), (2, 4), {"layout": "hw"}, r"has shape \(5, 6, 3\)"),
        ((0, 6, 3), (2, 4), HWC, "empty spatial axis"),
        ((5, 6, 3), (2, 4), HWC | {"mode": "area"}, "mode must be one of"),
        ((5, 6, 3), (2, 4), HWC | {"fill": [1, 2]}, "each of the 3 channels"),
        ((5, 6, 3), (2, 4), HWC | {"out": np.zeros((3, 2, 2, 3), np.float32)}, r"result's shape \(2, 2, 2, 3\)"),
        ((1, 2**20 + 1, 1), (2, 4), HWC, "image is too large"),
    ],
)
def test_errors_speak_of_the_callers_shapes(image, boxes, keywords, words):
    lw.crop_resize(sample(9, 9, 3), np.ones((3, 4)), 2, **HWC, out=np.zeros((3, 2, 2, 3), np.float32))
    with pytest.raises(ValueError, match=words):
        lw.crop_resize(np.zeros(image, np.float32), np.ones(boxes), 2, **keywords)


def test_an_operand_may_have_an_item_for_each_box(tier):
    x, boxes = sample(9, 9, 3), np.tile([1, 1, 8, 8], (16, 1))
    for count in 16, 5:
        gains, plain = np.arange(count, dtype=np.float32), lw.crop_resize(x, boxes[:count], 4, **HWC)
        for op in ops.mul(gains, axis="n"), ops.mul(gains, axis=-4), ops.mul(gains.reshape(-1, 1, 1, 1)):
            assert_same(lw.crop_resize(x, boxes[:count], 4, **HWC, post_ops=[op]), plain * gains.reshape(-1, 1, 1, 1))
    with pytest.raises(ValueError, match="operand of length 5"):
        lw.crop_resize(x, boxes[:5], 4, **HWC, post_ops=[ops.mul(np.ones(16), axis=0)])


def test_out_may_overlap_the_image(tier):
    x = sample(64, 64, 3)
    boxes = [[0, 0, 64, 64], [10, 10, 40, 60]]
    want = lw.crop_resize(x, boxes, (32, 64), **HWC)
    assert_same(lw.crop_resize(x, boxes, (32, 64), **HWC, out=x.reshape(want.shape)), want)


def test_threads_share_the_boxes(tier, restore_threads):
    x, random = sample(200, 300, 3, dtype=np.uint8), np.random.default_rng(0)
    boxes = np.sort(random.uniform(-20, 320, (23, 2, 2)), axis=1).reshape(-1, 4)
    matrices = np.eye(2, 3) + random.uniform(-0.3, 0.3, (23, 2, 3))
    results = []
    for count in 1, 3:
        lw.set_num_threads(count)
        results.append([lw.crop_resize(x, boxes, 97, **HWC, **F32, fit="pad"), lw.warp(x, matrices, 97, **HWC, **F32)])
    assert_same(np.array(results[0]), np.array(results[1]))
    stage = lw.plan(lw.crop_resize, x, boxes, 97, **HWC)._compiled.program.pointer.stages[1]
    assert stage.is_per_item and stage.threads * len(boxes) >= 3


def test_rows_are_read_where_they_lie(tier):
    def words(x, layout):
        return (
            labels_of(lw.crop_resize, x, [[0, 0, 4, 4]], 2, layout=layout)[1].partition("]")[0].removesuffix(", pairs")
        )

    rgba = sample(9, 9, 4, dtype=np.uint8)
    assert [words(x, "hwc") for x in (rgba, rgba[..., 2::-1], rgba[::-1, 1:])] == ["sampler [pixels"] * 3
    assert words(sample(3, 9, 9), "chw") == "sampler [planes"
    assert words(rgba[:, ::-1], "hwc") == "sampler [pixels, staged"
    assert lw.plan(lw.crop_resize, rgba, [[0, 0, 4, 4]], 2, **HWC).isa in (tier, "rvv", "avx2")


def test_special_values_stay_in_their_footprint(tier):
    x = np.ones((4, 40, 1), np.float32)
    x[1, 7], x[2, 20] = NAN, INF
    assert_within(lw.crop_resize(x, [[0, 0, 40, 4]], (4, 40), **HWC, mode="cubic")[0], Bounds.around(x))
