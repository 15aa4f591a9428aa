"""`binary`, `select`, `weighted_sum`, `reorder` and `eltwise`: the calls and their checks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lanewise._core.arguments import choice, number, shown
from lanewise._core.foreign import is_instance, refuse_transformed
from lanewise._core.layout import Layout, parse_layout, parse_out_layout, unnamed
from lanewise._core.limits import MAX_SUMMANDS
from lanewise._core.op_table import COMPARISONS, OPS
from lanewise._core.spec import memory_order, parse_shape
from lanewise._core.tensor import Argument, Tensor, tensor_of
from lanewise._core.types import CONVERTED, FLOATS, common_type
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive, Signature, check_convertible, describe_result, refuse_bool_arithmetic
from lanewise._primitives.camera.frames import Frame, reorder_yuv
from lanewise._primitives.elementwise import moves, own_type, registers
from lanewise._primitives.elementwise.problem import Elementwise
from lanewise._primitives.elementwise.scaling import SCALING

OPERATIONS = tuple(name for name, definition in OPS.items() if definition.operator is not None)
_UNSCALED, _UNSHIFTED = (1, 1), (0, 0)
_SEQUENCES = (tuple, list)


def binary(
    op: str,
    a: Any,
    b: Any,
    *,
    scales: Any = _UNSCALED,
    zero_points: Any = _UNSHIFTED,
    layout: str | None = None,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """op(scales[0] * (a - zero_points[0]), scales[1] * (b - zero_points[1])), broadcast as NumPy does.

    `op` is add, sub, mul, div, max, min, eq, ne, lt, le, gt or ge. Integer results saturate.
    """
    constants: tuple[float, ...] = ()
    if scales is not _UNSCALED or zero_points is not _UNSHIFTED:
        constants = _numbers(scales, "scales", 2) + _numbers(zero_points, "zero_points", 2)
    return call(BINARY, (a, b), (op, layout, channels), post_ops, dtype, out, constants)


def select(
    condition: Any,
    a: Any,
    b: Any,
    *,
    scales: Any = _UNSCALED,
    layout: str | None = None,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """scales[0] * a where the condition holds, else scales[1] * b, broadcast as NumPy does."""
    constants = () if scales is _UNSCALED else _numbers(scales, "scales", 2)
    return call(SELECT, (condition, a, b), (layout, channels), post_ops, dtype, out, constants)


def weighted_sum(
    arrays: Any,
    scales: Any = None,
    *,
    layouts: Any = None,
    out_layout: str | None = None,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """The sum of scales[i] * arrays[i], for arrays of one logical shape, each of any type and layout.

    `layouts` is one name for all, or one each. The result has the first array's layout unless `out_layout` is given.
    """
    if not isinstance(arrays, _SEQUENCES):
        raise TypeError(f"arrays must be a list of arrays; got {type(arrays).__name__}")
    if not 1 <= len(arrays) <= MAX_SUMMANDS:
        raise ValueError(f"arrays must hold from 1 to {MAX_SUMMANDS} arrays; got {len(arrays)}")
    constants = () if scales is None else _numbers(scales, "scales", len(arrays))
    options = (tuple(layouts) if type(layouts) is list else layouts, out_layout, channels)
    return call(WEIGHTED_SUM, tuple(arrays), options, post_ops, dtype, out, constants)


def reorder(
    x: Any,
    *,
    layout: str | None = None,
    out_layout: str | None = None,
    channels: int | None = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """Copy x into another layout or type, or into the strides of `out`."""
    if type(x) is Frame:
        keywords = {"post_ops": post_ops, "dtype": dtype, "out": out}
        return reorder_yuv(x, layout=layout, out_layout=out_layout, channels=channels, **keywords)
    return call(REORDER, (x,), (layout, out_layout, channels), post_ops, dtype, out)


def eltwise(
    x: Any,
    post_ops: Any = (),
    *,
    layout: str | None = None,
    channels: int | None = None,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """Apply a chain of post-ops to x."""
    return call(ELTWISE, (x,), (layout, None, channels), post_ops, dtype, out)


def _numbers(values: Any, argument: str, count: int) -> tuple[float, ...]:
    if not isinstance(values, _SEQUENCES):
        if not (hasattr(values, "tolist") and getattr(values, "shape", None) == (count,)):
            raise TypeError(f"{argument} must be {count} numbers, one for each source; got {shown(values)}")
        if is_instance(values, "torch", "Tensor"):
            refuse_transformed(values, argument)
        values = values.tolist()
    if len(values) != count:
        raise ValueError(f"{argument} must be {count} numbers, one for each source; got {len(values)}")
    for value in values:  # a plain loop, since every small call pays for it
        if type(value) is not float:
            return tuple(number(each, argument) for each in values)
    return tuple(values)


def _constants(signature: Signature) -> tuple[Tensor, ...]:
    return tuple(Tensor(constant, {}) for constant in signature.constants)


def _layout_of(name: Any, shape: tuple[int, ...], argument: str, channels: Any) -> tuple[Layout, dict[str, int]]:
    if name is None and channels is not None:
        raise ValueError(f"channels={shown(channels)} needs a layout, to say which axis they are")
    layout = unnamed(len(shape)) if name is None else parse_layout(name, spatial=False)
    return layout, layout.sizes(shape, argument, channels)


def _broadcast(
    sources: Mapping[str, Argument], layout_name: Any, channels: Any
) -> tuple[Layout, dict[str, int], list[int] | None]:
    """The result's layout and sizes, and the memory order of the first source that has its whole shape."""
    shapes = {name: source.spec.shape for name, source in sources.items()}
    try:
        shape = np.broadcast_shapes(*shapes.values())
    except ValueError:
        given = " and ".join(f"{name} of shape {own}" for name, own in shapes.items())
        raise ValueError(f"{given} do not broadcast: from the last axis, lengths must be equal or 1") from None
    parse_shape(shape, f"the broadcast of {' and '.join(shapes)} to")
    order = next((memory_order(source.spec) for source in sources.values() if source.spec.shape == shape), None)
    return *_layout_of(layout_name, shape, "the result", channels), order


