"""A fused function returns what the plain one would at that moment, and skips its trace only where that is proved."""

import dataclasses
import enum
import functools
import itertools
import math
import operator
import os
import random
import time
import types
from typing import NamedTuple

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from lanewise._trace.purity import is_pure
from support.arrays import assert_same
from support.dice import random_problems
from support.fusing import F32, sample
from support.states import WAYS

X = sample(2, 4)
MEAN, STD, STEPS = np.arange(4, dtype=F32), np.full(4, 2, F32), [ops.mul(F32([1, 2, 3, 4]), axis=1), ops.relu()]

# From an array and what was read, which is a number or four of them. Each is exact for small whole numbers.
USES = [
    lambda x, v: x * v,
    lambda x, v: v - x,
    lambda x, v: x + 2 * v,
    lambda x, v: x * v / 2 ** np.ceil(np.log2(np.sum(v), dtype=F32)),
    lambda x, v: np.where(x > v, x, 0),
    lambda x, v: x + 1 if np.max(v) > 4 else -x,
    lambda x, v: lw.eltwise(x, [ops.add(v, axis=1), ops.relu()]),
    lambda x, v: lw.weighted_sum([x, x], [np.min(v), 0.5]),
    lambda x, v: np.roll(x, int(np.min(v)), 1),
    lambda x, v: x + x[int(np.min(v)) % 2],
    lambda x, v: np.clip(x, 0, 40 * v).astype(np.int16).astype(F32),
    lambda x, v: np.fmod(x, v),
]


def powers_of_two():
    return [2.0, 4.0, F32(8), np.full(4, 16, F32), 1.0, 2]


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_reading_follows_each_change(way):
    read, write = WAYS[way](32.0)
    fused = lw.fuse(lambda x: x * read())
    assert_same(fused(X), X * 32)
    for value in powers_of_two():
        write(value)
        for _ in range(2):
            np.testing.assert_array_equal(fused(X), X * value)


@pytest.mark.emulated
@random_problems
def test_functions_that_read_changing_state(dice):
    states = [WAYS[name](32.0) for name in dice.sample(sorted(WAYS), dice.randint(1, 3))]
    steps = [(dice.choice(USES), dice.choice(states)[0]) for _ in range(dice.randint(1, 4))]

    def function(x):
        for use, read in steps:
            x = use(x, read())
        return x

    fused = lw.fuse(function)
    for _ in range(12):
        for _, write in dice.sample(states, dice.randint(0, len(states))):
            write(dice.choice(powers_of_two()))
        x = sample(dice.pick(2, 3), 4, seed=dice.randrange(100))
        assert_same(fused(x), function(x))


def counting_in_a_cell():
    count = 0

    def read():
        nonlocal count
        count += 1
        return count

    return read


def counting_in_an_array():
    count = np.zeros(4, F32)
    return lambda: np.add(count, 1, count)


def counting_by_default():
    def read(seen=[]):  # noqa: B006
        seen.append(None)
        return len(seen)

    return read


def counting_in_a_property():
    counter = itertools.count()
    holder = type("Holder", (), {"value": property(lambda self: next(counter))})()
    return lambda: holder.value


@pytest.mark.parametrize(
    "make",
    [
        counting_in_a_cell,
        counting_in_an_array,
        counting_by_default,
        counting_in_a_property,
        lambda: itertools.count().__next__,
        lambda: functools.partial(next, (n * n for n in range(9))),
        lambda: list(range(9)).pop,
        lambda: random.Random(0).random,
        lambda: functools.partial(np.random.default_rng(0).random, 4, F32),
    ],
)
def test_a_function_that_changes_what_it_reads_runs_once_for_each_call(make):
    read, twin = make(), make()
    fused = lw.fuse(lambda x: x + read())
    for _ in range(5):
        assert_same(fused(X), X + twin())


