"""A graph as plain data: the calls that recorded it. Making them again, on any graph's values, restores it."""

from collections.abc import Sequence
from typing import Any

from lanewise._core.constant import Constant
from lanewise._graph.nodes import Call, Node, RecordedOp, Value
from lanewise._graph.recorder import Recorder
from lanewise._graph.trees import mapped
from lanewise._primitives.catalogue import PRIMITIVES
from lanewise._trace.inputs import is_array

# For each node: kind, name, NumPy's function or None, args, kwargs. A value is its number, in a set of one, since no
# argument is a set; inputs are numbered first, then the results of the nodes. A captured array or a constant
# is itself.
Description = tuple[list[tuple[Any, ...]], Any]


def describe(inputs: Sequence[Value], nodes: Sequence[Node], returns: Any) -> Description:
    numbers = {value: n for n, value in enumerate([*inputs, *(value for node in nodes for value in node.outputs)])}

    def reference(leaf: Any) -> Any:
        if type(leaf) is not Value:
            return leaf
        return frozenset([numbers[leaf]]) if leaf.array is None else leaf.array

    calls = []
    for node in nodes:
        args, kwargs = node.arguments(reference)
        if node.is_primitive:
            args = (args.sources, args.constants, tuple(map(tuple, args.steps)))
        calls.append((node.kind, node.name, None if node.is_primitive else node.function, args, kwargs))
    return calls, mapped(returns, reference)


def replay(description: Description, recorder: Recorder, inputs: Sequence[Value]) -> Any:
    """Record the described nodes on these inputs. Returns the described results, as values."""
    calls, returns = description
    values = list(inputs)

    def resolved(leaf: Any) -> Any:
        if type(leaf) is frozenset:
            return values[next(iter(leaf))]
        return recorder.capture(leaf) if is_array(leaf) or type(leaf) is Constant else leaf

    for kind, name, function, *arguments in calls:
        args, kwargs = mapped(arguments, resolved)
        if kind == "primitive":
            function, args = PRIMITIVES[name], Call(args[0], args[1], tuple(RecordedOp(*step) for step in args[2]))
        node = Node(kind, name, function, args, kwargs)
        recorder.add(node)
        values += node.outputs
    return mapped(returns, resolved)
