"""`plan` and `explain`."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from numpy import asarray, ndarray

from lanewise._core.arguments import frozen, shown
from lanewise._core.arrays import Symbolic, as_out, as_value
from lanewise._core.constant import Constant
from lanewise._core.postop import Op
from lanewise._core.spec import Spec, is_like_new, spec_of
from lanewise._core.types import type_name
from lanewise._dispatch.call import CAPTURE, Request, lookup, run
from lanewise._dispatch.compiled import Compiled
from lanewise._dispatch.cpu import LADDER, current_target, why_unusable
from lanewise._dispatch.selection import candidates
from lanewise._native import fingerprint
from lanewise._native import run as run_program
from lanewise._primitives.camera.frames import put_together, taken_apart
from lanewise._primitives.catalogue import PRIMITIVES
from lanewise._stored import reduced

_ANY_ARRAY = ndarray(0)


class Descriptor(NamedTuple):
    """What a plan computes. A source that is a Python number has the shape ()."""

    sources: tuple[Spec, ...]
    result: Spec
    algorithm: str
    factors: tuple[float, ...]
    post_ops: tuple[Op, ...]


def _without_data(value: Any) -> Any:
    if type(value) is ndarray:
        return spec_of(value)
    if isinstance(value, Symbolic):
        raise TypeError("a plan cannot be made for a value of a graph; call the function itself")
    return value


def _is_array(value: Any) -> bool:
    return isinstance(value, ndarray | Spec | Constant)


def _is_variable(source: Any) -> bool:
    return isinstance(source, Spec)


def _numbers_among(values: tuple[Any, ...]) -> bytes | None:
    """Equal for values that have numbers of the same kinds in the same places."""
    return fingerprint(None, tuple([_ANY_ARRAY if _is_array(value) else value for value in values]))


class Plan:
    """A call that has been checked and dispatched once. Call it with its sources, by position.

    Those that were planned as numbers or constants may be left out.
    """

    __slots__ = (
        "_address",
        "_allocating",
        "_call",
        "_compiled",
        "_encoding",
        "_fixed",
        "_has_constants",
        "_numbers",
        "_request",
        "_source_count",
        "_target",
        "_values",
    )

    def __init__(self, request: Request, call: tuple[Any, ...] = ()) -> None:
        values = request.values()
        self._values = list(map(_without_data, values))
        sources = request.with_constants(self._values)
        constants = tuple(values[len(sources) : len(sources) + len(request.constants)])
        out = request.out if request.out is None or isinstance(request.out, Spec) else as_out(request.out)
        options = tuple(map(frozen, request.options))
        self._request = request._replace(sources=sources, constants=constants, options=options, out=_without_data(out))
        self._call, self._target = call, current_target()
        self._compiled = lookup(self._request, self._target, self._values, self._request.out)

        self._address, self._fixed = self._compiled.address, tuple(values[len(sources) :])
        self._source_count = -1 if self._compiled.extra_allocators else len(sources)
        self._allocating: Compiled | None = None
        self._numbers = None if all(map(_is_array, sources)) else _numbers_among(sources)
        self._has_constants = Constant in map(type, sources)
        self._encoding = _encoding_of(request)

    @property
    def implementation(self) -> str:
        """The tier, a colon, and the name of the algorithm that runs."""
        return self._compiled.choice.name

    @property
    def isa(self) -> str:
        """The tier whose kernels do the work."""
        return self._compiled.choice.target.name

    @property
    def descriptor(self) -> Descriptor:
        problem = self._compiled.problem
        sources = tuple(source.spec for source in self._compiled.signature.sources)
        return Descriptor(sources, problem.result.spec, problem.algorithm, problem.factors, self._request.post_ops)

    def __call__(self, *sources: Any, out: Any = None, operands: Any = None) -> Any:
        """Run it. `operands` replaces the post-ops' arrays, in order, for this call."""
        if self._encoding and sources:
            sources = self._with_planes(sources)
        if self._has_constants:
            sources = self._with_planned(self._listed(sources), _is_variable)
        fits = len(sources) == self._source_count
        if self._numbers and fits:
            fits = _numbers_among(sources) == self._numbers
        elif self._numbers:
            sources = self._with_planned(sources, _is_array)
            fits = len(sources) == self._source_count
        if fits and operands is None:
            address, result = self._address, out
            if out is None and not self._compiled.needs_out:
                compiled = self._allocating or self._compile_without_out()
                address, result = compiled.address, compiled.allocate()
            arrays = self._opened(sources) if self._has_constants else sources
            if not run_program(address, result, arrays + self._fixed):  # C checks every array
                return result
        request = self._request
        dtype = request.dtype
        if request.out is not None or out is not None:
            dtype = self._compiled.problem.result.tensor.type
        post_ops = request.post_ops if operands is None else self._with_operands(operands)
        return run(
            request._replace(sources=self._checked(sources), post_ops=post_ops, dtype=dtype, out=out), self._target
        )

    def _with_planes(self, given: tuple[Any, ...]) -> tuple[Any, ...]:
        sources, encoding = taken_apart(*given)
        if encoding != self._encoding:
            planned = put_together(self._request.sources, self._encoding)[0]
            raise TypeError(f"this plan takes a frame like {planned!r}; got {shown(given[0])}")
        return sources

    def _opened(self, sources: tuple[Any, ...]) -> tuple[Any, ...]:
        """With arrays for constants. Weights that are unlike the planned ones stay as they are, and C refuses them."""

        def opened(given: Constant, planned: Any) -> Any:
            if type(planned) is not Constant:
                return asarray(given)
            return self._compiled.packed(given) if given._signature[:4] == planned._signature[:4] else given

        return tuple([opened(x, planned) if type(x) is Constant else x for x, planned in zip(sources, self._values)])

    def _compile_without_out(self) -> Compiled:
        """A new result does not copy the gaps, the reversed axes or the byte order of the planned `out`."""
        compiled, result = self._compiled, self._compiled.problem.result
        if self._request.out is not None and not is_like_new(result.spec):
            request = self._request._replace(dtype=result.tensor.type, out=None)
            compiled = lookup(request, self._target, self._values, None)
        self._allocating = compiled
        return compiled

    def _with_planned(self, given: tuple[Any, ...], is_needed: Callable[[Any], bool]) -> tuple[Any, ...]:
        """All the sources, if just those that are needed were given."""
        planned, arrays = self._request.sources, iter(given)
        if len(given) != sum(map(is_needed, planned)):
            return given
        return tuple([next(arrays) if is_needed(source) else source for source in planned])

    def _listed(self, given: tuple[Any, ...]) -> tuple[Any, ...]:
        """The sources may come in one list, if the primitive takes them so."""
        is_list = self._request.primitive.takes_list and len(given) == 1 and isinstance(given[0], list | tuple)
        return tuple(given[0]) if is_list else given

    def _checked(self, given: tuple[Any, ...]) -> tuple[Any, ...]:
        planned, primitive = self._request.sources, self._request.primitive
        given = self._with_planned(self._listed(given), _is_array)
        if len(given) != len(planned):
            raise TypeError(f"this plan of {primitive.name} takes {len(planned)} sources; got {len(given)}")
        any_size = self._compiled.program.pointer.reads_dims
        pairs = enumerate(zip(given, planned, strict=True))
        return tuple(_like(*pair, primitive.source_name(i), any_size=any_size) for i, pair in pairs)

    def _with_operands(self, operands: Any) -> tuple[Op, ...]:
        post_ops = self._request.post_ops
        planned = [value for op in post_ops for value in op._values if _is_array(value)]
        if not isinstance(operands, list | tuple):
            raise TypeError(f"operands must be a list of arrays; got {type(operands).__name__}")
        if len(operands) != len(planned):
            raise ValueError(f"operands must replace the post-ops' {len(planned)} arrays; got {len(operands)}")
        arrays = (_like(*pair, f"operands[{i}]") for i, pair in enumerate(zip(operands, planned, strict=True)))
        return tuple(op._with_values([next(arrays) if _is_array(v) else v for v in op._values]) for op in post_ops)

    def __repr__(self) -> str:
        return f"<plan of {self._request.primitive.name} on {self.implementation}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("plan", *self._call)


