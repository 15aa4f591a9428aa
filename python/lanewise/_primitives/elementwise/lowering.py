"""The implementations of the element-wise primitives: each builds a chain, and most need no producer."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lanewise._core.spec import Spec
from lanewise._core.tensor import Dim, Region, Tensor, View, in_memory_order, merged, regions
from lanewise._core.types import CONVERTED, FLOATS, ITEMSIZES, integer_range
from lanewise._dispatch.problem import ALL_TIERS, VECTOR_TIERS, Implementation, Result
from lanewise._lowering.binding import SUFFIXES
from lanewise._lowering.chain import Chain, Place, Produced
from lanewise._lowering.program import Stage, chain_stage, chain_work
from lanewise._lowering.scaling import scaling_stage
from lanewise._lowering.steps import COMPARISONS

_STREAMS = 8  # sources that one pass reads side by side; prefetchers follow few more
_BLOCK_BYTES = 16 << 10  # of a block that is transposed into the first-level cache
_UNCACHED_BYTES = 8 << 20  # of a tensor that, with its transpose, outgrows a core's share of the last cache
_TINY_BLOCK = 200  # elements that take no longer to copy than to find
_SHUFFLED_STRIDE = 8  # bytes, up to which a byte shuffle picks several elements at once
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


class Elementwise(NamedTuple):
    result: Result
    algorithm: str
    sources: tuple[Tensor, ...]  # select's condition comes last
    scales: tuple[Tensor, ...] = ()  # empty if there is no scale or zero point
    zero_points: tuple[Tensor, ...] = ()
    factors: tuple[float, ...] = ()
    extra_results: tuple[Spec, ...] = ()

    @property
    def aligned_sources(self) -> tuple[Tensor, ...]:
        return self.sources

    @property
    def is_plain(self) -> bool:
        return not self.scales and not self.result.steps


def _regions(problem: Elementwise) -> Iterator[Region]:
    result = problem.result
    for region in regions(result.sizes, (result.tensor, *problem.sources, *result.operands)):
        yield in_memory_order(region, result.tensor)


def _transposed_dim(source: Tensor, region: Region) -> Dim | None:
    """The dim along which the source is dense, if the region's last is not it."""
    if len(region.dims) < 2 or abs(source.stride(region.dims[-1])) in (0, source.itemsize):
        return None
    return next((dim for dim in region.dims if abs(source.stride(dim)) == source.itemsize), None)


def _paired(source: Tensor, target: Tensor, region: Region) -> Region:
    """The region with the source's densest dims just outside those that both tensors end in."""
    if _transposed_dim(source, region) is None:
        return region
    last = [region.dims[-1]]
    for dim in region.dims[-2::-1]:
        if any(tensor.stride(dim) != tensor.stride(last[0]) * last[0].size for tensor in (source, target)):
            break
        last.insert(0, dim)
    return region.with_dims([*in_memory_order(region.with_dims(region.dims[: -len(last)]), source).dims, *last])


def _with_many_rows(views: list[View]) -> list[View]:
    """A copy's views with the longest dim as the rows, if the blocks would otherwise be tiny."""
    sizes = [size for size, _ in views[0].dims]
    if len(sizes) < 3 or sizes[-1] * sizes[-2] >= _TINY_BLOCK or views[0].dims[-1][1] != views[1].dims[-1][1]:
        return views
    order = [*sorted(range(len(sizes) - 1), key=lambda d: sizes[d] == max(sizes[:-1])), -1]
    return [view._replace(dims=tuple(view.dims[d] for d in order)) for view in views]


def _writes_distant_planes(source: View, target: View, itemsize: int) -> bool:
    """Whether a transposition fills more rows at once than memory can serve, once the caches no longer hold them."""
    (rows, source_row), (_, source_column) = source.dims[-2:]
    (_, target_row), (_, target_column) = target.dims[-2:]
    is_plain = source.is_native and target.is_native and source_row == target_column == itemsize
    is_large = math.prod(size for size, _ in source.dims) * itemsize >= _UNCACHED_BYTES
    return is_plain and is_large and rows >= 32 and abs(target_row) > 2 * abs(source_column)


