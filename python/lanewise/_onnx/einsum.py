"""ONNX's Einsum: a matrix product where it is one, as in attention and in mask heads, and otherwise NumPy's."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

import lanewise
from lanewise._onnx.operator import Operator, by_routine, has_kernels

_MOST_OPERANDS = 31  # NumPy's own limit
_ELLIPSIS = "..."

Labels = list[str]  # letters, and perhaps an ellipsis
Lengths = dict[str, tuple[int, ...]]  # of the axes that each label stands for


def _einsum(*operands: Any, equation: str, precision: str) -> Any:
    if len(operands) > _MOST_OPERANDS:
        raise ValueError(f"it may have up to {_MOST_OPERANDS} inputs; got {len(operands)}")
    equation = equation.replace(" ", "")
    np.einsum(equation, *(np.ones([1] * x.ndim) for x in operands))  # which checks the equation
    terms, kept = _parsed(equation)
    lengths = _lengths(terms, operands)
    if _is_product(terms, kept, operands, lengths):
        return _product(terms, kept, operands, lengths, precision)
    return by_routine("einsum", [(_shape(kept, lengths), operands[0].dtype)], equation, *operands)


def _parsed(equation: str) -> tuple[list[Labels], Labels]:
    """The labels of each operand, and of the result."""
    left, arrow, right = equation.partition("->")
    *terms, kept = (re.findall(r"\.\.\.|.", term) for term in (*left.split(","), right))
    if not arrow:
        kept = sorted({label for term in terms for label in term if label == _ELLIPSIS or left.count(label) == 1})
    return terms, kept


def _lengths(terms: Sequence[Labels], operands: Sequence[Any]) -> Lengths:
    lengths: Lengths = {}
    for term, x in zip(terms, operands):
        shape = x.shape
        for label in term:
            count = x.ndim - len(term) + 1 if label == _ELLIPSIS else 1
            lengths[label], shape = np.broadcast_shapes(lengths.get(label, ()), shape[:count]), shape[count:]
    return lengths


def _shape(labels: Labels, lengths: Lengths) -> tuple[int, ...]:
    return tuple(length for label in labels for length in lengths.get(label, ()))


def _is_product(terms: Sequence[Labels], kept: Labels, operands: Sequence[Any], lengths: Lengths) -> bool:
    """Of two operands, with no diagonal, no broadcasting and no sum over one of them alone."""
    if len(operands) != 2 or not has_kernels(operands[0]):
        return False
    is_plain = all(len({*term}) == len(term) and x.shape == _shape(term, lengths) for term, x in zip(terms, operands))
    return is_plain and {*terms[0]} ^ {*terms[1]} <= {*kept} <= lengths.keys()


def _product(terms: Sequence[Labels], kept: Labels, operands: Sequence[Any], lengths: Lengths, precision: str) -> Any:
    left, right = terms
    batch = [label for label in kept if label in left and label in right]
    rows, columns = [label for label in kept if label not in right], [label for label in kept if label not in left]
    summed = [label for label in left if label not in kept]

    def matrices(x: Any, own: Labels, first: Labels, second: Labels) -> Any:
        sides = [math.prod(_shape(labels, lengths)) for labels in (first, second)]
        return _reordered(x, own, batch + first + second, lengths).reshape(*_shape(batch, lengths), *sides)

    a, b = matrices(operands[0], left, rows, summed), matrices(operands[1], right, summed, columns)
    made = batch + rows + columns
    return _reordered(lanewise.matmul(a, b, precision=precision).reshape(_shape(made, lengths)), made, kept, lengths)


def _reordered(x: Any, own: Labels, wanted: Labels, lengths: Lengths) -> Any:
    axes = [label for label in own for _ in lengths[label]]
    return np.transpose(x, sorted(range(x.ndim), key=lambda axis: wanted.index(axes[axis])))


OPERATORS = {"Einsum": Operator(_einsum, takes=("precision",))}
