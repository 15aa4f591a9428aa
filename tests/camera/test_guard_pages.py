"""No box or matrix, however far outside or large, reads beyond the image. A stray read kills the test's process."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from support.arrays import assert_same
from support.cameras import FORMATS, HWC, Shot, between_guards
from support.fusing import sample

pytestmark = pytest.mark.emulated

FAR = (1e5, 2.0**31, 2.0**32 + 3, 2.0**63, 1e30, 1.7e308)


def wild_boxes(height, width):
    boxes = [[0, 0, width, height], [width - 0.5, height - 0.5, width, height], [-3, -3, width + 3, height + 3]]
    boxes += [[0, 0, 5e-324, 5e-324], [1, 0, 1 + 1e-15, 1e308], [width, height, width + 1, height + 1]]
    for far in FAR:
        boxes += [[-far, -far, far, far], [far / 2, 0, far, height], [-far, -far, -far / 2, 1], [0, 0, far, far]]
    return np.array(boxes)


def wild_matrices(height, width):
    affine = [
        [[1, 0, width - 2.5], [0, 1, height - 2.5]],
        [[1, 0, -1.5], [0, 1, -1.5]],
        [[0, -1, width], [-1, 0, height]],
    ]
    for far, sign in itertools.product(FAR, (1, -1)):
        affine += [
            [[1, 0, sign * far], [0, 1, -far]],
            [[sign * far, 0, 0], [-far, far, 1]],
            [[1 / far, 0, 1], [0, sign / far, 1]],
        ]
    horizons = [
        [[1, 0, 0], [0, 1, 0], [1, 0, -2]],
        [[1, 0, -2], [0, 1, 0], [1, 1, -3]],
        [[1, 0, 0], [0, 1, 0], [1e300, 0, 1e-300]],
    ]
    return np.array(affine), np.array(horizons)


def everything_of(image, size, layout):
    for mode, antialias, fit in (
        ("linear", False, "stretch"),
        ("cubic", True, "pad"),
        ("nearest", False, "crop"),
        ("linear", True, "crop"),
    ):
        yield lw.crop_resize(image, wild_boxes(*size), (3, 9), layout=layout, mode=mode, antialias=antialias, fit=fit)
    for matrices, mode in itertools.product(wild_matrices(*size), ("linear", "nearest")):
        yield lw.warp(image, matrices, (4, 9), layout=layout, mode=mode, inverse=True, fill=None)
        yield lw.warp(image, matrices, (4, 9), layout=layout, mode=mode)


@pytest.mark.parametrize(
    ("layout", "shape", "dtype"),
    [
        *(("hwc", shape, "uint8") for shape in ((5, 11, 3), (2, 3, 3), (4, 2, 4), (1, 1, 3), (3, 9, 2))),
        *(
            ("hw", (3, 8), "uint8"),
            ("chw", (3, 4, 9), "float32"),
            ("hwc", (3, 5, 3), "float16"),
            ("hw", (1, 5), "int32"),
        ),
    ],
)
def test_arrays(tier, layout, shape, dtype):
    x, size = sample(*shape, dtype=dtype), [shape[layout.index(axis)] for axis in "hw"]
    want = list(everything_of(x, size, layout))
    assert all(np.isfinite(each).all() for each in want)
    for at_end in False, True:
        for got, expected in zip(everything_of(between_guards(x, at_end=at_end), size, layout), want, strict=True):
            assert_same(got, expected)


@pytest.mark.parametrize(("format_", "size"), [*zip(FORMATS, itertools.cycle([(4, 10), (2, 2), (6, 34)]))])
def test_frames(tier, format_, size):
    def results(frame):
        return [np.asarray(frame), lw.resize(frame, (7, 50), **HWC, mode="lanczos"), *everything_of(frame, size, "hwc")]

    shot = Shot.of(format_, size)
    want = results(shot.frame())
    for at_end in False, True:
        frame = shot.frame([between_guards(plane, at_end=at_end) for plane in shot.planes])
        for got, expected in zip(results(frame), want, strict=True):
            assert_same(got, expected)


@pytest.mark.parametrize("at_end", [False, True])
def test_logits_and_tables(tier, at_end):
    logits, indices = sample(3, 4, 5), np.arange(-7, 7, dtype=np.int32).repeat(5)
    options = {"size": (9, 33), "layout": "chw", "mode": "cubic"}
    assert_same(lw.resize_argmax(between_guards(logits, at_end=at_end), **options), lw.resize_argmax(logits, **options))
    for width in 1, 3, 5, 12, 33:
        table = sample(7, width, dtype=np.uint8)
        out = between_guards(np.zeros((len(indices), width), np.uint8), at_end=at_end)
        lw.lookup(between_guards(indices, at_end=at_end), between_guards(table, at_end=at_end), out=out)
        assert_same(out, table[indices])
