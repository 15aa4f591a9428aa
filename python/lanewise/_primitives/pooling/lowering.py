"""The implementations of pooling: which driver suits a problem, and how large its tiles are."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from lanewise._dispatch.problem import ALL_TIERS, VECTOR_TIERS, Implementation
from lanewise._lowering.binding import rounded_up
from lanewise._lowering.chain import Chain, Produced, needs_true_division
from lanewise._lowering.program import Stage, chain_work, padding_stages
from lanewise._native import lib
from lanewise._primitives.pooling.arrangement import Arrangement, Pooling, arrangements
from lanewise._primitives.pooling.methods import (
    MAX_CONTIGUOUS_TAPS,
    MAX_LISTED_TAPS,
    MAX_SUMMED_TAPS,
    is_contiguous,
    method_for,
    slides_down,
)
from lanewise._types import FLOATS, ITEMSIZES

_TILE_BYTES = 16 << 10  # of a tile's largest buffer; it shares the first-level cache with the rows being read
_MAX_PACKED_BYTES = 2 << 20
_EXACT_DIVISORS = {"int8": 1 << 15, "uint8": 1 << 15, "int16": 128, "uint16": 128}  # keep sums below 2^23
_MAX_FLOAT_PASS_TAPS = 1024  # of a separable sum in float32, whose error grows with them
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

    method, picks, shape = method_for(arranged, tier)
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
    slides = slides_down(arranged, tier) and not (picks and method == lib.LW_POOL_DIRECT)
    slides = slides and sizes(4, width.count)["packed"] <= _MAX_PACKED_BYTES
    if slides and (columns, rows) != (width.count, height.count):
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
        "slides_down": slides,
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
    if not all(map(is_contiguous, arrangements(problem))):
        return f"needs global pooling of 8 or more planes of 8 to {MAX_CONTIGUOUS_TAPS} elements, without indices"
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
        most = MAX_LISTED_TAPS
        if problem.algorithm == "average":
            most = _MAX_FLOAT_PASS_TAPS if problem.type in FLOATS else MAX_SUMMED_TAPS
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
        fills_vectors = arranged.pixel_bytes >= 32 if problem.algorithm == "max" else arranged.channels >= 8
        if width.count == 1 and width.most_taps > (256 if fills_vectors else 16):
            return f"has one window of {width.most_taps} columns, which is better taken in order"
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
    itemsize = ITEMSIZES[problem.type] if problem.algorithm == "max" else 4
    plane = math.prod(along.length for along in problem.windows.values())
    has_long_rows = width.count == 1 or (width.kernel and width.count >= 8 and width.length * itemsize >= 32)
    if plane > _SMALL_PLANE and has_long_rows:
        return f"a plane has {plane} elements; needs up to {_SMALL_PLANE}"
    return None


# Large windows.


def _large_stage(arranged: Arrangement, tier: str) -> Stage:
    problem, channels = arranged.problem, arranged.channels
    width, itemsize = arranged.axes[2].windows, ITEMSIZES[problem.type]
    steps, target = problem.result.steps, problem.result.tensor
    produced = "float32" if steps else target.type
    chain = Chain(target, Produced(produced)).finish(steps)

    fold = 1
    if problem.algorithm == "max":
        wanted = max(
            32, min(1024 // itemsize, width.most_taps * channels // (128 // itemsize * 2))
        )  # lanes are merged one by one
    else:
        wanted = 8 if tier == "avx2" and itemsize > 1 and 8 % channels == 0 else 32  # one vector reads in order
    while width.dilation == 1 and fold * channels < wanted and 2 * fold <= width.most_taps:
        fold *= 2
    groups = min(
        max((1 << 18) // (fold * channels * width.dilation), 1),
        256 if problem.algorithm == "max" else 1 << 16,
        -(-width.most_taps // fold),
    )
    count = arranged.region.size // channels
    batch = max(1, min(256 // channels, (1 << 18) // (problem.taps * channels)))
    lanes, results = fold * channels, batch * channels
    at, scratch = _lay_out(
        {
            "taps": 8 * min(groups, 256),
            "positions": 4 * min(groups, 256),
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
    yield from (_large_stage(arranged, tier) for arranged in arrangements(problem))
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
