"""Chooses the way of making the picture, and fills in `lw_resize` for those that go through rows of scratch."""

import math
from typing import Any

import numpy as np

from lanewise._core.tensor import Dim
from lanewise._core.types import CODES, CONVERTED, ITEMSIZES
from lanewise._lowering.legacy import rounded_up
from lanewise._lowering.stage import Stage
from lanewise._native import lib
from lanewise._primitives.resize.along import nearest_pass, unchanged
from lanewise._primitives.resize.arrangement import SMALL_PIXEL, Arrangement
from lanewise._primitives.resize.bands import (
    BAND,
    LARGEST_TILE,
    MAX_ROWS,
    SLACK,
    STRIP,
    band_rows,
    resize_stage,
    tile_elements,
)
from lanewise._primitives.resize.endings import (
    Ending,
    affine_ending,
    affine_fields,
    blend_ending,
    blend_name,
    merge_of,
    outlet,
)
from lanewise._primitives.resize.one_pass import cells_stage, corners_stage
from lanewise._primitives.resize.passes import BLENDED_TYPES, BYTES, choose_passes
from lanewise._primitives.resize.problem import Resize, may_use_fixed_point
from lanewise._primitives.resize.tables import Table
from lanewise._primitives.resize.weights import HIGH_BITS, fixed_point, sparse_taps

_INTEGER_TOLERANCE, _FLOAT_TOLERANCE = 0.33, 0.09  # levels that fixed point may add before the last blend


def moved_type(problem: Resize) -> str:
    """What the source is read as where its values are only moved."""
    source, result = problem.source, problem.result
    return source.type if source.type not in CONVERTED else "float32" if result.steps else result.tensor.type


def _nearest_stage(problem: Resize, plan: Arrangement, tier: str) -> Stage:
    source, result, table, type_ = problem.source, problem.result, plan.column_table, moved_type(problem)
    is_dense = plan.is_dense and type_ == source.type
    ending = Ending("", type_, outlet(plan, result.tensor, is_final=not result.steps and type_ == result.tensor.type))
    elements = LARGEST_TILE if ending.outlet == "RESULT" and is_dense else tile_elements(plan, BAND)
    if table:
        along = nearest_pass(table, plan.pixels, elements, tier, ITEMSIZES[type_])
    else:
        along = unchanged(plan.width, plan.pixels, elements)
    span = along.strips.span
    is_staged = not is_dense or span > plan.pixels.row
    band = band_rows(plan, ending, along.strips.size * plan.pixels.size, span * is_staged)

    def axis(dim: Dim) -> dict[str, Any]:
        taps = {"indices": plan.tables[dim.axis].first.astype(np.int32)} if dim.axis in plan.tables else {}
        return plan.axis_fields(dim) | {"taps": taps}

    fields = {
        "is_nearest": True,
        "is_staged": is_staged,
        "row_type": CODES[type_],
        "band": band,
        "outer": [axis(dim) for dim in plan.outer],
        "rows": axis(plan.rows),
        "along": along.fields(),
    }
    cycles = plan.rows.size * plan.width * (plan.pixels.size * ITEMSIZES[type_] / 64 + 0.2)
    return resize_stage(
        problem, plan, along, ending, fields, cycles, staged_at=is_staged * band * span * ITEMSIZES[type_]
    )


def _ring(table: Table, taps: dict[str, Any], band: int) -> tuple[dict[str, Any], int]:
    """`lw_resize_ring` without its pitch, and the longest band up to `band` that it can serve. Renumbers `taps`."""
    rows, places = np.unique(taps["indices"], return_inverse=True)
    lows, highs = np.searchsorted(rows, table.first), np.searchsorted(rows, table.first + table.taps)
    while (size := int((highs[band - 1 :] - lows[: len(lows) - band + 1]).max()) + 1) > MAX_ROWS:
        band //= 2
    taps["indices"] = (places % size).astype(np.int32)
    arrays = {"rows": rows, "lows": lows.astype(np.int32), "highs": highs.astype(np.int32)}
    return {"size": size, "row_count": len(rows), **arrays}, band


def _to_floats(type_: str) -> int:
    return int(getattr(lib, f"LW_BLEND_{blend_name(type_ if type_ in BLENDED_TYPES else 'float32', 'float32')}"))


def _outer_fields(problem: Resize, plan: Arrangement) -> tuple[dict[str, Any], int]:
    """The outer axes, and the scratch for their sums."""
    tables = {dim: plan.tables[dim.axis] for dim in plan.outer}
    fields = {
        "outer": [plan.axis_fields(dim) | {"taps": sparse_taps(table, table.first)} for dim, table in tables.items()],
        "is_dense": plan.is_dense and problem.source.type in BLENDED_TYPES,
        "outer_kernel": _to_floats(problem.source.type),
    }
    chunks = sum(min(table.taps, lib.LW_RESIZE_GROUP) + 2 * table.taps.bit_length() for table in tables.values())
    return fields, chunks * 4 * lib.LW_RESIZE_CHUNK


