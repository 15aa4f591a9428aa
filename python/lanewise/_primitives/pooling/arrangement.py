"""A pooling problem, and its axes in the roles that the drivers know: planes, depth, height, width and channels."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lanewise._core.spec import Spec
from lanewise._core.tensor import Dim, Region, Tensor, in_memory_order, regions
from lanewise._core.types import CODES, CONVERTED, FLOATS, ITEMSIZES
from lanewise._dispatch.problem import Result
from lanewise._primitives.pooling.windows import Windows, identity

_MAX_CHANNELS = 4096  # taken together, so that scratch is bounded
_GATHERED_PIXEL_BYTES = 128
WIDE_PIXEL_BYTES = 1024


class Pooling(NamedTuple):
    result: Result
    algorithm: str  # "max" or "average"
    source: Tensor
    windows: Mapping[str, Windows]  # in d, h, w order
    include_padding: bool
    indices: Tensor | None
    aligned_sources: tuple[Tensor, ...] = ()
    counts_bool: bool = False  # whether the kernels can sum bool as it is

    @property
    def factors(self) -> tuple[float, ...]:
        return tuple(along.count / along.length for along in self.windows.values())

    @property
    def extra_results(self) -> tuple[Spec, ...]:
        return (self.indices.argument.spec,) if self.indices else ()

    @property
    def type(self) -> str:
        """What the kernels read the source as."""
        if self.source.type in CONVERTED:
            keeps_integers = self.source.type not in FLOATS and self.result.tensor.type not in FLOATS
            return "int32" if keeps_integers else "float32"
        if self.source.type == "bool":  # True may be any nonzero byte, which a maximum tolerates and a sum does not
            return "uint8" if self.algorithm == "max" else "bool" if self.counts_bool else "float32"
        return self.source.type

    @property
    def taps(self) -> int:
        return math.prod(along.most_taps for along in self.windows.values())

    @property
    def has_windows_apart(self) -> bool:
        """Whether they hardly overlap."""
        return all(along.count == 1 or along.most_taps <= along.step + 2 for along in self.windows.values())


class Axis(NamedTuple):
    windows: Windows
    stride: int | None  # of the source, unless it has no single one
    index_pitch: int = 0


class Arrangement(NamedTuple):
    problem: Pooling
    region: Region  # of the result
    planes: int
    axes: tuple[Axis, Axis, Axis]
    channels: int
    is_in_place: bool  # whether kernels can read the source where it is

    @property
    def pixel_bytes(self) -> int:
        return self.channels * ITEMSIZES[self.problem.type]

    def fields(self) -> dict[str, Any]:
        """`lw_pool`."""
        problem = self.problem
        lengths = {axis: along.length for axis, along in problem.windows.items() if not along.is_identity}
        unpooled = [dim._replace(size=lengths.get(dim.axis, dim.size)) for dim in self.region.dims]
        fields = {
            "operation": 0 if problem.algorithm == "average" else 2 if problem.indices else 1,
            "type": CODES[problem.type],
            "include_padding": problem.include_padding,
            "channels": self.channels,
            "source": problem.source.view(self.region.with_dims(unpooled)),
            "indices": problem.indices.view(self.region) if problem.indices else {},
        }
        for role, (windows, stride, index_pitch) in zip(("depth", "height", "width"), self.axes, strict=True):
            whole = windows.whole
            fields[role] = (*windows, whole.start, whole.stop, index_pitch, stride or 0)
        return fields


def _pooled_axes(problem: Pooling) -> list[str]:
    """Outermost first. Indices break ties in d, h, w order; otherwise the order in memory is best."""
    if problem.indices:
        return list(problem.windows)
    axes = [axis for axis, along in problem.windows.items() if not along.is_identity] or [list(problem.windows)[-1]]
    return sorted(axes, key=lambda axis: -abs(problem.source.strides[axis] or math.inf))


def split(region: Region, dim: Dim, most: int) -> Iterator[tuple[Region, tuple[Dim, ...], Dim]]:
    """Regions in which a dim is cut into pieces of up to `most`: each with the dim over the pieces, and a piece's."""
    pieces, rest = divmod(dim.size, most)
    if pieces:
        yield region, (Dim(dim.axis, pieces, most * dim.step),), Dim(dim.axis, most, dim.step)
    if rest:
        start = region.starts.get(dim.axis, 0) + pieces * most * dim.step
        yield Region(region.dims, {**region.starts, dim.axis: start}), (), Dim(dim.axis, rest, dim.step)


