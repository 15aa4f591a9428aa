"""Folds the scales and shifts of channels beside a product, such as a batch norm's, into its weights and bias."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.constant import Constant
from lanewise._core.types import Array
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node, Value, size_in_bytes
from lanewise._graph.products import Channels, channels_of, pads_nothing, source_channels_of
from lanewise._primitives.elementwise.calls import ELTWISE
from lanewise._primitives.product.convolution import CONV, Options

_ARITHMETIC = {np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "div"}
_LARGEST_OFFSET = 256  # of a source whose shift is folded, as of pixels. Beyond it the sums would cancel to noise.


class _Affine(NamedTuple):
    """x * scale + shift, and the nodes that compute it. Each of the two is one number, or one for each channel."""

    scale: Any = np.ones(1)
    shift: Any = np.zeros(1)
    nodes: tuple[Node, ...] = ()

    def then(self, other: "_Affine") -> "_Affine":
        return _Affine(self.scale * other.scale, self.shift * other.scale + other.shift, self.nodes + other.nodes)


@np.errstate(all="ignore")
def fold_scales(graph: Dataflow) -> Dataflow:
    sole_readers, budget, absorbed = graph.sole_readers(), graph.budget, set[Node]()
    for node in graph.nodes:
        channels = channels_of(node)
        if channels is None or not _has_constant_weights(node, channels):
            continue
        weights = node.args.sources[1]
        x, before = _preceding(node, sole_readers, absorbed)
        after = _following(node.result, channels, sole_readers)
        scales = bool(before.nodes) or bool((after.scale != 1).any())
        size = 4 * channels.length + (size_in_bytes(weights) if scales else 0)
        if not (before.nodes or after.nodes) or size > budget or (scales and weights.type != "float32"):
            continue
        folded = _folded(node, channels, before, after, scales=scales)
        if not all(np.isfinite(array).all() for array in folded):  # within a sum, infinities would make NaN
            continue
        budget -= size
        sources = x, _constant(folded[1]) if scales else weights, _constant(folded[0])
        node.set_arguments(node.args._replace(sources=sources), node.kwargs)
        node.absorbed_labels = (*node.absorbed_labels, *(each.label for each in before.nodes))
        for follower in after.nodes:
            node.absorb(follower)
        absorbed.update(before.nodes, after.nodes)
    return graph._replace(nodes=[node for node in graph.nodes if node not in absorbed], budget=budget)


def _has_constant_weights(node: Node, channels: Channels) -> bool:
    _, weights, *bias = node.args.sources
    if node.args.steps or node.result.type != "float32":
        return False
    are_constant = all(type(value) is Value and value.is_constant for value in (weights, *bias))
    return are_constant and all(value.shape == (channels.length,) for value in bias)


def _folded(node: Node, channels: Channels, before: _Affine, after: _Affine, *, scales: bool) -> list[Array]:
    """The new bias and, if it `scales`, the new weights."""
    _, weights, *given = node.args.sources
    bias = given[0].elements() if given else np.zeros(channels.length)
    values: Any = weights.elements() if scales else None
    if before.nodes:
        groups = int(Options(*node.kwargs["options"]).groups)
        filters = values.reshape(groups, len(values) // groups, values.shape[1], -1)
        scale, shift = (np.broadcast_to(each, groups * values.shape[1]).reshape(groups, 1, -1) for each in before[:2])
        bias = bias + (filters.sum(-1, np.float64) * shift).sum(-1).ravel()
        values = (filters * scale[..., None].astype(np.float32)).reshape(values.shape)
    factors = np.broadcast_to(after.scale, channels.length).astype(np.float32)
    return [
        (bias * after.scale + after.shift).astype(np.float32),
        *([channels.scaled(values, factors)] if scales else []),
    ]


def _constant(array: Array) -> Value:
    return Value(array.shape, array.dtype, array=Constant(array))


def _following(value: Value, channels: Channels, sole_readers: Mapping[Value, Node]) -> _Affine:
    total = _Affine()
    while (reader := sole_readers.get(value)) and (affine := _affine_of(reader, value, channels)):
        total, value = total.then(affine), reader.result
    return total


def _preceding(conv: Node, sole_readers: Mapping[Value, Node], absorbed: set[Node]) -> tuple[Value, _Affine]:
    """What a convolution could read in the place of its source, and what lies between. Padding is never shifted."""
    (x, weights, *_), total = conv.args.sources, _Affine()
    if conv.function is not CONV or weights.type != "float32" or 0 in weights.shape:
        return x, total
    channels = source_channels_of(conv)
    while channels and x in sole_readers and x.node and x.node not in absorbed:
        source = next((value for value in x.node.inputs if not value.is_constant), None)
        affine = source and _keeps_shape(x.node, source) and _affine_of(x.node, source, channels)
        if not affine:
            break
        joined = affine.then(total)
        if np.any(np.abs(joined.shift) > np.abs(joined.scale) * _LARGEST_OFFSET * pads_nothing(conv)):
            break
        x, total = source, joined
    return x, total


def _keeps_shape(node: Node, source: Value) -> bool:
    """For certain. An operand could add axes, or spread one channel over several."""
    lengths = source.known_lengths
    return node.is_primitive or all(
        len(value.shape) <= len(lengths) and all(a in (1, b) for a, b in zip(value.shape[::-1], lengths[::-1]))
        for value in node.inputs
        if value is not source
    )


def _affine_of(node: Node, x: Value, channels: Channels) -> _Affine | None:
    """If the node only scales and shifts the channels of x, in float32."""
    steps = [(name, _per_channel(operand, axis, channels)) for name, operand, axis in _steps(node, x)]
    if not steps or any(operand is None for _, operand in steps) or not x.type == node.result.type == "float32":
        return None
    total = _Affine(nodes=(node,))
    for name, operand in steps:
        if name in ("add", "sub"):
            total = total.then(_Affine(shift=operand if name == "add" else -operand))
        else:
            total = total.then(_Affine(scale=operand if name == "mul" else np.divide(1, operand)))
    return total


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
