"""Finds the shapes and types of a node's results, by asking the primitive, or by trying NumPy on stand-ins."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lanewise._dispatch.compiled import signature_of
from lanewise._graph.nodes import Axes, Node, Value, dense_spec
from lanewise._graph.trees import listed, mapped
from lanewise._spec import dense_strides, parse_shape
from lanewise._types import Array


def infer(node: Node) -> Any:
    """Give the node its outputs, or raise what the call would. Returns them as the call does: one, or a sequence."""
    results = _RULES[node.kind](node)
    node.outputs = tuple(
        Value(parse_shape(result.shape, f"the result of {node.name}"), result.dtype, node) for result in listed(results)
    )
    outputs = iter(node.outputs)
    return mapped(results, lambda _: next(outputs))


def stand_in(value: Any) -> Array:
    """Read-only zeros that take no memory. A captured array keeps its elements, as it may be an index."""
    array: Array | None = getattr(value, "array", None)
    return np.broadcast_to(np.zeros((), value.dtype) if array is None else array, value.shape)


def _regular_stand_in(value: Value) -> Array:
    """For the functions that refuse zeros: positive as weights, and positive definite as matrices."""
    if value.array is not None:
        return stand_in(value)
    elements = 1 + np.eye(value.shape[-2], value.shape[-1]) if len(value.shape) > 1 else np.ones(())
    return np.broadcast_to(elements.astype(value.dtype), value.shape)


def without_elements(value: Value) -> Array:
    """What promotes as the value does."""
    return np.ones((0,) * bool(value.shape), value.dtype)


def view_strides(node: Node, strides: tuple[int, ...]) -> tuple[int, ...]:
    """Those of a view, given its source's. The call has succeeded before, and it reads no element."""
    source = as_strided(np.zeros(1, np.uint8), node.inputs[0].shape, strides)
    return tuple(node.function(source, *node.args[1:], **node.kwargs).strides)


def _primitive(node: Node) -> Any:
    request = node.request(dense_spec)
    problem = request.primitive.describe(signature_of(request.key("portable", request.values(), None)))
    block = problem.result.tensor.block
    node.has_padding = bool(block and problem.result.sizes["c"] % block)
    return (problem.result.spec, *problem.extra_results) if problem.extra_results else problem.result.spec


def _elementwise(node: Node) -> Value:
    shapes = [value.shape for value in node.inputs]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"{node.name}: the shapes {' and '.join(map(str, shapes))} do not broadcast") from None
    args, kwargs = node.arguments(without_elements)
    with np.errstate(all="ignore"):
        return Value(shape, node.function(*args, **kwargs).dtype)


def _view(node: Node) -> Any:
    args, kwargs = node.arguments(stand_in)
    result, source = node.function(*args, **kwargs), node.inputs[0]
    if node.kind == "reshape" and _lengths(result.shape) == _lengths(source.shape):
        node.kind = "view"
    if node.kind == "view" and result.size:
        node.axes = _axes(node, source.shape, result.shape)
    return result


def _lengths(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _axes(node: Node, source: tuple[int, ...], shape: tuple[int, ...]) -> Axes | None:
    strides = dense_strides(source, 1, range(len(source)))
    before = {dim: axis for axis, dim in enumerate(zip(source, strides)) if dim[0] != 1}
    after = list(zip(shape, view_strides(node, strides)))
    if sorted(before) != sorted(dim for dim in after if dim[0] != 1):
        return None
    return tuple(before.get(dim) for dim in after)


def _general(node: Node) -> Any:
    try:
        results = _tried_on(stand_in, node)
    except (np.linalg.LinAlgError, ZeroDivisionError):
        results = _tried_on(_regular_stand_in, node)
    if not all(isinstance(result, np.ndarray | np.generic) for result in listed(results)):
        raise TypeError(f"numpy.{node.name} cannot be traced: it returns {type(results).__name__}, not an array")
    return results


def _tried_on(make_stand_in: Callable[[Value], Array], node: Node) -> Any:
    args, kwargs = node.arguments(make_stand_in)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            return node.function(*args, **kwargs)
        except ValueError as error:
            if "read-only" not in str(error):
                raise
    raise TypeError(f"numpy.{node.name} cannot be traced where it writes into an argument; use its result, or np.where")


_RULES = {"primitive": _primitive, "elementwise": _elementwise, "view": _view, "reshape": _view, "general": _general}
