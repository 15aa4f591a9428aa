"""What each post-op means to the compiler. `lanewise.ops` makes them, and nothing else lists them."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lanewise._core.c import Opcode, Operator, PassKernel


class Opcodes(NamedTuple):
    """The forms of one instruction of the registers' pass, by how it gets its operand."""

    number: Opcode | None
    data: Mapping[str, Opcode]  # by the type that is read. Any other is converted to the first
    factor: float | None = None  # the `value` that the forms for data need


Parts = Sequence[tuple[str, Any]]  # other post-ops, each with its one operand or None


class Definition(NamedTuple):
    """A post-op is its `parts`, if it has any for this option; else an instruction, or a pass of its own.

    The few that are none of these have a case in `Chain.apply`.
    """

    parts: Callable[..., Parts | None] | None = None  # from the option and the operands
    instruction: Opcodes | Opcode | None = None
    activation: PassKernel | None = None
    operator: Operator | None = None  # if `binary` has it
    swapped: str | None = None  # what gives the same with the value and the operand exchanged
    bounds: tuple[float, float] = (-math.inf, math.inf)  # of its results
    is_comparison: bool = False
    is_discontinuous: bool = False  # one ulp in its input can change its result by a whole step
    needs_axis: bool = False  # a 1-D operand is not taken to lie along the channels
    reads_out: bool = False


def _float32(data: Opcode, number: Opcode, float16: Opcode | None = None) -> Opcodes:
    return Opcodes(number, {"float32": data} | ({"float16": float16} if float16 else {}))


def _comparison(data: Opcode, number: Opcode, operator: Operator, swapped: str) -> Definition:
    return _binary(_float32(data, number), operator, swapped)._replace(
        bounds=(0, 1), is_comparison=True, is_discontinuous=True
    )


def _binary(instruction: Opcodes, operator: Operator | None, swapped: str) -> Definition:
    return Definition(instruction=instruction, operator=operator, swapped=swapped)


_SCALED_SUMS = {
    **{"float32": Opcode.ADD_SCALED_F32, "float16": Opcode.ADD_SCALED_F16},
    **{"int8": Opcode.ADD_SCALED_I8, "uint8": Opcode.ADD_SCALED_U8},
}
ADD_SCALED = Opcodes(None, _SCALED_SUMS)
QUANTIZE = _float32(Opcode.DIV, Opcode.QUANTIZE_SCALAR)
SELECT = _float32(Opcode.SELECT, Opcode.SELECT_SCALAR)
CONDITION = Opcodes(None, {"bool": Opcode.END})  # only carries the condition of a SELECT
LOAD = Opcodes(
    Opcode.LOAD_SCALAR,
    {"float32": Opcode.LOAD_F32, "float16": Opcode.LOAD_F16, "bfloat16": Opcode.LOAD_BF16}
    | {"int8": Opcode.LOAD_I8, "int16": Opcode.LOAD_I16, "int32": Opcode.LOAD_I32}
    | {"uint8": Opcode.LOAD_U8, "uint16": Opcode.LOAD_U16, "bool": Opcode.LOAD_BOOL},
)
STORE = Opcodes(
    None,
    {"float32": Opcode.STORE_F32, "float16": Opcode.STORE_F16, "bfloat16": Opcode.STORE_BF16}
    | {"int8": Opcode.STORE_I8, "int16": Opcode.STORE_I16, "int32": Opcode.STORE_I32}
    | {"uint8": Opcode.STORE_U8, "uint16": Opcode.STORE_U16, "bool": Opcode.STORE_BOOL},
)
_SIMPLE_POWERS: dict[float, Parts] = {1: [("mul", 1.0)], 2: [("square", None)]}

