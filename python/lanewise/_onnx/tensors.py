"""A model's tensors, whose elements are read only when they are asked for, each straight into an array of its own."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lanewise._core.arguments import shown
from lanewise._core.limits import MAX_ELEMENTS, MAX_RANK
from lanewise._core.types import Array, DType
from lanewise._onnx.element_types import dtype_in_file, finished, type_of
from lanewise._onnx.external import ExternalData
from lanewise._onnx.wire import Message

TENSOR = {
    **{1: "dims", 2: "data_type", 3: "segment", 8: "name", 9: "raw_data", 13: "external_data", 14: "data_location"},
    **{4: "float_data", 5: "int32_data", 7: "int64_data", 10: "double_data", 11: "uint64_data"},
}
ENTRY = {1: "key", 2: "value"}

_EXTERNAL = 1
_REAL_FIELDS = {"float32": "float_data", "float64": "double_data"}
_WIDE_FIELDS = {"int64": "int64_data", "uint32": "uint64_data", "uint64": "uint64_data"}  # the rest use int32_data


class Tensor(NamedTuple):
    name: str
    type: str
    # Gives an aligned, read-only array, for a type that lanewise has. Call it once, while the model's file is open.
    read: Callable[[], Array]


def tensor_in(message: Message, external: ExternalData) -> Tensor:
    name, type_ = message.text("name"), type_of(message.integer("data_type"))
    if type_ == "undefined":
        raise _damaged(name, "it has no type")
    return Tensor(name, f"{type_} in segments" if "segment" in message else type_, partial(_read, message, external))


def entries_in(message: Message, field: str) -> dict[str, str]:
    return {entry.text("key"): entry.text("value") for entry in message.messages(field, ENTRY)}


def _read(message: Message, external: ExternalData) -> Array:
    name, type_ = message.text("name"), type_of(message.integer("data_type"))
    shape = tuple(message.integers("dims"))
    if len(shape) > MAX_RANK or min(shape, default=0) < 0 or math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise _damaged(name, f"it has the shape {shown(shape)}")
    if message.integer("data_location") == _EXTERNAL:
        return external.read(name, entries_in(message, "external_data"), shape, type_)
    dtype, count = dtype_in_file(type_), math.prod(shape)
    if "raw_data" in message:
        span, size = message.spans("raw_data")[-1], count * dtype.itemsize
        if span.size != size:
            raise _damaged(name, f"{type_} of shape {shape} needs {size} bytes, but it has {span.size}")
        elements = np.empty(shape, dtype)
        span.read_into(elements)
        return finished(elements, type_)
    if type_ in _REAL_FIELDS:
        elements = message.reals(_REAL_FIELDS[type_], dtype.str)
    else:
        elements = _from_integers(message, name, _WIDE_FIELDS.get(type_, "int32_data"), dtype)
    if elements.size != count:
        raise _damaged(name, f"the shape {shape} needs {count} elements, but it has {elements.size}")
    return finished(elements.reshape(shape), type_)


def _from_integers(message: Message, name: str, field: str, dtype: DType) -> Array:
    """Each integer holds an element's bits, those of a 16-bit float too, and is written either signed or unsigned."""
    bits, batches = 8 * dtype.itemsize, []
    for batch in message.integer_batches(field):
        if field == "int32_data":
            batch = batch.astype(np.int32)  # protobuf ignores the upper half
        if batch.size and not -(2 ** (bits - 1)) <= int(batch.min()) <= int(batch.max()) < 2**bits:
            raise _damaged(name, f"it has elements that do not fit {bits} bits")
        batches.append(batch.astype(f"u{dtype.itemsize}"))
    elements: Array = np.concatenate(batches).view(dtype.newbyteorder("="))
    return elements


def _damaged(name: str, reason: str) -> ValueError:
    return ValueError(f"tensor {shown(name)} is damaged: {reason}")
