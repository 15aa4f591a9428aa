"""Time whole models beside ONNX Runtime and OpenVINO: batch 1, float32, a plain call, and everyone on their best
instructions. Results are compared first. A ratio is the faster peer's time over lanewise's."""

import argparse
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import lanewise as lw

from .cases import matches
from .networks import EXPORTS, FAMILIES, NETWORKS, Network
from .networks.engines import by_lanewise, by_onnxruntime, by_openvino, check_agreement
from .tables import figure, line, markdown, mean_and_minimum
from .timing import best_times

ENGINES = {"lanewise": by_lanewise, "ONNX Runtime": by_onnxruntime, "OpenVINO": by_openvino}
TARGETS = {1: (1.2, 0.9), 2: (1.1, 0.85)}  # by threads: the least geometric mean, and the least ratio
HEADER = ["Model", "Ratio", *ENGINES, "GFLOP/s"]
WIDTHS = [-max(len(network.name) for network in NETWORKS + FAMILIES), 6, *map(len, HEADER[2:])]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patterns", nargs="*", metavar="MODEL", help=", ".join(network.name for network in NETWORKS))
    parser.add_argument("--families", action="store_true", help=f"time {len(FAMILIES)} other kinds of models instead")
    parser.add_argument("--threads", type=int, default=1, help="for each library")
    parser.add_argument("--rounds", type=int, default=15, help="turns each; take more on a busy machine")
    parser.add_argument("--export", default=EXPORTS[0], choices=EXPORTS, help="which of torch's spellings to load")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the table there")
    parser.add_argument("--check", action="store_true", help="fail if the targets are missed")


def _milliseconds(network: Network, args: argparse.Namespace) -> list[float]:
    """In the order of `ENGINES`."""
    file, x = network.file(args.export), network.input()
    runs = {name: partial(load(file, args.threads), x) for name, load in ENGINES.items()}
    want = runs["ONNX Runtime"]()
    for name, run in runs.items():
        check_agreement(f"{network.name} by {name}", run(), want)
    return [microseconds / 1000 for microseconds in best_times(list(runs.values()), args.rounds)]


def main(args: argparse.Namespace) -> int:
    known = FAMILIES if args.families else NETWORKS
    networks = [network for network in known if matches(network.name, args.patterns)]
    if not networks:
        raise SystemExit(f"no model matches {args.patterns}; there are {[network.name for network in known]}")
    if args.threads < 1:
        raise SystemExit(f"--threads must be at least 1; got {args.threads}")
    has_targets = args.threads in TARGETS and len(networks) == len(known)
    if args.check and not has_targets:
        raise SystemExit("the targets are for all the models, on one thread or two")
    title = (
        f"Times in ms with --threads {args.threads}: lanewise on {lw.cpu().isa}, "
        f"ONNX Runtime {version('onnxruntime')}, OpenVINO {version('openvino')}. GFLOP/s is lanewise's."
    )
    print(title, line(HEADER, WIDTHS), sep="\n", flush=True)
    ratios, rows = [], []
    for network in networks:
        ours, *theirs = _milliseconds(network, args)
        ratios.append(min(theirs) / ours)
        gigaflops = figure(2 * network.multiply_adds / ours / 1e6) if network.multiply_adds else "-"
        rows.append([network.name, f"{ratios[-1]:.2f}x", *map(figure, (ours, *theirs)), gigaflops])
        print(line(rows[-1], WIDTHS), flush=True)
    summary = f"Against the faster peer: {mean_and_minimum(ratios)}\n"
    least_mean, least_ratio = TARGETS.get(args.threads, (0, 0))
    is_met = geometric_mean(ratios) >= least_mean and min(ratios) >= least_ratio
    if has_targets:
        summary += f"The targets are {least_mean}x and {least_ratio}x: {'met' if is_met else 'MISSED'}\n"
    print(f"\n{summary}", end="")
    if args.markdown:
        args.markdown.write_text(f"{title}\n\n{markdown(HEADER, rows, WIDTHS)}\n{summary}")
    return int(args.check and not is_met)
