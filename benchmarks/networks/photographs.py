"""Real pictures as a network's input, made without lanewise."""

import numpy as np

from ..tensors import Array

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def photograph(name: str, size: tuple[int, int]) -> Array:
    """One of scikit-image's, as a batch of one in float32 nchw: cropped to fit, and normalised as for ImageNet."""
    import skimage.data
    from PIL import Image, ImageOps

    picture = ImageOps.fit(Image.fromarray(getattr(skimage.data, name)()), size[::-1])
    pixels = (np.array(picture, np.float32) / 255 - MEAN) / STD
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None])
