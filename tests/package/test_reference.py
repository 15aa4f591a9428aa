"""The judge is judged: the reference against PyTorch and ONNX, and the bounds against planted errors."""

import numpy as np
import pytest

from lanewise import _reference as ref
from support import bounds, onnx_peer, torch_peer
from support.arrays import BFLOAT16, INF, NAN, each_dtype, values
from support.bounds import Bounds, assert_within
from support.chains import UNARY
from support.dice import random_problems
from support.forms import draw_form
from support.products import CONVOLUTIONS, KINDS, draw_convolution, draw_matmul
from support.resizes import COORDINATES, ROUNDINGS
from support.windows import POOLINGS, draw_pooling


def assert_close(got, want, tolerance=1e-11):
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def draw_planes(dice, rank, shortest=1):
    shape = (1, 2, *(dice.randint(shortest, 13) for _ in range(rank)))
    return dice.numpy.normal(size=shape), "nc" + "dhw"[-rank:]


def test_blocked_layout_puts_channels_innermost_and_pads_with_zeros():
    planes = np.arange(1, 21).reshape(1, 10, 2)
    blocked = ref.reorder(planes, layout="ncw", out_layout="nCw8c")
    assert blocked.shape == (1, 2, 2, 8)
    assert blocked[0, :, 1].tolist() == [[2, 4, 6, 8, 10, 12, 14, 16], [18, 20, 0, 0, 0, 0, 0, 0]]
    assert_close(ref.reorder(blocked, layout="nCw8c", out_layout="WC", channels=10), planes[0].T)


def test_store_rounds_to_even_and_saturates():
    assert ref.store([0.5, 1.5, -2.5, 300, -INF, NAN], np.int8).tolist() == [0, 2, -2, 127, -128, 0]


@each_dtype(BFLOAT16)
def test_store_rounds_bfloat16_once(dtype):
    stored = ref.store([1 + 2**-8, 1 + 2**-8 + 2**-40, 2**-134, 3 * 2**-134, 1e39], dtype)
    assert stored.astype(np.float64).tolist() == [1, 1 + 2**-7, 0, 2**-132, INF]


@pytest.mark.parametrize("name", UNARY)
def test_bounds_admit_the_reference_and_refuse_a_small_error(name):
    x = np.linspace(0.25, 3, 50, dtype=np.float32)
    arguments = UNARY[name][-1]
    limits = bounds.after(bounds.after(Bounds.around(x), "mul", 1.5), name, *arguments)
    right = ref.eltwise(x, [("mul", 1.5), (name, *arguments)]).astype(np.float32)
    assert_within(right, limits)
    for planted in (right[17] * 1.00001, right[17] * 0.99999, NAN):
        with pytest.raises(AssertionError, match="1 of 50"):
            assert_within(np.where(np.arange(50) == 17, planted, right).astype(np.float32), limits)


@pytest.mark.peers
@pytest.mark.parametrize("name", POOLINGS)
@random_problems
def test_pooling_and_its_gradient_are_torchs(name, dice):
    form = draw_form(dice)
    x = values(dice, form.shape, np.float64, special="max" in name)
    options = draw_pooling(dice, name, form.spatial, for_torch=True)
    y = getattr(ref, name)(x, **options, **form.keywords)
    grad = dice.numpy.normal(size=y.shape)
    planes = [ref.to_planes(array, **form.keywords) for array in (x, grad)]
    want, want_indices, want_gradient = torch_peer.pool(name, planes[0], options, planes[1])
    assert_close(y, ref.from_planes(want, form.layout))

    if "max" in name:
        _, indices = getattr(ref, name)(x, return_indices=True, **options, **form.keywords)
        assert_close(indices, ref.from_planes(want_indices, form.layout))
        gradient = ref.max_pool_backward(grad, indices, x.shape, **form.keywords)
    else:
        options.pop("size", None)
        gradient = getattr(ref, f"{name}_backward")(grad, x.shape, **options, **form.keywords)
    assert_close(gradient, ref.from_planes(want_gradient, form.layout))


