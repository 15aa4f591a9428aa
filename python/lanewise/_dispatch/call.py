"""The path of every call: take the values, look up what was compiled for them, run it."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from lanewise._core import c
from lanewise._core.arguments import PLAIN_TYPES, frozen, hashable
from lanewise._core.arrays import Symbolic, as_out, as_value, copy_of
from lanewise._core.constant import Constant, ConstantSpec
from lanewise._core.foreign import note_written
from lanewise._core.postop import Op, Saved, as_chain
from lanewise._core.spec import Spec, number_of
from lanewise._core.target import Target
from lanewise._core.types import Array
from lanewise._dispatch.compiled import (
    CACHE,
    KNOWN_CALLS,
    Compiled,
    Key,
    compile_and_cache,
    raise_for,
    remember,
    signature_of,
)
from lanewise._dispatch.cpu import current_target
from lanewise._dispatch.problem import Primitive, Problem, StandIns
from lanewise._native import fingerprint
from lanewise._native import run as run_program

CAPTURE = object()  # as `out`, makes a call return its Request

_NOTHING: tuple[Any, ...] = ()
_known_call = KNOWN_CALLS.get
_OVERLAP_EFFORT = 10_000  # exact overlap is NP-hard; past this, assume it


class Request(NamedTuple):
    """A call that has not run. Its fields are the arguments of `call`."""

    primitive: Primitive
    sources: tuple[Any, ...]
    options: tuple[Any, ...]
    post_ops: tuple[Op, ...]
    dtype: Any
    out: Any
    constants: tuple[Any, ...] = ()

    def values(self) -> list[Any]:
        """Sources, constants and operands, in the order of their slots."""
        sources = [self.source_value(index) for index in range(len(self.sources))]
        constants = [as_value(constant, self.primitive.constant_name or "a constant") for constant in self.constants]
        return [*sources, *constants, *(value for op in self.post_ops for value in op._values)]

    def source_value(self, index: int) -> Any:
        source = self.sources[index]
        if index == self.primitive.packed_source and type(source) is Constant:
            return source
        return as_value(source, self.primitive.source_name(index))

    def with_constants(self, values: list[Any]) -> tuple[Any, ...]:
        """The sources among `values`, but each that was given as a constant as that."""
        return tuple([given if type(given) is Constant else value for given, value in zip(self.sources, values)])

    def frozen_options(self) -> tuple[Any, ...]:
        return tuple([option if type(option) in PLAIN_TYPES else hashable(frozen(option)) for option in self.options])

    def key(self, target: Target, values: list[Any], out: Array | Spec | None) -> Key:
        options, dtype = self.frozen_options(), hashable(self.dtype)
        op_keys = tuple(op._key for op in self.post_ops)
        out_signature = None if out is None else _signature(out)
        return (
            self.primitive,
            target,
            options,
            dtype,
            out_signature,
            len(self.sources),
            op_keys,
            *map(_signature, values),
        )

    def describe(self, values: list[Any]) -> Problem:
        """Checks the call without compiling it."""
        return self.primitive.describe(signature_of(self.key(current_target(), values, None)))


def _signature(value: Any) -> Any:
    if type(value) is ndarray:
        return value.shape, value.strides, value.dtype, value.flags.aligned
    if type(value) is Constant:
        return value._signature
    if type(value) is ConstantSpec:
        return value.signature
    if isinstance(value, Spec):
        return value.shape, value.strides, value.dtype, value._aligned
    return value if type(value) is Saved else number_of(value)


def call(
    primitive: Primitive,
    sources: tuple[Any, ...],
    options: tuple[Any, ...],
    post_ops: Any,
    dtype: Any,
    out: Any,
    constants: tuple[Any, ...] = (),
) -> Any:
    """Run a primitive. A call of plain arrays and numbers that has been seen before takes the fewest bytecodes."""
    values, op_keys = sources + constants, _NOTHING
    if post_ops is not _NOTHING:
        post_ops = as_chain(post_ops)
        for op in post_ops:
            values += op._values
            op_keys += (op._key,)
    key = primitive, options, dtype, current_target(), len(sources), op_keys, fingerprint(out, values)
    try:
        compiled = _known_call(key)
    except (TypeError, ValueError):  # an option is a list or an array
        compiled = None
    if compiled is not None:
        result = compiled.allocate() if out is None else out
        if not run_program(compiled.address, result, values):
            return result
    request = Request(primitive, sources, options, post_ops, dtype, out, constants)
    if out is CAPTURE:
        return request
    if primitive.packed_source is not None and type(sources[primitive.packed_source]) is Constant:
        return _call_with_constant(request, key, values, primitive.packed_source)
    return run(request, current_target(), key[3:] if key[-1] else ())


def _call_with_constant(request: Request, key: Key, values: tuple[Any, ...], index: int) -> Any:
    """`call`'s short path for weights that are a constant, which `fingerprint` does not know."""
    weights, out = values[index], request.out
    others = [np.asarray(value) if type(value) is Constant else value for value in values[:index] + values[index + 1 :]]
    key = (*key[:-1], weights._signature, fingerprint(out, tuple(others)))
    try:
        compiled = _known_call(key)
    except (TypeError, ValueError):
        compiled = None
    if compiled is not None:
        result = compiled.allocate() if out is None else out
        if not run_program(compiled.address, result, (*others[:index], compiled.packed(weights), *others[index:])):
            return result
    return run(request, current_target(), key[3:] if key[-1] else ())


