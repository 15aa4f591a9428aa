"""Reading a sound model: from any source, in any of protobuf's spellings, and with each weight held once."""

import gzip
import io
import os
import struct
import sys
import tracemalloc
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import lanewise as lw
from lanewise._onnx.reading import checked
from lanewise._onnx.sources import opened
from support.arrays import assert_same
from support.onnx_examples import F32, X, giving, one_node
from support.onnx_files import Tensor, attribute, code_of, external, field, model_of, node, tensor, tensor_of, varint

pytestmark = pytest.mark.emulated

ADDS_X = model_of([node("Add", ["x", "w"], ["y"])], {"x": X}, {"w": X})
# The field that lists the elements of each integer type.
INTEGER_FIELDS = {"int64": 7, "uint32": 11, "uint64": 11} | dict.fromkeys(
    ["int8", "uint8", "int16", "uint16", "int32"], 5
)


def read(tensor):
    return np.asarray(lw.onnx.load(giving(tensor))())


def packed(number, integers):
    return field(number, b"".join(map(varint, integers)))


def test_every_kind_of_source(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(ADDS_X)
    with zipfile.ZipFile(tmp_path / "models.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "model.onnx")
    after_a_header = io.BytesIO(b"header" + ADDS_X)
    after_a_header.seek(6)
    outlet, inlet = os.pipe()
    os.write(inlet, ADDS_X)
    os.close(inlet)
    with (
        open(path, "rb") as file,
        open(path, "rb", buffering=0) as unbuffered,
        open(outlet, "rb") as pipe,
        gzip.open(io.BytesIO(gzip.compress(ADDS_X))) as compressed,
        zipfile.ZipFile(tmp_path / "models.zip") as archive,
        archive.open("model.onnx") as member,
    ):
        files = file, unbuffered, pipe, compressed, member, after_a_header, SimpleNamespace(read=lambda: ADDS_X)
        for source in (path, str(path), ADDS_X, bytearray(ADDS_X), memoryview(ADDS_X), *files):
            assert_same(lw.onnx.load(source)(X), X + X)
        assert not file.closed


def test_what_is_no_source_says_why(tmp_path):
    (tmp_path / "model.onnx").write_bytes(ADDS_X)
    with open(tmp_path / "model.onnx") as file, pytest.raises(TypeError, match="mode 'rb'"):
        lw.onnx.load(file)
    with pytest.raises(TypeError, match="model must be a path"):
        lw.onnx.load(None)
    with pytest.raises(FileNotFoundError, match="absent"):
        lw.onnx.load(tmp_path / "absent.onnx")


def test_the_source_may_change_or_vanish_after_load(tmp_path):
    path, data = tmp_path / "model.onnx", tmp_path / "data"
    path.write_bytes(
        model_of(
            [node("Sum", ["x", "inside", "outside"], ["y"])],
            {"x": (F32, None)},  # so that nothing is compiled before the first call
            {"inside": X, "outside": external(F32, X.shape, location="data")},
        )
    )
    data.write_bytes(X.tobytes())
    buffer = bytearray(ADDS_X)
    from_file, from_buffer = lw.onnx.load(path), lw.onnx.load(buffer)
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
    assert not [link for link in Path("/proc/self/fd").iterdir() if tmp_path in link.resolve().parents]
    for each in (path, data):
        each.write_bytes(bytes(each.stat().st_size))
        each.unlink()
    buffer[:] = bytes(len(buffer))
    assert_same(from_file(X), 3 * X)
    assert_same(from_buffer(X), 2 * X)


@pytest.mark.parametrize("place", ["raw", "listed", "external"])
@pytest.mark.parametrize("by_path", [True, False])
def test_reading_takes_little_more_memory_than_the_weights_that_are_needed(tmp_path, place, by_path):
    weights, path = np.ones(1 << 18, F32), tmp_path / "model.onnx"
    (tmp_path / "data").write_bytes(weights.tobytes() * 3)
    constants = {
        name: {
            "raw": weights,
            "listed": tensor_of(F32, weights.shape, field(4, weights.tobytes())),
            "external": external(F32, weights.shape, location="data", offset=index * weights.nbytes),
        }[place]
        for index, name in enumerate(["a", "b", "unused"])
    }
    path.write_bytes(model_of([node("Sum", ["x", "a", "b"], ["y"])], {"x": weights}, constants))
    with open(path, "rb") as file:
        tracemalloc.start()
        try:
            with opened(path if by_path else file) as document:
                checked(document)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert 2 <= peak / weights.nbytes < 2.5


@pytest.mark.parametrize(("dtype", "number"), INTEGER_FIELDS.items())
def test_integers_raw_packed_and_one_to_a_field(dtype, number):
    limits = np.iinfo(dtype)
    values = [limits.min, limits.max, 0, 1, 127, limits.max // 3]
    mixed = field(number, values[:1]) + packed(number, values[1:4]) + packed(number, []) + field(number, values[4:])
    for elements in (field(9, np.array(values, dtype).tobytes()), packed(number, values), field(number, values), mixed):
        got = read(tensor_of(dtype, (2, 3), elements))
        assert (got.dtype, got.tolist()) == (dtype, [values[:3], values[3:]])


def test_long_lists_of_integers_of_every_width():
    random = np.random.default_rng(0)
    values = random.integers(-(2**63), 2**63, 12_000) >> random.integers(0, 64, 12_000)
    assert len(packed(7, values)) > 1 << 16  # more than is decoded at a time
    for elements, count in [(packed(7, values), len(values)), (field(7, list(values[:2000])), 2000)]:
        np.testing.assert_array_equal(read(tensor_of("int64", [count], elements)), values[:count])


@pytest.mark.parametrize(("dtype", "number", "encoding"), [("float32", 4, 5), ("float64", 10, 1)])
def test_reals_raw_packed_and_one_to_a_field(dtype, number, encoding):
    values = np.array([0.1, -np.inf, np.nan, 3e38], dtype)
    loose = [varint(number * 8 + encoding) + value.tobytes() for value in values]
    mixed = loose[0] + field(number, values[1:3].tobytes()) + loose[3]
    for elements in (field(9, values.tobytes()), field(number, values.tobytes()), b"".join(loose), mixed):
        assert_same(read(tensor_of(dtype, [4], elements)), values)


@pytest.mark.parametrize("has_ml_dtypes", [True, False])
@pytest.mark.parametrize(
    ("dtype", "bits", "values"),
    [
        ("float16", [0x3C00, 0xC100, 0x7BFF, 0x0001, 0xFC00], [1, -2.5, 65504, 2.0**-24, -np.inf]),
        ("bfloat16", [0x3F80, 0xC020, 0x7F00, 0x3F81, 0xFF80], [1, -2.5, 2.0**127, 1 + 2.0**-7, -np.inf]),
    ],
)
def test_short_floats_are_written_as_their_bits(monkeypatch, has_ml_dtypes, dtype, bits, values):
    if has_ml_dtypes:
        pytest.importorskip("ml_dtypes")
    else:
        monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    cast = node("Cast", ["w"], ["y"], to=code_of(F32))
    for elements in (field(9, struct.pack("<5H", *bits)), packed(5, bits), packed(5, np.uint16(bits).view(np.int16))):
        weights = tensor_of(dtype, [5], elements)
        assert_same(lw.onnx.load(model_of([cast], {}, {"w": weights}))(), F32(values))
        assert_same(lw.onnx.load(model_of([node("Constant", [], ["w"], value=weights), cast], {}))(), F32(values))


def test_any_byte_but_zero_is_true():
    for elements in (field(9, bytes([0, 1, 2, 255])), packed(5, [0, 1, 2, 255])):
        assert read(tensor_of("bool", [4], elements)).view(np.uint8).tolist() == [0, 1, 1, 1]


def test_scalars_empty_tensors_and_packed_shapes():
    assert_same(read(F32(3)), np.array(3, F32))
    assert_same(read(np.True_), np.array(True))
    for dtype in (F32, np.int64):
        assert_same(read(tensor_of(dtype, [2, 0])), np.empty((2, 0), dtype))
    assert_same(read(Tensor(packed(1, X.shape) + field(2, code_of(F32)) + field(9, X.tobytes()))), X)


def test_fields_of_a_later_version_are_skipped():
    unknown = field(900, -1) + field(901, 1.5) + field(902, bytes(10_000)) + varint(903 * 8 + 1) + bytes(8)
    nodes = [unknown + node("Add", ["x", "w"], ["y"])]
    assert_same(lw.onnx.load(unknown + model_of(nodes, {"x": X}, {"w": Tensor(unknown + tensor(X))}))(X), X + X)


def test_messages_merge_and_the_last_of_one_name_counts():
    leaky = node("LeakyRelu", ["sum"], ["y"], alpha=3.0) + field(5, attribute("alpha", 0.5))
    first = model_of([node("Add", ["x", "w"], ["sum"])], {"x": X}, [("w", np.int8(1)), ("w", X)])
    assert_same(lw.onnx.load(first + field(7, field(1, leaky)))(X), np.where(X < 0, X, X + X))


def test_nodes_in_any_order_and_names_in_any_encoding():
    nodes = [node("Abs", ["größe"], ["y"]), node("Add", [b"\xff", "x"], ["größe"]), node("Relu", ["x"], [b"\xff"])]
    assert_same(lw.onnx.load(model_of(nodes, {"x": X}))(X), abs(X + np.maximum(X, 0)))


def test_defaults_and_both_names_of_onnxs_domain():
    assert_same(lw.onnx.load(one_node("LeakyRelu", domain="ai.onnx"))(X), np.where(X < 0, X * F32(0.01), X))
