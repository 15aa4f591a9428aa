"""The stages of pooling by tiles and by large windows: how the work is cut up, and what scratch that takes."""

import math
from collections.abc import Callable, Mapping

from lanewise._core.types import ITEMSIZES
from lanewise._lowering import legacy
from lanewise._lowering.chain import Chain, Produced, needs_true_division
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.legacy import rounded_up
from lanewise._lowering.stage import Stage, chain_work
from lanewise._native import lib
from lanewise._primitives.pooling.arrangement import Arrangement, Pooling
from lanewise._primitives.pooling.methods import method_for, slides_down, stacks

_TILE_BYTES = 16 << 10  # of a tile's largest buffer; it shares the first-level cache with the rows being read
_SLIDING_TILE_BYTES = 256 << 10  # four rows at once need more, and stay in the second
MAX_PACKED_BYTES = 2 << 20
_LOWEST = {
    **{"float32": 0xFF800000, "float16": 0xFC00, "bfloat16": 0xFF80},
    **{"int8": 0x80, "int16": 0x8000, "int32": 0x80000000, "uint8": 0, "uint16": 0},
}
_MINUS_ZERO = 0x80000000


def lay_out(sizes: Mapping[str, int]) -> tuple[dict[str, int], int]:
    """Offsets into scratch, and its size. Each part has a cache line to spare, which `pick` may read."""
    offsets, end = {}, 0
    for name, size in sizes.items():
        offsets[name] = end
        end += rounded_up(size) + 64 if size else 0
    return offsets, end


