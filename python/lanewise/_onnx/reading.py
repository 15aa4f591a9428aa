"""Reads a model and checks all of it, so that what cannot be run is refused at load."""

import io
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import onnx
from google.protobuf.message import DecodeError
from onnx import AttributeProto, defs, helper, numpy_helper

from lanewise._core.arguments import shown
from lanewise._core.limits import MAX_GRAPH_NODES
from lanewise._core.types import CODES, Array
from lanewise._onnx import elementwise, pooling, resizing, shapes
from lanewise._onnx.operator import Operator, type_of

OPERATORS = elementwise.OPERATORS | pooling.OPERATORS | resizing.OPERATORS | shapes.OPERATORS
NEWEST_OPSET = 29  # an operator that changed after it may mean something else

# Forms before these broadcast, or take their arguments, in ways that ONNX has since dropped.
_OLDEST_FORMS = {"PRelu": 7, "Upsample": 7, "Cast": 6, "Reshape": 5}
_DROPPED_ATTRIBUTES = ("broadcast", "consumed_inputs")
_FOLDS = ("Sum", "Mean", "Max", "Min")  # an operation for each input after the first
_SCHEMA_NAMES = {"float32": "float", "float64": "double"}


class ModelNode(NamedTuple):
    label: str
    operator: Operator
    inputs: tuple[str, ...]  # "" for an absent one
    outputs: tuple[str, ...]
    attributes: dict[str, Any]  # with the defaults


class Input(NamedTuple):
    type: str
    shape: tuple[int | str | None, ...] | None  # a length, its symbol, or None; None if even the rank is open


class Checked(NamedTuple):
    inputs: dict[str, Input]  # those with an initializer too
    initializers: dict[str, Array]
    nodes: list[ModelNode]  # those that the outputs depend on
    outputs: list[str]
    known: set[str]  # the values whose elements decide shapes, and so must be known while tracing


def parsed(source: Any) -> Any:
    """A ModelProto that nobody else holds."""
    if isinstance(source, io.TextIOBase):
        raise TypeError("model is a file that is open as text; open it with mode 'rb', or pass its path")
    try:
        if isinstance(source, onnx.ModelProto):
            return onnx.load_model_from_string(source.SerializeToString())
        if isinstance(source, bytes | bytearray | memoryview):
            return onnx.load_model_from_string(bytes(source))
        if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
            return onnx.load_model(source, "protobuf")
    except (DecodeError, onnx.checker.ValidationError, UnicodeDecodeError) as error:
        what = os.fspath(source) if isinstance(source, str | os.PathLike) else "the model"
        raise ValueError(f"{what} is damaged, or is not an ONNX model: {error}") from None
    raise TypeError(f"model must be a path, an open file, bytes or an onnx.ModelProto; got {shown(source)}")


def checked(model: Any) -> Checked:
    graph = model.graph
    if not graph.output or not model.opset_import:
        raise ValueError("the model is damaged, or is not an ONNX model: it has no outputs, or names no opset")
    _check_size(graph.node)
    if graph.sparse_initializer:
        raise NotImplementedError(
            f"the sparse initializer {graph.sparse_initializer[0].values.name!r} is not supported"
        )
    opset = next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), 0)
    inputs = {entry.name: _input(entry) for entry in graph.input}
    types = {name: entry.type for name, entry in inputs.items()}
    types |= {tensor.name: type_of(tensor.data_type) for tensor in graph.initializer}
    nodes = [_node(proto, index, opset, types) for index, proto in enumerate(graph.node)]

    for entry in graph.output:
        declared = entry.type.tensor_type.elem_type
        if entry.name not in types or (declared and type_of(declared) != types[entry.name]):
            raise ValueError(f"the model is damaged: nothing gives output {entry.name!r} of type {type_of(declared)}")
    outputs = [entry.name for entry in graph.output]
    for name in (*inputs, *outputs):
        if types[name] not in CODES:
            raise NotImplementedError(f"{name!r} has type {types[name]}, which is not supported")
    needed, live = set(outputs), []
    known: set[str] = set()
    for node in reversed(nodes):
        if needed.intersection(node.outputs):
            if len(node.outputs) > 1 and node.outputs[1] in needed:
                node.attributes["wants_indices"] = True
            live.append(node)
            needed.update(node.inputs)
            decides_shapes = known.intersection(node.outputs) and node.operator is not OPERATORS["Shape"]
            known.update(
                name for i, name in enumerate(node.inputs) if name and (decides_shapes or i in node.operator.known)
            )
    initializers = {tensor.name: _array(tensor) for tensor in graph.initializer if tensor.name in needed}
    return Checked(inputs, initializers, live[::-1], outputs, known)


def _check_size(nodes: Any) -> None:
    count = len(nodes)
    if count <= MAX_GRAPH_NODES:
        count += sum(max(len(node.input) - 2, 0) for node in nodes if node.op_type in _FOLDS)
    if count > MAX_GRAPH_NODES:
        raise ValueError(f"a model may have up to {MAX_GRAPH_NODES} operations; got {count}")


