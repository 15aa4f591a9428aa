"""Expands each operator whose inputs are known well enough, and computes the nodes that read only constants.

The two go together, since a folded value may be the shape that the next operator needs. A node's size is inferred
before it is computed, so one that passes the budget costs nothing, and is left for the run. So is one that would take
too long, since a small result may be a vast sum.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lanewise._core.constant import Constant
from lanewise._core.limits import MAX_RANK
from lanewise._dispatch.call import run
from lanewise._dispatch.cpu import current_target
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node, Value, size_in_bytes
from lanewise._graph.products import multiply_adds
from lanewise._graph.recorder import Recorder
from lanewise._graph.refusals import MODEL_ERRORS, raise_naming
from lanewise._graph.trees import listed

_SHAPE_BYTES = 8 * MAX_RANK  # results this small are folded even past the budget, as a shape cannot wait for the run
_WORK_PER_BYTE = 64  # of the budget: the bytes read and the multiply-adds that one pass may spend


def fold_constants(graph: Dataflow, given: Mapping[Value, Value] | None = None) -> Dataflow:
    """`given` has what takes the place of each input."""
    given = {value: value for value in graph.inputs} if given is None else given
    folder = _Folder(given, graph.budget)
    for node in graph.nodes:
        try:
            folder.add(node)
        except MODEL_ERRORS as error:
            raise_naming(node.label, error)
    # A constant is shared by all calls, and each caller must get an array of its own.
    outputs = [folder.recorder.copy(value) if value.is_constant else value for value in map(folder.new, graph.outputs)]
    inputs = [value for value in given.values() if not value.is_constant]
    return graph._replace(inputs=inputs, nodes=folder.recorder.nodes, outputs=outputs, budget=folder.budget)


class _Folder:
    def __init__(self, given: Mapping[Value, Value], budget: int) -> None:
        self.recorder, self.budget = Recorder(), budget
        self._values, self._work = dict(given), _WORK_PER_BYTE * budget

    def new(self, value: Value) -> Value:
        """What stands for it in the new graph. A captured array stands for itself."""
        return self._values.get(value, value)

    def add(self, node: Node) -> None:
        nodes, start = self.recorder.nodes, len(self.recorder.nodes)
        inputs = [value and self.new(value) for value in node.args] if node.kind == "operator" else None
        if inputs is not None and node.function.can_expand(inputs):
            results = node.function.expand(self.recorder, inputs)
        else:
            copy = Node(node.kind, node.name, node.function, *node.arguments(self.new), merged_names=node.merged_names)
            results = listed(self.recorder.add(copy, node.result.dtype if node.result.is_open else None))
        self._values.update(zip(node.outputs, results))
        nodes[start:] = [added for added in nodes[start:] if not self._folded(added)]
        for index, added in enumerate(nodes[start:], start):
            added.index, added.label, added.absorbed_labels = index, node.label, node.absorbed_labels

    def _folded(self, node: Node) -> bool:
        """Makes its results constants, if it may."""
        if node.kind == "operator" or not all(value.is_constant for value in node.inputs):
            return False
        size, work = sum(map(size_in_bytes, node.outputs)), _work_of(node)
        if node.function is np.transpose and node.axes == (1, 0):
            constants: Sequence[Any] = [node.inputs[0].array.T]  # which holds no second copy of a matrix
        elif size <= max(self.budget, _SHAPE_BYTES) and work <= max(self._work, _WORK_PER_BYTE * _SHAPE_BYTES):
            self.budget, self._work = self.budget - size, self._work - work
            constants = [Constant(np.asarray(result, order="C")) for result in listed(_computed(node))]
        else:
            return False
        for value, constant in zip(node.outputs, constants, strict=True):
            value.array, value.node, value.base, value.is_scalar = constant, None, None, False
        return True


def _work_of(node: Node) -> int:
    return 0 if node.kind == "view" else sum(map(size_in_bytes, node.inputs)) + multiply_adds(node)


def _computed(node: Node) -> Any:
    if node.is_primitive:
        return run(node.request(Value.elements), current_target())
    args, kwargs = node.arguments(Value.elements)
    with np.errstate(all="ignore"):
        return node.function(*args, **kwargs)
