"""Classify a photograph with an ImageNet model from an ONNX file. lanewise does the preprocessing and the whole model.

Given a .npy file of RGB bytes, it needs only NumPy and cffi. Other photographs are opened by Pillow.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import lanewise as lw
from lanewise import ops

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def read(path):
    if path is None:
        import skimage.data

        return skimage.data.coffee()
    if path.suffix == ".npy":
        return np.load(path)
    from PIL import Image, ImageOps

    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))


def preprocess(photograph, side):
    """The central square, resized and normalised in one pass."""
    normalise = [ops.div(255), ops.sub(MEAN, axis="c"), ops.div(STD, axis="c")]
    sampling = {"mode": "bicubic", "antialias": True, "fit": "crop"}
    return lw.resize(photograph, side, layout="hwc", out_layout="nchw", **sampling, post_ops=normalise, dtype="float32")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", type=Path, help="an ONNX file that takes float32 nchw, and gives a score for each class"
    )
    parser.add_argument("photograph", type=Path, nargs="?", help="by default, a cup of espresso: ImageNet's class 967")
    parser.add_argument("--side", type=int, default=224, help="of the model's input")
    arguments = parser.parse_args()

    x = preprocess(read(arguments.photograph), arguments.side)
    start = time.perf_counter()
    model = lw.onnx.load(arguments.model)
    scores = model(x).ravel()
    seconds = time.perf_counter() - start

    odds = np.exp(scores - scores.max())
    for index in np.argsort(-scores)[:5]:
        print(f"class {index}: {odds[index] / odds.sum():.1%}")
    print(f"{len(model.partitions)} partitions on {lw.cpu().isa}; loading and the first run took {seconds:.2f} s")


if __name__ == "__main__":
    main()
