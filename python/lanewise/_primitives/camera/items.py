"""What `crop_resize` and `warp` share: a result with an item for each box or matrix, and the check of those."""

from typing import Any

from lanewise._core import c
from lanewise._core.arguments import per_axis
from lanewise._core.layout import Layout, parse_out_layout
from lanewise._core.spec import memory_order
from lanewise._core.tensor import Argument, Region
from lanewise._dispatch.problem import Signature
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.stage import Stage
from lanewise._primitives.camera.canvas import Drawing
from lanewise._primitives.camera.images import Image, parse_side, whole_view
from lanewise._primitives.resize.resampling import describe_fill, resampled_result


def with_items(layout: Layout) -> Layout:
    return layout if "n" in layout.axes else Layout(("n", *layout.axes))


def describe_drawing(
    signature: Signature,
    image: Image,
    name: str,
    size: Any,
    out_layout: Any,
    count: int | None,
    mode: str,
    geometry: Any,
) -> Drawing:
    """`count` is that of the boxes or matrices, if the result has an item for each."""
    height, width = per_axis(size, "size", "hw", parse_side)
    sizes = {**image.sizes, "h": height, "w": width}
    layout = image.layout if out_layout is None else parse_out_layout(out_layout, image.layout)
    order = memory_order(image.planes[0].spec) if out_layout is None and not image.encoding else None
    if count is not None:
        if sizes.get("n", 1) != 1:
            raise ValueError(f"image must be one image, since the result's n axis counts its parts; got {sizes['n']}")
        if order and "n" not in layout.axes:
            order = [0, *(axis + 1 for axis in order)]
        layout, sizes["n"] = with_items(layout), count
    result = resampled_result(signature, name, layout, sizes, order, computes=mode != "nearest")
    fill = describe_fill(signature, sizes.get("c", 1))
    return Drawing(result, layout.axes, image, mode, fill, geometry)


def check_stage(drawing: Drawing, items: Argument, *, are_matrices: bool) -> Stage:
    """It comes first, so that a bad one leaves the result as it was."""
    is_one = are_matrices and len(items.spec.shape) == 2
    is_per_item = drawing.is_per_item and not is_one
    return Stage(
        c.Driver.CHECK_GEOMETRY,
        c.GeometryCheck(items=whole_view(items), are_matrices=are_matrices),
        units=1 if is_one or is_per_item else items.spec.shape[0],
        work=0,
        region=Region((), {}),
        chain=Chain(drawing.result.tensor, Produced(drawing.result.tensor.type)).finish(),
        reads_dims=True,
        is_per_item=is_per_item,
        algorithm="check",
    )
