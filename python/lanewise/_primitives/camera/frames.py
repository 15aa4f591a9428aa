"""`yuv`: a camera's buffer as a frame, which a call takes apart into its planes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise._core.arguments import frozen, hashable
from lanewise._core.types import Array
from lanewise._dispatch.call import call
from lanewise._dispatch.problem import Primitive
from lanewise._primitives.camera.buffers import parse_arrangement, planes_of
from lanewise._primitives.camera.decoding import DECODE, describe_decoding
from lanewise._primitives.camera.encodings import Encoding
from lanewise._stored import reduced


class Frame:
    """What `yuv` returns. It stands for an (h, w, 3) array of uint8, which `np.asarray` makes."""

    __slots__ = ("_encoding", "_planes")
    dtype, ndim = np.dtype(np.uint8), 3

    def __init__(self, planes: Sequence[Any], encoding: Sequence[Any]) -> None:
        """Each plane is rows of bytes, or a `Spec` or a traced value that stands for those."""
        self._planes, self._encoding = tuple(planes), tuple(encoding)

    @property
    def shape(self) -> tuple[int, int, int]:
        return *Encoding(*self._encoding).size_of(self._planes[0].shape), 3

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a YUV frame holds no RGB pixels, so an array of it is always a copy")
        return np.asarray(reorder_yuv(self), dtype)

    def __repr__(self) -> str:
        format_, matrix, full_range, order = self._encoding
        return f"<{format_} frame, {matrix} in {'full' if full_range else 'limited'} range, as {order} {self.shape}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("frame", self._planes, self._encoding)


def reorder_yuv(
    x: Frame,
    *,
    layout: Any = None,
    out_layout: Any = None,
    channels: Any = None,
    post_ops: Any = (),
    dtype: Any = None,
    out: Any = None,
) -> Any:
    """`reorder` of a frame. It is a primitive of its own, since a graph takes `reorder` for a plain copy."""
    return call(REORDER_YUV, x._planes, (layout, out_layout, channels, x._encoding), post_ops, dtype, out)


REORDER_YUV = Primitive(reorder_yuv, ("x",) * 3, describe_decoding, (DECODE,), takes_frames=True)


def taken_apart(image: Any, *others: Any) -> tuple[tuple[Any, ...], tuple[Any, ...] | None]:
    """A call's sources, and the encoding. A frame's first plane takes its place, and any others come last."""
    if type(image) is not Frame:
        return (image, *others), None
    return (image._planes[0], *others, *image._planes[1:]), image._encoding


def put_together(sources: Sequence[Any], encoding: tuple[Any, ...]) -> tuple[Any, ...]:
    """The sources as the caller gave them."""
    count = len(sources) + 1 - len(Encoding(*encoding).planes)
    return Frame((sources[0], *sources[count:]), encoding), *sources[1:count]


def yuv(
    buffer: Any,
    format: str,
    size: Any,
    *,
    pitch: Any = None,
    matrix: str = "bt601",
    full_range: bool = False,
    order: str = "rgb",
) -> Frame:
    """A view of a camera's buffer, or of a tuple of its planes, as a colour image of `size`, which is (h, w).

    `format` is nv12, nv21, i420, yv12, yuyv or uyvy. `pitch` is the bytes from one row to the next: that of the first
    plane, or one for each. `matrix` is bt601 or bt709, and `order` is rgb or bgr.
    """
    options = [hashable(frozen(option)) for option in (size, pitch, format, matrix, full_range, order)]
    arrangement = parse_arrangement(*options)
    return Frame(planes_of(buffer, arrangement), arrangement.encoding)
