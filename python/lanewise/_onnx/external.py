"""External data: the files beside a model that hold its tensors' elements."""

import math
import os
import stat
from collections import Counter
from collections.abc import Mapping

import numpy as np

from lanewise._core.arguments import shown
from lanewise._core.types import Array
from lanewise._onnx.element_types import dtype_in_file, finished
from lanewise._onnx.wire import Span

# Tensors that overlap are each read whole, so without a bound a small model could fill any memory from one file.
MAX_REREADS = 4

_LONGEST_COUNT = 20  # digits


class ExternalData:
    """The files of one model's folder. The folder is None for a model that did not come from a file."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._bytes_read: Counter[tuple[int, int]] = Counter()  # by device and inode
        self._arrays: dict[object, Array] = {}  # tied weights name the same bytes, and are held once

    def read(self, name: str, entries: Mapping[str, str], shape: tuple[int, ...], type_: str) -> Array:
        """The elements of a tensor whose `entries` say where they are."""
        path = self._path(name, entries.get("location", ""))
        dtype = dtype_in_file(type_)
        size = math.prod(shape) * dtype.itemsize
        offset, length = _count(name, entries, "offset", 0), _count(name, entries, "length", size)
        # Some writers give a length of 0 for "as many as it takes".
        if length not in (size, 0):
            raise ValueError(f"tensor {shown(name)} is damaged: it needs {size} bytes, but its length is {length}")
        try:
            status = os.stat(path)
        except OSError as error:
            raise ValueError(f"the elements of {shown(name)} are in {path!r:.300}: {error.strerror}") from None
        if not stat.S_ISREG(status.st_mode):  # opening a pipe could wait for ever
            raise ValueError(f"the elements of {shown(name)} are in {path!r}, which is not a regular file")
        if offset + size > status.st_size:
            raise ValueError(
                f"tensor {shown(name)} is damaged: it ends at byte {offset + size} of {path!r}, "
                f"which has only {status.st_size}"
            )
        identity = status.st_dev, status.st_ino
        key = identity, offset, shape, type_
        if key not in self._arrays:
            self._bytes_read[identity] += size
            if self._bytes_read[identity] > MAX_REREADS * status.st_size:
                raise ValueError(f"the model's tensors overlap: they take over {MAX_REREADS} times all of {path!r}")
            elements = np.empty(shape, dtype)
            with open(path, "rb", buffering=0) as file:
                Span(file, offset, size).read_into(elements)
            self._arrays[key] = finished(elements, type_)
        return self._arrays[key]

    def _path(self, name: str, location: str) -> str:
        """The location is judged as written. Symbolic links are the user's own, and a hub's cache is all links."""
        # With its ".." gone, a location cannot climb from where a linked folder leads either.
        relative = os.path.normpath(location)
        if not location or "\0" in location or os.path.isabs(relative) or relative.split(os.sep)[0] == os.pardir:
            raise ValueError(
                f"the location of tensor {shown(name)} must be a relative path within the model's folder; "
                f"got {shown(location)}"
            )
        if self._folder is None:
            raise ValueError(f"the elements of {shown(name)} are in another file; load the model by its path")
        return os.path.join(self._folder, relative)


def _count(name: str, entries: Mapping[str, str], key: str, default: int) -> int:
    text = entries.get(key, "").strip() or str(default)
    if not (text.isascii() and text.isdigit() and len(text) <= _LONGEST_COUNT):
        raise ValueError(f"tensor {shown(name)} is damaged: its {key} must be a count of bytes; got {shown(text)}")
    return int(text)
