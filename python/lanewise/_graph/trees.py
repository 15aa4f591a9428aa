"""Arguments and results nested in tuples, lists and dicts."""

from collections.abc import Callable, Sequence
from typing import Any

from lanewise._limits import MAX_NESTING


def mapped(tree: Any, function: Callable[[Any], Any], depth: int = 0) -> Any:
    """The same nesting, with the function applied to each leaf."""
    if depth > 2 * MAX_NESTING:  # calls wrap their arguments in a few levels of their own
        raise ValueError(f"an argument or a result may nest up to {MAX_NESTING} deep")
    kind = type(tree)
    if kind is tuple or kind is list:
        return kind([mapped(item, function, depth + 1) for item in tree])
    if isinstance(tree, tuple) and hasattr(kind, "_make"):
        return kind._make([mapped(item, function, depth + 1) for item in tree])
    if isinstance(tree, dict):
        copy = tree.copy()
        copy.update({key: mapped(item, function, depth + 1) for key, item in tree.items()})
        return copy
    return function(tree)


def listed(items: Any) -> Sequence[Any]:
    """Several as they are, or one alone in a list."""
    return items if isinstance(items, tuple | list) else [items]


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(tree, found.append)
    return found
