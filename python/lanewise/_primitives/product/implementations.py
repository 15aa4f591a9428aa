"""Makes the implementations of a product: each of its algorithms, in float16 where that is permitted and in float32."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from lanewise._core import c
from lanewise._core.constant import Format
from lanewise._core.target import Target
from lanewise._dispatch.problem import Check, Implementation
from lanewise._lowering.stage import Stage
from lanewise._primitives.product.lowering import zero_stages
from lanewise._primitives.product.problem import Product

_T = TypeVar("_T")


class Algorithm(NamedTuple):
    """It works in the problem's `sum_type`."""

    name: str
    lower: Callable[[Product, Target], Iterable[Stage]]
    checks: tuple[Check, ...]
    kernel: Callable[[c.ProductKernels], str]
    packing: Callable[[Product, Target], Format]
    most_float16_terms: int  # of one sum. A longer one would lose too much, and is left to float32.


def implementations(*algorithms: Algorithm) -> tuple[Implementation, ...]:
    """In the order in which they are tried."""
    return _ZEROS, *[each for algorithm in algorithms for each in (_in_float16(algorithm), _in_float32(algorithm))]


def _in_float32(algorithm: Algorithm) -> Implementation:
    kernel = algorithm.kernel(c.SLOTS.product[c.Type.F32])
    return Implementation(algorithm.name, algorithm.lower, algorithm.checks, (kernel,), packing=algorithm.packing)


def _in_float16(algorithm: Algorithm) -> Implementation:
    def permits_float16(problem: Product, target: Target) -> str | None:
        if problem.precision != "float16":
            return 'needs precision="float16"'
        terms = problem.channels * max(phase.tap_count for phase in problem.phases)
        most = algorithm.most_float16_terms
        return f"sums {terms} terms; needs at most {most}" if terms > most else None

    return Implementation(
        f"{algorithm.name}_float16",
        _narrowed(algorithm.lower),
        (permits_float16, *map(_narrowed, algorithm.checks)),
        (algorithm.kernel(c.SLOTS.product[c.Type.F16]),),
        needs_vector_kernels=True,
        packing=_narrowed(algorithm.packing),
    )


def _narrowed(function: Callable[[Product, Target], _T]) -> Callable[[Product, Target], _T]:
    return lambda problem, target: function(problem._replace(sum_type="float16"), target)


def _sums_nothing(problem: Product, target: Target) -> str | None:
    sizes = (problem.matrix_count, problem.rows, problem.columns.size, problem.channels)
    return "has products to sum; needs none" if all(sizes) else None


def _lower_zeros(problem: Product, target: Target) -> Iterator[Stage]:
    return zero_stages(*problem.result)


_ZEROS = Implementation("zeros", _lower_zeros, (_sums_nothing,), (c.SLOTS.passes[c.PassKernel.REGISTERS],))
