"""Arguments and results nested in tuples, lists and dicts."""

from collections.abc import Callable
from typing import Any


def mapped(tree: Any, function: Callable[[Any], Any]) -> Any:
    """The same nesting, with the function applied to each leaf."""
    kind = type(tree)
    if kind is tuple or kind is list:
        return kind([mapped(item, function) for item in tree])
    if isinstance(tree, tuple) and hasattr(kind, "_make"):
        return kind._make([mapped(item, function) for item in tree])
    if isinstance(tree, dict):
        copy = tree.copy()
        copy.update({key: mapped(item, function) for key, item in tree.items()})
        return copy
    return function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(tree, found.append)
    return found
