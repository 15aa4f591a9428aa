"""Protobuf's wire format, read from a file on demand. Nothing here knows of ONNX's messages.

A message is a run of fields, each a number and then an integer, four or eight bytes, or a span of any length. A span is
text, a message or packed numbers. Only its place is noted until it is asked for, so weights are never read twice.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from lanewise._core.types import Array

MAX_SPANS = 1 << 20  # texts and messages in one message. An empty one takes 2 bytes in the file and 100 in memory.

_VARINT, _FIXED_64, _SPAN, _FIXED_32 = 0, 1, 2, 5
_LONGEST_VARINT = 10
_SCANNED_BYTES = 4096  # read at a time to find fields
_DECODED_BYTES = 1 << 16  # of packed integers at a time, since decoding takes many times their size


def damaged(reason: str) -> ValueError:
    return ValueError(f"the model is damaged, or is not an ONNX model: {reason}")


class Span(NamedTuple):
    """Bytes of a file that is open and can seek."""

    file: BinaryIO
    start: int
    size: int

    def part(self, offset: int, at_most: int) -> "Span":
        return Span(self.file, self.start + offset, min(at_most, self.size - offset))

    def read(self) -> bytes:
        self.file.seek(self.start)
        data = self.file.read(self.size)
        if len(data) != self.size:
            raise damaged("the file shrank while it was read")
        return data

    def read_into(self, array: Array) -> None:
        """Fills a contiguous array of the span's size, with no copy on the way."""
        self.file.seek(self.start)
        unfilled = array.reshape(-1).view(np.uint8)
        while unfilled.size:
            count = self.file.readinto(unfilled)  # type: ignore[attr-defined]
            if not count:
                raise damaged("the file shrank while it was read")
            unfilled = unfilled[count:]


class Message:
    """The fields that `numbers` names. Others are skipped, as protobuf skips those of a later version."""

    def __init__(self, spans: Sequence[Span], numbers: Mapping[int, str]) -> None:
        """Several spans are one message, as if they were joined."""
        self._fields: dict[str, list[Any]] = {}
        span_count = 0
        for span in spans:
            for number, value in _fields(span):
                if number in numbers:
                    self._fields.setdefault(numbers[number], []).append(value)
                    span_count += type(value) is Span
                    if span_count > MAX_SPANS:
                        raise ValueError(f"a part of a model may list up to {MAX_SPANS} names, nodes or tensors")

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def _all(self, name: str, kind: type) -> list[Any]:
        values = self._fields.get(name, [])
        for value in values:
            if type(value) is not kind:
                raise _wrongly_encoded(name)
        return values

    def spans(self, name: str) -> list[Span]:
        return self._all(name, Span)

    def message(self, name: str, numbers: Mapping[int, str]) -> "Message":
        return Message(self.spans(name), numbers)

    def messages(self, name: str, numbers: Mapping[int, str]) -> Iterator["Message"]:
        return (Message([span], numbers) for span in self.spans(name))

    def texts(self, name: str) -> list[str]:
        return [span.read().decode(errors="backslashreplace") for span in self.spans(name)]

    # Of a field that should stand once, the last counts.

    def text(self, name: str) -> str:
        return self.texts(name)[-1] if name in self._fields else ""

    def integer(self, name: str) -> int:
        value: int = self._all(name, int)[-1] if name in self._fields else 0
        return value

    def real(self, name: str) -> float:
        data = self._all(name, bytes)[-1] if name in self._fields else bytes(4)
        if len(data) != 4:
            raise _wrongly_encoded(name)
        value: float = struct.unpack("<f", data)[0]
        return value

    # Repeated numbers may stand one to a field, or be packed into spans, or both.

    def integers(self, name: str) -> list[int]:
        values = self._fields.get(name, [])
        if all(type(value) is int for value in values):
            return values
        return [value for batch in self.integer_batches(name) for value in batch.tolist()]

    def integer_batches(self, name: str) -> Iterator[Array]:
        """Arrays of int64, in order."""
        loose: list[int] = []
        for value in self._fields.get(name, []):
            if type(value) is int:
                loose.append(value)
            elif type(value) is Span:
                yield np.array(loose, np.int64)
                loose = []
                yield from _packed_integers(value)
            else:
                raise _wrongly_encoded(name)
        yield np.array(loose, np.int64)

    def reals(self, name: str, dtype: str) -> Array:
        """A new array of "<f4" or "<f8"."""
        values, width = self._fields.get(name, []), np.dtype(dtype).itemsize
        counts = []
        for value in values:
            if type(value) is Span and value.size % width == 0:
                counts.append(value.size // width)
            elif type(value) is bytes and len(value) == width:
                counts.append(1)
            else:
                raise _wrongly_encoded(name)
        array, filled = np.empty(sum(counts), dtype), 0
        array_bytes = array.view(np.uint8).data
        for value, count in zip(values, counts):
            if type(value) is Span:
                value.read_into(array[filled : filled + count])
            else:
                array_bytes[filled * width : (filled + 1) * width] = value
            filled += count
        return array


def _wrongly_encoded(name: str) -> ValueError:
    return damaged(f"a field {name!r} is wrongly encoded")


def _fields(span: Span) -> Iterator[tuple[int, int | bytes | Span]]:
    """Each field's number and value."""
    offset = 0  # of `window` in the span
    while offset < span.size:
        window, at = span.part(offset, _SCANNED_BYTES).read(), 0
        # A field that starts before `stop` has its tag and its integer in the window, unless the span ends first.
        stop = len(window) if offset + len(window) == span.size else len(window) - 2 * _LONGEST_VARINT
        while at < stop:
            tag, at = _varint(window, at)
            number, encoding = tag >> 3, tag & 7
            value: int | bytes | Span
            if number <= 0:
                raise damaged(f"there is no field at byte {span.start + offset + at - 1}")
            if encoding == _VARINT:
                value, at = _varint(window, at)
                size = 0
            elif encoding == _SPAN:
                size, at = _varint(window, at)
                value = Span(span.file, span.start + offset + at, size)
            elif encoding in (_FIXED_32, _FIXED_64):
                size = 4 if encoding == _FIXED_32 else 8
                value = window[at : at + size]
            else:
                raise damaged(f"there is no field at byte {span.start + offset + at - 1}")
            if not 0 <= size <= span.size - offset - at:
                raise damaged(f"the field at byte {span.start + offset + at} is cut short")
            at += size
            yield number, value
        offset += at


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A signed 64-bit integer, and where it ends. Each byte holds seven bits, and all but the last have the eighth."""
    if at < len(data) and data[at] < 0x80:
        return data[at], at + 1
    value = 0
    for index, byte in enumerate(data[at : at + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return (value + 2**63) % 2**64 - 2**63, at + index + 1
    raise _endless_integer()


def _packed_integers(span: Span) -> Iterator[Array]:
    """As `_varint`, for many at a time."""
    offset = 0
    while offset < span.size:
        data = np.frombuffer(span.part(offset, _DECODED_BYTES).read(), np.uint8)
        ends = np.flatnonzero(data < 0x80) + 1
        lengths = np.diff(ends, prepend=0)
        if not ends.size or lengths.max() > _LONGEST_VARINT:
            raise _endless_integer()
        starts, values = ends - lengths, np.zeros(ends.size, np.uint64)
        for index in range(lengths.max()):
            has_more = lengths > index
            values[has_more] |= (data[starts[has_more] + index] & 0x7F).astype(np.uint64) << np.uint64(7 * index)
        yield values.view(np.int64)
        offset += int(ends[-1])


def _endless_integer() -> ValueError:
    return damaged("an integer does not end")
