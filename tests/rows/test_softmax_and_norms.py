"""`softmax`, `log_softmax`, `layer_norm`, `rms_norm` and `group_norm`."""

import pickle

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import FLOATS, INF, NAN, assert_same, each_dtype, source, strided
from support.bounds import assert_within
from support.calls import check_call
from support.dice import random_problems
from support.forms import draw_form
from support.labels import labels_of
from support.rows import axes_of, draw_any_shape, draw_axis, normalised_bounds, scaled_and_shifted, softmax_bounds

SOURCES = [*FLOATS, np.dtype("uint8")]
OVER_AXES = ("softmax", "log_softmax", "layer_norm", "rms_norm")


def noise(*shape):
    return np.random.default_rng(0).normal(0, 3, shape).astype(np.float32)


@pytest.mark.emulated
@each_dtype(SOURCES)
@random_problems
def test_random_softmax(tier, dtype, dice):
    for name in "softmax", "log_softmax":
        x = source(dice, draw_any_shape(dice), dtype, special=True)
        axis = draw_axis(dice, x.ndim)
        check_call(dice, getattr(lw, name), (x, axis), {}, softmax_bounds(name, x, axis), dtype, scaled=True)


@pytest.mark.emulated
@each_dtype(SOURCES)
@random_problems
def test_random_layer_and_rms_norms(tier, dtype, dice):
    for function, count in (lw.layer_norm, 2), (lw.rms_norm, 1):
        x = source(dice, draw_any_shape(dice), dtype, special=dice.chance(0.3))
        axis, epsilon = draw_axis(dice, x.ndim), dice.pick(1e-5, 1e-3, 0.5)
        axes = axes_of(axis, x.ndim)
        lengths = [length if each in axes else 1 for each, length in enumerate(x.shape)]
        operands = [source(dice, [x.shape[each] for each in axes], dice.choice(FLOATS)) for _ in range(count)]
        operands = [dice.pick(None, array, array) for array in operands]
        laid = [None if array is None else array.reshape(lengths) for array in (*operands, None)]
        want = scaled_and_shifted(normalised_bounds(x, axis, epsilon, is_centred=count == 2), *laid[:2])
        check_call(dice, function, (x, *operands, axis), {"epsilon": epsilon}, want, dtype, scaled=True)


@pytest.mark.emulated
@each_dtype(FLOATS)
@random_problems
def test_random_group_norms(tier, dtype, dice):
    for _ in range(3):
        form = draw_form(dice)
        x, channels = source(dice, form.shape, dtype), form.channels
        groups = dice.choice([count for count in range(1, channels + 1) if channels % count == 0])
        operands = [dice.pick(None, source(dice, (channels,), np.float32)) for _ in range(2)]
        planes = ref.to_planes(x, form.layout, channels)
        want = normalised_bounds(planes.reshape(len(planes), groups, -1), 2, 1e-5, is_centred=True)
        laid = [None if array is None else array.reshape(-1, *[1] * (planes.ndim - 2)) for array in operands]
        want = scaled_and_shifted(want.map(lambda end, shape=planes.shape: end.reshape(shape)), *laid)
        want = want.map(lambda end, layout=form.layout: ref.from_planes(end, layout))
        check_call(dice, lw.group_norm, (x, groups, *operands), form.keywords, want, dtype, form=form)


@pytest.mark.parametrize(
    ("shape", "axis", "label"),
    [
        ((5, 300), 1, "along"),
        ((2, 40000), 1, "along [chunks]"),
        ((19, 700), 0, "across"),
        ((300, 700), 0, "across [chunks]"),
        ((700, 3), 1, "across"),
        ((700, 3), 0, "along"),
    ],
)
def test_each_arrangement_in_place(tier, shape, axis, label):
    x = noise(*shape)
    assert labels_of(lw.softmax, x, axis) == [label]
    assert lw.plan(lw.softmax, x, axis).isa == (tier if "rvv" not in tier else "rvv")
    for name in OVER_AXES:
        if name.endswith("softmax"):
            want = softmax_bounds(name, x, axis)
        else:
            want = normalised_bounds(x, axis, 1e-5, is_centred=name == "layer_norm")
        y = x.copy()
        assert_within(getattr(lw, name)(y, axis=axis, out=y), want)


