"""What is known of the axes of a model's values while their shapes are still open."""

from itertools import zip_longest

import numpy as np

from lanewise._core.layout import Layout, parse_layout
from lanewise._graph.nodes import Lengths, Node, Value
from lanewise._graph.rules import product_shape
from lanewise._primitives.elementwise.calls import ELTWISE
from lanewise._primitives.product.convolution import CONV, CONV_TRANSPOSE, Options
from lanewise._primitives.product.matmul import MATMUL
from lanewise._primitives.product.phases import forward_geometry
from lanewise._primitives.product.problem import WEIGHTS
from lanewise._primitives.rows.calls import LAYER_NORM, LOG_SOFTMAX, REDUCE, RMS_NORM, SOFTMAX

_KEEPING_SHAPES = (ELTWISE, LAYER_NORM, RMS_NORM, SOFTMAX, LOG_SOFTMAX)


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


def shape_of(node: Node) -> tuple[int, ...] | None:
    """Of the commonest primitives, once their sources have shapes, at a fraction of the cost of checking the call."""
    if node.function is MATMUL:
        return product_shape(*(source.shape for source in node.args.sources[:2]))
    if node.function in _KEEPING_SHAPES and (node.name != "eltwise" or not any(node.kwargs["options"])):
        return node.inputs[0].shape
    if node.function is not CONV:
        return None
    (x, weights, *_), options = node.args.sources, Options(*node.kwargs["options"])
    layout = parse_layout(options.layout)
    if options.out_layout or layout.axes != ("n", "c", *layout.spatial) or layout.block:
        return None
    if not len(x.shape) == len(weights.shape) == layout.rank or 0 in (*x.shape[2:], *weights.shape):
        return None
    window = options.stride, options.padding, options.dilation
    geometry = forward_geometry(dict(zip(layout.spatial, x.shape[2:])), weights.shape[2:], window)
    return x.shape[0], weights.shape[0], *geometry.lengths.values()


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
