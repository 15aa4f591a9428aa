"""Pooling, resampling and element-wise tensor operations with fused post-ops, on RISC-V Vector and AVX2."""

from lanewise import ops
from lanewise._dispatch.cpu import cpu, max_isa
from lanewise._dispatch.plan import explain, plan
from lanewise._dispatch.threads import get_num_threads, set_num_threads
from lanewise._primitives.elementwise import binary, eltwise, reorder, select, weighted_sum
from lanewise._spec import Spec

__all__ = [
    "Spec",
    "binary",
    "cpu",
    "eltwise",
    "explain",
    "get_num_threads",
    "max_isa",
    "ops",
    "plan",
    "reorder",
    "select",
    "set_num_threads",
    "weighted_sum",
]
