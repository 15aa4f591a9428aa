"""Proves that nothing a function can read has changed, so that its trace may stand in for it.

The proof follows every name in the function's code, and in the code of what it calls. It succeeds only if each leads to
something pure, to a constant, or to containers and small arrays that can be compared. Anything else ends it, and the
function is traced at every call. What the function itself changes shows as a proof that no longer holds afterwards.
"""

import inspect
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, EnumMeta
from functools import partial
from itertools import chain
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from numpy import ndarray

from lanewise._core.constant import Constant
from lanewise._core.postop import Op
from lanewise._core.spec import Spec
from lanewise._graph.keys import constant_key
from lanewise._native import unchanged
from lanewise._primitives.plan import Plan
from lanewise._trace.inputs import is_array
from lanewise._trace.mentions import Path, mentions_in
from lanewise._trace.methods import FusedMethod
from lanewise._trace.purity import Pure, fields_of_record, is_pure, is_safe_attribute, plain_fields

MAX_COMPARED_BYTES = 256 << 10  # of all the arrays, which each proved trace holds copies of
MAX_FOLLOWED = 1024  # names and items

_ABSENT = ...  # what `unchanged` finds for a name that a dict lacks
_PLAIN_LOOKUPS: list[Any] = [kind.__getattribute__ for kind in (object, type, SimpleNamespace)]
_PLAIN_DESCRIPTORS = (MemberDescriptorType, FunctionType, staticmethod, Pure)
_METHOD_TYPES = (MethodType, FusedMethod)
_VALUE_TYPES = (tuple, list, dict, frozenset, FunctionType, MethodType, partial, Enum, Constant, Op, Plan, Pure, Spec)


class Proof(NamedTuple):
    """The arguments of `unchanged`, and what keeps the identities in a call's signature from being reused."""

    bindings: tuple[tuple[Any, Path, Any], ...]
    contents: tuple[tuple[Any, ...], ...]
    arguments: tuple[Any, ...] = ()

    def holds(self) -> bool:
        return unchanged(self.bindings, self.contents)


def contents_of(thing: Any) -> tuple[Any, ...]:
    """An array, a list or a dict as it is now, in the form that `unchanged` compares."""
    if type(thing) is ndarray:
        return thing, thing.tobytes(), thing.view()
    return thing, tuple(chain.from_iterable(thing.items()) if isinstance(thing, dict) else thing)


def prove(
    function: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any], on_release: Callable[[Any], object] | None = None
) -> Proof | None:
    """For calls with this signature. `on_release` is called when an argument whose attributes are read is freed."""
    search = _Search(on_release)
    try:
        search.call(function, args, kwargs)
    except (_Unproved, RecursionError):
        return None
    return search.proof()


class _Unproved(Exception):
    pass


class _Place(NamedTuple):
    """Where something was found: the names that lead to it from a root, which is a dict of globals or an object."""

    root: Any
    path: Path = ()

    def at(self, name: str) -> "_Place":
        return _Place(self.root, (*self.path, name))


