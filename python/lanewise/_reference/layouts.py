"""Between any layout and planes: float64 arrays of shape (N, C, *spatial), with the spatial axes in d, h, w order."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def _parse(layout: str) -> tuple[str, int]:
    """The letters of the outer axes, and the length of a channel block (0 if there is none)."""
    blocked = re.fullmatch(r"(\D+)(\d+)c", layout.lower())
    return (blocked[1], int(blocked[2])) if blocked else (layout.lower(), 0)


def _plane_letters(letters: str) -> str:
    return "nc" + "".join(letter for letter in "dhw" if letter in letters)


def to_planes(x: ArrayLike, layout: str, channels: int | None = None) -> Array:
    letters, block = _parse(layout)
    array = np.asarray(x).astype(np.float64)
    if block:
        batch, blocks, *spatial, _ = array.shape
        return np.moveaxis(array, -1, 2).reshape(batch, blocks * block, *spatial)[:, :channels]
    for letter in "nc":
        if letter not in letters:
            array, letters = array[None], letter + letters
    return array.transpose([letters.index(letter) for letter in _plane_letters(letters)])


def from_planes(planes: Array, layout: str) -> Array:
    letters, block = _parse(layout)
    if block:
        batch, channels, *spatial = planes.shape
        blocks = -(-channels // block)
        padded = np.zeros((batch, blocks * block, *spatial), planes.dtype)
        padded[:, :channels] = planes
        return np.moveaxis(padded.reshape(batch, blocks, block, *spatial), 2, -1)
    absent = "".join(letter for letter in "nc" if letter not in letters)
    ordered = planes.transpose([_plane_letters(letters).index(letter) for letter in absent + letters])
    return ordered.squeeze(tuple(range(len(absent))))


def spatial_shape(shape: Sequence[int], layout: str) -> tuple[int, ...]:
    letters, _ = _parse(layout)
    return tuple(shape[letters.index(letter)] for letter in _plane_letters(letters)[2:])


def per_axis(value: Any, rank: int) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value] * rank


def reorder(x: ArrayLike, *, layout: str, out_layout: str | None = None, channels: int | None = None) -> Array:
    return from_planes(to_planes(x, layout, channels), out_layout or layout)
