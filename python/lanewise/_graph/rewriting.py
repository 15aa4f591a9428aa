"""Rewrites a group of nodes as one call of a primitive with post-ops."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from lanewise._core.postop import SAVE_SLOTS
from lanewise._core.spec import Spec, trusted_spec
from lanewise._dispatch.call import Request
from lanewise._dispatch.problem import Primitive
from lanewise._graph.expression import Expression, Operand, chain
from lanewise._graph.matcher import Group, Subject
from lanewise._graph.nodes import NUMBERS, Axes, Call, Parameter, Value, example_of, is_float, request_of
from lanewise._graph.patterns import WEIGHTED_SUM
from lanewise._graph.terms import Term
from lanewise._primitives.elementwise import calls as elementwise


class Spread(NamedTuple):
    """An operand as a source of the anchor's whole shape."""

    operand: Any


class _Head(NamedTuple):
    """The primitive that computes `result`, and with it the terms in `covered`."""

    primitive: Primitive
    options: tuple[Any, ...]
    call: Call
    result: Any
    covered: tuple[Term, ...] = ()


class Kernel:
    """A group as one call. Its arrays are values, or `Operand`s, whose strides are only known later."""

    def __init__(self, group: Group, subject: Subject) -> None:
        anchor, nodes = group.anchor, group.nodes
        self.shape, self.order = anchor.result.shape, anchor.order
        self.outputs = nodes[-1].outputs
        self.frame: Axes = group.frames[nodes[-1]]
        if anchor.is_primitive and len(nodes) == 1:
            self._head, self._call = _Head(anchor.function, anchor.kwargs["options"], anchor.args, None), anchor.args
        else:
            self._head, self._call = _with_post_ops(group, subject)
        arguments = self._call.in_slots()
        self.inputs = [_value_of(leaf) for leaf in arguments if type(leaf) in (Value, Operand, Spread)]
        self.numbers = [leaf for leaf in arguments if type(leaf) in NUMBERS]
        self.name, self.source_count = self._head.primitive.name, len(self._call.sources)

        order = [axis for axis in self.frame if axis is not None]
        readings = [subject.reading(node) for node in nodes if node is not anchor or not node.is_primitive]
        # Attention's heads are joined so: its rows stay whole, and the reshape becomes a view.
        keeps_rows = anchor.name == "matmul" and order[-1:] == [len(self.shape) - 1]
        is_reshaped = keeps_rows and any(node.kind == "reshape" for node in subject.readers.get(self.outputs[0], ()))
        is_transposed = order != sorted(order) and (is_reshaped or self.outputs[0] in subject.outputs)
        self.is_contiguous = is_transposed or any(reading and reading.is_contiguous for reading in readings)

    @property
    def steps(self) -> list[str]:
        return [step.name for step in self._call.steps]

    def request(self, specs: Mapping[Value, Spec], result_type: str) -> Request:
        def spec_of(leaf: Any) -> Any:
            if type(leaf) is Value:
                return specs[leaf]
            if type(leaf) is Operand:
                return leaf.spec(specs[leaf.value], len(self.shape))
            if type(leaf) is Spread:
                small = spec_of(leaf.operand)
                return trusted_spec(self.shape, small.dtype, small.strides, aligned=small._aligned)
            return example_of(leaf)

        return request_of(self._head.primitive, self._call.with_each(spec_of), self._head.options, result_type)

    def in_anchors_axes(self, result: Spec) -> Spec:
        """The memory of the group's result, as the primitive indexes it."""
        spec = Operand(self.outputs[0], self.frame).spec(result, len(self.shape))
        return trusted_spec(self.shape, spec.dtype, spec.strides, aligned=spec._aligned)

    def in_results_axes(self, spec: Spec) -> Spec:
        if self.outputs[0].shape == self.shape and all(axis in (i, None) for i, axis in enumerate(self.frame)):
            return spec
        strides = [spec.dtype.itemsize if axis is None else spec.strides[axis] for axis in self.frame]
        return trusted_spec(self.outputs[0].shape, spec.dtype, strides)


