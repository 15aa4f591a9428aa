"""NumPy's reductions of a traced value, as calls of `reduce` wherever that gives the same."""

from typing import Any

import numpy as np

from lanewise._core.arrays import Symbolic
from lanewise._core.types import CODES, SUPPORTED
from lanewise._graph.nodes import Call
from lanewise._primitives.rows.calls import REDUCE, parse_axes

_FLOATS = ("float32", "float16")
# Each function with its operation, and the types for which NumPy's result has the type that `reduce` gives.
_OPERATIONS: dict[Any, tuple[str, Any]] = {
    **dict.fromkeys((np.sum, np.add), ("sum", _FLOATS)),
    **dict.fromkeys((np.max, np.amax, np.maximum), ("max", SUPPORTED)),
    **dict.fromkeys((np.min, np.amin, np.minimum), ("min", SUPPORTED)),
    **{np.any: ("max", ("bool",)), np.all: ("min", ("bool",))},
    **{np.argmax: ("argmax", CODES), np.argmin: ("argmin", CODES)},
    **{np.mean: ("mean", _FLOATS), np.var: ("var", ("float32",)), np.std: ("std", ("float32",))},
}


def reduced_by_kernels(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """None for whatever is left to NumPy, its errors included."""
    name, types = _OPERATIONS.get(function, ("", ()))
    if not (name and 1 <= len(args) <= 2 and isinstance(args[0], Symbolic)):
        return None
    x: Any = args[0]
    options = {"axis": None, "keepdims": False, "dtype": None} | kwargs | dict(zip(["axis"], args[1:]))
    axis, keepdims, dtype = options.pop("axis"), options.pop("keepdims"), options.pop("dtype")
    if options or dtype is not None or x.dtype.name not in types or not (x.dtype.isnative and x.ndim and x.size):
        return None
    if type(keepdims) is not bool or not _is_axis(axis, x.shape, may_be_several=not name.startswith("arg")):
        return None
    if name not in ("var", "std"):
        return _reduced(name, x, axis, keepdims)
    variance = _reduced("mean", np.square(x - _reduced("mean", x, axis, keepdims=True)), axis, keepdims)
    return variance if name == "var" else np.sqrt(variance)


def _is_axis(axis: Any, shape: tuple[int, ...], *, may_be_several: bool) -> bool:
    given = axis if type(axis) is tuple and may_be_several else (axis,)
    if axis is not None and not all(type(each) is int or isinstance(each, np.integer) for each in given):
        return False
    try:
        parse_axes(axis, shape)
    except ValueError:
        return False
    return True


def _reduced(name: str, x: Any, axis: Any, keepdims: bool) -> Any:
    is_scalar = not keepdims and len(parse_axes(axis, x.shape)) == x.ndim
    kwargs = {"options": (name, axis, keepdims), "dtype": None, "is_scalar": is_scalar}
    return x._add("primitive", REDUCE.name, REDUCE, Call((x,), (), ()), kwargs)
