"""Bounded caches."""

from collections import OrderedDict
from contextlib import suppress
from typing import Any


def remember(cache: OrderedDict[Any, Any], key: Any, entry: Any, most: int) -> None:
    """Each step is one atomic dictionary operation, so threads and forks need no lock."""
    cache[key] = entry
    with suppress(KeyError):  # another thread got there first
        while len(cache) > most:
            cache.popitem(last=False)
