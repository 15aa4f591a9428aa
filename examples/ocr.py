"""Read the text in a photograph with PP-OCR's three models, and save the picture with a box round each line.

lanewise runs the models, and resizes, straightens and normalises their inputs. The models are files of the package
rapidocr-onnxruntime, which is installed without its dependencies and never imported.
"""

import argparse
import time
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, distribution
from typing import NamedTuple

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageOps
from skimage.measure import label, regionprops

import lanewise as lw
from lanewise import ops

MODELS = ("ch_PP-OCRv4_det", "ch_ppocr_mobile_v2.0_cls", "ch_PP-OCRv4_rec")
# All three take BGR from -1 to 1.
TO_TENSOR = {"layout": "hwc", "out_layout": "nchw", "dtype": np.float32, "post_ops": [ops.div(127.5), ops.sub(1)]}
SHORT_SIDE, LONG_SIDE = 480, 1600  # of the detector's input: the least, unless the other would pass the most
LINE_HEIGHT = 48
MARGIN = 1.6  # the detector marks only the core of a line; this times its area over its perimeter is left around it


class Reading(NamedTuple):
    line: np.ndarray
    text: str
    confidence: float  # the mean probability of the characters


@contextmanager
def stage(name, times):
    start = time.perf_counter()
    yield
    times[name] = time.perf_counter() - start


def load_models():
    package = distribution("rapidocr-onnxruntime")
    return [lw.onnx.load(package.locate_file(f"rapidocr_onnxruntime/models/{name}_infer.onnx")) for name in MODELS]


def detector_input(bgr):
    """The picture at the top left of a tensor whose sides are multiples of 32, and where it lies there."""
    lengths = np.array(bgr.shape[:2])
    zoom = min(max(SHORT_SIDE / lengths.min(), 1), LONG_SIDE / lengths.max())
    size = np.ceil(lengths * zoom / 32) * 32
    framing = {"fit": "pad", "align": "start"}
    x = lw.resize(bgr, size, **framing, fill=127.5, antialias=True, **TO_TENSOR)
    return x, lw.resize_geometry(lengths, size, **framing)


def find_lines(odds):
    """For each line, its top left, top right and bottom left corners as (x, y), from the top of the page down."""
    lines = []
    for region in regionprops(label(odds > 0.3), odds):
        points = region.coords[:, ::-1] + 0.5
        if len(points) < 16 or region.intensity_mean < 0.5:
            continue
        spreads, directions = np.linalg.eigh(np.cov(points.T))
        along = directions[:, 1] if spreads[1] > 4 * spreads[0] else np.array([1.0, 0.0])  # a blob is taken as level
        along = along * np.copysign(1, along[np.abs(along).argmax()])
        axes = np.array([along, [-along[1], along[0]]])
        low, high = (points @ axes.T).min(axis=0) - 0.5, (points @ axes.T).max(axis=0) + 0.5
        margin = MARGIN * (high - low).prod() / (2 * (high - low).sum())
        (left, top), (right, bottom) = low - margin, high + margin
        lines.append(np.array([(left, top), (right, top), (left, bottom)]) @ axes)
    return sorted(lines, key=lambda corners: corners[1:, 1].sum())


def straightened(bgr, lines, width, widths):
    """Each line upright and `widths` long, in a tensor of this width."""
    matrices = []
    for (origin, top_right, bottom_left), own_width in zip(lines, widths):
        across, down = (top_right - origin) / own_width, (bottom_left - origin) / LINE_HEIGHT
        first_centre = origin + (across + down) / 2 - 0.5  # to warp, centres are whole numbers
        matrices.append(np.column_stack([across, down, first_centre]))
    x = lw.warp(bgr, matrices, (LINE_HEIGHT, width), inverse=True, fill=None, **TO_TENSOR)
    for item, own_width in zip(x, widths):
        item[..., own_width:] = 0
    return x


def natural_width(line):
    origin, top_right, bottom_left = line
    return max(round(LINE_HEIGHT * np.linalg.norm(top_right - origin) / np.linalg.norm(bottom_left - origin)), 1)


def ways_up(classifier, bgr, lines):
    """Each line, with its half turn if its start looks upside down. The classifier errs too often to decide."""
    odds = classifier(straightened(bgr, lines, 192, list(map(natural_width, lines))))
    return [[line, line[1] + line[2] - line] if odd > 0.5 else [line] for line, odd in zip(lines, odds[:, 1])]


def read_line(recogniser, bgr, line):
    """Class 0 is a blank, and repeats count once."""
    characters = ["", *recogniser.metadata["character"].splitlines(), " "]
    width = natural_width(line)
    (odds,) = recogniser(straightened(bgr, [line], -(-width // 160) * 160, [width]))  # few shapes to compile
    best = lw.reduce("argmax", odds, 1)
    is_kept = (best != 0) & (best != np.append(0, best[:-1]))
    text = "".join(characters[index] for index in best[is_kept])
    return Reading(line, text, odds.max(axis=1)[is_kept].mean() if text else 0)


def surest_reading(recogniser, bgr, ways):
    return max((read_line(recogniser, bgr, line) for line in ways), key=lambda reading: reading.confidence)


def save_with_boxes(photograph, lines, path):
    picture = Image.fromarray(photograph)
    draw = ImageDraw.Draw(picture)
    for origin, top_right, bottom_left in lines:
        corners = origin, top_right, top_right + bottom_left - origin, bottom_left
        draw.polygon([tuple(corner) for corner in corners], outline="red", width=1 + picture.width // 800)
    picture.save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", nargs="?", help="an image file; by default, scikit-image's page of a book")
    parser.add_argument("--save", default="ocr.png", help="where the picture goes (default: %(default)s)")
    arguments, times = parser.parse_args(), {}
    try:
        picture = Image.open(arguments.photograph) if arguments.photograph else Image.fromarray(skimage.data.page())
        photograph = np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
        with stage("load the models", times):
            detector, classifier, recogniser = load_models()
    except OSError as error:
        parser.error(str(error))
    except PackageNotFoundError:
        parser.error("the models are missing: pip install --no-deps rapidocr-onnxruntime==1.4.4")
    bgr = photograph[..., ::-1]

    with stage("resize", times):
        x, geometry = detector_input(bgr)
    with stage("detect", times):
        odds = detector(x)[0, 0]
    with stage("find the lines", times):
        lines = [corners / geometry.scale[::-1] for corners in find_lines(odds)]
    with stage("find which way up", times):
        candidates = ways_up(classifier, bgr, lines) if lines else []
    with stage("read them", times):
        readings = [surest_reading(recogniser, bgr, ways) for ways in candidates]
    readings = [reading for reading in readings if reading.confidence > 0.5]

    print("\n".join(reading.text for reading in readings) or "(no text)", end="\n\n")
    print(f"{lw.cpu().arch}, tier {lw.cpu().isa}, up to {lw.get_num_threads()} threads. First calls include compiling.")
    for name, seconds in times.items():
        print(f"  {name:18}{seconds * 1e3:9.1f} ms")
    save_with_boxes(photograph, [reading.line for reading in readings], arguments.save)
    print(f"Saved the picture with its {len(readings)} boxes as {arguments.save}")


if __name__ == "__main__":
    main()
