"""What an ONNX file says, before any of it is judged. The numbers of the fields are those of ONNX's onnx.proto."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lanewise._core.limits import MAX_GRAPH_NODES
from lanewise._onnx.element_types import type_of
from lanewise._onnx.external import ExternalData
from lanewise._onnx.tensors import TENSOR, Tensor, entries_in, tensor_in
from lanewise._onnx.wire import Message, Span, damaged

MAX_GRAPH_DEPTH = 32  # of graphs in the attributes of nodes, such as the branches of If, and of calls of functions
ONNX_DOMAINS = ("", "ai.onnx")

_MODEL = {
    **{7: "graph", 8: "opset_import", 14: "metadata_props", 25: "functions"},
    **{2: "producer_name", 4: "domain", 5: "model_version", 6: "doc_string"},
}
_FUNCTION = {
    **{1: "name", 10: "domain", 13: "overload", 9: "opset_import"},
    **{4: "input", 5: "output", 7: "node", 11: "attribute_proto"},
}
_OPSET = {1: "domain", 2: "version"}
_GRAPH = {
    **{1: "node", 5: "initializer", 11: "input", 12: "output", 15: "sparse_initializer"},
    **{2: "name", 10: "doc_string"},
}
_SPARSE_TENSOR = {1: "values"}
_NODE = {1: "input", 2: "output", 3: "name", 4: "op_type", 5: "attribute", 7: "domain", 8: "overload"}
_ATTRIBUTE = {
    **{1: "name", 20: "type", 21: "ref_attr_name"},
    **{2: "f", 3: "i", 4: "s", 5: "t", 6: "g", 7: "floats", 8: "ints", 9: "strings"},
}
_ATTRIBUTE_KINDS = {
    **{1: "float", 2: "int", 3: "string", 4: "tensor", 5: "graph", 11: "sparse_tensor"},
    **{6: "floats", 7: "ints", 8: "strings"},
}
_VALUE_INFO = {1: "name", 2: "type"}
_TYPE = {1: "tensor", 4: "sequence", 5: "map", 7: "opaque", 8: "sparse tensor", 9: "optional"}
_TENSOR_TYPE = {1: "elem_type", 2: "shape"}
_SHAPE = {1: "dim"}
_DIMENSION = {1: "dim_value", 2: "dim_param"}

_FOLDS = ("Sum", "Mean", "Max", "Min")  # an operation for each input after the first


class Input(NamedTuple):
    """How an input, or an output, is declared."""

    type: str
    shape: tuple[int | str | None, ...] | None  # a length, its symbol, or None; None if even the rank is open


class Attribute(NamedTuple):
    kind: str  # one of _ATTRIBUTE_KINDS, "other", or in a function "reference"
    value: Any  # a number, text, a list of either, a Tensor, a Graph or the name referred to; None for "other"


FunctionKey = tuple[str, str, str]  # a domain, a name and an overload


class Node(NamedTuple):
    place: int  # among the graph's nodes, as the file has them
    name: str
    domain: str
    op_type: str
    inputs: tuple[str, ...]  # "" for an absent one
    outputs: tuple[str, ...]
    attributes: dict[str, Attribute]
    overload: str = ""

    @property
    def function_key(self) -> FunctionKey:
        return self.domain, self.op_type, self.overload

    @property
    def label(self) -> str:
        which = repr(self.name[:200]) if self.name else self.place
        return f"node {which} ({self.op_type:.100})"


class Graph(NamedTuple):
    nodes: list[Node]
    inputs: list[tuple[str, Input]]
    outputs: list[tuple[str, Input]]
    initializers: list[Tensor]
    sparse_initializers: list[str]  # only their names


class Function(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    nodes: list[Node]
    defaults: dict[str, Attribute]


class Document(NamedTuple):
    opset: int  # of ONNX's own operators; 0 if it uses only those of other domains
    graph: Graph
    metadata: dict[str, str]
    functions: Mapping[FunctionKey, Function] = {}
    about: Mapping[str, Any] = {}  # its maker and its description, by ONNX Runtime's names for them


def parsed(span: Span, folder: str | None) -> Document:
    """Its tensors are not read yet. Those that are external are looked for in `folder`."""
    model = Message([span], _MODEL)
    graph, functions = model.message("graph", _GRAPH), list(model.messages("functions", _FUNCTION))
    if "output" not in graph or "opset_import" not in model:
        raise damaged("it has no outputs, or names no opset")
    opsets = (entry for part in (model, *functions) for entry in part.messages("opset_import", _OPSET))
    parser = _GraphParser(folder)
    return Document(
        opset=next((entry.integer("version") for entry in opsets if entry.text("domain") in ONNX_DOMAINS), 0),
        graph=parser.graph(graph, depth=0),
        metadata=entries_in(model, "metadata_props"),
        functions=dict(map(parser.function, functions)),
        about={
            "producer_name": model.text("producer_name"),
            "graph_name": graph.text("name"),
            "graph_description": graph.text("doc_string"),
            "domain": model.text("domain"),
            "description": model.text("doc_string"),
            "version": model.integer("model_version"),
        },
    )


class _GraphParser:
    """Parses a model's graph and those within it, which share the limit on operations and the external files."""

    def __init__(self, folder: str | None) -> None:
        self._external = ExternalData(folder)
        self._operations = 0

    def graph(self, message: Message, depth: int) -> Graph:
        if depth > MAX_GRAPH_DEPTH:
            raise ValueError(f"a model's graphs may be nested up to {MAX_GRAPH_DEPTH} deep")
        self._count(len(message.spans("node")))
        sparse = message.messages("sparse_initializer", _SPARSE_TENSOR)
        return Graph(
            nodes=[self._node(node, place, depth) for place, node in enumerate(message.messages("node", _NODE))],
            inputs=[_declared(entry) for entry in message.messages("input", _VALUE_INFO)],
            outputs=[_declared(entry) for entry in message.messages("output", _VALUE_INFO)],
            initializers=[tensor_in(tensor, self._external) for tensor in message.messages("initializer", TENSOR)],
            sparse_initializers=[tensor.message("values", TENSOR).text("name") for tensor in sparse],
        )

    def function(self, message: Message) -> tuple[FunctionKey, Function]:
        self._count(len(message.spans("node")))
        defaults = message.messages("attribute_proto", _ATTRIBUTE)
        return (message.text("domain"), message.text("name"), message.text("overload")), Function(
            inputs=tuple(message.texts("input")),
            outputs=tuple(message.texts("output")),
            nodes=[self._node(node, place, 0) for place, node in enumerate(message.messages("node", _NODE))],
            defaults={attribute.text("name"): self._attribute(attribute, 0) for attribute in defaults},
        )

    def _count(self, operations: int) -> None:
        self._operations += operations
        if self._operations > MAX_GRAPH_NODES:
            raise ValueError(f"a model may have up to {MAX_GRAPH_NODES} operations; got {self._operations} or more")

    def _node(self, message: Message, place: int, depth: int) -> Node:
        op_type = message.text("op_type")
        if op_type in _FOLDS:
            self._count(max(len(message.spans("input")) - 2, 0))
        node = Node(
            place=place,
            name=message.text("name"),
            domain=message.text("domain"),
            op_type=op_type,
            inputs=tuple(message.texts("input")),
            outputs=tuple(message.texts("output")),
            attributes={},
            overload=message.text("overload"),
        )
        if not op_type:
            raise damaged(f"node {place} names no operator")
        for attribute in message.messages("attribute", _ATTRIBUTE):
            node.attributes[attribute.text("name")] = self._attribute(attribute, depth)
        return node

    def _attribute(self, message: Message, depth: int) -> Attribute:
        if referred := message.text("ref_attr_name"):
            return Attribute("reference", referred)
        kind = _ATTRIBUTE_KINDS.get(message.integer("type"), "other")
        value: Any = None
        match kind:
            case "float":
                value = message.real("f")
            case "int":
                value = message.integer("i")
            case "string":
                value = message.text("s")
            case "floats":
                value = message.reals("floats", "<f4").tolist()
            case "ints":
                value = message.integers("ints")
            case "strings":
                value = message.texts("strings")
            case "tensor":
                value = tensor_in(message.message("t", TENSOR), self._external)
            case "graph":
                value = self.graph(message.message("g", _GRAPH), depth + 1)
        return Attribute(kind, value)


def _declared(entry: Message) -> tuple[str, Input]:
    name, type_ = entry.text("name"), entry.message("type", _TYPE)
    if not name:
        raise damaged("an input or output has no name")
    if "tensor" not in type_:
        return name, Input(next((kind for kind in _TYPE.values() if kind in type_), "undefined"), None)
    tensor = type_.message("tensor", _TENSOR_TYPE)
    shape = tuple(map(_length, tensor.message("shape", _SHAPE).messages("dim", _DIMENSION)))
    return name, Input(type_of(tensor.integer("elem_type")), shape if "shape" in tensor else None)


def _length(dimension: Message) -> int | str | None:
    if "dim_value" in dimension and dimension.integer("dim_value") >= 0:
        return dimension.integer("dim_value")
    return dimension.text("dim_param") or None
