"""`matmul`: the call and its checks."""

from typing import Any

from lanewise._core.layout import Layout, unnamed
from lanewise._core.tensor import Argument, Dim, Tensor, tensor_of
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive, Signature, describe_result
from lanewise._primitives.product.gemm import DOTS, GEMM, SINGLE_ROW
from lanewise._primitives.product.implementations import implementations
from lanewise._primitives.product.problem import (
    WEIGHTS,
    Extent,
    Phase,
    Product,
    Slide,
    Weights,
    parse_precision,
    result_type,
    with_bias,
)


def matmul(
    a: Any,
    b: Any,
    bias: Any = None,
    *,
    precision: str = "float32",
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """`a @ b + bias`, broadcast as by NumPy. Wrap `b` in `constant` to pack it only once."""
    return call(MATMUL, (a, b) if bias is None else (a, b, bias), (precision,), post_ops, dtype, out)


def _batch_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    for name, shape in (("a", a), ("b", b)):
        if not shape:
            raise ValueError(f"{name} must have at least one axis; got a number")
    if a[-1] != (depth := b[-2:][0]):
        raise ValueError(f"a of shape {a} has rows of {a[-1]}, but b of shape {b} has columns of {depth}")
    rank = max(len(a), len(b), 2) - 2
    pairs = list(zip(*((1,) * (rank - len(shape[:-2])) + shape[:-2] for shape in (a, b)), strict=True))
    if any(first != second and 1 not in (first, second) for first, second in pairs):
        raise ValueError(f"the leading axes of a, of shape {a}, and of b, of shape {b}, do not broadcast")
    return tuple(second if first == 1 else first for first, second in pairs)


def _bias_of(bias: Argument, shape: tuple[int, ...]) -> Tensor:
    own = bias.spec.shape
    if len(own) > len(shape) or any(length not in (1, wanted) for length, wanted in zip(own[::-1], shape[::-1])):
        raise ValueError(f"bias of shape {own} does not broadcast to the result's shape {shape}")
    return tensor_of(bias, unnamed(len(shape)))


def _describe(signature: Signature) -> Product:
    precision = parse_precision(*signature.options)
    a, b, *biases = signature.sources
    batch_shape = _batch_shape(a.spec.shape, b.spec.shape)
    row_shape, column_shape = a.spec.shape[-2:-1], b.spec.shape[1:][-1:]  # a vector has none
    shape = (*batch_shape, *row_shape, *column_shape)
    layout = unnamed(len(shape))
    sizes = dict(zip(layout.axes, shape, strict=True))
    bias = _bias_of(biases[0], shape) if biases else None
    result = describe_result(signature, layout, sizes, result_type(signature, "a"))

    batch = list(map(Dim, layout.axes, batch_shape))
    rows = Dim(layout.axes[len(batch)], *row_shape) if row_shape else Dim("row", 1)
    columns = Dim(layout.axes[-1], *column_shape) if column_shape else Dim("column", 1)
    source_axes = (*layout.axes[: len(batch) + len(row_shape)], "c")[-len(a.spec.shape) :] if row_shape else ("c",)
    extents = list(map(Extent, b.spec.shape, b.spec.strides))
    b_batch = dict(zip(batch[::-1], extents[:-2][::-1]))
    matrices = tuple(dim for dim in batch if dim in b_batch and b_batch[dim].size != 1)
    return Product(
        result=with_bias(result, bias),
        algorithm="matmul",
        source=tensor_of(a, Layout(source_axes)),
        source_sizes=dict(zip(source_axes, a.spec.shape, strict=True)),
        weights=Weights(
            matrices=tuple(b_batch[dim] for dim in matrices),
            columns=extents[-1] if column_shape else Extent(1, 0),
            channels=extents[-2:][0],
        ),
        weights_argument=b,
        matrices=matrices,
        source_matrices=matrices,
        images=tuple(dim for dim in batch if dim not in matrices),
        phases=(Phase(Slide(Dim("d", 1)), Slide(Dim("h", 1)), Slide(rows, rows.size)),),
        columns=columns,
        precision=precision,
    )


MATMUL = Primitive(
    matmul, ("a", "b", "bias"), _describe, implementations(DOTS, SINGLE_ROW, GEMM), packed_source=WEIGHTS
)
