"""How the bytes of a YUV frame stand for colours."""

from typing import Any, NamedTuple

from lanewise._core import c
from lanewise._core.arguments import choice, flag


class PlaneFormat(NamedTuple):
    """Rows of cells. A cell holds one pixel or two, and a row one row of pixels or two."""

    cell: str  # its bytes, by name
    x_shift: int
    y_shift: int

    def shape(self, height: int, width: int) -> tuple[int, int]:
        return height >> self.y_shift, (width >> self.x_shift) * len(self.cell)


_LUMA = PlaneFormat("y", 0, 0)
FORMATS = {
    "nv12": (_LUMA, PlaneFormat("uv", 1, 1)),
    "nv21": (_LUMA, PlaneFormat("vu", 1, 1)),
    "i420": (_LUMA, PlaneFormat("u", 1, 1), PlaneFormat("v", 1, 1)),
    "yv12": (_LUMA, PlaneFormat("v", 1, 1), PlaneFormat("u", 1, 1)),
    "yuyv": (PlaneFormat("yuyv", 1, 0),),
    "uyvy": (PlaneFormat("uyvy", 1, 0),),
}
_RED_AND_BLUE = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}  # their shares of luma


class Encoding(NamedTuple):
    """A call holds it as a plain tuple, last among its options."""

    format: str
    matrix: str
    full_range: bool
    order: str

    @property
    def planes(self) -> tuple[PlaneFormat, ...]:
        return FORMATS[self.format]

    @property
    def channels(self) -> dict[str, int]:
        """The channel that each kind of byte has most to do with."""
        return {"v": self.order.index("r"), "y": 1, "u": self.order.index("b")}

    def size_of(self, first_plane: tuple[int, ...]) -> tuple[int, int]:
        """From that plane's shape."""
        (height, row_bytes), plane = first_plane, self.planes[0]
        return height, row_bytes // len(plane.cell) << plane.x_shift

    def coefficients(self) -> c.YuvMatrix:
        red, blue = _RED_AND_BLUE[self.matrix]
        first, last = (red, blue) if self.order == "rgb" else (blue, red)
        gain, green = 2 if self.full_range else 2 * 255 / 224, 1 - red - blue
        return c.YuvMatrix(
            floor=0 if self.full_range else 16,
            scale=1 if self.full_range else 255 / 219,
            own_first=gain * (1 - first),
            own_last=gain * (1 - last),
            green_first=-gain * (1 - first) * first / green,
            green_last=-gain * (1 - last) * last / green,
        )


def parse_encoding(format_: Any, matrix: Any, full_range: Any, order: Any) -> Encoding:
    return Encoding(
        choice(format_, "format", FORMATS),
        choice(matrix, "matrix", _RED_AND_BLUE),
        flag(full_range, "full_range"),
        choice(order, "order", ("rgb", "bgr")),
    )
