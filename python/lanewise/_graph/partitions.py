"""What a compiled graph says of itself."""

from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Partition:
    """One launch of a kernel, or one call of NumPy.

    Attributes:
        pattern: The pattern that fused it, the name of its only operation, or "numpy".
        ops: The names of its operations, in order.
        implementation: What runs it, such as "avx2:channels_last", or "numpy".
    """

    pattern: str
    ops: tuple[str, ...]
    implementation: str
    _reason: str
    _stages: tuple[str, ...] = ()  # their labels

    def __repr__(self) -> str:
        why = "not fused" if self.pattern == "numpy" else "ends"
        text = f"{self.pattern} [{', '.join(self.ops)}] on {self.implementation}"
        heading = f"{text}; {why}: {self._reason}" if self._reason else text
        return "\n     ".join((heading, *self._stages))


class Partitions(tuple[Partition, ...]):
    """The partitions in the order that they run. Printed, each says why it goes no further, and lists its stages."""

    def __repr__(self) -> str:
        return "\n".join(f"{index}: {partition}" for index, partition in enumerate(self)) or "no partitions"