def _encoding_of(request: Request) -> Any:
    return request.options[-1] if request.primitive.takes_frames else None


def _like(given: Any, planned: Any, argument: str, *, any_size: bool = False) -> Any:
    """The given value, if it differs from the planned one in no more than its strides, and perhaps its size."""
    value = given if type(given) is Constant else as_value(given, argument)
    if isinstance(value, Symbolic) or not (_is_array(planned) or _is_array(value)):
        return value
    shape, planned_shape = (getattr(v, "shape", "a number") for v in (value, planned))
    if shape != planned_shape and not (any_size and _is_array(value)):
        raise ValueError(f"{argument} must have the planned shape {planned_shape}; got {shape}")
    type_, planned_type = (type_name(v.dtype, argument) for v in (value, planned))
    if type_ != planned_type:
        raise TypeError(f"{argument} must have the planned type {planned_type}; got {type_}")
    return value


def _described(arguments: dict[str, Any], planned: Request) -> dict[str, Any]:
    """The arguments as they are pickled: sources and `out` lose their arrays, and options can no longer change."""
    primitive = planned.primitive
    described = {
        name: frozen(value) for name, value in arguments.items() if name != primitive.constant_name or value is None
    }
    if primitive.constant_name and planned.constants:
        described[primitive.constant_name] = planned.constants if primitive.takes_list else planned.constants[0]
    sources = (planned.sources,) if primitive.takes_list else planned.sources
    if encoding := _encoding_of(planned):
        sources = put_together(sources, encoding)
    return described | dict(zip(primitive.source_names, sources, strict=False)) | {"out": planned.out}


