"""ONNX Runtime's interface, so that a script which was written for it needs only another import."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from lanewise._core.arguments import integer, shown
from lanewise._core.c import MAX_THREADS
from lanewise._dispatch.threads import at_most
from lanewise._graph.trees import listed
from lanewise._onnx.document import Input
from lanewise._onnx.model import loaded

_PROVIDER = "CPUExecutionProvider"
_THEIR_TYPES = {"float32": "float", "float64": "double"}


class GraphOptimizationLevel(IntEnum):
    """Every level gives the same, fully optimised, model."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """Layers always run one after another, each on several threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class SessionOptions:
    """`intra_op_num_threads`, unless it is 0, caps the session's threads. Any other attribute is kept and ignored."""

    def __init__(self) -> None:
        self.intra_op_num_threads = self.inter_op_num_threads = 0
        self.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
        self.execution_mode = ExecutionMode.ORT_SEQUENTIAL
        self.enable_cpu_mem_arena = self.enable_mem_pattern = True
        self.enable_profiling = False
        self.log_severity_level = 2
        self._entries: dict[str, str] = {}

    def add_session_config_entry(self, key: str, value: str) -> None:
        if not isinstance(key, str):
            raise TypeError(f"key must be a string; got {shown(key)}")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if not isinstance(key, str) or key not in self._entries:
            raise ValueError(f"key must be one that was added; got {shown(key)}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, length: int) -> None:
        """A model is compiled for the shapes that it meets anyway."""


class RunOptions:
    """Any attribute is kept and ignored."""


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. A length that is open is its symbol, or None."""

    name: str
    shape: list[int | str | None]
    type: str  # such as "tensor(float)"


@dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int


def get_available_providers() -> list[str]:
    return [_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """There are no messages to silence."""


class InferenceSession:
    """Stands in for ONNX Runtime's. It always runs on the CPU, whichever providers are asked for."""

    def __init__(
        self,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Any = None,
        provider_options: Any = None,
        *,
        precision: str = "float32",
        **ignored: Any,
    ) -> None:
        self._options = SessionOptions() if sess_options is None else sess_options
        threads = getattr(self._options, "intra_op_num_threads", 0)
        self._threads = max(integer(threads, "intra_op_num_threads", -1, MAX_THREADS), 0)
        self._model, self._about = loaded(path_or_bytes, precision)
        self._graph = self._model._graph

    def run(self, output_names: Iterable[str] | None, input_feed: Mapping[str, Any], run_options: Any = None) -> Any:
        """A list with an array for each of `output_names`, or for every output if there are none."""
        outputs = self._graph.outputs
        if isinstance(output_names, str) or not isinstance(output_names, Iterable | None):
            raise TypeError(f"output_names must be a list of names, or None; got {shown(output_names)}")
        names = list(() if output_names is None else output_names) or outputs
        if unknown := [name for name in names if not isinstance(name, str) or name not in outputs]:
            raise ValueError(f"the model has the outputs {outputs}; got {shown(unknown[0])}")
        if not isinstance(input_feed, Mapping):
            raise TypeError(f"input_feed must be a dict of arrays by name; got {shown(input_feed)}")
        wanted = {entry.name for entry in self._model.inputs}
        if not wanted <= input_feed.keys() <= self._graph.inputs.keys():
            raise ValueError(f"the model takes the inputs {sorted(wanted)}; got {shown([*input_feed])}")
        with at_most(self._threads):
            results = dict(zip(outputs, listed(self._model(input_feed))))
        return [np.asarray(results[name]) for name in names]

    def get_inputs(self) -> list[NodeArg]:
        return _described(self._graph.inputs, [entry.name for entry in self._model.inputs])

    def get_outputs(self) -> list[NodeArg]:
        return _described(self._graph.declared_outputs, self._graph.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return _described(self._graph.inputs, [name for name in self._graph.inputs if name in self._graph.initializers])

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(self._model.metadata, **self._about)

    def get_providers(self) -> list[str]:
        return [_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {_PROVIDER: {}}

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        """There is only the CPU."""

    def get_session_options(self) -> Any:
        return self._options


def _described(declared: Mapping[str, Input], names: Sequence[str]) -> list[NodeArg]:
    entries = [(name, *declared[name]) for name in names]
    return [
        NodeArg(name, list(shape or ()), f"tensor({_THEIR_TYPES.get(type_, type_)})") for name, type_, shape in entries
    ]
