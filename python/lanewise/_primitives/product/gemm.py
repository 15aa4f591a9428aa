"""Products as blocks of rows and columns, whose rows are read through a table of pointers."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.integers import ceil_div, evenly
from lanewise._core.target import Target
from lanewise._core.tensor import Tensor, merged
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage, chain_work
from lanewise._native import ffi
from lanewise._primitives.elementwise.copies import FLOAT, is_native_float
from lanewise._primitives.product.implementations import Algorithm
from lanewise._primitives.product.lowering import Job, Lowering, Output
from lanewise._primitives.product.packing import Packing, in_panels, panels_in_place
from lanewise._primitives.product.problem import Extent, Product
from lanewise._primitives.product.sharing import TILE_WORK, units_for

_POINTER = ffi.sizeof("void *")
_LEAST_TILES = 4  # in a run of rows, for the kernels to store them directly
_BUFFERED_COLUMNS = 256  # of a block that goes through the chain, whose rows should not be short
_DOT_COLUMNS = 2  # up to which a tile's vectors would be nearly empty
_LEAST_DOT_CHANNELS = 16
_DOT_CHUNK = 4096
_STREAMED_ROWS = 32  # of weights that are read where they lie; prefetchers follow no more
_STREAMED_COLUMNS = 1024
_LEAST_CHUNK = 256
# Each chunk is summed from zero, and then the chunks. A long float16 sum drops its small terms, and those of a trained
# layer do not cancel.
_FLOAT16_CHUNK, _MOST_FLOAT16_TERMS = 64, 16384
_UNPACKED_ROWS, _UNPACKED_ROWS_IF_VAST = 3, 32
_VAST_BYTES = 32 << 20  # of a temporary whose pages malloc maps afresh for each call


class _Runs(NamedTuple):
    """Rows that are evenly spaced in the arrays that the kernels touch."""

    length: int
    result_pitch: int
    addend_pitch: int


def _runs(job: Job, output: Output) -> _Runs:
    rows = job.problem.rows_of(job.phase)
    result, addend = job.result if output.is_direct else Tensor(job.result.argument, {}), output.epilogue.addend
    if addend is None:
        return _Runs(*result.view(rows).dims[-1], addend_pitch=0)
    result_view, addend_view = merged([result.unmerged_view(rows), addend.unmerged_view(rows)])
    return _Runs(*result_view.dims[-1], addend_pitch=addend_view.dims[-1][1])


def _chunk_rows(kernel: c.GemmKernel, job: Job, target: Target) -> int:
    """How many rows of a panel one call of the kernel takes."""
    if kernel == c.GemmKernel.DOTS:
        return _DOT_CHUNK
    if job.panels.panel_columns > job.problem.widest_panel(target):
        return _STREAMED_ROWS
    if job.problem.sum_type == "float16":
        return _FLOAT16_CHUNK * (2 if kernel == c.GemmKernel.SINGLE_ROW else 1)  # one row cannot share a call's cost
    return max(target.tuning.l1_bytes // 2 // (job.panels.panel_columns * FLOAT), _LEAST_CHUNK)


def _block(job: Job, run: int, is_direct: bool, units: int, target: Target) -> tuple[int, int]:
    """Its rows and columns: as large as the cache allows, and then cut down until a run has about so many `units`."""
    problem, phase, tuning, panel = job.problem, job.phase, target.tuning, job.panels.panel_columns
    least_rows = _LEAST_TILES * tuning.tile_rows
    panels = max((problem.widest_panel(target) if is_direct else _BUFFERED_COLUMNS) // panel, 1)
    new_pixels = math.prod([min(slide.step, slide.taps.size) for slide in phase])
    row_bytes = (new_pixels * problem.channels + panels * panel) * problem.itemsize + phase.tap_count * _POINTER
    weights_bytes = phase.tap_count * problem.channels * problem.columns.size * problem.itemsize
    # Each block of rows reads all the weights. That costs nothing if they stay in the cache, and small blocks are then
    # better: the next is fetched meanwhile. Otherwise threads do better to share out the columns.
    are_cached = weights_bytes <= tuning.l2_bytes // 2
    block_bytes = tuning.l2_bytes // 2 if are_cached else tuning.block_bytes
    down = ceil_div(run, max(block_bytes // row_bytes, least_rows))
    all_panels = ceil_div(problem.columns.size, panel)
    if not are_cached:
        panels = min(panels, max(all_panels // ceil_div(units, down), 1))
    across = ceil_div(all_panels, panels)
    down = max(down, min(ceil_div(units, across), run // (least_rows // 2 if are_cached else 2 * least_rows)))
    return evenly(run, ceil_div(run, down), tuning.tile_rows), ceil_div(all_panels, across) * panel


def _stage(kernel: c.GemmKernel, job: Job, target: Target) -> Iterator[Stage]:
    problem, taps = job.problem, job.phase.tap_count
    rows, region = problem.rows_of(job.phase).size, problem.region_of(job.phase)
    output = job.output()
    runs = _runs(job, output)
    if runs.length < min(rows, _LEAST_TILES * target.tuning.tile_rows):
        output = job.output(may_touch_rows=False)
        runs = _runs(job, output)
    work = job.multiply_adds * TILE_WORK * (1 if kernel == c.GemmKernel.TILES else FLOAT)  # the others wait for memory
    work += chain_work(output.chain, region)
    run_count = problem.matrix_count * rows // runs.length
    units = ceil_div(units_for(work), run_count)
    block_rows, block_columns = _block(job, runs.length, output.is_direct, units, target)
    chunk_rows = _chunk_rows(kernel, job, target)
    chunk_taps, chunk_channels = evenly(taps, chunk_rows // problem.channels), evenly(problem.channels, chunk_rows, 16)

    scratch = ScratchLayout()
    scratch.reserve(0 if output.is_direct else block_rows * block_columns * problem.itemsize)
    zeros_bytes = problem.channels * problem.itemsize if any(slide.reaches_padding for slide in job.phase) else 0
    parameters = c.GemmStage(
        product=job.parameters(output, target),
        kernel=kernel,
        run=runs.length,
        result_pitch=runs.result_pitch,
        addend_pitch=runs.addend_pitch,
        block_rows=block_rows,
        block_columns=block_columns,
        chunk_taps=chunk_taps,
        chunk_channels=chunk_channels,
        block_steps=job.tiles_in(block_rows, target)
        * ceil_div(taps, chunk_taps)
        * ceil_div(problem.channels, chunk_channels),
        table_offset=scratch.reserve(taps * block_rows * _POINTER),
        zeros_offset=scratch.reserve(zeros_bytes),
        zeros_bytes=zeros_bytes,
    )
    row_blocks = run_count * ceil_div(runs.length, block_rows)
    yield Stage(
        c.Driver.GEMM,
        parameters,
        units=row_blocks * ceil_div(problem.columns.size, block_columns),
        work=work,
        region=region,
        chain=output.chain,
        epilogue=output.epilogue.operands(region),
        scratch_bytes=scratch.size,
        kernel=those_that_hold(buffered=not output.is_direct),
    )


def _can_read_in_place(problem: Product, along: Extent) -> bool:
    """Whether they are an array that need not be packed for a kernel that runs along this axis of theirs."""
    weights = problem.weights_argument
    is_plain = problem.algorithm == "matmul" and not weights.is_constant and is_native_float(weights, problem.sum_type)
    return is_plain and along.stride == problem.itemsize


def _is_better_unpacked(problem: Product, along: Extent) -> bool:
    """Whether reading the weights in place, once for each row, costs less than packing them for this one call."""
    is_vast = problem.matrix_count * problem.channels * problem.columns.size * problem.itemsize >= _VAST_BYTES
    most_rows = _UNPACKED_ROWS_IF_VAST if is_vast else _UNPACKED_ROWS
    return problem.rows <= most_rows and _can_read_in_place(problem, along)


def _by_columns(problem: Product, target: Target) -> Packing:
    return Packing(problem.weights, panel=1, type=problem.sum_type)


def _lower_tiles(problem: Product, target: Target) -> list[Stage]:
    lowering = Lowering(problem, target)
    source, panels = lowering.source(), lowering.panels(in_panels(problem, target))
    return lowering.finish(partial(_stage, c.GemmKernel.TILES), source, panels)


def _lower_single_row(problem: Product, target: Target) -> list[Stage]:
    lowering = Lowering(problem, target)
    source = lowering.source()
    if _can_read_in_place(problem, problem.weights.columns):
        panels = [panels_in_place(problem, _STREAMED_COLUMNS)]
    else:
        panels = lowering.panels(in_panels(problem, target))
    return lowering.finish(partial(_stage, c.GemmKernel.SINGLE_ROW), source, panels)


def _lower_dots(problem: Product, target: Target) -> list[Stage]:
    lowering = Lowering(problem, target)
    source = lowering.source()
    if _can_read_in_place(problem, problem.weights.channels):
        panels = [panels_in_place(problem, 1)]
    else:
        panels = lowering.panels(_by_columns(problem, target))
    return lowering.finish(partial(_stage, c.GemmKernel.DOTS), source, panels)


def _has_few_rows(problem: Product, target: Target) -> str | None:
    if problem.rows != 1 and not _is_better_unpacked(problem, problem.weights.columns):
        return f"each matrix has {problem.rows} rows; needs 1, or a few and a plain array"
    return None


def _suits_dots(problem: Product, target: Target) -> str | None:
    if problem.channels < _LEAST_DOT_CHANNELS:
        return f"sums over {problem.channels} channels; needs {_LEAST_DOT_CHANNELS}"
    if problem.columns.size > _DOT_COLUMNS and not _is_better_unpacked(problem, problem.weights.channels):
        return f"has {problem.columns.size} columns; needs at most {_DOT_COLUMNS}, or few rows and a transposed array"
    return None


def _slot(kernel: c.GemmKernel) -> Callable[[c.ProductKernels], str]:
    return lambda slots: slots.gemm[kernel]


DOTS = Algorithm("dots", _lower_dots, (_suits_dots,), _slot(c.GemmKernel.DOTS), _by_columns, _MOST_FLOAT16_TERMS)
SINGLE_ROW = Algorithm(
    "single_row", _lower_single_row, (_has_few_rows,), _slot(c.GemmKernel.SINGLE_ROW), in_panels, _MOST_FLOAT16_TERMS
)
GEMM = Algorithm("gemm", _lower_tiles, (), _slot(c.GemmKernel.TILES), in_panels, _MOST_FLOAT16_TERMS)
