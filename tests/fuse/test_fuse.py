"""`lanewise.fuse`, as users call it: arguments, results, `out=`, and when it is traced."""

import dataclasses
import enum
import functools
import gc
import weakref
from collections import Counter, OrderedDict, defaultdict, namedtuple
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import assert_identical, assert_same
from support.fusing import F32, pool, sample


def test_is_traced_once_for_each_signature(work):
    fused, x = lw.fuse(lambda x, k=1: x * k), sample(4, 4)
    for array in (x, x + 1, x.T, x[::-1]):
        assert_same(fused(array), array)
    fused(x, out=x.copy()), fused.partitions(x)
    assert work.traces == 1
    assert_same(fused(x[:2]), x[:2])
    assert_same(fused(x, k=3), x * 3)
    assert_same(fused(x, k=3), x * 3)
    assert work.traces == 3


def test_equal_numbers_of_different_meaning_are_different_signatures():
    fused, x = lw.fuse(lambda x, k: x * k), np.ones(3, np.uint8)
    for k in (1, 1.0, True, F32(1), 0.0, -0.0):
        assert_identical(fused(x, k), x * k)


Config = dataclasses.make_dataclass("Config", ["gain"], frozen=True)
Slotted = dataclasses.make_dataclass("Slotted", ["gain"], frozen=True, slots=True)
Unhashable = dataclasses.make_dataclass("Unhashable", ["gain"])
Gains = namedtuple("Gains", "gain")


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        *((kind, lambda held: held.gain) for kind in (Config, Slotted, Unhashable, Gains)),
        (lambda k: [Config(Config(k))], lambda held: held[0].gain.gain),
        (lambda k: frozenset([k]), max),
        (lambda k: {k: None}, max),
        (lambda k: {(k,): None}, lambda held: max(held)[0]),
        (lambda k: slice(k), lambda held: held.stop),
        (lambda k: functools.partial(max, k), lambda held: held(-1)),
        (lambda k: enum.Enum("Level", {"HIGH": k}).HIGH, lambda held: held.value),
    ],
)
def test_so_are_such_numbers_within_an_argument(wrap, unwrap):
    fused, x = lw.fuse(lambda x, held: x * unwrap(held)), np.array([200], np.uint8)
    for k in (2, 2.0, F32(2), 1, True, 0.0, -0.0, 2):
        assert_identical(fused(x, wrap(k)), x * k)


class Settings(dict):
    __getattr__ = dict.__getitem__

    def __missing__(self, key):
        return 5


class Attributes(dict):
    def __init__(self, **items):
        super().__init__(**items)
        self.__dict__ = self


class Unchangeable(OrderedDict):
    gain = 1

    def __setitem__(self, key, value):
        if key in self:
            raise KeyError(key)
        super().__setitem__(key, value)


@pytest.mark.parametrize("others", [{}, {"array": sample(2)}])
@pytest.mark.parametrize("kind", [Attributes, Unchangeable])
def test_the_attributes_of_a_subclass_of_dict_are_read_and_written(kind, others):
    @lw.fuse
    def function(x, state):
        state.gain += 1
        return x * state.gain

    x, state = sample(3), kind(**others)
    state.gain = 3
    for gain in 4, 5:
        assert_same(function(x, state), x * gain)


def test_a_subclass_of_dict_keeps_its_meaning():
    x = sample(3)
    assert_same(lw.fuse(lambda x, s: x * s.gain + s.bias + s["other"])(x, Settings(gain=2, bias=x)), x * 3 + 5)
    assert_same(lw.fuse(lambda d: d["x"] * d["k"])(defaultdict(lambda: 2, x=x)), x * 2)
    assert_same(lw.fuse(lambda x, counts: x * counts["a"] + counts["b"])(x, Counter("aaa")), x * 3)


def test_an_array_that_is_given_twice_is_one_object():
    fused, x = lw.fuse(lambda a, b: a * 2 if a is b else a - b), sample(3)
    for b, want in (x.copy(), 0 * x), (x, 2 * x), (x.copy(), 0 * x):
        assert_same(fused(x, b), want)


def test_lists_and_dicts_that_the_function_changes_are_changed_for_its_caller():
    def function(x, state, history):
        state["count"] += 1
        history.append(x - state["previous"])
        state["previous"] = x * state["count"]
        return sum(history)

    fused, out = lw.fuse(function), np.empty(3, F32)
    ours, theirs = (({"count": 0, "previous": sample(3)}, []) for _ in range(2))
    for seed in range(4):
        x = sample(3, seed=seed)
        assert_same(fused(x, *ours, out=out if seed % 2 else None), function(x, *theirs))
    assert ours[0]["count"] == len(ours[1]) == 4
    assert_same(ours[0]["previous"], x * 4)


