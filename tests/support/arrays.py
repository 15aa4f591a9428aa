"""Element types, values, and the ways a user's array may lie in memory."""

import numpy as np
import pytest

try:
    import ml_dtypes
except ImportError:  # optional for users, and absent under QEMU
    BFLOAT16 = []
else:
    BFLOAT16 = [np.dtype(ml_dtypes.bfloat16)]

FLOATS = [np.dtype("float32"), np.dtype("float16"), *BFLOAT16]
INTEGERS = [np.dtype(name) for name in ("int32", "int16", "uint16", "int8", "uint8")]
DTYPES = FLOATS + INTEGERS
BOOL = np.dtype(bool)
NAN, INF = np.nan, np.inf


def each_dtype(dtypes=DTYPES, name="dtype"):
    return pytest.mark.parametrize(name, dtypes, ids=str)


each_common_dtype = each_dtype([np.dtype(name) for name in ("float32", "float16", "uint8")])


def is_integer(dtype):
    return np.dtype(dtype).kind in "iu"


def common_type(*dtypes):
    """The default type of an element-wise result."""
    try:
        dtype = np.result_type(*dtypes)
    except TypeError:  # NumPy has none for bfloat16 and most other types
        return np.dtype(np.float32)
    return np.dtype(np.float32) if dtype == np.float64 else dtype


def edge_values(dtype):
    """The extremes of a type; for floats also NaN, both zeros and subnormals."""
    dtype = np.dtype(dtype)
    if is_integer(dtype):
        limits = np.iinfo(dtype)
        return np.array([limits.min, limits.min + 1, 0, 1, limits.max // 2 + 1, limits.max - 1, limits.max], dtype)
    limits = (ml_dtypes if dtype in BFLOAT16 else np).finfo(dtype)
    least, normal, most = float(limits.smallest_subnormal), float(limits.tiny), float(limits.max)
    magnitudes = np.array([NAN, INF, 0, least, normal - least, normal, 1, most])
    return np.concatenate([magnitudes, -magnitudes]).astype(dtype)


def values(dice, shape, dtype, special=False):
    """Sometimes wide-ranging, sometimes full of ties. `special` scatters NaN, infinities, zeros and subnormals."""
    dtype = np.dtype(dtype)
    if dtype == BOOL:
        return np.asarray(dice.numpy.random(shape) < 0.5)
    if dice.chance(0.25):
        return dice.numpy.integers(0 if dtype.kind == "u" else -4, 5, shape).astype(dtype)
    if is_integer(dtype):
        return dice.numpy.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    array = dice.numpy.normal(dice.pick(0, 0, 4, -9), 3, shape).astype(dtype)
    if special and array.size and dice.chance(0.5):
        edges = edge_values(dtype if dtype in FLOATS else np.float32)
        edges = edges[np.abs(edges.astype(np.float64)) != abs(float(edges[-1]))]  # sums of the largest overflow
        count = 1 + array.size // dice.pick(7, 60, 2000)
        array.flat[dice.numpy.integers(0, array.size, count)] = dice.numpy.choice(edges, count)
    return array


def lanes(items, dtype=np.float32):
    """Repeats `items` so that each falls in full vectors, and in a tail, at any vector length up to 256 elements."""
    return np.resize(np.array(items, dtype), 768 + len(items))


WRITABLE_STRIDES = ("dense", "padded", "stepped", "reversed", "fortran", "permuted", "unaligned", "swapped")
STRIDES = (*WRITABLE_STRIDES, "read_only", "broadcast")


def _carve(dice, shape, dtype, kinds):
    """A view of this shape, and the bytes it lies in, which extend beyond it at both ends."""
    rank, dtype = len(shape), np.dtype(dtype)
    order, steps, slack = list(range(rank)), [1] * rank, [0] * rank
    if "fortran" in kinds:
        order.reverse()
    if "permuted" in kinds:
        dice.shuffle(order)
    for axis in dice.sample(range(rank), min(rank, dice.pick(1, 1, 2))):
        steps[axis] = (dice.pick(2, 3) if "stepped" in kinds else 1) * (-1 if "reversed" in kinds else 1)
        slack[axis] = dice.pick(1, 2, 5) if "padded" in kinds else 0
    if "swapped" in kinds and dtype not in BFLOAT16:
        dtype = dtype.newbyteorder()

    whole = [shape[axis] * abs(steps[axis]) + slack[axis] for axis in order]
    start = 256 + dtype.itemsize * dice.randrange(8) + ("unaligned" in kinds)
    memory = np.full(start + int(np.prod(whole)) * dtype.itemsize + 256, 0x5A, np.uint8)
    view = np.ndarray(whole, dtype, memory, start).transpose(np.argsort(order))
    view = view[(..., *(slice(None, None, step) for step in steps))]
    return view[(..., *(slice(length) for length in shape))], memory


def _draw_kinds(dice, choices):
    return ["dense"] if dice.chance(0.55) else dice.sample(choices, dice.pick(1, 1, 2))


def strided(dice, array, *kinds):
    """A view with the values of `array` (but for "broadcast", which repeats some) and, by default, random strides."""
    kinds = kinds or _draw_kinds(dice, STRIDES)
    view, _ = _carve(dice, array.shape, array.dtype, kinds)
    view[...] = array
    if "broadcast" in kinds and view.ndim:
        view = np.broadcast_to(view[(slice(None),) * dice.randrange(view.ndim) + (slice(1),)], view.shape)
    if "read_only" in kinds:
        view.flags.writeable = False
    return view


def source(dice, shape, dtype, special=False):
    return strided(dice, values(dice, shape, dtype, special))


class Target:
    """An `out` array, by default with random strides, that knows what it and the bytes around it held."""

    def __init__(self, dice, shape, dtype, *kinds):
        self.array, self._memory = _carve(dice, shape, dtype, kinds or _draw_kinds(dice, WRITABLE_STRIDES))
        self.held = values(dice, shape, dtype)
        self.array[...] = self.held
        self._before = self._memory.copy()

    def take(self):
        """What was written, once it is certain that nothing else was."""
        written = self.array.astype(self.held.dtype)
        self.array[...] = self.held
        assert np.array_equal(self._memory, self._before), "bytes outside `out` were written"
        return written


def assert_same(got, want):
    """Equal type, shape and values. NaN equals NaN; the sign of zero is left to `assert_identical`."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_array_equal(got.astype(np.float64), want.astype(np.float64))


def assert_identical(got, want):
    assert_same(got, want)
    zeros = want == 0
    np.testing.assert_array_equal(*(np.signbit(a[zeros].astype(np.float64)) for a in (got, want)), "sign of zero")
