"""What `lanewise.fuse` cannot trace, or be given, says so."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.fusing import F32, sample


def add_in_place(x):
    x += 1
    return x


def assign(x):
    y = x * 2
    y[0] = 1
    return y


def write_through_a_view(x):
    y = x * 2
    part = y[:1]
    part += 1
    return y


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "branched on"),
        (lambda x: max(x[0], 0), "branched on"),
        (lambda x: float(x[0]), "used as a number"),
        (lambda x: lw.weighted_sum([x] * 4, x), "used as a number or an option"),
        (lambda x: np.ascontiguousarray(x), r"x\.copy\(\)"),
        (lambda x: x.tobytes(), "no attribute 'tobytes'"),
        (lambda x: x[x > 0], "np.where"),
        (lambda x: np.nonzero(x), "depends on the elements"),
        (lambda x: np.allclose(x, 0), "returns bool"),
        (lambda x: lw.eltwise(x, [ops.relu()], out=np.zeros(4, F32)), "captured array"),
        (lambda x: object(), "must return arrays"),
        (lambda x: f"at most {x.max()}", "in a text"),
        (lambda x: x * np.eye(4).view(np.matrix), "matrix product"),
        (add_in_place, "writing into an argument"),
        (assign, "assigning"),
        (write_through_a_view, "changed in place"),
    ],
)
def test_what_cannot_be_traced_says_so(function, message):
    with pytest.raises(TypeError, match=message):
        lw.fuse(function)(sample(4))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda x: float(x[0]),
        lambda x: bool(x.any()),
        np.asarray,
        lambda x: x.strides,
        lambda x: x.tobytes(),
        lambda x: x[x > 0],
        lambda x: np.allclose(x, 0),
        add_in_place,
        assign,
        lambda x: write_through_a_view(x) + 1,
    ],
)
def test_a_refusal_that_the_function_catches_is_still_raised(attempt):
    def function(x):
        try:
            attempt(x)
        except Exception:
            return -x
        return x

    with pytest.raises(TypeError, match="caught this error"):
        lw.fuse(function)(sample(4))


def test_bad_arguments():
    with pytest.raises(TypeError, match="callable"):
        lw.fuse(3)
    with pytest.raises(TypeError, match="argument 1 must be an array"):
        lw.fuse(lambda x, options: x)(sample(2), {1, 2})
    with pytest.raises(TypeError, match="masked array"):
        lw.fuse(np.negative)(np.ma.masked_array(sample(2)))
    with pytest.raises(ValueError, match=r"add: the shapes \(2,\) and \(3,\)"):
        lw.fuse(np.add)(sample(2), sample(3))
    kept = []
    lw.fuse(kept.append)(sample(2))
    with pytest.raises(ValueError, match="outside the graph"):
        kept[0] + 1


def test_a_long_array_as_an_option_is_refused_by_its_name():
    traced = lw.Graph().input((8, 8), np.float32)
    with pytest.raises((TypeError, ValueError), match="kernel"):
        lw.max_pool(traced, np.ones(99), layout="hw")
