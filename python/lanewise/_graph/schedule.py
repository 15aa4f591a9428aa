"""The steps of a partitioned graph, for one tier and its inputs' strides: each kernel, and each value's strides."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lanewise._core.constant import ConstantSpec
from lanewise._core.spec import Spec, dense_strides, memory_order
from lanewise._core.target import Target
from lanewise._core.types import SUPPORTED
from lanewise._dispatch.call import Request, lookup
from lanewise._dispatch.compiled import Compiled
from lanewise._graph.inference import view_geometry
from lanewise._graph.matcher import Group
from lanewise._graph.nodes import Node, Parameter, Value, dense_spec
from lanewise._graph.partitions import Partition
from lanewise._graph.rewriting import Kernel
from lanewise._graph.trees import leaves
from lanewise._primitives.elementwise.calls import REORDER

Task = tuple[Group, Kernel | None]  # without a kernel, the group is one node of NumPy's


class KernelStep(NamedTuple):
    compiled: Compiled
    inputs: Sequence[Value]  # in the order of the program's slots
    outputs: Sequence[Value]
    numbers: Sequence[Any] = ()


class Pack(NamedTuple):
    """A constant, in the form in which a kernel reads it."""

    constant: Value
    reader: Compiled


class View(NamedTuple):
    source: Value
    owner: Value  # whose memory it is
    offset: int | None  # in bytes from its source, or None if each call gives another


Step = KernelStep | Node  # NumPy runs a node


class Schedule:
    def __init__(
        self,
        tasks: Sequence[Task],
        inputs: Mapping[Value, Spec],
        captured: Mapping[Value, Spec],
        target: Target,
        out: Spec | None,
    ) -> None:
        """With `out`, the last task is a kernel that makes all outputs."""
        self.specs = {**inputs, **{value: _plain(spec) for value, spec in captured.items()}}
        self.packs: dict[Value, Pack] = {}
        self.steps: list[Step] = []
        self.views: dict[Value, View] = {}
        self.allocated: dict[Value, None] = {}  # those that need memory before their step
        self.partitions: list[Partition] = []
        self.fills_out = out is not None
        self._target, self._captured = target, captured
        self._inputs_are_contiguous = all(map(_is_contiguous, inputs.values()))
        for group, kernel in tasks:
            if kernel:
                self._add_kernel(group, kernel, out if group is tasks[-1][0] else None)
            else:
                self._add_node(group.anchor, group.reason)

    def owner_of(self, value: Value) -> Value:
        return self.views[value].owner if value in self.views else value

    def _allocate(self, value: Value, spec: Spec) -> None:
        self.specs[value], self.allocated[value] = spec, None

    def _needs_c_order(self, value: Value) -> bool:
        return value.prefers_c_order and self._inputs_are_contiguous

    def _add_kernel(self, group: Group, kernel: Kernel, out: Spec | None) -> None:
        result, wanted = kernel.outputs[0], out or self._wanted(kernel)
        compiled, inputs = self._compile(kernel, wanted and kernel.in_anchors_axes(wanted))
        if out:
            self.specs[result] = out
        else:
            self._allocate(result, wanted or kernel.in_results_axes(compiled.problem.result.spec))
        for value, extra in zip(kernel.outputs[1:], compiled.problem.extra_results):
            self._allocate(value, extra)
        names = tuple(name for node in group.nodes for name in node.names)
        self._launch(KernelStep(compiled, inputs, kernel.outputs, kernel.numbers), names, group)

    def _compile(self, kernel: Kernel, out: Spec | None) -> tuple[Compiled, list[Value]]:
        """Also gives what it reads, with a pack in the place of constant weights."""
        request, inputs = kernel.request(self.specs), list(kernel.inputs)
        values, index = request.values(), request.primitive.packed_source
        if index is None or type(self._captured.get(inputs[index])) is not ConstantSpec:
            return lookup(request, self._target, values, out), inputs
        constant = inputs[index]
        values[index], inputs[index] = self._captured[constant], Value(constant.shape, constant.dtype)
        compiled = lookup(request, self._target, values, out)
        self.packs[inputs[index]] = Pack(constant, compiled)
        return compiled, inputs

    def _wanted(self, kernel: Kernel) -> Spec | None:
        """The strides of its result, unless they are left to the primitive."""
        result = kernel.outputs[0]
        if kernel.is_contiguous or self._needs_c_order(result):
            return dense_spec(result)
        if kernel.order is None or result.prefers_c_order:
            return None
        strides = dense_strides(kernel.shape, result.dtype.itemsize, kernel.order)
        return kernel.in_results_axes(Spec(kernel.shape, result.dtype, strides))

    def _launch(self, step: KernelStep, names: tuple[str, ...], group: Group) -> None:
        self.steps.append(step)
        implementation, labels = step.compiled.choice.name, step.compiled.program.labels
        self.partitions.append(Partition(group.pattern or names[0], names, implementation, group.reason, labels))

    def _add_node(self, node: Node, reason: str) -> None:
        result, source = node.result, self.specs[node.inputs[0]]
        if node.kind == "view" or (node.kind == "reshape" and _is_contiguous(source)):
            self._add_view(node)
        elif node.kind == "reshape" and result.type in SUPPORTED and result.dtype.isnative:
            self._add_reshaped_copy(node)
        else:
            if node.kind == "general":
                self.specs |= {value: dense_spec(value) for value in node.outputs}
            else:
                self._allocate(result, self._result_spec(node))
            self.steps.append(node)
            self.partitions.append(Partition("numpy", node.names, "numpy", reason))

    def _add_view(self, node: Node) -> None:
        result, source = node.result, node.inputs[0]
        spec = self.specs[source]
        strides, offset = view_geometry(node, spec.strides) if node.kind == "view" else (None, 0)
        self.specs[result] = Spec(result.shape, result.dtype, strides, _aligned=spec._aligned)
        is_fixed = Parameter not in map(type, leaves(node.args))
        self.views[result] = View(source, self.owner_of(source), offset if is_fixed else None)
        self.steps.append(node)

    def _add_reshaped_copy(self, node: Node) -> None:
        """In C order, the source's shape and the result's describe the same memory."""
        source = node.inputs[0]
        request = Request(REORDER, (self.specs[source],), (None, None, None), (), None, None)
        compiled = lookup(request, self._target, request.values(), dense_spec(source))
        self._allocate(node.result, dense_spec(node.result))
        self._launch(KernelStep(compiled, [source], node.outputs), node.names, Group(None, node))

    def _result_spec(self, node: Node) -> Spec:
        """In the memory order of the first input that has its shape, unless another order was asked for."""
        shape, dtype, asked = node.result.shape, node.result.dtype, node.kwargs.get("order", "K")
        order: Sequence[int] = range(len(shape))[:: -1 if asked == "F" else 1]
        if node.kind == "elementwise" and asked not in ("C", "F") and not self._needs_c_order(node.result):
            order = next((memory_order(self.specs[value]) for value in node.inputs if value.shape == shape), order)
        return Spec(shape, dtype, dense_strides(shape, dtype.itemsize, order))


def _plain(spec: Spec) -> Spec:
    return Spec(spec.shape, spec.dtype, spec.strides, _aligned=spec._aligned)


def _is_contiguous(spec: Spec) -> bool:
    dense = dense_strides(spec.shape, spec.dtype.itemsize, range(len(spec.shape)))
    return all(length == 1 or a == b for length, a, b in zip(spec.shape, spec.strides, dense))