def test_a_write_is_made_again_after_it_was_undone():
    state = {"done": False}
    fused = lw.fuse(lambda x: (state.update(done=True), x + 1)[1])
    for _ in range(3):
        fused(X), fused(X)
        assert state["done"]
        state["done"] = False


def test_the_world_outside_is_read_afresh(tmp_path, monkeypatch):
    path = str(tmp_path / "gain.npy")
    functions = [
        lambda x: x * np.load(path),
        lambda x: x * np.fromfile(path, F32)[-1],
        lambda x: x * float(os.environ["GAIN"]),
        lambda x: x * time.time(),
        lambda x: x * np.pi,
        lambda x: np.tanh(x),
    ]
    all_fused = [lw.fuse(function) for function in functions]
    for gain in 2, 4:
        np.save(path, F32(gain))
        monkeypatch.setenv("GAIN", str(gain))
        monkeypatch.setattr(time, "time", lambda gain=gain: gain)
        monkeypatch.setattr(np, "pi", gain)
        monkeypatch.setattr(np, "tanh", functools.partial(np.multiply, gain))
        for fused in all_fused:
            assert_same(fused(X), X * gain)


def test_the_global_generators_give_new_numbers():
    for function in lambda x: x + np.random.rand(), lambda x: x + random.uniform(0, 1):
        fused = lw.fuse(function)
        assert len({fused(X).tobytes() for _ in range(4)}) == 4


def test_what_reads_files_clocks_or_settings_is_not_taken_for_pure():
    names = "load loadtxt genfromtxt fromfile memmap save geterr get_printoptions array2string frompyfunc"
    impure = [*(getattr(np, name) for name in names.split()), np.random.rand, np.lib.stride_tricks.as_strided]
    assert not any(map(is_pure, [*impure, lw.cpu, lw.get_num_threads, print, open, getattr, id, vars]))


def test_an_array_that_is_given_another_shape_or_type_in_place():
    weights = np.arange(4, dtype=F32)
    fused, x = lw.fuse(lambda x: x * weights), sample(4, 4)
    fused(x)
    weights.resize((4, 1), refcheck=False)
    assert_same(fused(x), x * weights)
    weights.__setstate__(weights.view(np.int32).__reduce__()[2])
    assert_same(fused(x), x * weights)


def test_a_name_that_is_deleted_raises_as_in_the_plain_function():
    holder = types.SimpleNamespace(gain=2)
    fused = lw.fuse(lambda x: x * holder.gain)
    fused(X)
    del holder.gain
    with pytest.raises(AttributeError, match="gain"):
        fused(X)


class Pair(NamedTuple):
    low: np.ndarray
    high: np.ndarray


class Mode(enum.Enum):
    FAST = 1


class Layer:
    gain = 2.0

    def __init__(self):
        self._bias, self.settings = MEAN.copy(), types.SimpleNamespace(floor=0.5)

    def activate(self, x):
        return np.maximum(x, self.settings.floor)

    def forward(self, x):
        return self.activate(x * self.gain + self._bias)

    fused_forward = lw.fuse(forward)


def normalised(x, scale=0.5):
    if x.ndim != 2:
        raise ValueError(f"needs two axes; got {x.ndim}")
    return (x - MEAN) * (scale / STD)


