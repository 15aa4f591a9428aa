"""The stand-in for an array while a graph is recorded: it behaves as NumPy's does, and computes nothing."""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lanewise._arguments import frozen
from lanewise._arrays import Symbolic
from lanewise._dispatch.call import Request
from lanewise._graph.inference import stand_in
from lanewise._graph.inputs import as_input, is_array
from lanewise._graph.nodes import Call, Kind, Node, Step, Value
from lanewise._graph.recorder import Recorder
from lanewise._graph.trees import leaves, listed, mapped
from lanewise._postop import Op
from lanewise._primitives.elementwise import eltwise
from lanewise._spec import Spec
from lanewise._types import DType, name_of, parse_dtype

_VIEWS = (np.transpose, np.swapaxes, np.moveaxis, np.rollaxis, np.squeeze, np.expand_dims, np.broadcast_to)
_FLIPS = (np.flip, np.fliplr, np.flipud, np.rot90)
_METADATA = (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj)
_SHAPED_BY_VALUES = ("nonzero", "flatnonzero", "argwhere", "unique", "bincount", "extract", "compress", "trim_zeros")
# These may return views, which run as copies; a write to one side must not go unnoticed on the other.
_MAY_ALIAS = ("split", "array_split", "hsplit", "vsplit", "dsplit", "unstack", "real", "diagonal", "broadcast_arrays")
_METHODS = ("sum", "mean", "max", "min", "std", "var", "prod", "any", "all", "argmax", "argmin", "cumsum", "cumprod")


class _UntraceableAttribute(AttributeError, TypeError):
    """One that arrays have. What cannot be traced raises TypeError, and `hasattr` must still work."""


@dataclass
class _Memory:
    """What a value and its views share. Writes are recorded as new values, which only the one written to sees."""

    is_writable: bool
    writes: int = 0


