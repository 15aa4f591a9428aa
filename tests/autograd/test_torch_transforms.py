"""Under each of torch's transforms, `lanewise.torch` does what torch's own functions do, or raises."""

import array
import io
from functools import partial

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.primitives import bound, each_primitive, run, sample, sources_of

try:
    import torch
    import torch.nn.functional as F
    from torch import func
    from torch._subclasses import FakeTensorMode
    from torch.autograd import forward_ad
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.testing import assert_close
    from torch.utils.checkpoint import checkpoint

    import lanewise.torch as lwt
except ModuleNotFoundError as error:  # every run collects this file, but only one of the peers selects its tests
    if error.name != "torch":
        raise

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")]

# Our options, and torch's function of an nchw tensor.
CASES = {
    "max_pool": ({"kernel": 3, "stride": 2, "padding": 1}, lambda x, **more: F.max_pool2d(x, 3, 2, 1, **more)),
    "adaptive_max_pool": ({"size": (2, 3)}, lambda x, **more: F.adaptive_max_pool2d(x, (2, 3), **more)),
    "avg_pool": ({"kernel": 2, "stride": 1}, lambda x: F.avg_pool2d(x, 2, 1)),
    "adaptive_avg_pool": ({"size": (3, 2)}, lambda x: F.adaptive_avg_pool2d(x, (3, 2))),
    "resize": ({"size": (3, 7)}, lambda x: F.interpolate(x, (3, 7), mode="bilinear")),
}
each_function = pytest.mark.parametrize("name", CASES)
each_maximum = pytest.mark.parametrize("name", ["max_pool", "adaptive_max_pool"])
SHAPE = (2, 3, 4, 5)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def pair(name, **more):
    options, theirs = CASES[name]
    return partial(getattr(lwt, name), **options, **more, layout="nchw"), partial(theirs, **more)


def agree(transform, ours, theirs, x):
    assert_close(transform(ours, x.clone()), transform(theirs, x.clone()), rtol=1e-4, atol=1e-4)


def curved(f):
    """A number whose derivatives of every order depend on f's."""
    return lambda x: f(x.sin()).sin().sum()


def gradient(f, x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(curved(f)(x), x)[0]


def dual(f, x):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(f(forward_ad.make_dual(x, x.cos()))))


def within(context, transform=lambda f, x: f(x)):
    def run(f, x):
        with context():
            return transform(f, x)

    return run


def batch_of(x, dim=0):
    return torch.stack([x, x.cos(), -x], dim)


def marked(x):
    return x.as_subclass(type("Marked", (torch.Tensor,), {}))


