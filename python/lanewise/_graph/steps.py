"""What a schedule is made of."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lanewise._core import c
from lanewise._dispatch.compiled import Compiled
from lanewise._graph.nodes import Node, Value
from lanewise._graph.partitions import Partition


class KernelStep(NamedTuple):
    compiled: Compiled
    inputs: Sequence[Value]  # in the order of the program's slots
    outputs: Sequence[Value]
    numbers: Sequence[Any] = ()

    @property
    def temporary_bytes(self) -> int:
        return int(self.compiled.program.pointer.temporary_bytes)


class BlockStep(NamedTuple):
    """Kernels that run as one. What each passes to the next is never stored."""

    block: c.DepthwiseBlock
    layers: Sequence[KernelStep]

    @property
    def inputs(self) -> list[Value]:
        return [*self.layers[0].inputs, *(value for layer in self.layers[1:] for value in layer.inputs[1:])]

    @property
    def outputs(self) -> Sequence[Value]:
        return self.layers[-1].outputs

    @property
    def temporary_bytes(self) -> int:
        return sum(layer.temporary_bytes for layer in self.layers)


Step = KernelStep | BlockStep | Node  # NumPy runs a node


class Work(NamedTuple):
    """A partition, with what it is made from and what runs it."""

    partition: Partition
    nodes: Sequence[Node]
    steps: Sequence[Step]
