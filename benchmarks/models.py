"""Time whole models beside ONNX Runtime and OpenVINO: batch 1, float32, a plain call, and everyone on their best
instructions. Results are compared first. A ratio is the faster peer's time over lanewise's."""

import argparse
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import lanewise as lw

from .cases import matches
from .networks import EXPORTS, NETWORKS, Network
from .networks.engines import by_lanewise, by_onnxruntime, by_openvino, check_agreement
from .tables import figure, line, markdown, mean_and_minimum
from .timing import best_times

ENGINES = {"lanewise": by_lanewise, "ONNX Runtime": by_onnxruntime, "OpenVINO": by_openvino}
LEAST_MEAN, LEAST_RATIO = 0.85, 0.7  # the targets, on one thread
HEADER = ["Model", "Ratio", *ENGINES, "GFLOP/s"]
WIDTHS = [-max(len(network.name) for network in NETWORKS), 6, *map(len, HEADER[2:])]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patterns", nargs="*", metavar="MODEL", help=", ".join(network.name for network in NETWORKS))
    parser.add_argument("--threads", type=int, default=1, help="for each library")
    parser.add_argument("--rounds", type=int, default=15, help="turns each; take more on a busy machine")
    parser.add_argument("--export", default=EXPORTS[0], choices=EXPORTS, help="which of torch's spellings to load")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the table there")
    parser.add_argument("--check", action="store_true", help="fail if the targets for one thread are missed")


def _milliseconds(network: Network, args: argparse.Namespace) -> list[float]:
    """In the order of `ENGINES`."""
    file, x = network.file(args.export), network.input()
    runs = {name: partial(load(file, args.threads), x) for name, load in ENGINES.items()}
    want = runs["ONNX Runtime"]()
    for name, run in runs.items():
        check_agreement(f"{network.name} by {name}", run(), want)
    return [microseconds / 1000 for microseconds in best_times(list(runs.values()), args.rounds)]


def main(args: argparse.Namespace) -> int:
    networks = [network for network in NETWORKS if matches(network.name, args.patterns)]
    if not networks:
        raise SystemExit(f"no model matches {args.patterns}; there are {[network.name for network in NETWORKS]}")
    if args.threads < 1:
        raise SystemExit(f"--threads must be at least 1; got {args.threads}")
    has_targets = args.threads == 1 and len(networks) == len(NETWORKS)
    if args.check and not has_targets:
        raise SystemExit("the targets are for all the models, on one thread")
    title = (
        f"Times in ms with --threads {args.threads}: lanewise on {lw.cpu().isa}, "
        f"ONNX Runtime {version('onnxruntime')}, OpenVINO {version('openvino')}. GFLOP/s is lanewise's."
    )
    print(title, line(HEADER, WIDTHS), sep="\n", flush=True)
    ratios, rows = [], []
    for network in networks:
        ours, *theirs = _milliseconds(network, args)
        ratios.append(min(theirs) / ours)
        gigaflops = 2 * network.multiply_adds / ours / 1e6
        rows.append([network.name, f"{ratios[-1]:.2f}x", *map(figure, (ours, *theirs, gigaflops))])
        print(line(rows[-1], WIDTHS), flush=True)
    summary = f"Against the faster peer: {mean_and_minimum(ratios)}\n"
    is_met = geometric_mean(ratios) >= LEAST_MEAN and min(ratios) >= LEAST_RATIO
    if has_targets:
        summary += f"The targets are {LEAST_MEAN}x and {LEAST_RATIO}x: {'met' if is_met else 'MISSED'}\n"
    print(f"\n{summary}", end="")
    if args.markdown:
        args.markdown.write_text(f"{title}\n\n{markdown(HEADER, rows, WIDTHS)}\n{summary}")
    return int(args.check and not is_met)
