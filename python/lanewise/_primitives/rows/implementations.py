"""The algorithms of rows, in the order in which they are tried, and their stages."""

import math
from collections.abc import Callable
from functools import partial

from lanewise._core import c
from lanewise._core.integers import ceil_div, round_up
from lanewise._core.target import Target
from lanewise._core.tensor import Region, Tensor
from lanewise._core.types import CONVERTED, FLOATS
from lanewise._dispatch.problem import Implementation, Result
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.stage import Stage, chain_stage, chain_work
from lanewise._primitives.elementwise.copies import FLOAT, Temporary, copy_stages, is_native_float
from lanewise._primitives.rows import arrangement
from lanewise._primitives.rows.arrangement import Arrangement, size_of
from lanewise._primitives.rows.problem import SUMS, Operation, Rows

# In elements. They decide the order of sums, so they are the same on every machine.
_BLOCK = 2048  # of short rows, which with their results stay in the first-level cache
_LINES_TOGETHER = 4  # short rows that a kernel may take side by side
_CHUNK = 16384
_FEWEST_COLUMNS, _MOST_COLUMNS = 64, 512
_LEAST_LINES = 32  # of a chunk, for which joining its statistics costs little

_WORK = {Operation.SOFTMAX: 24, Operation.LOG_SOFTMAX: 24, Operation.STANDARDIZE: 12, Operation.RMS_NORM: 8}

Arrange = Callable[[Rows], Arrangement | str]


def _pitch(tensor: Tensor, rows: Arrangement) -> int:
    """The bytes between positions, if they are evenly spaced and the columns are adjacent floats. Otherwise 0."""
    positions, columns = (tensor.view(Region(dims, {})).dims for dims in (rows.positions, rows.columns))
    is_plain = is_native_float(tensor.argument) and len(positions) == len(columns) == 1 and columns[0][1] == FLOAT
    return positions[0][1] if is_plain else 0


def _block_and_chunk(problem: Rows, rows: Arrangement) -> tuple[int, int]:
    length, columns = size_of(rows.positions), size_of(rows.columns)
    if not rows.columns:
        longest = 2 * _BLOCK if problem.is_reduction else _CHUNK  # shorter sums are more accurate
        lines = round_up(_BLOCK // length, _LINES_TOGETHER) if 2 * length <= _BLOCK else 1
        return min(lines, size_of(rows.outer)), min(length, longest)
    fits_one_chunk = length * _FEWEST_COLUMNS <= _CHUNK
    wanted = min(max(2 * _BLOCK // length, _FEWEST_COLUMNS), _MOST_COLUMNS) if fits_one_chunk else _MOST_COLUMNS
    block = min(round_up(wanted, math.lcm(16, rows.group)), columns)
    return block, length if fits_one_chunk else max(_CHUNK // max(block, _FEWEST_COLUMNS), _LEAST_LINES)


def _stage(driver: c.Driver, problem: Rows, rows: Arrangement) -> Stage:
    result, steps = problem.result.tensor, problem.result.steps
    region = rows.statistics if problem.is_reduction else rows.region
    chain = Chain(result, Produced("int64" if result.type == "int64" else "float32")).finish(steps)
    outer, length, columns = map(size_of, rows[:3])
    block, chunk = _block_and_chunk(problem, rows)
    parameters = c.Rows(
        operation=problem.operation,
        source=problem.source.view(rows.region),
        outer=outer,
        length=length,
        columns=columns,
        group=rows.group,
        block=block,
        chunk=chunk,
        source_pitch=_pitch(problem.source, rows) if rows.columns else 0,
        result_pitch=_pitch(result, rows) if rows.columns and not problem.is_reduction else 0,
        skips_chain=not steps,
        epsilon=problem.epsilon,
    )
    return Stage(
        driver,
        parameters,
        units=outer * ceil_div(columns, block) if rows.columns else ceil_div(outer, block),
        work=rows.region.size * _WORK.get(problem.operation, FLOAT) + chain_work(chain, region),
        region=region,
        chain=chain,
        scratch_bytes=c.ROW_STATISTICS * 8 * round_up(block, 16) + 2 * FLOAT * block * chunk,
        kernel=those_that_hold(groups=rows.group > 1, chunks=chunk < length and driver == c.Driver.ROWS),
    )


def _unblocked(problem: Rows, temporary: Temporary) -> Rows:
    """In place in a copy with its channels last, since a group's channels may lie in several blocks."""
    sizes = problem.source_sizes
    copy = temporary.tensor({axis: sizes[axis] for axis in "ndhwc" if axis in sizes})
    return problem._replace(source=copy, result=Result(copy, sizes, ()))


def _lower(arrange: Arrange, problem: Rows, target: Target) -> list[Stage]:
    temporary = Temporary()
    plain = _unblocked(problem, temporary) if problem.source.block else problem
    rows = arrange(plain)
    assert isinstance(rows, Arrangement)
    stages = [_stage(c.Driver.ROWS, plain, rows)]
    if problem.source.block:
        result, sizes, steps = problem.result
        stages[:0] = copy_stages(problem.source, plain.source, sizes, target, "reorder")
        stages += copy_stages(plain.source, result, sizes, target, "reorder", steps)
    return [stage._replace(temporary_bytes=temporary.nbytes) for stage in stages]


def _lie_side_by_side(problem: Rows, target: Target) -> str | None:
    rows = arrangement.across(_unblocked(problem, Temporary()) if problem.source.block else problem)
    return rows if isinstance(rows, str) else None


def _lower_empty(problem: Rows, target: Target) -> list[Stage]:
    chain = Chain(problem.result.tensor, 0.0 if problem.operation == Operation.SUM else math.nan)
    return [chain_stage(chain.finish(problem.result.steps), Region(problem.kept, {}))]


def _is_empty(problem: Rows, target: Target) -> str | None:
    return "has elements to reduce; needs none" if problem.length else None


def _lower_wide(problem: Rows, target: Target) -> list[Stage]:
    return [_stage(c.Driver.WIDE_ROWS, problem, arrangement.along(problem))]


def _needs_more_than_float32(problem: Rows, target: Target) -> str | None:
    source, result = problem.source.type, problem.result.tensor.type
    is_wide = source in (*CONVERTED, "int32")
    is_long_sum = source in ("int16", "uint16") and problem.operation in SUMS and result not in FLOATS
    if not (is_long_sum or (is_wide and (result not in FLOATS or problem.operation in SUMS))):
        return f"float32 gives this {problem.algorithm} of {source}"
    return None


_ACROSS = Implementation("across", partial(_lower, arrangement.across), (_lie_side_by_side,), c.SLOTS.rows.across)
_ALONG = Implementation("along", partial(_lower, arrangement.along), kernels=c.SLOTS.rows.along)
_EMPTY = Implementation("empty", _lower_empty, (_is_empty,), (c.SLOTS.passes[c.PassKernel.REGISTERS],))
_WIDE = Implementation("wide", _lower_wide, (_needs_more_than_float32,))

FOR_ROWS = (_ACROSS, _ALONG)
FOR_REDUCTIONS = (_EMPTY, _WIDE, *FOR_ROWS)
