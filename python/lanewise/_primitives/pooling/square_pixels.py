"""The usual overlapping square windows over wide pixels, by a kernel that slides along whole rows, borders and all."""

from collections.abc import Iterator

from lanewise._core import c
from lanewise._core.target import Target
from lanewise._core.types import CODES
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.stage import Stage
from lanewise._primitives.pooling.geometry import geometries
from lanewise._primitives.pooling.problem import Pooling
from lanewise._primitives.pooling.square_windows import MAX_HEIGHT, are_usual, square_stage

_SLOTS = c.SLOTS.pool
_WINDOWS = ((3, 1), (3, 2), (5, 1))  # size and stride
_MAX_ROW_BYTES = 1 << 20  # a chain takes whole rows from scratch
_BAND_WINDOWS = 4  # how many windows high a band is at least, if no chain reads it back


def _has_kernel(problem: Pooling, target: Target) -> str | None:
    slots, code = _SLOTS.pixel_average if problem.is_average else _SLOTS.pixel_max, CODES[problem.type]
    if problem.indices or code >= len(slots) or not target.has(slots[code]):
        return f"the tier has no kernel for {problem.type}{' with indices' if problem.indices else ''}"
    if problem.needs_true_quotients:
        return "the averages must be true quotients"
    _, chain = problem.epilogue_and_chain()
    return None if chain.produced_type == problem.type else f"the results are needed in {chain.produced_type}"


def _has_square_windows(problem: Pooling, target: Target) -> str | None:
    for geometry in geometries(problem):
        depth, height, width = geometry.windows
        if not geometry.is_in_place or not depth.is_identity or depth.count > 1:
            return "needs two pooled axes, and a source that can be read in place"
        if (size := geometry.channels * geometry.reduced_itemsize) < target.tuning.narrow_pixel_bytes:
            return f"a pixel takes {size} bytes of a vector; needs {target.tuning.narrow_pixel_bytes}"
        if (width.kernel, width.stride) not in _WINDOWS or not are_usual(height, width):
            return "needs 3x3 windows at stride 2, or centred ones of 3x3 or 5x5 at stride 1"
        most = _MAX_ROW_BYTES // geometry.pixel_bytes
        if not width.kernel <= width.count <= most or height.length > MAX_HEIGHT:
            return f"needs rows of {width.kernel} to {most} results, and up to {MAX_HEIGHT} rows"
    return None


def _lower(problem: Pooling, target: Target) -> Iterator[Stage]:
    tuning, (_, chain) = target.tuning, problem.epilogue_and_chain()
    for geometry in geometries(problem):
        row_bytes = geometry.width.count * geometry.pixel_bytes
        rows = max(tuning.l1_bytes // 2 // row_bytes, 1)
        if chain.is_bare:
            rows = max(rows, min(_BAND_WINDOWS * geometry.width.kernel, _MAX_ROW_BYTES // row_bytes))
        yield square_stage(geometry, rows)


SQUARE_PIXELS = Implementation(
    "square_pixels",
    _lower,
    checks=(_has_kernel, _has_square_windows),
    kernels=(*_SLOTS.pixel_max, *_SLOTS.pixel_average),
    needs_vector_kernels=True,
)
