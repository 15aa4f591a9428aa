"""What is known to depend on nothing but its arguments. Whatever is not listed here is taken to depend on anything."""

import builtins
import dataclasses
import functools
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from lanewise import ops
from lanewise._core.spec import Spec
from lanewise._graph.keys import constant_key
from lanewise._primitives.catalogue import PRIMITIVES
from lanewise._primitives.resize.mapping import Geometry, resize_geometry


class Pure:
    """A callable of lanewise's that reads nothing but its arguments and `_reads()`."""

    def _reads(self) -> Sequence[Any]:
        return ()


_BUILTINS = """abs all any bool callable complex dict divmod enumerate filter float frozenset int isinstance issubclass
    iter len list map max min next object pow range reversed round set slice sorted str sum tuple type zip"""
# The rest of NumPy's pure functions are its ufuncs, its number types, and those that other arrays may override.
_NUMPY = """arange array asanyarray asarray ascontiguousarray asfortranarray bartlett blackman broadcast_shapes c_ dtype
    empty errstate eye finfo fromfunction fromiter full hamming hanning identity iinfo index_exp indices isscalar
    issubdtype kaiser mgrid ndarray ndindex ogrid ones promote_types r_ s_ tri tril_indices triu_indices zeros"""
_NUMPY_WITH_STATE = ("save", "savez", "savez_compressed", "savetxt", "array2string", "array_repr", "array_str")

# The attributes of these types lead to nothing that can change unseen, but for the few that follow.
_VALUE_TYPES = (np.ndarray, np.float32, np.dtype, np.ufunc, tuple, list, dict, set, str, int, float, slice, range)
_LEADING_OUT = {"base", "ctypes", "data", "flags", "dump", "tofile", "format", "format_map"}
_OF_INSTANCES = {"bits", "eps", "tiny", "smallest_normal", *Geometry._fields, "source_boxes"}

_OF_EVERY_NAMED_TUPLE = {*vars(Geometry)} - {"source_boxes"}  # the members that Python generates
_OF_EVERY_DATACLASS = {
    *vars(dataclasses.make_dataclass("Sample", ["field"], frozen=True, order=True, slots=True)),
    *("__dict__", "__weakref__", "__post_init__", "__firstlineno__", "__static_attributes__"),
    *("__annotate_func__", "__annotations_cache__"),
} - {"field"}


def _public(module: ModuleType) -> dict[str, Any]:
    return {name: item for name, item in vars(module).items() if not name.startswith("_")}


def _pure_callables() -> Iterator[Any]:
    yield from (getattr(builtins, name) for name in _BUILTINS.split())
    yield from (item for item in vars(builtins).values() if isinstance(item, type) and issubclass(item, Exception))
    for module in (math, itertools, operator, ops):
        yield from (item for name, item in _public(module).items() if name not in ("attrgetter", "methodcaller"))
    yield from (functools.reduce, functools.partial)

    yield from (getattr(np, name) for name in _NUMPY.split())
    for module in (np, np.linalg, np.lib.stride_tricks):
        for name, item in _public(module).items():
            may_be_overridden = callable(item) and hasattr(item, "_implementation")
            if isinstance(item, np.ufunc) or (may_be_overridden and name not in _NUMPY_WITH_STATE):
                yield item

    yield from (primitive.function for primitive in PRIMITIVES.values())
    yield from (resize_geometry, Spec)


_PURE = {id(item): item for item in _pure_callables()}
_SAFE_ATTRIBUTES = {name for kind in _VALUE_TYPES for name in dir(kind) if not name.startswith("_")} | _OF_INSTANCES


def is_pure(thing: Any) -> bool:
    """Whether it is one of the listed functions and classes of Python, NumPy and lanewise."""
    return id(thing) in _PURE


def is_safe_attribute(name: str, fields: set[str]) -> bool:
    """Whether it may be looked up on any array, number, container or record. `fields` are those of the records."""
    return name not in _LEADING_OUT and (name in _SAFE_ATTRIBUTES or name in fields)


@functools.lru_cache(maxsize=256)
def _fields_of_dataclass(kind: Any) -> tuple[str, ...] | None:
    if kind.__bases__ != (object,) or not dataclasses.is_dataclass(kind):
        return None
    fields = tuple(field.name for field in dataclasses.fields(kind))
    return fields if vars(kind).keys() <= {*fields, *_OF_EVERY_DATACLASS} else None


def plain_fields(argument: Any) -> dict[str, Any] | None:
    """The fields of an instance of a dataclass that has nothing else, if they are constants or tuples of constants."""
    kind: Any = type(argument)
    names = _fields_of_dataclass(kind)
    if names is None or len(getattr(argument, "__dict__", names)) != len(names):
        return None
    fields = {name: getattr(argument, name, []) for name in names}
    parts = (part for value in fields.values() for part in (value if type(value) is tuple else [value]))
    return fields if all(map(constant_key, parts)) else None


def fields_of_record(kind: type) -> tuple[str, ...] | None:
    """The fields of a named tuple or an enumeration to which no code has been added; None for any other class."""
    if issubclass(kind, Enum) and all(base.__module__ in ("enum", "builtins") for base in kind.__bases__):
        fields: tuple[str, ...] = ("name", "value")
        added = [item for item in vars(kind).values() if getattr(item, "__module__", None) != "enum"]
    elif kind.__bases__ == (tuple,) and "_fields" in vars(kind):
        fields = vars(kind)["_fields"]
        public = [name for name in vars(kind) if not name.startswith("_")]
        if sorted(public) != sorted(fields):
            return None
        added = [item for name, item in vars(kind).items() if name not in _OF_EVERY_NAMED_TUPLE]
    else:
        return None
    return None if any(isinstance(item, FunctionType | property) for item in added) else fields