class Traced(NDArrayOperatorsMixin, Symbolic):
    """A value of a graph. It has a shape and a dtype, and takes lanewise's and NumPy's operations."""

    def __init__(self, recorder: Recorder, value: Value, memory: _Memory | None = None) -> None:
        self._recorder, self._latest = recorder, value
        self._memory = memory or _Memory(is_writable=value.node is not None)
        self._writes = self._memory.writes

    @property
    def shape(self) -> tuple[int, ...]:
        return self._latest.shape

    @property
    def dtype(self) -> DType:
        return self._latest.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Code that asks `isinstance(x, np.ndarray)` must go the way that it would for the array."""
        return np.ndarray

    def __len__(self) -> int:
        return len(stand_in(self))

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<traced {self._latest}>"

    # What needs the elements.

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "a traced value has no elements yet, so it cannot be branched on, or used as a number or an option; "
            "choose with np.where, or pass it as a Python value"
        )

    __bool__ = __int__ = __float__ = __complex__ = __index__ = __contains__ = item = tolist = _refuse

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "a traced value has no elements yet, so it cannot be converted to an array or given to another library; "
            "for np.asarray or np.ascontiguousarray, write x.astype(dtype) or x.copy()"
        )

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError("assigning to elements of a traced value cannot be traced; use np.where or np.concatenate")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a traced value cannot be pickled; pickle its graph")

    # Recording.

    def _value_in(self, recorder: Recorder) -> Value:
        if self._recorder is not recorder or not recorder.is_open:
            raise ValueError("a traced value was used outside the graph or the fused call that it belongs to")
        if self._writes != self._memory.writes:
            raise TypeError(
                "reading an array after a view of it was changed in place cannot be traced; write x = x + y for x += y"
            )
        return self._latest

    def _add(self, kind: Kind, name: str, function: Any, args: Any, kwargs: Any = None, aliases: bool = False) -> Any:
        recorder = self._recorder

        def held(leaf: Any) -> Any:
            if isinstance(leaf, Traced):
                return leaf._value_in(recorder)
            if isinstance(leaf, Spec):
                raise TypeError("a Spec has no values to compute with; use Graph.input(shape, dtype)")
            if is_array(leaf):
                return recorder.capture(leaf if type(leaf) is np.ndarray else as_input(leaf, f"an operand of {name}"))
            return leaf

        results = recorder.add(Node(kind, name, function, *mapped((args, kwargs or {}), held)))
        memory = self._memory if aliases or kind in ("view", "reshape") else None
        return mapped(results, lambda value: Traced(recorder, value, memory))

    def _elementwise(self, name: str, function: Any, *args: Any, **kwargs: Any) -> Any:
        arrays = tuple(np.asarray(arg) if isinstance(arg, list | tuple) else arg for arg in args)
        return self._add("elementwise", name, function, arrays, kwargs)

    def _record(self, request: Request) -> Any:
        out, dtype = request.out, request.dtype
        if out is not None:
            _check_writable(out)
            if dtype is not None and name_of(parse_dtype(dtype)) != name_of(out.dtype):
                raise ValueError(f"dtype is {dtype}, but out has type {out.dtype}; leave dtype out, or make them agree")
            dtype = out.dtype
        values, count = request.values(), len(request.sources)
        steps = tuple(
            Step(*op._key[:3], op._values) if op.name != "accumulate" else _sum(op, out) for op in request.post_ops
        )
        call = Call(tuple(values[:count]), tuple(values[count : count + len(request.constants)]), steps)
        dtype = dtype if dtype is None else name_of(parse_dtype(dtype))
        kwargs = {"options": tuple(map(frozen, request.options)), "dtype": dtype}
        results = self._add("primitive", request.primitive.name, request.primitive, call, kwargs)
        if out is None:
            return results
        result, *extras = leaves(results)
        if result.shape != out.shape:
            raise ValueError(f"out must have the result's shape {result.shape}; got {out.shape}")
        return (store(result, out), *extras) if extras else store(result, out)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, out: Any = (None,), **kwargs: Any) -> Any:
        name = ufunc.__name__
        if method == "at" or (method == "__call__" and "where" in kwargs):
            raise TypeError(f"{name} cannot be traced where it writes only some elements; use np.where")
        if method != "__call__":
            result = self._add("general", f"{name}.{method}", getattr(ufunc, method), args, kwargs)
        elif ufunc.nout > 1 or ufunc.signature:
            result = self._add("general", name, ufunc, args, kwargs)
        else:
            result = self._elementwise(name, ufunc, *args, **kwargs)
        if ufunc.nout > 1 and len(out) > 1:
            return tuple(map(store, result, out))
        return store(result, out[0], kwargs.get("casting", "same_kind"))

    def __array_function__(self, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name, kwargs = function.__name__, dict(kwargs)
        if function in _METADATA:
            return function(*(stand_in(arg) if isinstance(arg, Traced) else arg for arg in args), **kwargs)
        if name.startswith(_SHAPED_BY_VALUES) or (function is np.where and len(args) == 1):
            raise TypeError(f"numpy.{name} cannot be traced, since the shape of its result depends on the elements")
        out = kwargs.pop("out", None)
        if function is np.where:
            return self._elementwise(name, function, *args)
        if function is np.clip and len(args) == 3 and not kwargs:
            return store(self._elementwise(name, function, *args), out)
        if args and isinstance(args[0], Traced):
            if method := _AS_METHODS.get(function):
                return store(getattr(args[0], method)(*args[1:], **kwargs), out)
            if function in _VIEWS or (function in _FLIPS and args[0].ndim):
                return args[0]._view(name, function, *args[1:], **kwargs)
        aliases = name in _MAY_ALIAS or name.startswith("atleast") or name == "sliding_window_view"
        return store(self._add("general", name, function, args, kwargs, aliases), out)

    # The methods of an array.

    def _view(self, name: str, function: Any, *args: Any, **kwargs: Any) -> Any:
        options = {key: frozen(item) for key, item in kwargs.items()}
        return self._add("view", name, function, (self, *map(frozen, args)), options)

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        if all(part is None or part is ... or type(part) is slice or _is_integer(part) for part in parts):
            parts += () if ... in parts else (...,)  # so that the result is never a scalar
            return self._add("view", "index", operator.getitem, (self, parts))
        if any(isinstance(part, Traced) and part.dtype.kind == "b" for part in parts):
            raise TypeError("indexing by a traced mask cannot be traced, since the shape depends on it; use np.where")
        return self._add("general", "index", operator.getitem, (self, parts))

    def transpose(self, *order: Any, axes: Any = None) -> Any:
        return self._view("transpose", np.transpose, order[0] if len(order) == 1 else order or axes)

    @property
    def T(self) -> Any:
        return self.transpose()

    def swapaxes(self, axis1: int, axis2: int) -> Any:
        return np.swapaxes(self, axis1, axis2)

    def squeeze(self, axis: Any = None) -> Any:
        return np.squeeze(self, axis)

    def reshape(self, *lengths: Any, shape: Any = None, newshape: Any = None, order: str = "C") -> Any:
        if order not in ("C", "c"):
            raise TypeError(f"reshape can be traced only with order='C'; got {order!r}")
        shape = lengths[0] if len(lengths) == 1 else lengths or (newshape if shape is None else shape)
        return self._add("reshape", "reshape", np.reshape, (self, frozen(shape)))

    def ravel(self, order: str = "C") -> Any:
        return self.reshape(-1, order=order)

    def flatten(self, order: str = "C") -> Any:
        return self.copy().ravel(order)

    def astype(self, dtype: Any, order: str = "K", casting: Any = "unsafe", *, copy: bool = True) -> Any:
        dtype = np.zeros(0, self.dtype).astype(dtype, casting=casting).dtype
        if not copy and dtype == self.dtype and order == "K":
            return self
        return self._elementwise("astype", np.array, self, dtype=dtype, order=order.upper())

    def copy(self, order: str = "C") -> Any:
        return self._elementwise("copy", np.array, self, dtype=self.dtype, order=order.upper())

    def __copy__(self, memo: Any = None) -> Any:
        return self.copy("K")

    __deepcopy__ = __copy__

    def clip(self, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None) -> Any:
        low, high = (a_min if min is None else min), (a_max if max is None else max)
        return store(self._elementwise("clip", np.clip, self, low, high), out)

    def round(self, decimals: int = 0, out: Any = None) -> Any:
        return store(self._elementwise("round", np.round, self, operator.index(decimals)), out)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in (*_METHODS, "take", "repeat", "dot"):
            error = _UntraceableAttribute if hasattr(np.ndarray, name) else AttributeError
            raise error(f"a traced value has no attribute {name!r}")
        return lambda *args, **kwargs: getattr(np, name)(self, *args, **kwargs)


_AS_METHODS = {np.clip: "clip", np.round: "round", np.around: "round", np.reshape: "reshape", np.ravel: "ravel"}
_AS_METHODS |= {np.copy: "copy"} | ({vars(np)["astype"]: "astype"} if "astype" in vars(np) else {})


def _is_integer(index: Any) -> bool:
    return isinstance(index, int | np.integer) and not isinstance(index, bool)


def _sum(op: Op, out: Any) -> Step:
    """`accumulate`, as the sum with what `out` held."""
    if out is None:
        raise ValueError("accumulate adds to what out holds; pass out=")
    held = eltwise(out, [Op("mul", *op._values)], dtype=np.float32)
    return Step("add", 0 if out.ndim == 1 else None, None, (held,))


def _check_writable(out: Any) -> None:
    if not isinstance(out, Traced) or not out._memory.is_writable:
        raise TypeError(
            "writing into an argument or a captured array cannot be traced; write x = x + y for x += y, "
            "and give out= to the fused function itself"
        )


def store(result: Any, out: Any, casting: Any = "same_kind") -> Any:
    """What `out=` does within a graph: from here on, `out` stands for the result."""
    if out is None:
        return result
    _check_writable(out)
    if np.broadcast_shapes(result.shape, out.shape) != out.shape:
        raise ValueError(f"out must have the result's shape {result.shape}; got {out.shape}")
    if result.shape != out.shape:
        result = np.broadcast_to(result, out.shape).copy()
    out._latest = result.astype(out.dtype, casting=casting, copy=False)._value_in(out._recorder)
    out._writes = out._memory.writes = out._memory.writes + 1
    return out


def store_all(results: Any, out: Any) -> Any:
    """`out=` of a fused function or a graph that is called within another."""
    if out is None:
        return results
    targets = iter(listed(out))
    return mapped(
        results, lambda result: store(result, next(targets, None), "equiv") if isinstance(result, Traced) else result
    )
