"""Max and average pooling, with fixed and adaptive windows."""

import math

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support import torch_peer
from support.arrays import (
    BOOL,
    DTYPES,
    FLOATS,
    INF,
    INTEGERS,
    NAN,
    assert_identical,
    assert_same,
    each_dtype,
    edge_values,
    is_integer,
    source,
    values,
)
from support.bounds import ROUNDOFF, Bounds, assert_within, sum_error
from support.calls import check_call
from support.dice import random_problems
from support.forms import ORDERS, Form, draw_form
from support.windows import POOLINGS, draw_pooling, fits

MAXIMA, AVERAGES = ("max_pool", "adaptive_max_pool"), ("avg_pool", "adaptive_avg_pool")
PLANES = ("nhwc", "nchw", "nChw8c")
each_layout = pytest.mark.parametrize("layout", PLANES)


def pooled_bounds(name, x, options, form):
    """A function of the result's type and the number of post-ops."""
    want = getattr(ref, name)(x, **options, **form.keywords)

    def bounds(dtype, steps):
        if name in MAXIMA or (is_integer(x.dtype) and is_integer(dtype) and not steps):
            return Bounds.around(want)
        magnitude = getattr(ref, name)(np.abs(x.astype(np.float64)), **options, **form.keywords)
        terms = np.prod(np.broadcast_to(options.get("kernel", form.spatial), len(form.spatial)))
        return Bounds.around(want, sum_error(magnitude, terms))

    return bounds, form.resized(want.shape)


def check_pooling(dice, name, dtype, order):
    form = draw_form(dice, order)
    x, options = source(dice, form.shape, dtype, special=True), draw_pooling(dice, name, form.spatial)
    want, result_form = pooled_bounds(name, x, options, form)
    keywords = {**options, **form.keywords}
    if name in MAXIMA and dice.chance(0.35):
        keywords["return_indices"] = True
    indices = check_call(dice, getattr(lw, name), [x], keywords, want, dtype, form=result_form)
    if "return_indices" in keywords:
        assert_same(indices, getattr(ref, name)(x, **keywords)[1])


def assert_matches_reference(name, x, *arguments, **keywords):
    want = getattr(ref, name)(x, *arguments, **keywords)
    assert_same(getattr(lw, name)(x, *arguments, **keywords), ref.store(want, x.dtype))


def laid_out(plane, layout, channels, dtype):
    """The same plane in every channel."""
    return ref.from_planes(np.tile(plane, (1, channels, 1, 1)), layout).astype(dtype, order="C")


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_pooling(tier, dtype, dice):
    for order in ORDERS[:3]:
        check_pooling(dice, "max_pool", dtype, order)
        check_pooling(dice, "avg_pool", dtype, order)
    check_pooling(dice, dice.choice(POOLINGS), dtype, "any")


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_adaptive_pooling(tier, dtype, dice):
    check_pooling(dice, "adaptive_max_pool", dtype, None)
    check_pooling(dice, "adaptive_avg_pool", dtype, None)


@pytest.mark.slow
@each_dtype()
@random_problems
def test_random_pooling_of_many_tiles(tier, dtype, dice):
    dice.budget *= 20
    check_pooling(dice, dice.choice(POOLINGS), dtype, None)


@pytest.mark.emulated
@each_dtype([np.dtype(name) for name in ("float32", "float16", "uint8", "int8")])
@random_problems
def test_common_windows_on_dense_arrays(tier, dtype, dice):
    """With nothing unusual about a call, so that it takes the kernels made for it. Sums of these values are exact."""
    for layout in PLANES[:2]:
        form = Form(layout, 1, dice.pick(1, 3, 4, 16, 19, 67), (dice.randint(5, 9), dice.pick(7, 14, 33, 56, 70, 131)))
        x = dice.numpy.integers(0 if dtype.kind == "u" else -100, 100, form.shape).astype(dtype)
        kernel, stride, padding = dice.pick((2, 2, 0), (3, 2, 1), (3, 1, 1), (3, 2, 0), (5, 1, 2), (form.spatial, 1, 0))
        assert_matches_reference("max_pool", x, kernel, stride, padding, layout=layout)
        want = ref.avg_pool(x, kernel, stride, padding, layout=layout)
        error = None if is_integer(dtype) else 2 * ROUNDOFF * np.abs(want)
        assert_within(lw.avg_pool(x, kernel, stride, padding, layout=layout), Bounds.around(want, error))


