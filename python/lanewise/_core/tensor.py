"""Arrays by named axes, the regions that stages work through, and the flat views that C gets of the two."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lanewise._core.layout import Layout
from lanewise._core.spec import Number, Spec
from lanewise._core.types import ITEMSIZES

RESULT_SLOT = 0
TEMPORARY_SLOT = -2  # stands for the slot after a program's last array


class Argument(NamedTuple):
    """An array or a number of a call, and where C finds it."""

    spec: Spec  # a number's is a float64 of shape ()
    type: str
    slot: int
    offset: int = 0
    number: Number | None = None
    is_constant: bool = False  # it is a `Constant`, and C gets its pack if the implementation has a packing
    is_coarse: bool = False  # it is a `Constant` of filters whose sums may be exact


class Dim(NamedTuple):
    """A loop over `size` indices of an axis, `step` apart. Several may share an axis, as blocks of channels do."""

    axis: str
    size: int
    step: int = 1


class Region(NamedTuple):
    """A part of the logical index space, in the order that a stage goes through it: outermost dim first."""

    dims: tuple[Dim, ...]
    starts: Mapping[str, int]  # the first index on each axis, where it is not 0

    @property
    def size(self) -> int:
        return math.prod([dim.size for dim in self.dims])

    def with_dims(self, dims: Iterable[Dim]) -> "Region":
        return Region(tuple(dims), self.starts)

    def cut(self, bounds: Mapping[str, tuple[int, int]]) -> "Region":
        """With another start and length on some axes, each of which has one dim."""
        dims = tuple(dim._replace(size=bounds[dim.axis][1]) if dim.axis in bounds else dim for dim in self.dims)
        return Region(dims, {**self.starts, **{name: start for name, (start, _) in bounds.items()}})

    def reversed(self, dim: Dim) -> "Region":
        """The same indices with one dim run backwards."""
        dims = tuple(Dim(dim.axis, dim.size, -dim.step) if other == dim else other for other in self.dims)
        return Region(dims, {**self.starts, dim.axis: self.starts.get(dim.axis, 0) + (dim.size - 1) * dim.step})


class View(NamedTuple):
    """`lw_view`."""

    argument: Argument
    offset: int
    dims: tuple[tuple[int, int], ...]  # size and stride

    @property
    def is_native(self) -> bool:
        """Whether kernels may touch its elements where they are."""
        return self.argument.spec._aligned and self.argument.spec.dtype.isnative


class Tensor(NamedTuple):
    """An argument with a byte stride for each named axis. It is broadcast along any other."""

    argument: Argument
    strides: Mapping[str, int]
    block: int = 0  # channel c is at c // block * block_stride + c % block * strides["c"]
    block_stride: int = 0

    @property
    def type(self) -> str:
        return self.argument.type

    @property
    def itemsize(self) -> int:
        return ITEMSIZES[self.argument.type]

    def equals(self, value: float) -> bool:
        """Whether it is a number known to be 0, or to be 1."""
        return self.argument.number is not None and self.argument.number.equals(value)

    def remainder(self) -> "Tensor":
        """For a number: what its float64 leaves out, which follows it in an `lw_number`."""
        return Tensor(self.argument._replace(offset=self.argument.offset + self.itemsize), {})

    def distance(self, axis: str, steps: int) -> int:
        """The bytes from index 0 of an axis to index `steps`."""
        if not (self.block and axis == "c"):
            return steps * self.strides.get(axis, 0)
        blocks, rest = divmod(abs(steps), self.block)
        return (blocks * self.block_stride + rest * self.strides.get(axis, 0)) * (1 if steps > 0 else -1)

    def stride(self, dim: Dim) -> int:
        return self.distance(dim.axis, dim.step)

    def unmerged_view(self, region: Region) -> View:
        dims = tuple([(size, self.distance(axis, step)) for axis, size, step in region.dims])
        return View(self.argument, self._offset_of(region), dims)

    def view(self, region: Region) -> View:
        """The view with as few dims as will do."""
        dims: list[tuple[int, int]] = []
        for axis, size, step in region.dims:
            if size != 1:
                stride = self.distance(axis, step)
                dims.append((size * dims.pop()[0] if dims and dims[-1][1] == size * stride else size, stride))
        return View(self.argument, self._offset_of(region), tuple(dims) or ((1, self.itemsize),))

    def _offset_of(self, region: Region) -> int:
        offset = self.argument.offset
        for axis, start in region.starts.items():
            offset += start and self.distance(axis, start)
        return offset


def merged(views: Sequence[View]) -> list[View]:
    """Views of one region, without dims of size 1 and with the dims joined that can be joined in all of them."""
    joined: list[tuple[tuple[int, int], ...]] = []
    for dims in zip(*(view.dims for view in views), strict=True):
        size = dims[0][0]
        if size == 1:
            continue
        if joined and all(outer[1] == size * inner[1] for outer, inner in zip(joined[-1], dims, strict=True)):
            size *= joined.pop()[0][0]
        joined.append(tuple((size, stride) for _, stride in dims))
    return [
        View(view.argument, view.offset, tuple(dims[i] for dims in joined) or ((1, ITEMSIZES[view.argument.type]),))
        for i, view in enumerate(views)
    ]


def tensor_of(argument: Argument, layout: Layout) -> Tensor:
    """The argument, broadcast by NumPy's rules against an array in this layout."""
    spec = argument.spec
    strides = [0] * (layout.rank - len(spec.shape))
    strides += [stride if length > 1 else 0 for length, stride in zip(spec.shape, spec.strides, strict=True)]
    named = dict(zip(layout.axes, strides, strict=False))
    if layout.block:
        return Tensor(argument, named | {"c": strides[-1]}, layout.block, strides[1])
    return Tensor(argument, named)


def regions(sizes: Mapping[str, int], tensors: Iterable[Tensor]) -> Iterator[Region]:
    """Regions that cover the sizes once, in no order yet, within each of which every tensor has plain strides.

    That is one region, unless some tensor is blocked: then whole blocks come first, and what is left after them.
    """
    if 0 in sizes.values():
        return
    others = tuple(Dim(axis, size) for axis, size in sizes.items() if axis != "c")
    steps = sorted({tensor.block for tensor in tensors if tensor.block} | {1}, reverse=True)
    start = 0
    for level, step in enumerate(steps):
        if count := (sizes.get("c", 1) - start) // step:
            finer = [
                Dim("c", big // small, small) for big, small in zip(steps[level:], steps[level + 1 :], strict=False)
            ]
            yield Region((*others, Dim("c", count, step), *finer), {"c": start})
            start += count * step


def in_memory_order(region: Region, tensor: Tensor) -> Region:
    """The region with the tensor's largest stride outermost, and without dims of size 1."""
    return region.with_dims(sorted((d for d in region.dims if d.size > 1), key=lambda d: -abs(tensor.stride(d))))
