"""Resizes with two taps each way, which AVX2 makes straight from the source, without a buffer."""

import numpy as np

from lanewise._core.types import CODES
from lanewise._lowering.stage import Stage
from lanewise._primitives.resize.along import blended, corner_pass
from lanewise._primitives.resize.arrangement import Arrangement
from lanewise._primitives.resize.bands import (
    BAND,
    LARGEST_TILE,
    MAX_ROWS,
    STRIP,
    band_rows,
    resize_stage,
    tile_elements,
)
from lanewise._primitives.resize.endings import (
    affine_fields,
    cells_ending,
    corner_endings,
)
from lanewise._primitives.resize.passes import BYTES
from lanewise._primitives.resize.problem import Resize, may_use_fixed_point
from lanewise._primitives.resize.weights import HIGH_BITS, sparse_taps

_LEAST_CELL = 9  # elements in a pixel; up to one vector, a filter along the row is faster
_LARGE_CELL = 32  # below it, rows that are reused many times are better kept in the ring


def cells_stage(problem: Resize, plan: Arrangement) -> Stage | None:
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
        if not (fills_vectors and may_use_fixed_point(problem)) or min(across.weights.min(), table.weights.min()) < 0:
            return None
    elements = LARGEST_TILE if ending.outlet == "RESULT" else tile_elements(plan, BAND)
    along = blended(table, plan.pixels, elements, "CELLS")
    fields = {
        "row_type": CODES[ending.type],
        "band": MAX_ROWS
        if ending.outlet == "RESULT"
        else band_rows(plan, ending, along.strips.size * plan.pixels.size, 0),
        "rows": plan.axis_fields(plan.rows) | {"taps": sparse_taps(across, across.first)},
        "along": along.fields(),
    }
    return resize_stage(problem, plan, along, ending, fields, plan.rows.size * plan.width * (6 + plan.pixels.size / 5))


def corners_stage(problem: Resize, plan: Arrangement) -> Stage | None:
    """A linear resize of colour pixels in one pass, where it ends in planes or has few rows to reuse."""
    across, table, pixels = plan.tables.get(plan.rows.axis), plan.column_table, plan.pixels
    if problem.source.type != "uint8" or not may_use_fixed_point(problem):
        return None
    if not (across and table and plan.is_dense) or plan.outer:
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
    along = corner_pass(table.widened(2), pixels, STRIP)
    weights = np.minimum(np.rint(across.weights * (1 << HIGH_BITS)), (1 << HIGH_BITS) - 1).astype(np.int16)
    fields = {
        "affine": affine_fields(problem.result, plan, folding),
        "band": band_rows(plan, ending, along.strips.size * pixels.size, 0),
        "rows": plan.axis_fields(plan.rows) | {"taps": sparse_taps(across, across.first, weights)},
        "along": along.fields(),
    }
    return resize_stage(problem, plan, along, ending, fields, plan.rows.size * plan.width * 2.2)
