"""The description of a benchmark's array, and the arrays made from it."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Order = Literal["last", "planar", "blocked"]

BLOCK = 8
CACHE_LINE = 64
NOISE_PERIOD = 100_003  # a prime, so that no row repeats another


def by(shape: Shape) -> str:
    return "x".join(map(str, shape))


@dataclass(frozen=True)
class Tensor:
    """A C-contiguous array, whose channels lie as `order` says."""

    size: Shape
    channels: int
    dtype: str = "float32"
    order: Order = "last"
    batch: int = 1

    @property
    def layout(self) -> str:
        space = "dhw"[-len(self.size) :]
        return {"last": f"n{space}c", "planar": f"nc{space}", "blocked": f"nC{space}{BLOCK}c"}[self.order]

    @property
    def shape(self) -> Shape:
        if self.order == "blocked":
            return (self.batch, -(-self.channels // BLOCK), *self.size, BLOCK)
        return (self.batch, *self.size, self.channels) if self.order == "last" else self.nc_shape

    @property
    def nc_shape(self) -> Shape:
        return (self.batch, self.channels, *self.size)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def is_integer(self) -> bool:
        return "int" in self.dtype

    def __str__(self) -> str:
        return f"{by(self.shape[self.batch == 1 :])} {self.dtype} {self.layout}"

    def nc_view(self, array: Array) -> Array:
        """The same memory with its axes in the order batch, channel, space."""
        return np.moveaxis(array, -1, 1) if self.order == "last" else array

    def empty(self, offset: int = 0) -> Array:
        """Starts `offset` bytes into a cache line, so that the allocator's luck decides nothing."""
        raw = np.empty(self.nbytes + CACHE_LINE, np.uint8)
        start = (offset - raw.ctypes.data) % CACHE_LINE
        return raw[start : start + self.nbytes].view(self.dtype).reshape(self.shape)

    def random(self, seed: int, offset: int = 0) -> Array:
        array, noise = self.empty(offset), _noise(self.dtype, seed)
        flat = array.reshape(-1)
        for start in range(0, flat.size, noise.size):  # in pieces: a large temporary would spoil the memory report
            flat[start : start + noise.size] = noise[: flat.size - start]
        return array


@cache
def _noise(dtype: str, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    if "int" not in dtype:
        return rng.standard_normal(NOISE_PERIOD, np.float32).astype(dtype)
    # Clear of the limits of 8 bits: peers clip a cubic's overshoot between their passes, and would then differ.
    return (rng.integers(-88, 88, NOISE_PERIOD) + 128 * dtype.startswith("u")).astype(dtype)
