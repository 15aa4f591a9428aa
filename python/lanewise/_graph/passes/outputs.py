"""Gives each of a model's outputs memory of its own, in C order whatever transposes or slices it was made from."""

from lanewise._graph.dataflow import Dataflow
from lanewise._graph.nodes import owner_of
from lanewise._graph.recorder import Recorder


def copy_shared_outputs(graph: Dataflow) -> Dataflow:
    if graph.may_return_views:
        return graph
    recorder, taken, outputs = Recorder(), set(), []
    recorder.nodes = graph.nodes
    for value in graph.outputs:
        owner = owner_of(value)
        if value.node is None or value.node.kind == "view" or owner.node is None or owner in taken:
            value = owner = recorder.copy(value)
        owner.prefers_c_order = True
        taken.add(owner)
        outputs.append(value)
    return graph._replace(outputs=outputs)
