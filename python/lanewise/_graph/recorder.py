"""Collects the nodes of one graph as calls are made on its values."""

from typing import Any

import numpy as np

from lanewise._core.constant import Constant
from lanewise._core.limits import MAX_GRAPH_NODES
from lanewise._core.types import Array, DType
from lanewise._graph.inference import infer
from lanewise._graph.nodes import Node, Value


class Recorder:
    def __init__(self) -> None:
        self.inputs: list[Value] = []
        self.nodes: list[Node] = []
        self.is_open = True
        self.refusals: list[str] = []
        self._captured: dict[int, tuple[Any, Value]] = {}

    def input(self, shape: tuple[int, ...], dtype: Any) -> Value:
        self.inputs.append(Value(shape, dtype))
        return self.inputs[-1]

    def capture(self, array: Array | Constant) -> Value:
        """The value holds a view of its own, which shares the elements but whose shape nobody else can change."""
        if id(array) not in self._captured:
            held = array if isinstance(array, Constant) else array.view()
            self._captured[id(array)] = array, Value(array.shape, array.dtype, array=held)
        return self._captured[id(array)][1]

    def check_room(self, count: int) -> None:
        if len(self.nodes) + count > MAX_GRAPH_NODES:
            raise ValueError(f"a graph may have up to {MAX_GRAPH_NODES} operations; split it")

    def add(self, node: Node, dtype: DType | None = None) -> Any:
        """Infers its result, or a sequence of them, and returns that. `dtype` is as for `infer`."""
        self.check_room(1)
        node.set_arguments(node.args, node.kwargs)
        node.index = self.nodes[-1].index + 1 if self.nodes else 0  # a pass may have dropped some
        results = infer(node, dtype)
        self.nodes.append(node)
        return results

    def copy(self, value: Value) -> Value:
        """In C order."""
        copy: Value = self.add(Node("elementwise", "copy", np.array, (value,), {"dtype": value.dtype, "order": "C"}))
        return copy
