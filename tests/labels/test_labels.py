"""Each case takes the path that is recorded for it, on every tier, whichever tiers this machine has."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise._core import c
from lanewise._dispatch.cpu import TARGETS
from lanewise._primitives.catalogue import PRIMITIVES
from support.labels import labels_of, table_entry
from support.targets import RECORDS, record_of

from .cases import FAMILIES

TABLES = {family: Path(__file__).with_name(f"{family}.txt").read_text() for family in FAMILIES}


def recorded_entries(family):
    return {entry.partition("\n")[0]: entry for entry in TABLES[family].rstrip().split("\n\n")}


@pytest.mark.parametrize(("family", "name"), [(family, name) for family, cases in FAMILIES.items() for name in cases])
def test_a_case_takes_its_recorded_path(family, name):
    assert table_entry(name, FAMILIES[family][name]) == recorded_entries(family)[name]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_table_holds_just_the_cases(family):
    assert list(recorded_entries(family)) == list(FAMILIES[family])


@pytest.mark.emulated
def test_the_recorded_target_is_the_real_one(tier):
    assert record_of(TARGETS[tier]) == json.loads((RECORDS / f"{tier}.json").read_text())


def test_the_cases_reach_every_algorithm_and_kernel():
    enums = c.PassKernel, c.PoolMethod, c.WindowShape, c.Accumulator, c.Division, c.Blend, c.Filter
    names = {member.name.lower().removeprefix("filter_") for enum in enums for member in enum}
    names |= {each.name for primitive in PRIMITIVES.values() for each in primitive.implementations}
    # No recorded target streams; the tests of resizing make one that does.
    assert names - set(re.findall(r"\w+", "".join(TABLES.values()))) == {"stream_f32"}


def test_partitions_print_the_labels_of_their_stages():
    x = np.zeros((8, 8, 64), np.float32)
    fused = lw.fuse(lambda x: np.tanh(np.maximum(lw.avg_pool(x, 2, layout="hwc"), 0)))
    (label,) = labels_of(lw.avg_pool, x, 2, layout="hwc", post_ops=[lw.ops.relu(), lw.ops.tanh()])
    assert label.endswith("-> epilogue [clamp] -> chain [tanh]")
    assert label in str(fused.partitions(x))
