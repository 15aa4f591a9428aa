"""Faults that users of other libraries have met, each as one small case.

Element-wise inputs are repeated so that every value meets both a full vector and a tail.
"""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops

pytestmark = pytest.mark.usefixtures("tier")

NAN, INF = np.nan, np.inf


def f32(values):
    return np.array(values, np.float32)


def lanes(values, dtype=np.float32):
    return np.tile(np.array(values, dtype), 23)


def exact(got, want, dtype):
    np.testing.assert_array_equal(got, np.array(want, dtype), strict=True)


def close(got, want, rtol=1e-5, atol=0.0, dtype=np.float32):
    assert (got.dtype, got.shape) == (np.dtype(dtype), np.shape(want))
    np.testing.assert_allclose(got.astype(np.float64), want, rtol=rtol, atol=atol)


# Pooling


def test_ceil_mode_drops_a_window_that_starts_in_the_padding():
    """Pooling: ceil_mode adds a last window that holds no input."""
    x = f32([4, 1, 7, 2, 3, 9, 5])
    exact(lw.max_pool(x, 2, stride=2, padding=1, layout="w", ceil_mode=True), [4, 7, 3, 9], np.float32)
    exact(lw.max_pool(x, 2, stride=2, layout="w", ceil_mode=True), [4, 7, 9, 5], np.float32)


@pytest.mark.parametrize("channels", [1, 3, 8, 19, 67])
def test_max_pool_gives_nan_in_every_channel(channels):
    """Pooling: NaN survives in the vector body but not in the channel tail."""
    row = f32([NAN, 1, 2, 1, NAN, 2, 1, 2, NAN, 1, 2, 0])
    y = lw.max_pool(np.repeat(row[:, None], channels, axis=1), 3, layout="wc")
    exact(y, [[value] * channels for value in (NAN, NAN, NAN, 2)], np.float32)


def test_window_of_minus_infinity_keeps_its_value_and_first_index():
    """Pooling: a window of -inf gives the lowest finite value and an index outside the window."""
    x = f32([[6, 6, -INF, -INF], [1, 6, -INF, -INF]])
    y, indices = lw.max_pool(x, 2, layout="hw", return_indices=True)
    exact(y, [[6, -INF]], np.float32)
    exact(indices, [[0, 2]], np.int64)


def test_dilated_max_pool_takes_padding_wider_than_half_the_kernel():
    """Pooling: padding is judged against the kernel without its dilation."""
    x = f32([-9, -1, -8, -7, -2, -6, -5, -4])
    y = lw.max_pool(x, 3, stride=1, padding="same", dilation=3, layout="w")
    exact(y, [-7, -1, -6, -5, -1, -6, -5, -2], np.float32)


def test_int8_average_rounds_ties_to_even():
    """Pooling: an integer average is truncated or rounded away from zero."""
    x = np.array([0, 1, 1, 2, 2, 3, -1, 0, -2, -1, -3, -2, 126, 127, -128, -127], np.int8)
    exact(lw.avg_pool(x, 2, layout="w"), [0, 2, 2, 0, -2, -2, 126, -128], np.int8)
    # 91 / 14 is 6.5, but 91 times the float32 nearest to 1 / 14 is just above it.
    exact(lw.avg_pool(np.array([[6] * 7, [7] * 7], np.int8), (2, 7), layout="hw"), [[6]], np.int8)


# Resize


def test_scale_and_size_sample_different_points():
    """Resize: the given scale is replaced by the ratio of the rounded sizes."""
    x = f32([0, 10, 20])
    close(lw.resize(x, scale=2.5, layout="w"), [0, 1, 5, 9, 13, 17, 20], atol=1e-5)
    close(lw.resize(x, 7, layout="w"), np.array([0, 10, 40, 70, 100, 130, 140]) / 7, atol=1e-5)


def test_scale_that_keeps_the_size_is_not_a_copy():
    """Resize: an identity shortcut looks at the sizes and ignores the scale."""
    x = f32([0, 10, 20])
    close(lw.resize(x, scale=1.25, layout="w"), [0, 7, 15], atol=1e-5)
    close(lw.resize_backward(f32([1, 1, 1]), (3,), scale=1.25, layout="w"), [1.3, 1.2, 0.5])


@pytest.mark.parametrize(
    "options, want",
    [
        ({}, 6),
        ({"like": "torch"}, 6),
        ({"coordinates": "pytorch_half_pixel"}, 2),
        ({"coordinates": "align_corners"}, 2),
    ],
)
def test_resize_to_one_sample(options, want):
    """Resize: the coordinate modes disagree, or divide by zero, on an output axis of size 1."""
    close(lw.resize(f32([2, 4, 8, 16]), 1, layout="w", **options), [want])


def test_antialias_at_the_border():
    """Resize: antialiasing repeats the edge sample where the library being matched renormalises."""
    x = f32([56, 0, 0, 0, 0, 112])
    close(lw.resize(x, 3, layout="w", antialias=True), [28, 0, 56], atol=1e-5)
    close(lw.resize(x, 3, layout="w", antialias=True, like="torch"), [24, 0, 48], atol=1e-5)


