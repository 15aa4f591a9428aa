"""A camera's frame becomes a model's input in one pass, and is then pooled. Saves a picture of the three stages."""

import argparse
import timeit

import numpy as np
import skimage.data
from PIL import Image, ImageOps

import lanewise as lw
from lanewise import ops

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def run_and_report(name, plan, source):
    result = plan(source)
    seconds = min(timeit.repeat(lambda: plan(source, out=result), number=1, repeat=50))
    print(f"{name}: {source.dtype}{list(source.shape)} -> {result.dtype}{list(result.shape)}")
    print(f"  {plan.implementation}, {seconds * 1e3:.3f} ms")
    return result


def as_pixels(tensor):
    """Undoes the normalisation."""
    to_levels = ops.linear(255 * STD, 255 * MEAN, axis="c")
    return lw.reorder(tensor, layout="nchw", out_layout="hwc", post_ops=[to_levels], dtype=np.uint8)


def save_side_by_side(pictures, path):
    sheet = Image.new("RGB", (sum(p.shape[1] + 16 for p in pictures) + 16, 640 + 32), "white")
    left = 16
    for picture in pictures:
        sheet.paste(Image.fromarray(picture), (left, (sheet.height - len(picture)) // 2))
        left += picture.shape[1] + 16
    sheet.save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", nargs="?", help="an image file; by default, scikit-image's cup of coffee")
    parser.add_argument("--save", default="camera.png", help="where the picture goes (default: %(default)s)")
    arguments = parser.parse_args()
    photograph = skimage.data.coffee()
    if arguments.photograph:
        try:
            photograph = np.asarray(ImageOps.exif_transpose(Image.open(arguments.photograph)).convert("RGB"))
        except OSError as error:
            parser.error(str(error))
    frame = photograph[..., ::-1].copy()  # BGR, as a camera or OpenCV delivers it

    # BGR to RGB, letterbox, normalise, HWC to NCHW and uint8 to float16: one kernel, and no temporary.
    rgb = frame[..., ::-1]
    normalise = [ops.div(255), ops.sub(MEAN, axis="c"), ops.div(STD, axis="c")]
    letterbox = {"layout": "hwc", "out_layout": "nchw", "fit": "pad", "fill": 114}
    preprocess = lw.plan(lw.resize, rgb, (640, 640), **letterbox, post_ops=normalise, dtype=np.float16)
    print(f"{lw.cpu().arch}, tier {lw.cpu().isa}, up to {lw.get_num_threads()} threads")
    tensor = run_and_report("camera path", preprocess, rgb)
    pooled = run_and_report("max_pool", lw.plan(lw.max_pool, tensor, 3, stride=2, padding=1, layout="nchw"), tensor)

    preview = lw.resize(photograph, scale=min(1, 640 / max(photograph.shape)), layout="hwc", antialias=True)
    save_side_by_side([preview, as_pixels(tensor), as_pixels(pooled)], arguments.save)
    print(f"Saved the frame, the model's input and the pooled result as {arguments.save}")


if __name__ == "__main__":
    main()
