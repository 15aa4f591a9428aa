"""A compiled call, in the C structures that hold it."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from lanewise._core import c
from lanewise._core.integers import CACHE_LINE, round_up
from lanewise._core.spec import Spec
from lanewise._core.target import Target
from lanewise._core.tensor import TEMPORARY_SLOT, View
from lanewise._core.types import CODES
from lanewise._lowering.binding import bind_chain
from lanewise._lowering.labels import label
from lanewise._lowering.stage import WORK_PER_THREAD, Stage
from lanewise._native import ffi


class _Structs:
    """Makes C structs, and keeps all the memory that they point to."""

    def __init__(self, *kept: object) -> None:
        self._kept = list(kept)
        self.nbytes = 0

    def _allocate(self, struct: Any, items: Sequence[Any]) -> Any:
        return self._keep(ffi.new(_array_of(struct), [self._initializer(struct, item) for item in items]))

    def _keep(self, memory: Any) -> Any:
        self._kept.append(memory)
        self.nbytes += len(ffi.buffer(memory))
        return memory

    def _initializer(self, ctype: Any, value: Any) -> Any:
        """`value` as cffi takes it, with whatever it points to allocated and kept."""
        if value is None:
            return ffi.NULL if ctype.kind == "pointer" else ()
        if ctype.kind == "struct":
            fields = list(value)
            for index, type_ in _compound_fields(ctype):
                fields[index] = self._initializer(type_, fields[index])
            return fields
        if isinstance(value, np.ndarray):
            return ffi.cast(ctype, self._keep(ffi.from_buffer(np.ascontiguousarray(value))))
        if hasattr(value, "ctype"):  # a struct behind a pointer to void
            return self._allocate(value.ctype(), [value])
        if ctype.kind == "array":
            return [self._initializer(ctype.item, item) for item in value]
        return self._allocate(ctype.item, value) if isinstance(value, list | tuple) else value


class Program(_Structs):
    """An `lw_program` and all the memory that it points to. It never changes once built."""

    def __init__(
        self, target: Target, arrays: Sequence[Spec], scalar_count: int, in_place: set[int], stages: Sequence[Stage]
    ) -> None:
        super().__init__(arrays)  # C holds the addresses of their dtypes
        self._temporary_slot = len(arrays)
        chains = [bind_chain(stage.chain, stage.region, target) for stage in stages]
        self.labels = tuple(map(label, stages, chains))
        lowered = list(map(_stage, stages, chains))
        program = c.Program(
            kernels=target.table,
            array_count=len(arrays),
            scalar_count=scalar_count,
            stage_count=len(stages),
            scratch_bytes=max((s.scratch_bytes + chain.scratch_bytes for s, chain in zip(lowered, chains)), default=0),
            temporary_bytes=max((stage.temporary_bytes for stage in stages), default=0),
            arrays=[_array(spec, slot in in_place) for slot, spec in enumerate(arrays)],
            stages=lowered,
        )
        self.pointer = ffi.addressof(self._allocate(c.Program.ctype(), [program]), 0)
        self.address = int(ffi.cast("uintptr_t", self.pointer))

    def _initializer(self, ctype: Any, value: Any) -> Any:
        return super()._initializer(ctype, self._view(value) if isinstance(value, View) else value)

    def _view(self, view: View) -> c.View:
        argument = view.argument
        return c.View(
            slot=self._temporary_slot if argument.slot == TEMPORARY_SLOT else argument.slot,
            type=CODES[argument.type],
            swapped=not argument.spec.dtype.isnative,
            unaligned=not argument.spec._aligned,
            rank=len(view.dims),
            offset=view.offset,
            dims=[c.Dim(*dim) for dim in view.dims],
        )


class LaunchList(_Structs):
    """An `lw_launch_list`: programs, each with the places of its arrays and the slots of its numbers."""

    def __init__(self, launches: Sequence[tuple[Program, Sequence[c.Place], Sequence[int]]], out: int | None) -> None:
        """`out` is the slot of the caller's array, if there is one."""
        super().__init__(launches)
        sequence = c.LaunchList(
            launch_count=len(launches),
            array_count=sum(program.pointer.array_count + 1 for program, _, _ in launches),
            scalar_count=sum(len(numbers) for _, _, numbers in launches),
            launches=[
                c.Launch(program.address, places, np.array(numbers, np.uintp), writes_out=places[0].slot == out)
                for program, places, numbers in launches
            ],
        )
        self.address = int(ffi.cast("uintptr_t", self._allocate(c.LaunchList.ctype(), [sequence])))


@cache
def _array_of(struct: Any) -> Any:
    return ffi.typeof(ffi.getctype(struct, "[]"))


@cache
def _compound_fields(struct: Any) -> list[tuple[int, Any]]:
    """The index and type of each field that is not just a number."""
    types = [field.type for _, field in struct.fields]
    return [(index, type_) for index, type_ in enumerate(types) if type_.kind not in ("primitive", "enum")]


def _array(spec: Spec, may_be_result: bool) -> c.Array:
    reaches = [(length - 1) * stride for length, stride in zip(spec.shape, spec.strides, strict=True)]
    is_empty = math.prod(spec.shape) == 0
    return c.Array(
        dtype=id(spec.dtype),
        rank=len(spec.shape),
        unaligned=not spec._aligned,
        may_be_result=may_be_result,
        low=0 if is_empty else sum(reach for reach in reaches if reach < 0),
        high=0 if is_empty else sum(reach for reach in reaches if reach > 0) + spec.dtype.itemsize,
        dims=list(map(c.Dim, spec.shape, spec.strides)),
    )


def _stage(stage: Stage, chain: c.Chain) -> c.Stage:
    return c.Stage(
        driver=stage.driver,
        parameters=stage.parameters,
        units=stage.units,
        max_threads=min(max(1, int(stage.work // WORK_PER_THREAD)), 1 << 30),
        scratch_bytes=round_up(stage.scratch_bytes, CACHE_LINE),
        epilogue=stage.epilogue,
        chain=chain,
    )
