"""Where a library's own arithmetic or shortcuts pick other pixels or weights than its options imply."""

from collections.abc import Callable, Mapping
from fractions import Fraction

import numpy as np

from lanewise._core.types import Array
from lanewise._primitives.resize.geometry import HALF, Placement, sample_line
from lanewise._primitives.resize.sampling import Sampling
from lanewise._primitives.resize.tables import Table, picking, table_of, weighing

_ASYMMETRIC = ("asymmetric", "floor")
_CENTRED = ("half_pixel", "round_prefer_ceil")
_NEAR_TIE = 1e-6  # of a pixel, within which ONNX Runtime takes a place for halfway between two
_FLOAT32_HALVES = 1 << 22  # up to which float32 tells a pixel's centre from its edges


def _is_whole(axis: Placement) -> bool:
    return axis.extent == axis.length


def _keeps_size(axis: Placement) -> bool:
    return _is_whole(axis) and axis.drawn == axis.length


def _as_if_sized(axis: Placement) -> Placement:
    return axis._replace(scale=axis.drawn / axis.extent)


def _boxes(axis: Placement, bounds: Callable[[Array], tuple[Array, Array]]) -> Table:
    """The plain mean of the source from each low up to each high."""
    lows, highs = (bound.clip(0, axis.length).astype(np.int64) for bound in bounds(np.arange(axis.drawn)))
    size = max(int(np.searchsorted(lows, axis.length)), 1)  # the others lie past the source
    counts = np.maximum(highs - lows, 1)
    width = int(counts.max())

    def weigh(part: slice) -> tuple[Array, Array]:
        return lows[part], (np.arange(width) < counts[part, None]).astype(np.float64)

    return weighing(weigh, size, axis.length, width, excludes_outside=True)


def _by_running_sum(axis: Placement, start: float, step: float) -> Table:
    """Nearest, with each centre found by adding a step to the one before."""
    steps = np.full(axis.drawn, step)
    steps[0] = start + step / 2
    return picking(np.floor(np.cumsum(steps)), axis.length)


def _torch_nearest(axis: Placement, *, is_centred: bool) -> Table:
    if not is_centred and _is_whole(axis) and axis.drawn in (axis.length, 2 * axis.length):
        axis = _as_if_sized(axis)
    indices = np.arange(axis.drawn, dtype=np.float32) + np.float32(0.5 if is_centred else 0)
    return picking(np.floor(indices * np.float32(float(1 / axis.scale)) + float(axis.start)), axis.length)


def _torch(axis: Placement, sampling: Sampling, axes: Mapping[str, Placement]) -> Table:
    rule = sampling.coordinates, sampling.rounding
    if sampling.mode == "nearest" and rule in (_ASYMMETRIC, _CENTRED):
        return _torch_nearest(axis, is_centred=rule == _CENTRED)
    if sampling.mode == "area":  # adaptive average pooling
        start, extent = float(axis.start), float(axis.extent)
        return _boxes(
            axis, lambda i: (np.floor(start + i * extent / axis.drawn), np.ceil(start + (i + 1) * extent / axis.drawn))
        )
    if sampling.coordinates == "align_corners":
        axis = _as_if_sized(axis)
        if sampling.antialias and not _keeps_size(axis) and axis.drawn > 1 and axis.extent > 1:
            step = (axis.extent - 1) / (axis.drawn - 1)  # only the spacing is that of aligned corners
            axis = axis._replace(scale=1 / step, line=(axis.start + step / 2 - HALF, step))
        elif sampling.antialias and axis.drawn == 1:
            axis = axis._replace(scale=Fraction(1), line=(axis.start - HALF, Fraction(0)))
    elif _keeps_size(axis) and (sampling.mode == "linear" or sampling.antialias):
        axis = _as_if_sized(axis)
    return table_of(axis, sampling)


def _opencv(axis: Placement, sampling: Sampling, axes: Mapping[str, Placement]) -> Table:
    if all(map(_keeps_size, axes.values())):
        return table_of(_as_if_sized(axis), sampling)
    indices, start, scale = np.arange(axis.drawn), float(axis.start), float(axis.scale)
    rule = sampling.coordinates, sampling.rounding
    if sampling.mode == "nearest" and rule == _ASYMMETRIC:
        return picking(np.floor(start + indices * (1 / scale)), axis.length)
    if sampling.mode == "nearest" and rule == _CENTRED:
        return _by_running_sum(axis, start, float(axis.extent) / axis.drawn)
    if sampling.mode == "area" and any(other.scale > 1 for other in axes.values()):
        # Two taps on every axis, which is coverage only along those that grow.
        lows = np.floor(start + indices * (1 / scale))
        share = np.maximum(indices + 1 - (lows + 1 - start) * scale, 0) % 1
        weights = np.stack([1 - share, share], 1)
        first = lows.astype(np.int64)
        return weighing(lambda part: (first[part], weights[part]), axis.drawn, axis.length, 2, excludes_outside=False)
    return table_of(axis, sampling)


