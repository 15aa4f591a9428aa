"""The arguments that a traced function is given, and the way back for what it stores in their lists and dicts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lanewise._graph.trees import is_container, items_of, leaves, mapped, rebuilt
from lanewise._primitives.camera.frames import Frame
from lanewise._trace.inputs import is_array
from lanewise._trace.proof import Proof, contents_of
from lanewise._trace.traced import Traced


@dataclass(frozen=True)
class _Kept:
    """Something of the caller's that is stored as it is, and not looked into."""

    thing: Any


class Change(NamedTuple):
    """What one of the caller's lists or dicts is to hold. A dict's keys and values take turns."""

    container: Any
    items: Sequence[Any]

    def apply(self) -> None:
        _refill(self.container, [mapped(item, _unwrapped) for item in self.items])


class StandIns:
    """Each array becomes a traced value, so a container that holds one is copied. Any other is passed itself."""

    def __init__(self, inputs: Iterator[Traced], *, keeps_identity: bool) -> None:
        """With `keeps_identity`, an array that is given twice is traced as one."""
        self._inputs, self._keeps_identity = inputs, keeps_identity
        self._traced: dict[int, Traced] = {}
        self._originals: dict[int, tuple[Any, Any]] = {}  # by the identity of each stand-in: that, and its original
        self._containers: list[tuple[Any, tuple[Any, ...]]] = []  # each list and dict, with its stand-in's contents

    def of(self, argument: Any) -> Any:
        stand_in: Any
        if type(argument) is Frame:
            stand_in = Frame([self.of(plane) for plane in argument._planes], argument._encoding)
        elif is_array(argument):
            traced = next(self._inputs)
            stand_in = self._traced.setdefault(id(argument), traced) if self._keeps_identity else traced
        elif is_container(type(argument)):
            items = [self.of(item) for item in items_of(argument)]
            is_same = all(new is old for new, old in zip(items, items_of(argument)))
            stand_in = argument if is_same else rebuilt(argument, items)
            if not isinstance(argument, tuple):
                self._containers.append((argument, contents_of(stand_in)))
        else:
            return argument
        self._originals[id(stand_in)] = stand_in, argument
        return stand_in

    def changes(self, output_of: Callable[[Traced], Any]) -> list[Change]:
        """Those that are still to be made, once the traced values have been computed."""

        def stored(item: Any) -> Any:
            if id(item) in self._originals:
                return _Kept(self._originals[id(item)][1])
            if type(item) is Traced:
                return output_of(item)
            return rebuilt(item, [stored(each) for each in items_of(item)]) if _holds_traced(item) else _Kept(item)

        return [
            Change(original, [stored(item) for item in contents_of(stand_in)[1]])
            for original, stand_in, _ in self._changed()
            if stand_in is not original or _holds_traced(original)
        ]

    def are_unchanged(self) -> bool:
        return not self._changed()

    def withdraw(self) -> None:
        """The caller's own containers keep no traced value, even if the call goes no further."""
        for original, stand_in, items in self._changed():
            if stand_in is original and _holds_traced(original):
                _refill(original, items)

    def _changed(self) -> list[tuple[Any, ...]]:
        """Each list or dict whose stand-in has changed, with that and what it held before."""
        return [(original, *before) for original, before in self._containers if not Proof((), (before,)).holds()]


def _holds_traced(thing: Any) -> bool:
    return Traced in map(type, leaves(thing))


def _unwrapped(leaf: Any) -> Any:
    return leaf.thing if type(leaf) is _Kept else leaf


def _refill(container: Any, items: Sequence[Any]) -> None:
    if isinstance(container, list):
        container[:] = items
        return
    container.clear()
    for key, value in zip(items[::2], items[1::2]):
        container[key] = value
