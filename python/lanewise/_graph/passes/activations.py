"""Recognises SiLU, hard swish and GELU where they are spelled out. Each is x times a gate that depends on x."""

import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node, RecordedOp, Value
from lanewise._graph.passes.formulas import call_of, formula_of, with_replacements
from lanewise._primitives.elementwise.calls import ELTWISE

Polynomial = list[float]  # from the lowest power

_DEEPEST = 6  # operations between x and the function of its gate
_CUBIC = math.sqrt(2 / math.pi)


class _Gate(NamedTuple):
    """x * (function(polynomial(x)) + offset) is `factor` times the activation."""

    function: str
    polynomial: Polynomial
    offset: float
    factor: float
    activation: RecordedOp


_GATES = (
    _Gate("sigmoid", [0, 1], 0, 1, RecordedOp("silu", None, None, ())),
    _Gate("unit_clip", [0.5, 1 / 6], 0, 1, RecordedOp("hard_swish", None, None, ())),
    _Gate("erf", [0, math.sqrt(0.5)], 1, 2, RecordedOp("gelu", None, "none", ())),
    _Gate("tanh", [0, _CUBIC, 0, 0.044715 * _CUBIC], 1, 2, RecordedOp("gelu", None, "tanh", ())),
)


def recognise_activations(graph: Dataflow) -> Dataflow:
    return with_replacements(graph, _replacement)


def _replacement(node: Node) -> Node | None:
    """For the node that completes an activation, with any last factor that it needs."""
    if node.kind != "elementwise" or node.name not in ("multiply", "divide"):
        return None
    tolerance = 2e-6 if node.result.type == "float32" else 2e-3  # of the constants, which were rounded
    for product, outer in _multiples(node.result):
        match formula_of(product):
            case "mul", Value() as a, Value() as b:
                for x, gate, factor in (*_gated(a, b, tolerance), *_gated(b, a, tolerance)):
                    if math.isclose(outer * factor, 1, rel_tol=tolerance):
                        return call_of(ELTWISE, (None, None, None), x, [gate.activation])
    return None


def _multiples(value: Value) -> Iterator[tuple[Value, float]]:
    """Each value that it is a multiple of, with the factor: itself, and what a number scaled."""
    yield value, 1
    match formula_of(value):
        case ("mul", Value() as x, float() as factor) | ("mul", float() as factor, Value() as x):
            yield x, factor
        case "div", Value() as x, float() as divisor if divisor:
            yield x, 1 / divisor


def _gated(linear: Value, gating: Value, tolerance: float) -> Iterator[tuple[Value, _Gate, float]]:
    """If the product of the two is a multiple of an activation of x: x, its gate and the factor."""
    for shifted, gate_factor in _multiples(gating):
        inner, offset = _without_offset(shifted)
        function, argument, scale, shift, height = _function_of(inner)
        for gate in _GATES:
            if (gate.function, gate.offset) != (function, offset):
                continue
            for x, factor in _multiples(linear):
                found = _polynomial(argument, x, _DEEPEST)
                if found and _are_close(_sum([shift], _product([scale], found)), gate.polynomial, tolerance):
                    yield x, gate, factor * gate_factor * height * gate.factor


def _without_offset(value: Value) -> tuple[Value, float]:
    match formula_of(value):
        case ("add", Value() as x, float() as offset) | ("add", float() as offset, Value() as x):
            return x, offset
    return value, 0


def _function_of(value: Value) -> tuple[str, Any, float, float, float]:
    """It is height * function(argument * scale + shift): the function's name, argument, scale, shift and height."""
    match formula_of(value):
        case ("sigmoid" | "erf" | "tanh") as name, argument:
            return name, argument, 1, 0, 1
        case "hard_sigmoid", argument, float() as alpha, float() as beta:
            return "unit_clip", argument, alpha, beta, 1
        case "min", raised, float() as high if high > 0:
            match formula_of(raised):
                case "max", argument, 0:
                    return "unit_clip", argument, 1 / high, 0, high
    return "", None, 0, 0, 0


def _polynomial(value: Any, x: Value, depth: int) -> Polynomial | None:
    """The value in powers of x."""
    if type(value) is float:
        return [value]
    if value is x:
        return [0, 1]
    name, *args = formula_of(value)
    if not depth or name not in ("add", "mul", "div", "pow"):
        return None
    a, b = (_polynomial(arg, x, depth - 1) for arg in args)
    if not (a and b):
        return None
    if name == "div":
        return _product(a, [1 / b[0]]) if len(b) == 1 and b[0] else None
    if name == "pow":
        return _product(_product(a, a), a) if b == [3] and len(a) == 2 else None
    return _sum(a, b) if name == "add" else _product(a, b)


def _sum(a: Polynomial, b: Polynomial) -> Polynomial:
    return [first + second for first, second in zip_longest(a, b, fillvalue=0)]


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    total: Polynomial = []
    for power, coefficient in enumerate(a):
        total = _sum(total, [0.0] * power + [coefficient * each for each in b])
    return total


def _are_close(a: Polynomial, b: Polynomial, tolerance: float) -> bool:
    return all(math.isclose(first, second, rel_tol=tolerance) for first, second in zip_longest(a, b, fillvalue=0))
