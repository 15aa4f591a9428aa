"""The supported operators. Each also has its history in `schema_table`."""

from functools import lru_cache

from lanewise._onnx import (
    einsum,
    elementwise,
    indexing,
    normalization,
    padding,
    pooling,
    products,
    qlinear,
    quantization,
    reductions,
    resizing,
    shapes,
)
from lanewise._onnx.operator import Operator
from lanewise._onnx.schema_table import HISTORIES
from lanewise._onnx.schemas import Schema, schema_in

_FAMILIES = (
    *(einsum, elementwise, indexing, normalization, padding, pooling, products),
    *(qlinear, quantization, reductions, resizing, shapes),
)
# By name. One of another domain than ONNX's has that and a dot before its name.
OPERATORS: dict[str, Operator] = {name: each for family in _FAMILIES for name, each in family.OPERATORS.items()}
_ON_SHAPES = "Add Sub Mul Div Mod Neg Floor Ceil Equal Where Cast Gather Slice Concat Reshape Squeeze Unsqueeze"
OPERATORS |= {name: OPERATORS[name]._replace(computes_shapes=True) for name in _ON_SHAPES.split()}


@lru_cache(maxsize=512)
def definition(op_type: str, opset: int) -> tuple[Operator, Schema] | None:
    """What one of OPERATORS means in an opset, and what ONNX allows of it. None if the opset is too old."""
    schema, operator = schema_in(opset, HISTORIES[op_type]), OPERATORS[op_type]
    while operator.before and opset < operator.before[0]:
        operator = operator.before[1]
    return None if schema is None else (operator, schema)
