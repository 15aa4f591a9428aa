"""The patterns that are fused. The highest priority wins; among equals, the anchor that comes first in the graph."""

from typing import Any

from lanewise._core.types import KERNEL_FLOATS
from lanewise._graph.matcher import Operation, Pattern, Repeat, Subject
from lanewise._graph.nodes import Node, Value, is_float
from lanewise._graph.readings import EXACT
from lanewise._graph.terms import Term
from lanewise._primitives.rows.calls import REDUCE

WEIGHTED_SUM = "weighted_sum"


def _takes_post_ops(node: Node, subject: Subject) -> str | None:
    if not node.is_primitive:  # NumPy's matmul
        return f"{node.name} has no kernel for these types and shapes"
    if len(node.outputs) > 1:
        return f"{node.name} also returns indices"
    if node.function is REDUCE and node.kwargs["options"][0].lower().startswith("arg"):
        return f"{node.name} returns indices"
    if node.has_padding:
        return "a kernel writes the padding of a blocked result as zeros, where NumPy would compute with it"
    wide = [s.type for s in node.args.sources if type(s) is Value and s.type not in (*EXACT, "float64")]
    return f"{node.name} works on {wide[0]}, which float32 does not hold exactly" if wide else None


def _is_numpys(node: Node, subject: Subject) -> str | None:
    return f"{node.name} is a call of lanewise" if node.is_primitive else None


def _scaled_array(node: Node, subject: Subject) -> Value | None:
    """The array, if the node is its product with a number."""
    reading = subject.reading(node)
    if reading and not node.is_primitive and type(reading.term) is Term and reading.term.name == "mul":
        return node.inputs[0] if sum(map(is_float, reading.term.args)) == 1 else None
    return None


def _is_stored(value: Any, shape: tuple[int, ...], subject: Subject) -> bool:
    """Whether it is an array of this shape that no chain is going to compute."""
    if type(value) is not Value or value.shape != shape:
        return False
    reading = subject.reading(value.node)
    if reading and reading.role == "cast" and type(reading.term) is Value and not reading.rounds:
        value = reading.term  # the sum converts as it reads
        reading = subject.reading(value.node)
    return reading is None or reading.role == "transpose" or value.node in subject.claimed


def _is_scaled(value: Any, shape: tuple[int, ...], subject: Subject) -> bool:
    if type(value) is not Value or not value.node or value.node in subject.claimed or value in subject.outputs:
        return False
    return len(subject.readers[value]) == 1 and _is_stored(_scaled_array(value.node, subject), shape, subject)


def _sums_scaled_arrays(node: Node, subject: Subject) -> str | None:
    shape, args = node.result.shape, node.args
    if subject.reading(node) is None or node.result.type not in KERNEL_FLOATS:
        return "it is no sum of floats"
    if type(args[0]) is int and args[0] == 0:  # where Python's sum starts
        args = args[1:]
    scaled = [_is_scaled(arg, shape, subject) for arg in args]
    if not all(is_scaled or _is_stored(arg, shape, subject) for arg, is_scaled in zip(args, scaled)):
        return "an operand is neither a stored array nor a multiple of one"
    readers = subject.readers[node.result]
    goes_on = len(readers) == 1 and readers[0].name in ("add", "subtract") and len(readers[0].inputs) == 2
    return None if goes_on or (any(scaled) and len(args) == 2) else "it is a plain sum of two"


_UNARY, _BINARY, _CAST, _TRANSPOSE = (Operation((f"any {role}",)) for role in ("unary", "binary", "cast", "transpose"))
_STEP = (_UNARY, _BINARY, _CAST, _TRANSPOSE)
_POOLING = ("max_pool", "avg_pool", "adaptive_max_pool", "adaptive_avg_pool")
_ROWS = ("softmax", "log_softmax", "layer_norm", "rms_norm", "group_norm", "reduce")
_BACKWARD = ("max_pool_backward", "avg_pool_backward", "adaptive_avg_pool_backward", "resize_backward")


def _with_post_ops(name: str, priority: int, *anchors: str) -> Pattern:
    return Pattern(f"{name}_post_ops", priority, Operation(anchors or (name,), (_takes_post_ops,)), (Repeat(_STEP),))


PATTERNS = (
    _with_post_ops("conv", 60, "conv", "conv_transpose"),
    _with_post_ops("matmul", 60),
    _with_post_ops("resize", 50),
    _with_post_ops("camera", 50, "crop_resize", "warp", "reorder_yuv", "lookup"),
    _with_post_ops("pooling", 40, *_POOLING),
    _with_post_ops("rows", 35, *_ROWS),
    _with_post_ops("backward", 30, *_BACKWARD),
    Pattern(
        WEIGHTED_SUM, 20, Operation(("add", "subtract"), (_sums_scaled_arrays,)), (Repeat(_STEP, least=0, most=30),)
    ),
    _with_post_ops("binary", 10),
    _with_post_ops("select", 10),
    _with_post_ops("sum", 10, "weighted_sum"),
    _with_post_ops("reorder", 10, "reorder", "eltwise"),
    Pattern(
        "elementwise", 10, Operation(("any unary", "any binary", "any cast"), (_is_numpys,)), (Repeat(_STEP, least=0),)
    ),
)
