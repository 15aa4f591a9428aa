"""Every primitive takes arrays and arguments in the forms in which users hold them."""

import array

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import BFLOAT16, STRIDES, assert_same, each_common_dtype, each_dtype, strided
from support.dice import Dice
from support.primitives import each_primitive, run, sample
from support.processes import run_python


class OnlyArray:
    def __init__(self, wrapped):
        self._wrapped = wrapped

    def __array__(self, dtype=None, copy=None):
        return self._wrapped


class OnlyDlpack:
    def __init__(self, wrapped):
        self._wrapped, self.shape = wrapped, wrapped.shape

    def __dlpack__(self, **options):
        return self._wrapped.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._wrapped.__dlpack_device__()


@each_primitive
@each_common_dtype
def test_any_strides(tier, name, dtype):
    """One after another, so that a plan cached for the same shape and type must not be taken for the next."""
    for seed, kind in enumerate(STRIDES * 2):
        x = strided(Dice(seed), sample(dtype), kind)
        got, want = run(name, x), run(name, x.astype(dtype, order="C"))
        assert got.dtype == dtype
        np.testing.assert_allclose(got, want, rtol=1e-6 if dtype == np.float32 else 0, atol=_slack(name, dtype))


def _slack(name, dtype):
    """Other strides may mean another kernel, which may round an inexact result the other way."""
    if not name.startswith("resize") and not name.endswith("avg_pool_backward"):
        return 0
    return {"float32": 1e-5, "float16": 2**-5, "uint8": 1}[dtype.name]


@each_primitive
@pytest.mark.parametrize("wrap", [OnlyArray, OnlyDlpack, memoryview])
def test_array_protocols(name, wrap):
    got = run(name, wrap(sample()))
    assert type(got) is np.ndarray
    assert_same(got, run(name, sample()))


@each_primitive
def test_memory_mapped_file(name, tmp_path):
    np.save(tmp_path / "x.npy", sample())
    got = run(name, np.load(tmp_path / "x.npy", mmap_mode="r"))
    assert type(got) is np.ndarray
    assert_same(got, run(name, sample()))


@each_primitive
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_any_nonzero_byte_is_true(tier, name, dtype):
    """Pillow's bilevel images hold 255."""
    x = sample(np.uint8) % 2
    assert_same(run(name, (x * 255).view(bool), dtype=dtype), run(name, x.view(bool), dtype=dtype))


def test_buffers_of_the_standard_library():
    assert_same(lw.max_pool(array.array("h", [1, -2, 3, 4]), 2, layout="w"), np.array([1, 4], np.int16))
    assert_same(lw.max_pool(bytearray([1, 200, 3, 4]), 2, layout="w"), np.array([200, 4], np.uint8))


def test_overlapping_windows_as_a_source(tier):
    x = np.lib.stride_tricks.sliding_window_view(np.arange(100, dtype=np.float32), 40)
    assert_same(lw.binary("add", x, x), x + x)
    assert_same(lw.max_pool(x, 2, layout="hw"), x[1::2, 1::2])


def test_field_of_a_packed_record(tier):
    records = np.zeros(99, [("flag", np.uint8), ("value", np.float32)])
    records["flag"], records["value"] = 7, np.arange(99)
    lw.binary("mul", records["value"], 2, out=records["value"])
    assert records.tolist() == [(7, 2 * i) for i in range(99)]