def _input(entry: Any) -> Input:
    if (kind := entry.type.WhichOneof("value")) != "tensor_type":
        return Input(str(kind), None)
    tensor = entry.type.tensor_type
    dims = [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in tensor.shape.dim
    ]
    return Input(type_of(tensor.elem_type), tuple(dims) if tensor.HasField("shape") else None)


def _array(tensor: Any) -> Array:
    if onnx.external_data_helper.uses_external_data(tensor):
        raise ValueError(f"the elements of {tensor.name!r} are in another file; load the model by its path")
    try:
        array: Array = numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"the model is damaged: tensor {tensor.name!r} cannot be read: {error}") from None
    return array


def _node(proto: Any, index: int, opset: int, types: dict[str, str]) -> ModelNode:
    """Also notes the types of its outputs."""
    label = f"node {proto.name!r} ({proto.op_type})" if proto.name else f"node {index} ({proto.op_type})"
    operator = OPERATORS.get(proto.op_type) if proto.domain in ("", "ai.onnx") else None
    if operator is None:
        raise NotImplementedError(f"{label}: the operator{f' of {proto.domain}' * bool(proto.domain)} is not supported")
    try:
        schema = defs.get_schema(proto.op_type, min(max(opset, 0), 1 << 16))
    except defs.SchemaError:
        raise NotImplementedError(f"{label}: opset {opset} has no such operator") from None
    is_unknown = opset > max(NEWEST_OPSET, defs.onnx_opset_version()) or schema.since_version > NEWEST_OPSET
    if is_unknown or schema.since_version < _OLDEST_FORMS.get(proto.op_type, 1):
        raise NotImplementedError(f"{label}: its form in opset {opset} is not supported")
    attributes = _attributes(proto, schema, label)
    if proto.op_type == "Resize" and schema.since_version == 10:
        operator = resizing.RESIZE_10
    if objection := operator.objection(attributes):
        raise NotImplementedError(f"{label}: {objection} is not supported")

    input_types = _input_types(proto, schema, label, types)
    if not schema.min_output <= len(proto.output) <= schema.max_output or not proto.output[0]:
        raise ValueError(f"{label} is damaged: it has the outputs {list(proto.output)}")
    results = dict(zip(proto.output, map(str, operator.result_types(input_types, attributes))))
    for name, type_ in (*zip(proto.input, input_types), *results.items()):
        allowed = operator.types if name in proto.input[:1] else CODES
        if name and type_ not in allowed:
            raise NotImplementedError(f"{label}: {name!r} has type {type_}, which is not supported")
    if repeated := [name for name in results if name and name in types]:
        raise ValueError(f"{label} is damaged: its output {repeated[0]!r} already has a value")
    types |= results
    return ModelNode(label, operator, tuple(proto.input), tuple(proto.output), attributes)


def _attributes(proto: Any, schema: Any, label: str) -> dict[str, Any]:
    formal = schema.attributes
    given = {attribute.name: attribute for attribute in proto.attribute}
    for name, attribute in given.items():
        if name not in formal or name in _DROPPED_ATTRIBUTES or (name == "axis" and "broadcast" in formal):
            raise NotImplementedError(f"{label}: the attribute {name} is not supported")
        if attribute.type != int(formal[name].type) or attribute.ref_attr_name:
            raise ValueError(f"{label} is damaged: its attribute {name} must be of type {formal[name].type.name}")
    if missing := [name for name, each in formal.items() if each.required and name not in given]:
        raise ValueError(f"{label} is damaged: it lacks the attribute {missing[0]}")
    defaults = {name: each.default_value for name, each in formal.items() if each.default_value.type}
    return {name: _value(each) for name, each in (defaults | given).items() if name not in _DROPPED_ATTRIBUTES}


def _value(attribute: Any) -> Any:
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.TENSOR:
        return _array(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _input_types(proto: Any, schema: Any, label: str, types: Mapping[str, str]) -> list[str | None]:
    if not schema.min_input <= len(proto.input) <= schema.max_input:
        raise ValueError(f"{label} is damaged: it has {len(proto.input)} inputs")
    formals = schema.inputs
    bound: dict[str, str] = {}
    for index, name in enumerate(proto.input):
        formal = formals[min(index, len(formals) - 1)]
        # Exporters leave out Resize's roi and scales even in opset 11, where they are not optional.
        if not name and (
            formal.option == defs.OpSchema.FormalParameterOption.Optional or formal.name in ("roi", "scales")
        ):
            continue
        if not name or name not in types:
            raise ValueError(f"{label} is damaged: no input, initializer or earlier node gives its input {name!r}")
        type_ = types[name]
        is_allowed = type_ not in CODES or f"tensor({_SCHEMA_NAMES.get(type_, type_)})" in formal.types
        if not is_allowed:
            raise NotImplementedError(f"{label}: {name!r} has type {type_}, which ONNX does not allow there")
        if bound.setdefault(formal.type_str, type_) != type_:
            raise ValueError(f"{label} is damaged: its inputs have the types {bound[formal.type_str]} and {type_}")
    return [types[name] if name else None for name in proto.input]
