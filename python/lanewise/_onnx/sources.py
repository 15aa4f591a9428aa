"""Opens whatever `load` is given as a model."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lanewise._core.arguments import shown
from lanewise._core.foreign import is_instance
from lanewise._onnx.document import Document, parsed
from lanewise._onnx.wire import Span

# Other files, such as those of an archive, may decompress from their start at each step back.
_CHEAP_TO_SEEK = (io.BufferedReader, io.BufferedRandom, io.FileIO, io.BytesIO)


@contextmanager
def opened(source: Any) -> Iterator[Document]:
    """The model, whose tensors can be read until the block ends."""
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            yield _parsed_file(file)
    elif isinstance(source, bytes | bytearray | memoryview):
        yield _parsed_file(io.BytesIO(bytes(source)))
    elif is_instance(source, "onnx", "ModelProto"):
        yield _parsed_file(io.BytesIO(source.SerializeToString()))
    elif callable(getattr(source, "read", None)):
        yield _parsed_file(source)
    else:
        raise TypeError(f"model must be a path, an open file, bytes or an onnx.ModelProto; got {shown(source)}")


def _parsed_file(file: Any) -> Document:
    """The model runs from the file's position to its end."""
    name = getattr(file, "name", None)
    # Links are not resolved: in a hub's cache, external data lies beside the link to the model, not beside its target.
    path = os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else None
    if type(file) not in _CHEAP_TO_SEEK or not file.seekable():
        data = "" if isinstance(file, io.TextIOBase) else file.read()
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError("model is a file that is open as text; open it with mode 'rb', or pass its path")
        file = io.BytesIO(data)
    start = file.tell()
    whole = Span(file, start, file.seek(0, os.SEEK_END) - start)
    try:
        return parsed(whole, None if path is None else os.path.dirname(path))
    except ValueError as error:
        if path is None:
            raise
        raise ValueError(f"{path}: {error}") from None
