"""What a graph is made of: typed values, and the calls that were made on them, exactly as they were made."""

import math
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from lanewise._core.constant import Constant
from lanewise._core.postop import Op
from lanewise._core.spec import Spec, trusted_spec
from lanewise._core.types import Array, DType, name_of
from lanewise._dispatch.call import Request
from lanewise._graph.trees import leaves, mapped

# For each axis of one array, the axis of another that it runs along; None where its length is 1.
Axes = tuple[int | None, ...]
Lengths = tuple[int | None, ...]

Kind = Literal[
    "primitive",  # a call of lanewise
    "elementwise",  # a NumPy function that broadcasts
    "view",  # one that only changes the shape and strides
    "reshape",  # a view if the strides allow it, else a copy
    "concatenation",  # of parts that kernels can copy, or write in place
    "general",  # any other
    "operator",  # a node of a model, which stands for calls that cannot be recorded yet
]

OPEN_SHAPE = (-1,)  # of a model's values, until it is given its inputs' shapes; even the rank is open


@dataclass(eq=False, slots=True)
class Value:
    """An input, a captured array, or a result of a node."""

    shape: tuple[int, ...]
    dtype: DType
    node: "Node | None" = None
    array: Any = None  # a captured array, which is read at each call, or a Constant
    is_scalar: bool = False  # whether NumPy gives a scalar, rather than an array without axes
    base: "Value | None" = None  # the input whose memory NumPy's result may share
    prefers_c_order: bool = False  # it is returned, and must not show the layout that was chosen for what it reads
    innermost: int | None = None  # the axis that is expected innermost in memory, if a convolution decides that
    last_lengths: Lengths = ()  # while its shape is open, what is known of it; more axes may come before these

    @property
    def type(self) -> str:
        return name_of(self.dtype)

    @property
    def is_open(self) -> bool:
        return self.shape == OPEN_SHAPE

    @property
    def known_lengths(self) -> Lengths:
        return self.last_lengths if self.is_open else self.shape

    @property
    def is_constant(self) -> bool:
        return type(self.array) is Constant

    def elements(self) -> Array:
        """Of a captured array or a constant."""
        return elements_of(self.array)

    def __repr__(self) -> str:
        return f"{self.type}{list(self.shape)}"


def elements_of(captured: Any) -> Array:
    array: Array = captured._values() if type(captured) is Constant else captured
    return array


@dataclass(eq=False, slots=True)
class Parameter:
    """A number, or another argument that is no array, which a compiled graph is given at each call."""

    example: Any = None  # one of the values that it may have, where compiling needs one
    negated: "Parameter | None" = None  # of a factor: the parameter that is always its negative


_REPLACED = (Value, Parameter)
NUMBERS = (int, float, Parameter)  # what a kernel's operand is, if it is no array


def is_float(x: Any) -> bool:
    return type(example_of(x)) is float


def example_of(x: Any) -> Any:
    """A parameter's example, or anything else as it is."""
    return x.example if type(x) is Parameter else x


class RecordedOp(NamedTuple):
    """A post-op whose operands may be values."""

    name: str
    axis: int | str | None
    option: Any
    operands: tuple[Any, ...]


class Call(NamedTuple):
    """The arguments of a primitive's node."""

    sources: tuple[Any, ...]
    constants: tuple[Any, ...]
    steps: tuple[RecordedOp, ...]

    def in_slots(self) -> list[Any]:
        """Its arrays and numbers, in the order of their slots."""
        return [*self.sources, *self.constants, *[operand for step in self.steps for operand in step.operands]]

    def with_each(self, function: Callable[[Any], Any]) -> "Call":
        """With the function applied to each of those."""
        steps = [RecordedOp(*step[:3], tuple(map(function, step.operands))) for step in self.steps]
        return Call(tuple(map(function, self.sources)), tuple(map(function, self.constants)), tuple(steps))


@dataclass(eq=False, slots=True)
class Node:
    kind: Kind
    name: str
    function: Any  # a Primitive, a function of NumPy, or an operator's `dtypes`, `can_expand` and `expand`
    args: Any  # a primitive's Call, or a tuple
    kwargs: dict[str, Any]  # a primitive's are "options", "dtype" and, if it stands for NumPy's, perhaps "is_scalar"
    inputs: tuple[Value, ...] = ()  # those in args and kwargs, in order, once each
    outputs: tuple[Value, ...] = ()
    index: int = 0  # every node comes after those that it reads
    axes: Axes | None = None  # of a view that only permutes axes, or adds or drops some of length 1
    has_padding: bool = False  # whether a blocked result has channels that are written as zeros
    order: tuple[int, ...] | None = None  # of the result's axes in memory, outermost first, if a pass has chosen one
    label: str = ""  # what an error calls it, if it comes from a model
    absorbed_labels: tuple[str, ...] = ()  # of the nodes whose work a pass has given to it
    merged_names: tuple[str, ...] = ()  # its names, if some of its post-ops were nodes
    names: tuple[str, ...] = field(init=False)  # with those of its post-ops
    is_primitive: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_primitive = self.kind == "primitive"
        steps = self.args.steps if self.is_primitive else ()
        self.names = self.merged_names or (self.name, *[step.name for step in steps])

    @property
    def result(self) -> Value:
        return self.outputs[0]

    def arguments(self, replace: Callable[[Any], Any]) -> tuple[Any, dict[str, Any]]:
        """`args` and `kwargs` with something else in the place of each value and each parameter."""
        if self.is_primitive:
            return self.args.with_each(lambda arg: replace(arg) if type(arg) in _REPLACED else arg), self.kwargs
        args, kwargs = mapped((self.args, self.kwargs), lambda leaf: replace(leaf) if type(leaf) in _REPLACED else leaf)
        return args, kwargs

    def set_arguments(self, args: Any, kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs
        given = args.in_slots() if self.is_primitive else leaves((args, kwargs))
        self.inputs = tuple(dict.fromkeys([leaf for leaf in given if type(leaf) is Value]))

    def absorb(self, follower: "Node") -> None:
        """Takes over the result of a node whose work it now does."""
        self.outputs = follower.outputs
        self.result.node, self.result.base = self, None
        self.absorbed_labels += (follower.label, *follower.absorbed_labels)

    def request(self, replace: Callable[[Value], Any]) -> Request:
        call, kwargs = self.arguments(replace)
        return request_of(self.function, call, kwargs["options"], kwargs["dtype"])


def request_of(primitive: Any, call: Call, options: tuple[Any, ...], dtype: Any) -> Request:
    post_ops = tuple([Op(step.name, *step.operands, axis=step.axis, option=step.option) for step in call.steps])
    return Request(primitive, call.sources, options, post_ops, dtype, None, call.constants)


def parts_of(concatenation: Node) -> tuple[list[Value], int]:
    """With the axis, from 0."""
    parts, *axis = concatenation.args
    return list(parts), (axis[0] if axis else concatenation.kwargs.get("axis", 0)) % len(parts[0].shape)


def owner_of(value: Value, stops: Container[Value] = ()) -> Value:
    """The value that it is a view of, through any number of views or up to one of the stops; or else itself."""
    while value.base is not None and value not in stops:
        value = value.base
    return value


def dense_spec(value: Value) -> Spec:
    return trusted_spec(value.shape, value.dtype)


def size_in_bytes(value: Value) -> int:
    return math.prod(value.shape) * value.dtype.itemsize
