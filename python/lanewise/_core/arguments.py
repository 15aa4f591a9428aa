"""Parsing of plain arguments. Values that compare equal parse alike, since the cache cannot tell them apart."""

import math
import numbers
import reprlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from lanewise._core.foreign import is_instance, refuse_transformed

T = TypeVar("T")

PLAIN_TYPES = frozenset({int, float, bool, str, type(None)})  # of options that can neither change nor hold a tensor
OPTION_DEPTH = 3  # how far into an option's lists `frozen` goes


class _Brief(reprlib.Repr):
    def repr_int(self, value: int, level: int) -> str:
        return repr(value) if value.bit_length() <= 128 else f"an integer of {value.bit_length()} bits"

    def repr_ndarray(self, value: Any, level: int) -> str:
        return f"an array of shape {value.shape}"

    def repr_function(self, value: Any, level: int) -> str:
        return f"the function {value.__module__}.{value.__name__}"

    def repr_Unhashable(self, value: "Unhashable", level: int) -> str:
        return value.text


def shown(value: object) -> str:
    """A value as an error message quotes it: never long."""
    text = _Brief().repr(value)
    return text if len(text) <= 120 else f"{text[:116]} ..."


class Unhashable:
    """Stands in a cache key for a value that no argument may have, so that its own parser refuses it by name."""

    def __init__(self, value: object) -> None:
        self.text = shown(value)


def hashable(value: Any) -> Any:
    try:
        hash(value)
    except (TypeError, ValueError):
        return Unhashable(value)
    return value


def frozen(value: Any, depth: int = OPTION_DEPTH) -> Any:
    """The value with lists and arrays as tuples, so that it hashes and no later change reaches it."""
    if type(value) in PLAIN_TYPES:
        return value
    if type(value) is tuple and PLAIN_TYPES.issuperset(map(type, value)):
        return value
    if hasattr(type(value), "tolist") and math.prod(getattr(value, "shape", ())) <= 64:
        if is_instance(value, "torch", "Tensor"):
            refuse_transformed(value, "an option")
        with suppress(RuntimeError):  # a sparse or meta tensor, which its argument's parser then refuses
            value = value.tolist()
    if isinstance(value, list | tuple) and depth:
        return tuple(frozen(item, depth - 1) for item in value)
    return value


def number(value: Any, argument: str) -> float:
    """Any real number, infinite or not."""
    value = frozen(value, 0)
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{argument} must be a number; got {shown(value)}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{argument} must fit in a float; got {shown(value)}") from None


def finite(value: Any, argument: str) -> float:
    result = number(value, argument)
    if not math.isfinite(result):
        raise ValueError(f"{argument} must be finite; got {result}")
    return result


def integer(value: Any, argument: str, low: int, high: int) -> int:
    """A whole number from low to high. 112.0, as `224 / 2` gives, is one."""
    if type(value) is int and low <= value <= high:
        return value
    value = frozen(value, 0)
    if not isinstance(value, int) and not (isinstance(value, float) and value.is_integer()):
        raise TypeError(f"{argument} must be an integer; got {shown(value)}")
    if not low <= value <= high:
        raise ValueError(f"{argument} must be from {low} to {high}; got {shown(value)}")
    return int(value)


def flag(value: Any, argument: str) -> bool:
    if not isinstance(value, numbers.Real | np.bool_) or value not in (0, 1):
        raise TypeError(f"{argument} must be True or False; got {shown(value)}")
    return bool(value)


def choice(value: Any, argument: str, choices: Collection[str]) -> str:
    """One of some lower-case names, in any letter case."""
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{argument} must be one of {', '.join(map(repr, choices))}; got {shown(value)}")


def per_axis(value: Any, argument: str, axes: Sequence[str], parse: Callable[[Any, str], T]) -> tuple[T, ...]:
    """One value for all the spatial axes, or one each."""
    value = frozen(value)
    items = value if isinstance(value, tuple) else (value,)
    if len(items) not in (1, len(axes)):
        raise ValueError(f"{argument} must be one value, or one for each of ({', '.join(axes)}); got {shown(value)}")
    parsed = tuple(parse(item, argument) for item in items)
    return parsed * (len(axes) // len(parsed))
