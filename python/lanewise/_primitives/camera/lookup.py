"""`lookup`: the call, its checks and its algorithm."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lanewise._core import c
from lanewise._core.integers import ceil_div
from lanewise._core.layout import Layout, unnamed
from lanewise._core.limits import MAX_LOOKUP_TABLE
from lanewise._core.spec import Spec, dense_strides, memory_order, parse_shape
from lanewise._core.target import Target
from lanewise._core.tensor import TEMPORARY_SLOT, Argument, Dim, Region, Tensor, tensor_of
from lanewise._core.types import ITEMSIZES, common_type, integer_range
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import (
    Implementation,
    Primitive,
    Result,
    Signature,
    check_convertible,
    describe_result,
    refuse_bool_arithmetic,
)
from lanewise._lowering.chain import Chain, Produced
from lanewise._lowering.stage import Stage, chain_work
from lanewise._primitives.elementwise.copies import copy_stages

_CHUNK_BYTES = 8192
_WORK = 8  # for each index


class IndexOutOfRange(ValueError, IndexError):
    """A fused function must raise what NumPy's indexing would."""


def lookup(indices: Any, table: Any, *, post_ops: Any = (), dtype: Any = None, out: Any = None) -> Any:
    """table[indices], such as a palette's colours for labels. A negative index counts from the end."""
    return call(LOOKUP, (indices, table), (), post_ops, dtype, out)


class Lookup(NamedTuple):
    result: Result
    indices: Tensor
    table: Tensor  # its first axis is "entry", and the others are named as the result's
    index_dims: tuple[Dim, ...]  # in the order of their memory
    entry_dims: tuple[Dim, ...]
    algorithm: str = "lookup"
    factors: tuple[float, ...] = ()
    aligned_sources: tuple[Tensor, ...] = ()
    extra_results: tuple[Spec, ...] = ()

    @property
    def entries(self) -> int:
        return self.table.argument.spec.shape[0]


def _describe(signature: Signature) -> Lookup:
    indices, table = signature.sources
    if indices.number:
        raise TypeError("indices must be an array of integers; got a number, for which write table[index]")
    if "int" not in indices.type and 0 not in indices.spec.shape:
        raise TypeError(f"indices must be integers; got {indices.type}")
    if not table.spec.shape or (table.spec.shape[0] == 0 and 0 not in indices.spec.shape):
        raise ValueError(f"table must have an entry for each index along its first axis; got shape {table.spec.shape}")
    if math.prod(table.spec.shape) > MAX_LOOKUP_TABLE:
        raise ValueError(f"table may have up to {MAX_LOOKUP_TABLE} elements; got shape {table.spec.shape}")
    check_convertible(signature, table, "table")
    if signature.post_ops:
        refuse_bool_arithmetic(signature, table.type)
    rank, shape = len(indices.spec.shape), indices.spec.shape + table.spec.shape[1:]
    parse_shape(shape, "table[indices]")
    layout, order = unnamed(len(shape)), [*memory_order(indices.spec), *range(rank, len(shape))]
    result = describe_result(signature, layout, dict(zip(layout.axes, shape)), common_type([table.type]), order)
    dims = tuple(Dim(layout.axes[axis], shape[axis]) for axis in order)
    entries = tensor_of(table, Layout(("entry", *layout.axes[rank:])))
    return Lookup(result, tensor_of(indices, unnamed(rank)), entries, dims[:rank], dims[rank:])


def _dense_table(problem: Lookup, target: Target) -> tuple[Tensor, list[Stage]]:
    """The table as the driver reads it, and the stages that copy it so. Then only its entries need converting."""
    table, result = problem.table, problem.result
    type_ = "float32" if result.steps else result.tensor.type
    sizes = {"entry": problem.entries} | {dim.axis: dim.size for dim in problem.entry_dims}
    strides = dense_strides(list(sizes.values()), ITEMSIZES[type_], range(len(sizes)))
    argument = Argument(Spec((), np.uint8), type_, TEMPORARY_SLOT)
    dense = Tensor(argument, {axis: stride if size > 1 else 0 for (axis, size), stride in zip(sizes.items(), strides)})
    is_ready = table.type == type_ and table.strides == dense.strides and table.view(Region((), {})).is_native
    if is_ready and strides[0] > c.SMALL_ENTRY:
        return table, []
    nbytes = problem.entries * strides[0] + c.SMALL_ENTRY
    return dense, [
        stage._replace(temporary_bytes=nbytes) for stage in copy_stages(table, dense, sizes, target, "table")
    ]


def _lower(problem: Lookup, target: Target) -> Iterator[Stage]:
    result, indices = problem.result, Region(problem.index_dims, {})
    region = indices.with_dims(problem.index_dims + problem.entry_dims)
    table, copies = _dense_table(problem, target)
    entry_bytes = region.size // indices.size * table.itemsize
    parameters = c.Lookup(
        indices=problem.indices.view(indices),
        table=table.view(Region((), {})),
        count=indices.size,
        chunk=min(max(_CHUNK_BYTES // entry_bytes, 1), c.LOOKUP_CHUNK),
        entries=problem.entries,
        entry_bytes=entry_bytes,
    )
    chain = Chain(result.tensor, Produced(table.type)).finish(result.steps)
    stage = Stage(
        c.Driver.LOOKUP,
        parameters,
        units=ceil_div(indices.size, parameters.chunk),
        work=indices.size * _WORK + chain_work(chain, region),
        region=region,
        chain=chain,
        scratch_bytes=4 * c.LOOKUP_CHUNK + parameters.chunk * entry_bytes,
        kernel=("small entries" if entry_bytes <= c.SMALL_ENTRY else "rows",),
    )
    low, high = integer_range(problem.indices.type)
    if low < -problem.entries or high >= problem.entries:
        bare = Chain(result.tensor, Produced(result.tensor.type)).finish()
        work = indices.size * problem.indices.itemsize
        yield stage._replace(driver=c.Driver.CHECK_LOOKUP, work=work, chain=bare, algorithm="check", kernel=())
    yield from copies
    yield stage


def _first_bad_index(values: list[Any]) -> str:
    indices, entries = values[0], len(values[1])
    extremes = [int(indices.max()), int(indices.min())]
    return next((f"got {index} for {entries} entries" for index in extremes if not -entries <= index < entries), "")


LOOKUP = Primitive(
    lookup,
    ("indices", "table"),
    _describe,
    (Implementation("entries", _lower, kernels=c.SLOTS.camera.entry_offsets),),
    rejection="indices holds an index that is out of range for the table",
    rejection_type=IndexOutOfRange,
    culprit=_first_bad_index,
)
