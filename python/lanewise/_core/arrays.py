"""Taking arrays and numbers as users hold them, without a copy where one can be avoided."""

import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise._core.arguments import number, shown
from lanewise._core.dlpack import from_dlpack
from lanewise._core.foreign import is_instance, refuse_transformed
from lanewise._core.integers import CACHE_LINE
from lanewise._core.limits import MAX_RANK
from lanewise._core.spec import Spec
from lanewise._core.types import RAW_BFLOAT16, Array, type_name

# Pillow's modes whose bytes, as NumPy gets them, are not the quantities that they stand for.
_PALETTE = "a palette image, whose values are not colours; call its convert('RGB') first"
_REFUSED_MODES = {
    "P": _PALETTE,
    "PA": _PALETTE,
    "LAB": (
        "a LAB image, whose signed a and b would be read as unsigned; "
        "pass np.dstack(image.split()), which holds L, a + 128 and b + 128"
    ),
}


class Symbolic:
    """A value of a graph. A call that is given one is not run, but handed to its `_record`."""

    def _record(self, request: Any) -> Any:
        raise NotImplementedError

    def _index_into(self, table: Any) -> Any:
        """table[self], for a table that is no such value."""
        raise NotImplementedError


def as_value(value: Any, argument: str) -> Any:
    """An exact ndarray, int or float. Specs and symbolic values pass through."""
    if type(value) in (np.ndarray, float) or isinstance(value, Spec | Symbolic):
        return value
    if isinstance(value, numbers.Integral | np.bool_) and not isinstance(value, np.timedelta64):
        number(value, argument)
        return int(value)
    if isinstance(value, numbers.Real) or (isinstance(value, np.generic) and value.dtype.name == "bfloat16"):
        return number(value, argument)
    return as_array(value, argument)


def as_array(value: Any, argument: str) -> Array:
    if isinstance(value, list | tuple):
        value = _with_arrays(value, argument, MAX_RANK)
    if is_instance(value, "numpy.ma", "MaskedArray"):
        raise TypeError(f"{argument} is a masked array, whose mask would be ignored; call its filled(value) first")
    if is_instance(value, "PIL.Image", "Image") and value.mode in _REFUSED_MODES:
        raise TypeError(f"{argument} is {_REFUSED_MODES[value.mode]}")
    array = (_from_torch if is_instance(value, "torch", "Tensor") else _from_protocols)(value, argument)
    type_name(array.dtype, argument)
    return array


def as_out(out: Any) -> Array:
    """The memory of `out` itself: what only converts to a copy would lose the result."""
    array = as_array(out, "out")
    if not isinstance(out, np.ndarray) and array.flags.owndata and array is not as_array(out, "out"):
        raise TypeError(f"out must be a writable array; got {type(out).__name__}")
    if not array.flags.writeable:
        raise ValueError("out is read-only; pass a writable array")
    return array


def as_float64(array: Array) -> Array:
    if array.dtype == RAW_BFLOAT16:
        array = (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float64, copy=False)


def aligned_bytes(size: int) -> Array:
    """New memory that begins a cache line."""
    room = np.empty(size + CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][:size]


def unbroadcast(array: Array) -> Array:
    """A view with one element along each axis that repeats one."""
    return array[(*(slice(None) if stride else slice(1) for stride in array.strides), ...)]


def copy_of(array: Array) -> Array:
    """In the same memory order, and still broadcast if it was."""
    return np.broadcast_to(unbroadcast(array).copy("K"), array.shape) if 0 in array.strides else array.copy("K")


def _with_arrays(items: Sequence[Any], argument: str, depth: int) -> Sequence[Any]:
    """A list whose images and tensors have each been taken as they would be alone, since NumPy would check none."""
    if all(issubclass(kind, numbers.Number) for kind in set(map(type, items))):
        return items
    if not depth:
        raise ValueError(f"{argument} may have up to {MAX_RANK} axes; its lists nest deeper")
    return [
        _with_arrays(item, argument, depth - 1) if isinstance(item, list | tuple) else as_array(item, argument)
        for item in items
    ]


def _from_torch(tensor: Any, argument: str) -> Array:
    if tensor.requires_grad:
        raise TypeError(f"{argument} requires gradients; call its detach() first, or use lanewise.torch")
    refuse_transformed(tensor, argument)
    torch = sys.modules["torch"]
    try:
        array: Array = (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"{argument} must be a dense tensor on the CPU: {error}") from None
    return array.view(RAW_BFLOAT16) if tensor.dtype == torch.bfloat16 else array


def _from_protocols(value: Any, argument: str) -> Array:
    array: Array
    try:
        if isinstance(value, bytes):
            array = np.frombuffer(value, np.uint8)
        elif hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            array = from_dlpack(value)
        else:
            array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError, BufferError) as error:
        raise TypeError(f"{argument} must be an array on the CPU; got {type(value).__name__}: {error}") from None
    if array.dtype.kind in "OSU" and not isinstance(value, np.ndarray):
        raise TypeError(f"{argument} must be an array of numbers; got {shown(value)}")
    return array
