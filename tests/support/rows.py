"""Random problems of rows, and the bounds that the documented numerics give their results."""

import math

import numpy as np

from lanewise import _reference as ref

from .bounds import ROUNDOFF, Bounds, after, operand, sum_error

# Around vectors, blocks and chunks.
LENGTHS = (1, 2, 3, 5, 7, 8, 9, 16, 17, 31, 32, 33, 63, 65, 129, 255, 257, 513, 700, 2049, 16385)


def draw_any_shape(dice):
    """Any of its axes may be the long one."""
    shape, budget = [], dice.budget
    for _ in range(dice.pick(1, 2, 2, 3, 3, 4, 5)):
        shape.append(dice.choice([length for length in LENGTHS if length <= budget]))
        budget //= shape[-1]
    dice.shuffle(shape)
    return tuple(shape)


def draw_axis(dice, rank, *, may_be_several=True):
    if dice.chance(0.1):
        return None
    if may_be_several and dice.chance(0.35):
        return tuple(axis - dice.pick(0, rank) for axis in dice.sample(range(rank), dice.randint(1, rank)))
    return dice.randrange(-rank, rank)


def axes_of(axis, rank):
    return tuple(range(rank)) if axis is None else tuple(sorted(int(each) % rank for each in np.ravel(axis)))


@np.errstate(all="ignore")
def reduction_bounds(op, x, axis, keepdims):
    want = ref.reduce(op, x, axis, keepdims=keepdims)
    if op in ("max", "min"):
        return Bounds.around(want)
    magnitude = ref.reduce(op, np.abs(x.astype(np.float64)), axis, keepdims=keepdims)
    terms = math.prod(x.shape[each] for each in axes_of(axis, x.ndim))
    return Bounds.around(want, sum_error(magnitude, terms) + 2.0**-149)


@np.errstate(all="ignore")
def softmax_bounds(name, x, axis):
    """The distance from the maximum is rounded, which the exponential magnifies."""
    logarithm = ref.log_softmax(x, axis)
    error = ROUNDOFF * (40 + 2 * np.abs(logarithm))
    if name == "log_softmax":
        return Bounds.around(logarithm, error)
    return Bounds.around(np.exp(logarithm), error * np.exp(logarithm) + math.exp(-80))


@np.errstate(all="ignore")
def normalised_bounds(x, axis, epsilon, *, is_centred):
    """Before any scale and shift. The mean is off by its last bit, and by the error of a sum of deviations."""
    wide = x.astype(np.float64)
    mean = ref.reduce("mean", wide, axis, keepdims=True) if is_centred else 0
    spread = np.sqrt(ref.reduce("mean", (wide - mean) ** 2, axis, keepdims=True) + epsilon)
    farthest = ref.reduce("max", np.abs(wide - mean), axis, keepdims=True)
    drift = ROUNDOFF * (2 * np.abs(mean) + 16 * farthest) / spread if is_centred else 0
    want = (wide - mean) / spread
    return Bounds.around(want, drift + np.abs(want) * (24 * ROUNDOFF + drift**2) + 2.0**-149)


def scaled_and_shifted(bounds, scale, shift):
    """Both are laid out to broadcast, or are None."""
    for name, values in ("mul", scale), ("add", shift):
        if values is not None:
            bounds = after(bounds, name, operand(values))
    return bounds
