"""Random convolutions and matrix products, at the sizes where kernels change their ways, and their bounds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref

from .arrays import assert_same
from .bounds import LEAST, ROUNDOFF, Bounds
from .forms import ORDERS, Form, broadcastable, compact, draw_layout

CONVOLUTIONS = ("conv", "conv_transpose")
PRODUCTS = (*CONVOLUTIONS, "matmul")
KINDS = ("dense", "pointwise", "grouped", "depthwise", "multiplied", "few_inputs")
FEW = (1, 2, 3, 4, 5, 6, 7)
# Both sides of a vector, and of a panel of one to four of them, up to VLEN 1024.
AROUND_PANELS = tuple(width + offset for width in (8, 16, 24, 32, 48, 64, 128) for offset in (-1, 0, 1))
# Kernel, stride and padding.
HOT = ((3, 1, 1), (3, 1, 1), (3, 2, 1), (3, 1, 0), (5, 1, 2), (5, 2, 2), (7, 2, 3), (2, 2, 0), (4, 2, 1))
MULTIPLY_ADDS_PER_ELEMENT = 60  # of the dice's budget


@dataclass(frozen=True)
class Convolution:
    """A call without its values. `options` are the keywords that follow `bias`, but for the layouts."""

    name: str
    form: Form
    outputs: int
    kernel: tuple
    options: dict

    @property
    def weights_shape(self):
        ends = (self.outputs, self.form.channels) if self.name == "conv" else (self.form.channels, self.outputs)
        return ends[0], ends[1] // self.options.get("groups", 1), *self.kernel

    @property
    def terms(self):
        return self.form.channels // self.options.get("groups", 1) * math.prod(self.kernel)

    def result_lengths(self):
        """None if the result would be empty."""
        window = {key: value for key, value in self.options.items() if key != "groups"}
        x, weights = np.empty((0, 1, *self.form.spatial)), np.zeros((1, 1, *self.kernel))
        try:
            return getattr(ref, self.name)(x, weights, layout="nc" + "dhw"[-len(self.kernel) :], **window).shape[2:]
        except ValueError:
            return None


def _draw_channels(dice, kind):
    """Groups, then the inputs and the outputs of each."""

    def many():
        return dice.choice(dice.pick(FEW, AROUND_PANELS, AROUND_PANELS))

    match kind:
        case "grouped":
            return dice.pick(2, 2, 3, 8), dice.pick(2, 3, 4, 8, 17), dice.pick(1, 2, 4, 5, 16, 33)
        case "depthwise":
            return many(), 1, 1
        case "multiplied":
            return many(), 1, dice.pick(2, 2, 3, 8)
        case "few_inputs":
            return 1, dice.pick(1, 2, 3, 3, 4), many()
    return 1, many(), many()


def _draw_odd_axis(dice):
    """Its padding may be so wide that whole windows hold nothing else."""
    kernel = dice.pick(1, 2, 3, 3, 4, 5, 9)
    padding = tuple(dice.pick(0, kernel // 2, dice.randrange(kernel), kernel + dice.randrange(4)) for _ in range(2))
    return kernel, dice.pick(1, 1, 2, 2, 3, kernel + 1), padding, dice.pick(1, 1, 2, 3)


def _draw_window(dice, name, kind, rank):
    if kind == "pointwise":
        axes = [(1, dice.pick(1, 1, 1, 2), (dice.pick(0, 0, 0, 0, 1),) * 2, 1)] * rank
    elif dice.chance(0.5):
        taps, step, margin = dice.choice(HOT)
        axes = [(taps, step, (margin, margin), 1)] * rank
    else:
        axes = [_draw_odd_axis(dice) for _ in range(rank)]
    kernel, stride, padding, dilation = zip(*axes, strict=True)
    window = {"stride": compact(dice, stride), "dilation": compact(dice, dilation), "padding": padding}
    if dice.chance(0.15):
        window["padding"] = dice.pick("valid", "same", "same_lower")
    elif dice.chance(0.5):
        window["padding"] = compact(dice, [before for before, _ in padding])
    if name == "conv_transpose" and dice.chance(0.4):
        window["output_padding"] = compact(dice, [dice.randrange(max(pair)) for pair in zip(stride, dilation)])
    return kernel, window


def draw_convolution(dice, name, kind=None, order=None):
    kind, order = kind or dice.choice(KINDS), order or dice.choice(ORDERS)
    while True:
        rank, batch = dice.pick(1, 2, 2, 2, 2, 3), dice.pick(1, 1, 1, 2, 3)
        groups, inputs, outputs = _draw_channels(dice, kind)
        kernel, window = _draw_window(dice, name, kind, rank)
        spatial = (*(dice.randint(1, dice.pick(4, 9)) for _ in range(rank - 1)), dice.randint(1, dice.pick(9, 20, 70)))
        form = Form(
            draw_layout(dice, order, rank, batch, groups * max(inputs, outputs)), batch, groups * inputs, spatial
        )
        convolution = Convolution(name, form, groups * outputs, kernel, {**window, "groups": groups})
        if lengths := convolution.result_lengths():
            elements = batch * convolution.outputs * math.prod(lengths)
            if elements <= dice.budget and elements * convolution.terms <= MULTIPLY_ADDS_PER_ELEMENT * dice.budget:
                return convolution


def draw_matmul(dice):
    """The shapes of `a` and `b`, and one for a bias."""
    while True:
        rows, depth, columns = (dice.choice(dice.pick((1,), FEW, AROUND_PANELS, range(8, 40))) for _ in range(3))
        batch = tuple(dice.randint(1, 4) for _ in range(dice.pick(0, 0, 1, 2, 3)))
        if rows * columns * math.prod(batch) <= dice.budget:
            break
    a = (depth,) if dice.chance(0.1) else (*dice.pick(batch, broadcastable(dice, batch)), rows, depth)
    b = (depth,) if dice.chance(0.1) else (*dice.pick((), batch, broadcastable(dice, batch)), depth, columns)
    result = np.matmul(np.zeros(a, bool), np.zeros(b, bool)).shape
    return a, b, dice.pick(result[-1:], result[-1:], result, broadcastable(dice, result))


def product_bounds(name, arrays, keywords, terms):
    """Around the reference, by what float32 sums of `terms` products may lose, in any order.

    Roundings of both signs grow as the root of their number. Two more convert the factors, and one adds the bias.
    """
    function = getattr(ref, name)
    magnitude = function(*(np.abs(np.asarray(array).astype(np.float64)) for array in arrays), **keywords)
    roundings = 3 + min(terms, 4 * math.sqrt(terms))
    return Bounds.around(
        function(*arrays, **keywords), roundings * ROUNDOFF * magnitude + terms * LEAST * (magnitude != 0)
    )


def whole_numbers(shape, seed=0, dtype=np.float32):
    """So small that float32 holds any sum of a million of their products, and results must be exact."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


