"""Fills in `lw_resize`: bands, the ring and the scratch, for each way of making the picture."""

import math
from typing import Any

import numpy as np

from lanewise._lowering.binding import rounded_up
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.program import Stage, chain_work
from lanewise._lowering.tensor import Dim
from lanewise._native import lib
from lanewise._primitives.resize.along import Along, blended, corner_pass, nearest_pass, unchanged
from lanewise._primitives.resize.arrangement import SMALL_PIXEL, Arrangement, count
from lanewise._primitives.resize.endings import (
    Ending,
    affine_ending,
    affine_fields,
    blend_ending,
    blend_name,
    cells_ending,
    corner_endings,
    merge_of,
    outlet,
)
from lanewise._primitives.resize.passes import BLENDED_TYPES, BYTES, choose_passes
from lanewise._primitives.resize.problem import Resize
from lanewise._primitives.resize.tables import Table
from lanewise._primitives.resize.weights import HIGH_BITS, fixed_point, sparse_taps
from lanewise._types import CODES, CONVERTED, ITEMSIZES

# In elements. A few rows of a strip share the first-level cache; so does a band that goes through a tile.
_STRIP = 4096
_BAND = 4096
_LARGEST_TILE = 1 << 16
_PLANAR_RUN = 256  # pixels of each channel for one run of the chain
_LEAST_CELL = 9  # elements in a pixel; up to one vector, a filter along the row is faster
_LARGE_CELL = 32  # below it, rows that are reused many times are better kept in the ring
_SLACK = 32  # that a kernel may touch past a row of the scratch

_WORK_PER_CYCLE = 16
_MAX_ROWS: int = lib.LW_RESIZE_MAX_ROWS
_INTEGER_TOLERANCE, _FLOAT_TOLERANCE = 0.35, 0.09  # levels that fixed point may add before the last blend


def _tile_elements(plan: Arrangement, usual: int) -> int:
    return min(max(usual, _PLANAR_RUN * plan.pixels.size), _LARGEST_TILE) if plan.is_planar else usual


