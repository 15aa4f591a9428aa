"""ONNX's convolution and matrix products, and the operators that stand around them in a classifier."""

import math
from typing import Any

import numpy as np

import lanewise
from lanewise import ops
from lanewise._core.types import FLOATS, KERNEL_FLOATS, name_of
from lanewise._onnx.operator import Attributes, Operator, axis_of
from lanewise._onnx.pooling import AUTO_PADS, LAYOUTS


def _has_kernels(x: Any) -> bool:
    return name_of(x.dtype) in KERNEL_FLOATS


def _conv(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    auto_pad: str,
    group: int,
    precision: str,
    kernel_shape: Any = None,
    strides: Any = None,
    dilations: Any = None,
    pads: Any = None,
) -> Any:
    count = weights.ndim - 2
    if weights.ndim not in LAYOUTS:
        raise ValueError(f"the weights must have from 3 to 5 axes; got the shape {weights.shape}")
    if (kernel_shape and tuple(kernel_shape) != weights.shape[2:]) or (pads and len(pads) != 2 * count):
        raise ValueError(f"kernel_shape {kernel_shape} and pads {pads} do not suit weights of shape {weights.shape}")
    padding = AUTO_PADS[auto_pad] or (tuple(zip(pads[:count], pads[count:])) if pads else 0)
    window = strides or 1, padding, dilations or 1
    return lanewise.conv(x, weights, bias, *window, group, layout=LAYOUTS[weights.ndim], precision=precision)


def _conv_objection(attributes: Attributes) -> str | None:
    if attributes["auto_pad"] not in AUTO_PADS:
        return f"auto_pad={attributes['auto_pad']!r}"
    count = len(attributes.get("kernel_shape", ()))
    return f"a kernel of {count} axes" if count > 3 else None


def _matmul(a: Any, b: Any, *, precision: str) -> Any:
    return lanewise.matmul(a, b, precision=precision) if _has_kernels(a) else np.matmul(a, b)


def _gemm(a: Any, b: Any, c: Any = None, **attributes: Any) -> Any:
    if attributes["transA"] and a.ndim > 1:
        a = np.swapaxes(a, -1, -2)
    return _scaled_product(a, b, c, a.ndim, attributes)


def _gemm_of_matrices(a: Any, b: Any, c: Any = None, **attributes: Any) -> Any:
    return _scaled_product(_matrix(a, attributes["transA"]), b, c, 2, attributes)


def _matrix(x: Any, is_transposed: int) -> Any:
    """Transposing also checks that it has two axes, without asking for a shape that may be open."""
    return np.transpose(x, (1, 0) if is_transposed else (0, 1))


def _scaled_product(a: Any, b: Any, c: Any, rank: int, attributes: Attributes) -> Any:
    y = _scaled(_matmul(a, _matrix(b, attributes["transB"]), precision=attributes["precision"]), attributes["alpha"])
    if c is not None and c.ndim > rank:
        raise ValueError(f"C may have up to {rank} axes; got the shape {c.shape}")
    if c is not None and attributes["beta"]:
        y = y + _scaled(c, attributes["beta"])
    return y.astype(a.dtype, copy=False)


def _scaled(x: Any, factor: float) -> Any:
    if factor == 1:
        return x
    return x * (x.dtype.type(factor) if name_of(x.dtype) in FLOATS else np.float64(factor))


def _batch_normalization(x: Any, *parameters: Any, epsilon: float, **for_training: Any) -> Any:
    shapes = [parameter.shape for parameter in parameters]
    if len(shapes[0]) != 1 or len(set(shapes)) > 1:
        raise ValueError(f"scale, bias, mean and variance must each have one number for each channel; got {shapes}")
    dtype = np.dtype(np.float32 if _has_kernels(x) else np.float64)
    gain, bias, mean, variance = (parameter.astype(dtype, copy=False) for parameter in parameters)
    scale = gain / np.sqrt(variance + dtype.type(epsilon))
    shift = bias - mean * scale
    axis = -1 if shapes[0] == (1,) else 1  # one channel may also be the whole of an input with one axis
    if _has_kernels(x):
        return lanewise.eltwise(x, [ops.mul(scale, axis), ops.add(shift, axis)])
    lengths = [-1 if each == axis_of(axis, x.ndim) else 1 for each in range(x.ndim)]
    if shapes[0] not in ((1,), x.shape[1:2]):
        raise ValueError(f"an input of shape {x.shape} does not have {shapes[0][0]} channels")
    return x * scale.reshape(lengths) + shift.reshape(lengths)


def _batch_normalization_objection(attributes: Attributes) -> str | None:
    if attributes.get("training_mode"):
        return "training_mode=1"
    return None if attributes.get("spatial", 1) else "spatial=0"


def _flatten(x: Any, *, axis: int) -> Any:
    if not -x.ndim <= axis <= x.ndim:
        raise ValueError(f"axis {axis} is out of range for {x.ndim} axes")
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _reduce_mean(x: Any, axes: Any = None, *, keepdims: int, noop_with_empty_axes: int = 0) -> Any:
    reduced = sorted({axis_of(int(axis), x.ndim) for axis in np.ravel(() if axes is None else axes)})
    if not reduced and (noop_with_empty_axes or not x.ndim):
        return x
    reduced = reduced or list(range(x.ndim))
    kept = [1 if axis in reduced else n for axis, n in enumerate(x.shape) if keepdims or axis not in reduced]
    if not (_has_kernels(x) and x.size):
        return np.mean(x, axis=tuple(reduced), keepdims=True).astype(x.dtype, copy=False).reshape(kept)
    if len(reduced) <= 3 and x.ndim - len(reduced) <= 2:
        windows, others = iter("dhw"[-len(reduced) :]), iter("nc")
        layout = "".join(next(windows if axis in reduced else others) for axis in range(x.ndim))
        return lanewise.adaptive_avg_pool(x, 1, layout=layout).reshape(kept)
    first, last = reduced[0], reduced[-1]
    if last - first >= len(reduced):  # the axes are not neighbours
        x = np.transpose(x, [*(axis for axis in range(x.ndim) if axis not in reduced), *reduced])
        first, last = x.ndim - len(reduced), x.ndim - 1
    rows = x.reshape(math.prod(x.shape[:first]), -1, math.prod(x.shape[last + 1 :]))
    return lanewise.adaptive_avg_pool(rows, 1, layout="nwc").reshape(kept)


OPERATORS = {
    "Conv": Operator(_conv, KERNEL_FLOATS, objection=_conv_objection, any_shape=(0,), takes_precision=True),
    "Gemm": Operator(
        _gemm, takes_precision=True, before=(29, Operator(_gemm_of_matrices, any_shape=(0, 1), takes_precision=True))
    ),
    "MatMul": Operator(_matmul, any_shape=(0, 1), takes_precision=True),
    "BatchNormalization": Operator(_batch_normalization, objection=_batch_normalization_objection, any_shape=(0,)),
    "Flatten": Operator(_flatten),
    "ReduceMean": Operator(_reduce_mean, known=(1,)),
}
