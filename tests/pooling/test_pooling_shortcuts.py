"""Pooling: shapes that take a path of their own on some tier, at the sizes where their loops change."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support.arrays import INF, NAN, assert_same
from support.labels import labels_of

each_float = pytest.mark.parametrize("dtype", [np.float32, np.float16])


def noise(shape, dtype):
    return np.random.default_rng(0).integers(-100, 100, shape).astype(dtype)


def assert_pools(x, *window, **options):
    assert_same(lw.max_pool(x, *window, **options), ref.max_pool(x, *window, **options).astype(x.dtype))
    for include_padding in False, True:
        options["include_padding"] = include_padding
        got, want = lw.avg_pool(x, *window, **options), ref.avg_pool(x, *window, **options)
        np.testing.assert_allclose(got, want, rtol=2 * np.finfo(x.dtype).eps)


@each_float
@pytest.mark.parametrize(("kernel", "padding"), [(2, 0), (2, ((1, 0), (0, 1))), (3, 0), (3, 1), (3, ((2, 1), (0, 1)))])
def test_planes_at_stride_two(tier, dtype, kernel, padding):
    for height, width, ceil_mode in itertools.product((3, 6), (15, 16, 17, 18, 33, 44), (False, True)):
        assert_pools(noise((2, 3, height, width), dtype), kernel, 2, padding, layout="nchw", ceil_mode=ceil_mode)


@each_float
@pytest.mark.parametrize("kernel", [3, 5, 7, 9])
def test_planes_at_stride_one(tier, dtype, kernel):
    for shape in (2, 3, 1, 8), (2, 3, 4, 9), (1, 40, 13, 13), (1, 2, 150, 27), (1, 1, 70, 112):
        assert_pools(noise(shape, dtype), kernel, 1, kernel // 2, layout="nchw")


@pytest.mark.parametrize("window", [(3, 2, 1), (5, 1, 2)])
def test_cropped_planes_with_post_ops(tier, window):
    x, bias = noise((3, 5, 20, 30), np.float32)[:, :4, ::-1, 2:27], noise(4, np.float32)
    want = np.maximum(ref.max_pool(x, *window, layout="nchw"), 0) + bias[:, None, None]
    got = lw.max_pool(x, *window, layout="nchw", post_ops=[ops.relu(), ops.add(bias, axis="c")])
    assert_same(got, want.astype(np.float32))


@each_float
@pytest.mark.parametrize("window", [(3, 2, 0), (3, 2, 1), (3, 1, 1)])
@pytest.mark.parametrize("layout", ["chw", "hwc"])
def test_one_special_value_in_any_place(tier, dtype, window, layout):
    x = noise((1, 7, 21) if layout == "chw" else (7, 11, 17), dtype)
    for place, value in itertools.product(range(0, x.size, 1 if layout == "chw" else 13), (NAN, -NAN, INF)):
        spoilt = x.copy()
        spoilt.flat[place] = value
        assert_same(
            lw.max_pool(spoilt, *window, layout=layout), ref.max_pool(spoilt, *window, layout=layout).astype(dtype)
        )


@each_float
@pytest.mark.parametrize("shape", [(9, 10, 16), (14, 7, 19), (6, 35, 192)])
def test_overlapping_windows_of_wide_pixels(tier, dtype, shape):
    for window in (3, 1, 1), (3, 2, 1), (3, 2, 0), (5, 2, 2):
        assert_pools(noise(shape, dtype), *window, layout="hwc")


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
@pytest.mark.parametrize("window", [(3, 1, 1), (5, 1, 2), (3, 2, 1), (3, 2, ((2, 1), (0, 1)))], ids=str)
def test_square_windows_of_cropped_batches_in_several_bands(tier, dtype, window):
    x = noise((2, 43, 11, 80), dtype)[:, ::-1, 1:, 3:73]
    has_kernel = tier.startswith("rvv") and (dtype != np.float16 or tier == "rvv_zvfh")
    assert labels_of(lw.max_pool, x, *window, layout="nhwc")[0].startswith("square_pixels") == has_kernel
    if dtype != np.int8:
        x[1, 23, 4, 5] = x[0, 0, 0, 69] = NAN
        got, want = lw.avg_pool(x, *window, layout="nhwc"), ref.avg_pool(x, *window, layout="nhwc")
        np.testing.assert_allclose(got, want, rtol=2 * np.finfo(dtype).eps)
    want = ref.max_pool(x, *window, layout="nhwc")
    assert_same(lw.max_pool(x, *window, layout="nhwc"), want.astype(dtype))
    assert_same(lw.max_pool(x, *window, layout="nhwc", post_ops=[ops.abs()], dtype=dtype), abs(want).astype(dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.uint8, np.int16])
@pytest.mark.parametrize("length", [256, 301, 1025, 5003])
def test_whole_planes(tier, dtype, length):
    x = noise((2, 9, length), dtype)
    x[0, range(9), np.linspace(0, length - 1, 9).astype(int)] = 127
    assert_same(lw.adaptive_max_pool(x, 1, layout="ncw"), x.max(-1, keepdims=True))
    got = lw.adaptive_avg_pool(x, 1, layout="ncw", dtype=np.float32)
    np.testing.assert_allclose(got, x.mean(-1, np.float64, keepdims=True), rtol=2e-7)


@pytest.mark.parametrize("function", [lw.max_pool, lw.avg_pool])
@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 1), (3, 1, 0), (3, 1, 1), (5, 1, 2), (7, 1, 3)], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("channels", [32, 160])
def test_where_an_image_starts_in_a_cache_line_changes_no_bit(tier, function, window, dtype, channels):
    """It decides which loops run."""
    image = np.random.default_rng(0).normal(size=(11, 13, channels)).astype(dtype)
    image[5, 6, 7] = np.nan if channels == 32 else 0
    memory, results = np.empty(image.nbytes + 128, np.uint8), []
    for offset in 0, 16:
        x = memory[-memory.ctypes.data % 64 + offset :][: image.nbytes].view(dtype).reshape(image.shape)
        x[...] = image
        results.append(function(x, *window, layout="hwc"))
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[0], getattr(ref, function.__name__)(image, *window, layout="hwc"), 2e-3, 1e-5)
