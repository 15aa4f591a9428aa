"""The documented error bounds of the activations, and their measurement. tools/measure_activations.py uses them too."""

from dataclasses import dataclass

import numpy as np

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops

LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Activation:
    """A post-op, and its bound in units in the last place of the exact result.

    Where x <= -1, a result smaller than `floor` is held to the last place of `floor`: an absolute bound.
    """

    name: str
    bound: float
    arguments: tuple = ()
    floor: float = 0.0

    def __str__(self):
        return f"{self.name}({', '.join(map(repr, self.arguments))})"

    def plan(self, x):
        return lw.plan(lw.eltwise, x, [getattr(ops, self.name)(*self.arguments)])

    def exact(self, x):
        arguments = [np.float32(each) if isinstance(each, float) else each for each in self.arguments]
        with np.errstate(invalid="ignore"):  # signalling NaN
            return ref.eltwise(x, [(self.name, *arguments)])

    def ulps(self, x, exact):
        size = np.clip(np.abs(exact), np.where(x <= -1, max(self.floor, 2.0**-126), 2.0**-126), LARGEST)
        return (size.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64) * 2.0**-23

    def errors(self, x, got, exact):
        """In ulp. A wrong NaN is infinitely wrong; infinity counts as the number after the largest."""
        with np.errstate(invalid="ignore"):
            ends = -(2.0**128), 2.0**128
            errors = np.abs(np.clip(got.astype(np.float64), *ends) - np.clip(exact, *ends)) / self.ulps(x, exact)
        if (undefined := np.isnan(errors)).any():
            errors[undefined] = np.where(np.isnan(got) & np.isnan(exact), 0, np.inf)[undefined]
        return errors


ACTIVATIONS = [
    Activation("exp", 1.5),
    Activation("log", 1.5),
    Activation("tanh", 3),
    Activation("erf", 4),
    Activation("sigmoid", 3),
    Activation("silu", 4),
    Activation("gelu", 6, ("none",), floor=0.25),
    Activation("gelu", 6, ("tanh",), floor=0.25),
    Activation("elu", 2),
    Activation("softplus", 4),
    Activation("mish", 6),
    Activation("hard_swish", 3),
    Activation("pow", 3.8, (2.2,)),
]


def spread(count):
    """About `count` floats evenly spread over all bit patterns, and as many over where the activations bend."""
    everywhere = np.arange(0, 2**32, 2**32 // count + 1 | 1, dtype=np.uint64).astype(np.uint32).view(np.float32)
    return np.concatenate([everywhere, *(np.linspace(-end, end, count // 2, dtype=np.float32) for end in (8, 120))])