def assert_exact(name, *arguments, **keywords):
    """For `whole_numbers`, NaN and infinities. The weights are given as they are, and then as a constant."""
    x, weights, *rest = arguments
    want = ref.store(getattr(ref, name)(*arguments, **keywords), x.dtype.newbyteorder("="))
    for given in weights, lw.constant(weights):
        assert_same(getattr(lw, name)(x, given, *rest, **keywords), want)


class Layer(NamedTuple):
    """An ordinary call on dense, channels-last float32."""

    name: str
    source_shape: tuple
    weights_shape: tuple
    outputs: int
    keywords: dict

    def arrays(self, make=whole_numbers, seed=0):
        """A source, weights and a bias."""
        shapes = self.source_shape, self.weights_shape, (self.outputs,)
        return [make(shape, 3 * seed + index) for index, shape in enumerate(shapes)]

    def run(self, *arrays, **keywords):
        return getattr(lw, self.name)(*arrays, **self.keywords | keywords)

    def plan(self, *arrays, **keywords):
        return lw.plan(getattr(lw, self.name), *arrays, **self.keywords | keywords)

    def reference(self, *arrays):
        return getattr(ref, self.name)(*arrays, **self.keywords)

    def exact(self, *arrays):
        return self.reference(*arrays).astype(np.float32)


def layers(height, width, inputs, outputs):
    """One for each way in which a product may run. Both counts of channels are even."""
    image, padded = (1, height, width, inputs), {"padding": 1, "layout": "nhwc"}
    return {
        "3x3": Layer("conv", image, (outputs, inputs, 3, 3), outputs, padded),
        "1x1": Layer("conv", image, (outputs, inputs, 1, 1), outputs, {"layout": "nhwc"}),
        "grouped": Layer("conv", image, (outputs, inputs // 2, 3, 3), outputs, {**padded, "groups": 2}),
        "depthwise": Layer("conv", image, (inputs, 1, 3, 3), inputs, {**padded, "groups": inputs}),
        "multiplied": Layer("conv", image, (2 * inputs, 1, 3, 3), 2 * inputs, {**padded, "groups": inputs}),
        "first": Layer("conv", (1, 2 * height, 2 * width, 3), (outputs, 3, 3, 3), outputs, {**padded, "stride": 2}),
        "transposed": Layer("conv_transpose", image, (inputs, outputs, 3, 3), outputs, {**padded, "stride": 2}),
        "matmul": Layer("matmul", (height * width, inputs), (inputs, outputs), outputs, {}),
        "row": Layer("matmul", (1, width * inputs), (width * inputs, outputs), outputs, {}),
    }


def each_layer(height=3, width=5, inputs=18, outputs=22):
    chosen = layers(height, width, inputs, outputs)
    return pytest.mark.parametrize("layer", chosen.values(), ids=chosen)


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def relative_error(got, want):
    """The root-mean-square error over the result's."""
    return np.linalg.norm(got - want) / np.linalg.norm(want)
