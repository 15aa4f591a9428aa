"""How to compute a traced value that depends on no element of the inputs, such as `np.zeros_like(x) + 1`.

A function may keep one for its later calls, as a buffer that it makes at the first.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lanewise._graph.inference import stand_in
from lanewise._graph.nodes import Node, Value
from lanewise._graph.trees import mapped

Recipe = Callable[[], Any]

_SHAPED_LIKE_FIRST = (np.zeros_like, np.ones_like, np.empty_like, np.full_like)


class _Ingredient:
    def __init__(self, make: Recipe) -> None:
        self.make = make


def recipe_for(node: Node, known: Mapping[Value, Recipe | None]) -> Recipe | None:
    """For a node with one result. `known` has the recipe, if there is one, of each input but the captured arrays."""
    if node.function in _SHAPED_LIKE_FIRST and node.args and type(node.args[0]) is Value:
        model = stand_in(node.args[0])
        if sum(leaf is node.args[0] for leaf in (*node.args, *node.kwargs.values())) == 1:
            known = {**known, node.args[0]: lambda: model}
    if node.is_primitive or None in known.values():
        return None

    def ingredient(value: Value) -> Any:
        make = known.get(value)
        return value.elements() if make is None else _Ingredient(make)

    function, arguments = node.function, node.arguments(ingredient)

    def recipe() -> Any:
        args, kwargs = mapped(arguments, lambda leaf: leaf.make() if type(leaf) is _Ingredient else leaf)
        return function(*args, **kwargs)

    return recipe
