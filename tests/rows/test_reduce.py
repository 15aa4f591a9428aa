"""`reduce`."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support.arrays import BOOL, DTYPES, INF, NAN, Target, assert_same, each_dtype, is_integer, source
from support.calls import check_call
from support.dice import random_problems
from support.labels import labels_of
from support.rows import draw_any_shape, draw_axis, reduction_bounds

WIDE = [np.dtype(name) for name in ("int32", "uint32", "int64", "uint64")]
OPERATIONS = ("sum", "mean", "max", "min", "argmax", "argmin")


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_values(tier, dtype, dice):
    for op in "sum", "mean", "max", "min":
        x = source(dice, draw_any_shape(dice), dtype, special=True)
        axis, keepdims = draw_axis(dice, x.ndim), dice.chance(0.5)
        want = reduction_bounds(op, x, axis, keepdims)
        options = {"steps": None if want.shape else (), "scaled": op in ("sum", "mean")}
        check_call(dice, lw.reduce, (op, x, axis), {"keepdims": keepdims}, want, dtype, **options)


@pytest.mark.emulated
@each_dtype([*DTYPES, BOOL, np.dtype("float64"), np.dtype("int64")])
@random_problems
def test_random_positions(tier, dtype, dice):
    for op in "argmax", "argmin":
        x = source(dice, draw_any_shape(dice), dtype, special=True)
        axis, keepdims = draw_axis(dice, x.ndim, may_be_several=False), dice.chance(0.5)
        want = np.asarray(getattr(np, op)(x if is_integer(dtype) else x.astype(np.float64), axis, keepdims=keepdims))
        assert_same(lw.reduce(op, x, axis, keepdims=keepdims), want)
        target = Target(dice, want.shape, dice.pick(np.int64, np.int32, np.uint16))
        lw.reduce(op, x, axis, keepdims=keepdims, out=target.array)
        np.testing.assert_array_equal(target.take(), want)


@pytest.mark.emulated
@pytest.mark.parametrize("shape", [(3, 40000), (40000, 9), (2, 300, 700), (70000, 2)], ids=str)
def test_rows_of_several_chunks(tier, shape):
    x = np.random.default_rng(0).integers(-100, 100, shape).astype(np.float32)
    axis = int(np.argmax(shape)) if len(shape) == 2 else 1
    np.moveaxis(x, axis, 0)[[-200, -2], 0] = NAN
    assert "chunks" in labels_of(lw.reduce, "sum", x, axis)[0]
    for op in OPERATIONS:
        np.testing.assert_array_equal(lw.reduce(op, x, axis), ref.reduce(op, x, axis).astype(np.float32))
    want = ref.reduce("mean", x, axis).astype(np.float32)
    assert_same(lw.reduce("mean", x, axis, post_ops=[ops.neg()]), -want)


def test_long_sums_stay_accurate(tier):
    x = np.broadcast_to(np.float32(0.1), (1 << 21, 8))
    for array, axis in (x, None), (x, 0), (x.copy(), 0), (x.copy(), None):
        np.testing.assert_allclose(lw.reduce("mean", array, axis), 0.1, rtol=1e-6)


@each_dtype([np.dtype(name) for name in ("bool", "uint8", "int8", "uint16", "int16", "int32")])
def test_sums_of_integers_are_exact(tier, dtype):
    most = 1 if dtype == BOOL else min(np.iinfo(dtype).max, 30001)
    x = np.full((2**31 // 30001 if most > 255 else 150001, 9), most, dtype)
    for array, axis in (x, 0), (x.T.copy(), 1):
        assert lw.reduce("sum", array, axis, dtype=np.int32).tolist() == [most * len(x)] * 9
    assert lw.reduce("sum", x, dtype=np.int16) == 32767


@each_dtype(WIDE)
def test_neighbouring_wide_integers_are_told_apart(tier, dtype):
    x = np.iinfo(dtype).max - np.array([[2, 1, 0, 0, 3], [0, 4, 4, 1, 2]], dtype)
    assert lw.reduce("argmax", x, 1).tolist() == [2, 0]
    assert lw.reduce("argmin", x, 1).tolist() == [4, 1]
    assert lw.plan(lw.reduce, "argmax", x, 1).implementation == "portable:wide"
    near = (x.astype(np.int64) % 8 + 2**30).astype(dtype)
    assert_same(lw.reduce("min", near, 0, dtype=np.int32), near.min(0).astype(np.int32))


def test_rows_of_infinities(tier):
    x = np.repeat(np.float32([[-INF], [INF]]), 70, 1)
    for array, axis in (x, 1), (np.tile(x.T, 8), 0):
        for op in OPERATIONS:
            np.testing.assert_array_equal(lw.reduce(op, array, axis), ref.reduce(op, array, axis))


def test_empty_arrays_and_numbers(tier):
    x = np.ones((3, 0), np.float32)
    assert lw.reduce("sum", x, 1, post_ops=[ops.add(2)]).tolist() == [2, 2, 2]
    assert np.isnan(lw.reduce("mean", x, 1)).all()
    assert lw.reduce("max", x, 0).shape == (0,)
    assert lw.reduce("max", np.array(3, np.uint8)) == 3
    assert lw.reduce("argmin", 2.5) == 0
    assert_same(lw.reduce("SUM", np.float32([1, 2]), ()), np.float32([1, 2]))


def test_a_result_lies_as_its_source_does():
    x = np.zeros((2, 5, 6, 7), np.float32).transpose(0, 3, 1, 2)
    assert lw.reduce("max", x, 2).transpose(0, 2, 1).flags.c_contiguous


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        (("prod",), {}, ValueError, "op must be one of"),
        (("sum", 2), {}, ValueError, "axis 2 is out of range"),
        (("max", (1, -1)), {}, ValueError, "twice"),
        (("max", "c"), {}, TypeError, "axis must be an integer"),
        (("sum",), {}, TypeError, "cannot hold a sum; pass dtype"),
        (("mean",), {}, TypeError, "cannot hold a mean; pass dtype"),
        (("argmax", (0, 1)), {}, TypeError, "takes one axis"),
        (("argmax",), {"post_ops": [ops.relu()]}, ValueError, "no post_ops"),
        (("argmax",), {"dtype": np.float32}, TypeError, "for indices"),
        (("argmax", 1), {"dtype": np.uint8}, ValueError, "uint8 cannot hold the indices of 257"),
        (("max",), {"dtype": np.int64}, TypeError, "dtype must be one of"),
        (("max",), {"keepdims": "yes"}, TypeError, "keepdims"),
    ],
)
def test_bad_arguments(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        lw.reduce(arguments[0], np.ones((2, 257), np.uint8), *arguments[1:], **keywords)


@pytest.mark.parametrize("op", OPERATIONS[2:])
def test_nothing_has_no_extreme(op):
    with pytest.raises(ValueError, match=f"has no {op}"):
        lw.reduce(op, np.ones((3, 0), np.float32), 1)