def plan(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Plan:
    """Check and dispatch `function(*args, **kwargs)` once, without running it. A `Spec` may stand in for any array."""
    if not any(primitive.function is function for primitive in PRIMITIVES.values()):
        raise TypeError(f"function must be a lanewise primitive, such as lanewise.max_pool; got {shown(function)}")
    request = function(*args, **kwargs | {"out": CAPTURE})._replace(out=kwargs.get("out"))
    result = Plan(request)
    arguments = dict(zip(function.__code__.co_varnames, args, strict=False)) | kwargs
    result._call = (request.primitive.name, (), _described(arguments, result._request))
    return result


def restore_plan(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Plan:
    return plan(PRIMITIVES[name].function, *args, **kwargs)


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> str:
    """Every candidate for the call, in the order tried, and why each was passed over; then the stages that run."""
    return "\n".join(_explanation(plan(function, *args, **kwargs)))


def _explanation(planned: Plan) -> Iterator[str]:
    compiled = planned._compiled
    sources = ", ".join(f"{source.type}{list(source.spec.shape)}" for source in compiled.signature.sources)
    result = compiled.problem.result
    made = f"{result.tensor.type}{list(result.spec.shape)}"
    yield f"{compiled.primitive.name}({sources}) -> {made}, on tiers up to {planned._target.name}"
    for candidate in candidates(compiled.primitive, compiled.signature, compiled.problem, planned._target):
        verdict = "chosen" if candidate == compiled.choice else candidate.reason or "an earlier one was chosen"
        yield f"  {candidate.name:<28} {verdict}"
    for tier in LADDER:
        if reason := why_unusable(tier):
            yield f"  {tier:<28} {reason}"
    for index, label in enumerate(compiled.program.labels):
        yield f"stage {index}: {label}"
