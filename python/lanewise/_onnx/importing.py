"""A checked model as a graph. Each of its nodes stays whole until enough is known of its inputs to expand it."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.constant import Constant
from lanewise._core.limits import MAX_RANK
from lanewise._core.types import DType, numpy_dtype
from lanewise._graph.dataflow import Dataflow, folding_budget
from lanewise._graph.nodes import OPEN_SHAPE, Node, Value, size_in_bytes
from lanewise._graph.recorder import Recorder
from lanewise._graph.trees import listed
from lanewise._onnx.operator import Attributes, Operator
from lanewise._onnx.reading import Checked
from lanewise._trace.traced import Traced


def hold_as_constants(initializers: dict[str, Any]) -> None:
    """In place and without a copy, so that packing a weight frees its plain values."""
    constants = {id(array): Constant(array) for array in initializers.values()}
    initializers.update({name: constants[id(array)] for name, array in initializers.items()})


def imported(model: Checked, inputs: Collection[str], precision: str) -> Dataflow:
    """With these inputs, of open shapes. An initializer that is not among them is a constant."""
    recorder = Recorder()
    values = {name: recorder.capture(constant) for name, constant in model.initializers.items()}
    budget = folding_budget(map(size_in_bytes, set(values.values())))
    for name in inputs:
        type_, shape = model.inputs[name]
        values[name] = recorder.input(OPEN_SHAPE, numpy_dtype(type_))
        values[name].last_lengths = tuple(length if type(length) is int else None for length in shape or ())
    for each in model.nodes:
        args = tuple(values[name] if name else None for name in each.inputs)
        types = each.operator.result_types([arg.type if arg else None for arg in args], each.attributes)
        dtypes = [numpy_dtype(str(type_)) for type_ in types[: len(each.outputs)]]
        attributes = each.attributes | ({"precision": precision} if "precision" in each.operator.takes else {})
        expansion = _Expansion(each.operator, attributes, dtypes)
        node = Node("operator", each.written.op_type, expansion, args, {}, label=each.label)
        values.update(zip(each.outputs, recorder.add(node)))
    outputs = [values[name] for name in model.outputs]
    return Dataflow(recorder.inputs, recorder.nodes, outputs, budget, may_return_views=False)


class _Expansion(NamedTuple):
    """The function of an operator's node."""

    operator: Operator
    attributes: Attributes
    dtypes: Sequence[DType]  # of its results

    def can_expand(self, inputs: Sequence[Value | None]) -> bool:
        operator = self.operator
        open_inputs = {position: value for position, value in enumerate(inputs) if value and value.is_open}
        if not all(i in operator.any_shape and value.type in operator.open_types for i, value in open_inputs.items()):
            return False
        known = (
            value.elements() for i, value in enumerate(inputs) if i in operator.known and value and value.is_constant
        )
        return not (open_inputs and operator.needs_shapes(self.attributes, *known))

    def expand(self, recorder: Recorder, inputs: Sequence[Value | None]) -> list[Value]:
        """Records the calls that it stands for, and returns its results."""
        start, attributes = len(recorder.nodes), dict(self.attributes)
        if "traced" in self.operator.takes:
            attributes["traced"] = lambda array: Traced(recorder, recorder.capture(array))
        with np.errstate(all="ignore"):
            results = self.operator.run(*self._arguments(recorder, inputs), **attributes)
        values = [x._latest if type(x) is Traced else recorder.capture(np.asarray(x)) for x in listed(results)]
        for value in (*values, *(value for node in recorder.nodes[start:] for value in node.inputs)):
            if type(value.array) is np.ndarray:  # nothing else holds what an operator made
                value.array = Constant(np.asarray(value.array, order="C"))
        return values

    def _arguments(self, recorder: Recorder, inputs: Sequence[Value | None]) -> list[Any]:
        """Constants are traced too, so that all work on them goes through nodes, and with that through the budget.

        The exceptions are shapes and what decides them, and single numbers, by which an operator may choose a kernel.
        """
        if self.operator.computes_shapes and _are_shapes(inputs):
            return [value and value.elements() for value in inputs]
        known = self.operator.known
        if late := [i for i, value in enumerate(inputs) if i in known and value and not value.is_constant]:
            raise ValueError(f"its input {late[0]} decides a shape, and is too large to compute before the run")
        numbers = {i for i, value in enumerate(inputs) if value and value.is_constant and {*value.shape} <= {1}}
        if all(i in numbers or i in known for i, value in enumerate(inputs) if value):
            numbers.discard(0)
        return [
            value and (value.elements() if i in known or i in numbers else Traced(recorder, value))
            for i, value in enumerate(inputs)
        ]


def _are_shapes(inputs: Sequence[Value | None]) -> bool:
    """Or constants as small."""
    count = 0
    for value in filter(None, inputs):
        if not value.is_constant or len(value.shape) > 1:
            return False
        count += sum(value.shape)
    return count <= 2 * MAX_RANK
