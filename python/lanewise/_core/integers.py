"""Rounding of counts and sizes."""

CACHE_LINE = 64


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(n: int, multiple: int) -> int:
    return ceil_div(n, multiple) * multiple


def evenly(length: int, most: int, multiple: int = 1) -> int:
    """The size of about equal parts that are no larger than `most`, but for rounding."""
    return min(round_up(ceil_div(length, ceil_div(length, max(most, 1))), multiple), length)
