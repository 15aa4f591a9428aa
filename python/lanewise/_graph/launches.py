"""The steps of an executable. Each is a function of the list that holds a call's arrays, and returns a status."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from lanewise._core import c
from lanewise._dispatch.compiled import Compiled
from lanewise._graph.nodes import Node, Parameter, Value
from lanewise._graph.trees import listed
from lanewise._lowering.program import LaunchList
from lanewise._native import run_launches

Launch = Callable[[list[Any]], int | None]

_NUMPY_1 = np.__version__.startswith("1.")


def gatherer(slots: Sequence[int]) -> Callable[[list[Any]], tuple[Any, ...]]:
    """What takes these slots' contents, as a tuple. `itemgetter` makes one only of two or more."""
    if len(slots) > 1:
        return itemgetter(*slots)
    return lambda arrays: (arrays[slots[0]],) if slots else ()


class KernelCall(NamedTuple):
    """C takes only the address of each array, so one may stand for any view of its memory."""

    compiled: Compiled
    places: list[c.Place]  # of the result, the other arrays, and the temporary
    numbers: list[int]  # their slots


def kernels_launch(calls: Sequence[KernelCall], out_slot: int | None) -> Launch:
    """All of them in one call of C."""
    launch_list = LaunchList([(call.compiled.program, call.places, call.numbers) for call in calls], out_slot)

    def launch(arrays: list[Any]) -> int | None:
        failure = run_launches(launch_list.address, arrays)
        if failure is None:
            return None
        status, index = failure
        calls[index].compiled.raise_for(status)
        return status

    return launch


def numpy_launch(node: Node, slots: Mapping[Value | Parameter, int], *, copies: bool = False) -> Launch:
    """An element-wise node fills the array in its slot; the others put one there."""
    function, target = node.function, slots[node.result]
    is_typed_by_value = _NUMPY_1 and any(not value.shape and value.dtype.kind in "iu" for value in node.inputs)

    def given(items: Sequence[Any], arrays: list[Any]) -> list[Any]:
        return [arrays[slots[item]] if type(item) in (Value, Parameter) else item for item in items]

    def into_array(arrays: list[Any]) -> None:
        args = given(node.args, arrays)
        if is_typed_by_value:
            _check_type(node, args)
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


def _check_type(node: Node, args: Sequence[Any]) -> None:
    """NumPy 1 takes a result's type from the value of a scalar, which was not known when it was inferred."""
    empty = [np.empty(0, arg.dtype) if type(arg) is np.ndarray and arg.ndim else arg for arg in args]
    if node.function(*empty, **node.kwargs).dtype != node.result.dtype:
        raise TypeError(f"{node.name} cannot be traced: in NumPy 1, its type depends on the value of a scalar")


def release(slots: Sequence[int]) -> Launch:
    def launch(arrays: list[Any]) -> None:
        for slot in slots:
            arrays[slot] = None

    return launch
