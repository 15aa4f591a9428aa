"""No call needs memory in proportion to its tensors. NumPy's allocations are traced; C's show in the resident size."""

import tracemalloc

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import STRIDES, strided
from support.dice import Dice
from support.fusing import pool
from support.primitives import bound, each_primitive, sample
from support.processes import run_python

MEGABYTE = 2**20
LARGE = (1, 256, 512, 8)  # 4 MB of float32
ALLOWANCE = MEGABYTE // 2


def traced_peak(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_tracing_sees_a_temporary():
    x = sample(shape=LARGE)
    assert traced_peak(lambda: np.add(x * 2, 1, out=x)) >= x.nbytes


@each_primitive
def test_only_the_result_is_allocated(name):
    call = bound(name, sample(shape=LARGE))
    out = call()
    assert traced_peak(call) < out.nbytes + ALLOWANCE
    assert traced_peak(lambda: call(out=out)) < ALLOWANCE


@each_primitive
def test_chains_make_no_temporary(name):
    call = bound(name, sample(shape=LARGE))
    out = call(dtype=np.float16)
    full, column = np.ones(out.shape, np.uint8), np.ones((*out.shape[:3], 1), np.float32)
    chain = [ops.add(full), ops.gelu(), ops.mul(column), ops.select(full > 0, 2), ops.sub(np.ones(out.shape))]
    chain.append(ops.accumulate())
    assert traced_peak(lambda: call(post_ops=chain, out=out)) < ALLOWANCE


@pytest.mark.parametrize("name", ["max_pool", "avg_pool", "resize", "binary", "weighted_sum", "reorder"])
@pytest.mark.parametrize("kind", STRIDES)
def test_odd_strides_make_no_copy(name, kind):
    call = bound(name, strided(Dice(0), sample(shape=LARGE), kind))
    out = call()
    out = out if kind in ("read_only", "broadcast") else strided(Dice(1), out, kind)
    assert traced_peak(lambda: call(out=out)) < ALLOWANCE


def test_element_wise_work_in_place_makes_no_copy():
    x, y = sample(shape=LARGE), sample(shape=LARGE)
    assert traced_peak(lambda: lw.eltwise(x, [ops.sigmoid(), ops.mul(x)], out=x)) < ALLOWANCE
    assert traced_peak(lambda: lw.binary("add", x, y, out=y)) < ALLOWANCE
    assert traced_peak(lambda: lw.weighted_sum([x, y, x], out=x)) < ALLOWANCE


def test_interleaved_halves_of_one_array_do_not_overlap():
    x = sample(shape=LARGE)
    assert traced_peak(lambda: lw.binary("add", x[..., :4], 1, out=x[..., 4:])) < ALLOWANCE


def test_a_partition_allocates_no_intermediate():
    x, out = sample(shape=(1, 512, 512, 8)), np.empty((1, 8, 256, 256), np.float16)
    fused = lw.fuse(lambda x: (np.tanh(pool(x) / 255) * x[:, ::2, ::2]).transpose(0, 3, 1, 2).astype(np.float16))
    assert traced_peak(lambda: fused(x, out=out)) < out.nbytes / 2


def test_a_graphs_intermediates_take_turns_in_memory_that_is_kept():
    def function(x):
        for _ in range(10):
            x = lw.max_pool(x, 3, 1, 1, layout="nhwc")
        return x

    x, fused = sample(shape=(1, 256, 256, 8)), lw.fuse(function)
    out = np.empty_like(x)
    assert traced_peak(lambda: fused(x, out=out)) < 2.5 * x.nbytes
    assert traced_peak(lambda: fused(x, out=out)) < 20_000


MEASURE = """
import numpy as np, lanewise as lw
from lanewise import ops

def kilobytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(field))

x, out = np.ones({source}), np.ones({result})
before = kilobytes("VmRSS")
{call}
print((kilobytes("VmHWM") - before) / 1024)
"""
FRAME = "(4320, 7680, 3), np.uint8"
FEATURES = "(1, 1024, 1024, 16), np.float32"
CHAIN = "post_ops=[ops.div(255), ops.sub([0.4, 0.5, 0.6], axis='c')]"


def resident_megabytes(source, result, call):
    """How far a call raises the peak resident size of a fresh process."""
    return float(run_python(MEASURE.format(source=source, result=result, call=call), LANEWISE_NUM_THREADS="2"))


def test_resident_size_sees_a_temporary():
    assert resident_megabytes(FEATURES, FEATURES, "np.add(x * 2, 1, out=out)") > 60


@pytest.mark.parametrize(
    ("source", "result", "call"),
    [
        (FRAME, "(2160, 3840, 3), np.uint8", "resize(x, (2160, 3840), layout='hwc'"),
        (FRAME, "(3000, 500, 3), np.uint8", "resize(x, (3000, 500), layout='hwc', mode='cubic', antialias=True"),
        (FRAME, "(8, 7000, 3), np.uint8", "resize(x, (8, 7000), layout='hwc', mode='area'"),
        ("(1080, 1920, 3), np.uint8", FRAME, "resize(x, scale=4, layout='hwc', mode='cubic'"),
        (
            FRAME,
            "(1, 3, 2560, 2560), np.float16",
            f"resize(x[..., ::-1], 2560, layout='hwc', out_layout='nchw', fit='pad', {CHAIN}",
        ),
        ("(128, 256, 256), np.float32", "(200, 200, 200), np.float32", "resize(x, 200, layout='dhw'"),
        ("(2160, 3840), np.float32", "(4320, 7680), np.float16", "resize_backward(x, (4320, 7680), layout='hw'"),
        (FRAME, FRAME, f"max_pool(x, 3, 1, 1, layout='hwc', {CHAIN}"),
        (FEATURES, FEATURES, "avg_pool(x, 9, 1, 4, layout='nhwc'"),
        (FEATURES, FEATURES, "avg_pool(x, 255, 1, 127, layout='nhwc'"),
        (FEATURES, "(1, 1, 1, 16), np.float32", "adaptive_avg_pool(x, 1, layout='nhwc'"),
        (FEATURES, FEATURES, "avg_pool_backward(x, x.shape, 3, 1, 1, layout='nhwc'"),
        (FRAME, "(3, 4320, 7680), np.uint8", f"reorder(x, layout='hwc', out_layout='chw', {CHAIN}"),
    ],
)
def test_scratch_is_rows_not_planes(source, result, call):
    assert resident_megabytes(source, result, f"lw.{call}, out=out)") < 16
