"""Merges each transpose of a transpose into one, and bypasses those that move nothing."""

import numpy as np

from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node, Value
from lanewise._graph.open_shapes import rank_of


def cancel_transposes(graph: Dataflow) -> Dataflow:
    bypassed: dict[Value, Value] = {}
    for node in graph.nodes:
        if not bypassed.keys().isdisjoint(node.inputs):
            node.set_arguments(*node.arguments(lambda value: bypassed.get(value, value)))
        if (order := _order(node)) is None:
            continue
        source = node.inputs[0]
        if source.node and (first := _order(source.node)) and len(first) == len(order):
            source, order = source.node.inputs[0], tuple(first[axis] for axis in order)
            node.set_arguments((source, order), {})
        # Where the source's rank is still open, the transpose is what will check it.
        if order == tuple(range(len(order))) and rank_of(source) == len(order):
            bypassed[node.result] = source
    return graph


def _order(node: Node) -> tuple[int, ...] | None:
    """Of a transpose that names each axis once."""
    if node.function is not np.transpose or len(node.args) != 2 or type(node.args[1]) is not tuple:
        return None
    order = node.args[1]
    return order if sorted(order) == list(range(len(order))) else None