@pytest.mark.peers
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"mode": "bilinear"}, {}),
        ({"mode": "bilinear", "align_corners": True}, {"coordinates": "align_corners"}),
        ({"mode": "bilinear", "antialias": True}, {"antialias": True, "exclude_outside": True}),
        ({"mode": "bicubic"}, {"mode": "cubic"}),
        (
            {"mode": "bicubic", "antialias": True},
            {"mode": "cubic", "antialias": True, "exclude_outside": True, "cubic_a": -0.5},
        ),
    ],
)
@random_problems
def test_resize_and_its_gradient_are_torchs(theirs, ours, dice):
    import torch

    x, layout = draw_planes(dice, 2)
    size = (dice.randint(2, 20), dice.randint(2, 20))
    tensor = torch.tensor(x, requires_grad=True)
    want = torch.nn.functional.interpolate(tensor, size, **theirs)
    grad = dice.numpy.normal(size=want.shape)
    want.backward(torch.tensor(grad))
    assert_close(ref.resize(x, size, layout=layout, **ours), want.detach().numpy())
    assert_close(ref.resize_backward(grad, x.shape, layout=layout, **ours), tensor.grad.numpy())


@pytest.mark.peers
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("coordinates", COORDINATES)
@random_problems
def test_resize_is_onnx_runtimes(mode, coordinates, dice):
    x, layout = draw_planes(dice, 2, shortest=4)
    # ONNX Runtime departs from ONNX on corners that are not whole, and copies where a scale keeps the size.
    choices = (2, 3) if coordinates == "align_corners" else (0.25, 0.5, 2, 4) if mode == "nearest" else (0.625, 1.75)
    scale = [dice.choice(choices), dice.choice(choices)]
    if mode == "nearest":
        ours = {"rounding": dice.choice(ROUNDINGS)}
        theirs = {"nearest_mode": ours["rounding"]}
    else:
        ours = {"antialias": dice.chance(0.5), "exclude_outside": mode == "cubic" and dice.chance(0.5)}
        theirs = {key: int(value) for key, value in ours.items()}
    want = onnx_peer.resize(x, scale=scale, coordinates=coordinates, mode=mode, **theirs)
    assert_close(ref.resize(x, scale=scale, layout=layout, mode=mode, coordinates=coordinates, **ours), want, 2e-5)


@pytest.mark.peers
@random_problems
def test_lanczos_of_a_box_is_pillows(dice):
    from PIL import Image

    x = dice.numpy.normal(size=(17, 23)).astype(np.float32)
    height, width, left, top = (
        dice.randint(1, 30),
        dice.randint(1, 30),
        dice.randint(0, 30) / 4,
        dice.randint(0, 30) / 4,
    )
    want = Image.fromarray(x).resize((width, height), Image.Resampling.LANCZOS, (left, top, 21.5, 17))
    options = {"mode": "lanczos", "antialias": True, "exclude_outside": True, "roi": ((top, 17), (left, 21.5))}
    assert_close(ref.resize(x, (height, width), layout="hw", **options), np.asarray(want), 1e-5)


@random_problems
def test_area_is_the_mean_of_repeated_pixels(dice):
    x, count = dice.numpy.normal(size=dice.randint(1, 30)), dice.randint(1, 30)
    assert_close(ref.resize(x, count, layout="w", mode="area"), np.repeat(x, count).reshape(count, -1).mean(1))


@pytest.mark.peers
@pytest.mark.parametrize(
    ("name", "arguments"),
    [(name, ()) for name in ("silu", "gelu", "elu", "softplus", "mish", "hard_sigmoid", "hard_swish", "leaky_relu")]
    + [("gelu", ("tanh",)), ("elu", (0.5,)), ("softplus", (2,))],
)
def test_activations_are_torchs(name, arguments):
    import torch

    x = np.linspace(-9, 9, 145)
    function = getattr(torch.nn.functional, name.replace("hard_", "hard"))
    tensor = torch.tensor(x)
    want = function(tensor, approximate="tanh") if arguments == ("tanh",) else function(tensor, *arguments)
    assert_close(ref.eltwise(x, [(name, *arguments)]), want.numpy())


