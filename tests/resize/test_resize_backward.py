"""`resize_backward`, the adjoint of `resize`."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import FLOATS, NAN, assert_same, each_dtype, source
from support.bounds import ROUNDOFF, Bounds, sum_error
from support.calls import check_call
from support.dice import random_problems
from support.forms import draw_form
from support.resizes import MODES, draw_resize, largest


def without_size(options):
    return {key: value for key, value in options.items() if key != "size"}


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_gradients(tier, dtype, dice):
    for mode in dice.pick("nearest", "linear"), dice.choice(MODES):
        form = draw_form(dice, share=2)
        options = {**draw_resize(dice, form.spatial, mode), **form.keywords}
        shape = ref.resize(np.empty(form.shape, np.int8), **{**options, "mode": "nearest"}).shape
        grad, options = source(dice, shape, dtype), without_size(options)
        want = ref.resize_backward(grad, form.shape, **options)
        # No pixel gathers much more weight than the heaviest, though negative lobes hide some from the sum.
        weight = max(largest(ref.resize_backward(np.ones(shape), form.shape, **options)), 1)
        want = Bounds.around(want, sum_error(largest(grad) * weight, 6 * len(form.spatial)))
        check_call(dice, lw.resize_backward, [grad, form.shape], options, want, dtype, form=form)


def assert_adjoint(dice, shape, options):
    x = dice.numpy.uniform(1, 2, shape).astype(np.float32)
    y = lw.resize(x, **options)
    grad = dice.numpy.uniform(1, 2, y.shape).astype(np.float32)
    gradient = lw.resize_backward(grad, shape, **without_size(options))
    left, right = np.sum(y.astype(np.float64) * grad), np.sum(x.astype(np.float64) * gradient)
    assert left == pytest.approx(right, rel=16 * ROUNDOFF)


@pytest.mark.parametrize("mode", MODES)
@random_problems
def test_backward_is_the_adjoint_of_forward(tier, mode, dice):
    form = draw_form(dice, share=2)
    assert_adjoint(dice, form.shape, {**draw_resize(dice, form.spatial, mode), **form.keywords})


@pytest.mark.parametrize("like", ["torch", "opencv", "pillow", "onnx"])
@random_problems
def test_backward_is_the_adjoint_under_each_librarys_rules(like, dice):
    shape, size = ((dice.randint(2, 12), dice.randint(2, 12)) for _ in range(2))
    mode = dice.choice(MODES[:3] if like == "onnx" else MODES)
    target = {"size": size} if like == "pillow" or dice.chance(0.5) else {"scale": dice.pick(0.7, 1.05, 2, 2.3)}
    assert_adjoint(dice, shape, {"layout": "hw", "mode": mode, "like": like, **target})


@pytest.mark.peers
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "bilinear", "bicubic", "area"])
@random_problems
def test_agrees_with_torch_autograd(tier, mode, dice):
    import torch

    shape, size = (2, 3, dice.randint(2, 30), dice.randint(2, 70)), (dice.randint(2, 30), dice.randint(2, 70))
    theirs = dice.pick({}, {"antialias": True}, {"align_corners": True}) if mode.startswith("bi") else {}
    ours = {"coordinates": "align_corners"} if "align_corners" in theirs else theirs
    # The pixels that torch's nearest picks depend on the type; its weights are better in float64.
    x = torch.zeros(shape, dtype=torch.float32 if "nearest" in mode else torch.float64, requires_grad=True)
    grad = dice.numpy.normal(size=(2, 3, *size)).astype(np.float32)
    torch.nn.functional.interpolate(x, size, mode=mode, **theirs).backward(torch.tensor(grad, dtype=x.dtype))
    got = lw.resize_backward(grad, shape, layout="nchw", mode=mode, like="torch", **ours)
    np.testing.assert_allclose(got, x.grad.numpy(), atol=1e-6 * max(largest(got), 4))


def test_scale_that_keeps_the_size_is_not_a_copy(tier):
    want = np.array([1.3, 1.2, 0.5])
    np.testing.assert_allclose(lw.resize_backward(np.ones(3, np.float32), (3,), scale=1.25, layout="w"), want, 1e-6)
    got = lw.resize_backward(np.ones((3, 3), np.float32), (3, 3), scale=1.25, layout="hw")
    np.testing.assert_allclose(got, np.outer(want, want), 1e-6)


@each_dtype(FLOATS)
def test_gradient_of_a_letterboxs_padding_reaches_no_pixel(tier, dtype):
    grad = np.full((6, 4), NAN, dtype)
    grad[2:4] = 3
    assert_same(lw.resize_backward(grad, (2, 4), layout="hw", fit="pad"), grad[2:4])


def test_pixels_that_were_not_read_get_zero_whatever_out_held(tier):
    out = np.full(6, 9, np.float32)
    lw.resize_backward(np.array([NAN, 4], np.float32), (6,), layout="w", out=out)
    assert_same(out, np.array([0, NAN, 0, 0, 4, 0], np.float32))
