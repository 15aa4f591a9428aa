"""`reorder`: layouts, and conversion between types."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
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
    lanes,
    source,
    values,
)
from support.bounds import Bounds
from support.calls import check_call
from support.dice import Dice, random_problems
from support.forms import ORDERS, draw_form, relaid
from support.targets import base_of


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_reorders(tier, dtype, dice):
    for order in ORDERS:
        form = draw_form(dice, order)
        result = relaid(dice, form)
        x, keywords = source(dice, form.shape, dtype, special=True), {**form.keywords, "out_layout": result.layout}
        check_call(dice, lw.reorder, [x], keywords, Bounds.around(ref.reorder(x, **keywords)), dtype, form=result)


@pytest.mark.emulated
@each_common_dtype
def test_transposes_move_bits_unchanged(tier, dtype):
    """Interleaving for few channels, and whole and partial tiles for many. Signalling NaNs are among the bits."""
    rng = np.random.default_rng(0)
    for channels, width in itertools.product((2, 3, 4, 5, 8, 16, 33, 130), (1, 7, 16, 33, 64, 259)):
        x = rng.integers(0, 256, (width, channels * dtype.itemsize), np.uint8).view(dtype)
        planar = lw.reorder(x, layout="wc", out_layout="cw")
        assert (planar.shape, planar.tobytes()) == (x.T.shape, x.T.tobytes())
        assert lw.reorder(planar, layout="cw", out_layout="wc").tobytes() == x.tobytes()


@each_common_dtype
@pytest.mark.parametrize("channels", [3, 4])
def test_reversed_channels(tier, dtype, channels):
    x = values(Dice(0), (5, 701, channels), dtype)[..., ::-1]
    assert_same(lw.reorder(x), x)
    assert_same(lw.reorder(x, layout="hwc", out_layout="nchw"), x.transpose(2, 0, 1)[None])
    assert_same(lw.reorder(x[..., 1:], layout="hwc", out_layout="chw"), x[..., 1:].transpose(2, 0, 1))


@random_problems
def test_masks_are_reordered(tier, dice):
    form = draw_form(dice)
    x, keywords = source(dice, form.shape, BOOL), {**form.keywords, "out_layout": relaid(dice, form).layout}
    assert_same(lw.reorder(x, **keywords), ref.reorder(x, **keywords).astype(bool))


@pytest.mark.emulated
@each_dtype()
def test_conversion_rounds_to_even_and_saturates(tier, dtype):
    limits = [2.0**bits + offset for bits in (7, 8, 11, 15, 16) for offset in (-1.5, -1, -0.5, 0, 0.5, 1, 3)]
    ties = [0.5, 1.5, 2.5, 0.49999997, 65519.996, 65520, 2.0**-25, 3 * 2.0**-25, 2.0**31, 2.0**31 - 128, 2.0**32, 1e20]
    x = lanes(
        np.concatenate([ref.store([*limits, *ties, *(-v for v in limits + ties)], dtype), edge_values(dtype)]), dtype
    )
    for target in DTYPES:
        assert_identical(lw.reorder(x, dtype=target), ref.store(x, target))


@each_dtype(FLOATS[1:])
def test_every_16_bit_float_widens_and_every_midpoint_rounds_to_even(tier, dtype):
    x = np.arange(2**16).astype(np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):
        wide = x.astype(np.float32)
        assert_identical(lw.reorder(x, dtype=np.float32), wide)
        middles = wide[:-1] / 2 + wide[1:] / 2
        for near in middles, np.nextafter(middles, np.float32(INF)), np.nextafter(middles, np.float32(-INF)):
            assert_identical(lw.reorder(near, dtype=dtype), ref.store(near, dtype))


@each_dtype(FLOATS[1:])
def test_no_nan_is_narrowed_into_a_number(tier, dtype):
    x = lanes([0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF, 0xFF800100], np.uint32).view(np.float32)
    assert np.isnan(lw.reorder(x, dtype=dtype)).all()


@pytest.mark.parametrize("block", [8, 16])
def test_blocked_padding_is_ignored_when_read_and_zero_when_written(tier, block):
    layout, x = f"nChw{block}c", np.full((2, 2, 3, 5, block), NAN, np.float32)
    x[:, 0], x[:, 1, ..., :3] = 1, 1
    plain = lw.reorder(x, layout=layout, out_layout="nchw", channels=block + 3)
    assert_same(plain, np.ones((2, block + 3, 3, 5), np.float32))
    out = np.full_like(x, 7)
    lw.reorder(plain, layout="nchw", out_layout=layout, post_ops=[ops.add(1), ops.accumulate()], out=out)
    assert_same(out, np.nan_to_num(x) * 9)
    assert lw.reorder(x, layout=layout, out_layout="nhwc").shape == (2, 3, 5, 2 * block)


def test_without_layouts_it_copies(tier):
    x = np.arange(12, dtype=np.int16).reshape(3, 4)
    copy = lw.reorder(x)
    assert_same(copy, x)
    assert not np.shares_memory(copy, x)


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32])
def test_views_of_narrow_pixels_are_copied_exactly(tier, dtype):
    image = np.random.default_rng(0).integers(0, 250, (5, 67, 4)).astype(dtype)
    packed = image[..., :3].copy()
    views = [packed[..., ::-1], packed[:, ::-1], image[..., :3], image[..., 2::-1], image[..., 1], packed[::2, ::2]]
    views += [np.broadcast_to(image[..., :1], packed.shape), np.broadcast_to(packed[:, :1], packed.shape)]
    for view in views:
        np.testing.assert_array_equal(lw.reorder(view, out=np.empty(view.shape, dtype)), view)
        np.testing.assert_array_equal(lw.reorder(view, dtype=np.int16), view)
    assert lw.plan(lw.reorder, views[0]).isa == (tier if tier == "avx512" else base_of(tier))


@pytest.mark.emulated
@pytest.mark.parametrize(("dtype", "zero_point"), [(np.int8, 0), (np.int8, -128), (np.uint8, 131), (np.int16, 0)])
def test_quantisation_divides_truly_at_a_lone_near_tie(tier, dtype, zero_point):
    rng = np.random.default_rng(0)
    for scale in np.array([0.03, 1 / 255, 0.7, 63.9, 1e-17, 1e-30, 1e3, -0.3], np.float32):
        x = (rng.uniform(-300, 300, (200, 64)) * scale).astype(np.float32)
        ties = (rng.integers(-260, 260, 200) + np.float32(0.5)).astype(np.float32) * scale
        x[:, 5] = (ties.view(np.int32) + rng.integers(-2, 3, 200, np.int32)).view(np.float32)
        x[:5, 9] = np.nan, np.inf, -np.inf, 3e38, -3e38
        with np.errstate(over="ignore"):
            expected = ref.store(np.rint(x / scale) + zero_point, dtype)
        got = lw.reorder(x, post_ops=[ops.quantize(float(scale), zero_point)], dtype=dtype)
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(("dtype", "channels"), [(np.uint8, 72), (np.float16, 517), (np.float32, 33)])
def test_a_tensor_beyond_the_caches_becomes_planes(tier, dtype, channels):
    pixels = (9 << 20) // (2 * channels * np.dtype(dtype).itemsize) | 1
    x = np.random.default_rng(0).integers(0, 250, (2, pixels, channels), np.uint8).astype(dtype)
    for view in (x, x[:, ::-1], x[..., ::-1]):
        np.testing.assert_array_equal(lw.reorder(view, layout="nwc", out_layout="ncw"), view.transpose(0, 2, 1))
