"""The weights of a 3 x 3 convolution at the points of Winograd's algorithm."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from lanewise._core.spec import Spec
from lanewise._core.types import Array
from lanewise._primitives.product.matmul import matmul
from lanewise._primitives.product.packing import Packing
from lanewise._primitives.product.problem import Taps

# By the side of a tile: the finite points, in the order of csrc/kernels/shared/product/winograd.h.
_POINTS = {2: (0, 1, -1), 4: (0, math.sqrt(0.5), -math.sqrt(0.5), math.sqrt(2), -math.sqrt(2))}


@cache
def _points_by_taps(side: int) -> Array:
    """G in two dimensions. A row of G evaluates the taps' polynomial at a point, and divides by what B^T leaves out."""
    points = _POINTS[side]
    rows = [np.array([1, p, p * p]) / math.prod(p - other for other in points if other != p) for p in points]
    one_axis = np.array([*rows, [0, 0, 1]])
    return np.kron(one_axis, one_axis).astype(np.float32)


class WinogradPacking(NamedTuple):
    """Panels as of a direct convolution, whose taps are the points."""

    direct: Packing
    side: int

    @property
    def unpack(self) -> None:
        return None

    @property
    def of_points(self) -> Packing:
        span = Taps(self.side + 2)
        return self.direct._replace(weights=self.direct.weights._replace(tap_sets=((Taps(), span, span),)))

    @property
    def spec(self) -> Spec:
        return self.of_points.spec

    def pack(self, values: Array) -> Array:
        scale = self.side**2 if self.direct.type == "float16" else 1  # by which the source's points are divided
        transform, packed = _points_by_taps(self.side) * np.float32(scale), self.of_points.empty()
        points, taps = transform.shape
        in_a_tap = self.direct.weights.channels.size * self.direct.panel
        by_taps = self.direct._replace(type="float32").pack(values).view(np.float32).reshape(-1, taps, in_a_tap)
        for panel, at_points in zip(by_taps, packed.view(self.direct.type).reshape(-1, points, in_a_tap), strict=True):
            matmul(transform, panel, out=at_points)
        return packed
