"""Writes in place mean under `fuse` what they mean in NumPy, or are refused."""

import collections
import operator

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import assert_same
from support.fusing import F32, sample

X = sample(3, 3)


def assert_as_plain(function, x=X):
    fused = lw.fuse(function)
    for _ in range(2):
        for got, want in zip(fused(x.copy()), function(x.copy()), strict=True):
            assert type(got) is type(want)
            assert_same(np.asarray(got), np.asarray(want))


@pytest.mark.parametrize("length", [3, 300_000])
@pytest.mark.parametrize(
    "use",
    [
        lambda x, w: x * w,
        lambda x, w: x * w[::-1],
        lambda x, w: x * np.broadcast_to(w, (2, len(w))),
        lambda x, w: x * memoryview(w),
        lambda x, w: lw.eltwise(x, [ops.add(w)]),
        lambda x, w: np.concatenate([x, w]),
        lambda x, w: x[w.astype(int)] + np.dot(x[:3], w[:3]),
    ],
)
@pytest.mark.parametrize(
    "change", [lambda w, alias: operator.imul(w, 2), lambda w, alias: alias.fill(0), lambda w, alias: w.put(-1, 2)]
)
def test_an_array_that_is_changed_after_its_use(length, use, change):
    def function(x):
        w = np.ones(length, F32)
        alias = w[:]
        before = use(x, w)
        change(w, alias)
        return before, use(x, w), w

    assert_as_plain(function, sample(length))


def test_a_captured_array_that_is_changed_and_put_back():
    w = np.ones(3, F32)

    def function(x):
        w[0] = 5
        y = x * w
        w[0] = 1
        return y, x * w

    assert_as_plain(function)


def test_a_bound_of_a_slice_that_is_changed_after_its_use():
    def function(x):
        start = np.array(0)
        first = x[start : start + 1]
        start += 1
        return first, x[start : start + 1]

    assert_as_plain(function)


def test_a_deque_that_is_changed_after_its_use():
    def function(x):
        taps = collections.deque([1.0, 2.0])
        y = np.convolve(x[0], taps)
        taps[0] = 9.0
        return [y]

    assert_as_plain(function)


@pytest.mark.parametrize("total", [np.cumsum, np.add.accumulate, lambda x, out: x[None].repeat(3, 0).sum(0, out=out)])
def test_a_sum_is_taken_in_the_wider_type_of_out(total):
    assert_as_plain(lambda x: [total(x, out=x.astype(F32))], np.full(3, 60000, np.float16))


def test_an_array_made_of_a_scalar_is_no_view_of_the_argument():
    for result in lw.fuse(lambda x: (x[0, 0][None], x[1, 1].reshape(1), x[2, 2][...]))(X):
        assert not np.shares_memory(result, X)


def through_a_callback(x):
    gain = [1]
    y = np.apply_along_axis(lambda row: row * gain[0], 0, x)
    gain[0] = 2
    return y


def through_a_view_of_a_constant(x):
    w = np.ones(3, F32)
    _, view = np.broadcast_arrays(x, w)
    w *= 2
    return x * view


ARGUMENT = X.copy()


def through_another_name(x):
    y = x * 2
    ARGUMENT[0] += 1
    return y


@pytest.mark.parametrize("function", [through_a_callback, through_a_view_of_a_constant, through_another_name])
def test_a_change_to_what_the_graph_reads_later_is_refused(function):
    with pytest.raises(TypeError, match="after the function returns"):
        lw.fuse(function)(ARGUMENT)


SCALARS = [
    lambda y: y.sum(),
    lambda y: y[1, 2],
    lambda y: y[1][2],
    lambda y: y[1, 2, ...] + 1,
    lambda y: y[1, 2, ...][()],
    lambda y: y[0] @ y[1],
    lambda y: y.ravel()[y.argmax()],
    lambda y: y.max().astype(np.float16),
    lambda y: y.max().copy().T.squeeze(),
    lambda y: y.max().clip(0, 3),
    lambda y: next(iter(y[0])),
]
WITHOUT_AXES = [
    lambda y: y.max()[...],
    lambda y: np.copy(y.max()),
    lambda y: np.where(y.max() > 0, y.min(), F32(1)),
    lambda y: y.sum(keepdims=True).reshape(()),
    lambda y: y[1, 2, ...].astype(np.float16),
    lambda y: np.zeros_like(y.max()),
]


@pytest.mark.parametrize("make", SCALARS + WITHOUT_AXES)
@pytest.mark.parametrize("update", [operator.iadd, operator.imul, operator.itruediv, operator.imod])
def test_an_augmented_assignment_rebinds_a_scalar_and_changes_an_array(make, update):
    def function(x):
        y = x * 2
        first = total = make(y)
        total = update(total, 4)
        return first, total, y, isinstance(first, np.ndarray), np.isscalar(first)

    assert_as_plain(function)