@pytest.mark.peers
@pytest.mark.parametrize("name", POOLINGS)
@each_dtype()
@random_problems
def test_agrees_with_torch(tier, name, dtype, dice):
    form = draw_form(dice)
    x = source(dice, form.shape, dtype, special=name in MAXIMA)
    options = draw_pooling(dice, name, form.spatial, for_torch=True)
    want, indices, _ = torch_peer.pool(name, ref.to_planes(x, **form.keywords), options)
    want = ref.from_planes(want, form.layout)
    got = getattr(lw, name)(x, **options, **form.keywords)
    if name in MAXIMA:
        assert_same(got, want.astype(dtype))
        _, got_indices = getattr(lw, name)(x, return_indices=True, **options, **form.keywords)
        assert_same(got_indices, ref.from_planes(indices, form.layout))
    else:
        limits = pooled_bounds(name, x, options, form)[0](dtype, 0)
        # torch's own float64 rounding can move an integer average off a tie.
        assert_within(got, Bounds.around(want, (limits.high - limits.low) / 2 + 1e-15 * np.abs(want)))


def test_every_small_window_geometry(tier):
    """Among them each way in which ceil_mode adds a window, or drops one that would start in the padding."""
    x = np.array([4, 1, 7, 2, 3, 9, 5], np.int16) * 60
    for length, kernel, stride, dilation, before, after, ceil_mode in np.ndindex(2, 3, 3, 2, 3, 3, 2):
        window = {"kernel": kernel + 1, "stride": stride + 1, "dilation": dilation + 1, "ceil_mode": bool(ceil_mode)}
        window["padding"] = ((before, after),)
        row = x[: 5 * length + 2]
        if fits(row.shape, window):
            assert_matches_reference("max_pool", row, layout="w", **window)
            assert_matches_reference("avg_pool", row, layout="w", include_padding=True, **window)
        else:
            with pytest.raises(ValueError, match=r"window|kernel|padding"):
                lw.max_pool(row, layout="w", **window)


@pytest.mark.parametrize(
    ("window", "want"),
    [
        ({"kernel": 2, "padding": 1, "ceil_mode": True}, [-9, -1, -2, -5]),
        ({"kernel": 2, "ceil_mode": True}, [-1, -7, -2, -5]),
        ({"kernel": 2, "padding": "same"}, [-1, -7, -2, -5]),
        ({"kernel": 2, "padding": "same_lower"}, [-9, -1, -2, -5]),
        ({"kernel": 2, "padding": "valid"}, [-1, -7, -2]),
        ({"kernel": 3, "stride": 1, "padding": "same", "dilation": 3}, [-7, -1, -6, -5, -1, -6, -5]),
        ({"kernel": 3, "stride": 4, "padding": 2}, [-9, -2, -5]),
    ],
)
def test_padding_and_ceil_mode_by_example(tier, window, want):
    x = np.array([-9, -1, -8, -7, -2, -6, -5], np.float32)
    assert lw.max_pool(x, layout="w", **window).tolist() == want


def test_padding_is_left_out_of_an_average_unless_asked_for(tier):
    x = np.array([6, 12, 24], np.float32)
    assert lw.avg_pool(x, 2, padding=1, layout="w").tolist() == [6, 18]
    assert lw.avg_pool(x, 2, padding=1, layout="w", include_padding=True).tolist() == [3, 18]
    assert lw.avg_pool(x, 2, layout="w", ceil_mode=True, include_padding=True).tolist() == [9, 24]


def test_per_axis_arguments_are_in_height_width_order_whatever_the_layout(tier):
    x = np.arange(24, dtype=np.float32).reshape(4, 6)
    assert_same(lw.max_pool(x.T.copy(), (2, 3), layout="wh"), np.array([[8, 20], [11, 23]], np.float32))
    assert lw.max_pool(x.T.copy(), (2, 3), layout="wh", return_indices=True)[1].tolist() == [[8, 20], [11, 23]]


