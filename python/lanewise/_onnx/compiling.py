"""Compiles a model's graph for each set of inputs that it meets, and keeps what later calls need of that."""

import gc
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.constant import Constant
from lanewise._core.types import Array, numpy_dtype
from lanewise._dispatch.cpu import current_target
from lanewise._graph.buffers import Blocks
from lanewise._graph.caches import remember
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.executable import Executable
from lanewise._graph.nodes import Value, dense_spec
from lanewise._graph.passes import simplified, specialised
from lanewise._graph.refusals import MODEL_ERRORS, raise_naming
from lanewise._graph.runner import Output, Runner, compile_runner, completed
from lanewise._graph.trees import one_or_tuple
from lanewise._onnx.importing import imported
from lanewise._onnx.reading import Checked

MAX_SHAPES = 64  # sets of inputs' shapes that a model keeps compiled
MAX_INPUT_SETS = 4  # choices of which initializers are fed, each of which may have folded weights of its own

# The name, shape and elements of each input that decides a shape.
Known = tuple[tuple[str, tuple[int, ...], bytes], ...]


@contextmanager
def collector_paused() -> Iterator[None]:
    """A graph is tens of thousands of objects that die together. Looking through them meanwhile adds a third."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Whole(NamedTuple):
    """For arrays of any strides, with or without `out`, on any tier."""

    graph: Dataflow
    runner: Runner


class Plain:
    """All that one kind of plain call needs, which is a small part of a `Whole`."""

    def __init__(self, executable: Executable, constants: Sequence[Any], scalars: Sequence[bool]) -> None:
        self.partitions = executable.partitions
        self._executable, self._constants, self._scalars = executable, constants, scalars
        self._prepared: list[Any] | None = None

    def run(self, arrays: Sequence[Array]) -> Any:
        if self._prepared is None:
            self._prepared = self._executable.prepare(self._constants)
        outputs = completed(self._executable.run(arrays, self._prepared, None))
        return one_or_tuple([array[()] if is_scalar else array for array, is_scalar in zip(outputs, self._scalars)])


class Compiler:
    def __init__(self, model: Checked, precision: str) -> None:
        self._model, self._precision, self._blocks = model, precision, Blocks()
        self._by_inputs: OrderedDict[tuple[str, ...], Dataflow] = OrderedDict()
        self._wholes: OrderedDict[Any, Whole] = OrderedDict()
        self._plains: OrderedDict[Any, Plain] = OrderedDict()

    def simplified(self, inputs: tuple[str, ...]) -> Dataflow:
        """There is usually one, which holds the weights for all shapes. Feeding an initializer makes another."""
        graph = self._by_inputs.get(inputs)
        if graph is None:
            graph = simplified(imported(self._model, inputs, self._precision))
            remember(self._by_inputs, inputs, graph, MAX_INPUT_SETS)
        return graph

    def whole(self, known: Known, arrays: Mapping[str, Any]) -> Whole:
        key = _shapes_key(known, arrays)
        whole = self._wholes.get(key)
        if whole is None:
            whole = self._compile(known, arrays)
            remember(self._wholes, key, whole, MAX_SHAPES)
        return whole

    def check(self, specs: Mapping[str, Any]) -> None:
        """Raises what a call with these shapes would, but builds no tables, which a tiny file can make vast."""
        for node in self.whole((), specs).graph.nodes:
            if node.is_primitive:
                try:
                    request = node.request(dense_spec)
                    request.describe(request.values())
                except MODEL_ERRORS as error:
                    raise_naming(node.label, error)

    def plain(self, known: Known, arrays: Mapping[str, Any], *, in_c_order: bool = False) -> Plain:
        """With `in_c_order`, the arrays are only Specs."""
        layouts = [(name, x.shape, x.strides, in_c_order or x.flags.aligned) for name, x in arrays.items()]
        key = known, current_target(), *layouts
        plain = self._plains.get(key)
        if plain is None:
            with collector_paused():
                plain = self._compile_plain(known, arrays, in_c_order)
            remember(self._plains, key, plain, MAX_SHAPES)
        return plain

    def _compile_plain(self, known: Known, arrays: Mapping[str, Any], in_c_order: bool) -> Plain:
        graph, runner = self._wholes.get(_shapes_key(known, arrays)) or self._compile(known, arrays)
        program = runner.program
        executable = program.dense_executable() if in_c_order else program.executable(list(arrays.values()), None)
        return Plain(executable, runner.constants, [value.is_scalar for value in graph.outputs])

    def _compile(self, known: Known, arrays: Mapping[str, Any]) -> Whole:
        declared = self._model.inputs
        given = {name: Value(array.shape, numpy_dtype(declared[name].type)) for name, array in arrays.items()}
        for name, shape, data in known:
            array = np.frombuffer(data, numpy_dtype(declared[name].type)).reshape(shape)
            given[name] = Value(shape, array.dtype, array=Constant(array))
        for name, value in given.items():
            _check_shape(name, value.shape, declared[name].shape)
        names = tuple(sorted(given))
        graph = self.simplified(names)
        inputs = dict(zip(names, graph.inputs))
        graph = specialised(graph, {inputs[name]: value for name, value in given.items()})
        returns = one_or_tuple([Output(value, value.is_scalar) for value in graph.outputs])
        return Whole(graph, compile_runner(graph.inputs, graph.nodes, returns, self._blocks))


def _shapes_key(known: Known, arrays: Mapping[str, Any]) -> Any:
    return known, *[(name, array.shape) for name, array in arrays.items()]


def _check_shape(name: str, shape: tuple[int, ...], declared: Any) -> None:
    if declared is not None and (
        len(declared) != len(shape) or any(type(a) is int and a != b for a, b in zip(declared, shape))
    ):
        raise ValueError(f"input {name!r} must have the declared shape {declared}; got {shape}")
