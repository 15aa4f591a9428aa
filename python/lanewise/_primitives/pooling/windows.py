"""Pooling windows along one axis, from the caller's arguments."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lanewise._core.arguments import choice, flag, frozen, integer, per_axis, shown
from lanewise._core.integers import ceil_div
from lanewise._core.limits import MAX_DILATION, MAX_POOLED_AXIS
from lanewise._core.types import Array

Padding: TypeAlias = str | tuple[int, int]  # of one axis: a mode, or (before, after)

_positive = partial(integer, low=1, high=MAX_POOLED_AXIS)


class Windows(NamedTuple):
    length: int  # of the source
    count: int  # type: ignore[assignment]
    kernel: int  # 0 for adaptive windows of differing lengths
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def most_taps(self) -> int:
        """That hold input, in any one window."""
        if not self.kernel:
            return min(self.length, ceil_div(self.length, self.count) + 1)
        return min(self.kernel, ceil_div(self.length, self.dilation))

    @property
    def step(self) -> float:
        return self.stride if self.kernel else self.length / self.count

    @property
    def whole(self) -> range:
        """The windows that hold no padding."""
        if not self.kernel:
            return range(0)
        end = (self.before + self.length - self.reach(1)) // self.stride + 1
        first = ceil_div(self.before, self.stride)
        return range(first, max(first, min(end, self.count)))

    @property
    def has_padding(self) -> bool:
        return len(self.whole) < self.count

    @property
    def is_identity(self) -> bool:
        return self.count == self.length and self.kernel == 1 and (self.stride == 1 or self.length == 1)

    @property
    def is_global(self) -> bool:
        return self.count == 1 and self.kernel == self.length and not self.before and self.most_taps == self.length

    def reach(self, windows: int) -> int:
        """The most positions, padding included, that so many consecutive windows cover."""
        if not self.kernel:
            return min(self.length, ceil_div(windows * self.length, self.count) + 1)
        return (windows - 1) * self.stride + (self.kernel - 1) * self.dilation + 1

    def read(self, windows: int) -> int:
        """The same without the padding."""
        return min(self.reach(windows), self.length)

    def divisors(self, indices: Array, include_padding: bool) -> Array:
        """This axis's factor of the divisors of some fixed windows' averages."""
        starts = indices * self.stride - self.before
        last = self.length - 1 + (self.after if include_padding else 0)
        counts: Array = np.minimum((last - starts) // self.dilation + 1, self.kernel)
        return counts if include_padding else counts + np.minimum(starts // self.dilation, 0)


def identity(length: int) -> Windows:
    return Windows(length, length, 1)


def check_lengths(lengths: Mapping[str, int], argument: str) -> None:
    for axis, length in lengths.items():
        if not 1 <= length <= MAX_POOLED_AXIS:
            raise ValueError(
                f"spatial axis {axis} of {argument} must be from 1 to {MAX_POOLED_AXIS} long; got {length}"
            )


def adaptive_windows(lengths: Mapping[str, int], size: Any, argument: str = "x") -> dict[str, Windows]:
    """None in `size` keeps an axis, as in PyTorch."""
    check_lengths(lengths, argument)
    if size is None:
        raise TypeError("size must be an integer, or one for each spatial axis; got None")
    counts = per_axis(size, "size", tuple(lengths), lambda value, name: value is not None and _positive(value, name))
    windows = {}
    for (axis, length), count in zip(lengths.items(), counts, strict=True):
        kernel = 0 if length % (count or length) else length // (count or length)
        windows[axis] = Windows(length, count or length, kernel, kernel or 1)
    return windows


def fixed_windows(lengths: Mapping[str, int], options: Sequence[Any], argument: str = "x") -> dict[str, Windows]:
    """`options` are kernel, stride, padding, dilation and ceil_mode."""
    check_lengths(lengths, argument)
    kernel, stride, padding, dilation, ceil_mode = options
    axes = tuple(lengths)
    kernels = per_axis(kernel, "kernel", axes, _positive)
    strides = kernels if stride is None else per_axis(stride, "stride", axes, _positive)
    dilations = per_axis(dilation, "dilation", axes, partial(integer, low=1, high=MAX_DILATION))
    paddings = parse_padding(padding, axes)
    rounds_up = flag(ceil_mode, "ceil_mode")
    return {
        axis: _place(axis, Windows(lengths[axis], 0, kernels[i], strides[i], dilations[i]), paddings[i], rounds_up)
        for i, axis in enumerate(axes)
    }


def parse_padding(padding: Any, axes: Sequence[str]) -> Sequence[Padding]:
    if isinstance(padding, str):
        return [choice(padding, "padding", ("valid", "same", "same_lower"))] * len(axes)
    return per_axis(padding, "padding", axes, _pair)


def split_padding(total: int, mode: str) -> tuple[int, int]:
    """An odd pixel goes after for "same", and before for "same_lower"."""
    return (total // 2, total - total // 2) if mode == "same" else (total - total // 2, total // 2)


def margins(windows: Windows, padding: Padding) -> tuple[int, int]:
    """The padding before and after an axis."""
    if not isinstance(padding, str):
        return padding
    needed = windows.reach(ceil_div(windows.length, windows.stride)) - windows.length
    return split_padding(0 if padding == "valid" else max(needed, 0), padding)


def _pair(value: Any, argument: str) -> tuple[int, int]:
    pair = frozen(value) if isinstance(value, tuple) else (value, value)
    if len(pair) != 2:
        raise ValueError(f"{argument} must give each axis one number or (before, after); got {shown(value)}")
    return integer(pair[0], argument, 0, MAX_POOLED_AXIS), integer(pair[1], argument, 0, MAX_POOLED_AXIS)


def _place(axis: str, windows: Windows, padding: Padding, rounds_up: bool) -> Windows:
    length, stride, span = windows.length, windows.stride, windows.reach(1)
    before, after = margins(windows, padding)
    count = (before + length + after - span + (stride - 1 if rounds_up else 0)) // stride + 1
    if rounds_up and (count - 1) * stride >= before + length:
        count -= 1
    given = f"kernel {windows.kernel} with dilation {windows.dilation} and padding {before, after}"
    if count < 1:
        raise ValueError(f"{given} does not fit axis {axis} of length {length}; use a smaller kernel or more padding")
    # Taps can step over the whole input only if it is shorter than the dilation; where they land repeats soon.
    starts = np.arange(min(count, length + 1) if windows.dilation > length else 0) * stride - before
    if before >= span or (count - 1) * stride >= before + length or (starts % windows.dilation >= length).any():
        raise ValueError(f"{given} leaves a window on axis {axis}, of length {length}, with no input; use less padding")
    return windows._replace(count=count, before=before, after=after)
