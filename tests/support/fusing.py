"""What the tests of `lanewise.fuse` share."""

import numpy as np

import lanewise as lw

from .arrays import is_integer

F32 = np.float32


def sample(*shape, dtype=F32, seed=0):
    """Bytes, or for a float type sixteenths, so that sums and short products are exact."""
    levels = np.random.default_rng(seed).integers(0, 256, shape)
    return (levels if is_integer(dtype) else levels / 16).astype(dtype)


def pool(x, **options):
    return lw.max_pool(x, 2, layout="nhwc", **options)