@each_primitive
@pytest.mark.parametrize("wide", [np.float64, np.int64])
def test_wide_sources_need_a_type_for_the_result(name, wide):
    with pytest.raises(TypeError, match=rf"(?s)(?=.*{wide.__name__})(?=.*dtype)"):
        run(name, sample(wide))
    want = run(name, sample())
    np.testing.assert_allclose(run(name, sample(wide), dtype=np.float32), want, rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose(run(name, sample(wide), out=np.empty_like(want)), want, rtol=1e-6, atol=1e-5)


def test_wide_sources_are_converted_without_wrapping_or_losing_bits(tier):
    x = np.array([2**24 + 1, -(2**31) + 1, 2**32 + 5, -(2**40)])
    want = np.array([2**24 + 1, -(2**31) + 1, 2**31 - 1, -(2**31)], np.int32)
    assert_same(lw.reorder(x, dtype=np.int32), want)
    assert_same(lw.max_pool(x, 1, layout="w", dtype=np.int32), want)
    assert_same(lw.reorder(np.array([1e300, -1e300]), dtype=np.float32), np.array([np.inf, -np.inf], np.float32))


@each_primitive
def test_masked_arrays_are_refused(name):
    with pytest.raises((TypeError, ValueError), match=r"(?i)mask"):
        run(name, np.ma.masked_less(sample(), 3))


@each_primitive
@pytest.mark.parametrize("dtype", ["complex64", "object", "U3", "datetime64[s]", "uint32", "uint64"])
def test_other_types_are_refused(name, dtype):
    with pytest.raises(TypeError, match=dtype.partition("[")[0]):
        run(name, sample(np.int64).astype(dtype))


@pytest.mark.parametrize("dtype", [np.float16, "float16", np.dtype("float16"), "f2"], ids=repr)
def test_spellings_of_a_type(dtype):
    assert lw.reorder(sample(), dtype=dtype).dtype == np.float16


@pytest.mark.parametrize("two", [np.int64(2), np.uint8(2), [2, 2], (np.int32(2), 2), np.array([2, 2])], ids=repr)
def test_spellings_of_per_axis_arguments(two):
    x = sample()
    want = lw.avg_pool(x, 2, 2, 2, 2, layout="nhwc")
    assert_same(lw.avg_pool(x, two, two, two, two, layout="NHWC"), want)
    assert_same(lw.adaptive_max_pool(x, two, layout="nhwc"), lw.adaptive_max_pool(x, 2, layout="nhwc"))
    assert_same(lw.resize(x, two, layout="nhwc"), lw.resize(x, 2, layout="nhwc"))
    assert_same(lw.resize(x, scale=two, layout="nhwc"), lw.resize(x, scale=2.0, layout="nhwc"))


def test_lists_serve_for_tuples_and_are_read_at_each_call():
    x, padding = sample(), [[0, 1], [1, 0]]
    for before in 0, 1:
        padding[0][0] = before
        want = lw.max_pool(x, 2, padding=((before, 1), (1, 0)), layout="nhwc")
        assert_same(lw.max_pool(x, 2, padding=padding, layout="nhwc"), want)
    assert_same(lw.eltwise(x, (ops.neg(),)), -x)
    assert_same(lw.weighted_sum((x, x), np.array([1.5, 0.5])), 2 * x)
    assert_same(lw.binary("add", x, x, scales=[1, 2], zero_points=[0, np.int8(1)]), 3 * x - 2)


@pytest.mark.peers
@each_primitive
@each_dtype([np.dtype("float32"), np.dtype("float16"), np.dtype("uint8"), *BFLOAT16])
def test_torch_tensors(name, dtype):
    import torch

    tensor = torch.tensor(sample()).to(getattr(torch, dtype.name))
    assert_same(run(name, tensor), run(name, sample(dtype)))


@pytest.mark.peers
def test_torch_channels_last_runs_the_channels_last_kernel(tier):
    import torch

    x = sample(shape=(2, 9, 9, 32))
    tensor = torch.tensor(x).permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)
    plans = lw.plan(lw.max_pool, tensor, 2, layout="nchw"), lw.plan(lw.max_pool, x, 2, layout="nhwc")
    assert plans[0].implementation == plans[1].implementation
    assert_same(lw.max_pool(tensor, 2, layout="nchw").transpose(0, 2, 3, 1), plans[1](x))


@pytest.mark.peers
def test_torch_tensors_as_operands():
    import torch

    x, bias = sample(), torch.arange(5.0)
    assert_same(lw.binary("add", x, bias, post_ops=[ops.mul(bias, axis=3)]), (x + bias.numpy()) * bias.numpy())


@pytest.mark.peers
def test_tensors_that_require_gradients_are_refused():
    import torch

    with pytest.raises((TypeError, ValueError), match="grad"):
        run("max_pool", torch.tensor(sample(), requires_grad=True))


@pytest.mark.peers
def test_bfloat16_without_ml_dtypes_needs_another_result_type():
    script = """
import sys
sys.modules["ml_dtypes"] = None
import lanewise as lw, pytest, torch
x = torch.tensor([1, 2.5, -3, -4], dtype=torch.bfloat16)
assert lw.max_pool(x, 2, layout="w", dtype="float32").tolist() == [2.5, -3]
with pytest.raises(TypeError, match="dtype="):
    lw.max_pool(x, 2, layout="w")
print("refused")
"""
    assert run_python(script) == "refused"


@pytest.mark.peers
@pytest.mark.parametrize(("mode", "layout"), [("RGB", "hwc"), ("RGBA", "hwc"), ("L", "hw"), ("F", "hw"), ("I", "hw")])
def test_pillow_images(mode, layout):
    from PIL import Image

    image = Image.fromarray(sample(np.uint8, (9, 14, 3))).convert(mode)
    assert_same(lw.resize(image, 5, layout=layout), lw.resize(np.array(image), 5, layout=layout))


@pytest.mark.peers
@pytest.mark.parametrize("in_a_list", [False, True])
def test_every_mode_of_pillow_is_read_as_its_pixels_or_refused(in_a_list):
    from PIL import Image

    refused = {"P": "palette", "PA": "palette", "LAB": r"signed.*image\.split\(\)"}
    for mode in Image.MODES:
        image = Image.new(mode, (6, 4))
        size = len(image.tobytes())
        image.frombytes(sample(np.float32, size).tobytes() if mode == "F" else np.random.default_rng(0).bytes(size))
        source = [image, image] if in_a_list else image
        if mode in refused:
            with pytest.raises(TypeError, match=refused[mode]):
                lw.reorder(source)
            continue
        pixels = np.array([[image.getpixel((x, y)) for x in range(6)] for y in range(4)], np.float32)
        pixels = pixels / 255 if mode == "1" else pixels
        assert_same(lw.reorder(source, dtype=np.float32), np.stack([pixels] * 2) if in_a_list else pixels)


@pytest.mark.peers
def test_the_bands_of_a_lab_image_average_across_zero():
    from PIL import Image

    image = Image.frombytes("LAB", (2, 1), np.int8([50, -2, 4, 70, 2, -8]).tobytes())
    assert lw.avg_pool(np.dstack(image.split()), (1, 2), layout="hwc").tolist() == [[[60, 128, 126]]]


@pytest.mark.peers
def test_torchs_bfloat16_through_dlpack():
    import torch

    x, out = torch.tensor(sample()).bfloat16()[1:].mT, torch.zeros(1, 6, 5, 11, dtype=torch.bfloat16)
    lw.binary("add", OnlyDlpack(x), OnlyDlpack(x), out=OnlyDlpack(out))
    assert torch.equal(out, x + x)
