"""Each job, by lanewise and by every form that its peer has for it. Boxes, matrices and sizes change at every call."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import cv2
import numpy as np
import skimage.data
import torch
from PIL import Image

import lanewise as lw
from lanewise import ops

from ..networks.definitions import beside_torchvision
from ..tensors import Array

Size = tuple[int, int]
Run = Callable[[], Any]

HD, FULL_HD, UHD = (720, 1280), (1080, 1920), (2160, 3840)
MEAN, STD = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
TO_TENSOR: dict[str, Any] = {"layout": "hwc", "out_layout": "nchw", "dtype": np.float32, "post_ops": [ops.div(255)]}
_DRAWS = 1000  # of boxes or matrices; more than the cache of compiled calls holds


class Contest(NamedTuple):
    ours: Run
    peers: dict[str, Run]
    tolerance: float = 0
    share_that_may_differ: float = 0
    turn: float = 0.02  # seconds; long enough to average over the draws


class Job(NamedTuple):
    name: str
    make: Callable[[], Contest]
    target: float | None = None


def _photograph(size: Size) -> Array:
    """Paler than life, so that no colour is clamped and the order of converting and resampling does not matter."""
    cv2.setNumThreads(1)
    return np.asarray(cv2.resize(skimage.data.coffee(), size[::-1], interpolation=cv2.INTER_CUBIC) // 2 + 64)


def _in_turn(function: Callable[[Any], Any], inputs: Sequence[Any]) -> Run:
    return partial(next, map(function, cycle(inputs)))


def _buffer(format_: str, size: Size) -> Array:
    if format_ == "yuyv":
        return np.asarray(cv2.cvtColor(_photograph(size), cv2.COLOR_RGB2YUV_YUYV))
    planar = cv2.cvtColor(_photograph(size), cv2.COLOR_RGB2YUV_I420)
    if format_ == "nv12":
        planar[size[0] :] = planar[size[0] :].reshape(2, -1).T.reshape(-1, size[1]).copy()
    return np.asarray(planar)


def letterbox(format_: str, size: Size, side: int) -> Contest:
    buffer, code = _buffer(format_, size), getattr(cv2, f"COLOR_YUV2RGB_{format_.upper()}")
    height = round(size[0] * side / size[1])
    top = (side - height) // 2

    def by_opencv() -> Any:
        small = cv2.resize(cv2.cvtColor(buffer, code), (side, height))
        padded = cv2.copyMakeBorder(small, top, side - height - top, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
        return cv2.dnn.blobFromImages([padded], 1 / 255)

    def ours() -> Any:
        return lw.resize(lw.yuv(buffer, format_, size), side, fit="pad", fill=114, **TO_TENSOR)

    return Contest(ours, {"cvtColor, resize, copyMakeBorder, blobFromImages": by_opencv}, tolerance=2 / 255)


def full_size(format_: str, size: Size) -> Contest:
    buffer, code = _buffer(format_, size), getattr(cv2, f"COLOR_YUV2BGR_{format_.upper()}")
    peers = {"cvtColor": partial(cv2.cvtColor, buffer, code)}
    return Contest(lambda: np.asarray(lw.yuv(buffer, format_, size, order="bgr")), dict(peers), tolerance=1)


def crops(count: int, size: Size, sides: Size = (60, 400)) -> Contest:
    """Boxes are whole pixels, as OpenCV needs. Its filter stops at their edges, where the two differ."""
    image, random = _photograph(FULL_HD), np.random.default_rng(0)
    extents = random.integers(*sides, (_DRAWS, count, 2))
    corners = (random.random(extents.shape) * (FULL_HD[::-1] - extents)).astype(int)
    draws = np.concatenate([corners, corners + extents], axis=2)

    def parts(boxes: Array) -> list[Array]:
        return [image[y1:y2, x1:x2] for x1, y1, x2, y2 in boxes.tolist()]

    def resized_first(boxes: Array) -> Any:
        return cv2.dnn.blobFromImages([cv2.resize(part, size[::-1]) for part in parts(boxes)], 1 / 255)

    peers = {
        "resize, blobFromImages": _in_turn(resized_first, list(draws)),
        "blobFromImages": _in_turn(
            lambda boxes: cv2.dnn.blobFromImages(parts(boxes), 1 / 255, size[::-1]), list(draws)
        ),
    }
    ours = _in_turn(lambda boxes: lw.crop_resize(image, boxes, size, **TO_TENSOR), list(draws.astype(np.float32)))
    return Contest(ours, peers, tolerance=1.1 / 255, share_that_may_differ=0.02)


def warps(count: int, side: int, *, is_projective: bool = False) -> Contest:
    image, random = _photograph(FULL_HD), np.random.default_rng(0)

    def matrix() -> Array:
        centre = random.uniform((300, 300), (1620, 780))
        affine = cv2.getRotationMatrix2D(tuple(centre), random.uniform(-45, 45), side / random.uniform(100, 400))
        affine[:, 2] += side / 2 - centre
        tilt = np.array([[1, 0, 0], [0, 1, 0], [*random.uniform(-0.2, 0.2, 2) / side, 1]])
        return np.asarray(tilt @ np.vstack([affine, (0, 0, 1)]) if is_projective else affine)

    draws = [np.array([matrix() for _ in range(count)]) for _ in range(_DRAWS)]
    warp: Any = cv2.warpPerspective if is_projective else cv2.warpAffine

    def by_opencv(matrices: Array) -> Any:
        return cv2.dnn.blobFromImages([warp(image, each, (side, side)) for each in matrices], 1 / 255)

    ours = _in_turn(lambda matrices: lw.warp(image, matrices, side, **TO_TENSOR), draws)
    return Contest(ours, {f"{warp.__name__}, blobFromImages": _in_turn(by_opencv, draws)}, tolerance=2 / 255)


def labels(shape: tuple[int, int, int], size: Size) -> Contest:
    cv2.setNumThreads(1)
    logits = np.random.default_rng(0).standard_normal(shape, np.float32)
    groups = [logits[start : start + 128] for start in range(0, len(logits), 128)]  # the most that OpenCV takes

    def as_pixels() -> Any:
        resized = [cv2.resize(group.transpose(1, 2, 0), size[::-1]) for group in groups]
        return (np.dstack(resized) if len(groups) > 1 else resized[0]).argmax(axis=2)

    def as_planes() -> Any:
        return np.stack([cv2.resize(plane, size[::-1]) for plane in logits]).argmax(axis=0)

    peers = {"resize of pixels, argmax": as_pixels, "resize of planes, argmax": as_planes}
    return Contest(partial(lw.resize_argmax, logits, size, layout="chw"), peers, share_that_may_differ=1e-4)


def suppression(count: int, objects: int) -> Contest:
    """Boxes gather round so many objects, as a detector's do."""
    random, draws = np.random.default_rng(0), []
    for _ in range(20):
        things = np.hstack([random.uniform(0, 600, (objects, 2)), random.uniform(20, 120, (objects, 2))])
        rectangles = np.rint(things[random.integers(0, objects, count)] + random.normal(0, 3, (count, 4))).clip(1)
        boxes = np.hstack([rectangles[:, :2], rectangles[:, :2] + rectangles[:, 2:]]).astype(np.float32)
        draws.append((boxes, rectangles, random.uniform(0.1, 1, count).astype(np.float32)))
    ours = _in_turn(lambda draw: lw.nms(draw[0], draw[2], 0.4501), draws)
    return Contest(ours, {"NMSBoxes": _in_turn(lambda draw: cv2.dnn.NMSBoxes(draw[1], draw[2], 0, 0.4501), draws)})