OPS = {
    # With one operand.
    "add": _binary(Opcodes(Opcode.ADD_SCALAR, _SCALED_SUMS, factor=1.0), Operator.ADD, "add"),
    "sub": _binary(Opcodes(Opcode.SUB_SCALAR, _SCALED_SUMS, factor=-1.0), Operator.SUB, "rsub"),
    "mul": _binary(_float32(Opcode.MUL, Opcode.MUL_SCALAR, Opcode.MUL_F16), Operator.MUL, "mul"),
    "div": _binary(_float32(Opcode.DIV, Opcode.DIV_SCALAR), Operator.DIV, "rdiv"),
    "max": _binary(_float32(Opcode.MAX, Opcode.MAX_SCALAR, Opcode.MAX_F16), Operator.MAX, "max"),
    "min": _binary(_float32(Opcode.MIN, Opcode.MIN_SCALAR, Opcode.MIN_F16), Operator.MIN, "min"),
    "rsub": _binary(_float32(Opcode.RSUB, Opcode.RSUB_SCALAR), None, "sub"),
    "rdiv": _binary(_float32(Opcode.RDIV, Opcode.RDIV_SCALAR), None, "div"),
    "eq": _comparison(Opcode.EQ, Opcode.EQ_SCALAR, Operator.EQ, "eq"),
    "ne": _comparison(Opcode.NE, Opcode.NE_SCALAR, Operator.NE, "ne"),
    "lt": _comparison(Opcode.LT, Opcode.LT_SCALAR, Operator.LT, "gt"),
    "le": _comparison(Opcode.LE, Opcode.LE_SCALAR, Operator.LE, "ge"),
    "gt": _comparison(Opcode.GT, Opcode.GT_SCALAR, Operator.GT, "lt"),
    "ge": _comparison(Opcode.GE, Opcode.GE_SCALAR, Operator.GE, "le"),
    "prelu": Definition(instruction=_float32(Opcode.PRELU, Opcode.PRELU_SCALAR)),
    # With none.
    "abs": Definition(instruction=Opcode.ABS),
    "square": Definition(instruction=Opcode.SQUARE),
    "sqrt": Definition(instruction=Opcode.SQRT),
    "round": Definition(instruction=Opcode.ROUND, is_discontinuous=True),
    # Activations. An option that is a number is the pass's parameter.
    "exp": Definition(activation=PassKernel.EXP),
    "log": Definition(activation=PassKernel.LOG),
    "tanh": Definition(activation=PassKernel.TANH, bounds=(-1, 1)),
    "sigmoid": Definition(activation=PassKernel.SIGMOID, bounds=(0, 1)),
    "erf": Definition(activation=PassKernel.ERF, bounds=(-1, 1)),
    "silu": Definition(activation=PassKernel.SILU),
    "elu": Definition(activation=PassKernel.ELU),
    "softplus": Definition(activation=PassKernel.SOFTPLUS),
    "mish": Definition(activation=PassKernel.MISH),
    "hard_swish": Definition(activation=PassKernel.HARD_SWISH),
    "gelu_erf": Definition(activation=PassKernel.GELU),
    "gelu_tanh": Definition(activation=PassKernel.GELU_TANH),
    "pow": Definition(_SIMPLE_POWERS.get, activation=PassKernel.POW),
    # Made of others.
    "gelu": Definition(lambda approximate: [("gelu_tanh" if approximate == "tanh" else "gelu_erf", None)]),
    "relu": Definition(lambda _: [("max", 0.0)]),
    "neg": Definition(lambda _: [("mul", -1.0)]),
    "leaky_relu": Definition(lambda _, alpha: [("prelu", alpha)]),
    "clip": Definition(lambda sides, *bounds: list(zip(sides, bounds, strict=True))),
    "linear": Definition(lambda _, scale, shift: [("mul", scale), ("add", shift)]),
    "hard_sigmoid": Definition(lambda _, a, b: [("mul", a), ("add", b), ("max", 0.0), ("min", 1.0)], bounds=(0, 1)),
    "dequantize": Definition(lambda _, scale, zero: [("sub", zero), ("mul", scale)], needs_axis=True),
    # With a case in the chain. Only graphs make `load` and those after it.
    "quantize": Definition(is_discontinuous=True, needs_axis=True),
    "select": Definition(is_discontinuous=True),
    "accumulate": Definition(reads_out=True),
    "load": Definition(instruction=LOAD),
    "as_stored": Definition(is_discontinuous=True),
    "save": Definition(),
    "save_condition": Definition(),
}
COMPARISONS = tuple(name for name, definition in OPS.items() if definition.is_comparison)
