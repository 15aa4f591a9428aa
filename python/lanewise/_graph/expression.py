"""A group's nodes as one list of terms over the anchor's axes, and that list as a chain of post-ops."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from lanewise._core.op_table import OPS
from lanewise._core.postop import Saved
from lanewise._core.spec import Spec, trusted_spec
from lanewise._core.types import KERNEL_FLOATS
from lanewise._graph.matcher import Group, Subject
from lanewise._graph.nodes import NUMBERS, Axes, Node, RecordedOp, Value
from lanewise._graph.terms import Along, Term


class Operand(NamedTuple):
    """A value from outside the group, and the anchor's axis that each of its own runs along."""

    value: Value
    axes: Axes

    @property
    def spanned(self) -> set[int]:
        return {axis for axis in self.axes if axis is not None}

    def spec(self, own: Spec, rank: int) -> Spec:
        """The same memory, as an array that broadcasts against the anchor's result."""
        shape, strides = [1] * rank, [0] * rank
        for axis, length, stride in zip(self.axes, own.shape, own.strides):
            if axis is not None:
                shape[axis], strides[axis] = length, stride
        return trusted_spec(shape, own.dtype, strides, aligned=own._aligned)


class Expression:
    """`terms` holds each term after its arguments. `start` stands for the result of an anchor that is a primitive."""

    def __init__(self, group: Group, subject: Subject) -> None:
        self.terms: list[Term] = []
        self.start = Term("start", ())
        self._frames = group.frames
        self._results: dict[Value, Any] = {}
        nodes = group.nodes
        for node in nodes:
            reading = subject.reading(node)
            if node is group.anchor and node.is_primitive:
                result, rounds = self.start, reading.rounds if reading else _rounds(node)
            else:
                assert reading is not None
                result, rounds = self._copied(reading.term, node, {}), reading.rounds
            if rounds and node is not nodes[-1]:
                result = Term("as_stored", (result,), node.result.type)
                self.terms.append(result)
            self._results[node.result] = result
        self.result = self._results[nodes[-1].result]
        # Casts and transposes at the end leave the rounding to the store.
        if self.terms and (self.result.name, self.result.option) == ("as_stored", nodes[-1].result.type):
            self.result = self.terms.pop().args[0]

    def _copied(self, x: Any, node: Node, copies: dict[Term, Term]) -> Any:
        if type(x) is Term:
            if x not in copies:
                copies[x] = Term(x.name, tuple([self._copied(arg, node, copies) for arg in x.args]), x.option)
                self.terms.append(copies[x])
            return copies[x]
        value = x.value if type(x) is Along else x
        if type(value) is not Value:
            return x
        if value in self._results:
            return self._results[value]
        frame = self._frames[node]
        axes = frame[x.axis : x.axis + 1] if type(x) is Along else frame[len(frame) - len(value.shape) :]
        return Operand(value, tuple(None if length == 1 else axis for axis, length in zip(axes, value.shape)))


def _rounds(node: Node) -> bool:
    """Whether the stored result of a primitive may differ from its float32 one by more than a float's rounding."""
    type_, source = node.result.type, node.args.sources[0]
    if type_ in KERNEL_FLOATS:
        return type_ != "float32" and node.kwargs["dtype"] is not None
    picks = node.name.endswith("max_pool") or (node.name == "reduce" and node.kwargs["options"][0] in ("max", "min"))
    return bool(node.args.steps) or not picks or source.type != type_


def chain(start: Any, terms: Sequence[Term], first_slot: int) -> list[RecordedOp]:
    """Post-ops that compute the terms in order, when the present value is `start`."""
    plain = list(_in_order(start, terms))
    last_use = {key: i for i, (_, step) in enumerate(plain) for key in _reads(step)}
    slots: dict[tuple[Term, bool], int] = {}
    steps: list[RecordedOp] = []

    def save(result: Any) -> None:
        for key in ((result, False), (result, True)):
            if key in last_use:
                slots[key] = next(slot for slot in count(first_slot) if slot not in slots.values())
                steps.append(RecordedOp("save_condition" if key[1] else "save", None, slots[key], ()))

    save(start)
    for index, (result, step) in enumerate(plain):
        steps.append(step._replace(operands=_with_saved(step, slots)))
        for key in set(_reads(step)):
            if last_use[key] == index:
                del slots[key]
        save(result)
    return steps


def _in_order(present: Any, terms: Sequence[Term]) -> Iterator[tuple[Term | None, RecordedOp]]:
    """Each term as a step on the present value, after a load if none of its arguments is that."""
    for term in terms:
        name, (first, *operands) = term.name, term.args
        swapped = OPS[name].swapped
        if swapped and not _is(first, present) and (_is(operands[0], present) or type(first) in NUMBERS):
            name, first, operands = swapped, operands[0], [first]
        if not _is(first, present):
            yield None, RecordedOp("load", None, None, (first,))
        if name == "mul" and _is(operands[0], first):
            name, operands = "square", []
        elif name == "max" and repr(operands[0]) in ("0", "0.0"):
            name, operands = "relu", []
        yield term, RecordedOp(name, None, term.option, tuple(operands))
        present = term


def _is(a: Any, b: Any) -> bool:
    return a is b or (type(a) is Operand and a == b)


def _keys(step: RecordedOp) -> list[tuple[Any, bool]]:
    """Each operand, and whether it is read as a condition."""
    return [(operand, (step.name, position) == ("select", 0)) for position, operand in enumerate(step.operands)]


def _reads(step: RecordedOp) -> list[tuple[Term, bool]]:
    return [key for key in _keys(step) if type(key[0]) is Term]


def _with_saved(step: RecordedOp, slots: Mapping[tuple[Term, bool], int]) -> tuple[Any, ...]:
    return tuple(Saved(slots[key]) if type(key[0]) is Term else key[0] for key in _keys(step))
