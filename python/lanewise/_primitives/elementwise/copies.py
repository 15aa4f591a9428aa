"""The copies that bring arrays into the form that a kernel takes, and its results back out of it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lanewise._core.spec import Spec, dense_strides
from lanewise._core.target import Target
from lanewise._core.tensor import TEMPORARY_SLOT, Argument, Dim, Tensor
from lanewise._core.types import ITEMSIZES
from lanewise._dispatch.problem import Result
from lanewise._lowering.scratch import ScratchLayout
from lanewise._lowering.stage import Stage
from lanewise._lowering.steps import Step
from lanewise._primitives.elementwise.moves import STRIDED_MOVE
from lanewise._primitives.elementwise.problem import Elementwise
from lanewise._primitives.elementwise.registers import ELEMENTS

FLOAT = 4  # bytes
_NATIVE = {"float32": Spec((), np.float32), "float16": Spec((), np.float16)}


def is_native_float(argument: Argument, type_: str = "float32") -> bool:
    return argument.type == type_ and argument.spec._aligned and argument.spec.dtype.isnative


def is_adjacent(tensor: Tensor, dim: Dim) -> bool:
    return not tensor.block and (dim.size == 1 or tensor.stride(dim) == tensor.itemsize)


def floats_at(slot: int, offset: int = 0, type_: str = "float32") -> Argument:
    return Argument(_NATIVE[type_], type_, slot, offset)


def copy_stages(
    source: Tensor, result: Tensor, sizes: Mapping[str, int], target: Target, label: str, steps: Sequence[Step] = ()
) -> list[Stage]:
    implementation = ELEMENTS if steps or source.type != result.type else STRIDED_MOVE
    problem = Elementwise(Result(result, sizes, tuple(steps)), label, (source,))
    return [stage._replace(algorithm=label) for stage in implementation.lower(problem, target)]


class Temporary:
    """Lays out arrays of one type in a call's temporary."""

    def __init__(self, type_: str = "float32") -> None:
        self._layout, self._type = ScratchLayout(), type_

    @property
    def nbytes(self) -> int:
        return self._layout.size

    def reserve(self, elements: int) -> Argument:
        return floats_at(TEMPORARY_SLOT, self._layout.reserve(elements * ITEMSIZES[self._type]), self._type)

    def tensor(self, sizes: Mapping[str, int]) -> Tensor:
        """Dense, with its axes in the order given."""
        shape = tuple(sizes.values())
        strides = dense_strides(shape, ITEMSIZES[self._type], range(len(shape)))
        named = {axis: stride for axis, size, stride in zip(sizes, shape, strides, strict=True) if size > 1}
        return Tensor(self.reserve(math.prod(shape)), named)
