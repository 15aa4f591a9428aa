"""What ONNX allows of a node in each opset, and the notation in which `schema_table` says so."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

NEWEST_OPSET = 29  # an operator that changed after it may mean something else


class Formal(NamedTuple):
    """One of an operator's inputs."""

    type: str  # a type's name, or a variable such as "T": the inputs that share one must have the same type
    is_optional: bool
    repeats: bool


class AttributeRule(NamedTuple):
    kind: str
    default: Any = None
    is_required: bool = False


class Schema(NamedTuple):
    """An operator's form, from one opset until its next form."""

    inputs: tuple[Formal, ...]
    max_outputs: int
    types: Mapping[str, frozenset[str]]  # of those that lanewise has, the types that each variable allows
    attributes: Mapping[str, AttributeRule]

    def formal(self, position: int) -> Formal:
        return self.inputs[min(position, len(self.inputs) - 1)]

    def takes_inputs(self, count: int) -> bool:
        fewest = max((position + 1 for position, each in enumerate(self.inputs) if not each.is_optional), default=0)
        return fewest <= count and (count <= len(self.inputs) or any(each.repeats for each in self.inputs))

    def allowed_types(self, position: int) -> frozenset[str]:
        type_ = self.formal(position).type
        return self.types.get(type_, frozenset({type_}))


class Change(NamedTuple):
    opset: int
    inputs: str | None
    outputs: int | None
    changed: Mapping[str, Any]


def since(opset: int, inputs: str | None = None, /, *, outputs: int | None = None, **changed: Any) -> Change:
    """What changed in an opset. All else stays as it was in the operator's form before.

    `inputs` has the type of each, with "?" after one that is optional and "*" after one that repeats.
    `outputs` is how many there may be, at first 1.
    A keyword that starts with a capital is a type variable, and gives its set of types. Any other is an attribute, and
    gives its default, or `optional(kind)` or `required(kind)` if it has none, or None if it was dropped.
    """
    return Change(opset, inputs, outputs, changed)


def optional(kind: str) -> AttributeRule:
    return AttributeRule(kind)


def required(kind: str) -> AttributeRule:
    return AttributeRule(kind, is_required=True)


def schema_in(opset: int, history: tuple[Change, ...]) -> Schema | None:
    """None if the opset is before the operator's history starts."""
    changes = [change for change in history if change.opset <= opset]
    if not changes:
        return None
    inputs, outputs = "", 1
    named: dict[str, Any] = {}
    for change in changes:
        inputs, outputs = change.inputs or inputs, change.outputs or outputs
        named |= change.changed
    return Schema(
        inputs=tuple(Formal(word.rstrip("?*"), word.endswith("?"), word.endswith("*")) for word in inputs.split()),
        max_outputs=outputs,
        types={name: frozenset(types) for name, types in named.items() if name[0].isupper()},
        attributes={name: _rule(given) for name, given in named.items() if name[0].islower() and given is not None},
    )


def _rule(given: AttributeRule | int | float | str) -> AttributeRule:
    if isinstance(given, AttributeRule):
        return given
    if isinstance(given, float):
        return AttributeRule("float", float(np.float32(given)))  # as a file would hold it
    return AttributeRule("int" if isinstance(given, int) else "string", given)