@pytest.mark.emulated
@each_layout
@each_dtype(FLOATS)
def test_nan_wins_from_any_place_in_any_channel(tier, layout, dtype):
    rng = np.random.default_rng(0)
    for channels, width in (1, 150), (3, 70), (19, 20), (67, 9):
        planes = rng.normal(size=(1, channels, 5, width))
        for channel in range(channels):
            planes[0, channel, rng.integers(5), rng.integers(width, size=1 + width // 12)] = (NAN, -NAN)[channel % 2]
        x = ref.from_planes(planes, layout).astype(dtype, order="C")
        for window in (2, 2, 0), (3, 2, 1), (3, 1, 1), ((5, width), 1, 0):
            assert_matches_reference("max_pool", x, *window, layout=layout)


@each_layout
@each_dtype(FLOATS)
def test_indices_name_the_first_maximum_or_the_last_nan(tier, layout, dtype):
    plane = np.tile([[6, 6, -INF, -INF, NAN, 9, -0.0, 0.0], [1, 6, -INF, -INF, NAN, 1, 0.0, 0.0]], 9)
    firsts = (np.array([0, 2, 72 + 4, 6]) + 8 * np.arange(9)[:, None]).reshape(1, -1)
    for channels in 8, 24:
        y, indices = lw.max_pool(laid_out(plane, layout, channels, dtype), 2, layout=layout, return_indices=True)
        assert_same(y, laid_out(np.tile([[6, -INF, NAN, 0]], 9), layout, channels, dtype))
        assert_same(indices, laid_out(firsts, layout, channels, np.int64))


@pytest.mark.emulated
@each_dtype()
def test_neither_padding_nor_the_starting_value_ever_wins(tier, dtype):
    """Planes of one extreme value each: minus infinity, the least integer, subnormals and negative zero."""
    edges = edge_values(dtype)
    for layout in PLANES[:2]:
        x = ref.from_planes(np.tile(edges[:, None, None], (1, 1, 3, 35)), layout).copy()
        assert_identical(lw.max_pool(x, 3, 1, 1, layout=layout), x)
        y, indices = lw.max_pool(x, 3, 1, 1, layout=layout, return_indices=True)
        assert_identical(y, x)
        assert_same(indices, ref.max_pool(x, 3, 1, 1, layout=layout, return_indices=True)[1])
        assert_identical(lw.adaptive_max_pool(x, 1, layout=layout).ravel(), edges)


@pytest.mark.emulated
@each_dtype(INTEGERS)
def test_integer_averages_round_ties_to_even(tier, dtype):
    """A reciprocal of 6, 14 or 26 is inexact, and so moves a tie; sums at the ends of the range overflow the type."""
    limits = np.iinfo(dtype)
    lows = np.concatenate([limits.min + np.arange(40), limits.max - 1 - np.arange(40), np.arange(40) + limits.min // 8])
    want = (lows + lows % 2).astype(dtype)
    for width in 1, 2, 3, 7, 13:
        windows = np.stack([lows, lows + 1])[:, None].repeat(width, 1).astype(dtype)  # h, w, c
        assert_same(lw.avg_pool(windows, (2, width), layout="hwc").ravel(), want)
        assert_same(lw.adaptive_avg_pool(windows.transpose(2, 0, 1).copy(), 1, layout="chw").ravel(), want)
        assert_same(lw.avg_pool(windows.transpose(0, 2, 1).reshape(2, -1), (2, width), layout="hw").ravel(), want)


@each_dtype(FLOATS)
@each_layout
def test_averages_do_not_overflow_or_flush_their_storage_type(tier, dtype, layout):
    for value in (60000, 2.0**-24) if dtype == np.float16 else (2.0**100, 2.0**-130):
        x = laid_out(np.full((8, 40), value), layout, 8, dtype)
        for kernel in 2, (8, 32):
            assert_matches_reference("avg_pool", x, kernel, layout=layout)


@each_dtype()
@pytest.mark.parametrize(("layout", "shape"), [("hw", (2160, 3840)), ("hwc", (1080, 1920, 3)), ("wc", (200_000, 16))])
def test_mean_of_a_large_constant_plane_is_that_constant(tier, dtype, layout, shape):
    value = np.array(np.iinfo(dtype).max if is_integer(dtype) else 0.7, dtype)
    mean = lw.adaptive_avg_pool(np.full(shape, value), 1, layout=layout)
    assert_same(mean, np.full(mean.shape, value))


@pytest.mark.parametrize(
    "taps", [128, pytest.param(914, marks=pytest.mark.xfail(strict=True, reason="a float32 pass is not blocked"))]
)
def test_long_overlapping_averages_of_equal_values_are_as_accurate_as_other_sums(tier, taps):
    """Equal terms all round the same way, so their sum is the worst case of one that is taken in order."""
    values = np.random.default_rng(0).uniform(1, 2, 64).astype(np.float32)
    got = lw.avg_pool(np.tile(values, (2 * taps, 1)), taps, taps // 2, layout="wc")
    want = np.broadcast_to(values.astype(np.float64), got.shape)
    assert_within(got, Bounds.around(want, sum_error(want, taps)))


def test_indices_beyond_24_bits_are_exact(tier):
    x = np.zeros((4100, 4100), np.uint8)
    x[-1, -3] = 1
    assert lw.adaptive_max_pool(x, 1, layout="hw", return_indices=True)[1].item() == math.prod(x.shape) - 3


@pytest.mark.parametrize("name", MAXIMA)
@random_problems
def test_max_pooling_of_a_mask_dilates_it(tier, name, dice):
    form = draw_form(dice)
    x = values(dice, form.shape, BOOL) & values(dice, form.shape, BOOL) & values(dice, form.shape, BOOL)
    assert_matches_reference(name, x, **draw_pooling(dice, name, form.spatial), **form.keywords)


@each_dtype(DTYPES)
@pytest.mark.parametrize("name", POOLINGS)
def test_reversed_source_gives_the_same_with_and_without_out(tier, name, dtype):
    x = np.array([9, 1, 2, 3, 4, 8, 5, 7] * 12, dtype)[::-1]
    extent = 24 if name.startswith("adaptive") else 4
    out = np.zeros(24, dtype)
    assert_matches_reference(name, x, extent, layout="w")
    assert_same(getattr(lw, name)(x, extent, layout="w", out=out), getattr(lw, name)(x, extent, layout="w"))


def test_indices_are_those_of_the_values_before_post_ops(tier):
    x = np.array([1, 5, 7, 2], np.float32)
    y, indices = lw.max_pool(x, 2, layout="w", return_indices=True, post_ops=[ops.neg()])
    assert (y.tolist(), indices.tolist()) == ([-5, -7], [1, 2])


@pytest.mark.parametrize("layout", ["hw", "hwc"])
def test_box_filter_hundreds_of_pixels_wide(tier, layout):
    x = np.random.default_rng(0).uniform(0, 1, (320, 330, 9)[: len(layout)]).astype(np.float32)
    sums = np.pad(x.astype(np.float64).cumsum(0).cumsum(1), [(1, 0), (1, 0), (0, 0)][: x.ndim])
    want = (sums[301:, 301:] - sums[:-301, 301:] - sums[301:, :-301] + sums[:-301, :-301]) / 301**2
    np.testing.assert_allclose(lw.avg_pool(x, 301, stride=1, layout=layout), want, rtol=2e-6)


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
@pytest.mark.parametrize("kernel", [3, 6])
@pytest.mark.parametrize("shape", [(14, 300, 72), (13, 20011, 1)])
@pytest.mark.parametrize("post_ops", [[], [ops.neg()]])
def test_rows_too_long_for_one_tile(tier, name, kernel, shape, post_ops):
    x = np.random.default_rng(0).integers(-99, 99, shape).astype(np.float32)
    options = {"kernel": kernel, "stride": 1, "padding": "same", "layout": "hwc"}
    want = getattr(ref, name)(x, **options) * (-1 if post_ops else 1)
    np.testing.assert_allclose(getattr(lw, name)(x, **options, post_ops=post_ops), want, rtol=2**-22)
