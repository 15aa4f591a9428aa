"""The strides of views, worked out without arrays."""

from lanewise._core.spec import Spec, dense_strides, trusted_spec
from lanewise._core.types import DType
from lanewise._graph.nodes import Value


def is_contiguous(spec: Spec) -> bool:
    dense = dense_strides(spec.shape, spec.dtype.itemsize, range(len(spec.shape)))
    return all(length == 1 or a == b for length, a, b in zip(spec.shape, spec.strides, dense))


def preferred_spec(value: Value, dtype: DType) -> Spec:
    """Dense, and in C order but for the axis that the passes want innermost."""
    order = sorted(range(len(value.shape)), key=lambda axis: axis == value.innermost)
    return trusted_spec(value.shape, dtype, dense_strides(value.shape, dtype.itemsize, order))
