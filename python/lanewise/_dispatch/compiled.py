"""Compiling a signature, and the bounded cache of what has been compiled."""

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from itertools import count
from typing import Any

import numpy as np

from lanewise._core import c
from lanewise._core.constant import Constant, Format, packed
from lanewise._core.postop import Saved
from lanewise._core.spec import Number, Spec, dense_strides
from lanewise._core.tensor import Argument, Tensor
from lanewise._core.types import Array, type_name
from lanewise._dispatch.problem import Primitive, Problem, Signature, StandIns
from lanewise._dispatch.selection import select
from lanewise._lowering.program import Program
from lanewise._lowering.stage import Stage, padding_stages
from lanewise._lowering.steps import PostOp
from lanewise._native import ffi, lib

MAX_CACHED_CALLS = 512
MAX_CACHED_BYTES = 32 << 20
_SMALL_PROGRAM = 4096  # bytes. A cache full of such adds too little to be worth counting.
_MAX_KNOWN_CALLS = 4 * MAX_CACHED_CALLS

# (primitive, target, options, dtype, out, number of sources, the ops' keys, the values' signatures...), where a
# signature is a Number, a Saved, or an array's (shape, strides, dtype, aligned). A Constant's adds whether it
# is coarse, and its class.
Key = tuple[Any, ...]

_NUMBER = Spec((), np.float64)


@lru_cache(maxsize=2 * MAX_CACHED_CALLS)
def _spec_of(signature: tuple[Any, ...]) -> Spec:
    shape, strides, dtype, aligned = signature[:4]
    return Spec(shape, dtype, strides, _aligned=aligned)


def signature_of(key: Key) -> Signature:
    primitive, _, options, dtype, out, source_count, op_keys, *values = key
    slots, offsets = count(1), count(0, ffi.sizeof(c.Number.ctype()))

    def argument(index: int, value: Any) -> Any:
        if isinstance(value, Saved):
            return value
        if isinstance(value, Number):
            return Argument(_NUMBER, "float64", c.SCALARS_SLOT, next(offsets), value)
        name = primitive.source_name(index) if index < source_count else "an operand"
        plain = Argument(_spec_of(value), type_name(value[2], name), next(slots))
        return plain._replace(is_constant=True, is_coarse=value[4]) if value[-1] is Constant else plain

    arguments = [argument(index, value) for index, value in enumerate(values)]
    first_operand = len(values) - sum(op_key[-1] for op_key in op_keys)
    operands = iter(arguments[first_operand:])
    post_ops = [
        PostOp(name, tuple(next(operands) for _ in range(n)), axis, option) for name, axis, option, n in op_keys
    ]
    sources, constants = tuple(arguments[:source_count]), tuple(arguments[source_count:first_operand])
    return Signature(sources, constants, options, tuple(post_ops), dtype, out and _spec_of(out), next(slots))


def _arguments(signature: Signature) -> list[Argument]:
    operands = (operand for op in signature.post_ops for operand in op.operands)
    return [value for value in (*signature.sources, *signature.constants, *operands) if isinstance(value, Argument)]


def _may_be_result(tensor: Tensor, target: Tensor) -> bool:
    return tensor.itemsize == target.itemsize and tensor[1:] == target[1:] and tensor.argument.number is None


def _allocator(spec: Spec) -> Callable[[], Array]:
    """For a spec that `is_like_new`. Any other is that of an `out`, and its program never allocates."""
    if spec.strides == dense_strides(spec.shape, spec.dtype.itemsize, range(len(spec.shape))):
        return partial(np.empty, spec.shape, spec.dtype)
    return lambda: np.ndarray(spec.shape, spec.dtype, None, 0, spec.strides)


