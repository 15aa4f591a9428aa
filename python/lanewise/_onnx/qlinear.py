"""Operators on quantised values, computed through float32 with their rounding kept.

Products work on whole numbers, which float32 sums exactly up to 2**24. ConvInteger and MatMulInteger stay below that.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

import lanewise
from lanewise import ops
from lanewise._onnx import elementwise, normalization, pooling, products, reductions, shapes
from lanewise._onnx.elementwise import number
from lanewise._onnx.operator import Attributes, Operator, choices, giving
from lanewise._onnx.quantization import dequantize, quantize

_BYTES = ("int8", "uint8")
_EXACT_TERMS = 2**24 // 255**2


def _laid(parameter: Any, axis: int) -> tuple[Any, int | None]:
    """A scale or zero point as a post-op's operand and axis. It is one number, lies along the axis, or broadcasts."""
    if parameter.size == 1:
        return number(parameter.reshape(())), None
    return parameter, axis if parameter.ndim == 1 else None


def _centred(x: Any, zero_point: Any, axis: int) -> Any:
    return lanewise.eltwise(x, [] if zero_point is None else [ops.sub(*_laid(zero_point, axis))], dtype=np.float32)


def _by_row(parameter: Any) -> Any:
    return parameter.reshape(-1, 1) if parameter.ndim == 1 and parameter.size > 1 else parameter


def _float(parameter: Any) -> Any:
    return parameter.astype(np.float32, copy=False)


def _requantized(sums: Any, scale: Any, axis: int, y_scale: Any, y_zero_point: Any) -> Any:
    steps = [ops.mul(*_laid(scale / _float(y_scale), axis)), ops.round(), ops.add(*_laid(y_zero_point, axis))]
    return lanewise.eltwise(sums, steps, dtype=y_zero_point.dtype)


def _qlinear_conv(
    x: Any, x_scale: Any, x_zero: Any, w: Any, w_scale: Any, w_zero: Any, *rest: Any, **window: Any
) -> Any:
    y_scale, y_zero, bias = (*rest, None)[:3]
    arrays = _centred(x, x_zero, 1), _centred(w, w_zero, 0), None if bias is None else _float(bias)
    return _requantized(products.conv(*arrays, precision="float32", **window), x_scale * w_scale, 1, y_scale, y_zero)


def _qlinear_matmul(a: Any, a_scale: Any, a_zero: Any, b: Any, b_scale: Any, b_zero: Any, *result: Any) -> Any:
    sums = lanewise.matmul(_centred(a, a_zero, -2), _centred(b, b_zero, -1))
    return _requantized(sums, _by_row(_float(a_scale)) * _float(b_scale), -1, *result)


def _qgemm(a: Any, a_scale: Any, a_zero: Any, b: Any, b_scale: Any, b_zero: Any, *rest: Any, **attributes: Any) -> Any:
    bias, y_scale, y_zero = (*rest, None, None, None)[:3]
    rows = products.matrix(_centred(a, a_zero, -1), attributes["transA"])
    columns = _centred(products.matrix(b, attributes["transB"]), b_zero, -1)
    sums = lanewise.matmul(rows, columns, None if bias is None else _float(bias))
    scale = np.float32(attributes["alpha"]) * a_scale * b_scale
    if y_zero is None:
        return lanewise.eltwise(sums, [ops.mul(*_laid(scale, -1))])
    return _requantized(sums, scale, -1, np.float32(1) if y_scale is None else y_scale, y_zero)


def _exact_total(sums: Iterable[Any]) -> Any:
    return reduce(partial(lanewise.binary, "add"), (lanewise.eltwise(each, dtype=np.int32) for each in sums))


def _runs(length: int, most: int) -> list[slice]:
    """The last is open, so that it shows if another array is longer."""
    return [slice(at, at + most if at + most < length else None) for at in range(0, max(length, 1), most)]


def _matmul_integer(a: Any, b: Any, a_zero: Any = None, b_zero: Any = None) -> Any:
    rows, is_vector = _centred(a, a_zero, -2), b.ndim == 1
    return _exact_total(
        lanewise.matmul(rows[..., run], _centred(b[run] if is_vector else b[..., run, :], b_zero, -1))
        for run in _runs(b.shape[-2:][0], _EXACT_TERMS)
    )


def _conv_integer(x: Any, w: Any, x_zero: Any = None, w_zero: Any = None, **window: Any) -> Any:
    parts = _short_convolutions(_centred(x, x_zero, 1), w, w_zero, window["group"])
    return _exact_total(products.conv(*part, precision="float32", **window) for part in parts)


