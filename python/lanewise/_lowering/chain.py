"""Compiles a stage's arithmetic into passes of instructions."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from lanewise._core.postop import Saved
from lanewise._core.tensor import Tensor
from lanewise._core.types import CONVERTED, FLOATS
from lanewise._lowering.steps import COMPARISONS, Step

ACTIVATIONS = ("exp", "log", "tanh", "sigmoid", "silu", "gelu", "elu", "softplus", "mish", "hard_swish", "pow")
_DISCONTINUOUS = ("quantize", "round", "as_stored", "select", *COMPARISONS)


class Produced(NamedTuple):
    """The tile that a driver hands over."""

    type: str


class Buffer(NamedTuple):
    """A tile of the chain's own."""

    name: str
    type: str = "float32"


Place: TypeAlias = Tensor | Produced | Buffer


class Instruction(NamedTuple):
    """`code` names an `lw_opcode` or `lw_operator` without its suffixes, which depend on how the operand is read."""

    code: str = "END"
    operand: Place | float | None = None
    type: str = "float32"  # what the operand is converted to, if it is read as data
    value: Tensor | float = 0.0
    writes: bool = False
    may_invert: bool = False
    is_exact: bool = False  # a comparison with a number, which is not rounded to float32 first


class Pass(NamedTuple):
    kernel: str
    instructions: list[Instruction]


def needs_true_division(later_steps: Sequence[Step], result_type: str) -> bool:
    """Whether one ulp in a value could change the result by a whole step."""
    return result_type not in FLOATS or any(step.name in _DISCONTINUOUS for step in later_steps)


def _fits_16_bits(place: Place) -> bool:
    if isinstance(place, Tensor) and (number := place.argument.number):
        return not number.is_float and max(-number.low, number.high) < 1 << 16
    return place.type in ("int8", "uint8", "int16", "uint16")


def _wide_source(source: Tensor) -> Instruction:
    if source.type in ("int64", "uint64"):
        return Instruction("I64" if source.type == "int64" else "U64", source, source.type)
    return Instruction("F64", source, "float64", source.remainder() if source.argument.number else 0.0)


