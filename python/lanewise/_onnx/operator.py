"""What is known of an ONNX operator, and the element types."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

from lanewise._core.types import CODES, SUPPORTED, DType

Attributes = Mapping[str, Any]


class Operator(NamedTuple):
    """`run` takes a node's inputs by position, None for an absent one, and its attributes by keyword.

    The inputs are traced values, or arrays where they are known; it computes with lanewise and NumPy on either.
    """

    run: Callable[..., Any]
    types: tuple[str, ...] = tuple(CODES)  # that its first input may have
    known: tuple[int, ...] = ()  # the inputs whose elements it needs while it is traced
    result_types: Callable[[list[str | None], Attributes], tuple[str | None, ...]] = lambda types, _: (types[0],)
    objection: Callable[[Attributes], str | None] = lambda attributes: None  # why the attributes are not supported


def on_kernels(run: Callable[..., Any], **details: Any) -> Operator:
    """An operator that NumPy cannot stand in for."""
    return Operator(run, SUPPORTED, **details)


def type_of(code: int) -> str:
    """The name of a TensorProto.DataType: NumPy's if it can be used, else ONNX's."""
    if code not in TensorProto.DataType.values():
        return f"number {code}"
    name = np.dtype(helper.tensor_dtype_to_np_dtype(code)).name if code else ""
    return name if name in CODES else str(TensorProto.DataType.Name(code)).lower()


def dtype_of(code: int) -> DType:
    dtype: DType = np.dtype(helper.tensor_dtype_to_np_dtype(code))
    return dtype


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for {rank} axes")
    return axis % rank
