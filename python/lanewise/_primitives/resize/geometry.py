"""Where the result's pixels lie in the source. It is worked out in exact fractions, so that a tie is a tie."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.arguments import choice, finite, frozen, integer, per_axis, shown
from lanewise._core.limits import MAX_RESIZE_TABLE, MAX_RESIZED_LENGTH

FITS = ("stretch", "pad", "crop")
HALF = Fraction(1, 2)
_LEAST_CROP_FRACTION = 0.001


class Placement(NamedTuple):
    """`extent` pixels from `start` of a source `length` long become `drawn` pixels from `before` of a result."""

    length: int
    start: Fraction
    extent: Fraction
    scale: Fraction
    size: int
    drawn: int
    before: int = 0
    line: tuple[Fraction, Fraction] | None = None  # in place of what `sample_line` would work out
    # If what is drawn is part of a longer picture: its first pixel in that picture, and the picture's length.
    cut: tuple[int, int] | None = None

    def uncropped(self) -> "Placement":
        return self._replace(size=self.cut[1], drawn=self.cut[1], cut=None) if self.cut else self


class Framing(NamedTuple):
    """How a picture is put into a result of another shape."""

    fit: str
    align: str
    crop_fraction: float | None

    def short_side(self, size: int) -> int:
        """The least that an axis is resized to, before `size` pixels of it are cropped."""
        return math.floor(size / (self.crop_fraction or 1))

    def share(self, spare: Fraction) -> Fraction:
        """What goes before the picture, of the room or the source that is left over."""
        return spare / 2 if self.align == "center" else Fraction(0)


def parse_framing(fit: Any, align: Any, crop_fraction: Any) -> Framing:
    fit, align = choice(fit, "fit", FITS), choice(align, "align", ("center", "start"))
    if crop_fraction is None:
        return Framing(fit, align, None)
    if not _LEAST_CROP_FRACTION <= (fraction := finite(crop_fraction, "crop_fraction")) <= 1:
        raise ValueError(f"crop_fraction must be from {_LEAST_CROP_FRACTION} to 1, such as 0.875; got {fraction}")
    if fit != "crop":
        raise ValueError(f"crop_fraction needs fit='crop'; got fit={fit!r}")
    return Framing(fit, align, fraction)


def sample_line(axis: Placement, coordinates: str) -> tuple[Fraction, Fraction]:
    """Pixel i of the picture samples the source at first + i * step, where source pixel j is centred on j."""
    if axis.line:
        return axis.line
    step = 1 / axis.scale
    if coordinates == "align_corners":  # the far corner is that of the scaled length before it is rounded
        reach = axis.extent * axis.scale - 1
        return axis.start, (axis.extent - 1) / reach if axis.drawn > 1 and reach > 0 else Fraction(0)
    if coordinates == "asymmetric" or (coordinates == "pytorch_half_pixel" and axis.drawn == 1):
        return axis.start, step
    if coordinates == "tf_half_pixel_for_nn" and axis.scale != 1:
        return axis.start + step / 2, step
    slack = axis.extent - axis.drawn * step if coordinates == "half_pixel_symmetric" else 0
    return axis.start + (slack + step) / 2 - HALF, step


def _parse_size(value: Any, argument: str) -> int:
    return integer(value, argument, 1, MAX_RESIZE_TABLE)


def _parse_scale(value: Any, argument: str) -> float:
    scale = finite(value, argument)
    if not 1 / MAX_RESIZED_LENGTH <= scale <= MAX_RESIZED_LENGTH:
        raise ValueError(f"{argument} must be positive, and from 2**-31 to 2**31; got {scale}")
    return scale


def parse_pairs(pairs: Any, names: Sequence[str]) -> list[tuple[Fraction, Fraction]]:
    pairs = frozen(pairs)
    if len(names) == 1 and isinstance(pairs, tuple) and len(pairs) == 2 and not isinstance(pairs[0], tuple):
        pairs = (pairs,)
    if not isinstance(pairs, tuple) or [isinstance(p, tuple) and len(p) for p in pairs] != [2] * len(names):
        raise ValueError(f"roi must be one (start, stop) for each of ({', '.join(names)}); got {shown(pairs)}")
    return [(Fraction(finite(start, "roi")), Fraction(finite(stop, "roi"))) for start, stop in pairs]


def _boxes(roi: Any, lengths: Mapping[str, int]) -> list[tuple[Fraction, Fraction]]:
    if roi is None:
        return [(Fraction(0), Fraction(length)) for length in lengths.values()]
    boxes = parse_pairs(roi, list(lengths))
    for (name, length), (start, stop) in zip(lengths.items(), boxes, strict=True):
        if not (start >= 0 and stop <= length and (stop - start) * MAX_RESIZED_LENGTH >= 1):
            raise ValueError(
                f"roi must have 0 <= start < stop <= {length} along {name}; got ({float(start)}, {float(stop)})"
            )
    return boxes


def _sized_by_scale(extent: Fraction, scale: float, like: str | None) -> tuple[int, Fraction | None]:
    """The length that a scale gives, and the scale that then sets the coordinates, if any does."""
    product = float(extent) * scale
    if like == "onnx":
        return int(np.float32(float(extent)) * np.float32(scale)), Fraction(float(np.float32(scale)))
    if like == "pillow":  # as ImageOps.scale
        return round(product), None
    if like:
        return round(product) if like == "opencv" else math.floor(product), Fraction(scale)
    if math.isclose(product, round(product), rel_tol=1e-7):
        return round(product), None
    return math.floor(extent * Fraction(scale)), Fraction(scale)


def _cropped_by_fraction(axes: list[Placement], framing: Framing) -> list[Placement]:
    """As timm and torchvision evaluate: resized to whole lengths, of which whole pixels are then cropped."""
    lead = max(axes, key=lambda axis: framing.short_side(axis.size) / axis.extent)
    lengths = [int(float(framing.short_side(lead.size) * axis.extent / lead.extent)) for axis in axes]
    return [
        axis._replace(scale=length / axis.extent, cut=(round(framing.share(Fraction(length - axis.size))), length))
        for axis, length in zip(axes, lengths, strict=True)
    ]


def _fitted(axes: list[Placement], framing: Framing) -> list[Placement]:
    if framing.fit == "pad":
        ratio = min(axis.scale for axis in axes)
        lengths = [max(1, round(axis.extent * ratio)) for axis in axes]
        return [
            a._replace(drawn=drawn, before=int(framing.share(Fraction(a.size - drawn))), scale=drawn / a.extent)
            for a, drawn in zip(axes, lengths, strict=True)
        ]
    if framing.crop_fraction:
        return _cropped_by_fraction(axes, framing)
    if framing.fit == "crop":
        ratio = max(axis.scale for axis in axes)
        return [
            a._replace(start=a.start + framing.share(a.extent - a.size / ratio), extent=a.size / ratio, scale=ratio)
            for a in axes
        ]
    return axes


def parse_axes(
    lengths: Mapping[str, int],
    argument: str,
    size: Any,
    scale: Any,
    roi: Any,
    framing: Framing,
    like: str | None = None,
) -> dict[str, Placement]:
    """`lengths` are the source's, in d, h, w order; `argument` is what gave them."""
    names = list(lengths)
    for name, length in lengths.items():
        if not 1 <= length <= MAX_RESIZED_LENGTH:
            raise ValueError(f"axis {name} of {argument} must be from 1 to {MAX_RESIZED_LENGTH} long; got {length}")
    if size is None and scale is None:
        raise ValueError("resize needs size or scale; got neither")
    if framing.fit != "stretch" and (size is None or scale is not None):
        raise ValueError(f"fit={framing.fit!r} needs size, and works out the scale itself; got scale={shown(scale)}")
    sizes = (None,) * len(names) if size is None else per_axis(size, "size", names, _parse_size)
    scales = (None,) * len(names) if scale is None else per_axis(scale, "scale", names, _parse_scale)

    axes = []
    for name, (start, stop), count, factor in zip(names, _boxes(roi, lengths), sizes, scales, strict=True):
        extent, drawn, ratio = stop - start, count or 0, None
        if factor:
            scaled, ratio = _sized_by_scale(extent, factor, like)
            if count and count != scaled:
                ratio = ratio or Fraction(factor)
            drawn = count or scaled
        if not 1 <= drawn <= MAX_RESIZE_TABLE:
            raise ValueError(
                f"scale must make axis {name} from 1 to {MAX_RESIZE_TABLE} long; {factor} times {float(extent):g} "
                f"gives {drawn}"
            )
        axes.append(Placement(lengths[name], start, extent, ratio or drawn / extent, drawn, drawn))
    return dict(zip(names, _fitted(axes, framing), strict=True))


def cropped_as_tensorflow(axis: Placement, start: Fraction, stop: Fraction) -> Placement:
    """ONNX's tf_crop_and_resize: 0 and 1 are the first and last pixels' centres, and nothing is drawn beyond them."""
    last = axis.length - 1
    if axis.size > 1:
        first, step = start * last, (stop - start) * last / (axis.size - 1)
    else:
        first, step = (start + stop) / 2 * last, Fraction(0)
    if step:
        low, high = sorted((-first / step, (last - first) / step))
        before, end = (min(max(i, 0), axis.size) for i in (math.ceil(low), math.floor(high) + 1))
    else:
        before, end = 0, axis.size if 0 <= first <= last else 0
    line = first + before * step, step if end - before > 1 else Fraction(0)
    return axis._replace(before=before, drawn=end - before, line=line)
