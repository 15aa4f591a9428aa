"""Judges one node against its schema. Damage raises at once; what is only unsupported is noted, and judging goes on."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lanewise._core.arguments import shown
from lanewise._core.types import CODES
from lanewise._onnx.catalogue import OPERATORS, definition
from lanewise._onnx.document import ONNX_DOMAINS, Node
from lanewise._onnx.element_types import has_bfloat16
from lanewise._onnx.operator import Operator
from lanewise._onnx.refusals import Refusals
from lanewise._onnx.schemas import NEWEST_OPSET, Schema

UNKNOWN = "unknown"  # the type of what a refused node gives, of which no more is said

_MIXED = "Mixed"  # the type variable of repeated inputs that need not agree


class ModelNode(NamedTuple):
    label: str
    operator: Operator
    inputs: tuple[str, ...]  # "" for an absent one
    outputs: tuple[str, ...]
    attributes: dict[str, Any]  # with the defaults
    written: Node  # as the file has it


def lack_of(type_: str) -> str | None:
    """Why a model cannot compute with the type."""
    if type_ == "bfloat16" and not has_bfloat16():
        return "which needs the package ml_dtypes"
    return None if type_ in CODES or type_ == UNKNOWN else "which is not supported"


def judged(node: Node, opset: int, types: dict[str, str], refusals: Refusals) -> ModelNode | None:
    """None if the node has no supported form. Notes the types of its outputs in `types`."""
    types |= dict.fromkeys(filter(None, node.outputs), UNKNOWN)
    found = _definition(node, opset, refusals)
    if found is None:
        return None
    operator, schema = found
    objections = list(_unknown_attributes(node, schema))
    input_types = _input_types(node, schema, types)
    if not 1 <= len(node.outputs) <= schema.max_outputs or not node.outputs[0]:
        raise ValueError(f"{node.label} is damaged: it has the outputs {shown(node.outputs)}")
    attributes = _attributes(node, schema)
    if "outputs" in operator.takes:
        attributes["outputs"] = list(map(bool, node.outputs))
    if objection := operator.objection(attributes):
        objections.append(f"{objection} is not supported")
    else:
        result_types = operator.result_types(input_types, attributes)
        types |= {name: str(type_) for name, type_ in zip(node.outputs, result_types) if name}
        if any(node.outputs[len(result_types) :]):
            objections.append(f"asking for more than {len(result_types)} of its outputs is not supported")
    for objection in objections:
        refusals.add(node.label, objection, kind=(node.op_type, objection))
    for type_, (name, lack) in dict(_lacking_types(node, operator, schema, types)).items():
        refusals.add(node.label, f"{shown(name)} has type {type_}, {lack}", kind=(node.op_type, type_))
    return ModelNode(node.label, operator, node.inputs, node.outputs, attributes, node)


def _definition(node: Node, opset: int, refusals: Refusals) -> tuple[Operator, Schema] | None:
    name = node.op_type if node.domain in ONNX_DOMAINS else f"{node.domain}.{node.op_type}"
    if name not in OPERATORS or "." in node.op_type:
        of_domain = f" of {node.domain}" if node.domain else ""
        refusals.add(node.label, f"the operator{of_domain} is not supported", kind=(node.domain, node.op_type))
        for inner in _nodes_within(node):
            _definition(inner, opset, refusals)
        return None
    if opset > NEWEST_OPSET:
        refusals.add(node.label, f"opset {opset} is not supported; the newest is {NEWEST_OPSET}", kind="opset")
        return None
    found = definition(name, opset if node.domain in ONNX_DOMAINS else 1)
    if found is None:
        refusals.add(node.label, f"its form in opset {opset} is not supported", kind=node.op_type)
    return found


def _nodes_within(node: Node) -> Iterator[Node]:
    for attribute in node.attributes.values():
        if attribute.kind == "graph":
            yield from attribute.value.nodes


def _unknown_attributes(node: Node, schema: Schema) -> Iterator[str]:
    for name in node.attributes:
        if name not in schema.attributes:
            yield f"the attribute {name} is not supported"


def _attributes(node: Node, schema: Schema) -> dict[str, Any]:
    """With the defaults. A tensor is not read yet."""
    values = {}
    for name, rule in schema.attributes.items():
        if name in node.attributes:
            if node.attributes[name].kind != rule.kind:
                raise ValueError(f"{node.label} is damaged: its attribute {name} must be of type {rule.kind.upper()}")
            values[name] = node.attributes[name].value
        elif rule.is_required:
            raise ValueError(f"{node.label} is damaged: it lacks the attribute {name}")
        elif rule.default is not None:
            values[name] = rule.default
    return values


def _input_types(node: Node, schema: Schema, types: Mapping[str, str]) -> list[str | None]:
    if not schema.takes_inputs(len(node.inputs)):
        raise ValueError(f"{node.label} is damaged: it has {len(node.inputs)} inputs")
    bound: dict[str, str] = {}
    for position, name in enumerate(node.inputs):
        formal = schema.formal(position)
        if not name and not formal.is_optional:
            raise ValueError(f"{node.label} is damaged: it lacks its input {position}")
        is_allowed = name and types[name] in schema.allowed_types(position) and formal.type != _MIXED
        if is_allowed and bound.setdefault(formal.type, types[name]) != types[name]:
            raise ValueError(
                f"{node.label} is damaged: its inputs have the types {bound[formal.type]} and {types[name]}"
            )
    return [types[name] if name else None for name in node.inputs]


def _lacking_types(
    node: Node, operator: Operator, schema: Schema, types: Mapping[str, str]
) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each type that the node cannot take or give, with a value that has it, and why."""
    # Without ml_dtypes, bfloat16 weights are read as float32, which makes no difference to a Cast of them.
    exempt = {"Cast": node.inputs, "Constant": node.outputs}.get(node.op_type, ())
    for name in filter(None, (*node.outputs, *node.inputs)):
        if (lack := lack_of(types[name])) and not (types[name] == "bfloat16" and name in exempt):
            yield types[name], (name, lack)
    for position, name in enumerate(node.inputs):
        if name and types[name] in CODES:
            if types[name] not in schema.allowed_types(position):
                yield types[name], (name, "which ONNX does not allow there")
            elif position == 0 and types[name] not in operator.types:
                yield types[name], (name, "which is not supported")
    for name, attribute in node.attributes.items():
        if attribute.kind == "tensor" and attribute.value.type not in CODES:
            yield attribute.value.type, (name, "which is not supported")
