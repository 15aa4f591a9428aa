"""ONNX's Pad, as concatenations. A kernel then writes the middle in place, and zeros fold into a convolution."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise._core.spec import parse_shape
from lanewise._onnx.operator import Operator, axis_of, by_routine, choices, integers

Widths = Sequence[tuple[int, int]]  # before and after, for each axis


def along(x: Any, axis: int, start: int | None, stop: int | None, step: int | None = None) -> Any:
    return x[(*[slice(None)] * axis, slice(start, stop, step))]


def _pad(x: Any, pads: Any, value: Any = None, axes: Any = None, *, mode: str, traced: Callable[[Any], Any]) -> Any:
    pads = integers(pads)
    axes = range(x.ndim) if axes is None else [axis_of(axis, x.ndim) for axis in integers(axes)]
    if len(pads) != 2 * len(axes):
        raise ValueError(f"pads must hold a start for each of the {len(axes)} axes, then an end for each; got {pads}")
    widths = [(0, 0)] * x.ndim
    for axis, before, after in zip(axes, pads, pads[len(axes) :]):
        length = x.shape[axis] + before + after
        if length < 0:
            raise ValueError(f"pads {pads} take away more than there is of the shape {x.shape}")
        if min(before, after) < 0:
            x = along(x, axis, max(-before, 0), max(x.shape[axis] + min(after, 0), 0))
        widths[axis] = min(max(before, 0), length), min(max(after, 0), length)  # a crop may reach into the other pad
    if mode != "constant":
        return _padded_from_itself(x, widths, mode)
    value = np.zeros((), x.dtype) if value is None or not value.size else value.astype(x.dtype, copy=False).reshape(())
    return padded_with(x, widths, traced(value) if type(value) is np.ndarray else value)


def padded_with(x: Any, widths: Widths, value: Any) -> Any:
    """The value is traced, so that a vast border is never made at load."""
    for axis, pair in reversed(list(enumerate(widths))):
        before, after = (
            np.broadcast_to(value, (*x.shape[:axis], n, *x.shape[axis + 1 :])) if n else None for n in pair
        )
        x = _between(before, x, after, axis)
    return x


def _between(before: Any, x: Any, after: Any, axis: int) -> Any:
    parts = [part for part in (before, x, after) if part is not None]
    return np.concatenate(parts, axis) if len(parts) > 1 else x


def _padded_from_itself(x: Any, widths: Widths, mode: str) -> Any:
    if any(any(pair) and not length for pair, length in zip(widths, x.shape)):
        raise ValueError(f"mode={mode!r} cannot extend an empty axis of the shape {x.shape}")
    if mode != "edge" and any(max(pair) >= max(length, 1) for pair, length in zip(widths, x.shape)):
        shape = parse_shape([length + sum(pair) for pair, length in zip(widths, x.shape)], "the padded shape")
        return by_routine("pad", [(shape, x.dtype)], x, tuple(widths), mode)  # the source repeats
    for axis, (before, after) in reversed(list(enumerate(widths))):
        first = _border(x, axis, before, mode) if before else None
        last = np.flip(_border(np.flip(x, axis), axis, after, mode), axis) if after else None
        x = _between(first, x, last, axis)
    return x


def _border(x: Any, axis: int, width: int, mode: str) -> Any:
    """What comes before x."""
    if mode == "edge":
        return np.broadcast_to(along(x, axis, 0, 1), (*x.shape[:axis], width, *x.shape[axis + 1 :]))
    return along(x, axis, width, 0, -1) if mode == "reflect" else along(x, axis, -width, None)


def _pad_by_attributes(x: Any, *, value: float, **attributes: Any) -> Any:
    return _pad(x, value=np.array(value), **attributes)


_PAD = Operator(_pad, known=(1, 3), objection=choices(mode=("constant", "reflect", "edge", "wrap")), takes=("traced",))
OPERATORS = {"Pad": _PAD._replace(before=(11, _PAD._replace(run=_pad_by_attributes)))}
