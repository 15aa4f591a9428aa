"""Runs a function on traced values, and records what it computes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.arguments import shown
from lanewise._core.constant import Constant
from lanewise._core.types import Array
from lanewise._graph.nodes import Node, Value, owner_of
from lanewise._graph.recorder import Recorder
from lanewise._graph.refusals import TRACE
from lanewise._graph.runner import Output
from lanewise._graph.trees import leaves, mapped
from lanewise._trace.stand_ins import Change, StandIns
from lanewise._trace.traced import TRACED_PREFIX, Traced
from lanewise._trace.writes import store_all

_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic, np.dtype, type, slice, range, Constant)


class Recording(NamedTuple):
    inputs: list[Value]
    nodes: list[Node]
    returns: Any
    kept_arguments: bool  # whether the function left their lists and dicts as they were
    changes: list[Change]


def is_tracing() -> bool:
    return TRACE.get() is not None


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
    stand_ins = StandIns(inputs, keeps_identity=keeps_identity)
    traced_args, traced_kwargs = (
        list(map(stand_ins.of, args)),
        {name: stand_ins.of(arg) for name, arg in kwargs.items()},
    )
    returned = partial(_returned, recorder=recorder)
    token = TRACE.set(recorder)
    try:
        returns = mapped(function(*traced_args, **traced_kwargs), returned)
        kept_arguments, changes = stand_ins.are_unchanged(), stand_ins.changes(returned)
    finally:
        TRACE.reset(token)
        recorder.is_open = False
        stand_ins.withdraw()
    if recorder.refusals:
        raise TypeError(f"{recorder.refusals[0]}. The function caught this error, which it would not meet with arrays")
    return Recording(recorder.inputs, recorder.nodes, returns, kept_arguments, changes)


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
        return Output(leaf._value_in(recorder), leaf._is_scalar)
    if isinstance(leaf, str) and TRACED_PREFIX in leaf:
        raise TypeError("a traced value has no elements yet, so it cannot be put in a text; return the value itself")
    if not isinstance(leaf, _PLAIN):
        raise TypeError(f"a fused function must return arrays, in tuples, lists or dicts if several; got {shown(leaf)}")
    return leaf
