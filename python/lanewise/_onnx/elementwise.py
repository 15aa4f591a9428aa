"""ONNX's element-wise operators, casts and quantisation."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from lanewise import ops
from lanewise._core.integers import ceil_div
from lanewise._core.postop import Op
from lanewise._core.types import FLOATS, KERNEL_FLOATS
from lanewise._onnx.element_types import dtype_of, has_bfloat16, type_of
from lanewise._onnx.operator import Attributes, Operator, axis_of, on_kernels
from lanewise._primitives.elementwise.calls import eltwise


def _number(x: Any) -> Any:
    """A known array without axes as a NumPy scalar, which fusion can reason about."""
    return x[()] if type(x) is np.ndarray and not x.ndim else x


def _folding(function: Any) -> Callable[..., Any]:
    return lambda *inputs: reduce(function, map(_number, inputs))


def _divide(a: Any, b: Any) -> Any:
    a, b = _number(a), _number(b)
    return a / b if a.dtype.name in FLOATS else (a - np.fmod(a, b)) // b


def _mean(*inputs: Any) -> Any:
    return reduce(np.add, inputs) / inputs[0].dtype.type(len(inputs))


def _power(x: Any, exponent: Any) -> Any:
    is_number = type(exponent) is np.ndarray and exponent.size == 1 and exponent.ndim <= x.ndim
    if is_number and x.dtype.name in KERNEL_FLOATS and np.isfinite(exponent.item()):
        return eltwise(x, [ops.pow(exponent.item())])
    return np.power(x, exponent).astype(x.dtype, copy=False)


def _clip(x: Any, low: Any = None, high: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for function, given, attribute in ((np.maximum, low, min), (np.minimum, high, max)):
        if given is not None or attribute is not None:
            x = function(x, x.dtype.type(attribute) if given is None else _number(given.reshape(())))
    return x


def _prelu(x: Any, slope: Any) -> Any:
    if np.broadcast_shapes(x.shape, slope.shape) != x.shape:
        raise ValueError(f"a slope of shape {slope.shape} does not broadcast to {x.shape}")
    if x.dtype.name in KERNEL_FLOATS:
        return eltwise(x, [ops.prelu(slope, axis=-1 if slope.ndim == 1 else None)])
    return np.where(x < 0, x * slope, x)


def _swish(x: Any, *, alpha: float) -> Any:
    return eltwise(x, [ops.silu()]) if alpha == 1 else x * eltwise(x, [ops.mul(alpha), ops.sigmoid()])


def _activation(op: Callable[..., Op]) -> Callable[..., Any]:
    return lambda x, **attributes: eltwise(x, [op(**attributes)])


def _cast(x: Any, *, to: int, **for_float8: Any) -> Any:
    return x.astype(dtype_of(to), copy=False)


def _spread(x: Any, parameter: Any, axis: int, block_size: int) -> Any:
    """A scale or a zero point, as what broadcasts against x."""
    if parameter is None:
        return 0
    if parameter.size == 1 and not block_size:
        return _number(parameter.reshape(()))
    axis = axis_of(axis, x.ndim)
    length = x.shape[axis]
    expected = (*x.shape[:axis], ceil_div(length, block_size), *x.shape[axis + 1 :]) if block_size > 0 else (length,)
    if parameter.shape != expected:
        raise ValueError(
            f"a scale or zero point must be one number or have the shape {expected}; got {parameter.shape}"
        )
    if block_size:
        return np.take(parameter, np.arange(length) // block_size, axis)
    return parameter.reshape([length if each == axis else 1 for each in range(x.ndim)])


def _quantize(
    x: Any, scale: Any, zero_point: Any = None, *, axis: int = 1, block_size: int = 0, precision: int = 0, **rest: Any
) -> Any:
    (dtype,) = _quantized_type([None, None, None if zero_point is None else zero_point.dtype.name], rest)
    division = dtype_of(precision) if precision else scale.dtype
    scale, zero_point = (_spread(x, parameter, axis, block_size) for parameter in (scale, zero_point))
    along = 0 if x.ndim == 1 else None
    if division.name in ("float16", "bfloat16"):
        x, scale = eltwise(x.astype(division), [ops.div(scale.astype(division), along)], dtype=division), 1
    return eltwise(x, [ops.quantize(scale, zero_point, along)], dtype=dtype)


def _dequantize(
    x: Any, scale: Any, zero_point: Any = None, *, axis: int = 1, block_size: int = 0, output_dtype: int = 0
) -> Any:
    dtype = dtype_of(output_dtype) if output_dtype else scale.dtype
    scale, zero_point = (_spread(x, parameter, axis, block_size) for parameter in (scale, zero_point))
    return eltwise(x, [ops.dequantize(scale, zero_point, 0 if x.ndim == 1 else None)], dtype=dtype)


def _quantized_type(types: list[str | None], attributes: Attributes) -> tuple[str | None]:
    asked = attributes.get("output_dtype")
    return (type_of(asked) if asked else (types[2:] or [None])[0] or "uint8",)


def _dequantized_type(types: list[str | None], attributes: Attributes) -> tuple[str | None]:
    asked = attributes.get("output_dtype")
    return (type_of(asked) if asked else types[1],)


def _precision(attributes: Attributes) -> str | None:
    name = type_of(attributes.get("precision") or 1)
    if name == "bfloat16" and not has_bfloat16():
        return "precision bfloat16, without the package ml_dtypes,"
    return None if name in KERNEL_FLOATS else f"precision {name}"


def _approximation(attributes: Attributes) -> str | None:
    return None if attributes["approximate"] in ("none", "tanh") else f"approximate={attributes['approximate']!r}"


def _comparison(function: Any) -> Operator:
    return Operator(_folding(function), result_types=lambda types, attributes: ("bool",))


OPERATORS = {
    "Add": Operator(_folding(np.add), any_shape=(0, 1)),
    "Sub": Operator(_folding(np.subtract), any_shape=(0, 1)),
    "Mul": Operator(_folding(np.multiply), any_shape=(0, 1)),
    "Div": Operator(_divide, any_shape=(0, 1)),
    "Max": Operator(_folding(np.maximum)),
    "Min": Operator(_folding(np.minimum)),
    "Sum": Operator(_folding(np.add)),
    "Mean": Operator(_mean),
    "Where": Operator(lambda *inputs: np.where(*map(_number, inputs)), result_types=lambda types, _: (types[1],)),
    "Equal": _comparison(np.equal),
    "Less": _comparison(np.less),
    "LessOrEqual": _comparison(np.less_equal),
    "Greater": _comparison(np.greater),
    "GreaterOrEqual": _comparison(np.greater_equal),
    "Abs": Operator(np.absolute),
    "Neg": Operator(np.negative),
    "Sqrt": Operator(np.sqrt),
    "Round": Operator(np.rint),
    "Exp": Operator(np.exp),
    "Log": Operator(np.log),
    "Tanh": Operator(np.tanh),
    "Relu": Operator(lambda x: np.maximum(x, x.dtype.type(0))),
    "PRelu": Operator(_prelu),
    "Pow": Operator(_power),
    "Clip": Operator(_clip),
    "LeakyRelu": on_kernels(_activation(ops.leaky_relu)),
    "Sigmoid": on_kernels(_activation(ops.sigmoid)),
    "Swish": on_kernels(_swish),
    "Gelu": on_kernels(_activation(ops.gelu), objection=_approximation),
    "Elu": on_kernels(_activation(ops.elu)),
    "Softplus": on_kernels(_activation(ops.softplus)),
    "Mish": on_kernels(_activation(ops.mish)),
    "HardSigmoid": on_kernels(_activation(ops.hard_sigmoid)),
    "HardSwish": on_kernels(_activation(ops.hard_swish)),
    "Cast": Operator(_cast, result_types=lambda types, attributes: (type_of(attributes["to"]),)),
    "QuantizeLinear": on_kernels(_quantize, result_types=_quantized_type, objection=_precision),
    "DequantizeLinear": on_kernels(_dequantize, result_types=_dequantized_type),
}
