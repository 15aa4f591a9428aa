"""`lanewise.torch` against torch's own functions and autograd."""

import importlib
import sys

import pytest

import lanewise as lw

pytestmark = pytest.mark.peers

# Our name and arguments, then torch's.
PAIRS = [
    ("max_pool", {"kernel": 3, "stride": 2, "padding": 1}, {"kernel_size": 3, "stride": 2, "padding": 1}),
    ("max_pool", {"kernel": 2, "dilation": 2, "ceil_mode": True}, {"kernel_size": 2, "dilation": 2, "ceil_mode": True}),
    ("avg_pool", {"kernel": 3, "padding": 1}, {"kernel_size": 3, "padding": 1, "count_include_pad": False}),
    ("avg_pool", {"kernel": 3, "padding": 1, "include_padding": True}, {"kernel_size": 3, "padding": 1}),
    ("adaptive_max_pool", {"size": 4}, {"output_size": 4}),
    ("adaptive_avg_pool", {"size": 4}, {"output_size": 4}),
    ("adaptive_avg_pool", {"size": 1}, {"output_size": 1}),
    ("resize", {"scale": 1.7, "mode": "nearest", "like": "torch"}, {"scale_factor": 1.7}),
    ("resize", {"scale": 0.7, "like": "torch"}, {"scale_factor": 0.7, "mode": "linear"}),
    ("resize", {"size": 13, "coordinates": "align_corners"}, {"size": 13, "mode": "linear", "align_corners": True}),
]
each_pair = pytest.mark.parametrize(("name", "ours", "theirs"), PAIRS, ids=str)


@pytest.fixture
def torch():
    module = importlib.import_module("torch")
    module.manual_seed(0)
    return module


@pytest.fixture
def lwt():
    return importlib.import_module("lanewise.torch")


def by_torch(torch, name, x, options):
    rank = x.ndim - 2
    if name != "resize":
        return getattr(torch.nn.functional, f"{name}{rank}d")(x, **options)
    mode = ("linear", "bilinear", "trilinear")[rank - 1] if "mode" in options else "nearest"
    return torch.nn.functional.interpolate(x, **options | {"mode": mode})


@each_pair
@pytest.mark.parametrize("layout", ["ncw", "nchw", "ncdhw"])
def test_values_and_gradients(torch, lwt, tier, name, ours, theirs, layout):
    x = torch.randn((2, 5, 9, 10, 11)[: len(layout)], requires_grad=True)
    got, want = getattr(lwt, name)(x, **ours, layout=layout), by_torch(torch, name, x, theirs)
    torch.testing.assert_close(got, want)
    for grad in torch.randn_like(want), torch.ones(()).expand_as(want):
        torch.testing.assert_close(*(torch.autograd.grad(y, x, grad, retain_graph=True) for y in (got, want)))


@each_pair
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_short_floats_and_channels_last_are_kept(torch, lwt, name, ours, theirs, dtype, monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    x = torch.randn(2, 5, 9, 10).to(getattr(torch, dtype), memory_format=torch.channels_last).requires_grad_()
    got, want = getattr(lwt, name)(x, **ours, layout="nchw"), by_torch(torch, name, x.float(), theirs)
    assert got.is_contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(got, want.to(x.dtype))
    grad = torch.randn_like(got)
    torch.testing.assert_close(torch.autograd.grad(got, x, grad), torch.autograd.grad(want, x, grad.float()))


@each_pair
def test_second_derivatives(torch, lwt, name, ours, theirs):
    x = torch.randn(2, 3, 9, 10, requires_grad=True)

    def penalise(y):
        (slope,) = torch.autograd.grad((y**3).sum(), x, create_graph=True)
        x.grad = None
        slope.square().sum().backward()
        return x.grad

    got = getattr(lwt, name)(x, **ours, layout="nchw")
    torch.testing.assert_close(penalise(got), penalise(by_torch(torch, name, x, theirs)), rtol=1e-4, atol=1e-2)


def test_a_letterbox_in_another_layout(torch, lwt):
    """The map is affine, so finite differences are exact, and `fill` must stay out of every derivative."""
    x = torch.randn(3, 6, 2, requires_grad=True)
    options = {"layout": "hwc", "out_layout": "nchw", "fit": "pad", "fill": 7, "mode": "cubic"}
    with pytest.warns(UserWarning, match="double precision"):
        for check in torch.autograd.gradcheck, torch.autograd.gradgradcheck:
            assert check(lambda x: lwt.resize(x, 4, **options), x, eps=0.5, atol=1e-4)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_indices(torch, lwt, requires_grad):
    x = torch.randn(2, 3, 8, 8, requires_grad=requires_grad)
    got = lwt.max_pool(x, 2, layout="nchw", return_indices=True)
    torch.testing.assert_close(got, torch.nn.functional.max_pool2d(x, 2, return_indices=True))
    assert [part.requires_grad for part in got] == [requires_grad, False]


def test_a_result_may_be_changed_in_place(torch, lwt):
    x = torch.randn(1, 2, 4, 4, requires_grad=True)
    got, want = lwt.max_pool(x, 2, layout="nchw").relu_(), torch.nn.functional.max_pool2d(x, 2).relu()
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (got, want)))


@each_pair
def test_inside_torch_compile(torch, lwt, name, ours, theirs):
    x = torch.randn(1, 2, 9, 10, requires_grad=True)
    torch.compiler.reset()
    got = torch.compile(lambda x: getattr(lwt, name)(x + 1, **ours, layout="nchw") * 2, backend="eager")(x)
    want = by_torch(torch, name, x + 1, theirs) * 2
    torch.testing.assert_close(*((y, *torch.autograd.grad(y.sum(), x)) for y in (got, want)))


def test_refusals(torch, lwt):
    x = torch.ones(4, 4)
    for bad, message in (x.numpy(), "x must be a torch tensor"), (x.double(), r"x\.float"), (x.to("meta"), "CPU"):
        for function in lwt.max_pool, lwt.avg_pool, lwt.adaptive_max_pool, lwt.adaptive_avg_pool, lwt.resize:
            with pytest.raises(TypeError, match=message):
                function(bad, 2, layout="hw")
    with pytest.raises(TypeError, match="post_ops"):
        lwt.resize(x, 2, layout="hw", post_ops=[])


def test_a_fused_function_may_capture_a_bfloat16_tensor(torch):
    weights = torch.tensor([1.5, -2], dtype=torch.bfloat16)
    scaled = lw.fuse(lambda x: x * weights)
    assert scaled(torch.full((2,), 2.0)).tolist() == [3, -4]
    weights[0] = 4
    assert scaled(torch.full((2,), 2.0)).tolist() == [8, -4]
