"""The caller's rounding mode and NumPy's error settings reach neither a first call nor a cached one."""

import ctypes

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise._dispatch.compiled import CACHE, KNOWN_CALLS
from support.primitives import bound, each_primitive

# C's FE_DOWNWARD, FE_UPWARD and FE_TOWARDZERO; FE_TONEAREST is 0 everywhere.
MODES = {"x86_64": (0x400, 0x800, 0xC00), "riscv64": (2, 3, 1), "aarch64": (0x800000, 0x400000, 0xC00000)}


@pytest.mark.emulated
@each_primitive
def test_rounding_mode(tier, name):
    libm = ctypes.CDLL("libm.so.6")
    call = bound(name, np.random.default_rng(0).random((2, 9, 11, 5), np.float32))
    post_ops = [ops.div(3), ops.add(0.1), ops.softplus(0.7)]
    want = call(post_ops=post_ops).tobytes()
    for mode in MODES[lw.cpu().arch]:
        CACHE.clear()
        KNOWN_CALLS.clear()
        assert libm.fesetround(mode) == 0
        try:
            with np.errstate(all="raise"):
                got, left = [call(post_ops=post_ops).tobytes() for _ in range(2)], libm.fegetround()
        finally:
            libm.fesetround(0)
        assert (got, left) == ([want, want], mode)
