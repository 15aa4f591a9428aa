"""Operations that never pass through float32: those in the elements' own type, and those that it could not hold."""

from collections.abc import Callable, Iterator
from functools import partial

from lanewise._core import c
from lanewise._core.op_table import COMPARISONS, OPS
from lanewise._core.target import Target
from lanewise._core.tensor import Tensor
from lanewise._core.types import CONVERTED, FLOATS, integer_range
from lanewise._dispatch.problem import Implementation
from lanewise._lowering.chain import Chain
from lanewise._lowering.stage import Stage, chain_stage
from lanewise._primitives.elementwise.problem import Elementwise, integers_of, may_exceed, transposed_dim

_BINARY_PASSES = {
    **{"float32": c.PassKernel.BINARY_F32, "float16": c.PassKernel.BINARY_F16, "float64": c.PassKernel.BINARY_F64},
    **{"int8": c.PassKernel.BINARY_I8, "int16": c.PassKernel.BINARY_I16, "int32": c.PassKernel.BINARY_I32},
    **{"uint8": c.PassKernel.BINARY_U8, "uint16": c.PassKernel.BINARY_U16},
}
_SELECT_PASSES = {1: c.PassKernel.SELECT_8, 2: c.PassKernel.SELECT_16, 4: c.PassKernel.SELECT_32}


def _lower(build: Callable[[Elementwise], Chain], problem: Elementwise, target: Target) -> Iterator[Stage]:
    return (chain_stage(build(problem).finish(problem.result.steps), region) for region in problem.regions())


def _fits(source: Tensor, type_: str) -> bool:
    """Whether converting the source to `type_` changes no value."""
    if source.type == type_:
        return True
    if type_ in FLOATS or not (held := integers_of(source)):
        return False
    return integer_range(type_)[0] <= held[0] and held[1] <= integer_range(type_)[1]


def _own_type(problem: Elementwise) -> str:
    return "int32" if _needs_32_bits(problem) else problem.result.tensor.type


def _needs_32_bits(problem: Elementwise) -> bool:
    """Whether float32 could lose a bit that the result must show."""
    result, sources = problem.result, problem.sources
    if problem.scales:
        return False
    strong = sources if sources[0].argument.number is None else sources[::-1]
    types = {strong[0].type, *(source.type for source in strong[1:] if source.type not in CONVERTED)}
    has_wide = bool(types & {"int32", *CONVERTED})
    if problem.algorithm in COMPARISONS:
        return has_wide
    if result.steps:
        return False
    if result.tensor.type not in FLOATS:
        return has_wide or result.tensor.type == "int32"
    return has_wide and all(map(integers_of, sources)) and problem.algorithm != "div"


def _has_own_kernel(types: tuple[str, ...], problem: Elementwise, target: Target) -> str | None:
    type_, op = _own_type(problem), problem.algorithm
    if not problem.is_plain and not (op in COMPARISONS and type_ == "int32" and not problem.scales):
        return "has scales or post-ops; needs neither"
    if type_ not in types or not all(_fits(source, type_) for source in problem.sources):
        return f"mixes or converts types, or is not in one of {', '.join(types)}"
    if type_ == "int32":
        saturates_alike = problem.result.tensor.type not in FLOATS or op not in ("add", "sub", "mul")
        return None if op != "div" and saturates_alike else f"{op} to {problem.result.tensor.type} needs float64"
    operations = ("add", "sub", "mul") if type_ in FLOATS else ("add", "sub", "max", "min")
    if op not in operations:
        return f"{type_} has only {', '.join(operations)}; got {op}"
    return None


def _reads_whole_rows(problem: Elementwise, target: Target) -> str | None:
    """Floats lose nothing in registers, where a broadcast or transposed source is cheaper."""
    if _own_type(problem) in FLOATS:
        for region in problem.regions():
            if transposed_dim(problem.sources[0], region):
                return "the first source is transposed; needs the result's memory order"
            if any(source.view(region).dims[-1][1] == 0 for source in problem.sources):
                return "a source is constant along rows; needs both to vary"
    return None


def _operation(problem: Elementwise) -> str:
    return "add" if problem.algorithm == "sum" else problem.algorithm


def _typed_chain(problem: Elementwise, type_: str | None = None) -> Chain:
    chain, type_ = Chain(problem.result.tensor, problem.sources[0]), type_ or _own_type(problem)
    operator = OPS[_operation(problem)].operator
    assert operator is not None
    for source in problem.sources[1:]:
        chain.typed(_BINARY_PASSES[type_], operator, type_, source)
    if problem.result.steps and type_ == "float64":
        chain.convert(c.PassKernel.NARROW, "float64")
    return chain


def _too_wide_for_float32(problem: Elementwise, target: Target) -> str | None:
    return None if _needs_32_bits(problem) else "float32 is exact enough here"


def _needs_64_bits(problem: Elementwise, target: Target) -> str | None:
    """Rounding keeps an integer's order among all narrower ones, but not among floats, and a difference shows it."""
    sources, op = problem.sources, problem.algorithm
    if problem.scales or len(sources) != 2:
        return "has scales, or not two sources; needs two as they are"
    are_wide = [may_exceed(source, 53) for source in sources]
    if op not in COMPARISONS:
        cancels = op in ("add", "sub", "sum") and all(are_wide) and _needs_32_bits(problem)
        return None if cancels else "is no plain sum or difference of two 64-bit integers"
    if _needs_32_bits(problem):
        return None if any(are_wide) else "float64 holds both sources"
    a, b = sources
    rounds_integers = a.type in FLOATS and may_exceed(b, 24) and not (a.argument.number or b.argument.number)
    return None if rounds_integers else "float32 is exact enough here"


def _wide_chain(problem: Elementwise) -> Chain:
    chain = Chain(problem.result.tensor, problem.sources[0])
    chain.wide(_operation(problem), problem.sources[1])
    return chain


def _unscaled(problem: Elementwise, target: Target) -> str | None:
    return None if problem.is_plain else "has scales or post-ops; needs neither"


def _selecting_chain(problem: Elementwise) -> Chain:
    (a, b, condition), result = problem.sources, problem.result.tensor
    chain = Chain(result, a)
    chain.typed(_SELECT_PASSES[result.itemsize], c.Opcode.END, result.type, b, condition)
    return chain


def _binary(name: str, *types: str) -> Implementation:
    checks = (partial(_has_own_kernel, types), _reads_whole_rows)
    kernels = tuple(c.SLOTS.passes[_BINARY_PASSES[type_]] for type_ in types)
    return Implementation(name, partial(_lower, _typed_chain), checks, kernels)


FLOAT16 = _binary("float16", "float16")._replace(needs_vector_kernels=True)
BINARY = _binary("own_type", "float32", "int8", "uint8", "int16", "uint16", "int32")
SELECT = Implementation(
    "own_type",
    partial(_lower, _selecting_chain),
    checks=(_unscaled,),
    kernels=tuple(c.SLOTS.passes[kernel] for kernel in _SELECT_PASSES.values()),
    moves_bits=lambda problem: True,
)
WIDE_INTEGERS = Implementation("wide_integers", partial(_lower, _wide_chain), (_needs_64_bits,))
FLOAT64 = Implementation("float64", partial(_lower, partial(_typed_chain, type_="float64")), (_too_wide_for_float32,))
