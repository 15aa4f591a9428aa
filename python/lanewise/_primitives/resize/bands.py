"""What every `lw_resize` has: the rows in a band, the scratch and the place of the result."""

from typing import Any

from lanewise._core.types import ITEMSIZES
from lanewise._lowering import legacy
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.legacy import rounded_up
from lanewise._lowering.stage import Stage, chain_work
from lanewise._native import ffi, lib
from lanewise._primitives.resize.along import Along
from lanewise._primitives.resize.arrangement import Arrangement, count
from lanewise._primitives.resize.endings import (
    Ending,
)
from lanewise._primitives.resize.problem import Resize

# In elements. A few rows of a strip share the first-level cache; so does a band that goes through a tile.
STRIP = 4096
BAND = 4096
LARGEST_TILE = 1 << 16
SLACK = 32  # that a kernel may touch past a row of the scratch
MAX_ROWS: int = lib.LW_RESIZE_MAX_ROWS
_PLANAR_RUN = 256  # pixels of each channel for one run of the chain
_WORK_PER_CYCLE = 16


def tile_elements(plan: Arrangement, usual: int) -> int:
    return min(max(usual, _PLANAR_RUN * plan.pixels.size), LARGEST_TILE) if plan.is_planar else usual


def band_rows(plan: Arrangement, ending: Ending, written: int, buffered: int) -> int:
    """For rows of which this many elements are written, and this many are kept in buffers on the way."""
    rows = LARGEST_TILE // written if ending.outlet == "RESULT" else tile_elements(plan, BAND) // written
    return max(min(rows, tile_elements(plan, BAND) // max(buffered, 1), MAX_ROWS, plan.rows.size), 1)


def resize_stage(
    problem: Resize,
    plan: Arrangement,
    along: Along,
    ending: Ending,
    fields: dict[str, Any],
    cycles: float,
    **buffers: int,
) -> Stage:
    """Adds what every resize has to `fields`. `cycles` is for one plane, and `buffers` are bytes of scratch."""
    target, strips = problem.result.tensor, along.strips
    chain = Chain(target, Produced(ending.type)).finish(() if ending.merge else problem.result.steps)
    tile = (ending.outlet != "RESULT") * fields["band"] * strips.size * plan.pixels.size * ITEMSIZES[ending.type]
    end = 0
    for name, size in (buffers | {"tile_at": tile, "planes_at": tile * plan.is_planar}).items():
        fields[name] = end
        end += rounded_up(size + 4 * SLACK)
    top = plan.outer[0] if plan.outer else plan.rows
    is_joined = plan.strides[plan.rows] == plan.pixels.row * problem.source.itemsize or not plan.is_dense
    fields |= {
        "source": plan.source,
        "joins_rows": is_joined and strips.span >= plan.pixels.row,
        "ending": ending.fields(),
        "outer_count": len(plan.outer),
        "plane_step": plan.axis_fields(top)["step"] * plan.length(top),
        "outer_size": count(plan.outer),
        "result_pitch": target.stride(plan.rows),
        "channel_pitch": target.stride(plan.pixel[0]) if plan.pixel else 0,
    }
    if ending.merge:
        fields["has_relu"] = ending.merge.has_relu
        if addend := ending.merge.addend:
            fields |= {"has_addend": True, "addend": addend.view(plan.region), "addend_pitch": addend.stride(plan.rows)}
    planes = count(plan.planes) * count(plan.outer)
    work = planes * cycles * _WORK_PER_CYCLE + chain_work(chain, plan.region)
    units = planes * len(strips.begins) * plan.rows.size
    algorithm = {"CELLS": "one_pass_channels", "CORNERS": "one_pass_color"}.get(along.method, "separable")
    kernel = list(those_that_hold(outer_axes=plan.outer, staged=fields.get("is_staged")))
    folds = bool(fields.get("affine", {}).get("count"))
    if fields.get("is_nearest"):
        algorithm = "nearest"
        kernel += [along.kernel.lower()] if along.kernel else []
    elif algorithm == "separable":
        blends = ffi.typeof("enum lw_blend_id").elements
        if fields["along"]["comes_last"] and "taps" in fields["rows"]:
            kernel += ["vertical " + blends[fields["rows_kernel"]].removeprefix("LW_BLEND_").lower()]
        if along.method != "NOTHING":
            kernel += ["horizontal " + (along.kernel.removeprefix("FILTER_").lower() or "blend")]
        kernel += ["ring"] if fields["ring"]["size"] else []
        kernel += [
            "last "
            + (
                blends[fields["affine"]["ending"]["kernel"]].removeprefix("LW_BLEND_") if folds else ending.kernel
            ).lower()
        ]
    else:
        kernel += [f"to {target.type if folds else ending.type}"]
    kernel += ["planes"] if plan.is_planar else []
    codes = {step["code"] for step in fields.get("affine", {}).get("steps", ())}
    epilogue = those_that_hold(
        scale=codes & {lib.LW_OP_MUL, lib.LW_OP_DIV},
        bias=folds and codes & {lib.LW_OP_ADD, lib.LW_OP_SUB},
        addend=ending.merge and ending.merge.addend,
        clamp=ending.merge and ending.merge.has_relu,
    )
    return legacy.Stage(
        "RESIZE",
        "lw_resize",
        fields,
        units,
        work,
        plan.region,
        chain,
        end,
        0,
        algorithm,
        tuple(kernel),
        epilogue,
        folds,
    )
