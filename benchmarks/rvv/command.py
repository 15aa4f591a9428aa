"""Count the work of the RVV kernels under QEMU, beside the peers'. Slots are a model, never a board's speed."""

import argparse
import json
from pathlib import Path

from ..cases import Case, select
from ..selection import add_patterns
from ..tables import line, markdown, mean_and_minimum
from .camera_cases import CAMERA_CASES
from .emulator import count
from .peer_slots import PEERS, TIER, VLEN, Peers

CASES = (*PEERS, *CAMERA_CASES)
RECORD = Path(__file__).with_name("recorded.json")
# What --record takes by default.
RECORDED = ("average 7x7", "max 3x3 float16", "linear uint8", "element add", "gelu", "camera 1080p", "camera crops")
SLACK = 0.02  # our instructions repeat exactly, but libc's and NumPy's move with Debian's updates


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_patterns(parser)
    parser.add_argument("--vlen", type=int, default=VLEN, choices=(128, 256, 512, 1024))
    parser.add_argument("--cpu", default=TIER, choices=("portable", "rvv", "rvv_zvfhmin", "rvv_zvfh"))
    parser.add_argument("--top", type=int, default=0, metavar="N", help="list each case's N costliest mnemonics")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the table there")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help=f"fail if a case has moved from {RECORD.name}")
    mode.add_argument("--record", action="store_true", help=f"write {RECORD.name} anew")


def _comparison(peers: Peers | None, slots: int) -> list[str]:
    if not peers:
        return ["-", f"{slots:,}", "-", "-"]
    better = f"{'* ' if peers.sums_in_float16 else ''}{peers.ncnn_or_xnnpack:,}"
    onednn = f"{'(scalar) ' if peers.onednn_is_scalar else ''}{peers.onednn:,}"
    return [f"{peers.strongest / slots:.2f}x", f"{slots:,}", better, onednn]


def _summary(ours: dict[Case, int]) -> str:
    compared = [(PEERS[case], slots) for case, slots in ours.items() if case in PEERS]
    ratios = {
        "the strongest peer": [peers.strongest / slots for peers, slots in compared],
        "the better of ncnn and XNNPACK": [peers.ncnn_or_xnnpack / slots for peers, slots in compared],
        "oneDNN's vector code": [peers.onednn / slots for peers, slots in compared if not peers.onednn_is_scalar],
    }
    lines = [
        f"Against {name}, {len(found)} cases: {mean_and_minimum(found)}" for name, found in ratios.items() if found
    ]
    if any(peers.sums_in_float16 for peers, _ in compared):
        lines.append("A star marks a peer that sums in float16, where lanewise sums in float32.")
    return "".join(f"- {text}\n" for text in lines)


def _report(cases: list[Case], args: argparse.Namespace) -> dict[Case, int]:
    title = f"Modelled work, in slots, at VLEN {args.vlen} on {args.cpu}. The peers' is for VLEN {VLEN} on {TIER}."
    header = ["Case", "Ratio", "lanewise", "ncnn or XNNPACK", "oneDNN", "Instructions", "Implementation"]
    widths = [-max(len(case.name) for case in cases), 8, 10, 15, 19, 12, -1]
    print(title, line(header, widths), sep="\n", flush=True)
    ours, rows = {}, []
    for case, counted in zip(cases, count(cases, args.cpu, args.vlen), strict=True):
        ours[case] = counted.slots
        rows.append(
            [case.name, *_comparison(PEERS.get(case), counted.slots), f"{counted.instructions:,}", counted.label]
        )
        print(line(rows[-1], widths), flush=True)
        for mnemonic, slots in counted.costliest[: args.top]:
            print(f"    {mnemonic:20}{slots:12,.0f}{slots / counted.slots:6.0%}")
    summary = _summary(ours)
    print(f"\n{summary}", end="")
    if args.markdown:
        args.markdown.write_text(f"{title}\n\n{markdown(header, rows, widths)}\n{summary}")
    return ours


def _check(args: argparse.Namespace) -> int:
    recorded, by_name = json.loads(RECORD.read_text()), {case.name: case for case in CASES}
    counted = _report(select([by_name[name] for name in recorded], args.patterns), args)
    moved = {case.name: slots for case, slots in counted.items() if abs(slots / recorded[case.name] - 1) > SLACK}
    for name, slots in moved.items():
        print(f"MOVED: {name} takes {slots:,} slots, recorded {recorded[name]:,}. If that is meant, run --record.")
    return int(bool(moved))


def main(args: argparse.Namespace) -> int:
    if (args.check or args.record) and (args.vlen, args.cpu) != (VLEN, TIER):
        raise SystemExit(f"the record is for VLEN {VLEN} on {TIER}: leave out --vlen and --cpu")
    if args.check:
        return _check(args)
    counted = _report(select(CASES, args.patterns or (RECORDED if args.record else ())), args)
    if args.record:
        RECORD.write_text(json.dumps({case.name: slots for case, slots in counted.items()}, indent=2) + "\n")
    return 0
