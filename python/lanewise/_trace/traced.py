"""The stand-in for an array while a graph is recorded: it behaves as NumPy's does, and computes nothing."""

import math
import operator
from collections.abc import Iterator, MutableSequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lanewise._core.arguments import PLAIN_TYPES, frozen
from lanewise._core.arrays import Symbolic
from lanewise._core.constant import Constant
from lanewise._core.limits import MAX_LOOKUP_TABLE
from lanewise._core.op_table import OPS
from lanewise._core.postop import Op
from lanewise._core.spec import Spec
from lanewise._core.types import SUPPORTED, DType, name_of, parse_dtype
from lanewise._dispatch.call import Request
from lanewise._graph.inference import stand_in
from lanewise._graph.nodes import Call, Kind, Node, RecordedOp, Value
from lanewise._graph.recorder import Recorder
from lanewise._graph.refusals import TRACE, refusal
from lanewise._graph.rules import product_shape
from lanewise._graph.trees import leaves, mapped
from lanewise._primitives.camera.lookup import lookup
from lanewise._primitives.elementwise.calls import eltwise
from lanewise._primitives.product.matmul import matmul
from lanewise._trace.inputs import as_input, is_array
from lanewise._trace.recipes import Recipe, recipe_for
from lanewise._trace.reductions import reduced_by_kernels
from lanewise._trace.writes import Memory, check_writable, in_place, store

_VIEWS = (np.transpose, np.swapaxes, np.moveaxis, np.rollaxis, np.squeeze, np.expand_dims, np.broadcast_to)
_FLIPS = (np.flip, np.fliplr, np.flipud, np.rot90)
_METADATA = (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj)
_SHAPED_BY_VALUES = ("nonzero", "flatnonzero", "argwhere", "unique", "bincount", "extract", "compress", "trim_zeros")
_READ_ONLY_VIEWS = ("broadcast_to", "broadcast_arrays", "diagonal", "diag", "sliding_window_view")
_METHODS = ("sum", "mean", "max", "min", "std", "var", "prod", "any", "all", "argmax", "argmin", "cumsum", "cumprod")
_SUMS = ("sum", "prod", "cumsum", "cumprod", "reduce", "accumulate")
TRACED_PREFIX = "<traced "
_NO_ELEMENTS = (
    "a traced value has no elements yet, so it cannot be branched on, or used as a number or an option; "
    "choose with np.where, or pass it as a Python value"
)


class _UntraceableAttribute(AttributeError, TypeError):
    """One that arrays have. What cannot be traced raises TypeError, and NumPy probes for some by AttributeError."""


class MaybeAnIndex(TypeError):
    """Traced integers were asked for their elements, as they are when they index a plain array."""


