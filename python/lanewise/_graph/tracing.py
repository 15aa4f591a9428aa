"""Runs a function on traced values, and records what it computes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise._arguments import shown
from lanewise._graph.inputs import is_array
from lanewise._graph.nodes import Node, Value, owner_of
from lanewise._graph.proof import Proof, contents_of
from lanewise._graph.recorder import Recorder
from lanewise._graph.refusals import REFUSALS
from lanewise._graph.runner import Output
from lanewise._graph.traced import Traced
from lanewise._graph.trees import leaves, lists_and_dicts, mapped
from lanewise._graph.writes import store_all
from lanewise._types import Array

_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic, np.dtype, type, slice, range)


class Recording(NamedTuple):
    inputs: list[Value]
    nodes: list[Node]
    returns: Any
    changed: list[tuple[Any, Any]]  # each list or dict of the arguments that the function changed, and its new contents


def is_tracing() -> bool:
    return REFUSALS.get() is not None


def record(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    arrays: Sequence[Array],
    recorder: Recorder,
    *,
    keeps_identity: bool = False,
) -> Recording:
    """`arrays` are those in the arguments. With `keeps_identity`, one that is given twice is traced as one."""
    inputs = iter([Traced(recorder, recorder.input(array.shape, array.dtype)) for array in arrays])
    traced: dict[int, Traced] = {}

    def stand_in(leaf: Any) -> Any:
        if not is_array(leaf):
            return leaf
        return traced.setdefault(id(leaf), next(inputs)) if keeps_identity else next(inputs)

    traced_args, traced_kwargs = mapped((args, kwargs), stand_in)
    given = lists_and_dicts((args, tuple(kwargs.values())))
    copies = [contents_of(copy) for copy in lists_and_dicts((traced_args, tuple(traced_kwargs.values())))]
    refusals: list[str] = []
    token = REFUSALS.set(refusals)
    try:
        returns = mapped(function(*traced_args, **traced_kwargs), lambda leaf: _returned(leaf, recorder))
        changed = [
            (original, mapped(copy[0], lambda leaf: _returned(leaf, recorder) if type(leaf) is Traced else leaf))
            for original, copy in zip(given, copies)
            if not Proof((), (copy,)).holds()
        ]
    finally:
        REFUSALS.reset(token)
        recorder.is_open = False
    if refusals:
        raise TypeError(f"{refusals[0]}. The function caught this error, which it would not meet with arrays")
    return Recording(recorder.inputs, recorder.nodes, returns, changed)


def inline(function: Callable[..., Any], args: Any, kwargs: Any, out: Any) -> Any:
    """Within another graph, the function is simply part of it."""
    results = function(*args, **kwargs)
    if out is not None and not any(type(leaf) is Traced for leaf in leaves(results)):
        raise TypeError("out= cannot be traced in a call that has no traced argument; use the result instead")
    return store_all(results, out)


def _returned(leaf: Any, recorder: Recorder) -> Any:
    if type(leaf) is np.ndarray:
        leaf = Traced(recorder, recorder.capture(leaf))
    if type(leaf) is Traced:
        if owner_of(leaf._value_in(recorder)).array is not None:  # a constant, of which each caller gets its own
            leaf = leaf.copy("K")
        return Output(leaf._latest, leaf._is_scalar)
    if not isinstance(leaf, _PLAIN):
        raise TypeError(f"a fused function must return arrays, in tuples, lists or dicts if several; got {shown(leaf)}")
    return leaf
