"""The comparison as a picture: a bar a case."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from .cases import GROUPS
from .contest import Outcome


def draw(outcomes: Sequence[Outcome], title: str, path: Path) -> None:
    figure = Figure(figsize=(11, 1.6 + 0.26 * len(outcomes)), layout="constrained")
    axes = figure.subplots()
    for colour, group in enumerate(GROUPS):
        rows = {row: outcome for row, outcome in enumerate(outcomes) if outcome.case.group == group}
        if rows:
            bars = axes.barh(list(rows), [o.ratio or 0 for o in rows.values()], color=f"C{colour}", label=group)
            axes.bar_label(bars, list(map(_label, rows.values())), padding=3, fontsize=8)
    axes.set_yticks(range(len(outcomes)), [outcome.case.name for outcome in outcomes], fontsize=8)
    axes.set_ylim(len(outcomes) - 0.4, -0.6)
    axes.margins(x=0.2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("the fastest peer's time over lanewise's (above 1, lanewise is faster)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower right", ncols=len(GROUPS), frameon=False)
    figure.suptitle(title, fontsize=9)
    with rc_context({"svg.fonttype": "none"}):  # text as text keeps the file small
        figure.savefig(path)


def _label(outcome: Outcome) -> str:
    peer = outcome.fastest_peer
    return f"{outcome.ratio:.1f}x {peer.library}" if outcome.ratio and peer else "no ratio"
