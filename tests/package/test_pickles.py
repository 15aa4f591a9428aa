"""Ops, Specs, plans and graphs pickle as descriptions, and open in a process that has done nothing else."""

import contextlib
import copy
import inspect
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import _stored, ops
from lanewise._primitives import catalogue
from support import networks
from support.arrays import assert_same
from support.cameras import Shot
from support.graphs import every_primitive
from support.primitives import bound, consult, each_primitive, run, sample, sources_of
from support.processes import load_in_new_process
from support.products import whole_numbers

CHAIN = [ops.clip(high=30), ops.sub(np.arange(5, dtype=np.float32), axis="c"), ops.gelu("tanh"), ops.pow(2)]
SPECS = [lw.Spec((2, 3), "bfloat16"), lw.Spec((), ">f4"), lw.Spec((2, 3), np.int16, (-2, 5))]
KEPT = Path(__file__).parents[1] / "pickles"  # never write one again: they stand for those that users have kept


def call_elsewhere(function, *arguments):
    return load_in_new_process(pickle.dumps(function), "loaded(*arguments)", arguments=arguments)


@pytest.mark.parametrize("duplicate", [lambda value: load_in_new_process(pickle.dumps(value)), copy.deepcopy])
def test_ops_and_specs(duplicate):
    x, (chain, specs) = sample(), duplicate([list(map(copy.copy, items)) for items in (CHAIN, SPECS)])
    assert_same(lw.eltwise(x, chain, layout="nhwc"), lw.eltwise(x, CHAIN, layout="nhwc"))
    assert specs == SPECS


@each_primitive
def test_a_plan_is_dispatched_where_it_is_loaded(name):
    x, post_ops = sample(), [ops.mul([2, 3], axis=0)]
    with lw.max_isa("portable"):
        stored = pickle.dumps(copy.copy(consult(lw.plan, name, x, post_ops=post_ops)))
    got, chosen = load_in_new_process(stored, "loaded(*xs), loaded.implementation", xs=sources_of(bound(name, x)))
    assert_same(got, run(name, x, post_ops=post_ops))
    assert chosen == consult(lw.plan, name, x, post_ops=post_ops).implementation


@each_primitive
@pytest.mark.parametrize("wrap", [np.asarray, memoryview])
def test_a_plan_carries_no_data_of_its_sources_or_out(name, wrap):
    x = sample(shape=(8, 24, 24, 32))
    assert len(pickle.dumps(consult(lw.plan, name, wrap(x), out=run(name, x)))) < 1000


def test_a_source_that_is_also_an_operand_keeps_its_values_as_the_operand():
    x, bias = sample(), sample(shape=(5,))
    assert_same(call_elsewhere(lw.plan(lw.eltwise, x, [ops.add(x)]), 2 * x), 3 * x)
    assert_same(call_elsewhere(lw.plan(lw.weighted_sum, [bias] * 5, bias), *[bias] * 5), bias * bias.sum())


def test_a_plan_is_pickled_as_it_was_made():
    x, kernel = sample(), np.array([2, 2])
    plan = lw.plan(lw.max_pool, x, kernel, layout="nhwc")
    kernel[:] = 3
    assert_same(call_elsewhere(plan, x), plan(x))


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
    plan = consult(lw.plan, name, x, **keywords)
    assert_same(call_elsewhere(plan, *sources_of(bound(name, x))), run(name, x, **keywords))


def test_a_fill_and_many_scales_are_pickled_as_they_were_planned():
    x, fill, scales = sample(), [1, 2, 3, 4, 5], np.ones(100)
    letterbox = lw.plan(lw.resize, x, 8, layout="nhwc", fit="pad", fill=fill)
    total = lw.plan(lw.weighted_sum, [x] * 100, scales)
    fill[0] = scales[0] = 9
    assert_same(call_elsewhere(letterbox, x), letterbox(x))
    assert_same(call_elsewhere(total, *[x] * 100), total(*[x] * 100))


@each_primitive
def test_an_argument_that_cannot_be_pickled_is_refused_or_left_out(name):
    call = bound(name, sample())
    signature = inspect.signature(call.func)
    keywords = signature.bind(*call.args, **call.keywords).arguments
    plans = []
    for parameter in signature.parameters:
        with contextlib.suppress(TypeError, ValueError):
            plans.append(lw.plan(call.func, **keywords | {parameter: np}))
    if plans:
        for got in load_in_new_process(pickle.dumps(plans), "[plan(*xs) for plan in loaded]", xs=sources_of(call)):
            assert_same(got, call())


@each_primitive
def test_a_graph_of_one_primitive(name):
    x, graph = sample(), lw.Graph()
    call, traced = bound(name, x), graph.input(x.shape, x.dtype)
    arguments = [[traced] * 3] if name == "weighted_sum" else [traced if arg is x else arg for arg in call.args]
    graph.output(call.func(*arguments, **call.keywords))
    assert_same(call_elsewhere(graph.compile(), x), call())


