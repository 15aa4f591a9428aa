"""The labels of a call's stages, and the recorded table of them."""

from collections import defaultdict

import lanewise as lw
from lanewise._dispatch.cpu import in_force

from .targets import recorded_targets


def labels_of(function, *args, **keywords):
    """As `explain` prints them."""
    lines = lw.explain(function, *args, **keywords).splitlines()
    return [line.partition(": ")[2] for line in lines if line.startswith("stage ")]


def table_entry(name, call):
    """What runs the call on each tier. Tiers that agree share their lines; one that defers to another names it."""
    tiers_by_labels = defaultdict(list)
    for tier, target in recorded_targets().items():
        with in_force(target):
            isa = lw.plan(call.func, *call.args, **call.keywords).isa
            labels = dict.fromkeys(labels_of(call.func, *call.args, **call.keywords))
        tiers_by_labels[tuple(labels)].append(tier if isa == tier else f"{tier}={isa}")
    lines = [name]
    for labels, tiers in tiers_by_labels.items():
        lines += [f"  {' '.join(tiers)}", *(f"    {label}" for label in labels)]
    return "\n".join(lines)
