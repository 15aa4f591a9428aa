"""Arguments and results nested in tuples, lists and dicts."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from lanewise._core.limits import MAX_NESTING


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
    items = []
    for item in tree if kind is tuple else items_of(tree):
        items.append(mapped(item, function, depth + 1) if is_container(type(item)) else function(item))
    return tuple(items) if kind is tuple else rebuilt(tree, items)


def items_of(container: Any) -> Iterable[Any]:
    """Those of a dict are its values."""
    return container.values() if isinstance(container, dict) else container


def rebuilt(container: Any, items: list[Any]) -> Any:
    """A container of the same class, and with the same keys, that holds other items."""
    kind = type(container)
    if kind is list or kind is tuple:
        return kind(items)
    if kind is dict:
        return dict(zip(container, items))
    return _rebuilt_dict(container, items) if isinstance(container, dict) else kind._make(items)


def _rebuilt_dict(original: dict[Any, Any], items: list[Any]) -> dict[Any, Any]:
    """Without running the subclass's own code, which may forbid or reinterpret a write. Attributes are shared."""
    base: Any = OrderedDict if isinstance(original, OrderedDict) else dict
    copy = base.__new__(type(original))
    for key, item in zip(original, items):
        base.__setitem__(copy, key, item)
    if isinstance(original, defaultdict):
        copy.default_factory = original.default_factory
    if type(original).__dictoffset__:
        object.__setattr__(copy, "__dict__", copy if vars(original) is original else vars(original))
    return copy  # type: ignore[no-any-return]


def listed(items: Any) -> Sequence[Any]:
    """Several as they are, or one alone in a list."""
    return items if isinstance(items, tuple | list) else [items]


def one_or_tuple(items: Sequence[Any]) -> Any:
    return items[0] if len(items) == 1 else tuple(items)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(tree, found.append)
    return found
