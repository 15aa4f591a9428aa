"""Makes one `resize_argmax` of a resize, an argmax over its channels, and any cast of that to a narrower integer."""

from lanewise._core.layout import parse_layout
from lanewise._core.types import INDEX_TYPES, integer_range
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Node
from lanewise._graph.passes.dead_nodes import drop_dead_nodes
from lanewise._primitives.camera.images import is_within_limits
from lanewise._primitives.resize.calls import RESIZE
from lanewise._primitives.resize.labels import RESIZE_ARGMAX
from lanewise._primitives.resize.options import Options
from lanewise._primitives.rows.calls import REDUCE, parse_axes


def resize_before(node: Node) -> Node | None:
    """The resize of which the node is an argmax."""
    is_argmax = node.function is REDUCE and node.kwargs["options"][0].lower() == "argmax"
    source = node.inputs[0].node if is_argmax and node.inputs else None
    return source if source and source.function is RESIZE else None


def fuse_label_maps(graph: Dataflow) -> Dataflow:
    if not any(map(resize_before, graph.nodes)):
        return graph
    graph = drop_dead_nodes(graph)
    sole_readers, absorbed = graph.sole_readers(), set[Node]()
    for node in graph.nodes:
        resize = resize_before(node)
        if not (resize and sole_readers.get(resize.result) is node and (options := _options_for(resize, node))):
            continue
        channels = resize.result.shape[parse_axes(node.kwargs["options"][1], resize.result.shape)[0]]
        node.function, node.name, node.names = RESIZE_ARGMAX, RESIZE_ARGMAX.name, (*resize.names, *node.names)
        node.absorbed_labels += (resize.label, *resize.absorbed_labels)
        absorbed.add(resize)
        if (cast := sole_readers.get(node.result)) and _keeps_labels(cast, channels):
            node.names += cast.names
            node.absorb(cast)
            absorbed.add(cast)
        node.set_arguments(resize.args, {"options": tuple(options), "dtype": node.result.type})
    return graph._replace(nodes=[node for node in graph.nodes if node not in absorbed])


def _options_for(resize: Node, argmax: Node) -> Options | None:
    """None unless the two would compare the same float32 values over the channels."""
    options, (_, axis, keepdims) = Options(*resize.kwargs["options"]), argmax.kwargs["options"]
    if resize.args.steps or resize.result.type != "float32" or options.encoding or options.crop is not None:
        return None
    layout = parse_layout(options.out_layout or options.layout)
    sizes = parse_layout(options.layout).sizes(resize.args.sources[0].shape, "x", options.channels)
    axes = [layout.axes[index] for index in parse_axes(axis, resize.result.shape)] if not layout.block else []
    if axes != ["c"] or "c" not in sizes or not is_within_limits(sizes):
        return None
    return options._replace(out_layout=str(layout) if keepdims else str(layout).replace("c", ""))


def _keeps_labels(cast: Node, channels: int) -> bool:
    is_cast = cast.name == "astype" and cast.kwargs.get("order") != "F" and cast.result.dtype.isnative
    return is_cast and cast.result.type in INDEX_TYPES and channels - 1 <= integer_range(cast.result.type)[1]
