"""A compiled call, in the C structures that hold it."""

from collections.abc import Sequence

import numpy as np

from lanewise._core import c
from lanewise._core.integers import CACHE_LINE, round_up
from lanewise._core.spec import Spec
from lanewise._core.target import Target
from lanewise._lowering.binding import bind_chain
from lanewise._lowering.labels import label
from lanewise._lowering.stage import WORK_PER_THREAD, Stage
from lanewise._lowering.structs import Structs
from lanewise._native import ffi


class Program(Structs):
    """An `lw_program` and all the memory that it points to. It never changes once built."""

    def __init__(
        self, target: Target, arrays: Sequence[Spec], scalar_count: int, in_place: set[int], stages: Sequence[Stage]
    ) -> None:
        super().__init__(*[spec.dtype for spec in arrays], temporary_slot=len(arrays))  # C holds their addresses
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
            reads_dims=any(stage.reads_dims for stage in stages),
            arrays=[_array(spec, slot in in_place) for slot, spec in enumerate(arrays)],
            stages=lowered,
        )
        self.pointer = ffi.addressof(self._allocate(program), 0)
        self.address = int(ffi.cast("uintptr_t", self.pointer))


_Launch = tuple[Program, Sequence[c.Place], Sequence[int], c.DepthwiseBlock | None]


class LaunchList(Structs):
    """An `lw_launch_list`: programs, each with its arrays' places, its numbers' slots, and any block that it begins."""

    def __init__(self, launches: Sequence[_Launch], out: int | None) -> None:
        """`out` is the slot of the caller's array, if there is one."""
        super().__init__()
        self.programs = [program for program, *_ in launches]
        sequence = c.LaunchList(
            launch_count=len(launches),
            array_count=sum(program.pointer.array_count + 1 for program in self.programs),
            scalar_count=sum(len(numbers) for _, _, numbers, _ in launches),
            launches=[
                c.Launch(
                    program.address,
                    places,
                    np.array(numbers, np.uintp),
                    writes_out=places[0].slot == out,
                    block=[block] if block else [],
                )
                for program, places, numbers, block in launches
            ],
        )
        self.address = int(ffi.cast("uintptr_t", self._allocate(sequence)))


def _array(spec: Spec, may_be_result: bool) -> c.Array:
    dims, low, high = list(zip(spec.shape, spec.strides, strict=True)), 0, spec.dtype.itemsize
    for length, stride in dims:
        if stride < 0:
            low += (length - 1) * stride
        else:
            high += (length - 1) * stride
    is_empty = 0 in spec.shape
    return c.Array(
        dtype=id(spec.dtype),
        rank=len(spec.shape),
        itemsize=spec.dtype.itemsize,
        unaligned=not spec._aligned,
        may_be_result=may_be_result,
        low=0 if is_empty else low,
        high=0 if is_empty else high,
        dims=dims,  # type: ignore[arg-type]
    )


def _stage(stage: Stage, chain: c.Chain) -> c.Stage:
    return c.Stage(
        driver=stage.driver,
        parameters=stage.parameters,
        units=stage.units,
        threads=stage.work / WORK_PER_THREAD,
        is_per_item=stage.is_per_item,
        scratch_bytes=round_up(stage.scratch_bytes, CACHE_LINE),
        epilogue=stage.epilogue,
        chain=chain,
    )
