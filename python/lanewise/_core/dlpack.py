"""Reading DLPack. `np.from_dlpack` refuses bfloat16, and on older NumPy gives nothing that could be written to."""

import ctypes
from ctypes import (
    POINTER,
    PYFUNCTYPE,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

import numpy as np

from lanewise._core.limits import MAX_RANK
from lanewise._core.types import RAW_BFLOAT16, Array

_VERSION = (1, 0)
_HOST_DEVICES = (1, 3, 11, 13)  # the CPU; CUDA's and ROCm's pinned memory; CUDA's managed memory
_READ_ONLY, _IS_COPIED = 1, 2
_BFLOAT16 = (4, 16)
_TYPES = {  # by DLPack's code and bits
    **{(0, bits): f"int{bits}" for bits in (8, 16, 32, 64)},
    **{(1, bits): f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{(2, bits): f"float{bits}" for bits in (16, 32, 64)},
    _BFLOAT16: "uint16",
    (6, 8): "bool",
}

# Prototypes of our own, since the attributes of `ctypes.pythonapi` are shared by the whole process.
_is_named = PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(("PyCapsule_IsValid", ctypes.pythonapi))
_pointer_in = PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
_rename = PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))
_Deleter = PYFUNCTYPE(None, c_void_p)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Legacy(ctypes.Structure):
    _fields_ = (("tensor", _Tensor), ("context", c_void_p), ("deleter", _Deleter))
    major, flags = _VERSION[0], 0


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", c_void_p),
        ("deleter", _Deleter),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


# A capsule's name, its name once taken, and what it holds. A capsule does not copy its name, so these must last.
_CAPSULES = ((b"dltensor_versioned", b"used_dltensor_versioned", _Versioned), (b"dltensor", b"used_dltensor", _Legacy))


class _Loan:
    """The producer's memory. As the base of every array that views it, this lasts until the last of them goes."""

    __array_interface__: dict[str, Any]

    def __init__(self, producer: Any, managed: _Versioned | _Legacy) -> None:
        self.producer, self.managed, self.address = producer, managed, ctypes.addressof(managed)

    def __del__(self) -> None:
        if self.managed.deleter:
            self.managed.deleter(self.address)


def _check_device(device_type: int) -> None:
    if device_type not in _HOST_DEVICES:
        raise BufferError(f"it is on a device of DLPack type {int(device_type)}; copy it to the CPU first")


def _borrow(producer: Any) -> _Loan:
    if hasattr(producer, "__dlpack_device__"):  # an export from another device may wait for it, or fail obscurely
        _check_device(producer.__dlpack_device__()[0])
    try:
        capsule = producer.__dlpack__(max_version=_VERSION)
    except TypeError:  # how the protocol tells a producer from before its versions
        capsule = producer.__dlpack__()
    for name, used_name, structure in _CAPSULES:
        if _is_named(ctypes.py_object(capsule), name):
            managed = structure.from_address(_pointer_in(capsule, name))
            _rename(capsule, used_name)  # from here on the loan calls the deleter, and the capsule does not
            return _Loan(producer, managed)
    raise BufferError("its __dlpack__ did not return an unused DLPack capsule")


def from_dlpack(producer: Any) -> Array:
    """A view of the producer's memory. Raises BufferError for what cannot be read."""
    loan = _borrow(producer)
    managed, tensor = loan.managed, loan.managed.tensor
    if managed.major != _VERSION[0]:
        raise BufferError(f"it has DLPack version {managed.major}; needs {_VERSION[0]}")
    _check_device(tensor.device_type)
    element = tensor.code, tensor.bits
    if element not in _TYPES or tensor.lanes != 1:
        raise BufferError(f"its DLPack type (code, bits, lanes) is {(*element, tensor.lanes)}; convert it to float32")
    if not 0 <= tensor.ndim <= MAX_RANK:
        raise BufferError(f"it has {tensor.ndim} axes; the limit is {MAX_RANK}")
    dtype, shape = np.dtype(_TYPES[element]), tuple(tensor.shape[: tensor.ndim])
    if not tensor.data and 0 not in shape:
        raise BufferError("it has no memory")

    start = tensor.data + tensor.byte_offset if tensor.data else loan.address  # NumPy wants one even for no elements
    is_read_only = bool(managed.flags & (_READ_ONLY | _IS_COPIED))  # a result written to a copy would be lost
    loan.__array_interface__ = {
        "version": 3,
        "data": (start, is_read_only),
        "typestr": dtype.str,
        "shape": shape,
        "strides": tuple(step * dtype.itemsize for step in tensor.strides[: tensor.ndim]) if tensor.strides else None,
    }
    array = np.asarray(loan)
    return array.view(RAW_BFLOAT16) if element == _BFLOAT16 else array
