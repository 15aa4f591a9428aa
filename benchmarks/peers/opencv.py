"""OpenCV: into `dst`, a picture or a plane at a time, with NumPy for what it lacks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from .. import cases
from ..cases import Case
from ..tensors import Array, Tensor
from . import Form

VERSION = cv2.__version__
MAX_CHANNELS = 128  # beyond it, an array is no longer taken as a picture
FILTERS = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC, "area": cv2.INTER_AREA}

cv2.setNumThreads(1)


def _pictures(tensor: Tensor, array: Array) -> list[Array]:
    return list(array if tensor.order == "last" else array.reshape(-1, *tensor.size))


def _each(case: Case, x: Array, out: Array, function: Callable[..., object], **options: Any) -> Callable[[], object]:
    pairs = zip(_pictures(case.src, x), _pictures(case.result, out), strict=True)
    calls = [partial(function, src, dst=dst, **options) for src, dst in pairs]
    return lambda: [call() for call in calls]


def _normalise(case: cases.Normalise, x: Array, out: Array) -> Iterator[Form]:
    small = np.empty((*case.size, case.src.channels), np.uint8)
    planes = list(np.empty((case.src.channels, *case.size), np.uint8))
    affine = [(1 / 255 / std, -mean / std) for mean, std in zip(case.mean, case.std, strict=True)]
    depth = cv2.CV_32F if case.dtype == "float32" else cv2.CV_16F

    def with_numpy(plane: Array, scale: float, shift: float, dst: Array) -> None:
        np.add(np.multiply(plane, np.float32(scale), out=dst), shift, out=dst)

    def with_opencv(plane: Array, scale: float, shift: float, dst: Array) -> None:
        cv2.addWeighted(plane, scale, plane, 0, shift, dst, depth)

    def run(convert: Callable[[Array, float, float, Array], None]) -> None:
        for frame, result in zip(x, out, strict=True):
            cv2.split(cv2.resize(frame, case.size[::-1], small, interpolation=FILTERS[case.mode]), planes)
            for plane, (scale, shift), dst in zip(planes, affine, result, strict=True):
                convert(plane, scale, shift, dst)

    yield Form("resize, split, NumPy", partial(run, with_numpy))
    yield Form("resize, split, addWeighted", partial(run, with_opencv))


def _spatial(case: cases.Pool | cases.Resize, inputs: Sequence[Array], out: Array) -> Iterator[Form]:
    each = partial(_each, case, inputs[0], out)
    resize = partial(each, cv2.resize, dsize=case.result.size[::-1])
    match case:
        case cases.Resize(antialias=True):
            return
        case cases.Normalise():
            yield from _normalise(case, inputs[0], out)
        case cases.Merge():
            enlarge, zeros = resize(interpolation=FILTERS[case.mode]), np.zeros(out.shape[2:], out.dtype)
            yield Form("resize, NumPy", lambda: (enlarge(), np.maximum(np.add(out, inputs[1], out), zeros, out=out)))
        case cases.Resize():
            yield Form("resize", resize(interpolation=FILTERS[case.mode]))
        case cases.Pool(op="max") if case.result.size == case.src.size:
            yield Form("dilate", each(cv2.dilate, kernel=np.ones(case.kernel, np.uint8)))
        case cases.Pool(op="average") if case.src.size == tuple(np.multiply(case.result.size, case.kernel)):
            yield Form("resize by area", resize(interpolation=cv2.INTER_AREA))


def forms(case: Case, inputs: Sequence[Array], out: Array) -> Iterator[Form]:
    a, b, y = (array.reshape(1, -1) for array in (inputs[0], inputs[-1], out))
    match case:
        case cases.Pool() | cases.Resize():
            if len(case.src.size) == 2 and (case.src.order == "planar" or case.src.channels <= MAX_CHANNELS):
                yield from _spatial(case, inputs, out)
        case cases.Binary(per_channel=False):
            function = getattr(cv2, {"sub": "subtract", "mul": "multiply"}.get(case.op, case.op))
            yield Form(case.op, partial(function, a, b, y))
        case cases.ScaledAdd():
            blend = partial(cv2.addWeighted, a, case.scales[0], b, case.scales[1], 0, y)
            zeros = np.zeros_like(y)
            yield Form("addWeighted", blend if case.src.dtype == "uint8" else lambda: cv2.max(blend(), zeros, y))
        case cases.WeightedSum():
            steps = [partial(cv2.addWeighted, a, case.scales[0], b, case.scales[-1], 0, y)]
            for term, scale in zip(inputs[1:-1], case.scales[1:-1], strict=True):
                steps.append(partial(cv2.scaleAdd, term.reshape(1, -1), scale, y, y))
            yield Form("addWeighted, scaleAdd", lambda: [step() for step in steps])
        case cases.Reorder():
            shape = (case.src.channels, -1) if case.order == "last" else (-1, case.src.channels)
            pairs = [(s.reshape(shape), d.reshape(shape[::-1])) for s, d in zip(inputs[0], out, strict=True)]
            yield Form("transpose", lambda: [cv2.transpose(src, dst) for src, dst in pairs])
