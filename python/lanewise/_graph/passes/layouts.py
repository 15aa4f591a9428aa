"""Chooses where the axes of results lie in memory. A layout is only strides, so no node is added or changed.

A convolution writes channels last, however its source lies. Pooling, resizing and element-wise kernels keep the order
that they read, so that layout spreads by itself. It is kept from the caller.
"""

from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Value, owner_of
from lanewise._graph.products import result_layout


def assign_layouts(graph: Dataflow) -> Dataflow:
    affected: set[Value] = set()
    for node in graph.nodes:
        layout = result_layout(node)
        if layout and not layout.block:
            node.order = tuple(layout.axes.index(axis) for axis in "ndhwc" if axis in layout.axes)
        if (node.order and node.order != tuple(sorted(node.order))) or not affected.isdisjoint(node.inputs):
            affected.update(node.outputs)
    for value in affected.intersection(map(owner_of, graph.outputs)):
        value.prefers_c_order = True
    return graph
