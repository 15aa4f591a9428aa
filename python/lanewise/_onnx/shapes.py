"""The operators that exporters put around the others to compute sizes, and to move, cut and join axes."""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from lanewise._core.integers import ceil_div
from lanewise._core.limits import MAX_ELEMENTS
from lanewise._core.types import name_of
from lanewise._onnx.operator import Attributes, Operator, axis_of, by_routine, choices, giving, integers
from lanewise._onnx.padding import along
from lanewise._onnx.tensors import Tensor

_CONSTANT_TYPES = {"value_float": "float32", "value_floats": "float32", "value_int": "int64", "value_ints": "int64"}


def _constant(**attributes: Any) -> Any:
    """Of numbers. A Constant of a tensor is read as an initializer."""
    ((name, value),) = attributes.items()
    return np.asarray(value, _CONSTANT_TYPES[name])


def _constant_type(types: list[str | None], attributes: Attributes) -> tuple[str]:
    ((name, value),) = attributes.items()
    return (value.type if name == "value" else _CONSTANT_TYPES[name],)


def _one_dense_value(attributes: Attributes) -> str | None:
    return None if len(attributes) == 1 and {*attributes} <= {"value", *_CONSTANT_TYPES} else f"{[*attributes]}"


def _slice(x: Any, starts: Any = None, ends: Any = None, axes: Any = None, steps: Any = None) -> Any:
    index = [slice(None)] * x.ndim
    axes, steps = range(len(starts)) if axes is None else axes, [1] * len(starts) if steps is None else steps
    for axis, start, end, step in zip(*(map(int, each) for each in (axes, starts, ends, steps)), strict=True):
        # Going backwards from before the first element, ONNX starts at it, and Python takes nothing.
        index[axis] = slice(max(start, -x.shape[axis_of(axis, x.ndim)]), end, step)
    return x[tuple(index)]


def _reshape(x: Any, shape: Any, *, allowzero: int = 0) -> Any:
    lengths = [int(length) for length in shape]
    if min(lengths, default=0) < -1 or (not allowzero and 0 in lengths[x.ndim :]):
        raise ValueError(f"an array of shape {x.shape} cannot be given the shape {lengths}")
    return x.reshape([length if length or allowzero else x.shape[axis] for axis, length in enumerate(lengths)])


def _axes(axes: Any) -> Any:
    return None if axes is None else tuple(integers(axes))


def _flatten(x: Any, *, axis: int) -> Any:
    if not -x.ndim <= axis <= x.ndim:
        raise ValueError(f"axis {axis} is out of range for {x.ndim} axes")
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _split(x: Any, split: Any = None, *, axis: int = 0, num_outputs: int = 0, outputs: list[bool]) -> list[Any]:
    axis, count = axis_of(axis, x.ndim), len(outputs)
    length, lengths = x.shape[axis], integers(split)
    if not lengths:  # only the last parts may be shorter
        part = ceil_div(length, count)
        lengths = [min(max(length - part * index, 0), part) for index in range(count)]
    if len(lengths) != count or num_outputs not in (0, count) or sum(lengths) != length or min(lengths) < 0:
        raise ValueError(f"an axis of length {length} cannot be split into its {count} outputs by {lengths}")
    return [along(x, axis, start, stop) for start, stop in pairwise([0, *accumulate(lengths)])]


def _expand(x: Any, shape: Any) -> Any:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(integers(shape))))


def _tile(x: Any, repeats: Any) -> Any:
    repeats = integers(repeats)
    if len(repeats) != x.ndim or min(repeats, default=0) < 0:
        raise ValueError(f"repeats must hold a count for each of the {x.ndim} axes; got {repeats}")
    lengths = [length for pair in zip(repeats, x.shape) for length in pair]
    long_axes = [axis for axis, length in enumerate(lengths) if length != 1]  # so that the rank stays small
    once = x.reshape([lengths[axis] if axis % 2 else 1 for axis in long_axes])
    tiled = np.broadcast_to(once, [lengths[axis] for axis in long_axes])
    return tiled.reshape([count * length for count, length in zip(repeats, x.shape)])


