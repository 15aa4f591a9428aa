"""What is known of an ONNX operator."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from lanewise._core.types import CODES, SUPPORTED

Attributes = Mapping[str, Any]


class Operator(NamedTuple):
    """`run` takes a node's inputs by position, None for an absent one, and its attributes by keyword.

    The inputs are traced values, or arrays for those in `known` and for constants of one element. It records what the
    node stands for, by computing with lanewise and NumPy.
    """

    run: Callable[..., Any]
    types: tuple[str, ...] = tuple(CODES)  # that its first input may have
    known: tuple[int, ...] = ()  # the inputs whose elements it needs while it is traced
    result_types: Callable[[list[str | None], Attributes], tuple[str | None, ...]] = lambda types, _: (types[0],)
    objection: Callable[[Attributes], str | None] = lambda attributes: None  # why the attributes are not supported
    any_shape: tuple[int, ...] = ()  # the inputs whose shapes it never reads, if they are floats; it keeps their type
    takes_precision: bool = False  # whether `run` is given the model's
    before: "tuple[int, Operator] | None" = None  # an opset, and what the operator meant until then


def on_kernels(run: Callable[..., Any], **details: Any) -> Operator:
    """An operator that NumPy cannot stand in for."""
    return Operator(run, SUPPORTED, **details)


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for {rank} axes")
    return axis % rank
