"""How the tile driver goes through windows of a given shape, with the loops that a tier has."""

from typing import NamedTuple

from lanewise._core import c
from lanewise._core.c import PoolMethod, WindowShape
from lanewise._primitives.pooling.geometry import WIDE_PIXEL_BYTES, PoolGeometry
from lanewise._primitives.pooling.problem import Pooling
from lanewise._primitives.pooling.windows import Windows

MAX_LISTED_TAPS = 4096
MAX_SUMMED_TAPS = 256  # in one float32 sum, or one 16-bit sum of bytes
MAX_CONTIGUOUS_TAPS = 1024


class TileMethod(NamedTuple):
    """As in `lw_pool_tiles`."""

    passes: PoolMethod
    shape: WindowShape = WindowShape.ANY_WINDOWS
    subsamples: bool = False

    @property
    def is_direct(self) -> bool:
        return self.passes == PoolMethod.DIRECT

    @property
    def needs_dense_rows(self) -> bool:
        """Whether the kernel takes a row of the source as one run."""
        return self.subsamples and self.is_direct

    @property
    def spreads(self) -> bool:
        """Whether windows are computed at stride 1, whatever their own."""
        return self.subsamples and self.shape == WindowShape.ANY_WINDOWS


def is_contiguous(geometry: PoolGeometry) -> bool:
    """Whether each window is one short run of a plane, and there are enough of them to fill a vector of results."""
    is_short = 8 <= geometry.width.length <= MAX_CONTIGUOUS_TAPS
    return geometry.has_plane_windows and is_short and geometry.height.count >= 8


def can_slide(problem: Pooling, along: Windows, tuning: c.Tuning) -> bool:
    """Whether the tier has a loop that shares loads between these windows."""
    if problem.indices or along.dilation > 1 or len(along.whole) < 4:
        return False
    in_fours = tuning.slides_in_fours and along.stride == 1 and along.kernel >= 3
    along_rows = tuning.slides_along_rows and (along.kernel, along.stride) in ((3, 1), (3, 2), (5, 1))
    return (in_fours or along_rows) and (
        problem.type == "float32"
        or (problem.type == "float16" and (problem.is_average or tuning.slides_float16_maxima))
        or (problem.type in ("int8", "uint8") and not problem.is_average and tuning.slides_byte_maxima)
    )


def can_slide_down(geometry: PoolGeometry, tuning: c.Tuning) -> bool:
    """Down four rows, a loop that takes four windows at a time reads each row of the source from end to end."""
    return tuning.slides_in_fours and can_slide(geometry.problem, geometry.height, tuning)


def _suits_2x2_loop(geometry: PoolGeometry, tuning: c.Tuning) -> bool:
    problem, (depth, height, width) = geometry.problem, geometry.windows
    if not tuning.has_2x2_loop or geometry.channels not in (3, 4) or problem.indices:
        return False
    has_two_rows = (depth.most_taps, height.most_taps, len(height.whole)) == (1, 2, height.count)
    if not (has_two_rows and (width.kernel, width.stride, width.dilation) == (2, 2, 1) and len(width.whole) >= 8):
        return False
    if tuning.converts_in_2x2_loop:
        return problem.type == "float32" or problem.is_average
    return problem.type == problem.result.tensor.type == "float32" and not problem.result.steps


def _has_narrow_pixels(geometry: PoolGeometry, tuning: c.Tuning) -> bool:
    """And windows that it pays to compute at stride 1, with their padding in a buffer."""
    problem, width = geometry.problem, geometry.width
    lane_bytes = 4 if problem.is_average or problem.indices else geometry.itemsize
    return (
        geometry.channels * lane_bytes < tuning.narrow_pixel_bytes
        and (0 < width.kernel <= MAX_LISTED_TAPS and width.count > 1 and width.stride <= 32)
        and width.reach(1) <= 2 * width.length + 64
    )


def _narrow_method(geometry: PoolGeometry, tuning: c.Tuning) -> TileMethod:
    problem, width = geometry.problem, geometry.width
    if problem.indices:
        return TileMethod(PoolMethod.DIRECT, subsamples=True)
    is_paired = (geometry.channels, width.stride, width.dilation) == (1, 2, 1) and width.kernel in (2, 3)
    has_loop = problem.type in ("float32", "float16") or (problem.is_average and tuning.pairs_any_average)
    if is_paired and has_loop and width.count >= 8 and not (width.has_padding and problem.is_average):
        shape, is_direct = WindowShape.PAIRED_WINDOWS, not width.has_padding and problem.taps <= MAX_SUMMED_TAPS
    else:
        is_one_long_row = problem.taps == width.most_taps <= MAX_SUMMED_TAPS and width.count >= 64 * width.kernel
        shape, is_direct = WindowShape.ANY_WINDOWS, is_one_long_row
    return TileMethod(PoolMethod.DIRECT if is_direct else PoolMethod.PADDED, shape, subsamples=True)


def _is_better_separated(geometry: PoolGeometry, tuning: c.Tuning) -> bool:
    problem, width, rows = geometry.problem, geometry.width, geometry.window_rows
    if rows * width.most_taps > MAX_SUMMED_TAPS:
        return True
    if tuning.distant_taps_are_slow and min(rows, width.most_taps) > 4 and geometry.pixel_bytes >= WIDE_PIXEL_BYTES:
        return True
    # Loads for each result, with a store counted as two.
    conversion = 2 if problem.is_average and problem.type != "float32" else 1
    direct = rows * width.most_taps * conversion
    separable = (rows * conversion + 2) * min(width.step, width.length) + width.most_taps + 2
    return separable < direct


def _wide_method(geometry: PoolGeometry, tuning: c.Tuning) -> TileMethod:
    problem, width = geometry.problem, geometry.width
    slides_across = geometry.pixel_bytes >= tuning.sliding_pixel_bytes and can_slide(problem, width, tuning)
    shape = WindowShape.SLIDING_WINDOWS if slides_across else WindowShape.ANY_WINDOWS
    if slides_across and tuning.slides_along_rows and geometry.window_rows <= 9:
        return TileMethod(PoolMethod.DIRECT, shape)
    is_small_and_slides_down = width.stride == 1 and problem.taps <= 9 and can_slide_down(geometry, tuning)
    if problem.indices or is_small_and_slides_down or not _is_better_separated(geometry, tuning):
        return TileMethod(PoolMethod.DIRECT)
    return TileMethod(PoolMethod.SEPARABLE, shape)


def method_for(geometry: PoolGeometry, tuning: c.Tuning) -> TileMethod:
    if is_contiguous(geometry):
        return TileMethod(PoolMethod.DIRECT, WindowShape.CONTIGUOUS_WINDOWS, subsamples=True)
    if _suits_2x2_loop(geometry, tuning):
        return TileMethod(PoolMethod.DIRECT, WindowShape.SQUARE_WINDOWS, subsamples=True)
    return _narrow_method(geometry, tuning) if _has_narrow_pixels(geometry, tuning) else _wide_method(geometry, tuning)
