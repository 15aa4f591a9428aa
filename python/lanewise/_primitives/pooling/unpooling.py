"""The gradient of max pooling: one stage checks the indices, and the next adds the gradient where they point."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.integers import ceil_div
from lanewise._core.spec import Spec
from lanewise._core.target import Target
from lanewise._core.tensor import Dim, Region, Tensor, in_memory_order, regions
from lanewise._dispatch.problem import Implementation, Result
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.stage import Stage, chain_work
from lanewise._primitives.pooling.geometry import split

_MAX_SUMS = 1 << 20  # that a thread holds
_CHUNK = c.UNPOOL_CHUNK


class Unpooling(NamedTuple):
    result: Result
    grad: Tensor
    indices: Tensor
    counts: Mapping[str, int]  # the spatial lengths of grad, in d, h, w order
    factors: tuple[float, ...]
    algorithm: str = "max"
    aligned_sources: tuple[Tensor, ...] = ()
    extra_results: tuple[Spec, ...] = ()

    @property
    def positions(self) -> int:
        return math.prod(self.result.sizes[axis] for axis in self.counts)


def _check_stage(problem: Unpooling, chain: Chain, region: Region) -> Stage:
    region = in_memory_order(region, problem.indices)
    check = c.IndexCheck(indices=problem.indices.view(region), count=region.size, positions=problem.positions)
    units, work = ceil_div(region.size, _CHUNK), 8 * region.size
    return Stage(
        c.Driver.CHECK_INDICES, check, units, work, region, chain, scratch_bytes=8 * _CHUNK, algorithm="check_indices"
    )


def _scatter_stage(problem: Unpooling, chain: Chain, planes: Region, channels: Dim) -> Stage:
    def over(lengths: Mapping[str, int]) -> Region:
        return planes.with_dims([*planes.dims, *(Dim(axis, lengths[axis]) for axis in problem.counts), channels])

    pooled, region = over(problem.counts), over(problem.result.sizes)
    range_ = min(problem.positions, _MAX_SUMS // channels.size)
    parameters = c.Unpool(
        grad=problem.grad.view(pooled),
        indices=problem.indices.view(pooled),
        channels=channels.size,
        windows=math.prod(problem.counts.values()),
        positions=problem.positions,
        range=range_,
    )
    units = planes.size * ceil_div(problem.positions, range_)
    work = 32 * pooled.size + chain_work(chain, region)
    scratch_bytes = (8 + 4) * _CHUNK + 4 * range_ * channels.size  # a chunk's indices and gradients, then the sums
    return Stage(c.Driver.UNPOOL, parameters, units, work, region, chain, scratch_bytes=scratch_bytes)


def _lower(problem: Unpooling, target: Target) -> Iterator[Stage]:
    result = problem.result
    tensors = (result.tensor, problem.grad, problem.indices, *result.operands)
    parts = list(regions(dict(result.sizes) | dict(problem.counts), tensors))
    unused = Chain(result.tensor, Produced(result.tensor.type)).finish()
    yield from (_check_stage(problem, unused, region) for region in parts)

    chain = Chain(result.tensor, Produced("float32")).finish(result.steps)
    finest = min((abs(stride) for axis in problem.counts if (stride := result.tensor.strides[axis])), default=math.inf)
    for whole in parts:
        region = in_memory_order(whole.with_dims(d for d in whole.dims if d.axis not in problem.counts), result.tensor)
        if not region.dims or abs(result.tensor.stride(region.dims[-1])) > finest:
            yield _scatter_stage(problem, chain, region, Dim("", 1))
            continue
        # As many channels as leave room for a whole plane, but at least a cache line of them.
        most = min(max(_MAX_SUMS // problem.positions // 16 * 16, 16), _CHUNK, region.dims[-1].size)
        for part, pieces, piece in split(region, region.dims[-1], most):
            yield _scatter_stage(problem, chain, part.with_dims([*region.dims[:-1], *pieces]), piece)


IMPLEMENTATIONS = (Implementation("scatter", _lower, kernels=(c.SLOTS.pool.scatter, c.SLOTS.pool.highest_index)),)
