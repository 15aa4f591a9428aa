"""Element types, which the library knows by their NumPy names."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from lanewise._core import c
from lanewise._core.arguments import shown

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, DType]

SUPPORTED = ("float32", "float16", "int8", "uint8", "bfloat16", "int16", "uint16", "int32", "bool")
CONVERTED = ("float64", "int64", "uint32", "uint64")  # may be read, but no result has them
CODES = {
    **{"float32": c.Type.F32, "float16": c.Type.F16, "bfloat16": c.Type.BF16, "float64": c.Type.F64},
    **{"int8": c.Type.I8, "int16": c.Type.I16, "int32": c.Type.I32, "int64": c.Type.I64, "bool": c.Type.BOOL},
    **{"uint8": c.Type.U8, "uint16": c.Type.U16, "uint32": c.Type.U32, "uint64": c.Type.U64},
}
KERNEL_FLOATS = ("float32", "float16", "bfloat16")
FLOATS = (*KERNEL_FLOATS, "float64")
ITEMSIZES = {name: 2 if name == "bfloat16" else np.dtype(name).itemsize for name in CODES}

# How the bfloat16 of torch or DLPack is held, since reading one must not need ml_dtypes.
RAW_BFLOAT16 = np.dtype([("bfloat16", np.uint16)], align=True)

INDEX_TYPES = ("int64", "int32", "int16", "uint16", "int8", "uint8")
_CHOICES = ", ".join(SUPPORTED)


@lru_cache(maxsize=64)
def name_of(dtype: DType) -> str:
    return "bfloat16" if dtype == RAW_BFLOAT16 else dtype.name


def type_name(dtype: DType, argument: str) -> str:
    """The name of a type that can be read."""
    name = name_of(dtype)
    if name not in CODES:
        raise TypeError(f"{argument} has type {dtype}; convert it to one of {_CHOICES}")
    return name


def parse_dtype(dtype: object, argument: str = "dtype") -> DType:
    """A NumPy dtype from whatever names one, torch's dtypes included."""
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        # In NumPy's short codes, such as "B" and "<U8", letter case has a meaning.
        dtype = str(dtype).lower().removeprefix("torch.") if len(str(dtype)) > 3 else dtype
        if dtype == "bfloat16":
            return RAW_BFLOAT16
    try:
        return np.dtype(dtype)  # type: ignore[call-overload, no-any-return]
    except (TypeError, ValueError, SyntaxError, RecursionError, OverflowError):
        raise TypeError(f"{argument} must name one of {_CHOICES}; got {shown(dtype)}") from None


def result_type_name(dtype: DType, argument: str) -> str:
    """The name of a type that a result may have."""
    name = name_of(dtype)
    if name not in SUPPORTED:
        raise TypeError(f"{argument} must be one of {_CHOICES}; got {dtype}")
    return name


def index_type_name(dtype: DType, argument: str) -> str:
    """The name of a type that a result of indices may have."""
    if dtype.name not in INDEX_TYPES:
        raise TypeError(f"{argument} must be one of {', '.join(INDEX_TYPES)} for indices; got {dtype}")
    return dtype.name


def numpy_dtype(name: str) -> DType:
    """The dtype of a new result."""
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("a bfloat16 result needs ml_dtypes; install it, or pass dtype=np.float32") from None
    dtype: DType = np.dtype(ml_dtypes.bfloat16)
    return dtype


def common_type(names: Iterable[str]) -> str:
    """NumPy's promotion, with float32 in place of whatever is wider than a result may be."""
    distinct = set(names)
    if "bfloat16" in distinct:
        return "bfloat16" if distinct <= {"bfloat16", "int8", "uint8", "bool"} else "float32"
    name = np.result_type(*distinct).name
    return name if name in SUPPORTED else "float32"


def integer_range(name: str) -> tuple[int, int]:
    if name == "bool":
        return 0, 1
    limits = np.iinfo(name)
    return int(limits.min), int(limits.max)
