"""ONNX's element-wise operators and casts."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from lanewise import ops
from lanewise._core.postop import Op
from lanewise._core.types import CODES, FLOATS, KERNEL_FLOATS
from lanewise._onnx.element_types import dtype_of, type_of
from lanewise._onnx.operator import Attributes, Operator, choices, giving, has_kernels, least_rank, on_kernels
from lanewise._primitives.elementwise.calls import eltwise


def number(x: Any, rank: int = 0) -> Any:
    """A known array as a NumPy scalar, which fusion can reason about, unless it has more axes than `rank`."""
    return x.reshape(())[()] if type(x) is np.ndarray and x.size == 1 and x.ndim <= rank else x


def _operands(*inputs: Any) -> list[Any]:
    rank = max((least_rank(x) for x in inputs if type(x) is not np.ndarray), default=0)
    return [number(x, rank) for x in inputs]


def _folding(function: Any) -> Callable[..., Any]:
    return lambda *inputs: reduce(function, _operands(*inputs))


def _divide(a: Any, b: Any) -> Any:
    a, b = _operands(a, b)
    return a / b if a.dtype.name in FLOATS else (a - np.fmod(a, b)) // b


def _mean(*inputs: Any) -> Any:
    return reduce(np.add, inputs) / inputs[0].dtype.type(len(inputs))


def _power(x: Any, exponent: Any) -> Any:
    if type(exponent) is np.ndarray and has_kernels(x) and np.isfinite(exponent.item()):
        power = eltwise(x, [ops.pow(exponent.item())])
        return power if exponent.ndim <= least_rank(x) else power * np.ones(exponent.shape, x.dtype)
    return np.power(x, exponent).astype(x.dtype, copy=exponent.dtype != x.dtype)  # an open result claims x's type


def _clip(x: Any, low: Any = None, high: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for function, given, attribute in ((np.maximum, low, min), (np.minimum, high, max)):
        if given is not None or attribute is not None:
            x = function(x, x.dtype.type(attribute) if given is None else number(given.reshape(())))
    return x


def _sign(x: Any) -> Any:
    if x.dtype.name in FLOATS:
        return np.sign(x)
    return _clip(x, min=-1 if x.dtype.kind == "i" else None, max=1)


def _is_infinite(x: Any, *, detect_negative: int, detect_positive: int) -> Any:
    if detect_negative and detect_positive:
        return np.isinf(x)
    return x == x.dtype.type(np.inf if detect_positive else -np.inf if detect_negative else np.nan)


def _prelu(x: Any, slope: Any) -> Any:
    if np.broadcast_shapes(x.shape, slope.shape) != x.shape:
        raise ValueError(f"a slope of shape {slope.shape} does not broadcast to {x.shape}")
    if has_kernels(x):
        return eltwise(x, [ops.prelu(slope, axis=-1 if slope.ndim == 1 else None)])
    return np.where(x < 0, x * slope, x)


def _swish(x: Any, *, alpha: float) -> Any:
    return eltwise(x, [ops.silu()]) if alpha == 1 else x * eltwise(x, [ops.mul(alpha), ops.sigmoid()])


def _activation(op: Callable[..., Op], **details: Any) -> Operator:
    return Operator(lambda x, **attributes: eltwise(x, [op(**attributes)]), KERNEL_FLOATS, any_shape=(0,), **details)


def _cast(x: Any, *, to: int, **for_float8: Any) -> Any:
    return x.astype(dtype_of(to), copy=False)


def _dropout(x: Any, ratio: Any = None, is_training: Any = None, /, **attributes: Any) -> tuple[Any, ...]:
    if is_training is not None and is_training.any() and (ratio is None or ratio.any()):
        raise NotImplementedError("training mode is not supported")
    return (x, np.broadcast_to(attributes["traced"](np.ones((), bool)), x.shape)) if _wants_mask(attributes) else (x,)


def _old_dropout(x: Any, **attributes: Any) -> tuple[Any, ...]:
    """Its mask has the type of x."""
    return tuple(result.astype(x.dtype, copy=False) for result in _dropout(x, **attributes))


def _wants_mask(attributes: Attributes, *known: Any) -> bool:
    return any(attributes["outputs"][1:])


def _unary(function: Any) -> Operator:
    return Operator(function, any_shape=(0,))


def _predicate(function: Any) -> Operator:
    return Operator(function, result_types=giving("bool"))


_DROPOUT = Operator(
    _dropout,
    known=(1, 2),
    result_types=lambda types, _: (types[0], "bool"),
    any_shape=(0,),
    needs_shapes=_wants_mask,
    takes=("outputs", "traced"),
)
_OLD_DROPOUT = _DROPOUT._replace(run=_old_dropout, result_types=lambda types, _: (types[0], types[0]))

OPERATORS = {
    "Add": Operator(_folding(np.add), any_shape=(0, 1)),
    "Sub": Operator(_folding(np.subtract), any_shape=(0, 1)),
    "Mul": Operator(_folding(np.multiply), any_shape=(0, 1)),
    "Div": Operator(_divide, any_shape=(0, 1)),
    "Mod": Operator(lambda a, b, fmod: _folding(np.fmod if fmod else np.mod)(a, b)),
    "Max": Operator(_folding(np.maximum), any_shape=(0, 1)),
    "Min": Operator(_folding(np.minimum), any_shape=(0, 1)),
    "Sum": Operator(_folding(np.add), any_shape=(0, 1)),
    "Mean": Operator(_mean),
    "Pow": Operator(_power, any_shape=(0,)),
    "Clip": _unary(_clip),
    "Abs": _unary(np.absolute),
    "Neg": _unary(np.negative),
    "Sign": _unary(_sign),
    "Sqrt": _unary(np.sqrt),
    "Reciprocal": _unary(np.reciprocal),
    "Round": _unary(np.rint),
    "Floor": _unary(np.floor),
    "Ceil": _unary(np.ceil),
    "Exp": _unary(np.exp),
    "Log": _unary(np.log),
    "Sin": _unary(np.sin),
    "Cos": _unary(np.cos),
    "Where": Operator(lambda *inputs: np.where(*map(number, inputs)), result_types=lambda types, _: (types[1],)),
    "Equal": _predicate(_folding(np.equal)),
    "Less": _predicate(_folding(np.less)),
    "LessOrEqual": _predicate(_folding(np.less_equal)),
    "Greater": _predicate(_folding(np.greater)),
    "GreaterOrEqual": _predicate(_folding(np.greater_equal)),
    "IsNaN": _predicate(np.isnan),
    "IsInf": _predicate(_is_infinite),
    "Not": Operator(np.logical_not),
    "And": Operator(np.logical_and),
    "Or": Operator(np.logical_or),
    "Xor": Operator(np.logical_xor),
    "Tanh": _unary(np.tanh),
    "Relu": _unary(lambda x: np.maximum(x, x.dtype.type(0))),
    "PRelu": Operator(_prelu),
    "LeakyRelu": _activation(ops.leaky_relu),
    "Sigmoid": _activation(ops.sigmoid),
    "Erf": _activation(ops.erf),
    "Swish": on_kernels(_swish, any_shape=(0,)),
    "Gelu": _activation(ops.gelu, objection=choices(approximate=("none", "tanh"))),
    "Elu": _activation(ops.elu),
    "Selu": on_kernels(lambda x, alpha, gamma: eltwise(x, [ops.elu(alpha), ops.mul(gamma)])),
    "Softplus": _activation(ops.softplus),
    "Softsign": Operator(lambda x: x / (np.absolute(x) + x.dtype.type(1))),
    "Mish": _activation(ops.mish),
    "HardSigmoid": _activation(ops.hard_sigmoid),
    "HardSwish": _activation(ops.hard_swish),
    "Dropout": _DROPOUT._replace(before=(10, _OLD_DROPOUT)),
    "Cast": Operator(_cast, result_types=lambda types, attributes: (type_of(attributes["to"]),), any_shape=(0,)),
    "CastLike": Operator(
        lambda x, like, **for_float8: x.astype(like.dtype, copy=False),
        unread=(1,),
        result_types=lambda types, _: (types[1],),
        any_shape=(0, 1),
        open_types=tuple(CODES),
    ),
}
