"""The implementations of resizing: from tables to the stages of csrc/interface/resize.h."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lanewise._dispatch.problem import ALL_TIERS, Implementation, Result
from lanewise._lowering.binding import SUFFIXES, rounded_up
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.program import Stage, chain_stage, chain_work
from lanewise._lowering.tensor import Region, Tensor, in_memory_order, regions
from lanewise._native import lib
from lanewise._primitives.resize.along import Along, fixed_point, nearest_pass, sparse_taps, unchanged
from lanewise._primitives.resize.arrangement import SMALL_PIXEL, Arrangement, arrange, count
from lanewise._primitives.resize.passes import BLENDED_TYPES, BYTES, Passes, choose_passes, ends_in_fixed_point
from lanewise._primitives.resize.problem import Resize
from lanewise._primitives.resize.tables import Table
from lanewise._types import CODES, CONVERTED, ITEMSIZES

_STRIP = 2048  # elements; a few rows of it share the first-level cache
_BAND = 4096
_LARGEST_TILE = 1 << 16
_PLANAR_RUN = 256  # pixels of each channel for one run of the chain
_SLACK = 32  # elements that a kernel may touch past a row of the scratch
_STREAMED_BYTES = 16 << 20
_WORK_PER_CYCLE = 16
_MAX_ROWS = lib.LW_RESIZE_MAX_ROWS


class _Merge(NamedTuple):
    """Post-ops that the last blend can do itself."""

    addend: Tensor | None
    has_relu: bool


def _merge_of(result: Result) -> _Merge | None:
    names = [step.name for step in result.steps]
    if names not in (["add"], ["add", "relu"], ["relu"]) or result.tensor.type not in ("float32", "float16"):
        return None
    addend = result.operands[0] if result.operands else None
    return None if addend and addend.type != result.tensor.type else _Merge(addend, "relu" in names)


def _blend_id(from_type: str, to_type: str) -> int | None:
    return getattr(lib, f"LW_BLEND_{SUFFIXES[from_type]}_{SUFFIXES[to_type]}", None)


def _tile_elements(plan: Arrangement, usual: int) -> int:
    return min(max(usual, _PLANAR_RUN * plan.pixels.size), _LARGEST_TILE) if plan.is_planar else usual


def _is_direct(plan: Arrangement, *tensors: Tensor | None) -> bool:
    return not plan.is_planar and all(plan.has_dense_rows(tensor) for tensor in tensors if tensor)


def _stage(
    problem: Resize,
    plan: Arrangement,
    along: Along,
    produced: str,
    fields: dict[str, Any],
    buffers: dict[str, int],
    cycles: float,
) -> Stage:
    """Adds what every resize has to `fields`. `buffers` are bytes of scratch, and `cycles` is for one plane."""
    target, strips = problem.result.tensor, along.strips
    chain = Chain(target, Produced(produced)).finish(() if fields["is_direct"] else problem.result.steps)
    tile = 0 if fields["is_direct"] else fields["band"] * strips.size * plan.pixels.size * ITEMSIZES[produced]
    end = 0
    for name, size in (buffers | {"tile_at": tile, "planes_at": tile * plan.is_planar}).items():
        fields[name] = end
        end += rounded_up(size + 4 * _SLACK)
    top = plan.outer[0] if plan.outer else plan.rows
    is_joined = plan.strides[plan.rows] == plan.pixels.row * problem.source.itemsize or not plan.is_dense
    fields |= {
        "source": plan.source,
        "joins_rows": is_joined and strips.span >= plan.pixels.row,
        "is_planar": plan.is_planar,
        "outer_count": len(plan.outer),
        "plane_step": plan.axis_fields(top)["step"] * plan.length(top),
        "outer_size": count(plan.outer),
        "result_pitch": target.stride(plan.rows),
    }
    planes = count(plan.planes) * count(plan.outer)
    work = planes * cycles * _WORK_PER_CYCLE + chain_work(chain, plan.region)
    return Stage(
        "RESIZE", "lw_resize", fields, planes * len(strips.begins) * plan.rows.size, work, plan.region, chain, end
    )


def _nearest_stage(problem: Resize, plan: Arrangement, tier: str) -> Stage:
    source, result, table = problem.source, problem.result, plan.column_table
    type_ = source.type if source.type not in CONVERTED else "float32" if result.steps else result.tensor.type
    is_dense = plan.is_dense and type_ == source.type
    is_direct = not result.steps and type_ == result.tensor.type and _is_direct(plan, result.tensor)
    elements = _LARGEST_TILE if is_direct and is_dense else _tile_elements(plan, _BAND)
    if table:
        along = nearest_pass(table, plan.pixels, elements, tier, ITEMSIZES[type_])
    else:
        along = unchanged(plan.width, plan.pixels, elements)
    span = along.strips.span
    is_staged = not is_dense or span > plan.pixels.row
    band = min(max(elements // max(along.strips.size * plan.pixels.size, span * is_staged), 1), _MAX_ROWS)

    def axis(dim: Any) -> dict[str, Any]:
        taps = {"indices": plan.tables[dim.axis].first.astype(np.int32)} if dim.axis in plan.tables else {}
        return plan.axis_fields(dim) | {"taps": taps}

    fields = {
        "is_nearest": True,
        "is_staged": is_staged,
        "is_direct": is_direct,
        "row_type": CODES[type_],
        "band": band,
        "outer": [axis(dim) for dim in plan.outer],
        "rows": axis(plan.rows),
        "along": along.fields(),
    }
    cycles = plan.rows.size * plan.width * (plan.pixels.size * ITEMSIZES[type_] / 16 + 0.2)
    return _stage(
        problem, plan, along, type_, fields, {"staged_at": is_staged * band * span * ITEMSIZES[type_]}, cycles
    )


def _ring(table: Table, taps: dict[str, Any], band: int) -> tuple[dict[str, Any], int]:
    """`lw_resize_ring` without its pitch, and the longest band up to `band` that it can serve. Renumbers `taps`."""
    rows, places = np.unique(taps["indices"], return_inverse=True)
    lows, highs = np.searchsorted(rows, table.first), np.searchsorted(rows, table.first + table.taps)
    while (size := int((highs[band - 1 :] - lows[: len(lows) - band + 1]).max()) + 1) > _MAX_ROWS:
        band //= 2
    taps["indices"] = (places % size).astype(np.int32)
    arrays = {"rows": rows, "lows": lows.astype(np.int32), "highs": highs.astype(np.int32)}
    return {"size": size, "row_count": len(rows), **arrays}, band


class _Ending(NamedTuple):
    kernel: int
    produced: str
    is_direct: bool
    is_fixed: bool = False
    merge: _Merge | None = None


def _ending(result: Result, plan: Arrangement, passes: Passes, reads: str) -> _Ending:
    """The last blend writes the result's type, and in place, wherever it can."""
    target, merge = result.tensor, _merge_of(result)
    if merge and reads == "float32" and _is_direct(plan, target, merge.addend):
        return _Ending(getattr(lib, f"LW_BLEND_MERGE_{SUFFIXES[target.type]}"), target.type, True, merge=merge)
    is_direct, kernel = _is_direct(plan, target), _blend_id(reads, target.type)
    if not result.steps and target.type in BYTES and ends_in_fixed_point(plan, passes):
        return _Ending(getattr(lib, f"LW_BLEND_FIXED_I16_{SUFFIXES[target.type]}"), target.type, is_direct, True)
    if result.steps or kernel is None:
        return _Ending(_blend_id(reads, "float32") or 0, "float32", False)
    if kernel == lib.LW_BLEND_F32_F32 and is_direct and plan.region.size * 4 >= _STREAMED_BYTES:
        kernel = lib.LW_BLEND_STREAM_F32
    return _Ending(kernel, target.type, is_direct)


