"""A depthwise convolution and its neighbours run band by band, and give the bits that they give one by one."""

import dataclasses

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from lanewise._dispatch.cpu import current_target, in_force
from support.arrays import assert_same
from support.dice import random_problems
from support.products import normal, relative_error

NHWC = {"layout": "nhwc"}


def with_cache_of(size):
    """Small images then make blocks of many bands."""
    target = current_target()
    tuning = target.tuning._replace(l2_bytes=size, fetched_bytes=target.tuning.fetched_bytes and size)
    return in_force(dataclasses.replace(target, tuning=tuning))


def inverted_residual(conv=lw.conv, wrap=lw.constant, channels=16, wide=96):
    expand, filters, project = (
        wrap(normal(shape) / 4) for shape in [(wide, channels, 1, 1), (wide, 1, 3, 3), (channels, wide, 1, 1)]
    )

    def function(x):
        y = np.clip(conv(x, expand, **NHWC), 0, 6)
        y = np.clip(conv(y, filters, padding=1, groups=wide, **NHWC), 0, 6)
        return conv(y, project, **NHWC) + x

    return function


def patterns_of(function, *arrays):
    fused = lw.fuse(function)
    assert_same(fused(*arrays), function(*arrays))
    return [partition.pattern for partition in fused.partitions(*arrays)]


@pytest.mark.emulated
def test_an_inverted_residual_is_one_partition(tier):
    x, fused = normal((1, 37, 41, 16)), lw.fuse(inverted_residual())
    assert relative_error(fused(x), inverted_residual(ref.conv, np.asarray)(x)) < 1e-5
    (partition,) = fused.partitions(x)
    assert (partition.pattern, partition.ops.count("conv")) == ("depthwise_block", 3)


def test_layers_that_fit_the_cache_stay_apart():
    assert "depthwise_block" not in patterns_of(inverted_residual(), normal((1, 14, 14, 16)))


def test_what_is_read_elsewhere_is_stored():
    first, filters, last = (lw.constant(normal(shape)) for shape in [(64, 8, 1, 1), (64, 1, 3, 3), (64, 64, 1, 1)])

    def function(x):
        wide = lw.conv(x, first, **NHWC)
        return lw.conv(lw.conv(wide, filters, padding=1, groups=64, **NHWC), last, **NHWC) + wide

    assert patterns_of(function, normal((1, 50, 50, 8))) == ["conv", "depthwise_block"]


def test_out_may_be_the_source():
    function, x = inverted_residual(), normal((1, 56, 56, 16))
    want = function(x)
    assert_same(lw.fuse(function)(x, out=x), want)


def draw_block(dice, precision):
    """A function of the first layer's source, and the channels of that."""
    channels, wide, narrow = dice.pick(3, 5, 8, 17), dice.pick(16, 20, 33, 70), dice.pick(1, 3, 8, 24)
    first_kernel = dice.pick(1, 1, 3) if channels > 4 else 3
    kernel = dice.pick((3, 3), (3, 3), (5, 5), (7, 7), (2, 3), (1, 5), (4, 1))
    margins = [(dice.randrange(size + 2), dice.randrange(size + 2)) for size in kernel]
    window = {"stride": dice.pick(1, 1, 2, (3, 1), (1, 2)), "dilation": dice.pick(1, 1, 1, (2, 1))}
    layers = [
        (
            (wide, channels, first_kernel, first_kernel),
            {"stride": dice.pick(1, 2) if first_kernel == 1 else 2, "padding": first_kernel // 2},
        ),
        ((wide, 1, *kernel), {"groups": wide, "padding": dice.pick("same", margins), **window}),
        ((narrow, wide, 1, 1), {"stride": dice.pick(1, 1, 1, 2), "padding": dice.pick(0, 0, 0, 1)}),
    ][dice.pick(slice(3), slice(3), slice(2), slice(1, 3))]
    calls = []
    for shape, options in layers:
        weights = normal(shape, dice.getrandbits(32)) / 4
        post_ops = dice.pick([], [ops.relu()], [ops.silu()], [ops.mul(normal(shape[0]), axis=-1), ops.add(0.5)])
        arrays = (
            dice.pick(lw.constant(weights), weights),
            dice.pick(None, normal(shape[0]), np.float64(normal(shape[0]))),
        )
        calls.append((arrays, {**options, **NHWC, "post_ops": post_ops, "precision": precision}))

    def function(x):
        for arrays, keywords in calls:
            x = lw.conv(x, *arrays, **keywords)
        return x

    return function, layers[0][0][1] * layers[0][1].get("groups", 1)


@pytest.mark.emulated
@pytest.mark.usefixtures("restore_threads")
@random_problems
def test_random_blocks(tier, dice):
    precision = dice.pick("float32", "float16") if tier == "rvv_zvfh" else "float32"
    lw.set_num_threads(dice.pick(1, 2, 3, 8))
    for _ in range(40):
        function, channels = draw_block(dice, precision)
        x = normal((dice.pick(1, 1, 2), dice.randint(30, 70), dice.randint(13, 20), channels))
        x = x.astype(precision)  # which is then the type of what the layers pass on, fused or not
        with with_cache_of(dice.pick(8, 16, 32) << 10):
            if "depthwise_block" in patterns_of(function, x):
                return
    pytest.fail("no block was drawn")
