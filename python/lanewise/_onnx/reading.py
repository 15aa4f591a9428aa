"""Checks all of a model, so that what cannot be run is refused at load, and then reads the tensors that it needs."""

from typing import Any, NamedTuple

from lanewise._core.arguments import shown
from lanewise._onnx.document import Attribute, Document, Graph, Input
from lanewise._onnx.functions import inlined
from lanewise._onnx.nodes import UNKNOWN, ModelNode, judged, lack_of
from lanewise._onnx.ordering import in_running_order
from lanewise._onnx.refusals import Refusals
from lanewise._onnx.tensors import Tensor


class Checked(NamedTuple):
    inputs: dict[str, Input]  # those with an initializer too
    initializers: dict[str, Any]  # read-only arrays, among them the tensors of Constant nodes
    nodes: list[ModelNode]  # those that the outputs depend on, in an order in which they can run
    outputs: list[str]
    known: set[str]  # the values whose elements decide shapes, and so must be known while tracing
    opset: int
    declared_outputs: dict[str, Input]
    metadata: dict[str, str]


def checked(document: Document) -> Checked:
    graph, refusals = document.graph, Refusals()
    types = _given_types(graph)
    for name in graph.sparse_initializers:
        refusals.add(f"initializer {shown(name)}", "a sparse tensor is not supported", kind="sparse")
    ordered = in_running_order(inlined(graph.nodes, document.functions), types)
    nodes = [judged(node, document.opset, types, refusals) for node in ordered]
    _check_ends(graph, types, refusals)
    refusals.raise_if_any()

    inputs, outputs = dict(graph.inputs), [name for name, _ in graph.outputs]
    tensors = {tensor.name: tensor for tensor in graph.initializers}
    needed, live = {*inputs, *outputs}, []
    for node in filter(None, reversed(nodes)):
        if node.written.op_type == "Constant" and "value" in node.attributes:
            tensors[node.outputs[0]] = node.attributes["value"]
        elif needed.intersection(node.outputs):
            if "outputs" in node.operator.takes:
                node.attributes["outputs"] = [name in needed for name in node.outputs]
            _read_attributes(node)
            live.append(node)
            needed.update(filter(None, node.inputs))
    live.reverse()
    return Checked(
        inputs=inputs,
        initializers={name: tensor.read() for name, tensor in tensors.items() if name in needed},
        nodes=live,
        outputs=outputs,
        known=_deciding_shapes(live),
        opset=document.opset,
        declared_outputs={name: Input(types[name], declared.shape) for name, declared in graph.outputs},
        metadata=document.metadata,
    )


def _given_types(graph: Graph) -> dict[str, str]:
    """Of the inputs and initializers. Some converters write a name twice; the last counts."""
    types = {name: declared.type for name, declared in graph.inputs}
    for name, type_ in types.items():
        if type_ == "undefined":
            raise ValueError(f"the model is damaged: input {shown(name)} has no type")
    for tensor in {tensor.name: tensor for tensor in graph.initializers}.values():
        if types.setdefault(tensor.name, tensor.type) != tensor.type:
            raise ValueError(
                f"the model is damaged: input {shown(tensor.name)} has type {types[tensor.name]}, "
                f"but its initializer has {tensor.type}"
            )
    return types | dict.fromkeys(graph.sparse_initializers, UNKNOWN)


def _check_ends(graph: Graph, types: dict[str, str], refusals: Refusals) -> None:
    for name, declared in graph.outputs:
        if name not in types:
            raise ValueError(f"the model is damaged: nothing gives output {shown(name)}")
        if types[name] != UNKNOWN and declared.type not in ("undefined", types[name]) and not lack_of(types[name]):
            raise ValueError(f"the model is damaged: output {shown(name)} has type {types[name]}, not {declared.type}")
    for end, entries in (("input", graph.inputs), ("output", graph.outputs)):
        for name, declared in entries:
            type_ = declared.type if types[name] == UNKNOWN and declared.type != "undefined" else types[name]
            if lack := lack_of(type_):
                refusals.add(f"{end} {shown(name)}", f"it has type {type_}, {lack}", kind=(end, type_))


def _read_attributes(node: ModelNode) -> None:
    """Reads its tensors, after which the node no longer refers to the file."""
    for name, attribute in node.written.attributes.items():
        if isinstance(attribute.value, Tensor):
            node.attributes[name] = attribute.value.read()
            node.written.attributes[name] = Attribute("tensor", node.attributes[name])


def _deciding_shapes(nodes: list[ModelNode]) -> set[str]:
    known: set[str] = set()
    for node in reversed(nodes):
        decides = not known.isdisjoint(node.outputs)
        for position, name in enumerate(node.inputs):
            if name and (position in node.operator.known or (decides and position not in node.operator.unread)):
                known.add(name)
    return known
