"""Where the taps of a convolution fall, from the caller's arguments."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from lanewise._core.arguments import integer, per_axis
from lanewise._core.integers import ceil_div
from lanewise._core.limits import MAX_DILATION, MAX_PHASES, MAX_POOLED_AXIS
from lanewise._core.tensor import Dim
from lanewise._primitives.pooling.windows import Padding, Windows, margins, parse_padding, split_padding
from lanewise._primitives.product.problem import Phase, Slide, Taps


class Geometry(NamedTuple):
    lengths: dict[str, int]  # of the result
    phases: tuple[Phase, ...]
    tap_sets: tuple[tuple[Taps, ...], ...]
    has_gaps: bool = False


class _Axis(NamedTuple):
    name: str
    length: int
    kernel: int
    stride: int
    dilation: int
    padding: Padding

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1


def _axes(lengths: Mapping[str, int], kernel: Sequence[int], options: Sequence[Any]) -> list[_Axis]:
    return list(map(_Axis, lengths, lengths.values(), kernel, *_parsed_window(tuple(lengths), *options)))


@lru_cache(maxsize=256)
def _parsed_window(names: tuple[str, ...], stride: Any, padding: Any, dilation: Any) -> tuple[Sequence[Any], ...]:
    strides = per_axis(stride, "stride", names, partial(integer, low=1, high=MAX_POOLED_AXIS))
    dilations = per_axis(dilation, "dilation", names, partial(integer, low=1, high=MAX_DILATION))
    return strides, dilations, parse_padding(padding, names)


def _geometry(lengths: dict[str, int], slides: Mapping[str, list[Slide]], has_gaps: bool = False) -> Geometry:
    """`slides` has, for each axis, one for each of its sets of taps."""
    every_axis = [slides.get(name) or [Slide(Dim(name, 1))] for name in "dhw"]
    phases = list(itertools.starmap(Phase, itertools.product(*every_axis)))
    with_pixels = tuple(phase for phase in phases if phase.pixel_count)
    return Geometry(lengths, with_pixels, tuple(phase.taps for phase in phases), has_gaps)


def forward_geometry(lengths: Mapping[str, int], kernel: Sequence[int], options: Sequence[Any]) -> Geometry:
    """`options` are stride, padding and dilation."""
    return _forward_geometry(tuple(lengths.items()), tuple(kernel), tuple(options))


@lru_cache(maxsize=128)  # many layers of a model have the same
def _forward_geometry(lengths: tuple[tuple[str, int], ...], kernel: Sequence[int], options: Sequence[Any]) -> Geometry:
    slides = {}
    for axis in _axes(dict(lengths), kernel, options):
        before, after = margins(Windows(axis.length, 0, axis.kernel, axis.stride, axis.dilation), axis.padding)
        count = (before + axis.length + after - axis.span) // axis.stride + 1
        if count < 1:
            raise ValueError(
                f"weights with a kernel of {axis.kernel}, dilation {axis.dilation} and padding {before, after} do not "
                f"fit axis {axis.name} of x, of length {axis.length}, so the result would be empty; use more padding"
            )
        if count > MAX_POOLED_AXIS:
            raise ValueError(f"padding makes axis {axis.name} {count} long; the limit is {MAX_POOLED_AXIS}")
        step = axis.stride if count > 1 else 1
        slides[axis.name] = [Slide(Dim(axis.name, count), axis.length, Taps(axis.kernel), -before, step, axis.dilation)]
    return _geometry({name: slide.pixels.size for name, (slide,) in slides.items()}, slides)


def transposed_geometry(
    lengths: Mapping[str, int], kernel: Sequence[int], options: Sequence[Any], output_padding: Any
) -> Geometry:
    axes = _axes(lengths, kernel, options)
    extras = per_axis(output_padding, "output_padding", tuple(lengths), partial(integer, low=0, high=MAX_POOLED_AXIS))
    if (phases := math.prod(map(_tap_set_count, axes))) > MAX_PHASES:
        raise ValueError(f"stride and the kernel of weights may make up to {MAX_PHASES} sets of taps; got {phases}")
    counts, slides = {}, {}
    for axis, extra in zip(axes, extras, strict=True):
        before, counts[axis.name] = _cropped(axis, extra)
        slides[axis.name] = [_slide_back(axis, tap, before, counts[axis.name]) for tap in range(_tap_set_count(axis))]
    has_gaps = any(sum(slide.pixels.size for slide in slides[name]) < count for name, count in counts.items())
    return _geometry(counts, slides, has_gaps)


def _cropped(axis: _Axis, output_padding: int) -> tuple[int, int]:
    """What padding takes from the start of a transposed convolution's axis, and the length that is left."""
    if output_padding >= max(axis.stride, axis.dilation):
        raise ValueError(
            f"output_padding must be less than the stride or the dilation, which are {axis.stride} and "
            f"{axis.dilation} on axis {axis.name}; got {output_padding}"
        )
    whole = (axis.length - 1) * axis.stride + axis.span + output_padding
    padding = axis.padding
    if padding == "valid":
        padding = (0, 0)
    elif isinstance(padding, str):
        excess = whole - axis.length * axis.stride
        padding = split_padding(excess, padding) if excess > 0 else (0, excess)
    count = whole - sum(padding)
    if count < 1:
        raise ValueError(
            f"padding {padding} takes all {whole} pixels of axis {axis.name}, so the result would be empty"
        )
    if count > MAX_POOLED_AXIS:
        raise ValueError(f"stride and dilation make axis {axis.name} {count} long; the limit is {MAX_POOLED_AXIS}")
    return padding[0], count


def _period(axis: _Axis) -> int:
    """Taps that are this far apart reach the same pixels of a transposed convolution's result."""
    return axis.stride // math.gcd(axis.stride, axis.dilation)


def _tap_set_count(axis: _Axis) -> int:
    return min(_period(axis), axis.kernel)


def _slide_back(axis: _Axis, first_tap: int, before: int, count: int) -> Slide:
    """Tap t takes the source's pixel i to i * stride + t * dilation - before. Seen from the result, one set of taps is
    a convolution of stride 1 that meets them in reverse."""
    period = _period(axis)
    taps = ceil_div(axis.kernel - first_tap, period)
    last_tap = first_tap + (taps - 1) * period
    start = (first_tap * axis.dilation - before) % axis.stride
    return Slide(
        pixels=Dim(axis.name, ceil_div(count - start, axis.stride), axis.stride),
        length=axis.length,
        taps=Taps(taps, last_tap, -period),
        first=(start + before - last_tap * axis.dilation) // axis.stride,
        dilation=period * axis.dilation // axis.stride,
        start=start,
    )
