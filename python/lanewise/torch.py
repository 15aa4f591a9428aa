"""Pooling and resize that take and return torch tensors on the CPU, and that autograd differentiates.

Each function has the arguments of its namesake in `lanewise`, without `post_ops`, `dtype` and `out`.
"""

from collections.abc import Callable as _Callable
from typing import Any as _Any

import torch as _torch

import lanewise as _lw
from lanewise._autograd.functions import apply as _apply
from lanewise._autograd.functions import eager as _eager
from lanewise._core.arguments import flag as _flag
from lanewise._core.arguments import frozen as _frozen

__all__ = ["adaptive_avg_pool", "adaptive_max_pool", "avg_pool", "max_pool", "resize"]


def _checked(x: _Any) -> _torch.Tensor:
    if not isinstance(x, _torch.Tensor):
        raise TypeError(f"x must be a torch tensor; got {type(x).__name__}")
    if x.dtype in (_torch.float64, _torch.int64):
        raise TypeError(f"x has type {x.dtype}, which no result may have; pass x.float() or x.int()")
    return x


def _averageable(x: _Any) -> _torch.Tensor:
    if _checked(x).dtype == _torch.bool:
        raise TypeError("x has type torch.bool, which cannot hold an average; pass x.float()")
    return x


def _maximum(pool: _Callable[..., _Any], x: _Any, return_indices: _Any, **options: _Any) -> _Any:
    # A trace must be the same with and without gradients.
    expects_backward = _checked(x).requires_grad and _torch.is_grad_enabled() and not _torch.jit.is_tracing()
    return_indices = _flag(_frozen(return_indices), "return_indices")
    result = _apply(pool, _lw.max_pool_backward, x, **options, return_indices=return_indices or expects_backward)
    return result[0] if expects_backward and not return_indices else result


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
    """`lanewise.max_pool`."""
    window = {"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation, "ceil_mode": ceil_mode}
    return _maximum(_lw.max_pool, x, return_indices, **window, layout=layout, channels=channels)


@_eager
def adaptive_max_pool(
    x: _torch.Tensor, size: _Any, *, layout: str, return_indices: bool = False, channels: int | None = None
) -> _Any:
    """`lanewise.adaptive_max_pool`."""
    return _maximum(_lw.adaptive_max_pool, x, return_indices, size=size, layout=layout, channels=channels)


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
    window = {"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation, "ceil_mode": ceil_mode}
    options = {"layout": layout, "include_padding": include_padding, "channels": channels}
    return _apply(_lw.avg_pool, _lw.avg_pool_backward, _averageable(x), **window, **options)


@_eager
def adaptive_avg_pool(x: _torch.Tensor, size: _Any, *, layout: str, channels: int | None = None) -> _torch.Tensor:
    """`lanewise.adaptive_avg_pool`."""
    options = {"size": size, "layout": layout, "channels": channels}
    return _apply(_lw.adaptive_avg_pool, _lw.adaptive_avg_pool_backward, _averageable(x), **options)


@_eager
def resize(x: _torch.Tensor, size: _Any = None, *, layout: str, **options: _Any) -> _torch.Tensor:
    """`lanewise.resize`, with its options. Pass like="torch" for the pixels of `interpolate`."""
    if refused := sorted(options.keys() & {"post_ops", "dtype", "out"}):
        raise TypeError(f"lanewise.torch.resize has no argument {refused[0]}; use lanewise.resize, or torch afterwards")
    return _apply(_lw.resize, _lw.resize_backward, _checked(x), size=size, layout=layout, **options)