class Compiled:
    """Everything that a call with one signature needs."""

    def __init__(self, key: Key) -> None:
        self.primitive: Primitive = key[0]
        self.signature = signature_of(key)
        self.problem: Problem = self.primitive.describe(self.signature)
        self.choice = select(self.primitive, self.signature, self.problem, key[1])
        result = self.problem.result
        self.needs_out = any(step.definition.reads_out for step in result.steps)
        self.allocate, *self.extra_allocators = map(_allocator, (result.spec, *self.problem.extra_results))

        stages: list[Stage] = []
        if 0 not in result.spec.shape:
            stages += self.choice.implementation.lower(self.problem, self.choice.target)
            stages += padding_stages(result.tensor, result.sizes)
        stages = [stage._replace(algorithm=stage.algorithm or self.choice.implementation.name) for stage in stages]
        aligned = (*self.problem.aligned_sources, *result.operands)
        in_place = {tensor.argument.slot for tensor in aligned if _may_be_result(tensor, result.tensor)}
        arguments = _arguments(self.signature)
        self.packing: Format | None = None
        if self.choice.implementation.packing and any(argument.is_constant for argument in arguments):
            self.packing = self.choice.implementation.packing(self.problem, self.choice.target)
        given = [self._spec_in_c(argument) for argument in arguments if argument.number is None]
        arrays = [result.spec, *given, *self.problem.extra_results]
        self.program = Program(self.choice.target, arrays, len(arguments) - len(given), in_place, stages)
        self.address = self.program.address

    def allocate_for(self, stand_ins: StandIns | None) -> Array:
        """The result of a call whose count of items may be another than it was compiled for."""
        if stand_ins is None or stand_ins.items is None:
            return self.allocate()
        spec = self.problem.result.spec
        return np.ndarray((stand_ins.items, *spec.shape[1:]), spec.dtype, None, 0, spec.strides)

    def _spec_in_c(self, argument: Argument) -> Spec:
        return self.packing.spec if self.packing and argument.is_constant else argument.spec

    def packed(self, constant: Constant) -> Array:
        """What the program takes in a constant's slot."""
        return packed(constant, self.packing)


def raise_for(status: int, primitive: Primitive, program: Program, values: list[Any] | None = None) -> None:
    """For the statuses that no other arrangement of the arrays would mend."""
    if status == c.Status.NO_MEMORY:
        needed = program.pointer.scratch_bytes + program.pointer.temporary_bytes
        raise MemoryError(f"{primitive.name} could not allocate {needed} bytes")
    if status == c.Status.REJECTED:
        culprit = primitive.culprit(values) if primitive.culprit and values else ""
        raise primitive.rejection_type(f"{primitive.rejection}; {culprit}" if culprit else primitive.rejection)


# Each step below is one atomic dictionary operation, so threads and forks need no lock.
CACHE: OrderedDict[Key, Compiled] = OrderedDict()
KNOWN_CALLS: dict[Key, Compiled] = {}  # entries of CACHE, by the cheaper key that `call` builds


def remember(call_key: Key, compiled: Compiled) -> None:
    if len(KNOWN_CALLS) >= _MAX_KNOWN_CALLS:
        KNOWN_CALLS.clear()
    KNOWN_CALLS[call_key] = compiled


def compile_and_cache(key: Key) -> Compiled:
    # Weights and reciprocals are worked out here and then cached, so the caller's settings must not reach them.
    callers_mode = lib.lw_set_default_float_mode()
    try:
        with np.errstate(all="ignore"):
            compiled = CACHE[key] = Compiled(key)
    finally:
        lib.lw_restore_float_mode(callers_mode)
    with suppress(KeyError, RuntimeError):  # another thread got there first
        excess = _excess_bytes() if compiled.program.nbytes > _SMALL_PROGRAM else 0
        while len(CACHE) > MAX_CACHED_CALLS or (excess > 0 and len(CACHE) > 1):
            excess -= CACHE.popitem(last=False)[1].program.nbytes
            KNOWN_CALLS.clear()
    return compiled


def _excess_bytes() -> int:
    # OrderedDict's own `values` hashes every key again, which would cost more than compiling.
    return sum(entry.program.nbytes for entry in list(dict.values(CACHE))) - MAX_CACHED_BYTES