class Traced(NDArrayOperatorsMixin, Symbolic):
    """A value of a graph. It has a shape and a dtype, and takes lanewise's and NumPy's operations."""

    def __init__(self, recorder: Recorder, value: Value, memory: Memory | None = None) -> None:
        self._recorder, self._latest = recorder, value
        self._memory = memory or Memory(is_writable=value.node is not None)
        self._writes = self._memory.writes
        self._is_scalar = value.is_scalar
        self._is_read_only = False
        self._recipe: Recipe | None = None

    __iadd__, __isub__, __imul__, __itruediv__ = map(in_place, ("iadd", "isub", "imul", "itruediv"))
    __ifloordiv__, __imod__, __ipow__ = map(in_place, ("ifloordiv", "imod", "ipow"))
    __iand__, __ior__, __ixor__, __ilshift__, __irshift__ = map(in_place, ("iand", "ior", "ixor", "ilshift", "irshift"))

    flat = real = imag = strides = property()  # assigning to one changes an array, and must not pass unnoticed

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

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Code that asks `isinstance(x, np.ndarray)` must go the way that it would for the array."""
        return self.dtype.type if self._is_scalar else np.ndarray

    def __len__(self) -> int:
        return len(stand_in(self))

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"{TRACED_PREFIX}{self._latest}>"

    # What needs the elements.

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise refusal(_NO_ELEMENTS)

    __bool__ = __int__ = __float__ = __complex__ = __contains__ = __round__ = item = tolist = _refuse

    def __index__(self) -> NoReturn:
        raise TypeError(_NO_ELEMENTS)  # not noted, as NumPy tries this on an exponent and then goes on rightly

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        message = (
            "a traced value has no elements yet, so it cannot be converted to an array or given to another library; "
            "for np.asarray or np.ascontiguousarray, write x.astype(dtype) or x.copy()"
        )
        if self.dtype.kind in "iu":
            raise refusal(f"{message}, and for table[x], lanewise.lookup(x, table)", MaybeAnIndex)
        raise refusal(message)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise refusal("assigning to elements of a traced value cannot be traced; use np.where or np.concatenate")

    def __reduce__(self) -> NoReturn:
        raise refusal("a traced value cannot be pickled; pickle its graph")

    # Recording.

    def _rejoin(self) -> None:
        """A constant that a function kept from an earlier call is a captured array to this one."""
        recorder = TRACE.get()
        if recorder and self._recipe and not self._recorder.is_open and self._writes == self._memory.writes:
            array = np.asarray(self._recipe())
            self._recorder, self._latest, self._recipe = recorder, recorder.capture(array), lambda: array
            self._memory.is_writable = False

    def _value_in(self, recorder: Recorder) -> Value:
        if self._recorder is not recorder:
            self._rejoin()
        if self._recorder is not recorder or not recorder.is_open:
            raise ValueError("a traced value was used outside the graph or the fused call that it belongs to")
        if self._writes != self._memory.writes:
            raise refusal(
                "reading an array after a view of it was changed in place cannot be traced; write x = x + y for x += y"
            )
        return self._latest

    def _add(self, kind: Kind, name: str, function: Any, args: Any, kwargs: Any = None) -> Any:
        self._rejoin()
        recorder = self._recorder
        operands: dict[Value, Traced] = {}

        def held(leaf: Any) -> Any:
            if type(leaf) is Traced:
                operands[leaf._value_in(recorder)] = leaf
                return leaf._latest
            if type(leaf) is Spec:
                raise TypeError("a Spec has no values to compute with; use Graph.input(shape, dtype)")
            if type(leaf) is Constant:
                return recorder.capture(leaf)
            if is_array(leaf):
                return recorder.capture(leaf if type(leaf) is np.ndarray else as_input(leaf, f"an operand of {name}"))
            if type(leaf) not in PLAIN_TYPES and isinstance(leaf, MutableSequence):  # a deque, as it is now
                return mapped(list(leaf), held)
            return leaf

        def traced(value: Value) -> Traced:
            if value.base is None:
                return Traced(recorder, value)
            base = operands[value.base] if value.base in operands else Traced(recorder, value.base)
            return base._viewed_as(value, is_read_only=name in _READ_ONLY_VIEWS)

        node = Node(kind, name, function, *mapped((args, kwargs or {}), held))
        results = mapped(recorder.add(node), traced)
        if type(results) is Traced:
            results._recipe = recipe_for(node, {value: operand._recipe for value, operand in operands.items()})
        return results

    def _viewed_as(self, value: Value, *, is_read_only: bool = False) -> "Traced":
        """A value that may share this one's memory. A scalar has none to share."""
        view = Traced(self._recorder, value, None if self._is_scalar else self._memory)
        view._is_read_only = is_read_only or self._is_read_only
        is_element = self._is_scalar and self._latest.base is not None  # which the graph reads where it lies
        return view.copy() if is_element and not is_read_only else view

    def _as_scalar(self) -> "Traced":
        """The only element, which no later write reaches."""
        scalar = Traced(self._recorder, self._value_in(self._recorder))
        scalar._is_scalar, scalar._recipe = True, self._recipe
        return scalar

    def _keeping_scalar(self, result: "Traced") -> "Traced":
        """A scalar's methods give a scalar wherever the result has no axes."""
        return result._as_scalar() if self._is_scalar and not result.shape else result

    def _elementwise(self, name: str, function: Any, *args: Any, **kwargs: Any) -> Any:
        arrays = tuple(np.asarray(arg) if isinstance(arg, list | tuple) else arg for arg in args)
        return self._add("elementwise", name, function, arrays, kwargs)

    def _record(self, request: Request) -> Any:
        out, dtype = request.out, request.dtype
        if out is not None:
            check_writable(out)
            if dtype is not None and name_of(parse_dtype(dtype)) != name_of(out.dtype):
                raise ValueError(f"dtype is {dtype}, but out has type {out.dtype}; leave dtype out, or make them agree")
            dtype = out.dtype
        values, count = request.values(), len(request.sources)
        if dtype is None and any(type(source) is Traced and source._is_scalar for source in values[:count]):
            dtype = _result_type(request, values)
        steps = tuple(
            _sum(op, out) if OPS[op.name].reads_out else RecordedOp(*op._key[:3], op._values) for op in request.post_ops
        )
        call = Call(request.with_constants(values), tuple(values[count : count + len(request.constants)]), steps)
        dtype = dtype if dtype is None else name_of(parse_dtype(dtype))
        kwargs = {"options": tuple(map(frozen, request.options)), "dtype": dtype}
        results = self._add("primitive", request.primitive.name, request.primitive, call, kwargs)
        if out is None:
            return results
        result, *extras = leaves(results)
        if result.shape != out.shape:
            raise ValueError(f"out must have the result's shape {result.shape}; got {out.shape}")
        return (store(result, out), *extras) if extras else store(result, out)

    def __mul__(self, other: Any) -> Any:
        if issubclass(type(other), np.matrix):
            raise refusal("* with an np.matrix is a matrix product, which cannot be traced so; write @")
        return NDArrayOperatorsMixin.__mul__(self, other)

    def __pow__(self, other: Any) -> Any:
        """An array's `** 2` is `np.square`, which gives a mask another type than `np.power` does."""
        squares_mask = self.dtype == bool and not self._is_scalar and type(other) in (int, float) and other == 2
        if squares_mask and (np.zeros(1, bool) ** other).dtype == np.int8:  # for 2.0, only in older NumPy
            return np.square(self)
        return NDArrayOperatorsMixin.__pow__(self, other)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, out: Any = (None,), **kwargs: Any) -> Any:
        name = ufunc.__name__
        if method == "at" or (method == "__call__" and "where" in kwargs):
            raise refusal(f"{name} cannot be traced where it writes only some elements; use np.where")
        if method != "__call__":
            kwargs = _summed_as(out[0], method, args, kwargs)
            result = reduced_by_kernels(ufunc, args, {"axis": 0} | kwargs) if method == "reduce" else None
            if result is None:
                result = self._add("general", f"{name}.{method}", getattr(ufunc, method), args, kwargs)
        elif ufunc is np.matmul and not kwargs and _kernels_multiply(*args):
            result = matmul(*args)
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
            raise refusal(f"numpy.{name} cannot be traced, since the shape of its result depends on the elements")
        out = kwargs.pop("out", None)
        if function is np.where:
            return self._elementwise(name, function, *args)
        if function is np.clip and len(args) == 3 and not kwargs:
            return store(self._elementwise(name, function, *args), out)
        if args and isinstance(args[0], Traced):
            if function is np.copy:
                return _copy(*args, **kwargs)
            if method := _AS_METHODS.get(function):
                return store(getattr(args[0], method)(*args[1:], **kwargs), out)
            if function in _VIEWS or (function in _FLIPS and args[0].ndim):
                return args[0]._view(name, function, *args[1:], **kwargs)
        kwargs = _summed_as(out, name, args, kwargs)
        result = reduced_by_kernels(function, args, kwargs)
        return store(self._add("general", name, function, args, kwargs) if result is None else result, out)

    # The methods of an array.

    def _view(self, name: str, function: Any, *args: Any, **kwargs: Any) -> Any:
        options = {key: frozen(item) for key, item in kwargs.items()}
        view = self._add("view", name, function, (self, *map(frozen, args)), options)
        return view if function is np.broadcast_to else self._keeping_scalar(view)

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        if all(map(_is_basic_index, parts)):
            parts = tuple(map(_with_plain_bounds, parts))
            has_ellipsis = ... in parts  # the node always has one, so that it never makes a scalar
            view = self._add("view", "index", operator.getitem, (self, parts if has_ellipsis else (*parts, ...)))
            return view if has_ellipsis or view.shape else view._as_scalar()
        if any(isinstance(part, Traced) and part.dtype.kind == "b" for part in parts):
            raise refusal("indexing by a traced mask cannot be traced, since the shape depends on it; use np.where")
        if len(parts) == 1 and _kernels_look_up(parts[0], self):
            return lookup(parts[0], self)
        result = self._add("general", "index", operator.getitem, (self, parts))
        is_view = all(_is_basic_index(part) or (type(part) is Traced and part._is_scalar) for part in parts)
        return self._viewed_as(result._latest) if is_view and not result._is_scalar else result

    def _index_into(self, table: Any) -> Any:
        self._rejoin()
        return Traced(self._recorder, self._recorder.capture(table))[self]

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
            raise refusal(f"reshape can be traced only with order='C'; got {order!r}")
        shape = lengths[0] if len(lengths) == 1 else lengths or (newshape if shape is None else shape)
        return self._keeping_scalar(self._add("reshape", "reshape", np.reshape, (self, frozen(shape))))

    def ravel(self, order: str = "C") -> Any:
        return self.reshape(-1, order=order)

    def flatten(self, order: str = "C") -> Any:
        return self.copy().ravel(order)

    def astype(self, dtype: Any, order: str = "K", casting: Any = "unsafe", *, copy: bool = True) -> Any:
        dtype = np.zeros(0, self.dtype).astype(dtype, casting=casting).dtype
        may_be_self = not copy and dtype == self.dtype
        if may_be_self and order.upper() == "K":
            return self
        result = self._converted("astype", dtype, order)
        return self._keeping_scalar(self._viewed_as(result._latest) if may_be_self else result)

    def copy(self, order: str = "C") -> Any:
        return self._keeping_scalar(self._converted("copy", self.dtype, order))

    def _converted(self, name: str, dtype: DType, order: str) -> Any:
        return self._elementwise(name, np.array, self, dtype=dtype, order=order.upper())

    def __copy__(self, memo: Any = None) -> Any:
        return self.copy("K")

    __deepcopy__ = __copy__

    def clip(self, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None) -> Any:
        low, high = (a_min if min is None else min), (a_max if max is None else max)
        return store(self._elementwise("clip", np.clip, self, low, high), out)

    def round(self, decimals: int = 0, out: Any = None) -> Any:
        return store(self._elementwise("round", np.round, self, operator.index(decimals)), out)

    def __getattr__(self, name: str) -> Any:
        if name in (*_METHODS, "take", "repeat", "dot"):
            return lambda *args, **kwargs: getattr(np, name)(self, *args, **kwargs)
        message = f"a traced value has no attribute {name!r}"
        if not hasattr(np.ndarray, name):
            raise AttributeError(message)
        if name == "device":
            return "cpu"
        if name.startswith("_"):
            raise _UntraceableAttribute(message)
        if not callable(getattr(np.ndarray, name)):
            raise refusal(message, _UntraceableAttribute)

        def method(*args: Any, **kwargs: Any) -> NoReturn:
            raise refusal(message, _UntraceableAttribute)

        return method  # so that `hasattr` answers as for an array