def _is_float(source: Argument) -> bool:
    return source.number.is_float if source.number else source.type in FLOATS


def _default_type(signature: Signature, a: Argument, b: Argument) -> tuple[str, bool]:
    """The promoted type, and whether a float that takes no part in promotion is being mixed into it."""
    first, name = (b, "b") if a.number else (a, "a")
    if first.number:
        return ("float32" if _is_float(a) or _is_float(b) else "int32"), False
    check_convertible(signature, first, name)
    types = [source.type for source in (a, b) if source.type not in CONVERTED]
    has_weak_float = any(_is_float(source) for source in (a, b) if source.type in CONVERTED)
    if types == ["bool"]:
        return ("float32" if has_weak_float else "int32"), False
    return common_type(types or ["float32"]), has_weak_float


def _describe_binary(signature: Signature) -> Elementwise:
    name, layout_name, channels = signature.options
    op = choice(name, "op", OPERATIONS)
    a, b = signature.sources
    layout, sizes, order = _broadcast({"a": a, "b": b}, layout_name, channels)
    constants = _constants(signature)
    if all(constant.equals(neutral) for constant, neutral in zip(constants, _UNSCALED + _UNSHIFTED, strict=False)):
        constants = ()
    type_, has_weak_float = _default_type(signature, a, b)
    if op in COMPARISONS:
        type_ = "bool"
    elif op == "div" and type_ not in FLOATS:
        type_ = "float32"
    elif op not in ("max", "min") or constants:
        refuse_bool_arithmetic(signature, type_)
    result = describe_result(signature, layout, sizes, type_, order, is_scaled=has_weak_float or bool(constants))
    return Elementwise(result, op, (tensor_of(a, layout), tensor_of(b, layout)), constants[:2], constants[2:])


def _scales(signature: Signature) -> tuple[Tensor, ...]:
    scales = _constants(signature)
    return () if all(scale.equals(1) for scale in scales) else scales


