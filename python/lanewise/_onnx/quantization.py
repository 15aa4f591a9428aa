"""ONNX's conversions to and from quantised values."""

from typing import Any

import numpy as np

from lanewise import ops
from lanewise._core.integers import ceil_div
from lanewise._core.types import KERNEL_FLOATS
from lanewise._onnx.element_types import dtype_of, has_bfloat16, type_of
from lanewise._onnx.elementwise import number
from lanewise._onnx.operator import Attributes, Operator, axis_of, giving, on_kernels
from lanewise._primitives.elementwise.calls import eltwise
from lanewise._primitives.rows.calls import reduce


def _spread(x: Any, parameter: Any, axis: int, block_size: int) -> Any:
    """A scale or a zero point, as what broadcasts against x."""
    if parameter is None:
        return 0
    if parameter.size == 1 and not block_size:
        return number(parameter.reshape(()))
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


def quantize(
    x: Any, scale: Any, zero_point: Any = None, *, axis: int = 1, block_size: int = 0, precision: int = 0, **rest: Any
) -> Any:
    (dtype,) = _quantized_type([None, None, None if zero_point is None else zero_point.dtype.name], rest)
    division = dtype_of(precision) if precision else scale.dtype
    scale, zero_point = (_spread(x, parameter, axis, block_size) for parameter in (scale, zero_point))
    along = 0 if x.ndim == 1 else None
    if division.name in ("float16", "bfloat16"):
        x, scale = eltwise(x.astype(division), [ops.div(scale.astype(division), along)], dtype=division), 1
    return eltwise(x, [ops.quantize(scale, zero_point, along)], dtype=dtype)


def dequantize(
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


def _quantize_dynamically(x: Any) -> tuple[Any, Any, Any]:
    extremes = x if x.size else np.zeros_like(x, shape=1)
    low, high = reduce("min", extremes, post_ops=[ops.min(0)]), reduce("max", extremes, post_ops=[ops.max(0)])
    scale = np.where(high == low, np.float32(1), (high - low) / np.float32(255))
    zero_point = eltwise(low, [ops.neg(), ops.quantize(scale)], dtype=np.uint8)
    return quantize(x, scale, zero_point), scale, zero_point


_QUANTIZE = on_kernels(quantize, result_types=_quantized_type, objection=_precision)
_DEQUANTIZE = on_kernels(dequantize, result_types=_dequantized_type)

OPERATORS = {
    "QuantizeLinear": _QUANTIZE,
    "DequantizeLinear": _DEQUANTIZE,
    "DynamicQuantizeLinear": Operator(_quantize_dynamically, result_types=giving("uint8", "float32", "uint8")),
    "com.microsoft.QuantizeLinear": _QUANTIZE,
    "com.microsoft.DequantizeLinear": _DEQUANTIZE,
}
