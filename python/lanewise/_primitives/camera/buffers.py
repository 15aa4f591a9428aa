"""Finds the planes of a frame in a camera's buffer, as views of rows of bytes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from lanewise._core.arguments import integer, per_axis, shown
from lanewise._core.arrays import as_array
from lanewise._core.limits import MAX_SPAN
from lanewise._core.spec import reshaped, spec_of
from lanewise._core.types import Array
from lanewise._primitives.camera.encodings import Encoding, parse_encoding
from lanewise._primitives.camera.images import parse_side

Shapes = Sequence[tuple[int, int]]  # for each plane, its rows and the bytes of one


class Arrangement(NamedTuple):
    """Of planes that follow each other in one buffer."""

    encoding: Encoding
    size: tuple[int, int]
    shapes: Shapes
    pitches: Sequence[int]  # empty unless they were given

    def __str__(self) -> str:
        return f"{self.encoding.format} of size {self.size}"


@lru_cache(maxsize=64)
def parse_arrangement(size: Any, pitch: Any, *colors: Any) -> Arrangement:
    encoding = parse_encoding(*colors)
    height, width = per_axis(size, "size", "hw", parse_side)
    if width % 2 or (height % 2 and encoding.planes[-1].y_shift):
        needs = "height and width" if encoding.planes[-1].y_shift else "width"
        raise ValueError(f"size must have an even {needs} in {encoding.format}; got the odd size {(height, width)}")
    shapes = [plane.shape(height, width) for plane in encoding.planes]
    return Arrangement(encoding, (height, width), shapes, [] if pitch is None else _parse_pitches(pitch, shapes))


def _parse_pitches(pitch: Any, shapes: Shapes) -> list[int]:
    pitches = [integer(each, "pitch", 0, MAX_SPAN) for each in (pitch if type(pitch) is tuple else (pitch,))]
    if len(pitches) == 1:
        pitches = _in_proportion(pitches[0], shapes)
    if len(pitches) != len(shapes):
        raise ValueError(f"pitch must be one number, or one for each of the {len(shapes)} planes; got {shown(pitch)}")
    for index, (given, (_, row_bytes)) in enumerate(zip(pitches, shapes)):
        if given < row_bytes:
            raise ValueError(f"pitch must be at least the {row_bytes} bytes of a row of plane {index}; got {given}")
    return pitches


def _in_proportion(pitch: int, shapes: Shapes) -> list[int]:
    """As in V4L2, a plane whose rows are half as long has half the pitch."""
    if pitch % 2 and shapes[-1][1] < shapes[0][1]:
        raise ValueError(f"pitch {pitch} is odd, so the chroma cannot have half of it; give one for each plane")
    return [pitch * row_bytes // shapes[0][1] for _, row_bytes in shapes]


def planes_of(buffer: Any, arrangement: Arrangement) -> list[Array]:
    if not isinstance(buffer, tuple | list):
        return _planes_in(_bytes_of(buffer, "buffer"), arrangement, "buffer")
    shapes, pitches = arrangement.shapes, arrangement.pitches
    if len(buffer) != len(shapes):
        raise ValueError(f"buffer must be one, or {len(shapes)} planes for {arrangement}; got {len(buffer)}")
    planes = []
    for index, plane in enumerate(buffer):
        alone = arrangement._replace(shapes=shapes[index : index + 1], pitches=pitches[index : index + 1])
        planes += _planes_in(_bytes_of(plane, f"buffer[{index}]"), alone, f"buffer[{index}]")
    return planes


def _bytes_of(buffer: Any, name: str) -> Array:
    """With the buffer's own axes, and one more for the bytes of each element."""
    if type(buffer) is np.ndarray:
        array = buffer
    elif any(hasattr(buffer, protocol) for protocol in ("__array__", "__array_interface__", "__dlpack__")):
        array = as_array(buffer, name)
    else:
        try:
            array = np.asarray(memoryview(buffer))
        except (TypeError, ValueError, NotImplementedError):
            raise TypeError(f"{name} must have the buffer protocol; got {shown(buffer)}") from None
    if array.dtype.kind not in "iuSV" or array.dtype.hasobject or (array.dtype.kind in "iu" and array.itemsize > 4):
        raise TypeError(f"{name} must hold a camera's bytes; got {array.dtype}, so convert it to uint8")
    return array[..., None].view(np.uint8)


def _planes_in(array: Array, arrangement: Arrangement, name: str) -> list[Array]:
    """Without pitches, rows have no padding unless the array's first axis counts them, and so shows it."""
    shapes = arrangement.shapes
    height, width = shapes[0]
    count = sum([rows * row_bytes for rows, row_bytes in shapes]) // width
    shows_rows = array.ndim > 2 and len(array) == count and array.size >= count * width
    shown_pitch = array.size // count if shows_rows else width
    flat = array.reshape(-1) if array.flags.c_contiguous else _viewed_as(array, (array.size,))
    if flat is not None:
        return _cut(flat, arrangement, arrangement.pitches or _in_proportion(shown_pitch, shapes), name)
    rows = _viewed_as(array, (count, shown_pitch)) if shows_rows and shapes[-1][1] == width else None
    if rows is None or set(arrangement.pitches) - {shown_pitch, rows.strides[0]}:
        raise ValueError(
            f"{name} has gaps, and is not the rows of {arrangement}: its shape is {array.shape[:-1]} and its strides "
            f"are {array.strides[:-1]}; pass the whole buffer with pitch=, or each plane as rows"
        )
    return [rows[:height, :width], rows[height:, :width]][: len(shapes)]


def _viewed_as(array: Array, shape: tuple[int, ...]) -> Array | None:
    spec = reshaped(spec_of(array), shape)
    return None if spec is None else as_strided(array, spec.shape, spec.strides)


def _cut(flat: Array, arrangement: Arrangement, pitches: Sequence[int], name: str) -> list[Array]:
    """The last row needs no padding after it."""
    shapes, step = arrangement.shapes, flat.strides[0]
    needed = sum([rows * pitch for (rows, _), pitch in zip(shapes, pitches)]) - pitches[-1] + shapes[-1][1]
    if len(flat) < needed:
        raise ValueError(
            f"{name} is too short: {arrangement} with pitch {pitches[0]} needs {needed} bytes; got {len(flat)}"
        )
    planes, start = [], 0
    for shape, pitch in zip(shapes, pitches):
        if step == 1:  # several times quicker
            planes.append(np.ndarray(shape, np.uint8, flat, start, (pitch, 1)))
        else:
            planes.append(as_strided(flat[start:], shape, (pitch * step, step)))
        start += shape[0] * pitch
    return planes
