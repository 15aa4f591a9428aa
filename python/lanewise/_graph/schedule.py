"""The steps of a partitioned graph, for one tier and its inputs' strides: each kernel, and each value's strides."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lanewise._core.constant import ConstantSpec, Format
from lanewise._core.spec import Spec, dense_strides, memory_order, reshaped, trusted_spec
from lanewise._core.target import Target
from lanewise._core.types import SUPPORTED, DType, name_of, numpy_dtype
from lanewise._dispatch.call import Request, lookup
from lanewise._dispatch.compiled import Compiled
from lanewise._graph.blocks import with_blocks
from lanewise._graph.inference import view_geometry
from lanewise._graph.matcher import Group
from lanewise._graph.nodes import Node, Parameter, Value, dense_spec
from lanewise._graph.partitions import Partition
from lanewise._graph.placement import Place, Placement
from lanewise._graph.refusals import MODEL_ERRORS, raise_naming
from lanewise._graph.rewriting import Kernel
from lanewise._graph.steps import BlockStep, KernelStep, Step, Work
from lanewise._graph.storage import Task, stored_as_float16
from lanewise._graph.strides import is_contiguous, preferred_spec
from lanewise._graph.trees import leaves
from lanewise._primitives.elementwise.calls import REORDER

_FLOAT16 = numpy_dtype("float16")


class Tasks(NamedTuple):
    """A partitioned graph."""

    in_order: Sequence[Task]
    readers: Mapping[Value, Sequence[Node]]
    returned: set[Value]  # the outputs, and all that those are views of
    may_fuse: bool


class Pack(NamedTuple):
    """A constant, in the form in which a kernel reads it."""

    constant: Value
    format: Format | None


class View(NamedTuple):
    source: Value
    owner: Value  # whose memory it is
    offset: int | None  # in bytes from its source, or None if each call gives another
    is_part: bool = False  # its source is a concatenation, within which it is written


class Schedule:
    def __init__(
        self,
        tasks: Tasks,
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
        self.allocated: dict[Value, None] = {}  # those that need memory before they, or parts of them, are written
        self.work: list[Work] = []
        self.fills_out = out is not None
        self._target, self._captured, self._returned = target, captured, tasks.returned
        self._inputs_are_contiguous = all(map(is_contiguous, inputs.values()))
        self._narrowed = stored_as_float16(tasks.in_order, tasks.returned, target)

        concatenations = [group.anchor for group, _ in tasks.in_order if group.anchor.kind == "concatenation"]
        written = {kernel.outputs[0] for _, kernel in tasks.in_order if kernel and len(kernel.outputs) == 1}
        written.update(node.result for node in concatenations)
        self._placement = Placement(concatenations, written, tasks.returned, tasks.readers, self._dense_spec)
        for group, kernel in tasks.in_order:
            try:
                if kernel:
                    self._add_kernel(group, kernel, out if group is tasks.in_order[-1][0] else None)
                else:
                    self._add_node(group.anchor, group.reason)
            except MODEL_ERRORS as error:
                raise_naming(group.anchor.label, error)
        if tasks.may_fuse:
            self._join_blocks(tasks.readers)

    def owner_of(self, value: Value) -> Value:
        return self.views[value].owner if value in self.views else value

    def size_of(self, value: Value) -> int:
        """In bytes, as it is stored."""
        return math.prod(value.shape) * self._dtype(value).itemsize

    def _join_blocks(self, readers: Mapping[Value, Sequence[Node]]) -> None:
        """The caller's `out` is left alone, since only what the last kernel reads is known not to overlap it."""

        def is_private(value: Value) -> bool:
            return value in self.allocated and value not in self._returned and len(readers[value]) == 1

        free = len(self.work) - 1 if self.fills_out else len(self.work)
        self.work[:free] = with_blocks(self.work[:free], is_private, self._target)
        blocks = [step for work in self.work for step in work.steps if type(step) is BlockStep]
        by_last_layer = {id(block.layers[-1]): block for block in blocks}
        inner = {id(layer): layer.outputs[0] for block in blocks for layer in block.layers[:-1]}
        self.steps = [by_last_layer.get(id(step), step) for step in self.steps if id(step) not in inner]
        for value in inner.values():
            del self.specs[value], self.allocated[value]

    def _dtype(self, value: Value) -> DType:
        return _FLOAT16 if value in self._narrowed else value.dtype

    def _c_order_spec(self, value: Value) -> Spec:
        return trusted_spec(value.shape, self._dtype(value))

    def _allocate(self, value: Value, spec: Spec) -> None:
        self.specs[value], self.allocated[value] = spec, None

    def _put(self, value: Value, place: Place) -> None:
        if place.whole not in self.allocated:
            self._allocate(place.whole, self._placement.places[place.whole].spec)
        if value is not place.whole:
            self.specs[value], self.views[value] = place.spec, View(place.whole, place.whole, place.offset, True)

    def _needs_c_order(self, value: Value) -> bool:
        return value.prefers_c_order and self._inputs_are_contiguous

    def _dense_spec(self, value: Value) -> Spec:
        return dense_spec(value) if value in self._returned else preferred_spec(value, self._dtype(value))

    def _add_kernel(self, group: Group, kernel: Kernel, out: Spec | None) -> None:
        result = kernel.outputs[0]
        place = self._placement.places.get(result)
        wanted = out or (place.spec if place else self._wanted(kernel))
        compiled, inputs = self._compile(kernel, wanted and kernel.in_anchors_axes(wanted))
        if out:
            self.specs[result] = out
        elif place:
            self._put(result, place)
        else:
            self._allocate(result, wanted or kernel.in_results_axes(compiled.problem.result.spec))
        for value, extra in zip(kernel.outputs[1:], compiled.problem.extra_results):
            self._allocate(value, extra)
        self._launch([KernelStep(compiled, inputs, kernel.outputs, kernel.numbers)], group.nodes, group)

    def _compile(self, kernel: Kernel, out: Spec | None) -> tuple[Compiled, list[Value]]:
        """Also gives what it reads, with a pack in the place of constant weights."""
        request, inputs = kernel.request(self.specs, name_of(self._dtype(kernel.outputs[0]))), list(kernel.inputs)
        values, index = request.values(), request.primitive.packed_source
        if index is None or type(self._captured.get(inputs[index])) is not ConstantSpec:
            return lookup(request, self._target, values, out), inputs
        constant = inputs[index]
        values[index], inputs[index] = self._captured[constant], Value(constant.shape, constant.dtype)
        compiled = lookup(request, self._target, values, out)
        self.packs[inputs[index]] = Pack(constant, compiled.packing)
        return compiled, inputs

    def _wanted(self, kernel: Kernel) -> Spec | None:
        """The strides of its result, unless they are left to the primitive."""
        result = kernel.outputs[0]
        if kernel.is_contiguous or self._needs_c_order(result):
            return self._c_order_spec(result)
        if kernel.order is None or result.prefers_c_order:
            return None
        dtype = self._dtype(result)
        strides = dense_strides(kernel.shape, dtype.itemsize, kernel.order)
        return kernel.in_results_axes(trusted_spec(kernel.shape, dtype, strides))

    def _launch(self, steps: Sequence[KernelStep], nodes: Sequence[Node], group: Group) -> None:
        self.steps += steps
        names = tuple(name for node in nodes for name in node.names)
        labels = tuple(label for step in steps for label in step.compiled.program.labels)
        partition = Partition(group.pattern or names[0], names, steps[0].compiled.choice.name, group.reason, labels)
        self.work.append(Work(partition, nodes, steps))

    def _add_node(self, node: Node, reason: str) -> None:
        result = node.result
        if node.kind == "view":
            self._add_view(node, *view_geometry(node, self.specs[node.inputs[0]].strides))
        elif node.kind == "concatenation":
            self._add_concatenation(node)
        elif node.kind == "reshape" and (view := self._reshaped_view(node)):
            self._add_view(node, view.strides, 0)
        elif node.kind == "reshape" and result.type in SUPPORTED and result.dtype.isnative:
            self._add_reshaped_copy(node)
        else:
            if node.kind == "general":
                self.specs |= {value: dense_spec(value) for value in node.outputs}
            else:
                self._allocate(result, self._result_spec(node))
            self.steps.append(node)
            self.work.append(Work(Partition("numpy", node.names, "numpy", reason), [node], [node]))

    def _add_view(self, node: Node, strides: tuple[int, ...], offset: int) -> None:
        result, source = node.result, node.inputs[0]
        self.specs[result] = trusted_spec(
            result.shape, self._dtype(result), strides, aligned=self.specs[source]._aligned
        )
        is_fixed = Parameter not in map(type, leaves(node.args))
        self.views[result] = View(source, self.owner_of(source), offset if is_fixed else None)
        self.steps.append(node)

    def _reshaped_view(self, node: Node) -> Spec | None:
        """What is returned must be in C order."""
        source = self.specs[node.inputs[0]]
        is_allowed = node.result not in self._returned or is_contiguous(source)
        return reshaped(source, node.result.shape) if is_allowed else None

    def _add_reshaped_copy(self, node: Node) -> None:
        """It is written with the source's shape. In C order, the two shapes always describe the same memory."""
        source, spec = node.inputs[0], self._dense_spec(node.result)
        written = reshaped(spec, source.shape)
        self._allocate(node.result, spec if written else self._c_order_spec(node.result))
        self._launch(
            [self._copy(source, node.result, written or self._c_order_spec(source))], [node], Group(None, node)
        )

    def _add_concatenation(self, node: Node) -> None:
        self._put(node.result, self._placement.places[node.result])
        steps = []
        for part, place in self._placement.copies[node]:
            copy = Value(part.shape, place.spec.dtype, node)
            self._put(copy, place)
            steps.append(self._copy(part, copy, place.spec))
        if steps:
            self._launch(steps, [node], Group(None, node))

    def _copy(self, source: Value, result: Value, spec: Spec) -> KernelStep:
        request = Request(REORDER, (self.specs[source],), (None, None, None), (), None, None)
        return KernelStep(lookup(request, self._target, request.values(), spec), [source], [result])

    def _result_spec(self, node: Node) -> Spec:
        """In the memory order of the first input that has its shape, unless another order was asked for."""
        shape, dtype, asked = node.result.shape, node.result.dtype, node.kwargs.get("order", "K")
        order: Sequence[int] = range(len(shape))[:: -1 if asked == "F" else 1]
        if node.kind == "elementwise" and asked not in ("C", "F") and not self._needs_c_order(node.result):
            order = next((memory_order(self.specs[value]) for value in node.inputs if value.shape == shape), order)
        return trusted_spec(shape, dtype, dense_strides(shape, dtype.itemsize, order))


def _plain(spec: Spec) -> Spec:
    if type(spec) is Spec:
        return spec
    return trusted_spec(spec.shape, spec.dtype, spec.strides, aligned=spec._aligned)
