"""`matmul`: every shape that NumPy's takes, in every type."""

import numpy as np
import pytest

import lanewise as lw
from support.arrays import DTYPES, FLOATS, assert_same, each_dtype, source, values
from support.bounds import Bounds, assert_within
from support.calls import check_call
from support.dice import random_problems
from support.products import AROUND_PANELS, FEW, assert_exact, draw_matmul, product_bounds, whole_numbers


def check_matmul(dice, dtype):
    first, *others = draw_matmul(dice)
    arrays = [source(dice, first, dtype, special=True)]
    for shape in others[: dice.pick(1, 2)]:
        other_type = dice.pick(np.float32, dtype, dtype, dice.choice([*DTYPES, np.float64]))
        arrays.append(source(dice, shape, other_type, special=dice.chance(0.3)))
    want = product_bounds("matmul", arrays, {}, first[-1])
    arrays = [lw.constant(array) if dice.chance(0.5 if i else 0.1) else array for i, array in enumerate(arrays)]
    check_call(dice, lw.matmul, arrays, {}, want, dtype, steps=None if want.shape else ())


@pytest.mark.emulated
@each_dtype(FLOATS)
@random_problems
def test_random_products(tier, dtype, dice):
    for _ in range(4 if dtype == np.float32 else 1):
        check_matmul(dice, dtype)


@pytest.mark.slow
@each_dtype(FLOATS)
@random_problems
def test_random_products_of_many_tiles(tier, dtype, dice):
    dice.budget *= 20
    check_matmul(dice, dtype)


@pytest.mark.peers
@each_dtype(FLOATS)
@random_problems
def test_agrees_with_torch(tier, dtype, dice):
    import torch

    arrays = [source(dice, shape, dtype) for shape in draw_matmul(dice)]
    a, b, bias = (torch.tensor(array.astype(np.float64, "C")) for array in arrays)
    limits = product_bounds("matmul", arrays, {}, a.shape[-1])
    assert_within(lw.matmul(*arrays), Bounds.around((a @ b + bias).numpy(), (limits.high - limits.low) / 2))


@pytest.mark.emulated
def test_rows_depths_and_columns_around_every_tile(tier):
    for turn, columns in enumerate((*FEW, *AROUND_PANELS, 255, 256, 257)):
        for rows, depth in (1, 1 + turn * 3 % 37), (2 + turn, 1 + turn * 5 % 19):
            a, b = whole_numbers((rows, depth)), whole_numbers((depth, columns), 1)
            assert_exact("matmul", a, b, whole_numbers(columns, 2))


@pytest.mark.parametrize("rows", [1, 15])
@pytest.mark.parametrize("depth", [255, 256, 257, 512, 513, 1025, 4100, 20_011])
def test_depths_around_every_block(tier, rows, depth):
    assert_exact("matmul", whole_numbers((rows, depth)), whole_numbers((depth, 35), 1), whole_numbers(35, 2))


@pytest.mark.parametrize(("rows", "depth", "columns"), [(9001, 5, 3), (3, 5, 9001), (1, 70, 4100), (301, 600, 270)])
def test_more_than_fits_a_cache_along_each_axis(tier, rows, depth, columns):
    a, b = whole_numbers((rows, depth)), whole_numbers((depth, columns), 1)
    assert_exact("matmul", a, b, whole_numbers(columns, 2))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5,), (5,)),
        ((5,), (5, 3)),
        ((4, 5), (5,)),
        ((5,), (2, 3, 5, 4)),
        ((2, 3, 4, 5), (5,)),
        ((2, 4, 5), (5, 3)),
        ((4, 5), (2, 5, 3)),
        ((2, 1, 4, 5), (3, 5, 6)),
        ((2, 1, 3, 1, 2, 1, 4, 5), (2, 1, 2, 1, 3, 5, 2)),
        ((7, 1, 5), (7, 5, 1)),
        ((4, 1), (1, 3)),
        ((4, 0), (0, 3)),
        ((0,), (0,)),
        ((0, 5), (5, 3)),
        ((4, 5), (5, 0)),
        ((0, 4, 5), (1, 5, 3)),
        ((4, 5), (0, 5, 3)),
    ],
    ids=str,
)
def test_broadcasts_as_numpy(tier, a, b):
    a, b = whole_numbers(a), whole_numbers(b, 1)
    want = np.asarray(a @ b)
    for given in b, lw.constant(b):
        assert_same(lw.matmul(a, given), want)
        assert_same(lw.matmul(a, given, out=np.full(want.shape, np.nan, np.float32)), want)
    assert_exact("matmul", a, b, whole_numbers(want.shape[-1:], 2))


@pytest.mark.parametrize(
    "shape", [(), (1,), (19,), (1, 19), (7, 1), (7, 19), (2, 1, 1), (2, 1, 19), (2, 7, 19)], ids=str
)
@pytest.mark.parametrize("batch", [(), (2,)], ids=["shared", "batched"])
def test_bias_broadcasts_against_the_result(tier, shape, batch):
    assert_exact("matmul", whole_numbers((2, 7, 5)), whole_numbers((*batch, 5, 19), 1), whole_numbers(shape, 2) + 9)


def test_bias_may_be_a_number_or_a_list():
    a, b = whole_numbers((7, 5)), whole_numbers((5, 2), 1)
    for bias in 3, 0, 1, -0.5, np.float32(2), [1, -2]:
        assert_exact("matmul", a, b, bias)


@pytest.mark.parametrize(("order", "implementation"), [("C", "single_row"), ("F", "dots")])
def test_a_few_rows_read_an_array_where_it_lies(tier, order, implementation):
    a, b = whole_numbers((2, 3, 70)), np.asarray(whole_numbers((70, 1100), 1), order=order)
    assert lw.plan(lw.matmul, a[0], b).implementation.endswith(implementation)
    for rows in a[0], a[:, 0], a[0, :2]:
        assert_exact("matmul", rows, b, whole_numbers((len(rows), 1100), 2))


def test_transposed_operands(tier):
    """As a linear layer holds its weights, and as attention multiplies the heads of one array."""
    x, weights, heads = whole_numbers((9, 40)), whole_numbers((35, 40), 1), whole_numbers((2, 9, 3, 4, 8), 2)
    assert_same(lw.matmul(x, lw.constant(weights).T), x @ weights.T)
    assert_exact("matmul", x, weights.T)
    assert_exact("matmul", x.T, x)
    assert_exact("matmul", heads[:, :, 0].transpose(0, 2, 1, 3), heads[:, :, 1].transpose(0, 2, 3, 1))


@random_problems
def test_other_types_are_read_as_float32(dice):
    first, second, _ = draw_matmul(dice)
    a, b = source(dice, first, dice.pick("u1", "i1", "i2", "u2", "i4", "f8", "?")), values(dice, second, np.int8)
    got = lw.matmul(a, b, dtype=np.float32)
    assert got.dtype == np.float32
    assert_within(got, product_bounds("matmul", [a, b], {}, first[-1]))
