"""A partitioned graph, bound to one tier and to the strides of its inputs: kernels chosen and buffers planned."""

import math
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from numpy import ndarray

from lanewise._core.spec import Spec, dense_strides, memory_order
from lanewise._core.target import Target
from lanewise._core.types import Array
from lanewise._dispatch.call import lookup
from lanewise._graph.buffers import Blocks, BufferPlan
from lanewise._graph.inference import view_strides
from lanewise._graph.launches import Launch, gatherer, kernel_launch, numpy_launch, release
from lanewise._graph.matcher import Group
from lanewise._graph.nodes import Node, Parameter, Value, dense_spec
from lanewise._graph.partitions import Partition, Partitions
from lanewise._graph.rewriting import Kernel

Task = tuple[Group, Kernel | None]  # without a kernel, the group is one node that NumPy runs


def _inputs(task: Task) -> Sequence[Value]:
    group, kernel = task
    return kernel.inputs if kernel else group.anchor.inputs


class Executable:
    """It never changes once built; a call's arrays are in a list of its own, by slot."""

    def __init__(
        self,
        tasks: Sequence[Task],
        given: Mapping[Value | Parameter, Spec | None],
        outputs: Sequence[Value],
        target: Target,
        out: Spec | None,
        blocks: Blocks,
    ) -> None:
        """`given` are the inputs, then the constants. With `out`, the last task is a kernel that makes all outputs."""
        self._target, self._blocks = target, blocks
        self._specs = {value: spec for value, spec in given.items() if type(value) is Value and spec}
        self._slots = dict(zip(given, count()))
        self._given_count = len(given)
        self._template: list[Any] = []  # the slots that follow those
        self._owners: dict[Value, Value] = {}  # for each view, the value whose memory it is
        self._allocated: dict[Value, None] = {}  # those that need an array before their launch
        self._partitions: list[Partition] = []
        launches = [self._bind(*task, out if task is tasks[-1] else None) for task in tasks]
        self._out_slot = None if out is None else self._slots[outputs[0]]
        self._gather_outputs = gatherer([self._slots[value] for value in outputs])
        self.partitions = Partitions(self._partitions)
        self._plan_memory(tasks, launches, outputs)

    def run(self, inputs: Sequence[Array], constants: Sequence[Any], out: Array | None) -> Sequence[Array] | None:
        """The outputs; or None, with `out` untouched, if `out` is read-only or overlaps what is read to fill it."""
        arrays = [*inputs, *constants, *self._template]
        if self._out_slot is not None:
            arrays[self._out_slot] = out
        for slot, allocation in self._results:
            arrays[slot] = ndarray(*allocation)
        if self._intermediates:
            block = self._blocks.take(self._block_size)
            for slot, shape, dtype, offset, strides in self._intermediates:
                arrays[slot] = ndarray(shape, dtype, block, offset, strides)
        try:
            for launch in self._launches:
                if launch(arrays):
                    return None
        finally:
            if self._intermediates:
                self._blocks.give_back(block)
        return self._gather_outputs(arrays)

    def _new_slot(self, contents: Any = None) -> int:
        self._template.append(contents)
        return self._given_count + len(self._template) - 1

    def _place(self, value: Value, spec: Spec) -> None:
        self._specs[value], self._slots[value] = spec, self._new_slot()

    def _allocate(self, value: Value, spec: Spec) -> None:
        self._place(value, spec)
        self._allocated[value] = None

    def _bind(self, group: Group, kernel: Kernel | None, out: Spec | None) -> Launch:
        if kernel is None:
            return self._bind_numpy(group.anchor, group.reason)
        request, result = kernel.request(self._specs), kernel.outputs[0]
        wanted = out or (dense_spec(result) if kernel.is_contiguous else None)
        compiled = lookup(request, self._target, request.values(), wanted and kernel.in_anchors_axes(wanted))
        spec = wanted or kernel.in_results_axes(compiled.problem.result.spec)
        (self._place if out else self._allocate)(result, spec)
        for value, extra in zip(kernel.outputs[1:], compiled.problem.extra_results):
            self._allocate(value, extra)
        names = tuple(name for node in group.nodes for name in node.names)
        labels = compiled.program.labels
        self._partitions.append(Partition(group.pattern or names[0], names, compiled.choice.name, group.reason, labels))
        arrays = [self._slots[value] for value in (*kernel.inputs, *kernel.outputs[1:])]
        numbers = [self._slots[n] if type(n) is Parameter else self._new_slot(n) for n in kernel.numbers]
        return kernel_launch(compiled, self._slots[result], arrays + numbers)

    def _bind_numpy(self, node: Node, reason: str) -> Launch:
        result, source = node.result, self._specs[node.inputs[0]]
        if node.kind == "view" or (node.kind == "reshape" and _is_contiguous(source)):
            strides = view_strides(node, source.strides) if node.kind == "view" else None
            self._place(result, Spec(result.shape, result.dtype, strides, _aligned=source._aligned))
            self._owners[result] = self._owners.get(node.inputs[0], node.inputs[0])
            return numpy_launch(node, self._slots)
        if node.kind == "general":
            for value in node.outputs:
                self._place(value, dense_spec(value))
        else:
            self._allocate(result, self._result_spec(node))
        self._partitions.append(Partition("numpy", node.names, "numpy", reason))
        return numpy_launch(node, self._slots, copies=node.kind == "reshape")

    def _result_spec(self, node: Node) -> Spec:
        """In the memory order of the first input that has its shape, unless another order was asked for."""
        shape, dtype, asked = node.result.shape, node.result.dtype, node.kwargs.get("order", "K")
        order: Sequence[int] = range(len(shape))[:: -1 if asked == "F" else 1]
        if node.kind == "elementwise" and asked not in ("C", "F"):
            order = next((memory_order(self._specs[value]) for value in node.inputs if value.shape == shape), order)
        return Spec(shape, dtype, dense_strides(shape, dtype.itemsize, order))

    def _plan_memory(self, tasks: Sequence[Task], launches: Sequence[Launch], outputs: Sequence[Value]) -> None:
        """What the caller gets is new at each call; the rest takes turns in one block."""
        returned = {self._owners.get(value, value) for value in outputs}
        made = [kernel.outputs if kernel else group.anchor.outputs for group, kernel in tasks]
        last_use = {self._owners.get(v, v): i for i, task in enumerate(tasks) for v in (*made[i], *_inputs(task))}
        dying: list[list[Value]] = [[] for _ in tasks]
        for value, index in last_use.items():
            if value.node and value not in returned:
                dying[index].append(value)

        plan, buffers = BufferPlan(), {}
        self._launches: list[Launch] = []
        for launch, born, dead in zip(launches, made, dying):
            for value in born:
                if value in self._allocated and value not in returned:
                    buffers[value] = plan.take(math.prod(value.shape) * value.dtype.itemsize)
            for value in dead:
                if value in buffers:
                    plan.give_back(buffers[value])
            self._launches.append(launch)
            if numpys := [self._slots[value] for value in dead if value not in buffers]:
                self._launches.append(release(numpys))

        offsets = plan.offsets()
        self._block_size = offsets[-1]
        arguments = {value: (value.shape, value.dtype, self._specs[value].strides) for value in self._allocated}
        self._results = [(self._slots[v], (*a[:2], None, 0, a[2])) for v, a in arguments.items() if v in returned]
        self._intermediates = [
            (self._slots[v], *a[:2], offsets[buffers[v]], a[2]) for v, a in arguments.items() if v in buffers
        ]


def _is_contiguous(spec: Spec) -> bool:
    dense = dense_strides(spec.shape, spec.dtype.itemsize, range(len(spec.shape)))
    return all(length == 1 or a == b for length, a, b in zip(spec.shape, spec.strides, dense))
