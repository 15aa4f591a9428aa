"""What passes may ask about a convolution or a matrix product, even before its source has a shape."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lanewise._core.layout import parse_layout
from lanewise._core.types import Array
from lanewise._graph.nodes import Node
from lanewise._graph.open_shapes import rank_of, result_layout
from lanewise._graph.trees import leaves
from lanewise._primitives.product.convolution import CONV, CONV_TRANSPOSE, Options
from lanewise._primitives.product.matmul import MATMUL
from lanewise._primitives.product.problem import WEIGHTS


class Channels(NamedTuple):
    """The axis of a product's result along which its weights vary."""

    length: int
    axis: int  # from the end
    rank: int | None  # of the result, if that is known
    least_rank: int
    scaled: Callable[[Array, Array], Array]  # from the weights and a factor for each channel, new weights


def multiply_adds(node: Node) -> int:
    """Once its shapes are known. Other nodes than products have none."""
    if node.function in (CONV, CONV_TRANSPOSE):
        shape = node.args.sources[WEIGHTS].shape
        if node.function is CONV_TRANSPOSE:  # each element of the source meets all the weights of its channel
            return int(math.prod(shape[1:]) * math.prod(node.args.sources[0].shape))
        terms = math.prod(shape[1:])
    elif node.function in (MATMUL, np.matmul):
        terms = np.shape(node.args.sources[0] if node.is_primitive else node.args[0])[-1]
    else:
        return 0
    return int(terms * math.prod(node.result.shape))


def channels_of(node: Node) -> Channels | None:
    if node.function not in (CONV, CONV_TRANSPOSE, MATMUL):
        return None
    shape, layout = node.args.sources[WEIGHTS].shape, result_layout(node)
    if len(shape) < 2:  # a vector, or still open
        return None
    if layout is None:
        rank = rank_of(node.result)
        return Channels(shape[-1], -1, rank, rank or len(shape) - 1, np.multiply)
    if layout.block or "c" not in layout.axes:
        return None
    axis = layout.axes.index("c") - layout.rank
    if node.function is CONV:
        return Channels(shape[0], axis, layout.rank, layout.rank, _scaled_filters)
    groups = int(Options(*node.kwargs["options"]).groups)
    return Channels(groups * shape[1], axis, layout.rank, layout.rank, partial(_scaled_transposed_filters, groups))


def source_channels_of(conv: Node) -> Channels | None:
    options, shape = Options(*conv.kwargs["options"]), conv.args.sources[WEIGHTS].shape
    layout = parse_layout(options.layout)
    if layout.block or "c" not in layout.axes or not 0 < options.groups <= shape[0] or shape[0] % options.groups:
        return None
    length, axis = int(options.groups) * shape[1], layout.axes.index("c") - layout.rank
    return Channels(length, axis, layout.rank, layout.rank, np.multiply)


def pads_nothing(conv: Node) -> bool:
    padding = Options(*conv.kwargs["options"]).padding
    return not any(leaves(padding)) or padding == "valid"


def _scaled_filters(weights: Array, factors: Array) -> Array:
    return weights * factors.reshape(-1, *[1] * (weights.ndim - 1))


def _scaled_transposed_filters(groups: int, weights: Array, factors: Array) -> Array:
    by_input = np.repeat(factors.reshape(groups, -1), len(weights) // groups, axis=0)
    return weights * by_input.reshape(*weights.shape[:2], *[1] * (weights.ndim - 2))
