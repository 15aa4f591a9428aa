"""Finds the shapes and types of a node's results, from the primitive or a rule, or else by trying NumPy."""

import hashlib
import inspect
import warnings
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lanewise._core.spec import dense_strides, number_of, parse_shape
from lanewise._core.types import SUPPORTED, Array, DType, numpy_dtype
from lanewise._graph.caches import remember
from lanewise._graph.keys import constant_key, tree_key
from lanewise._graph.nodes import OPEN_SHAPE, Axes, Kind, Node, Value, dense_spec, example_of
from lanewise._graph.open_shapes import last_lengths_of, shape_of
from lanewise._graph.refusals import refusal
from lanewise._graph.routines import routine
from lanewise._graph.rules import RULES
from lanewise._graph.trees import listed, mapped

MAX_INFERENCES = 4096


@dataclass(frozen=True, slots=True)
class _Result:
    shape: tuple[int, ...]
    dtype: DType
    is_scalar: bool = False
    base: int | None = None  # an index into the node's inputs


class _Inference(NamedTuple):
    results: Any  # one, or a sequence, as the call returns them
    kind: Kind
    axes: Axes | None = None
    has_padding: bool = False


# A function that is traced at each call must not try NumPy on arrays of full size each time.
_KNOWN: OrderedDict[Any, _Inference] = OrderedDict()


def infer(node: Node, dtype: DType | None = None) -> Any:
    """Give the node its outputs, or raise what the call would. Returns them as the call does: one, or a sequence.

    A model's node knows its result's `dtype` before its shapes. Its checks may then be left until it is compiled.
    """
    if node.kind == "operator":
        node.outputs = tuple(Value(OPEN_SHAPE, dtype, node) for dtype in node.function.dtypes)
        return node.outputs
    if source := next((value for value in node.inputs if value.is_open), None):
        # Only operators that keep their type, or name another, are expanded before their shapes are known.
        dtype = node.kwargs.get("dtype") or source.dtype
        dtype = numpy_dtype(dtype) if type(dtype) is str else dtype
        node.outputs = (Value(OPEN_SHAPE, dtype, node, last_lengths=last_lengths_of(node)),)
        return node.result
    if dtype is not None and (shape := shape_of(node)) is not None:
        node.outputs = (Value(parse_shape(shape, f"the result of {node.name}"), dtype, node),)
        return node.result
    key = _key(node)
    inference = _KNOWN.get(key)
    if inference is None:
        inference = _BY_KIND[node.kind](node)
        for result in listed(inference.results):
            parse_shape(result.shape, f"the result of {node.name}")
        if key is not None:
            remember(_KNOWN, key, inference, MAX_INFERENCES)
    results, node.kind, node.axes, node.has_padding = inference

    def output(result: _Result) -> Value:
        base = None if result.base is None else node.inputs[result.base]
        return Value(result.shape, result.dtype, node, is_scalar=result.is_scalar, base=base)

    outputs = mapped(results, output)
    node.outputs = tuple(listed(outputs))
    return outputs


def _key(node: Node) -> Any:
    """All that the inference depends on; or None if an argument, such as a callback, cannot be compared."""
    positions = {value: position for position, value in enumerate(node.inputs)}
    incomparable = []

    def leaf_key(leaf: Any) -> Any:
        if type(leaf) is Value:
            may_decide_shape = leaf.array is not None and node.kind not in ("primitive", "elementwise")
            return positions.get(leaf), leaf.shape, leaf.dtype, _digest(leaf) if may_decide_shape else None
        if (key := constant_key(leaf)) is None:
            incomparable.append(leaf)
        return key

    def operand_key(leaf: Any) -> Any:
        return number_of(leaf) if type(leaf) in (int, float) else leaf_key(leaf)

    if node.is_primitive:
        sources, constants, steps = node.args
        operands = tree_key((sources, constants, [step.operands for step in steps]), operand_key)
        args = operands, tree_key([(step.name, step.axis, step.option) for step in steps], leaf_key)
    else:
        args = tree_key(node.args, leaf_key)
    kwargs = tree_key(node.kwargs, leaf_key)
    return None if incomparable else (node.kind, node.function, args, kwargs)


def _digest(value: Value) -> bytes | None:
    """Of indices, counts and masks."""
    return None if value.dtype.kind in "fc" else hashlib.sha256(value.elements().tobytes()).digest()


def stand_in(value: Any) -> Array:
    """Read-only zeros that take no memory. A captured array keeps its elements, as it may be an index."""
    array = getattr(value, "array", None)
    if array is None or (value.is_constant and value.dtype.kind == "f"):  # weights may have to be unpacked
        return np.broadcast_to(np.zeros((), value.dtype), value.shape)
    return np.broadcast_to(value.elements(), value.shape)


def _regular_stand_in(value: Value) -> Array:
    """For the functions that refuse zeros: positive as weights, and positive definite as matrices."""
    if value.array is not None:
        return np.broadcast_to(value.elements(), value.shape)
    elements = 1 + np.eye(value.shape[-2], value.shape[-1]) if len(value.shape) > 1 else np.ones(())
    return np.broadcast_to(elements.astype(value.dtype), value.shape)


