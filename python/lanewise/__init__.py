"""Tensor operations with fused post-ops, and whole ONNX models, on RISC-V Vector and x86 SIMD."""

import contextlib as _contextlib
import importlib as _importlib
import sys as _sys
import typing as _typing

from lanewise import _stored, ops
from lanewise._core.constant import constant
from lanewise._core.spec import Spec
from lanewise._dispatch.cpu import cpu, max_isa
from lanewise._dispatch.threads import get_num_threads, set_num_threads
from lanewise._primitives.camera.crops import crop_resize
from lanewise._primitives.camera.frames import yuv
from lanewise._primitives.camera.lookup import lookup
from lanewise._primitives.camera.suppression import nms
from lanewise._primitives.camera.warps import warp
from lanewise._primitives.elementwise.calls import binary, eltwise, reorder, select, weighted_sum
from lanewise._primitives.plan import explain, plan
from lanewise._primitives.pooling.backward import adaptive_avg_pool_backward, avg_pool_backward, max_pool_backward
from lanewise._primitives.pooling.forward import adaptive_avg_pool, adaptive_max_pool, avg_pool, max_pool
from lanewise._primitives.product.convolution import conv, conv_transpose
from lanewise._primitives.product.matmul import matmul
from lanewise._primitives.resize.calls import resize, resize_backward
from lanewise._primitives.resize.labels import resize_argmax
from lanewise._primitives.resize.mapping import resize_geometry
from lanewise._primitives.rows.calls import group_norm, layer_norm, log_softmax, reduce, rms_norm, softmax
from lanewise._trace.fused import fuse
from lanewise._trace.graph import Graph

__version__ = "0.1.0"

__all__ = [
    "Graph",
    "Spec",
    "adaptive_avg_pool",
    "adaptive_avg_pool_backward",
    "adaptive_max_pool",
    "avg_pool",
    "avg_pool_backward",
    "binary",
    "constant",
    "conv",
    "conv_transpose",
    "cpu",
    "crop_resize",
    "eltwise",
    "explain",
    "fuse",
    "get_num_threads",
    "group_norm",
    "layer_norm",
    "log_softmax",
    "lookup",
    "matmul",
    "max_isa",
    "max_pool",
    "max_pool_backward",
    "nms",
    "ops",
    "plan",
    "reduce",
    "reorder",
    "resize",
    "resize_argmax",
    "resize_backward",
    "resize_geometry",
    "rms_norm",
    "select",
    "set_num_threads",
    "softmax",
    "warp",
    "weighted_sum",
    "yuv",
]

_sys.modules.update({old: _sys.modules[new] for old, new in _stored.MOVED_MODULES.items()})

# threadpoolctl discovers no plug-ins: to serve those who import it later, we must import it now (a few milliseconds).
with _contextlib.suppress(ImportError):
    from lanewise._dispatch.threadpoolctl_support import register_pool as _register_pool

    _register_pool(__version__)


def __getattr__(name: str) -> _typing.Any:
    if name == "onnx":  # most programs never read a model
        return _importlib.import_module("lanewise.onnx")
    raise AttributeError(f"module 'lanewise' has no attribute {name!r}")
