"""Faults that users of other libraries have met beside torch. torch's own value is checked first."""

from importlib import import_module

import numpy as np
import pytest

import lanewise as lw

pytestmark = pytest.mark.peers


@pytest.fixture
def torch():
    import_module("lanewise.torch")
    return import_module("torch")


def exact(got, want):
    np.testing.assert_array_equal(got, np.array(want, np.float32), strict=True)


@pytest.mark.filterwarnings("ignore")
def test_jit_trace_of_max_pool_follows_its_input(torch):
    """torch: a step that goes through NumPy is traced as a constant, so every later input gets the first result."""
    first, second = torch.arange(4.0).reshape(1, 1, 2, 2), torch.tensor([[[[10.0, 40], [30, 20]]]])
    exact(torch.jit.trace(lambda t: torch.nn.functional.max_pool2d(t, 2), first)(second).numpy(), [[[[40]]]])
    try:
        traced = torch.jit.trace(lambda t: lw.torch.max_pool(t, 2, layout="nchw"), first)
    except (TypeError, RuntimeError):
        return  # a refusal is sound
    exact(traced(second).numpy(), [[[[40]]]])


def test_writing_into_a_saved_tensor_is_noticed_by_autograd(torch):
    """torch: a kernel overwrites a tensor that backward needs, and the gradient is wrong where torch would raise."""

    def gradient(refill):
        weight, batch = torch.ones(3, requires_grad=True), torch.tensor([1.0, 2, 3])
        loss = (weight * batch).sum()
        refill(torch.tensor([7.0, 8, 9]), batch)
        loss.backward()
        return weight.grad.numpy()

    with pytest.raises(RuntimeError, match="inplace"):
        gradient(lambda source, out: torch.mul(source, 10, out=out))
    try:
        got = gradient(lambda source, out: lw.binary("mul", source, 10, out=out))
    except RuntimeError:
        return  # as torch does
    exact(got, [1, 2, 3])


@pytest.mark.parametrize("transform", ["grad", "vmap"])
def test_torch_func_transforms(torch, transform):
    """torch: a library's autograd functions cannot be used under torch.func."""
    x = torch.arange(32.0).reshape(2, 1, 4, 4)

    def apply(pool):
        return (torch.func.grad(lambda t: pool(t).sum()) if transform == "grad" else torch.vmap(pool))(x).numpy()

    want = apply(lambda t: torch.nn.functional.avg_pool2d(t, 2))
    exact(apply(lambda t: lw.torch.avg_pool(t, 2, layout="nchw"[-t.ndim :])), want)
