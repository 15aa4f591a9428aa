"""What every algorithm does around its own stages: it readies the source, the weights and the bias, and the result."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lanewise._core import c
from lanewise._core.integers import ceil_div
from lanewise._core.target import Target
from lanewise._core.tensor import Argument, Dim, Region, Tensor, in_memory_order, regions
from lanewise._core.types import CODES
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.epilogue import Epilogue, split_epilogue
from lanewise._lowering.stage import Stage, chain_stage
from lanewise._lowering.steps import Step, elementary
from lanewise._primitives.elementwise.copies import (
    Temporary,
    copy_stages,
    floats_at,
    is_adjacent,
    is_native_float,
)
from lanewise._primitives.product.packing import Packing
from lanewise._primitives.product.problem import Phase, Product, Slide


class Output(NamedTuple):
    """What becomes of a stage's sums."""

    epilogue: Epilogue
    chain: Chain
    is_direct: bool  # the kernels store to the chain's result themselves


class Job(NamedTuple):
    """One phase, with arrays that the kernels can take."""

    problem: Product
    phase: Phase
    source: Tensor
    panels: c.Panels
    bias: Tensor | None
    steps: Sequence[Step]  # after the bias
    result: Tensor

    @property
    def multiply_adds(self) -> int:
        return self.problem.region_of(self.phase).size * self.phase.tap_count * self.problem.channels

    def tiles_in(self, rows: int, target: Target) -> int:
        """The tiles of sums that cover all the columns of some rows."""
        return ceil_div(rows, target.tuning.tile_rows) * ceil_div(self.problem.columns.size, self.panels.panel_columns)

    def output(self, *, may_touch_rows: bool = True) -> Output:
        """Without `may_touch_rows`, the kernels see neither the result nor an addend."""
        type_, columns = self.problem.sum_type, self.problem.columns

        def takes_addend(operand: Tensor) -> bool:
            return may_touch_rows and is_native_float(operand.argument, type_) and is_adjacent(operand, columns)

        epilogue, rest = split_epilogue(self.steps, takes_addend=takes_addend)
        if self.bias:
            epilogue = epilogue._replace(affine=((c.Operator.ADD, self.bias),))
        chain = Chain(self.result, Produced(type_)).finish(rest)
        is_direct = may_touch_rows and chain.is_bare and is_native_float(self.result.argument, type_)
        return Output(epilogue, chain, is_direct)

    def parameters(self, output: Output, target: Target) -> c.Product:
        problem = self.problem
        depth, height, width = map(self._axis, self.phase)
        return c.Product(
            type=CODES[problem.sum_type],
            images=problem.image_count,
            columns=problem.columns.size,
            channels=problem.channels,
            depth=depth,
            height=height,
            width=width,
            source=self.source.view(Region((*problem.source_matrices, *problem.images), {})),
            weights=self.panels,
            fetches=self._fetches(output, target.tuning.fetched_bytes),
            is_direct=output.is_direct,
        )

    def _fetches(self, output: Output, least_bytes: int) -> c.Fetches | None:
        """Of the arrays that are large and whose pixels are evenly spaced, if the kernels fetch ahead at all."""
        problem, (depth, height, width), source = self.problem, self.phase, self.source
        channels = problem.channels if problem.source_matrices else problem.source_sizes["c"]
        pixel_bytes = max(channels, problem.columns.size) * problem.itemsize
        if not least_bytes or problem.rows * height.step * width.step * pixel_bytes < least_bytes:
            return None

        def pitch_of(tensor: Tensor | None) -> int:
            dims = tensor.view(problem.rows_of(self.phase)).dims if tensor else ()
            is_large = problem.rows * problem.columns.size * problem.itemsize >= least_bytes
            return dims[0][1] if is_large and len(dims) == 1 else 0

        pitch, plane_stride = source.distance(width.pixels.axis, 1), source.distance("c", 1)
        is_even = height.length == 1 or source.distance(height.pixels.axis, 1) == width.length * pitch
        is_all_read = depth.length == depth.pixels.size == 1 and all(
            slide.taps.size >= slide.step for slide in self.phase
        )
        is_large = problem.image_count * height.length * width.length * channels * problem.itemsize >= least_bytes // 2
        planes = 1 if plane_stride == problem.itemsize else channels
        return c.Fetches(
            planes=planes if is_even and is_all_read and is_large else 0,
            pixel_bytes=channels // planes * problem.itemsize,
            plane_stride=plane_stride,
            result_pitch=pitch_of(self.result),
            addend_pitch=pitch_of(output.epilogue.addend),
        )

    def pixel_strides(self, tensor: Tensor | None) -> c.PixelStrides:
        if tensor is None:
            return c.PixelStrides(down=0, right=0)
        return c.PixelStrides(
            down=tensor.stride(self.phase.height.pixels), right=tensor.stride(self.phase.width.pixels)
        )

    def _axis(self, slide: Slide) -> c.ProductAxis:
        return c.ProductAxis(
            length=slide.length,
            count=slide.pixels.size,
            taps=slide.taps.size,
            first=slide.first,
            step=slide.step,
            dilation=slide.dilation,
            source_stride=self.source.distance(slide.pixels.axis, 1),
        )


