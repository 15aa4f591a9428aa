"""The usual square windows over planes of floats, by a kernel that takes one pass and makes the borders itself."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from lanewise._core import c
from lanewise._core.integers import ceil_div
from lanewise._core.target import Target
from lanewise._core.types import CODES, Array
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.stage import Stage, chain_work
from lanewise._primitives.pooling.geometry import PoolGeometry, geometries
from lanewise._primitives.pooling.problem import Pooling
from lanewise._primitives.pooling.windows import Windows

MAX_HEIGHT = 1 << 16  # bounds the table of divisors
_LONG_ROW = 13  # results; below it, planes side by side fill long vectors better
_MAX_WIDTH = {1: 112, 2: 4096}  # by stride; at 1, a band of rows must stay in the first-level cache


def are_centred(height: Windows, width: Windows, largest: int, stride: int = 1) -> bool:
    """Whether every stride-th element is the middle of a square window, of 3 to `largest` taps a side."""
    size = width.kernel
    return size in range(3, largest + 1, 2) and all(
        (along.kernel, along.stride, along.dilation, along.before) == (size, stride, 1, size // 2)
        and along.count == ceil_div(along.length, stride)
        for along in (height, width)
    )


def are_usual(height: Windows, width: Windows) -> bool:
    size, stride = width.kernel, width.stride
    if stride == 1:
        return are_centred(height, width, c.MAX_PLANE_WINDOW)
    if (height.kernel, height.stride, height.dilation, width.dilation) != (size, stride, 1, 1):
        return False
    beyond = width.reach(width.count) - width.before - width.length
    return stride == 2 and size in (2, 3) and width.before <= size - 2 and beyond <= 1


def has_square_windows(problem: Pooling, target: Target) -> str | None:
    if problem.indices or problem.type not in ("float32", "float16"):
        return "needs float32 or float16, without indices"
    if problem.needs_true_quotients:
        return "the averages must be true quotients"
    is_float16_maximum = problem.type == "float16" and not problem.is_average
    for geometry in geometries(problem):
        depth, height, width = geometry.windows
        is_dense = geometry.is_in_place and geometry.has_dense_rows
        if geometry.channels > 1 or not is_dense or not depth.is_identity or depth.count > 1:
            return "needs planes of two pooled axes, with dense rows"
        if not are_usual(height, width):
            return "needs 2x2 or 3x3 windows at stride 2, or centred ones from 3x3 to 9x9 at stride 1"
        if is_float16_maximum and width.stride == 1 and width.kernel * width.length > 130:
            return "sliding maxima of float16 are faster on its bits, unless rows and windows are short"
        if width.count < 8 or width.length > _MAX_WIDTH[width.stride] or height.length > MAX_HEIGHT:
            return f"needs rows of 8 or more results, and planes within {MAX_HEIGHT} x {_MAX_WIDTH[width.stride]}"
    _, chain = problem.epilogue_and_chain()
    return None if chain.produced_type == problem.type else "the sums are needed in float32"


def _has_kernel(problem: Pooling, target: Target) -> str | None:
    """Plain C has none to fall back on."""
    widths = (geometry.width for geometry in geometries(problem))
    if target.tuning.planes_only_halve and any(width.stride == 1 or width.count < _LONG_ROW for width in widths):
        return f"the tier's kernel needs stride 2, and rows of {_LONG_ROW} or more results"
    slot = c.SLOTS.pool.planes[CODES[problem.type]]
    return None if target.has(slot) else f"the tier has no kernel for {problem.type}"


def _divisors(problem: Pooling, along: Windows) -> Array | None:
    if not problem.is_average:
        return None
    return along.divisors(np.arange(along.count), problem.include_padding).astype(np.float32)


def square_stage(geometry: PoolGeometry, unit_rows: int, *, is_centred: bool = False) -> Stage:
    """A unit has about so many rows of results."""
    problem, region, (_, height, width) = geometry.problem, geometry.region, geometry.windows
    epilogue, chain = problem.epilogue_and_chain()
    band = ceil_div(height.count, ceil_div(height.count, unit_rows))
    pooled = [axis for axis, along in problem.windows.items() if not along.is_identity]
    planes = region.with_dims(takewhile(lambda dim: dim.axis not in pooled, region.dims))
    run = c.Dim(*problem.source.view(planes).dims[-1])
    group = min(max(unit_rows // height.count, 1), run.size)
    parameters = c.PoolPlanes(
        pool=geometry.parameters(),
        run=run,
        group=group,
        band=band,
        is_centred=is_centred,
        row_divisors=_divisors(problem, height),
        column_divisors=_divisors(problem, width),
    )
    return Stage(
        c.Driver.POOL_PLANES,
        parameters,
        units=geometry.planes // run.size * ceil_div(run.size, group) * ceil_div(height.count, band),
        work=region.size * (8 * width.stride + 3 * width.kernel) + chain_work(chain, region),
        region=region,
        chain=chain,
        epilogue=epilogue.operands(region),
        scratch_bytes=group * band * width.count * geometry.pixel_bytes,
        kernel=(f"{width.kernel}x{width.kernel}", f"stride_{width.stride}"),
    )


def _unit_rows(geometry: PoolGeometry, tuning: c.Tuning) -> int:
    width = geometry.width
    row_bytes = width.count * geometry.itemsize
    if width.stride == 1:  # neighbouring bands read the same rows, so each is several windows high
        return max(tuning.l1_bytes // 4 // row_bytes, 8 * (width.kernel - 1))
    return max(tuning.l1_bytes // 2 // row_bytes, 1)


def _lower(problem: Pooling, target: Target) -> Iterator[Stage]:
    return (square_stage(geometry, _unit_rows(geometry, target.tuning)) for geometry in geometries(problem))


SQUARE_WINDOWS = Implementation(
    "square_windows", _lower, (has_square_windows, _has_kernel), c.SLOTS.pool.planes, needs_vector_kernels=True
)
