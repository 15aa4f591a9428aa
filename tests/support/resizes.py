"""Random resize options, and the error that a resize may have."""

import math

import numpy as np

from .bounds import LEAST, ROUNDOFF
from .forms import compact

MODES = ("nearest", "linear", "cubic", "area", "lanczos")
COORDINATES = ("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric")
COORDINATES += ("tf_half_pixel_for_nn",)
ROUNDINGS = ("round_prefer_ceil", "round_prefer_floor", "floor", "ceil")


def draw_sampling(dice, mode):
    options = {"mode": mode}
    if mode == "area" or dice.chance(0.4):
        return options
    options["coordinates"] = dice.choice(COORDINATES)
    if mode == "nearest":
        return {**options, "rounding": dice.choice(ROUNDINGS)}
    options.update(antialias=dice.chance(0.4), exclude_outside=dice.chance(0.4))
    if mode == "cubic":
        options["cubic_a"] = dice.pick(-0.75, -0.5, -1.0)
    if mode == "lanczos":
        options["lanczos_a"] = dice.pick(2, 3, 4)
    return options


def _draw_sizes(dice, lengths):
    factor = dice.pick(2, 2, 4 if len(lengths) < 3 else 2, 1 / 2, 1 / 3, 1 / 4, 1 / 11, None, None, None, None)
    if factor:
        return [math.ceil(length * factor) for length in lengths]
    return [dice.pick(n, dice.randint(1, n), dice.randint(1, n), dice.randint(n, 2 * n + 3)) for n in lengths]


def _draw_box(dice, length):
    start, stop = sorted(dice.sample(range(4 * length + 1), 2))
    return (start / 4, stop / 4) if stop - start > 4 else (0, length)


def _has_a_tie(lengths, sizes):
    """Whether a letterboxed picture's length falls halfway between two integers."""
    return any(
        2 * n * size % (2 * length) == length for n in lengths for length, size in zip(lengths, sizes, strict=True)
    )


def draw_resize(dice, lengths, mode):
    """Keywords for `resize`. Scales and boxes are binary fractions, so that a tie is one in any arithmetic."""
    options = draw_sampling(dice, mode)
    kind = dice.pick("size", "size", "size", "size", "scale", "scale", "roi", "pad", "crop")
    if kind == "scale":
        scales = [dice.choice([s for s in (0.125, 0.5, 0.625, 0.75, 1, 1.25, 2, 2.5) if s * n >= 1]) for n in lengths]
        return {"scale": compact(dice, scales), **options}
    sizes = _draw_sizes(dice, lengths)
    if kind != "size":
        options.pop("coordinates", None)
    if kind == "roi":
        options["roi"] = tuple(_draw_box(dice, length) for length in lengths)
    if kind == "crop" or (kind == "pad" and not _has_a_tie(lengths, sizes)):
        options |= {"fit": kind, "align": dice.pick("center", "center", "start")}
    if kind == "crop" and dice.chance(0.5):
        options["crop_fraction"] = dice.pick(0.875, 0.9, 1, 0.5)
    return {"size": compact(dice, sizes), **options}


def filter_error(magnitude, options, lengths, sizes):
    """The error of filtering, in float32, values no greater than `magnitude`: a few roundings a pass."""
    if options["mode"] == "nearest":
        return 0.0
    spans = options.get("antialias") or options["mode"] == "area"
    taps = {"linear": 2, "area": 2, "cubic": 4, "lanczos": 8}[options["mode"]]
    ratios = [max(length / size, 1) if spans else 1 for length, size in zip(lengths, sizes, strict=True)]
    return sum(2 + min(taps * ratio, 32) for ratio in ratios) * (ROUNDOFF * magnitude + LEAST)


def largest(array):
    return np.abs(array.astype(np.float64)).max()
