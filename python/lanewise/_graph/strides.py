"""The strides of views, worked out without arrays."""

from lanewise._core.spec import Spec, dense_strides, trusted_spec
from lanewise._graph.nodes import Value


def is_contiguous(spec: Spec) -> bool:
    dense = dense_strides(spec.shape, spec.dtype.itemsize, range(len(spec.shape)))
    return all(length == 1 or a == b for length, a, b in zip(spec.shape, spec.strides, dense))


def preferred_spec(value: Value) -> Spec:
    """Dense, and in C order but for the axis that the passes want innermost."""
    order = sorted(range(len(value.shape)), key=lambda axis: axis == value.innermost)
    return trusted_spec(value.shape, value.dtype, dense_strides(value.shape, value.dtype.itemsize, order))


def reshaped(spec: Spec, shape: tuple[int, ...]) -> Spec | None:
    """The view that NumPy's `reshape` gives, or None where it copies."""
    if 0 in shape:
        return trusted_spec(shape, spec.dtype, aligned=spec._aligned)
    runs: list[tuple[int, int]] = []  # the length and stride of neighbouring axes that act as one
    for length, stride in zip(spec.shape, spec.strides):
        if length > 1:
            joins = runs and runs[-1][1] == length * stride
            runs.append((length * runs.pop()[0] if joins else length, stride))
    strides, left, stride = [], 1, spec.dtype.itemsize
    for length in reversed(shape):
        if left == 1 and length > 1:
            left, stride = runs.pop()
        if left % length:
            return None
        strides.append(stride)
        left, stride = left // length, stride * length
    return trusted_spec(shape, spec.dtype, strides[::-1], aligned=spec._aligned)
