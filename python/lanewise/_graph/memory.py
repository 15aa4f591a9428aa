"""Where a schedule's values lie. What the caller gets is new at each call; the rest takes turns in one arena."""

from collections.abc import Sequence

from lanewise._graph.buffers import Arena
from lanewise._graph.nodes import Node, Value
from lanewise._graph.schedule import Schedule
from lanewise._graph.steps import KernelStep


class MemoryPlan:
    def __init__(self, schedule: Schedule, outputs: Sequence[Value]) -> None:
        self.returned = set(map(schedule.owner_of, outputs))
        self.offsets: dict[Value, int] = {}  # of the values in the arena
        self.workspaces: dict[int, int] = {}  # for a step's index, the offset of its program's temporary
        self.dying = self._last_uses(schedule)  # for each step
        arena = Arena()
        for index, (step, dying) in enumerate(zip(schedule.steps, self.dying)):
            dead = dict.fromkeys(dying)
            for value in map(schedule.owner_of, step.outputs):
                if value not in schedule.allocated or value in self.returned or value in self.offsets:
                    continue
                if isinstance(step, KernelStep) and (donor := self._donor(schedule, step, dying)):
                    self.offsets[value] = self.offsets[donor]
                    del dead[donor]
                else:
                    self.offsets[value] = arena.take(schedule.size_of(value))
            if not isinstance(step, Node) and (size := step.temporary_bytes):
                self.workspaces[index] = arena.take(size)
                arena.give_back(self.workspaces[index])
            for value in dead:
                if value in self.offsets:
                    arena.give_back(self.offsets[value])
        self.size = arena.size

    def _last_uses(self, schedule: Schedule) -> list[list[Value]]:
        steps = enumerate(schedule.steps)
        last_use = {schedule.owner_of(value): i for i, step in steps for value in (*step.outputs, *step.inputs)}
        dying: list[list[Value]] = [[] for _ in schedule.steps]
        for value, index in last_use.items():
            if value.node and value not in self.returned:
                dying[index].append(value)
        return dying

    def _donor(self, schedule: Schedule, step: KernelStep, dying: Sequence[Value]) -> Value | None:
        """An input that the result may overwrite, since each element is last read just where it is then written."""
        if len(step.outputs) > 1 or step.outputs[0] in schedule.views:
            return None
        size, arrays = schedule.size_of(step.outputs[0]), step.compiled.program.pointer.arrays
        for value in dying:
            if value in step.inputs and value in self.offsets and schedule.size_of(value) == size:
                reads = [(slot, read) for slot, read in enumerate(step.inputs, 1) if schedule.owner_of(read) is value]
                if all(read is value and arrays[slot].may_be_result for slot, read in reads):
                    return value
        return None
