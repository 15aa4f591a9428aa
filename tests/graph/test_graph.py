"""`lanewise.Graph`, and the partitions that patterns make."""

import pickle

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise._graph import matcher, recorder
from support.arrays import assert_same
from support.processes import load_in_new_process

F32 = np.float32
A, B = (np.random.default_rng(0).integers(-64, 64, (2, 1, 6, 6, 3)) / 8).astype(F32)


def pool(x):
    return lw.max_pool(x, 3, 1, 1, layout="nhwc")


def graph_of(function, *arrays):
    graph = lw.Graph()
    results = function(*(graph.input(array.shape, array.dtype) for array in arrays))
    graph.output(*(results if isinstance(results, tuple) else [results]))
    return graph


def assert_all_same(got, want):
    for pair in zip(*(each if isinstance(each, tuple) else [each] for each in (got, want)), strict=True):
        assert_same(*pair)


def checked_partitions(function):
    run = graph_of(function, A, B).compile()
    assert_all_same(run(A, B), function(A, B))
    return run.partitions


def used_outside(a, b):
    y = pool(a)
    return y + 1, y


def around_numpy(a, b):
    y = pool(a) * 2
    return (y + 1) * np.fmod(y, 3)


def two_anchors(a, b):
    return pool(a) + lw.resize(b, (6, 6), layout="nhwc", mode="nearest")


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda a, b: pool(a), ["max_pool: max_pool"]),
        (lambda a, b: b - pool(a), ["pooling_post_ops: max_pool subtract"]),
        (
            lambda a, b: (y := pool(a)) * lw.eltwise(y, [ops.relu()]),
            ["pooling_post_ops: max_pool eltwise relu multiply"],
        ),
        (lambda a, b: np.where((y := pool(a)) > 0, b, y), ["pooling_post_ops: max_pool greater where"]),
        (lambda a, b: lw.binary("max", a, b) * 2, ["binary_post_ops: binary multiply"]),
        (lambda a, b: -lw.select(a, a, b), ["select_post_ops: select negative"]),
        (lambda a, b: abs(lw.weighted_sum([a, b])), ["sum_post_ops: weighted_sum absolute"]),
        (lambda a, b: lw.reorder(a, layout="nhwc", out_layout="chw") + 1, ["reorder_post_ops: reorder add"]),
        (lambda a, b: a * b + abs(a) * b, ["elementwise: multiply absolute multiply add"]),
        (lambda a, b: abs(0.5 * a - b * 2 + a), ["weighted_sum: multiply multiply subtract add absolute"]),
        (lambda a, b: sum([a * 2, b * 4]), ["weighted_sum: multiply multiply add add"]),
        (lambda a, b: a.astype(F32) * 2 + b, ["weighted_sum: astype multiply add"]),
        (lambda a, b: pool(a).T[None].astype(np.float16), ["pooling_post_ops: max_pool transpose index astype"]),
        (lambda a, b: pool(a).clip(0, 255).astype(np.uint8), ["pooling_post_ops: max_pool clip astype"]),
        (
            lambda a, b: lw.reorder(a + b, post_ops=[ops.quantize(0.5)], dtype=np.int8),
            ["elementwise: add reorder quantize"],
        ),
        (lambda a, b: (np.sin(a), b + 1)[1], ["elementwise: add"]),
        (two_anchors, ["max_pool: max_pool", "resize_post_ops: resize add"]),
        (used_outside, ["max_pool: max_pool", "elementwise: add"]),
        (around_numpy, ["pooling_post_ops: max_pool multiply", "numpy: fmod", "elementwise: add multiply"]),
    ],
)
def test_patterns(function, expected):
    assert [f"{p.pattern}: {' '.join(p.ops)}" for p in checked_partitions(function)] == expected


def test_a_trailing_transpose_is_done_by_the_store():
    assert graph_of(lambda a: pool(a).transpose(0, 3, 1, 2), A).compile()(A).flags.c_contiguous


def test_without_fusion_each_operation_is_a_partition():
    partitions = graph_of(lambda a, b: np.sin(pool(a) * 2 + b), A, B).compile(fuse=False).partitions
    assert [partition.ops for partition in partitions] == [("max_pool",), ("multiply",), ("add",), ("sin",)]
    assert [partition.implementation == "numpy" for partition in partitions] == [False, False, False, True]


def add_many(x, count):
    for _ in range(count):
        x = x + 1
    return x


@pytest.mark.parametrize(("count", "lengths"), [(32, [33]), (33, [33, 1]), (70, [33, 32, 6])])
def test_a_long_chain_is_split(count, lengths):
    assert [len(partition.ops) for partition in checked_partitions(lambda a, b: add_many(pool(a), count))] == lengths


def test_many_values_may_be_alive_within_a_chain(tier):
    assert len(checked_partitions(lambda a, b: sum([(y := pool(a)), *[y - k for k in range(14)]]))) == 1


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (used_outside, "the result of max_pool is an output"),
        (around_numpy, "several readers, and further on fmod of float32 has no kernel"),
        (two_anchors, "add belongs to another partition"),
        (lambda a, b: add_many(a, 40), "up to 32 steps"),
        (lambda a, b: lw.adaptive_max_pool(a, 1, layout="nhwc") * b, "multiply broadcasts it"),
        (lambda a, b: pool(a) * np.ones(3), "multiply works on float64"),
        (lambda a, b: (a > b).astype(np.uint8) + 1, "add of uint8 wraps"),
        (lambda a, b: abs(a).astype(np.uint8), "clip to its range first"),
    ],
)
def test_printed_partitions_say_why_a_chain_ended(function, reason):
    assert reason in str(checked_partitions(function))


