"""The activations' documented bounds on a sample; tools/measure_activations.py measures them over all of float32."""

import numpy as np
import pytest

from support.activations import ACTIVATIONS, LARGEST, Activation, spread
from support.arrays import assert_identical

every_activation = pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)

LIMITS = np.array([0.0, -0.0, np.inf, -np.inf, np.nan], np.float32)
# Subnormals, the ends of the range, and where results overflow, turn subnormal, vanish or saturate.
EDGES = np.array(
    [1e-45, 3e-42, 1.1754942e-38, 1.1754944e-38, 1e-20, 1, 3, 9.02, 10, 20, 87.4, 88.7228, 88.7229, 103.9, 104, 110.2],
    np.float32,
)
SPECIAL = np.concatenate([LIMITS, EDGES, -EDGES, np.array([LARGEST, -LARGEST], np.float32)])


def run(activation, x):
    return activation.plan(x)(x)


def assert_within_bound(activation, x):
    errors = activation.errors(x, run(activation, x), activation.exact(x))
    assert errors.max() <= activation.bound, f"{errors.max():.2f} ulp at {x[errors.argmax()]!r}"


@every_activation
def test_bound(tier, activation):
    assert_within_bound(activation, spread(40_000))


@pytest.mark.emulated
@every_activation
def test_bound_and_special_values(tier, activation):
    assert_within_bound(activation, np.concatenate([SPECIAL, spread(1000)]))
    exact = activation.exact(LIMITS)
    is_limit = (exact == 0) | ~np.isfinite(exact) | np.isinf(LIMITS)
    assert_identical(run(activation, LIMITS)[is_limit], exact[is_limit].astype(np.float32))


@every_activation
def test_result_depends_on_neither_position_nor_neighbours(tier, activation):
    values = np.concatenate([SPECIAL, np.linspace(-6, 6, 40, dtype=np.float32)])
    alone = np.concatenate([run(activation, values[i : i + 1]) for i in range(len(values))])
    rng = np.random.default_rng(0)
    for length in (7, 8, 31, 32, 33, 64, 95, 1000):
        picks = rng.integers(len(values), size=length)
        assert_identical(run(activation, values[picks]), alone[picks])


@pytest.mark.emulated
@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, 0.5, -0.5, -2, 5, -3, 1 / 3, 40, -101, 1e-30, 1e5, 3e38, -1e10])
def test_pow_of_any_exponent(tier, exponent):
    activation = Activation("pow", 2.5 + min(abs(exponent), 256) * 0.6, (float(exponent),))
    near_one = 1 + np.arange(-300, 300, dtype=np.float32) * np.float32(2**-22)
    assert_within_bound(activation, np.concatenate([SPECIAL, near_one, -near_one, spread(2000)]))
    special = np.array([*LIMITS, 1, -1], np.float32)
    assert_identical(run(activation, special), activation.exact(special).astype(np.float32))


@pytest.mark.parametrize("beta", [1 / 128, 0.1, 0.7, 3.0, 20.0, 1e6])
def test_softplus_of_any_beta(tier, beta):
    scaled = (np.linspace(-112, 30, 20_001) / beta).astype(np.float32)
    assert_within_bound(Activation("softplus", 5, (beta,)), np.concatenate([SPECIAL, scaled, spread(2000)]))


@pytest.mark.parametrize("alpha", [1.67, 0.01, -2.0])
def test_elu_of_any_alpha(tier, alpha):
    assert_within_bound(Activation("elu", 3, (alpha,)), np.concatenate([SPECIAL, spread(20_000)]))


def test_a_wrong_result_is_measured_as_one():
    x = np.ones(4, np.float32)
    got = np.array([1 + 3 * 2**-23, np.nan, np.inf, np.nan], np.float32)
    errors = Activation("exp", 0).errors(x, got, np.array([1, 1, 1e300, np.nan]))
    assert errors.tolist() == [3, np.inf, 0, 0]
