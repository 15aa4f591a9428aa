"""Weights in the order that kernels read them. The same stages pack a constant once, or an array at each call."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lanewise._core import c
from lanewise._core.arrays import aligned_bytes
from lanewise._core.integers import ceil_div, round_up
from lanewise._core.spec import Spec, dense_strides, spec_of, trusted_spec
from lanewise._core.target import Target
from lanewise._core.tensor import RESULT_SLOT, Argument, Tensor, View, merged
from lanewise._core.types import ITEMSIZES, Array, type_name
from lanewise._dispatch.cpu import current_target
from lanewise._lowering.program import Program
from lanewise._lowering.stage import Stage, padding_stages
from lanewise._native import run as run_program
from lanewise._primitives.elementwise.copies import copy_stages, floats_at
from lanewise._primitives.product.problem import Product, Taps, Weights

# No array of a user's has these types, so none can be taken for a pack.
_PACKED = {name: np.dtype([("packed", name)], align=True) for name in ("float32", "float16")}


class _Part(NamedTuple):
    """One set of taps, before and after packing. The columns are the axis "c", whose blocks are the panels."""

    sizes: dict[str, int]
    plain: Tensor
    packed: Tensor


class Packing(NamedTuple):
    """For each set of taps and each matrix, panels of columns. Each panel has a row for each tap and channel."""

    weights: Weights
    panel: int  # its columns
    type: str
    joins_matrices: bool = False  # there is one panel, with the columns of all the matrices side by side

    @property
    def spec(self) -> Spec:
        return trusted_spec((self.elements,), _PACKED[self.type])

    @property
    def elements(self) -> int:
        return sum(map(self._elements_of, self.weights.tap_sets))

    @property
    def unpack(self) -> Callable[[Array, Array], None] | None:
        return self._unpack if self.type == "float32" else None

    def empty(self) -> Array:
        return aligned_bytes(self.elements * self._itemsize).view(_PACKED[self.type])

    def pack(self, values: Array) -> Array:
        packed = self.empty()
        plain = Argument(spec_of(values), type_name(values.dtype, "weights"), 1)
        _run(self.stages(plain, floats_at(RESULT_SLOT, type_=self.type), current_target()), packed, values)
        return packed

    def _unpack(self, packed: Array, values: Array) -> None:
        parts = self._parts(floats_at(RESULT_SLOT), floats_at(1))
        stages = [copy_stages(part.packed, part.plain, part.sizes, current_target(), "unpack") for part in parts]
        _run([stage for of_part in stages for stage in of_part], values, packed)

    def stages(self, plain: Argument, packed: Argument, target: Target) -> list[Stage]:
        stages = []
        for part in self._parts(plain, packed):
            stages += copy_stages(part.plain, part.packed, part.sizes, target, "pack")
            stages += padding_stages(part.packed, part.sizes)
        return stages

    @lru_cache(maxsize=256)  # noqa: B019 - it is a small tuple, and the same for each size of the source
    def panels(self, packed: Argument) -> Mapping[tuple[Taps, ...], c.Panels]:
        """Where each set of taps is."""
        found = {}
        for taps, offset in self._offsets(packed):
            matrices = 1 if self.joins_matrices else self._matrix_count
            found[taps] = c.Panels(
                matrices=View(packed, offset, ((matrices, self._elements_of(taps) // matrices * self._itemsize),)),
                panel_columns=self.panel,
                panel_stride=self._panel_elements(taps) * self._itemsize,
                row_stride=self.panel * self._itemsize,
            )
        return found

    @property
    def _itemsize(self) -> int:
        return ITEMSIZES[self.type]

    @property
    def _matrix_count(self) -> int:
        return math.prod(extent.size for extent in self.weights.matrices)

    @property
    def _panels_in_matrix(self) -> int:
        return ceil_div(self.weights.columns.size, self.panel)

    def _panel_elements(self, taps: Sequence[Taps]) -> int:
        return math.prod(along.size for along in taps) * self.weights.channels.size * self.panel

    def _elements_of(self, taps: Sequence[Taps]) -> int:
        panels = 1 if self.joins_matrices else self._matrix_count * self._panels_in_matrix
        return panels * self._panel_elements(taps)

    def _offsets(self, packed: Argument) -> Iterator[tuple[tuple[Taps, ...], int]]:
        offset = packed.offset
        for taps in self.weights.tap_sets:
            yield taps, offset
            offset += self._elements_of(taps) * self._itemsize

    def _parts(self, plain: Argument, packed: Argument) -> Iterator[_Part]:
        weights = self.weights
        matrix_axes = [f"matrix {index}" for index in range(len(weights.matrices))]
        axes = (*matrix_axes, "d", "h", "w", "channel", "c")
        for taps, offset in self._offsets(packed):
            kernel = [(along.size, along.step * stride) for along, stride in zip(taps, weights.kernel_strides)]
            shape, strides = zip(*weights.matrices, *kernel, weights.channels, weights.columns, strict=True)
            first = sum(along.first * stride for along, stride in zip(taps, weights.kernel_strides))

            panel_bytes = self._panel_elements(taps) * self._itemsize
            matrix_bytes = (
                weights.columns.size * self._itemsize if self.joins_matrices else self._panels_in_matrix * panel_bytes
            )
            matrix_shape, panel_shape = shape[: len(matrix_axes)], (*shape[len(matrix_axes) : -1], self.panel)
            packed_strides = _in_order(matrix_shape, matrix_bytes) + _in_order(panel_shape, self._itemsize)
            block = 0 if self.joins_matrices else self.panel
            yield _Part(
                sizes=dict(zip(axes, shape, strict=True)),
                plain=Tensor(plain._replace(offset=plain.offset + first), dict(zip(axes, strides, strict=True))),
                packed=Tensor(packed._replace(offset=offset), dict(zip(axes, packed_strides)), block, panel_bytes),
            )


def _in_order(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    return dense_strides(shape, itemsize, range(len(shape)))


def _run(stages: Sequence[Stage], result: Array, source: Array) -> None:
    program = Program(current_target(), [spec_of(result), spec_of(source)], 0, set(), stages)
    if run_program(program.address, result, (source,)) != c.Status.DONE:
        raise MemoryError("there is no memory to pack the weights")


def in_panels(problem: Product, target: Target) -> Packing:
    """As few panels as the kernels allow, in whole vectors, and of about equal widths unless full ones are faster."""
    columns, widest = problem.columns.size, problem.widest_panel(target)
    width = min(columns, widest) if target.tuning.wants_full_panels else ceil_div(columns, ceil_div(columns, widest))
    return Packing(problem.weights, round_up(width, problem.lanes(target)), problem.sum_type)


def panels_in_place(problem: Product, panel_columns: int) -> c.Panels:
    """A matrix product's weights, as they lie."""
    weights = problem.weights
    (matrices,) = merged([View(problem.weights_argument, 0, weights.matrices)])
    return c.Panels(matrices, panel_columns, panel_columns * weights.columns.stride, weights.channels.stride)