class _Search:
    def __init__(self, on_release: Callable[[Any], object] | None) -> None:
        self._on_release = on_release
        self._bindings: dict[tuple[int, Path], tuple[Any, Path, Any]] = {}
        self._contents: list[tuple[Any, ...]] = []
        self._arguments: list[Any] = []
        self._seen: set[int] = set()
        self._followed = self._bytes = self._array_arguments = 0
        self._is_within_argument = self._compares_identity = self._has_mutable_argument = False
        # Attributes of objects that the code does not name, such as an item of a list, are judged by their names.
        self._loose_attributes: set[str] = set()
        self._fields: set[str] = set()
        self._attributes_of_callables: set[str] = set()

    def proof(self) -> Proof | None:
        if not all(is_safe_attribute(name, self._fields) for name in self._loose_attributes):
            return None
        if self._loose_attributes & self._attributes_of_callables:
            return None
        if self._compares_identity and (self._array_arguments > 1 or self._has_mutable_argument):
            return None  # a signature does not say which objects they are
        return Proof(tuple(self._bindings.values()), tuple(self._contents), tuple(self._arguments))

    def call(self, function: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
        if type(function) is not FunctionType or is_pure(function):
            self._value(function)
            self._argument((*args, *kwargs.values()))
            return
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        by_keyword = names[code.co_posonlyargcount :]
        named = dict(zip(names[: code.co_argcount], args)) | {k: v for k, v in kwargs.items() if k in by_keyword}
        self._argument((*args[code.co_argcount :], *(v for k, v in kwargs.items() if k not in by_keyword)))
        objects = {name: arg for name, arg in named.items() if _is_namespace(arg) and not plain_fields(arg)}
        self._argument(tuple(arg for name, arg in named.items() if name not in objects))
        for name, paths in self._function(function, objects).items():
            try:
                place = _Place(weakref.proxy(objects[name], self._on_release))  # a method must let its object go
            except TypeError:
                raise _Unproved from None
            self._is_within_argument = True
            self._paths(place, objects[name], paths)

    def _argument(self, arg: Any) -> None:
        """The signature covers its nesting, its constants and its arrays."""
        kind = type(arg)
        self._has_mutable_argument |= kind in (list, dict, OrderedDict)
        if kind in (tuple, list) or (issubclass(kind, tuple) and self._is_record(kind)):
            for item in arg:
                self._argument(item)
        elif kind in (dict, OrderedDict):
            self._argument(tuple(arg.items()))
        elif is_array(arg):
            self._array_arguments += 1
        elif fields := plain_fields(arg):
            self._fields.update(fields)
        else:
            self._arguments.append(arg)
            self._value(arg)

    def _function(self, function: FunctionType, objects: Iterable[str] = ()) -> dict[str, set[Path]]:
        """Follows all but the parameters in `objects`, and returns the paths from those of them that are used."""
        mentions = mentions_in(function.__code__)
        # The proof holds the function, whose cells might hold the argument.
        if not mentions.is_complete or (self._is_within_argument and function.__closure__):
            raise _Unproved
        self._compares_identity |= mentions.compares_identity
        self._loose_attributes |= mentions.attributes
        self._attributes_of_callables.update(vars(function))
        self._bind(_Place(function, ("__code__",)), function.__code__)
        for name in ("__defaults__", "__kwdefaults__"):
            self._paths(_Place(function, (name,)), getattr(function, name), [()])

        for name, paths in mentions.globals.items():
            namespace = function.__globals__
            if name not in namespace:
                self._bind(_Place(namespace, (name,)), _ABSENT)
                namespace = function.__builtins__  # type: ignore[attr-defined, unused-ignore]
            if type(namespace) is not dict or namespace.get(name, _ABSENT) is _ABSENT:
                raise _Unproved
            self._paths(_Place(namespace, (name,)), namespace[name], paths)

        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
        for name, paths in mentions.variables.items():
            if name in cells:
                try:
                    contents = cells[name].cell_contents
                except ValueError:
                    raise _Unproved from None
                self._paths(_Place(cells[name], ("cell_contents",)), contents, paths)
            elif name not in objects:
                self._loose_attributes.update(*paths)
        return {name: mentions.variables[name] for name in objects if name in mentions.variables}

    def _paths(self, start: _Place, root: Any, paths: Iterable[Path]) -> None:
        """Follows each through modules, classes and plain objects, to the value that the code goes on with."""
        for path in paths:
            place, thing = start, root
            while path and _is_namespace(thing):
                place, thing, path = place.at(path[0]), _stored_attribute(thing, path[0]), path[1:]
            self._loose_attributes.update(path)
            if type(thing) in _METHOD_TYPES:  # a new object at each look-up
                self._method(place, thing)
            else:
                self._bind(place, thing)
                self._value(thing)

    def _method(self, place: _Place, method: Any) -> None:
        function = method.__func__
        if type(function) is not FunctionType or not function.__code__.co_argcount:
            raise _Unproved
        self._bind(place.at("__func__"), function)
        for paths in self._function(function, function.__code__.co_varnames[:1]).values():
            self._paths(place.at("__self__"), method.__self__, paths)

    def _bind(self, place: _Place, found: Any) -> None:
        self._count(1)
        self._bindings[id(place.root), place.path] = place.root, place.path, found

    def _count(self, followed: int) -> None:
        self._followed += followed
        if self._followed > MAX_FOLLOWED:
            raise _Unproved

    def _value(self, thing: Any) -> None:
        """Something that the code may do anything with."""
        if id(thing) in self._seen or is_pure(thing) or constant_key(thing) or type(thing) is Constant:
            return
        self._seen.add(id(thing))
        kind = type(thing)
        if kind is ndarray:
            self._bytes += thing.nbytes
            if self._bytes > MAX_COMPARED_BYTES or thing.dtype.hasobject:
                raise _Unproved
            self._contents.append(contents_of(thing))
        elif kind is FunctionType:
            self._function(thing)
        elif kind in _METHOD_TYPES and not self._is_within_argument:  # it would hold its object
            self._method(_Place(thing), thing)
        else:
            parts = self._parts(thing)
            self._count(len(parts))
            if kind in (list, dict):
                self._contents.append(contents_of(thing))
            for part in parts:
                self._value(part)

    def _parts(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in (tuple, list, frozenset) or (issubclass(kind, tuple) and self._is_record(kind)):
            return thing
        if kind is dict:
            self._count(len(thing))
            return [*thing, *thing.values()]
        if kind is Op:
            return thing._values
        if kind is Plan:
            return thing._fixed
        if kind is partial or issubclass(kind, Pure):
            self._attributes_of_callables.update(vars(thing))
            return [thing.func, thing.args, thing.keywords] if kind is partial else thing._reads()
        if issubclass(kind, Enum) and self._is_record(kind):
            return [thing.value]
        if kind is Spec or (kind is type and issubclass(thing, tuple) and self._is_record(thing)):
            return vars(thing).get("_field_defaults", {}).values()
        raise _Unproved

    def _is_record(self, kind: type) -> bool:
        fields = fields_of_record(kind)
        self._fields.update(fields or ())
        return fields is not None


def _is_namespace(thing: Any) -> bool:
    """Whether it is a module, a class or an object whose attributes are found in Python's ordinary way."""
    kind = type(thing)
    if kind is ModuleType:
        return True
    if issubclass(kind, _VALUE_TYPES) or is_pure(thing) or constant_key(thing) or is_array(thing):
        return False
    return kind.__getattribute__ in _PLAIN_LOOKUPS and not (kind is type and issubclass(thing, tuple))


def _stored_attribute(owner: Any, name: str) -> Any:
    """One whose look-up runs no code of the user's, as that of a property would."""
    if type(owner) is ModuleType and name in vars(owner):
        return vars(owner)[name]
    if isinstance(owner, EnumMeta) and name in owner.__members__:
        return owner[name]
    stored = inspect.getattr_static(owner, name, _ABSENT)
    if stored is _ABSENT or (hasattr(type(stored), "__get__") and not isinstance(stored, _PLAIN_DESCRIPTORS)):
        raise _Unproved
    try:
        return getattr(owner, name)
    except AttributeError:  # an empty slot
        raise _Unproved from None
