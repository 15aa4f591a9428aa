"""`lanewise.fuse`, as users call it: arguments, results, captured arrays, `out=`, and what cannot be traced."""

import functools
import tracemalloc
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import assert_identical, assert_same
from support.processes import run_python

F32 = np.float32
SPECIAL = np.array([0.0, -0.0, 0.1, 0.5, -0.5, 1, -1, 1.5, 2.5, -0.7, 255.5, 3e9, np.inf, -np.inf, np.nan])


def sample(*shape, dtype=F32, seed=0):
    return (np.random.default_rng(seed).integers(0, 256, shape) / (1 if np.dtype(dtype).kind in "iu" else 16)).astype(
        dtype
    )


def counted(function):
    """The fused function, and a list that grows each time that it is traced."""
    traces = []
    return lw.fuse(lambda *args, **kwargs: (traces.append(None), function(*args, **kwargs))[1]), traces


def pool(x, **options):
    return lw.max_pool(x, 2, layout="nhwc", **options)


# NumPy's types and values.

UNARY = """negative positive absolute square sqrt rint floor ceil trunc sign reciprocal exp log log1p expm1
    tanh sin isnan isinf isfinite logical_not"""
BINARY = """add subtract multiply divide maximum minimum fmax fmin power floor_divide equal less greater_equal
    logical_and logical_xor"""
TYPES = ["float32", "float16", "float64", "uint8", "int8", "int16", "int32", "int64", "bool"]


def edges(dtype):
    if np.dtype(dtype).kind == "f":
        with np.errstate(over="ignore"):
            return SPECIAL.astype(dtype)
    limits = np.iinfo("uint8" if dtype == "bool" else dtype)
    return np.array([0, 1, 2, 3, 100, limits.min, limits.max, limits.max - 1]).astype(dtype)


def assert_as_numpy(function, *arrays):
    with np.errstate(all="ignore"):
        try:
            want = function(*arrays)
        except (TypeError, ValueError, OverflowError) as error:
            with pytest.raises(type(error)):
                lw.fuse(function)(*arrays)
            return
        got = lw.fuse(function)(*arrays)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=6 * np.finfo(want.dtype).eps, atol=np.finfo(want.dtype).tiny)
    else:
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("dtype", TYPES)
def test_unary_ufuncs_and_casts_match_numpy(dtype):
    for name in UNARY.split():
        assert_as_numpy(getattr(np, name), edges(dtype))
    for target in TYPES:
        assert_as_numpy(lambda x, target=target: x.clip(0, 100).astype(target), edges(dtype)[:-1])
        assert_as_numpy(lambda x, target=target: x.astype(target), edges(dtype)[:11])


@pytest.mark.parametrize("name", BINARY.split())
def test_binary_ufuncs_match_numpy(name):
    ufunc = getattr(np, name)
    for dtype in TYPES:
        x = edges(dtype)
        for other in dict.fromkeys([dtype, "float32", "uint8"]):
            assert_as_numpy(ufunc, x[:, None], edges(other))
        for number in (0.1, 2, 300, True, np.float64(0.1), F32(2.5), float("nan")):
            assert_as_numpy(lambda x, number=number: ufunc(x, number), x)
        assert_as_numpy(lambda x: ufunc(2, x), x)


@pytest.mark.parametrize("dtype", TYPES)
def test_where_and_clip_match_numpy(dtype):
    x = edges(dtype)
    for function in (
        lambda x: np.where(x, x[::-1], 1),
        lambda x: np.where(x > 1, 0.5, x),
        lambda x: np.where(x[:, None] < x, x[:, None], x),
        lambda x: np.where(x > 1, 1, 0),
        lambda x: np.clip(x, 1, None),
        lambda x: np.clip(x, 3, 1),
        lambda x: np.clip(x, x[::-1], 100),
    ):
        assert_as_numpy(function, x)


@pytest.mark.parametrize("function", [np.floor, np.ceil, np.trunc, np.rint, np.negative, np.absolute])
def test_rounding_keeps_the_sign_of_zero(tier, function):
    assert_identical(lw.fuse(function)(edges("float32")), function(edges("float32")))


@pytest.mark.parametrize("function", [np.log1p, np.expm1])
def test_log1p_and_expm1_are_accurate_near_zero(tier, function):
    x = np.outer([-0.0112, 1], np.geomspace(1e-40, 88, 20_000)).astype(F32)
    assert lw.fuse(function).partitions(x)[0].pattern == "elementwise"
    np.testing.assert_allclose(lw.fuse(function)(x), function(x.astype(float)), rtol=8 * 2.0**-24)


