"""A checked convolution or matrix product, in the one form that all of them are lowered from."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from lanewise._core import c
from lanewise._core.arguments import choice
from lanewise._core.spec import Spec
from lanewise._core.target import Target
from lanewise._core.tensor import Argument, Dim, Region, Tensor
from lanewise._core.types import CODES, CONVERTED, ITEMSIZES, KERNEL_FLOATS
from lanewise._dispatch.problem import Result, Signature
from lanewise._lowering.steps import Step

PRECISIONS = ("float32", "float16")
WEIGHTS = 1  # their index among a call's sources


class Taps(NamedTuple):
    """Some indices along one axis of the kernel."""

    size: int = 1
    first: int = 0
    step: int = 1


class Slide(NamedTuple):
    """How taps go along one axis: tap t of pixel i is at first + i * step + t * dilation of the source."""

    pixels: Dim  # of the result
    length: int = 1  # of the source
    taps: Taps = Taps()
    first: int = 0
    step: int = 1
    dilation: int = 1
    start: int = 0  # the result's index of pixel 0

    @property
    def reaches_padding(self) -> bool:
        last = self.first + (self.pixels.size - 1) * self.step + (self.taps.size - 1) * self.dilation
        return self.first < 0 or last >= self.length


class Phase(NamedTuple):
    """The pixels that have the same taps. Only a transposed convolution has several phases."""

    depth: Slide
    height: Slide
    width: Slide

    @property
    def taps(self) -> tuple[Taps, ...]:
        return self.depth.taps, self.height.taps, self.width.taps

    @property
    def tap_count(self) -> int:
        return self.depth.taps.size * self.height.taps.size * self.width.taps.size

    @property
    def pixel_count(self) -> int:
        return self.depth.pixels.size * self.height.pixels.size * self.width.pixels.size


class Extent(NamedTuple):
    size: int
    stride: int


class Weights(NamedTuple):
    """What the axes of the weights' array stand for. It does not depend on the other source's size."""

    matrices: tuple[Extent, ...]
    columns: Extent
    channels: Extent
    kernel_strides: tuple[int, ...] = (0, 0, 0)
    tap_sets: tuple[tuple[Taps, ...], ...] = ((Taps(),) * 3,)  # of every possible phase; they hold each tap once


class Product(NamedTuple):
    """Independent matrix products. A row of each is a pixel of an image, and sums over its taps and their channels."""

    result: Result  # its steps begin with the bias
    algorithm: str
    source: Tensor  # its channels are the axis "c", and its other axes are named as the result's
    source_sizes: Mapping[str, int]
    weights: Weights
    weights_argument: Argument
    matrices: tuple[Dim, ...]  # of the result: the groups, or the axes of a batch along which the weights vary
    source_matrices: tuple[Dim, ...]
    images: tuple[Dim, ...]
    phases: tuple[Phase, ...]
    columns: Dim
    precision: str
    sum_type: str = "float32"  # of all that the kernels touch; an implementation may narrow it, as `precision` permits
    has_gaps: bool = False  # some pixels are in no phase
    factors: tuple[float, ...] = ()
    aligned_sources: tuple[Tensor, ...] = ()
    extra_results: tuple[Spec, ...] = ()

    @property
    def channels(self) -> int:
        return self.weights.channels.size

    @property
    def itemsize(self) -> int:
        return ITEMSIZES[self.sum_type]

    @property
    def slots(self) -> c.ProductKernels:
        return c.SLOTS.product[CODES[self.sum_type]]

    def lanes(self, target: Target) -> int:
        return target.tuning.product_vector_bytes // self.itemsize

    def widest_panel(self, target: Target) -> int:
        return target.tuning.panel_bytes // self.itemsize

    @property
    def matrix_count(self) -> int:
        return math.prod([dim.size for dim in self.matrices])

    @property
    def image_count(self) -> int:
        return math.prod([dim.size for dim in self.images])

    @property
    def rows(self) -> int:
        """Of one matrix, in the largest phase."""
        return self.image_count * max([0, *[phase.pixel_count for phase in self.phases]])

    def rows_of(self, phase: Phase) -> Region:
        starts = {slide.pixels.axis: slide.start for slide in phase if slide.start}
        return Region((*self.images, phase.depth.pixels, phase.height.pixels, phase.width.pixels), starts)

    def region_of(self, phase: Phase) -> Region:
        rows = self.rows_of(phase)
        return rows.with_dims((*self.matrices, *rows.dims, self.columns))


def parse_precision(precision: Any) -> str:
    return choice(precision, "precision", PRECISIONS)


def result_type(signature: Signature, argument: str) -> str:
    """The default one, which is the first source's."""
    type_ = signature.sources[0].type
    if type_ not in KERNEL_FLOATS and signature.dtype is None and signature.out is None:
        why = "which no result may have" if type_ in CONVERTED else "but products are summed in float32"
        raise TypeError(f"{argument} has type {type_}, {why}; pass dtype=np.float32, or out=")
    return type_


def with_bias(result: Result, bias: Tensor | None) -> Result:
    return Result(result.tensor, result.sizes, (Step("add", (bias,)), *result.steps)) if bias else result
