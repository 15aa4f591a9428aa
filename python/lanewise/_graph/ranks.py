"""What is known of the axes of a model's values while their shapes are still open."""

import numpy as np

from lanewise._core.layout import Layout, parse_layout
from lanewise._graph.nodes import Node, Value
from lanewise._primitives.product.convolution import CONV, CONV_TRANSPOSE, Options
from lanewise._primitives.product.matmul import MATMUL
from lanewise._primitives.rows.calls import REDUCE


def result_layout(node: Node) -> Layout | None:
    """Of a convolution."""
    if node.function not in (CONV, CONV_TRANSPOSE):
        return None
    options = Options(*node.kwargs["options"])
    return parse_layout(options.out_layout or options.layout)


def rank_of(value: Value) -> int | None:
    """None if only the model's inputs will tell."""
    node = value.node
    if value.is_open and node and node.function is MATMUL:
        ranks = [_own_rank(source) for source in node.args.sources[:2]]
        return max(rank or 0 for rank in ranks) if all(rank and rank > 1 for rank in ranks) else None
    return _own_rank(value)


def _own_rank(value: Value) -> int | None:
    """Without looking further back than the node that makes it, since a graph may be too deep to recurse through."""
    node = value.node
    if not value.is_open:
        return len(value.shape)
    if node and (layout := result_layout(node)):
        return layout.rank
    if node and node.function is np.transpose and type(node.args[-1]) is tuple:
        return len(node.args[-1])
    return None


def least_rank_of(node: Node) -> int:
    """The fewest axes that its result can have."""
    if layout := result_layout(node):
        return layout.rank
    if node.function is np.transpose and type(node.args[-1]) is tuple:
        return len(node.args[-1])
    if node.function is MATMUL:  # a vector takes an axis away
        ranks = [source.least_rank for source in node.args.sources[:2]]
        return max(ranks) if min(ranks) > 1 else 0
    drops_axes = node.function is REDUCE and not node.kwargs["options"][-1]
    keeps_axes = node.kind in ("elementwise", "primitive") and not drops_axes
    return max(value.least_rank for value in node.inputs) if keeps_axes else 0