DERIVATIVES_AND_BATCHES = {
    "grad": lambda f, x: func.grad(curved(f))(x),
    "jvp": lambda f, x: func.jvp(f, (x,), (x.cos(),)),
    "vmap": lambda f, x: func.vmap(f)(batch_of(x)),
    "vmap of an inner axis": lambda f, x: func.vmap(f, 2, -1)(batch_of(x, 2)),
    "vmap of the last axis": lambda f, x: func.vmap(f, -1)(batch_of(x, -1)),
    "vmap of vmap": lambda f, x: func.vmap(func.vmap(f, 1), -1)(batch_of(batch_of(x, 1), -1)),
    "vmap of grad": lambda f, x: func.vmap(func.grad(curved(f)), 1)(batch_of(x, 1)),
    "grad of vmap": lambda f, x: func.grad(curved(func.vmap(f)))(batch_of(x)),
    "backward of vmap": lambda f, x: gradient(func.vmap(f), batch_of(x)),
    "jacrev": lambda f, x: func.jacrev(f)(x),
    "jacfwd": lambda f, x: func.jacfwd(f)(x),
    "hessian": lambda f, x: func.hessian(curved(f))(x),
}
WORKING = DERIVATIVES_AND_BATCHES | {
    "forward_ad": dual,
    "forward_ad without gradients": lambda f, x: within(torch.no_grad, dual)(f, x),
    "forward_ad with gradients": lambda f, x: dual(f, x.requires_grad_()),
    "forward_ad of vmap": lambda f, x: dual(func.vmap(f), batch_of(x)),
    "backward of forward_ad": lambda f, x: gradient(lambda t: dual(f, t)[1], x),
    "vmap of something else": lambda f, x: func.vmap(lambda s: s * f(x))(torch.arange(3.0)),
    "grad of something else": lambda f, x: func.grad(lambda s: (s * f(x)).sum())(torch.ones(())),
    "grad within grad": lambda f, x: func.grad(lambda t: func.grad(lambda s: s * curved(f)(t))(torch.ones(())))(x),
    "vmap of jvp with one tangent": lambda f, x: func.vmap(lambda t: func.jvp(f, (t,), (x,)))(batch_of(x)),
    "vmap of vjp with one cotangent": lambda f, x: func.vmap(lambda t: func.vjp(f, t)[1](f(x)))(batch_of(x)),
    "jacfwd of jacfwd": lambda f, x: func.jacfwd(func.jacfwd(curved(f)))(x[:1, :1]),
    "jacrev of jacfwd": lambda f, x: func.jacrev(func.jacfwd(curved(f)))(x[:1, :1]),
    "jacrev of jacrev": lambda f, x: func.jacrev(func.jacrev(curved(f)))(x[:1, :1]),
    "third derivative": lambda f, x: func.jacfwd(func.hessian(curved(f)))(x[:1, :1]),
    "vmap of an empty n": lambda f, x: func.vmap(func.grad(curved(f)))(batch_of(x[:0])),
    "vmap changed in place": lambda f, x: gradient(lambda t: func.vmap(f)(t).mul_(2), batch_of(x)),
    "inference_mode": lambda f, x: within(torch.inference_mode)(f, x),
    "an inference tensor": lambda f, x: f(within(torch.inference_mode)(torch.clone, x)),
    "checkpoint": lambda f, x: gradient(partial(checkpoint, f, use_reentrant=False), x),
    "reentrant checkpoint": lambda f, x: (
        checkpoint(curved(f), x.requires_grad_(), use_reentrant=True).backward(),
        x.grad,
    ),
    "autocast": lambda f, x: within(partial(torch.autocast, "cpu"), gradient)(f, x),
    "another default device": lambda f, x: within(partial(torch.device, "meta"))(f, x),
    "a subclass": lambda f, x: gradient(lambda t: f(marked(t)).as_subclass(torch.Tensor), x),
    "a negated source": lambda f, x: gradient(lambda t: f(torch.complex(t, t).conj().imag), x),
    "a negated gradient": lambda f, x: torch.autograd.grad(y := f(x.requires_grad_()), x, y.detach()._neg_view()),
    "a negated tangent": lambda f, x: func.jvp(f, (x,), (x._neg_view(),)),
}


@each_function
@pytest.mark.parametrize("transform", WORKING)
def test_transforms_that_work(name, transform):
    agree(WORKING[transform], *pair(name), torch.randn(SHAPE))


@each_function
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_whose_values_are_not_in_their_memory(name, dtype):
    f, x = pair(name)[0], torch.randn(SHAPE).to(getattr(torch, dtype)).requires_grad_()
    y = f(x)
    assert_close(f((-x)._neg_view()), y)
    assert_close(f(torch._efficientzerotensor(SHAPE, dtype=x.dtype)), torch.zeros_like(y))
    backward = partial(torch.autograd.grad, y, x, retain_graph=True)
    assert_close(backward((-y)._neg_view()), backward(y))
    assert_close(backward(torch._efficientzerotensor(y.shape, dtype=x.dtype))[0], torch.zeros_like(x))


