"""Arguments and results nested in tuples, lists and dicts."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from lanewise._limits import MAX_NESTING


def _is_container(kind: type) -> bool:
    """Whether its items are looked into. Other subclasses of tuple and list than named tuples are leaves."""
    return kind in (tuple, list) or issubclass(kind, dict) or (issubclass(kind, tuple) and hasattr(kind, "_make"))


is_container: Callable[[type], bool] = lru_cache(maxsize=256)(_is_container)  # it is asked of every leaf


def mapped(tree: Any, function: Callable[[Any], Any], depth: int = 0) -> Any:
    """The same nesting, with the function applied to each leaf."""
    kind = type(tree)
    if not is_container(kind):
        return function(tree)
    if depth > 2 * MAX_NESTING:  # calls wrap their arguments in a few levels of their own
        raise ValueError(f"an argument or a result may nest up to {MAX_NESTING} deep")
    is_dict = issubclass(kind, dict)
    items = [
        mapped(item, function, depth + 1) if is_container(type(item)) else function(item)
        for item in (tree.values() if is_dict else tree)
    ]
    if is_dict:
        copy = _copy_of_dict(tree)
        for key, item in zip(tree, items):
            copy[key] = item
        return copy
    return items if kind is list else tuple(items) if kind is tuple else kind._make(items)


def _copy_of_dict(original: dict[Any, Any]) -> dict[Any, Any]:
    """Of its own class, which may look up in its own way. `copy.copy` trips over those that make attributes of keys."""
    copy = original.copy()
    if type(copy) is not type(original):
        copy = dict.__new__(type(original))
        getattr(copy, "__dict__", {}).update(getattr(original, "__dict__", {}))
    return copy


def listed(items: Any) -> Sequence[Any]:
    """Several as they are, or one alone in a list."""
    return items if isinstance(items, tuple | list) else [items]


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(tree, found.append)
    return found


def lists_and_dicts(tree: Any) -> Iterator[Any]:
    """Those that `mapped` copies, outermost first."""
    if type(tree) is list or isinstance(tree, dict):
        yield tree
    if is_container(type(tree)):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from lists_and_dicts(item)
