"""Folds the scales and shifts of channels that follow a product, as a batch norm does, into its weights and bias."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lanewise._core.constant import Constant
from lanewise._core.types import Array
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node, Value, size_in_bytes
from lanewise._graph.products import Channels, channels_of
from lanewise._primitives.elementwise.calls import ELTWISE

_ARITHMETIC = {np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "div"}


def fold_scales(graph: Dataflow) -> Dataflow:
    readers, outputs = graph.readers(), set(graph.outputs)
    sole_readers = {value: nodes[0] for value, nodes in readers.items() if len(nodes) == 1 and value not in outputs}
    budget, absorbed = graph.budget, set()
    for node in graph.nodes:
        channels = channels_of(node)
        if channels is None or node.args.steps or node.result.type != "float32":
            continue
        x, weights, *bias = node.args.sources
        if not all(type(value) is Value and value.is_constant for value in (weights, *bias)):
            continue
        if bias and bias[0].shape != (channels.length,):
            continue
        followers, scale, shift = _followers(node, channels, sole_readers)
        if not followers:
            continue
        scales = bool((scale != 1).any())
        size = 4 * channels.length + (size_in_bytes(weights) if scales else 0)
        if size > budget or (scales and weights.type != "float32"):
            continue
        budget -= size
        with np.errstate(all="ignore"):
            made = [(shift + scale * bias[0].elements() if bias else shift).astype(np.float32)]
            if scales:
                made.append(channels.scaled(weights.elements(), scale.astype(np.float32)))
        if not all(np.isfinite(array).all() for array in made):  # within a sum, infinities would make NaN
            continue
        sources = x, _constant(made[1]) if scales else weights, _constant(made[0])
        node.set_arguments(node.args._replace(sources=sources), node.kwargs)
        node.outputs = followers[-1].outputs
        node.result.node = node
        absorbed.update(followers)
    return graph._replace(nodes=[node for node in graph.nodes if node not in absorbed], budget=budget)


def _constant(array: Array) -> Value:
    return Value(array.shape, array.dtype, array=Constant(array))


@np.errstate(all="ignore")
def _followers(node: Node, channels: Channels, sole_readers: Mapping[Value, Node]) -> tuple[list[Node], Array, Array]:
    """The nodes after a product that together compute `result * scale + shift`, and those two."""
    followers: list[Node] = []
    if node.result not in sole_readers:
        return followers, np.ones(0), np.zeros(0)
    result, scale, shift = node.result, np.ones(channels.length), np.zeros(channels.length)
    while (reader := sole_readers.get(result)) and reader.result.type == "float32":
        steps = [(name, _per_channel(operand, axis, channels)) for name, operand, axis in _steps(reader, result)]
        if not steps or any(operand is None for _, operand in steps):
            break
        for name, operand in steps:
            if name in ("add", "sub"):
                shift = shift + operand if name == "add" else shift - operand
            else:
                scale, shift = (
                    (scale * operand, shift * operand) if name == "mul" else (scale / operand, shift / operand)
                )
        followers.append(reader)
        result = reader.result
    return followers, scale, shift


def _steps(node: Node, x: Value) -> list[tuple[str, Any, Any]]:
    """If the node is only arithmetic on x: each operation, with its operand and the axis that this lies along."""
    if node.function is ELTWISE and node.args.sources[0] is x and not any(node.kwargs["options"]):
        if all(step.name in _ARITHMETIC.values() for step in node.args.steps):
            return [(step.name, step.operands[0], step.axis) for step in node.args.steps]
    elif node.kind == "elementwise" and node.function in _ARITHMETIC and not node.kwargs:
        name, (a, b) = _ARITHMETIC[node.function], node.args
        if a is x or name in ("add", "mul"):
            return [(name, b if a is x else a, None)]
    return []


def _per_channel(operand: Any, axis: Any, channels: Channels) -> Any:
    """A constant as one number, or one for each channel. None if it varies along another axis, or adds one."""
    if type(operand) is not Value:
        return float(operand) if isinstance(operand, int | float | np.floating | np.integer) else None
    if not operand.is_constant or len(operand.shape) > channels.least_rank:
        return None
    long_axes = [index - len(operand.shape) for index, length in enumerate(operand.shape) if length != 1]
    if long_axes and axis is not None:
        if type(axis) is not int or len(operand.shape) != 1 or (axis >= 0 and channels.rank is None):
            return None
        long_axes = [axis if axis < 0 else axis - channels.least_rank]
    if long_axes and (long_axes != [channels.axis] or channels.length not in operand.shape):
        return None
    return operand.elements().astype(np.float64).ravel()
