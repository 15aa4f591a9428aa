"""Post-ops: steps applied in order to a primitive's float32 result, in the same pass, before it is stored.

Operands are numbers or arrays that broadcast against the result. `axis`, an index or a layout letter, lays a 1-D
operand along that axis. Arrays are read at each call, so they may be changed in place.
"""

from typing import Any as _Any

from lanewise._core import arguments as _arguments
from lanewise._core import postop as _postop
from lanewise._core.postop import Op as _Op

_Axis = int | str | None
_Saved = _postop.Saved


def relu() -> _Op:
    """max(x, 0)."""
    return _Op("relu")


def leaky_relu(alpha: float = 0.01) -> _Op:
    """x, or alpha * x where x is negative."""
    return _Op("leaky_relu", _arguments.number(alpha, "alpha"))


def clip(low: _Any = None, high: _Any = None, axis: _Axis = None) -> _Op:
    """min(max(x, low), high); None leaves that side open."""
    sides = tuple(side for side, bound in (("max", low), ("min", high)) if bound is not None)
    return _Op("clip", *(bound for bound in (low, high) if bound is not None), axis=axis, option=sides)


def abs() -> _Op:
    """|x|."""
    return _Op("abs")


def neg() -> _Op:
    """-x."""
    return _Op("neg")


def square() -> _Op:
    """x * x."""
    return _Op("square")


def sqrt() -> _Op:
    """The square root."""
    return _Op("sqrt")


def round() -> _Op:
    """The nearest integer, ties to even."""
    return _Op("round")


def exp() -> _Op:
    """e to the x."""
    return _Op("exp")


def log() -> _Op:
    """The natural logarithm."""
    return _Op("log")


def tanh() -> _Op:
    """The hyperbolic tangent."""
    return _Op("tanh")


def erf() -> _Op:
    """The error function."""
    return _Op("erf")


def sigmoid() -> _Op:
    """1 / (1 + exp(-x))."""
    return _Op("sigmoid")


def silu() -> _Op:
    """x * sigmoid(x)."""
    return _Op("silu")


def gelu(approximate: str = "none") -> _Op:
    """x times the normal distribution function of x; approximate="tanh" is the usual approximation of it."""
    return _Op("gelu", option=_arguments.choice(approximate, "approximate", ("none", "tanh")))


def elu(alpha: float = 1) -> _Op:
    """x, or alpha * (exp(x) - 1) where x is negative."""
    return _Op("elu", option=_arguments.finite(alpha, "alpha"))


def softplus(beta: float = 1) -> _Op:
    """log(1 + exp(beta * x)) / beta."""
    beta = _arguments.number(beta, "beta")
    if not 1e-30 <= beta <= 1e30:
        raise ValueError(f"beta must be positive, from 1e-30 to 1e30; got {beta}")
    return _Op("softplus", option=beta)


def mish() -> _Op:
    """x * tanh(softplus(x))."""
    return _Op("mish")


def hard_sigmoid(alpha: float = 1 / 6, beta: float = 0.5) -> _Op:
    """clip(alpha * x + beta, 0, 1)."""
    return _Op("hard_sigmoid", _arguments.finite(alpha, "alpha"), _arguments.finite(beta, "beta"))


def hard_swish() -> _Op:
    """x * hard_sigmoid(x)."""
    return _Op("hard_swish")


def pow(exponent: float) -> _Op:
    """x to the power of a number."""
    return _Op("pow", option=_arguments.finite(exponent, "exponent"))


def linear(scale: _Any, shift: _Any, axis: _Axis = None) -> _Op:
    """scale * x + shift."""
    return _Op("linear", scale, shift, axis=axis)


def add(b: _Any, axis: _Axis = None) -> _Op:
    """x + b."""
    return _Op("add", b, axis=axis)


def sub(b: _Any, axis: _Axis = None) -> _Op:
    """x - b."""
    return _Op("sub", b, axis=axis)


def mul(b: _Any, axis: _Axis = None) -> _Op:
    """x * b."""
    return _Op("mul", b, axis=axis)


def div(b: _Any, axis: _Axis = None) -> _Op:
    """x / b."""
    return _Op("div", b, axis=axis)


def max(b: _Any, axis: _Axis = None) -> _Op:
    """The larger of x and b; NaN if either is."""
    return _Op("max", b, axis=axis)


def min(b: _Any, axis: _Axis = None) -> _Op:
    """The smaller of x and b; NaN if either is."""
    return _Op("min", b, axis=axis)


def rsub(b: _Any, axis: _Axis = None) -> _Op:
    """b - x."""
    return _Op("rsub", b, axis=axis)


def rdiv(b: _Any, axis: _Axis = None) -> _Op:
    """b / x."""
    return _Op("rdiv", b, axis=axis)


def prelu(slope: _Any, axis: _Axis = None) -> _Op:
    """x, or slope * x where x is negative."""
    return _Op("prelu", slope, axis=axis)


def eq(b: _Any, axis: _Axis = None) -> _Op:
    """1 where x == b, else 0."""
    return _Op("eq", b, axis=axis)


def ne(b: _Any, axis: _Axis = None) -> _Op:
    """1 where x != b, else 0."""
    return _Op("ne", b, axis=axis)


def lt(b: _Any, axis: _Axis = None) -> _Op:
    """1 where x < b, else 0."""
    return _Op("lt", b, axis=axis)


def le(b: _Any, axis: _Axis = None) -> _Op:
    """1 where x <= b, else 0."""
    return _Op("le", b, axis=axis)


def gt(b: _Any, axis: _Axis = None) -> _Op:
    """1 where x > b, else 0."""
    return _Op("gt", b, axis=axis)


def ge(b: _Any, axis: _Axis = None) -> _Op:
    """1 where x >= b, else 0."""
    return _Op("ge", b, axis=axis)


def select(condition: _Any, other: _Any, axis: _Axis = None) -> _Op:
    """x where the condition holds, else `other`."""
    return _Op("select", condition, other, axis=axis)


def quantize(scale: _Any, zero_point: _Any = 0, axis: _Axis = None) -> _Op:
    """rint(x / scale) + zero_point; storing it in an integer type saturates."""
    return _Op("quantize", scale, zero_point, axis=axis)


def dequantize(scale: _Any, zero_point: _Any = 0, axis: _Axis = None) -> _Op:
    """(x - zero_point) * scale."""
    return _Op("dequantize", scale, zero_point, axis=axis)


def accumulate(scale: float = 1) -> _Op:
    """x plus `scale` times what `out` held."""
    return _Op("accumulate", _arguments.number(scale, "scale"))


def _save(slot: int) -> _Op:
    """Keep x, for a later step that has `_Saved(slot)` as an operand."""
    return _Op("save", option=_arguments.integer(slot, "slot", 0, _postop.SAVE_SLOTS - 1))
