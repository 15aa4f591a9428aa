"""Small expressions over post-ops, in which the meaning of a node is written down."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from lanewise._graph.nodes import Axes, Node, Value


@dataclass(eq=False, slots=True)
class Term:
    """A post-op applied to `args[0]`, with the other args as its operands: terms, values, `Along`s or numbers."""

    name: str
    args: tuple[Any, ...]
    option: Any = None


class Along(NamedTuple):
    """A 1-D value laid along one axis of the result."""

    value: Value
    axis: int


class Reading(NamedTuple):
    """What a node computes, as a kernel could."""

    term: Term | Value
    role: str  # unary, binary, cast or transpose
    axes: Axes | None = None  # how the result's axes lie in the first input, if it is not simply broadcast
    rounds: bool = False  # whether storing the term in the node's type is part of its meaning
    is_contiguous: bool = False  # whether the result was asked for in C order
    is_alone: bool = False  # whether it needs more than the 24 bits that a chain carries


Readings = Mapping[Node, Reading | str]  # a string says why the node has none


def term(name: str, *args: Any, option: Any = None) -> Term:
    return Term(name, args, option)


def floor(x: Any) -> Term:
    nearest = term("round", x)
    return term("sub", nearest, term("gt", nearest, x))


def ceil(x: Any) -> Term:
    return term("neg", floor(term("neg", x)))


def trunc(x: Any) -> Term:
    return term("select", floor(x), term("ge", x, 0.0), ceil(x))


def log1p(x: Any) -> Term:
    """log(1 + x), corrected by how 1 + x was rounded."""
    rounded = term("add", x, 1.0)
    seen = term("sub", rounded, 1.0)
    is_usable = term("min", term("ne", seen, 0.0), term("lt", seen, math.inf))
    return term("select", term("mul", term("log", rounded), term("div", x, seen)), is_usable, x)


def expm1(x: Any) -> Term:
    """exp(x) - 1, corrected near 0 by how exp(x) was rounded."""
    rounded = term("exp", x)
    plain = term("sub", rounded, 1.0)
    near_zero = term("select", term("mul", plain, term("div", x, term("log", rounded))), term("ne", plain, 0.0), x)
    return term("select", near_zero, term("lt", term("abs", x), 1.0), plain)
