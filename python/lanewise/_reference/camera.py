"""YUV frames, crops, warps, label maps, look-ups and non-maximum suppression."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .layouts import Array, from_planes, per_axis, to_planes
from .resampling import centres, resize


def yuv_pixels(data: ArrayLike, format: str, size: Sequence[int]) -> Array:
    """Y, U and V of each pixel, with chroma repeated, from a buffer without padding."""
    (height, width), flat = size, np.asarray(data, np.float64).ravel()
    if format in ("yuyv", "uyvy"):
        pairs = flat.reshape(height, width // 2, 4)
        luma = pairs[..., format.index("y") :: 2].reshape(height, width)
        u, v = (pairs[..., format.index(name)].repeat(2, 1) for name in "uv")
        return np.dstack([luma, u, v])
    rest = flat[height * width :]
    chroma = rest.reshape(-1, 2).T if format.startswith("nv") else rest.reshape(2, -1)
    u, v = (
        chroma.reshape(2, height // 2, width // 2).repeat(2, 1).repeat(2, 2)[:: 1 if format in ("nv12", "i420") else -1]
    )
    return np.dstack([flat[: height * width].reshape(height, width), u, v])


def colors(pixels: Array, matrix: str = "bt601", full_range: bool = False, order: str = "rgb") -> Array:
    """Of Y, U and V along the last axis; clamped, but not rounded."""
    kr, kb = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}[matrix]
    y = np.maximum(pixels[..., 0] / 255 if full_range else (pixels[..., 0] - 16) / 219, 0)
    pb, pr = ((pixels[..., index] - 128) / (255 if full_range else 224) for index in (1, 2))
    r, b = y + 2 * (1 - kr) * pr, y + 2 * (1 - kb) * pb
    channels = {"r": r, "g": (y - kr * r - kb * b) / (1 - kr - kb), "b": b}
    return np.asarray(255 * np.stack([channels[name] for name in order], axis=-1).clip(0, 1))


def _with_items(layout: str, out_layout: str | None) -> str:
    name = out_layout or layout
    return name if "n" in name.lower() else "n" + name


def crop_resize(
    image: ArrayLike,
    boxes: ArrayLike,
    size: Any,
    *,
    layout: str,
    out_layout: str | None = None,
    channels: int | None = None,
    fill: Any = None,
    fit: str = "stretch",
    align: str = "center",
    **sampling: Any,
) -> Array:
    planes, corners = to_planes(image, layout, channels), np.asarray(boxes, np.float64).reshape(-1, 4)
    result = np.empty((len(corners), planes.shape[1], *per_axis(size, 2)))
    result[...] = np.reshape(0 if fill is None else fill, (-1, 1, 1))
    for item, (x1, y1, x2, y2) in zip(result, corners.tolist()):
        if x2 > x1 and y2 > y1:
            geometry: dict[str, Any] = {"roi": ((y1, y2), (x1, x2)), "fit": fit, "align": align}
            drawn = resize(planes, size, layout="nchw", fill=item[:, 0, 0], **geometry, **sampling)[0]
            rows, columns = (
                np.array([fill is None or Fraction(0) <= centre < length for centre in axis])
                for axis, length in zip(centres(planes.shape[2:], size, **geometry), planes.shape[2:])
            )
            item[...] = np.where(rows[:, None] & columns, drawn, item)
    return from_planes(result, _with_items(layout, out_layout))


def _warped(planes: Array, matrix: Array, size: Sequence[int], mode: str, fill: Any, inverse: bool) -> Array:
    square = np.vstack([matrix, (0, 0, 1)])[:3]
    rows, columns = np.mgrid[: size[0], : size[1]]
    x, y, w = np.tensordot(square if inverse else np.linalg.inv(square), [columns, rows, np.ones(size)], 1)
    height, width = planes.shape[2:]
    with np.errstate(all="ignore"):
        x, y = np.nan_to_num(x / w, nan=-1).clip(-1, width), np.nan_to_num(y / w, nan=-1).clip(-1, height)
        if mode == "nearest":
            x, y = (np.rint(each) if len(matrix) == 3 else np.floor(each + 0.5) for each in (x, y))
        padded = np.pad(planes, [(0, 0), (0, 0), (1, 2), (1, 2)], "edge")
        if fill is not None:
            padded[...] = np.reshape(fill, (-1, 1, 1))
            padded[:, :, 1:-2, 1:-2] = planes
        left, top = np.floor(x).astype(int), np.floor(y).astype(int)
        result = np.zeros((*planes.shape[:2], *size))
        for row in top, top + 1:
            for column in left, left + 1:
                weight = (1 - np.abs(y - row)) * (1 - np.abs(x - column))
                result += np.where(weight > 0, padded[:, :, row + 1, column + 1], 0) * weight
    return result


def warp(
    image: ArrayLike,
    matrices: ArrayLike,
    size: Any,
    *,
    layout: str,
    out_layout: str | None = None,
    channels: int | None = None,
    mode: str = "linear",
    fill: Any = 0,
    inverse: bool = False,
) -> Array:
    planes, given, lengths = to_planes(image, layout, channels), np.asarray(matrices, np.float64), per_axis(size, 2)
    if given.ndim == 2:
        return from_planes(_warped(planes, given, lengths, mode, fill, inverse), out_layout or layout)
    items = [_warped(planes, matrix, lengths, mode, fill, inverse) for matrix in given]
    return from_planes(np.reshape(items, (len(given), planes.shape[1], *lengths)), _with_items(layout, out_layout))


def resize_argmax(x: ArrayLike, size: Any = None, *, layout: str, **options: Any) -> Array:
    """For layouts without blocks."""
    return np.asarray(resize(x, size, layout=layout, **options).argmax(layout.lower().index("c")), np.float64)


def lookup(indices: ArrayLike, table: ArrayLike) -> Array:
    return np.asarray(np.asarray(table).astype(np.float64)[np.asarray(indices)])


def nms(boxes: ArrayLike, scores: ArrayLike, iou: float, classes: Any = None) -> Array:
    corners, values = np.asarray(boxes, np.float64), np.asarray(scores, np.float64)
    labels = np.zeros(len(values)) if classes is None else np.asarray(classes)
    areas = (corners[:, 2:] - corners[:, :2]).prod(axis=1)
    kept: list[int] = []
    for index in sorted(range(len(values)), key=lambda index: -values[index]):
        others = corners[kept]
        sides = np.minimum(others[:, 2:], corners[index, 2:]) - np.maximum(others[:, :2], corners[index, :2])
        shared = sides.clip(0).prod(axis=1)
        meets = (shared > 0) & (labels[kept] == labels[index])
        if not (shared[meets] / (areas[kept][meets] + areas[index] - shared[meets]) > iou).any():
            kept.append(index)
    return np.array(kept, np.int64)
