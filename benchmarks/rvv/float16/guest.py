"""Runs under QEMU. Runs each model whose path it reads on the folder's input, and prints its count of float16 parts."""

import sys
from functools import cache
from pathlib import Path

import numpy as np

import lanewise as lw

from ...networks.engines import Model


@cache
def _model(path: str) -> Model:
    return lw.onnx.load(path, precision="float16")


def main(folder: Path) -> None:
    for line in sys.stdin:
        model = _model(line.strip())
        np.save(folder / "result.npy", model(np.load(folder / "input.npy")))
        print(sum("_float16" in repr(partition) for partition in model.partitions), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
