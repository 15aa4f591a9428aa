"""Chooses where the axes of results lie in memory. A layout is only strides, so no node is added or changed.

A convolution writes channels last, however its source lies. Most other kernels keep the order that they read, so that
layout spreads by itself. Concatenations and the copies of reshapes are told of it. It is kept from the caller.
"""

import math

from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node, Value, owner_of
from lanewise._graph.open_shapes import result_layout
from lanewise._graph.products import source_channels_of
from lanewise._primitives.product.convolution import CONV
from lanewise._primitives.product.matmul import MATMUL


def assign_layouts(graph: Dataflow) -> Dataflow:
    affected: set[Value] = set()
    for node in graph.nodes:
        layout = result_layout(node)
        if layout and not layout.block:
            node.order = tuple(layout.axes.index(axis) for axis in "ndhwc" if axis in layout.axes)
            node.result.innermost = node.order[-1]
            if node.order != tuple(sorted(node.order)):
                affected.add(node.result)
        if not affected.isdisjoint(node.inputs):
            affected.update(node.outputs)
            if not layout:
                node.result.innermost = _innermost(node)
    _channels_last_before_convolutions(graph)
    for value in affected.intersection(map(owner_of, graph.outputs)):
        value.prefers_c_order = True
    return graph


def _channels_last_before_convolutions(graph: Dataflow) -> None:
    """Tells the concatenations that no convolution comes before, as at the end of a transformer."""
    for node in graph.nodes:
        if node.function is CONV and (channels := source_channels_of(node)):
            source = node.args.sources[0]
            if source.node and source.node.kind == "concatenation" and source.innermost is None:
                source.innermost = len(source.shape) + channels.axis


def _innermost(node: Node) -> int | None:
    """The axis of its result that runs along the innermost one of its largest source, if any does."""
    sources = [value for value in node.inputs if value.innermost is not None]
    if not sources or node.kind == "general" or node.function is MATMUL:
        return None
    source, shape = max(sources, key=lambda value: math.prod(value.shape)), node.result.shape
    assert source.innermost is not None
    if node.axes is not None:
        return node.axes.index(source.innermost) if source.innermost in node.axes else None
    if node.kind == "reshape":
        step = math.prod(source.shape[source.innermost + 1 :])
        return next((axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= step), None)
    return source.innermost if len(shape) == len(source.shape) else None