def _largest(limit: int, fits: Callable[[int], bool]) -> int:
    """The length of equal pieces of `limit` that are as long as will fit, or 1."""
    low, high = 1, limit
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return -(-limit // -(-limit // low))


def tile_chain(problem: Pooling) -> tuple[Chain, bool]:
    """The chain after the kernels, and whether they apply its leading relu themselves."""
    target, steps = problem.result.tensor, problem.result.steps
    is_average = problem.algorithm == "average"
    takes_relu = is_average or (problem.type == "float32" and not problem.indices)
    relu = takes_relu and bool(steps) and steps[0].name == "relu"
    if is_average:
        produced = "float32" if steps[relu:] or target.type != problem.type else problem.type
    else:
        produced = "bool" if problem.source.type == "bool" else problem.type
    return Chain(target, Produced(produced)).finish(steps[relu:]), relu


def tile_stage(arranged: Arrangement, tier: str) -> Stage:
    problem, channels = arranged.problem, arranged.channels
    depth, height, width = (axis.windows for axis in arranged.axes)
    is_average = problem.algorithm == "average"
    chain, relu = tile_chain(problem)
    produced = chain.produced_type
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
        roomy = max(slack * _TILE_BYTES, min(4 * least["buffer"], MAX_PACKED_BYTES))
        most_packed = min(max(16 * _TILE_BYTES, 8 * least["packed"]), 2 * MAX_PACKED_BYTES)
        return cached <= roomy and parts["packed"] <= most_packed

    columns = _largest(width.count, lambda count: fits(1, count, 2))
    rows = _largest(height.count, lambda count: fits(count, columns, 1)) if columns == width.count else 1
    missing_rows = 0
    slides = slides_down(arranged, tier) and not (picks and method == lib.LW_POOL_DIRECT)
    slides = slides and max(sizes(4, 1).values()) <= _SLIDING_TILE_BYTES
    is_stacked = stacks(arranged, tier) and method == lib.LW_POOL_DIRECT and not (slides or picks)
    together = 4 if slides else 2 if is_stacked and max(sizes(2, 1).values()) <= _SLIDING_TILE_BYTES else 1
    if together > 1 and (columns, rows) != (width.count, height.count):
        columns = _largest(width.count, lambda count: max(sizes(together, count).values()) <= _SLIDING_TILE_BYTES)
        rows = max(rows // together, 1) * together
        missing_rows = -height.whole.start % together

    row_taps = depth.most_taps * height.most_taps
    column_taps = width.kernel if method == lib.LW_POOL_PADDED else width.most_taps
    taps = row_taps * column_taps if method == lib.LW_POOL_DIRECT else max(row_taps, column_taps)
    uneven = method == lib.LW_POOL_PADDED and is_average and len(width.whole) < width.count
    divisor_rows = uneven * min(16, 1 << row_taps.bit_length())
    divisors = divisor_rows * 8 * columns * width.stride * channels
    at, scratch = lay_out(sizes(rows, columns) | {"taps": 8 * taps, "positions": 4 * taps, "divisors": divisors})
    parameters = {
        "pool": arranged.fields(),
        "method": method,
        "shape": shape,
        "slides_down": slides,
        "stacks": is_stacked,
        "missing_rows": missing_rows,
        "packs": packs,
        "picks": picks,
        "exact": is_average and needs_true_division(problem.result.steps, problem.result.tensor.type),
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
    kernel = (
        ("direct", "separable", "padded")[method],
        ("any", "sliding", "paired", "square", "contiguous")[shape] + "_windows",
    )
    paths = those_that_hold(
        slides_down=slides, stacks=is_stacked, packs=packs, subsamples=picks, indices=problem.indices
    )
    return legacy.Stage(
        "POOL",
        "lw_pool_tiles",
        parameters,
        units,
        work,
        arranged.region,
        chain,
        scratch,
        kernel=kernel + paths,
        epilogue=those_that_hold(clamp=relu),
    )


def _fold(arranged: Arrangement, tier: str) -> int:
    """How many pixels to take side by side: a power of two that fills whole vectors."""
    problem, channels = arranged.problem, arranged.channels
    width, itemsize = arranged.axes[2].windows, ITEMSIZES[problem.type]
    if problem.algorithm == "max":
        mergeable = width.most_taps * channels * itemsize // 256  # lanes are merged one by one
        wanted = max(32, min(1024 // itemsize, mergeable))
    else:
        wanted = 8 if tier == "avx2" and itemsize > 1 and 8 % channels == 0 else 32  # one vector reads in order
        vector = 32 if itemsize == 1 else 8
        if tier == "avx2" and channels < 256 and width.most_taps >= 256:  # a partial vector costs as much as several
            wanted = max(wanted, math.lcm(channels, vector))
    fold = 1
    while width.dilation == 1 and fold * channels < wanted and 2 * fold <= width.most_taps:
        fold *= 2
    return fold


def takes_runs(arranged: Arrangement) -> bool:
    """Whether each window is a whole plane that AVX2 can reduce where it lies."""
    problem, (depth, height, width) = arranged.problem, (axis.windows for axis in arranged.axes)
    return (
        (arranged.channels, arranged.axes[2].stride, problem.source.type) == (1, problem.source.itemsize, problem.type)
        and (depth.is_identity and height.is_identity and width.is_global and arranged.is_in_place)
        and (width.length * problem.source.itemsize >= lib.LW_LEAST_RUN)
        and not (problem.indices or problem.type == "int32")
    )


def large_stage(arranged: Arrangement, tier: str) -> Stage:
    problem, channels = arranged.problem, arranged.channels
    width, itemsize = arranged.axes[2].windows, ITEMSIZES[problem.type]
    steps, target = problem.result.steps, problem.result.tensor
    produced = "float32" if steps else target.type
    chain = Chain(target, Produced(produced)).finish(steps)

    fold = _fold(arranged, tier)
    is_dense = (
        arranged.is_in_place and arranged.axes[2].stride == channels * itemsize and problem.source.type == problem.type
    )
    is_listed = problem.algorithm == "max" and (problem.indices or fold * channels * itemsize < lib.LW_LONG_GROUP)
    groups = min(
        1 << 16 if is_dense and width.dilation == 1 else max((1 << 18) // (fold * channels * width.dilation), 1),
        lib.LW_LISTED_GROUPS if is_listed else 1 << 16,
        -(-width.most_taps // fold),
    )
    count = arranged.region.size // channels
    batch = max(1, min(256 // channels, (1 << 18) // (problem.taps * channels)))
    lanes, results = fold * channels, batch * channels
    at, scratch = lay_out(
        {
            "taps": 8 * min(groups, lib.LW_LISTED_GROUPS),
            "positions": 4 * min(groups, lib.LW_LISTED_GROUPS),
            "packed": 0 if is_dense else ((groups * fold - 1) * width.dilation + 1) * channels * itemsize,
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
        "takes_runs": tier == "avx2" and takes_runs(arranged),
        "at": at,
    }
    work = arranged.region.size * problem.taps * max(itemsize, 2) + chain_work(chain, arranged.region)
    return legacy.Stage(
        "POOL_LARGE",
        "lw_pool_large",
        parameters,
        -(-count // batch),
        work,
        arranged.region,
        chain,
        scratch,
        kernel=those_that_hold(
            runs=parameters["takes_runs"],
            folds=fold > 1 and not parameters["takes_runs"],
            packs=not is_dense,
            indices=problem.indices,
        ),
    )
