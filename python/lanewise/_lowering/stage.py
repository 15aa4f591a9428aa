"""A stage: one driver over one region, with the post-ops that follow it. An implementation lowers a call to these."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lanewise._core import c
from lanewise._core.integers import ceil_div
from lanewise._core.tensor import Dim, Region, Tensor, in_memory_order
from lanewise._lowering.binding import TILE
from lanewise._lowering.chain import Chain

# Work is counted in bytes that a copy would move in the same time. Below this much, a thread costs more than it saves.
WORK_PER_THREAD = 768 << 10
_ACTIVATION_WORK = 24  # for each element


class Stage(NamedTuple):
    driver: c.Driver
    parameters: Any  # the driver's own struct, from `c`
    units: int
    work: float  # with that of its chain
    region: Region  # the elements that the driver numbers, in its order
    chain: Chain
    epilogue: c.EpilogueOperands | None = None
    scratch_bytes: int = 0
    temporary_bytes: int = 0  # how far it writes into the call's temporary, for a later stage to read
    reads_dims: bool = False  # its driver takes some lengths and strides from the call's own arrays
    is_per_item: bool = False  # its units and work are those of each index of the result's first axis
    # For its label.
    algorithm: str = ""  # if it is not that of the call's implementation
    kernel: tuple[str, ...] = ()  # the kernels that do its work, and the special paths that they take
    chain_stands_by: bool = False  # the chain runs only if the epilogue's operands turn out to be extreme


def chain_work(chain: Chain, region: Region) -> int:
    """The work of a chain, to be added to that of its producer."""
    cost = 0
    for pass_ in chain.passes:
        is_heavy = c.PassKernel.EXP <= pass_.kernel <= c.PassKernel.POW or pass_.kernel == c.PassKernel.NARROW
        cost += _ACTIVATION_WORK if is_heavy else 0
        cost += sum(i.operand.itemsize if isinstance(i.operand, Tensor) else 1 for i in pass_.instructions)
    return cost * region.size


def chain_stage(chain: Chain, region: Region, algorithm: str = "") -> Stage:
    """A stage without a producer."""
    span, units = c.Span(count=region.size, unit=TILE), ceil_div(region.size, TILE)
    return Stage(c.Driver.CHAIN, span, units, chain_work(chain, region), region, chain, algorithm=algorithm)


def padding_stages(result: Tensor, sizes: Mapping[str, int]) -> Iterator[Stage]:
    """Zeros in the channels that only pad a blocked result."""
    channels = sizes.get("c", 1)
    if result.block and channels % result.block and 0 not in sizes.values():
        dims = [Dim(axis, size) for axis, size in (dict(sizes) | {"c": -channels % result.block}).items()]
        region = in_memory_order(Region(tuple(dims), {"c": channels}), result)
        yield chain_stage(Chain(result, 0.0).finish(), region, "padding")
