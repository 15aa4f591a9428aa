"""Notices when a trace is out of date because of the arrays that its function can reach by name.

A graph reads the arrays that it captured at each call. It cannot see a name being bound to another array, nor a
change to an array that the function computed with before any traced value took part, as in `x * (1 / std)`.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import getitem
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from lanewise._arrays import as_array
from lanewise._graph.inputs import is_array
from lanewise._graph.nodes import Node
from lanewise._graph.trees import leaves
from lanewise._types import Array

_MAX_DEPTH = 8
_MAX_ITEMS = 256  # of a list or a dict that is looked into
_SMALL_BYTES = 4096  # comparing these costs less than a call
_CELL = ("cell_contents",)  # the one holder that is looked into by attribute
_LIBRARIES = {"lanewise", "numpy", "scipy", "torch", *sys.stdlib_module_names}

Link = tuple[Callable[[], Any], Any]  # how to look something up, and what that gave


class Watch:
    def __init__(self, roots: Sequence[Any], captured: Sequence[Array], nodes: Sequence[Node]) -> None:
        """`roots` are the function and its arguments that are not traced."""
        search = _Search()
        for root in roots:
            search.leads_to_array(root, _MAX_DEPTH)
        self._links = search.links
        derived = [array for array in captured if not any(np.may_share_memory(array, named) for named in search.arrays)]
        has_scalars = any(isinstance(leaf, np.generic) for node in nodes for leaf in leaves(node.args))

        def may_be_compiled_in(array: Array) -> bool:
            if any(np.may_share_memory(array, other) for other in captured):
                return any(array.nbytes <= _SMALL_BYTES or array.size == other.size for other in derived)
            return array.nbytes <= _SMALL_BYTES or bool(derived) or has_scalars

        self._contents = [(array, array.tobytes()) for array in search.arrays if may_be_compiled_in(array)]
        self.is_needed = bool(self._links or self._contents)

    def is_current(self) -> bool:
        try:
            for look_up, found in self._links:
                if look_up() is not found:
                    return False
        except (LookupError, ValueError, AttributeError):  # it was deleted
            return False
        return not self._contents or all(array.tobytes() == contents for array, contents in self._contents)


class _Search:
    """Follows closures, globals, defaults, containers, and the attributes that some code on the way mentions."""

    def __init__(self) -> None:
        self.links: list[Link] = []
        self.arrays: list[Array] = []
        self._names = {"__call__": None, "__wrapped__": None}
        self._seen: dict[int, tuple[Any, int, bool]] = {}  # with how many names were known, and the answer

    def leads_to_array(self, thing: Any, depth: int) -> bool:
        _, known, answer = self._seen.get(id(thing), (None, 0, False))
        if known == len(self._names) or not depth or (answer and is_array(thing)):
            return answer
        if is_array(thing):
            answer = self._note(thing)
        else:
            if isinstance(thing, FunctionType) and not _is_of_library(thing):
                self._names |= dict.fromkeys(_names_in(thing.__code__))
            followed: set[int] = set()
            while known < len(self._names):  # a method may mention more of its object's attributes
                known = len(self._names)
                self._seen[id(thing)] = thing, known, answer
                for look_up, found in self._links_from(thing):
                    if self.leads_to_array(found, depth - 1) and id(found) not in followed:
                        self.links.append((look_up, found))
                        answer = True
                followed = {id(found) for _, found in self.links}
        self._seen[id(thing)] = thing, len(self._names), answer
        return answer

    def _note(self, thing: Any) -> bool:
        try:
            self.arrays.append(thing if type(thing) is np.ndarray else as_array(thing, "a captured array"))
        except TypeError:  # then no graph can have captured it either
            return False
        return True

    def _links_from(self, thing: Any) -> Iterator[Link]:
        for holder, keys in self._holders(thing):
            for key in keys:
                look_up = partial(getitem, holder, key) if keys is not _CELL else partial(getattr, holder, key)
                try:
                    yield look_up, look_up()
                except (KeyError, ValueError):  # an absent name, or an empty cell
                    continue

    def _holders(self, thing: Any) -> list[tuple[Any, Any]]:
        if isinstance(thing, list | tuple | dict):
            keys = list(thing) if isinstance(thing, dict) else range(len(thing))
            return [(thing, keys)] if len(thing) <= _MAX_ITEMS else []
        if isinstance(thing, MethodType):
            return [((thing.__func__, thing.__self__), range(2))]
        if isinstance(thing, partial):
            return [((thing.func, thing.args, thing.keywords), range(3))]
        if isinstance(thing, FunctionType):
            if _is_of_library(thing):
                return []
            defaults = [((thing.__defaults__, thing.__kwdefaults__), range(2))]
            cells = [(cell, _CELL) for cell in thing.__closure__ or ()]
            return [*cells, (thing.__globals__, _names_in(thing.__code__)), *defaults]
        if isinstance(thing, ModuleType) and _is_of_library(thing):
            return []
        classes = [
            kind for kind in (thing if isinstance(thing, type) else type(thing)).__mro__ if not _is_of_library(kind)
        ]
        owners = [owner for owner in (thing, *classes) if hasattr(owner, "__dict__")]
        return [(vars(owner), [name for name in self._names if name in vars(owner)]) for owner in owners]


def _is_of_library(thing: Any) -> bool:
    name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    return str(name).partition(".")[0] in _LIBRARIES


def _names_in(code: CodeType) -> list[str]:
    nested = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names_in(constant))
    return list(dict.fromkeys([*code.co_names, *nested]))