def palette(size: Size) -> Contest:
    cv2.setNumThreads(1)
    random = np.random.default_rng(0)
    indices, colors = random.integers(0, 256, size, np.uint8), random.integers(0, 256, (256, 3), np.uint8)
    peers: dict[str, Run] = {"applyColorMap": partial(cv2.applyColorMap, indices, colors[:, None].copy())}
    return Contest(partial(lw.lookup, indices, colors), peers)


def evaluation(mode: str, sides: Size, *, as_pillow: bool = False) -> Contest:
    """Each form is given the images as it takes them best, unless all are given Pillow's."""
    v2, random = beside_torchvision("torchvision.transforms.v2"), np.random.default_rng(0)
    torch.set_num_threads(1)
    whole = _photograph((sides[1], sides[1]))
    count = 600 if sides[1] <= 700 else 60
    arrays = [whole[:height, :width].copy() for height, width in random.integers(*sides, (count, 2))]
    images = [Image.fromarray(array) for array in arrays]
    tensors = [torch.from_numpy(array).permute(2, 0, 1) for array in arrays]
    geometry = [v2.Resize(256, v2.InterpolationMode(mode), antialias=True), v2.CenterCrop(224)]
    normalise = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN.tolist(), STD.tolist())]
    peers = {"v2 on Pillow's images": _in_turn(v2.Compose([*geometry, v2.PILToTensor(), *normalise]), images)}
    if as_pillow:
        peers["v2 after PILToTensor"] = _in_turn(v2.Compose([v2.PILToTensor(), *geometry, *normalise]), images)
    else:
        peers["v2 on uint8 tensors"] = _in_turn(v2.Compose([*geometry, *normalise]), tensors)
    keywords = TO_TENSOR | {"post_ops": [ops.div(255), ops.sub(MEAN, axis="c"), ops.div(STD, axis="c")]}
    transform = partial(lw.resize, size=224, mode=mode, fit="crop", crop_fraction=0.875, like="pillow", **keywords)
    return Contest(
        _in_turn(transform, images if as_pillow else arrays), peers, tolerance=1.5 / 255 / STD.min(), turn=0.1
    )


