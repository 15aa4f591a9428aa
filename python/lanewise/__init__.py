"""Pooling, resampling and element-wise tensor operations with fused post-ops, on RISC-V Vector and AVX2."""

from lanewise import ops
from lanewise._dispatch.cpu import cpu, max_isa
from lanewise._dispatch.plan import explain, plan
from lanewise._dispatch.threads import get_num_threads, set_num_threads
from lanewise._primitives.elementwise import binary, eltwise, reorder, select, weighted_sum
from lanewise._primitives.pooling.forward import adaptive_avg_pool, adaptive_max_pool, avg_pool, max_pool
from lanewise._primitives.resize.calls import resize, resize_backward, resize_geometry
from lanewise._spec import Spec

__version__ = "0.1.0"

__all__ = [
    "Spec",
    "adaptive_avg_pool",
    "adaptive_max_pool",
    "avg_pool",
    "binary",
    "cpu",
    "eltwise",
    "explain",
    "get_num_threads",
    "max_isa",
    "max_pool",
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
