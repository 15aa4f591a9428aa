"""Time RapidOCR, which loads three models and reads six pages of different sizes, on lanewise and on ONNX Runtime.
Then time what a new shape of input adds to a call of its recogniser, in runs of that shape."""

import argparse
import time
from statistics import median

import numpy as np

import lanewise as lw

from .networks import OCR_RECOGNISER
from .processes import run_module
from .sessions import ENGINES

MOST_RUNS = 3  # the target for a new shape
BATCHES = {"1 x 48 x 320": (1, 320), "1 x 48 x 640": (1, 640), "6 x 48 x 320": (6, 320)}  # RapidOCR's hold up to 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, default=1, help="for each library")
    parser.add_argument("--rounds", type=int, default=3, help="processes each; take more on a busy machine")
    parser.add_argument("--check", action="store_true", help="fail if a target is missed")


def _seconds_for_pages(args: argparse.Namespace) -> list[float]:
    rounds = [
        [run_module("benchmarks.sessions.read_pages", m, args.threads, threads=args.threads) for m in ENGINES.values()]
        for _ in range(args.rounds)
    ]
    (_, ours), (_, theirs) = rounds[0]
    if ours != theirs:
        raise SystemExit(f"lanewise read {ours}, and ONNX Runtime {theirs}")
    return [min(seconds for seconds, _ in runs) for runs in zip(*rounds)]


def _new_shape(batch: int, width: int) -> tuple[float, float]:
    """The median seconds that a first call adds, and of a run, over widths around this one."""
    model, added, runs = lw.onnx.load(OCR_RECOGNISER.file()), [], []
    for step in range(-10, 11):
        x, seconds = np.ones((batch, 3, 48, width + 8 * step), np.float32), []
        for _ in range(2):
            start = time.perf_counter()
            model(x)
            seconds.append(time.perf_counter() - start)
        added.append(seconds[0] - seconds[1])
        runs.append(seconds[1])
    return median(added), median(runs)


def main(args: argparse.Namespace) -> int:
    ours, theirs = _seconds_for_pages(args)
    print(f"The same text, in {ours:.2f} s on lanewise and {theirs:.2f} s on ONNX Runtime: {theirs / ours:.2f}x")
    is_met = ours <= theirs
    lw.set_num_threads(args.threads)
    for name, shape in BATCHES.items():
        added, run = _new_shape(*shape)
        is_met &= added <= MOST_RUNS * run
        print(f"A new shape near {name} adds {added * 1e3:.1f} ms to a run of {run * 1e3:.1f}: {added / run:.2f} runs")
    print(f"\nThe targets are 1x and {MOST_RUNS} runs: {'met' if is_met else 'MISSED'}")
    return int(args.check and not is_met)
