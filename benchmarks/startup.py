"""Time a new process from its imports to a model's first result, beside ONNX Runtime, and take its peak memory.
A ratio is lanewise's figure over ONNX Runtime's, so less is better."""

import argparse

from .networks import DINOV2, EXPORTS, MOBILENETV2, RESNET50, Network
from .processes import run_module
from .sessions import ENGINES
from .tables import figure, line

MOST_TIME, MOST_MEMORY = 2.0, 1.2  # the targets
HEADER = ["Model", "Time", "lanewise ms", "ONNX Runtime ms", "Memory", "lanewise MB", "ONNX Runtime MB"]
WIDTHS = [-12, 6, *map(len, HEADER[2:])]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, default=1, help="for each library")
    parser.add_argument("--rounds", type=int, default=7, help="processes each; take more on a busy machine")
    parser.add_argument("--export", default=EXPORTS[0], choices=EXPORTS, help="which of torch's spellings to load")
    parser.add_argument("--check", action="store_true", help="fail if a target is missed")


def _least(network: Network, args: argparse.Namespace) -> list[tuple[float, float]]:
    """Each engine's seconds and bytes, taken in turns."""
    arguments = args.threads, network.file(args.export), *network.size
    rounds = [
        [run_module("benchmarks.sessions.first_result", m, *arguments, threads=args.threads) for m in ENGINES.values()]
        for _ in range(args.rounds)
    ]
    return [(min(run[0] for run in runs), min(run[1] for run in runs)) for runs in zip(*rounds)]


def main(args: argparse.Namespace) -> int:
    print(line(HEADER, WIDTHS), flush=True)
    is_met = True
    for network in RESNET50, MOBILENETV2, DINOV2:
        (seconds, size), (their_seconds, their_size) = _least(network, args)
        is_met &= seconds <= MOST_TIME * their_seconds and size <= MOST_MEMORY * their_size
        times = [f"{seconds / their_seconds:.2f}x", figure(seconds * 1e3), figure(their_seconds * 1e3)]
        sizes = [f"{size / their_size:.2f}x", figure(size / 1e6), figure(their_size / 1e6)]
        print(line([network.name, *times, *sizes], WIDTHS), flush=True)
    print(f"\nThe targets are {MOST_TIME}x and {MOST_MEMORY}x: {'met' if is_met else 'MISSED'}")
    return int(args.check and not is_met)
