"""Times each partition of a graph."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lanewise._core.types import Array
from lanewise._graph.launches import Launch
from lanewise._graph.products import multiply_adds
from lanewise._graph.runner import Runner
from lanewise._graph.schedule import Schedule
from lanewise._graph.steps import Step, Work

_FEWEST_RUNS, _MOST_RUNS, _ENOUGH_SECONDS = 2, 20, 0.5


@dataclass(frozen=True)
class Entry:
    """One partition.

    Attributes:
        nodes: The model's nodes whose results it computes, as errors name them.
        ops: The names of its operations, in order.
        kernel: What runs it, such as "rvv:depthwise", or "numpy".
        shape: Of its result.
        seconds: The least that it took in a few runs of the whole model.
        flops: Twice its multiply-adds, or 0 if it is no convolution or matrix product.
        bytes: The size of all that it reads and writes.
    """

    nodes: tuple[str, ...]
    ops: tuple[str, ...]
    kernel: str
    shape: tuple[int, ...]
    seconds: float
    flops: int
    bytes: int

    @property
    def _rate(self) -> str:
        amount, unit = (self.flops, "GFLOP/s") if self.flops else (self.bytes, "GB/s")
        return f"{amount / max(self.seconds, 1e-9) / 1e9:7.1f} {unit:<7}"


class Profile(tuple[Entry, ...]):
    """An entry for each partition, in the order that they run. It prints as a table, with the totals of each kernel."""

    @property
    def seconds(self) -> float:
        return sum(entry.seconds for entry in self)

    def __repr__(self) -> str:
        total, width = self.seconds or 1, max((len(entry.kernel) for entry in self), default=0)

        def timed(seconds: float, kernel: str) -> str:
            return f"{seconds * 1000:9.3f} {seconds / total:6.1%}  {kernel:<{width}}"

        lines = [f"{'#':>4} {'ms':>9} {'share':>6}  {'kernel':<{width}} {'rate':>7}{'':9}{'result':<18} nodes"]
        by_kernel: dict[str, float] = {}
        for index, entry in enumerate(self):
            nodes = f"{'+'.join(entry.ops)}: {', '.join(entry.nodes)}".rstrip(": ")
            shape = "x".join(map(str, entry.shape))
            lines.append(f"{index:4} {timed(entry.seconds, entry.kernel)} {entry._rate} {shape:<18} {nodes}")
            by_kernel[entry.kernel] = by_kernel.get(entry.kernel, 0) + entry.seconds
        lines.append("")
        for kernel in sorted(by_kernel, key=by_kernel.__getitem__, reverse=True):
            lines.append(f"{'':4} {timed(by_kernel[kernel], kernel)}".rstrip())
        return "\n".join([*lines, f"{'':4} {timed(self.seconds, 'in all')}".rstrip()])


def profile(runner: Runner, arrays: Sequence[Array]) -> Profile:
    """The whole graph runs each time, so that each partition finds the caches as it would in a plain call."""
    best: dict[int, float] = {}  # by the step's id

    def watched(step: Step, launch: Launch) -> Launch:
        def timed(slots: list[Any]) -> int | None:
            start = time.perf_counter()
            status = launch(slots)
            seconds = time.perf_counter() - start
            best[id(step)] = min(seconds, best.get(id(step), seconds))
            return status

        return timed

    schedule, executable = runner.program.watched(arrays, watched)
    prepared = executable.prepare(runner.constants)
    _repeat(lambda: executable.run(arrays, prepared, None))
    return Profile(_entry(schedule, work, sum(best[id(step)] for step in work.steps)) for work in schedule.work)


def _repeat(run: Callable[[], object]) -> None:
    start = time.perf_counter()
    for count in range(1, _MOST_RUNS + 1):
        run()
        if count >= _FEWEST_RUNS and time.perf_counter() - start > _ENOUGH_SECONDS:
            break


def _entry(schedule: Schedule, work: Work, seconds: float) -> Entry:
    labels = [label for node in work.nodes for label in (node.label, *node.absorbed_labels)]
    return Entry(
        nodes=tuple(dict.fromkeys(label.removeprefix("node ") for label in labels if label)),
        ops=work.partition.ops,
        kernel=work.partition.implementation,
        shape=work.nodes[-1].result.shape,
        seconds=seconds,
        flops=2 * sum(map(multiply_adds, work.nodes)),
        bytes=sum(schedule.size_of(value) for step in work.steps for value in {*step.inputs, *step.outputs}),
    )