@pytest.mark.peers
@pytest.mark.parametrize("size", [(20, 50), (50, 20), (31, 33)])
def test_cropping_to_fit_is_pillows(size):
    from PIL import Image, ImageOps

    x = np.random.default_rng(0).uniform(0, 1, (61, 47)).astype(np.float32)
    want = np.asarray(ImageOps.fit(Image.fromarray(x), size[::-1], Image.Resampling.BILINEAR))
    got = ref.resize(x, size, layout="hw", fit="crop", antialias=True, exclude_outside=True)
    np.testing.assert_allclose(got, want, atol=2e-5)


@pytest.mark.peers
@pytest.mark.parametrize("name", CONVOLUTIONS)
@pytest.mark.parametrize("kind", KINDS)
@random_problems
def test_convolutions_are_torchs(name, kind, dice):
    drawn = draw_convolution(dice, name, kind)
    while isinstance(drawn.options["padding"], str):
        drawn = draw_convolution(dice, name, kind)
    x, weights, bias = (dice.numpy.normal(size=s) for s in (drawn.form.shape, drawn.weights_shape, drawn.outputs))
    want = torch_peer.convolve(name, ref.to_planes(x, **drawn.form.keywords), weights, bias, drawn.options)
    got = getattr(ref, name)(x, weights, bias, **drawn.options, **drawn.form.keywords)
    assert_close(got, ref.from_planes(want, drawn.form.layout))


@pytest.mark.peers
@pytest.mark.parametrize(("name", "operator"), [("conv", "Conv"), ("conv_transpose", "ConvTranspose")])
@pytest.mark.parametrize(("padding", "auto_pad"), [("same", "SAME_UPPER"), ("same_lower", "SAME_LOWER")])
@random_problems
def test_same_padding_is_onnx_runtimes(name, operator, padding, auto_pad, dice):
    import onnxruntime
    from onnx import TensorProto, helper

    x, layout = draw_planes(dice, 2)
    stride = [dice.randint(1, 3), dice.randint(1, 3)]
    # ONNX Runtime departs from ONNX where a kernel is shorter than its stride.
    weights = dice.numpy.normal(size=(2, 2, *(dice.randint(step, 5) for step in stride)))
    ours = {"output_padding": [dice.randrange(step) for step in stride]} if name == "conv_transpose" else {}
    node = helper.make_node(operator, ["x", "w"], ["y"], auto_pad=auto_pad, strides=stride, **ours)
    *inputs, output = (helper.make_tensor_value_info(value, TensorProto.FLOAT, None) for value in "xwy")
    graph = helper.make_graph([node], name, inputs, [output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (want,) = session.run(None, {"x": x.astype(np.float32), "w": weights.astype(np.float32)})
    assert_close(getattr(ref, name)(x, weights, None, stride, padding, layout=layout, **ours), want, 2e-5)


@random_problems
def test_matmul_is_numpys(dice):
    a, b, bias = (dice.numpy.normal(size=shape) for shape in draw_matmul(dice))
    assert_close(ref.matmul(a, b, bias), np.asarray(a @ b + bias))


def test_convolutions_by_example():
    x, weights = [1, 2, 3], [[[1, 10]]]
    assert ref.conv(x, weights, [0.5], padding=((2, 1),), layout="w").tolist() == [0.5, 10.5, 21.5, 32.5, 3.5]
    assert ref.conv_transpose(x, weights, stride=3, padding=((1, 0),), layout="w").tolist() == [10, 0, 2, 20, 0, 3, 30]
    assert ref.conv_transpose(x[:2], weights, stride=3, padding="same", layout="w").tolist() == [1, 10, 0, 2, 20, 0]
