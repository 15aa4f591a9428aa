"""Which of the things that a graph is given are arrays, and how it takes them."""

from array import array as python_array
from typing import Any

import numpy as np

from lanewise._core.arguments import PLAIN_TYPES, shown
from lanewise._core.arrays import Symbolic, as_array
from lanewise._core.constant import Constant
from lanewise._core.types import RAW_BFLOAT16, Array, DType, integer_range, name_of, numpy_dtype

_PROTOCOLS = ("__array__", "__dlpack__", "__array_interface__")


def is_array(value: Any) -> bool:
    """Whether it holds elements that are read at each call. Numbers, lists, strings and constants do not."""
    kind = type(value)
    if kind is np.ndarray or kind in PLAIN_TYPES:
        return kind is np.ndarray
    if issubclass(kind, np.generic | type | Symbolic | Constant):
        return False
    return issubclass(kind, memoryview | bytearray | python_array) or any(hasattr(kind, name) for name in _PROTOCOLS)


def as_input(given: Any, argument: str) -> Array:
    """An exact ndarray that NumPy can compute with."""
    array = given if type(given) is np.ndarray else as_array(given, argument)
    return array.view(numpy_dtype("bfloat16")) if array.dtype == RAW_BFLOAT16 else array


def conformed(given: Any, dtype: DType, argument: str) -> Any:
    """The array or traced value, which must have this type. Python's numbers and lists are given it."""
    array: Any = given if isinstance(given, Symbolic) else as_input(given, argument)
    if type(given) in (int, float, list, tuple):
        if array.dtype.kind in "iu" and dtype.kind in "iu":
            low, high = integer_range(dtype.name)
            if ((array < low) | (array > high)).any():
                raise ValueError(f"{argument} must be from {low} to {high}, to fit {dtype}; got {shown(given)}")
            return array.astype(dtype)
        if np.can_cast(array.dtype, dtype, "same_kind") or not array.size:
            with np.errstate(over="ignore"):  # to infinity, as in a kernel
                return array.astype(dtype)
    if name_of(array.dtype) != name_of(dtype):
        raise TypeError(f"{argument} must have the declared type {dtype}; got {array.dtype}")
    return array.astype(dtype, copy=False)  # it may be byte-swapped
