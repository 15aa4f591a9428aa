"""Chooses the float32 intermediates that are stored as float16, because products that may compute in it touch them.

A value is narrowed only if that loses nothing more: such a product would round it anyway, as it reads it or what is
pooled or resized from it, or has just computed it in float16. So squares, statistics and the like stay float32.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._graph.matcher import Group
from lanewise._graph.nodes import Node, Parameter, Value
from lanewise._graph.rewriting import Kernel
from lanewise._graph.trees import leaves
from lanewise._primitives.product.convolution import Options

_FLOAT16_PRODUCTS = c.SLOTS.product[c.Type.F16].gemm
_PRODUCTS = ("conv", "conv_transpose", "matmul")
_RESAMPLING = ("max_pool", "avg_pool", "adaptive_max_pool", "adaptive_avg_pool", "resize")
_ROWS = ("softmax", "log_softmax", "layer_norm", "rms_norm", "group_norm", "reduce")
_ELEMENTWISE = ("eltwise", "binary", "weighted_sum", "reorder")
_TAKES_ANY_FLOATS = frozenset((*_PRODUCTS, *_RESAMPLING, *_ROWS, *_ELEMENTWISE))
# Post-ops that keep a float16 within its range, if their arrays are float16 too.
_MILD = frozenset(("add", "max", "min", "relu", "clip", "silu", "gelu", "hard_swish", "sigmoid", "tanh"))

Task = tuple[Group, Kernel | None]  # without a kernel, the group is one node of NumPy's


def stored_as_float16(tasks: Sequence[Task], returned: Container[Value], target: Target) -> set[Value]:
    if not target.has(*_FLOAT16_PRODUCTS):
        return set()
    products = [kernel for group, kernel in tasks if kernel and _permits_float16(group.anchor)]
    if not products:
        return set()
    families, narrowed = _free_families(tasks, returned), set[Value]()

    def narrow(values: Iterable[Value]) -> None:
        narrowed.update(member for value in values for member in families.get(value, ()))

    for product in products:
        narrow(product.inputs[:2])
    for _, kernel in reversed(tasks):
        if kernel and kernel.name in _RESAMPLING and kernel.outputs[0] in narrowed and not kernel.steps:
            narrow(kernel.inputs[:1])
    for product in products:
        operands = [value for value in product.inputs[product.source_count :] if not _is_like_a_bias(value)]
        if _MILD.issuperset(product.steps) and narrowed.issuperset(operands):
            narrow(product.outputs)
    return narrowed


def _is_like_a_bias(value: Value) -> bool:
    """Unlike a mask of attention, whose values may be far beyond float16."""
    return value.array is not None and sum(length > 1 for length in value.shape) <= 1


def _permits_float16(node: Node) -> bool:
    if not (node.is_primitive and node.name in _PRODUCTS):
        return False
    options = node.kwargs["options"]
    precision: str = options[0] if node.name == "matmul" else Options(*options).precision
    return precision.lower() == "float16"


def _free_families(tasks: Sequence[Task], returned: Container[Value]) -> dict[Value, list[Value]]:
    """For each value, those that may share its memory and so its type, if only kernels see any of them."""
    families: dict[Value, list[Value]] = defaultdict(list)
    made, bound = set[Value](), set[Value]()
    for group, kernel in tasks:
        node = group.anchor
        if kernel and kernel.name in _TAKES_ANY_FLOATS and len(kernel.outputs) == 1:
            made.update(kernel.outputs)
            _join(families, kernel.outputs)
        elif not kernel and _only_arranges(node):
            made.add(node.result)
            _join(families, (node.result, *node.inputs))
        else:
            bound.update(kernel.inputs if kernel else node.inputs)

    def is_free(value: Value) -> bool:
        return value in made and value not in bound and value not in returned and value.type == "float32"

    distinct = {id(family): family for family in families.values()}.values()
    return {value: family for family in distinct if all(map(is_free, family)) for value in family}


def _only_arranges(node: Node) -> bool:
    """Whether it needs no call of NumPy, as a view at an offset that each call gives does."""
    return node.kind in ("view", "reshape", "concatenation") and Parameter not in map(type, leaves(node.args))


def _join(families: dict[Value, list[Value]], values: Iterable[Value]) -> None:
    joined = list(dict.fromkeys(member for value in values for member in (value, *families[value])))
    families.update(dict.fromkeys(joined, joined))