@pytest.mark.parametrize("others", [{}, {"array": sample(2)}, {"memory": memoryview(sample(2))}])
def test_what_the_function_leaves_in_a_dict_is_the_same_object(others):
    @lw.fuse
    def function(x, options):
        options["last"], options["given"], options["shared"] = [x * 2], x, shared
        return x * options["gains"][0]

    x, gains, shared = sample(3), [2.0], [1]
    options = {"gains": gains, **others}
    function(x, options)
    gains[0] = 5.0
    assert_same(function(x, options), x * 5)
    assert_same(options["last"][0], x * 2)
    assert all(options[name] is item for name, item in {"given": x, "shared": shared, **others}.items())


def test_a_list_without_arrays_is_passed_itself():
    x, items, fused = sample(3), [1], lw.fuse(lambda x, a, b: (a.append(1), x * len(b))[1])
    assert_same(fused(x, items, items), x * 2)
    fused = lw.fuse(lambda x, given: x * 2 if given is items else x)
    for given, gain in (items, 2), (items.copy(), 1), (items, 2):
        assert_same(fused(x, given), x * gain)


def test_a_call_that_is_not_run_leaves_no_traced_value_in_a_list():
    history, fused = [], lw.fuse(lambda x, history, k: (history.append(x * 2), x[k])[1])
    fused.partitions(sample(3), history, 0)
    with pytest.raises(IndexError):
        fused(sample(3), history, 5)
    assert history == []


def test_the_cache_is_bounded(work):
    fused = lw.fuse(lambda x: x + 1)
    for length in (*range(1, 66), 65, 1):
        fused(np.ones(length, F32))
    assert work.traces == work.compiles == 66


def test_nested_arguments_and_results():
    Pair = namedtuple("Pair", "low high")

    @lw.fuse
    def function(levels, *, weights, mode="add"):
        """Documented."""
        total = levels[0] * weights["a"] + levels[1]
        return {"pair": Pair(total, [total * 2]), "mode": mode, "size": total.shape, "zeros": np.zeros(2)}

    a, b = sample(5), sample(5, seed=1)
    function([a, b], weights={"a": b})["zeros"][:] = 1
    result = function([b, a], weights={"a": a})
    assert_same(result["pair"].low, b * a + a)
    assert_same(result["pair"].high[0], (b * a + a) * 2)
    assert (result["mode"], result["size"], result["zeros"].tolist()) == ("add", (5,), [0, 0])
    assert (function.__name__, function.__doc__) == ("function", "Documented.")


def test_results_may_be_inputs_or_views_and_outlive_the_next_call():
    fused, x = lw.fuse(lambda x: (x, x[1:], np.sin(x * 2)[::2], np.sin(x + 1) * 2)), sample(6)
    same, tail, *computed = fused(x)
    fused(x + 5)
    assert same is x and tail.base is x
    assert_same(computed[0], np.sin(x * 2)[::2])
    assert_same(computed[1], np.sin(x + 1) * 2)


def test_methods_and_partials():
    class Layer:
        def __init__(self, bias):
            self.bias = bias

        @lw.fuse
        def forward(self, x):
            return np.maximum(x + self.bias, 0)

    x, layers = sample(3), [Layer(np.full(3, bias, F32)) for bias in (1, 2)]
    for layer in layers:
        assert_same(layer.forward(x), x + layer.bias)
    layers[0].bias = x
    assert_same(layers[0].forward(x), x + x)
    assert len(layers[0].forward.partitions(x)) == 1
    assert_same(lw.fuse(functools.partial(np.add, x))(x), x + x)


class Scaler:
    def __init__(self, length):
        self.weights = np.ones(length, F32)
        self.callback = lambda row: row * self.weights
        self.parts, self.steps = [self], [self.helper]

    def helper(self, x):
        return x * self.weights

    plain = lw.fuse(lambda self, x: x * 2)
    weighted = lw.fuse(lambda self, x: x * self.weights)
    through_method = lw.fuse(lambda self, x: self.helper(x))
    through_closure = lw.fuse(lambda self, x: self.callback(x))
    through_list = lw.fuse(lambda self, x: x * self.parts[0].weights)
    through_steps = lw.fuse(lambda self, x: self.steps[0](x))
    method_through_numpy = lw.fuse(lambda self, x: np.apply_along_axis(self.helper, 0, x))
    through_fused = lw.fuse(lambda self, x: self.weighted(x))
    through_numpy = lw.fuse(lambda self, x: np.apply_along_axis(self.callback, 0, x))


@pytest.mark.parametrize("length", [3, 300_000])
@pytest.mark.parametrize("name", [name for name, item in vars(Scaler).items() if hasattr(item, "partitions")])
def test_a_method_lets_its_object_and_its_arrays_go(name, length):
    scaler = Scaler(length)
    getattr(scaler, name)(sample(length))
    references = weakref.ref(scaler), weakref.ref(scaler.weights)
    del scaler
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_a_new_object_at_an_old_ones_address_is_not_taken_for_it():
    x = sample(3)
    for gain in range(2, 30):
        assert_same(Scaler.weighted(SimpleNamespace(weights=gain), x), x * gain)