def _with_post_ops(group: Group, subject: Subject) -> tuple[_Head, Call]:
    anchor, expression = group.anchor, Expression(group, subject)
    if anchor.is_primitive:
        head = _Head(anchor.function, anchor.kwargs["options"], anchor.args, expression.start)
    else:
        head = _head(expression, group.pattern, {axis for axis in group.frames[anchor] if axis is not None})
    terms = [term for term in expression.terms if term not in head.covered]
    axis = 0 if len(anchor.result.shape) == 1 else None
    steps = [step._replace(axis=axis) for step in chain(head.result, terms, SAVE_SLOTS)]
    if group.nodes[-1].result in subject.readers:  # a later partition may truncate or compare the result
        steps = [step._replace(option="exact") if step.name == "div" else step for step in steps]
    return head, head.call._replace(steps=(*head.call.steps, *steps))


def _value_of(array: Any) -> Value:
    array = array.operand if type(array) is Spread else array
    value: Value = array.value if type(array) is Operand else array
    return value


def _head(expression: Expression, pattern: str | None, axes: set[int]) -> _Head:
    """The primitive to start NumPy's operations with. `axes` are those that its sources must span."""
    terms = expression.terms
    if pattern == WEIGHTED_SUM and (head := _sum(terms, axes)):
        return head
    args = terms[0].args if terms else (expression.result,)
    operands = [arg for arg in args if type(arg) is Operand]
    if terms and operands and set().union(*(operand.spanned for operand in operands)) == axes:
        first = terms[0]
        # With a number, a post-op is as quick; but only `binary` computes in an integer's own type.
        if first.name in elementwise.OPERATIONS and (len(operands) == 2 or len(terms) == 1):
            return _Head(elementwise.BINARY, (first.name, None, None), Call(args, (), ()), first, (first,))
        if first.name == "select":
            call = Call((args[1], args[0], args[2]), (), ())
            return _Head(elementwise.SELECT, (None, None), call, first, (first,))
    operands += [arg for term in terms for arg in term.args if type(arg) is Operand]
    source = next((operand for operand in operands if operand.spanned == axes), operands[0])
    return _Head(elementwise.ELTWISE, (None, None, None), Call((Spread(source),), (), ()), source)


def _negated(factor: Any) -> Any:
    return factor.negated if type(factor) is Parameter else -factor


def _sum(terms: list[Term], axes: set[int]) -> _Head | None:
    """The first sum of multiples of whole arrays, taken as far as it goes in the order that it was written."""
    uses = Counter(arg for term in terms for arg in term.args if type(arg) is Term)

    def summand(x: Any, is_subtracted: bool) -> tuple[Operand, Any] | None:
        factor = 1.0
        if type(x) is Term and x.name == "mul" and uses[x] == 1:
            x, factor = x.args if type(x.args[0]) is Operand else x.args[::-1]
        if type(x) is not Operand or x.spanned != axes or not is_float(factor):
            return None
        return x, _negated(factor) if is_subtracted else factor

    total: Term | None = None
    summands: list[tuple[Operand, Any]] = []
    covered: list[Term] = []
    for term in terms:
        if term.name not in ("add", "sub") or (total and (total not in term.args or uses[total] > 1)):
            continue
        a, b = term.args[::-1] if term.name == "add" and term.args[1] is total else term.args
        starts_at_zero = type(a) is float and a == 0  # as Python's sum does
        found = [] if total or starts_at_zero else [summand(a, is_subtracted=False)]
        found.append(summand(b, is_subtracted=term.name == "sub"))
        if all(found):
            summands += filter(None, found)
            covered += [term, *(arg for arg in (a, b) if type(arg) is Term)]
            total = term
    if total is None:
        return None
    call = Call(tuple(Spread(array) for array, _ in summands), tuple(scale for _, scale in summands), ())
    return _Head(elementwise.WEIGHTED_SUM, (None, None, None), call, total, tuple(covered))