def test_the_catalogue_has_every_primitive():
    functions = dict(inspect.getmembers(lw, inspect.isfunction))
    with_out = {name for name in functions if "out" in inspect.signature(functions[name]).parameters}
    assert catalogue.PRIMITIVES.keys() == with_out | {"reorder_yuv"}


@lw.fuse
def decorated(a, b):
    return a * b + 1


EIGHTHS = (np.random.default_rng(0).integers(-64, 64, (1, 6, 6, 3)) / 8).astype(np.float32)


def assert_every_primitive(got):
    for pair in zip(got, every_primitive(EIGHTHS), strict=True):
        assert_same(*pair)


def test_graphs_and_fused_functions():
    graph = lw.Graph()
    graph.output(*every_primitive(graph.input(EIGHTHS.shape, np.float32)))
    assert_every_primitive(load_in_new_process(pickle.dumps(graph), "loaded.compile()(x)", x=EIGHTHS))
    for run_graph in graph.compile(), graph.compile(fuse=False):
        got, partitions = load_in_new_process(pickle.dumps(run_graph), "loaded(x), loaded.partitions", x=EIGHTHS)
        assert_every_primitive(got)
        assert partitions == run_graph.partitions
    assert_every_primitive(call_elsewhere(lw.fuse(every_primitive), EIGHTHS))
    assert load_in_new_process(pickle.dumps(decorated)) is decorated


def test_a_graph_chooses_its_kernels_where_it_is_loaded():
    graph = lw.Graph()
    graph.output(lw.max_pool(graph.input((8, 8), np.float32), 2, layout="hw"))
    stored, capped = pickle.dumps(graph.compile()), {"LANEWISE_MAX_ISA": "portable"}
    assert load_in_new_process(stored, "loaded.partitions[0].implementation", environment=capped).startswith(
        "portable:"
    )


def test_plans_of_format_1_still_load():
    x, stored = sample(), (KEPT / "plans_1.pickle").read_bytes()
    spec, chain, pooled, boxed = load_in_new_process(stored, "(*loaded[:2], loaded[2](x), loaded[3](x))", x=x)
    assert spec == lw.Spec(x.shape, np.float32)
    assert_same(lw.eltwise(x, chain), np.minimum(x, 30) * 2)
    assert_same(pooled, lw.max_pool(x, 3, 2, "same", layout="nhwc", post_ops=[ops.sub(np.arange(5), axis="c")]))
    assert_same(boxed, lw.resize(x, 8, layout="nhwc", out_layout="nchw", fit="pad", fill=9, dtype="float16"))


def test_graphs_of_format_1_still_load():
    stored = (KEPT / "graphs_1.pickle").read_bytes()
    for got in load_in_new_process(stored, "loaded[0].compile()(x), loaded[1](x), loaded[2](x)", x=EIGHTHS):
        assert_every_primitive(got)


def test_products_of_format_1_still_load():
    x, w, picture = whole_numbers((1, 4, 5, 6)), whole_numbers((6, 6, 3, 3), 1), whole_numbers((1, 3, 8, 8))
    calls = """loaded["constant"], loaded["plan"](x), loaded["plain_plan"](x, w[..., 0, 0]),
        loaded["graph"].compile()(x), loaded["compiled"](x), loaded["model"](picture)"""
    stored = (KEPT / "products_1.pickle").read_bytes()
    *got, scores = load_in_new_process(stored, f"({calls})", x=x, w=w, picture=picture)
    y = ref.conv(x, w, w[0, :, 0, 0], 2, 1, layout="nhwc")
    y = ref.conv_transpose(y, w[:, :3], None, 2, groups=2, output_padding=1, layout="nhwc") @ w[..., 0, 0]
    for pair in zip(got, (w, ref.conv(x, w, None, 2, 1, layout="nhwc"), x @ w[..., 0, 0], y, y), strict=True):
        np.testing.assert_array_equal(*pair)
    networks.assert_close(scores, networks.reference(networks.weights_of(), picture))


ROWS = (np.random.default_rng(0).integers(-64, 64, (1, 4, 3, 6)) / 32).astype(np.float32)


