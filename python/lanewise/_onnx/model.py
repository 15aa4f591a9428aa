"""`load`, and the model that it returns: a graph that is compiled for each set of shapes that it meets."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from lanewise._core.arguments import choice
from lanewise._core.spec import parse_shape
from lanewise._core.types import numpy_dtype
from lanewise._graph.buffers import Blocks
from lanewise._graph.caches import remember
from lanewise._graph.partitions import Partitions
from lanewise._graph.runner import Runner, compile_runner
from lanewise._graph.trees import listed
from lanewise._onnx.reading import Checked, checked
from lanewise._onnx.sources import opened
from lanewise._onnx.storing import restored, stored
from lanewise._stored import reduced
from lanewise._trace.inputs import conformed
from lanewise._trace.purity import Pure
from lanewise._trace.recorder import Recorder
from lanewise._trace.traced import Traced
from lanewise._trace.tracing import inline, record

MAX_SHAPES = 64  # sets of inputs' shapes that a model keeps compiled

Known = tuple[
    tuple[str, tuple[int, ...], bytes], ...
]  # the name, shape and elements of each input that decides a shape


def load(model: Any, *, precision: str = "float32") -> "Model":
    """Compile a model from a path, an open file, bytes or an `onnx.ModelProto`.

    `precision="float16"` permits its convolutions and matrix products to compute in float16.
    Raises one NotImplementedError that lists all that is not supported, or ValueError for a damaged model.
    """
    precision = choice(precision, "precision", ("float32", "float16"))
    with opened(model) as document:
        graph = checked(document)
    return Model(graph, precision)


def restore_model(description: tuple[Any, ...], precision: str) -> "Model":
    return Model(checked(restored(description)), precision)


class _ModelPartitions(Partitions):
    """Those of the latest call. Called with arrays, it gives those of a call with them."""

    _for_arrays: Callable[..., Partitions]

    def __call__(self, /, *arrays: Any, **named: Any) -> Partitions:
        return self._for_arrays(*arrays, **named)


class Model(Pure):
    """Call it with arrays by position or by name. It returns an array, or a tuple if the model has several outputs."""

    def __init__(self, graph: Checked, precision: str) -> None:
        self._graph, self._precision = graph, precision
        self._required = [name for name in graph.inputs if name not in graph.initializers]
        self._dtypes = {name: numpy_dtype(entry.type) for name, entry in graph.inputs.items()}
        self._tracer, self._blocks = _Tracer(graph), Blocks()
        self._runners: OrderedDict[Any, Runner] = OrderedDict()
        self._latest: Callable[[], Partitions] = Partitions
        shapes = [graph.inputs[name].shape for name in self._required]
        if not graph.known.intersection(self._required) and all(_is_fixed(shape and shape[1:]) for shape in shapes):
            # What is wrong with the shapes shows now. An open batch has no one length at which it must work.
            lengths = [[length if type(length) is int else 1 for length in shape or ()] for shape in shapes]
            specs = [(tuple(shape), self._dtypes[name]) for shape, name in zip(lengths, self._required)]
            try:
                for (shape, _), name in zip(specs, self._required):
                    parse_shape(shape, f"the shape of input {name!r}")
                samples = [np.broadcast_to(np.zeros((), dtype), shape) for shape, dtype in specs]
                self._latest = self._runner(*self._arguments(samples, {})).program.partitions
                self._latest()
            except ValueError:
                if all(map(_is_fixed, shapes)):
                    raise

    @property
    def partitions(self) -> _ModelPartitions:
        """One entry for each kernel launched by the latest call, or before any, for the declared shapes."""
        partitions = _ModelPartitions(self._latest())
        partitions._for_arrays = self._partitions_for
        return partitions

    def _partitions_for(self, /, *arrays: Any, **named: Any) -> Partitions:
        known, traced = self._arguments(arrays, named)
        return self._runner(known, traced).program.partitions(list(traced.values()))

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        out = None if "out" in self._dtypes else named.pop("out", None)
        known, traced = self._arguments(arrays, named)
        inputs = list(traced.values())
        if Traced in map(type, inputs):
            return inline(self._tracer, (list(traced), known, *inputs), {}, out)
        runner = self._runner(known, traced)
        self._latest = runner.program.latest_partitions
        return runner.run(inputs, out)

    def _runner(self, known: Known, traced: Mapping[str, Any]) -> Runner:
        key = known, *[(name, array.shape) for name, array in traced.items()]
        runner = self._runners.get(key)
        if runner is None:
            inputs = tuple(traced.values())
            recording = record(partial(self._tracer, list(traced), known), inputs, {}, inputs, Recorder())
            runner = compile_runner(recording.inputs, recording.nodes, recording.returns, self._blocks)
            remember(self._runners, key, runner, MAX_SHAPES)
        return runner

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


class _Tracer:
    """The model as a function of traced values. Whatever depends on none of them is computed on the way."""

    def __init__(self, graph: Checked) -> None:
        self._graph = graph

    def __call__(self, names: Sequence[str], known: Known, *traced: Any) -> Any:
        graph, given = self._graph, dict(zip(names, traced))
        for name, shape, data in known:
            given[name] = np.frombuffer(data, numpy_dtype(graph.inputs[name].type)).reshape(shape)
        self._check_shapes(given)
        values: dict[str, Any] = graph.initializers | given
        for node in graph.nodes:
            try:
                with np.errstate(all="ignore"):
                    results = node.operator.run(
                        *(values[name] if name else None for name in node.inputs), **node.attributes
                    )
            except (ValueError, TypeError, IndexError, ArithmeticError) as error:
                raise ValueError(f"{node.label}: {error!s:.600}") from error
            for name, result in zip(node.outputs, listed(results)):
                values[name] = result if isinstance(result, Traced) else np.asarray(result)
        outputs = list(_as_outputs(values[name] for name in graph.outputs))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _check_shapes(self, given: Mapping[str, Any]) -> None:
        for name, array in given.items():
            declared = self._graph.inputs[name].shape
            if declared is not None and (
                len(declared) != array.ndim or any(type(a) is int and a != b for a, b in zip(declared, array.shape))
            ):
                raise ValueError(f"input {name!r} must have the declared shape {declared}; got {array.shape}")


def _as_outputs(values: Iterable[Any]) -> Iterator[Any]:
    """Each output has memory of its own, and a transposed one has been moved. Tracing copies those that are known."""
    taken: set[int] = set()
    for x in values:
        if isinstance(x, Traced):
            node = x._latest.node
            if node is None or node.kind == "view" or not x._memory.is_writable or id(x._memory) in taken:
                x = x.copy()
            taken.add(id(x._memory))
        yield x
