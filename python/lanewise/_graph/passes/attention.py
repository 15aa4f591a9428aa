"""Keeps the scores of attention in float32. They are large, and softmax makes their absolute error a relative one."""

from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node
from lanewise._primitives.product.matmul import MATMUL
from lanewise._primitives.product.problem import WEIGHTS

_MOST_STEPS = 8  # between the product and the softmax: scales, masks and reshapes


def widen_attention(graph: Dataflow) -> Dataflow:
    for node in graph.nodes:
        for scores in _products_before(node) if node.name in ("softmax", "log_softmax") else ():
            if not scores.args.sources[WEIGHTS].is_constant:
                scores.kwargs = scores.kwargs | {"options": ("float32",)}
    return graph


def _products_before(softmax: Node) -> list[Node]:
    found, nodes = [], {softmax}
    for _ in range(_MOST_STEPS):
        nodes = {value.node for node in nodes for value in node.inputs if value.node}
        found += [node for node in nodes if node.function is MATMUL]
        nodes = {node for node in nodes if node.kind in ("elementwise", "view", "reshape") or node.name == "eltwise"}
    return found
