"""Time the jobs around a model, from the camera's buffer to boxes, beside OpenCV and torchvision: one thread, a plain
call, and everyone on their best instructions. Results are compared first. A ratio is the time of the peer's fastest
form over lanewise's."""

import argparse
import ctypes
import tracemalloc
from pathlib import Path

import numpy as np

import lanewise as lw

from ..cases import matches
from ..tables import figure, line, markdown
from ..timing import best_times
from .jobs import JOBS, LABELS_JOB, Contest

HEADER = ["Job", "Ratio", "Target", "lanewise", "Peer", "The peer's fastest form"]
WIDTHS = [-max(len(job.name) for job in JOBS), 6, 6, 8, 8, -1]
MOST_EXTRA_BYTES = 16_000_000  # that a label map may take beyond its arrays
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # glibc's


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patterns", nargs="*", metavar="JOB", help="words of the names of some jobs")
    parser.add_argument("--rounds", type=int, default=9, help="turns each; take more on a busy machine")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the table there")
    parser.add_argument("--check", action="store_true", help="fail if a target is missed")


def _keep_freed_memory() -> None:
    """Otherwise the peers' temporaries would be timed with a page fault for each 4 KB."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, (1 << 31) - 1)


def _check_agreement(name: str, contest: Contest) -> None:
    """Each run takes the next of the same inputs, so the first of each can be compared."""
    ours = contest.ours()
    for form, run in contest.peers.items():
        theirs = np.asarray(run()).reshape(ours.shape)
        share = float(np.mean(np.abs(ours.astype(np.float64) - theirs) > contest.tolerance))
        if share > contest.share_that_may_differ:
            raise SystemExit(f"{name}: {share:.2%} of the values differ from those of {form}")


def _extra_bytes_of_labels() -> int:
    """NumPy's and Python's allocations, and the scratch of the one thread."""
    contest = LABELS_JOB.make()
    tracemalloc.start()
    result = contest.ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    plan = lw.plan(lw.resize_argmax, lw.Spec((19, 128, 256), np.float32), result.shape, layout="chw")
    return int(peak - result.nbytes + plan._compiled.program.pointer.scratch_bytes)


def main(args: argparse.Namespace) -> int:
    jobs = [job for job in JOBS if matches(job.name, args.patterns)]
    if not jobs:
        raise SystemExit(f"no job matches {args.patterns}")
    _keep_freed_memory()
    title = f"Times in microseconds on one thread, with lanewise on {lw.cpu().isa}."
    print(title, line(HEADER, WIDTHS), sep="\n", flush=True)
    rows, is_met = [], True
    for job in jobs:
        contest = job.make()
        _check_agreement(job.name, contest)
        ours, *theirs = best_times([contest.ours, *contest.peers.values()], args.rounds, turn=contest.turn)
        best, form = min(zip(theirs, contest.peers))
        is_met &= best / ours >= (job.target or 0)
        rows.append(
            [job.name, f"{best / ours:.2f}x", f"{job.target}x" if job.target else "", figure(ours), figure(best), form]
        )
        print(line(rows[-1], WIDTHS), flush=True)
    summary = ""
    if LABELS_JOB in jobs:
        is_met &= (extra := _extra_bytes_of_labels()) < MOST_EXTRA_BYTES
        summary = f"The first label map takes {extra / 1e6:.2f} MB beyond its arrays.\n"
    summary += f"The targets are {'met' if is_met else 'MISSED'}\n"
    print(f"\n{summary}", end="")
    if args.markdown:
        args.markdown.write_text(f"{title}\n\n{markdown(HEADER, rows, WIDTHS)}\n{summary}")
    return int(args.check and not is_met)
