"""`Graph`, and what it compiles to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise._core.arguments import flag, shown
from lanewise._core.spec import parse_shape
from lanewise._core.types import numpy_dtype, parse_dtype, type_name
from lanewise._graph.buffers import Blocks
from lanewise._graph.dataflow import Dataflow, folding_budget
from lanewise._graph.nodes import Value, owner_of, size_in_bytes
from lanewise._graph.open_shapes import result_layout
from lanewise._graph.partitions import Partitions
from lanewise._graph.passes import simplified, specialised
from lanewise._graph.passes.label_maps import resize_before
from lanewise._graph.recorder import Recorder
from lanewise._graph.runner import Output, compile_runner
from lanewise._graph.trees import one_or_tuple
from lanewise._stored import reduced
from lanewise._trace.description import Description, describe, replay
from lanewise._trace.inputs import conformed
from lanewise._trace.purity import Pure
from lanewise._trace.traced import Traced
from lanewise._trace.writes import store_all


class Graph:
    """Operations on typed values. Declare inputs, apply lanewise's and NumPy's operations to them, name the outputs."""

    def __init__(self) -> None:
        self._recorder = Recorder()
        self._outputs: list[Value] = []

    def input(self, shape: Any, dtype: Any) -> Any:
        """A value that stands for the next argument of the compiled graph."""
        dtype = numpy_dtype(type_name(parse_dtype(dtype), "dtype"))
        return Traced(self._recorder, self._recorder.input(parse_shape(shape, "shape"), dtype))

    def output(self, *values: Any) -> None:
        """Add to what the compiled graph returns: one array, or a tuple if there are several."""
        for value in values:
            if not isinstance(value, Traced):
                raise TypeError(f"an output must be a value of this graph; got {shown(value)}")
        self._outputs += [value._value_in(self._recorder) for value in values]

    def compile(self, fuse: bool = True) -> "CompiledGraph":
        """Partition the graph as it is now. With fuse=False, each operation runs on its own."""
        if not self._outputs:
            raise ValueError("the graph has no output; call its output(value) first")
        return CompiledGraph(self._recorder, self._outputs, flag(fuse, "fuse"))

    def __repr__(self) -> str:
        return f"<graph of {len(self._recorder.nodes)} operations from {self._recorder.inputs} to {self._outputs}>"

    def __reduce__(self) -> tuple[Any, ...]:
        inputs = self._recorder.inputs
        return reduced("graph", _types(inputs), describe(inputs, self._recorder.nodes, self._outputs))


class CompiledGraph(Pure):
    """Call it with an array for each input, by position. It may be called from several threads at once."""

    def __init__(self, recorder: Recorder, outputs: Sequence[Value], fuse: bool) -> None:
        self._nodes, self._outputs, self._fuse = list(recorder.nodes), list(outputs), fuse
        graph = _optimised(Dataflow(recorder.inputs, self._nodes, self._outputs), fuse)
        returns = one_or_tuple([Output(new, _is_scalar(old)) for new, old in zip(graph.outputs, outputs)])
        self._runner = compile_runner(graph.inputs, graph.nodes, returns, Blocks(), fuse=fuse)
        self._program = self._runner.program
        self._program.partitions()  # chooses the kernels now, not in the first call

    @property
    def partitions(self) -> Partitions:
        """One entry for each kernel launched, on the tier in force and for inputs in C order."""
        return self._program.partitions()

    def __call__(self, *arrays: Any, out: Any = None) -> Any:
        inputs = self._program.inputs
        if len(arrays) != len(inputs):
            raise TypeError(f"this graph takes {len(inputs)} arrays; got {len(arrays)}")
        for array, value in zip(arrays, inputs):
            if type(array) is not np.ndarray or array.shape != value.shape or array.dtype != value.dtype:
                return self._call_converted(arrays, out)
        return self._runner.run(arrays, out)

    def _reads(self) -> Sequence[Any]:
        return self._runner.constants

    def _call_converted(self, given: Sequence[Any], out: Any) -> Any:
        inputs = self._program.inputs
        arrays = [conformed(array, value.dtype, f"input {i}") for i, (array, value) in enumerate(zip(given, inputs))]
        for index, (array, value) in enumerate(zip(arrays, inputs)):
            if array.shape != value.shape:
                raise ValueError(f"input {index} must have the declared shape {value.shape}; got {array.shape}")
        recorder = next((array._recorder for array in arrays if isinstance(array, Traced)), None)
        if recorder is None:
            return self._runner.run(arrays, out)
        recorder.check_room(len(self._nodes))
        traced = [a if isinstance(a, Traced) else Traced(recorder, recorder.capture(a)) for a in arrays]
        values = [each._value_in(recorder) for each in traced]
        owners = dict(zip(values, traced))
        results = []
        for value in replay(self._description(), recorder, values):
            owner = owner_of(value, owners)
            if owner not in owners:
                owners[owner] = Traced(recorder, owner)
            result = owners[owner]._viewed_as(value)
            results.append(result._as_scalar() if _is_scalar(value) else result)
        return store_all(one_or_tuple(results), out)

    def _description(self) -> Description:
        return describe(self._program.inputs, self._nodes, self._outputs)

    def __repr__(self) -> str:
        return f"<compiled graph from {self._program.inputs} to {self._outputs}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("compiled_graph", _types(self._program.inputs), self._description(), self._fuse)


def _optimised(graph: Dataflow, fuse: bool) -> Dataflow:
    """The passes work on a copy, which a graph without constants, convolutions or label maps is spared."""
    constants = {value for node in graph.nodes for value in node.inputs if value.is_constant}
    if fuse and constants:
        graph = simplified(graph._replace(budget=folding_budget(map(size_in_bytes, constants))))
    elif not any(result_layout(node) or (fuse and resize_before(node)) for node in graph.nodes):
        return graph
    return specialised(graph, {value: value for value in graph.inputs})


def _is_scalar(value: Value) -> bool:
    """A compiled graph returns a scalar in the place of a new array without axes that NumPy's operations made."""
    if value.shape or value.node is None:
        return False
    return value.is_scalar or value.node.kind in ("elementwise", "general")


def _types(inputs: Sequence[Value]) -> list[tuple[tuple[int, ...], str]]:
    return [(value.shape, value.type) for value in inputs]


def restore_graph(inputs: list[tuple[tuple[int, ...], str]], description: Description) -> Graph:
    graph = Graph()
    for shape, dtype in inputs:
        graph.input(shape, dtype)
    graph._outputs = replay(description, graph._recorder, graph._recorder.inputs)
    return graph


def restore_compiled(inputs: list[tuple[tuple[int, ...], str]], description: Description, fuse: bool) -> CompiledGraph:
    return restore_graph(inputs, description).compile(fuse)
