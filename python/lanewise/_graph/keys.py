"""Cache keys that tell apart what Python calls equal: 2 and 2.0, 0.0 and -0.0, a tuple and a list."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise._graph.trees import is_container

_EQUAL_ONLY_IF_SAME = frozenset({type(None), type(...), bool, int, str, bytes})
_THEIR_OWN_KEYS = frozenset({type(None), str})
_TOLD_BY_TEXT = frozenset({float, complex, range})


def constant_key(value: Any) -> tuple[Any, ...] | None:
    """Equal only for values that no computation can tell apart. None for whatever can change, or holds what can."""
    kind = type(value)
    if kind in _EQUAL_ONLY_IF_SAME:
        return kind, value
    if kind in _TOLD_BY_TEXT:
        return kind, repr(value)  # which also finds NaN again
    if kind is slice:
        parts = constant_key(value.start), constant_key(value.stop), constant_key(value.step)
        return None if None in parts else (kind, *parts)
    if kind is type:
        is_scalar_type = issubclass(value, np.generic) and value.__module__ in ("numpy", "ml_dtypes")
        reads_clock = value is np.datetime64
        return (kind, value) if value in (bool, int, float, complex) or (is_scalar_type and not reads_clock) else None
    if issubclass(kind, np.dtype):
        return kind, value
    if issubclass(kind, np.generic) and kind is not np.void and kind is value.dtype.type:  # a void may be a view
        return kind, value.dtype, value.tobytes()
    return None


def tree_key(tree: Any, leaf_key: Callable[[Any], Any]) -> Any:
    """The key of a node's arguments, whose nesting has been checked."""
    kind = type(tree)
    if not is_container(kind):
        return leaf_key(tree)
    items = tree.items() if issubclass(kind, dict) else tree
    return kind, *[item if type(item) in _THEIR_OWN_KEYS else tree_key(item, leaf_key) for item in items]
