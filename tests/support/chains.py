"""Random chains of post-ops, each with the bounds of its result."""

import numpy as np

from lanewise import _reference as ref
from lanewise import ops

from . import bounds
from .arrays import BOOL, DTYPES, source, strided
from .forms import broadcastable

# The arguments to try with each unary post-op. float32 holds them exactly.
UNARY = {
    **{name: [()] for name in ("relu", "abs", "neg", "square", "sqrt", "round", "exp", "log", "tanh", "sigmoid")},
    **{name: [()] for name in ("erf", "silu", "mish", "hard_swish")},
    "leaky_relu": [(0.125,), (-0.5,), (3.0,)],
    "clip": [(0, 6), (-1.5, 2.25), (None, 1), (-2, None), (-100, 100)],
    "gelu": [("none",), ("tanh",)],
    "elu": [(), (0.5,)],
    "softplus": [(), (2.0,), (0.25,)],
    "hard_sigmoid": [(), (0.25, 0.375)],
    "pow": [(2,), (3,), (0.5,), (-1,), (1.5,), (-2.25,), (0,), (1,)],
}
ARITHMETIC = ("add", "sub", "mul", "div", "max", "min", "rsub", "rdiv", "prelu")
BINARY = (*ARITHMETIC, *bounds.COMPARISONS)
AFFINE = ("linear", "quantize", "dequantize")
NAMES = (*UNARY, *BINARY, *AFFINE, "select", "accumulate")
# What follows most real layers, and so is most likely to have a path of its own.
COMMON = ("relu", "clip", "add", "sub", "mul", "div", *AFFINE)


def describe(value):
    if isinstance(value, np.ndarray):
        return f"<{value.dtype} {value.shape} strides {value.strides}{'' if value.flags.aligned else ' unaligned'}>"
    if isinstance(value, list):
        return f"[{', '.join(map(describe, value[:40]))}]"
    return repr(value)


def describe_call(name, arguments, keywords):
    parts = [*map(describe, arguments), *(f"{key}={describe(value)}" for key, value in keywords.items())]
    return f"{name}({', '.join(parts)})"


class Chain:
    """Post-ops under construction, and the `bounds` of what they give.

    `form` is the result's, if it has a layout. `held` is what `out` holds, if there is one.
    """

    def __init__(self, dice, start, form=None, held=None):
        self.dice, self.bounds, self.form, self.held = dice, start, form, held
        self.ops, self.names, self.descriptions, self._saved = [], [], [], {}

    def extend(self, count):
        for _ in range(count):
            names = self.dice.pick(COMMON, (*NAMES, "_save", "_save"))
            self.append(self.dice.choice([name for name in names if name != "accumulate" or self.held is not None]))

    def append(self, name):
        self.bounds = self.bounds.rounded()
        arguments, limits, keywords = self._draw_arguments(name)
        self.ops.append(getattr(ops, name)(*arguments, **keywords))
        self.names.append(name)
        self.descriptions.append(describe_call(name, arguments, keywords))
        if name == "_save":
            self._saved[arguments[0]] = self.bounds
        else:
            self.bounds = bounds.after(self.bounds, name, *limits)

    def _draw_arguments(self, name):
        """The arguments for the library, the same for `bounds.after`, and keywords."""
        dice = self.dice
        if name in UNARY or name == "_save":
            arguments = dice.choice(UNARY[name]) if name in UNARY else (dice.randrange(8),)
            return arguments, arguments, {}
        if name == "accumulate":
            scale = dice.pick(1, 1, 0.5, -2.25)
            return [scale], [bounds.operand(self.held), scale], {}
        if name in AFFINE:
            return self._draw_scale_and_shift()
        if name == "select":
            condition = source(dice, self._full_rank(), BOOL)
            other = dice.pick(-7.5, source(dice, self._full_rank(), dice.choice(DTYPES), special=True))
            return [condition, other], [condition, bounds.operand(other)], {}
        if self._saved and dice.chance(0.7):
            slot = dice.choice(sorted(self._saved))
            return [ops._Saved(slot)], [self._saved[slot]], {}
        return self._draw_operand()

    def _draw_operand(self):
        dice, shape = self.dice, self.bounds.shape
        kind = dice.pick("scalar", "scalar", "axis", "axis", "broadcast", "full")
        if kind == "scalar":
            number = dice.pick(2, -3, 255, 0.5, 1 / 255, np.float32(-1.7), np.float64(0.3), np.int64(4))
            return [number], [bounds.operand(number)], {}
        dtype = dice.pick(np.float32, dice.choice([*DTYPES, np.float64]))
        if kind == "axis":
            axis, length, spread = self._draw_axis()
            vector = source(dice, (length,), dtype)
            given = vector.astype(np.float64).tolist() if dice.chance(0.2) else vector
            return [given], [bounds.operand(spread(vector))], {"axis": axis}
        array = source(dice, shape if kind == "full" else self._full_rank(), dtype, special=True)
        return [array], [bounds.operand(array)], {}

    def _draw_scale_and_shift(self):
        dice = self.dice
        if dice.chance(0.5):
            numbers = [dice.pick(0.5, 2.0, 0.0234375, 7.0), dice.pick(0, 0, 11, -3, 128)]
            return numbers, numbers, {}
        axis, length, spread = self._draw_axis()
        scales = strided(dice, dice.numpy.uniform(0.05, 3, length).astype(np.float32))
        shifts = strided(dice, dice.numpy.integers(-20, 20, length).astype(dice.pick(np.int8, np.int32, np.int64)))
        if dice.chance(0.3):
            return [scales, 5], [spread(scales), 5], {"axis": axis}
        return [scales, shifts], [spread(scales), spread(shifts)], {"axis": axis}

    def _draw_axis(self):
        """An `axis=`, the length of an operand along it, and the function that shapes one for broadcasting."""
        dice, form, shape = self.dice, self.form, self.bounds.shape
        if form and "c" in form.layout.lower() and (form.blocked or dice.chance(0.7)):
            planes = (1, form.channels) + (1,) * len(form.spatial)
            return "c", form.channels, lambda vector: ref.from_planes(vector.reshape(planes), form.layout)
        index = dice.randrange(len(shape))
        axis = dice.pick(index, index - len(shape), form.layout[index].lower() if form else index)
        return axis, shape[index], lambda vector: vector.reshape((-1,) + (1,) * (len(shape) - 1 - index))

    def _full_rank(self):
        """A shape that broadcasts against the result, and is not an ambiguous vector."""
        shape = broadcastable(self.dice, self.bounds.shape)
        return (1,) * (len(self.bounds.shape) - 1) + shape if len(shape) == 1 else shape
