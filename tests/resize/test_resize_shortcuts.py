"""`resize`: inputs that take a path of their own, or that must keep off one."""

import dataclasses

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from lanewise._core import c
from lanewise._dispatch.cpu import TARGETS, in_force
from lanewise._dispatch.detection import X86_TIERS
from support.arrays import INF, NAN, assert_same
from support.labels import labels_of
from support.targets import base_of


def noise(shape, dtype):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


def label_of(*args, **options):
    (label,) = labels_of(lw.resize, *args, **options)
    return label


def assert_resizes(x, size, **options):
    got = lw.resize(x, size, **options, dtype=np.float32)
    np.testing.assert_allclose(got, ref.resize(x, size, **options), rtol=0, atol=0.1 if x.itemsize == 1 else 1e-3)


@pytest.mark.emulated
@pytest.mark.parametrize("view", [np.s_[..., :3], np.s_[..., 2::-1], np.s_[::-1, ::-1], np.s_[..., 1:2]], ids=str)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_channels_and_flips_of_a_frame_with_alpha(tier, view, dtype):
    frame = noise((9, 70, 4), dtype)
    if dtype == np.float32 and view[-1] != np.s_[::-1]:
        frame[..., 3] = NAN
    for mode, size in ("linear", (5, 33)), ("linear", (4, 70)), ("cubic", (12, 99)), ("nearest", (13, 41)):
        assert_resizes(frame[view], size, layout="hwc", mode=mode)
        if dtype == np.float32 or mode == "nearest":  # bytes may be staged as floats
            assert "staged" not in label_of(frame[view], size, layout="hwc", mode=mode)


@pytest.mark.parametrize("operand", [0, 1e-30, 1e30, INF, NAN])
@pytest.mark.parametrize("out_layout", ["hwc", "chw"])
def test_affine_steps_are_not_folded_where_that_would_change_them(tier, operand, out_layout):
    frame = np.zeros((8, 40, 3), np.uint8)
    frame[4:] = 64
    divisors = np.array([2, operand, 4], np.float32)
    chain = [ops.sub(64), ops.div(divisors, axis="c"), ops.div(divisors, axis="c"), ops.add(1)]
    options = {"layout": "hwc", "out_layout": out_layout}
    plain = lw.resize(frame, (4, 20), **options, dtype=np.float32)
    want = lw.eltwise(plain, chain, layout=out_layout)
    assert label_of(frame, (4, 20), **options, post_ops=chain, dtype=np.float32).endswith("epilogue [scale, bias]")
    np.testing.assert_allclose(lw.resize(frame, (4, 20), **options, post_ops=chain, dtype=np.float32), want, 1e-6)


def test_folded_operands_are_read_at_each_call(tier):
    frame, mean = np.full((8, 40, 3), 100, np.uint8), np.zeros(3, np.float32)
    plan = lw.plan(lw.resize, frame, 5, layout="hwc", post_ops=[ops.sub(mean, axis="c")], dtype=np.float16)
    label = label_of(frame, 5, layout="hwc", post_ops=[ops.sub(mean, axis="c")], dtype=np.float16)
    assert label.endswith("epilogue [bias]")
    for values in [1, 2, 3], [50, 0, INF]:
        mean[:] = values
        assert_same(plan(frame), np.broadcast_to(100 - mean, (5, 5, 3)).astype(np.float16))


@pytest.mark.emulated
@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("channels", [3, 19, 37])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_merging_into_the_addend(tier, mode, channels, dtype):
    top, lateral = noise((3, 5, channels), dtype), -noise((6, 10, channels), dtype)
    want = np.maximum(ref.resize(top, scale=2, layout="hwc", mode=mode) + lateral, 0).astype(dtype)
    options = {"scale": 2, "layout": "hwc", "mode": mode, "post_ops": [ops.add(lateral), ops.relu()], "out": lateral}
    picks = mode == "nearest" and (channels == 3 or tier == "portable")
    assert label_of(top, **options).endswith("chain [registers]" if picks else "epilogue [addend, clamp]")
    lw.resize(top, **options)
    assert_same(lateral, want)


@pytest.mark.parametrize(("shape", "size"), [((3, 50_000, 1), (2, 1)), ((2, 3, 40_000), (3, 5)), ((40, 900, 64), 1)])
@pytest.mark.parametrize("dtype", [np.uint8, ">f4"])
def test_windows_too_large_for_a_strip(tier, shape, size, dtype):
    x = noise(shape, dtype)
    assert_resizes(x, size, layout="hwc", antialias=True)
    assert any("outer_axes" in label for label in labels_of(lw.resize, x, size, layout="hwc", antialias=True))


@pytest.mark.parametrize("gains_by_streaming", [False, True])
def test_a_result_too_large_for_the_caches(tier, gains_by_streaming):
    target = TARGETS[base_of(tier)]
    target = dataclasses.replace(target, tuning=target.tuning._replace(gains_by_streaming=gains_by_streaming))
    streams = gains_by_streaming and target.has(c.SLOTS.resize.blend[c.Blend.STREAM_F32])
    assert streams == (gains_by_streaming and tier in X86_TIERS)
    x = noise((1, 9, 64), np.float32)
    want = ref.resize(x, (2050, 2048), layout="chw")
    store = np.empty(2050 * 2048 + 4, np.float32)
    for offset in 0, 1:  # only one of them is aligned for streaming
        out = store[offset : offset + 2050 * 2048].reshape(1, 2050, 2048)
        out[:] = NAN
        with in_force(target):
            assert ("stream_f32" in label_of(x, (2050, 2048), layout="chw", out=out)) == streams
            lw.resize(x, (2050, 2048), layout="chw", out=out)
        np.testing.assert_allclose(out, want, rtol=0, atol=1e-3)