def test_a_scalar_is_a_copy_and_may_change_its_type():
    def function(x):
        y = x * 2
        corner, count = y[0, 0], (x > 3).sum()
        y += 1
        count /= 2
        return corner, count, y

    assert_as_plain(function)


@pytest.mark.parametrize("dtype", [np.float16, np.uint8])
def test_a_scalar_is_a_number_to_lanewise(dtype):
    def function(x):
        small, wide = x.astype(dtype), x.max() if dtype is np.float16 else x.astype(np.int32).max()
        return lw.binary("add", small, wide), lw.binary("max", wide, small), lw.select(x > 3, small, wide)

    assert_as_plain(function)


def as_graph(function):
    graph = lw.Graph()
    graph.output(function(graph.input(X.shape, F32)))
    return graph.compile()


VIEWS = [
    lambda y: y[1:],
    lambda y: y[y.argmax() // 3],
    lambda y: np.einsum("ij->ji", y),
    lambda y: np.einsum("ii->i", y),
    lambda y: np.transpose(a=y),
    lambda y: np.split(y, 3)[1],
    lambda y: np.real(y),
    lambda y: np.diff(y, 0),
    lambda y: np.atleast_2d(y + 1, y)[1],
    lambda y: np.meshgrid(y[0] + 1, y[1], copy=False, sparse=True)[1],
    lambda y: np.linalg.matrix_power(y, 1),
    lambda y: y.astype(F32, order="C", copy=False),
    as_graph(lambda y: y[::2]),
    *([np.matrix_transpose, np.linalg.matrix_transpose] if hasattr(np, "matrix_transpose") else []),
]


@pytest.mark.parametrize("view_of", VIEWS)
@pytest.mark.parametrize("written", [0, 1])
def test_a_write_to_one_side_of_a_view_is_not_lost_on_the_other(view_of, written):
    def function(x, read):
        y = x * 2
        sides = y, view_of(y)
        operator.iadd(sides[written], 1)
        return sides[read]

    assert_same(lw.fuse(function)(X, written), function(X, written))
    with pytest.raises(TypeError, match="changed in place"):
        lw.fuse(function)(X, 1 - written)


@pytest.mark.parametrize("view_of", VIEWS)
def test_a_write_through_a_view_of_an_argument_is_refused(view_of):
    with pytest.raises(TypeError, match="writing into an argument"):
        lw.fuse(lambda x: operator.iadd(view_of(x), 1))(X)


@pytest.mark.parametrize("copy_of", [np.copy, np.sort, lambda y: y[[0, 1]], lambda y: np.einsum("ij->i", y)])
def test_a_write_to_a_copy_leaves_the_original(copy_of):
    assert_as_plain(lambda x: (y := x * 2, operator.iadd(copy_of(y), 1)))


def test_rounding_integers_may_give_the_array_itself():
    def function(x):
        y = x.astype(np.int32)
        operator.iadd(np.round(y), 1)
        return y

    integers = np.ones(2, np.int32)
    if np.round(integers) is integers:  # as in older releases of NumPy
        with pytest.raises(TypeError, match="changed in place"):
            lw.fuse(function)(X)
    else:
        assert_same(lw.fuse(function)(X), function(X))


@pytest.mark.parametrize(
    "write",
    [
        lambda y: operator.iadd(np.broadcast_to(y, (2, 3, 3))[0], 1),
        lambda y: operator.iadd(np.diagonal(y), 1),
        lambda y: np.add(y[0, 0], 1, out=y.sum()),
    ],
)
def test_a_write_that_numpy_refuses_is_refused(write):
    with pytest.raises((TypeError, ValueError)):
        write(X * 2)
    with pytest.raises(TypeError, match="writable"):
        lw.fuse(lambda x: write(x * 2))(X)


@pytest.mark.parametrize("name", ["flat", "real", "shape", "dtype"])
def test_assigning_to_an_attribute_is_refused(name):
    with pytest.raises(AttributeError):
        lw.fuse(lambda x: setattr(x * 2, name, 9))(X)


def test_a_result_that_is_a_constant_is_the_callers_own():
    identity = as_graph(lambda y: y[::-1])
    ones, graph = np.ones((3, 3), F32), lw.Graph()
    graph.output(graph.input((3, 3), F32)[::-1], graph.input((3, 3), F32) + 1)
    both = graph.compile()
    fused = lw.fuse(lambda x: (ones, identity(ones), both(ones, x)[0]))
    for _ in range(2):
        for result in fused(X):
            assert_same(result, np.ones((3, 3), F32))
            result += 1
