"""Code that strains tracing, pickles and memory, each as one small case."""

import contextlib
import dataclasses
import gc
import pickle
import subprocess
import sys
import tracemalloc
import types
import weakref

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops

X = np.array([1, 2, 3], np.float32)


def full(value):
    return np.full(3, value, np.float32)


def matches_or_refuses(function, *args):
    try:
        got = lw.fuse(function)(*args)
    except TypeError:
        return
    np.testing.assert_allclose(got, function(*args), rtol=1e-6)


def follows(function, change):
    fused = lw.fuse(function)
    fused(X)
    change()
    np.testing.assert_allclose(fused(X), function(X), rtol=1e-6)


def peak_megabytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] >> 20
    finally:
        tracemalloc.stop()


def test_fuse_local_array_changed_after_use():
    """A local constant that is changed in place after its use is read with its final values everywhere."""

    def f(x):
        w = full(1)
        y = x * w
        w *= 0.5
        return y + x * w

    matches_or_refuses(f, X)


def test_fuse_array_used_whole_and_through_a_scalar():
    """In `x * w / w.sum()`, a change to a 12-byte w reaches the product but not the sum."""
    w = full(1)
    follows(lambda x: x * w / w.sum(), lambda: w.fill(3))


def test_fuse_augmented_assignment_to_a_scalar_leaves_its_alias():
    """`total += 4` on a reduction's scalar also changes every other name for it."""

    def f(x):
        first = total = x.sum()
        total += 4
        return x * first / total

    matches_or_refuses(f, X)


def test_fuse_follows_slots():
    """An array in a __slots__ attribute is stale once the attribute is bound to another."""
    holder = dataclasses.make_dataclass("Holder", ["w"], slots=True)(full(1))
    follows(lambda x: x * holder.w, lambda: setattr(holder, "w", full(0)))


def test_fuse_follows_properties():
    """An array behind a property is stale once its attribute is bound to another."""

    class Holder:
        @property
        def w(self):
            return self._w

    holder = Holder()
    holder._w = full(1)
    follows(lambda x: x * holder.w, lambda: setattr(holder, "_w", full(0)))


def test_fuse_follows_none_becoming_an_array():
    """A name that was None, or a number, is not watched when it is bound to an array."""
    holder = types.SimpleNamespace(bias=None)
    follows(lambda x: x * 2 if holder.bias is None else x * 2 + holder.bias, lambda: setattr(holder, "bias", full(1)))


def test_fuse_follows_a_list_that_grows():
    """`frames[-1]` is still the old frame after an append."""
    frames = [full(1)]
    follows(lambda x: x - frames[-1], lambda: frames.append(full(0)))


def test_fuse_follows_captured_post_ops():
    """A captured list of post-ops that is rebound, with other arrays, keeps the old ones."""
    holder = types.SimpleNamespace(steps=[ops.mul(full(1))])
    follows(lambda x: lw.eltwise(x, holder.steps), lambda: setattr(holder, "steps", [ops.mul(full(0))]))


def test_fuse_tells_int_from_float_inside_a_dataclass():
    """Config(2.0) reuses the trace of Config(2), and uint8 200 * 2.0 gives 144."""
    config = dataclasses.make_dataclass("Config", ["gain"], frozen=True)
    fused, pixels = lw.fuse(lambda x, c: x * c.gain), np.array([200], np.uint8)
    fused(pixels, config(2))
    assert fused(pixels, config(2.0)).tolist() == [400]


def test_fuse_write_through_a_view_that_numpy_makes():
    """A write through the view that einsum or matrix_transpose returns is lost."""

    def f(x):
        y = x[None] * 2
        view = np.einsum("ij->ji", y)
        view += 1
        return y

    matches_or_refuses(f, X)


@pytest.mark.peers
def test_torch_backward_uses_the_forward_options():
    """A roi array that is reused before backward() moves the gradient to the new box."""
    torch = pytest.importorskip("torch")
    import lanewise.torch

    x, roi = torch.ones(4, requires_grad=True), np.array([[0.0, 2.0]])
    y = lanewise.torch.resize(x, 2, layout="w", roi=roi)
    roi += 2
    y.sum().backward()
    assert x.grad.tolist() == [1, 1, 0, 0]