def without_elements(value: Value) -> Array:
    """What promotes as the value does."""
    return np.ones((0,) * bool(value.shape), value.dtype)


def view_geometry(node: Node, strides: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
    """A view's strides and offset, given its source's strides. The call has succeeded before, and reads no element."""
    source = as_strided(np.zeros(1, np.uint8), node.inputs[0].shape, strides)
    view = node.function(source, *mapped(node.args[1:], example_of), **node.kwargs)
    return view.strides, (view.ctypes.data - source.ctypes.data if view.size else 0)


def _primitive(node: Node) -> _Inference:
    request = node.request(dense_spec)
    problem = request.describe(request.values())
    is_scalar = node.kwargs.get("is_scalar", False)
    results = tuple(
        _Result(spec.shape, spec.dtype, is_scalar) for spec in (problem.result.spec, *problem.extra_results)
    )
    block = problem.result.tensor.block
    has_padding = bool(block and problem.result.sizes["c"] % block)
    return _Inference(results if problem.extra_results else results[0], "primitive", has_padding=has_padding)


def _elementwise(node: Node) -> _Inference:
    shapes = [value.shape for value in node.inputs]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"{node.name}: the shapes {' and '.join(map(str, shapes))} do not broadcast") from None
    args, kwargs = node.arguments(without_elements)
    with np.errstate(all="ignore"):
        result = node.function(*args, **kwargs)
    base = 0 if result is args[0] else None  # as np.round of integers is, in some releases
    return _Inference(_Result(shape, result.dtype, isinstance(result, np.generic), base), "elementwise")


def _view(node: Node) -> _Inference:
    args, kwargs = node.arguments(stand_in)
    result, source = node.function(*args, **kwargs), node.inputs[0]
    is_view = node.kind == "view" or _lengths(result.shape) == _lengths(source.shape)
    axes = _axes(node, source.shape, result.shape) if is_view and result.size else None
    return _Inference(_Result(result.shape, result.dtype, base=0), "view" if is_view else "reshape", axes)


def _lengths(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _axes(node: Node, source: tuple[int, ...], shape: tuple[int, ...]) -> Axes | None:
    strides = dense_strides(source, 1, range(len(source)))
    before = {dim: axis for axis, dim in enumerate(zip(source, strides)) if dim[0] != 1}
    after = list(zip(shape, view_geometry(node, strides)[0]))
    if sorted(before) != sorted(dim for dim in after if dim[0] != 1):
        return None
    return tuple(before.get(dim) for dim in after)


def _general(node: Node) -> _Inference:
    if node.function is routine:
        return _Inference(tuple(_Result(shape, numpy_dtype(type_)) for shape, type_ in node.args[1]), "general")
    if (result := _by_rule(node)) is not None:
        return _Inference(result, "concatenation" if _kernels_can_join(node, result) else "general")
    try:
        results = _tried_on(stand_in, node)
    except (np.linalg.LinAlgError, ZeroDivisionError):
        results = _tried_on(_regular_stand_in, node)
    return _Inference(results, "general")


def _kernels_can_join(node: Node, result: _Result) -> bool:
    if node.function is not np.concatenate or not node.args or 0 in result.shape:
        return False
    return all(type(part) is Value and part.dtype == result.dtype and part.type in SUPPORTED for part in node.args[0])


def _by_rule(node: Node) -> _Result | None:
    if (rule := RULES.get(node.function)) is None:
        return None
    args, kwargs = node.arguments(stand_in)
    try:
        inspect.signature(rule).bind(*args, **kwargs)
    except TypeError:  # it has options that the rule does not know
        return None
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        ruling = rule(*args, **kwargs)
    if ruling is None or not isinstance(ruling[1], np.ndarray | np.generic):
        return None
    return _Result(ruling[0], ruling[1].dtype, isinstance(ruling[1], np.generic))


def _tried_on(make_stand_in: Callable[[Value], Array], node: Node) -> Any:
    stand_ins = {value: make_stand_in(value) for value in node.inputs}
    args, kwargs = node.arguments(stand_ins.get)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            results = node.function(*args, **kwargs)
        except ValueError as error:
            if "read-only" not in str(error):
                raise
            raise refusal(
                f"numpy.{node.name} cannot be traced where it writes into an argument; use its result, or np.where"
            ) from None
    if not all(isinstance(result, np.ndarray | np.generic) for result in listed(results)):
        raise refusal(f"numpy.{node.name} cannot be traced: it returns {type(results).__name__}, not an array")

    def described(result: Any) -> _Result:
        bases = (index for index, array in enumerate(stand_ins.values()) if np.may_share_memory(result, array))
        return _Result(result.shape, result.dtype, isinstance(result, np.generic), next(bases, None))

    return mapped(results, described)


_BY_KIND = {
    **{"primitive": _primitive, "elementwise": _elementwise, "view": _view, "reshape": _view},
    **{"concatenation": _general, "general": _general},
}
