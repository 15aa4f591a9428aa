"""3 x 3 convolutions by Winograd's algorithm: when it is chosen, and what it gives with either size of tile."""

import pickle

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from lanewise._core.types import RAW_BFLOAT16
from lanewise._dispatch import compiled
from lanewise._primitives.product import winograd
from support.arrays import INF, NAN, STRIDES, WRITABLE_STRIDES, Target, assert_same, strided
from support.dice import Dice, random_problems
from support.products import AROUND_PANELS, CONVOLUTIONS, normal, relative_error, whole_numbers

SAME = {"padding": 1, "layout": "nhwc"}
BOUNDS = {"float32": 1e-5, "float16": 1e-2}


def algorithm_of(*arguments, function=lw.conv, **keywords):
    return lw.plan(function, *arguments, **keywords).implementation.partition(":")[2]


@pytest.fixture(params=[2, 4], ids=["2x2", "4x4"])
def side(request, monkeypatch):
    """Makes tiles of this side the cheapest, so that small problems take them."""

    def forget():
        compiled.CACHE.clear()
        compiled.KNOWN_CALLS.clear()

    true_cost = winograd._cost

    def cost(tile, *rest):
        return true_cost(tile, *rest) * (1 if tile and tile.side == request.param else 1e6)

    forget()
    monkeypatch.setattr(winograd, "_cost", cost)
    yield request.param
    forget()


def layer(height=9, width=11, inputs=22, outputs=38):
    return normal((2, height, width, inputs)), normal((outputs, inputs, 3, 3), 1), normal(outputs, 2)


@pytest.mark.parametrize(
    ("pixels", "channels", "algorithm"), [(56, 64, "winograd_4x4"), (6, 256, "winograd_2x2"), (2, 256, "gemm")]
)
def test_tiles_are_chosen_by_their_cost(tier, pixels, channels, algorithm):
    x, weights = lw.Spec((1, pixels, pixels, channels), np.float32), normal((channels, channels, 3, 3))
    assert algorithm_of(x, lw.constant(weights), **SAME) == algorithm


def test_vast_weights_are_not_made_four_times_as_large():
    x, weights = lw.Spec((1, 64, 64, 768), np.float32), normal((768, 768, 3, 3))
    assert algorithm_of(x, lw.constant(weights), **SAME) == "winograd_2x2"


