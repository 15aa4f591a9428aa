"""Measure lanewise. Without a command, `compare` runs."""

import argparse
import ctypes
import os
import signal
import sys
from importlib import import_module

from . import ONEDNN

COMMANDS = {
    "compare": "time against oneDNN, torch, ONNX Runtime, OpenCV and NumPy",
    "camera": "time frames, crops, warps, labels and boxes against OpenCV and torchvision",
    "cliffs": "find cases that are far slower per byte than their neighbours",
    "models": "time whole models against ONNX Runtime and OpenVINO",
    "ocr": "time RapidOCR against ONNX Runtime, and the cost of a new shape",
    "startup": "time a new process's first result, and take its peak memory",
    "rvv": "count the work on RISC-V under QEMU, by a model",
    "rvv-float16": "hold pretrained models in float16 under QEMU against float32",
    "rvv-loops": "model the RVV kernels' inner loops with llvm-mca, and find their spills",
    "rvv-models": "count the work of convolutions, products and whole models on RISC-V",
    "targets": "calls, threads, growth, windows and fusion",
}
# The others are named as their command.
MODULES = {
    "rvv": ".rvv.command",
    "rvv-float16": ".rvv.float16.command",
    "rvv-loops": ".rvv.loops.command",
    "rvv-models": ".rvv.counter.command",
}

# Read by the libraries as they load. ONNX Runtime and OpenVINO have no such switch.
AVX2_CAPS = {
    "LANEWISE_MAX_ISA": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX",
    "OPENCV_IPP": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
ONE_THREAD = dict.fromkeys(("LANEWISE_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def main(arguments: list[str]) -> int:
    name = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "compare"
    os.environ.update(ONE_THREAD)
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--avx2", action="store_true", help="cap every library that can be at AVX2")
    if common.parse_known_args(arguments)[0].avx2:
        os.environ.update(AVX2_CAPS)
    if name == "compare" and ONEDNN.exists():
        ctypes.CDLL(str(ONEDNN))  # before NumPy loads the system's C++ library, which may be too old for oneDNN
    command = import_module(MODULES.get(name, f".{name}"), __package__)
    parser = argparse.ArgumentParser(
        f"benchmarks/run {name}",
        description=command.__doc__,
        parents=[common],
        epilog="commands:\n" + "\n".join(f"  {key:12}{text}" for key, text in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    return int(command.main(parser.parse_intermixed_args(arguments)))


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `| head`
    sys.exit(main(sys.argv[1:]))
