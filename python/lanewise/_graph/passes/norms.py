"""Recognises normalisations where they are spelled out. Their scales and shifts then follow as post-ops."""

import math
from typing import Any

import numpy as np

from lanewise._core.layout import CHANNELS_FIRST
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node, Value
from lanewise._graph.passes.formulas import call_of, formula_of, with_replacements
from lanewise._primitives.rows.calls import GROUP_NORM, LAYER_NORM, REDUCE, RMS_NORM


def recognise_layer_norms(graph: Dataflow) -> Dataflow:
    return with_replacements(graph, _layer_norm)


def _layer_norm(node: Node) -> Node | None:
    """For x / sqrt(mean(x ** 2) + epsilon), where x may be a difference from its own mean."""
    if node.kind != "elementwise" or node.name not in ("multiply", "divide"):
        return None
    x, radicand = _over_root(node.result)
    match formula_of(radicand):
        case ("add", variance, float() as epsilon) | ("add", float() as epsilon, variance) if 0 <= epsilon < math.inf:
            squares, axes = _mean_of(variance)
        case _:
            return None
    if type(x) is not Value or not _is_square_of(squares, x):
        return None
    match formula_of(x):
        case "sub", source, mean if _mean_of(mean) == (source, axes):
            return call_of(LAYER_NORM, (axes, epsilon), source)
    return call_of(RMS_NORM, (axes, epsilon), x)


def _over_root(value: Value) -> tuple[Any, Any]:
    """a and b, if it is a / sqrt(b)."""
    match formula_of(value):
        case "div", a, root:
            return a, _under_root(root)
        case "mul", first, second:
            for a, inverse in (first, second), (second, first):
                match formula_of(inverse):
                    case ("reciprocal", root) | ("div", 1, root):
                        return a, _under_root(root)
                    case "pow", b, -0.5:
                        return a, b
    return None, None


def _under_root(value: Any) -> Any:
    match formula_of(value):
        case ("sqrt", x) | ("pow", x, 0.5):
            return x
    return None


def _is_square_of(square: Any, x: Value) -> bool:
    """Exporters may compute the same difference twice."""

    def is_x(value: Any) -> bool:
        return value is x or (formula_of(x)[0] == "sub" and formula_of(value) == formula_of(x))

    match formula_of(square):
        case ("square", base) | ("pow", base, 2):
            return is_x(base)
        case "mul", a, b:
            return is_x(a) and is_x(b)
    return False


def _mean_of(value: Any) -> tuple[Any, Any]:
    """The source and the axes of a mean that keeps them."""
    node = value.node if type(value) is Value else None
    if node is None or node.function is not REDUCE or node.args.steps:
        return None, None
    (source,), (name, axes, keepdims) = node.args.sources, node.kwargs["options"]
    return (source, axes) if name == "mean" and keepdims and source.dtype == value.dtype else (None, None)


def recognise_group_norms(graph: Dataflow) -> Dataflow:
    return with_replacements(graph, _group_norm)


def _group_norm(node: Node) -> Node | None:
    """torch exports one as an instance norm between two reshapes, the first of which would copy channels-last data."""
    norm = node.inputs[0].node if node.name == "reshape" else None
    if norm is None or norm.function is not GROUP_NORM or norm.args.steps or norm.kwargs["dtype"]:
        return None
    (rows, *parameters), (groups, layout, _, epsilon) = norm.args.sources, norm.kwargs["options"]
    if rows.node is None or rows.node.name != "reshape" or layout != "ncw" or groups != rows.shape[1]:
        return None
    x = rows.node.inputs[0]
    if x.shape != node.result.shape or len(x.shape) not in CHANNELS_FIRST or x.shape[0] != rows.shape[0]:
        return None
    if x.shape[1] % groups or not all(map(_is_all, parameters, (1, 0))):
        return None
    return call_of(GROUP_NORM, (groups, CHANNELS_FIRST[len(x.shape)], None, epsilon), x)


def _is_all(parameter: Any, number: float) -> bool:
    if type(parameter) is not Value:
        return bool(parameter == number)
    return parameter.is_constant and bool(np.all(parameter.elements() == number))
