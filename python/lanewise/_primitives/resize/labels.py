"""`resize_argmax`: the call, its checks and its algorithm."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lanewise._core import c
from lanewise._core.integers import ceil_div, round_up
from lanewise._core.layout import Layout, parse_layout, parse_out_layout
from lanewise._core.spec import Spec, memory_order
from lanewise._core.target import Target
from lanewise._core.tensor import Dim, Region, Tensor, View, tensor_of
from lanewise._core.types import integer_range
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Implementation, Primitive, Result, Signature, describe_result
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage
from lanewise._primitives.camera.images import check_limits
from lanewise._primitives.camera.sampler import table_room
from lanewise._primitives.resize.options import Options
from lanewise._primitives.resize.resampling import Resampling, describe_fill
from lanewise._primitives.resize.whole_tables import whole_table

_FLOAT, _WIDE = 4, 8  # bytes
_SHORTEST_STRIP, _LONGEST_STRIP = 64, 512
_ONE_ROW = c.AxisTable(before=0, drawn=1, taps=1, firsts=np.zeros(1, np.int32), weights=np.ones(1, np.float32))


def resize_argmax(
    x: Any,
    size: Any = None,
    *,
    scale: Any = None,
    layout: str,
    out_layout: str | None = None,
    mode: str = "linear",
    roi: Any = None,
    fit: str = "stretch",
    align: str = "center",
    crop_fraction: float | None = None,
    fill: Any = 0,
    like: str | None = None,
    coordinates: str | None = None,
    rounding: str | None = None,
    antialias: bool | None = None,
    exclude_outside: bool | None = None,
    cubic_a: float | None = None,
    lanczos_a: int | None = None,
    channels: int | None = None,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The argmax over the channels of `resize` with these options, without the resized array.

    The result has no c axis. It is uint8 for up to 256 channels, and int64 for more.
    """
    options = (
        *(layout, out_layout, channels, size, scale, roi, fit, None),
        *(mode, like, coordinates, rounding, antialias, exclude_outside, cubic_a, lanczos_a, align, crop_fraction),
    )
    is_stretched = type(fit) is str and fit == "stretch"
    return call(RESIZE_ARGMAX, (x,), options, (), dtype, out, () if is_stretched else (fill,))


@dataclass(eq=False)
class Labels(Resampling):
    result: Result
    source: Tensor
    channels: int
    fill: Tensor | None
    aligned_sources: tuple[Tensor, ...] = ()
    extra_results: tuple[Spec, ...] = ()


def _describe(signature: Signature) -> Labels:
    options, (x,) = Options(*signature.options), signature.sources
    layout, sampling = parse_layout(options.layout), options.sampling()
    sizes = layout.sizes(x.spec.shape, "x", options.channels)
    if not (channels := sizes.get("c")):
        raise ValueError(f"x must have channels to compare, and its layout a c; got shape {x.spec.shape} in '{layout}'")
    axes = options.axes(layout, sizes, "x", sampling)
    check_limits(sizes, "x", x.spec.shape)
    sizes = sizes | {"c": 1} | {name: axis.size for name, axis in axes.items()}
    result_layout = Layout(tuple(axis for axis in layout.axes if axis != "c"))
    in_memory = [layout.axes[index] for index in memory_order(x.spec) if index < len(layout.axes)]
    order: list[int] | None = [result_layout.axes.index(axis) for axis in in_memory if axis != "c"]
    if options.out_layout is not None:
        result_layout, order = parse_out_layout(options.out_layout, layout), None
    default_type = "uint8" if channels <= 256 else "int64"
    result = describe_result(signature, result_layout, sizes, default_type, order, holds_indices=True)
    if channels - 1 > integer_range(result.tensor.type)[1]:
        raise ValueError(f"{result.tensor.type} cannot hold the indices of {channels} channels; pass a wider dtype")
    return Labels(axes, sampling, result, tensor_of(x, layout), channels, describe_fill(signature, channels))


def _lower(problem: Labels, target: Target) -> Iterator[Stage]:
    result, source, channels = problem.result, problem.source, problem.channels
    tables = [whole_table(name, problem.axes, problem.sampling) if name in problem.axes else _ONE_ROW for name in "dhw"]
    region = Region(tuple(Dim(axis, result.sizes.get(axis, 1)) for axis in "ndhw"), {})
    length, width, ring = problem.axes["w"].length, result.sizes["w"], tables[0].taps * tables[1].taps
    cached = max(target.tuning.l1_bytes // (ring * channels * _FLOAT), _SHORTEST_STRIP)
    strip = round_up(ceil_div(width, ceil_div(width, min(cached, _LONGEST_STRIP))), 4 * c.OUTPUT_BLOCK)
    is_wide = result.tensor.type == "int64"
    scratch = ScratchLayout(slack=c.OUTPUT_BLOCK * _FLOAT)
    parameters = c.Labels(
        source=View(source.argument, 0, ((length, source.strides["w"]),)),
        item_stride=source.strides.get("n", 0),
        depth_stride=source.strides.get("d", 0),
        row_stride=source.strides.get("h", 0),
        channels=channels,
        channel_offsets=np.array([source.distance("c", channel) for channel in range(channels)], np.int64),
        labels=np.arange(channels, dtype=np.float32),
        sizes=[dim.size for dim in region.dims[1:]],
        tables=tables,
        fill=problem.fill and problem.fill.view(Region((Dim("c", channels),), {})),
        strip=strip,
        room=table_room(tables[2].taps, strip, scratch, cuts_strips=False),
        staged_at=scratch.reserve((length + tables[2].taps) * _FLOAT),
        ring_at=scratch.reserve(ring * channels * strip * _FLOAT),
        tags_at=scratch.reserve(ring * _WIDE),
        rows_at=scratch.reserve(ring * _WIDE),
        weights_at=scratch.reserve(ring * _FLOAT),
        labels_at=scratch.reserve(strip * _FLOAT),
        wide_at=scratch.reserve(strip * _WIDE if is_wide else 0),
    )
    yield Stage(
        c.Driver.LABELS,
        parameters,
        units=region.size // width,
        work=region.size * channels * (ring + 2),
        region=region,
        chain=Chain(result.tensor, Produced("int64" if is_wide else "float32")).finish(),
        scratch_bytes=scratch.size,
    )


_RING = Implementation("ring", _lower, kernels=(c.SLOTS.camera.argmax,))
RESIZE_ARGMAX = Primitive(resize_argmax, ("x",), _describe, (_RING,), constant_name="fill")
