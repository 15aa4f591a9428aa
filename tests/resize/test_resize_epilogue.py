"""`resize`: the addends and clamps that its kernels apply in registers."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support.arrays import INF, NAN, assert_same
from support.labels import labels_of

BOUNDS = [(0, 6), (-2.5, 3.25), (None, 1), (-3, None), (4, -4), (-INF, INF), (0.1, 1e30)]
# Planes, pixels that are filtered, pixels that are blended in short and long runs, and pixels that are only picked.
SOURCES = [
    ("chw", (2, 5, 37), "linear"),
    ("hwc", (4, 5, 3), "cubic"),
    ("hwc", (4, 5, 19), "linear"),
    ("hwc", (3, 4, 140), "linear"),
    ("hwc", (4, 5, 19), "nearest"),
]


def integers(shape, dtype):
    """Doubling them is exact in float32."""
    return np.random.default_rng(0).integers(-12, 13, shape).astype(dtype)


def clamped(x, low, high):
    return np.minimum(np.maximum(x, -INF if low is None else low), INF if high is None else high)


@pytest.mark.emulated
@pytest.mark.parametrize(("layout", "shape", "mode"), SOURCES, ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("adds", [False, True])
def test_a_clamp_takes_the_path_of_relu(tier, layout, shape, mode, dtype, adds):
    x, options = integers(shape, dtype), {"scale": 2, "layout": layout, "mode": mode}
    x[0, 1, 2], x[1, 2, 1] = NAN, INF
    want = ref.resize(x, **options)
    lateral = integers(want.shape, dtype)
    lateral[1, 0, 0] = NAN
    first, want = ([ops.add(lateral)], want + lateral) if adds else ([], want)
    (relu,) = labels_of(lw.resize, x, **options, post_ops=[*first, ops.relu()])
    epilogue = "epilogue [addend, clamp]" if adds else "epilogue [clamp]"
    assert relu.endswith("chain [registers]" if (tier, mode) == ("portable", "nearest") else epilogue)
    for low, high in BOUNDS:
        chain = [*first, ops.clip(low, high)]
        assert labels_of(lw.resize, x, **options, post_ops=chain) == [relu]
        with np.errstate(over="ignore"):
            assert_same(lw.resize(x, **options, post_ops=chain), clamped(want, low, high).astype(dtype))


@pytest.mark.emulated
@pytest.mark.parametrize(("low", "high"), [(NAN, 6), (0, NAN), (NAN, None)])
def test_a_nan_bound_stays_in_the_chain(tier, low, high):
    x, options = integers((4, 5, 19), np.float32), {"scale": 2, "layout": "hwc", "post_ops": [ops.clip(low, high)]}
    (label,) = labels_of(lw.resize, x, **options)
    assert label.endswith("] -> chain [registers]")
    assert "epilogue" not in label
    assert np.isnan(lw.resize(x, **options)).all()


@pytest.mark.parametrize(("layout", "shape", "mode"), SOURCES, ids=str)
def test_a_repeated_call_reads_its_own_bounds(tier, layout, shape, mode):
    x, options = integers(shape, np.float32), {"scale": 2, "layout": layout, "mode": mode}
    want = ref.resize(x, **options)
    for low, high in (2.5, 6.5), (-3.5, 4.5), (7.5, 2.5), (2.5, INF), (2.5, NAN), (-INF, 2.5), (2.5, 6.5):
        got = lw.resize(x, **options, post_ops=[ops.clip(low, high)])
        assert_same(got, clamped(want, low, high).astype(np.float32))


def test_affine_steps_before_a_clamp_are_not_folded(tier):
    frame, chain = integers((8, 40, 3), np.int8), [ops.mul(0.5), ops.clip(0, 3)]
    options = {"scale": 2, "layout": "hwc", "dtype": np.float32}
    assert labels_of(lw.resize, frame, **options, post_ops=chain[:1])[0].endswith("epilogue [scale]")
    assert "epilogue" not in labels_of(lw.resize, frame, **options, post_ops=chain)[0]
    want = clamped(ref.resize(frame, scale=2, layout="hwc") / 2, 0, 3)
    np.testing.assert_allclose(lw.resize(frame, **options, post_ops=chain), want, rtol=0, atol=0.05)
