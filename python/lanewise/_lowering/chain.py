"""Compiles a stage's arithmetic into passes of instructions."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from lanewise._core.c import Opcode, PassKernel
from lanewise._core.op_table import ADD_SCALED, CONDITION, LOAD, OPS, QUANTIZE, SELECT, STORE, Opcodes
from lanewise._core.postop import Saved
from lanewise._core.tensor import Tensor
from lanewise._core.types import CODES, CONVERTED, FLOATS
from lanewise._lowering.steps import Step, elementary


class Produced(NamedTuple):
    """The tile that a driver hands over."""

    type: str


class Buffer(NamedTuple):
    """A tile of the chain's own."""

    name: str
    type: str = "float32"


Place: TypeAlias = Tensor | Produced | Buffer


class Instruction(NamedTuple):
    code: Opcodes | int = Opcode.END  # of several forms, the binder picks one by how the operand is read
    operand: Place | float | None = None
    type: str = "float32"  # what the operand is converted to, where the form does not say
    value: Tensor | float = 0.0
    writes: bool = False
    may_invert: bool = False
    is_exact: bool = False  # a comparison with a number, which is not rounded to float32 first


class Pass(NamedTuple):
    kernel: PassKernel
    instructions: list[Instruction]


def needs_true_division(later_steps: Sequence[Step], result_type: str) -> bool:
    """Whether one ulp in a value could change the result by a whole step."""
    return result_type not in FLOATS or any(step.definition.is_discontinuous for step in later_steps)


def _fits_16_bits(place: Place | float) -> bool:
    if isinstance(place, Tensor) and (number := place.argument.number):
        return not number.is_float and max(-number.low, number.high) < 1 << 16
    return not isinstance(place, float) and place.type in ("int8", "uint8", "int16", "uint16")


def _wide_source(source: Tensor) -> Instruction:
    if source.type in ("int64", "uint64"):
        return Instruction(CODES[source.type], source, source.type)
    return Instruction(CODES["float64"], source, "float64", source.remainder() if source.argument.number else 0.0)