_AS_METHODS = {np.clip: "clip", np.round: "round", np.around: "round", np.reshape: "reshape", np.ravel: "ravel"}
_AS_METHODS |= {vars(np)["astype"]: "astype"} if "astype" in vars(np) else {}


def _kernels_multiply(a: Any, b: Any) -> bool:
    """Whether `matmul` gives what `a @ b` does, which for two vectors is a scalar."""
    if not all(type(x) in (Traced, Constant, np.ndarray) for x in (a, b)):
        return False
    if a.dtype != b.dtype or a.dtype not in (np.float32, np.float16) or 0 in (*a.shape, *b.shape):
        return False
    return bool(product_shape(a.shape, b.shape))


def _kernels_look_up(indices: Any, table: Traced) -> bool:
    """Whether `lookup` gives what `table[indices]` does."""
    if type(indices) is not Traced or indices.dtype.kind not in "iu" or not indices.shape or not table.shape:
        return False
    is_known = not (indices._latest.is_open or table._latest.is_open)
    return is_known and table.dtype.name in SUPPORTED and table.dtype.isnative and 0 < table.size <= MAX_LOOKUP_TABLE


def _summed_as(out: Any, name: str, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    """NumPy sums floats in the type of `out`, if that is wider and no other is named."""
    if out is None or name not in _SUMS or len(args) not in (1, 2) or kwargs.get("dtype") is not None:
        return kwargs
    is_widened = type(args[0]) is Traced and args[0].dtype.kind == out.dtype.kind == "f"
    return kwargs | {"dtype": np.promote_types(args[0].dtype, out.dtype)} if is_widened else kwargs


def _copy(a: Traced, order: str = "K", subok: bool = False) -> Any:
    """Unlike the method, `np.copy` keeps the memory order, and makes an array of a scalar."""
    return a._converted("copy", a.dtype, order)


def _is_basic_index(part: Any) -> bool:
    kind = type(part)
    return part is None or part is ... or kind is slice or (issubclass(kind, int | np.integer) and kind is not bool)


def _with_plain_bounds(part: Any) -> Any:
    """A slice may hold arrays without axes, which could change later."""
    if type(part) is not slice:
        return part
    return slice(*(bound if bound is None else operator.index(bound) for bound in (part.start, part.stop, part.step)))


def _result_type(request: Request, values: list[Any]) -> DType:
    """That of a call whose traced scalars are numbers, which unlike arrays without axes do not widen a result."""

    def described(value: Any) -> Any:
        if type(value) is not Traced:
            return value
        if value._is_scalar:
            return 2 if value.dtype.kind in "biu" else 2.5
        return Spec(value.shape, value.dtype)

    return request.describe([described(value) for value in values]).result.spec.dtype


def _sum(op: Op, out: Any) -> RecordedOp:
    """`accumulate`, as the sum with what `out` held."""
    if out is None:
        raise ValueError("accumulate adds to what out holds; pass out=")
    held = eltwise(out, [Op("mul", *op._values)], dtype=np.float32)
    return RecordedOp("add", 0 if out.ndim == 1 else None, None, (held,))
