"""Hostile values for each kind of argument, and valid calls to spoil with them."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np
from hypothesis import strategies as st

import lanewise as lw
from lanewise import ops

from ..primitives import bound, sample
from .verdicts import OPS, parameters_of, prepare

TYPES = ("float32", "float16", "uint8", "int8", "int16", "uint16", "int32", "bool", "float64", "int64", ">f4")
SMALL = (1, 1, 2, 2, 3, 4, 5, 7, 11, 33)
INTEGERS = (0, -1, -2, 64, 255, 4097, 2**20, 2**31 - 1, 2**31, 2**32 - 1, 2**32)
INTEGERS += (2**44, 2**63, -(2**63), 2**64, 10**5000)
FLOATS = (-0.0, 0.5, -0.5, 1.5, 2.0, 1e-9, 5e-324, 1e-45, 1e9, 1e39, 1e308, -1e308, math.inf, -math.inf, math.nan)
WORDS = {
    "layout": ("nhwc", "NCHW", "cnwh", "ndhw", "dhwc", "hwc", "hw", "w", "nc", "nCw8c", "nChw8c", "nChw16c"),
    "op": ("add", "sub", "mul", "div", "max", "min", "eq", "lt", "sum", "mean", "argmax"),
    "mode": ("nearest", "nearest-exact", "linear", "cubic", "area", "lanczos"),
    "fit": ("stretch", "pad", "crop"),
    "like": ("torch", "opencv", "pillow", "onnx"),
    "coordinates": ("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric"),
    "rounding": ("floor", "ceil", "round_prefer_floor"),
    "padding": ("same", "same_lower", "valid"),
    "axis": ("c", "n", "h", "d", "C", "0"),
    "align": ("center", "start"),
    "format": ("nv12", "NV21", "i420", "yv12", "yuyv", "uyvy"),
    "matrix": ("bt601", "bt709"),
    "order": ("rgb", "bgr"),
    "precision": ("float32", "float16"),
    "approximate": ("none", "tanh"),
    "name": lw.cpu().isas,
    "dtype": (*TYPES, "bfloat16", "f4,f4", "(2,)f4", "O", "U0", "M8[s]"),
}
WORDS |= {"out_layout": WORDS["layout"], "layouts": WORDS["layout"]}
FLAGS = ("ceil_mode", "return_indices", "include_padding", "antialias", "exclude_outside", "fuse", "keepdims")
FLAGS += ("inverse", "full_range")
ARRAYS = ("x", "a", "b", "condition", "grad", "indices", "out", "other", "weights", "bias", "array")
ARRAYS += ("image", "table", "buffer")
GEOMETRY = {"boxes": (3, 4), "matrices": (2, 3)}
ANY_NUMBER = st.integers(-300, 300) | st.integers(min_value=2**31) | st.floats(-9, 9) | st.floats(min_value=2**31)
ANY_TEXT = st.text("nchwdNC168 _-:\xe9\0", max_size=8)  # no slash, because text may be taken for a path


@cache
def _indices(count):
    return st.sampled_from(range(count))


class Choices:
    """Hypothesis makes every choice, and so can shrink a fault: towards first options, and chances not taken."""

    def __init__(self, draw):
        self.draw = draw
        self.is_subtle = self.chance(0.5)  # every value is of the right kind, and so gets past the first checks

    def below(self, count):
        return self.draw(_indices(count))

    def among(self, options):
        return options[self.below(len(options))]

    def chance(self, probability):
        return self.below(20) >= round(20 * (1 - probability))


def endless_list():
    items = []
    items.append(items)
    return items


def oddities():
    return (
        *(None, True, False, ..., object(), len, int, np.float32, np.float64, np, slice(1), 1j, Fraction(3, 2)),
        *(Fraction(10**400), Decimal(2), np.float16(2), np.uint64(2**63), np.bool_(1), np.longdouble(2), np.str_("hw")),
        *("", "2", "\0", "\ud800", "w" * 100_000, b"", b"hw", bytearray(2), memoryview(b"ab"), np.datetime64(1, "s")),
        *((), [], {}, {2}, {"h": 2}, range(2), range(2**62), iter((2, 2)), [None], [[1], [1, 2]], endless_list()),
        *([2] * 1000, np.timedelta64(2), np.ma.masked, np.void(b"ab")),
        *(ops.relu, ops.relu(), np.dtype("f4"), np.ndarray),
    )


def oddity(choices):
    return choices.draw(ANY_TEXT) if choices.chance(0.1) else choices.among(oddities())


def number(choices):
    if choices.chance(0.1):
        return choices.draw(ANY_NUMBER)
    return choices.among(choices.among((SMALL, SMALL, INTEGERS, FLOATS)))


def numbers(choices, depth=2):
    if not depth or choices.chance(0.4):
        return number(choices)
    if choices.is_subtle:
        return choices.among(SMALL), number(choices)
    return choices.among((tuple, list))(
        numbers(choices, depth - 1) for _ in range(choices.among((1, 2, 2, 2, 2, 3, 4)))
    )


def array(choices, shape=(2, 6, 11, 5)):
    if choices.chance(0.4):
        shape = [choices.among((0, 1, 1, 2, 5, 8, 11)) for _ in range(choices.among((0, 1, 1, 2, 3, 4, 4, 5)))]
    elif choices.chance(0.05):
        shape = (1,) * 32
    x = np.asarray(
        sample(choices.among(TYPES if choices.chance(0.9) else ("c8", "O", "U2", "g", "u8", "m8[s]")), shape)
    )
    if x.dtype.kind in "fi" and x.size and choices.chance(0.3):
        x.flat[choices.below(x.size)] = choices.among((math.nan, math.inf)) if x.dtype.kind == "f" else -128
    return choices.among((*(x,) * 6, np.flip(x), x.T, np.broadcast_to(x, x.shape), np.ma.array(x), x.tolist()))


def spec(choices):
    """A size that could never be allocated, and can still be planned for."""
    shape = [choices.among((1, 3, 8, 1000, 2**16, 2**20)) for _ in range(4)]
    while math.prod(shape) > 2**44:
        shape[choices.below(4)] = 2
    strides = [choices.among((0, 1, -4, 2**31, -(2**34), 2**62)) for _ in shape] if choices.chance(0.3) else None
    return prepare(lw.Spec, shape, choices.among(TYPES), strides)


def value_for(choices, name):
    if not choices.is_subtle and choices.chance(0.6):
        return choices.among((oddity, oddity, oddity, numbers, array, spec))(choices)
    if name in WORDS and (name not in ("padding", "axis") or choices.chance(0.5)):
        return choices.among(WORDS[name])
    if name in ("arrays", "operands"):
        return [array(choices) for _ in range(choices.among((0, 1, 2, 3, 20)))]
    if name == "post_ops":
        return [post_op(choices) for _ in range(choices.among((1, 1, 1, 2, 3)))] * choices.among((1, 1, 1, 16))
    if name == "roi":
        return [sorted((choices.among((0, 0.5, 1e-9, 5)), number(choices))) for _ in range(2)]
    if name in GEOMETRY and choices.chance(0.5):
        return [[number(choices) for _ in range(GEOMETRY[name][1])] for _ in range(GEOMETRY[name][0])]
    if name in (*GEOMETRY, "scores", "classes"):
        return array(choices, GEOMETRY.get(name, (3,)))
    if name in ("input_shape", "shape"):
        return 2, number(choices), number(choices), 5
    if name in ("scale", "shift") and choices.chance(0.3):
        return array(choices, (5,))
    if name in ("weights", "b") and choices.chance(0.3):
        return prepare(lw.constant, array(choices, (5, 5, 3, 2)))
    return choices.chance(0.7) if name in FLAGS else array(choices) if name in ARRAYS else numbers(choices)


def post_op_arguments(choices, function):
    names = [p.name for p in parameters_of(function).values() if p.default is p.empty or choices.chance(0.4)]
    return {name: number(choices) if choices.chance(0.5) else value_for(choices, name) for name in names}


def post_op(choices):
    function = choices.among([*OPS.values()])
    return prepare(function, **post_op_arguments(choices, function))


def spoilt(choices, names, keywords):
    """The keywords, with hostile values under a few of the names."""
    names = [name for name in names if not name.startswith("_")]
    chosen = [choices.among(names) for _ in range(choices.among((1, 1, 1, 2, 2, 3, 4)) if names else 0)]
    return keywords | {name: value_for(choices, name) for name in chosen}


def valid_keywords(choices, primitive):
    x = sample(choices.among(TYPES[:7]), choices.among(((2, 6, 11, 5), (2, 1, 40, 5), (1, 9, 1, 1))))
    call = bound(primitive.__name__, x)
    keywords = dict(zip(parameters_of(primitive), call.args)) | call.keywords
    if choices.chance(0.3):
        return keywords | {"out": call()}
    return keywords | {"dtype": np.float32} if choices.chance(0.5) else keywords
