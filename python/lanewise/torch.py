"""Pooling and resize that take and return torch tensors on the CPU, and that autograd differentiates.

Each function has the arguments of its namesake in `lanewise`, without `post_ops`, `dtype` and `out`.
"""

from collections.abc import Callable as _Callable
from functools import partial as _partial
from typing import Any as _Any
from typing import TypeVar as _TypeVar

import numpy as _np
import torch as _torch

import lanewise as _lw
from lanewise._arguments import flag as _flag

__all__ = ["adaptive_avg_pool", "adaptive_max_pool", "avg_pool", "max_pool", "resize"]

_Map = _Callable[[_torch.Tensor], _Any]
_Function = _TypeVar("_Function", bound=_Callable[..., _Any])

# torch.compile cannot trace into the dispatcher, so it must break its graph here.
_eager: _Callable[[_Function], _Function] = _torch.compiler.disable


def _checked(x: _Any) -> _torch.Tensor:
    if not isinstance(x, _torch.Tensor):
        raise TypeError(f"x must be a torch tensor; got {type(x).__name__}")
    if x.dtype in (_torch.float64, _torch.int64):
        raise TypeError(f"x has type {x.dtype}, which no result may have; pass x.float() or x.int()")
    return x


def _shape_to_average(x: _Any) -> tuple[int, ...]:
    if _checked(x).dtype == _torch.bool:
        raise TypeError("x has type torch.bool, which cannot hold an average; pass x.float()")
    return tuple(x.shape)


def _on_tensors(primitive: _Callable[..., _Any], *args: _Any, **options: _Any) -> _Map:
    """The primitive as a function of its first argument, from a tensor to tensors."""

    def run(x: _torch.Tensor) -> _Any:
        x, out = x.detach(), None
        if x.dtype == _torch.bfloat16:  # NumPy has no such type, so torch makes the result
            spec = _lw.plan(primitive, x, *args, **options, dtype=_np.float16).descriptor.result
            out = _torch.empty_strided(spec.shape, [stride // 2 for stride in spec.strides], dtype=x.dtype)
        result = primitive(x, *args, **options, out=out)
        return tuple(map(_torch.as_tensor, result)) if isinstance(result, tuple) else _torch.as_tensor(result)

    return run


class _Affine(_torch.autograd.Function):  # type: ignore[misc]
    """A linear map plus a constant. Its gradient is another such map, so derivatives of any order exist."""

    @staticmethod
    def forward(context: _Any, x: _torch.Tensor, whole: _Map, linear: _Map, adjoint: _Map) -> _Any:
        context.maps = adjoint, adjoint, linear
        return whole(x)

    @staticmethod
    def backward(context: _Any, grad: _torch.Tensor) -> _Any:
        return _Affine.apply(grad, *context.maps), None, None, None


class _Maximum(_torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: _Any, x: _torch.Tensor, pool: _Map, axes: dict[str, _Any]) -> _Any:
        values, indices = pool(x)
        context.save_for_backward(indices)
        context.mark_non_differentiable(indices)
        context.set_materialize_grads(False)
        context.shape, context.axes = tuple(x.shape), axes
        return values, indices

    @staticmethod
    @_torch.autograd.function.once_differentiable  # type: ignore[misc, untyped-decorator, unused-ignore]
    def backward(context: _Any, grad: _torch.Tensor | None, _: None) -> _Any:
        scatter = _on_tensors(_lw.max_pool_backward, *context.saved_tensors, context.shape, **context.axes)
        return None if grad is None else scatter(grad), None, None


def _maximum(x: _Any, pool: _Callable[..., _Map], return_indices: bool, **axes: _Any) -> _Any:
    if not (_checked(x).requires_grad and _torch.is_grad_enabled()):
        return pool(**axes, return_indices=return_indices)(x)
    values, indices = _Maximum.apply(x, pool(**axes, return_indices=True), axes)
    return (values, indices) if _flag(return_indices, "return_indices") else values


@_eager
def max_pool(
    x: _torch.Tensor,
    kernel: _Any,
    stride: _Any = None,
    padding: _Any = 0,
    dilation: _Any = 1,
    *,
    layout: str,
    ceil_mode: bool = False,
    return_indices: bool = False,
    channels: int | None = None,
) -> _Any:
    """`lanewise.max_pool`, differentiable once."""
    pool = _partial(_on_tensors, _lw.max_pool, kernel, stride, padding, dilation, ceil_mode=ceil_mode)
    return _maximum(x, pool, return_indices, layout=layout, channels=channels)


@_eager
def adaptive_max_pool(
    x: _torch.Tensor, size: _Any, *, layout: str, return_indices: bool = False, channels: int | None = None
) -> _Any:
    """`lanewise.adaptive_max_pool`, differentiable once."""
    pool = _partial(_on_tensors, _lw.adaptive_max_pool, size)
    return _maximum(x, pool, return_indices, layout=layout, channels=channels)


@_eager
def avg_pool(
    x: _torch.Tensor,
    kernel: _Any,
    stride: _Any = None,
    padding: _Any = 0,
    dilation: _Any = 1,
    *,
    layout: str,
    ceil_mode: bool = False,
    include_padding: bool = False,
    channels: int | None = None,
) -> _torch.Tensor:
    """`lanewise.avg_pool`. Unlike torch's, it leaves padding out of the mean by default."""
    window = kernel, stride, padding, dilation
    options = {"layout": layout, "ceil_mode": ceil_mode, "include_padding": include_padding, "channels": channels}
    pool = _on_tensors(_lw.avg_pool, *window, **options)
    spread = _on_tensors(_lw.avg_pool_backward, _shape_to_average(x), *window, **options)
    return _Affine.apply(x, pool, pool, spread)


@_eager
def adaptive_avg_pool(x: _torch.Tensor, size: _Any, *, layout: str, channels: int | None = None) -> _torch.Tensor:
    """`lanewise.adaptive_avg_pool`."""
    pool = _on_tensors(_lw.adaptive_avg_pool, size, layout=layout, channels=channels)
    spread = _on_tensors(_lw.adaptive_avg_pool_backward, _shape_to_average(x), layout=layout, channels=channels)
    return _Affine.apply(x, pool, pool, spread)


@_eager
def resize(x: _torch.Tensor, size: _Any = None, *, layout: str, **options: _Any) -> _torch.Tensor:
    """`lanewise.resize`, with its options. Pass like="torch" for the pixels of `interpolate`."""
    if refused := sorted(options.keys() & {"post_ops", "dtype", "out"}):
        raise TypeError(f"lanewise.torch.resize has no argument {refused[0]}; use lanewise.resize, or torch afterwards")
    whole = _on_tensors(_lw.resize, size, layout=layout, **options)
    linear = _on_tensors(_lw.resize, size, layout=layout, **options | {"fill": 0})
    adjoint = _on_tensors(_lw.resize_backward, tuple(_checked(x).shape), layout=layout, **options)
    return _Affine.apply(x, whole, linear, adjoint)