def test_int64_comparison_is_exact():
    """Comparisons are promised exact in every type, but 2**53 equals 2**53 + 1."""
    a = np.array([2**53, 2**62])
    assert not lw.binary("eq", a, a + 1, dtype=bool).any()


def test_prelu_of_minus_infinity_is_the_same_for_a_number_and_an_array():
    """With a slope of 0, -inf gives 0 if the slope is a number and NaN if it is an array."""
    x = full(-np.inf)
    np.testing.assert_array_equal(lw.eltwise(x, [ops.prelu(0.0)]), lw.eltwise(x, [ops.prelu(full(0))]))


@pytest.mark.parametrize("name", ["resize", "avg_pool_backward"])
def test_graph_unpickles_in_a_fresh_process(name):
    """A graph with a lazily loaded primitive raises KeyError where that primitive has not been used yet."""
    graph = lw.Graph()
    arguments = [(8, 8)] if name == "resize" else [(8, 8), 2]
    graph.output(getattr(lw, name)(graph.input((4, 4), np.float32), *arguments, layout="hw"))
    command = [sys.executable, "-c", "import pickle, sys; pickle.load(sys.stdin.buffer)"]
    done = subprocess.run(command, input=pickle.dumps(graph.compile()), capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr.decode()[-200:]


def test_plan_made_with_a_strided_out_runs_without_out():
    """Such a plan raises NumPy's "strides is incompatible with shape" when it allocates its own result."""
    x = np.ones((4, 4), np.float32)
    pool = lw.plan(lw.max_pool, x, 2, layout="hw", out=np.zeros((8, 8), np.float32)[:2, :2])
    assert pool(x).tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("source", ["x", "k"])
def test_onnx_load_of_a_tiny_file_takes_little_memory(source):
    """A 1 KB model of doubling Concats, of an input or a constant, allocates their results at load."""
    onnx = pytest.importorskip("onnx")
    h = onnx.helper
    nodes = [h.make_node("Concat", [f"c{i}" if i else source] * 2, [f"c{i + 1}"], axis=0) for i in range(26)]
    x, y = h.make_tensor_value_info("x", 1, [1]), h.make_tensor_value_info("c26", 1, None)
    model = h.make_model(h.make_graph(nodes, "g", [x], [y], [h.make_tensor("k", 1, [1], [1])]))

    def load():
        with contextlib.suppress(ValueError):  # a stated limit would do
            lw.onnx.load(model)

    assert peak_megabytes(load) < 64


def test_resize_tables_are_in_proportion_to_the_arrays():
    """A 4 x 4 to 4 x 4 resize with a tiny scale allocates hundreds of MB (over 1.8 GB at 2**-24)."""
    x = np.ones((4, 4), np.float32)

    def resize():
        lw.resize(x, 4, scale=2**-21, layout="hw", antialias=True)

    assert peak_megabytes(resize) < 32


def test_fused_method_lets_its_object_go():
    """A fused method keeps its last 64 objects, and their arrays, alive."""

    class Model:
        @lw.fuse
        def double(self, x):
            return x * 2

    model = Model()
    model.double(X)
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_fused_function_sees_a_changed_attribute():
    """Tracing: a number read from an object's attribute is baked in, and later changes to it are ignored."""

    class Gain:
        value = 2.0

        @lw.fuse
        def apply(self, x):
            return x * self.value

    gain, x = Gain(), np.float32([1, 3])
    np.testing.assert_array_equal(gain.apply(x), [2, 6])
    gain.value = 10.0
    np.testing.assert_array_equal(gain.apply(x), [10, 30])


def test_fused_function_draws_fresh_noise():
    """Tracing: random numbers are drawn once, so every call adds the same noise."""
    random = np.random.default_rng(0)
    noisy, x = lw.fuse(lambda x: x + random.random(x.shape, np.float32)), np.zeros(3, np.float32)
    np.testing.assert_array_equal([noisy(x), noisy(x)], np.random.default_rng(0).random((2, 3), np.float32))
