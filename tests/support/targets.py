"""Every tier's Target as it was recorded on a machine that has it, so that any machine can lower calls for it."""

import json
from functools import cache
from pathlib import Path

from lanewise._core import c
from lanewise._core.target import Target

RECORDS = Path(__file__).parents[1] / "labels" / "targets"


def record_of(target):
    """As JSON holds it, with what differs between the machines of one tier pinned."""
    tuning = target.tuning._replace(gains_by_streaming=False)
    if target.name.startswith("rvv"):
        vectors = tuning.panel_bytes // tuning.product_vector_bytes
        tuning = tuning._replace(vector_bytes=32, product_vector_bytes=32, panel_bytes=32 * vectors)
    if target.name == "portable":  # which multiplies in the baseline's vectors, if it has any
        tuning = tuning._replace(product_vector_bytes=16, panel_bytes=32)
    slots = " ".join(slot for slot in c.SLOTS_IN_ORDER if slot in target.own_slots)
    return {"parent": target.parent and target.parent.name, "tuning": tuning._asdict(), "own_slots": slots}


@cache
def recorded_target(name):
    """It has no kernels, so what is planned for it must never run."""
    record = json.loads((RECORDS / f"{name}.json").read_text())
    parent = record["parent"] and recorded_target(record["parent"])
    return Target(name, parent, c.Tuning(**record["tuning"]), frozenset(record["own_slots"].split()))


def recorded_targets():
    names = sorted(path.stem for path in RECORDS.glob("*.json"))
    return {name: recorded_target(name) for name in sorted(names, key=_depth)}


def _depth(name):
    parent = recorded_target(name).parent
    return 1 + _depth(parent.name) if parent else 0


def base_of(tier):
    """The first vector tier of its architecture, whose kernels it runs for all but products and float16."""
    target = recorded_target(tier)
    while target.parent and target.parent.parent:
        target = target.parent
    return target.name
