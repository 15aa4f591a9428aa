"""A graph that has been partitioned. It runs on arrays of its inputs' shapes and types, with any strides."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lanewise._core.arrays import as_out
from lanewise._core.constant import Constant
from lanewise._core.spec import Spec, overlaps_itself, spec_of
from lanewise._core.types import Array, name_of
from lanewise._dispatch.cpu import current_target
from lanewise._graph.buffers import Blocks
from lanewise._graph.caches import remember
from lanewise._graph.executable import Executable, Watch
from lanewise._graph.matcher import Subject, partition
from lanewise._graph.nodes import Parameter, Value, dense_spec
from lanewise._graph.partitions import Partitions
from lanewise._graph.patterns import PATTERNS
from lanewise._graph.rewriting import Kernel
from lanewise._graph.schedule import Schedule, Tasks
from lanewise._graph.storage import Task
from lanewise._graph.trees import listed

MAX_BINDINGS = 16  # combinations of tier and strides, for each program

Constants = Mapping[Value | Parameter, Any]  # the captured arrays and the parameters, with what they stand for


def _spec_of_captured(given: Array | Constant) -> Spec:
    return given._spec() if isinstance(given, Constant) else spec_of(given)


def _with_bases(values: Sequence[Value]) -> Iterator[Value]:
    """Also all that they may be views of."""
    for value in values:
        yield value
        while value.base is not None:
            yield (value := value.base)


class PartitionedGraph:
    """It holds none of its constants, so graphs that differ only in those can share it."""

    def __init__(
        self,
        subject: Subject,
        inputs: Sequence[Value],
        constants: Constants,
        outputs: Sequence[Value],
        blocks: Blocks,
        *,
        fuse: bool = True,
    ) -> None:
        self.inputs, self._outputs, self._blocks = list(inputs), outputs, blocks
        self._constants = list(constants)
        self._captured = {key: _spec_of_captured(given) for key, given in constants.items() if type(key) is Value}
        tasks: list[Task] = []
        for group in partition(subject, PATTERNS if fuse else ()):
            node = group.anchor
            has_kernel = node.is_primitive or (node.kind == "elementwise" and subject.reading(node))
            tasks.append((group, Kernel(group, subject) if has_kernel else None))
        self._tasks = Tasks(tasks, subject.readers, set(_with_bases(outputs)), may_fuse=fuse)
        last = tasks[-1][1] if tasks else None
        self.can_fill_out = last is not None and len(outputs) == 1 and last.outputs == tuple(outputs)
        self._bindings: OrderedDict[Any, Executable] = OrderedDict()
        self._latest: Executable | None = None

    def executable(self, arrays: Sequence[Array], out: Array | None) -> Executable:
        key: list[Any] = [
            current_target(),
            None if out is None else (out.shape, out.strides, out.dtype, out.flags.aligned),
        ]
        for array in arrays:
            key += array.strides, array.flags.aligned
        found = self._bindings.get(tuple(key))
        self._latest = executable = found or self._bind(tuple(key), list(map(spec_of, arrays)), out)
        return executable

    def partitions(self, arrays: Sequence[Array] | None = None) -> Partitions:
        """By default, for arrays in C order."""
        return (self.dense_executable() if arrays is None else self.executable(arrays, None)).partitions

    def dense_executable(self) -> Executable:
        specs = list(map(dense_spec, self.inputs))
        key = (current_target(), None, *[part for spec in specs for part in (spec.strides, True)])
        return self._bindings.get(key) or self._bind(key, specs, None)

    def watched(self, arrays: Sequence[Array], watch: Watch) -> tuple[Schedule, Executable]:
        inputs = dict(zip(self.inputs, map(spec_of, arrays)))
        schedule = Schedule(self._tasks, inputs, self._captured, current_target(), None)
        return schedule, Executable(schedule, self.inputs, self._constants, self._outputs, self._blocks, watch)

    def latest_partitions(self) -> Partitions:
        return self._latest.partitions if self._latest else self.partitions()

    def targets(self, out: Any) -> list[Array]:
        """The arrays of `out`, checked. None stands for an output that is to be new."""
        given = listed(out)
        if len(given) != len(self._outputs):
            raise ValueError(f"out must hold an array for each of the {len(self._outputs)} results; got {len(given)}")
        targets: list[Any] = [item if item is None and len(given) > 1 else as_out(item) for item in given]
        for target, value in zip(targets, self._outputs):
            if target is None:
                continue
            if target.shape != value.shape:
                raise ValueError(f"out must have the result's shape {value.shape}; got {target.shape}")
            if name_of(target.dtype) != value.type:
                raise ValueError(f"out must have the result's type {value.type}; got {name_of(target.dtype)}")
            if overlaps_itself(spec_of(target)):
                raise ValueError(f"out overlaps itself, with strides {target.strides}; pass an array of its own memory")
        return targets

    def _bind(self, key: tuple[Any, ...], specs: Sequence[Spec], out: Array | None) -> Executable:
        target = None if out is None else spec_of(self.targets(out)[0])
        schedule = Schedule(self._tasks, dict(zip(self.inputs, specs)), self._captured, key[0], target)
        executable = Executable(schedule, self.inputs, self._constants, self._outputs, self._blocks)
        remember(self._bindings, key, executable, MAX_BINDINGS)
        return executable