@each_function
@pytest.mark.parametrize("transform", ["jvp", "vmap of an inner axis", "jacrev"])
def test_bfloat16(name, transform):
    ours, theirs = pair(name)
    x, apply = torch.randn(SHAPE).bfloat16(), WORKING[transform]
    assert_close(apply(ours, x), apply(lambda t: theirs(t.float()).bfloat16(), x), rtol=2e-2, atol=2e-2)


@each_function
def test_vmap_over_no_samples(name):
    ours, theirs = pair(name)
    x = torch.randn(0, *SHAPE)
    assert func.vmap(ours)(x).shape == (0, *theirs(torch.randn(SHAPE)).shape)
    assert gradient(func.vmap(ours), x).shape == x.shape


@each_maximum
@pytest.mark.parametrize("transform", ["vmap", "vmap of an inner axis", "vmap of vmap"])
def test_batches_of_indices(name, transform):
    agree(WORKING[transform], *pair(name, return_indices=True), torch.randn(SHAPE))


@each_maximum
def test_derivatives_beside_indices(name):
    def transform(f, x):
        return func.jacfwd(f, has_aux=True)(x), func.jacrev(f, has_aux=True)(x)

    agree(transform, *pair(name, return_indices=True), torch.randn(SHAPE))


def from_nchw(x, layout):
    if layout == "nChw8c":
        return F.pad(x, (0, 0, 0, 0, 0, -x.shape[1] % 8)).unflatten(1, (-1, 8)).movedim(2, -1)
    return torch.einsum(f"nchw->{layout.lower()}", x)


def to_nchw(x, layout, channels):
    if layout == "nChw8c":
        return x.movedim(-1, 2).flatten(1, 2)[:, :channels]
    absent = "".join(axis for axis in "nc" if axis not in layout.lower())
    return torch.einsum(f"{absent}{layout.lower()}->nchw", x[(None,) * len(absent)])


@each_function
@pytest.mark.parametrize("layout", ["hw", "HWC", "chw", "nhw", "nhwc", "wcnh", "nChw8c"])
def test_layouts(name, layout):
    n, c = (length if axis in layout.lower() else 1 for axis, length in zip("nc", SHAPE))
    options, theirs = CASES[name]
    ours = partial(getattr(lwt, name), **options, layout=layout, channels=c)
    x = torch.randn(from_nchw(torch.empty(n, c, 4, 5), layout).shape)  # a block's padding holds noise
    for transform in DERIVATIVES_AND_BATCHES.values():
        agree(transform, ours, lambda t: from_nchw(theirs(to_nchw(t, layout, c)), layout), x)


@pytest.mark.parametrize(
    ("layout", "out_layout"),
    [("hwc", "nchw"), ("nhwc", "chw"), ("chw", "hwc"), ("nchw", "hwnc"), ("hwc", "nChw8c"), ("nChw8c", "chw")],
)
@pytest.mark.parametrize("fill", [7, [7, 8, 9], "a tensor"], ids=str)
def test_a_letterbox_in_another_layout(layout, out_layout, fill):
    fill = torch.tensor([7.0, 8, 9]) if fill == "a tensor" else fill
    ours = partial(lwt.resize, size=4, layout=layout, out_layout=out_layout, fit="pad", fill=fill, channels=3)

    def theirs(x):
        margin = torch.as_tensor(fill).reshape(-1, 1, 1)
        picture = F.interpolate(to_nchw(x, layout, 3), (2, 4), mode="bilinear")
        return from_nchw(F.pad(picture - margin, (0, 0, 1, 1)) + margin, out_layout)

    x = from_nchw(torch.randn(2 if "n" in layout and "n" in out_layout else 1, 3, 3, 6), layout)
    for transform in DERIVATIVES_AND_BATCHES.values():
        agree(transform, ours, theirs, x)