def test_a_division_that_another_partition_truncates_is_exact(tier):
    x = np.arange(1, 2000, dtype=F32) * 41
    assert_same(lw.fuse(lambda x: (abs(x) / 41).astype(np.int64))(x), np.arange(1, 2000))


def test_integer_results_round_and_saturate_within_a_partition(tier):
    def function(x):
        return pool(x, post_ops=[ops.mul(100)], dtype=np.uint8).astype(F32) / 2

    x = np.repeat(SPECIAL.astype(F32), 4).reshape(-1, 2, 2, 1)
    assert_same(lw.fuse(function)(x), function(x))
    assert len(lw.fuse(function).partitions(x)) == 1


def test_float16_intermediates_stay_float32():
    x = np.full(5, 60000, np.float16)
    assert_same(lw.fuse(lambda x: (x + x) / 4)(x), x / 2)


def test_bfloat16():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x, fused = sample(1, 4, 4, 3).astype(bfloat16), lw.fuse(lambda x: -pool(x) + x[:, :2, :2])
    assert_same(fused(x), -pool(x) + x[:, :2, :2])
    assert len(fused.partitions(x)) == 1


def test_blocked_padding_is_computed_with_as_in_numpy():
    x = sample(1, 1, 4, 4, 8)
    for channels, count in ((3, 2), (8, 1)):
        function = lambda x, channels=channels: lw.max_pool(x, 2, layout="nChw8c", channels=channels) + 1  # noqa: E731
        assert_same(lw.fuse(function)(x), function(x))
        assert len(lw.fuse(function).partitions(x)) == count


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sum(),
        lambda x: (x - x.mean(axis=0)) / np.std(x),
        lambda x: np.concatenate([x * 2, x], axis=1),
        lambda x: np.stack([row + 1 for row in x]),
        lambda x: np.split(x * 2, 2)[1] + 1,
        lambda x: np.pad(x, 1) * 2,
        lambda x: x[:, [2, 0]] * 2,
        lambda x: x @ x.T,
        lambda x: divmod(x, 3)[1],
        lambda x: np.flip(np.moveaxis(x + 1, 0, 1)).flatten(),
        lambda x: np.zeros_like(x) + np.shape(x)[0] + len(x) + x.size,
        lambda x: x[:0] * 2,
        lambda x: x * x.itemsize if isinstance(x, np.ndarray) else x,
        lambda x: x[1, 2] * 2,
        lambda x: x - [1, 2, 3],
        lambda x: np.multiply(x.astype(np.int64), 0.5, dtype=F32),
        lambda x: x[:, :1] + x[:1],
        lambda x: np.sqrt(np.clip(x[:1], 1, x)),
    ],
)
def test_other_numpy_code_runs_as_it_is(function):
    assert_as_numpy(function, sample(4, 3))


def test_indices_and_the_backward_pass():
    def function(x):
        y, indices = pool(x, return_indices=True)
        return indices, lw.max_pool_backward(y * 2, indices, x.shape, layout="nhwc") + x

    x = sample(2, 4, 6, 3)
    for got, want in zip(lw.fuse(function)(x), function(x), strict=True):
        assert_same(got, want)


# Arguments and results.


def test_is_traced_once_for_each_signature():
    (fused, traces), x = counted(lambda x, k=1: x * k), sample(4, 4)
    for array in (x, x + 1, x.T, x[::-1]):
        assert_same(fused(array), array)
    fused(x, out=x.copy()), fused.partitions(x)
    assert len(traces) == 1
    assert_same(fused(x[:2]), x[:2])
    assert_same(fused(x, k=3), x * 3)
    assert_same(fused(x, k=3), x * 3)
    assert len(traces) == 3


def test_equal_numbers_of_different_meaning_are_different_signatures():
    fused, x = lw.fuse(lambda x, k: x * k), np.ones(3, np.uint8)
    for k in (1, 1.0, True, F32(1), 0.0, -0.0):
        assert_identical(fused(x, k), x * k)


def test_the_cache_is_bounded():
    fused, traces = counted(lambda x: x + 1)
    for length in (*range(1, 66), 65, 1):
        fused(np.ones(length, F32))
    assert len(traces) == 66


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


# Captured arrays.


