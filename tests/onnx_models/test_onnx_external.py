"""External data: where a model's tensors may lie, and where they may not."""

import os

import numpy as np
import pytest

import lanewise as lw
from lanewise._onnx.external import MAX_REREADS
from support.arrays import assert_same
from support.onnx_examples import F32, X, giving
from support.onnx_files import external, model_of, node

pytestmark = pytest.mark.emulated


@pytest.fixture
def folder(tmp_path):
    """A model's folder. "data" holds X, in it, in its folder "inner", and outside it."""
    folder = tmp_path / "model"
    (folder / "inner").mkdir(parents=True)
    for place in (folder, folder / "inner", tmp_path):
        (place / "data").write_bytes(X.tobytes())
    return folder


def load(folder, data):
    (folder / "model.onnx").write_bytes(data)
    return lw.onnx.load(folder / "model.onnx")


def read(folder, shape=X.shape, **where):
    return load(folder, giving(external(F32, shape, **where)))()


@pytest.mark.parametrize("location", ["data", "./data", "inner/data", "inner/../data", "inner//data"])
def test_locations_within_the_folder(folder, location):
    assert_same(read(folder, location=location), X)


def test_offsets_need_no_alignment(folder):
    (folder / "odd").write_bytes(b"abc" + X.tobytes() + b"more")
    for length in ({}, {"length": X.nbytes}, {"length": 0}):
        assert_same(read(folder, location="odd", offset=3, **length), X)


def test_a_constant_node_may_be_external(folder):
    constant = node("Constant", [], ["y"], value=external(F32, X.shape, location="data"))
    assert_same(load(folder, model_of([constant], {}))(), X)


def test_a_relative_path_and_an_open_file_find_the_folder(folder, monkeypatch):
    read(folder, location="inner/data")
    with open(folder / "model.onnx", "rb") as file:
        assert_same(lw.onnx.load(file)(), X)
    for directory, path in [(folder, "model.onnx"), (folder / "inner", "../model.onnx")]:
        monkeypatch.chdir(directory)
        assert_same(lw.onnx.load(path)(), X)


def test_the_links_of_a_hubs_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "5e1f" / "onnx"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    files = {"model.onnx": giving(external(F32, X.shape, location="model.onnx_data")), "model.onnx_data": X.tobytes()}
    for blob, (name, data) in zip(("0a3c", "77b2"), files.items()):
        (blobs / blob).write_bytes(data)
        (snapshot / name).symlink_to(f"../../../blobs/{blob}")
    assert_same(lw.onnx.load(snapshot / "model.onnx")(), X)


@pytest.mark.parametrize(
    "location",
    ["../data", "inner/../../data", "../model/data", "..", "{outside}/data", "{outside}/model/data", "", "a\0"],
)
def test_a_location_that_is_absolute_or_climbs_is_refused(folder, location):
    with pytest.raises(ValueError, match="location of tensor 'w' must be a relative path within the model's folder"):
        read(folder, location=location.format(outside=folder.parent))


def test_a_location_cannot_climb_from_where_a_linked_folder_leads(folder):
    (folder.parent / "elsewhere").mkdir()
    (folder.parent / "private").write_bytes(X.tobytes())
    (folder / "link").symlink_to("../elsewhere")
    assert (folder / "link/../private").exists()
    with pytest.raises(ValueError, match="No such file"):
        read(folder, location="link/../private")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"location": "absent"}, "'w' are in .*absent.*No such file"),
        ({"location": "a" * 5000}, "too long"),
        ({"location": "loop"}, "symbolic links"),
        ({"location": "inner"}, "not a regular file"),
        ({"location": "pipe"}, "not a regular file"),
        ({"offset": 1}, f"ends at byte {X.nbytes + 1}"),
        ({"offset": 10**19}, "ends at byte"),
        ({"shape": [1 << 40]}, "ends at byte"),
        ({"offset": -1}, "offset must be a count of bytes"),
        ({"offset": "9" * 5000}, "offset must be a count of bytes"),
        ({"length": "many"}, "length must be a count of bytes"),
        ({"length": 4}, f"needs {X.nbytes} bytes, but its length is 4"),
    ],
)
def test_data_that_is_not_there(folder, where, message):
    os.mkfifo(folder / "pipe")
    (folder / "loop").symlink_to("loop")
    with pytest.raises(ValueError, match=message):
        read(folder, **{"location": "data"} | where)


def test_a_model_in_memory_has_no_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(ValueError, match="load the model by its path"):
        lw.onnx.load(giving(external(F32, X.shape, location="data")))


def test_weights_may_be_tied_but_not_overlap_without_end(folder):
    def summing(offsets):
        tensors = {f"w{i}": external(F32, [130], location="data", offset=4 * at) for i, at in enumerate(offsets)}
        return model_of([node("Sum", list(tensors), ["y"])], {}, tensors)

    for offsets in ([0] * 10 * MAX_REREADS, range(MAX_REREADS)):
        assert_same(load(folder, summing(offsets))(), np.sum([X.ravel()[at : at + 130] for at in offsets], 0))
    with pytest.raises(ValueError, match="tensors overlap"):
        load(folder, summing(range(MAX_REREADS + 1)))
