"""What is known of the axes of a model's values while their shapes are still open."""

from itertools import zip_longest

import numpy as np

from lanewise._core.layout import Layout, parse_layout
from lanewise._graph.nodes import Lengths, Node, Value
from lanewise._primitives.product.convolution import CONV, CONV_TRANSPOSE, Options
from lanewise._primitives.product.matmul import MATMUL
from lanewise._primitives.product.problem import WEIGHTS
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


def last_lengths_of(node: Node) -> Lengths:
    """Of its result."""
    if layout := result_layout(node):
        is_plain = node.function is CONV and not layout.block
        channels = node.args.sources[WEIGHTS].known_lengths[:1] if is_plain else ()
        return tuple(channels[0] if channels and axis == "c" else None for axis in layout.axes)
    if node.function is np.transpose and type(node.args[-1]) is tuple:
        return (None,) * len(node.args[-1])
    if node.function is MATMUL:  # a vector takes an axis away
        ranks = [len(source.known_lengths) for source in node.args.sources[:2]]
        return (None,) * (max(ranks) if min(ranks) > 1 else 0)
    if node.function is REDUCE:
        return (None,) * (len(node.inputs[0].known_lengths) if node.kwargs["options"][-1] else 0)
    if node.kind == "primitive":  # its operands cannot make it larger
        return node.inputs[0].known_lengths if node.name != "binary" else ()
    if node.kind != "elementwise":
        return ()
    columns = zip_longest(*(value.known_lengths[::-1] for value in node.inputs), fillvalue=1)
    return tuple(_broadcast(lengths) for lengths in columns)[::-1]


def _broadcast(lengths: Lengths) -> int | None:
    """A length of 1 is not certain, since an open value may have more axes than is known."""
    return next((length for length in lengths if length not in (None, 1)), None)