class Chain:
    """The passes that take a value to the result. The value is at a place, or in the registers of an open pass."""

    def __init__(self, result: Tensor, start: Place | float) -> None:
        self.result = result
        self.produced_type = start.type if isinstance(start, Produced) else "float32"
        self.passes: list[Pass] = []
        self._place: Place | float | None = start
        self._saved: dict[Saved, Place] = {}

    @property
    def is_bare(self) -> bool:
        """Whether the produced values are the result's."""
        first = self.passes[0]
        return first.kernel == PassKernel.MOVE and first.instructions[0].operand == Produced(self.result.type)

    def _emit(self, instruction: Instruction) -> None:
        """Add an instruction that works on the value in registers."""
        self._load()
        self.passes[-1].instructions.append(instruction)

    def _load(self) -> None:
        if self._place is not None:
            self.passes.append(Pass(PassKernel.REGISTERS, [Instruction(LOAD, self._place)]))
            self._place = None

    def keep(self, name: str) -> Place:
        """Somewhere that holds the present value until `name` is used again."""
        if isinstance(self._place, Tensor) or self._place == Produced("float32"):
            assert isinstance(self._place, Tensor | Produced)
            return self._place
        return self._store_as("float32", name)

    def _store_as(self, type_: str, name: str) -> Buffer:
        self._emit(Instruction(STORE, Buffer(name, type_)))
        return Buffer(name, type_)

    def restart(self, place: Place) -> None:
        """Drop the present value, and go on with another."""
        if isinstance(place, Produced):
            self.produced_type = place.type
        self._place = place

    def _end_pass(self) -> Place:
        """Put the value in memory, and return where."""
        if self._place is None or isinstance(self._place, float):
            self._place = self._store_as("float32", "working")
        return self._place

    def typed(self, kernel: PassKernel, code: int, type_: str, other: Place, condition: Tensor | None = None) -> None:
        """A pass in `type_` over the present value and another."""
        sources = [Instruction(code, place, type_) for place in (self._end_pass(), other)]
        conditions = [Instruction(operand=condition, type="bool")] if condition else []
        self._place = Buffer("typed", type_)
        self.passes.append(Pass(kernel, [*conditions, *sources, Instruction(operand=self._place, type=type_)]))

    def wide(self, name: str, other: Tensor) -> None:
        """A comparison, sum or difference of a tensor and another, which sees every bit of 64-bit integers."""
        operator = OPS[name].operator
        assert isinstance(self._place, Tensor) and operator is not None
        sources = [_wide_source(self._place), _wide_source(other)]
        self._place = Buffer("typed", "bool" if OPS[name].is_comparison else "float64")
        self.passes.append(
            Pass(PassKernel.BINARY_WIDE, [*sources, Instruction(operator, self._place, self._place.type)])
        )

    def convert(self, kernel: PassKernel, type_: str = "float32", parameter: float = 0.0) -> None:
        """A pass from the present value in `type_` to float32."""
        source = Instruction(operand=self._end_pass(), type=type_, value=parameter)
        self._place = Buffer("working")
        self.passes.append(Pass(kernel, [source, Instruction(operand=self._place)]))

    def arithmetic(
        self, name: str, operand: Place | float | None = None, *, may_invert: bool = False, is_exact: bool = False
    ) -> None:
        """Apply a post-op that is one instruction."""
        code = OPS[name].instruction
        assert code is not None
        self._emit(Instruction(code, operand, may_invert=may_invert, is_exact=is_exact))

    def add_scaled(self, operand: Place, factor: Tensor | float) -> None:
        self._emit(Instruction(ADD_SCALED, operand, value=factor))

    def select(self, condition: Place | float, other: Place | float) -> None:
        self._emit(Instruction(SELECT, other))
        self._emit(Instruction(CONDITION, condition))

    def finish(self, steps: Sequence[Step] = ()) -> "Chain":
        """Apply the post-ops, then store to the result."""
        steps = elementary(steps)
        for index, step in enumerate(steps):
            self.apply(step, steps[index + 1 :])
        place, result = self._place, self.result
        if place is None or isinstance(place, float):
            self._emit(Instruction(STORE, result, writes=True))
        elif self.passes and self.passes[-1].instructions[-1].operand == place:
            last = self.passes[-1].instructions
            last[-1] = last[-1]._replace(operand=result, writes=True)
        else:
            type_ = result.type if place.type in CONVERTED else place.type
            moves = [Instruction(operand=place, type=type_), Instruction(operand=result, type=type_, writes=True)]
            self.passes.append(Pass(PassKernel.MOVE, moves))
        return self

    def apply(self, step: Step, later: Sequence[Step] = ()) -> None:
        """One elementary step. What follows it decides how exact a quotient must be, and what a store may do."""
        operands = [self._saved[operand] if isinstance(operand, Saved) else operand for operand in step.operands]
        match step.name, step.option:
            case "save", slot:
                self._saved[Saved(slot)] = self.keep(f"saved {slot}")
            case "save_condition", slot:
                self._saved[Saved(slot)] = self._store_as("bool", f"saved {slot}")
            case "as_stored", type_:
                self._emit(Instruction(LOAD, self._store_as(type_, "stored")))
            case "select", _:
                self.select(*operands)
            case "quantize", _:
                self._quantize(operands[0], operands[1], is_last=not later)
            case "accumulate", _:
                assert isinstance(operands[0], Tensor)
                self.add_scaled(self.result, operands[0])
            case "max", _ if operands == [0.0] and not later and self._store_clamps_at_zero:
                pass
            case "div", option:
                may_invert = option != "exact" and not needs_true_division(later, self.result.type)
                self.arithmetic("div", operands[0], may_invert=may_invert)
            case _, parameter if (kernel := step.definition.activation) is not None:
                if isinstance(self._place, Produced | Buffer) and self._place.type != "float32":
                    self._load()
                self.convert(kernel, parameter=parameter or 0.0)
            case name, _:
                self.arithmetic(name, *operands)

    @property
    def _store_clamps_at_zero(self) -> bool:
        return self._place is None and self.result.type in ("uint8", "uint16")

    def _quantize(self, scale: Place | float, zero_point: Place | float, *, is_last: bool) -> None:
        store_rounds = is_last and self.result.type not in (*FLOATS, "bool")
        if store_rounds and self.result.itemsize <= 2 and _fits_16_bits(zero_point):  # so large quotients saturate
            self._emit(Instruction(QUANTIZE, scale))
        else:
            self.arithmetic("div", scale)
        if not (store_rounds and isinstance(zero_point, Tensor) and zero_point.equals(0)):
            self.arithmetic("round")
            self.arithmetic("add", zero_point)  # even of 0, which turns -0 into 0
