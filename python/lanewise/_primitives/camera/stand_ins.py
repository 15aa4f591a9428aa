"""What a call is compiled for in place of its image and its boxes or matrices, so that one program serves them all.

Such a program reads the lengths and strides of those arrays at each call. It relies only on their types, on the
channels, and on the strides that are small enough to say how the channels lie.
"""

from collections.abc import Sequence
from typing import Any

from numpy import ndarray

from lanewise._core.layout import Layout, parse_layout
from lanewise._core.limits import MAX_ELEMENTS
from lanewise._core.postop import Op
from lanewise._core.spec import Spec, overlaps_itself, trusted_spec
from lanewise._core.types import Array
from lanewise._dispatch.call import Request
from lanewise._dispatch.problem import StandIns
from lanewise._primitives.camera.images import widest_cell
from lanewise._primitives.camera.items import with_items

LONGEST_SIDE, MOST_CHANNELS = 1 << 14, 1024  # a larger image gets a program of its own, with the scratch that it needs
_ITEMS = 16
_FAR = 1 << 28  # bytes, for a stride that says only where its axis comes in the order


def image_stand_in(array: Any, layout: Layout) -> Any:
    if type(array) is not ndarray or array.ndim != layout.rank or layout.block or layout.spatial != ("h", "w"):
        return array
    sizes = dict(zip(layout.axes, array.shape))
    channels = sizes.get("c", 1)
    if not (1 < sizes["h"] <= LONGEST_SIDE and 1 < sizes["w"] <= LONGEST_SIDE and channels <= MOST_CHANNELS):
        return array
    if sizes.get("n", 1) * channels * LONGEST_SIDE**2 > MAX_ELEMENTS:
        return array
    near = widest_cell(channels) * array.itemsize
    far = sorted({abs(stride) for stride in array.strides})
    strides = [stride if abs(stride) <= near else _FAR * (1 + far.index(abs(stride))) for stride in array.strides]
    sizes["h"] = sizes["w"] = LONGEST_SIDE
    return trusted_spec(list(sizes.values()), array.dtype, strides, array.flags.aligned)


def _plane_stand_in(plane: Array) -> Any:
    """Of a frame. A packed one has two bytes for each pixel."""
    if max(plane.shape) > LONGEST_SIDE or plane.strides[1] != 1:
        return plane
    return trusted_spec((LONGEST_SIDE, 2 * LONGEST_SIDE), plane.dtype)


def _any_spans_items(post_ops: Sequence[Op], rank: int) -> bool:
    return any(
        op._key[1] in ("n", 0, -rank) or (operand.ndim >= rank and len(operand) != 1)
        for op in post_ops
        for operand in op._values
        if type(operand) is ndarray and operand.ndim
    )


def _out_stand_in(out: Array, count: int, rank: int) -> Spec | None:
    """If its items lie one after another."""
    if out.ndim != rank or len(out) != count or abs(out.strides[0]) != max(map(abs, out.strides)):
        return None
    spec = trusted_spec((_ITEMS, *out.shape[1:]), out.dtype, out.strides, out.flags.aligned)
    return None if overlaps_itself(spec) else spec


def item_stand_ins(item_rank: int, request: Request, values: list[Any], out: Array | None) -> StandIns:
    """For a call whose options begin with its layouts, and whose second source has an item on each index."""
    layout_name, out_layout, *_, encoding = request.options
    layout, items, stand_ins = parse_layout(layout_name), values[1], list(values)
    if encoding is None:
        stand_ins[0] = image_stand_in(values[0], layout)
    else:
        for index in (0, *range(2, len(request.sources))):
            stand_ins[index] = _plane_stand_in(values[index])
    result = with_items(layout if out_layout is None else parse_layout(out_layout, "out_layout", spatial=False))
    is_list = type(items) is ndarray and items.ndim == item_rank + 1
    if not is_list or result.axes[0] != "n" or result.block or _any_spans_items(request.post_ops, result.rank):
        return StandIns(stand_ins, out)
    out_stand_in = None if out is None else _out_stand_in(out, len(items), result.rank)
    if out is not None and out_stand_in is None:
        return StandIns(stand_ins, out)
    stand_ins[1] = trusted_spec((_ITEMS, *items.shape[1:]), items.dtype, aligned=items.flags.aligned)
    return StandIns(stand_ins, out_stand_in, len(items))
