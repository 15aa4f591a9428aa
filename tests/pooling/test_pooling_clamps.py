"""A clamp by numbers straight after a pooling, which most kernels apply in registers."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support.arrays import INF, NAN, assert_same
from support.labels import labels_of

# Between them they reach every loop that clamps, on every tier, and some that leave it to the chain.
WINDOWS = {
    "wide pixels": ("hwc", (9, 10, 40), (3, 2, 1)),
    "sliding": ("hwc", (9, 10, 40), (3, 1, 1)),
    "separable": ("hwc", (9, 10, 40), (5, 1, 2)),
    "sliding without padding": ("hwc", (9, 10, 40), (3, 1, 0)),
    "narrow pixels": ("hwc", (7, 21, 3), (3, 2, 1)),
    "2x2 of narrow pixels": ("hwc", (4, 22, 3), (2, 2, 0)),
    "halved planes": ("chw", (2, 7, 37), (3, 2, 1)),
    "sliding over planes": ("chw", (2, 7, 19), (3, 1, 1)),
    "pairs": ("cw", (2, 70), (2, 2, 0)),
    "whole planes": ("chw", (11, 3, 3), (3, 1, 0)),
    "scans": ("w", (400,), (70, 1, 35)),
}
BOUNDS = [(0, 6), (0, None), (None, 1), (-2.5, 3.25), (4, -4), (-INF, INF), (INF, None)]
each_window = pytest.mark.parametrize("name", WINDOWS)
each_pooling = pytest.mark.parametrize("function", ["max_pool", "avg_pool"])


def noise(shape, dtype, specials=()):
    """Whole numbers, whose sums are exact, with maxima and means on both sides of the bounds."""
    random = np.random.default_rng(0)
    x = (random.integers(-4, 5, shape) + np.linspace(-12, 12, np.prod(shape)).round().reshape(shape)).astype(dtype)
    x.flat[random.choice(x.size, len(specials), replace=False)] = specials
    return x


def assert_clamps(function, name, x, low, high):
    layout, _, window = WINDOWS[name]
    got = getattr(lw, function)(x, *window, layout=layout, post_ops=[ops.clip(low, high)], dtype=x.dtype)
    with np.errstate(invalid="ignore"):
        want = getattr(ref, function)(x, *window, layout=layout)
    want = np.minimum(np.maximum(want, -INF if low is None else low), INF if high is None else high)
    if function == "avg_pool" and x.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=2 * np.finfo(x.dtype).eps)
    else:
        assert_same(got, ref.store(want, x.dtype))


@each_window
@each_pooling
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.int16])
def test_any_bounds(tier, function, name, dtype):
    for low, high in BOUNDS:
        assert_clamps(function, name, noise(WINDOWS[name][1], dtype), low, high)


@pytest.mark.emulated
@each_window
@each_pooling
def test_nan_passes_and_infinity_is_clamped(tier, function, name):
    for specials in (), (NAN,), (-NAN, INF, -INF):
        for low, high in (0, 6), (None, 1), (4, -4):
            assert_clamps(function, name, noise(WINDOWS[name][1], np.float32, specials), low, high)


@pytest.mark.emulated
@pytest.mark.parametrize("name", ["wide pixels", "narrow pixels", "pairs"])
def test_fractional_bounds_come_before_rounding(tier, name):
    assert_clamps("avg_pool", name, noise(WINDOWS[name][1], np.int8), -2.5, 3.5)


@pytest.mark.emulated
@each_pooling
@pytest.mark.parametrize(("low", "high"), [(NAN, 6), (0, NAN)])
def test_a_bound_that_is_nan_stays_in_the_chain(tier, function, low, high):
    x, options = noise((9, 10, 40), np.float32), {"layout": "hwc", "post_ops": [ops.clip(low, high)]}
    (label,) = labels_of(getattr(lw, function), x, 2, **options)
    assert label.endswith("chain [registers]")
    assert np.isnan(getattr(lw, function)(x, 2, **options)).all()


@pytest.mark.emulated
@each_pooling
@pytest.mark.parametrize("name", ["wide pixels", "halved planes"])
def test_a_repeated_call_reads_its_own_bounds(tier, function, name):
    x = noise(WINDOWS[name][1], np.float32)
    for low, high in (-1.5, 2.5), (-7.5, 0.5), (-1.5, INF), (-1.5, NAN), (3.5, 2.5), (-1.5, 2.5):
        assert_clamps(function, name, x, low, high)


@each_window
@each_pooling
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_any_clamp_takes_the_path_of_relu(tier, function, name, dtype):
    layout, shape, window = WINDOWS[name]
    relu, *others = (
        labels_of(getattr(lw, function), lw.Spec(shape, dtype), *window, layout=layout, post_ops=[op])
        for op in (ops.relu(), ops.clip(0, 6), ops.clip(None, 1.5))
    )
    assert others == [relu, relu]
