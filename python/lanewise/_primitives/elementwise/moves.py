"""Copies, and the blocks in which a source is transposed on its way to a chain."""

import math
from collections.abc import Iterator

from lanewise._core import c
from lanewise._core.integers import CACHE_LINE, ceil_div
from lanewise._core.target import Target
from lanewise._core.tensor import Region, Tensor, View, in_memory_order, merged
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.stage import Stage, chain_stage, chain_work
from lanewise._primitives.elementwise.problem import Elementwise, transposed_dim

_TINY_BLOCK = 200  # elements that take no longer to copy than to find
_SHUFFLED_STRIDE = 8  # bytes, up to which a byte shuffle picks several elements at once
_DIRECT_BYTES = 1024  # of each row of the source, in a block that needs no tile: enough for the prefetchers to follow


def _paired(source: Tensor, result: Tensor, region: Region) -> Region:
    """The region with the source's densest dims just outside those that both tensors end in."""
    if transposed_dim(source, region) is None:
        return region
    last = [region.dims[-1]]
    for dim in region.dims[-2::-1]:
        if any(tensor.stride(dim) != tensor.stride(last[0]) * last[0].size for tensor in (source, result)):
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


def _writes_distant_planes(source: View, result: View, itemsize: int, target: Target) -> bool:
    """Whether a transposition fills more rows at once than memory can serve, once the caches no longer hold them."""
    (rows, source_row), (_, source_column) = source.dims[-2:]
    (_, result_row), (_, result_column) = result.dims[-2:]
    is_plain = source.is_native and result.is_native and source_row == result_column == itemsize
    is_large = math.prod(size for size, _ in source.dims) * itemsize >= target.tuning.last_cache_bytes
    return is_plain and is_large and rows >= 32 and abs(result_row) > 2 * abs(source_column)


def reorder_stage(source: Tensor, chain: Chain, region: Region, target: Target) -> Stage:
    """The chain starts from a tile of the source's type. A bare one is skipped."""
    region, itemsize = _paired(source, chain.result, region), source.itemsize
    views = merged([source.unmerged_view(region), chain.result.unmerged_view(region)])
    if chain.is_bare:
        views = _with_many_rows(views)
    if len(views[0].dims) == 1:
        views = [view._replace(dims=((1, 0), *view.dims)) for view in views]
    (rows, row_stride), (columns, _) = views[0].dims[-2:]

    # Whole cache lines of the source, then as much of each row of the result as fits. A tile takes half of L1.
    is_direct = chain.is_bare and abs(row_stride) == itemsize and min(rows, columns) >= 16
    elements = target.tuning.l1_bytes // 2 * (16 if is_direct else 4 if chain.is_bare else 1) // itemsize
    least_rows = (_DIRECT_BYTES if is_direct else CACHE_LINE) // itemsize
    block_columns = min(columns, elements // min(rows, least_rows) // 64 * 64)
    block_rows = min(rows, least_rows if is_direct else max(elements // block_columns // 16 * 16, least_rows))
    can_go_across = is_direct and target.has(*c.SLOTS.transpose_across)
    goes_across = can_go_across and _writes_distant_planes(views[0], views[1], itemsize, target)
    return Stage(
        c.Driver.REORDER,
        c.Reorder(views[0], views[1], block_rows=block_rows, block_columns=block_columns, goes_across=goes_across),
        units=region.size // (rows * columns) * ceil_div(rows, block_rows) * ceil_div(columns, block_columns),
        work=chain_work(chain, region) + 2 * itemsize * region.size,
        region=region,
        chain=chain,
        scratch_bytes=0 if chain.is_bare else block_rows * block_columns * itemsize,
        kernel=("transpose_across" if goes_across else "blocks",),
    )


def _only_moves(problem: Elementwise, target: Target) -> str | None:
    source, result = problem.sources[0], problem.result.tensor
    if problem.result.steps or source.type != result.type:
        return "has post-ops or converts; needs neither"
    return None


def _has_vector_moves(problem: Elementwise, target: Target) -> str | None:
    source, result = problem.sources[0], problem.result.tensor
    for region in problem.regions():
        views = source.view(region), result.view(region)
        if not all(view.is_native for view in views):
            return "an array is unaligned or byte-swapped; needs neither"
        dense_result = views[1].dims[-1][1] == result.itemsize
        if not dense_result or not (abs(views[0].dims[-1][1]) <= _SHUFFLED_STRIDE or transposed_dim(source, region)):
            return "elements are not adjacent along any axis that both arrays could use"
        break  # the first region holds nearly all of a blocked array
    return None


def _lower(problem: Elementwise, target: Target) -> Iterator[Stage]:
    source, result = problem.sources[0], problem.result.tensor
    for region in problem.regions():
        if source[1:] == result[1:]:  # the two may be the same memory, which only a chain allows for
            yield chain_stage(Chain(result, source).finish(), region)
        else:
            yield reorder_stage(source, Chain(result, Produced(source.type)).finish(), region, target)


def move_slots(itemsize: int) -> tuple[str, ...]:
    """The kernels that change the order of elements of this size."""
    shift = itemsize.bit_length() - 1
    return c.SLOTS.transpose[shift], c.SLOTS.transpose_across[shift], c.SLOTS.copy_strided[shift]


def _slots_for(problem: Elementwise) -> tuple[str, ...]:
    source = problem.sources[0]
    is_transposed = any(transposed_dim(source, region) for region in problem.regions())
    return move_slots(source.itemsize) if is_transposed else (c.SLOTS.copy_rows,)


MOVE = Implementation(
    "move",
    _lower,
    checks=(_only_moves, _has_vector_moves),
    kernels=(c.SLOTS.copy_rows, *c.SLOTS.transpose, *c.SLOTS.transpose_across, *c.SLOTS.copy_strided),
    needs_vector_kernels=True,
    moves_bits=lambda problem: True,
    slots_for=_slots_for,
)
STRIDED_MOVE = Implementation("strided_move", _lower, checks=(_only_moves,))
