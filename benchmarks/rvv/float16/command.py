"""Run pretrained models in float16 on an emulated CPU with Zvfh, and hold their results against float32's on this
machine. It fails if one is beyond its bound, and takes about ten minutes."""

import argparse
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import skimage.color
import skimage.data
from examples import ocr

import lanewise as lw

from ...networks import DINOV2, FAMILIES, NETWORKS, RESNET18
from ...networks.engines import Model, relative_error
from ...networks.photographs import page
from ...tensors import Array
from ..emulator import guest_python
from ..peer_slots import TIER, VLEN

PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket", "camera", "clock", "coins", "retina")
RESNET_BOUND, DINOV2_BOUND = 0.01, 0.02  # of the norm of float32's result

Loader = Callable[[Path], Model]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))


@contextmanager
def _emulated() -> Iterator[Loader]:
    command, environment = guest_python(TIER, VLEN)
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*command, "-m", f"{__package__}.guest", folder], env=environment, **pipes) as guest,
    ):

        def run(file: Path, x: Array) -> Array:
            np.save(f"{folder}/input.npy", x)
            print(file, file=guest.stdin, flush=True)
            if not int(guest.stdout.readline() or 0):
                raise SystemExit(f"no part of {file.name} ran in float16")
            return np.load(f"{folder}/result.npy")

        yield lambda file: lambda x: run(file, x)


def _resnet18(in_float16: Loader) -> bool:
    exact, narrow, holds = lw.onnx.load(RESNET18.file()), in_float16(RESNET18.file()), True
    for name in PHOTOGRAPHS:
        x = RESNET18.input(name)
        got, want = narrow(x), exact(x)
        error = relative_error(got, want)
        print(f"resnet18 on {name}: error {error:.2%}, class {got.argmax()} for {want.argmax()}", flush=True)
        holds &= error <= RESNET_BOUND and got.argmax() == want.argmax()
    return holds


def _dinov2(in_float16: Loader) -> bool:
    x = DINOV2.input()
    error = relative_error(in_float16(DINOV2.file())(x), lw.onnx.load(DINOV2.file())(x))
    print(f"dinov2: error {error:.2%}", flush=True)
    return error <= DINOV2_BOUND  # which NaN is not


def _ocr_file(job: str) -> Path:
    return next(network.file() for network in (*NETWORKS, *FAMILIES) if network.name == f"ocr_{job}")


def _find_lines(load: Loader, bgr: Array) -> list[Array]:
    """This and the next are the steps of examples/ocr.py."""
    x, geometry = ocr.detector_input(bgr)
    return [corners / geometry.scale[::-1] for corners in ocr.find_lines(load(_ocr_file("detector"))(x)[0, 0])]


def _read(load: Loader, bgr: Array, lines: list[Array]) -> list[str]:
    recogniser = partial(load(_ocr_file("recogniser")))
    vars(recogniser)["metadata"] = lw.onnx.load(_ocr_file("recogniser")).metadata
    readings = [
        ocr.surest_reading(recogniser, bgr, ways) for ways in ocr.ways_up(load(_ocr_file("direction")), bgr, lines)
    ]
    return [reading.text for reading in readings if reading.confidence > 0.5]


def _ocr(in_float16: Loader) -> bool:
    """The text must be float32's. Reading the same crops too tells the detector's faults from the recogniser's."""
    holds = True
    for name, picture in ("printed", page((200, 480))), ("photographed", skimage.color.gray2rgb(skimage.data.page())):
        bgr = picture[..., ::-1]
        lines = _find_lines(in_float16, bgr)
        got, of_same_crops = _read(in_float16, bgr, lines), _read(lw.onnx.load, bgr, lines)
        want = _read(lw.onnx.load, bgr, _find_lines(lw.onnx.load, bgr))
        print(f"ocr of a {name} page:", *got, sep="\n    ")
        for crops, texts in ("the same", of_same_crops), ("its own", want):
            print(f"  float32, from {crops} crops, reads {'the same' if texts == got else texts}", flush=True)
        holds &= bool(want) and got == of_same_crops == want
    return holds


CHECKS = {"resnet18": _resnet18, "ocr": _ocr, "dinov2": _dinov2}


def main(args: argparse.Namespace) -> int:
    if not CHECKS.keys() >= set(args.checks):
        raise SystemExit(f"the checks are {list(CHECKS)}; got {args.checks}")
    with _emulated() as in_float16:
        failed = [name for name in args.checks or CHECKS if not CHECKS[name](in_float16)]
    print(f"BEYOND THE BOUND: {', '.join(failed)}" if failed else "All are within their bounds.")
    return int(bool(failed))
