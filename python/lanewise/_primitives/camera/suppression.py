"""`nms`. The length of its result depends on the values, so it is no primitive and calls C itself."""

from typing import Any

import numpy as np

from lanewise._core import c
from lanewise._core.arguments import integer, number
from lanewise._core.arrays import as_array, as_float64
from lanewise._core.limits import MAX_ELEMENTS
from lanewise._core.types import Array
from lanewise._dispatch.cpu import current_target
from lanewise._native import ffi, lib
from lanewise._primitives.camera.crops import NOT_FINITE, first_bad_box

_CHUNK = 2048  # boxes in one call of C, so that Ctrl-C is seen between them


def nms(boxes: Any, scores: Any, iou: float, *, min_score: Any = None, classes: Any = None, limit: Any = None) -> Array:
    """Non-maximum suppression: the indices of the boxes that are kept, by falling score and then by index.

    `boxes` is (k, 4): x1, y1, x2, y2. A box is dropped if its score is below `min_score`, or if its intersection over
    union with a kept box of its class is above `iou`. At most `limit` are kept.
    """
    corners = as_float64(as_array(boxes, "boxes"))
    corners = corners.reshape(0, 4) if corners.shape == (0,) else corners
    if corners.ndim != 2 or corners.shape[1] != 4:
        raise ValueError(f"boxes must have the shape (k, 4), each x1, y1, x2, y2; got shape {corners.shape}")
    if not np.isfinite(corners).all():
        raise ValueError(f"{NOT_FINITE}; {first_bad_box(corners)}")
    if not 0 <= (threshold := number(iou, "iou")) <= 1:
        raise ValueError(f"iou must be from 0 to 1; got {threshold}")
    most = len(corners) if limit is None else integer(limit, "limit", 0, MAX_ELEMENTS)
    order = _by_falling_score(_for_each_box(scores, "scores", len(corners)), min_score)
    candidates = np.zeros((len(order), 5))
    candidates[:, :4] = corners[order]
    if classes is not None:
        labels = _for_each_box(classes, "classes", len(corners))[order]
        candidates[:, 4] = np.unique(labels, return_inverse=True)[1]
    kept: Array = order[_suppress(candidates, threshold, min(most, len(order)))]
    return kept.astype(np.int64, copy=False)


def _for_each_box(values: Any, name: str, count: int) -> Array:
    array = as_array(values, name)
    if array.shape not in ((count,), (count, 1)):
        raise ValueError(f"{name} must have one value for each of the {count} boxes; got shape {array.shape}")
    return (array if array.dtype.kind in "fiu" else as_float64(array)).reshape(count)


def _by_falling_score(scores: Array, min_score: Any) -> Array:
    if np.isnan(scores).any():
        raise ValueError(f"scores must be numbers; scores[{np.isnan(scores).argmax()}] is NaN")
    indices = np.arange(len(scores))[::-1]  # backwards, as the sort's result is reversed
    if min_score is not None:
        if np.isnan(least := number(min_score, "min_score")):
            raise ValueError("min_score must be a number; got NaN")
        with np.errstate(over="ignore", under="ignore"):  # a float32 score of 0.7 is not below 0.7
            indices = indices[scores[indices] >= (scores.dtype.type(least) if scores.dtype.kind == "f" else least)]
    order: Array = indices[np.argsort(scores[indices], kind="stable")][::-1]
    return order


def _suppress(candidates: Array, threshold: float, limit: int) -> Array:
    """Whether each is kept."""
    columns = np.zeros((6, limit + c.OUTPUT_BLOCK))
    kept = ffi.new(
        ffi.getctype(c.KeptBoxes.ctype(), "*"), [0, *(ffi.from_buffer("double[]", column) for column in columns)]
    )
    is_kept = np.zeros(len(candidates), bool)
    for start in range(0, len(candidates), _CHUNK):
        boxes, verdicts = candidates[start : start + _CHUNK], is_kept[start : start + _CHUNK]
        pointers = ffi.from_buffer("double[]", boxes), ffi.from_buffer("_Bool[]", verdicts)
        lib.lw_suppress(current_target().table, kept, pointers[0], len(boxes), threshold, limit, pointers[1])
    return is_kept
