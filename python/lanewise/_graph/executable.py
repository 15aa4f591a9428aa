"""A schedule with its memory planned, as a few launches: one call of C for each run of kernels."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from numpy import ndarray

from lanewise._core import c
from lanewise._core.constant import packed
from lanewise._core.types import Array
from lanewise._graph.buffers import Blocks
from lanewise._graph.launches import KernelCall, Launch, gatherer, kernels_launch, numpy_launch, release
from lanewise._graph.memory import MemoryPlan
from lanewise._graph.nodes import Node, Parameter, Value, elements_of
from lanewise._graph.partitions import Partitions
from lanewise._graph.schedule import Schedule, View
from lanewise._graph.steps import BlockStep, KernelStep, Step

Watch = Callable[[Step, Launch], Launch]


class Executable:
    """It never changes once built. A call has its own arena, and its own list of slots for arrays and numbers.

    The inputs have the first slots, then the constants, then their packs. A value that only kernels touch needs none.
    """

    def __init__(
        self,
        schedule: Schedule,
        inputs: Sequence[Value],
        constants: Sequence[Value | Parameter],
        outputs: Sequence[Value],
        blocks: Blocks,
        watch: Watch | None = None,
    ) -> None:
        """With `watch`, each step is a launch of its own, which that wraps."""
        self.partitions = Partitions(work.partition for work in schedule.work)
        self._blocks = blocks
        self._slots = dict(zip([*inputs, *constants, *schedule.packs], count()))
        self._packs = [(self._slots[pack.constant] - len(inputs), pack.format) for pack in schedule.packs.values()]
        read = {*outputs, *(value for step in schedule.steps for value in step.inputs)}
        self._is_read = [type(value) is Parameter or value in read for value in constants]
        self._given_count = len(self._slots)
        self._template: list[Any] = []  # the slots that follow those
        self._arena_slot = self._new_slot()
        self._places = {value: c.Place(slot, 0) for value, slot in self._slots.items()}
        self._results: list[tuple[int, tuple[Any, ...]]] = []  # each slot, with the arguments of `ndarray`
        self._intermediates: list[tuple[Any, ...]] = []  # the arrays that NumPy touches, in the arena or in a result

        memory = MemoryPlan(schedule, outputs)
        self.arena_bytes = memory.size
        self._place_values(schedule, memory, _seen_by_python(schedule, outputs))
        self._out_slot = self._slots[outputs[0]] if schedule.fills_out else None
        self.launches = self._launches(schedule, memory, watch)
        self._gather_outputs = gatherer([self._slots[value] for value in outputs])
        del self._slots, self._places  # they hold the whole graph

    def prepare(self, constants: Sequence[Any]) -> list[Any]:
        """The slots after the inputs, as each call with these constants starts with them."""
        plain = [elements_of(given) if is_read else None for given, is_read in zip(constants, self._is_read)]
        return [*plain, *(packed(constants[index], format_) for index, format_ in self._packs), *self._template]

    def run(self, inputs: Sequence[Array], prepared: list[Any], out: Array | None) -> Sequence[Array] | None:
        """The outputs; or None, with `out` untouched, if `out` is read-only or overlaps what is read to fill it."""
        arrays = [*inputs, *prepared]
        if self._out_slot is not None:
            arrays[self._out_slot] = out
        for slot, allocation in self._results:
            arrays[slot] = ndarray(*allocation)
        if self.arena_bytes:
            arrays[self._arena_slot] = block = self._blocks.take(self.arena_bytes)
        for slot, shape, dtype, place, strides in self._intermediates:
            arrays[slot] = ndarray(shape, dtype, arrays[place.slot], place.offset, strides)
        try:
            for launch in self.launches:
                if launch(arrays):
                    return None
        finally:
            if self.arena_bytes:
                self._blocks.give_back(block)
        return self._gather_outputs(arrays)

    def _new_slot(self, contents: Any = None) -> int:
        self._template.append(contents)
        return self._given_count + len(self._template) - 1

    def _place_values(self, schedule: Schedule, memory: MemoryPlan, seen_by_python: set[Value]) -> None:
        for value, spec in schedule.specs.items():
            if value in self._places:
                continue
            view = schedule.views.get(value)
            place = self._place_in_block(value, view, memory)
            if value in seen_by_python or not (view or place):
                slot = self._slots[value] = self._new_slot()
                if place:
                    self._intermediates.append((slot, value.shape, value.dtype, place, spec.strides))
                elif value in schedule.allocated:
                    self._results.append((slot, (value.shape, value.dtype, None, 0, spec.strides)))
                place = c.Place(slot, 0)
            elif place is None:
                assert view is not None and view.offset is not None
                source = self._places[view.source]
                place = c.Place(source.slot, source.offset + view.offset)
            self._places[value] = place

    def _place_in_block(self, value: Value, view: View | None, memory: MemoryPlan) -> c.Place | None:
        """Of a value that is written into the arena, or into a concatenation that is returned."""
        whole, offset = (view.source, view.offset or 0) if view and view.is_part else (value, 0)
        if whole in memory.offsets:
            return c.Place(self._arena_slot, memory.offsets[whole] + offset)
        return None if whole is value else c.Place(self._slots[whole], offset)

    def _launches(self, schedule: Schedule, memory: MemoryPlan, watch: Watch | None) -> list[Launch]:
        launches: list[Launch] = []
        calls: list[KernelCall] = []
        dead: list[int] = []  # the slots of arrays that NumPy made, which are dropped before it makes more

        def end_run() -> None:
            if calls:
                launches.append(kernels_launch(calls.copy(), self._out_slot))
                calls.clear()

        for index, (step, dying) in enumerate(zip(schedule.steps, memory.dying)):
            if not isinstance(step, Node):
                of_step = self._calls(step, memory.workspaces.get(index, 0))
                if watch:
                    launches.append(watch(step, kernels_launch(of_step, self._out_slot)))
                else:
                    calls += of_step
            elif step.result in self._slots:
                end_run()
                if dead:
                    launches.append(release(dead))
                    dead = []
                copies = step.kind == "reshape" and step.result not in schedule.views
                launch = numpy_launch(step, self._slots, copies=copies)
                launches.append(watch(step, launch) if watch else launch)
            dead += [self._slots[value] for value in dying if value not in memory.offsets]
        end_run()
        return launches

    def _calls(self, step: KernelStep | BlockStep, workspace: int) -> list[KernelCall]:
        if isinstance(step, KernelStep):
            return [self._call(step, workspace)]
        calls = []
        for layer in step.layers:
            self._places.setdefault(layer.outputs[0], self._places[step.outputs[0]])  # C puts a buffer in its place
            calls.append(self._call(layer, workspace))
            workspace += layer.temporary_bytes
        return [calls[0]._replace(block=step.block), *calls[1:]]

    def _call(self, step: KernelStep, workspace: int) -> KernelCall:
        places = [self._places[value] for value in (step.outputs[0], *step.inputs, *step.outputs[1:])]
        if step.temporary_bytes:
            places.append(c.Place(self._arena_slot, workspace))
        numbers = [self._slots[n] if type(n) is Parameter else self._new_slot(n) for n in step.numbers]
        return KernelCall(step.compiled.primitive, step.compiled.program, places, numbers)


def _seen_by_python(schedule: Schedule, outputs: Sequence[Value]) -> set[Value]:
    """The values that must be ndarrays. To a kernel, a view at a fixed offset is only another address."""
    seen = set(outputs)
    for step in reversed(schedule.steps):
        if isinstance(step, Node):
            view = schedule.views.get(step.result)
            if view is None or view.offset is None or step.result in seen:
                seen.update(step.inputs, step.outputs)
    return seen
