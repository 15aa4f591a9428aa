"""Objects that have only `__dlpack__`, from a producer that lays out the C structs by hand."""

import ctypes
import gc
import struct
import sys
import weakref

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import assert_same
from support.primitives import bound, each_primitive, run, sample, sources_of

CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, CALLBACK)(
    ("PyCapsule_New", ctypes.pythonapi)
)
capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.c_void_p)(("PyCapsule_GetName", ctypes.pythonapi))
NAMES = {False: b"dltensor", True: b"dltensor_versioned"}
EXPORTS = {}  # by the struct's address: what must last until its deleter runs
DELETED = []

each_capsule = pytest.mark.parametrize("versioned", [False, True], ids=["legacy", "versioned"])


@CALLBACK
def deleter(address):
    DELETED.append(EXPORTS.pop(address, None) is not None)


@CALLBACK
def destructor(capsule):
    """A real one would call the deleter if the capsule had not been taken."""
    if not capsule_name(capsule).startswith(b"used_"):
        DELETED.append(False)


class Producer:
    """Exports an array's memory as bfloat16, unless `fields` says otherwise."""

    def __init__(self, array, versioned=True, **fields):
        self.array, self.versioned = array, versioned
        usual = {"major": 1, "flags": 0, "device": 1, "type": (4, 16, 1), "offset": 6, "has_strides": True}
        self.fields = usual | fields

    def __dlpack__(self, **options):
        if options and not self.versioned:
            raise TypeError("unexpected keyword")
        array, fields = self.array, self.fields
        shape, strides = np.int64(array.shape), np.int64(array.strides) // array.itemsize
        data = fields.get("data", array.ctypes.data - fields["offset"])
        axes = shape.ctypes.data, strides.ctypes.data if fields["has_strides"] else 0
        tensor = struct.pack(
            "PiiiBBHPPQ", data, fields["device"], 0, array.ndim, *fields["type"], *axes, fields["offset"]
        )
        owner = struct.pack("PP", 0, ctypes.cast(deleter, ctypes.c_void_p).value)
        header = struct.pack("II", fields["major"], 0) + owner + struct.pack("Q", fields["flags"])
        managed = np.frombuffer(header + tensor if self.versioned else tensor + owner, np.uint64).copy()
        EXPORTS[managed.ctypes.data] = managed, shape, strides, array
        return new_capsule(managed.ctypes.data, NAMES[self.versioned], destructor)


def bits(values):
    return (np.asarray(values, np.float32).view(np.uint32) >> 16).astype(np.uint16)


@pytest.fixture(autouse=True)
def _each_export_is_deleted_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    monkeypatch.setitem(sys.modules, "torch", None)
    EXPORTS.clear()
    DELETED.clear()
    yield
    if EXPORTS:
        gc.collect()  # a traceback may hold the last of them
    assert not EXPORTS
    assert all(DELETED)


@each_primitive
@each_capsule
def test_bfloat16_as_a_source(name, versioned):
    call, x = bound(name, sample()), Producer(bits(sample()), versioned)
    sources = [x if np.array_equal(source, sample()) else source for source in sources_of(call)]
    assert any(source is x for source in sources)
    arguments = {"weighted_sum": [sources], "binary": ["max", *sources], "reduce": ["max", x, 2]}.get(
        name, [*sources, *call.args[len(sources) :]]
    )
    np.testing.assert_allclose(call.func(*arguments, **call.keywords, dtype=np.float32), call(), rtol=1e-6, atol=1e-5)


@each_primitive
@each_capsule
def test_bfloat16_as_out(name, versioned):
    want = run(name, sample())
    memory = np.zeros((*want.shape, 2), np.uint16)
    out = Producer(memory[::-1, ..., 1], versioned)
    assert run(name, sample(), out=out) is out
    np.testing.assert_allclose((out.array.astype(np.uint32) << 16).view(np.float32), want, rtol=2**-8)
    assert not memory[..., 0].any()


VIEWS = {
    "transposed": lambda x: x.T,
    "reversed with gaps": lambda x: x[::-1, 1::2],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "empty": lambda x: x[:0],
    "no axes": lambda x: x[1, 1, 1, 1, ...],
}


@each_capsule
@pytest.mark.parametrize("view", VIEWS)
def test_any_strides(versioned, view):
    x = Producer(VIEWS[view](bits(sample())), versioned, flags=1)
    assert_same(lw.reorder(x, dtype=np.float32), VIEWS[view](sample()))


def test_absent_strides_and_absent_memory():
    assert_same(lw.reorder(Producer(bits(sample()), has_strides=False), dtype=np.float32), sample())
    empty = Producer(np.empty((0, 3), np.uint16), data=0, offset=0)
    assert lw.reorder(empty, out=empty) is empty


@pytest.mark.parametrize(
    ("code", "dtype"), [(0, "int8"), (0, "int64"), (1, "uint16"), (2, "float16"), (2, "float64"), (6, "bool")]
)
def test_other_types(code, dtype):
    x, out = sample(dtype), np.zeros_like(sample())
    lw.reorder(Producer(x, type=(code, 8 * x.itemsize, 1)), out=Producer(out, type=(2, 32, 1)))
    assert_same(out, x.astype(np.float32))


@each_capsule
def test_an_operand_keeps_its_memory_for_as_long_as_it_is_needed(versioned):
    memory = bits([1.5, -2])
    step, alive = ops.add(Producer(memory, versioned)), weakref.ref(memory)
    del memory
    gc.collect()
    alive()[0] = bits(4)
    assert lw.eltwise(np.ones(2, np.float32), [step]).tolist() == [5, -1]
    assert DELETED == []
    del step
    assert (DELETED, alive()) == ([True], None)


@pytest.mark.parametrize("flags", [1, 2], ids=["read-only", "a copy"])
def test_out_must_be_the_producers_own_writable_memory(flags):
    out = Producer(bits([1, 2]), flags=flags)
    with pytest.raises(ValueError, match="out is read-only"):
        lw.reorder(np.zeros(2, np.float32), out=out)
    assert_same(out.array, bits([1, 2]))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"device": 2}, "copy it to the CPU"),
        ({"device": 8, "versioned": False}, "copy it to the CPU"),
        ({"major": 2}, "version 2"),
        ({"type": (4, 16, 2)}, "convert it"),
        ({"type": (10, 8, 1)}, "convert it"),
        ({"data": 0}, "no memory"),
    ],
)
def test_refusals(fields, cause):
    with pytest.raises(TypeError, match=f"x must be an array on the CPU.*{cause}"):
        lw.reorder(Producer(bits([1, 2]), **fields), dtype=np.float32)


def test_another_device_is_not_asked_to_export():
    x = Producer(bits([1, 2]))
    x.__dlpack_device__ = lambda: (2, 0)
    with pytest.raises(TypeError, match="copy it to the CPU"):
        lw.reorder(x, dtype=np.float32)
    assert not (EXPORTS or DELETED)


def test_what_is_no_fresh_capsule_is_refused():
    capsule = Producer(bits([1])).__dlpack__()
    again, other = (type("Odd", (), {"__dlpack__": lambda self, given=given: given})() for given in (capsule, 7))
    assert lw.reorder(again, dtype=np.float32) == 1
    for x in again, other:
        with pytest.raises(TypeError, match="unused DLPack capsule"):
            lw.reorder(x, dtype=np.float32)
