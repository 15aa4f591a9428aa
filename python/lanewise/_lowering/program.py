"""Stages, and the C structures that hold a compiled call."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lanewise._core.spec import Spec
from lanewise._core.tensor import TEMPORARY_SLOT, Dim, Region, Tensor, View, in_memory_order
from lanewise._core.types import CODES
from lanewise._dispatch.cpu import TIERS
from lanewise._lowering.binding import TILE, bind_chain, rounded_up
from lanewise._lowering.chain import Chain
from lanewise._lowering.labels import Label
from lanewise._native import ffi, lib

# Work is counted in bytes that a copy would move in the same time. Below this much, a thread costs more than it saves.
WORK_PER_THREAD = 768 << 10


class Stage(NamedTuple):
    driver: str  # LW_DRIVER_<driver>
    struct: str  # the C type of its parameters
    parameters: Mapping[str, Any]  # a View becomes an lw_view, an ndarray a pointer, a list of dicts an array
    units: int
    work: float
    region: Region  # the elements that the driver numbers, in its order
    chain: Chain
    scratch_bytes: int = 0
    temporary_bytes: int = 0  # how far it writes into the call's temporary, for a later stage to read
    algorithm: str = ""  # if it is not that of the call's implementation
    kernel: tuple[str, ...] = ()
    epilogue: tuple[str, ...] = ()
    chain_stands_by: bool = False


def chain_work(chain: Chain, region: Region) -> int:
    """The work of a chain, to be added to that of its producer."""
    cost = 0
    for pass_ in chain.passes:
        cost += 0 if pass_.kernel.startswith(("REGISTERS", "BINARY", "SELECT", "MOVE")) else 24
        cost += sum(i.operand.itemsize if isinstance(i.operand, Tensor) else 1 for i in pass_.instructions)
    return cost * region.size


def chain_stage(chain: Chain, region: Region, algorithm: str = "") -> Stage:
    """A stage without a producer."""
    span = {"count": region.size, "unit": TILE}
    return Stage(
        "CHAIN", "lw_span", span, -(-region.size // TILE), chain_work(chain, region), region, chain, algorithm=algorithm
    )


def padding_stages(target: Tensor, sizes: Mapping[str, int]) -> Iterator[Stage]:
    """Zeros in the channels that only pad a blocked result."""
    channels = sizes.get("c", 1)
    if target.block and channels % target.block and 0 not in sizes.values():
        dims = [Dim(axis, size) for axis, size in (dict(sizes) | {"c": -channels % target.block}).items()]
        yield chain_stage(
            Chain(target, 0.0).finish(), in_memory_order(Region(tuple(dims), {"c": channels}), target), "padding"
        )


def _label(stage: Stage, chain: Mapping[str, Any]) -> Label:
    names = ffi.typeof("enum lw_pass_kernel_id").elements
    passes = tuple(names[pass_["kernel"]].removeprefix("LW_PASS_").lower() for pass_ in chain["passes"])
    is_idle = chain["is_bare"] or stage.driver == "SCALING" or stage.chain_stands_by
    return Label(stage.algorithm, stage.kernel, stage.epilogue, () if is_idle else passes)


@cache
def _kernel_table(tier: str) -> Any:
    table = lib.lw_new_kernels(TIERS.index(tier))
    if not table:
        raise MemoryError
    return table


class Program:
    """An `lw_program` and all the memory that it points to. It never changes once built."""

    def __init__(
        self, tier: str, arrays: Sequence[Spec], scalar_count: int, in_place: set[int], stages: Sequence[Stage]
    ) -> None:
        self._tier = tier
        self._kept: list[object] = [arrays]  # C holds the addresses of their dtypes
        self._temporary_slot = len(arrays)
        self.nbytes = 0
        lowered = [self._stage(stage) for stage in stages]
        self.labels = tuple(_label(stage, fields["chain"]) for stage, fields in zip(stages, lowered))
        fields = {
            "kernels": _kernel_table(tier),
            "array_count": len(arrays),
            "scalar_count": scalar_count,
            "stage_count": len(stages),
            "scratch_bytes": max((s["scratch_bytes"] + s["chain"]["scratch_bytes"] for s in lowered), default=0),
            "temporary_bytes": max((stage.temporary_bytes for stage in stages), default=0),
            "arrays": [self._array(spec, slot in in_place) for slot, spec in enumerate(arrays)],
            "stages": lowered,
        }
        self.pointer = self._new("lw_program", fields)
        self.address = int(ffi.cast("uintptr_t", self.pointer))

    def _array(self, spec: Spec, may_be_result: bool) -> dict[str, Any]:
        reaches = [(length - 1) * stride for length, stride in zip(spec.shape, spec.strides, strict=True)]
        is_empty = math.prod(spec.shape) == 0
        return {
            "dtype": id(spec.dtype),
            "rank": len(spec.shape),
            "unaligned": not spec._aligned,
            "may_be_result": may_be_result,
            "low": 0 if is_empty else sum(reach for reach in reaches if reach < 0),
            "high": 0 if is_empty else sum(reach for reach in reaches if reach > 0) + spec.dtype.itemsize,
            "dims": list(zip(spec.shape, spec.strides, strict=True)),
        }

    def _stage(self, stage: Stage) -> dict[str, Any]:
        return {
            "driver": getattr(lib, f"LW_DRIVER_{stage.driver}"),
            "parameters": self._new(stage.struct, dict(stage.parameters)),
            "units": stage.units,
            "max_threads": min(max(1, int(stage.work // WORK_PER_THREAD)), 1 << 30),
            "scratch_bytes": rounded_up(stage.scratch_bytes),
            "chain": bind_chain(stage.chain, stage.region, self._tier),
        }

    def _new(self, struct: str, fields: dict[str, Any]) -> Any:
        return self._keep(ffi.new(f"{struct} *", self._initializer(ffi.typeof(struct), fields)))

    def _keep(self, memory: Any) -> Any:
        self._kept.append(memory)
        self.nbytes += len(ffi.buffer(memory))
        return memory

    def _initializer(self, ctype: Any, value: Any) -> Any:
        """`value` as cffi takes it, with whatever it points to allocated and kept."""
        if isinstance(value, View):
            argument = value.argument
            dims = self._keep(ffi.new("lw_dim[]", value.dims))
            flags = (not argument.spec.dtype.isnative, not argument.spec._aligned)
            slot = self._temporary_slot if argument.slot == TEMPORARY_SLOT else argument.slot
            return (slot, CODES[argument.type], *flags, len(value.dims), value.offset, dims)
        if isinstance(value, np.ndarray):
            return ffi.cast(ctype, self._keep(ffi.from_buffer(np.ascontiguousarray(value))))
        if isinstance(value, dict):
            types = _field_types(ctype)
            return {name: self._initializer(types[name], item) for name, item in value.items()}
        if isinstance(value, list):
            items = [self._initializer(ctype.item, item) for item in value]
            return self._keep(ffi.new(ffi.getctype(ctype.item, "[]"), items)) if ctype.kind == "pointer" else items
        return value


@cache
def _field_types(struct: Any) -> dict[str, Any]:
    return {name: field.type for name, field in struct.fields}
