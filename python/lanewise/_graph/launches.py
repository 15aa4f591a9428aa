"""The steps of an executable. Each is a function of the list that holds a call's arrays, and returns a status.

None refers to the graph, which a model drops once it has an executable.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from lanewise._core import c
from lanewise._dispatch.compiled import raise_for
from lanewise._dispatch.problem import Primitive
from lanewise._graph.nodes import Node, Parameter, Value
from lanewise._graph.trees import listed, mapped
from lanewise._lowering.program import LaunchList, Program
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

    primitive: Primitive
    program: Program
    places: list[c.Place]  # of the result, the other arrays, and the temporary
    numbers: list[int]  # their slots
    block: c.DepthwiseBlock | None = None  # that begins with it


def kernels_launch(calls: Sequence[KernelCall], out_slot: int | None) -> Launch:
    """All of them in one call of C."""
    launch_list = LaunchList([call[1:] for call in calls], out_slot)
    primitives = [call.primitive for call in calls]

    def launch(arrays: list[Any]) -> int | None:
        failure = run_launches(launch_list.address, arrays)
        if failure is None:
            return None
        status, index = failure
        raise_for(status, primitives[index], launch_list.programs[index])
        return status

    return launch


@dataclass(frozen=True, slots=True)
class _Slot:
    """Stands for an argument of NumPy's that each call has its own of."""

    index: int


def numpy_launch(node: Node, slots: Mapping[Value | Parameter, int], *, copies: bool = False) -> Launch:
    """An element-wise node fills the array in its slot; the others put one there."""
    name, function, (args, kwargs) = node.name, node.function, node.arguments(lambda value: _Slot(slots[value]))
    sources, target = [slots[value] for value in node.inputs], slots[node.result]
    results = [(slots[value], value.shape, value.dtype) for value in node.outputs]
    is_typed_by_value = _NUMPY_1 and any(not value.shape and value.dtype.kind in "iu" for value in node.inputs)

    def given(arrays: list[Any]) -> list[Any]:
        return [arrays[arg.index] if type(arg) is _Slot else arg for arg in args]

    def into_array(arrays: list[Any]) -> None:
        operands = given(arrays)
        if is_typed_by_value and _type_by_value(function, operands, kwargs) != arrays[target].dtype:
            raise TypeError(f"{name} cannot be traced: in NumPy 1, its type depends on the value of a scalar")
        if isinstance(function, np.ufunc):
            function(*operands, out=arrays[target], **kwargs)
        else:
            np.copyto(arrays[target], operands[0] if function is np.array else function(*operands), casting="unsafe")

    def view(arrays: list[Any]) -> None:
        arrays[target] = function(*given(arrays), **kwargs)

    def reshaped_copy(arrays: list[Any]) -> None:
        np.copyto(arrays[target].reshape(arrays[sources[0]].shape), arrays[sources[0]])

    def general(arrays: list[Any]) -> None:
        positional, named = mapped((args, kwargs), lambda leaf: arrays[leaf.index] if type(leaf) is _Slot else leaf)
        for (slot, shape, dtype), result in zip(results, listed(function(*positional, **named)), strict=True):
            if (result.shape, result.dtype) != (shape, dtype):
                raise TypeError(f"numpy.{name} cannot be traced: the shape of its result depends on the elements")
            is_shared = any(np.may_share_memory(result, arrays[source]) for source in sources)
            arrays[slot] = (np.array if is_shared else np.asarray)(result, order="C")

    return reshaped_copy if copies else {"elementwise": into_array, "general": general}.get(node.kind, view)


def _type_by_value(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """NumPy 1 takes a result's type from the value of a scalar, which was not known when it was inferred."""
    empty = [np.empty(0, arg.dtype) if type(arg) is np.ndarray and arg.ndim else arg for arg in args]
    return function(*empty, **kwargs).dtype


def release(slots: Sequence[int]) -> Launch:
    def launch(arrays: list[Any]) -> None:
        for slot in slots:
            arrays[slot] = None

    return launch
