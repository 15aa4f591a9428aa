"""Reads the arithmetic that a value was made by, for the passes that recognise functions which are spelled out."""

from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import Any

import numpy as np

from lanewise._core.types import KERNEL_FLOATS
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Call, Node, Value
from lanewise._graph.passes.dead_nodes import drop_dead_nodes
from lanewise._primitives.elementwise.calls import ELTWISE

Formula = tuple[Any, ...]  # an operation's name and its arguments, each a value or a float

_NOTHING: Formula = ("",)
_NAMES: Mapping[Any, str] = {
    **{np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "div", np.maximum: "max", np.minimum: "min"},
    **{np.sqrt: "sqrt", np.tanh: "tanh", np.square: "square", np.reciprocal: "reciprocal"},
}


def formula_of(value: Any) -> Formula:
    """Of one NumPy function or one post-op that works on floats of one type. A post-op's option comes last."""
    node = value.node if type(value) is Value else None
    if node is None or value.type not in KERNEL_FLOATS:
        return _NOTHING
    if node.kind == "elementwise" and node.function in _NAMES and not node.kwargs:
        name, args = _NAMES[node.function], node.args
    elif node.function is ELTWISE and len(node.args.steps) == 1 and not any(node.kwargs["options"]):
        (step,) = node.args.steps
        if step.axis is not None:
            return _NOTHING
        name, args = step.name, (*node.args.sources, *step.operands, *[step.option] * (type(step.option) is float))
    else:
        return _NOTHING
    if any(source.dtype != value.dtype for source in node.inputs):
        return _NOTHING
    return name, *[_operand(arg) for arg in args]


def _operand(arg: Any) -> Any:
    if type(arg) is Value:
        return float(arg.elements()) if arg.is_constant and not arg.shape else arg
    return float(arg) if np.isrealobj(arg) else arg


def call_of(primitive: Any, options: tuple[Any, ...], x: Value, steps: Iterable[Any] = ()) -> Node:
    call = Call((x,), (), tuple(steps))
    return Node("primitive", primitive.name, primitive, call, {"options": options, "dtype": None}, inputs=(x,))


def _nodes_between(source: Value, last: Node) -> set[Node]:
    found, waiting = set(), [last]
    while waiting:
        found.add(node := waiting.pop())
        waiting += [
            value.node for value in node.inputs if value is not source and value.node and value.node not in found
        ]
    return found


def with_replacements(graph: Dataflow, replacement: Callable[[Node], Node | None]) -> Dataflow:
    """Each node that has a replacement hands it its result. What only led up to that node is dropped."""
    nodes, is_changed = [], False
    for node in graph.nodes:
        if new := replacement(node):
            steps = sorted(_nodes_between(new.inputs[0], node), key=attrgetter("index"))
            new.index, new.label, is_changed = node.index, steps[0].label, True
            new.absorbed_labels = tuple(step.label for step in steps[1:-1])
            new.absorb(node)
        nodes.append(new or node)
    return drop_dead_nodes(graph._replace(nodes=nodes)) if is_changed else graph
