"""Post-ops, the element-wise primitives, and the one rounding that ends every call."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .layouts import Array


def _float64(x: ArrayLike) -> Array:
    return np.asarray(x).astype(np.float64)


def _softplus(x: Array, beta: float = 1) -> Any:
    return np.logaddexp(0, beta * x) / beta


def _sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _hard_sigmoid(x: Array, alpha: float = 1 / 6, beta: float = 0.5) -> Any:
    return np.clip(alpha * x + beta, 0, 1)


def _gated(x: Array, gate: Array) -> Any:
    """x * gate, with the limit of 0 at minus infinity."""
    return np.where(x == -np.inf, -0.0, x * gate)


def _gelu(x: Array, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return _gated(x, _sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return _gated(x, np.vectorize(math.erfc, otypes=[np.float64])(-x / math.sqrt(2)) / 2)


def _clip(x: Array, low: Any = None, high: Any = None) -> Any:
    return np.minimum(np.maximum(x, -np.inf if low is None else low), np.inf if high is None else high)


POST_OPS: dict[str, Callable[..., Any]] = {
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x, alpha=0.01: np.where(x < 0, alpha * x, x),
    "clip": _clip,
    "abs": np.abs,
    "neg": np.negative,
    "square": np.square,
    "sqrt": np.sqrt,
    "round": np.rint,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "sigmoid": _sigmoid,
    "silu": lambda x: _gated(x, _sigmoid(x)),
    "gelu": _gelu,
    "elu": lambda x, alpha=1: np.where(x < 0, alpha * np.expm1(x), x),
    "softplus": _softplus,
    "mish": lambda x: _gated(x, np.tanh(_softplus(x))),
    "hard_sigmoid": _hard_sigmoid,
    "hard_swish": lambda x: _gated(x, _hard_sigmoid(x)),
    # A whole array of exponents keeps NumPy from taking x ** 0.5 for sqrt(x), which differs at minus infinity.
    "pow": lambda x, exponent: np.power(x, np.full(np.shape(x), exponent, np.float64)),
    "linear": lambda x, scale, shift: x * scale + shift,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "rsub": lambda x, b: b - x,
    "rdiv": lambda x, b: b / x,
    "prelu": lambda x, slope: np.where(x < 0, slope * x, x),
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "select": lambda x, condition, other: np.where(condition, x, other),
    "quantize": lambda x, scale, zero_point=0: np.rint(x / scale) + zero_point,
    "dequantize": lambda x, scale, zero_point=0: (x - zero_point) * scale,
    "accumulate": lambda x, held, scale=1: x + scale * held,
}


def eltwise(x: ArrayLike, steps: Iterable[Sequence[Any]]) -> Array:
    """Each step is a name in `POST_OPS` followed by its arguments, already shaped to broadcast: ("add", bias)."""
    value = _float64(x)
    with np.errstate(all="ignore"):
        for name, *arguments in steps:
            wide = [a if a is None or isinstance(a, str) else _float64(a) for a in arguments]
            value = _float64(POST_OPS[name](value, *wide))
    return value


def binary(
    op: str, a: ArrayLike, b: ArrayLike, *, scales: Sequence[Any] = (1, 1), zero_points: Sequence[Any] = (0, 0)
) -> Array:
    right = eltwise(b, [("dequantize", scales[1], zero_points[1])])
    return eltwise(a, [("dequantize", scales[0], zero_points[0]), (op, right)])


def select(condition: ArrayLike, a: ArrayLike, b: ArrayLike, *, scales: Sequence[Any] = (1, 1)) -> Array:
    return eltwise(a, [("mul", scales[0]), ("select", condition, eltwise(b, [("mul", scales[1])]))])


def weighted_sum(arrays: Sequence[ArrayLike], scales: Sequence[float] | None = None) -> Array:
    """The sources share one layout: `reorder` them first."""
    terms = zip(arrays, [1] * len(arrays) if scales is None else scales, strict=True)
    return eltwise(-0.0, [("accumulate", array, scale) for array, scale in terms])


def store(values: ArrayLike, dtype: DTypeLike) -> Array:
    """Rounds once, to nearest even. Integers saturate, and take NaN as 0."""
    wide, target = _float64(values), np.dtype(dtype)
    if target.kind in "iu":
        limits = np.iinfo(target.name)
        wide = np.clip(np.rint(np.where(np.isnan(wide), 0, wide)), limits.min, limits.max)
    with np.errstate(over="ignore", invalid="ignore"):
        if target.name == "bfloat16":  # its own cast goes through float32, and so rounds twice
            spacing = np.ldexp(1.0, np.maximum(np.frexp(wide)[1], -125) - 8)
            wide = np.rint(wide / spacing) * spacing
        return np.asarray(wide).astype(target)