LABELS_JOB = Job("19x128x256 logits to 1024x2048 labels", partial(labels, (19, 128, 256), (1024, 2048)), 5)
JOBS = (
    *(
        Job(f"1080p {name.upper()} to a 640 letterbox", partial(letterbox, name, FULL_HD, 640), 4)
        for name in ("nv12", "i420", "yuyv")
    ),
    Job("720p NV12 to a 640 letterbox", partial(letterbox, "nv12", HD, 640)),
    Job("480p YUYV to a 416 letterbox", partial(letterbox, "yuyv", (480, 640), 416)),
    Job("1200p I420 to a 512 letterbox", partial(letterbox, "i420", (1200, 1920), 512)),
    Job("2160p NV12 to a 640 letterbox", partial(letterbox, "nv12", UHD, 640)),
    Job("1080p NV12 to full-size BGR", partial(full_size, "nv12", FULL_HD), 1),
    Job("720p YUYV to full-size BGR", partial(full_size, "yuyv", HD)),
    Job("16 crops to 224", partial(crops, 16, (224, 224)), 2),
    Job("16 crops to 96", partial(crops, 16, (96, 96)), 1),
    Job("4 large crops to 128x64", partial(crops, 4, (128, 64), (400, 1000))),
    Job("8 affine warps to 128", partial(warps, 8, 128), 1.2),
    Job("2 perspective warps to 320", partial(warps, 2, 320, is_projective=True)),
    LABELS_JOB,
    Job("150x64x64 logits to 512x512 labels", partial(labels, (150, 64, 64), (512, 512))),
    Job("nms of 1,500 boxes on 30 objects", partial(suppression, 1500, 30), 1),
    Job("nms of 1,500 scattered boxes", partial(suppression, 1500, 1500), 1),
    Job("A palette on 1024x2048 labels", partial(palette, (1024, 2048)), 1),
    Job("Evaluation transform, sides 300 to 600", partial(evaluation, "bilinear", (300, 600)), 2),
    Job("Evaluation transform, bicubic", partial(evaluation, "bicubic", (300, 600)), 2),
    Job("Evaluation transform, from Pillow", partial(evaluation, "bilinear", (300, 600), as_pillow=True), 2),
    Job("Evaluation transform, sides 1000 to 2000", partial(evaluation, "bilinear", (1000, 2000))),
)
