"""What the functions of `lanewise.ops` take and return."""

import inspect

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import assert_same

X = np.arange(27, dtype=np.float32).reshape(3, 3, 3)


def test_every_op_that_takes_an_array_takes_an_axis():
    """The message for a bare 1-D operand says to pass one."""
    for name, function in inspect.getmembers(ops, inspect.isfunction):
        parameters = inspect.signature(function).parameters
        assert "axis" in parameters or all(p.annotation in (int, float, str) for p in parameters.values()), name


@pytest.mark.parametrize("wrap", [lambda function: function, lw.fuse])
@pytest.mark.parametrize(("low", "high"), [([1, 12, 20], [5, 15, 22]), (None, [5, 15, 22]), ([1, 12, 20], 21)])
def test_clip_along_an_axis(low, high, wrap):
    got = wrap(lambda x: lw.eltwise(x + 1, [ops.clip(low, high, axis="c")], layout="chw"))(X)
    assert_same(got, np.clip((X + 1).T, low, high).T.astype(np.float32))


@pytest.mark.parametrize(
    ("op", "text"),
    [
        (ops.clip(high=3), "clip(high=3)"),
        (ops.clip(0, X[0, 0], axis="C"), "clip(low=0, high=float32[3], axis='c')"),
        (ops.add(lw.Spec(3, "bfloat16")), "add(bfloat16[3])"),
        (ops.gelu("tanh"), "gelu('tanh')"),
    ],
)
def test_printing(op, text):
    assert repr(op) == text


def test_an_op_that_was_not_called_is_named():
    with pytest.raises(TypeError, match=r"got the function lanewise\.ops\.relu"):
        lw.eltwise(X, [ops.relu])
