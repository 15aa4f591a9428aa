"""Pooling of long overlapping windows, by a scan along each axis."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive
from lanewise._primitives.pooling import forward, scans
from lanewise._primitives.pooling.accumulation import accumulation_for
from lanewise._primitives.pooling.geometry import geometries
from lanewise._primitives.pooling.scan_tiling import tilings
from support.arrays import DTYPES, FLOATS, INF, INTEGERS, NAN, assert_identical, assert_same, each_dtype, is_integer
from support.bounds import Bounds, assert_within, sum_error

# One for each way to fill the lanes, in each rank.
SHAPES = [
    ("w", (1500,), 100),
    ("wc", (700, 3), 77),
    ("cw", (35, 150), 61),
    ("wc", (200, 16), 70),
    ("wc", (150, 19), 70),
    ("hw", (50, 70), (35, 41)),
    ("hwc", (40, 45, 3), (20, 33)),
    ("hwc", (21, 23, 8), (255, 18)),
    ("chw", (33, 14, 13), 25),
    ("dhw", (14, 19, 20), (13, 9, 17)),
    ("dhwc", (11, 9, 10, 8), (7, 21, 8)),
]


def noise(shape, dtype):
    rng = np.random.default_rng(0)
    if not is_integer(np.dtype(dtype)):
        return rng.normal(1, 2, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def scanned(function, x, *window, **options):
    plan = lw.plan(function, x, *window, **options)
    assert plan.implementation == f"{plan.isa}:scans"
    return plan(x)


def tiled(x, kernel, stride, padding, dilation=1, *, layout, place, ceil_mode=False, include_padding=False):
    """The average by scans, whatever they cost, with the tiling that is at `place`, from 0 to 1, among them all."""

    def lower(problem, target):
        for geometry in geometries(problem):
            options = list(tilings(geometry, accumulation_for(problem), target.tuning))
            yield scans._stage(options[int(place * (len(options) - 1))])

    implementation = forward.AVG_POOL.implementations[0]._replace(checks=(), lower=lower)
    primitive = Primitive(lw.avg_pool, ("x",), forward.AVG_POOL.describe, (implementation,))
    options = (layout, None, include_padding, kernel, stride, padding, dilation, ceil_mode)
    return call(primitive, (x,), options, (), None, None)


def assert_is_average(got, x, *window, **options):
    with np.errstate(invalid="ignore"):
        want = ref.avg_pool(x, *window, **options)
    if is_integer(got.dtype):
        assert_same(got, ref.store(want, got.dtype))
    else:
        magnitude = ref.avg_pool(np.abs(np.nan_to_num(x.astype(np.float64), posinf=0, neginf=0)), *window, **options)
        assert_within(got, Bounds.around(want, sum_error(magnitude, 32)))


def assert_averages(x, *window, dtype=None, **options):
    assert_is_average(scanned(lw.avg_pool, x, *window, dtype=dtype, **options), x, *window, **options)


@each_dtype(DTYPES)
def test_every_long_window_is_scanned_and_no_short_one(dtype):
    for layout, shape in ("hw", (600, 800)), ("hwc", (300, 400, 3)), ("hwc", (64, 64, 64)), ("wc", (90_000, 3)):
        x = np.empty(shape, dtype)
        for kernel, stride, dilation in (63, 1, 1), (255, 1, 1), (127, 3, 1), (63, 1, 2), (2000, 1, 1):
            plan = lw.plan(lw.avg_pool, x, kernel, stride, "same", dilation, layout=layout)
            assert plan.implementation.endswith(":scans")
        plan = lw.plan(lw.avg_pool, x, 3, 1, "same", layout=layout)
        assert plan.implementation.endswith(":scans") == (dtype == np.int32)  # which no tile sums exactly


@pytest.mark.emulated
@each_dtype(DTYPES)
def test_averages(tier, dtype):
    first = list(DTYPES).index(dtype)
    for i, (layout, shape, kernel) in list(enumerate(SHAPES))[first % 2 :: 2]:
        assert_averages(noise(shape, dtype), kernel, 1, "same", layout=layout, include_padding=(i + first) % 3 == 0)


@each_dtype([np.dtype(name) for name in ("float32", "uint16")])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (3, 1), (1, 3), (2, 2), (3, 2)])
def test_strides_dilations_and_uneven_padding(tier, dtype, stride, dilation):
    for layout, shape, kernel in ("wc", (900, 2), 70), ("hw", (70, 130), 21), ("dhwc", (20, 17, 19, 8), 6):
        uneven = ((kernel - 1, 2),) * len(layout.rstrip("c"))
        for padding, place in ("valid", 1), (uneven, 0), (uneven, 0.5):
            x, window = noise(shape, dtype), (kernel, stride, padding, dilation)
            options = {"layout": layout, "ceil_mode": True, "include_padding": stride == 2}
            assert_is_average(tiled(x, *window, place=place, **options), x, *window, **options)


@pytest.mark.emulated
@each_dtype(FLOATS)
def test_nan_and_infinity_stay_in_their_windows(tier, dtype):
    for layout, shape, kernel in ("w", (1200,), 100), ("hw", (90, 80), 23), ("dhwc", (24, 14, 15, 2), 8):
        x = noise(shape, dtype)
        x.flat[[x.size // 7, x.size // 2, x.size // 2 + 3, x.size - 1]] = NAN, INF, -INF, INF
        got = scanned(lw.avg_pool, x, kernel, 1, "same", layout=layout)
        assert_is_average(got, x, kernel, 1, "same", layout=layout)
        assert 0.2 < np.isfinite(got.astype(np.float32)).mean() < 1


def test_a_large_value_leaves_no_trace_beyond_its_windows(tier):
    x = np.full(5000, 1e-3, np.float32)
    x[100] = 1e30
    np.testing.assert_allclose(scanned(lw.avg_pool, x, 99, 1, layout="w")[101:], 1e-3, rtol=1e-6)


@pytest.mark.emulated
@each_dtype(INTEGERS)
def test_ties_and_sums_at_the_ends_of_the_range(tier, dtype):
    """Columns alternate between two neighbours, so each window is a tie. Sums cross 2^24, 2^31 and 2^32."""
    limits = np.iinfo(dtype)
    for low, kernel in (limits.min, (90, 182)), (limits.max - 1, (181, 182)), (limits.max - 2, (258, 256)):
        x = np.tile(np.array([low, low + 1], dtype), (kernel[0] + 8, kernel[1] // 2 + 5))
        assert_same(tiled(x, kernel, 1, 0, layout="hw", place=0), np.full((9, 11), low + low % 2, dtype))


def test_int32_sums_beyond_53_bits_round_to_the_right_side(tier):
    side, low = 2100, 2**31 - 4
    x = np.tile(np.array([low, low + 1], np.int32), (side, side // 2 + 1))
    x[0, 0] += 1
    x[0, -1] -= 1
    assert scanned(lw.avg_pool, x, side, 1, layout="hw").tolist() == [[low + 1, low, low]]


@pytest.mark.parametrize(
    ("source", "result"),
    [
        *(("bool", "float32"), ("bool", "uint8"), ("float64", "float32"), ("int64", "int32"), ("int64", "float16")),
        *(("uint16", "float32"), ("uint16", "int32"), ("int32", "int16"), ("int32", "float32"), (">i2", "int16")),
    ],
)
def test_sources_that_are_converted_or_gathered(tier, source, result):
    for layout, shape, kernel in SHAPES[::2]:
        x = (noise(shape, np.int16) % (2 if source == "bool" else 30011)).astype(source)
        for view in x, x[..., ::-1]:
            assert_averages(view, kernel, 1, "same", layout=layout, dtype=result)


def test_any_nonzero_byte_of_a_mask_counts_once(tier):
    x = noise((60, 70, 3), np.uint8) & 0x82
    got = scanned(lw.avg_pool, x.view(bool), 41, 1, "same", layout="hwc", dtype=np.float32)
    assert_is_average(got, x != 0, 41, 1, "same", layout="hwc")


@each_dtype([np.dtype(name) for name in ("float16", "uint8", "uint16", "int32")])
def test_post_ops_see_true_quotients(tier, dtype):
    x, bias = np.full((40, 300, 3), 201, dtype), np.array([0.5, 1.5, -300], np.float32)
    post_ops = [ops.add(bias, axis="c"), ops.relu()]
    got = scanned(lw.avg_pool, x, (37, 255), 1, "same", layout="hwc", post_ops=post_ops, dtype=np.uint8)
    assert_same(got, np.broadcast_to(np.array([202, 202, 0], np.uint8), x.shape))


@each_dtype([*DTYPES, np.dtype(bool)])
def test_maxima(tier, dtype):
    x = noise((1500, 2), np.uint8) > 254 if dtype.kind == "b" else noise((1500, 2), dtype)
    if dtype in FLOATS:
        x[:500], x[1400, 1] = -INF, NAN
    want = ref.max_pool(x, 900, 9, "same", layout="wc")
    assert_same(scanned(lw.max_pool, x, 900, 9, "same", layout="wc"), want.astype(dtype))
    so_far = np.maximum.accumulate(x.astype(np.float64))
    assert_same(scanned(lw.max_pool, x, 5000, 1, ((4999, 0),), layout="wc"), so_far.astype(dtype))


def test_sums_of_more_than_1024_floats_are_in_float64(tier):
    x = noise(400_000, np.float32) + 100
    sums = np.concatenate([[0], x.cumsum(dtype=np.float64)])
    for kernel in 1025, 300_000:
        want = (sums[kernel:] - sums[:-kernel]) / kernel
        np.testing.assert_allclose(scanned(lw.avg_pool, x, kernel, 1, layout="w"), want, rtol=2**-23)


@pytest.mark.parametrize(
    ("layout", "shape", "kernel"),
    [("cw", (3, 70_000), 150), ("hwc", (300, 310, 3), 70), ("hwc", (120, 130, 16), 45), ("dhw", (30, 170, 180), 19)],
)
def test_neither_threads_nor_tiles_change_a_bit(tier, restore_threads, layout, shape, kernel):
    x = noise(shape, np.float32)
    lw.set_num_threads(1)
    want = scanned(lw.avg_pool, x, kernel, 1, "same", layout=layout)
    for threads in 2, 5:
        lw.set_num_threads(threads)
        assert_identical(lw.avg_pool(x, kernel, 1, "same", layout=layout), want)
    for place in 0, 0.5, 1:
        assert_identical(tiled(x, kernel, 1, "same", layout=layout, place=place), want)
