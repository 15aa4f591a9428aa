"""From a camera's NV12 buffer through a detector of yours to boxes and crops, with no full-size RGB image.

The detector is an ONNX file that takes float32 nchw RGB from 0 to 1, and gives boxes as centre x, centre y, width and
height in its input's pixels: (1, 4 + classes, boxes) as YOLOv8 and later do, or (1, boxes, 5 + classes) as YOLOv5 does.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageDraw

import lanewise as lw
from lanewise import ops

CROP_SIDE = 128
MOST_BOXES = 100


def as_nv12(rgb):
    """Stands in for a camera: BT.601 in limited range."""
    matrix = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]], np.float32)
    planes = rgb.astype(np.float32) @ matrix.T / 255 + np.float32([16, 128, 128])
    luma, chroma = (
        lw.reorder(planes[..., 0], dtype=np.uint8),
        lw.avg_pool(planes[..., 1:], 2, layout="hwc", dtype=np.uint8),
    )
    return luma.tobytes() + chroma.tobytes()


def decode(output):
    """Boxes as x1, y1, x2, y2, with the score and the class of each."""
    if output.shape[1] < output.shape[2]:
        boxes, odds = output[0, :4].T, output[0, 4:].T
    else:
        boxes, odds = output[0, :, :4], output[0, :, 5:] * output[0, :, 4:5]
    centres, extents = boxes[:, :2], boxes[:, 2:]
    return (
        np.hstack([centres - extents / 2, centres + extents / 2]),
        lw.reduce("max", odds, 1),
        lw.reduce("argmax", odds, 1),
    )


def detect(model, frame, size, min_score):
    """The kept boxes in the frame's pixels, their scores and classes, and a crop of each."""
    letterbox = {"layout": "hwc", "out_layout": "nchw", "fit": "pad", "fill": 114, "post_ops": [ops.div(255)]}
    output = model(lw.resize(frame, size, **letterbox, dtype=model.inputs[0].dtype))
    boxes, scores, classes = decode(output[0] if isinstance(output, tuple | list) else output)
    keep = lw.nms(boxes, scores, 0.45, min_score=min_score, classes=classes, limit=MOST_BOXES)
    boxes = lw.resize_geometry(frame.shape[:2], size, fit="pad").source_boxes(boxes[keep])
    crops = lw.crop_resize(frame, boxes, CROP_SIDE, layout="hwc", fit="pad", fill=114, antialias=True)
    return boxes, scores[keep], classes[keep], crops


def save_sheet(frame, boxes, crops, path):
    """The frame with its boxes, above the crops."""
    height, width, _ = frame.shape
    columns = max(width // CROP_SIDE, 1)
    sheet = Image.new("RGB", (max(width, CROP_SIDE), height + -(-len(crops) // columns) * CROP_SIDE), "white")
    picture = Image.fromarray(np.asarray(frame))
    for index, (box, crop) in enumerate(zip(boxes, crops)):
        ImageDraw.Draw(picture).rectangle(
            [*np.minimum(box[:2], box[2:]), *np.maximum(box[:2], box[2:])], outline="red", width=2
        )
        sheet.paste(Image.fromarray(crop), (index % columns * CROP_SIDE, height + index // columns * CROP_SIDE))
    sheet.paste(picture)
    sheet.save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the detector's ONNX file")
    parser.add_argument(
        "frame", type=Path, nargs="?", help="a file of raw NV12; by default, a portrait of an astronaut"
    )
    parser.add_argument("--size", type=int, nargs=2, default=(1080, 1920), metavar=("H", "W"), help="of that frame")
    parser.add_argument("--pitch", type=int, help="the bytes from one of its rows to the next")
    parser.add_argument("--min-score", type=float, default=0.25, help="(default: %(default)s)")
    parser.add_argument("--save", default="detect.png", help="where the picture goes (default: %(default)s)")
    arguments = parser.parse_args()
    try:
        model = lw.onnx.load(arguments.model)
        if arguments.frame:
            frame = lw.yuv(arguments.frame.read_bytes(), "nv12", arguments.size, pitch=arguments.pitch)
        else:
            photograph = skimage.data.astronaut()
            frame = lw.yuv(as_nv12(photograph), "nv12", photograph.shape[:2])
    except (OSError, ValueError, NotImplementedError) as error:
        parser.error(str(error))
    size = [length if isinstance(length, int) else 640 for length in model.inputs[0].shape[2:]]

    detect(model, frame, size, arguments.min_score)  # the first call compiles
    start = time.perf_counter()
    boxes, scores, classes, crops = detect(model, frame, size, arguments.min_score)
    seconds = time.perf_counter() - start
    for box, score, class_ in zip(boxes, scores, classes):
        print(f"class {class_} at {np.rint(box).astype(int).tolist()}: {score:.0%}")
    print(f"{len(boxes)} boxes and crops {list(crops.shape)} in {seconds * 1e3:.1f} ms on {lw.cpu().isa}")
    save_sheet(frame, boxes, crops, arguments.save)
    print(f"Saved the frame with its boxes, and the crops, as {arguments.save}")


if __name__ == "__main__":
    main()
