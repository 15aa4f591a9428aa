"""What is known of an ONNX operator, and what the definitions of all of them use."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.types import CODES, KERNEL_FLOATS, SUPPORTED, name_of
from lanewise._graph.routines import routine
from lanewise._trace.traced import Traced

Attributes = Mapping[str, Any]


class Operator(NamedTuple):
    """`run` takes a node's inputs by position, None for an absent one, and its attributes by keyword.

    The inputs are traced values, or arrays for those in `known` and for constants of one element. It records what the
    node stands for, by computing with lanewise and NumPy. `takes` names further keywords that it is given:

        precision  the model's
        outputs    for each of the node's outputs, whether anything reads it; `result_types` gets this too
        traced     a function that makes a traced value of an array
    """

    run: Callable[..., Any]
    types: tuple[str, ...] = tuple(CODES)  # that its first input may have
    known: tuple[int, ...] = ()  # the inputs whose elements it needs while it is traced
    unread: tuple[int, ...] = ()  # those whose elements it never needs
    result_types: Callable[[list[str | None], Attributes], tuple[str | None, ...]] = lambda types, _: (types[0],)
    objection: Callable[[Attributes], str | None] = lambda attributes: None  # why the attributes are not supported
    # It can run before the shapes of these inputs are known, if they have one of `open_types` and it does not say that
    # it `needs_shapes`. Each call that it then records must keep its source's type, or name another.
    any_shape: tuple[int, ...] = ()
    open_types: tuple[str, ...] = KERNEL_FLOATS
    needs_shapes: Callable[..., bool] = lambda *_: False  # of its attributes and its `known` inputs
    takes: tuple[str, ...] = ()
    computes_shapes: bool = False  # it does for exporters, and its result is no longer than its inputs together
    before: "tuple[int, Operator] | None" = None  # an opset, and what the operator meant until then


def on_kernels(run: Callable[..., Any], **details: Any) -> Operator:
    """An operator that NumPy cannot stand in for."""
    return Operator(run, SUPPORTED, **details)


def giving(*types: str) -> Callable[[list[str | None], Attributes], tuple[str, ...]]:
    """As `result_types`."""
    return lambda inputs, attributes: types


def choices(**allowed: Sequence[Any]) -> Callable[[Attributes], str | None]:
    """As `objection`: these attributes, where a node has them, must have one of these values."""

    def objection(attributes: Attributes) -> str | None:
        wrong = (name for name, values in allowed.items() if attributes.get(name, values[0]) not in values)
        return next((f"{name}={attributes[name]!r}" for name in wrong), None)

    return objection


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for {rank} axes")
    return axis % rank


def integers(given: Any) -> list[int]:
    """Of a known input or an attribute, which may be absent."""
    return [] if given is None else [int(each) for each in np.ravel(given).tolist()]


def has_kernels(x: Any) -> bool:
    return name_of(x.dtype) in KERNEL_FLOATS


def least_rank(x: Any) -> int:
    """Even while its shape is open."""
    return len(x._latest.known_lengths if type(x) is Traced else x.shape)


def by_routine(name: str, results: Sequence[tuple[Sequence[int], Any]], *args: Any) -> Any:
    """Records one of `_graph.routines`, whose results have these shapes and dtypes. One argument must be traced."""
    described = tuple((tuple(shape), name_of(np.dtype(dtype))) for shape, dtype in results)
    traced = next(arg for arg in args if type(arg) is Traced)
    return traced._add("general", name, routine, (name, described, *args))
