"""ONNX's normalisations and softmax."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import lanewise
from lanewise import ops
from lanewise._core.layout import CHANNELS_FIRST
from lanewise._core.types import KERNEL_FLOATS
from lanewise._onnx.operator import Attributes, Operator, axis_of, by_routine, choices, has_kernels, integers


def _batch_normalization(x: Any, *parameters: Any, epsilon: float, **for_training: Any) -> Any:
    shapes = [parameter.shape for parameter in parameters]
    if len(shapes[0]) != 1 or len(set(shapes)) > 1:
        raise ValueError(f"scale, bias, mean and variance must each have one number for each channel; got {shapes}")
    dtype = np.dtype(np.float32 if has_kernels(x) else np.float64)
    gain, bias, mean, variance = (parameter.astype(dtype, copy=False) for parameter in parameters)
    scale = gain / np.sqrt(variance + dtype.type(epsilon))
    shift = bias - mean * scale
    axis = -1 if shapes[0] == (1,) else 1  # one channel may also be the whole of an input with one axis
    if has_kernels(x):
        return lanewise.eltwise(x, [ops.mul(scale, axis), ops.add(shift, axis)])
    lengths = [-1 if each == axis_of(axis, x.ndim) else 1 for each in range(x.ndim)]
    if shapes[0] not in ((1,), x.shape[1:2]):
        raise ValueError(f"an input of shape {x.shape} does not have {shapes[0][0]} channels")
    return x * scale.reshape(lengths) + shift.reshape(lengths)


def _batch_normalization_objection(attributes: Attributes) -> str | None:
    if attributes.get("training_mode"):
        return "training_mode=1"
    return None if attributes.get("spatial", 1) else "spatial=0"


def _axes_from(axis: int, x: Any) -> tuple[int, ...]:
    """That one and all after it. The last alone needs no shape."""
    return (-1,) if axis == -1 else tuple(range(axis_of(axis, x.ndim), x.ndim))


def _counts_axes(attributes: Attributes) -> bool:
    return bool(attributes["axis"] != -1)


def _softmax(function: Callable[..., Any]) -> Operator:
    """Until opset 13, it flattened the input from its axis on."""

    def run(x: Any, axis: Any) -> Any:
        if has_kernels(x):
            return function(x, axis)
        axes = tuple(axis_of(each, x.ndim) for each in integers(axis))
        return by_routine("softmax", [(x.shape, x.dtype)], x, axes, function is lanewise.log_softmax)

    old = Operator(lambda x, axis: run(x, _axes_from(axis, x)), any_shape=(0,), needs_shapes=_counts_axes)
    return Operator(run, any_shape=(0,), before=(13, old))


def _layer_normalization(
    x: Any, scale: Any, shift: Any = None, *, axis: int, epsilon: float, outputs: list[bool], stash_type: int
) -> tuple[Any, ...]:
    axes = _axes_from(axis, x)
    y = lanewise.layer_norm(x, scale, shift, axes, epsilon=epsilon)
    if not any(outputs[1:]):
        return (y,)
    mean = lanewise.reduce("mean", x, axes, keepdims=True, dtype=np.float32)
    inverse = [ops.add(epsilon), ops.sqrt(), ops.rdiv(1)]
    return y, mean, lanewise.reduce("mean", np.square(x - mean), axes, keepdims=True, post_ops=inverse)


def _statistics_objection(attributes: Attributes) -> str | None:
    return choices(stash_type=(1,))(attributes) if any(attributes["outputs"][1:]) else None


def _rms_normalization(x: Any, scale: Any, *, axis: int, epsilon: float, stash_type: int) -> Any:
    return lanewise.rms_norm(x, scale, _axes_from(axis, x), epsilon=epsilon, dtype=scale.dtype)


def _channels_of(x: Any) -> int:
    if x.ndim < 2:
        raise ValueError(f"the input needs a batch and a channel axis; got the shape {x.shape}")
    return int(x.shape[1])


def _in_planes(x: Any) -> Any:
    """With one spatial axis."""
    return x.reshape(len(x), _channels_of(x), math.prod(x.shape[2:]))


def _group_normalization(x: Any, scale: Any, shift: Any, *, num_groups: int, epsilon: float, **stash_type: Any) -> Any:
    if x.ndim in CHANNELS_FIRST:
        return lanewise.group_norm(x, num_groups, scale, shift, layout=CHANNELS_FIRST[x.ndim], epsilon=epsilon)
    return _group_normalization(_in_planes(x), scale, shift, num_groups=num_groups, epsilon=epsilon).reshape(x.shape)


def _group_normalization_by_groups(x: Any, *parameters: Any, num_groups: int, epsilon: float) -> Any:
    """In opset 18, the scale and the shift had a value for each group."""
    group = _channels_of(x) // max(num_groups, 1)
    scale, shift = (np.broadcast_to(each.reshape(-1, 1), (num_groups, group)).reshape(-1) for each in parameters)
    return _group_normalization(x, scale, shift, num_groups=num_groups, epsilon=epsilon)


def _instance_normalization(x: Any, scale: Any, shift: Any, *, epsilon: float) -> Any:
    return _group_normalization(x, scale, shift, num_groups=max(_channels_of(x), 1), epsilon=epsilon)


def _local_response(x: Any, *, size: int, alpha: float, beta: float, bias: float) -> Any:
    """The mean of the squares is a pooling along the channels."""
    squares = _in_planes(lanewise.eltwise(x, [ops.square()], dtype=np.float32))
    steps = [ops.linear(alpha, bias), ops.pow(-beta), ops.mul(_in_planes(x))]
    options = {"layout": "nwc", "include_padding": True, "post_ops": steps, "dtype": x.dtype}
    return lanewise.avg_pool(squares, size, 1, [((size - 1) // 2, size // 2)], **options).reshape(x.shape)


def _lp_normalization(x: Any, *, axis: int, p: int) -> Any:
    powers = lanewise.eltwise(x, [ops.square() if p == 2 else ops.abs()], dtype=np.float32)
    norms = lanewise.reduce("sum", powers, axis, keepdims=True, post_ops=[ops.sqrt()] if p == 2 else [])
    return lanewise.binary("div", x, np.where(norms == 0, np.float32(1), norms), dtype=x.dtype)


OPERATORS = {
    "BatchNormalization": Operator(_batch_normalization, objection=_batch_normalization_objection, any_shape=(0,)),
    "Softmax": _softmax(lanewise.softmax),
    "LogSoftmax": _softmax(lanewise.log_softmax),
    "LayerNormalization": Operator(
        _layer_normalization,
        KERNEL_FLOATS,
        result_types=lambda types, _: (types[0], "float32", "float32"),
        objection=_statistics_objection,
        any_shape=(0,),
        needs_shapes=lambda attributes: _counts_axes(attributes) or any(attributes["outputs"][1:]),
        takes=("outputs",),
    ),
    "RMSNormalization": Operator(_rms_normalization, KERNEL_FLOATS, result_types=lambda types, _: (types[1],)),
    "GroupNormalization": Operator(
        _group_normalization, KERNEL_FLOATS, before=(21, Operator(_group_normalization_by_groups, KERNEL_FLOATS))
    ),
    "InstanceNormalization": Operator(_instance_normalization, KERNEL_FLOATS),
    "LRN": Operator(_local_response, KERNEL_FLOATS),
    "LpNormalization": Operator(_lp_normalization, KERNEL_FLOATS, objection=choices(p=(1, 2))),
}
