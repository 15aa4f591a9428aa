"""`fuse`: a function that is traced unless that is proved needless, and compiled once for each structure."""

import functools
import importlib
import sys
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

from numpy import ndarray

from lanewise._core.arguments import shown
from lanewise._core.types import Array
from lanewise._graph.buffers import Blocks
from lanewise._graph.caches import remember
from lanewise._graph.dataflow import Dataflow
from lanewise._graph.matcher import Subject
from lanewise._graph.partitioned import PartitionedGraph
from lanewise._graph.partitions import Partitions
from lanewise._graph.passes.label_maps import fuse_label_maps
from lanewise._graph.passes.layouts import assign_layouts
from lanewise._graph.runner import Runner, outputs_in
from lanewise._graph.trees import listed
from lanewise._native import unchanged
from lanewise._stored import reduced
from lanewise._trace.call_recorder import CallRecorder
from lanewise._trace.methods import FusedMethod
from lanewise._trace.parameters import separate
from lanewise._trace.proof import Proof, prove
from lanewise._trace.purity import Pure
from lanewise._trace.signatures import signature
from lanewise._trace.stand_ins import Change
from lanewise._trace.tables import with_tables
from lanewise._trace.traced import MaybeAnIndex, Traced
from lanewise._trace.tracing import Recording, inline, is_tracing, record

MAX_SIGNATURES = 64  # for each function
MAX_STRUCTURES = 64


class Fused(Pure):
    """What `fuse` returns."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._proved: OrderedDict[Any, tuple[Runner, Proof]] = OrderedDict()  # by signature
        self._programs: OrderedDict[Any, PartitionedGraph] = OrderedDict()  # by structure
        self._blocks, self._blocks_of_copies = Blocks(), Blocks()
        self._indexes_tables = False

    def __call__(self, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        if not kwargs:  # plain arrays that were seen before, in few bytecodes
            known = self._proved.get(tuple([type(arg) is ndarray and (arg.shape, arg.dtype) for arg in args]))
            if known is not None and unchanged(known[1].bindings, known[1].contents) and type(out) is not Traced:
                return known[0].run(args, out)
        arrays: list[Any] = []
        key = signature(args, kwargs, arrays)
        if is_tracing() or Traced in map(type, arrays):
            try:
                return inline(self._for_tracing(), args, kwargs, out)
            except MaybeAnIndex:
                self._indexes_tables = True  # for when the outer function is traced again
                raise
        runner, changes = self._runner(key, args, kwargs, arrays)
        return _run_and_apply(runner, arrays, out, changes) if changes else runner.run(arrays, out)

    def partitions(self, /, *args: Any, **kwargs: Any) -> Partitions:
        """What a call with these arguments launches, without running it."""
        kwargs.pop("out", None)
        arrays: list[Any] = []
        runner, _ = self._runner(signature(args, kwargs, arrays), args, kwargs, arrays)
        return runner.program.partitions(arrays)

    def _reads(self) -> Sequence[Any]:
        return [self._function]

    def _for_tracing(self) -> Callable[..., Any]:
        return with_tables(self._function) if self._indexes_tables else self._function

    def _runner(self, key: Any, args: Any, kwargs: Any, arrays: list[Array]) -> tuple[Runner, list[Change]]:
        """What computes this call, and what it changes in its arguments."""
        proved = self._proved
        if (known := proved.get(key)) and known[1].holds():
            return known[0], []
        proved.pop(key, None)
        proof = prove(self._function, args, kwargs, on_release=lambda _: proved.pop(key, None))
        recorder = CallRecorder(arrays, self._blocks_of_copies)
        try:
            recording = record(self._for_tracing(), args, kwargs, arrays, recorder, keeps_identity=proof is None)
        except MaybeAnIndex:
            if self._indexes_tables:
                raise
            self._indexes_tables = True
            return self._runner(key, args, kwargs, arrays)
        recorder.finish()
        runner = self._compile(recording)
        # A callback is one of the runner's constants, and might hold a method's object.
        if proof and proof.holds() and recording.kept_arguments and not recorder.has_callback:
            remember(proved, key, (runner, proof), MAX_SIGNATURES)
        return runner, recording.changes

    def _compile(self, recording: Recording) -> Runner:
        returns = recording.returns
        if recording.changes:
            returns = returns, [change.items for change in recording.changes]
        outputs = outputs_in(returns)
        subject = Subject(fuse_label_maps(Dataflow(recording.inputs, recording.nodes, outputs)).nodes, outputs)
        structure, constants = separate(subject, recording.inputs, outputs)
        program = self._programs.get(structure)
        if program is None:
            # The other passes would fold into weights what each call gives anew.
            assign_layouts(Dataflow(recording.inputs, subject.nodes, outputs))
            program = PartitionedGraph(subject, recording.inputs, constants, outputs, self._blocks)
            remember(self._programs, structure, program, MAX_STRUCTURES)
        return Runner(program, constants, returns)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else FusedMethod(self, instance)

    def __repr__(self) -> str:
        return f"<fused {self._function!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        module, name = str(self.__module__), getattr(self, "__qualname__", "")
        if module in sys.modules and restore_named(module, name, missing_ok=True) is self:
            return reduced("fused_by_name", module, name)  # as a decorator, it has taken its function's name
        return reduced("fused", self._function)


def _run_and_apply(runner: Runner, arrays: list[Array], out: Any, changes: list[Change]) -> Any:
    """What the function stored in its caller's lists and dicts is computed as further results."""
    if out is not None:
        out = [*listed(out), *[None for change in changes for _ in outputs_in(change.items)]]
    results, all_items = runner.run(arrays, out)
    for change, items in zip(changes, all_items):
        change._replace(items=items).apply()
    return results


def fuse(function: Callable[..., Any]) -> Fused:
    """A function that returns what `function` does, with its lanewise calls and NumPy operations fused.

    It is traced at each call, unless nothing that it can read has changed; it is compiled again only if the trace has
    another structure. The result also takes `out=`, and its `partitions(...)` says what a call launches.
    """
    if not callable(function):
        raise TypeError(f"function must be callable; got {shown(function)}")
    return Fused(function)


def restore_named(module: str, name: str, *, missing_ok: bool = False) -> Any:
    found: Any = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part, None) if missing_ok else getattr(found, part)
    return found