def _reorder_stage(source: Tensor, chain: Chain, region: Region, tier: str) -> Stage:
    region = _paired(source, chain.target, region)
    views = merged([source.unmerged_view(region), chain.target.unmerged_view(region)])
    if chain.is_bare:
        views = _with_many_rows(views)
    if len(views[0].dims) == 1:
        views = [view._replace(dims=((1, 0), *view.dims)) for view in views]
    (rows, _), (columns, _) = views[0].dims[-2:]
    # Whole cache lines of the source, then as much of each row of the result as fits. A transposition that needs no
    # tile takes enough of them for the prefetchers to follow.
    is_direct = chain.is_bare and abs(views[0].dims[-2][1]) == source.itemsize and min(rows, columns) >= 16
    elements = _BLOCK_BYTES * (16 if is_direct else 4 if chain.is_bare else 1) // source.itemsize
    least_rows = (1024 if is_direct else 64) // source.itemsize
    block_columns = min(columns, elements // min(rows, least_rows) // 64 * 64)
    block_rows = min(rows, least_rows if is_direct else max(elements // block_columns // 16 * 16, least_rows))
    parameters = {"source": views[0], "target": views[1], "block_rows": block_rows, "block_columns": block_columns}
    parameters["goes_across"] = (
        is_direct and tier == "avx2" and _writes_distant_planes(views[0], views[1], source.itemsize)
    )
    units = region.size // (rows * columns) * -(-rows // block_rows) * -(-columns // block_columns)
    work = chain_work(chain, region) + 2 * source.itemsize * region.size
    scratch = 0 if chain.is_bare else block_rows * block_columns * source.itemsize
    return Stage(
        "REORDER",
        "lw_reorder",
        parameters,
        units,
        work,
        region,
        chain,
        scratch,
        kernel=("transpose_across" if parameters["goes_across"] else "blocks",),
    )


def _plain_stage(chain: Chain, region: Region, tier: str) -> Stage:
    return scaling_stage(chain, region, tier) or chain_stage(chain, region)


def _lowering(build: Callable[[Elementwise, Place], Chain]) -> Callable[[Elementwise, str], Iterator[Stage]]:
    """`build` is given the place of the first source, which a producer transposes if it must."""

    def lower(problem: Elementwise, tier: str) -> Iterator[Stage]:
        first = problem.sources[0]
        for region in _regions(problem):
            if _transposed_dim(first, region) and first.type not in CONVERTED:
                yield _reorder_stage(first, build(problem, Produced(first.type)), region, tier)
            else:
                yield _plain_stage(build(problem, first), region, tier)

    return lower


def _exact_lowering(build: Callable[[Elementwise], Chain]) -> Callable[[Elementwise, str], Iterator[Stage]]:
    return lambda problem, tier: (_plain_stage(build(problem), region, tier) for region in _regions(problem))


# Chains in float32.


def _scaled(chain: Chain, problem: Elementwise, index: int) -> Chain:
    if problem.zero_points:
        chain.subtract(problem.zero_points[index])
    if problem.scales:
        chain.scale(problem.scales[index])
    return chain


def _start_with_both(problem: Elementwise, first: Place) -> tuple[Chain, Place]:
    """A chain that holds the first source, and the place of the second, both scaled."""
    chain = _scaled(Chain(problem.result.tensor, problem.sources[1]), problem, 1)
    second = chain.keep("second")
    chain.restart(first)
    return _scaled(chain, problem, 0), second


def _is_long_number(source: Tensor) -> bool:
    return source.argument.number is not None and _may_exceed(source, 24)


def _binary_chain(problem: Elementwise, first: Place) -> Chain:
    op, (a, b) = problem.algorithm, problem.sources
    if op in COMPARISONS and not problem.scales and (_is_long_number(a) or _is_long_number(b)):
        array, op, number = (first, op, b) if _is_long_number(b) else (b, _MIRRORED.get(op, op), a)
        chain = Chain(problem.result.tensor, array)
        chain.emit(op.upper(), number, is_exact=True)
    elif op == "add" and problem.scales and problem.zero_points[1].equals(0):
        chain = _scaled(Chain(problem.result.tensor, first), problem, 0)
        chain.add_scaled(problem.sources[1], problem.scales[1])
    else:
        chain, second = _start_with_both(problem, first)
        chain.arithmetic(op, second)
    return chain.finish(problem.result.steps)


def _select_chain(problem: Elementwise, first: Place) -> Chain:
    chain, second = _start_with_both(problem, first)
    chain.select(problem.sources[2], second)
    return chain.finish(problem.result.steps)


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
    return chain.finish(problem.result.steps)


# Operations in the elements' own type.


def _fits(source: Tensor, type_: str) -> bool:
    """Whether converting the source to `type_` changes no value."""
    number = source.argument.number
    if source.type == type_:
        return True
    if type_ in FLOATS or (number.is_float if number else source.type in FLOATS):
        return False
    low, high = (number.low, number.high) if number else integer_range(source.type)
    return integer_range(type_)[0] <= low and high <= integer_range(type_)[1]


def _own_type(problem: Elementwise) -> str:
    return "int32" if _needs_32_bits(problem) else problem.result.tensor.type


def _needs_32_bits(problem: Elementwise) -> bool:
    """Whether float32 could lose a bit that the result must show."""
    result, sources = problem.result, problem.sources
    if problem.scales:
        return False
    strong = sources if sources[0].argument.number is None else sources[::-1]
    types = {strong[0].type, *(source.type for source in strong[1:] if source.type not in CONVERTED)}
    has_wide = bool(types & {"int32", *CONVERTED})
    if problem.algorithm in COMPARISONS:
        return has_wide
    if result.steps:
        return False
    if result.tensor.type not in FLOATS:
        return has_wide or result.tensor.type == "int32"
    all_integers = not any(s.argument.number.is_float if s.argument.number else s.type in FLOATS for s in sources)
    return has_wide and all_integers and problem.algorithm != "div"


def _has_own_kernel(types: tuple[str, ...]) -> Callable[[Elementwise], str | None]:
    def check(problem: Elementwise) -> str | None:
        type_, op = _own_type(problem), problem.algorithm
        if not problem.is_plain and not (op in COMPARISONS and type_ == "int32" and not problem.scales):
            return "has scales or post-ops; needs neither"
        if type_ not in types or not all(_fits(source, type_) for source in problem.sources):
            return f"mixes or converts types, or is not in one of {', '.join(types)}"
        if type_ == "int32":
            saturates_alike = problem.result.tensor.type not in FLOATS or op not in ("add", "sub", "mul")
            return None if op != "div" and saturates_alike else f"{op} to {problem.result.tensor.type} needs float64"
        operations = ("add", "sub", "mul") if type_ in FLOATS else ("add", "sub", "max", "min")
        if op not in operations:
            return f"{type_} has only {', '.join(operations)}; got {op}"
        return None

    return check


def _reads_whole_rows(problem: Elementwise) -> str | None:
    """Floats lose nothing in registers, where a broadcast or transposed source is cheaper."""
    if _own_type(problem) in FLOATS:
        for region in _regions(problem):
            if _transposed_dim(problem.sources[0], region):
                return "the first source is transposed; needs the result's memory order"
            if any(source.view(region).dims[-1][1] == 0 for source in problem.sources):
                return "a source is constant along rows; needs both to vary"
    return None


def _typed_chain(problem: Elementwise, type_: str) -> Chain:
    chain = Chain(problem.result.tensor, problem.sources[0])
    operator = "add" if problem.algorithm == "sum" else problem.algorithm
    for source in problem.sources[1:]:
        chain.typed(f"BINARY_{SUFFIXES[type_]}", f"OP_{operator.upper()}", type_, source)
    if problem.result.steps and type_ == "float64":
        chain.narrow()
    return chain.finish(problem.result.steps)


def _too_wide_for_float32(problem: Elementwise) -> str | None:
    return None if _needs_32_bits(problem) else "float32 is exact enough here"


def _may_exceed(source: Tensor, bits: int) -> bool:
    """Whether it holds integers, of which some may be beyond 2**bits."""
    number = source.argument.number
    if number.is_float if number else source.type in FLOATS:
        return False
    low, high = (number.low, number.high) if number else integer_range(source.type)
    return max(-low, high) > 1 << bits


def _needs_64_bits(problem: Elementwise) -> str | None:
    """Rounding keeps an integer's order among all narrower ones, but not among floats, and a difference shows it."""
    sources, op = problem.sources, problem.algorithm
    if problem.scales or len(sources) != 2:
        return "has scales, or not two sources; needs two as they are"
    are_wide = [_may_exceed(source, 53) for source in sources]
    if op not in COMPARISONS:
        cancels = op in ("add", "sub", "sum") and all(are_wide) and _needs_32_bits(problem)
        return None if cancels else "is no plain sum or difference of two 64-bit integers"
    if _needs_32_bits(problem):
        return None if any(are_wide) else "float64 holds both sources"
    a, b = sources
    rounds_integers = a.type in FLOATS and _may_exceed(b, 24) and not (a.argument.number or b.argument.number)
    return None if rounds_integers else "float32 is exact enough here"


def _wide_chain(problem: Elementwise) -> Chain:
    a, b = problem.sources
    chain = Chain(problem.result.tensor, a)
    chain.wide("add" if problem.algorithm == "sum" else problem.algorithm, b)
    return chain.finish(problem.result.steps)


def _unscaled(problem: Elementwise) -> str | None:
    return None if problem.is_plain else "has scales or post-ops; needs neither"


def _selecting_chain(problem: Elementwise) -> Chain:
    a, b, condition = problem.sources
    type_ = problem.result.tensor.type
    chain = Chain(problem.result.tensor, a)
    chain.typed(f"SELECT_{8 * ITEMSIZES[type_]}", "END", type_, b, condition=condition)
    return chain.finish()


# Copies.


def _only_moves(problem: Elementwise) -> str | None:
    source, target = problem.sources[0], problem.result.tensor
    if problem.result.steps or source.type != target.type:
        return "has post-ops or converts; needs neither"
    return None


def _has_vector_moves(problem: Elementwise) -> str | None:
    source, target = problem.sources[0], problem.result.tensor
    for region in _regions(problem):
        views = source.view(region), target.view(region)
        if not all(view.is_native for view in views):
            return "an array is unaligned or byte-swapped; needs neither"
        dense_target = views[1].dims[-1][1] == target.itemsize
        if not dense_target or not (abs(views[0].dims[-1][1]) <= _SHUFFLED_STRIDE or _transposed_dim(source, region)):
            return "elements are not adjacent along any axis that both arrays could use"
        break  # the first region holds nearly all of a blocked array
    return None


def _lower_move(problem: Elementwise, tier: str) -> Iterator[Stage]:
    source, target = problem.sources[0], problem.result.tensor
    for region in _regions(problem):
        if source[1:] == target[1:]:  # the two may be the same memory, which only a chain allows for
            yield chain_stage(Chain(target, source).finish(), region)
        else:
            yield _reorder_stage(source, Chain(target, Produced(source.type)).finish(), region, tier)


def _converts_by_vectors(problem: Elementwise) -> str | None:
    types = problem.sources[0].type, problem.result.tensor.type
    if not problem.result.steps and (types[0] in CONVERTED or types == ("int32", "bfloat16")):
        return f"{types[0]} is converted to {types[1]} one element at a time"
    return None


_INTEGERS = ("int8", "uint8", "int16", "uint16", "int32")
_in_own_type = _exact_lowering(lambda problem: _typed_chain(problem, _own_type(problem)))
_lower_copy = _lowering(lambda problem, first: Chain(problem.result.tensor, first).finish(problem.result.steps))
_WIDE = Implementation("wide_integers", ("portable",), (_needs_64_bits,), _exact_lowering(_wide_chain))
_FLOAT64 = Implementation(
    "float64", ("portable",), (_too_wide_for_float32,), _exact_lowering(lambda p: _typed_chain(p, "float64"))
)

BINARY = (
    Implementation("float16", ("rvv_zvfh",), (_has_own_kernel(("float16",)), _reads_whole_rows), _in_own_type),
    Implementation("own_type", ALL_TIERS, (_has_own_kernel(("float32", *_INTEGERS)), _reads_whole_rows), _in_own_type),
    _WIDE,
    _FLOAT64,
    Implementation("registers", ALL_TIERS, (), _lowering(_binary_chain)),
)
SELECT = (
    Implementation("own_type", ALL_TIERS, (_unscaled,), _exact_lowering(_selecting_chain), converts_float16=False),
    Implementation("registers", ALL_TIERS, (), _lowering(_select_chain)),
)
SUM = (_WIDE, _FLOAT64, Implementation("registers", ALL_TIERS, (), _lowering(_sum_chain)))
COPY = (
    Implementation("move", VECTOR_TIERS, (_only_moves, _has_vector_moves), _lower_move, converts_float16=False),
    Implementation("strided_move", ("portable",), (_only_moves,), _lower_move),
    Implementation("registers", VECTOR_TIERS, (_converts_by_vectors,), _lower_copy),
    Implementation("elements", ("portable",), (), _lower_copy),
)
