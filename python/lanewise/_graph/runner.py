"""A program together with its constants and the form of its results: all that a call needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from lanewise._core.foreign import note_written
from lanewise._core.types import Array
from lanewise._graph.buffers import Blocks
from lanewise._graph.executable import Executable
from lanewise._graph.matcher import Subject
from lanewise._graph.nodes import Node, Value
from lanewise._graph.partitioned import Constants, PartitionedGraph
from lanewise._graph.trees import leaves, listed, mapped


@dataclass(frozen=True, slots=True)
class Output:
    """Stands for an array or a NumPy scalar in what a call returns."""

    value: Value
    is_scalar: bool


def outputs_in(returns: Any) -> list[Value]:
    return [leaf.value for leaf in leaves(returns) if type(leaf) is Output]


def captured_by(subject: Subject, outputs: Sequence[Value]) -> Constants:
    return {value: value.array for value in (*subject.readers, *outputs) if value.array is not None}


def compile_runner(
    inputs: Sequence[Value], nodes: Sequence[Node], returns: Any, blocks: Blocks, *, fuse: bool = True
) -> "Runner":
    """For a graph whose numbers never change."""
    outputs = outputs_in(returns)
    subject = Subject(nodes, outputs)
    constants = captured_by(subject, outputs)
    return Runner(PartitionedGraph(subject, inputs, constants, outputs, blocks, fuse=fuse), constants, returns)


def _written(out: Any) -> Sequence[Any]:
    """The items of `out`, once they hold the results."""
    for item in listed(out):
        note_written(item)
    return listed(out)


def completed(outputs: Sequence[Array] | None) -> Sequence[Array]:
    """Those of an executable's run without `out`, which nothing else can stop."""
    if outputs is None:
        raise RuntimeError("an array was changed by another thread while a graph was running")
    return outputs


class Runner:
    def __init__(self, program: PartitionedGraph, constants: Constants, returns: Any) -> None:
        """`returns` is what a call returns, with outputs where its arrays are."""
        self.program, self.constants, self._returns = program, list(constants.values()), returns
        self._is_single = type(returns) is Output and not returns.is_scalar
        self._fills_out = type(returns) is Output and program.can_fill_out
        self._prepared: tuple[Executable | None, list[Any]] = None, []  # the latest, with what it made of the constants

    def run(self, arrays: Sequence[Array], out: Any) -> Any:
        """The arrays must be exact ndarrays with the inputs' shapes and dtypes."""
        if out is None:
            outputs = self._outputs(arrays)
            return outputs[0] if self._is_single else self._returned(outputs)
        if self._fills_out:
            target = out if type(out) is ndarray else self.program.targets(out)[0]
            if self._execute(arrays, target):
                return out if target is out else _written(out)[0]
        return self._copied_into(out, arrays)

    def _execute(self, arrays: Sequence[Array], out: Array | None) -> Sequence[Array] | None:
        executable, (latest, slots) = self.program.executable(arrays, out), self._prepared
        if executable is not latest:
            slots = executable.prepare(self.constants)
            self._prepared = executable, slots
        return executable.run(arrays, slots, out)

    def _outputs(self, arrays: Sequence[Array]) -> Sequence[Array]:
        return completed(self._execute(arrays, None))

    def _returned(self, outputs: Sequence[Any], *, as_given: bool = False) -> Any:
        arrays = iter(outputs)

        def filled(leaf: Any) -> Any:
            if type(leaf) is not Output:
                return leaf
            return next(arrays)[()] if leaf.is_scalar and not as_given else next(arrays)

        return mapped(self._returns, filled)

    def _copied_into(self, out: Any, arrays: Sequence[Array]) -> Any:
        targets, results = self.program.targets(out), self._outputs(arrays)
        written = [target for target in targets if target is not None]
        # A result may be a view of an input that `out` is about to change.
        results = [r.copy() if any(np.may_share_memory(r, target) for target in written) else r for r in results]
        for target, result in zip(targets, results):
            if target is not None:
                np.copyto(target.view(result.dtype) if target.dtype.names else target, result)
        given = [result if item is None else item for item, result in zip(_written(out), results)]
        return self._returned(given, as_given=True)
