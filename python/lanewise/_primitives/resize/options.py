"""The options of `resize` and its relatives, in the order in which a call holds them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lanewise._core.layout import Layout
from lanewise._core.limits import MAX_RESIZE_TABLE
from lanewise._primitives.resize.geometry import (
    Framing,
    Placement,
    cropped_as_tensorflow,
    parse_axes,
    parse_framing,
    parse_pairs,
)
from lanewise._primitives.resize.like import check_like
from lanewise._primitives.resize.sampling import Sampling, parse_sampling
from lanewise._primitives.resize.tables import rows_in_reach, tap_count


class Options(NamedTuple):
    """Pickles of graphs hold them by position. So a new one goes last, with the default that older pickles meant."""

    layout: Any
    out_layout: Any
    channels: Any
    size: Any
    scale: Any
    roi: Any
    fit: Any
    crop: Any  # ONNX's tf_crop_and_resize
    mode: Any
    like: Any
    coordinates: Any
    rounding: Any
    antialias: Any
    exclude_outside: Any
    cubic_a: Any
    lanczos_a: Any
    align: Any = "center"
    crop_fraction: Any = None
    encoding: Any = None

    def sampling(self) -> Sampling:
        filters = self.antialias, self.exclude_outside, self.cubic_a, self.lanczos_a
        return parse_sampling(self.mode, self.like, self.coordinates, self.rounding, *filters)

    def framing(self) -> Framing:
        return parse_framing(self.fit, self.align, self.crop_fraction)

    def axes(self, layout: Layout, sizes: Mapping[str, int], argument: str, sampling: Sampling) -> dict[str, Placement]:
        """`argument` is what gave the source's sizes: x, or an adjoint's input_shape."""
        lengths = {name: sizes[name] for name in layout.spatial}
        axes = parse_axes(lengths, argument, self.size, self.scale, self.roi, self.framing(), sampling.like)
        if self.crop is not None:
            boxes = parse_pairs(self.crop, layout.spatial)
            axes = {name: cropped_as_tensorflow(axes[name], *box) for name, box in zip(axes, boxes, strict=True)}
        _check_tables(axes, sampling, is_backward=argument == "input_shape")
        return axes


def _check_tables(axes: Mapping[str, Placement], sampling: Sampling, *, is_backward: bool) -> None:
    check_like(sampling, len(axes))
    for name, cropped in axes.items():
        axis = cropped.uncropped()
        has_own_spacing = sampling.like and sampling.coordinates == "align_corners"
        rows = axis.drawn if has_own_spacing else len(rows_in_reach(axis, sampling))
        entries = max(rows * tap_count(axis, sampling), axis.length if is_backward else 0)
        if entries > MAX_RESIZE_TABLE:
            raise ValueError(
                f"{'input_shape' if is_backward else 'size'} or scale is too large: resizing axis {name} from "
                f"{axis.length} to {axis.drawn} takes {entries} weights, and the limit is {MAX_RESIZE_TABLE}"
            )
