"""Interval arithmetic around the reference: every value that the documented numerics allow, and no other.

A blanket tolerance is too loose for `x + 1` and too tight for `log(x - y)`. Here each step widens an element's
interval by that step's own error, and passes it on.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from lanewise import _reference as ref

from .activations import ACTIVATIONS
from .arrays import is_integer

ROUNDOFF = 2.0**-24
LEAST = 2.0**-149


@dataclass(frozen=True)
class Bounds:
    """An element lies in [low, high], or is NaN where `nan` holds. Where it must be NaN, so are low and high."""

    low: np.ndarray
    high: np.ndarray
    nan: np.ndarray

    @classmethod
    def around(cls, value, error=None):
        value = np.asarray(value).astype(np.float64)
        if error is None:
            return cls(value, value, np.isnan(value))
        error = np.where(np.isfinite(value) & np.isfinite(error), error, 0)
        return cls(value - error, value + error, np.isnan(value))

    @property
    def shape(self):
        return self.low.shape

    def map(self, function):
        return Bounds(function(self.low), function(self.high), function(self.nan))

    def rounded(self):
        """Allows for a rounding to float32, without demanding it."""
        with np.errstate(over="ignore"):
            low = np.minimum(self.low, self.low.astype(np.float32))
            high = np.maximum(self.high, self.high.astype(np.float32))
        return Bounds(low, high, self.nan)

    def samples(self, turning_points):
        """Values among which a function finds its extremes, if it is monotonic between the turning points."""
        found = [self.low] if np.array_equal(self.low, self.high, equal_nan=True) else [self.low, self.high]
        for point in turning_points:
            inside = (self.low <= point) & (point <= self.high)
            if inside.any():
                found.append(np.where(inside, point, self.low))
        if (self.nan & ~np.isnan(self.low)).any():
            found.append(np.where(self.nan, np.nan, self.low))
        return found


def _ulps(count, y):
    return count * np.maximum(np.ldexp(ROUNDOFF, np.frexp(y)[1]) * (y != 0), LEAST)


def _documented(activation):
    return lambda y, x, *_: _ulps(activation.bound, np.maximum(np.abs(y), activation.floor * (x <= -1)))


def _folded_sum(y, a, b):
    return 2 * ROUNDOFF * (np.abs(a) + np.abs(b))


def _folded_product(y, *_):
    return 3 * ROUNDOFF * np.abs(y) + LEAST * (y != 0)


# How far a step may stray, given its exact result and its arguments. Steps not listed round once at most.
ERRORS = {
    **dict.fromkeys(("add", "sub", "rsub"), _folded_sum),
    **dict.fromkeys(("mul", "div"), _folded_product),
    **{each.name: _documented(each) for each in sorted(ACTIVATIONS, key=lambda each: each.bound)},  # the loosest wins
    "pow": lambda y, x, exponent: _ulps(2.5 + 0.6 * abs(exponent), y),
    "hard_sigmoid": lambda *_: 2 * ROUNDOFF,
}
MINIMA = {"silu": (-1.278465,), "gelu": (-0.751792, -0.752461), "mish": (-1.192431,), "hard_swish": (-1.5,)}
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def _image(name, arguments, error):
    intervals = [argument for argument in arguments if isinstance(argument, Bounds)]
    turning_points = (-0.0, 0.0, *MINIMA.get(name, ()), *(each.low for each in intervals if name in ("eq", "ne")))
    choices = [a.samples(turning_points) if isinstance(a, Bounds) else [a] for a in arguments]
    results = []
    for x, *rest in itertools.product(*choices):
        y = ref.eltwise(x, [(name, *rest)])
        results.append(Bounds.around(y, error and error(y, x, *rest)))
    return Bounds(
        functools.reduce(np.fmin, [result.low for result in results]),
        functools.reduce(np.fmax, [result.high for result in results]),
        functools.reduce(np.logical_or, [result.nan for result in results]),
    ).rounded()


def _exact(argument):
    return argument.low if isinstance(argument, Bounds) else argument


def operand(value):
    """An array or number that the library may convert to float32."""
    return Bounds.around(value).rounded()


def after(x, name, *arguments):
    """The bounds of a post-op's result. Its arguments are `Bounds`, or values that float32 holds exactly."""
    with np.errstate(all="ignore"):
        if name == "linear":
            return after(after(x, "mul", arguments[0]), "add", arguments[1])
        if name == "dequantize":
            return after(after(x, "sub", arguments[1]), "mul", arguments[0])
        if name == "accumulate":
            return after(x, "add", after(arguments[0], "mul", arguments[1]))
        if name == "quantize":
            return _image("add", [after(_image("div", [x, arguments[0]], None), "round"), arguments[1]], None)
        return _image(name, [x, *arguments], ERRORS.get(name))


def assert_within(got, bounds):
    """Fails unless each element is a value within its bounds, rounded to the type of `got`."""
    assert got.shape == bounds.shape
    wide = got.astype(np.float64)
    low, high = (ref.store(end, got.dtype).astype(np.float64) for end in (bounds.low, bounds.high))
    allowed = (low <= wide) & (wide <= high) | bounds.nan & (wide == 0 if is_integer(got.dtype) else np.isnan(wide))
    if not allowed.all():
        wrong = np.argwhere(~allowed)
        lines = [
            f"{at}: {wide[at]:.9g} is not in [{low[at]:.9g}, {high[at]:.9g}]" for at in map(tuple, wrong[:6].tolist())
        ]
        raise AssertionError("\n".join([f"{len(wrong)} of {got.size} {got.dtype} elements are wrong", *lines]))


def sum_error(magnitude, terms):
    """The error of a float32 sum of `terms` products, whose absolute values add up to `magnitude`.

    It stops growing with the length, because long sums are blocked.
    """
    return (2 + min(terms, 32)) * (ROUNDOFF * magnitude + LEAST * (magnitude != 0))
