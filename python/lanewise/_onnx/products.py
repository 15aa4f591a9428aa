"""ONNX's convolutions and matrix products."""

from typing import Any

import numpy as np

import lanewise
from lanewise._core.layout import CHANNELS_FIRST
from lanewise._core.types import FLOATS, KERNEL_FLOATS, name_of
from lanewise._onnx.operator import Attributes, Operator, choices, has_kernels
from lanewise._onnx.pooling import AUTO_PADS


def _window(
    weights: Any, auto_pad: str, kernel_shape: Any = None, strides: Any = None, dilations: Any = None, pads: Any = None
) -> dict[str, Any]:
    count = weights.ndim - 2
    if weights.ndim not in CHANNELS_FIRST:
        raise ValueError(f"the weights must have from 3 to 5 axes; got the shape {weights.shape}")
    if (kernel_shape and tuple(kernel_shape) != weights.shape[2:]) or (pads and len(pads) != 2 * count):
        raise ValueError(f"kernel_shape {kernel_shape} and pads {pads} do not suit weights of shape {weights.shape}")
    padding = AUTO_PADS[auto_pad] or (tuple(zip(pads[:count], pads[count:])) if pads else 0)
    return {
        "stride": strides or 1,
        "padding": padding,
        "dilation": dilations or 1,
        "layout": CHANNELS_FIRST[weights.ndim],
    }


def conv(x: Any, weights: Any, bias: Any = None, *, group: int, precision: str, **window: Any) -> Any:
    return lanewise.conv(x, weights, bias, groups=group, precision=precision, **_window(weights, **window))


def _conv_transpose(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    group: int,
    precision: str,
    output_shape: Any = None,
    output_padding: Any = None,
    **window: Any,
) -> Any:
    options, count = _window(weights, **window), weights.ndim - 2
    extras = output_padding or [0] * count
    if _crops_to_size(window | {"output_shape": output_shape}):
        strides, dilations = (window.get(name) or [1] * count for name in ("strides", "dilations"))
        sizes = output_shape[-count:] if output_shape else np.multiply(x.shape[2:], strides).tolist()
        axes = zip(x.shape[2:], weights.shape[2:], strides, dilations, extras, sizes, strict=True)
        crops = [_crop(*axis, is_upper=window["auto_pad"] == "SAME_UPPER") for axis in axes]
        options["padding"], extras = zip(*crops)
    return lanewise.conv_transpose(
        x, weights, bias, groups=group, output_padding=extras, precision=precision, **options
    )


def _crops_to_size(attributes: Attributes) -> bool:
    return bool(attributes.get("output_shape")) or attributes["auto_pad"].startswith("SAME")


def _crop(
    length: int, kernel: int, stride: int, dilation: int, extra: int, size: int, *, is_upper: bool
) -> tuple[tuple[int, int], int]:
    """The padding and the output padding that give an axis this size. A whole result that is too short is extended."""
    excess = (length - 1) * stride + (kernel - 1) * dilation + 1 + extra - size
    if excess < 0:
        return (0, 0), extra - excess
    less, more = excess // 2, excess - excess // 2
    return (less, more) if is_upper else (more, less), extra


def conv_objection(attributes: Attributes) -> str | None:
    count = len(attributes.get("kernel_shape", ()))
    return f"a kernel of {count} axes" if count > 3 else choices(auto_pad=[*AUTO_PADS])(attributes)


def _matmul(a: Any, b: Any, *, precision: str) -> Any:
    return lanewise.matmul(a, b, precision=precision) if has_kernels(a) else np.matmul(a, b)


def _gemm(a: Any, b: Any, c: Any = None, **attributes: Any) -> Any:
    if attributes["transA"] and a.ndim > 1:
        a = np.swapaxes(a, -1, -2)
    return _scaled_product(a, b, c, a.ndim, attributes)


def _gemm_of_matrices(a: Any, b: Any, c: Any = None, **attributes: Any) -> Any:
    return _scaled_product(matrix(a, attributes["transA"]), b, c, 2, attributes)


def matrix(x: Any, is_transposed: int) -> Any:
    """Transposing also checks that it has two axes, without asking for a shape that may be open."""
    return np.transpose(x, (1, 0) if is_transposed else (0, 1))


def _scaled_product(a: Any, b: Any, c: Any, rank: int, attributes: Attributes) -> Any:
    y = _scaled(_matmul(a, matrix(b, attributes["transB"]), precision=attributes["precision"]), attributes["alpha"])
    if c is not None and c.ndim > rank:
        raise ValueError(f"C may have up to {rank} axes; got the shape {c.shape}")
    if c is not None and attributes["beta"]:
        y = y + _scaled(c, attributes["beta"])
    return y.astype(a.dtype, copy=False)


def _scaled(x: Any, factor: float) -> Any:
    if factor == 1:
        return x
    return x * (x.dtype.type(factor) if name_of(x.dtype) in FLOATS else np.float64(factor))


_CONV = Operator(conv, KERNEL_FLOATS, objection=conv_objection, any_shape=(0,), takes=("precision",))

OPERATORS = {
    "Conv": _CONV,
    "ConvTranspose": _CONV._replace(run=_conv_transpose, needs_shapes=_crops_to_size),
    "Gemm": Operator(
        _gemm, takes=("precision",), before=(29, Operator(_gemm_of_matrices, any_shape=(0, 1), takes=("precision",)))
    ),
    "MatMul": Operator(_matmul, any_shape=(0, 1), takes=("precision",)),
}
