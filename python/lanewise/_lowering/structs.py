"""Turns the typed definitions of `c` into the C structs that they stand for."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from lanewise._core import c
from lanewise._core.tensor import TEMPORARY_SLOT, View
from lanewise._core.types import CODES
from lanewise._native import ffi

# From a field's value to what cffi takes for it. Whatever that points to is allocated, and kept by the `Structs`.
_Converter = Callable[["Structs", Any], Any]

_DIMS = ffi.typeof(ffi.getctype(dict(c.View.ctype().fields)["dims"].type.item, "[]"))


class Structs:
    """Makes C structs, and keeps all the memory that they point to."""

    def __init__(self, *kept: object, temporary_slot: int = 0) -> None:
        self._kept, self._temporary_slot = list(kept), temporary_slot
        self.nbytes = 0

    def _allocate(self, struct: Any) -> Any:
        """Gives a pointer."""
        definition: Any = type(struct)
        return _converter(_pointer_to(definition))(self, [struct])

    def _keep(self, memory: Any) -> Any:
        self._kept.append(memory)
        self.nbytes += ffi.sizeof(memory)
        return memory


@cache
def _pointer_to(definition: Any) -> Any:
    return ffi.typeof(ffi.getctype(definition.ctype(), "*"))


def _is_plain(ctype: Any) -> bool:
    return bool(ctype.kind in ("primitive", "enum"))


@cache
def _converter(ctype: Any) -> _Converter:
    """A type's fields are looked at once, since a model's new shape makes thousands of structs."""
    if ctype is c.View.ctype():
        return _view
    if ctype.kind == "struct":
        return _struct_converter(ctype)
    if ctype.kind == "array":
        return _list_converter(ctype.item)
    return partial(_pointer, ctype)


def _view(owner: Structs, view: View | None) -> Any:
    if view is None:
        return ()
    (spec, type_, slot, *_), offset, dims = view
    return {
        "slot": owner._temporary_slot if slot == TEMPORARY_SLOT else slot,
        "type": CODES[type_],
        "swapped": not spec.dtype.isnative,
        "unaligned": not spec._aligned,
        "rank": len(dims),
        "offset": offset,
        "dims": owner._keep(ffi.new(_DIMS, dims)),
    }


def _struct_converter(ctype: Any) -> _Converter:
    types = enumerate(field.type for _, field in ctype.fields)
    compound = [(index, _converter(type_)) for index, type_ in types if not _is_plain(type_)]

    def convert(owner: Structs, value: Any) -> Any:
        if value is None or not compound:
            return value or ()
        fields = list(value)
        for index, convert_field in compound:
            fields[index] = convert_field(owner, fields[index])
        return fields

    return convert


def _list_converter(item_type: Any) -> _Converter:
    if _is_plain(item_type) or (item_type.kind == "struct" and all(_is_plain(f.type) for _, f in item_type.fields)):
        return lambda owner, items: [() if item is None else item for item in items or ()]
    convert = _converter(item_type)

    def convert_all(owner: Structs, items: Sequence[Any] | None) -> Any:
        return [convert(owner, item) for item in items or ()]

    return convert_all


@cache
def _array_of(item_type: Any) -> tuple[Any, _Converter]:
    return ffi.typeof(ffi.getctype(item_type, "[]")), _list_converter(item_type)


def _pointer(ctype: Any, owner: Structs, value: Any) -> Any:
    if value is None:
        return ffi.NULL
    if type(value) in (list, tuple):
        array_type, convert = _array_of(ctype.item)
        return owner._keep(ffi.new(array_type, convert(owner, value))) if value else ffi.NULL
    if isinstance(value, np.ndarray):
        return ffi.cast(ctype, owner._keep(ffi.from_buffer(np.ascontiguousarray(value))))
    return owner._allocate(value) if hasattr(value, "ctype") else value  # a struct behind a pointer to void
