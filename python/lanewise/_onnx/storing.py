"""A model as the plain data of its pickle, and back. The layout is frozen: stored pickles hold it, by position.

It is what the file said of the nodes that matter, with each weight once, so a later version may compile it another way.
"""

from typing import Any

import numpy as np

from lanewise._core.types import name_of
from lanewise._onnx.document import Attribute, Document, Graph, Input, Node
from lanewise._onnx.element_types import dtype_in_file, finished
from lanewise._onnx.reading import Checked
from lanewise._onnx.tensors import Tensor


def stored(model: Checked) -> tuple[Any, ...]:
    # Tied weights are one array under several names, and pickle writes one object once.
    distinct = {id(weights): weights for weights in model.initializers.values()}
    tensors = {key: _stored_tensor(weights) for key, weights in distinct.items()}
    return (
        model.opset,
        [_stored_node(node.written) for node in model.nodes],
        [(name, declared.type, declared.shape) for name, declared in model.inputs.items()],
        [(name, model.declared_outputs[name].type, model.declared_outputs[name].shape) for name in model.outputs],
        {name: tensors[id(weights)] for name, weights in model.initializers.items()},
        model.metadata,
    )


def restored(description: tuple[Any, ...]) -> Document:
    opset, nodes, inputs, outputs, initializers, metadata = description
    distinct = {id(tensor): tensor for tensor in initializers.values()}
    tensors = {key: _restored_tensor(*tensor) for key, tensor in distinct.items()}
    graph = Graph(
        nodes=[_restored_node(*node) for node in nodes],
        inputs=[(name, Input(type_, shape)) for name, type_, shape in inputs],
        outputs=[(name, Input(type_, shape)) for name, type_, shape in outputs],
        initializers=[tensors[id(tensor)]._replace(name=name) for name, tensor in initializers.items()],
        sparse_initializers=[],
    )
    return Document(opset, graph, metadata)


def _stored_node(node: Node) -> tuple[Any, ...]:
    attributes = {
        name: (kind, _stored_tensor(value) if kind == "tensor" else value)
        for name, (kind, value) in node.attributes.items()
    }
    return node.place, node.name, node.domain, node.op_type, node.inputs, node.outputs, attributes


def _restored_node(
    place: int, name: str, domain: str, op_type: str, inputs: Any, outputs: Any, stored_attributes: dict[str, Any]
) -> Node:
    attributes = {
        key: Attribute(kind, _restored_tensor(*value) if kind == "tensor" else value)
        for key, (kind, value) in stored_attributes.items()
    }
    return Node(
        place=place, name=name, domain=domain, op_type=op_type, inputs=inputs, outputs=outputs, attributes=attributes
    )


def _stored_tensor(weights: Any) -> tuple[str, tuple[int, ...], bytes]:
    """As bytes, so that the pickle names neither ml_dtypes nor a module that only some versions of NumPy have."""
    array = np.asarray(weights)
    return name_of(array.dtype), array.shape, array.tobytes()


def _restored_tensor(type_: str, shape: tuple[int, ...], data: bytes) -> Tensor:
    array = finished(np.frombuffer(data, dtype_in_file(type_)).reshape(shape), type_)
    return Tensor("", type_, lambda: array)