def _band(plan: Arrangement, ending: Ending, written: int, buffered: int) -> int:
    """For rows of which this many elements are written, and this many are kept in buffers on the way."""
    rows = _LARGEST_TILE // written if ending.outlet == "RESULT" else _tile_elements(plan, _BAND) // written
    return max(min(rows, _tile_elements(plan, _BAND) // max(buffered, 1), _MAX_ROWS, plan.rows.size), 1)


def _stage(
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
        end += rounded_up(size + 4 * _SLACK)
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
    return Stage("RESIZE", "lw_resize", fields, units, work, plan.region, chain, end)


def _nearest_stage(problem: Resize, plan: Arrangement, tier: str) -> Stage:
    source, result, table = problem.source, problem.result, plan.column_table
    type_ = source.type if source.type not in CONVERTED else "float32" if result.steps else result.tensor.type
    is_dense = plan.is_dense and type_ == source.type
    ending = Ending("", type_, outlet(plan, result.tensor, is_final=not result.steps and type_ == result.tensor.type))
    elements = _LARGEST_TILE if ending.outlet == "RESULT" and is_dense else _tile_elements(plan, _BAND)
    if table:
        along = nearest_pass(table, plan.pixels, elements, tier, ITEMSIZES[type_])
    else:
        along = unchanged(plan.width, plan.pixels, elements)
    span = along.strips.span
    is_staged = not is_dense or span > plan.pixels.row
    band = _band(plan, ending, along.strips.size * plan.pixels.size, span * is_staged)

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
    return _stage(problem, plan, along, ending, fields, cycles, staged_at=is_staged * band * span * ITEMSIZES[type_])


def _cells_stage(problem: Resize, plan: Arrangement) -> Stage | None:
    """Large pixels with up to two taps each way need no buffer. Nearest gains only where that lets it merge."""
    across, table = plan.tables.get(plan.rows.axis), plan.column_table
    ending = cells_ending(problem.result, plan, problem.source.type)
    if not (ending and across and table and plan.is_dense and plan.pixels.size >= _LEAST_CELL) or plan.outer:
        return None
    if any(t.taps > 2 or not t.weights.any(1).all() for t in (across, table)) or (
        table.only_moves and not ending.merge
    ):
        return None
    if plan.pixels.size < _LARGE_CELL and plan.rows.size > 4 * across.length:
        return None
    if ending.type in BYTES:
        fills_vectors = plan.pixels.size % 32 == 0 or plan.pixels.size > 64
        if not fills_vectors or problem.is_backward or min(across.weights.min(), table.weights.min()) < 0:
            return None
    elements = _LARGEST_TILE if ending.outlet == "RESULT" else _tile_elements(plan, _BAND)
    along = blended(table, plan.pixels, elements, "CELLS")
    fields = {
        "row_type": CODES[ending.type],
        "band": _MAX_ROWS
        if ending.outlet == "RESULT"
        else _band(plan, ending, along.strips.size * plan.pixels.size, 0),
        "rows": plan.axis_fields(plan.rows) | {"taps": sparse_taps(across, across.first)},
        "along": along.fields(),
    }
    return _stage(problem, plan, along, ending, fields, plan.rows.size * plan.width * (6 + plan.pixels.size / 5))


def _corners_stage(problem: Resize, plan: Arrangement) -> Stage | None:
    """A linear resize of colour pixels in one pass, where it ends in planes or has few rows to reuse."""
    across, table, pixels = plan.tables.get(plan.rows.axis), plan.column_table, plan.pixels
    if problem.source.type != "uint8" or problem.is_backward or not (across and table and plan.is_dense) or plan.outer:
        return None
    if not (3 <= pixels.size <= pixels.step <= 4 and pixels.row >= 16) or max(across.taps, table.taps) != 2:
        return None
    rows_read = min(np.count_nonzero(across.weights), np.ptp(across.first) + 2)
    endings = corner_endings(problem.result, plan)
    if not endings or min(across.weights.min(), table.weights.min()) < 0:
        return None
    if not plan.is_planar and rows_read < 1.6 * plan.rows.size:
        return None
    ending, folding = endings
    along = corner_pass(table.widened(2), pixels, _STRIP)
    weights = np.minimum(np.rint(across.weights * (1 << HIGH_BITS)), (1 << HIGH_BITS) - 1).astype(np.int16)
    fields = {
        "affine": affine_fields(problem.result, plan, folding),
        "band": _band(plan, ending, along.strips.size * pixels.size, 0),
        "rows": plan.axis_fields(plan.rows) | {"taps": sparse_taps(across, across.first, weights)},
        "along": along.fields(),
    }
    return _stage(problem, plan, along, ending, fields, plan.rows.size * plan.width * 2.2)


def _ring(table: Table, taps: dict[str, Any], band: int) -> tuple[dict[str, Any], int]:
    """`lw_resize_ring` without its pitch, and the longest band up to `band` that it can serve. Renumbers `taps`."""
    rows, places = np.unique(taps["indices"], return_inverse=True)
    lows, highs = np.searchsorted(rows, table.first), np.searchsorted(rows, table.first + table.taps)
    while (size := int((highs[band - 1 :] - lows[: len(lows) - band + 1]).max()) + 1) > _MAX_ROWS:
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
    elements = _LARGEST_TILE // 4 if is_unbuffered else _tile_elements(plan, _STRIP)
    passes = choose_passes(plan, problem.source.type, tier, elements, tolerance * (not problem.is_backward))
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
    band = min(max(_band(plan, ending, n, buffered), 2 if filters_last or filters_first else 1), plan.rows.size)
    blended_pitch, is_turned = span * 4, along.kernel == "FILTER_TURNED"
    if is_turned:  # an odd number of cache lines, so that the rows of a band do not meet in one set
        band, blended_pitch = min(lib.LW_TURNED_ROWS, plan.rows.size), rounded_up(2 * strips.span) | 64
    filtered_pitch = rounded_up((n + _SLACK // 2) * ITEMSIZES[passes.last_type])
    staged_pitch = span * ITEMSIZES[row_type]

    # Where int16 rows become floats, the weights take away their bits after the point.
    ends_fixed = ending.kernel.startswith("FIXED")
    unit = 1 / (1 << lib.LW_ROW_BITS) if passes.is_fixed and passes.last_type == "int16" and not ends_fixed else 1
    rows, ring = plan.axis_fields(plan.rows), {"size": 0, "pitch": filtered_pitch if filters_first else staged_pitch}
    sums_bytes = passes.is_fixed and blends_first
    bytes_kernel, bits = (
        (lib.LW_BLEND_DEALT_U8, HIGH_BITS) if is_turned else (lib.LW_BLEND_FIXED_U8_F32, lib.LW_WEIGHT_BITS)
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
    return _stage(problem, plan, along, ending, fields, cycles, **buffers)


def picture_stage(problem: Resize, plan: Arrangement, tier: str) -> Stage:
    if tier == "avx2" and (stage := _cells_stage(problem, plan) or _corners_stage(problem, plan)):
        return stage
    merges = plan.pixels.size > SMALL_PIXEL and merge_of(problem.result, plan)  # which saves a pass
    if all(table.only_moves for table in plan.tables.values()) and not merges:
        return _nearest_stage(problem, plan, tier)
    return _filter_stage(problem, plan, tier)