@pytest.mark.parametrize("change", [{"stride": 2}, {"dilation": 2}, {"groups": 2}, {}], ids=str)
def test_other_windows_and_plain_weights_are_summed_directly(change):
    weights = normal((64, 64 // change.get("groups", 1), 3, 3))
    x = lw.Spec((1, 56, 56, 64), np.float32)
    assert algorithm_of(x, lw.constant(weights) if change else weights, **SAME, **change) == "gemm"


@pytest.mark.parametrize("scale", [1, 1 / 16, 1 / 256])
def test_sums_by_whole_numbers_and_short_fractions_stay_exact(tier, scale):
    x, weights = whole_numbers((1, 24, 24, 64)), whole_numbers((64, 64, 3, 3), 1) * np.float32(scale)
    want = ref.conv(x, weights, **SAME).astype(np.float32)
    held = [lw.constant(weights + normal(weights.shape))]
    fused, plan = lw.fuse(lambda x: lw.conv(x, held[0], **SAME)), lw.plan(lw.conv, x, held[0], **SAME)
    assert "winograd" in plan.implementation
    assert_same(fused(x), lw.conv(x, held[0], **SAME))
    held[0] = lw.constant(weights)
    assert_same(lw.conv(x, held[0], **SAME), want)
    assert_same(fused(x), want)
    assert relative_error(plan(x, held[0]), want) < 1e-5  # a plan keeps its algorithm


@pytest.mark.parametrize("type_", ["float64", "float32", "float16", "raw bfloat16"])
def test_one_fine_weight_is_enough_for_it(type_):
    x, weights = lw.Spec((1, 56, 56, 64), np.float32), whole_numbers((64, 64, 3, 3))
    for last, algorithm in (1, "gemm"), (0.1, "winograd_4x4"):
        weights[-1, -1, -1, -1] = last
        raw = (weights.view(np.uint32) >> 16).astype(np.uint16).view(RAW_BFLOAT16)
        given = raw if type_ == "raw bfloat16" else weights.astype(type_)
        assert algorithm_of(x, lw.constant(given), **SAME) == algorithm


@pytest.mark.emulated
@pytest.mark.parametrize("precision", BOUNDS)
@random_problems
def test_random_geometries(tier, side, precision, dice):
    name, layout = dice.choice(CONVOLUTIONS), dice.pick("nhwc", "nhwc", "nchw")
    inputs, outputs = dice.choice(AROUND_PANELS[4:15]), dice.choice((5, 6, *AROUND_PANELS[:15]))
    sizes = {"n": dice.pick(1, 1, 3), "h": dice.randint(5, 11), "w": dice.randint(5, dice.pick(9, 30)), "c": inputs}
    x = normal([sizes[axis] for axis in layout], dice.getrandbits(32))
    weights = normal((outputs, inputs, 3, 3) if name == "conv" else (inputs, outputs, 3, 3), 1)
    bias = normal(outputs, 2) if dice.chance(0.7) else None
    margins = (0, 1, 1, 1, 2, 7) if name == "conv" else (0, 1, 2)
    window = {"padding": [(dice.choice(margins), dice.choice(margins)) for _ in range(2)], "layout": layout}
    call = lw.plan(getattr(lw, name), x, lw.constant(weights), bias, **window, precision=precision)
    assert f"winograd_{side}x{side}" in call.implementation
    bound = BOUNDS["float16" if call.implementation.endswith("float16") else "float32"]
    got = call(x) if bias is None else call(x, lw.constant(weights), bias)
    assert relative_error(got, getattr(ref, name)(x, weights, bias, **window)) < bound


@pytest.mark.parametrize(("pixels", "inputs", "outputs"), [(8, 1024, 24), (30, 70, 300), (8, 40, 300)])
def test_error_of_deep_sums_and_many_blocks(tier, side, pixels, inputs, outputs):
    x, weights, bias = layer(pixels, pixels, inputs, outputs)
    want = ref.conv(x, weights, bias, **SAME)
    assert relative_error(lw.conv(x, lw.constant(weights), bias, **SAME), want) < 3e-6
    assert relative_error(lw.conv(x, lw.constant(weights), bias, **SAME, post_ops=[ops.abs()]), np.abs(want)) < 3e-6


@pytest.mark.emulated
def test_error_of_deep_sums_in_float16(tier, side):
    x, weights = normal((1, 8, 8, 1024)), normal((16, 1024, 3, 3), 1)
    got = lw.conv(x, lw.constant(weights), **SAME, precision="float16")
    assert relative_error(got, ref.conv(x, weights, **SAME)) < BOUNDS["float16"]


@pytest.mark.emulated
@pytest.mark.parametrize(("source", "filters"), [(1e4, 1e-3), (1e-2, 1)])
def test_float16_holds_the_points_of_large_and_small_sources(tier, side, source, filters):
    x, weights, _ = layer()
    x, weights = np.clip(x, -3, 3) * np.float32(source), weights * np.float32(filters)
    got = lw.conv(x, lw.constant(weights), **SAME, precision="float16")
    assert relative_error(got, ref.conv(x, weights, **SAME)) < BOUNDS["float16"]


@pytest.mark.emulated
def test_post_ops_apply_once_and_in_their_order(tier, side):
    x, weights, bias = layer()
    arrays = x, lw.constant(weights), bias
    y = lw.conv(*arrays, **SAME)
    residual = normal(y.shape, 3)
    for chain, want in [
        (lambda out: [ops.clip(-3, 6)], np.clip(y, -3, 6)),
        (lambda out: [ops.add(out), ops.relu()], np.maximum(y + residual, 0)),
        (lambda out: [ops.relu(), ops.add(out)], np.maximum(y, 0) + residual),
        (lambda out: [ops.add(out), ops.mul(out)], (y + residual) * residual),
    ]:
        out = residual.copy()
        assert_same(lw.conv(*arrays, **SAME, post_ops=chain(out), out=out), want)


@pytest.mark.parametrize(
    ("name", "depth", "stride"), [("conv", 1, 2), ("conv_transpose", 1, 2), ("conv_transpose", 2, 2)]
)
def test_volumes_of_one_slice(side, name, depth, stride):
    x, weights = normal((1, 1, 9, 11, 22)), normal((22, 22, depth, 3, 3), 1)
    window = {"stride": (stride, 1, 1), "layout": "ndhwc"}
    got = getattr(lw, name)(x, lw.constant(weights), **window)
    assert relative_error(got, getattr(ref, name)(x, weights, **window)) < 1e-5


def test_any_strides_give_the_same_bits(side):
    x, weights, bias = layer()
    weights = lw.constant(weights)
    y = lw.conv(x, weights, bias, **SAME)
    for seed, kind in enumerate(STRIDES):
        source, addend = strided(Dice(seed), x, kind), strided(Dice(seed), y, kind)
        want = lw.conv(np.array(source, np.float32, order="C"), weights, bias, **SAME) + addend
        assert_same(lw.conv(source, weights, bias, **SAME, post_ops=[ops.add(addend)]), want)
    for seed, kind in enumerate(WRITABLE_STRIDES):
        target = Target(Dice(seed), y.shape, np.float32, kind)
        lw.conv(x, weights, bias, **SAME, out=target.array)
        assert_same(target.take(), y)


def test_one_array_as_source_residual_and_out(tier, side):
    x, weights, bias = layer(outputs=22)
    want = ref.conv(x, weights, bias, **SAME) + x
    assert relative_error(lw.conv(x, lw.constant(weights), bias, **SAME, post_ops=[ops.add(x)], out=x), want) < 1e-5


@pytest.mark.emulated
@pytest.mark.parametrize("value", [NAN, INF])
def test_a_special_value_reaches_its_readers_and_at_most_their_tiles(tier, side, value):
    x, weights, _ = layer(16, 16, 17, 5)
    x[1, 6, 8, 3] = value
    is_spoilt = ~np.isfinite(lw.conv(x, lw.constant(weights), **SAME))
    assert is_spoilt[1, 5:8, 7:10].all()
    is_spoilt[1, 4:8, 8 - side : 8 + side] = False
    assert not is_spoilt.any()


@pytest.mark.usefixtures("restore_threads")
@pytest.mark.parametrize("shape", [(23, 29, 70, 150), (4, 7, 300, 300)], ids=["blocks", "one block"])
def test_result_does_not_depend_on_the_thread_count(tier, side, shape):
    x, weights, bias = layer(*shape)
    weights, results = lw.constant(weights), set()
    for count in 1, 2, 3, 7:
        lw.set_num_threads(count)
        results.add(tuple(lw.conv(x, weights, bias, **SAME, post_ops=chain).tobytes() for chain in ([], [ops.silu()])))
    assert len(results) == 1


@pytest.mark.parametrize("direct_first", [False, True])
def test_a_constant_keeps_its_values_beside_its_points(side, direct_first):
    x, weights, _ = layer()
    kept = lw.constant(weights)
    for stride in (2, 1) if direct_first else (1, 2):
        want = ref.conv(x, weights, stride=stride, **SAME)
        assert relative_error(lw.conv(x, kept, stride=stride, **SAME), want) < 1e-5
        assert_same(np.asarray(pickle.loads(pickle.dumps(kept))), weights)
