"""What the dispatcher knows of a primitive: how to check a call, and the implementations that may run it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from lanewise._core.constant import Format
from lanewise._core.layout import Layout
from lanewise._core.spec import Spec, dense_strides, overlaps_itself, parse_shape, trusted_spec
from lanewise._core.target import Target
from lanewise._core.tensor import RESULT_SLOT, Argument, Tensor, tensor_of
from lanewise._core.types import CONVERTED, FLOATS, index_type_name, numpy_dtype, parse_dtype, result_type_name
from lanewise._lowering.stage import Stage
from lanewise._lowering.steps import PostOp, Step, bind_steps


class Signature(NamedTuple):
    """A call without its values."""

    sources: tuple[Argument, ...]
    constants: tuple[Argument, ...]  # other values that are read at each call, such as scales
    options: tuple[Any, ...]  # as the caller gave them
    post_ops: tuple[PostOp, ...]
    dtype: Any
    out: Spec | None
    free_slot: int  # where a second result goes


class Result(NamedTuple):
    """What a call writes, and the post-ops on the way there."""

    tensor: Tensor
    sizes: Mapping[str, int]
    steps: tuple[Step, ...]

    @property
    def spec(self) -> Spec:
        return self.tensor.argument.spec

    @property
    def operands(self) -> list[Tensor]:
        return [operand for step in self.steps for operand in step.operands if isinstance(operand, Tensor)]


class Problem(Protocol):
    """A checked call. Each primitive has its own kind, with whatever else its implementations need."""

    @property
    def result(self) -> Result: ...

    @property
    def algorithm(self) -> str: ...

    @property
    def factors(self) -> tuple[float, ...]:
        """For each spatial axis, the result's length over the source's, or the scale that was given."""

    @property
    def aligned_sources(self) -> Sequence[Tensor]:
        """The sources of which each element is read only to compute the result's element at the same index."""

    @property
    def extra_results(self) -> tuple[Spec, ...]: ...


Check = Callable[[Any, Target], str | None]  # from the problem: None, or what it found and what it needs


class Implementation(NamedTuple):
    """One algorithm. It runs on the best tier that has something to add to its kernels."""

    name: str
    lower: Callable[[Any, Target], Iterable[Stage]]
    checks: tuple[Check, ...] = ()
    kernels: tuple[str, ...] = ()  # the slots that do its work
    needs_vector_kernels: bool = False  # it does not pay in plain C
    moves_bits: Callable[[Any], bool] = lambda problem: False  # whether it copies elements without reading their values
    packing: Callable[[Any, Target], Format] | None = None  # how it reads the primitive's `packed_source`
    slots_for: Callable[[Any], tuple[str, ...]] | None = None  # the slots that one problem may use, if not `kernels`

    def refusal(self, problem: Any, target: Target) -> str | None:
        if self.needs_vector_kernels and not target.has(*self.kernels):
            return "no tier in force has vector kernels for it"
        for check in self.checks:
            if reason := check(problem, target):
                return reason
        return None


class StandIns(NamedTuple):
    """What a call is compiled for, where a `Spec` stands for each array whose dims the program reads as it runs."""

    values: list[Any]
    out: Any
    items: int | None = None  # the true length of the result's first axis, if that is such a dim


@dataclass(frozen=True, eq=False)
class Primitive:
    """`describe` checks a signature and returns its problem. The first implementation that accepts that runs it."""

    function: Callable[..., Any]  # the public one
    source_names: tuple[str, ...]
    describe: Callable[[Signature], Problem]
    implementations: tuple[Implementation, ...]
    takes_list: bool = False  # its sources are one argument, and so are its constants
    constant_name: str | None = None  # the argument that a plan must store as the constants that were taken from it
    rejection: str = ""  # what LW_REJECTED means
    rejection_type: type[ValueError] = ValueError
    culprit: Callable[[list[Any]], str] | None = None  # from the call's values, the one that was rejected
    stand_ins: Callable[[Any, list[Any], Any], StandIns | None] | None = None  # from a request, its values and `out`
    takes_frames: bool = False  # its last option is the encoding of its first source, if that is a YUV frame
    packed_source: int | None = None  # the index of the source that may stay a `Constant`

    @property
    def name(self) -> str:
        return self.function.__name__

    def source_name(self, index: int) -> str:
        return f"{self.source_names[0]}[{index}]" if self.takes_list else self.source_names[index]


def check_convertible(signature: Signature, source: Argument, argument: str) -> None:
    """A source of a type that no result has is only narrowed when the caller asks."""
    if source.type in CONVERTED and not source.number and signature.dtype is None and signature.out is None:
        fix = "np.float32" if source.type == "float64" else "np.int32"
        raise TypeError(f"{argument} has type {source.type}, which no result may have; pass dtype={fix}, or out=")


def refuse_bool_arithmetic(signature: Signature, default_type: str) -> None:
    if default_type == "bool" and signature.dtype is None and signature.out is None:
        raise TypeError("the result would be bool like its source, which cannot hold arithmetic; pass dtype= or out=")


def describe_result(
    signature: Signature,
    layout: Layout,
    sizes: Mapping[str, int],
    default_type: str,
    order: Sequence[int] | None = None,
    *,
    is_scaled: bool = False,
    holds_indices: bool = False,
) -> Result:
    """Check `dtype`, `out` and the post-ops. A new result's axes lie in `order`, by default C's."""
    shape = parse_shape(layout.shape(sizes), "the result's size")
    type_name = index_type_name if holds_indices else result_type_name
    asked = None if signature.dtype is None else type_name(parse_dtype(signature.dtype), "dtype")
    if (spec := signature.out) is not None:
        type_ = type_name(spec.dtype, "the type of out")
        if asked not in (None, type_):
            raise ValueError(f"dtype is {asked}, but out has type {type_}; leave dtype out, or make them agree")
        if spec.shape != shape:
            raise ValueError(f"out must have the result's shape {shape}; got {spec.shape}")
        if overlaps_itself(spec):
            raise ValueError(f"out overlaps itself, with strides {spec.strides}; pass an array of its own memory")
    else:
        type_ = asked or default_type
        if not asked and type_ not in FLOATS and type_ != "bool" and (is_scaled or signature.post_ops):
            raise TypeError(
                f"post-ops, scales, zero points or a float operand would be rounded back to {type_}; "
                f"pass dtype=np.float32 to keep the fractions, or dtype=np.{type_} or out= if that is meant"
            )
        dtype = numpy_dtype(type_)
        spec = trusted_spec(shape, dtype, dense_strides(shape, dtype.itemsize, order or range(len(shape))))
    argument = Argument(spec, type_, RESULT_SLOT)
    return Result(tensor_of(argument, layout), sizes, bind_steps(signature.post_ops, argument, layout, sizes))
