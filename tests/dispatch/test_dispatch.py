"""`plan`, `Spec` and `explain`: what is chosen, and that the choice is made once."""

import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise._dispatch.cpu import in_force
from lanewise._primitives.catalogue import PRIMITIVES as CATALOGUE
from support.arrays import DTYPES, assert_same, each_common_dtype, each_dtype, strided
from support.dice import Dice
from support.primitives import PRIMITIVES, bound, consult, each_primitive, run, sample, sources_of
from support.processes import run_python
from support.targets import recorded_target

FEATURES = (1, 14, 14, 64)


def converts_in_vectors(tier, dtype):
    return not (tier == "rvv" and dtype == np.float16)


@pytest.mark.emulated
@each_primitive
def test_a_plan_gives_what_the_call_gives(tier, name):
    plan = consult(lw.plan, name, sample(), post_ops=[ops.relu()])
    call = bound(name, sample(seed=1) - 20)
    want = call(post_ops=[ops.relu()])
    assert_same(plan(*sources_of(call)), want)
    out = np.empty_like(want)
    assert plan(*sources_of(call), out=out) is out
    assert_same(out, want)


@pytest.mark.parametrize("name", [name for name in PRIMITIVES if name not in ("select", "max_pool_backward")])
def test_a_spec_stands_for_a_contiguous_array(tier, name):
    plan = consult(lw.plan, name, lw.Spec(sample().shape, np.float16))
    assert plan.implementation == consult(lw.plan, name, sample(np.float16)).implementation
    assert_same(plan(*sources_of(bound(name, sample(np.float16)))), run(name, sample(np.float16)))


@pytest.mark.parametrize("shape", [(4, -1), (4, 2.5), "44", (2**40, 2**40)], ids=str)
def test_a_spec_has_a_real_shape(shape):
    with pytest.raises((TypeError, ValueError), match="shape"):
        lw.plan(lw.reorder, lw.Spec(shape, np.float32))


def test_a_spec_cannot_be_computed_on():
    with pytest.raises(TypeError, match="Spec"):
        lw.reorder(lw.Spec((4,), np.float32))


@pytest.mark.parametrize("function", [lw.plan, lw.explain])
def test_planning_validates(function):
    with pytest.raises(ValueError, match="stride"):
        function(lw.max_pool, lw.Spec((4, 4), np.float32), 2, stride=0, layout="hw")
    with pytest.raises(TypeError, match=r"lanewise|max_pool"):
        function(np.add, sample(), sample())


@each_primitive
def test_a_plan_refuses_sources_it_was_not_made_for(name):
    plan = consult(lw.plan, name, sample())
    out = np.full_like(run(name, sample()), 77)
    other_shape = (2, 6, 11, 4) if name == "warp" else (2, 6, 10, 5)  # to which an image's size is data
    for other in sample(shape=other_shape), sample(np.uint8):
        with pytest.raises((TypeError, ValueError), match=r"shape|type"):
            plan(*sources_of(bound(name, other)), out=out)
    with pytest.raises(TypeError):
        plan(out=out)
    with pytest.raises(ValueError, match="out"):
        plan(*sources_of(bound(name, sample())), out=out[:1])
    assert (out == 77).all()


def test_a_plan_needs_no_source_that_was_a_number():
    condition, x, _ = bound("select", sample()).args
    assert_same(consult(lw.plan, "select", x)(condition, x), run("select", x))


def test_a_plan_takes_other_strides(tier):
    plan = lw.plan(lw.max_pool, lw.Spec(sample().shape, np.float32), 2, layout="nhwc")
    for x in np.asfortranarray(sample()), sample()[:, ::-1], sample().astype(">f4"):
        want = lw.max_pool(x, 2, layout="nhwc")
        assert_same(plan(x), want)
        assert_same(plan(x, out=np.empty(want.shape, np.float32, "F")), want)


def assert_new(got, want):
    assert_same(got, want)
    assert (got.strides, got.flags.aligned, got.flags.owndata) == (want.strides, True, True)


@each_primitive
@pytest.mark.parametrize("kind", ["padded", "stepped", "reversed", "unaligned", "swapped", "spec"])
def test_a_plan_made_with_a_strided_out_runs_without_out(name, kind):
    call = bound(name, sample())
    want = call(dtype=np.int16)
    if kind == "spec":  # whose gaps no memory could hold
        out = lw.Spec(want.shape, want.dtype, [-stride << 36 for stride in want.strides])
    else:
        out = strided(Dice(3), np.zeros_like(want), kind)
    plan = consult(lw.plan, name, sample(), out=out)
    for each in plan, plan, pickle.loads(pickle.dumps(plan)):
        assert_new(each(*sources_of(call)), want)
    if kind != "spec":
        assert not out.any()
        assert plan(*sources_of(call), out=out) is out
        np.testing.assert_array_equal(out, want)


