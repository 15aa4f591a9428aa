"""Shapes and layouts, at the sizes where kernels change their ways."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lanewise import _reference as ref

ORDERS = ("channels_last", "planar", "blocked", "any")
CHANNELS = (1, 1, 2, 3, 3, 4, 5, 8, 16, 19, 24, 67, 130)
SHORT = (1, 2, 3, 4, 5, 6, 7)
AROUND_VECTORS = tuple(length + offset for length in (8, 16, 32, 48, 64, 128, 256) for offset in (-1, 0, 1, 2))
BEYOND_TILES = (1000, 1024, 1025, 2049, 4096, 4100, 9001)


@dataclass(frozen=True)
class Form:
    """A tensor's layout and logical extent. `spatial` is in d, h, w order."""

    layout: str
    batch: int
    channels: int
    spatial: tuple

    @property
    def blocked(self):
        return any(character.isdigit() for character in self.layout)

    @property
    def shape(self):
        return self.live.shape

    @property
    def live(self):
        """False in a blocked layout's padding."""
        return ref.from_planes(np.ones((self.batch, self.channels, *self.spatial), bool), self.layout)

    @property
    def keywords(self):
        return {"layout": self.layout, "channels": self.channels} if self.blocked else {"layout": self.layout}

    def resized(self, shape):
        """The form of a result of this shape, in the same layout."""
        return replace(self, spatial=ref.layouts.spatial_shape(shape, self.layout))


def draw_layout(dice, order, rank, batch, channels):
    spatial = "dhw"[-rank:]
    if order == "blocked":
        return f"nC{spatial}{dice.pick(8, 16)}c"
    n = "" if batch == 1 and dice.chance(0.5) else "n"
    c = "" if channels == 1 and dice.chance(0.5) else "c"
    layout = n + c + spatial if order == "planar" else n + spatial + c
    if order == "any":
        layout = "".join(dice.sample(layout, len(layout)))
    return layout.upper() if dice.chance(0.1) else layout


def draw_lengths(dice, rank, room):
    """A shape of about `room` elements at most, whose last axis has first claim on them."""
    fitting = [[n for n in kind if n <= max(room, 9)] for kind in (SHORT, AROUND_VECTORS, AROUND_VECTORS, BEYOND_TILES)]
    lengths = [dice.choice(dice.choice([kind for kind in fitting if kind]))]
    while len(lengths) < rank:
        most = max(room // math.prod(lengths), 2)
        lengths.insert(0, dice.randint(1, min(most, dice.pick(5, 12, 40, 300))))
    return tuple(lengths[len(lengths) - rank :])


def draw_form(dice, order=None, rank=None, share=1):
    """A form that takes 1 / `share` of the budget at most."""
    rank = rank or dice.pick(1, 2, 2, 2, 2, 3)
    batch, channels = dice.pick(1, 1, 1, 2, 3), dice.choice(CHANNELS)
    spatial = draw_lengths(dice, rank, dice.budget // (share * batch * channels * rank))
    return Form(draw_layout(dice, order or dice.choice(ORDERS), rank, batch, channels), batch, channels, spatial)


def relaid(dice, form, order=None):
    """The same tensor in another layout."""
    layout = draw_layout(dice, order or dice.choice(ORDERS), len(form.spatial), form.batch, form.channels)
    return replace(form, layout=layout)


def draw_shape(dice):
    return draw_lengths(dice, dice.randint(1, 5), dice.budget)


def broadcastable(dice, shape):
    """A shape that broadcasts to this one."""
    return tuple(length if dice.chance(0.5) else 1 for length in shape[dice.randint(0, len(shape)) // 2 :])


def compact(dice, items):
    """A per-axis argument as a user might write it."""
    if len(set(items)) == 1 and dice.chance(0.6):
        return items[0]
    return dice.pick(tuple, list)(items)