def test_uint8_cubic_saturates_once_after_both_axes():
    """Resize: cubic overshoot is clipped between the horizontal and the vertical pass."""
    x = np.array([[0, 0, 255, 255], [128, 128, 128, 128]], np.uint8)
    want = [
        [0, 0, 0, 50, 205, 255, 255, 255],
        [29, 22, 8, 74, 182, 247, 233, 226],
        [99, 97, 93, 112, 144, 163, 159, 157],
        [142, 142, 144, 135, 121, 112, 114, 115],
    ]
    close(lw.resize(x, (4, 8), layout="hw", mode="cubic"), want, rtol=0, atol=1, dtype=np.uint8)
    close(lw.resize(x.T.copy(), (8, 4), layout="hw", mode="cubic"), np.transpose(want), rtol=0, atol=1, dtype=np.uint8)


@pytest.mark.parametrize(
    "like, want", [(None, [0, 2, 4, 6]), ("pillow", [0, 2, 4, 6]), ("opencv", [0, 1, 3, 5]), ("torch", [0, 1, 3, 5])]
)
def test_nearest_follows_the_named_library(like, want):
    """Resize: libraries pick different source pixels for the same nearest resize."""
    exact(lw.resize(np.arange(7, dtype=np.uint8), 4, layout="w", mode="nearest", like=like), want, np.uint8)


# Binary and quantisation


def test_int32_add_is_exact_beyond_24_bits():
    """Binary: int32 arithmetic passes through float32 and loses its low bits."""
    a, b = lanes([16777217, 2000000001, -1234567891], np.int32), lanes([2, -2000000000, 4], np.int32)
    exact(lw.binary("add", a, b), lanes([16777219, 1, -1234567887], np.int32), np.int32)


def test_quantize_rounds_before_adding_an_odd_zero_point():
    """Quantisation: adding the zero point first sends ties to the wrong neighbour."""
    y = lw.eltwise(lanes([1, 3, 5, -1, -3]), [ops.quantize(2.0, 11)], dtype=np.uint8)
    exact(y, lanes([11, 13, 13, 11, 9], np.uint8), np.uint8)


@pytest.mark.parametrize("shape", [(2, 1, 1, 1), (2, 3, 1, 1), (2, 1, 1, 5), (2, 3, 4, 5)])
def test_post_op_operand_advances_with_the_batch(shape):
    """Broadcasting: every image of a batch is given the first image's post-op operand."""
    x = np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5)
    b = 1000 * np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    exact(lw.binary("mul", x, 2, post_ops=[ops.add(b)]), 2 * x.astype(np.float64) + b, np.float32)


def test_reversed_source_with_out():
    """Strides: a reduction over a reversed view goes wrong only when out is given."""
    x = np.array([9, 1, 2, 3, 4, 8], np.int32)[::-1]
    out = np.zeros(2, np.int32)
    lw.adaptive_max_pool(x, 2, layout="w", out=out)
    exact(out, [8, 9], np.int32)


# Activations


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_of_large_inputs(approximate):
    """Activation: an exponential inside gelu overflows and the quotient becomes NaN."""
    y = lw.eltwise(lanes([12, 300, 1e20, -12, -300]), [ops.gelu(approximate=approximate)])
    close(y, lanes([12, 300, 1e20, 0, 0], np.float64), atol=1e-6)


def test_sigmoid_far_from_zero():
    """Activation: a refined reciprocal of an overflowed exponential makes sigmoid NaN."""
    y = lw.eltwise(lanes([-INF, -500, -89, 0, 89, 500, INF]), [ops.sigmoid()])
    close(y, lanes([0, 0, 0, 0.5, 1, 1, 1], np.float64), atol=1e-37)


# First seen in RISC-V Vector kernels; they hold on every tier


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_max_pool_of_negative_values(dtype):
    """RVV: the running maximum starts at the smallest positive float, so negative windows give about 0."""
    x = np.array([[-8, -3, -6, -7], [-5, -4, -2, -9]], dtype)
    exact(lw.max_pool(x, 2, layout="hw"), [[-3, -2]], dtype)


def test_nan_survives_min_max_and_clamps():
    """RVV: the vector minimum and maximum instructions return the operand that is not NaN."""
    x, b = lanes([NAN, -3, 4]), lanes([1, NAN, 2])
    exact(lw.eltwise(x, [ops.relu()]), lanes([NAN, 0, 4]), np.float32)
    exact(lw.eltwise(x, [ops.clip(-1, 2)]), lanes([NAN, -1, 2]), np.float32)
    exact(lw.binary("max", x, b), lanes([NAN, NAN, 4]), np.float32)
    exact(lw.binary("min", x, b), lanes([NAN, NAN, 2]), np.float32)
    close(lw.eltwise(x, [ops.exp()]), np.exp(x.astype(np.float64)))


def test_exp_covers_the_whole_float32_range():
    """RVV: exp clamps its argument too early at both ends."""
    x = lanes([88.5, 87.5, -87.25, -95, -120])
    close(lw.eltwise(x, [ops.exp()]), np.exp(x.astype(np.float64)), atol=3e-45)
    exact(lw.eltwise(lanes([89, INF, -INF]), [ops.exp()]), lanes([INF, INF, 0]), np.float32)


def test_division_lands_exactly_on_ties():
    """RVV: multiplying by a reciprocal moves an exact half to the wrong integer."""
    a, b = lanes([91, 175, 169, 75, 195], np.uint8), lanes([14, 14, 26, 30, 30], np.uint8)
    exact(lw.binary("div", a, b, dtype=np.uint8), lanes([6, 12, 6, 2, 6], np.uint8), np.uint8)
