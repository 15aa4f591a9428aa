"""Time lanewise against the fastest peer: one thread, everyone on their best instructions, results compared first."""

import argparse
import ctypes
import os
import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from . import selection
from .cases import GROUPS
from .contest import OURS, Entry, Outcome, contest
from .peers import NAMES
from .tables import figure, line, markdown, mean_and_minimum

LEGEND = (
    "Times in µs. Ratio: the fastest peer's time over ours. -: the library has no such operation; "
    "fails: it refused the case; (differs): it gave another result, and does not count."
)
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument("--peers", type=lambda text: text.split(","), default=list(NAMES), help=",".join(NAMES))
    parser.add_argument("--offset", type=int, default=0, choices=(0, 16, 32, 48), help="of arrays in a cache line")
    parser.add_argument("--list", action="store_true", help="only name the cases")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every form of every peer, and its faults")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the table there")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the ratios, as .svg or .png")


def _load(wanted: Sequence[str]) -> dict[str, ModuleType]:
    if unknown := set(wanted) - {*NAMES, "none"}:
        raise SystemExit(f"--peers: {sorted(unknown)} unknown; choose from {','.join(NAMES)}, or none")
    try:
        return {name: import_module(f".peers.{key}", __package__) for key, name in NAMES.items() if key in wanted}
    except (ImportError, OSError) as error:
        raise SystemExit(f"{error}\nbenchmarks/run installs the peers; --peers leaves some out") from error


def _keep_freed_memory() -> None:
    """Peers that cannot take `out` would otherwise pay for fresh pages at every call."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, 2**30)


def _setting(peers: dict[str, ModuleType], rounds: int, *, is_capped: bool) -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {peer.VERSION}" for name, peer in peers.items()) or "no peers"
    cap = os.environ.get("LANEWISE_MAX_ISA", "its best tier")
    peer_caps = "capped at AVX2, but for ONNX Runtime, which cannot be" if is_capped else "not capped"
    return (
        f"{cpu[1] if cpu else 'Unnamed CPU'}, one thread, best of {rounds}, lanewise at {cap}. "
        f"Peers are {peer_caps}.\n{versions}."
    )


def _cell(entry: Entry | None) -> str:
    if entry is None or entry.time is None:
        return "fails" if entry else "-"
    return f"({figure(entry.time)} differs)" if entry.fault else figure(entry.time)


def _row(outcome: Outcome, libraries: Sequence[str]) -> list[str]:
    ours, ratio = outcome.entries[0], outcome.ratio
    times = [_cell(outcome.best(library)) for library in libraries]
    return [outcome.case.name, f"{ratio:.2f}x" if ratio else "-", figure(outcome.copy), *times, ours.form.label]


def _summary(outcomes: Sequence[Outcome]) -> Iterator[str]:
    groups = {group: [outcome for outcome in outcomes if outcome.case.group == group] for group in GROUPS}
    for title, members in (groups | {"all": list(outcomes)}).items():
        if members:
            ratios = [outcome.ratio for outcome in members if outcome.ratio]
            yield f"{title}, {len(ratios)} of {len(members)} cases: {mean_and_minimum(ratios)}"


def _fault(outcome: Outcome) -> str:
    ours, *peers = outcome.entries
    alone = outcome.fastest_peer is None and any(entry.time for entry in peers)
    return ours.fault or ("no peer agrees with lanewise" if alone else "")


def main(args: argparse.Namespace) -> int:
    cases = selection.chosen(args)
    if args.list:
        print(*(f"{case.group:8} {case.name}" for case in cases), sep="\n")
        return 0
    peers = _load(args.peers)
    _keep_freed_memory()
    libraries, setting = [OURS, *peers], _setting(peers, args.rounds, is_capped=args.avx2)
    header = ["Case", "Ratio", "Copy", *libraries, "Implementation"]
    widths = [-max(len(case.name) for case in cases), 6, 6, *(max(7, len(name)) for name in libraries), -1]
    print(setting, LEGEND, line(header, widths), sep="\n")
    outcomes = []
    for case in cases:
        outcomes.append(outcome := contest(case, peers, args.rounds, args.offset))
        print(line(_row(outcome, libraries), widths), flush=True)
        if fault := _fault(outcome):
            print(f"    FAULT: {fault}")
        for entry in outcome.entries[1:] if args.verbose else ():
            print(f"    {entry.library}, {entry.form.label}: {_cell(entry)} {entry.fault[:160]}")
    summary = list(_summary(outcomes))
    print("", *summary, sep="\n")
    if args.markdown:
        table = markdown(header, (_row(outcome, libraries) for outcome in outcomes), widths)
        means = "".join(f"- {text}\n" for text in summary)
        args.markdown.write_text(f"{setting}\n{LEGEND}\n\n{table}\n{means}", encoding="utf-8")
    if args.plot:
        from .plot import draw  # matplotlib is slow to load

        draw(outcomes, f"{summary[-1]}\n{setting}", args.plot)
    return int(any(map(_fault, outcomes)))
