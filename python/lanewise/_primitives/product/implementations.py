"""The algorithms of products, in the order in which they are tried."""

from collections.abc import Iterator

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.stage import Stage
from lanewise._primitives.product.gemm import DOTS, GEMM, SINGLE_ROW
from lanewise._primitives.product.lowering import zero_stages
from lanewise._primitives.product.problem import Product
from lanewise._primitives.product.tap_lists import DEPTHWISE, FEW_CHANNELS


def _sums_nothing(problem: Product, target: Target) -> str | None:
    sizes = (problem.matrix_count, problem.rows, problem.columns.size, problem.channels)
    return "has products to sum; needs none" if all(sizes) else None


def _lower_zeros(problem: Product, target: Target) -> Iterator[Stage]:
    return zero_stages(*problem.result)


_ZEROS = Implementation("zeros", _lower_zeros, (_sums_nothing,), (c.SLOTS.passes[c.PassKernel.REGISTERS],))

FOR_MATRICES = (_ZEROS, DOTS, SINGLE_ROW, GEMM)
FOR_CONVOLUTIONS = (_ZEROS, DEPTHWISE, FEW_CHANNELS, DOTS, SINGLE_ROW, GEMM)
