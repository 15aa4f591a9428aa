"""What a stage says of itself in `explain` and `partitions`."""

from typing import NamedTuple


class Label(NamedTuple):
    algorithm: str
    kernel: tuple[str, ...]  # the producer's kernels, and the special paths that they take
    epilogue: tuple[str, ...]  # what the producer applies in registers
    chain: tuple[str, ...]  # the passes that follow it

    def __str__(self) -> str:
        parts = [f"{self.algorithm} [{', '.join(self.kernel)}]" if self.kernel else self.algorithm]
        if self.epilogue:
            parts.append(f"epilogue [{', '.join(self.epilogue)}]")
        if self.chain:
            parts.append(f"chain [{', '.join(self.chain)}]")
        return " -> ".join(parts)


def those_that_hold(**conditions: object) -> tuple[str, ...]:
    """The names of the true conditions, as words for a label."""
    return tuple(name for name, holds in conditions.items() if holds)
