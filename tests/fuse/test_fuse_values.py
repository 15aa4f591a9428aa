"""A fused function gives NumPy's types and values."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import assert_identical, assert_same
from support.fusing import F32, pool, sample

SPECIAL = np.array([0.0, -0.0, 0.1, 0.5, -0.5, 1, -1, 1.5, 2.5, -0.7, 255.5, 3e9, np.inf, -np.inf, np.nan])
UNARY = """negative positive absolute square sqrt rint floor ceil trunc sign reciprocal exp log log1p expm1
    tanh sin isnan isinf isfinite logical_not"""
BINARY = """add subtract multiply divide maximum minimum fmax fmin power floor_divide equal less greater_equal
    logical_and logical_xor"""
TYPES = ["float32", "float16", "float64", "uint8", "int8", "int16", "int32", "int64", "bool"]


def edges(dtype):
    if np.dtype(dtype).kind == "f":
        with np.errstate(over="ignore"):
            return SPECIAL.astype(dtype)
    limits = np.iinfo("uint8" if dtype == "bool" else dtype)
    return np.array([0, 1, 2, 3, 100, limits.min, limits.max, limits.max - 1]).astype(dtype)


def assert_as_numpy(function, *arrays):
    with np.errstate(all="ignore"):
        try:
            want = function(*arrays)
        except (TypeError, ValueError, OverflowError) as error:
            with pytest.raises(type(error)):
                lw.fuse(function)(*arrays)
            return
        got = lw.fuse(function)(*arrays)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=6 * np.finfo(want.dtype).eps, atol=np.finfo(want.dtype).tiny)
    else:
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("dtype", TYPES)
def test_unary_ufuncs_and_casts_match_numpy(dtype):
    for name in UNARY.split():
        assert_as_numpy(getattr(np, name), edges(dtype))
    for target in TYPES:
        assert_as_numpy(lambda x, target=target: x.clip(0, 100).astype(target), edges(dtype)[:-1])
        assert_as_numpy(lambda x, target=target: x.astype(target), edges(dtype)[:11])


@pytest.mark.parametrize("name", BINARY.split())
def test_binary_ufuncs_match_numpy(name):
    ufunc = getattr(np, name)
    for dtype in TYPES:
        x = edges(dtype)
        for other in dict.fromkeys([dtype, "float32", "uint8"]):
            assert_as_numpy(ufunc, x[:, None], edges(other))
        for number in (0.1, 2, 300, True, np.float64(0.1), F32(2.5), float("nan")):
            assert_as_numpy(lambda x, number=number: ufunc(x, number), x)
        assert_as_numpy(lambda x: ufunc(2, x), x)


@pytest.mark.parametrize("dtype", TYPES)
def test_where_and_clip_match_numpy(dtype):
    x = edges(dtype)
    for function in (
        lambda x: np.where(x, x[::-1], 1),
        lambda x: np.where(x > 1, 0.5, x),
        lambda x: np.where(x[:, None] < x, x[:, None], x),
        lambda x: np.where(x > 1, 1, 0),
        lambda x: np.clip(x, 1, None),
        lambda x: np.clip(x, 3, 1),
        lambda x: np.clip(x, x[::-1], 100),
    ):
        assert_as_numpy(function, x)


@pytest.mark.parametrize("function", [np.floor, np.ceil, np.trunc, np.rint, np.negative, np.absolute])
def test_rounding_keeps_the_sign_of_zero(tier, function):
    assert_identical(lw.fuse(function)(edges("float32")), function(edges("float32")))


@pytest.mark.parametrize("function", [np.log1p, np.expm1])
def test_log1p_and_expm1_are_accurate_near_zero(tier, function):
    x = np.outer([-0.0112, 1], np.geomspace(1e-40, 88, 20_000)).astype(F32)
    assert lw.fuse(function).partitions(x)[0].pattern == "elementwise"
    np.testing.assert_allclose(lw.fuse(function)(x), function(x.astype(float)), rtol=8 * 2.0**-24)


def test_a_division_that_another_partition_truncates_is_exact(tier):
    x = np.arange(1, 2000, dtype=F32) * 41
    assert_same(lw.fuse(lambda x: (abs(x) / 41).astype(np.int64))(x), np.arange(1, 2000))


def test_integer_results_round_and_saturate_within_a_partition(tier):
    def function(x):
        return pool(x, post_ops=[ops.mul(100)], dtype=np.uint8).astype(F32) / 2

    x = np.repeat(SPECIAL.astype(F32), 4).reshape(-1, 2, 2, 1)
    assert_same(lw.fuse(function)(x), function(x))
    assert len(lw.fuse(function).partitions(x)) == 1


def test_a_type_that_numpy_1_takes_from_a_scalars_value_is_checked():
    fused, small, large = lw.fuse(lambda x: x + x.sum()), np.ones(8, np.uint8), np.full(8, 200, np.uint8)
    assert_same(fused(small), small + small.sum())
    assert_as_numpy(lambda x: (x / x.sum()) * (x < x.sum()), large)
    if (large + large.sum()).dtype == (small + small.sum()).dtype:
        assert_same(fused(large), large + large.sum())
    else:
        with pytest.raises(TypeError, match="value of a scalar"):
            fused(large)


@pytest.mark.parametrize("exponent", [0, 1, 2, 2.0, 3])
@pytest.mark.parametrize("index", [slice(None), (1, ...), 1], ids=["array", "without axes", "scalar"])
def test_a_power_of_a_mask_has_numpys_type(index, exponent):
    def power(x):
        return (x > 0)[index] ** exponent

    x = np.array([-1, 2, 0, 3], np.float32)
    assert_identical(np.asarray(lw.fuse(power)(x)), np.asarray(power(x)))


def test_float16_intermediates_stay_float32():
    x = np.full(5, 60000, np.float16)
    assert_same(lw.fuse(lambda x: (x + x) / 4)(x), x / 2)


def test_bfloat16():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x, fused = sample(1, 4, 4, 3).astype(bfloat16), lw.fuse(lambda x: -pool(x) + x[:, :2, :2])
    assert_same(fused(x), -pool(x) + x[:, :2, :2])
    assert len(fused.partitions(x)) == 1


def test_blocked_padding_is_computed_with_as_in_numpy():
    x = sample(1, 1, 4, 4, 8)
    for channels, count in ((3, 2), (8, 1)):
        function = lambda x, channels=channels: lw.max_pool(x, 2, layout="nChw8c", channels=channels) + 1  # noqa: E731
        assert_same(lw.fuse(function)(x), function(x))
        assert len(lw.fuse(function).partitions(x)) == count


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sum(),
        lambda x: (x - x.mean(axis=0)) / np.std(x),
        lambda x: np.concatenate([x * 2, x], axis=1),
        lambda x: np.stack([row + 1 for row in x]),
        lambda x: np.split(x * 2, 2)[1] + 1,
        lambda x: np.pad(x, 1) * 2,
        lambda x: x[:, [2, 0]] * 2,
        lambda x: x @ x.T,
        lambda x: divmod(x, 3)[1],
        lambda x: np.flip(np.moveaxis(x + 1, 0, 1)).flatten(),
        lambda x: np.zeros_like(x) + np.shape(x)[0] + len(x) + x.size,
        lambda x: x[:0] * 2,
        lambda x: x * x.itemsize if isinstance(x, np.ndarray) else x,
        lambda x: x[1, 2] * 2,
        lambda x: x - [1, 2, 3],
        lambda x: np.multiply(x.astype(np.int64), 0.5, dtype=F32),
        lambda x: x[:, :1] + x[:1],
        lambda x: np.sqrt(np.clip(x[:1], 1, x)),
    ],
)
def test_other_numpy_code_runs_as_it_is(function):
    assert_as_numpy(function, sample(4, 3))


def test_indices_and_the_backward_pass():
    def function(x):
        y, indices = pool(x, return_indices=True)
        return indices, lw.max_pool_backward(y * 2, indices, x.shape, layout="nhwc") + x

    x = sample(2, 4, 6, 3)
    for got, want in zip(lw.fuse(function)(x), function(x), strict=True):
        assert_same(got, want)