def test_the_matcher_honours_priority_alternation_and_bounds():
    def pattern(name, priority, *repeats):
        then = tuple(
            matcher.Repeat(tuple(matcher.Operation((n,)) for n in names), *bounds) for names, *bounds in repeats
        )
        return matcher.Pattern(name, priority, matcher.Operation(("max_pool",)), then)

    graph = graph_of(lambda a: np.exp(abs(-pool(a) + 1)), A)
    patterns = [
        pattern("low", 1, (["negative"], 1, 1)),
        pattern("high", 2, (["tanh"], 0, 1), (["add", "negative", "absolute"], 1, 2)),
        pattern("too short", 3, (["negative"], 1, 1), (["add"], 2, 5)),
    ]
    first = matcher.partition(matcher.Subject(graph._recorder.nodes, graph._outputs), patterns)[0]
    assert (first.pattern, [node.name for node in first.nodes]) == ("high", ["max_pool", "negative", "add"])


def test_ten_thousand_nodes_need_no_recursion():
    run = graph_of(lambda a: add_many(a, 10_000), A).compile()
    assert_same(run(A), A + 10_000)
    assert_same(load_in_new_process(pickle.dumps(run), "loaded(a)", a=A), A + 10_000)


def test_the_size_of_a_graph_is_limited(monkeypatch):
    monkeypatch.setattr(recorder, "MAX_GRAPH_NODES", 5)
    with pytest.raises(ValueError, match="up to 5 operations"):
        graph_of(lambda a: add_many(a, 6), A)


def test_a_graph_that_does_not_fit_into_another_adds_nothing_to_it(monkeypatch):
    run, graph = graph_of(lambda a: add_many(a, 3), A).compile(), lw.Graph()
    monkeypatch.setattr(recorder, "MAX_GRAPH_NODES", 5)
    y = run(graph.input(A.shape, F32))
    with pytest.raises(ValueError, match="up to 5 operations"):
        run(y)
    graph.output(add_many(y, 2))
    assert_same(graph.compile()(A), A + 5)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32"])
def test_python_integers_are_given_the_declared_type_if_they_fit(dtype):
    run, limits = graph_of(np.copy, np.zeros(2, dtype)).compile(), np.iinfo(dtype)
    assert_same(run([limits.min, limits.max]), np.array([limits.min, limits.max], dtype))
    for given in ([limits.min - 1, 0], (0, limits.max + 1)):
        with pytest.raises(ValueError, match=f"input 0 must be from {limits.min} to {limits.max}"):
            run(given)
    with pytest.raises(TypeError, match="declared type"):
        run([0.5, 1])


@pytest.mark.parametrize(
    "function",
    [
        np.linalg.inv,
        lambda a: np.linalg.solve(a, a + 1),
        lambda a: np.linalg.cholesky(a @ a.T),
        lambda a: np.average(a, 0, abs(a)),
        lambda a: np.average(a[0], weights=abs(a[1]), keepdims=True),
        lambda a: getattr(parts := np.linalg.svd(a), "S", parts[1]) * len(getattr(parts, "_fields", "")),
        lambda a: a.reshape(-1, order="c"),
    ],
)
def test_functions_that_numpy_runs(function):
    matrix = A[0, :3, 0].astype(np.float64)
    np.testing.assert_allclose(graph_of(function, matrix).compile()(matrix), function(matrix), rtol=1e-12)


@pytest.mark.parametrize(
    "write",
    [
        np.copyto,
        lambda to, a: np.putmask(to, B > 0, a),
        lambda to, a: np.put(to, 0, a),
        lambda to, a: a.cumsum(0, None, to),
    ],
)
def test_a_function_that_writes_into_an_argument_is_refused_and_changes_nothing(write):
    captured = B.copy()
    for function in (lambda a: write(captured, a), lambda a: write(a + 1, a)):
        with pytest.raises(TypeError, match="cannot be traced"):
            graph_of(function, A)
    assert_same(captured, B)


def test_shapes_and_types_are_inferred():
    y = lw.max_pool(lw.Graph().input([2, 9, 8, 3], "uint8"), 2, layout="nhwc").T * F32(2)
    assert (y.shape, y.dtype, y.ndim) == ((3, 4, 4, 2), (np.ones(1, np.uint8) * F32(2)).dtype, 4)


def test_a_compiled_graph_is_not_changed_by_later_additions():
    graph = lw.Graph()
    y = graph.input(A.shape, F32) + 1
    graph.output(y)
    first = graph.compile()
    graph.output(y * graph.input((), F32))
    assert_same(first(A), A + 1)
    assert_all_same(graph.compile()(A, 2), (A + 1, (A + 1) * 2))


def test_misuse():
    graph, run = lw.Graph(), graph_of(np.negative, A).compile()
    x = graph.input((2,), F32)
    for call, error, message in [
        (graph.compile, ValueError, "no output"),
        (lambda: graph.output(A), TypeError, "value of this graph"),
        (lambda: graph.input((2, -1), F32), ValueError, "shape"),
        (lambda: graph.input((2,), complex), TypeError, "dtype"),
        (lambda: x + lw.Graph().input((2,), F32), ValueError, "outside the graph"),
        (lambda: pool(x), ValueError, "needs 4 axes"),
        (lambda: bool(x), TypeError, "branched on"),
        (lambda: run(A, A), TypeError, "takes 1 arrays"),
        (lambda: run(A[0]), ValueError, "declared shape"),
        (lambda: run(A.astype(np.float16)), TypeError, "declared type"),
    ]:
        with pytest.raises(error, match=message):
            call()
