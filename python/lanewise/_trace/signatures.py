"""The signature of a fused call: everything about its arguments but their arrays' elements and strides."""

from collections.abc import Collection
from typing import Any

from numpy import ndarray

from lanewise._core.arguments import shown
from lanewise._core.limits import MAX_NESTING
from lanewise._graph.keys import constant_key
from lanewise._graph.trees import is_container
from lanewise._primitives.camera.frames import Frame
from lanewise._trace.inputs import as_input, is_array
from lanewise._trace.purity import plain_fields
from lanewise._trace.traced import Traced


def signature(args: tuple[Any, ...], kwargs: dict[str, Any], arrays: list[Any]) -> tuple[Any, ...]:
    """It collects the arrays too."""
    key = tuple([_key(arg, index, arrays) for index, arg in enumerate(args)])
    return (*key, ("keywords", *[(name, _key(arg, name, arrays)) for name, arg in kwargs.items()])) if kwargs else key


def _key(arg: Any, name: int | str, arrays: list[Any], depth: int = 0) -> Any:
    kind = type(arg)
    if kind is ndarray or kind is Traced:
        arrays.append(arg if kind is Traced else as_input(arg, f"argument {name}"))
        return arrays[-1].shape, arrays[-1].dtype
    if key := constant_key(arg):
        return key
    if kind is Frame:
        return kind, arg._encoding, _key(arg._planes, name, arrays, depth)
    if is_array(arg):
        return _key(as_input(arg, f"argument {name}"), name, arrays)
    if depth > MAX_NESTING:
        raise ValueError(f"argument {name} may nest up to {MAX_NESTING} deep; got {shown(arg)}")
    if isinstance(arg, dict):
        return kind, tuple([(_key(k, name, [], depth + 1), _key(v, name, arrays, depth + 1)) for k, v in arg.items()])
    if is_container(kind):
        return kind, tuple([_key(item, name, arrays, depth + 1) for item in arg])
    if fields := plain_fields(arg):
        return kind, _key(tuple(fields.values()), name, arrays, depth + 1)
    if kind.__hash__ is None and isinstance(arg, Collection):
        raise TypeError(
            f"argument {name} must be an array, a tuple, list or dict of arguments, or hashable; got {shown(arg)}"
        )
    # Not by equality, which calls Config(2) and Config(2.0) the same. What is read from it is for the proof to follow.
    return kind, id(arg)
