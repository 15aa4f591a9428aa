"""Max and average pooling, with fixed or adaptive windows, and their backward passes."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .layouts import Array, from_planes, per_axis, spatial_shape, to_planes
from .taps import Taps, gather, scatter


class Windows(NamedTuple):
    """The windows along one axis, one a row."""

    positions: Array
    inside: Array  # which positions hold input
    divisors: Array

    def taps(self) -> Taps:
        return Taps(np.where(self.inside, self.positions, 0), self.inside.astype(np.float64))


def _margins(padding: Any, length: int, span: int, stride: int) -> Sequence[int]:
    if not isinstance(padding, str):
        return per_axis(padding, 2)
    total = 0 if padding == "valid" else max((math.ceil(length / stride) - 1) * stride + span - length, 0)
    before = total // 2 if padding == "same" else total - total // 2
    return before, total - before


def _fixed_windows(
    lengths: Sequence[int],
    kernel: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    include_padding: bool = False,
) -> list[Windows]:
    arguments = (kernel, kernel if stride is None else stride, padding, dilation)
    axes = []
    for length, taps, step, pad, gap in zip(lengths, *(per_axis(a, len(lengths)) for a in arguments), strict=True):
        span = (taps - 1) * gap + 1
        before, after = _margins(pad, length, span, step)
        count = (math.ceil if ceil_mode else math.floor)((before + length + after - span) / step) + 1
        if ceil_mode and (count - 1) * step >= before + length:
            count -= 1
        positions = np.arange(count)[:, None] * step + np.arange(taps) * gap - before
        inside = (positions >= 0) & (positions < length)
        if count < 1 or not inside.any(1).all():
            raise ValueError("there is no window, or one that holds no input")
        axes.append(Windows(positions, inside, (positions < length + after if include_padding else inside).sum(1)))
    return axes


def _adaptive_windows(lengths: Sequence[int], size: Any) -> list[Windows]:
    axes = []
    for length, count in zip(lengths, per_axis(size, len(lengths)), strict=True):
        starts = np.arange(count) * length // count
        stops = -(-np.arange(1, count + 1) * length // count)
        positions = starts[:, None] + np.arange((stops - starts).max())
        axes.append(Windows(positions, positions < stops[:, None], stops - starts))
    return axes


def _maximum(planes: Array, axes: Sequence[Windows], layout: str, return_indices: bool) -> Any:
    indices = np.broadcast_to(np.arange(math.prod(planes.shape[2:])).reshape(planes.shape[2:]), planes.shape)
    # Reducing w, then h, then d makes "first" and "last" those of the flat order.
    for axis, (positions, inside, _) in reversed(list(enumerate(axes, 2))):
        values = planes.swapaxes(axis, -1)[..., np.where(inside, positions, 0)]
        nan = np.isnan(values) & inside
        highest = inside & (values == np.where(inside, values, -np.inf).max(-1, keepdims=True))
        tap = np.where(nan.any(-1), nan.shape[-1] - 1 - nan[..., ::-1].argmax(-1), highest.argmax(-1))
        chosen = positions[np.arange(len(positions)), tap].swapaxes(axis, -1)
        planes, indices = np.take_along_axis(planes, chosen, axis), np.take_along_axis(indices, chosen, axis)
    result = from_planes(planes, layout)
    return (result, from_planes(indices, layout)) if return_indices else result


def _divisors(axes: Sequence[Windows]) -> Array:
    return functools.reduce(np.multiply.outer, [windows.divisors for windows in axes])


def _average(planes: Array, axes: Sequence[Windows], layout: str) -> Array:
    return from_planes(gather(planes, [windows.taps() for windows in axes]) / _divisors(axes), layout)


def _spread(grad: Array, axes: Sequence[Windows], lengths: Sequence[int], layout: str) -> Array:
    return from_planes(scatter(grad / _divisors(axes), [windows.taps() for windows in axes], lengths), layout)


def max_pool(
    x: ArrayLike, *args: Any, layout: str, channels: int | None = None, return_indices: bool = False, **window: Any
) -> Any:
    planes = to_planes(x, layout, channels)
    return _maximum(planes, _fixed_windows(planes.shape[2:], *args, **window), layout, return_indices)


def avg_pool(x: ArrayLike, *args: Any, layout: str, channels: int | None = None, **window: Any) -> Array:
    planes = to_planes(x, layout, channels)
    return _average(planes, _fixed_windows(planes.shape[2:], *args, **window), layout)


def adaptive_max_pool(
    x: ArrayLike, size: Any, *, layout: str, channels: int | None = None, return_indices: bool = False
) -> Any:
    planes = to_planes(x, layout, channels)
    return _maximum(planes, _adaptive_windows(planes.shape[2:], size), layout, return_indices)


def adaptive_avg_pool(x: ArrayLike, size: Any, *, layout: str, channels: int | None = None) -> Array:
    planes = to_planes(x, layout, channels)
    return _average(planes, _adaptive_windows(planes.shape[2:], size), layout)


def max_pool_backward(
    grad: ArrayLike, indices: ArrayLike, input_shape: Sequence[int], *, layout: str, channels: int | None = None
) -> Array:
    planes, lengths = to_planes(grad, layout, channels), spatial_shape(input_shape, layout)
    sums = np.zeros((*planes.shape[:2], math.prod(lengths)))
    batch, channel = np.indices(planes.shape)[:2]
    with np.errstate(invalid="ignore"):
        np.add.at(sums, (batch, channel, to_planes(indices, layout, channels).astype(np.int64)), planes)
    return from_planes(sums.reshape(*planes.shape[:2], *lengths), layout)


def avg_pool_backward(
    grad: ArrayLike, input_shape: Sequence[int], *args: Any, layout: str, channels: int | None = None, **window: Any
) -> Array:
    lengths = spatial_shape(input_shape, layout)
    return _spread(to_planes(grad, layout, channels), _fixed_windows(lengths, *args, **window), lengths, layout)


def adaptive_avg_pool_backward(
    grad: ArrayLike, input_shape: Sequence[int], *, layout: str, channels: int | None = None
) -> Array:
    planes, lengths = to_planes(grad, layout, channels), spatial_shape(input_shape, layout)
    return _spread(planes, _adaptive_windows(lengths, planes.shape[2:]), lengths, layout)
