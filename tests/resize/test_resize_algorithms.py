"""`resize`: which algorithm takes a call, what the others say, and which slots a tier is handed."""

import dataclasses
import gc
import re

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise._core import c
from lanewise._dispatch import compiled
from lanewise._dispatch.cpu import in_force
from lanewise._primitives.resize import problem
from lanewise._primitives.resize.tables import Table
from support.labels import labels_of
from support.targets import recorded_target

FEATURES, FRAME = lw.Spec((14, 14, 64), np.float32), lw.Spec((270, 480, 3), np.uint8)


@pytest.mark.parametrize(
    ("x", "size", "options", "name"),
    [
        (FEATURES, 28, {}, "one_pass_channels"),
        (FEATURES, 28, {"mode": "nearest", "post_ops": [ops.relu()]}, "one_pass_channels"),
        (FRAME, 64, {}, "one_pass_color"),
        (FRAME, 64, {"fit": "pad"}, "one_pass_color"),
        (FRAME, 64, {"mode": "nearest"}, "nearest"),
        (FRAME, (90, 160), {}, "nearest"),
        (FRAME, 64, {"mode": "cubic"}, "separable"),
    ],
)
def test_a_call_is_named_after_the_algorithm_that_runs(x, size, options, name):
    with in_force(recorded_target("avx2")):
        assert lw.plan(lw.resize, x, size, layout="hwc", **options).implementation == f"avx2:{name}"
        assert labels_of(lw.resize, x, size, layout="hwc", **options)[0].startswith(f"{name} [")


def test_each_picture_has_its_own_algorithm_and_the_largest_names_the_call():
    x, options = lw.Spec((1, 20_000, 3), np.float32), {"layout": "hwc", "antialias": True}
    assert [label.split()[0] for label in labels_of(lw.resize, x, (20_000, 1), **options)] == ["separable", "nearest"]
    assert lw.plan(lw.resize, x, (20_000, 1), **options).implementation.endswith(":nearest")


def test_explain_says_what_each_refusal_found():
    with in_force(recorded_target("avx2")):
        text = lw.explain(lw.resize, FRAME, 64, layout="hwc", mode="cubic")
    assert re.search(r"one_pass_channels +a pixel has 3 bytes; needs", text)
    assert re.search(r"one_pass_color +an axis has 4 taps; needs at most 2", text)
    assert re.search(r"nearest +axis h weighs 4 taps; needs one", text)
    assert re.search(r"separable +chosen", text)


def test_float16_goes_to_a_tier_that_converts_it_unless_the_mode_is_nearest():
    x = lw.Spec((14, 14, 64), np.float16)
    with in_force(recorded_target("rvv_zvfh")):
        assert lw.plan(lw.resize, x, 28, layout="hwc", mode="nearest").implementation == "rvv:nearest"
        assert lw.plan(lw.resize, x, 14, layout="hwc").implementation == "rvv_zvfh:nearest"


def test_tables_are_built_once_and_not_kept(monkeypatch):
    def live_tables():
        gc.collect()
        return sum(isinstance(each, Table) for each in gc.get_objects())

    built, table_like = [], problem.table_like
    monkeypatch.setattr(problem, "table_like", lambda axis, *rest: built.append(axis) or table_like(axis, *rest))
    compiled.CACHE.clear()
    compiled.KNOWN_CALLS.clear()
    before = live_tables()
    plan = lw.plan(lw.resize, FRAME, 61, layout="hwc", mode="cubic")
    assert len(built) == 2
    assert live_tables() == before
    assert plan.implementation in lw.explain(lw.resize, FRAME, 61, layout="hwc", mode="cubic")
    assert live_tables() == before


CALLS = [
    (lw.Spec(shape, dtype), size, options)
    for shape in [(60, 200, 1), (60, 200, 3), (20, 20, 64)]
    for dtype in ("uint8", "int8", "float32")
    for size, options in [
        ((120, 400), {}),
        ((17, 50), {}),
        ((17, 50), {"out_layout": "chw", "dtype": np.float16, "post_ops": [ops.mul(2)]}),
        ((16, 50), {"antialias": True}),
        ((70, 230), {"mode": "cubic"}),
        ((17, 50), {"mode": "nearest"}),
    ]
]
IN_PLAIN_C = re.compile(r"\w+_f32|(f32|f16|merge|affine)_\w+|stretch|dots|pick_(\d+|pixels)")


def vector_slots_in(label):
    """Those that it names, and that plain C leaves NULL."""
    slots = {member.name.lower(): c.SLOTS.resize.blend[member] for member in c.Blend}
    slots |= {member.name.lower().removeprefix("filter_"): c.SLOTS.resize.filter[member] for member in c.Filter}
    found = {slots[word] for word in re.findall(r"\w+", label) if word in slots and not IN_PLAIN_C.fullmatch(word)}
    if one_pass := re.match(r"one_pass_(\w+) \[to (\w+)", label):
        index = ["float32", "float16", "int8", "uint8"].index(one_pass[2])
        found.add(f"resize.{one_pass[1]}[{index}]")
    return found


@pytest.mark.parametrize("seed", range(6))
def test_a_tier_with_some_of_the_kernels_is_handed_no_other(seed):
    slots = [slot for slot in c.SLOTS_IN_ORDER if slot.startswith("resize.")]
    own = frozenset(np.random.default_rng(seed).choice(slots, len(slots) // 2, replace=False).tolist())
    with in_force(dataclasses.replace(recorded_target("avx2"), name="new", own_slots=own)):
        labels = [labels_of(lw.resize, x, size, layout="hwc", **options)[0] for x, size, options in CALLS]
    taken = set().union(*map(vector_slots_in, labels))
    assert taken
    assert taken <= own