POOL = lw.plan(lw.max_pool, X, 2, layout="hw")
INNER = lw.fuse(normalised)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (np.negative, ()),
        (functools.partial(lw.resize, size=3, layout="hw"), ()),
        (normalised, (0.25,)),
        (lambda x: lw.eltwise(normalised(x), STEPS).astype(np.float16).T, ()),
        (lambda x: np.add.reduce(x * math.sqrt(2) * np.pi) / np.linalg.norm(STD) + np.finfo(x.dtype).eps, ()),
        (lambda x: sum([x * k for k in range(len(MEAN))]) + np.array([1, 2, 3, 4], F32), ()),
        (lambda x: POOL(INNER(x)), ()),
        (lambda x, bias, activate: activate(x if bias is None else x + bias), (MEAN, np.tanh)),
        (lambda x, pair: Pair(x + pair.low, x).low, (Pair(MEAN, STD),)),
        (lambda x, mode: x * mode.value if mode is Mode.FAST else x, (Mode.FAST,)),
        (lambda x, options: x * options.get("gain", 1), ({"gain": 2},)),
        (lambda x, layer: layer.forward(x), (Layer(),)),
        (Layer().forward, ()),
        (lambda x, layer: layer.fused_forward(x), (Layer(),)),
    ],
)
def test_a_function_of_its_arguments_and_small_constants_is_traced_once(work, function, arguments):
    fused, arrays = lw.fuse(function), (X, X + 1, X[::-1])
    results = [fused(x, *arguments) for x in arrays]
    assert work.traces == 1
    np.testing.assert_allclose(results, [function(x, *arguments) for x in arrays], rtol=1e-6)


@dataclasses.dataclass
class Config:
    gain: float
    size: tuple = (2, 2)


def test_a_dataclass_of_constants_is_compared_by_value(work):
    def scaled(x, config):
        return x * config.gain + config.size[0]

    fused, config = lw.fuse(lambda x, config: scaled(x, config)), Config(2.0)
    for given in Config(2.0), Config(2.0), config:
        assert_same(fused(X, given), X * 2 + 2)
    assert work.traces == 1
    config.size = [3]
    for size in 3, 4:
        config.size[0] = size
        assert_same(fused(X, config), X * 2 + size)


@pytest.mark.parametrize(
    "make", [np.zeros_like, lambda x: np.full_like(x, 2)[::-1] * MEAN, lambda x: operator.iadd(np.ones_like(x), 3)]
)
def test_a_constant_that_is_made_like_the_first_argument_serves_later_calls(make):
    def function(x, kept):
        if kept.floor is None:
            kept.floor = make(x)
        return np.maximum(x, kept.floor) + kept.floor[0] * 2, kept.floor

    fused, ours, theirs = lw.fuse(function), *(types.SimpleNamespace(floor=None) for _ in range(2))
    for x in X, X - 5, -X:
        for got, want in zip(fused(x, ours), function(x, theirs)):
            assert_same(got, want)


@pytest.mark.parametrize(
    ("make", "use"),
    [
        (lambda x: x * 2, operator.add),
        (lambda x: np.full_like(x, x.max()), operator.add),
        (lambda x: np.full_like(x, x), operator.add),
        (lambda x: operator.iadd(np.zeros_like(x), x), operator.add),
        (np.zeros_like, operator.iadd),
    ],
)
def test_a_value_of_an_earlier_call_is_refused(make, use):
    def function(x):
        if not kept:
            kept.append(make(x))
        return use(kept[0], x)

    kept, fused = [], lw.fuse(function)
    fused(X)
    with pytest.raises((ValueError, TypeError), match=r"outside the graph|captured array"):
        fused(X + 1)


def test_a_change_costs_one_trace_and_no_compile(work):
    layer, fused = Layer(), lw.fuse(Layer.forward)
    for change in lambda: None, lambda: layer._bias.fill(3), lambda: setattr(layer.settings, "floor", 9.5):
        change()
        for _ in range(3):
            assert_same(fused(layer, X), layer.forward(X))
    assert_same(fused(Layer(), X), Layer().forward(X))
    assert (work.traces, work.compiles, work.dispatches) == (4, 1, 1)


def test_a_large_array_is_read_at_each_call_and_compiles_nothing(work):
    x, weights = sample(600, 500), np.ones((500, 600), F32).T
    fused = lw.fuse(lambda x: (x * weights, weights[::2]))
    first = fused(x)
    weights[-2, -1] = 7
    for got, want in zip((*first, *fused(x)), (x, np.ones((300, 500), F32), x * weights, weights[::2])):
        assert_same(got, want)
    assert (work.traces, work.compiles) == (2, 1)
