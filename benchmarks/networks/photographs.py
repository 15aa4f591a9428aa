"""Real pictures and pages of text as a network's input, made without lanewise."""

import random

import numpy as np

from ..tensors import Array

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)

PAGE_SIZES = ((480, 640), (600, 800), (900, 700), (350, 1000), (1100, 850), (750, 750))
_WORDS = [
    "vector",
    "kernel",
    "board",
    "camera",
    "frame",
    "tensor",
    "layer",
    "weights",
    "profile",
    "2048",
    "Invoice",
    "TOTAL",
    "price",
    "sample",
    "north",
    "17.50",
]


def page(size: tuple[int, int], seed: int = 0) -> Array:
    """Lines of different lengths, in Pillow's own font, as hwc bytes."""
    from PIL import Image, ImageDraw, ImageFont

    dice, picture = random.Random(seed), Image.new("RGB", size[::-1], "white")
    for top in range(20, size[0] - 50, 64):
        text = " ".join(dice.choices(_WORDS, k=dice.randint(1, max(size[1] // 130, 1))))
        ImageDraw.Draw(picture).text((20, top), text, "black", ImageFont.load_default(dice.randint(22, 30)))
    return np.array(picture)


def photograph(name: str, size: tuple[int, int]) -> Array:
    """One of scikit-image's or "text", as a batch of one in float32 nchw, cropped and normalised as for ImageNet."""
    import skimage.data
    from PIL import Image, ImageOps

    source = page((max(size[0], 72), size[1])) if name == "text" else getattr(skimage.data, name)()
    picture = ImageOps.fit(Image.fromarray(source).convert("RGB"), size[::-1])
    pixels = (np.array(picture, np.float32) / 255 - MEAN) / STD
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None])
