"""`binary` and its ternary form, `select`."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support import bounds
from support.arrays import (
    BFLOAT16,
    BOOL,
    DTYPES,
    FLOATS,
    INTEGERS,
    assert_identical,
    assert_same,
    common_type,
    each_dtype,
    edge_values,
    is_integer,
    lanes,
    source,
    values,
)
from support.bounds import COMPARISONS, Bounds
from support.calls import check_call
from support.dice import Dice, random_problems
from support.forms import broadcastable, draw_form, draw_shape

OPERATIONS = ("add", "sub", "mul", "div", "max", "min", *COMPARISONS)
FLOAT32 = np.dtype(np.float32)


def default_type(op, a, b):
    dtype = common_type(a, b)
    return BOOL if op in COMPARISONS else FLOAT32 if op == "div" and is_integer(dtype) else dtype


def draw_sources(dice, dtypes):
    """Arrays that broadcast together, the form of the result if it has one, and the keywords that tell of it."""
    form = draw_form(dice) if dice.chance(0.3) else None
    shape = form.shape if form else draw_shape(dice)
    shapes = [broadcastable(dice, shape) if dice.chance(0.35) else shape for _ in dtypes]
    if form:
        shapes[dice.randrange(len(shapes))] = shape
    arrays = [source(dice, own, dtype, special=True) for own, dtype in zip(shapes, dtypes, strict=True)]
    return arrays, form, dict(form.keywords) if form else {}


def check_binary(dice, op, dtype):
    (a, b), form, keywords = draw_sources(dice, [dtype, dice.pick(dtype, dtype, dice.choice(DTYPES))])
    scales, zero_points = (1, 1), (0, 0)
    if dice.chance(0.25):
        scales = keywords["scales"] = (dice.pick(0.5, 0.0234375, -3.0), dice.pick(1, 0.25, 1.75))
    if dice.chance(0.15):
        zero_points = keywords["zero_points"] = (dice.pick(3, 128), dice.pick(0, -7))
    scaled = "scales" in keywords or "zero_points" in keywords

    def want(result_type, steps):
        whole = is_integer(a.dtype) and is_integer(b.dtype) and is_integer(result_type) and op != "div"
        if not (steps or scaled) and (whole or op in COMPARISONS):
            return Bounds.around(ref.binary(op, a, b))
        sides = [bounds.operand(side) for side in np.broadcast_arrays(a, b)]
        if scaled:
            sides = [bounds.after(side, "dequantize", *rest) for side, *rest in zip(sides, scales, zero_points)]
        return bounds.after(sides[0], op, sides[1])

    default = default_type(op, a.dtype, b.dtype)
    check_call(dice, lw.binary, [op, a, b], keywords, want, default, form=form, scaled=scaled)


def every_pair(items):
    return (grid.ravel() for grid in np.meshgrid(items, items))


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_binary(tier, dtype, dice):
    for op in dice.pick("add", "sub"), dice.choice(OPERATIONS[:6]), dice.choice(OPERATIONS):
        check_binary(dice, op, dtype)


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_select(tier, dtype, dice):
    (condition, a, b), form, keywords = draw_sources(dice, [BOOL, dtype, dice.pick(dtype, dice.choice(DTYPES))])
    want = Bounds.around(ref.select(condition, a, b))
    scaled = dice.chance(0.25)
    if scaled:
        keywords["scales"] = (0.375, -2)
        want = bounds.after(want.rounded(), "mul", np.where(condition, *keywords["scales"]))
    default = common_type(a.dtype, b.dtype)
    check_call(dice, lw.select, [condition, a, b], keywords, want, default, form=form, scaled=scaled)


@pytest.mark.emulated
@each_dtype()
def test_every_operation_is_correctly_rounded_at_the_edges_of_the_type(tier, dtype):
    """So integers saturate, int32 keeps its low bits, and NaN survives max and min from either side."""
    a, b = every_pair(np.concatenate([edge_values(dtype), values(Dice(0), 9, dtype)]))
    for op in OPERATIONS:
        if op != "div" or dtype != np.int32:  # its operands do not fit the float32 that divides them
            same = assert_same if op in ("max", "min") or is_integer(dtype) else assert_identical
            same(lw.binary(op, a, b), ref.store(ref.binary(op, a, b), default_type(op, dtype, dtype)))


@pytest.mark.parametrize("op", [op for op in OPERATIONS if op != "div"])
@each_dtype(INTEGERS, "left")
def test_integers_of_mixed_types_are_exact(tier, op, left):
    for right in INTEGERS:
        a, b = edge_values(left).repeat(9)[:, None], np.tile(edge_values(right), 9)
        assert_same(lw.binary(op, a, b), ref.store(ref.binary(op, a, b), default_type(op, left, right)))


@pytest.mark.parametrize("op", [op for op in OPERATIONS if op != "div"])
def test_int32_is_exact_beyond_24_bits(tier, op):
    a = np.random.default_rng(0).integers(-(2**31), 2**31, 3001).astype(np.int32)
    for b in a[::-1].copy(), -(a // 64 * 64), a ^ 1, a % 3 - 1, 16_777_217, np.int32(-2_000_000_001), 1:
        assert_same(lw.binary(op, a, b), ref.store(ref.binary(op, a, b), default_type(op, a.dtype, a.dtype)))


@pytest.mark.parametrize("op", COMPARISONS)
def test_int32_compares_exactly_with_float32(tier, op):
    a, b = lanes([2**24 + 1, 2**24, 2**31 - 1, -(2**24) - 1], np.int32), lanes([2**24, 2**24, 2**31, -(2**24)])
    assert_same(lw.binary(op, a, b), ref.binary(op, a, b).astype(bool))


@each_dtype(FLOATS)
@pytest.mark.parametrize("op", OPERATIONS)
def test_special_numbers_and_arrays_of_them_give_the_same(tier, op, dtype):
    x = lanes(edge_values(dtype), dtype)
    for number in 0, 0.0, -0.0, 1, -2.0, np.inf, -np.inf, np.nan:
        array = np.full(x.shape, number, dtype)
        assert_identical(lw.binary(op, x, number), lw.binary(op, x, array))
        assert_identical(lw.binary(op, number, x), lw.binary(op, array, x))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_every_quotient_of_bytes_rounds_as_true_division_does(tier, dtype):
    a, b = every_pair(np.arange(256).astype(dtype))
    assert_same(lw.binary("div", a, b, dtype=dtype), ref.store(ref.binary("div", a, b), dtype))
    for divisor in 14, 26, 30:
        assert_same(lw.binary("div", a, divisor, dtype=dtype), ref.store(ref.binary("div", a, divisor), dtype))


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantised_add_with_relu(tier, dtype):
    """The scales are binary fractions, so that every step is exact and even ties must be right."""
    a, b = every_pair(np.arange(0, 256, 3).astype(dtype))
    keywords = {"scales": (0.75, 0.375), "zero_points": (5, 100)}
    got = lw.binary("add", a, b, **keywords, post_ops=[ops.relu(), ops.quantize(2, 3)], dtype=dtype)
    assert_same(
        got, ref.store(ref.eltwise(ref.binary("add", a, b, **keywords), [("relu",), ("quantize", 2, 3)]), dtype)
    )


@each_dtype()
def test_transposed_source_longer_than_a_tile(tier, dtype):
    a, b = values(Dice(0), (1500, 3), dtype).T, values(Dice(1), (3, 1500), dtype)
    got = lw.binary("min", a, b, post_ops=[ops.neg()], out=np.empty(b.shape, np.float32))
    assert_same(got, -np.minimum(a, b).astype(np.float32))


@each_dtype(DTYPES, "left")
def test_default_type(left):
    for right in DTYPES:
        a, b = np.ones(3, left), np.ones(3, right)
        for op in "add", "div", "lt":
            assert lw.binary(op, a, b).dtype == default_type(op, left, right)
        assert lw.select(np.ones(3, bool), a, b).dtype == common_type(left, right)


@each_dtype()
@pytest.mark.parametrize("other", [2, np.int64(2), [2, 2, 2], np.full(3, 2, np.int64)], ids=repr)
def test_whole_numbers_never_widen_a_result(tier, dtype, other):
    x = np.array([1, 2, 3], dtype)
    assert_same(lw.binary("mul", x, other), np.array([2, 4, 6], dtype))
    assert_same(lw.select(np.array([True, False, True]), x, other), np.array([1, 2, 3], dtype))


@each_dtype(FLOATS)
@pytest.mark.parametrize("other", [0.5, np.float64(0.5), [0.5] * 3, np.full(3, 0.5), np.array(0.5)], ids=repr)
def test_float64_never_widens_a_result(tier, dtype, other):
    assert_same(lw.binary("mul", np.array([1, 2, 3], dtype), other), np.array([0.5, 1, 1.5], dtype))


@each_dtype(INTEGERS)
@pytest.mark.parametrize("op", ["add", "sub", "mul", "max", "min", "lt", "eq"])
def test_a_number_outside_the_type_does_not_wrap(tier, dtype, op):
    x = lanes(edge_values(dtype), dtype)
    for number in -1, -200, 256, 300, 70_000, 2**31, -(2**32) + 5:
        assert_same(lw.binary(op, x, number), ref.store(ref.binary(op, x, number), default_type(op, dtype, dtype)))


def test_a_fraction_is_not_truncated_to_an_integer_source(tier):
    x = lanes([0, 1, 2, 255], np.uint8)
    assert_same(lw.binary("gt", x, 1.5), x > 1.5)
    assert_same(lw.binary("mul", x, 0.5, dtype=np.uint8), lanes([0, 0, 1, 128], np.uint8))


def test_a_number_is_not_rounded_to_a_narrow_float_source(tier):
    for dtype in np.float16, *BFLOAT16:
        x = lanes([2.0**-10, 2.0**-12], dtype)
        assert_same(lw.binary("mul", x, 2**20), lanes([1024, 256], dtype))
        assert_same(
            lw.binary("add", x, 1 + 2.0**-20, dtype=np.float32), x.astype(np.float32) + np.float32(1 + 2.0**-20)
        )


def test_a_number_may_come_first(tier):
    x = lanes([1, 2, 4], np.float16)
    assert_same(lw.binary("sub", 1, x), 1 - x)
    assert_same(lw.select(x > 1, 0, x), np.where(x > 1, np.float16(0), x))


def test_arrays_without_axes(tier):
    assert_same(lw.binary("add", np.array(2, np.float32), np.array(3, np.float32)), np.array(5, np.float32))


@each_dtype([*DTYPES, BOOL])
def test_select_only_moves_values(tier, dtype):
    a, b = every_pair(np.resize([True, False], 9) if dtype == BOOL else edge_values(dtype))
    condition = np.arange(a.size) % 3 == 0
    assert_identical(lw.select(condition, a, b), np.where(condition, a, b))


def test_masks_compare(tier):
    a, b = every_pair(np.resize([True, False], 9))
    assert_same(lw.binary("ne", a, b), a != b)


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("scales", [(0.5, 0.25), (1, -0.75), (-3, 1.5), (2**21, 0.5), (0, 0.5)])
@pytest.mark.parametrize("relu", [False, True])
def test_scaled_sum_of_every_pair_of_bytes(tier, dtype, scales, relu):
    """These scales leave float32 nothing to round where it matters, so ties must go to even."""
    a, b = np.indices((256, 256)).reshape(2, -1)[:, 5:].astype(dtype)
    limits = np.iinfo(dtype)
    want = np.rint(scales[0] * a.astype(float) + scales[1] * b.astype(float)).clip(
        0 if relu else limits.min, limits.max
    )
    options = {"scales": scales, "post_ops": [ops.relu()] * relu}
    assert_same(lw.binary("add", a, b, dtype=dtype, **options), want.astype(dtype))
    for length in (4096, 4091):
        inout = a[-length:].copy()
        assert_same(lw.binary("add", inout, b[-length:], out=inout, **options), want[-length:].astype(dtype))


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("shape", "along"),
    [((2, 600, 3, 3), (1, 600, 1, 1)), ((2, 5, 7, 9), (2, 5, 1, 1)), ((57, 19, 3), (1, 3)), ((5, 9, 116), (1, 116))],
)
def test_scale_and_shift_by_channel(tier, dtype, shape, along):
    rng = np.random.default_rng(0)
    x, factors, terms = (rng.integers(-20, 20, each).astype(dtype) for each in (shape, along, along))
    assert_same(lw.binary("mul", factors, x), x * factors)
    assert_same(lw.binary("sub", x, terms), x - terms)
    assert_same(lw.binary("sub", terms, x), terms - x)
    assert_same(lw.eltwise(x, [ops.mul(0.5), ops.sub(terms)]), x / 2 - terms)
    want = np.maximum(x * factors + terms, 0)
    assert_same(lw.eltwise(x, [ops.mul(factors), ops.add(terms), ops.relu()], out=x), want)