def _pillow(axis: Placement, sampling: Sampling, axes: Mapping[str, Placement]) -> Table:
    start, stop = np.float32(float(axis.start)), np.float32(float(axis.start + axis.drawn / axis.scale))
    step = float(stop - start) / axis.drawn
    if sampling.mode == "nearest" and (sampling.coordinates, sampling.rounding) == _CENTRED:
        return _by_running_sum(axis, float(start), step)
    if sampling.mode == "area":  # the pixels whose centres lie in the box
        stretch = max(step, 1)

        def bounds(indices: Array) -> tuple[Array, Array]:
            centres = float(start) + (indices + 0.5) * step
            lows, highs = (np.floor(centres + side * stretch + 0.5) for side in (-0.5, 0.5))

            def first_past(edge: float, near: Array) -> Array:
                """Pillow tests every pixel, but its rounding can only decide for those next to an end of the box."""
                places = (near[:, None] + np.arange(4) - centres[:, None] + 0.5) * (1 / stretch)
                first: Array = near + (places <= edge).sum(1)
                return first

            return first_past(-0.5, lows), np.minimum(first_past(0.5, lows + max(int(stretch) - 2, 0)), highs)

        return _boxes(axis, bounds)
    return table_of(axis, sampling)


def _onnx_nearest(axis: Placement, sampling: Sampling) -> Table:
    """ONNX Runtime's float32 arithmetic, in which 3 / float32(1 / 3) is 9 and not a little less.

    Between two sizes the exact pixel is known. It stands, unless torch's arithmetic errs in the same way.
    """
    rule = sampling.coordinates, sampling.rounding
    half = np.float32(0.5 if sampling.coordinates == "half_pixel" else 0)
    places = (np.arange(axis.drawn, dtype=np.float32) + half) / np.float32(float(axis.scale)) - half
    shift = 0.5 + _NEAR_TIE if sampling.rounding.startswith("round") else 0
    rounds_down = sampling.rounding in ("floor", "round_prefer_ceil")
    wide = places.astype(np.float64)
    table = picking(np.floor(wide + shift) if rounds_down else np.ceil(wide - shift), axis.length)
    if axis != _as_if_sized(axis):
        return table
    exact = table_of(axis, sampling)
    if rule not in (_ASYMMETRIC, _CENTRED):
        return exact
    agree = table.first == _torch_nearest(axis, is_centred=rule == _CENTRED).first
    return picking(np.where(agree, table.first, exact.first), axis.length)


def _onnx(axis: Placement, sampling: Sampling, axes: Mapping[str, Placement]) -> Table:
    is_plain = _is_whole(axis) and not axis.line and max(axis.length, axis.drawn) < _FLOAT32_HALVES
    if sampling.mode == "nearest" and sampling.coordinates in ("asymmetric", "half_pixel") and is_plain:
        return _onnx_nearest(axis, sampling)
    if sampling.coordinates == "align_corners":  # with the rounded length, though a scale still stretches the filter
        axis = axis._replace(line=sample_line(_as_if_sized(axis), sampling.coordinates))
    return table_of(axis, sampling)


def check_like(sampling: Sampling, rank: int) -> None:
    if sampling.like in ("opencv", "pillow") and rank == 3:
        raise ValueError(f"like={sampling.like!r} cannot be honoured for a volume; use like='torch' or 'onnx', or none")


def table_like(axis: Placement, sampling: Sampling, axes: Mapping[str, Placement]) -> Table:
    """The table of one of `axes`."""
    if axis.cut:
        whole = table_like(axis.uncropped(), sampling, {name: other.uncropped() for name, other in axes.items()})
        rows = slice(axis.cut[0], axis.cut[0] + axis.drawn)
        return Table(whole.first[rows], whole.weights[rows], whole.length)
    library = {"torch": _torch, "opencv": _opencv, "pillow": _pillow, "onnx": _onnx}.get(sampling.like or "")
    return library(axis, sampling, axes) if library else table_of(axis, sampling)
