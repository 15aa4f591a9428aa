"""What is known of a value's elements from the steps that made it. It decides whether a cast can overflow."""

import math
from typing import Any, NamedTuple

from lanewise._core.op_table import OPS
from lanewise._core.types import KERNEL_FLOATS, SUPPORTED, integer_range
from lanewise._graph.nodes import Value
from lanewise._graph.terms import Reading, Readings, Term


class Range(NamedTuple):
    """What is known of the elements that are not NaN."""

    low: float = -math.inf
    high: float = math.inf
    is_whole: bool = False


def range_of(x: Any, earlier: Readings, depth: int = 8) -> Range:
    """That of a number, a value or a term, looking back through `depth` steps."""
    if type(x) in (int, float):
        return Range(x, x, float(x).is_integer()) if x == x else Range()
    if type(x) is Value:
        if x.type not in KERNEL_FLOATS:
            return Range(*integer_range(x.type), is_whole=True) if x.type in SUPPORTED else Range()
        reading = earlier.get(x.node) if x.node else None
        return range_of(reading.term, earlier, depth - 1) if isinstance(reading, Reading) and depth > 0 else Range()
    if type(x) is not Term or depth <= 0:
        return Range()
    first, *others = (range_of(arg, earlier, depth - 1) for arg in x.args[:2])
    return _after(x.name, first, others[0] if others else Range())


def _after(name: str, x: Range, b: Range) -> Range:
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
        case "add":
            return Range(x.low + b.low, x.high + b.high, whole)
        case "sub":
            return Range(x.low - b.high, x.high - b.low, whole)
        case "mul" if math.isfinite(x.low + x.high + b.low + b.high):
            products = [p * q for p in x[:2] for q in b[:2]]
            return Range(min(products), max(products), whole)
        case "div" if b.low == b.high != 0:
            return _after("mul", x, Range(1 / b.low, 1 / b.low))
    return Range(*OPS[name].bounds, is_whole=OPS[name].is_comparison)
