"""ONNX's pooling operators."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import lanewise
from lanewise._core.integers import round_up
from lanewise._core.layout import CHANNELS_FIRST
from lanewise._onnx.operator import Attributes, choices, on_kernels
from lanewise._onnx.padding import along, padded_with

AUTO_PADS = {"NOTSET": None, "VALID": "valid", "SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


def _window(
    x: Any,
    kernel_shape: list[int],
    auto_pad: str,
    strides: Any = 1,
    dilations: Any = 1,
    pads: Any = None,
    ceil_mode: int = 0,
) -> dict[str, Any]:
    count = len(kernel_shape)
    if x.ndim != count + 2 or (pads and len(pads) != 2 * count):
        raise ValueError(f"kernel_shape {kernel_shape} and pads {pads} do not suit an input of shape {x.shape}")
    padding = AUTO_PADS[auto_pad] or (tuple(zip(pads[:count], pads[count:])) if pads else 0)
    ceil = bool(ceil_mode) and auto_pad == "NOTSET"  # otherwise ONNX's formulas give one size for both modes
    return {
        "kernel": kernel_shape,
        "stride": strides,
        "padding": padding,
        "dilation": dilations,
        "ceil_mode": ceil,
        "layout": CHANNELS_FIRST[x.ndim],
    }


def _max_pool(x: Any, *, outputs: list[bool], storage_order: int = 0, **window: Any) -> Any:
    if not any(outputs[1:]):
        return lanewise.max_pool(x, **_window(x, **window))
    values, indices = lanewise.max_pool(x, **_window(x, **window), return_indices=True)
    lengths = x.shape[2:]
    if storage_order:
        indices = sum(
            indices // math.prod(lengths[axis + 1 :]) % length * math.prod(lengths[:axis])
            for axis, length in enumerate(lengths)
        )
    planes = np.arange(x.shape[0] * x.shape[1], dtype=np.int64).reshape(x.shape[:2] + (1,) * len(lengths))
    return values, indices + planes * math.prod(lengths)


def _average_pool(x: Any, *, count_include_pad: int = 0, traced: Any, **window: Any) -> Any:
    options = _window(x, **window)
    # Whether the overhang of ceil_mode counts as padding is not specified. For dense windows, PyTorch, which exports
    # them, and ONNX Runtime say no. For dilated ones, which PyTorch lacks, ONNX's node tests say yes.
    if count_include_pad and options["ceil_mode"] and max(window.get("dilations", [1])) > 1:
        padding = options["padding"] or [(0, 0)] * (x.ndim - 2)
        axes = zip(x.shape[2:], options["kernel"], window.get("strides", [1] * 3), options["dilation"], padding)
        options |= {"padding": [_with_overhang(*axis) for axis in axes], "ceil_mode": False}
    if count_include_pad and _has_window_of_padding(x, options):  # which the primitive refuses
        x = padded_with(x, [(0, 0), (0, 0), *options["padding"]], traced(np.zeros((), x.dtype)))
        x = _without_late_window(x, options)
        options["padding"] = 0
    return lanewise.avg_pool(x, **options, include_padding=bool(count_include_pad))


def _has_window_of_padding(x: Any, options: dict[str, Any]) -> bool:
    """Or may have: a dilated window can also step over a short axis."""
    if isinstance(options["padding"], str | int) or min(map(min, options["padding"])) < 0:
        return False
    axes = zip(x.shape[2:], options["kernel"], np.broadcast_to(options["dilation"], x.ndim - 2), options["padding"])
    return any(max(pair) > (kernel - 1) * step or (any(pair) and length < step) for length, kernel, step, pair in axes)


def _without_late_window(padded: Any, options: dict[str, Any]) -> Any:
    """With ceil_mode, a last window does not start in the padding at the end."""
    strides = np.broadcast_to(options["stride"], padded.ndim - 2).tolist()
    for axis, (kernel, stride, (_, after)) in enumerate(zip(options["kernel"], strides, options["padding"]), 2):
        last_start = round_up(padded.shape[axis] - kernel, max(stride, 1))
        if options["ceil_mode"] and last_start >= padded.shape[axis] - after:
            padded = along(padded, axis, 0, last_start - stride + kernel)
    return padded


def _with_overhang(length: int, kernel: int, stride: int, dilation: int, padding: tuple[int, int]) -> tuple[int, int]:
    before, after = padding
    span = (kernel - 1) * dilation + 1
    overhang = -(length + before + after - span) % max(stride, 1)
    starts_inside = after + overhang < span
    return before, after + overhang * starts_inside


def _global(name: str) -> Callable[[Any], Any]:
    def run(x: Any) -> Any:
        if x.ndim < 2:
            raise ValueError(f"the input needs a batch and a channel axis; got the shape {x.shape}")
        if x.ndim not in CHANNELS_FIRST:
            return run(x.reshape(*x.shape[:2], math.prod(x.shape[2:]))).reshape(x.shape[:2] + (1,) * (x.ndim - 2))
        return getattr(lanewise, name)(x, 1, layout=CHANNELS_FIRST[x.ndim])

    return run


def _objection(attributes: Attributes) -> str | None:
    count = len(attributes["kernel_shape"])
    return choices(auto_pad=[*AUTO_PADS])(attributes) if 1 <= count <= 3 else f"a window of {count} axes"


OPERATORS = {
    "MaxPool": on_kernels(
        _max_pool, result_types=lambda types, _: (types[0], "int64"), objection=_objection, takes=("outputs",)
    ),
    "AveragePool": on_kernels(_average_pool, objection=_objection, takes=("traced",)),
    "GlobalMaxPool": on_kernels(_global("adaptive_max_pool")),
    "GlobalAveragePool": on_kernels(_global("adaptive_avg_pool")),
}