@pytest.mark.parametrize("layout", ["ncw", "ncdhw"])
def test_maxima_of_other_ranks(layout):
    theirs = partial(getattr(F, f"adaptive_max_pool{len(layout) - 2}d"), output_size=2)
    for transform in DERIVATIVES_AND_BATCHES.values():
        x = torch.randn((2, 2, 3, 3, 4)[: len(layout)])
        agree(transform, partial(lwt.adaptive_max_pool, size=2, layout=layout), theirs, x)


def test_vmap_refuses_what_one_sample_would():
    with pytest.raises(ValueError, match=r"needs 4 axes, but x has shape \(3, 4, 5\)"):
        func.vmap(pair("avg_pool")[0])(torch.ones(SHAPE))
    with pytest.raises(ValueError, match="has no n axis, but its length is 2"):
        func.vmap(partial(lwt.resize, size=2, layout="nchw", out_layout="chw"))(torch.ones(3, *SHAPE))


@each_function
@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("grad_mode", [False, True])
def test_a_trace_follows_its_input(name, requires_grad, grad_mode):
    ours, theirs = pair(name)
    gain = torch.nn.PReLU().requires_grad_(requires_grad)
    model = torch.nn.Sequential(gain, as_module(ours))
    with torch.set_grad_enabled(grad_mode):
        traced = torch.jit.trace(model, torch.randn(SHAPE), check_inputs=[torch.randn(1, 2, 6, 6)])
    for shape in SHAPE, (1, 2, 7, 6), SHAPE:
        for transform in within(torch.no_grad), gradient:
            agree(transform, traced, lambda t: theirs(gain(t)), torch.randn(shape))


def as_module(f):
    return type("Module", (torch.nn.Module,), {"forward": lambda self, x: f(x)})()


@each_maximum
def test_a_trace_of_indices(name):
    ours, theirs = pair(name, return_indices=True)
    traced, x = torch.jit.trace(as_module(ours), torch.randn(SHAPE)), torch.randn(1, 2, 7, 6)
    assert_close(traced(x), theirs(x))
    agree(gradient, lambda t: traced(t)[0], lambda t: theirs(t)[0], x)


