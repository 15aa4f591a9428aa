"""The camera's jobs as cases for counting. oneDNN has nothing like them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw
from lanewise import ops

from ..cases import Case
from ..ours import Prepared
from ..tensors import Array, Tensor

FULL_HD = (1080, 1920)


@dataclass(frozen=True)
class CameraCase(Case):
    """From bytes to a float32 nchw tensor of a square `side`, over 255."""

    side: int
    group = "camera"

    def arguments(self, source: Array) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
        """The function, its sources and its own keywords."""
        raise NotImplementedError

    def prepare(self, source: Array, out: Array) -> Prepared:
        function, sources, keywords = self.arguments(source)
        keywords |= {"layout": "hwc", "out_layout": "nchw", "post_ops": [ops.div(255)], "dtype": out.dtype}
        plan = lw.plan(function, *sources, self.side, **keywords)
        return Prepared(partial(plan, *sources, out=out), plan.implementation)


@dataclass(frozen=True)
class Letterbox(CameraCase):
    """`src` is only as many bytes as the frame may need."""

    format: str

    @property
    def name(self) -> str:
        return f"{self.src.size[0]}p {self.format.upper()} to a {self.side} letterbox"

    @property
    def result(self) -> Tensor:
        return Tensor((self.side,) * 2, 3, order="planar")

    def arguments(self, source: Array) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
        frame = lw.yuv(source.ravel(), self.format, self.src.size)
        return lw.resize, (frame,), {"fit": "pad", "fill": 114}


@dataclass(frozen=True)
class Crops(CameraCase):
    """Of boxes from 60 to 400 pixels a side."""

    count: int

    @property
    def name(self) -> str:
        return f"{self.count} crops to {self.side}"

    @property
    def result(self) -> Tensor:
        return Tensor((self.side,) * 2, 3, order="planar", batch=self.count)

    def arguments(self, source: Array) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
        steps = np.linspace(0, 1, self.count)[:, None]
        corners = steps * (np.array(self.src.size[::-1]) - 400)
        extents = 60 + 340 * np.hstack([steps, np.roll(steps, self.count // 2)])
        return lw.crop_resize, (source[0], np.hstack([corners, corners + extents])), {}


CAMERA_CASES: tuple[Case, ...] = (
    *(Letterbox(Tensor(FULL_HD, 2, "uint8"), 640, name) for name in ("nv12", "i420", "yuyv")),
    Letterbox(Tensor((720, 1280), 2, "uint8"), 640, "nv12"),
    *(Crops(Tensor(FULL_HD, 3, "uint8"), side, 16) for side in (224, 96)),
)
