"""How the tile driver goes through windows of a given shape on a given tier."""

from typing import NamedTuple

from lanewise._core.types import ITEMSIZES
from lanewise._native import lib
from lanewise._primitives.pooling.arrangement import WIDE_PIXEL_BYTES, Arrangement, Pooling
from lanewise._primitives.pooling.windows import Windows

MAX_LISTED_TAPS = 4096
MAX_SUMMED_TAPS = 256  # in one float32 sum, or one 16-bit sum of bytes
MAX_CONTIGUOUS_TAPS = 1024


class Method(NamedTuple):
    passes: int  # an `lw_pool_method`
    picks: bool = False
    shape: int = lib.LW_ANY_WINDOWS


def is_contiguous(arranged: Arrangement) -> bool:
    """Whether each window is one short run of a plane, and there are enough of them to fill a vector of results."""
    depth, height, width = (axis.windows for axis in arranged.axes)
    return (
        (arranged.channels, depth.most_taps, width.count) == (1, 1, 1)
        and (width.is_global and 8 <= width.length <= MAX_CONTIGUOUS_TAPS)
        and (height.is_identity and height.count >= 8)
        and not (arranged.problem.indices or arranged.problem.type == "int32")
    )


def _slides(problem: Pooling, tier: str, along: Windows) -> bool:
    """Whether the tier has a loop that shares loads between these windows."""
    if problem.indices or along.dilation > 1 or len(along.whole) < 4 or tier == "portable":
        return False
    types = ["float32"]
    if problem.algorithm == "average" or tier == "rvv_zvfh":
        types.append("float16")
    elif tier == "avx2":
        types += ["int8", "uint8"]
    if tier == "avx2":
        return problem.type in types and along.stride == 1 and along.kernel >= 3
    return problem.type in types and (along.kernel, along.stride) in ((3, 1), (3, 2), (5, 1))


def slides_down(arranged: Arrangement, tier: str) -> bool:
    """AVX2 slides four windows at a time. Down four rows, it reads each row of the source from end to end."""
    return tier == "avx2" and _slides(arranged.problem, tier, arranged.axes[1].windows)


def stacks(arranged: Arrangement, tier: str) -> bool:
    """AVX2 takes the maxima of two windows that overlap, one above the other, together."""
    problem, (depth, height, _) = arranged.problem, (axis.windows for axis in arranged.axes)
    overlaps = (depth.most_taps, height.dilation) == (1, 1) and height.kernel > height.stride
    return (tier, problem.algorithm) == ("avx2", "max") and overlaps and not problem.indices


def _has_square_kernel(problem: Pooling, tier: str) -> bool:
    if tier == "avx2":
        return problem.type == "float32" or problem.algorithm == "average"
    is_plain = problem.result.tensor.type == "float32" and not problem.result.steps
    return tier != "portable" and problem.type == "float32" and is_plain


def _narrow_method(arranged: Arrangement, tier: str) -> Method:
    problem, width = arranged.problem, arranged.axes[2].windows
    if problem.indices:
        return Method(lib.LW_POOL_DIRECT, picks=True)
    has_borders = len(width.whole) < width.count
    is_paired = (arranged.channels, width.stride, width.dilation) == (1, 2, 1) and width.kernel in (2, 3)
    if (
        is_paired
        and width.count >= 8
        and (problem.type in ("float32", "float16") or (tier, problem.algorithm) == ("avx2", "average"))
        and not (has_borders and problem.algorithm == "average")
    ):
        direct = not has_borders and problem.taps <= MAX_SUMMED_TAPS
        return Method(lib.LW_POOL_DIRECT if direct else lib.LW_POOL_PADDED, True, lib.LW_PAIRED_WINDOWS)
    is_one_long_row = problem.taps == width.most_taps <= MAX_SUMMED_TAPS and width.count >= 64 * width.kernel
    return Method(lib.LW_POOL_DIRECT if is_one_long_row else lib.LW_POOL_PADDED, picks=True)


def method_for(arranged: Arrangement, tier: str) -> Method:
    problem, channels = arranged.problem, arranged.channels
    depth, height, width = (axis.windows for axis in arranged.axes)
    if is_contiguous(arranged):
        return Method(lib.LW_POOL_DIRECT, True, lib.LW_CONTIGUOUS_WINDOWS)
    is_average, rows = problem.algorithm == "average", depth.most_taps * height.most_taps
    pixel_bytes = channels * (4 if is_average or problem.indices else ITEMSIZES[problem.type])
    if (
        channels in (3, 4)
        and (width.kernel, width.stride, width.dilation, rows, len(height.whole)) == (2, 2, 1, 2, height.count)
        and (len(width.whole) >= 8 and depth.most_taps == 1 and not problem.indices)
        and _has_square_kernel(problem, tier)
    ):
        return Method(lib.LW_POOL_DIRECT, True, lib.LW_SQUARE_WINDOWS)
    if (
        pixel_bytes < (64 if tier.startswith("rvv") else 32)
        and (0 < width.kernel <= MAX_LISTED_TAPS and width.count > 1 and width.stride <= 32)
        and width.reach(1) <= 2 * width.length + 64
    ):
        return _narrow_method(arranged, tier)
    if problem.indices:
        return Method(lib.LW_POOL_DIRECT)
    fills_strips = channels * ITEMSIZES[problem.type] >= (32 if tier == "avx2" else 96)
    slides_across = fills_strips and _slides(problem, tier, width)
    if tier != "avx2" and slides_across and rows <= 9:
        return Method(lib.LW_POOL_DIRECT, shape=lib.LW_SLIDING_WINDOWS)
    if slides_down(arranged, tier) and width.stride == 1 and problem.taps <= 9:
        return Method(lib.LW_POOL_DIRECT)
    # Loads for each result, with a store counted as two.
    conversion = 2 if is_average and problem.type != "float32" else 1
    direct = rows * width.most_taps * conversion
    separable = (rows * conversion + 2) * min(width.step, width.length) + width.most_taps + 2
    too_long = rows * width.most_taps > MAX_SUMMED_TAPS
    # Many taps that are far apart outrun the prefetchers and meet in the same cache sets.
    too_long |= tier == "avx2" and min(rows, width.most_taps) > 4 and arranged.pixel_bytes >= WIDE_PIXEL_BYTES
    if too_long or separable < direct:
        return Method(lib.LW_POOL_SEPARABLE, shape=lib.LW_SLIDING_WINDOWS if slides_across else lib.LW_ANY_WINDOWS)
    return Method(lib.LW_POOL_DIRECT)
