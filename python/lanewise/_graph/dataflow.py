"""A whole graph, as the passes take and give it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from lanewise._core.limits import FOLDING_BYTES, FOLDING_FACTOR
from lanewise._graph.nodes import Node, Value


class Dataflow(NamedTuple):
    inputs: list[Value]
    nodes: list[Node]  # each after those that it reads
    outputs: list[Value]
    budget: int = 0  # the bytes of new constants that passes may still make
    may_return_views: bool = True  # as NumPy code does, and a model does not

    def readers(self) -> dict[Value, list[Node]]:
        readers = defaultdict(list)
        for node in self.nodes:
            for value in node.inputs:
                readers[value].append(node)
        return readers

    def sole_readers(self) -> dict[Value, Node]:
        """Of the values that one node reads, and that are not returned."""
        outputs = set(self.outputs)
        return {value: nodes[0] for value, nodes in self.readers().items() if len(nodes) == 1 and value not in outputs}


def folding_budget(weights: Iterable[int]) -> int:
    """For weights of these sizes in bytes. It keeps a small file from unfolding into a vast one as it loads."""
    return FOLDING_BYTES + FOLDING_FACTOR * sum(weights)
