"""A schedule with its memory planned, as a few launches: one call of C for each run of kernels."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from numpy import ndarray

from lanewise._core import c
from lanewise._core.types import Array
from lanewise._graph.buffers import Blocks
from lanewise._graph.launches import KernelCall, Launch, gatherer, kernels_launch, numpy_launch, release
from lanewise._graph.memory import MemoryPlan
from lanewise._graph.nodes import Node, Parameter, Value, elements_of
from lanewise._graph.partitions import Partitions
from lanewise._graph.schedule import KernelStep, Schedule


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
    ) -> None:
        self.partitions = Partitions(schedule.partitions)
        self._blocks = blocks
        self._slots = dict(zip([*inputs, *constants, *schedule.packs], count()))
        self._packs = [(self._slots[pack.constant] - len(inputs), pack.reader) for pack in schedule.packs.values()]
        read = {*outputs, *(value for step in schedule.steps for value in step.inputs)}
        self._is_read = [type(value) is Parameter or value in read for value in constants]
        self._given_count = len(self._slots)
        self._template: list[Any] = []  # the slots that follow those
        self._arena_slot = self._new_slot()
        self._places = {value: c.Place(slot, 0) for value, slot in self._slots.items()}
        self._results: list[tuple[int, tuple[Any, ...]]] = []  # each slot, with the arguments of `ndarray`
        self._intermediates: list[tuple[Any, ...]] = []  # the arrays in the arena that NumPy touches

        memory = MemoryPlan(schedule, outputs)
        self.arena_bytes = memory.size
        self._place_values(schedule, memory, _seen_by_python(schedule, outputs))
        self._out_slot = self._slots[outputs[0]] if schedule.fills_out else None
        self.launches = self._launches(schedule, memory)
        self._gather_outputs = gatherer([self._slots[value] for value in outputs])

    def prepare(self, constants: Sequence[Any]) -> list[Any]:
        """The slots after the inputs, as each call with these constants starts with them."""
        plain = [elements_of(given) if is_read else None for given, is_read in zip(constants, self._is_read)]
        return [*plain, *(reader.packed(constants[index]) for index, reader in self._packs), *self._template]

    def run(self, inputs: Sequence[Array], prepared: list[Any], out: Array | None) -> Sequence[Array] | None:
        """The outputs; or None, with `out` untouched, if `out` is read-only or overlaps what is read to fill it."""
        arrays = [*inputs, *prepared]
        if self._out_slot is not None:
            arrays[self._out_slot] = out
        for slot, allocation in self._results:
            arrays[slot] = ndarray(*allocation)
        if self.arena_bytes:
            arrays[self._arena_slot] = block = self._blocks.take(self.arena_bytes)
            for slot, shape, dtype, offset, strides in self._intermediates:
                arrays[slot] = ndarray(shape, dtype, block, offset, strides)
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
        for value in (value for step in schedule.steps for value in step.outputs):
            view, strides = schedule.views.get(value), schedule.specs[value].strides
            if value in seen_by_python or not (view or value in memory.offsets):
                slot = self._slots[value] = self._new_slot()
                self._places[value] = c.Place(slot, 0)
                if value in memory.offsets:
                    self._intermediates.append((slot, value.shape, value.dtype, memory.offsets[value], strides))
                elif value in schedule.allocated:
                    self._results.append((slot, (value.shape, value.dtype, None, 0, strides)))
            elif view:
                assert view.offset is not None
                source = self._places[view.source]
                self._places[value] = c.Place(source.slot, source.offset + view.offset)
            else:
                self._places[value] = c.Place(self._arena_slot, memory.offsets[value])

    def _launches(self, schedule: Schedule, memory: MemoryPlan) -> list[Launch]:
        launches: list[Launch] = []
        calls: list[KernelCall] = []
        dead: list[int] = []  # the slots of arrays that NumPy made, which are dropped before it makes more

        def end_run() -> None:
            if calls:
                launches.append(kernels_launch(calls.copy(), self._out_slot))
                calls.clear()

        for index, (step, dying) in enumerate(zip(schedule.steps, memory.dying)):
            if isinstance(step, KernelStep):
                calls.append(self._call(step, memory.workspaces.get(index)))
            elif step.result in self._slots:
                end_run()
                if dead:
                    launches.append(release(dead))
                    dead = []
                copies = step.kind == "reshape" and step.result not in schedule.views
                launches.append(numpy_launch(step, self._slots, copies=copies))
            dead += [self._slots[value] for value in dying if value not in memory.offsets]
        end_run()
        return launches

    def _call(self, step: KernelStep, workspace: int | None) -> KernelCall:
        places = [self._places[value] for value in (step.outputs[0], *step.inputs, *step.outputs[1:])]
        if workspace is not None:
            places.append(c.Place(self._arena_slot, workspace))
        numbers = [self._slots[n] if type(n) is Parameter else self._new_slot(n) for n in step.numbers]
        return KernelCall(step.compiled, places, numbers)


def _seen_by_python(schedule: Schedule, outputs: Sequence[Value]) -> set[Value]:
    """The values that must be ndarrays. To a kernel, a view at a fixed offset is only another address."""
    seen = set(outputs)
    for step in reversed(schedule.steps):
        if isinstance(step, Node):
            view = schedule.views.get(step.result)
            if view is None or view.offset is None or step.result in seen:
                seen.update(step.inputs, step.outputs)
    return seen
