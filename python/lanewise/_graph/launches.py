"""The steps of an executable. Each is a function of the list that holds a call's arrays, and returns a status."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from lanewise._dispatch.compiled import Compiled
from lanewise._graph.inference import without_elements
from lanewise._graph.nodes import Node, Parameter, Value
from lanewise._graph.trees import listed
from lanewise._native import lib, run
from lanewise._types import DType

Launch = Callable[[list[Any]], int | None]

_TRUST_SIGNATURES = lib.LW_TRUST_SIGNATURES


def gatherer(slots: Sequence[int]) -> Callable[[list[Any]], tuple[Any, ...]]:
    """What takes these slots' contents, as a tuple. `itemgetter` makes one only of two or more."""
    if len(slots) > 1:
        return itemgetter(*slots)
    return lambda arrays: (arrays[slots[0]],) if slots else ()


def kernel_launch(compiled: Compiled, result: int, operands: Sequence[int]) -> Launch:
    """C takes only the address of each array, so one may be passed for a transposed or broadcast view of itself."""
    address, gather = compiled.address, gatherer(operands)

    def launch(arrays: list[Any]) -> int:
        status = run(address, arrays[result], gather(arrays), _TRUST_SIGNATURES)
        if status:
            compiled.raise_for(status)
        return status

    return launch


def numpy_launch(node: Node, slots: Mapping[Value | Parameter, int], *, copies: bool = False) -> Launch:
    """An element-wise node fills the array in its slot; the others put one there."""
    function, target = node.function, slots[node.result]

    promoted = _promoted_by_value(node)

    def given(items: Sequence[Any], arrays: list[Any]) -> list[Any]:
        return [arrays[slots[item]] if type(item) in (Value, Parameter) else item for item in items]

    def into_array(arrays: list[Any]) -> None:
        args = given(node.args, arrays)
        if promoted is not None and np.result_type(*[a for a in args if type(a) is np.ndarray]) != promoted:
            raise TypeError(f"{node.name} cannot be traced here: NumPy 1 takes its type from the value of a scalar")
        if isinstance(function, np.ufunc):
            function(*args, out=arrays[target], **node.kwargs)
        else:
            np.copyto(arrays[target], args[0] if function is np.array else function(*args), casting="unsafe")

    def view(arrays: list[Any]) -> None:
        arrays[target] = function(*given(node.args, arrays), **node.kwargs)

    def reshaped_copy(arrays: list[Any]) -> None:
        np.copyto(arrays[target].reshape(node.inputs[0].shape), arrays[slots[node.inputs[0]]])

    def general(arrays: list[Any]) -> None:
        args, kwargs = node.arguments(lambda value: arrays[slots[value]])
        results = function(*args, **kwargs)
        for value, result in zip(node.outputs, listed(results), strict=True):
            if (result.shape, result.dtype) != (value.shape, value.dtype):
                raise TypeError(f"numpy.{node.name} cannot be traced: the shape of its result depends on the elements")
            is_shared = any(np.may_share_memory(result, arrays[slots[source]]) for source in node.inputs)
            arrays[slots[value]] = (np.array if is_shared else np.asarray)(result, order="C")

    return reshaped_copy if copies else {"elementwise": into_array, "general": general}.get(node.kind, view)


def _promoted_by_value(node: Node) -> DType | None:
    """The common type that was inferred for the operands, if a scalar's value could make it another, as in NumPy 1."""
    operands = [arg for arg in node.args if type(arg) is Value] if node.kind == "elementwise" else []
    if all(value.shape for value in operands):
        return None
    by_value = np.result_type(*map(without_elements, operands))
    return None if by_value == np.result_type(*(value.dtype for value in operands)) else by_value


def release(slots: Sequence[int]) -> Launch:
    def launch(arrays: list[Any]) -> None:
        for slot in slots:
            arrays[slot] = None

    return launch
