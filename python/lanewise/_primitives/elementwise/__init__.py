"""Pickles may refer to the public functions here."""

from lanewise._primitives.elementwise.calls import binary, eltwise, reorder, select, weighted_sum

__all__ = ["binary", "eltwise", "reorder", "select", "weighted_sum"]
