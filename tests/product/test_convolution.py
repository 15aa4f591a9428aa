"""`conv` and `conv_transpose`: every geometry, layout and type."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support import torch_peer
from support.arrays import DTYPES, FLOATS, STRIDES, assert_same, each_dtype, source, strided, values
from support.bounds import Bounds, assert_within
from support.calls import check_call
from support.dice import Dice, random_problems
from support.forms import ORDERS, relaid
from support.products import (
    AROUND_PANELS,
    CONVOLUTIONS,
    FEW,
    KINDS,
    assert_exact,
    draw_convolution,
    product_bounds,
    whole_numbers,
)

F32 = np.dtype(np.float32)
each_convolution = pytest.mark.parametrize("name", CONVOLUTIONS)
each_kind = pytest.mark.parametrize("kind", KINDS)


def check_convolution(dice, name, dtype, kind=None, order=None):
    drawn = draw_convolution(dice, name, kind, order)
    arrays = [source(dice, drawn.form.shape, dtype, special=True)]
    for shape in [drawn.weights_shape, (drawn.outputs,)][: dice.pick(1, 2, 2)]:
        arrays.append(source(dice, shape, dice.pick(F32, dtype, dtype, dice.choice([*DTYPES, np.float64]))))
    keywords = {**drawn.options, **drawn.form.keywords}
    form = replace(drawn.form, channels=drawn.outputs, spatial=drawn.result_lengths())
    if dice.chance(0.3):
        form = relaid(dice, form)
        keywords["out_layout"] = form.layout
    want = product_bounds(name, arrays, keywords, drawn.terms)
    constants = [lw.constant(array) if dice.chance(0.5) else array for array in arrays[1:]]
    plan = lw.plan(getattr(lw, name), arrays[0], *constants, **keywords, dtype=F32)
    if "winograd" not in plan.implementation:  # which has another bound, and tests of its own
        arrays[1:] = constants
    check_call(dice, getattr(lw, name), arrays, keywords, want, dtype, form=form)


@pytest.mark.emulated
@each_convolution
@each_kind
@random_problems
def test_random_float32(tier, name, kind, dice):
    check_convolution(dice, name, F32, kind, "channels_last")
    check_convolution(dice, name, F32, kind)


@pytest.mark.emulated
@each_convolution
@each_dtype(FLOATS[1:])
@random_problems
def test_random_halves(tier, name, dtype, dice):
    check_convolution(dice, name, dtype)


@pytest.mark.slow
@each_convolution
@each_kind
@random_problems
def test_random_problems_of_many_tiles(tier, name, kind, dice):
    dice.budget *= 20
    check_convolution(dice, name, dice.pick(F32, dice.choice(FLOATS)), kind)


@pytest.mark.emulated
@each_convolution
@each_kind
@random_problems
def test_dense_channels_last_arrays(tier, name, kind, dice):
    """With nothing unusual about a call, so that it takes the kernels made for it."""
    drawn = draw_convolution(dice, name, kind, "channels_last")
    shapes = drawn.form.shape, drawn.weights_shape, drawn.outputs
    arrays = [whole_numbers(shape, dice.getrandbits(32)) for shape in shapes]
    assert_exact(name, *arrays, **drawn.options, **drawn.form.keywords)


@pytest.mark.peers
@each_convolution
@each_kind
@random_problems
def test_agrees_with_torch(tier, name, kind, dice):
    drawn = draw_convolution(dice, name, kind)
    while isinstance(drawn.options["padding"], str):
        drawn = draw_convolution(dice, name, kind)
    dtype, keywords = dice.pick(F32, dice.choice(FLOATS)), {**drawn.options, **drawn.form.keywords}
    x, *rest = arrays = [source(dice, s, dtype) for s in (drawn.form.shape, drawn.weights_shape, (drawn.outputs,))]
    want = torch_peer.convolve(name, ref.to_planes(x, **drawn.form.keywords), *rest, drawn.options)
    limits = product_bounds(name, arrays, keywords, drawn.terms)
    want = Bounds.around(ref.from_planes(want, drawn.form.layout), (limits.high - limits.low) / 2)
    assert_within(getattr(lw, name)(*arrays, **keywords), want)


@pytest.mark.peers
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("channels_last", [False, True])
def test_takes_the_arguments_of_a_torch_module(transposed, channels_last):
    import torch

    torch.manual_seed(0)
    module = (torch.nn.ConvTranspose2d if transposed else torch.nn.Conv2d)(6, 20, (3, 4), (2, 1), (1, 2), groups=2)
    x = torch.randn(2, 6, 9, 11)
    if channels_last:
        module, x = (each.to(memory_format=torch.channels_last) for each in (module, x))
    arguments = module.weight.detach(), module.bias.detach(), module.stride, module.padding, module.dilation
    got = (lw.conv_transpose if transposed else lw.conv)(x, *arguments, module.groups, layout="nchw")
    np.testing.assert_allclose(got, module(x).detach(), atol=1e-5)
    assert (got.transpose(0, 2, 3, 1) if channels_last else got).flags.c_contiguous


@each_convolution
@pytest.mark.parametrize("groups", [1, 5], ids=["dense", "depthwise"])
def test_every_small_geometry(name, groups):
    """Among them windows of padding alone, pixels that no window reads, and pixels that no window writes."""
    for length, taps, stride, dilation in itertools.product((1, 4), (1, 2, 3), (1, 2, 3), (1, 2)):
        x, weights, bias = whole_numbers((length, 5)), whole_numbers((5, 5 // groups, taps), 1), whole_numbers(5, 2)
        for padding in "same", "same_lower", "valid", 1, ((0, 2),), ((4, 0),):
            keywords = {"stride": stride, "dilation": dilation, "padding": padding, "groups": groups, "layout": "wc"}
            if name == "conv_transpose":
                keywords["output_padding"] = (length + taps) % max(stride, dilation)
            try:
                want = getattr(ref, name)(x, weights, bias, **keywords)
            except ValueError:
                with pytest.raises(ValueError, match=r"padding|weights"):
                    getattr(lw, name)(x, weights, bias, **keywords)
            else:
                assert_same(getattr(lw, name)(x, weights, bias, **keywords), want.astype(np.float32))


@pytest.mark.parametrize(
    ("name", "window", "want"),
    [
        ("conv", {}, [21, 32, 43]),
        ("conv", {"padding": "same"}, [21, 32, 43, 4]),
        ("conv", {"padding": "same_lower"}, [10, 21, 32, 43]),
        ("conv", {"padding": 3, "stride": 2}, [0, 10, 32, 4, 0]),
        ("conv", {"dilation": 3}, [41]),
        ("conv_transpose", {}, [1, 12, 23, 34, 40]),
        ("conv_transpose", {"padding": "same"}, [1, 12, 23, 34]),
        ("conv_transpose", {"padding": "same_lower"}, [12, 23, 34, 40]),
        ("conv_transpose", {"stride": 2, "padding": 1}, [10, 2, 20, 3, 30, 4]),
        ("conv_transpose", {"stride": 2, "padding": 1, "output_padding": 1}, [10, 2, 20, 3, 30, 4, 40]),
        ("conv_transpose", {"stride": 2, "output_padding": 1}, [1, 10, 2, 20, 3, 30, 4, 40, 0]),
        ("conv_transpose", {"stride": 3, "padding": "same"}, [1, 10, 0, 2, 20, 0, 3, 30, 0, 4, 40, 0]),
    ],
)
def test_padding_by_example(tier, name, window, want):
    x, weights = np.float32([1, 2, 3, 4]), np.float32([[[1, 10]]])
    assert getattr(lw, name)(x, weights, layout="w", **window).tolist() == want
    assert getattr(lw, name)(x, weights, [0.5], layout="w", **window).tolist() == [value + 0.5 for value in want]


def test_weights_and_options_are_in_height_width_order_whatever_the_layout(tier):
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    got = lw.conv(x.T.copy(), np.float32([[[[1, 100]]]]), stride=(2, 1), layout="wh")
    assert got.T.tolist() == [[100, 201, 302], [908, 1009, 1110]]


@pytest.mark.emulated
@pytest.mark.parametrize("taps", [1, 3])
def test_channels_around_every_panel(tier, taps):
    counts = (*FEW, *AROUND_PANELS)
    for turn, outputs in enumerate(counts):
        inputs, width = counts[turn * 5 % 16], 1 + turn * 7 % 17
        x, weights = whole_numbers((2, width, inputs)), whole_numbers((outputs, inputs, taps, taps), 1)
        assert_exact("conv", x, weights, whole_numbers(outputs, 2), padding="same", layout="hwc")


@pytest.mark.emulated
@pytest.mark.parametrize(("taps", "stride"), [(3, 1), (3, 2), (5, 1), (5, 2), (7, 1)])
def test_depthwise_around_every_vector_and_run_of_pixels(tier, taps, stride):
    for turn, channels in enumerate((*FEW, *AROUND_PANELS)[taps // 2 % 2 :: 2]):
        x = whole_numbers((1 + turn % 5, 1 + turn * 7 % 23, channels))
        weights, bias = whole_numbers((channels, 1, taps, taps), 1), whole_numbers(channels, 2)
        assert_exact("conv", x, weights, bias, stride, taps // 2, groups=channels, layout="hwc")


@pytest.mark.parametrize("kind", STRIDES)
@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_first_layer_reads_any_strides(tier, kind, layout):
    for channels, taps in (1, 5), (2, 2), (3, 3), (3, 7), (4, 3):
        x = ref.from_planes(whole_numbers((2, channels, 9, 31)), layout)
        x, weights = strided(Dice(taps), x, kind), whole_numbers((19, channels, taps, taps), 1)
        assert_exact("conv", x, weights, None, 2, taps // 2, layout=layout, out_layout="nhwc")


@each_convolution
@pytest.mark.parametrize(
    ("shape", "kernel", "outputs", "groups"),
    [
        ((3, 4, 700), (3, 3), 37, 1),
        ((2, 7, 4100), (1, 1), 19, 1),
        ((5, 3, 9), (1, 1), 2100, 1),
        ((3, 3001, 6), (3, 3), 5, 1),
        ((1500, 2, 3), (3, 3), 17, 1),
        ((3, 4, 2100), (3, 3), 2100, 2100),
        ((3, 3001, 10), (3, 3), 10, 10),
        ((12, 40, 5), (11, 31), 5, 5),
        ((1, 900, 5), (1, 700), 3, 1),
    ],
    ids=str,
)
def test_more_than_fits_a_cache_along_each_axis(tier, name, shape, kernel, outputs, groups):
    ends = (outputs, shape[-1] // groups) if name == "conv" else (shape[-1], outputs // groups)
    arrays = whole_numbers(shape), whole_numbers(ends + kernel, 1), whole_numbers(outputs, 2)
    assert_exact(name, *arrays, padding="same", groups=groups, layout="hwc")


@each_convolution
@pytest.mark.parametrize("order", ORDERS)
@random_problems
def test_other_types_are_read_as_float32(name, order, dice):
    drawn = draw_convolution(dice, name, order=order)
    x = source(dice, drawn.form.shape, dice.pick("u1", "i1", "i2", "u2", "i4", "f8", "?"))
    weights, keywords = values(dice, drawn.weights_shape, F32), {**drawn.options, **drawn.form.keywords}
    got = getattr(lw, name)(x, weights, dtype=np.float32, **keywords)
    assert got.dtype == np.float32
    assert_within(got, product_bounds(name, [x, weights], keywords, drawn.terms))


@each_convolution
def test_padding_of_a_blocked_source_is_not_read(tier, name):
    x = np.full((1, 2, 4, 5, 8), np.nan, np.float32)
    x[:, 0], x[:, 1, ..., :3] = whole_numbers((4, 5, 8)), whole_numbers((4, 5, 3), 1)
    assert_exact(name, x, whole_numbers((11, 11, 3, 3), 2), layout="nChw8c", channels=11)


@each_convolution
def test_empty_batches_and_channels(tier, name):
    def weights(inputs, outputs):
        return whole_numbers((outputs, inputs, 3) if name == "conv" else (inputs, outputs, 3))

    for batch, inputs, outputs in (0, 5, 6), (2, 0, 6):
        x = whole_numbers((batch, 4, inputs))
        assert_exact(name, x, weights(inputs, outputs), whole_numbers(outputs, 1), layout="nwc")
    with pytest.raises(ValueError, match=r"weights .* no output channels"):
        getattr(lw, name)(whole_numbers((2, 4, 5)), weights(5, 0), layout="nwc")


@pytest.mark.emulated
@pytest.mark.parametrize("width", [3, 5, 7])
@pytest.mark.parametrize("stride", [1, 2])
@random_problems
def test_sliding_depthwise_windows(tier, width, stride, dice):
    """Rows of every length about a tile's, with padding of up to more than a window on each side."""
    channels, height = dice.pick(32, 33, 47, 64, 70), dice.pick(1, 3, width)
    x = whole_numbers((dice.pick(1, 2), 4, dice.randint(width + 3 * stride, 40), channels), dice.getrandbits(32))
    padding = (height // 2, height), tuple(dice.pick(0, width // 2, width // 2, width + 2) for _ in range(2))
    arrays = x, whole_numbers((channels, 1, height, width), 1), whole_numbers(channels, 2)
    keywords = {"stride": stride, "padding": padding, "groups": channels, "layout": "nhwc"}
    assert_exact("conv", *arrays, **keywords)
    has_kernel = tier != "portable" and not (tier.startswith("rvv") and (width, stride) == (3, 2))
    assert ("[sliding]" in lw.explain(lw.conv, *arrays, **keywords)) == has_kernel
