"""What every product promises of its sums: their error, special values, and the same bits on any number of threads."""

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support.arrays import FLOATS, INF, NAN, assert_same, each_dtype
from support.products import each_layer, layers, normal, relative_error

DEEP = layers(3, 5, 2050, 22)


@pytest.mark.parametrize("layer", DEEP.values(), ids=DEEP)
@pytest.mark.parametrize(("precision", "bound"), [("float32", 1e-5), ("float16", 1e-2)])
def test_error_of_deep_sums(tier, layer, precision, bound):
    arrays = layer.arrays(normal)
    got = layer.run(*arrays, precision=precision)
    assert got.dtype == np.float32
    assert relative_error(got, layer.reference(*arrays)) < bound


@pytest.mark.parametrize("rows", [1, 3])
def test_error_of_a_million_terms(tier, rows):
    """One running float32 sum of them is past the bound."""
    a, b = normal((rows, 1_000_000)), normal((1_000_000, 8), 1)
    assert relative_error(lw.matmul(a, b), ref.matmul(a, b)) < 1e-5


@each_layer(inputs=130)
@each_dtype(FLOATS[1:])
def test_halves_are_summed_in_float32_and_rounded_once(tier, layer, dtype):
    arrays = [array.astype(dtype) for array in layer.arrays(normal)]
    assert relative_error(layer.run(*arrays, dtype=np.float32), layer.reference(*arrays)) < 1e-5
    x, weights, bias = layer.arrays()
    arrays = [array.astype(dtype) for array in (x * 31, weights * 3, bias)]
    assert_same(layer.run(*arrays), ref.store(layer.reference(*arrays), dtype))


@each_layer()
def test_float32_weights_are_not_rounded_to_the_type_of_the_source(tier, layer):
    x, weights, bias = layer.arrays(normal)
    arrays = x.astype(np.float16), weights, bias
    assert relative_error(layer.run(*arrays, dtype=np.float32), layer.reference(*arrays)) < 1e-5


@pytest.mark.emulated
@each_layer()
def test_nan_and_infinity_reach_the_results_that_read_them_and_no_others(tier, layer):
    x, weights, bias = layer.arrays()
    weights = lw.constant(weights)
    for place, value in (0, NAN), (x.size // 2, INF), (-1, -INF):
        spoilt = x.copy()
        spoilt.flat[place] = value
        want = layer.exact(spoilt, weights, bias)
        assert not np.isfinite(want).all()
        assert_same(layer.run(spoilt, weights, bias), want)
        assert_same(layer.run(spoilt, weights, bias, post_ops=[ops.clip(0, 6)]), np.clip(want, 0, 6))


@each_layer()
def test_a_special_weight_or_bias_stays_in_its_channel(tier, layer):
    """Without padding, whose zeros an algorithm may multiply or skip."""
    layer = layer._replace(keywords={key: value for key, value in layer.keywords.items() if key != "padding"})
    x, weights, bias = layer.arrays()
    bias[[3, 7]] = NAN, -INF
    if layer.name != "conv_transpose":  # which pads its source even so
        weights.flat[[0, -1]] = NAN, INF
    assert_same(layer.run(x, weights, bias), layer.exact(x, weights, bias))


@each_layer()
def test_a_large_bias_does_not_swallow_small_products(tier, layer):
    x, weights, bias = layer.arrays(lambda shape, _: np.ones(shape, np.float32))
    assert_same(layer.run(x, weights / 4, bias * 2**23), layer.exact(x, weights / 4, bias * 2**23))


@each_layer()
def test_subnormals_are_kept(tier, layer):
    x, weights, _ = layer.arrays()
    x = x * np.float32(2.0**-145)
    want = layer.exact(x, weights)
    assert want.any()
    assert_same(layer.run(x, weights), want)


@pytest.mark.usefixtures("restore_threads")
@each_layer(23, 29, 70, 150)
def test_result_does_not_depend_on_the_thread_count(tier, layer):
    if layer.source_shape[0] == 1 and layer.name == "matmul":
        layer = layer._replace(weights_shape=(layer.weights_shape[0], 1500), outputs=1500)
    x, weights, bias = layer.arrays(normal)
    residual, packed = layer.run(x, weights), lw.constant(weights)
    results = set()
    for count in 1, 2, 3, 7:
        lw.set_num_threads(count)
        fused = layer.run(x, packed, bias, post_ops=[ops.add(residual), ops.relu(), ops.silu()])
        results.add((layer.run(x, weights, bias).tobytes(), fused.tobytes()))
    assert len(results) == 1


@pytest.mark.emulated
@pytest.mark.usefixtures("restore_threads")
@each_layer(13, 17, 34, 50)
def test_threads_leave_no_part_undone(tier, layer):
    lw.set_num_threads(3)
    arrays = layer.arrays()
    want = layer.exact(*arrays)
    assert_same(layer.run(*arrays, out=np.full(want.shape, NAN, np.float32)), want)