class Chain:
    """The passes that take a value to the target. The value is at a place, or in the registers of an open pass."""

    def __init__(self, target: Tensor, start: Place | float) -> None:
        self.target = target
        self.produced_type = start.type if isinstance(start, Produced) else "float32"
        self.passes: list[Pass] = []
        self._place: Place | float | None = start
        self._saved: dict[Saved, Place] = {}

    @property
    def is_bare(self) -> bool:
        first = self.passes[0]
        return first.kernel == "MOVE" and first.instructions[0].operand == Produced(self.target.type)

    def emit(self, code: str, operand: Place | float | None = None, **details: object) -> None:
        """Add an instruction that works on the value in registers."""
        self._load()
        self.passes[-1].instructions.append(Instruction(code, operand, **details))  # type: ignore[arg-type]

    def _load(self) -> None:
        if self._place is not None:
            self.passes.append(Pass("REGISTERS", [Instruction("LOAD", self._place)]))
            self._place = None

    def keep(self, name: str) -> Place:
        """Somewhere that holds the present value until `name` is used again."""
        if isinstance(self._place, Tensor) or self._place == Produced("float32"):
            assert isinstance(self._place, Tensor | Produced)
            return self._place
        return self._store_as("float32", name)

    def _store_as(self, type_: str, name: str) -> Buffer:
        self.emit("STORE", Buffer(name, type_))
        return Buffer(name, type_)

    def restart(self, place: Place) -> None:
        """Drop the present value, and go on with another."""
        if isinstance(place, Produced):
            self.produced_type = place.type
        self._place = place

    def end_pass(self) -> Place:
        """Put the value in memory, and return where."""
        if self._place is None or isinstance(self._place, float):
            self.emit("STORE", Buffer("working"))
            self._place = Buffer("working")
        return self._place

    def typed(self, kernel: str, code: str, type_: str, *others: Place, condition: Tensor | None = None) -> None:
        """A pass in `type_` over the present value and others."""
        sources = [Instruction(code, place, type_) for place in (self.end_pass(), *others)]
        conditions = [Instruction(operand=condition, type="bool")] if condition else []
        self._place = Buffer("typed", type_)
        self.passes.append(Pass(kernel, [*conditions, *sources, Instruction(operand=self._place, type=type_)]))

    def wide(self, operator: str, other: Tensor) -> None:
        """A comparison, sum or difference of a tensor and another, which sees every bit of 64-bit integers."""
        assert isinstance(self._place, Tensor)
        sources = [_wide_source(self._place), _wide_source(other)]
        self._place = Buffer("typed", "bool" if operator in COMPARISONS else "float64")
        result = Instruction(f"OP_{operator.upper()}", self._place, self._place.type)
        self.passes.append(Pass("BINARY_WIDE", [*sources, result]))

    def narrow(self) -> None:
        """Round a float64 value to float32, as the post-ops need it."""
        source = Instruction(operand=self.end_pass(), type="float64")
        self._place = Buffer("working")
        self.passes.append(Pass("NARROW", [source, Instruction(operand=self._place)]))

    def arithmetic(self, name: str, operand: Place | float, *, may_invert: bool = False) -> None:
        """value = value <name> operand, for the name of a binary post-op."""
        self.emit(name.upper(), operand, may_invert=may_invert)

    def scale(self, factor: Tensor) -> None:
        if not factor.equals(1):
            self.emit("MUL", factor)

    def subtract(self, zero_point: Place) -> None:
        if not (isinstance(zero_point, Tensor) and zero_point.equals(0)):
            self.arithmetic("sub", zero_point)

    def add_scaled(self, operand: Place, factor: Tensor | float) -> None:
        self.emit("ADD_SCALED", operand, value=factor)

    def select(self, condition: Place, other: Place) -> None:
        self.emit("SELECT", other)
        self.emit("CONDITION", condition, type="bool")

    def finish(self, steps: Sequence[Step] = ()) -> "Chain":
        """Apply the post-ops, then store to the target."""
        for index, step in enumerate(steps):
            self._apply(step, steps[index + 1 :])
        place, target = self._place, self.target
        if place is None or isinstance(place, float):
            self.emit("STORE", target, writes=True)
        elif self.passes and self.passes[-1].instructions[-1].operand == place:
            last = self.passes[-1].instructions
            last[-1] = last[-1]._replace(operand=target, writes=True)
        else:
            type_ = target.type if place.type in CONVERTED else place.type
            moves = [Instruction(operand=place, type=type_), Instruction(operand=target, type=type_, writes=True)]
            self.passes.append(Pass("MOVE", moves))
        return self

    def _activate(self, kernel: str, parameter: float) -> None:
        if isinstance(self._place, Produced | Buffer) and self._place.type != "float32":
            self._load()
        source = Instruction(operand=self.end_pass(), value=parameter)
        self._place = Buffer("working")
        self.passes.append(Pass(kernel, [source, Instruction(operand=self._place)]))

    def _apply(self, step: Step, later: Sequence[Step]) -> None:
        operands = [self._saved[operand] if isinstance(operand, Saved) else operand for operand in step.operands]
        match step.name, step.option:
            case "save", slot:
                self._saved[Saved(slot)] = self.keep(f"saved {slot}")
            case "save_condition", slot:
                self._saved[Saved(slot)] = self._store_as("bool", f"saved {slot}")
            case "load", _:
                self.emit("LOAD", operands[0])
            case "as_stored", type_:
                self.emit("LOAD", self._store_as(type_, "stored"))
            case "relu", _ if not later and self._place is None and self.target.type in ("uint8", "uint16"):
                pass  # the store saturates
            case "relu", _:
                self.emit("MAX", 0.0)
            case "neg", _:
                self.emit("MUL", -1.0)
            case ("abs" | "square" | "sqrt" | "round") as name, _:
                self.emit(name.upper())
            case "pow", 2:
                self.emit("SQUARE")
            case "pow", 1:
                self.emit("MUL", 1.0)
            case "gelu", approximate:
                self._activate("GELU_TANH" if approximate == "tanh" else "GELU", 0.0)
            case name, parameter if name in ACTIVATIONS:
                self._activate(name.upper(), parameter or 0.0)
            case "leaky_relu", _:
                self.emit("PRELU", operands[0])
            case "clip", sides:
                for side, bound in zip(sides, operands, strict=True):
                    self.arithmetic(side, bound)
            case ("linear" | "hard_sigmoid") as name, _:
                self.emit("MUL", operands[0])
                self.arithmetic("add", operands[1])
                if name == "hard_sigmoid":
                    self.emit("MAX", 0.0)
                    self.emit("MIN", 1.0)
            case "select", _:
                self.select(*operands)
            case "quantize", _:
                self._quantize(operands[0], operands[1], is_last=not later)
            case "dequantize", _:
                self.subtract(operands[1])
                self.emit("MUL", operands[0])
            case "accumulate", _:
                assert isinstance(operands[0], Tensor)
                self.add_scaled(self.target, operands[0])
            case name, option:
                may_invert = name == "div" and option != "exact" and not needs_true_division(later, self.target.type)
                self.arithmetic(name, operands[0], may_invert=may_invert)

    def _quantize(self, scale: Place, zero_point: Place, *, is_last: bool) -> None:
        store_rounds = is_last and self.target.type not in (*FLOATS, "bool")
        saturates_early = store_rounds and self.target.itemsize <= 2 and _fits_16_bits(zero_point)
        self.emit("QUANTIZE" if saturates_early else "DIV", scale)
        if not (store_rounds and isinstance(zero_point, Tensor) and zero_point.equals(0)):
            self.emit("ROUND")
            self.arithmetic("add", zero_point)  # even of 0, which turns -0 into 0
