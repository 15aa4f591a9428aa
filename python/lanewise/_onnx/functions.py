"""Replaces each call of a function that the model itself defines by that function's nodes."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import count

from lanewise._core.limits import MAX_GRAPH_NODES
from lanewise._onnx.document import MAX_GRAPH_DEPTH, Attribute, Function, FunctionKey, Node
from lanewise._onnx.tensors import Tensor


def inlined(nodes: list[Node], functions: Mapping[FunctionKey, Function]) -> list[Node]:
    if not functions:
        return nodes
    inliner = _Inliner(functions)
    if (size := inliner.size_of(nodes, 0)) > MAX_GRAPH_NODES:
        raise ValueError(f"a model may have up to {MAX_GRAPH_NODES} operations; with its functions', it has {size}")
    return [plain for node in nodes for plain in inliner.expanded(node)]


class _Inliner:
    def __init__(self, functions: Mapping[FunctionKey, Function]) -> None:
        self._functions, self._calls = functions, count()
        self._sizes: dict[tuple[FunctionKey, int], int] = {}
        self._read_once = cache(lambda tensor: tensor._replace(read=cache(tensor.read)))  # however many calls share it

    def size_of(self, nodes: list[Node], depth: int) -> int:
        """How many nodes they stand for. A call counts for each name that it passes, so that none is free."""
        size = len(nodes)
        for node in nodes:
            if function := self._functions.get(node.function_key):
                if depth >= MAX_GRAPH_DEPTH:
                    raise ValueError(f"{node.label}: functions may call each other up to {MAX_GRAPH_DEPTH} deep")
                if (node.function_key, depth) not in self._sizes:
                    self._sizes[node.function_key, depth] = self.size_of(function.nodes, depth + 1)
                size += self._sizes[node.function_key, depth] + len(function.outputs)
        return size

    def expanded(self, call: Node) -> Iterator[Node]:
        function = self._functions.get(call.function_key)
        if function is None:
            yield call
            return
        if len(call.inputs) > len(function.inputs) or len(call.outputs) > len(function.outputs):
            raise ValueError(f"{call.label} is damaged: it has more inputs or outputs than its function")
        prefix = f"{call.op_type:.40} call {next(self._calls)}/"
        names = {"": ""} | dict.fromkeys(function.inputs, "") | dict(zip(function.inputs, call.inputs))
        attributes = function.defaults | call.attributes

        def renamed(own: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(names.get(name, prefix + name) for name in own)

        for node in function.nodes:
            yield from self.expanded(
                node._replace(
                    name=f"{call.name or call.op_type:.100}/{node.name or node.place}",
                    inputs=renamed(node.inputs),
                    outputs=renamed(node.outputs),
                    attributes=dict(self._bound(node.attributes, attributes)),
                )
            )
        for own, output in zip(renamed(function.outputs), call.outputs):
            if output:
                yield Node(call.place, call.name, "", "Identity", (own,), (output,), {})

    def _bound(self, own: Mapping[str, Attribute], given: Mapping[str, Attribute]) -> Iterator[tuple[str, Attribute]]:
        """One that refers to an attribute which the call leaves out is left out too."""
        for name, attribute in own.items():
            found = given.get(attribute.value) if attribute.kind == "reference" else attribute
            if found is not None:
                is_tensor = isinstance(found.value, Tensor)
                yield name, Attribute("tensor", self._read_once(found.value)) if is_tensor else found
