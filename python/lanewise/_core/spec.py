"""What is known of an array or a number without its values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lanewise._core.arguments import frozen, integer, shown
from lanewise._core.limits import MAX_ELEMENTS, MAX_RANK, MAX_SPAN
from lanewise._core.types import RAW_BFLOAT16, Array, DType, parse_dtype
from lanewise._stored import reduced


@dataclass(frozen=True, init=False)
class Spec:
    """An array's shape, dtype and strides in bytes (by default, C order). It stands in for the array in `plan`."""

    shape: tuple[int, ...]
    dtype: DType
    strides: tuple[int, ...]
    _aligned: bool = field(repr=False)

    def __init__(self, shape: Any, dtype: Any, strides: Any = None, *, _aligned: bool = True) -> None:
        shape, dtype = parse_shape(shape, "shape"), parse_dtype(dtype)
        if strides is None:
            strides = dense_strides(shape, dtype.itemsize, range(len(shape)))
        else:
            strides = frozen(strides)
            if not isinstance(strides, tuple) or len(strides) != len(shape):
                raise ValueError(f"strides must have one entry for each axis of {shape}; got {shown(strides)}")
            strides = tuple(integer(stride, "strides", -(1 << 63), (1 << 63) - 1) for stride in strides)
            if sum(abs(s) * (n - 1) for n, s in zip(shape, strides, strict=True) if n) > MAX_SPAN:
                raise ValueError(f"strides {strides} spread an array of shape {shape} over more than {MAX_SPAN} bytes")
        aligned = _aligned and all(s % dtype.alignment == 0 for n, s in zip(shape, strides, strict=True) if n > 1)
        vars(self).update(shape=shape, dtype=dtype, strides=strides, _aligned=aligned)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("spec", self.shape, self.dtype, self.strides)


def spec_of(array: Array) -> Spec:
    return Spec(array.shape, array.dtype, array.strides, _aligned=array.flags.aligned)


def trusted_spec(
    shape: Sequence[int], dtype: DType, strides: Sequence[int] | None = None, aligned: bool = True
) -> Spec:
    """Of lengths and strides that come from checked ones. Checking them again would be a fifth of compiling."""
    spec = object.__new__(Spec)
    if strides is None:
        strides = dense_strides(shape, dtype.itemsize, range(len(shape)))
    vars(spec).update(shape=tuple(shape), dtype=dtype, strides=tuple(strides), _aligned=aligned)
    return spec


class Number(NamedTuple):
    """All that a compiled call may assume of a Python number: the rest of its value is read at each call."""

    is_float: bool
    low: float
    high: float

    def equals(self, value: float) -> bool:
        return self.low == self.high == value


ANY_FLOAT = Number(True, -math.inf, math.inf)
NAN = Number(True, math.nan, math.nan)
_INTEGER_BITS = (1, 7, 8, 15, 16, 24, 31)  # where an integer stops fitting some type
_NON_NEGATIVE = [Number(False, 0, next(((1 << b) - 1 for b in _INTEGER_BITS if b >= n), math.inf)) for n in range(33)]
_NEGATIVE = [Number(False, -number.high - 1, -1) for number in _NON_NEGATIVE]


def number_of(value: float) -> Number:
    if value == 1 or (value == 0 and math.copysign(1, value) > 0):
        return Number(type(value) is float, value, value)
    if not isinstance(value, int):
        return NAN if math.isnan(value) else ANY_FLOAT
    return _NON_NEGATIVE[min(value.bit_length(), 32)] if value > 0 else _NEGATIVE[min((~value).bit_length(), 32)]


def parse_shape(shape: Any, argument: str) -> tuple[int, ...]:
    is_plain = type(shape) is tuple and len(shape) <= MAX_RANK and {*map(type, shape)} == {int}
    if is_plain and min(shape) > 0 and math.prod(shape) <= MAX_ELEMENTS:
        return shape  # type: ignore[no-any-return]
    shape = frozen(shape)
    if not isinstance(shape, tuple):
        shape = (shape,)
    if len(shape) > MAX_RANK:
        raise ValueError(f"{argument} may have up to {MAX_RANK} axes; got {len(shape)}")
    lengths = tuple(integer(length, argument, 0, MAX_ELEMENTS) for length in shape)
    if math.prod(length or 1 for length in lengths) > MAX_ELEMENTS:
        raise ValueError(f"{argument} {lengths} is too large: an array may have up to {MAX_ELEMENTS} elements")
    return lengths


def dense_strides(shape: Sequence[int], itemsize: int, order: Sequence[int]) -> tuple[int, ...]:
    """The strides of an array without gaps whose axes lie in `order`, outermost first."""
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = itemsize
        itemsize *= shape[axis] or 1
    return tuple(strides)


def memory_order(spec: Spec) -> list[int]:
    """The axes from outermost to innermost. One whose stride says nothing keeps its place."""
    telling = [axis for axis, length in enumerate(spec.shape) if length > 1 and spec.strides[axis]]
    by_stride = iter(sorted(telling, key=lambda axis: -abs(spec.strides[axis])))
    return [next(by_stride) if axis in telling else axis for axis in range(len(spec.shape))]


def is_like_new(spec: Spec) -> bool:
    """Whether a new result could be just so: aligned, in native byte order, and dense with its axes in some order."""
    dense = dense_strides(spec.shape, spec.dtype.itemsize, memory_order(spec))
    is_dense = all(
        stride == wanted or (n == 1 and stride >= 0) for n, stride, wanted in zip(spec.shape, spec.strides, dense)
    )
    return is_dense and spec._aligned and spec.dtype.isnative and spec.dtype != RAW_BFLOAT16


def overlaps_itself(spec: Spec) -> bool:
    """False for every view that slicing and transposing can make."""
    reach = spec.dtype.itemsize
    for stride, length in sorted((abs(s), n) for s, n in zip(spec.strides, spec.shape, strict=True) if n > 1):
        if stride < reach:
            return 0 not in spec.shape
        reach += stride * (length - 1)
    return False


def reshaped(spec: Spec, shape: tuple[int, ...]) -> Spec | None:
    """The view that NumPy's `reshape` gives, or None where it copies."""
    if 0 in shape:
        return trusted_spec(shape, spec.dtype, aligned=spec._aligned)
    runs: list[tuple[int, int]] = []  # the length and stride of neighbouring axes that act as one
    for length, stride in zip(spec.shape, spec.strides):
        if length > 1:
            joins = runs and runs[-1][1] == length * stride
            runs.append((length * runs.pop()[0] if joins else length, stride))
    strides, left, stride = [], 1, spec.dtype.itemsize
    for length in reversed(shape):
        if left == 1 and length > 1:
            left, stride = runs.pop()
        if left % length:
            return None
        strides.append(stride)
        left, stride = left // length, stride * length
    return trusted_spec(shape, spec.dtype, strides[::-1], aligned=spec._aligned)
