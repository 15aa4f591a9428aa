"""Puts a graph's nodes in an order in which they can run. Converters do not always write them so."""

import heapq
from collections.abc import Collection

from lanewise._core.arguments import shown
from lanewise._onnx.document import Node


def in_running_order(nodes: list[Node], given: Collection[str]) -> list[Node]:
    """The file's own order, where that will do. `given` are the names of the inputs and initializers."""
    makers: dict[str, int] = {}
    for index, node in enumerate(nodes):
        for name in filter(None, node.outputs):
            if name in given or name in makers:
                raise ValueError(f"{node.label} is damaged: its output {shown(name)} already has a value")
            makers[name] = index

    readers: list[list[int]] = [[] for _ in nodes]
    awaited = [0] * len(nodes)
    for index, node in enumerate(nodes):
        for name in filter(None, node.inputs):
            if name in makers:
                readers[makers[name]].append(index)
                awaited[index] += 1
            elif name not in given:
                raise ValueError(
                    f"{node.label} is damaged: no input, initializer or node gives its input {shown(name)}"
                )

    ready, ordered = [index for index, count in enumerate(awaited) if not count], []
    while ready:
        index = heapq.heappop(ready)
        ordered.append(nodes[index])
        for reader in readers[index]:
            awaited[reader] -= 1
            if not awaited[reader]:
                heapq.heappush(ready, reader)
    if len(ordered) < len(nodes):
        stuck = next(node for node, count in zip(nodes, awaited) if count)
        raise ValueError(f"{stuck.label} is damaged: it depends on a cycle of nodes")
    return ordered
