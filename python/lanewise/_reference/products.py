"""Convolution, its transpose, and the matrix product. Padding is zeros, which are multiplied like any other value."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .layouts import Array, from_planes, per_axis, to_planes


def _float64(x: ArrayLike) -> Array:
    return np.asarray(x).astype(np.float64)


def _margins(padding: Any, total_if_same: int) -> Sequence[int]:
    if not isinstance(padding, str):
        return per_axis(padding, 2)
    total = 0 if padding == "valid" else max(total_if_same, 0)
    before = total // 2 if padding == "same" else total - total // 2
    return before, total - before


def _spans(kernel: Sequence[int], dilations: Sequence[int]) -> list[int]:
    return [(taps - 1) * gap + 1 for taps, gap in zip(kernel, dilations, strict=True)]


def _taps(
    kernel: Sequence[int], counts: Sequence[int], strides: Sequence[int], dilations: Sequence[int]
) -> Iterator[tuple[Any, Any]]:
    """For each tap, its index in the weights and the index of the positions that it meets."""
    for tap in np.ndindex(*kernel):
        axes = zip(tap, counts, strides, dilations, strict=True)
        yield (..., *tap), (..., *(slice(k * gap, k * gap + count * step, step) for k, count, step, gap in axes))


def _mix_channels(matrices: Array, planes: Array) -> Array:
    """Each group of channels times its own matrix. `matrices` is (groups, outputs, inputs)."""
    groups, outputs, inputs = matrices.shape
    batch, _, *spatial = planes.shape
    grouped = planes.reshape(batch, groups, inputs, math.prod(spatial))
    return np.asarray(np.einsum("goi,ngip->ngop", matrices, grouped)).reshape(batch, groups * outputs, *spatial)


def _biased(planes: Array, bias: ArrayLike | None) -> Array:
    return planes if bias is None else planes + _float64(bias).reshape(-1, *[1] * (planes.ndim - 2))


@np.errstate(all="ignore")
def conv(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    *,
    layout: str,
    out_layout: str | None = None,
    channels: int | None = None,
) -> Array:
    planes, filters = to_planes(x, layout, channels), _float64(weights)
    outputs, inputs, *kernel = filters.shape
    strides, paddings, dilations = (per_axis(value, len(kernel)) for value in (stride, padding, dilation))
    margins, counts = [], []
    for length, span, step, pad in zip(planes.shape[2:], _spans(kernel, dilations), strides, paddings, strict=True):
        before, after = _margins(pad, (math.ceil(length / step) - 1) * step + span - length)
        margins.append((before, after))
        counts.append((before + length + after - span) // step + 1)
    if min(counts) < 1:
        raise ValueError("the result is empty")

    padded = np.pad(planes, [(0, 0), (0, 0), *margins])
    sums = np.zeros((len(planes), outputs, *counts))
    for tap, positions in _taps(kernel, counts, strides, dilations):
        sums += _mix_channels(filters[tap].reshape(groups, outputs // groups, inputs), padded[positions])
    return from_planes(_biased(sums, bias), out_layout or layout)


@np.errstate(all="ignore")
def conv_transpose(
    x: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    *,
    layout: str,
    out_layout: str | None = None,
    output_padding: Any = 0,
    channels: int | None = None,
) -> Array:
    """Each pixel adds a copy of the kernel to a canvas. The result is the part of that which the padding leaves."""
    planes, filters = to_planes(x, layout, channels), _float64(weights)
    inputs, outputs, *kernel = filters.shape
    lengths = planes.shape[2:]
    strides, paddings, dilations, extras = (
        per_axis(value, len(kernel)) for value in (stride, padding, dilation, output_padding)
    )
    canvas_shape, kept = [], [slice(None), slice(None)]
    for length, span, step, pad, extra in zip(
        lengths, _spans(kernel, dilations), strides, paddings, extras, strict=True
    ):
        full = (length - 1) * step + span + extra
        before, after = _margins(pad, full - length * step)
        count = length * step if pad in ("same", "same_lower") else full - before - after
        if count < 1:
            raise ValueError("the result is empty")
        canvas_shape.append(max(full, count))
        kept.append(slice(before, before + count))

    canvas = np.zeros((len(planes), groups * outputs, *canvas_shape))
    for tap, positions in _taps(kernel, lengths, strides, dilations):
        matrices = filters[tap].reshape(groups, inputs // groups, outputs).swapaxes(1, 2)
        canvas[positions] += _mix_channels(matrices, planes)
    return from_planes(_biased(canvas[tuple(kept)], bias), out_layout or layout)


@np.errstate(all="ignore")
def matmul(a: ArrayLike, b: ArrayLike, bias: ArrayLike | None = None) -> Array:
    """By `einsum`, since a BLAS may skip a zero, and with it the NaN that it makes of an infinity."""
    left, right = _float64(a), _float64(b)
    rows, columns = "m" if left.ndim > 1 else "", "n" if right.ndim > 1 else ""
    product = np.einsum(f"...{rows}k,...k{columns}->...{rows}{columns}", left, right)
    return np.asarray(product if bias is None else product + _float64(bias))
