"""Small expressions over post-ops, in which the meaning of a node is written down."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from lanewise._graph.nodes import Axes, Value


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


class Range(NamedTuple):
    """What is known of the elements that are not NaN."""

    low: float = -math.inf
    high: float = math.inf
    is_whole: bool = False


def range_after(name: str, x: Range, b: Range) -> Range:
    """The range of a post-op's result, from those of its argument and of any operand."""
    whole = x.is_whole and b.is_whole
    match name:
        case "max" | "min":
            pick = max if name == "max" else min
            return Range(pick(x.low, b.low), pick(x.high, b.high), whole)
        case "relu":
            return Range(max(x.low, 0), max(x.high, 0), x.is_whole)
        case "round":
            return Range(round(x.low, 0), round(x.high, 0), is_whole=True)
        case "sigmoid" | "hard_sigmoid":
            return Range(0, 1)
        case "tanh":
            return Range(-1, 1)
        case "eq" | "ne" | "lt" | "le" | "gt" | "ge":
            return Range(0, 1, is_whole=True)
        case "add":
            return Range(x.low + b.low, x.high + b.high, whole)
        case "sub":
            return Range(x.low - b.high, x.high - b.low, whole)
        case "mul" if math.isfinite(x.low + x.high + b.low + b.high):
            products = [p * q for p in x[:2] for q in b[:2]]
            return Range(min(products), max(products), whole)
        case "div" if b.low == b.high != 0:
            return range_after("mul", x, Range(1 / b.low, 1 / b.low))
    return Range()