def _filter_stage(problem: Resize, plan: Arrangement, tier: str) -> Stage:
    result, across = problem.result, plan.tables.get(plan.rows.axis)
    tolerance = _INTEGER_TOLERANCE if result.tensor.type in BYTES and not result.steps else _FLOAT_TOLERANCE
    is_unbuffered = not across and plan.is_dense and not plan.outer and not result.steps and plan.pixels.size > 16
    elements = LARGEST_TILE // 4 if is_unbuffered else tile_elements(plan, STRIP)
    passes = choose_passes(plan, problem.source.type, tier, elements, tolerance if may_use_fixed_point(problem) else 0)
    along, row_type = passes.way.build(), passes.row_type
    strips = along.strips
    ending = blend_ending(result, plan, passes)

    n, span = strips.size * plan.pixels.size, min(strips.span, plan.pixels.row)
    blends_first = bool(across) and passes.along_last
    filters_first = along.method != "NOTHING" and not passes.along_last
    reads_past = strips.span > span and not blends_first
    is_staged = bool(plan.outer) or not plan.is_dense or row_type != problem.source.type or reads_past
    filters_last = passes.along_last and along.method == "FILTER"
    buffered = max(span * (is_staged or blends_first), n * filters_last)
    if filters_first:  # only as many rows as are new in the band
        buffered = int(max(buffered, n) * min(plan.length(plan.rows) / plan.rows.size, 2))
    band = min(max(band_rows(plan, ending, n, buffered), 2 if filters_last or filters_first else 1), plan.rows.size)
    blended_pitch, is_turned = span * 4, along.kernel == "FILTER_TRANSPOSED"
    if is_turned:  # an odd number of cache lines, so that the rows of a band do not meet in one set
        band, blended_pitch = min(lib.LW_TURNED_ROWS, plan.rows.size), rounded_up(2 * strips.span) | 64
    filtered_pitch = rounded_up((n + SLACK // 2) * ITEMSIZES[passes.last_type])
    staged_pitch = span * ITEMSIZES[row_type]

    # Where int16 rows become floats, the weights take away their bits after the point.
    ends_fixed = ending.kernel.startswith("FIXED")
    unit = 1 / (1 << lib.LW_ROW_BITS) if passes.is_fixed and passes.last_type == "int16" and not ends_fixed else 1
    rows, ring = plan.axis_fields(plan.rows), {"size": 0, "pitch": filtered_pitch if filters_first else staged_pitch}
    sums_bytes = passes.is_fixed and blends_first
    bytes_kernel, bits = (
        (lib.LW_BLEND_EVEN_ODD_U8, HIGH_BITS) if is_turned else (lib.LW_BLEND_FIXED_U8_F32, lib.LW_WEIGHT_BITS)
    )
    if across:
        weights = fixed_point(across.weights, bits) if ends_fixed or sums_bytes else across.weights * np.float32(unit)
        rows["taps"] = sparse_taps(across, across.first, weights)
        if filters_first or is_staged:
            kept, band = _ring(across, rows["taps"], band)
            ring |= kept
    counting = np.arange(band + 1, dtype=np.int32)
    ones = np.full(band, 1 << lib.LW_WEIGHT_BITS, np.int16) if ends_fixed else np.full(band, unit, np.float32)

    folding = affine_ending(result, plan, passes) if problem.source.type in BYTES and not problem.is_backward else None
    fields, sums = _outer_fields(problem, plan)
    fields |= {
        "is_staged": is_staged,
        "row_type": CODES[row_type],
        "rows_kernel": bytes_kernel if sums_bytes else _to_floats(row_type),
        "affine": affine_fields(result, plan, folding),
        "band": band,
        "rows": rows,
        "ring": ring,
        "along": {"kernel": _to_floats(row_type), "comes_last": passes.along_last, **along.fields()},
        "identity": {"starts": counting, "indices": counting, "weights": ones},
        "blended_pitch": blended_pitch,
        "filtered_pitch": filtered_pitch,
    }
    overrun = 4 * (strips.span - span)
    buffers = {
        "ring_at": ring["size"] * ring["pitch"],
        "staged_at": is_staged * (ring["size"] * filters_first if across else band) * staged_pitch + overrun,
        "blended_at": blends_first * band * blended_pitch + overrun,
        "filtered_at": filters_last * band * filtered_pitch,
        "sums_at": sums,
    }
    outer_taps = math.prod(plan.tables[dim.axis].taps for dim in plan.outer) * bool(plan.outer)
    cycles = passes.cost + 0.1 * outer_taps * plan.length(plan.rows) * plan.pixels.row
    return resize_stage(problem, plan, along, ending, fields, cycles, **buffers)


def picture_stage(problem: Resize, plan: Arrangement, tier: str) -> Stage:
    if tier == "avx2" and (stage := cells_stage(problem, plan) or corners_stage(problem, plan)):
        return stage
    merges = plan.pixels.size > SMALL_PIXEL and merge_of(problem.result, plan)  # which saves a pass
    if all(table.only_moves for table in plan.tables.values()) and not merges:
        return _nearest_stage(problem, plan, tier)
    return _filter_stage(problem, plan, tier)
