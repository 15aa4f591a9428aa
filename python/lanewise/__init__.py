"""Pooling, resampling and element-wise tensor operations with fused post-ops, on RISC-V Vector and AVX2."""

import importlib as _importlib
import os as _os
import typing as _typing

from lanewise import ops
from lanewise._dispatch.cpu import cpu, max_isa
from lanewise._dispatch.plan import explain, plan
from lanewise._dispatch.threads import get_num_threads, set_num_threads
from lanewise._primitives.elementwise import binary, eltwise, reorder, select, weighted_sum
from lanewise._primitives.pooling.forward import adaptive_avg_pool, adaptive_max_pool, avg_pool, max_pool
from lanewise._spec import Spec

__version__ = "0.1.0"
if _typing.TYPE_CHECKING:
    from lanewise._graph.fused import fuse
    from lanewise._graph.graph import Graph
    from lanewise._primitives.pooling.backward import adaptive_avg_pool_backward, avg_pool_backward, max_pool_backward
    from lanewise._primitives.resize.calls import resize, resize_backward, resize_geometry

__all__ = [
    "Graph",
    "Spec",
    "adaptive_avg_pool",
    "adaptive_avg_pool_backward",
    "adaptive_max_pool",
    "avg_pool",
    "avg_pool_backward",
    "binary",
    "cpu",
    "eltwise",
    "explain",
    "fuse",
    "get_num_threads",
    "max_isa",
    "max_pool",
    "max_pool_backward",
    "ops",
    "plan",
    "reorder",
    "resize",
    "resize_backward",
    "resize_geometry",
    "select",
    "set_num_threads",
    "weighted_sum",
]

# Loaded on first use, to keep import quick.
_LAZY = {
    "Graph": "_graph.graph",
    "fuse": "_graph.fused",
    "adaptive_avg_pool_backward": "_primitives.pooling.backward",
    "avg_pool_backward": "_primitives.pooling.backward",
    "max_pool_backward": "_primitives.pooling.backward",
    "resize": "_primitives.resize.calls",
    "resize_backward": "_primitives.resize.calls",
    "resize_geometry": "_primitives.resize.calls",
}


def __getattr__(name: str) -> _typing.Any:
    if name == "onnx":
        return _importlib.import_module("lanewise.onnx")
    if name not in _LAZY:
        raise AttributeError(f"module 'lanewise' has no attribute {name!r}")
    return globals().setdefault(name, getattr(_importlib.import_module(f"lanewise.{_LAZY[name]}"), name))


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})


def _load_all() -> None:
    """A child forked in the middle of another thread's import would wait for that import for ever."""
    for name in _LAZY:
        __getattr__(name)


_os.register_at_fork(before=_load_all)