def test_a_trace_follows_lengths_taken_from_its_input():
    def ours(x):
        return lwt.resize(lwt.max_pool(x, x.shape[2] // 2, layout="nchw"), x.shape[2:], layout="nchw")

    def theirs(x):
        return F.interpolate(F.max_pool2d(x, x.shape[2] // 2), x.shape[2:], mode="bilinear")

    agree(gradient, torch.jit.trace(ours, torch.randn(SHAPE)), theirs, torch.randn(1, 2, 7, 9))


COMPILED = {
    "backward outside": lambda f, x, compile_: gradient(compile_(lambda t: f(t + 1) * 2), x),
    "backward inside": lambda f, x, compile_: compile_(lambda t: gradient(f, t))(x),
    "other shapes": lambda f, x, compile_: list(map(compile_(lambda t: f(t + 1) * 2), [x, x[:1, :, 1:], x.mT])),
    "vmap of grad inside": lambda f, x, compile_: compile_(func.vmap(func.grad(curved(f))))(batch_of(x)),
    "jvp inside": lambda f, x, compile_: compile_(lambda t: func.jvp(f, (t,), (t.cos(),)))(x),
}


@each_function
@pytest.mark.filterwarnings("ignore:The .grad attribute")
@pytest.mark.parametrize("use", COMPILED)
def test_compile(name, use):
    torch.compiler.reset()
    (ours, theirs), x = pair(name), torch.randn(SHAPE)
    assert_close(COMPILED[use](ours, x, partial(torch.compile, backend="aot_eager")), COMPILED[use](theirs, x, partial))


@pytest.mark.filterwarnings("ignore:The .grad attribute")
def test_compile_with_the_default_backend():
    def all_of(side):
        functions = [pair(name)[side] for name in CASES]
        return lambda x: together(functions, x + 1)

    def together(functions, x):
        a, b, c, d, e = functions
        return e(d(c(e(b(a(x)))))) * 2

    torch.compiler.reset()
    agree(lambda f, x: (f(x.requires_grad_()), gradient(f, x)), torch.compile(all_of(0)), all_of(1), torch.randn(SHAPE))


def fake_mode(f, x):
    with FakeTensorMode(allow_non_fake_inputs=True):
        return f(x)


# Each would take a result that came through NumPy for a constant, or read memory that is not there.
REFUSED = {
    "make_fx": lambda f, x: make_fx(lambda t: f(t))(x),
    "make_fx before dispatch": lambda f, x: make_fx(lambda t: f(t), pre_dispatch=True)(x),
    "make_fx with symbols": lambda f, x: make_fx(lambda t: f(t), tracing_mode="symbolic")(x),
    "linearize": lambda f, x: func.linearize(f, x),
    "export": lambda f, x: torch.export.export(as_module(f), (x,)),
    "symbolic_trace": lambda f, x: torch.fx.symbolic_trace(as_module(f)),
    "functionalize": lambda f, x: func.functionalize(f)(x),
    "a fake tensor": lambda f, x: f(FakeTensorMode().from_tensor(x)),
    "a real tensor among fakes": fake_mode,
    "onnx": lambda f, x: torch.onnx.export(as_module(f), (x,), io.BytesIO(), dynamo=False),
    "a trace of backward": lambda f, x: torch.jit.trace(
        lambda t: torch.autograd.grad(f(t).sum(), t), x.requires_grad_()
    ),
    "saving a trace": lambda f, x: torch.jit.save(torch.jit.trace(as_module(f), x), io.BytesIO()),
    "a trace of vmap": lambda f, x: torch.jit.trace(lambda t: func.vmap(f)(t), batch_of(x)),
    "a trace of forward_ad": lambda f, x: torch.jit.trace(lambda t: dual(f, t), x),
    "batched gradients": lambda f, x: torch.autograd.functional.jacobian(f, x, vectorize=True),
}


@each_function
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("transform", REFUSED)
def test_transforms_that_raise(name, transform):
    with pytest.raises(
        (TypeError, RuntimeError), match=r"lanewise|make_fx|Functionalize|Batching|must be a (torch|dense)"
    ):
        REFUSED[transform](pair(name)[0], torch.randn(SHAPE))


OPTIONS = [
    ("max_pool", {"kernel": [3, 2], "stride": [2, 1], "padding": [[1, 0], [0, 1]], "dilation": [1, 1]}),
    ("avg_pool", {"kernel": [3, 2], "stride": [2, 1], "padding": [[1, 0], [0, 1]], "dilation": [1, 1]}),
    ("adaptive_max_pool", {"size": [2, 3]}),
    ("adaptive_avg_pool", {"size": [2, 3]}),
    ("resize", {"size": [2, 3], "roi": [[0, 2], [1, 4]]}),
    ("resize", {"scale": [1.3, 0.7]}),
    ("resize", {"size": [4, 8], "fit": "pad", "fill": list(range(70))}),
]
HOLDERS = {
    "list": lambda values: np.array(values).tolist(),
    "array": np.array,
    "tensor": lambda values: torch.tensor(values, dtype=torch.float64),
    "list of tensors": lambda values: list(torch.tensor(values, dtype=torch.float64)),
    "standard array": lambda values: array.array("d", values) if np.ndim(values) == 1 else list(map(np.array, values)),
}


def add_one(values):
    for i in range(len(values)):
        if isinstance(values[i], list):
            add_one(values[i])
        else:
            values[i] += 1


@pytest.mark.parametrize(("name", "options"), OPTIONS)
@pytest.mark.parametrize("holder", HOLDERS)
def test_derivatives_use_the_options_as_they_were(name, options, holder):
    def derivatives(y):
        (first,) = torch.autograd.grad(y.square().sum(), x, create_graph=True)
        return y, first, torch.autograd.grad(first.square().sum(), x)

    f, x = partial(getattr(lwt, name), layout="nchw"), torch.randn(1, 70, 4, 5, requires_grad=True)
    held = {key: HOLDERS[holder](value) for key, value in options.items() if isinstance(value, list)}
    y = f(x, **options | held)
    for values in held.values():
        add_one(values)
    assert_close(derivatives(y), derivatives(f(x, **options)))


def test_a_box_that_is_reused_before_backward():
    x, roi = torch.ones(4, requires_grad=True), np.array([[0.0, 2.0]])
    y = lwt.resize(x, 2, layout="w", roi=roi)
    roi += 2
    y.sum().backward()
    assert x.grad.tolist() == [1, 1, 0, 0]


OPTION_TRANSFORMS = {
    "backward": lambda f, t: f(t.requires_grad_()),
    "grad": lambda f, t: func.grad(lambda s: f(s).sum())(t),
    "an outer grad": lambda f, t: func.grad(lambda s: func.grad(lambda r: r * f(s).sum())(torch.ones(())))(t),
    "forward_ad": dual,
    "forward_ad without gradients": lambda f, t: within(torch.no_grad, dual)(f, t),
    "jvp": lambda f, t: func.jvp(f, (t,), (t,)),
    "vmap": lambda f, t: func.vmap(f)(torch.stack([t, t])),
}


@pytest.mark.parametrize(("name", "options"), OPTIONS)
@pytest.mark.parametrize("transform", OPTION_TRANSFORMS)
@pytest.mark.parametrize("wrap", [lambda t: t, list], ids=["whole", "in a list"])
def test_options_cannot_be_transformed(name, options, transform, wrap):
    def f(key, option):
        return getattr(lwt, name)(torch.ones(1, 70, 4, 5), **options | {key: wrap(option)}, layout="nchw")

    for key in options.keys() - {"fit"}:
        with pytest.raises(TypeError, match=r"an option .* is a tensor with a (gradient|tangent|batch)"):
            OPTION_TRANSFORMS[transform](partial(f, key), torch.tensor(options[key], dtype=torch.float32))


@pytest.mark.parametrize("transform", DERIVATIVES_AND_BATCHES)
def test_a_constant_tensor_is_an_option_under_any_transform(transform):
    def ours(x):
        return lwt.resize(x, torch.tensor([3, 7]), layout="nchw")

    agree(WORKING[transform], ours, CASES["resize"][1], torch.randn(SHAPE))


def test_a_parameter_is_an_option_where_gradients_are_off():
    x = torch.randn(SHAPE)
    with torch.no_grad():
        assert_close(lwt.resize(x, torch.nn.Parameter(torch.tensor([3.0, 7])), layout="nchw"), CASES["resize"][1](x))


# The functions of `lanewise` itself

PLAIN_REFUSED = {
    "forward_ad": dual,
    "jit.trace": lambda f, x: torch.jit.trace(lambda t: f(t), x),
    "jit.trace in inference_mode": lambda f, x: within(torch.inference_mode, torch.jit.trace)(lambda t: f(t), x),
    **{name: WORKING[name] for name in ("jvp", "vmap")},
    **{name: REFUSED[name] for name in ("make_fx", "make_fx before dispatch", "functionalize")},
    "a real tensor among fakes": fake_mode,
}
PLACES = {
    "operand": lambda t: lw.eltwise(np.ones(2, np.float32), [ops.add(t)]),
    "list": lambda t: lw.reorder([t, t]),
    "list after a number": lambda t: lw.reorder([1.0, t[0]], dtype=np.float32),
    "out": lambda t: lw.reorder(np.ones(2, np.float32), out=t),
    "option": lambda t: lw.resize(np.ones((4, 4), np.float32), scale=t, layout="hw"),
    "list in an option": lambda t: lw.resize(np.ones(4, np.float32), 2, roi=[(0, t[1])], layout="w"),
    "planned option": lambda t: lw.plan(lw.resize, np.ones((4, 4), np.float32), scale=t, layout="hw"),
    "scales": lambda t: lw.weighted_sum([np.ones(2, np.float32)] * 2, t),
    "list of zero points": lambda t: lw.binary("add", np.ones(2, np.float32), 1.0, zero_points=[0, t[1]]),
    "number of an op": lambda t: ops.leaky_relu(t[0]),
    "fused": lambda t: lw.fuse(lambda x: x * 2)(t),
}
EXPLAINED = r"use (lanewise\.torch|torch's own)"


@each_primitive
@pytest.mark.parametrize("transform", PLAIN_REFUSED)
def test_plain_functions_refuse_a_source_under_a_transform(name, transform):
    call = bound(name, sample())
    plan = lw.plan(call.func, *call.args, **call.keywords)

    def f(x):
        return plan(*(x if np.asarray(source).dtype == np.float32 else source for source in sources_of(call)))

    with pytest.raises(TypeError, match=EXPLAINED):
        PLAIN_REFUSED[transform](f, torch.tensor(sample()))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("transform", PLAIN_REFUSED)
def test_plain_functions_refuse_any_other_tensor_under_a_transform(place, transform):
    with pytest.raises(TypeError, match=EXPLAINED):
        PLAIN_REFUSED[transform](PLACES[place], torch.tensor([1.0, 2]))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_plain_functions_serve_in_a_users_own_autograd_function():
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return torch.from_numpy(lw.binary("mul", x, 2))

        @staticmethod
        def jvp(context, tangent):
            return Double.apply(tangent)

    x = torch.randn(3)
    agree(dual, Double.apply, lambda t: t * 2, x)
    assert_close(torch.jit.trace(as_module(Double.apply), torch.ones(3))(x), x * 2)
    with pytest.raises(TypeError, match="constant"):
        REFUSED["onnx"](Double.apply, x)


def test_plain_functions_where_compile_is_disabled():
    torch.compiler.reset()
    pool = torch.compiler.disable(lambda t: torch.from_numpy(lw.max_pool(t, 2, layout="nchw")))
    compiled = torch.compile(lambda t: pool(t + 1) * 2, backend="aot_eager")
    for x in torch.randn(2, *SHAPE):
        assert_close(compiled(x), F.max_pool2d(x + 1, 2) * 2)


@each_primitive
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("planned", [False, True])
def test_autograd_notices_a_write_to_out(name, dtype, planned):
    call = bound(name, sample())
    whole = torch.zeros(2, *call().shape, dtype=getattr(torch, dtype))
    out, weight = whole[1], torch.ones_like(whole, requires_grad=True)
    if planned:
        call = partial(lw.plan(call.func, *call.args, **call.keywords, out=out), *sources_of(call))
    assert whole._version == 0
    for _ in range(2):  # the second call is cached
        loss = (weight * whole).sum()
        assert call(out=out) is out
        with pytest.raises(RuntimeError, match="inplace"):
            loss.backward()


def test_only_a_call_that_writes_changes_a_version():
    x, out = torch.ones(2), torch.zeros(4)
    with pytest.raises(ValueError, match="shape"):
        lw.reorder(x, out=out)
    with pytest.raises(ValueError, match="out of range"):
        lw.max_pool_backward(x, np.array([0, 9]), (4,), layout="w", out=out)
    lw.explain(lw.resize, x, 4, layout="w", out=out)
    assert (out._version, out.tolist()) == (0, [0] * 4)
    lw.max_pool(out, 2, layout="w", return_indices=True, out=x)
    assert (out._version, x._version) == (0, 1)


def test_an_inference_tensor_serves_as_out():
    with torch.inference_mode():
        out = run("reorder", sample(), out=torch.zeros(2, 5, 6, 11))
    assert_close(run("reorder", sample(seed=1), out=out), torch.tensor(sample(seed=1)).permute(0, 3, 1, 2))