def _short_convolutions(x: Any, w: Any, w_zero: Any, groups: int) -> Iterator[tuple[Any, Any]]:
    """Sources and weights that each take some channels of every group and, of a large kernel, some taps."""
    channels, taps = w.shape[1], math.prod(w.shape[2:])
    runs = _runs(channels, max(_EXACT_TERMS // max(taps, 1), 1))
    for run in runs:
        source, weights = x[:, run] if groups == 1 else x, _centred(w[:, run], w_zero, 0)
        if groups > 1 and len(runs) > 1:
            source = np.take(x, np.arange(groups * channels).reshape(groups, -1)[:, run].ravel(), 1)
        if taps <= _EXACT_TERMS:
            yield source, weights
            continue
        for some in _runs(taps, _EXACT_TERMS):
            mask = np.zeros(taps, np.float32)
            mask[some] = 1
            yield source, weights * mask.reshape(w.shape[2:])


# com.microsoft's others all follow one rule: dequantise each input, run ONNX's operator, and quantise its result.


def _through_float(function: Callable[..., Any], inputs: tuple[Any, ...], scale: Any, zero_point: Any) -> Any:
    """The inputs come in threes: a tensor, its scale and its zero point."""
    if len(inputs) % 3 or any(x is None for x in (*inputs[::3], *inputs[1::3])):
        raise ValueError("each tensor needs its scale and its zero point")
    y = function(*(dequantize(*inputs[at : at + 3]) for at in range(0, len(inputs), 3)))
    return quantize(y, scale, np.zeros((), inputs[0].dtype) if zero_point is None else zero_point)


def _qlinear(function: Callable[..., Any], arity: int = 1, **details: Any) -> Operator:
    def run(*inputs: Any, **attributes: Any) -> Any:
        scale, zero_point = (*inputs[3 * arity :], None)[:2]
        return _through_float(partial(function, **attributes), inputs[: 3 * arity], scale, zero_point)

    return Operator(run, **details)


def _qlinear_concat(scale: Any, zero_point: Any, *inputs: Any, axis: int) -> Any:
    return _through_float(partial(shapes.OPERATORS["Concat"].run, axis=axis), inputs, scale, zero_point)


def _qlinear_where(condition: Any, *inputs: Any) -> Any:
    return _through_float(partial(np.where, condition), inputs[:6], *inputs[6:])


def _softmax(x: Any, *, axis: int, opset: int) -> Any:
    operator = normalization.OPERATORS["Softmax"]
    assert operator.before
    return (operator if opset >= operator.before[0] else operator.before[1]).run(x, axis)


def _qlinear_pooling(operator: Operator) -> Operator:
    def pool(x: Any, *, channels_last: int, **window: Any) -> Any:
        run = partial(operator.run, **window)
        return np.moveaxis(run(np.moveaxis(x, -1, 1)), 1, -1) if channels_last else run(x)

    return _qlinear(pool, objection=operator.objection, takes=operator.takes)


def _type_of_input(position: int) -> Callable[[list[str | None], Attributes], tuple[str]]:
    """Or float32, without that input."""
    return lambda types, _: ((types[position:] or [None])[0] or "float32",)


def _product(run: Callable[..., Any], result_types: Any, **details: Any) -> Operator:
    """Its weights are centred once, before the shapes are known."""
    return Operator(run, result_types=result_types, any_shape=(0,), open_types=_BYTES, **details)


OPERATORS = {
    "QLinearConv": _product(_qlinear_conv, _type_of_input(7), objection=products.conv_objection),
    "QLinearMatMul": _product(_qlinear_matmul, _type_of_input(7)),
    "ConvInteger": _product(_conv_integer, giving("int32"), objection=products.conv_objection),
    "MatMulInteger": _product(_matmul_integer, giving("int32")),
    "com.microsoft.QGemm": _product(_qgemm, _type_of_input(8), objection=choices(transA=(0, 1), transB=(0, 1))),
    "com.microsoft.QLinearAdd": _qlinear(elementwise.OPERATORS["Add"].run, 2),
    "com.microsoft.QLinearMul": _qlinear(elementwise.OPERATORS["Mul"].run, 2),
    "com.microsoft.QLinearSigmoid": _qlinear(elementwise.OPERATORS["Sigmoid"].run),
    "com.microsoft.QLinearLeakyRelu": _qlinear(elementwise.OPERATORS["LeakyRelu"].run),
    "com.microsoft.QLinearReduceMean": _qlinear(reductions.OPERATORS["ReduceMean"].run),
    "com.microsoft.QLinearSoftmax": _qlinear(_softmax),
    "com.microsoft.QLinearAveragePool": _qlinear_pooling(pooling.OPERATORS["AveragePool"]),
    "com.microsoft.QLinearGlobalAveragePool": _qlinear_pooling(pooling.OPERATORS["GlobalAveragePool"]),
    "com.microsoft.QLinearConcat": Operator(_qlinear_concat, result_types=_type_of_input(1)),
    "com.microsoft.QLinearWhere": Operator(_qlinear_where, result_types=_type_of_input(1)),
}