def arrangements(
    problem: Pooling, *, gather_planes: bool = False, most_channels: int = _MAX_CHANNELS
) -> Iterator[Arrangement]:
    """With gather_planes, planar data is transposed a few planes at a time, and pooled as channels."""
    result, source = problem.result, problem.source
    pooled = _pooled_axes(problem)
    finest = min((abs(source.strides[axis]) for axis in pooled if source.strides[axis]), default=math.inf)
    tensors = (result.tensor, source, *result.operands, *filter(None, [problem.indices]))
    for whole in regions(result.sizes, tensors):
        region = in_memory_order(whole.with_dims(dim for dim in whole.dims if dim.axis not in pooled), source)
        if not region.dims or not (gather_planes or 0 < abs(source.stride(region.dims[-1])) < finest):
            yield _arranged(problem, region, pooled, region.dims, ())
            continue
        if source.stride(region.dims[-1]) < 0 and not any(tensor.block for tensor in tensors):
            region = region.reversed(region.dims[-1])
        *outer, last = region.dims
        inner: list[Dim] = []  # further dims that continue the channels
        while outer and not gather_planes:
            size = math.prod(dim.size for dim in (*inner, last))
            if source.stride(outer[-1]) != source.stride(last) * size or size * outer[-1].size > most_channels:
                break
            inner.insert(0, outer.pop())
        most = _GATHERED_PIXEL_BYTES // ITEMSIZES[problem.type] if gather_planes else most_channels
        for part, pieces, piece in split(region, last, min(most, last.size)):
            pieces = tuple(dim for dim in pieces if dim.size > 1)
            yield _arranged(problem, part, pooled, (*outer, *pieces), (*inner, piece))


def _arranged(
    problem: Pooling, region: Region, pooled: list[str], planes: tuple[Dim, ...], channels: tuple[Dim, ...]
) -> Arrangement:
    source, windows = problem.source, problem.windows
    lengths = [along.length for along in windows.values()]
    pitches = {axis: math.prod(lengths[i + 1 :]) for i, axis in enumerate(windows)}
    axes = [Axis(windows[axis], source.strides[axis], pitches[axis]) for axis in pooled]
    count = math.prod(dim.size for dim in channels)
    # A small global window over wide pixels is best taken row by row; any other is one long row.
    joins = count * source.itemsize < WIDE_PIXEL_BYTES or problem.taps > 64
    while joins and len(axes) > 1 and axes[-1].windows.is_global and axes[-2].windows.is_global:
        inner, outer = axes.pop(), axes.pop()
        length = inner.windows.length * outer.windows.length
        stride = outer.stride if inner.windows.length == 1 else inner.stride
        if min(inner.windows.length, outer.windows.length) > 1 and outer.stride != (stride or 0) * inner.windows.length:
            stride = None
        axes.append(Axis(Windows(length, 1, length, length), stride, inner.index_pitch))
    plane_count = math.prod(dim.size for dim in planes)
    if len(axes) == 1 and planes:  # rows of a tile, so that short planes share their calls
        axes.insert(0, Axis(identity(planes[-1].size), source.stride(planes[-1])))
        plane_count //= planes[-1].size
    depth, height, width = [Axis(identity(1), 0)] * (3 - len(axes)) + axes

    spec = source.argument.spec
    in_place = (
        spec._aligned
        and spec.dtype.isnative
        and (source.type == problem.type or (source.type, problem.type) == ("bool", "uint8"))
        and (count == 1 or source.stride(channels[-1]) == source.itemsize)
        and width.stride is not None
        and (width.stride >= count * source.itemsize or width.windows.length == 1)
    )
    dims = (*planes, *(Dim(axis, windows[axis].count) for axis in pooled), *channels)
    return Arrangement(problem, region.with_dims(dims), plane_count, (depth, height, width), count, in_place)
