"""Rewrites concatenations so that fewer of their parts need copying, and folds those that only pad a convolution."""

import operator

import numpy as np

from lanewise._core.layout import CHANNELS_FIRST
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node, Value, parts_of
from lanewise._graph.passes.dead_nodes import drop_dead_nodes
from lanewise._primitives.product.convolution import CONV, Options


def shorten_concatenations(graph: Dataflow) -> Dataflow:
    """A value can lie within only one other. So parts that already lie side by side give way to what holds them."""
    earlier: dict[tuple[int | Value, ...], Value] = {}
    for node in graph.nodes:
        if node.kind == "concatenation":
            parts, axis = parts_of(node)
            earlier[(axis, *parts)] = node.result
            if all_but_last := earlier.get((axis, *parts[:-1])):  # as each layer of a DenseNet reads
                parts = [all_but_last, parts[-1]]
            node.set_arguments((_with_splits_undone(parts, axis), axis), {})
    return graph


def _with_splits_undone(parts: list[Value], axis: int) -> list[Value]:
    joined: list[Value] = []
    source, reached, count = None, 0, 0  # of the slices that `joined` ends in
    for part in parts:
        joined.append(part)
        sliced, start = _slice_of(part, axis)
        if start == 0:
            source, reached, count = sliced, 0, 0
        if sliced is None or (sliced, start) != (source, reached):
            source = None
            continue
        reached, count = reached + part.shape[axis], count + 1
        if reached == sliced.shape[axis]:
            joined[-count:], source = [sliced], None
    return joined


def _slice_of(part: Value, axis: int) -> tuple[Value | None, int]:
    """Its source and where it starts, if it is a plain slice along that axis alone."""
    node = part.node
    if node is None or node.kind != "view" or node.function is not operator.getitem:
        return None, 0
    source, (*index, last) = node.args
    if last is not ... or any(type(each) is not slice or each.step not in (None, 1) for each in index):
        return None, 0
    if (*source.shape[:axis], *source.shape[axis + 1 :]) != (*part.shape[:axis], *part.shape[axis + 1 :]):
        return None, 0
    return source, index[axis].indices(source.shape[axis])[0] if axis < len(index) else 0


def fold_zero_padding(graph: Dataflow) -> Dataflow:
    folded = [_take_in_zeros(node) for node in graph.nodes if node.function is CONV]
    return drop_dead_nodes(graph) if any(folded) else graph


def _take_in_zeros(conv: Node) -> bool:
    x, *others = conv.args.sources
    if x.node is None or x.node.kind != "concatenation":
        return False
    options = Options(*conv.kwargs["options"])
    spatial = {name: range(2, rank) for rank, name in CHANNELS_FIRST.items()}.get(options.layout, range(0))
    pairs = ((0, 0),) * len(spatial) if options.padding == 0 else options.padding
    if type(pairs) is not tuple or [type(pair) for pair in pairs] != [tuple] * len(spatial):
        return False
    padding = dict(zip(spatial, pairs))
    while x.node and x.node.kind == "concatenation":
        parts, axis = parts_of(x.node)
        inner = [index for index, part in enumerate(parts) if not _is_zeros(part)]
        if len(inner) != 1 or axis not in padding or not parts[inner[0]].shape[axis]:
            break
        before, after = (sum(part.shape[axis] for part in side) for side in (parts[: inner[0]], parts[inner[0] + 1 :]))
        x, padding[axis] = parts[inner[0]], (padding[axis][0] + before, padding[axis][1] + after)
    if x is conv.args.sources[0]:
        return False
    options = options._replace(padding=tuple(padding.values()))
    kwargs = conv.kwargs | {"options": options[: len(conv.kwargs["options"])]}
    conv.set_arguments(conv.args._replace(sources=(x, *others)), kwargs)
    return True


def _is_zeros(value: Value) -> bool:
    return value.is_constant and not np.any(value.elements())
