"""The type in which a scan accumulates, and how its sums become means."""

from typing import NamedTuple

from lanewise._core.c import Accumulator, Division
from lanewise._core.types import FLOATS, ITEMSIZES, integer_range
from lanewise._primitives.pooling.problem import Pooling

MAX_FLOAT32_TAPS = 1024  # along one axis of a sum in float32, whose error grows with them
FLOAT32_INTEGERS = 1 << 24  # float32 holds every whole number up to this


class Accumulation(NamedTuple):
    accumulator: Accumulator
    type: str
    produced: str  # the type that the chain is given
    division: Division = Division.BY_RECIPROCAL

    @property
    def itemsize(self) -> int:
        return ITEMSIZES[self.type]

    @property
    def is_running(self) -> bool:
        """Whether what leaves a window is subtracted, which only integer sums can afford."""
        return self.accumulator in (Accumulator.SUM_I32, Accumulator.SUM_I64)


def accumulation_for(problem: Pooling) -> Accumulation:
    if problem.is_average:
        return _float_sums(problem) if problem.type in FLOATS else _integer_sums(problem)
    if problem.type in FLOATS:
        return Accumulation(Accumulator.MAX_F32, "float32", problem.maximum_type)
    return Accumulation(Accumulator.MAX_I32, "int32", problem.maximum_type)


def _rounded_from_float32(problem: Pooling) -> str:
    """What the kernel stores float32 means as: the result's type if it can, and nothing else is left to do."""
    result_type = problem.result.tensor.type
    return "float32" if problem.result.steps or result_type in ("int32", "bool") else result_type


def _float_sums(problem: Pooling) -> Accumulation:
    produced = _rounded_from_float32(problem)
    longest = max(along.most_taps for along in problem.windows.values())
    if longest > MAX_FLOAT32_TAPS or problem.largest_divisor > FLOAT32_INTEGERS:
        return Accumulation(Accumulator.SUM_F64, "float64", produced, Division.DIVIDE_IN_FLOAT64)
    division = Division.DIVIDE_IN_FLOAT32 if problem.needs_true_quotients else Division.BY_RECIPROCAL
    return Accumulation(Accumulator.SUM_F32, "float32", produced, division)


def _integer_sums(problem: Pooling) -> Accumulation:
    steps, result_type = problem.result.steps, problem.result.tensor.type
    low, high = integer_range(problem.type)
    divisor = problem.largest_divisor
    largest = max(-low, high) * divisor
    if divisor > FLOAT32_INTEGERS or problem.type == "int32" or largest >= 1 << (31 if low else 32):
        accumulator, type_ = Accumulator.SUM_I64, "int64"
    else:
        accumulator, type_ = Accumulator.SUM_I32, "int32" if largest < 1 << 31 else "uint32"

    rounds_to_integer = not steps and result_type not in (*FLOATS, "bool")
    if rounds_to_integer and 2 * largest >= FLOAT32_INTEGERS:  # a float32 quotient could round onto a tie
        return Accumulation(accumulator, type_, result_type, Division.DIVIDE_TO_INTEGER)
    if type_ != "int64" and not problem.needs_true_quotients:
        division = Division.BY_RECIPROCAL
    else:
        division = Division.DIVIDE_IN_FLOAT32 if largest <= FLOAT32_INTEGERS else Division.DIVIDE_IN_FLOAT64
    return Accumulation(accumulator, type_, _rounded_from_float32(problem), division)
