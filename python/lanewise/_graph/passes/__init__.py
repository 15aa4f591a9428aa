"""The passes, in the order in which they run. Each is a function from graph to graph; the matcher follows the last.

`fold_constants` copies the graph and infers each node afresh. The passes after it change that copy in place.
"""

from collections.abc import Callable, Mapping

from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import Value
from lanewise._graph.passes.activations import recognise_activations
from lanewise._graph.passes.attention import widen_attention
from lanewise._graph.passes.concatenations import fold_zero_padding, shorten_concatenations
from lanewise._graph.passes.constants import fold_constants
from lanewise._graph.passes.dead_nodes import drop_dead_nodes
from lanewise._graph.passes.label_maps import fuse_label_maps
from lanewise._graph.passes.layouts import assign_layouts
from lanewise._graph.passes.norms import recognise_group_norms, recognise_layer_norms
from lanewise._graph.passes.outputs import copy_shared_outputs
from lanewise._graph.passes.post_ops import merge_post_ops
from lanewise._graph.passes.scales import fold_scales
from lanewise._graph.passes.transposes import cancel_transposes

Pass = Callable[[Dataflow], Dataflow]

ONCE: tuple[Pass, ...] = (
    drop_dead_nodes,
    fold_constants,
    cancel_transposes,
    drop_dead_nodes,
    recognise_activations,
    recognise_layer_norms,
    fold_scales,
    merge_post_ops,
)
FOR_EACH_SHAPE: tuple[Pass, ...] = (  # after `fold_constants`, which is given the shapes
    recognise_group_norms,
    widen_attention,
    fuse_label_maps,
    fold_zero_padding,
    shorten_concatenations,
    copy_shared_outputs,
    assign_layouts,
)


def simplified(graph: Dataflow) -> Dataflow:
    """After all that needs no shapes, which is all the work on weights. It must be `specialised` to run."""
    for run in ONCE:
        graph = run(graph)
    return graph


def specialised(graph: Dataflow, given: Mapping[Value, Value]) -> Dataflow:
    """For each input, `given` has a constant, or a value with a shape. The latter are the new inputs, in its order."""
    graph = fold_constants(graph, given)
    for run in FOR_EACH_SHAPE:
        graph = run(graph)
    return graph