def _describe_select(signature: Signature) -> Elementwise:
    condition, a, b = signature.sources
    layout, sizes, order = _broadcast({"a": a, "b": b, "condition": condition}, *signature.options)
    type_, has_weak_float = _default_type(signature, a, b)
    if (scales := _scales(signature)) or signature.post_ops:
        refuse_bool_arithmetic(signature, type_)
    result = describe_result(signature, layout, sizes, type_, order, is_scaled=has_weak_float or bool(scales))
    return Elementwise(result, "select", tuple(tensor_of(source, layout) for source in (a, b, condition)), scales)


def _relaid(
    signature: Signature,
    names: Sequence[str],
    layout_names: Sequence[Any],
    out_layout: Any,
    channels: Any,
    algorithm: str,
) -> Elementwise:
    """Sources of one logical shape in their own layouts, and a result in another."""
    if out_layout is not None and layout_names[0] is None:
        raise ValueError(f"out_layout={shown(out_layout)} needs the layout that {names[0]} has now")
    sources = signature.sources
    layouts = [_layout_of(layout_names[i], source.spec.shape, names[i], None) for i, source in enumerate(sources)]
    if channels is None:  # an unblocked source knows the true count
        channels = next((own.get("c", 1) for layout, own in layouts if layout_names[0] and not layout.block), None)
    first, sizes = _layout_of(layout_names[0], sources[0].spec.shape, names[0], channels)
    for name, layout_name, source, (layout, own) in zip(names, layout_names, sources, layouts, strict=True):
        check_convertible(signature, source, name)
        own = layout.sizes(source.spec.shape, name, channels) if layout.block else own
        if (layout_name is None) != (layout_names[0] is None) or {"n": 1, "c": 1} | own != {"n": 1, "c": 1} | sizes:
            raise ValueError(
                f"{name} must have the logical shape of {names[0]}, which is {sources[0].spec.shape}"
                f"{f' in {first}' if layout_names[0] else ''}; got {source.spec.shape}"
            )
    type_ = common_type(source.type for source in sources)
    if (scales := _scales(signature)) or len(sources) > 1 or signature.post_ops:
        refuse_bool_arithmetic(signature, type_)
    layout = first if out_layout is None else parse_out_layout(out_layout, first)
    order = memory_order(sources[0].spec) if out_layout is None else None
    result = describe_result(signature, layout, sizes, type_, order, is_scaled=bool(scales))
    tensors = tuple(tensor_of(source, own) for source, (own, _) in zip(sources, layouts, strict=True))
    return Elementwise(result, algorithm, tensors, scales)


def _describe_sum(signature: Signature) -> Elementwise:
    layouts, out_layout, channels = signature.options
    count = len(signature.sources)
    if not isinstance(layouts, tuple):
        layouts = (layouts,) * count
    if len(layouts) != count:
        raise ValueError(f"layouts must be one name, or one for each of the {count} arrays; got {len(layouts)}")
    for name in set(layouts) - {None}:
        parse_layout(name, "layouts", spatial=False)
    return _relaid(signature, [f"arrays[{i}]" for i in range(count)], layouts, out_layout, channels, "sum")


def _describe_copy(signature: Signature) -> Elementwise:
    layout, out_layout, channels = signature.options
    return _relaid(signature, ["x"], [layout], out_layout, channels, "copy")


# Fastest first.
_EXACT = (own_type.WIDE_INTEGERS, own_type.FLOAT64)
_BINARY = (SCALING, own_type.FLOAT16, own_type.BINARY, *_EXACT, registers.BINARY)
_SUM = (*_EXACT, SCALING, registers.SUM)
_COPY = (moves.MOVE, moves.STRIDED_MOVE, SCALING, registers.COPY, registers.ELEMENTS)

BINARY = Primitive(binary, ("a", "b"), _describe_binary, _BINARY)
SELECT = Primitive(select, ("condition", "a", "b"), _describe_select, (own_type.SELECT, registers.SELECT))
WEIGHTED_SUM = Primitive(weighted_sum, ("arrays",), _describe_sum, _SUM, takes_list=True, constant_name="scales")
REORDER = Primitive(reorder, ("x",), _describe_copy, _COPY)
ELTWISE = Primitive(eltwise, ("x",), _describe_copy, _COPY)