class Lowering:
    """Gathers a call's stages, in the order in which its methods are called."""

    def __init__(self, problem: Product, target: Target) -> None:
        self._problem, self._target = problem, target
        self._stages: list[Stage] = []
        self._temporary = Temporary(problem.sum_type)

    def source(self, *, needs_adjacent_channels: bool = True, repeats: int = 1) -> Tensor:
        """The source, or a copy with its channels last, each of them `repeats` times."""
        source, sizes = self._problem.source, self._problem.source_sizes
        is_in_order = is_adjacent(source, Dim("c", sizes["c"])) or not (needs_adjacent_channels or source.block)
        if is_native_float(source.argument, self._problem.sum_type) and is_in_order and repeats == 1:
            return source
        copy = self._copy(source, {**sizes, "repeat": repeats}, "reorder")
        return copy._replace(strides={**copy.strides, "c": copy.itemsize})

    def panels(self, packing: Packing) -> list[c.Panels]:
        """For each phase. A constant arrives packed."""
        weights = self._problem.weights_argument
        if weights.is_constant:
            packed = floats_at(weights.slot, type_=packing.type)
        else:
            packed = self._temporary.reserve(packing.elements)
            self._stages += packing.stages(weights, packed, self._target)
        by_taps = packing.panels(packed)
        return [by_taps[phase.taps] for phase in self._problem.phases]

    def reserve(self, elements: int) -> Argument:
        """Room in the temporary."""
        return self._temporary.reserve(elements)

    def finish(
        self, stages_of: Callable[[Job, Target], Iterable[Stage]], source: Tensor, panels: Sequence[c.Panels]
    ) -> list[Stage]:
        """Adds the stages of each phase. Their sums go through a temporary if the result's columns are not adjacent."""
        problem, target = self._problem, self._target
        result, sizes = problem.result.tensor, problem.result.sizes
        steps, later = elementary(problem.result.steps), None
        if problem.has_gaps or not is_adjacent(result, problem.columns):
            others = {axis: size for axis, size in sizes.items() if axis != problem.columns.axis}
            result = self._temporary.tensor(others | {problem.columns.axis: sizes[problem.columns.axis]})
            steps, later = ([], steps) if problem.has_gaps else self._split_at_copy(steps)
        if problem.has_gaps:
            self._stages += zero_stages(result, sizes)
        bias = self._bias(steps)
        for phase, of_phase in zip(problem.phases, panels, strict=True):
            job = Job(problem, phase, source, of_phase, bias, steps[1:] if bias else steps, result)
            self._stages += stages_of(job, target)
        if later is not None:
            self._stages += copy_stages(result, problem.result.tensor, sizes, target, "reorder", later)
        return [stage._replace(temporary_bytes=self._temporary.nbytes) for stage in self._stages]

    def _copy(self, tensor: Tensor, sizes: Mapping[str, int], label: str) -> Tensor:
        copy = self._temporary.tensor(sizes)
        self._stages += copy_stages(tensor, copy, sizes, self._target, label)
        return copy

    def _leading_bias(self, steps: Sequence[Step]) -> Tensor | None:
        """The first step's operand, if that step adds the same to every row."""
        if not (steps and steps[0].name == "add" and isinstance(operand := steps[0].operands[0], Tensor)):
            return None
        rows = (dim for phase in self._problem.phases[:1] for dim in self._problem.rows_of(phase).dims)
        return None if operand.block or any(operand.strides.get(dim.axis) for dim in rows) else operand

    def _bias(self, steps: Sequence[Step]) -> Tensor | None:
        """The leading bias, in the type of the sums and with adjacent columns."""
        problem, bias = self._problem, self._leading_bias(steps)
        if bias is None or (is_native_float(bias.argument, problem.sum_type) and is_adjacent(bias, problem.columns)):
            return bias
        axes = [dim.axis for dim in (*problem.matrices, problem.columns)]
        return self._copy(bias, {axis: problem.result.sizes.get(axis, 1) for axis in axes}, "bias")

    def _split_at_copy(self, steps: list[Step]) -> tuple[list[Step], list[Step]]:
        """The bias and a clamp are applied in registers, and the rest by the copy to the result."""
        _, later = split_epilogue(steps[1:] if self._leading_bias(steps) else steps)
        return steps[: len(steps) - len(later)], later


def zero_stages(result: Tensor, sizes: Mapping[str, int], steps: Sequence[Step] = ()) -> Iterator[Stage]:
    """Sums of nothing."""
    for region in regions(sizes, [result]):
        yield chain_stage(Chain(result, 0.0).finish(steps), in_memory_order(region, result), "zeros")