def lookup(request: Request, target: Target, values: list[Any], out: Array | Spec | None) -> Compiled:
    key = request.key(target, values, out)
    return _logged(CACHE.get(key) or compile_and_cache(key), values)


def _lookup_any_size(
    request: Request, target: Target, values: list[Any], out: Array | None
) -> tuple[Compiled, StandIns | None]:
    """The program that serves every size of the call's arrays, if the primitive has one."""
    stand_ins = request.primitive.stand_ins and request.primitive.stand_ins(request, values, out)
    if stand_ins:
        key = request.key(target, stand_ins.values, stand_ins.out)
        if (compiled := CACHE.get(key)) is None:
            request.primitive.describe(signature_of(request.key(target, values, out)))  # errors name the real shapes
            compiled = compile_and_cache(key)
        if compiled.program.pointer.reads_dims:
            return _logged(compiled, values), stand_ins
    return lookup(request, target, values, out), None


def _logged(compiled: Compiled, values: list[Any]) -> Compiled:
    if _VERBOSE:
        pairs = zip(compiled.signature.sources, values)
        sources = ", ".join(f"{source.type}{list(getattr(value, 'shape', ()))}" for source, value in pairs)
        _logger.info("%s(%s) runs on %s", compiled.primitive.name, sources, compiled.choice.name)
    return compiled


def run(request: Request, target: Target, rest_of_key: Key = ()) -> Any:
    """The path that takes anything. With the rest of its key, `call` will find the same program by itself."""
    values = request.values()
    for index, value in enumerate((*values, request.out)):
        if isinstance(value, Symbolic):
            return value._record(request)
        if isinstance(value, Spec):
            primitive = request.primitive
            name = primitive.source_name(index) if index < len(request.sources) else "out, fill or an operand"
            raise TypeError(f"{name} is a Spec, which has no values; use lanewise.plan({primitive.name}, ...)")
    out = None if request.out is None else as_out(request.out)
    if request.primitive.stand_ins:  # C will read their dims, which no other thread can change in a view of our own
        values = [value.view() if type(value) is ndarray else value for value in values]
        out = None if out is None else out.view()
    compiled, stand_ins = _lookup_any_size(request, target, values, out)
    if out is None and compiled.needs_out:
        raise ValueError("accumulate adds to what out holds; pass out=")
    result = compiled.allocate_for(stand_ins) if out is None else out
    extras = [allocate() for allocate in compiled.extra_allocators]
    if rest_of_key and not (extras or stand_ins or _VERBOSE):  # the options as compiled, since the caller's may change
        remember((request.primitive, compiled.signature.options, compiled.signature.dtype, *rest_of_key), compiled)

    status = _execute(compiled, result, values, extras, c.Trust.SIGNATURES)
    if status == c.Status.OVERLAP:
        values = [_detached(value, result, compiled, slot) for value, slot in zip(values, _slots(values), strict=True)]
        compiled, _ = _lookup_any_size(request, target, values, out)
        status = _execute(compiled, result, values, extras, c.Trust.DISJOINT)
    raise_for(status, request.primitive, compiled.program, values)
    if status != c.Status.DONE:
        raise RuntimeError(f"an array was changed by another thread while {request.primitive.name} was being called")
    if out is not request.out:  # the caller gets what was given
        result = request.out
        note_written(result)
    return (result, *extras) if extras else result


def _execute(compiled: Compiled, result: Array, values: list[Any], extras: list[Array], trust: int) -> int:
    given = [
        compiled.packed(value) if type(value) is Constant else value for value in values if type(value) is not Saved
    ]
    return run_program(compiled.address, result, (*given, *extras), trust)


def _slots(values: list[Any]) -> list[int]:
    return [int(slot) for slot in np.cumsum([type(value) in (ndarray, Constant) for value in values])]


def _detached(value: Any, result: Array, compiled: Compiled, slot: int) -> Any:
    """The value, or a copy of it if writing the result could change it before it is read."""
    if type(value) is not ndarray:
        return value
    if compiled.program.pointer.arrays[slot].may_be_result and value.ctypes.data == result.ctypes.data:
        return value
    try:
        if not np.shares_memory(value, result, _OVERLAP_EFFORT):  # type: ignore[arg-type, unused-ignore]
            return value
    except RuntimeError:  # NumPy's TooHardError
        pass
    return copy_of(value)


_VERBOSE = os.environ.get("LANEWISE_VERBOSE", "").strip().lower() not in ("", "0", "false", "no", "off")
if _VERBOSE:
    import logging

    _logger = logging.getLogger("lanewise")
    _logger.setLevel(logging.INFO)
    if not _logger.hasHandlers():
        _logger.addHandler(logging.StreamHandler())
