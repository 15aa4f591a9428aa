"""A fused function follows the arrays that it captures."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import assert_same
from support.fusing import F32, counted, sample


@pytest.mark.parametrize("length", [3, 5000])
def test_captured_arrays_are_read_at_each_call_and_scalars_are_frozen(length):
    x, weights, scale = sample(length, 2), np.ones(length, F32), F32(2)
    fused, traces = counted(lambda x: lw.eltwise(x * weights[:, None], [ops.add(weights, axis=0)]) * scale)
    fused(x)
    weights += 1
    scale = F32(5)
    assert_same(fused(x), (x * 2 + 2) * 2)
    assert len(traces) == 1


@pytest.mark.parametrize("length", [2, 5000])
def test_what_is_computed_from_captured_arrays_follows_them(length):
    x, std = sample(length), np.ones(length, F32)
    functions = [lambda x: x * (1 / std), lambda x: x / std.max(), lambda x: x * std + 2 * std]
    functions += [lambda x: lw.weighted_sum([x, x], std)] * (length == 2)
    for function in functions:
        fused = lw.fuse(function)
        fused(x)
        std *= 2
        assert_same(fused(x), function(x))


def test_a_name_bound_to_another_array_is_followed():
    x, bias, state = sample(3), np.zeros(3, F32), {"scale": np.ones(3, F32)}
    fused = lw.fuse(lambda x: x * state["scale"] + bias)
    fused(x)
    bias = np.ones((2, 3), F32)
    assert_same(fused(x), x + bias)
    state["scale"] = x
    assert_same(fused(x), x * x + bias)
