"""The type in which a scan accumulates, and how its sums become means."""

import math
from typing import NamedTuple

from lanewise._core.types import FLOATS, ITEMSIZES, integer_range
from lanewise._lowering.chain import needs_true_division
from lanewise._native import lib
from lanewise._primitives.pooling.arrangement import Pooling

MAX_FLOAT32_TAPS = 1024  # along one axis of a sum in float32, whose error grows with them
FLOAT32_INTEGERS = 1 << 24  # float32 holds every whole number up to this


class Accumulation(NamedTuple):
    accumulator: int  # an `lw_accumulator`
    type: str
    identity: int  # the bits of a value that changes no other
    produced: str  # the type that the chain is given
    division: int = 0  # an `lw_division`

    @property
    def itemsize(self) -> int:
        return ITEMSIZES[self.type]

    @property
    def is_running(self) -> bool:
        """Whether what leaves a window is subtracted, which only integer sums can afford."""
        return self.accumulator in (lib.LW_SCAN_SUM_I32, lib.LW_SCAN_SUM_I64)


def largest_divisor(problem: Pooling) -> int:
    if not problem.include_padding:
        return problem.taps
    return math.prod(along.kernel or along.most_taps for along in problem.windows.values())


def accumulation_for(problem: Pooling) -> Accumulation:
    if problem.algorithm == "average":
        return _float_sums(problem) if problem.type in FLOATS else _integer_sums(problem)
    produced = "bool" if problem.source.type == "bool" else problem.type
    if problem.type in FLOATS:
        return Accumulation(lib.LW_SCAN_MAX_F32, "float32", 0xFF800000, produced)
    return Accumulation(lib.LW_SCAN_MAX_I32, "int32", 0x80000000, produced)


def _rounded_from_float32(problem: Pooling) -> str:
    """What the kernel stores float32 means as: the result's type if it can, and nothing else is left to do."""
    target = problem.result.tensor.type
    return "float32" if problem.result.steps or target in ("int32", "bool") else target


def _float_sums(problem: Pooling) -> Accumulation:
    result, produced = problem.result, _rounded_from_float32(problem)
    longest = max(along.most_taps for along in problem.windows.values())
    if longest > MAX_FLOAT32_TAPS or largest_divisor(problem) > FLOAT32_INTEGERS:
        return Accumulation(lib.LW_SCAN_SUM_F64, "float64", 1 << 63, produced, lib.LW_DIVIDE_IN_FLOAT64)
    is_exact = needs_true_division(result.steps, result.tensor.type)
    division = lib.LW_DIVIDE_IN_FLOAT32 if is_exact else lib.LW_BY_RECIPROCAL
    return Accumulation(lib.LW_SCAN_SUM_F32, "float32", 1 << 31, produced, division)


def _integer_sums(problem: Pooling) -> Accumulation:
    steps, target = problem.result.steps, problem.result.tensor.type
    low, high = integer_range(problem.type)
    divisor = largest_divisor(problem)
    largest = max(-low, high) * divisor
    if divisor > FLOAT32_INTEGERS or problem.type == "int32" or largest >= 1 << (31 if low else 32):
        accumulator, type_ = lib.LW_SCAN_SUM_I64, "int64"
    else:
        accumulator, type_ = lib.LW_SCAN_SUM_I32, "int32" if largest < 1 << 31 else "uint32"

    rounds_to_integer = not steps and target not in (*FLOATS, "bool")
    if rounds_to_integer and 2 * largest >= FLOAT32_INTEGERS:  # a float32 quotient could round onto a tie
        return Accumulation(accumulator, type_, 0, target, lib.LW_DIVIDE_TO_INTEGER)
    if type_ != "int64" and not needs_true_division(steps, target):
        division = lib.LW_BY_RECIPROCAL
    else:
        division = lib.LW_DIVIDE_IN_FLOAT32 if largest <= FLOAT32_INTEGERS else lib.LW_DIVIDE_IN_FLOAT64
    return Accumulation(accumulator, type_, 0, _rounded_from_float32(problem), division)