def assert_all_close(results, wanted, tolerance=1e-5):
    for got, want in zip(results, wanted, strict=True):
        assert np.shape(got) == np.shape(want)
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def test_rows_of_format_1_still_load():
    x, gain, stored = ROWS, np.arange(6), (KEPT / "rows_1.pickle").read_bytes()
    calls = 'loaded["graph"].compile()(x), loaded["compiled"](x), [plan(x) for plan in loaded["plans"]]'
    *graphs, planned = load_in_new_process(stored, calls, x=x)
    parts = ref.eltwise(ref.layer_norm(x, gain, gain), [["erf"]]), ref.rms_norm(x, gain), ref.log_softmax(x, (1, 2))
    groups = ref.group_norm(x, 2, layout="nchw")
    for got in graphs:
        joined = np.concatenate([*parts, ref.softmax(x, 1), groups], 1)
        assert_all_close(got, (joined, x.argmin(1), x.mean((2, 3)), x.max()))
    normalised = ref.eltwise(ref.layer_norm(x, 2, None, (2, 3), epsilon=0.5), [["erf"]])
    assert_all_close(planned, (normalised, groups, x.sum((1, 3), keepdims=True)), 1e-3)


def test_the_routines_of_format_1_still_load():
    """A model, and a graph that it became a part of."""
    x, stored = ROWS, (KEPT / "rows_1.pickle").read_bytes()
    order = np.argsort(-x, kind="stable")
    doubled, squared = x * np.where(np.argsort(order) < 2, 2, 1), x ** np.reshape([1, 1, 2, 1], (4, 1, 1))
    picked = np.take_along_axis(x, order[..., :2], 3), doubled, squared, x[..., -1:, :1], x[..., np.arange(13) % 6]
    for got in load_in_new_process(stored, 'loaded["model"](x), loaded["routines"](x)', x=x):
        assert_all_close(got, (x.cumsum(1) - x, x.sum((0, 3)).T, *picked, ref.softmax(x), np.triu(x)))


def test_the_cameras_calls_of_format_1_still_load():
    shot, stored = Shot.of("nv21", (6, 10), order="bgr"), (KEPT / "camera_1.pickle").read_bytes()
    x, boxes = EIGHTHS[0], [[1, 0.5, 5, 4]]
    calls = """loaded["frame"].__array__(), [plan(loaded["frame"]) for plan in loaded["frame_plans"]],
        loaded["crops"](x, boxes), loaded["graph"].compile()(x), loaded["compiled"](x), loaded["geometry"]"""
    colors, from_frames, crops, *graphs, geometry = load_in_new_process(stored, f"({calls})", x=x, boxes=boxes)
    np.testing.assert_allclose(colors, shot.colors(), atol=0.55)
    small = shot.colors(ref.resize(shot.pixels, 4, layout="hwc", fit="crop", align="start"))
    assert_all_close(from_frames, (colors.transpose(2, 0, 1), small), 0.1)
    assert_all_close([crops], [ref.crop_resize(x, boxes, 3, layout="hwc", fit="pad", fill=2)])
    cropped = ref.resize(x, 4, layout="hwc", fit="crop", crop_fraction=0.8)
    labels = ref.resize_argmax(x, 12, layout="hwc").astype(int)
    for got in graphs:
        warped = ref.warp(x, [[1, 0, 0.5], [0, 1, 9]], 4, layout="hwc", fill=None)
        gradient = ref.resize_backward(x, (3, 6, 3), layout="hwc", fit="pad", align="start")
        assert_all_close(got, (cropped, warped, gradient, x[0][labels]))
    assert geometry == lw.resize_geometry((30, 40), 20, fit="pad", align="start")


def test_a_pickle_from_a_later_release_says_so(monkeypatch):
    monkeypatch.setattr(_stored, "VERSION", _stored.VERSION + 1)
    with pytest.raises(ChildProcessError, match=r"ValueError: .* newer lanewise"):
        load_in_new_process(pickle.dumps(ops.relu()))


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


def test_what_python_pickled_by_its_modules_name_still_opens():
    """Public functions and classes, and the records that calls return, from before their modules moved."""
    stored = (KEPT / "references_1.pickle").read_bytes()
    kept = load_in_new_process(stored)
    assert len(kept["names"]) == 24
    assert all(item is getattr(lw, name) for name, item in kept["names"].items())
    assert kept["types"] == [type(ops.relu()), type(lw.plan(lw.reorder, SPECS[1])), type(lw.fuse(np.negative))]
    assert kept["partial"](np.float32([2])).tolist() == [3]
    assert kept["cpu"].isas == ("portable", "avx2")
    assert kept["descriptor"].result == lw.Spec((2, 2), np.float32)
    assert kept["geometry"] == lw.resize_geometry((30, 40), 20, fit="pad")
    assert str(kept["partitions"]).startswith("0: elementwise [add, tanh] on avx2:registers")
    # Each must also open when it is the first thing that a process asks of lanewise.
    for module, name in ("_spec", "Spec"), ("_graph.fused", "fuse"), ("_dispatch.plan", "explain"):
        assert load_in_new_process(f"clanewise.{module}\n{name}\n.".encode()) is getattr(lw, name)
