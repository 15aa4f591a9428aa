"""Random pooling windows."""

import numpy as np

from lanewise import _reference as ref

from .forms import compact

POOLINGS = ("max_pool", "avg_pool", "adaptive_max_pool", "adaptive_avg_pool")
# Kernel, stride and padding.
HOT = ((2, 2, 0), (2, 2, 0), (3, 2, 1), (3, 2, 0), (3, 1, 1), (3, 1, 0), (2, 1, 0), (5, 1, 2), (5, 2, 2), (3, 3, 0))


def _draw_axis(dice, length, wide):
    kernel = dice.pick(9, 13, 32, 33, 40, 70) if wide else dice.randint(1, 7)
    dilation = dice.pick(1, 1, 1, 2, 3)
    stride = dice.pick(1, 2, 3, 4, kernel, kernel + 1) * (5 if wide and length > 300 else 1)
    padding = [dice.pick(0, kernel // 2, dice.randrange(kernel)) for _ in range(2)]
    return kernel, stride, tuple(padding), dilation


def _draw_any(dice, lengths):
    kind = dice.pick("hot", "hot", "hot", "odd", "odd", "wide", "large", "global")
    if kind == "global":
        return {"kernel": compact(dice, lengths)}
    if kind == "large":
        kernel = [dice.randint((length + 3) // 4, length) for length in lengths]
        stride = [dice.randint((taps + 5) // 6, taps) for taps in kernel]
        window = {"kernel": kernel, "stride": stride, "padding": [dice.pick(0, taps // 2) for taps in kernel]}
        window["dilation"] = [dice.pick(1, 1, 1, 2) for _ in lengths]
    elif kind == "hot":
        window = dict(zip(("kernel", "stride", "padding"), dice.choice(HOT), strict=True))
    else:
        wide = dice.randrange(len(lengths)) if kind == "wide" else None
        axes = [_draw_axis(dice, length, axis == wide) for axis, length in enumerate(lengths)]
        kernel, stride, padding, dilation = zip(*axes, strict=True)
        window = {"kernel": compact(dice, kernel), "stride": compact(dice, stride), "dilation": compact(dice, dilation)}
        window["padding"] = padding if dice.chance(0.6) else compact(dice, [before for before, _ in padding])
    if dice.chance(0.2):
        window["padding"] = dice.pick("valid", "same", "same_lower")
    elif dice.chance(0.3):
        window["ceil_mode"] = True
    if dice.chance(0.1):
        del window["stride"]
    return window


def fits(lengths, window):
    try:
        ref.avg_pool(np.empty((0, *lengths)), layout="c" + "dhw"[-len(lengths) :], **window)
    except ValueError:
        return False
    return True


def draw_window(dice, lengths):
    """Keywords for `max_pool` or `avg_pool` that are valid for these spatial lengths."""
    while True:
        window = _draw_any(dice, lengths)
        if fits(lengths, window):
            return window


def draw_torch_window(dice, lengths, dilated):
    """The same within what PyTorch accepts, under the names that both use after `kernel`."""
    while True:
        kernel = [dice.randint(1, 5) for _ in lengths]
        window = {
            "kernel": kernel,
            "stride": [dice.randint(1, 4) for _ in lengths],
            "padding": [dice.randint(0, taps // 2) for taps in kernel],
            "ceil_mode": dice.chance(0.5),
        }
        if dilated:
            window["dilation"] = [dice.randint(1, 3) for _ in lengths]
        if fits(lengths, window) and all(taps <= length for taps, length in zip(kernel, lengths, strict=True)):
            return window


def draw_adaptive_size(dice, lengths):
    if dice.chance(0.35):
        return 1
    sizes = [dice.pick(1, 2, 7, n, max(n // 2, 1), dice.randint(1, n), dice.randint(1, n + 5)) for n in lengths]
    return compact(dice, sizes)


def draw_pooling(dice, name, lengths, for_torch=False):
    """Keywords for any of `POOLINGS`."""
    if name.startswith("adaptive"):
        return {"size": draw_adaptive_size(dice, lengths)}
    window = draw_torch_window(dice, lengths, name == "max_pool") if for_torch else draw_window(dice, lengths)
    return {**window, "include_padding": True} if name == "avg_pool" and dice.chance(0.5) else window
