"""`weighted_sum`."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import DTYPES, FLOATS, INF, NAN, assert_same, common_type, each_dtype, lanes, source
from support.bounds import Bounds, sum_error
from support.calls import check_call
from support.dice import random_problems
from support.forms import draw_form, draw_shape, relaid


def draw_terms(dice, dtype):
    count = dice.pick(1, 2, 2, 3, 4, 5, 9)
    mixed = dice.chance(0.3)
    dtypes = [dtype, *(dice.choice(DTYPES) if mixed else dtype for _ in range(count - 1))]
    return dtypes, [dice.pick(0.5, -1.25, 3, 1) for _ in dtypes] if dice.chance(0.7) else None


def check_sum(dice, arrays, aligned, scales, keywords, form=None):
    """`aligned` holds the values of `arrays` in the result's layout."""
    magnitude = ref.weighted_sum([np.abs(array.astype(np.float64)) for array in aligned], scales and np.abs(scales))
    want = Bounds.around(ref.weighted_sum(aligned, scales), sum_error(magnitude, len(arrays)))
    default = common_type(*(array.dtype for array in arrays))
    check_call(dice, lw.weighted_sum, [arrays, scales], keywords, want, default, form=form, scaled=bool(scales))


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_sums(tier, dtype, dice):
    shape, (dtypes, scales) = draw_shape(dice), draw_terms(dice, dtype)
    arrays = [source(dice, shape, own, special=True) for own in dtypes]
    check_sum(dice, arrays, arrays, scales, {})


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_sums_of_mixed_layouts(tier, dtype, dice):
    result, (dtypes, scales) = draw_form(dice, share=2), draw_terms(dice, dtype)
    forms = [relaid(dice, result) for _ in dtypes]
    keywords = {"layouts": [form.layout for form in forms], "out_layout": result.layout}
    if any(form.blocked for form in forms):
        keywords["channels"] = result.channels
    arrays = [source(dice, form.shape, own, special=True) for form, own in zip(forms, dtypes, strict=True)]
    aligned = [ref.reorder(x, out_layout=result.layout, **form.keywords) for x, form in zip(arrays, forms, strict=True)]
    check_sum(dice, arrays, aligned, scales, keywords, result)


def test_result_takes_the_first_layout(tier):
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    assert_same(lw.weighted_sum([x, x.transpose(1, 2, 0).copy()], layouts=["chw", "hwc"]), 2 * x)


@pytest.mark.parametrize("count", [17, 33, 100, 1000])
def test_any_number_of_sources(tier, count):
    arrays = np.random.default_rng(0).integers(-9, 9, (count, 301)).astype(np.float32)
    scales = np.arange(count) % 7 - 3.0
    assert_same(lw.weighted_sum(list(arrays), scales), (scales @ arrays).astype(np.float32))


@each_dtype(FLOATS)
def test_partial_sums_are_not_rounded_to_the_storage_type(tier, dtype):
    big, one = lanes([32768], dtype), lanes([1], dtype)
    assert_same(lw.weighted_sum([big, big, one, big], [1, 1, 1, -2]), one)


def test_partial_sums_do_not_saturate(tier):
    x = lanes([100, -100, 127], np.int8)
    assert_same(lw.weighted_sum([x, x, x, -x, -x]), x)


def test_int32_without_scales_is_exact(tier):
    a, b = lanes([16_777_217, 2_000_000_001, 2**31 - 1], np.int32), lanes([2, -2_000_000_000, 9], np.int32)
    assert_same(lw.weighted_sum([a, b]), lanes([16_777_219, 1, 2**31 - 1], np.int32))


def test_infinities_and_nan_follow_ieee(tier):
    got = lw.weighted_sum([lanes([INF, INF, NAN, 1]), lanes([1, INF, 1, 1])], [1, -1])
    assert_same(got, lanes([INF, NAN, NAN, 0]))
