"""Tables for the terminal and for Markdown."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def mean_and_minimum(ratios: Sequence[float]) -> str:
    return f"geometric mean {geometric_mean(ratios):.2f}x, minimum {min(ratios):.2f}x" if ratios else "no ratio"


def line(cells: Sequence[str], widths: Sequence[int]) -> str:
    """A negative width aligns left. Widths are fixed beforehand so that rows can appear as they are measured."""
    padded = (cell.ljust(-width) if width < 0 else cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
    return "  ".join(padded).rstrip()


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], widths: Sequence[int]) -> str:
    rule = ["---" if width < 0 else "--:" for width in widths]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