def test_backward_takes_the_gradient_in_the_forward_results_layout(tier):
    grad = noise((1, 3, 8, 6), np.float32)
    got = lw.resize_backward(grad, (5, 7, 3), layout="hwc", out_layout="nchw")
    want = ref.resize_backward(grad[0].transpose(1, 2, 0), (5, 7, 3), layout="hwc")
    np.testing.assert_allclose(got, want, rtol=1e-6)


def stripes(shape):
    """Black and white at random, which makes the most of any error in the weights."""
    return np.random.default_rng(0).choice(np.uint8([0, 255]), shape)


FRAME_VIEWS = [np.s_[...], np.s_[..., :3], np.s_[..., 2::-1], np.s_[::-1, ::-1], np.s_[:, :5]]


@pytest.mark.parametrize("view", FRAME_VIEWS, ids=str)
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("size", [(13, 100), (9, 33), (7, 16), (20, 1), (50, 1500)], ids=str)
def test_linear_colour_frames_to_pixels_and_planes(tier, view, channels, size):
    frame = stripes((41, 301, channels))[view]
    want = ref.resize(frame, size, layout="hwc")
    np.testing.assert_allclose(lw.resize(frame, size, layout="hwc"), want, rtol=0, atol=0.6)
    for dtype, chain, function in (
        (np.float32, [], lambda y: y),
        (np.float16, [ops.sub(128), ops.div(2)], lambda y: (y - 128) / 2),
        (np.float32, [ops.sub(128), ops.abs()], lambda y: abs(y - 128)),
    ):
        got = lw.resize(frame, size, layout="hwc", out_layout="chw", post_ops=chain, dtype=dtype)
        label = label_of(frame, size, layout="hwc", out_layout="chw", post_ops=chain, dtype=dtype)
        assert label.startswith("one_pass_color") == (
            tier in X86_TIERS and size[1] > 1 and frame.shape[1] * channels >= 16
        )
        np.testing.assert_allclose(got, function(want).transpose(2, 0, 1), rtol=0, atol=0.1)


@pytest.mark.parametrize("view", [*FRAME_VIEWS, np.s_[..., :1], np.s_[..., 1:3]], ids=str)
@pytest.mark.parametrize("mode", ["linear", "cubic", "lanczos", "area"])
@pytest.mark.parametrize("size", [(48, 260), (33, 101), (16, 47)], ids=str)
def test_shrinking_frames_with_long_windows(tier, view, mode, size):
    options = {"layout": "hwc", "mode": mode, **({} if mode == "area" else {"antialias": True})}
    frame = stripes((27, 130, 4)).repeat(4, 0).repeat(4, 1)[view]
    want = ref.resize(frame, size, **options)
    np.testing.assert_allclose(lw.resize(frame, size, **options), want.clip(0, 255), rtol=0, atol=0.7)
    assert_resizes(frame, size, **options)


@pytest.mark.parametrize("view", [*FRAME_VIEWS[:4], np.s_[..., 1:3]], ids=str)
def test_long_windows_are_filtered_in_transposed_rows(tier, view):
    frame, options = stripes((27, 130, 4)).repeat(4, 0).repeat(4, 1)[view], {"layout": "hwc", "antialias": True}
    assert ("even_odd_u8, horizontal transposed" in label_of(frame, (32, 101), **options)) == (tier in X86_TIERS)
    np.testing.assert_allclose(
        lw.resize(frame, (32, 101), **options), ref.resize(frame, (32, 101), **options), rtol=0, atol=0.7
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("size", [(10, 12), (17, 19), (3, 4)], ids=str)
def test_large_pixels_at_the_limits_of_their_type(tier, dtype, size):
    x = (stripes((5, 6, 37)) * (np.finfo(dtype).max / 256.0 / 2) * 2).astype(dtype) * dtype(-1) ** np.arange(
        37, dtype=dtype
    )
    x[2, 2, 5], x[3, 4, 6] = INF, NAN
    has_kernel = tier != "portable" and (tier, dtype) != ("rvv", np.float16)
    assert label_of(x, size, layout="hwc").startswith("one_pass_channels") == has_kernel
    got, want = lw.resize(x, size, layout="hwc"), ref.resize(x, size, layout="hwc")
    np.testing.assert_allclose(got, want, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("channels", [32, 75])
@pytest.mark.parametrize("size", [(10, 12), (17, 19), (3, 4), (5, 13)], ids=str)
def test_large_pixels_of_bytes(tier, dtype, channels, size):
    for x in (
        (stripes((5, 6, channels)) + np.iinfo(dtype).min * np.int16(1)).astype(dtype),
        noise((5, 6, channels), dtype),
    ):
        is_one_pass = tier in X86_TIERS and size[0] != x.shape[0]
        assert label_of(x, size, layout="hwc").startswith("one_pass_channels") == is_one_pass
        np.testing.assert_allclose(
            lw.resize(x, size, layout="hwc"), ref.resize(x, size, layout="hwc"), rtol=0, atol=0.55
        )
