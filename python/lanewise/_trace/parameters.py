"""Parts a traced graph into its structure and its constants, so that a program compiled for one serves the next.

The structure holds every node and its reading. Whatever a number decides, such as a type, a shape, or whether a cast
can overflow, has been decided by then and shows in one of the two. The rest of the compiler sees only a `Parameter`.
"""

import operator
from collections.abc import Sequence
from typing import Any

from lanewise._core.arguments import hashable
from lanewise._core.constant import Constant
from lanewise._core.spec import number_of
from lanewise._graph.keys import constant_key, tree_key
from lanewise._graph.matcher import Subject
from lanewise._graph.nodes import Call, Node, Parameter, Value
from lanewise._graph.partitioned import Constants
from lanewise._graph.terms import Along, Reading, Term
from lanewise._graph.trees import mapped

_SPECIAL_NUMBERS = (0, 1, -1)  # these choose kernels, as 0 makes a maximum a relu


def separate(subject: Subject, inputs: Sequence[Value], outputs: Sequence[Value]) -> tuple[Any, Constants]:
    """Takes the constants out of the subject. Graphs with equal structures list theirs in the same order."""
    separator = _Separator(inputs)
    nodes = []
    for node in subject.nodes:
        separator.take_arguments(node)
        subject.readings[node] = reading = separator.take_reading(subject.readings[node])
        nodes.append(separator.node_key(node, reading))
    types = tuple([(value.shape, value.dtype) for value in inputs])
    return (types, tuple(nodes), tuple(map(separator.key, outputs))), separator.constants


class _Separator:
    def __init__(self, inputs: Sequence[Value]) -> None:
        self.constants: dict[Value | Parameter, Any] = {}
        # What stands for each value and parameter in the structure. Terms are numbered too, as they may be shared.
        self._keys: dict[Any, Any] = {value: index for index, value in enumerate(inputs)}
        self._terms: set[Term] = set()

    # Replacing.

    def take_arguments(self, node: Node) -> None:
        if node.is_primitive:
            sources, constants, steps = node.args
            steps = [step._replace(operands=self._numbers(step.operands)) for step in steps]
            node.args = Call(self._numbers(sources), self._numbers(constants), tuple(steps))
        elif node.kind == "elementwise":
            node.args = tuple([arg if _is_special(arg) else self._any(arg) for arg in node.args])
        elif node.kind == "general":
            node.args, node.kwargs = mapped((node.args, node.kwargs), self._any)
        elif node.function is operator.getitem:
            source, index = node.args
            steps = tuple([part.step if type(part) is slice else type(part) for part in index])
            node.args = source, self._parameter(index, steps, Parameter(index))  # where it starts changes no strides

    def take_reading(self, reading: Reading | str) -> Reading | str:
        return reading if isinstance(reading, str) else Reading(self._in_term(reading.term), *reading[1:])

    def _in_term(self, x: Any, *, is_factor: bool = False) -> Any:
        if type(x) is not Term:
            return self._number(x, is_factor=is_factor)
        if x not in self._terms:
            self._terms.add(x)
            x.args = tuple([self._in_term(arg, is_factor=x.name == "mul") for arg in x.args])
        return x

    def _numbers(self, operands: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(map(self._number, operands))

    def _number(self, x: Any, *, is_factor: bool = False) -> Any:
        """A kernel's operand, of which the kernel knows what it knows in a plain call."""
        if type(x) not in (int, float) or x in _SPECIAL_NUMBERS:
            return x
        parameter = self._parameter(x, number_of(x), Parameter(x))
        if is_factor:  # a sum may subtract the product
            parameter.negated = self._number(-x)
        return parameter

    def _any(self, x: Any) -> Any:
        """An argument that only NumPy reads."""
        return x if type(x) is Value else self._parameter(x, None, Parameter())

    def _parameter(self, given: Any, known: Any, parameter: Parameter) -> Parameter:
        self.constants[parameter] = given
        self._keys[parameter] = (Parameter, known)
        return parameter

    # Describing.

    def node_key(self, node: Node, reading: Reading | str) -> Any:
        arguments = tree_key(node.args, self.key), tree_key(node.kwargs, self.key)
        meaning = reading if isinstance(reading, str) else (self._term_key(reading.term), *reading[1:])
        for value in node.outputs:
            self._keys[value] = len(self._keys)
        results = tuple([(value.shape, value.dtype) for value in node.outputs])
        return node.kind, node.name, node.function, node.axes, arguments, results, meaning

    def _term_key(self, x: Any) -> Any:
        if type(x) is Along:
            return Along, self.key(x.value), x.axis
        if type(x) is not Term or x in self._keys:
            return self.key(x)
        self._keys[x] = len(self._keys)
        return x.name, tree_key(x.option, self.key), *map(self._term_key, x.args)

    def key(self, leaf: Any) -> Any:
        if type(leaf) not in (Value, Parameter, Term):
            return constant_key(leaf) or (type(leaf), hashable(leaf))
        if leaf in self._keys:
            return self._keys[leaf]
        array = self.constants[leaf] = leaf.array  # a captured array, met for the first time
        leaf.array, self._keys[leaf] = None, len(self._keys)
        return array._signature if type(array) is Constant else (type(array), array.shape, array.dtype, array.strides)


def _is_special(x: Any) -> bool:
    return type(x) in (int, float) and x in _SPECIAL_NUMBERS
