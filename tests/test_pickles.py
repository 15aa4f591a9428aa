"""Ops, Specs and plans pickle as descriptions, and so reach other processes."""

import copy
import inspect
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import _stored, ops
from support.arrays import assert_same
from support.primitives import bound, consult, each_primitive, run, sample, sources_of

CHAIN = [ops.clip(high=30), ops.sub(np.arange(5, dtype=np.float32), axis="c"), ops.gelu("tanh"), ops.pow(2)]


def reloaded(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("duplicate", [reloaded, copy.copy, copy.deepcopy])
def test_ops_and_specs(duplicate):
    x = sample()
    assert_same(lw.eltwise(x, list(map(duplicate, CHAIN)), layout="nhwc"), lw.eltwise(x, CHAIN, layout="nhwc"))
    for spec in lw.Spec((2, 3), "bfloat16"), lw.Spec((), ">f4"), lw.Spec((2, 3), np.int16, (-2, 5)):
        assert duplicate(spec) == spec


@each_primitive
def test_plans(name):
    x = sample()
    post_ops = [ops.mul([2, 3], axis=0)]
    plan = reloaded(reloaded(consult(lw.plan, name, x, post_ops=post_ops)))
    assert_same(plan(*sources_of(bound(name, x))), run(name, x, post_ops=post_ops))


@each_primitive
def test_a_plan_is_dispatched_where_it_is_loaded(name):
    with lw.max_isa("portable"):
        stored = pickle.dumps(consult(lw.plan, name, sample()))
        assert pickle.loads(stored).isa == "portable"
    assert pickle.loads(stored).implementation == consult(lw.plan, name, sample()).implementation


@each_primitive
@pytest.mark.parametrize("wrap", [np.asarray, memoryview])
def test_a_plan_carries_no_data_of_its_sources_or_out(name, wrap):
    x = sample(shape=(8, 24, 24, 32))
    assert len(pickle.dumps(consult(lw.plan, name, wrap(x), out=run(name, x)))) < 1000


def test_a_source_that_is_also_an_operand_keeps_its_values_as_the_operand():
    x, bias = sample(), sample(shape=(5,))
    assert_same(reloaded(lw.plan(lw.eltwise, x, [ops.add(x)]))(2 * x), 3 * x)
    assert_same(reloaded(lw.plan(lw.weighted_sum, [bias] * 5, bias))(*[bias] * 5), bias * bias.sum())


def test_a_plan_is_pickled_as_it_was_made():
    x, kernel = sample(), np.array([2, 2])
    plan = lw.plan(lw.max_pool, x, kernel, layout="nhwc")
    kernel[:] = 3
    assert_same(reloaded(plan)(x), plan(x))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("binary", {"scales": [2, 3]}),
        ("binary", {"zero_points": [-1, 4]}),
        ("binary", {"scales": [2, 3], "zero_points": [-1, 4]}),
        ("select", {"scales": [2, 3]}),
        ("weighted_sum", {"scales": [2, 3, 4]}),
        ("resize", {"scale": None, "size": 8, "fit": "pad", "fill": 7}),
    ],
)
def test_plans_with_constants(name, keywords):
    x = sample()
    plan = reloaded(consult(lw.plan, name, x, **keywords))
    assert_same(plan(*sources_of(bound(name, x))), run(name, x, **keywords))


def test_a_fill_and_many_scales_are_pickled_as_they_were_planned():
    x, fill, scales = sample(), [1, 2, 3, 4, 5], np.ones(100)
    letterbox = lw.plan(lw.resize, x, 8, layout="nhwc", fit="pad", fill=fill)
    total = lw.plan(lw.weighted_sum, [x] * 100, scales)
    fill[0] = scales[0] = 9
    assert_same(reloaded(letterbox)(x), letterbox(x))
    assert_same(reloaded(total)(*[x] * 100), total(*[x] * 100))


@each_primitive
def test_an_argument_that_cannot_be_pickled_is_refused_or_left_out(name):
    call = bound(name, sample())
    signature = inspect.signature(call.func)
    keywords = signature.bind(*call.args, **call.keywords).arguments
    for parameter in signature.parameters:
        try:
            plan = lw.plan(call.func, **keywords | {parameter: np})
        except (TypeError, ValueError):
            continue
        assert_same(reloaded(plan)(*sources_of(call)), call())


def test_pickles_of_the_first_release_still_load():
    kept = Path(__file__).parent / "pickles" / "plans_1.pickle"  # of format 1: never write it again
    spec, chain, pool, letterbox = pickle.loads(kept.read_bytes())
    x = sample()
    assert spec == lw.Spec(x.shape, np.float32)
    assert_same(lw.eltwise(x, chain), np.minimum(x, 30) * 2)
    assert_same(pool(x), lw.max_pool(x, 3, 2, "same", layout="nhwc", post_ops=[ops.sub(np.arange(5), axis="c")]))
    assert_same(letterbox(x), lw.resize(x, 8, layout="nhwc", out_layout="nchw", fit="pad", fill=9, dtype="float16"))


def test_a_pickle_from_a_later_release_says_so(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_stored, "VERSION", _stored.VERSION + 1)
        stored = pickle.dumps(ops.relu())
    with pytest.raises(ValueError, match="newer lanewise"):
        pickle.loads(stored)


@pytest.fixture
def threaded_work(restore_threads):
    """A plan large enough for the pool, which is left running; its sources; and what one thread makes of them."""
    frames = np.random.default_rng(0).random((6, 360, 640, 4), np.float32)
    plan = lw.plan(lw.resize, frames[0], 300, layout="hwc", mode="cubic")
    lw.set_num_threads(1)
    want = np.stack([plan(frame) for frame in frames])
    lw.set_num_threads(3)
    plan(frames[0])
    return plan, frames, want


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes(threaded_work, method):
    plan, frames, want = threaded_work
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as workers:
        assert_same(np.stack(list(workers.map(plan, frames, timeout=120))), want)


@pytest.mark.peers
def test_forked_data_loader_workers(threaded_work):
    from torch.utils.data import DataLoader

    plan, frames, want = threaded_work
    loader = DataLoader(frames, None, collate_fn=plan, num_workers=2, multiprocessing_context="fork", timeout=120)
    assert_same(np.stack(list(loader)), want)