@pytest.mark.parametrize(("pixels", "channels", "groups"), [(50, 96, 8), (400, 1200, 100), (400, 64, 64), (9, 40, 1)])
def test_groups_of_channels_that_lie_last_are_read_in_place(tier, pixels, channels, groups):
    x, scale = noise(2, pixels, channels) + 50, noise(channels)
    assert labels_of(lw.group_norm, x, groups, layout="nwc")[0].startswith("across" if groups > 1 else "along")
    got = lw.group_norm(x, groups, scale, 2, layout="nwc")
    np.testing.assert_allclose(got, ref.group_norm(x, groups, scale, 2, layout="nwc"), atol=3e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_masked_and_extreme_scores(tier, axis):
    rows = np.float32([[3e38, -3e38, 0], [-INF, 1e4, 1e4], [-100, 0, -INF], [-INF] * 3, [INF, 0, 0], [0, NAN, 0]])
    want = np.float32([[1, 0, 0], [0, 0.5, 0.5], [0, 1, 0], *[[NAN] * 3] * 3])
    if not axis:
        rows, want = np.tile(rows.T, 8), np.tile(want.T, 8)
    assert_same(lw.softmax(rows, axis), want)
    assert lw.log_softmax(np.float32([-200, 0])).tolist() == [-200, 0]


def test_the_logarithm_of_a_near_certainty_keeps_its_digits(tier):
    gaps = np.float32([0, 1, 10, 17, 40])
    got = lw.log_softmax(np.stack([np.zeros_like(gaps), -gaps], 1))
    np.testing.assert_allclose(got[:, 0], -np.log1p(np.exp(-gaps.astype(np.float64))), rtol=1e-6)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_large_mean_does_not_cancel(tier, axis):
    assert not lw.layer_norm(np.full((384, 384), 1000.1, np.float32), axis=axis, epsilon=1e-12).any()
    x = noise(300, 300) + np.float32(70000)
    np.testing.assert_allclose(lw.layer_norm(x, axis=axis), ref.layer_norm(x, axis=axis), atol=0.002)
    half = (noise(300, 300) * 1000).astype(np.float16)
    np.testing.assert_allclose(lw.rms_norm(half, axis=axis), ref.rms_norm(half, axis=axis), atol=0.002)


@random_problems
def test_a_scale_with_more_axes_broadcasts_against_the_source(dice):
    x, scale = noise(2, 5, 3), strided(dice, noise(5, 1))
    np.testing.assert_allclose(lw.layer_norm(x, scale), ref.layer_norm(x) * scale, atol=1e-5)


def test_results_do_not_depend_on_threads(tier, restore_threads):
    x = noise(40, 300, 70)
    for axis in 0, 1, 2, (0, 1):
        results = []
        for threads in 1, 3:
            lw.set_num_threads(threads)
            results.append([lw.softmax(x, axis), lw.layer_norm(x, axis=axis), lw.reduce("sum", x, axis)])
        for one, several in zip(*results):
            assert_same(several, one)


def test_a_plan_with_a_shift_alone_pickles():
    x, shift = noise(4, 6), noise(6)
    plan = pickle.loads(pickle.dumps(lw.plan(lw.layer_norm, x, shift=shift)))
    np.testing.assert_allclose(plan(x, shift), ref.layer_norm(x, shift=shift), atol=1e-5)


@pytest.mark.parametrize("name", OVER_AXES)
def test_empty_arrays(name):
    for shape in (0, 3), (3, 0):
        assert getattr(lw, name)(np.ones(shape, np.float32)).shape == shape


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: lw.softmax(x, 3), ValueError, r"axis 3 is out of range for x of shape \(2, 6, 5\)"),
        (lambda x: lw.softmax(x.astype(np.uint8)), TypeError, "cannot hold a softmax"),
        (lambda x: lw.log_softmax(x.astype(np.float64)), TypeError, "pass dtype=np.float32"),
        (lambda x: lw.layer_norm(x, np.ones(6, np.float32)), ValueError, r"scale must have the shape \(5,\)"),
        (lambda x: lw.layer_norm(x, None, np.ones(5), 1), ValueError, r"shift must have the shape \(6,\)"),
        (lambda x: lw.rms_norm(x, epsilon=-1), ValueError, "epsilon must not be negative"),
        (lambda x: lw.rms_norm(x, epsilon=NAN), ValueError, "epsilon must be finite"),
        (lambda x: lw.group_norm(x, 4, layout="ncw"), ValueError, "groups must divide the 6 channels"),
        (lambda x: lw.group_norm(x, 0, layout="ncw"), ValueError, "groups must be from 1"),
        (lambda x: lw.group_norm(x, 2, np.ones(2), layout="ncw"), ValueError, "each of the 6 channels"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(noise(2, 6, 5))
