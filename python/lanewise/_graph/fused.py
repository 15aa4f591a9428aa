"""`fuse`: a function that is traced and compiled once for each signature."""

import functools
import importlib
import sys
from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from lanewise._arguments import shown
from lanewise._graph.buffers import Blocks
from lanewise._graph.captures import Watch
from lanewise._graph.inputs import as_input, is_array
from lanewise._graph.partitions import Partitions
from lanewise._graph.program import Program, remember
from lanewise._graph.recorder import Recorder
from lanewise._graph.traced import Traced, store_all
from lanewise._graph.trees import leaves, mapped
from lanewise._limits import MAX_NESTING
from lanewise._stored import reduced
from lanewise._types import Array

MAX_SIGNATURES = 64  # for each function

_IS_TRACING = ContextVar("lanewise_is_tracing", default=False)
_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic, np.dtype, type, slice, range)


class _Trace(NamedTuple):
    program: Program
    watch: Watch | None


class Fused:
    """What `fuse` returns."""

    def __init__(self, function: Callable[..., Any], *, watches: bool = True) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._watches = function, watches
        self._traces: OrderedDict[Any, _Trace] = OrderedDict()
        self._blocks = Blocks()

    def __call__(self, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        if not kwargs:  # plain arrays that were seen before, in few bytecodes
            trace = self._traces.get(tuple([type(arg) is ndarray and (arg.shape, arg.dtype) for arg in args]))
            if trace is not None and (trace.watch is None or trace.watch.is_current()) and type(out) is not Traced:
                return trace.program(args, out)
        arrays: list[Any] = []
        key = _signature(args, kwargs, arrays)
        if _IS_TRACING.get() or any(type(array) is Traced for array in arrays):
            return self._inlined(args, kwargs, out)
        return self._program(key, args, kwargs, arrays)(arrays, out)

    def partitions(self, /, *args: Any, **kwargs: Any) -> Partitions:
        """What a call with these arguments launches, without running it."""
        kwargs.pop("out", None)
        arrays: list[Any] = []
        return self._program(_signature(args, kwargs, arrays), args, kwargs, arrays).partitions(arrays)

    def _program_for(self, *args: Any) -> Program:
        """For an ONNX model, which runs the program itself so as to know what its latest call launched."""
        arrays: list[Any] = []
        return self._program(_signature(args, {}, arrays), args, {}, arrays)

    def _inlined(self, args: Any, kwargs: Any, out: Any) -> Any:
        """Within another graph, the function is simply part of it."""
        results = self._function(*args, **kwargs)
        if out is not None and not any(type(leaf) is Traced for leaf in leaves(results)):
            raise TypeError("out= cannot be traced in a call that has no traced argument; use the result instead")
        return store_all(results, out)

    def _program(self, key: Any, args: Any, kwargs: Any, arrays: list[Array]) -> Program:
        trace = self._traces.get(key)
        if trace is None or not (trace.watch is None or trace.watch.is_current()):
            trace = self._trace(args, kwargs, arrays)
            remember(self._traces, key, trace, MAX_SIGNATURES)
        return trace.program

    def _trace(self, args: Any, kwargs: Any, arrays: list[Array]) -> _Trace:
        recorder = Recorder()
        inputs = iter([Traced(recorder, recorder.input(array.shape, array.dtype)) for array in arrays])
        others = [leaf for leaf in leaves((args, kwargs)) if not is_array(leaf)]
        args, kwargs = mapped((args, kwargs), lambda leaf: next(inputs) if is_array(leaf) else leaf)
        token = _IS_TRACING.set(True)
        try:
            returns = mapped(self._function(*args, **kwargs), lambda leaf: _returned(leaf, recorder))
        finally:
            _IS_TRACING.reset(token)
            recorder.is_open = False
        program = Program(recorder.inputs, recorder.nodes, returns, True, self._blocks)
        watch = Watch([self._function, *others], recorder.captured, recorder.nodes) if self._watches else None
        return _Trace(program, watch if watch and watch.is_needed else None)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __repr__(self) -> str:
        return f"<fused {self._function!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        module, name = str(self.__module__), getattr(self, "__qualname__", "")
        if module in sys.modules and restore_named(module, name, missing_ok=True) is self:
            return reduced("fused_by_name", module, name)  # as a decorator, it has taken its function's name
        return reduced("fused", self._function)


class _Method(functools.partial[Any]):
    """A fused function bound to an object."""

    def partitions(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.func.partitions(*self.args, *args, **kwargs)  # type: ignore[attr-defined]

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.args[0], self.func.__name__)


def fuse(function: Callable[..., Any]) -> Fused:
    """A function that returns what `function` does, with its lanewise calls and NumPy operations fused.

    It is traced once for each combination of its arrays' shapes and types and its other arguments' values. The result
    also takes `out=`, and its `partitions(...)` says what a call launches.
    """
    if not callable(function):
        raise TypeError(f"function must be callable; got {shown(function)}")
    return Fused(function)


def restore_named(module: str, name: str, *, missing_ok: bool = False) -> Any:
    found: Any = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part, None) if missing_ok else getattr(found, part)
    return found


def _signature(args: tuple[Any, ...], kwargs: dict[str, Any], arrays: list[Any]) -> tuple[Any, ...]:
    """Everything about the arguments but their arrays' elements and strides. It collects the arrays too."""
    key = tuple([_key(arg, index, arrays) for index, arg in enumerate(args)])
    return (*key, ("keywords", *[(name, _key(arg, name, arrays)) for name, arg in kwargs.items()])) if kwargs else key


def _key(arg: Any, name: int | str, arrays: list[Any], depth: int = 0) -> Any:
    kind = type(arg)
    if kind is int or kind is str:
        return kind, arg
    if kind is ndarray or kind is Traced or is_array(arg):
        arrays.append(arg if kind is Traced else as_input(arg, f"argument {name}"))
        return arrays[-1].shape, arrays[-1].dtype
    if isinstance(arg, float | complex | np.generic | slice):
        return kind, repr(arg)  # tells 0.0 from -0.0, and finds NaN again
    if depth > MAX_NESTING:
        raise ValueError(f"argument {name} may nest up to {MAX_NESTING} deep; got {shown(arg)}")
    if kind in (tuple, list) or (isinstance(arg, tuple) and hasattr(kind, "_make")):
        return kind, tuple([_key(item, name, arrays, depth + 1) for item in arg])
    if isinstance(arg, dict):
        return kind, tuple([(key, _key(item, name, arrays, depth + 1)) for key, item in arg.items()])
    try:
        hash(arg)
    except TypeError:
        raise TypeError(
            f"argument {name} must be an array, a tuple, list or dict of arguments, or hashable; got {shown(arg)}"
        ) from None
    return kind, arg


def _returned(leaf: Any, recorder: Recorder) -> Any:
    if type(leaf) is ndarray:  # it does not depend on the arguments, but each caller gets its own
        leaf = Traced(recorder, recorder.capture(leaf)).copy("K")
    if type(leaf) is Traced:
        return leaf._value_in(recorder)
    if not isinstance(leaf, _PLAIN):
        raise TypeError(f"a fused function must return arrays, in tuples, lists or dicts if several; got {shown(leaf)}")
    return leaf