def test_a_plan_made_with_a_strided_out_returns_indices_without_out():
    x = sample(shape=(4, 4))
    plan = lw.plan(lw.max_pool, x, 2, layout="hw", return_indices=True, out=np.zeros((8, 8), ">f4")[3:1:-1, :4:2])
    for got, want in zip(plan(x), lw.max_pool(x, 2, layout="hw", return_indices=True), strict=True):
        assert_new(got, want)


def test_a_plan_made_with_a_strided_out_looks_nothing_up_after_its_first_call(monkeypatch):
    x = sample(shape=(4, 4))
    plan = lw.plan(lw.eltwise, x, [ops.add(x), ops.mul(3)], out=np.zeros((8, 8), np.float32)[:4, :4])
    plan(x)
    for name in "lookup", "run":
        monkeypatch.delitem(type(plan).__call__.__globals__, name)
    assert_new(plan(x), 6 * x)


def test_a_plan_made_with_a_dense_out_keeps_its_order():
    x = sample(shape=(3, 4))
    assert_new(lw.plan(lw.reorder, x, out=np.empty((3, 4), np.float32, "F"))(x), np.asfortranarray(x))


@pytest.mark.parametrize("shape", [(0, 3, 2), (3, 0, 2), (1, 1, 1), (1, 3, 1), ()], ids=str)
def test_a_plan_allocates_whatever_the_strides_of_empty_and_single_axes(shape):
    x = sample(shape=shape)
    for strides in [(-400, 4, 1000), (4, 4000, 0), (4, 12, 36)] if shape else [()]:
        if strides[-1:] != (0,) or shape[-1] == 1:
            assert_same(lw.plan(lw.reorder, x, out=lw.Spec(shape, np.float32, strides))(x), x)
    assert_same(lw.reorder(x.T), x.T)


def test_a_plan_returns_indices_and_fresh_results(tier):
    plan = lw.plan(lw.max_pool, lw.Spec((4,), np.uint8), 2, layout="w", return_indices=True)
    first, second = plan(np.array([1, 2, 4, 3], np.uint8)), plan(np.array([8, 7, 5, 6], np.uint8))
    assert np.array([first, second]).tolist() == [[[2, 4], [1, 2]], [[8, 6], [0, 3]]]


@each_primitive
def test_operands_replace_the_arrays_of_the_post_ops(tier, name):
    def chain(gain, shift):
        return [ops.mul(gain, axis=0), ops.add(2), ops.sub(shift)]

    x, shape = sample(), run(name, sample()).shape
    planned, swapped = ([sample(shape=shape[:1], seed=seed), sample(shape=shape, seed=seed)] for seed in (1, 2))
    plan, sources = consult(lw.plan, name, x, post_ops=chain(*planned)), sources_of(bound(name, x))
    assert_same(plan(*sources, operands=swapped), run(name, x, post_ops=chain(*swapped)))
    assert_same(plan(*sources), run(name, x, post_ops=chain(*planned)))
    for wrong in swapped[:1], swapped[::-1], [swapped[0], swapped[1][..., :-1]]:
        with pytest.raises((TypeError, ValueError), match="operand"):
            plan(*sources, operands=wrong)


def test_descriptor_tells_the_algorithm_factors_and_post_ops():
    spec = lw.Spec((1, 8, 10, 3), np.uint8)
    keywords = {"layout": "nhwc", "mode": "cubic", "post_ops": [ops.relu()], "dtype": np.float16}
    descriptor = lw.plan(lw.resize, spec, (16, 5), **keywords).descriptor
    assert [(source.shape, source.dtype) for source in descriptor.sources] == [((1, 8, 10, 3), np.uint8)]
    assert (descriptor.result.shape, descriptor.result.dtype) == ((1, 16, 5, 3), np.float16)
    assert (descriptor.algorithm, tuple(descriptor.factors), len(descriptor.post_ops)) == ("cubic", (2, 0.5), 1)


@each_primitive
def test_explain_names_the_implementation_that_plan_chose(tier, name):
    plan = consult(lw.plan, name, sample())
    assert plan.implementation.startswith(f"{plan.isa}:")
    assert plan.implementation.partition(":")[2] in consult(lw.explain, name, sample())


@each_primitive
def test_explain_gives_a_verdict_on_each_implementation(tier, name):
    lines = consult(lw.explain, name, sample()).splitlines()
    verdicts = [line.split(maxsplit=1) for line in lines if line.startswith("  ") and ":" in line.split()[0]]
    assert [name.partition(":")[2] for name, _ in verdicts] == [i.name for i in CATALOGUE[name].implementations]
    assert [name for name, verdict in verdicts if verdict == "chosen"] == [
        consult(lw.plan, name, sample()).implementation
    ]
    assert lines[0].endswith(f"up to {tier}")
    assert lines[-1].startswith("stage ")


@pytest.mark.emulated
@each_primitive
@each_common_dtype
def test_ordinary_calls_run_vector_code_of_no_higher_tier_than_allowed(tier, name, dtype):
    tiers = list(lw.cpu().isas)
    isa = consult(lw.plan, name, sample(dtype, FEATURES)).isa
    assert isa == "portable" if tier == "portable" else isa in tiers[: tiers.index(tier) + 1]
    if tier != "portable" and converts_in_vectors(tier, dtype):
        assert isa != "portable"


