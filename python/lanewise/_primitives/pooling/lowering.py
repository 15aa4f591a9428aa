"""The implementations of pooling: which driver and method suit a problem, and how large its tiles are."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from lanewise._dispatch.problem import ALL_TIERS, VECTOR_TIERS, Implementation
from lanewise._lowering.binding import rounded_up
from lanewise._lowering.chain import Chain, Produced, needs_true_division
from lanewise._lowering.program import Stage, chain_work, padding_stages
from lanewise._native import lib
from lanewise._primitives.pooling.arrangement import Arrangement, Pooling, arrangements
from lanewise._primitives.pooling.windows import Windows
from lanewise._types import FLOATS, ITEMSIZES

_TILE_BYTES = 16 << 10  # of a tile's largest buffer; it shares the first-level cache with the rows being read
_MAX_PACKED_BYTES = 2 << 20
_MAX_LISTED_TAPS = 4096
_MAX_SUMMED_TAPS = 256  # in one float32 sum, or one 16-bit sum of bytes
_EXACT_DIVISORS = {"int8": 1 << 15, "uint8": 1 << 15, "int16": 128, "uint16": 128}  # keep sums below 2^23
_MAX_CONTIGUOUS_TAPS = 1024
_MAX_SLIDING_TILE_BYTES = 384 << 10
_SMALL_PLANE = 600
_LOWEST = {
    **{"float32": 0xFF800000, "float16": 0xFC00, "bfloat16": 0xFF80},
    **{"int8": 0x80, "int16": 0x8000, "int32": 0x80000000, "uint8": 0, "uint16": 0},
}
_MINUS_ZERO = 0x80000000


def _lay_out(sizes: Mapping[str, int]) -> tuple[dict[str, int], int]:
    """Offsets into scratch, and its size. Each part has a cache line to spare, which `pick` may read."""
    offsets, end = {}, 0
    for name, size in sizes.items():
        offsets[name] = end
        end += rounded_up(size) + 64 if size else 0
    return offsets, end


def _index_padding(problem: Pooling) -> Iterator[Stage]:
    """No chain stores int64, so each index is zeroed as two halves."""
    if (indices := problem.indices) and indices.block:
        sizes = problem.result.sizes
        halves = indices._replace(argument=indices.argument._replace(type="int32"))
        for offset in (0, 4):
            yield from padding_stages(halves._replace(argument=halves.argument._replace(offset=offset)), sizes)


# Tiles of windows.


class _Method(NamedTuple):
    passes: int  # an `lw_pool_method`
    picks: bool = False
    shape: int = lib.LW_ANY_WINDOWS


def _is_contiguous(arranged: Arrangement) -> bool:
    """Whether each window is one short run of a plane, and there are enough of them to fill a vector of results."""
    depth, height, width = (axis.windows for axis in arranged.axes)
    return (
        (arranged.channels, depth.most_taps, width.count) == (1, 1, 1)
        and (width.is_global and 8 <= width.length <= _MAX_CONTIGUOUS_TAPS)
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


def _slides_down(arranged: Arrangement, tier: str) -> bool:
    """AVX2 slides four windows at a time. Down four rows, it reads each row of the source from end to end."""
    _, height, width = (axis.windows for axis in arranged.axes)
    tile_bytes = 4 * max(width.length, width.reach(width.count)) * arranged.channels * 4
    return tier == "avx2" and _slides(arranged.problem, tier, height) and tile_bytes <= _MAX_SLIDING_TILE_BYTES


def _narrow_method(arranged: Arrangement) -> _Method:
    problem, width = arranged.problem, arranged.axes[2].windows
    if problem.indices:
        return _Method(lib.LW_POOL_DIRECT, picks=True)
    has_borders = len(width.whole) < width.count
    is_paired = (arranged.channels, width.stride, width.dilation) == (1, 2, 1) and width.kernel in (2, 3)
    if (
        is_paired
        and width.count >= 8
        and problem.type in ("float32", "float16")
        and not (has_borders and problem.algorithm == "average")
    ):
        direct = not has_borders and problem.taps <= _MAX_SUMMED_TAPS
        return _Method(lib.LW_POOL_DIRECT if direct else lib.LW_POOL_PADDED, True, lib.LW_PAIRED_WINDOWS)
    return _Method(lib.LW_POOL_PADDED, picks=True)


def _method(arranged: Arrangement, tier: str) -> _Method:
    problem, channels = arranged.problem, arranged.channels
    depth, height, width = (axis.windows for axis in arranged.axes)
    if _is_contiguous(arranged):
        return _Method(lib.LW_POOL_DIRECT, True, lib.LW_CONTIGUOUS_WINDOWS)
    is_average, rows = problem.algorithm == "average", depth.most_taps * height.most_taps
    pixel_bytes = channels * (4 if is_average or problem.indices else ITEMSIZES[problem.type])
    # AVX2 takes small windows that do not overlap a pixel to a vector; RVV would pay for the whole vector.
    tiles_plainly = tier == "avx2" and problem.taps <= 4 and width.stride >= width.kernel and not problem.indices
    if (
        pixel_bytes < (64 if tier.startswith("rvv") else 12 if tiles_plainly else 32)
        and (0 < width.kernel <= _MAX_LISTED_TAPS and width.count > 1 and width.stride <= 32)
        and width.reach(1) <= 2 * width.length + 64
    ):
        return _narrow_method(arranged)
    if problem.indices:
        return _Method(lib.LW_POOL_DIRECT)
    slides_across = _slides(problem, tier, width) and channels * ITEMSIZES[problem.type] >= (
        32 if tier == "avx2" else 96
    )
    if tier != "avx2" and slides_across and rows <= 9:
        return _Method(lib.LW_POOL_DIRECT, shape=lib.LW_SLIDING_WINDOWS)
    if _slides_down(arranged, tier) and width.stride == 1 and problem.taps <= 9:
        return _Method(lib.LW_POOL_DIRECT)
    # Loads for each result, with a store counted as two.
    conversion = 2 if is_average and problem.type != "float32" else 1
    direct = rows * width.most_taps * conversion
    separable = (rows * conversion + 2) * min(width.step, width.length) + width.most_taps + 2
    too_long = rows * width.most_taps > _MAX_SUMMED_TAPS
    # Many taps that are far apart outrun the prefetchers and meet in the same cache sets.
    too_long |= tier == "avx2" and min(rows, width.most_taps) > 4 and arranged.pixel_bytes >= 1024
    if too_long or separable < direct:
        return _Method(lib.LW_POOL_SEPARABLE, shape=lib.LW_SLIDING_WINDOWS if slides_across else lib.LW_ANY_WINDOWS)
    return _Method(lib.LW_POOL_DIRECT)


def _largest(limit: int, fits: Callable[[int], bool]) -> int:
    """The length of equal pieces of `limit` that are as long as will fit, or 1."""
    low, high = 1, limit
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return -(-limit // -(-limit // low))


def _tile_stage(arranged: Arrangement, tier: str) -> Stage:
    problem, channels = arranged.problem, arranged.channels
    depth, height, width = (axis.windows for axis in arranged.axes)
    is_average, target, steps = problem.algorithm == "average", problem.result.tensor, problem.result.steps
    exact = is_average and needs_true_division(steps, target.type)
    relu = (
        bool(steps) and steps[0].name == "relu" and (is_average or (problem.type == "float32" and not problem.indices))
    )
    steps = steps[relu:]
    produced = "float32" if is_average and (steps or target.type != problem.type) else problem.type
    chain = Chain(target, Produced("bool" if problem.source.type == "bool" and not is_average else produced)).finish(
        steps
    )

    method, picks, shape = _method(arranged, tier)
    itemsize = ITEMSIZES[problem.type]
    is_dense = arranged.axes[2].stride == channels * itemsize
    packs = not arranged.is_in_place or (picks and method == lib.LW_POOL_DIRECT and not is_dense)
    buffer_pixel = 0 if method == lib.LW_POOL_DIRECT else channels * (4 if is_average else itemsize)
    result_pixel = channels * (8 if problem.indices else ITEMSIZES[produced])

    def read_columns(columns: int) -> int:
        return min(width.reach(columns), width.length)

    def sizes(rows: int, columns: int) -> dict[str, int]:
        results = rows * columns * channels
        spread = rows * columns * width.stride * channels if picks and width.stride > 1 and not shape else 0
        packed_rows = depth.most_taps * min(height.reach(rows), height.length)
        return {
            "packed": packs * packed_rows * read_columns(columns) * channels * itemsize,
            "buffer": rows * rounded_up((width.reach(columns) if picks else read_columns(columns)) * buffer_pixel),
            "spread": spread * ITEMSIZES[produced],
            "values": results * ITEMSIZES[produced],
            "spread_winners": spread * 4 if problem.indices else 0,
            "winners": results * 4 if problem.indices else 0,
            "origins": columns * channels * 8 if problem.indices else 0,
            "indices": results * 8 if problem.indices else 0,
        }

    def fits(rows: int, columns: int, slack: int) -> bool:
        parts = sizes(rows, columns)
        # Rows and columns that neighbouring tiles share are read twice, so a tile is at least a few windows across.
        least = sizes(1, 1)
        read = rows * columns * height.step * width.step * channels * itemsize / 16  # leaves tiles for other threads
        cached = max(parts["buffer"], parts["spread"], rows * columns * result_pixel, read)
        roomy = max(slack * _TILE_BYTES, min(4 * least["buffer"], _MAX_PACKED_BYTES))
        return cached <= roomy and parts["packed"] <= min(
            max(16 * _TILE_BYTES, 8 * least["packed"]), 2 * _MAX_PACKED_BYTES
        )

    columns = _largest(width.count, lambda count: fits(1, count, 2))
    rows = _largest(height.count, lambda count: fits(count, columns, 1)) if columns == width.count else 1
    missing_rows = 0
    slides_down = _slides_down(arranged, tier) and not (picks and method == lib.LW_POOL_DIRECT)
    slides_down = slides_down and sizes(4, width.count)["packed"] <= _MAX_PACKED_BYTES
    if slides_down and (columns, rows) != (width.count, height.count):
        columns, rows = width.count, max(rows // 4, 1) * 4
        missing_rows = -height.whole.start % 4

    row_taps = depth.most_taps * height.most_taps
    column_taps = width.kernel if method == lib.LW_POOL_PADDED else width.most_taps
    taps = row_taps * column_taps if method == lib.LW_POOL_DIRECT else max(row_taps, column_taps)
    uneven = method == lib.LW_POOL_PADDED and is_average and len(width.whole) < width.count
    divisor_rows = uneven * min(16, 1 << row_taps.bit_length())
    divisors = divisor_rows * 8 * columns * width.stride * channels
    at, scratch = _lay_out(sizes(rows, columns) | {"taps": 8 * taps, "positions": 4 * taps, "divisors": divisors})
    parameters = {
        "pool": arranged.fields(),
        "method": method,
        "shape": shape,
        "slides_down": slides_down,
        "missing_rows": missing_rows,
        "packs": packs,
        "picks": picks,
        "exact": exact,
        "relu": relu,
        "identity": _MINUS_ZERO if is_average else _LOWEST[problem.type],
        "tile_rows": rows,
        "tile_columns": columns,
        "divisor_rows": divisor_rows,
        "at": at,
    }
    units = arranged.planes * depth.count * -(-(height.count + missing_rows) // rows) * -(-width.count // columns)
    loads = row_taps * column_taps if method == lib.LW_POOL_DIRECT else row_taps * width.step + column_taps
    work = arranged.region.size * loads * (4 if is_average else itemsize) / 2 + chain_work(chain, arranged.region)
    return Stage("POOL", "lw_pool_tiles", parameters, units, work, arranged.region, chain, scratch)


def _lower_tiles(problem: Pooling, tier: str, *, gather_planes: bool = False) -> Iterator[Stage]:
    yield from (_tile_stage(arranged, tier) for arranged in arrangements(problem, gather_planes=gather_planes))
    yield from _index_padding(problem)


def _sums_exactly(problem: Pooling) -> str | None:
    if problem.algorithm != "average":
        return None
    padded = math.prod(along.kernel or along.most_taps for along in problem.windows.values())
    divisor = padded if problem.include_padding else problem.taps
    most = _EXACT_DIVISORS.get(problem.type, 1 << 24 if problem.type in FLOATS else 0)
    return f"averages {divisor} values of {problem.type}; float32 is exact for up to {most}" if divisor > most else None


def _has_contiguous_windows(problem: Pooling) -> str | None:
    if not all(map(_is_contiguous, arrangements(problem))):
        return f"needs global pooling of 8 or more planes of 8 to {_MAX_CONTIGUOUS_TAPS} elements, without indices"
    return None


def _fits_tiles(problem: Pooling, *, gather_planes: bool = False) -> str | None:
    """Whether the windows are short enough to be listed, summed accurately in float32, and held in scratch."""
    taps = problem.taps
    are_apart = all(along.count == 1 or along.most_taps <= along.step + 2 for along in problem.windows.values())
    if problem.algorithm == "average" and taps > 64 and are_apart:
        return f"windows of {taps} taps that hardly overlap are summed in float64; needs up to 64"
    for arranged in arrangements(problem, gather_planes=gather_planes):
        depth, height, width = (axis.windows for axis in arranged.axes)
        longest = taps if problem.indices else max(depth.most_taps * height.most_taps, width.most_taps)
        most = _MAX_SUMMED_TAPS if problem.algorithm == "average" else _MAX_LISTED_TAPS
        if longest > most:
            return f"a pass would have {longest} taps; needs up to {most}"
        spans = [min(along.reach(1), along.length) for along in (depth, height, width)]
        if (
            problem.indices
            and sum(span * axis.index_pitch for span, axis in zip(spans, arranged.axes, strict=True)) >> 31
        ):
            return "indices within one window differ by 2^31 or more"
        held = (
            spans[2]
            * arranged.channels
            * 4
            * (1 if arranged.is_in_place and not problem.indices else depth.most_taps * spans[1])
        )
        if held > _MAX_PACKED_BYTES:
            return f"one window would take {held} bytes of scratch; needs up to {_MAX_PACKED_BYTES}"
        if arranged.channels < 8 and width.count == 1 and width.most_taps > 16:
            return (
                f"has one window of {width.most_taps} columns and {arranged.channels} channels, which fills no vector"
            )
    return None


def _has_channels_inside(problem: Pooling) -> str | None:
    if all(arranged.channels == 1 for arranged in arrangements(problem)):
        return "each channel is a plane of its own; needs channels side by side"
    return None


def _has_many_small_planes(problem: Pooling) -> str | None:
    """Also those whose rows the planar path cannot fill its vectors with."""
    arranged = next(arrangements(problem), None)
    if arranged is None or arranged.channels > 1:
        return "channels are side by side already"
    gathered = next(arrangements(problem, gather_planes=True))
    if gathered.channels < 8:
        return f"has {gathered.channels} planes in a row; needs 8"
    width = gathered.axes[2].windows
    plane = math.prod(along.length for along in problem.windows.values())
    if plane > _SMALL_PLANE and (width.count == 1 or (width.kernel and width.count >= 8)):
        return f"a plane has {plane} elements; needs up to {_SMALL_PLANE}"
    return None


# Large windows.


def _large_stage(arranged: Arrangement) -> Stage:
    problem, channels = arranged.problem, arranged.channels
    width, itemsize = arranged.axes[2].windows, ITEMSIZES[problem.type]
    steps, target = problem.result.steps, problem.result.tensor
    produced = "float32" if steps else target.type
    chain = Chain(target, Produced(produced)).finish(steps)

    fold = 1
    while width.dilation == 1 and fold * channels < 32 and 2 * fold <= width.most_taps:
        fold *= 2
    groups = min(max((1 << 16) // (fold * channels * width.dilation), 1), 256, -(-width.most_taps // fold))
    count = arranged.region.size // channels
    batch = max(1, min(256 // channels, (1 << 18) // (problem.taps * channels)))
    lanes, results = fold * channels, batch * channels
    at, scratch = _lay_out(
        {
            "taps": 8 * groups,
            "positions": 4 * groups,
            "packed": ((groups * fold - 1) * width.dilation + 1) * channels * itemsize,
        }
        | {"lanes": 4 * lanes, "wide_lanes": 8 * lanes, "winners": 4 * lanes}
        | {"totals": 8 * results, "values": 4 * results, "indices": 8 * results}
    )
    parameters = {
        "pool": arranged.fields(),
        "fold": fold,
        "chunk": groups * fold,
        "batch": batch,
        "count": count,
        "at": at,
    }
    work = arranged.region.size * problem.taps * max(itemsize, 2) + chain_work(chain, arranged.region)
    return Stage("POOL_LARGE", "lw_pool_large", parameters, -(-count // batch), work, arranged.region, chain, scratch)


def _lower_large(problem: Pooling, tier: str) -> Iterator[Stage]:
    yield from map(_large_stage, arrangements(problem))
    yield from _index_padding(problem)


IMPLEMENTATIONS = (
    Implementation("channels_last", ALL_TIERS, (_has_channels_inside, _sums_exactly, _fits_tiles), _lower_tiles),
    Implementation("whole_planes", VECTOR_TIERS, (_has_contiguous_windows, _sums_exactly), _lower_tiles),
    Implementation(
        "gathered_planes",
        ALL_TIERS,
        (_has_many_small_planes, _sums_exactly, partial(_fits_tiles, gather_planes=True)),
        partial(_lower_tiles, gather_planes=True),
    ),
    Implementation("planar", ALL_TIERS, (_sums_exactly, _fits_tiles), _lower_tiles),
    Implementation("large_windows", ALL_TIERS, (), _lower_large),
)