def _check_blocks(x: Any, blocksize: int, *divided: int) -> None:
    if x.ndim != 4 or blocksize < 1 or any(x.shape[axis] % blocksize ** (2 if axis == 1 else 1) for axis in divided):
        raise ValueError(f"an input of shape {x.shape} does not divide into blocks of {blocksize}")


def _depth_to_space(x: Any, *, blocksize: int, mode: str = "DCR") -> Any:
    _check_blocks(x, blocksize, 1)
    (batch, depth, height, width), block = x.shape, (blocksize, blocksize)
    channels = depth // blocksize**2
    if mode == "DCR":
        pixels = x.reshape(batch, *block, channels, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        pixels = x.reshape(batch, channels, *block, height, width).transpose(0, 1, 4, 2, 5, 3)
    return pixels.reshape(batch, channels, height * blocksize, width * blocksize)


def _space_to_depth(x: Any, *, blocksize: int, mode: str = "DCR") -> Any:
    _check_blocks(x, blocksize, 2, 3)
    (batch, channels), height, width = x.shape[:2], x.shape[2] // blocksize, x.shape[3] // blocksize
    blocks = x.reshape(batch, channels, height, blocksize, width, blocksize)
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return blocks.transpose(order).reshape(batch, channels * blocksize**2, height, width)


def _constant_of_shape(shape: Any, *, traced: Callable[[Any], Any], value: Any = None) -> Any:
    return np.broadcast_to(traced(np.zeros((), np.float32) if value is None else value.reshape(())), integers(shape))


def _type_of_value(types: list[str | None], attributes: Attributes) -> tuple[str]:
    value = attributes.get("value", np.float32(0))
    return (value.type if isinstance(value, Tensor) else name_of(value.dtype),)


def _range(start: Any, limit: Any, delta: Any, *, traced: Callable[[Any], Any], stash_type: int = 1) -> Any:
    first, end, step = start.item(), limit.item(), delta.item()
    if not step or not (end - first) / step <= MAX_ELEMENTS:
        raise ValueError(f"a range from {first} to {end} by {step} has no end")
    count = max(ceil_div(end - first, step) if type(step) is int else math.ceil((end - first) / step), 0)
    return by_routine("range", [((count,), start.dtype)], traced(start.reshape(())), delta.reshape(()), count)


_BLOCK_MODES = choices(mode=("DCR", "CRD"))

OPERATORS = {
    "ConstantOfShape": Operator(_constant_of_shape, known=(0,), result_types=_type_of_value, takes=("traced",)),
    "Range": Operator(_range, known=(0, 1, 2), takes=("traced",)),
    "Constant": Operator(_constant, result_types=_constant_type, objection=_one_dense_value),
    "Identity": Operator(lambda x: x, any_shape=(0,)),
    "Shape": Operator(
        lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64), unread=(0,), result_types=giving("int64")
    ),
    "Size": Operator(lambda x: np.array(x.size, np.int64), unread=(0,), result_types=giving("int64")),
    "Split": Operator(
        _split,
        known=(1,),
        result_types=lambda types, attributes: (types[0],) * len(attributes["outputs"]),
        takes=("outputs",),
    ),
    "Expand": Operator(_expand, known=(1,)),
    "Tile": Operator(_tile, known=(1,)),
    "Flatten": Operator(_flatten),
    "DepthToSpace": Operator(_depth_to_space, objection=_BLOCK_MODES),
    "SpaceToDepth": Operator(_space_to_depth, objection=_BLOCK_MODES),
    "Slice": Operator(_slice, known=(1, 2, 3, 4)),
    "Concat": Operator(lambda *inputs, axis=1: np.concatenate(inputs, axis)),
    "Reshape": Operator(_reshape, known=(1,)),
    "Squeeze": Operator(lambda x, axes=None: np.squeeze(x, _axes(axes)), known=(1,)),
    "Unsqueeze": Operator(lambda x, axes: np.expand_dims(x, _axes(axes)), known=(1,)),
    "Transpose": Operator(lambda x, perm=None: np.transpose(x, perm), any_shape=(0,)),
}
