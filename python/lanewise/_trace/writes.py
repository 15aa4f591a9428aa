"""Writes into traced values. A graph's values never change, so a write makes its target stand for a new one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lanewise._core.arrays import Symbolic
from lanewise._graph.refusals import refusal
from lanewise._graph.trees import listed, mapped


@dataclass
class Memory:
    """What a value and its views share. Writes are recorded as new values, which only the one written to sees."""

    is_writable: bool
    writes: int = 0


def in_place(name: str) -> Callable[..., Any]:
    """The operator `name`, such as iadd. A scalar has none, so Python binds the name to a new one."""
    into_array = getattr(NDArrayOperatorsMixin, f"__{name}__")
    return lambda self, other: NotImplemented if self._is_scalar else into_array(self, other)


def check_writable(out: Any) -> None:
    is_traced = issubclass(type(out), Symbolic)
    if is_traced and (out._is_scalar or out._is_read_only):
        raise refusal("out must be a writable array; got a scalar, or a view that NumPy makes read-only")
    if not is_traced or not (out._memory.is_writable and out._recorder.is_open):
        raise refusal(
            "writing into an argument or a captured array cannot be traced; write x = x + y for x += y, "
            "and give out= to the fused function itself"
        )


def store(result: Any, out: Any, casting: Any = "same_kind") -> Any:
    """What `out=` does within a graph: from here on, `out` stands for the result."""
    if out is None:
        return result
    check_writable(out)
    if np.broadcast_shapes(result.shape, out.shape) != out.shape:
        raise ValueError(f"out must have the result's shape {result.shape}; got {out.shape}")
    if result.shape != out.shape:
        result = np.broadcast_to(result, out.shape).copy()
    result = result.astype(out.dtype, casting=casting, copy=False)
    out._latest, out._recipe = result._value_in(out._recorder), result._recipe
    out._writes = out._memory.writes = out._memory.writes + 1
    return out


def store_all(results: Any, out: Any) -> Any:
    """`out=` of a fused function or a graph that is called within another."""
    if out is None:
        return results
    targets = iter(listed(out))
    return mapped(
        results, lambda result: store(result, next(targets, None), "equiv") if isinstance(result, Symbolic) else result
    )
