"""A checked call of forward pooling, and what every algorithm asks of it."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lanewise._core.spec import Spec
from lanewise._core.tensor import Tensor
from lanewise._core.types import CONVERTED, FLOATS
from lanewise._dispatch.problem import Result
from lanewise._lowering.chain import Chain, Produced, needs_true_division
from lanewise._lowering.epilogue import Epilogue, split_epilogue
from lanewise._lowering.stage import Stage, padding_stages
from lanewise._primitives.pooling.windows import Windows


class Pooling(NamedTuple):
    result: Result
    algorithm: str  # "max" or "average"
    source: Tensor
    windows: Mapping[str, Windows]  # in d, h, w order
    include_padding: bool
    indices: Tensor | None
    aligned_sources: tuple[Tensor, ...] = ()
    counts_bool: bool = False  # whether the kernels can sum bool as it is

    @property
    def factors(self) -> tuple[float, ...]:
        return tuple(along.count / along.length for along in self.windows.values())

    @property
    def extra_results(self) -> tuple[Spec, ...]:
        return (self.indices.argument.spec,) if self.indices else ()

    @property
    def is_average(self) -> bool:
        return self.algorithm == "average"

    @property
    def type(self) -> str:
        """What the kernels read the source as."""
        if self.source.type in CONVERTED:
            keeps_integers = self.source.type not in FLOATS and self.result.tensor.type not in FLOATS
            return "int32" if keeps_integers else "float32"
        if self.source.type == "bool":  # True may be any nonzero byte, which a maximum tolerates and a sum does not
            return "uint8" if self.algorithm == "max" else "bool" if self.counts_bool else "float32"
        return self.source.type

    @property
    def maximum_type(self) -> str:
        return "bool" if self.source.type == "bool" else self.type

    @property
    def taps(self) -> int:
        return math.prod(along.most_taps for along in self.windows.values())

    @property
    def largest_divisor(self) -> int:
        if not self.include_padding:
            return self.taps
        return math.prod(along.kernel or along.most_taps for along in self.windows.values())

    @property
    def has_windows_apart(self) -> bool:
        """Whether they hardly overlap."""
        return all(along.count == 1 or along.most_taps <= along.step + 2 for along in self.windows.values())

    @property
    def needs_true_quotients(self) -> bool:
        return self.is_average and needs_true_division(self.result.steps, self.result.tensor.type)

    def epilogue_and_chain(self) -> tuple[Epilogue, Chain]:
        """The post-ops, for kernels that apply a leading clamp wherever they hold float32."""
        takes_clamp = self.is_average or (self.type == "float32" and not self.indices)
        epilogue, rest = split_epilogue(self.result.steps, takes_clamp=takes_clamp)
        if self.is_average:
            produced = "float32" if rest or self.result.tensor.type != self.type else self.type
        else:
            produced = self.maximum_type
        return epilogue, Chain(self.result.tensor, Produced(produced)).finish(rest)

    def index_padding_stages(self) -> Iterator[Stage]:
        """No chain stores int64, so each index of a channel that only pads a block is zeroed as two halves."""
        if self.indices and self.indices.block:
            for offset in (0, 4):
                half = self.indices.argument._replace(type="int32", offset=offset)
                yield from padding_stages(self.indices._replace(argument=half), self.result.sizes)
