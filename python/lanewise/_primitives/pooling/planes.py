"""The usual square windows over planes of floats, which AVX2 pools in one pass."""

from collections.abc import Iterator

import numpy as np

from lanewise._core.types import ITEMSIZES, Array
from lanewise._lowering import legacy
from lanewise._lowering.chain import needs_true_division
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.stage import Stage, chain_work
from lanewise._native import lib
from lanewise._primitives.pooling.arrangement import Arrangement, Pooling, arrangements
from lanewise._primitives.pooling.stages import tile_chain
from lanewise._primitives.pooling.windows import Windows

_MAX_HEIGHT = 1 << 16  # bounds the table of divisors
_MAX_WIDTH = {1: 112, 2: 4096}  # by stride; at 1, a band of rows must stay in the first-level cache
_UNIT_BYTES = {1: 8 << 10, 2: 16 << 10}  # of results


def _has_kernel(height: Windows, width: Windows) -> bool:
    size, stride = width.kernel, width.stride
    if (height.kernel, height.stride, height.dilation, width.dilation) != (size, stride, 1, 1):
        return False
    if stride == 1:
        is_centred = all((a.before, a.count) == (size // 2, a.length) for a in (height, width))
        return is_centred and size in range(3, lib.LW_MAX_PLANE_WINDOW + 1, 2)
    beyond = width.reach(width.count) - width.before - width.length
    return stride == 2 and size in (2, 3) and width.before <= size - 2 and beyond <= 1


def has_square_windows(problem: Pooling) -> str | None:
    if problem.indices or problem.type not in ("float32", "float16"):
        return "needs float32 or float16, without indices"
    result = problem.result
    if problem.algorithm == "average" and needs_true_division(result.steps, result.tensor.type):
        return "the averages must be true quotients"
    for arranged in arrangements(problem):
        depth, height, width = (axis.windows for axis in arranged.axes)
        is_dense = arranged.is_in_place and arranged.axes[2].stride == ITEMSIZES[problem.type]
        if arranged.channels > 1 or not is_dense or not depth.is_identity or depth.count > 1:
            return "needs planes of two pooled axes, with dense rows"
        if not _has_kernel(height, width):
            return "needs 2x2 or 3x3 windows at stride 2, or centred ones from 3x3 to 9x9 at stride 1"
        if (problem.type, problem.algorithm, width.stride) == (
            "float16",
            "max",
            1,
        ) and width.kernel * width.length > 130:
            return "sliding maxima of float16 are faster on its bits, unless rows and windows are short"
        if width.count < 8 or width.length > _MAX_WIDTH[width.stride] or height.length > _MAX_HEIGHT:
            return f"needs rows of 8 or more results, and planes within {_MAX_HEIGHT} x {_MAX_WIDTH[width.stride]}"
    return None if tile_chain(problem)[0].produced_type == problem.type else "the sums are needed in float32"


def _divisors(along: Windows, include_padding: bool) -> Array:
    return along.divisors(np.arange(along.count), include_padding).astype(np.float32)


def _stage(arranged: Arrangement) -> Stage:
    problem, region = arranged.problem, arranged.region
    _, height, width = (axis.windows for axis in arranged.axes)
    chain, relu = tile_chain(problem)
    row_bytes = width.count * ITEMSIZES[problem.type]
    rows = max(_UNIT_BYTES[width.stride] // row_bytes, 8 * (width.kernel - 1) if width.stride == 1 else 1)
    bands = -(-height.count // rows)
    band = -(-height.count // bands)
    run = problem.source.view(region.with_dims(region.dims[:-2])).dims[-1]
    group = min(max(rows // height.count, 1), run[0])
    parameters = {"pool": arranged.fields(), "run": run, "group": group, "band": band, "relu": relu}
    if problem.algorithm == "average":
        parameters["row_divisors"] = _divisors(height, problem.include_padding)
        parameters["column_divisors"] = _divisors(width, problem.include_padding)
    units = arranged.planes // run[0] * -(-run[0] // group) * -(-height.count // band)
    work = region.size * (8 * width.stride + 3 * width.kernel) + chain_work(chain, region)
    return legacy.Stage(
        "POOL_PLANES",
        "lw_pool_planes",
        parameters,
        units,
        work,
        region,
        chain,
        group * band * row_bytes,
        kernel=(f"{width.kernel}x{width.kernel}", f"stride_{width.stride}"),
        epilogue=those_that_hold(clamp=relu),
    )


def lower_planes(problem: Pooling, tier: str) -> Iterator[Stage]:
    return map(_stage, arrangements(problem))
