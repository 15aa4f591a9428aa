"""Model the inner loops of the RVV kernels with llvm-mca, and find their spills. A model, never a board's speed."""

import argparse
import shutil
from collections import Counter
from collections.abc import Sequence

from ...tables import line
from ..emulator import build
from .disassembly import Function, functions, objects
from .flow import Loop, VectorType, innermost_loops, spills
from .pipeline import CPU, assembly, cycles

HOT = ("product/", "pool/windows", "pool/planes", "chain/", "resize/channels")
GEMM_LIMIT = 1.25  # cycles for each register of multiply-adds
_WIDTHS = (-64, 8, 9, 12, 13, 8, 13, 6)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = f"part of a path under csrc/kernels, or of a function's name; by default {' '.join(HOT)}"
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help=text)
    parser.add_argument("--all", action="store_true", help="list every innermost loop, not each function's largest")
    parser.add_argument("--assembly", action="store_true", help="print each listed loop")
    parser.add_argument(
        "--check", action="store_true", help=f"fail if a GEMM's main loop spills, or takes over {GEMM_LIMIT} cycles"
    )


def _chosen(patterns: Sequence[str]) -> list[Function]:
    """In the order of the patterns."""
    found = [function for source, built in objects().items() for function in functions(source, built)]
    by_title = {_title(each): each for pattern in patterns for each in found if pattern in _title(each)}
    if not by_title:
        raise SystemExit(f"no file or function matches {list(patterns)}")
    return list(by_title.values())


def _title(function: Function) -> str:
    return f"{function.source} {function.name}"


def _main_type(loop: Loop) -> VectorType | None:
    of_sums = [type_ for _, type_, _ in loop.multiply_adds()]
    return next((type_ for type_, _ in Counter(of_sums or loop.types).most_common()), None)


def _largest(loops: Sequence[Loop]) -> list[Loop]:
    """The one with most multiply-adds, and any that spill."""
    largest = max(loops, key=lambda loop: (loop.registers, len(loop.body)), default=None)
    return [loop for loop in loops if loop is largest or loop.spills]


def _print_loops(loops: Sequence[Loop], with_assembly: bool) -> None:
    print(f"Cycles of one iteration on {CPU}, by llvm-mca. Multiply-adds are in registers, so 1 for each is the peak.")
    header = ["Function", "At", "Type", "Instructions", "Multiply-adds", "Cycles", "Each register", "Spills"]
    print(line(header, _WIDTHS))
    for loop, time in zip(loops, cycles(loops), strict=True):
        place = [_title(loop.function), f"+{loop.body[0].address - loop.function.code[0].address:#x}"]
        size = [" ".join(_main_type(loop) or "-"), str(len(loop.body)), f"{loop.registers:g}"]
        each = f"{time / loop.registers:.2f}" if loop.registers else "-"
        print(line([*place, *size, f"{time:.1f}", each, str(loop.spills or "-")], _WIDTHS))
        if with_assembly:
            print(assembly(loop), end="\n\n")


def _print_spills(chosen: Sequence[Function]) -> None:
    spilling = {_title(function): count for function in chosen if (count := len(spills(function.code)))}
    print(f"\n{len(spilling)} of {len(chosen)} functions load or store whole registers on the stack, in a loop or not.")
    for title, count in spilling.items():
        print(line([title, str(count)], _WIDTHS[:2]))


def gemm_loops(loops: Sequence[Loop]) -> dict[str, Loop]:
    """For each SEW, the loop with most multiply-adds by a scalar at LMUL 4."""
    best: dict[str, tuple[int, Loop]] = {}
    for loop in loops:
        by_scalars = (type_ for each, type_, _ in loop.multiply_adds() if each.mnemonic.endswith(".vf"))
        for sew, count in Counter(type_.sew for type_ in by_scalars if type_.lmul == "m4").items():
            if sew not in best or count > best[sew][0]:
                best[sew] = count, loop
    return {sew: loop for sew, (_, loop) in best.items()}


def faults(loop: Loop, time: float) -> list[str]:
    each = time / loop.registers
    found = [f"takes {each:.2f} cycles for each register; the limit is {GEMM_LIMIT}"] if each > GEMM_LIMIT else []
    return [*found, f"has {loop.spills} spills"] if loop.spills else found


def _check(with_assembly: bool) -> int:
    main_loops = gemm_loops([loop for function in _chosen(["gemm"]) for loop in innermost_loops(function)])
    if "e32" not in main_loops:
        raise SystemExit("no GEMM has a loop of vfmacc.vf on float32 at LMUL 4")
    loops = list(main_loops.values())
    _print_loops(loops, with_assembly)
    failures = [
        f"FAILED: the main loop of {_title(loop.function)} {fault}"
        for loop, time in zip(loops, cycles(loops), strict=True)
        for fault in faults(loop, time)
    ]
    for failure in failures:
        print(failure)
    return int(bool(failures))


def main(args: argparse.Namespace) -> int:
    if args.check and args.patterns:
        raise SystemExit("--check finds its own loops: leave out the patterns")
    if not shutil.which("llvm-mca-22"):
        raise SystemExit("llvm-mca-22 is missing: install Debian's llvm-22")
    build()
    if args.check:
        return _check(args.assembly)
    chosen = _chosen(args.patterns or HOT)
    by_function = [list(innermost_loops(function)) for function in chosen]
    _print_loops([loop for loops in by_function for loop in (loops if args.all else _largest(loops))], args.assembly)
    _print_spills(chosen)
    return 0
