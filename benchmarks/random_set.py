"""Cases drawn at random from the kinds of the standard set, so that kinds get tuned and not shapes."""

import math
from dataclasses import replace
from itertools import cycle, islice
from random import Random

from . import cases
from .cases import GROUPS, Case
from .tensors import Order, Shape, Tensor

CHANNELS = (1, 3, 4, 24, 72, 116, 32, 96, 160, 512)
SIDES = (7, 13, 14, 17, 19, 28, 33, 38, 52, 56, 65, 75, 104, 112, 149, 224, 299, 416, 513)
FRAMES: tuple[Shape, ...] = ((375, 500), (427, 640), (480, 854), (601, 799), (720, 1280), (1080, 1920))
MODEL_INPUTS: tuple[Shape, ...] = ((224, 224), (299, 299), (256, 341), (384, 640), (416, 416), (513, 513))
WINDOWS = ((2, 2, 0), (3, 2, 1), (3, 2, 0), (3, 1, 1), (5, 1, 2), (4, 4, 0), (9, 1, 4))  # kernel, stride, padding
FLOATS = ("float32", "float32", "float16")
ANY_TYPE = (*FLOATS, "uint8", "int8")
ORDERS: tuple[Order, ...] = ("last", "last", "planar")
RANKS = (1, 2, 2, 2, 2, 2, 3)
SIZES = range(200_000, 16_000_000)  # bytes read and written, as in the standard set


def _features(rng: Random, dtypes: tuple[str, ...], rank: int = 2) -> Tensor:
    side = rng.choice(SIDES)
    plane = (side, rng.choice((side, side, side * 4 // 3)))
    size = ((rng.randint(200, 16_000),), plane, (rng.choice((9, 12, 16)), *plane))[rank - 1]
    return Tensor(size, rng.choice(CHANNELS), rng.choice(dtypes), rng.choice(ORDERS), rng.choice((1, 1, 1, 2, 4, 8)))


def _frame(rng: Random) -> Tensor:
    return Tensor(rng.choice(FRAMES), rng.choice((1, 3, 3, 4)), "uint8")


def _scaled(src: Tensor, factor: float) -> Shape:
    return tuple(math.ceil(n * factor) for n in src.size)


def _pool(rng: Random) -> Case:
    src, op = _features(rng, ANY_TYPE, rng.choice(RANKS)), rng.choice(("max", "average"))
    if rng.random() < 0.2:
        return cases.global_pool(src, op)
    return cases.pool(src, op, *rng.choice([window for window in WINDOWS if window[0] <= min(src.size)]))


def _resize(rng: Random) -> Case:
    if rng.random() < 0.4:
        frame, size = _frame(rng), rng.choice(MODEL_INPUTS + FRAMES)
        size = _scaled(frame, 0.5) if size == frame.size else size
        mode = rng.choice(("linear", "linear", "cubic"))
        return cases.Resize(frame, size, mode, mode == "linear" and size < frame.size and rng.random() < 0.5)
    src = _features(rng, (*FLOATS, "int8"), rng.choice(RANKS))
    if rng.random() < 0.3:  # whole factors only: elsewhere the libraries break ties differently
        return cases.Resize(src, _scaled(src, rng.choice((2, 2, 3, 4))), "nearest")
    return cases.Resize(src, _scaled(src, rng.choice((0.5, 0.7, 1.5, 2, 2, 4))))


def _element(rng: Random) -> Case:
    floats, any_type = _features(rng, FLOATS), _features(rng, ANY_TYPE)
    kinds = (
        cases.Binary(any_type, rng.choice(("add", "sub", "max"))),
        cases.Binary(floats, rng.choice(("add", "mul")), per_channel=True),
        cases.WeightedSum(floats, rng.randint(2, 6)),
        cases.Reorder(
            replace(any_type, channels=rng.choice(CHANNELS[1:])), "planar" if any_type.order == "last" else "last"
        ),
        cases.Quantise(replace(floats, dtype="float32")),
        cases.Activation(floats, rng.choice(("gelu", "silu", "sigmoid", "tanh"))),
    )
    return rng.choice(kinds)


def _fused(rng: Random) -> Case:
    top = _features(rng, FLOATS)
    camera = cases.Normalise(_frame(rng), rng.choice(MODEL_INPUTS), dtype=rng.choice(FLOATS))
    merge = cases.Merge(top, _scaled(top, 2), rng.choice(("nearest", "linear")))
    return rng.choice((camera, camera, merge, merge, cases.ScaledAdd(_features(rng, ("int8", "uint8")))))


def random_set(seed: int, count: int) -> list[Case]:
    """`count` cases, with the groups in about the standard set's proportions."""
    rng, drawn = Random(seed), list[Case]()
    for draw in islice(cycle((_pool, _resize, _element, _fused, _pool, _resize, _element, _pool, _fused)), count):
        case = draw(rng)
        while case.nbytes not in SIZES or case in drawn:
            case = draw(rng)
        drawn.append(case)
    return sorted(drawn, key=lambda case: GROUPS.index(case.group))