def _outer_fields(problem: Resize, plan: Arrangement) -> tuple[dict[str, Any], int]:
    """The outer axes, and the scratch for their sums."""
    tables, type_ = [plan.tables[dim.axis] for dim in plan.outer], problem.source.type
    fields = {
        "outer": [
            plan.axis_fields(d) | {"taps": sparse_taps(t, t.first)} for d, t in zip(plan.outer, tables, strict=True)
        ],
        "is_dense": plan.is_dense and type_ in BLENDED_TYPES,
        "outer_kernel": _blend_id(type_ if type_ in BLENDED_TYPES else "float32", "float32"),
    }
    chunks = sum(min(table.taps, lib.LW_RESIZE_GROUP) + 2 * table.taps.bit_length() for table in tables)
    return fields, chunks * 4 * lib.LW_RESIZE_CHUNK


def _filter_stage(problem: Resize, plan: Arrangement, tier: str) -> Stage:
    result, across = problem.result, plan.tables.get(plan.rows.axis)
    tolerance = 0 if problem.is_backward else 0.2 if result.tensor.type in BYTES and not result.steps else 0.09
    passes = choose_passes(plan, problem.source.type, tier, _tile_elements(plan, _STRIP), tolerance)
    along, row_type, strips = passes.along, passes.row_type, passes.along.strips
    reads = row_type if along.method == "BLEND" and not across else passes.last_type
    ending = _ending(result, plan, passes, reads)

    n, span = strips.size * plan.pixels.size, min(strips.span, plan.pixels.row)
    reads_past = strips.span > span and not (across and passes.along_last)
    is_staged = bool(plan.outer) or not plan.is_dense or row_type != problem.source.type or reads_past
    filters_first = along.method != "NOTHING" and not passes.along_last
    longest = n if filters_first and not is_staged else max(n, span)
    band = min(max(_tile_elements(plan, _BAND) // longest, 1 + passes.along_last), _MAX_ROWS, plan.rows.size)
    filtered_pitch = rounded_up((n + _SLACK // 2) * ITEMSIZES[passes.last_type])
    staged_pitch = span * ITEMSIZES[row_type]

    # int16 rows are scaled by their bits after the point.
    unit = 1 / (1 << lib.LW_ROW_BITS) if passes.is_fixed and reads == "int16" and not ending.is_fixed else 1
    rows, ring = plan.axis_fields(plan.rows), {"size": 0, "pitch": filtered_pitch if filters_first else staged_pitch}
    sums_bytes = passes.is_fixed and passes.along_last
    if across:
        weights = fixed_point(across.weights) if ending.is_fixed or sums_bytes else across.weights * np.float32(unit)
        rows["taps"] = sparse_taps(across, across.first, weights)
        if filters_first or is_staged:
            kept, band = _ring(across, rows["taps"], band)
            ring |= kept
    counting = np.arange(band + 1, dtype=np.int32)
    ones = np.full(band, 1 << lib.LW_WEIGHT_BITS, np.int16) if ending.is_fixed else np.full(band, unit, np.float32)

    fields, sums = _outer_fields(problem, plan)
    first_blend = _blend_id(row_type, "float32")
    fields |= {
        "is_staged": is_staged,
        "is_direct": ending.is_direct,
        "row_type": CODES[row_type],
        "rows_kernel": lib.LW_BLEND_FIXED_U8_F32 if sums_bytes else first_blend,
        "last_kernel": ending.kernel,
        "band": band,
        "rows": rows,
        "ring": ring,
        "along": along.fields() | {"comes_last": passes.along_last} | ({} if along.kernel else {"kernel": first_blend}),
        "identity": {"starts": counting, "indices": counting, "weights": ones},
        "filtered_pitch": filtered_pitch,
    }
    if ending.merge:
        fields["has_relu"] = ending.merge.has_relu
        if addend := ending.merge.addend:
            fields |= {"has_addend": True, "addend": addend.view(plan.region), "addend_pitch": addend.stride(plan.rows)}
    overrun = 4 * (strips.span - span)
    staged_rows = ring["size"] * filters_first if across else band
    buffers = {
        "ring_at": ring["size"] * ring["pitch"],
        "staged_at": is_staged * staged_rows * staged_pitch + overrun,
        "blended_at": bool(across and passes.along_last) * band * span * 4 + overrun,
        "filtered_at": (passes.along_last and along.method == "FILTER") * band * filtered_pitch,
        "sums_at": sums,
    }
    outer_taps = np.prod([plan.tables[dim.axis].taps for dim in plan.outer]) * bool(plan.outer)
    cycles = passes.cost + 0.1 * outer_taps * plan.length(plan.rows) * plan.pixels.row
    return _stage(problem, plan, along, ending.produced, fields, buffers, cycles)


def _part(region: Region, bounds: dict[str, tuple[int, int]]) -> Region:
    """The region with some axes cut to a start and a length."""
    dims = tuple(dim._replace(size=bounds[dim.axis][1]) if dim.axis in bounds else dim for dim in region.dims)
    return Region(dims, {**region.starts, **{name: start for name, (start, _) in bounds.items()}})


def _margins(problem: Resize, region: Region) -> Iterator[Region]:
    inside: dict[str, tuple[int, int]] = {}
    for name, axis in problem.axes.items():
        after = axis.before + axis.drawn
        for bounds in (0, axis.before), (after, axis.size - after):
            if (margin := _part(region, inside | {name: bounds})).size:
                yield in_memory_order(margin, problem.result.tensor)
        inside[name] = axis.before, axis.drawn


def _lower(problem: Resize, tier: str) -> Iterator[Stage]:
    result, source = problem.result, problem.source
    picture = {name: (axis.before, axis.drawn) for name, axis in problem.axes.items()}
    starts = {name: axis.before * problem.is_backward for name, axis in problem.axes.items()}
    tables = problem.tables() if all(axis.drawn for axis in problem.axes.values()) else {}
    only_moves = all(table.only_moves for table in tables.values())
    for region in regions(result.sizes, (result.tensor, source, *result.operands)):
        if tables:
            drawn = region if problem.is_backward else _part(region, picture)
            plan = arrange(drawn, starts, source, result.tensor, tables)
            # Large pixels are merged as they are blended, which saves a pass.
            merges = _merge_of(result) and source.type == result.tensor.type and plan.pixels.size > SMALL_PIXEL
            yield (_nearest_stage if only_moves and not merges else _filter_stage)(problem, plan, tier)
        if problem.fill:
            for margin in _margins(problem, region):
                yield chain_stage(Chain(result.tensor, problem.fill).finish(result.steps), margin)


def _picks_pixels(problem: Resize) -> str | None:
    return None if problem.algorithm == "nearest" else f"mode is {problem.algorithm}; needs nearest"


IMPLEMENTATIONS = (
    Implementation("nearest", ALL_TIERS, (_picks_pixels,), _lower, converts_float16=False),
    Implementation("separable", ALL_TIERS, (), _lower),
)
