"""The operators that exporters put around the others to compute sizes and move axes."""

from typing import Any

import numpy as np

from lanewise._onnx.operator import Attributes, Operator, axis_of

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
    return None if axes is None else tuple(np.ravel(axes).tolist())


OPERATORS = {
    "Constant": Operator(_constant, result_types=_constant_type, objection=_one_dense_value),
    "Identity": Operator(lambda x: x, any_shape=(0,)),
    "Shape": Operator(
        lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64), result_types=lambda *_: ("int64",)
    ),
    "Gather": Operator(lambda x, indices, axis: np.take(x, indices, axis_of(axis, x.ndim))),
    "Slice": Operator(_slice, known=(1, 2, 3, 4)),
    "Concat": Operator(lambda *inputs, axis=1: np.concatenate(inputs, axis)),
    "Reshape": Operator(_reshape, known=(1,)),
    "Squeeze": Operator(lambda x, axes=None: np.squeeze(x, _axes(axes)), known=(1,)),
    "Unsqueeze": Operator(lambda x, axes: np.expand_dims(x, _axes(axes)), known=(1,)),
    "Transpose": Operator(lambda x, perm=None: np.transpose(x, perm), any_shape=(0,)),
}