@pytest.mark.parametrize("length", [3, 5000])
def test_captured_arrays_are_read_at_each_call_and_scalars_are_frozen(length):
    x, weights, scale = sample(length, 2), np.ones(length, F32), F32(2)
    fused, traces = counted(lambda x: lw.eltwise(x * weights[:, None], [ops.add(weights, axis=0)]) * scale)
    fused(x)
    weights += 1
    scale = F32(5)
    assert_same(fused(x), (x * 2 + 2) * 2)
    assert len(traces) == 1


@pytest.mark.parametrize("length", [2, 5000])
def test_what_is_computed_from_captured_arrays_follows_them(length):
    x, std = sample(length), np.ones(length, F32)
    functions = [lambda x: x * (1 / std), lambda x: x / std.max(), lambda x: x * std + 2 * std]
    functions += [lambda x: lw.weighted_sum([x, x], std)] * (length == 2)
    for function in functions:
        fused = lw.fuse(function)
        fused(x)
        std *= 2
        assert_same(fused(x), function(x))


def test_a_name_bound_to_another_array_is_followed():
    x, bias, state = sample(3), np.zeros(3, F32), {"scale": np.ones(3, F32)}
    fused = lw.fuse(lambda x: x * state["scale"] + bias)
    fused(x)
    bias = np.ones((2, 3), F32)
    assert_same(fused(x), x + bias)
    state["scale"] = x
    assert_same(fused(x), x * x + bias)


# Writing.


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


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_partition_allocates_no_intermediate():
    x, out = sample(1, 512, 512, 8), np.empty((1, 8, 256, 256), np.float16)
    fused = lw.fuse(lambda x: (np.tanh(pool(x) / 255) * x[:, ::2, ::2]).transpose(0, 3, 1, 2).astype(np.float16))
    assert peak_bytes(lambda: fused(x, out=out)) < out.nbytes / 2


def test_intermediates_take_turns_in_memory_that_is_kept():
    def function(x):
        for _ in range(10):
            x = lw.max_pool(x, 3, 1, 1, layout="nhwc")
        return x

    x, fused = sample(1, 256, 256, 8), lw.fuse(function)
    out = np.empty_like(x)
    assert peak_bytes(lambda: fused(x, out=out)) < 2.5 * x.nbytes
    assert peak_bytes(lambda: fused(x, out=out)) < 20_000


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


# What cannot be traced.


def add_in_place(x):
    x += 1
    return x


def assign(x):
    y = x * 2
    y[0] = 1
    return y


def write_through_a_view(x):
    y = x * 2
    part = y[:1]
    part += 1
    return y


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "branched on"),
        (lambda x: max(x[0], 0), "branched on"),
        (lambda x: float(x[0]), "used as a number"),
        (lambda x: lw.weighted_sum([x] * 4, x), "used as a number or an option"),
        (lambda x: np.ascontiguousarray(x), r"x\.copy\(\)"),
        (lambda x: x.tobytes(), "no attribute 'tobytes'"),
        (lambda x: x[x > 0], "np.where"),
        (lambda x: np.nonzero(x), "depends on the elements"),
        (lambda x: np.allclose(x, 0), "returns bool"),
        (lambda x: lw.eltwise(x, [ops.relu()], out=np.zeros(4, F32)), "captured array"),
        (lambda x: object(), "must return arrays"),
        (add_in_place, "writing into an argument"),
        (assign, "assigning"),
        (write_through_a_view, "changed in place"),
    ],
)
def test_what_cannot_be_traced_says_so(function, message):
    with pytest.raises(TypeError, match=message):
        lw.fuse(function)(sample(4))


def test_bad_arguments():
    with pytest.raises(TypeError, match="callable"):
        lw.fuse(3)
    with pytest.raises(TypeError, match="argument 1 must be an array"):
        lw.fuse(lambda x, options: x)(sample(2), {1, 2})
    with pytest.raises(TypeError, match="masked array"):
        lw.fuse(np.negative)(np.ma.masked_array(sample(2)))
    with pytest.raises(ValueError, match=r"add: the shapes \(2,\) and \(3,\)"):
        lw.fuse(np.add)(sample(2), sample(3))
    kept = []
    lw.fuse(kept.append)(sample(2))
    with pytest.raises(ValueError, match="outside the graph"):
        kept[0] + 1


def test_importing_lanewise_loads_no_graph_code():
    code = (
        "import sys, lanewise; print([m for m in sys.modules if 'onnx' in m or '_graph' in m], 'fuse' in dir(lanewise))"
    )
    assert run_python(code) == "[] True"
