"""`load`, and the model that it returns: a graph that is compiled for each set of shapes that it meets."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.arguments import choice
from lanewise._core.spec import Spec, parse_shape
from lanewise._core.types import DType, numpy_dtype
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.partitions import Partitions
from lanewise._graph.profiling import Profile, profile
from lanewise._graph.trees import one_or_tuple
from lanewise._onnx.compiling import Compiler, Known, collector_paused
from lanewise._onnx.document import Input
from lanewise._onnx.importing import hold_as_constants
from lanewise._onnx.reading import Checked, checked
from lanewise._onnx.sources import opened
from lanewise._onnx.storing import restored, stored
from lanewise._primitives.product.problem import PRECISIONS
from lanewise._stored import reduced
from lanewise._trace.description import describe, replay
from lanewise._trace.inputs import conformed
from lanewise._trace.purity import Pure
from lanewise._trace.traced import Traced
from lanewise._trace.writes import store_all


def load(model: Any, *, precision: str = "float32") -> "Model":
    """Compile a model from a path, an open file, bytes or an `onnx.ModelProto`.

    `precision="float16"` permits its convolutions and matrix products to compute in float16.
    Raises one NotImplementedError that lists all that is not supported, or ValueError for a damaged model.
    """
    return loaded(model, precision)[0]


def loaded(source: Any, precision: Any) -> tuple["Model", Mapping[str, Any]]:
    """Also what the file says of its maker."""
    precision = choice(precision, "precision", PRECISIONS)
    with collector_paused():
        with opened(source) as document:
            graph, about = checked(document), document.about
        del document  # it holds the bytes of a model that was given as such
        return Model(graph, precision), about


def restore_model(description: tuple[Any, ...], precision: str) -> "Model":
    return Model(checked(restored(description)), precision)


class _ModelPartitions(Partitions):
    """Those of the latest call. Called with arrays, it gives those of a call with them."""

    _for_arrays: Callable[..., Partitions]

    def __call__(self, /, *arrays: Any, **named: Any) -> Partitions:
        return self._for_arrays(*arrays, **named)


class Port(NamedTuple):
    """An input or an output, as it is declared. A length that is open is its symbol, or None; so may the shape be."""

    name: str
    shape: tuple[int | str | None, ...] | None
    dtype: DType


def _ports(declared: Mapping[str, Input], names: Sequence[str]) -> tuple[Port, ...]:
    return tuple(Port(name, declared[name].shape, numpy_dtype(declared[name].type)) for name in names)


class Model(Pure):
    """Call it with arrays by position or by name. It returns an array, or a tuple if the model has several outputs."""

    def __init__(self, graph: Checked, precision: str) -> None:
        self._graph, self._precision = graph, precision
        self._required = [name for name in graph.inputs if name not in graph.initializers]
        self._dtypes = {name: numpy_dtype(entry.type) for name, entry in graph.inputs.items()}
        self._latest: Callable[[], Partitions] = Partitions
        hold_as_constants(graph.initializers)
        self._compiler = Compiler(graph, precision)
        self._compiler.simplified(tuple(sorted(self._required)))
        shapes = {name: graph.inputs[name].shape for name in self._required}
        if graph.known.isdisjoint(shapes) and all(_is_fixed(shape and shape[1:]) for shape in shapes.values()):
            # What is wrong with the shapes shows now. An open batch has no one length at which it must work.
            try:
                self._compile_for_one(shapes)
            except ValueError:
                if all(map(_is_fixed, shapes.values())):
                    raise

    def _compile_for_one(self, shapes: Mapping[str, Any]) -> None:
        specs = {}
        for name, shape in shapes.items():
            lengths = [length if type(length) is int else 1 for length in shape]
            specs[name] = Spec(parse_shape(lengths, f"the shape of input {name!r}"), self._dtypes[name])
        compiler = self._compiler  # without `self`, which a cycle would keep, with its weights, until a collection
        compiler.check(specs)
        self._latest = lambda: compiler.plain((), specs, in_c_order=True).partitions

    @property
    def inputs(self) -> tuple[Port, ...]:
        """Those that a call must give, in order. One that has an initializer is not among them."""
        return _ports(self._graph.inputs, self._required)

    @property
    def outputs(self) -> tuple[Port, ...]:
        return _ports(self._graph.declared_outputs, self._graph.outputs)

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._graph.metadata)

    def profile(self, /, *arrays: Any, **named: Any) -> Profile:
        """Runs the model a few times on these inputs, and times each partition. Print the result."""
        known, traced = self._arguments(arrays, named)
        if Traced in map(type, traced.values()):
            raise TypeError("a profile needs arrays; a traced value has no elements yet")
        return profile(self._compiler.whole(known, traced).runner, list(traced.values()))

    @property
    def partitions(self) -> _ModelPartitions:
        """One entry for each kernel launched by the latest call, or before any, for the declared shapes."""
        partitions = _ModelPartitions(self._latest())
        partitions._for_arrays = self._partitions_for
        return partitions

    def _partitions_for(self, /, *arrays: Any, **named: Any) -> Partitions:
        return self._compiler.plain(*self._arguments(arrays, named)).partitions

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        out = None if "out" in self._dtypes else named.pop("out", None)
        known, traced = self._arguments(arrays, named)
        inputs = list(traced.values())
        if Traced in map(type, inputs):
            return store_all(self._recorded(self._compiler.whole(known, traced).graph, inputs), out)
        with np.errstate(all="ignore"):  # as kernels do
            if out is None:
                plain = self._compiler.plain(known, traced)
                self._latest = lambda: plain.partitions
                return plain.run(inputs)
            runner = self._compiler.whole(known, traced).runner
            self._latest = runner.program.latest_partitions
            return runner.run(inputs, out)

    def _recorded(self, graph: Dataflow, inputs: Sequence[Any]) -> Any:
        """Within a fused function or a graph, the model's nodes become part of that."""
        recorder = next(x._recorder for x in inputs if type(x) is Traced)
        recorder.check_room(len(graph.nodes))
        values = [x._value_in(recorder) if type(x) is Traced else recorder.capture(x) for x in inputs]
        results = replay(describe(graph.inputs, graph.nodes, graph.outputs), recorder, values)
        return one_or_tuple([Traced(recorder, value) for value in results])

    def _arguments(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> tuple[Known, dict[str, Any]]:
        """The inputs that decide shapes, and the others by name."""
        if len(arrays) == 1 and isinstance(arrays[0], Mapping):
            named, arrays = {**arrays[0], **named}, []
        given = dict(zip(self._required, arrays)) | dict(named)
        if len(given) != len(arrays) + len(named) or not {*self._required} <= given.keys() <= self._dtypes.keys():
            raise TypeError(
                f"the model takes the inputs {self._required}; got {len(arrays)} by position and {[*named]} by name"
            )
        traced, known = {}, []
        for name, array in given.items():
            dtype = self._dtypes[name]
            if type(array) is not np.ndarray or array.dtype != dtype:
                array = conformed(array, dtype, f"input {name!r}")
            if name in self._graph.known:
                known.append((name, array.shape, np.asarray(array).tobytes()))
            else:
                traced[name] = array
        return tuple(known), traced

    def __repr__(self) -> str:
        return f"<ONNX model from {self._required} to {self._graph.outputs}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("onnx_graph", stored(self._graph), self._precision)


def _is_fixed(shape: Any) -> bool:
    return shape is not None and all(type(length) is int for length in shape)
