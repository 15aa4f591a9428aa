"""Convolutions with little to sum over at each tap: depthwise ones, and first layers."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter

from lanewise._core import c
from lanewise._core.integers import ceil_div, evenly, round_up
from lanewise._core.target import Target
from lanewise._core.tensor import Dim
from lanewise._lowering.labels import those_that_hold
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage, chain_work
from lanewise._native import ffi
from lanewise._primitives.product.implementations import Algorithm
from lanewise._primitives.product.lowering import Job, Lowering
from lanewise._primitives.product.packing import Packing, in_panels
from lanewise._primitives.product.problem import Product
from lanewise._primitives.product.sharing import DEPTHWISE_WORK, TILE_WORK, units_for

_FEW_CHANNELS = 4
_MAX_MULTIPLIER = 7  # beyond it, a group's own columns fill a vector
_SLIDING_STEPS, _SLIDING_WIDTHS = (1, 2), (3, 5, 7)  # by which the slots are indexed
_LEAST_SLIDE = 4  # pixels in a row of the result
_TAPS_WORTH_A_COPY = 16  # of a planar source, on a tier that wants adjacent taps
_MOST_FLOAT16_TERMS = 1024  # they are summed in one run


def _kernel(is_depthwise: bool, job: Job, target: Target) -> c.TapKernel:
    problem, width = job.problem, job.phase.width
    if not is_depthwise:
        return c.TapKernel.FEW_CHANNELS
    if width.dilation == 1 and width.step in _SLIDING_STEPS and width.taps.size in _SLIDING_WIDTHS:
        slot = problem.slots.sliding[_SLIDING_STEPS.index(width.step)][_SLIDING_WIDTHS.index(width.taps.size)]
        if target.has(slot) and problem.columns.size >= problem.lanes(target) and width.pixels.size >= _LEAST_SLIDE:
            return c.TapKernel.SLIDING
    return c.TapKernel.DEPTHWISE


def _stage(is_depthwise: bool, job: Job, target: Target) -> Iterator[Stage]:
    problem, phase, tuning = job.problem, job.phase, target.tuning
    region, output, kernel = problem.region_of(phase), job.output(), _kernel(is_depthwise, job, target)
    work = job.multiply_adds * (DEPTHWISE_WORK if is_depthwise else TILE_WORK) + chain_work(output.chain, region)
    slices = problem.matrix_count * problem.image_count * phase.depth.pixels.size
    # A block's sums take a quarter of the second-level cache, or all of it rather than less than a line.
    height, width = phase.height.pixels.size, phase.width.pixels.size
    pixels = tuning.l2_bytes // 4 // (problem.columns.size * problem.itemsize)
    block_height = evenly(height, min(pixels // width, ceil_div(height * slices, units_for(work))))
    block_width = min(width, max(4 * pixels, 16 * tuning.tile_rows))

    scratch = ScratchLayout()
    scratch.reserve(0 if output.is_direct else block_height * block_width * problem.columns.size * problem.itemsize)
    parameters = c.TapStage(
        product=job.parameters(output, target),
        kernel=kernel,
        channel_stride=job.source.distance("c", 1),
        result=job.pixel_strides(job.result),
        addend=job.pixel_strides(output.epilogue.addend),
        block_height=block_height,
        block_width=block_width,
        block_steps=job.tiles_in(block_height * max(block_width - tuning.tile_rows, 1), target),  # not counting borders
        list_offset=scratch.reserve(phase.tap_count * problem.channels * ffi.sizeof(c.Tap.ctype())),
    )
    yield Stage(
        c.Driver.TAP_LISTS,
        parameters,
        units=slices * ceil_div(height, block_height) * ceil_div(width, block_width),
        work=work,
        region=region,
        chain=output.chain,
        epilogue=output.epilogue.operands(region),
        scratch_bytes=scratch.size,
        kernel=those_that_hold(sliding=kernel == c.TapKernel.SLIDING, buffered=not output.is_direct),
    )


def _side_by_side(problem: Product, target: Target) -> Packing:
    panel = round_up(problem.matrix_count * problem.columns.size, problem.lanes(target))
    return Packing(problem.weights, panel, problem.sum_type, joins_matrices=True)


def _lower_depthwise(problem: Product, target: Target) -> list[Stage]:
    """The groups become the columns of one matrix. With a multiplier, each channel of the source is repeated."""
    columns = Dim("c", problem.matrix_count * problem.columns.size)
    lowering = Lowering(problem._replace(matrices=(), source_matrices=(), columns=columns), target)
    source, panels = lowering.source(repeats=problem.columns.size), lowering.panels(_side_by_side(problem, target))
    return lowering.finish(partial(_stage, True), source, panels)


def _lower_few_channels(problem: Product, target: Target) -> list[Stage]:
    lowering = Lowering(problem, target)
    is_worth_a_copy = target.tuning.wants_adjacent_taps and problem.phases[0].tap_count >= _TAPS_WORTH_A_COPY
    source = lowering.source(needs_adjacent_channels=is_worth_a_copy)
    panels = lowering.panels(in_panels(problem, target))
    return lowering.finish(partial(_stage, False), source, panels)


def _is_depthwise(problem: Product, target: Target) -> str | None:
    if problem.channels != 1 or problem.matrix_count == 1:
        return f"has {problem.matrix_count} groups of {problem.channels} channels; needs several, of 1"
    if problem.columns.size > _MAX_MULTIPLIER:
        return f"has a multiplier of {problem.columns.size}; needs at most {_MAX_MULTIPLIER}"
    return None


def _has_few_channels(problem: Product, target: Target) -> str | None:
    if problem.channels > _FEW_CHANNELS:
        return f"sums over {problem.channels} channels; needs at most {_FEW_CHANNELS}"
    return None


DEPTHWISE = Algorithm(
    "depthwise", _lower_depthwise, (_is_depthwise,), attrgetter("depthwise"), _side_by_side, _MOST_FLOAT16_TERMS
)
FEW_CHANNELS = Algorithm(
    "few_channels",
    _lower_few_channels,
    (_has_few_channels,),
    attrgetter("few_channels"),
    in_panels,
    _MOST_FLOAT16_TERMS,
)
