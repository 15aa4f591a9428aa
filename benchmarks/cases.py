"""The kinds of case. A case is data, from which lanewise's call and each peer's are built."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

from .tensors import Array, Order, Shape, Tensor, by

GROUPS = ("pool", "resize", "element", "fused")
Kind = TypeVar("Kind", bound="Case")


@dataclass(frozen=True)
class Case:
    src: Tensor
    group: ClassVar[str] = "element"

    @property
    def operation(self) -> str:
        raise NotImplementedError

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (self.src,)

    @property
    def result(self) -> Tensor:
        return self.src

    @property
    def tolerance(self) -> float:
        """How far two right results may lie apart: in levels for integers, else as a share of 1 + |value|."""
        return {"float32": 1e-5, "float16": 4e-3}.get(self.result.dtype, 1)

    @property
    def name(self) -> str:
        return f"{self.operation}, {self.src}"

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in (*self.inputs, self.result))

    def arrays(self, offset: int = 0) -> tuple[list[Array], Array]:
        """The inputs, and room for the result."""
        return [tensor.random(seed, offset) for seed, tensor in enumerate(self.inputs)], self.result.empty(offset)


@dataclass(frozen=True)
class Pool(Case):
    """Averages leave the padding out. With `adaptive`, the window is the whole source and is asked for as size 1."""

    op: str
    kernel: Shape
    stride: Shape
    padding: Shape
    adaptive: bool = False
    group = "pool"

    @property
    def operation(self) -> str:
        if self.adaptive:
            return f"global {self.op}"
        plain = self.stride == self.kernel and not any(self.padding)
        return f"{self.op} {by(self.kernel)}" + ("" if plain else f" s{self.stride[-1]} p{self.padding[-1]}")

    @property
    def result(self) -> Tensor:
        axes = zip(self.src.size, self.kernel, self.stride, self.padding, strict=True)
        return replace(self.src, size=tuple((n + 2 * p - k) // s + 1 for n, k, s, p in axes))

    @property
    def whole(self) -> bool:
        return self.kernel == self.src.size and not any(self.padding)

    @property
    def tolerance(self) -> float:
        return 0 if self.op == "max" else super().tolerance


def pool(src: Tensor, op: str, kernel: int, stride: int | None = None, padding: int = 0) -> Pool:
    rank = len(src.size)
    return Pool(src, op, (kernel,) * rank, (stride or kernel,) * rank, (padding,) * rank)


def global_pool(src: Tensor, op: str) -> Pool:
    return Pool(src, op, src.size, src.size, (0,) * len(src.size), adaptive=True)


@dataclass(frozen=True)
class Resize(Case):
    """Half-pixel coordinates. Antialiasing leaves out what lies beyond the edge, as torch and Pillow do."""

    size: Shape
    mode: str = "linear"
    antialias: bool = False
    group = "resize"

    @property
    def operation(self) -> str:
        return f"{self.mode}{' antialiased' * self.antialias} to {by(self.size)}"

    @property
    def result(self) -> Tensor:
        return replace(self.src, size=self.size)

    @property
    def tolerance(self) -> float:
        if self.mode == "nearest":
            return 0
        if self.result.is_integer:
            return 2  # in fixed point, each side may be a level off
        return super().tolerance + 1e-6 * max(self.src.size)  # peers work out their coordinates in float32


@dataclass(frozen=True)
class Merge(Resize):
    """A feature pyramid's step: relu(resize(top) + lateral)."""

    group = "fused"

    @property
    def operation(self) -> str:
        return f"{super().operation} + add + relu"

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (self.src, self.result)


@dataclass(frozen=True)
class Normalise(Resize):
    """An 8-bit frame to a model's planar input: (resize(frame) / 255 - mean) / std."""

    dtype: str = "float32"
    group = "fused"

    @property
    def operation(self) -> str:
        return f"{super().operation} + normalise as {self.dtype} {self.result.layout}"

    @property
    def result(self) -> Tensor:
        return replace(super().result, dtype=self.dtype, order="planar")

    @property
    def mean(self) -> tuple[float, ...]:
        return (0.485, 0.456, 0.406, 0.5)[: self.src.channels]

    @property
    def std(self) -> tuple[float, ...]:
        return (0.229, 0.224, 0.225, 0.25)[: self.src.channels]

    @property
    def tolerance(self) -> float:
        return super().tolerance + 2 / 255 / min(self.std)  # peers resize into 8 bits first


@dataclass(frozen=True)
class Binary(Case):
    op: str
    per_channel: bool = False

    @property
    def operation(self) -> str:
        return "per-channel " * self.per_channel + self.op

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        one_pixel = replace(self.src, size=(1,) * len(self.src.size), batch=1)
        return (self.src, one_pixel if self.per_channel else self.src)


@dataclass(frozen=True)
class ScaledAdd(Case):
    """A quantised residual connection: relu(sa * a + sb * b)."""

    scales: tuple[float, float] = (0.83, 0.61)
    group = "fused"
    operation = "scaled add + relu"

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (self.src, self.src)


@dataclass(frozen=True)
class WeightedSum(Case):
    count: int

    @property
    def operation(self) -> str:
        return f"weighted sum of {self.count}"

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (self.src,) * self.count

    @property
    def scales(self) -> tuple[float, ...]:
        return tuple(0.6 / (i + 1) for i in range(self.count))


@dataclass(frozen=True)
class Reorder(Case):
    order: Order
    tolerance = 0

    @property
    def operation(self) -> str:
        return f"reorder to {self.result.layout}"

    @property
    def result(self) -> Tensor:
        return replace(self.src, order=self.order)


@dataclass(frozen=True)
class Quantise(Case):
    scale: float = 0.03
    operation = "quantise to int8"

    @property
    def result(self) -> Tensor:
        return replace(self.src, dtype="int8")


@dataclass(frozen=True)
class Activation(Case):
    function: str

    @property
    def operation(self) -> str:
        return self.function


def matches(text: str, patterns: Sequence[str]) -> bool:
    """Whether `text` holds every word of some pattern. No pattern at all matches everything."""
    return not patterns or any(all(word in text for word in pattern.split()) for pattern in patterns)


def select(cases: Iterable[Kind], patterns: Sequence[str]) -> list[Kind]:
    chosen = [case for case in cases if matches(f"{case.group} {case.name}", patterns)]
    if not chosen:
        raise SystemExit(f"no case matches {list(patterns)}; give a group {GROUPS} or words of a case's name")
    return chosen