def test_fused_functions_and_graphs_join_the_function_that_calls_them():
    inner, graph, x = lw.fuse(lambda y: np.maximum(y, 3)), lw.Graph(), sample(1, 4, 4, 2)
    graph.output(graph.input((1, 2, 2, 2), F32) * 2)
    double = graph.compile()

    @lw.fuse
    def outer(x):
        y = pool(x)
        return lw.fuse(lambda k: double(inner(y)) + k)(1)

    assert_same(outer(x), np.maximum(pool(x), 3) * 2 + 1)
    assert [partition.ops for partition in outer.partitions(x)] == [("max_pool", "maximum", "multiply", "add")]


def test_the_tier_in_force_is_used():
    fused, x = lw.fuse(lambda x: x * x + 1), sample(50)
    for isa in lw.cpu().isas[:2]:
        with lw.max_isa(isa):
            assert fused.partitions(x)[0].implementation.startswith(f"{isa}:")


@pytest.mark.peers
def test_torch_tensors_as_arguments_and_captured():
    import torch

    x, bias, out = torch.ones(2, 3, dtype=torch.bfloat16), torch.ones(3), torch.empty(2, 3)
    fused = lw.fuse(lambda x: x.astype(F32) + bias)
    fused(x)
    bias += 1
    assert fused(x, out=out) is out
    assert out.tolist() == [[3] * 3] * 2


@pytest.mark.peers
@pytest.mark.parametrize("function", [np.negative, np.sin, lambda x: (x + 1, x * 2)])
def test_a_tensor_as_out_has_its_version_raised(function):
    import torch

    x, graph = sample(3), lw.Graph()
    results = function(graph.input(3, F32))
    graph.output(*results if isinstance(results, tuple) else [results])
    for run in lw.fuse(function), graph.compile():
        tensors = [torch.zeros(3) for _ in np.reshape(function(x), (-1, 3))]
        with pytest.raises(ValueError, match="out must"):
            run(x, out=[*tensors, None])
        assert not any(tensor._version for tensor in tensors)
        run(x, out=tensors if len(tensors) > 1 else tensors[0])
        assert all(tensor._version for tensor in tensors)


def test_in_place_operations_on_intermediates():
    def function(frame):
        x = alias = frame.astype(F32)
        x /= 4
        x -= np.array([1.0, 2.0, 3.0])
        np.clip(x, 0, 50, out=x)
        lw.eltwise(frame, [ops.accumulate(2)], out=x)
        y = alias.transpose(2, 0, 1)
        y *= 2
        return y

    frame = sample(4, 5, 3, dtype=np.uint8)
    assert_same(lw.fuse(function)(frame), function(frame))


@pytest.mark.parametrize("function", [lambda x: x * 2 + x[::-1], lambda x: np.sin(x) * x, np.sin, lambda x: x[::-1]])
@pytest.mark.parametrize("where", [slice(0, 5000), slice(1, 5001), slice(None, 0, -1)])
def test_out_may_overlap_an_input(function, where):
    memory = sample(5001)
    want, out = function(memory[:5000]).copy(), memory[where]
    assert lw.fuse(function)(memory[:5000], out=out) is out
    assert_same(out, want)


def test_out_for_several_results():
    a, b = sample(4), sample(4, seed=1)
    want = (b.copy(), a.copy(), a + b)
    results = lw.fuse(lambda a, b: (b, a, a + b))(a, b, out=(a, b, None))
    assert results[0] is a and results[1] is b
    for got, expected in zip(results, want):
        assert_same(got, expected)


@pytest.mark.parametrize("function", [np.negative, np.sin])
def test_a_bad_out_is_refused_untouched(function):
    fused, x = lw.fuse(function), sample(4)
    fused(x, out=np.zeros(4, F32))
    read_only = np.zeros(4, F32)
    read_only.flags.writeable = False
    for out, message in [
        (np.zeros(5, F32), "shape"),
        (np.zeros(4), "type float32"),
        (read_only, "read-only"),
        (np.lib.stride_tricks.as_strided(np.zeros(1, F32), (4,), (0,)), "overlaps itself"),
        ((np.zeros(4, F32),) * 2, "each of the 1 results"),
    ]:
        with pytest.raises(ValueError, match=message):
            fused(x, out=out)
        assert not np.any(out)


def test_threads_share_a_function():
    def function(x):
        return pool(np.sin(pool(x) * 2)) + 1

    fused, failures = lw.fuse(function), []

    def work(seed):
        x = sample(1, 64 + 4 * (seed % 2), 64, 8, seed=seed)
        want = function(x)
        failures.extend(seed for _ in range(100) if not np.array_equal(fused(x), want))

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(work, range(8)))
    assert not failures
