"""Drops the nodes that no output depends on."""

from lanewise._graph.dataflow import Dataflow


def drop_dead_nodes(graph: Dataflow) -> Dataflow:
    needed, live = set(graph.outputs), []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.outputs):
            live.append(node)
            needed.update(node.inputs)
    return graph._replace(nodes=live[::-1])
