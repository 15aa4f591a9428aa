"""Runs under QEMU: makes each case's planned call between the marks that the model looks for."""

import os
import pickle
import sys

from ..ours import prepare
from .camera_cases import CameraCase


def main() -> None:
    # The host makes the inputs, since every instruction here is traced, and slow.
    for case, contents in pickle.load(sys.stdin.buffer):
        inputs = [tensor.empty() for tensor in case.inputs]
        for array, content in zip(inputs, contents, strict=True):
            array.data.cast("B")[:] = content
        out = case.result.empty()
        run, implementation = (
            case.prepare(inputs[0], out) if isinstance(case, CameraCase) else prepare(case, inputs, out)
        )
        run()  # the first call allocates scratch and binds symbols
        opening = "<" + implementation
        os.access(opening, 0)
        run()
        os.access(">", 0)


if __name__ == "__main__":
    main()
