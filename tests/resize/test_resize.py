"""`resize`: its filters, coordinates and geometry."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support import bounds
from support.arrays import (
    BOOL,
    DTYPES,
    FLOATS,
    INF,
    NAN,
    assert_identical,
    assert_same,
    each_common_dtype,
    each_dtype,
    edge_values,
    is_integer,
    source,
    values,
)
from support.bounds import Bounds, assert_within
from support.calls import check_call
from support.dice import Dice, random_problems
from support.forms import ORDERS, Form, draw_form, relaid
from support.resizes import COORDINATES, MODES, ROUNDINGS, draw_resize, filter_error, largest

FILTERS = MODES[1:]


def resized_bounds(x, form, options, dtype, steps=0):
    want = ref.resize(x, **options, **form.keywords)
    if options["mode"] == "nearest":
        return Bounds.around(want)
    if x.dtype.itemsize == 1:  # may be fixed point: within one level once rounded, or a tenth
        return Bounds.around(want, 0.5 if is_integer(dtype) and not steps else 0.1)
    sizes = ref.layouts.spatial_shape(want.shape, options.get("out_layout", form.layout))
    return Bounds.around(want, filter_error(largest(x), options, form.spatial, sizes))


def assert_resizes(x, form, **options):
    got = lw.resize(x, **options, **form.keywords)
    assert got.dtype == x.dtype
    assert_within(got, resized_bounds(x, form, options, x.dtype))


def check_resize(dice, dtype, mode, order):
    form = draw_form(dice, order, share=2)
    x, options = source(dice, form.shape, dtype, special=mode == "nearest"), draw_resize(dice, form.spatial, mode)
    result = form
    if dice.chance(0.3):
        result = relaid(dice, form)
        options["out_layout"] = result.layout
    if options.get("fit") == "pad":
        options["fill"] = dice.pick(0, 114, [dice.randrange(100) for _ in range(form.channels)])
    result = result.resized(ref.resize(x, **{**options, "mode": "nearest"}, **form.keywords).shape)

    def want(result_type, steps):
        return resized_bounds(x, form, options, result_type, steps)

    check_call(dice, lw.resize, [x], {**options, **form.keywords}, want, dtype, form=result)


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_resizes(tier, dtype, dice):
    modes = ["nearest", "linear", dice.pick("linear", "cubic"), dice.choice(FILTERS)]
    for order, mode in zip(ORDERS, dice.sample(modes, 4), strict=True):
        check_resize(dice, dtype, mode, order)


@pytest.mark.slow
@each_dtype()
@random_problems
def test_random_resizes_of_many_tiles(tier, dtype, dice):
    dice.budget *= 15
    check_resize(dice, dtype, dice.pick("linear", *MODES), None)


@pytest.mark.emulated
@each_common_dtype
@random_problems
def test_common_ratios_on_dense_arrays(tier, dtype, dice):
    """With nothing unusual about a call, so that it takes the kernels made for it."""
    for mode in "nearest", "linear", dice.choice(FILTERS):
        ratio, width = dice.pick(2, 2, 4, 1 / 2, 1 / 3, 1 / 4, 1 / 12, 0.6, 1.5), dice.pick(12, 36, 60, 132)
        form = Form(dice.pick("hwc", "hwc", "chw"), 1, dice.pick(1, 3, 3, 4, 16), (3, width))
        form = replace(form, spatial=(12, width * 3)) if ratio < 1 else form
        size = [round(length * ratio) for length in form.spatial]
        antialias = {"antialias": True} if mode in ("linear", "cubic") and dice.chance(0.3) else {}
        assert_resizes(values(dice, form.shape, dtype), form, size=size, mode=mode, **antialias)


@pytest.mark.emulated
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("dtype", [np.float16, np.int8])
@random_problems
def test_camera_frame_to_model_input(tier, channels, dtype, dice):
    form = Form("hwc", 1, channels, dice.pick((27, 48), (45, 150), (64, 37), (9, 301)))
    frame = dice.numpy.integers(0, 256, form.shape, np.uint8)[..., ::-1]
    mean, deviation = dice.numpy.uniform(0.2, 0.5, (2, channels))
    options = {"size": dice.pick((32, 32), (20, 68)), "mode": "linear", "out_layout": "nchw", "fit": "pad", "fill": 114}
    chain = [ops.div(255), ops.sub(mean, axis="c"), ops.div(deviation, axis="c")]
    want = bounds.after(resized_bounds(frame, form, options, dtype, len(chain)), "div", 255)
    for name, vector in ("sub", mean), ("div", deviation):
        want = bounds.after(want, name, bounds.operand(vector[:, None, None]))
    if dtype == np.int8:
        chain.append(ops.quantize(0.03125, -5))
        want = bounds.after(want, "quantize", 0.03125, -5)
    assert_within(lw.resize(frame, layout="hwc", **options, post_ops=chain, dtype=dtype), want)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("layout", ["nhwc", "nchw"])
def test_upsample_add_relu(tier, mode, coordinates, layout):
    dice, form = Dice(0), Form(layout, 2, 19, (5, 21))
    x, options = values(dice, form.shape, np.float32), {"scale": 2, "mode": mode, "coordinates": coordinates}
    want = resized_bounds(x, form, options, x.dtype)
    lateral = values(dice, want.shape, np.float32)
    got = lw.resize(x, layout=layout, **options, post_ops=[ops.add(lateral), ops.relu()])
    assert_within(got, bounds.after(bounds.after(want, "add", lateral), "relu"))


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_nearest_decides_ties_exactly(coordinates, rounding):
    options = {"layout": "w", "mode": "nearest", "coordinates": coordinates, "rounding": rounding}
    for length, size in [*itertools.product((1, 2, 3, 6, 7, 14), (1, 2, 3, 5, 7, 21)), (98, 49), (26, 39), (1000, 300)]:
        x = np.arange(length, dtype=np.int16)
        assert_same(lw.resize(x, size, **options), ref.resize(x, size, **options).astype(np.int16))


@each_dtype([*DTYPES, BOOL])
def test_nearest_only_moves_values(tier, dtype):
    x = np.resize([True, False, False] if dtype == BOOL else edge_values(dtype), (3, 37, 3))
    assert_identical(lw.resize(x, scale=2, layout="hwc", mode="nearest"), x.repeat(2, 0).repeat(2, 1))
    assert_identical(lw.resize(x, (1, 111), layout="hwc", mode="nearest"), x[1:2].repeat(3, 1))


@pytest.mark.parametrize(
    ("like", "want"),
    [(None, [0, 2, 4, 6]), ("pillow", [0, 2, 4, 6]), ("opencv", [0, 1, 3, 5]), ("torch", [0, 1, 3, 5])],
)
@each_dtype([np.dtype("uint8"), np.dtype("float32")])
def test_nearest_picks_the_pixels_of_the_named_library(tier, like, want, dtype):
    x = np.arange(49, dtype=dtype).reshape(7, 7)
    assert_same(lw.resize(x, 4, layout="hw", mode="nearest", like=like), x[np.ix_(want, want)])


@pytest.mark.parametrize(
    ("x", "options", "want"),
    [
        # A scale sets the coordinates, even where it keeps the size, or where a size is given too.
        ([0, 10, 20], {"scale": 2.5}, [0, 1, 5, 9, 13, 17, 20]),
        ([0, 70, 140], {"size": 7}, [0, 10, 40, 70, 100, 130, 140]),
        ([0, 10, 20], {"scale": 1.25}, [0, 7, 15]),
        ([0, 10, 20], {"scale": 2.5, "size": 4}, [0, 1, 5, 9]),
        # One sample is where the coordinate modes differ most.
        ([2, 4, 8, 16], {"size": 1}, [6]),
        ([2, 4, 8, 16], {"size": 1, "like": "torch"}, [6]),
        ([2, 4, 8, 16], {"size": 1, "coordinates": "pytorch_half_pixel"}, [2]),
        ([2, 4, 8, 16], {"size": 1, "coordinates": "align_corners"}, [2]),
        # Beyond the border, ONNX repeats the edge and the others renormalise.
        ([56, 0, 0, 0, 0, 112], {"size": 3, "antialias": True}, [28, 0, 56]),
        ([56, 0, 0, 0, 0, 112], {"size": 3, "antialias": True, "like": "onnx"}, [28, 0, 56]),
        ([56, 0, 0, 0, 0, 112], {"size": 3, "antialias": True, "exclude_outside": True}, [24, 0, 48]),
        ([56, 0, 0, 0, 0, 112], {"size": 3, "antialias": True, "like": "torch"}, [24, 0, 48]),
        ([56, 0, 0, 0, 0, 112], {"size": 3, "like": "pillow"}, [24, 0, 48]),
        ([56, 0, 0, 0, 0, 112], {"size": 3, "like": "pillow", "exclude_outside": False}, [28, 0, 56]),
        # Filters read beyond a region of interest.
        ([0, 40, 80, 120], {"size": 4, "roi": ((1, 3),)}, [30, 50, 70, 90]),
        ([0, 30, 90], {"size": 2, "mode": "area"}, [10, 70]),
    ],
    ids=str,
)
def test_by_example_along_each_axis(tier, x, options, want):
    x = np.array(x, np.float32)
    np.testing.assert_allclose(lw.resize(x, layout="w", **options), want, atol=2e-5)
    square = {**options, "roi": options["roi"] * 2} if "roi" in options else options
    got = lw.resize(x[:, None] + 2 * x, layout="hw", **square)
    np.testing.assert_allclose(got, np.add.outer(want, np.multiply(want, 2)), atol=1e-4)


@pytest.mark.parametrize("mode", MODES)
def test_axes_of_length_one_and_scales_that_keep_the_size(tier, mode):
    for coordinates in COORDINATES[: 1 if mode == "area" else None]:
        for spatial, target in ((4, 1), {"size": (1, 5)}), ((1, 1), {"size": 1}), ((3, 7), {"scale": 1.125}):
            form = Form("hwc", 1, 3, spatial)
            assert_resizes(values(Dice(0), form.shape, np.float32), form, mode=mode, coordinates=coordinates, **target)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(("length", "size"), [(49, 1), (100, 29), (100, 57), (3, 7), (30, 10)])
def test_scale_that_nearly_gives_an_integer_is_that_size(tier, mode, length, size):
    x = values(Dice(0), length, np.float32)
    for scale in size / length, size / length * (1 - 5e-8), size / length * (1 + 5e-8):
        assert_same(lw.resize(x, scale=scale, layout="w", mode=mode), lw.resize(x, size, layout="w", mode=mode))


@pytest.mark.parametrize(
    ("alias", "mode"),
    [("nearest-exact", "nearest"), ("bilinear", "linear"), ("trilinear", "linear"), ("bicubic", "cubic")],
)
def test_other_names_of_modes(alias, mode):
    x = values(Dice(0), (5, 7), np.float32)
    assert_same(lw.resize(x, (8, 4), layout="hw", mode=alias), lw.resize(x, (8, 4), layout="hw", mode=mode))


@pytest.mark.parametrize("mode", ["cubic", "lanczos"])
@each_dtype([np.dtype(name) for name in ("uint8", "int8", "uint16", "int16")])
def test_overshoot_saturates_once_after_the_last_axis(tier, mode, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    plane = np.tile([[low, low, high, high], [(low + high) // 2] * 4], (2, 9)).astype(dtype)
    for x, channels in itertools.product((plane, plane.T), (1, 3, 4)):
        for size in (2 * x.shape[0], 2 * x.shape[1]), (3 * x.shape[0], x.shape[1] - 1):
            assert_resizes(np.dstack([x] * channels), Form("hwc", 1, channels, x.shape), size=size, mode=mode)


@pytest.mark.parametrize("mode", FILTERS)
@pytest.mark.parametrize("value", [NAN, INF])
@each_dtype(FLOATS[:2])
def test_nan_and_infinity_stay_inside_their_footprint(tier, mode, value, dtype):
    """At a ratio of 1 or 3 some taps have a weight of exactly zero."""
    for layout, channels in ("hwc", 1), ("hwc", 3), ("hwc", 16), ("chw", 2):
        planes = np.ones((1, channels, 9, 45))
        planes[0, 0, 4, 22] = planes[0, -1, 0, 0] = planes[0, -1, 8, 43] = value
        x = ref.from_planes(planes, layout).astype(dtype, order="C")
        for size in (9, 45), (27, 135), (3, 15), (18, 90), (9, 31), (4, 45):
            got, want = (library.resize(x, size, layout=layout, mode=mode) for library in (lw, ref))
            assert_same(np.isfinite(got), np.isfinite(want))


@pytest.mark.parametrize("mode", FILTERS)
@each_common_dtype
def test_shrinking_by_hundreds(tier, mode, dtype):
    antialias = {} if mode == "area" else {"antialias": True}
    for spatial, size in ((3, 5000), (2, 3)), ((5000, 3), (1, 3)):
        form = Form("hwc", 1, 3, spatial)
        x = np.random.default_rng(0).integers(200, 256, form.shape).astype(dtype)
        assert_resizes(x, form, size=size, mode=mode, **antialias)


def test_letterbox_centres_the_picture_and_fills_before_the_post_ops(tier):
    x = np.full((10, 20, 2), 5, np.uint8)
    got = lw.resize(x, (7, 8), layout="hwc", fit="pad", fill=[1, 2], post_ops=[ops.mul(10)], dtype=np.uint8)
    want = np.full((7, 8, 2), [10, 20], np.uint8)
    want[1:5] = 50
    assert_same(got, want)


def test_letterbox_keeps_at_least_one_pixel(tier):
    got = lw.resize(np.ones((1, 100), np.float32), 4, layout="hw", mode="nearest", fit="pad")
    assert got.tolist() == [[0] * 4, [1] * 4, [0] * 4, [0] * 4]


def test_crop_is_a_centred_region(tier):
    x = values(Dice(0), (10, 31), np.float32)
    assert_same(lw.resize(x, 4, layout="hw", fit="crop"), lw.resize(x, 4, layout="hw", roi=((0, 10), (10.5, 20.5))))


@pytest.mark.parametrize(
    ("options", "scale", "offset"),
    [
        ({}, (0.5, 0.25), (0, 0)),
        ({"fit": "pad"}, (0.25, 0.25), (10, 0)),
        ({"fit": "crop"}, (0.5, 0.5), (0, -20)),
        ({"roi": ((10, 30), (40, 120))}, (2, 0.5), (-20, -20)),
    ],
)
def test_geometry_by_example(options, scale, offset):
    geometry = lw.resize_geometry((80, 160), (40, 40), **options)
    assert (tuple(geometry.scale), tuple(geometry.offset)) == (pytest.approx(scale), pytest.approx(offset))


@pytest.mark.parametrize("fit", ["stretch", "pad", "crop"])
@random_problems
def test_geometry_maps_the_result_back_to_the_source(fit, dice):
    """Linear resizing reproduces a picture of coordinates, so each pixel says where it came from."""
    lengths, size = ([dice.randint(20, 90) for _ in range(2)] for _ in range(2))
    roi = tuple((dice.uniform(0, 5), n - dice.uniform(0, 5)) for n in lengths) if fit == "stretch" else None
    centres = (np.indices(lengths) + 0.5).astype(np.float32)
    got = lw.resize(centres, size, layout="chw", fit=fit, roi=roi, fill=NAN)
    geometry = lw.resize_geometry(lengths, size, fit=fit, roi=roi)
    want = (np.indices(size) + 0.5 - np.reshape(geometry.offset, (2, 1, 1))) / np.reshape(geometry.scale, (2, 1, 1))
    ends = np.reshape(lengths, (2, 1, 1))
    picture = ((want > 0) & (want < ends)).all(0)
    np.testing.assert_allclose(got, np.where(picture, want.clip(0.5, ends - 0.5), NAN), atol=1e-4)
