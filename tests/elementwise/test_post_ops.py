"""Post-ops, alone and in chains, through `eltwise`. Each primitive's own tests put random chains behind it."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support import bounds
from support.arrays import (
    BOOL,
    FLOATS,
    INF,
    INTEGERS,
    NAN,
    assert_identical,
    assert_same,
    each_dtype,
    edge_values,
    lanes,
    source,
)
from support.bounds import COMPARISONS, Bounds, assert_within
from support.calls import check_call
from support.chains import BINARY, COMMON, NAMES, UNARY
from support.dice import random_problems
from support.forms import draw_form, draw_shape

# Where exponentials overflow, underflow or turn subnormal, and where naive formulas cancel.
LANDMARKS = [1e-30, 1e-8, 1e-3, 0.5, 1.5, 2.5, 3, 5.5, 9.1, 12, 17, 20, 44.5, 87.25, 87.5, 88.5, 88.8, 89, 95, 103.9]
LANDMARKS += [120, 300, 500, 2**22 + 0.5, 2**23 + 1, 2**31, 1e13, 1e20, 1e30]
HARD_INPUTS = lanes([*edge_values(np.float32), *LANDMARKS, *(-value for value in LANDMARKS)])


def check_eltwise(dice, dtype, steps=None):
    form = draw_form(dice) if dice.chance(0.5) else None
    x = source(dice, form.shape if form else draw_shape(dice), dtype, special=True)
    check_call(dice, lw.eltwise, [x], form.keywords if form else {}, Bounds.around(x), dtype, form=form, steps=steps)


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_chains(tier, dtype, dice):
    for _ in range(2):
        check_eltwise(dice, dtype)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in UNARY])
@random_problems
def test_every_kind_of_operand(tier, name, dice):
    check_eltwise(dice, np.dtype(np.float32), [name])


@random_problems
def test_longest_chain(tier, dice):
    dice.budget = min(dice.budget, 6000)
    check_eltwise(dice, np.dtype(np.float32), dice.choices([*COMMON, "tanh", "abs", "_save", "max"], k=32))


@pytest.mark.emulated
@pytest.mark.parametrize("name", UNARY)
def test_unary_over_the_whole_range(tier, name):
    x = np.concatenate([np.linspace(-12, 12, 480, dtype=np.float32), HARD_INPUTS])
    for arguments in UNARY[name]:
        got = lw.eltwise(x, [getattr(ops, name)(*arguments)])
        assert_within(got, bounds.after(Bounds.around(x), name, *arguments))


@pytest.mark.parametrize("name", ["abs", "neg", "square", "sqrt", "round", "tanh", "leaky_relu"])
def test_sign_of_zero_is_numpys(tier, name):
    x = lanes([0.0, -0.0])
    assert_identical(lw.eltwise(x, [getattr(ops, name)()]), ref.eltwise(x, [(name,)]).astype(np.float32))


def test_round_goes_to_even_and_keeps_the_sign(tier):
    x = lanes([-0.25, -0.5, 0.5, 0.49999997, 1.5, 2.5, -3.5, 8388607.5, 8388609, 3e9, -1e30, INF, NAN])
    assert_identical(lw.eltwise(x, [ops.round()]), np.rint(x))


@pytest.mark.parametrize(
    ("name", "at_minus_infinity", "at_infinity"),
    [
        *((name, 0, INF) for name in ("exp", "relu", "silu", "gelu", "softplus", "mish", "hard_swish")),
        *((name, 0, 1) for name in ("sigmoid", "hard_sigmoid")),
        ("tanh", -1, 1),
        ("elu", -1, INF),
        ("log", NAN, INF),
    ],
)
def test_activations_give_their_limits(tier, name, at_minus_infinity, at_infinity):
    for arguments in [(), ("tanh",)] if name == "gelu" else [()]:
        got = lw.eltwise(lanes([-INF, INF, NAN]), [getattr(ops, name)(*arguments)])
        assert_same(got, lanes([at_minus_infinity, at_infinity, NAN]))


@pytest.mark.parametrize("name", ["leaky_relu", "clip", "gelu", "elu", "softplus", "hard_sigmoid"])
def test_default_arguments(tier, name):
    x = np.linspace(-5, 5, 101, dtype=np.float32)
    want = ref.eltwise(x, [(name,)])
    np.testing.assert_allclose(lw.eltwise(x, [getattr(ops, name)()]), want, rtol=1e-6, atol=5e-7)


@pytest.mark.emulated
@pytest.mark.parametrize("name", BINARY)
def test_binary_post_ops_on_every_pair_of_edge_values(tier, name):
    edges = np.append(edge_values(np.float32), np.float32([3, -0.1, 7e-20]))
    x, b = (np.tile(grid.ravel(), 3) for grid in np.meshgrid(edges, edges))
    same = assert_same if name in ("max", "min") else assert_identical
    same(lw.eltwise(x, [getattr(ops, name)(b)]), ref.store(ref.eltwise(x, [(name, b)]), np.float32))
    for scalar in NAN, INF, -INF, 0.0, -0.0, 4.0:
        got = lw.eltwise(x, [getattr(ops, name)(scalar)])
        same(got, ref.store(ref.eltwise(x, [(name, scalar)]), np.float32))


# Powers of two, whose reciprocals are exact; an int and a float, since calls are compiled apart for them.
SPECIAL_NUMBERS = [0, 0.0, -0.0, 1, 1.0, -1, 0.25, -2.0, 4, 2.0**-149, 2.0**127, INF, -INF, NAN]


def forms_of(number, shape):
    """The number, and arrays of it that are read for each row, as a period and in full."""
    shapes = [(shape[0], 1), (1, shape[1]), shape]
    return [number, *(np.full(own, number, np.float32) for own in shapes)]


@pytest.mark.emulated
@each_dtype(FLOATS[:2])
def test_prelu_is_the_same_for_a_number_and_an_array(tier, dtype):
    x = np.resize(edge_values(dtype), (2, 333))
    for slope in SPECIAL_NUMBERS:
        want = ref.store(ref.eltwise(x, [("prelu", slope)]), dtype)
        for step in ops.leaky_relu(slope), *map(ops.prelu, forms_of(slope, x.shape)):
            assert_identical(lw.eltwise(x, [step]), want)


STEPS_OF_ONE_OPERAND = {
    **{name: getattr(ops, name) for name in BINARY},
    "clip low": lambda b: ops.clip(b, None),
    "clip high": lambda b: ops.clip(None, b),
    "linear scale": lambda b: ops.linear(b, -0.0),
    "linear shift": lambda b: ops.linear(1, b),
    "quantize scale": ops.quantize,
    "quantize zero point": lambda b: ops.quantize(2, b),
    "dequantize scale": ops.dequantize,
    "dequantize zero point": lambda b: ops.dequantize(2, b),
    "select other": lambda b: ops.select(np.array([[True], [False]]), b),
    "select condition": lambda b: ops.select(b, 7),
}


@pytest.mark.parametrize("name", STEPS_OF_ONE_OPERAND)
def test_special_numbers_and_arrays_of_them_give_the_same(tier, name):
    x = np.resize(edge_values(np.float32), (2, 333))
    for number in SPECIAL_NUMBERS:
        for dtype in [np.float32, np.int8] if name.startswith("quantize") else [np.float32]:
            steps = map(STEPS_OF_ONE_OPERAND[name], forms_of(number, x.shape))
            want, *others = (lw.eltwise(x, [step], dtype=dtype) for step in steps)
            assert_identical(np.stack(others), np.stack([want] * len(others)))


@each_dtype(FLOATS)
@pytest.mark.parametrize("step", [("relu",), ("clip", -1, 2), ("clip", None, 2), ("max", 1), ("min", 1)], ids=str)
def test_nan_survives_clamps_wherever_they_stand_in_a_chain(tier, dtype, step):
    x = lanes([NAN, -3, 4, -NAN, 0.5], dtype)
    for steps in [step], [("mul", 2), step], [step, ("add", 1)], [("linear", 2, 1), step, step]:
        got = lw.eltwise(x, [getattr(ops, name)(*arguments) for name, *arguments in steps])
        assert_same(got, ref.store(ref.eltwise(x, steps), dtype))


@pytest.mark.emulated
@each_dtype(INTEGERS)
def test_quantize_rounds_before_adding_the_zero_point(tier, dtype):
    """Every tie, for divisors whose reciprocals are inexact too."""
    for scale, zero_point in (2, 11), (14, 0), (26, 7), (30, 100), (0.75, 1):
        x = np.append(np.arange(-601, 601) * scale / 2, [NAN, INF, -INF, 1e20, -1e20]).astype(np.float32)
        want = ref.store(ref.eltwise(x, [("quantize", scale, zero_point)]), dtype)
        assert_same(lw.eltwise(x, [ops.quantize(scale, zero_point)], dtype=dtype), want)
        per_row = ops.quantize([scale] * 3, [zero_point] * 3, axis=0)
        assert_same(lw.eltwise(np.tile(x, (3, 1)), [per_row], dtype=dtype), np.tile(want, (3, 1)))


@pytest.mark.parametrize("divisor", [3, 7, 14, 26, 30, 41, 255])
def test_division_is_true_wherever_a_tie_would_show(tier, divisor):
    halves = np.arange(-500, 500, dtype=np.float32) / 2
    x = halves * divisor
    for step in ops.div(divisor), ops.div(np.array([divisor])):
        assert_same(lw.eltwise(x, [step], dtype=np.int16), np.rint(halves).astype(np.int16))
        assert_same(lw.eltwise(x, [step, ops.round()]), np.rint(halves))
        assert_same(lw.eltwise(x, [step, ops.quantize(1)]), np.rint(halves))
        assert lw.eltwise(x, [step, ops.eq(halves)], dtype=bool).all()


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparisons_give_zero_or_one_or_a_mask(tier, name):
    x = lanes([1, 2, 3, NAN])
    want = ref.eltwise(x, [(name, 2)])
    assert_identical(lw.eltwise(x, [getattr(ops, name)(2)]), want.astype(np.float32))
    assert_same(lw.eltwise(x, [getattr(ops, name)(2)], dtype=bool).view(np.uint8), want.astype(np.uint8))


def test_select_does_not_let_the_other_side_leak(tier):
    step = ops.select(lanes([True, False, False], BOOL), lanes([NAN, 5, -INF]))
    assert_same(lw.eltwise(lanes([1, NAN, INF]), [step]), lanes([1, 5, -INF]))


@pytest.mark.parametrize(
    "shape", [np.where(kept, (2, 3, 4, 5), 1).tolist() for kept in np.ndindex(2, 2, 2, 2)], ids=str
)
def test_operand_advances_along_exactly_its_own_axes(tier, shape):
    x = np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5)
    b = 1000 * np.arange(1, 1 + np.prod(shape), dtype=np.float32).reshape(shape)
    step = [ops.add(b)]
    assert_same(lw.eltwise(np.asfortranarray(x), step), x + b)
    assert_same(lw.binary("mul", x, 2, post_ops=step), 2 * x + b)
    for layout in "nchw", "nhwc":
        assert_same(lw.max_pool(x, 1, layout=layout, post_ops=step), x + b)


def test_bare_vector_lies_along_a_last_axis_of_channels(tier):
    x, bias = np.zeros((3, 3, 3), np.float32), [1, 2, 3]
    assert_same(lw.eltwise(x, [ops.add(bias)], layout="hwc"), x + np.float32(bias))
    assert_same(lw.reorder(x, layout="chw", out_layout="hwc", post_ops=[ops.add(bias)]), x + np.float32(bias))
    assert_same(lw.eltwise(x[0, 0], [ops.add(bias)]), np.float32(bias))
    assert_same(lw.eltwise(x, [ops.add([4])]), x + 4)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64, np.int64])
@pytest.mark.parametrize("shape", [(1,), (3,), (40, 1), (40, 3)])
def test_operand_arrays_are_read_at_each_call(tier, dtype, shape):
    x, b = np.ones((40, 3), np.float32), np.ones(shape, dtype)
    chain = [ops.mul(b), ops.add(b)]
    plan = lw.plan(lw.eltwise, x, chain, layout="wc")
    for value in 2, 5:
        b[...] = value
        assert_same(lw.eltwise(x, chain, layout="wc"), x * 2 * value)
        assert_same(plan(x), x * 2 * value)


def test_calls_that_differ_only_in_a_scalar_are_told_apart(tier):
    x = lanes([1, -2])
    for scalar in 1, 2, 2.5, True, 0.0, -0.0, np.float32(3):
        assert_identical(lw.eltwise(x, [ops.mul(scalar)]), x * np.float32(scalar))
        assert_identical(lw.binary("mul", x, scalar), x * np.float32(scalar))


@each_dtype(FLOATS[1:])
def test_intermediates_stay_float32(tier, dtype):
    x = lanes([1, 2, 3], dtype)
    assert_same(lw.eltwise(x, [ops.add(2**17), ops.abs(), ops.sub(2**17)]), x)


@each_dtype()
def test_accumulate_adds_what_out_held(tier, dtype):
    out = lanes([10, 20, 30], dtype)
    lw.eltwise(lanes([1, -50, 3]), [ops.accumulate(), ops.relu(), ops.accumulate(0.5)], out=out)
    assert_same(out, lanes([16, 10, 48], dtype))


@pytest.mark.emulated
@pytest.mark.parametrize("slot", [0, 7])
def test_a_step_reads_a_saved_value(tier, slot):
    x = np.linspace(-8, 8, 9001, dtype=np.float32)
    got = lw.eltwise(x, [ops._save(slot), ops.sigmoid(), ops.mul(ops._Saved(slot))])
    assert_within(got, bounds.after(bounds.after(Bounds.around(x), "sigmoid"), "mul", x))


def test_saved_values_are_kept_apart(tier):
    x = np.arange(9001, dtype=np.float32)
    saves = [step for slot in range(8) for step in (ops._save(slot), ops.add(1))]
    reads = [ops.sub(ops._Saved(slot)) if slot % 2 else ops.add(ops._Saved(slot)) for slot in range(8)]
    assert_same(lw.eltwise(x, saves + reads), x + 4)


@pytest.mark.parametrize("number", [np.float32(-3), -3.0, -3])
def test_a_number_alone_is_a_float32_source(number):
    assert_same(lw.eltwise(number, [ops.abs()]), np.array(3, np.float32))
