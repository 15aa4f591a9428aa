"""ONNX's element types. Those that lanewise has go by NumPy's names, and the others by ONNX's."""

import importlib.util

import numpy as np

from lanewise._core.types import Array, DType, numpy_dtype

_NAMES = (  # in the order of their numbers
    *("undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16"),
    *("float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1", "float8e8m0"),
    *("uint2", "int2", "float6e2m3", "float6e3m2"),
)


def type_of(code: int) -> str:
    return _NAMES[code] if 0 <= code < len(_NAMES) else f"number {code}"


def dtype_of(code: int) -> DType:
    """Of a type that lanewise has."""
    return numpy_dtype(_NAMES[code])


def has_bfloat16() -> bool:
    """Whether NumPy can compute with it."""
    return importlib.util.find_spec("ml_dtypes") is not None


def dtype_in_file(type_: str) -> DType:
    return np.dtype("uint16" if type_ == "bfloat16" else type_).newbyteorder("<")


def finished(elements: Array, type_: str) -> Array:
    """The array that a model computes with. bfloat16 comes as its bits, and without ml_dtypes becomes float32."""
    elements = np.require(elements, elements.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])
    if type_ == "bfloat16" and has_bfloat16():
        elements = elements.view(numpy_dtype(type_))
    elif type_ == "bfloat16":
        elements = elements.astype(np.uint32)
        elements <<= np.uint32(16)
        elements = elements.view(np.float32)
    elif type_ == "bool":
        elements = np.asarray(elements.view(np.uint8) != 0)  # kernels rely on 0 or 1
    elements.flags.writeable = False
    return elements
