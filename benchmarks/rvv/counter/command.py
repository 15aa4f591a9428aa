"""Count the work of convolutions, products and whole models under QEMU, beside the floor and the better of ncnn and
XNNPACK. Slots and cost are a model, never a board's speed. The first run builds a QEMU, in about five minutes."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ...cases import matches
from ...networks import NETWORKS, Network
from ...networks.engines import TOLERANCE, by_onnxruntime, check_agreement
from ...tables import line, markdown
from ..peer_slots import TIER, VLEN
from .emulator import Counted, count
from .workloads import PEERS, Workload, floor, layers_of

HEADER = ["Layer or model", "Floor", "Slots", "Peer's slots", "Ratio", "Cost", "Peer's cost", "Implementation"]
PRECISIONS = ("float32", "float16")
LEAST_RATIO, MOST_AT_HALF_VLEN = 1.35, 2.1  # the targets of whole models
FLOAT16_TOLERANCE = 2e-2  # of the result's norm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "'layer', 'model', or words that a name must all contain; several patterns add up"
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help=text)
    parser.add_argument("--vlen", type=int, default=VLEN, choices=(128, 256, 512, 1024))
    parser.add_argument("--cpu", default=TIER, choices=("portable", "rvv", "rvv_zvfhmin", "rvv_zvfh"))
    parser.add_argument("--precision", default=PRECISIONS[0], choices=PRECISIONS)
    parser.add_argument("--cache", action="store_true", help="also give the cost with L2's misses, which is slower")
    parser.add_argument("--top", type=int, default=0, metavar="N", help="list each one's N costliest functions")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the table there")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="count both precisions, and fail if a target is missed")
    names = [network.name for network in NETWORKS]
    mode.add_argument("--layers-of", choices=names, help="count this model's layers, one by one")


def _millions(slots: float | None) -> str:
    if slots is None:
        return "-"
    return f"{slots / 1e6:.{1 if slots >= 3e7 else 2 if slots >= 1e6 else 3}f}"


def _row(name: str, workload: Workload, counted: Counted, vlen: int, precision: str) -> list[str]:
    peer_slots, peer_cost = PEERS[workload][precision] if workload in PEERS and vlen == VLEN else (None, None)
    slots = map(_millions, (floor(workload, vlen, precision), counted.total.slots, peer_slots))
    ratio = f"{peer_slots / counted.total.slots:.2f}x" if peer_slots else "-"
    return [name, *slots, ratio, _millions(counted.cost), _millions(peer_cost), counted.total.label]


def _print_costliest(counted: Counted, top: int) -> None:
    for place in counted.by_place[:top]:
        mnemonics = ", ".join(f"{name} {slots / place.slots:.0%}" for name, slots in place.costliest[:4])
        print(f"    {place.label:40}{place.slots:13,}{place.slots / counted.total.slots:5.0%}  {mnemonics}")


def _report(names: dict[Workload, str], args: argparse.Namespace) -> dict[Workload, Counted]:
    title = f"Modelled work, in millions of slots, in {args.precision} at VLEN {args.vlen} on {args.cpu}."
    widths = [-max(map(len, (HEADER[0], *names.values()))), 7, 7, 12, 6, 7, 11, -1]
    print(title, line(HEADER, widths), sep="\n", flush=True)
    counts, rows = {}, []
    tolerance = FLOAT16_TOLERANCE if args.precision == "float16" else TOLERANCE
    for workload, counted in zip(
        names, count(list(names), args.cpu, args.vlen, args.precision, args.cache), strict=True
    ):
        if isinstance(workload, Network):
            want = by_onnxruntime(workload.file())(workload.input())
            check_agreement(f"{workload.name} under QEMU", counted.result, want, tolerance)
        counts[workload] = counted
        rows.append(_row(names[workload], workload, counted, args.vlen, args.precision))
        print(line(rows[-1], widths), flush=True)
        _print_costliest(counted, args.top)
    if args.markdown:
        args.markdown.write_text(f"{title}\n\n{markdown(HEADER, rows, widths)}")
    return counts


def _select(workloads: Sequence[Workload], patterns: Sequence[str]) -> list[Workload]:
    kinds = {workload: "model" if isinstance(workload, Network) else "layer" for workload in workloads}
    chosen = [workload for workload, kind in kinds.items() if matches(f"{kind} {workload.name}", patterns)]
    if not chosen:
        raise SystemExit(f"nothing matches {list(patterns)} among {[workload.name for workload in workloads]}")
    return chosen


def _check(args: argparse.Namespace) -> int:
    if (args.vlen, args.cpu) != (VLEN, TIER):
        raise SystemExit(f"the targets are for VLEN {VLEN} on {TIER}: leave out --vlen and --cpu")
    names = {workload: workload.name for workload in _select(list(PEERS), args.patterns)}
    networks = {workload: name for workload, name in names.items() if isinstance(workload, Network)}
    misses = []
    for precision in PRECISIONS:
        options = vars(args) | {"precision": precision, "markdown": None}
        counts = _report(names, argparse.Namespace(**options | {"cache": True}))
        for workload, counted in counts.items():
            peer, least = PEERS[workload][precision], LEAST_RATIO if workload in networks else 1
            if peer.slots < least * counted.total.slots or (peer.cost and peer.cost < least * (counted.cost or 0)):
                misses.append(f"{workload.name} in {precision} must be {least} times under its peer")
        for network, counted in _report(networks, argparse.Namespace(**options | {"vlen": VLEN // 2})).items():
            if counted.total.slots > MOST_AT_HALF_VLEN * counts[network].total.slots:
                misses.append(
                    f"{network.name} in {precision} may take {MOST_AT_HALF_VLEN} times as much at half the VLEN"
                )
    for miss in misses:
        print(f"TOO MUCH WORK: {miss}.")
    return int(bool(misses))


def _report_layers(network: Network, args: argparse.Namespace) -> None:
    times = layers_of(network)
    counts = _report({layer: f"{times[layer]} of {layer.name}" for layer in _select(list(times), args.patterns)}, args)
    total = sum(times[layer] * counted.total.slots for layer, counted in counts.items())
    least = floor(network, args.vlen, args.precision)
    print(f"\nTogether {_millions(total)}, or {total / least:.2f} floors of the whole model.")


def main(args: argparse.Namespace) -> int:
    if args.check:
        return _check(args)
    if args.layers_of:
        _report_layers(next(network for network in NETWORKS if network.name == args.layers_of), args)
    else:
        known = list(dict.fromkeys([*PEERS, *NETWORKS]) if args.patterns else PEERS)
        _report({workload: workload.name for workload in _select(known, args.patterns)}, args)
    return 0