@pytest.mark.emulated
@pytest.mark.parametrize("post_ops", [[], [ops.relu()], [ops.add(np.ones(64), axis="c"), ops.gelu()]], ids=len)
def test_float16_average_pooling_uses_the_best_conversions(tier, post_ops):
    plan = lw.plan(lw.avg_pool, lw.Spec(FEATURES, np.float16), 3, layout="nhwc", post_ops=post_ops)
    assert plan.isa in ((tier,) if converts_in_vectors(tier, np.float16) else (tier, "portable"))


@pytest.mark.parametrize(("dtype", "isa"), [(np.float32, "avx512"), (np.int16, "avx2")])
def test_a_call_names_a_tier_only_if_that_has_a_kernel_for_its_type(dtype, isa):
    x = lw.Spec(FEATURES, dtype)
    with in_force(recorded_target("avx512")):
        assert lw.plan(lw.max_pool, x, 2, layout="nhwc").isa == isa
        assert lw.plan(lw.reorder, x, layout="nhwc", out_layout="nchw").isa == isa
        assert lw.plan(lw.resize, x, scale=2, layout="nhwc").isa == isa


@pytest.mark.emulated
@each_dtype(DTYPES)
def test_unusual_pooling_is_vector_code_too(tier, dtype):
    windows = {"kernel": 3, "dilation": 2}, {"kernel": 40}, {"kernel": 2, "return_indices": True}
    for channels in 1, 3, 64:
        for window in windows:
            plan = lw.plan(lw.max_pool, lw.Spec((1, 90, 90, channels), dtype), layout="nhwc", **window)
            assert (plan.isa == "portable") == (tier == "portable") or not converts_in_vectors(tier, dtype)


def test_strides_not_the_layouts_name_choose_the_kernel(tier):
    x = sample(shape=FEATURES)
    named = lw.plan(lw.max_pool, x, 3, layout="nhwc")
    assert lw.plan(lw.max_pool, x.transpose(0, 3, 1, 2), 3, layout="nchw").implementation == named.implementation


@pytest.mark.parametrize("verbose", ["0", "1"])
def test_verbose_logs_each_dispatch(verbose):
    script = """
import logging, numpy as np, lanewise as lw
records = []
handler = logging.Handler()
handler.emit = records.append
logging.getLogger("lanewise").addHandler(handler)
for _ in range(2):
    lw.max_pool(np.ones((4, 4), np.float32), 2, layout="hw")
print(["max_pool" in record.getMessage() and "portable" in record.getMessage() for record in records])
"""
    assert run_python(script, LANEWISE_VERBOSE=verbose, LANEWISE_MAX_ISA="portable") == str([True, True] * int(verbose))


@each_primitive
def test_caches_keep_no_array_alive(name):
    x, operand = sample(), np.ones(2, np.float32)
    out = np.empty_like(run(name, x))
    run(name, x, post_ops=[ops.add(operand, axis=0)], out=out)
    references = [weakref.ref(array) for array in (x, operand, out)]
    del x, operand, out
    assert [reference() is None for reference in references] == [True] * 3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["max_pool", "resize", "binary"])
def test_caches_are_bounded(name):
    def held_after(shapes):
        for height, width in shapes:
            run(name, np.zeros((1, height + 1, width + 1, 1), np.float32))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    shapes = np.random.default_rng(0).permutation(list(np.ndindex(110, 110))).tolist()
    tracemalloc.start()
    try:
        first, second = held_after(shapes[:6000]), held_after(shapes[6000:])
    finally:
        tracemalloc.stop()
    assert second < 1.2 * first + 500_000


def test_a_repeated_call_tells_its_numbers_apart(tier):
    """Programs are compiled for 0, for 1, and for each range of integers; a call must never find another's."""
    x = np.array([3, -5, 100], np.int32)
    numbers = [1, 0, 2, -1, 127, 128, -128, -129, 2**24 + 1, 2**31, -(2**31) - 1, 2**63, 1.0, 0.0, -0.0, 0.5]
    for number in numbers * 2:
        want = np.clip(np.rint(x.astype(np.float64) * number), -(2**31), 2**31 - 1)
        assert lw.binary("mul", x, number, dtype=np.int32).tolist() == want.tolist()
        assert lw.weighted_sum([x], [number], dtype=np.float32).tolist() == pytest.approx(x * float(number))


def test_an_option_that_is_changed_in_place_is_read_again(tier):
    class Size:  # as a torch tensor is: mutable, and hashed by its identity
        shape, value = (), 2

        def tolist(self):
            return self.value

    x, size = np.zeros((12, 12), np.float32), Size()
    for size.value in 2, 2, 3, 3, 4:
        assert lw.max_pool(x, size, layout="hw").shape == (12 // size.value,) * 2
