"""Says which nodes mean the same as some post-ops, and why the others do not."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from lanewise._core.layout import Layout, parse_layout, unnamed
from lanewise._core.limits import MAX_POST_OPS
from lanewise._core.op_table import COMPARISONS
from lanewise._core.postop import Saved
from lanewise._core.types import KERNEL_FLOATS, SUPPORTED, integer_range
from lanewise._graph.inference import without_elements
from lanewise._graph.nodes import Node, Value
from lanewise._graph.ranges import range_of
from lanewise._graph.terms import Along, Reading, Readings, Term, ceil, expm1, floor, log1p, term, trunc

EXACT = (*KERNEL_FLOATS, "int8", "uint8", "int16", "uint16", "bool")  # float32 holds every value of these

Rule = Callable[..., Any]


def _truth(x: Any) -> Any:
    return x if type(x) is Value and x.type == "bool" else term("ne", x, 0.0)


def _on_truths(name: str) -> Rule:
    return lambda a, b: term(name, _truth(a), _truth(b))


def _clip(x: Any, low: Any, high: Any) -> Any:
    x = x if low is None else term("max", x, low)
    return x if high is None else term("min", x, high)


def _power(x: Any, exponent: Any) -> Term | None:
    if type(exponent) is not float or not math.isfinite(exponent):
        return None
    return _POWERS[exponent](x) if exponent in _POWERS else term("pow", x, option=exponent)


def _same(*names: str, **renamed: str) -> dict[str, Rule]:
    return {name: partial(term, op) for name, op in (*zip(names, names), *renamed.items())}


_POWERS: dict[float, Rule] = {2: partial(term, "square"), 0.5: partial(term, "sqrt"), -1: partial(term, "div", 1.0)}

# For results that are floats.
_ARITHMETIC: dict[str, Rule] = {
    **_same("add", "square", "sqrt", "exp", "log", "tanh", subtract="sub", multiply="mul", divide="div"),
    **_same(negative="neg", absolute="abs", fabs="abs", rint="round"),
    **{"floor": floor, "ceil": ceil, "trunc": trunc, "log1p": log1p, "expm1": expm1},
    **{"power": _power, "reciprocal": _POWERS[-1]},
    "round": lambda x, decimals: None if decimals else term("round", x),
    "sign": lambda x: term("select", term("sub", term("gt", x, 0.0), term("lt", x, 0.0)), term("eq", x, x), x),
    "fmax": lambda a, b: term("select", a, term("max", term("ge", a, b), term("ne", b, b)), b),
    "fmin": lambda a, b: term("select", a, term("max", term("le", a, b), term("ne", b, b)), b),
}
# For results of any type, since they only pick one of their operands.
_PICKING: dict[str, Rule] = {
    **_same(maximum="max", minimum="min"),
    "clip": _clip,
    "positive": lambda x: x,
    "where": lambda condition, a, b: term("select", a, condition, b),
}
_COMPARING = _same(equal="eq", not_equal="ne", less="lt", less_equal="le", greater="gt", greater_equal="ge")
# For results that are bool.
_LOGIC: dict[str, Rule] = {
    **dict.fromkeys(("logical_and", "bitwise_and", "multiply"), _on_truths("min")),
    **dict.fromkeys(("logical_or", "bitwise_or", "add"), _on_truths("max")),
    **dict.fromkeys(("logical_xor", "bitwise_xor"), _on_truths("ne")),
    **dict.fromkeys(("logical_not", "invert"), lambda x: term("eq", x, 0.0)),
    "isnan": lambda x: term("ne", x, x),
    "isinf": lambda x: term("eq", term("abs", x), math.inf),
    "isfinite": lambda x: term("lt", term("abs", x), math.inf),
}
_RULES_BY_RESULT = dict.fromkeys(KERNEL_FLOATS, _PICKING | _ARITHMETIC) | {"bool": _PICKING | _LOGIC | _COMPARING}


def read(node: Node, earlier: Readings) -> Reading | str:
    """The node as a step of a chain, or the reason that it cannot be one."""
    if node.is_primitive:
        return _read_primitive(node)
    if node.axes is not None:
        return Reading(node.inputs[0], "transpose", node.axes, is_alone=node.result.type not in EXACT)
    if node.kind != "elementwise":
        return f"{node.name} is not element-wise"
    if unsupported := [value.type for value in (node.result, *node.inputs) if value.type not in SUPPORTED]:
        return f"{node.name} works on {unsupported[0]}, which no kernel does"
    if not node.result.dtype.isnative:
        return f"{node.name} gives a byte-swapped result"
    return _read_cast(node, earlier) if node.function is np.array else _read_function(node)


# NumPy's functions.


def _read_function(node: Node) -> Reading | str:
    name, type_ = node.name, node.result.type
    rules = _RULES_BY_RESULT.get(type_, _PICKING)
    if name not in rules or node.function is not getattr(np, name):
        wraps = name in ("add", "subtract", "multiply", "negative", "absolute", "square", "power")
        return (
            f"{name} of {type_} wraps around, where kernels saturate" if wraps else f"{name} of {type_} has no kernel"
        )
    if set(node.kwargs) - ({"dtype"} if type_ in KERNEL_FLOATS else set()):
        return f"{name} has options that no kernel takes"
    args = _operands(node)
    if args is None:
        return f"{name} has an operand that float32 does not hold exactly"
    if (meaning := rules[name](*args)) is None:
        return f"{name} has no kernel for these arguments"
    is_alone = any(value.type == "int32" for value in (node.result, *node.inputs))
    is_plain = name in ("maximum", "minimum", "where", *_COMPARING) and all(
        type(arg) is int or (type(arg) is Value and arg.type not in KERNEL_FLOATS) for arg in args
    )
    if is_alone and not is_plain:
        return f"{name} of int32 has no exact kernel"
    return Reading(meaning, "unary" if len(args) == 1 else "binary", is_alone=is_alone)


def _operands(node: Node) -> list[Any] | None:
    """The arguments, each number rounded as NumPy rounds it; None if a kernel would round one further."""
    dtype = node.result.dtype
    if node.name in _COMPARING and any(value.type in KERNEL_FLOATS for value in node.inputs):
        dtype = np.maximum(*node.arguments(without_elements)[0]).dtype
    elif node.name in _COMPARING or (dtype.kind == "b" and node.name in _LOGIC):
        dtype = None  # type: ignore[assignment]
    operands = []
    for position, arg in enumerate(node.args):
        if not (type(arg) is Value or arg is None):
            if np.asarray(arg).dtype.kind in "cOSU":
                return None
            arg = bool(arg) + 0 if (node.name, position) == ("where", 0) else _number(arg, dtype)
            if arg is None:
                return None
        operands.append(arg)
    return operands


def _number(number: Any, dtype: Any) -> float | None:
    """A number as a function that works in `dtype` sees it."""
    with np.errstate(all="ignore"):
        seen = np.asarray(number) if dtype is None else np.asarray(number).astype(dtype)
        if seen.dtype.kind in "biu":
            return int(seen) if seen == number and abs(int(seen)) < 1 << 31 else None
        return float(seen) if np.isnan(seen) or float(seen.astype(np.float32)) == float(seen) else None


def _read_cast(node: Node, earlier: Readings) -> Reading | str:
    source, type_ = node.inputs[0], node.result.type
    if node.kwargs["order"] not in ("C", "K"):
        return f"{node.name} asks for order {node.kwargs['order']}"
    reading = Reading(source, "cast", is_contiguous=node.kwargs["order"] == "C")
    if type_ == source.type:
        return reading._replace(is_alone=type_ == "int32")
    if type_ == "bool":
        return reading._replace(term=_truth(source))
    if type_ in KERNEL_FLOATS:
        # The step keeps int32 from the kernels that would compute with all of its bits.
        rounded = term("as_stored", source, option="float32") if source.type == "int32" else source
        return reading._replace(term=rounded, rounds=type_ != "float32")
    known, (low, high) = range_of(source, earlier), integer_range(type_)
    if not (low - 1 < known.low and known.high < high + 1):
        return f"astype({type_}) would saturate in a kernel, and does not in NumPy; clip to its range first"
    whole = source if known.is_whole else floor(source) if known.low >= 0 else trunc(source)
    return reading._replace(term=whole, rounds=source.type in KERNEL_FLOATS, is_alone=source.type == "int32")


# lanewise's own element-wise calls.


def _read_primitive(node: Node) -> Reading | str:
    if node.name not in _PRIMITIVES:
        return f"{node.name} starts a partition of its own"
    sources, constants, steps = node.args
    if any(type(source) is Value and source.type not in EXACT for source in sources):
        return f"{node.name} reads a type that float32 does not hold exactly"
    if node.result.type not in EXACT and not steps:
        return f"{node.name} gives {node.result.type}, which float32 does not hold exactly"
    options, rank = node.kwargs["options"], len(node.result.shape)
    before, after = (options[1], None) if node.name == "binary" else (options[0], None)
    if node.name not in ("binary", "select"):
        after = options[1]
    if isinstance(before, tuple):
        if len(set(before)) > 1:
            return f"{node.name} mixes layouts"
        before = before[0]
    source, layout = (
        unnamed(rank) if name is None else parse_layout(name, spatial=False) for name in (before, after or before)
    )
    if source.block or layout.block:
        return f"{node.name} has a blocked layout"
    if (source != layout and len(sources) > 1) or len(sources) > MAX_POST_OPS:
        return f"{node.name} starts a partition of its own"
    if any(type(operand) is Saved for step in steps for operand in step.operands):
        return f"{node.name} reads saved values"

    meaning = _PRIMITIVES[node.name](options, sources, constants)
    for step in steps:
        operands = [_laid(operand, step.axis, layout) for operand in step.operands]
        if step.name == "clip":
            meaning = reduce(lambda x, side: term(side[0], x, side[1]), zip(step.option, operands), meaning)
        else:
            meaning = term(step.name, meaning, *operands, option=step.option)
    is_mask = type(meaning) is Term and meaning.name in COMPARISONS
    rounds = (
        not is_mask
        and node.result.type != "float32"
        and (node.result.type not in KERNEL_FLOATS or node.kwargs["dtype"])
    )
    reading = Reading(meaning, "unary" if len(node.inputs) == 1 else "binary", rounds=bool(rounds))
    if after is None:
        return reading
    lengths = zip(layout.axes, node.result.shape)
    axes = tuple(None if length == 1 else source.axes.index(axis) for axis, length in lengths)
    return reading._replace(axes=axes if source != layout else None, is_contiguous=True)


def _laid(operand: Any, axis: int | str | None, layout: Layout) -> Any:
    if type(operand) is not Value or axis is None or len(operand.shape) != 1 or operand.shape == (1,):
        return operand
    return Along(operand, layout.axes.index(axis) if isinstance(axis, str) else axis % layout.rank)


def _scaled(x: Any, scale: float = 1, zero_point: float = 0) -> Any:
    x = term("sub", x, zero_point) if zero_point else x
    return x if scale == 1 else term("mul", x, scale)


def _binary(options: Any, sources: Any, constants: Any) -> Term:
    return term(options[0].lower(), *(_scaled(sources[i], *constants[i::2]) for i in (0, 1)))


def _select(options: Any, sources: Any, constants: Any) -> Term:
    return term("select", _scaled(sources[1], *constants[:1]), sources[0], _scaled(sources[2], *constants[1:]))


def _sum(options: Any, sources: Any, constants: Any) -> Any:
    return reduce(partial(term, "add"), (_scaled(source, *constants[i : i + 1]) for i, source in enumerate(sources)))


_PRIMITIVES: dict[str, Rule] = {
    "binary": _binary,
    "select": _select,
    **dict.fromkeys(("weighted_sum", "reorder", "eltwise"), _sum),
}
