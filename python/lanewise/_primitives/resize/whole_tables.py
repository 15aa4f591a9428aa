"""Tables for the drivers that take one for each axis as it is: that of label maps, and that of crops on YUV frames."""

from collections.abc import Mapping

import numpy as np

from lanewise._core import c
from lanewise._core.limits import MAX_RESIZE_TABLE
from lanewise._primitives.resize.geometry import Placement
from lanewise._primitives.resize.like import table_like
from lanewise._primitives.resize.sampling import Sampling
from lanewise._primitives.resize.tables import tap_count


def whole_table(name: str, axes: Mapping[str, Placement], sampling: Sampling) -> c.AxisTable:
    """With a row for every pixel that is drawn, even those that only repeat an edge."""
    axis = axes[name]
    if (entries := axis.drawn * tap_count(axis, sampling)) > MAX_RESIZE_TABLE:
        raise ValueError(f"size is too large: axis {name} takes {entries} weights, and the limit is {MAX_RESIZE_TABLE}")
    table = table_like(axis, sampling, axes)
    start, stop = table.skipped, table.skipped + len(table.first)
    firsts, weights = np.zeros(axis.drawn, np.int32), np.zeros((axis.drawn, table.taps), np.float32)
    firsts[start:stop], weights[start:stop] = table.first, table.weights
    weights[:start, 0] = weights[stop:, -1] = 1
    firsts[stop:] = axis.length - table.taps
    return c.AxisTable(before=axis.before, drawn=axis.drawn, taps=table.taps, firsts=firsts, weights=weights)
