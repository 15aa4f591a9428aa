"""The backward passes of pooling."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support import torch_peer
from support.arrays import DTYPES, FLOATS, NAN, assert_same, each_dtype, source, strided, values
from support.bounds import ROUNDOFF, Bounds, assert_within, sum_error
from support.calls import check_call
from support.dice import random_problems
from support.forms import draw_form
from support.windows import POOLINGS, draw_pooling

each_pooling = pytest.mark.parametrize("name", POOLINGS)


def forward(library, name, x, options, form):
    """The pooled values, the name of the backward pass, and its arguments after `grad` and its keywords."""
    if "max" in name:
        y, indices = getattr(library, name)(x, return_indices=True, **options, **form.keywords)
        return y, "max_pool_backward", [indices, x.shape], form.keywords
    window = {key: value for key, value in options.items() if key != "size"}
    y = getattr(library, name)(x, **options, **form.keywords)
    return y, f"{name}_backward", [x.shape], {**window, **form.keywords}


def gradient_error(backward, grad, arguments, keywords):
    return sum_error(getattr(ref, backward)(np.abs(grad.astype(np.float64)), *arguments, **keywords), 16)


@pytest.mark.emulated
@each_dtype(DTYPES)
@random_problems
def test_random_gradients(tier, dtype, dice):
    for name in dice.pick("max_pool", "max_pool", "adaptive_max_pool"), "avg_pool", "adaptive_avg_pool":
        form = draw_form(dice)
        options = draw_pooling(dice, name, form.spatial)
        y, backward, arguments, keywords = forward(ref, name, values(dice, form.shape, np.float32), options, form)
        if "max" in name:
            arguments[0] = strided(dice, arguments[0])
        grad = source(dice, y.shape, dtype, special=True)
        want = getattr(ref, backward)(grad, *arguments, **keywords)
        want = Bounds.around(want, gradient_error(backward, grad, arguments, keywords))
        check_call(dice, getattr(lw, backward), [grad, *arguments], keywords, want, dtype, form=form)


@each_pooling
@random_problems
def test_backward_is_the_adjoint_of_forward(tier, name, dice):
    form = draw_form(dice)
    x = dice.numpy.uniform(0, 1, form.shape).astype(np.float32)
    y, backward, arguments, keywords = forward(lw, name, x, draw_pooling(dice, name, form.spatial), form)
    grad = dice.numpy.uniform(0, 1, y.shape).astype(np.float32)
    gradient = getattr(lw, backward)(grad, *arguments, **keywords)
    left, right = np.sum(y.astype(np.float64) * grad), np.sum(x.astype(np.float64) * gradient)
    assert left == pytest.approx(right, rel=16 * ROUNDOFF)


@pytest.mark.peers
@each_pooling
@each_dtype(FLOATS)
@random_problems
def test_agrees_with_torch_autograd(tier, name, dtype, dice):
    form = draw_form(dice)
    x, options = values(dice, form.shape, dtype), draw_pooling(dice, name, form.spatial, for_torch=True)
    y, backward, arguments, keywords = forward(lw, name, x, options, form)
    grad = values(dice, y.shape, dtype)
    *_, want = torch_peer.pool(name, ref.to_planes(x, **form.keywords), options, ref.to_planes(grad, **form.keywords))
    want = Bounds.around(ref.from_planes(want, form.layout), gradient_error(backward, grad, arguments, keywords))
    assert_within(getattr(lw, backward)(grad, *arguments, **keywords), want)


@each_dtype(FLOATS)
@pytest.mark.parametrize("layout", ["wc", "cw"])
def test_gradients_that_meet_are_summed_before_rounding(tier, dtype, layout):
    """Adding one at a time in float16 stalls at 2048, and in bfloat16 at 256."""
    grad = ref.from_planes(np.ones((1, 9, 4096)), layout).astype(dtype, order="C")
    want = ref.from_planes(np.tile([0, 4096, 0], (1, 9, 1)), layout).astype(dtype)
    assert_same(lw.max_pool_backward(grad, np.ones(grad.shape, np.int64), want.shape, layout=layout), want)


def test_pixels_outside_every_window_get_zero_whatever_out_held(tier):
    grad, out = np.array([NAN, 4], np.float32), np.full(7, 9, np.float32)
    lw.avg_pool_backward(grad, (7,), 2, 3, layout="w", out=out)
    assert_same(out, np.array([NAN, NAN, 0, 2, 2, 0, 0], np.float32))
    lw.max_pool_backward(grad, np.array([1, 3]), (7,), layout="w", out=out)
    assert_same(out, np.array([0, NAN, 0, 4, 0, 0, 0], np.float32))
