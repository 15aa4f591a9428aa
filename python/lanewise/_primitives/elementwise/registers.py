"""Any element-wise call, as a chain in float32."""

from collections.abc import Callable, Iterator
from functools import partial

from lanewise._core import c
from lanewise._core.op_table import OPS
from lanewise._core.target import Target
from lanewise._core.tensor import Tensor
from lanewise._core.types import CONVERTED
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.chain import Chain, Place, Produced
from lanewise._lowering.stage import Stage, chain_stage
from lanewise._primitives.elementwise.moves import reorder_stage
from lanewise._primitives.elementwise.problem import Elementwise, may_exceed, transposed_dim

_STREAMS = 8  # sources that one pass reads side by side; prefetchers follow few more
_KERNELS = (c.SLOTS.passes[c.PassKernel.REGISTERS],)


def _lower(build: Callable[[Elementwise, Place], Chain], problem: Elementwise, target: Target) -> Iterator[Stage]:
    """`build` is given the place of the first source, which a producer transposes if it must."""
    first, steps = problem.sources[0], problem.result.steps
    for region in problem.regions():
        if transposed_dim(first, region) and first.type not in CONVERTED:
            yield reorder_stage(first, build(problem, Produced(first.type)).finish(steps), region, target)
        else:
            yield chain_stage(build(problem, first).finish(steps), region)


def _scaled(chain: Chain, problem: Elementwise, index: int) -> Chain:
    for step in problem.scaling(index):
        chain.apply(step)
    return chain


def _start_with_both(problem: Elementwise, first: Place) -> tuple[Chain, Place]:
    """A chain that holds the first source, and the place of the second, both scaled."""
    chain = _scaled(Chain(problem.result.tensor, problem.sources[1]), problem, 1)
    second = chain.keep("second")
    chain.restart(first)
    return _scaled(chain, problem, 0), second


def _is_long_number(source: Tensor) -> bool:
    return source.argument.number is not None and may_exceed(source, 24)


def _binary_chain(problem: Elementwise, first: Place) -> Chain:
    op, (a, b) = problem.algorithm, problem.sources
    if OPS[op].is_comparison and not problem.scales and (_is_long_number(a) or _is_long_number(b)):
        array, op, number = (first, op, b) if _is_long_number(b) else (b, OPS[op].swapped or op, a)
        chain = Chain(problem.result.tensor, array)
        chain.arithmetic(op, number, is_exact=True)
    elif op == "add" and problem.scales and problem.zero_points[1].equals(0):
        chain = _scaled(Chain(problem.result.tensor, first), problem, 0)
        chain.add_scaled(problem.sources[1], problem.scales[1])
    else:
        chain, second = _start_with_both(problem, first)
        chain.arithmetic(op, second)
    return chain


def _select_chain(problem: Elementwise, first: Place) -> Chain:
    chain, second = _start_with_both(problem, first)
    chain.select(problem.sources[2], second)
    return chain


def _sum_chain(problem: Elementwise, first: Place) -> Chain:
    """Each group of sources is summed apart and then added to the total, which also keeps long sums accurate."""
    chain = _scaled(Chain(problem.result.tensor, first), problem, 0)
    total = None
    for index, source in enumerate(problem.sources[1:], 1):
        if index % _STREAMS:
            chain.add_scaled(source, problem.scales[index] if problem.scales else 1.0)
            continue
        if total:
            chain.arithmetic("add", total)
        total = chain.keep("total")
        chain.restart(source)
        _scaled(chain, problem, index)
    if total:
        chain.arithmetic("add", total)
    return chain


def _copy_chain(problem: Elementwise, first: Place) -> Chain:
    return Chain(problem.result.tensor, first)


def _converts_by_vectors(problem: Elementwise, target: Target) -> str | None:
    types = problem.sources[0].type, problem.result.tensor.type
    if not problem.result.steps and (types[0] in CONVERTED or types == ("int32", "bfloat16")):
        return f"{types[0]} is converted to {types[1]} one element at a time"
    return None


BINARY = Implementation("registers", partial(_lower, _binary_chain), kernels=_KERNELS)
SELECT = Implementation("registers", partial(_lower, _select_chain), kernels=_KERNELS)
SUM = Implementation("registers", partial(_lower, _sum_chain), kernels=_KERNELS)
COPY = Implementation(
    "registers", partial(_lower, _copy_chain), (_converts_by_vectors,), _KERNELS, needs_vector_kernels=True
)
ELEMENTS = Implementation("elements", partial(_lower, _copy_chain))
