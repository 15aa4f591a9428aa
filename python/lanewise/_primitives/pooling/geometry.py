"""A pooling's axes in the roles that the drivers know: planes, depth, height, width and channels."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.integers import CACHE_LINE
from lanewise._core.tensor import Dim, Region, in_memory_order, regions
from lanewise._core.types import CODES, ITEMSIZES
from lanewise._lowering.scratch import ScratchLayout
from lanewise._primitives.pooling.problem import Pooling
from lanewise._primitives.pooling.windows import Windows, identity

_MAX_CHANNELS = 4096  # taken together, so that scratch is bounded
_GATHERED_PIXEL_BYTES = 128
WIDE_PIXEL_BYTES = 1024


class _PooledAxis(NamedTuple):
    windows: Windows
    stride: int | None  # of the source, unless it has no single one
    index_pitch: int = 0

    def parameters(self) -> c.PoolAxis:
        whole = self.windows.whole
        return c.PoolAxis(
            **self.windows._asdict(),
            whole_begin=whole.start,
            whole_end=whole.stop,
            index_pitch=self.index_pitch,
            source_stride=self.stride or 0,
        )


class PoolGeometry(NamedTuple):
    """The part of a problem that one stage does."""

    problem: Pooling
    region: Region  # of the result
    planes: int
    depth: Windows
    height: Windows
    width: Windows
    axes: tuple[_PooledAxis, ...]  # those three, with their strides
    channels: int
    itemsize: int  # of the type that the source is read as
    is_in_place: bool  # whether kernels can read the source where it is

    @property
    def windows(self) -> tuple[Windows, Windows, Windows]:
        return self.depth, self.height, self.width

    @property
    def window_rows(self) -> int:
        """The most that one window has, in all its slices."""
        return self.depth.most_taps * self.height.most_taps

    @property
    def reduced_itemsize(self) -> int:
        """Of a sum or a maximum of taps."""
        return 4 if self.problem.is_average else self.itemsize

    @property
    def pixel_bytes(self) -> int:
        return self.channels * self.itemsize

    @property
    def has_dense_rows(self) -> bool:
        return self.axes[2].stride == self.pixel_bytes

    @property
    def has_plane_windows(self) -> bool:
        """Whether each window is a whole plane, as one row, whose result a float32 holds."""
        depth, height, width = self.windows
        is_plane = self.channels == 1 and depth.is_identity and height.is_identity and width.is_global
        return is_plane and not (self.problem.indices or self.problem.type == "int32")

    def parameters(self) -> c.Pool:
        problem = self.problem
        lengths = {axis: along.length for axis, along in problem.windows.items() if not along.is_identity}
        unpooled = [dim._replace(size=lengths.get(dim.axis, dim.size)) for dim in self.region.dims]
        maximum = c.PoolOperation.ARGMAX if problem.indices else c.PoolOperation.MAX
        return c.Pool(
            operation=c.PoolOperation.AVERAGE if problem.is_average else maximum,
            type=CODES[problem.type],
            include_padding=problem.include_padding,
            channels=self.channels,
            depth=self.axes[0].parameters(),
            height=self.axes[1].parameters(),
            width=self.axes[2].parameters(),
            source=problem.source.view(self.region.with_dims(unpooled)),
            indices=problem.indices.view(self.region) if problem.indices else None,
        )


def lay_out(sizes: Iterable[int]) -> tuple[list[int], int]:
    """Offsets into scratch, and its size. Each part has a cache line to spare, which `pick` may read."""
    layout = ScratchLayout(slack=CACHE_LINE)
    return [layout.reserve(size) for size in sizes], layout.size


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


def geometries(
    problem: Pooling, *, gather_planes: bool = False, most_channels: int = _MAX_CHANNELS
) -> Iterator[PoolGeometry]:
    """With gather_planes, planar data is transposed a few planes at a time, and pooled as channels."""
    result, source = problem.result, problem.source
    pooled = _pooled_axes(problem)
    finest = min((abs(source.strides[axis]) for axis in pooled if source.strides[axis]), default=math.inf)
    tensors = (result.tensor, source, *result.operands, *filter(None, [problem.indices]))
    for whole in regions(result.sizes, tensors):
        region = in_memory_order(whole.with_dims(dim for dim in whole.dims if dim.axis not in pooled), source)
        if not region.dims or not (gather_planes or 0 < abs(source.stride(region.dims[-1])) < finest):
            yield _geometry(problem, region, pooled, region.dims, ())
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
            yield _geometry(problem, part, pooled, (*outer, *pieces), (*inner, piece))


def _join_global_axes(outer: _PooledAxis, inner: _PooledAxis) -> _PooledAxis:
    length = inner.windows.length * outer.windows.length
    stride = outer.stride if inner.windows.length == 1 else inner.stride
    if min(inner.windows.length, outer.windows.length) > 1 and outer.stride != (stride or 0) * inner.windows.length:
        stride = None
    return _PooledAxis(Windows(length, count=1, kernel=length, stride=length), stride, inner.index_pitch)


def _geometry(
    problem: Pooling, region: Region, pooled: list[str], planes: tuple[Dim, ...], channels: tuple[Dim, ...]
) -> PoolGeometry:
    source, windows, type_ = problem.source, problem.windows, problem.type
    lengths = [along.length for along in windows.values()]
    pitches = {axis: math.prod(lengths[i + 1 :]) for i, axis in enumerate(windows)}
    axes = [_PooledAxis(windows[axis], source.strides[axis], pitches[axis]) for axis in pooled]
    count = math.prod(dim.size for dim in channels)
    # A small global window over wide pixels is best taken row by row; any other is one long row.
    joins = count * source.itemsize < WIDE_PIXEL_BYTES or problem.taps > 64
    while joins and len(axes) > 1 and axes[-1].windows.is_global and axes[-2].windows.is_global:
        axes[-2:] = [_join_global_axes(*axes[-2:])]
    plane_count = math.prod(dim.size for dim in planes)
    if len(axes) == 1 and planes:  # rows of a tile, so that short planes share their calls
        axes.insert(0, _PooledAxis(identity(planes[-1].size), source.stride(planes[-1])))
        plane_count //= planes[-1].size
    axes = [_PooledAxis(identity(1), 0)] * (3 - len(axes)) + axes
    depth, height, width = (axis.windows for axis in axes)

    spec, pixel_stride = source.argument.spec, axes[2].stride
    is_in_place = (
        (spec._aligned and spec.dtype.isnative)
        and (source.type == type_ or (source.type, type_) == ("bool", "uint8"))
        and (count == 1 or source.stride(channels[-1]) == source.itemsize)
        and pixel_stride is not None
        and (pixel_stride >= count * source.itemsize or width.length == 1)
    )
    region = region.with_dims((*planes, *(Dim(axis, windows[axis].count) for axis in pooled), *channels))
    return PoolGeometry(
        problem, region, plane_count, depth, height, width, tuple(axes), count, ITEMSIZES[type_], is_in_place
    )
