"""Random frames, boxes and matrices, and memory between guard pages."""

import ctypes
import math
import mmap
from dataclasses import dataclass

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref

from .forms import CHANNELS, ORDERS, Form, draw_layout

FORMATS = ("nv12", "nv21", "i420", "yv12", "yuyv", "uyvy")
each_format = pytest.mark.parametrize("format_", FORMATS)
HWC = {"layout": "hwc"}


def plane_shapes(format_, height, width):
    """Rows, and the bytes of each."""
    if format_ in ("yuyv", "uyvy"):
        return [(height, 2 * width)]
    return [(height, width), *([(height // 2, width)] if "nv" in format_ else [(height // 2, width // 2)] * 2)]


@dataclass
class Shot:
    """A frame's planes, and what they stand for."""

    format: str
    size: tuple
    planes: list
    keywords: dict

    @classmethod
    def of(cls, format_, size, seed=0, **keywords):
        random = np.random.default_rng(seed)
        return cls(
            format_, size, [random.integers(0, 256, s, np.uint8) for s in plane_shapes(format_, *size)], keywords
        )

    @property
    def buffer(self):
        return np.concatenate([plane.ravel() for plane in self.planes])

    @property
    def pixels(self):
        return ref.yuv_pixels(self.buffer, self.format, self.size)

    def colors(self, pixels=None):
        return ref.colors(self.pixels if pixels is None else pixels, **self.keywords)

    def frame(self, buffer=None, **keywords):
        return lw.yuv(self.buffer if buffer is None else buffer, self.format, self.size, **self.keywords, **keywords)

    def padded(self, pitches):
        planes = [np.pad(plane, [(0, 0), (0, pitch - plane.shape[1])]) for plane, pitch in zip(self.planes, pitches)]
        return np.concatenate([plane.ravel() for plane in planes])


def draw_shot(dice, format_=None):
    size = 2 * dice.pick(1, 2, 3, 8, 17), 2 * dice.pick(1, 2, 3, 4, 15, 16, 17, 33, 70)
    keywords = {"matrix": dice.pick("bt601", "bt709"), "full_range": dice.chance(0.5), "order": dice.pick("rgb", "bgr")}
    return Shot.of(format_ or dice.choice(FORMATS), size, dice.getrandbits(32), **keywords)


def draw_image_form(dice):
    channels = dice.pick(3, 3, dice.choice(CHANNELS))
    spatial = dice.pick(1, 2, 7, 20, 33), dice.pick(1, 2, 3, 9, 40, 40, 131 if channels < 9 else 12)
    return Form(draw_layout(dice, dice.pick("channels_last", *ORDERS), 2, 1, channels), 1, channels, spatial)


def draw_size(dice):
    return dice.pick(1, 2, 5, 12), dice.pick(1, 3, 8, 9, 31, 33, 70)


def draw_boxes(dice, height, width, count):
    """In quarters of a pixel, so that a tie is one in any arithmetic. Some overhang, lie outside, or are empty."""

    def span(length):
        margin = dice.pick(0, 0, 2, 4 * length)
        start, stop = sorted(dice.randint(-margin, 4 * length + margin) for _ in range(2))
        return (stop / 4, start / 4) if dice.chance(0.03) else (start / 4, stop / 4)

    return np.array([np.transpose([span(width), span(height)]).ravel() for _ in range(count)]).reshape(count, 4)


def draw_matrix(dice, source, size, *, is_projective):
    """From the result to the source, which it roughly covers."""
    angle, zoom = dice.uniform(-math.pi, math.pi), dice.uniform(0.3, 1.5) * max(source) / max(size)
    linear = zoom * np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    shift = (np.array(source[::-1]) - linear @ size[::-1]) / 2 + dice.numpy.uniform(-1, 1, 2)
    affine = np.column_stack([linear, shift])
    return np.vstack([affine, [*dice.numpy.uniform(-0.3, 0.3, 2) / size[::-1], 1]]) if is_projective else affine


def between_guards(array, *, at_end):
    """A copy that touches a page which may not be read, after its last byte or before its first."""
    page = mmap.PAGESIZE
    length = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, length + 2 * page), np.uint8)
    for guard in 0, page + length:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + guard), ctypes.c_size_t(page), 0) == 0
    copy = np.ndarray(array.shape, array.dtype, memory, page + (length - array.nbytes if at_end else 0))
    copy[...] = array
    return copy
