"""`resize` and its adjoint at extreme ratios and scales: the right values, for work in proportion to the arrays."""

import itertools
import tracemalloc

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from lanewise._dispatch import compiled
from lanewise._primitives.resize import order
from lanewise._primitives.resize.calls import resize_as_onnx
from support.arrays import BOOL, DTYPES, NAN, assert_identical, each_dtype, source, values
from support.dice import Dice, random_problems
from support.forms import draw_form
from support.resizes import COORDINATES, MODES, draw_resize

FILTERS = MODES[1:]


def noise(shape, dtype=np.float32):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


def assert_close(got, want, levels=0):
    np.testing.assert_allclose(got, want, rtol=0, atol=levels + 4e-6 * max(np.nanmax(np.abs(want)), 256))


def program_of(plan):
    return plan._compiled.program.pointer


def peak_megabytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.emulated
@pytest.mark.parametrize("layout", ["hwc", "chw"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_row_becomes_a_column_by_way_of_one_pixel(tier, layout, dtype):
    x = noise((1, 20_000, 3) if layout == "hwc" else (3, 1, 20_000), dtype)
    plan = lw.plan(lw.resize, x, (20_000, 1), layout=layout, antialias=True, dtype=np.float32)
    assert program_of(plan).temporary_bytes <= 64
    stages = program_of(plan).stages[0 : program_of(plan).stage_count]
    assert sum(stage.threads for stage in stages) < 16  # which measures their work: thousands, in the wrong order
    want = ref.resize(x, 1, layout=layout, antialias=True)
    assert_close(plan(x), want.repeat(20_000, layout.index("h")))


@pytest.mark.parametrize(
    ("lengths", "size", "dtype", "options"),
    [
        ((1, 60, 70), (300, 2, 3), "uint8", {"antialias": True}),
        ((2, 90, 80), (200, 9, 8), "float32", {}),
        ((2, 3, 2000), (40, 50, 2), "float16", {"mode": "area"}),
        ((2, 3000, 4), (100, 2, 4), "int32", {"mode": "cubic", "antialias": True}),
        ((2, 2000), (500, 10), ">f4", {"mode": "nearest"}),
        ((150, 150, 4), (9, 9, 4), "float32", {"mode": "lanczos", "antialias": True}),
    ],
    ids=str,
)
def test_axes_take_turns_where_one_stage_would_repeat_its_work(tier, lengths, size, dtype, options):
    x, options = noise((*lengths, 3), dtype), {"layout": "dhwc"[-len(size) - 1 :], **options}
    plan = lw.plan(lw.resize, x, size, **options, dtype=np.float32)
    got = plan(x)
    assert 0 < program_of(plan).temporary_bytes <= max(x.size, got.size)
    want = x
    for axis in np.argsort(np.divide(size, lengths)):  # the reference is no better at choosing
        want = ref.resize(want, [size[axis] if a == axis else n for a, n in enumerate(want.shape[:-1])], **options)
    assert_close(got, want)


def test_the_gradient_of_average_pooling_takes_turns_too(tier):
    grad = noise((1, 60, 70))
    plan = lw.plan(lw.adaptive_avg_pool_backward, grad, (900, 2, 2), layout="dhw")
    assert program_of(plan).temporary_bytes
    assert_close(plan(grad), ref.adaptive_avg_pool_backward(grad, (900, 2, 2), layout="dhw"))


def test_the_adjoint_takes_turns_too(tier):
    grad = noise((2, 12_000, 3))
    plan = lw.plan(lw.resize_backward, grad, (300, 1, 3), layout="hwc", antialias=True)
    assert program_of(plan).temporary_bytes
    assert_close(
        plan(grad), ref.resize_backward(grad.sum(1, float, keepdims=True), (300, 1, 3), layout="hwc", antialias=True)
    )


@pytest.mark.parametrize(
    ("lengths", "size"),
    [((1080, 1920), 224), ((4000, 6000), 64), ((7, 7), 224), ((100, 1000), (300, 100)), ((64, 128, 128), 96)],
    ids=str,
)
def test_ordinary_shapes_take_one_stage(tier, lengths, size):
    layout = "dhwc"[-len(lengths) - 1 :]
    for dtype, mode in ("uint8", "linear"), ("float32", "cubic"), (">f4", "nearest"):
        plan = lw.plan(lw.resize, lw.Spec((*lengths, 3), dtype), size, layout=layout, mode=mode, antialias=True)
        assert (program_of(plan).stage_count, program_of(plan).temporary_bytes) == (1, 0)


@pytest.fixture
def always_in_turns(monkeypatch):
    """Small problems take turns wherever they can. No other test finds what is compiled meanwhile."""

    def forget():
        compiled.CACHE.clear()
        compiled.KNOWN_CALLS.clear()

    monkeypatch.setattr(order, "_LEAST_GAIN", 1e-9)
    monkeypatch.setattr(order, "_NOT_WORTH_WEIGHING", 0)
    forget()
    yield
    forget()


@pytest.mark.emulated
@pytest.mark.usefixtures("always_in_turns")
@random_problems
def test_random_resizes_in_turns(tier, dice):
    for mode in "nearest", dice.choice(FILTERS):
        form = draw_form(dice, share=2)
        x = source(dice, form.shape, dice.choice(DTYPES))
        options = {**draw_resize(dice, form.spatial, mode), **form.keywords}
        want = ref.resize(x, **options)
        got = lw.resize(x, **options, post_ops=[ops.neg()], dtype=np.float32)
        assert_close(got, -want, 0.1 if x.itemsize == 1 else 4e-6 * np.abs(x.astype(float)).max())
        grad = source(dice, want.shape, np.float32)
        options.pop("size", None)
        assert_close(lw.resize_backward(grad, x.shape, **options), ref.resize_backward(grad, x.shape, **options))


@pytest.mark.usefixtures("always_in_turns")
@each_dtype([*DTYPES, BOOL])
def test_nearest_in_turns_only_moves_values(tier, dtype):
    x = values(Dice(0), (2, 9, 15), dtype, special=True)
    plan = lw.plan(lw.resize, x, (6, 3, 5), layout="dhw", mode="nearest")
    assert program_of(plan).temporary_bytes
    assert_identical(plan(x), x[:, 1::3, 1::3].repeat(3, 0))


@pytest.mark.usefixtures("always_in_turns")
def test_nan_stays_inside_its_footprint_in_turns(tier):
    x = noise((4, 9, 15))
    x[1, 4, 7] = x[3, 0, 0] = NAN
    assert_close(lw.resize(x, (12, 3, 5), layout="dhw"), ref.resize(x, (12, 3, 5), layout="dhw"))


def test_a_temporary_that_cannot_be_allocated_is_a_memory_error(monkeypatch):
    x, out = noise((1, 60, 71)), np.zeros((900, 20, 20), np.float32)
    plan = lw.plan(lw.resize, x, out.shape, layout="dhw", out=out)
    assert program_of(plan).temporary_bytes
    monkeypatch.setattr(program_of(plan), "temporary_bytes", 1 << 61)
    with pytest.raises(MemoryError, match="resize"):
        lw.resize(x, out.shape, layout="dhw", out=out)
    assert not out.any()


@pytest.mark.parametrize("dtype", ["int32", ">f4", "float64"])
@pytest.mark.parametrize("shape", [(2, 40_000, 1), (2, 500, 3)], ids=str)
def test_long_sums_of_short_rows_that_are_converted(tier, dtype, shape):
    x, options = noise(shape, dtype), {"layout": "chw", "antialias": True}
    assert_close(lw.resize(x, (2, 1), **options, dtype=np.float32), ref.resize(x, (2, 1), **options))


@pytest.mark.parametrize("mode", FILTERS)
@pytest.mark.parametrize("coordinates", ["half_pixel", "half_pixel_symmetric"])
def test_taps_beyond_the_source_keep_their_total_weight(mode, coordinates):
    for length, scale in (1, 2**-10), (4, 2**-12), (4, 1 / 64), (4, 0.3), (30, 0.003), (70, 0.015):
        options = {"layout": "w", "mode": mode, "coordinates": coordinates, "antialias": True, "scale": scale}
        x, grad = noise(length), noise(11)
        for outside in [False] if mode == "area" else [False, True]:
            with np.errstate(invalid="ignore"):
                matrix = ref.resize(np.eye(length), 11, **options | {"layout": "cw"}, exclude_outside=outside)
            kept = ~np.isnan(matrix).any(0)  # the reference has no answer for a window with nothing in it
            got = lw.resize(x, 11, **options, exclude_outside=outside)
            assert np.isin(got[~kept], x[[0, -1]]).all()
            np.testing.assert_allclose(got[kept], x @ matrix[:, kept], rtol=1e-5, atol=1e-3)
            gradient = lw.resize_backward(grad * kept, (length,), **options, exclude_outside=outside)
            np.testing.assert_allclose(gradient, matrix[:, kept] @ grad[kept], rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize(
    ("like", "scale"),
    [(None, 2**-24), (None, 2**30), ("torch", 2**-21), ("opencv", 2**-21), ("pillow", 2**-24), ("onnx", 2**-22)],
)
def test_tables_are_in_proportion_to_the_arrays(like, scale):
    x = np.ones((4, 4), np.float32)

    def resize():
        for mode, coordinates in itertools.product(MODES[: 3 if like == "onnx" else 5], COORDINATES[:2]):
            options = {"scale": scale, "layout": "hw", "mode": mode, "coordinates": coordinates, "like": like}
            np.testing.assert_allclose(lw.resize(x, 4, **options, antialias=True), 1, 1e-5)
            gradient = lw.resize_backward(x[0], (4,), **options | {"layout": "w"}, antialias=True)
            assert gradient.sum() == pytest.approx(4)

    assert peak_megabytes(resize) < 4


def test_a_filter_far_wider_than_the_source_weighs_only_its_edges():
    """The first pixel samples half a footprint along, where an eighth of the triangle lies before the source."""
    got = lw.resize(np.float32([8, 1000, 1000, 0]), 2, scale=2**-30, layout="w", antialias=True)
    np.testing.assert_allclose(got, [1, 0], atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"scale": 2**-13, "antialias": True},
        {"scale": 2**-13, "mode": "area", "like": "pillow"},
        {"scale": 0.5, "mode": "nearest"},
        {"scale": 0.01, "mode": "cubic", "coordinates": "half_pixel_symmetric", "antialias": True},
        {"scale": 5000},
        {"roi": (7000, 7001.5)},
        {"roi": (0, 2), "mode": "lanczos"},
        {"roi": (7000.25, 7000.5), "coordinates": "align_corners"},
    ],
    ids=str,
)
def test_long_axes_that_sample_little_of_each_other(options):
    x, grad = noise(20_000), noise(20_000)[::-1]

    def resize():
        forward = lw.resize(x, x.shape, layout="w", **options)
        backward = lw.resize_backward(grad, x.shape, layout="w", **options)
        assert forward.astype(float) @ grad == pytest.approx(backward.astype(float) @ x, rel=1e-5)

    assert peak_megabytes(resize) < 16


@pytest.mark.emulated
def test_pixels_outside_a_small_roi_get_the_post_ops_of_zero(tier):
    grad, options = noise((300, 400, 2)), {"layout": "hwc", "roi": ((100, 101.5), (498, 500))}
    out = np.full((500, 500, 2), 3, np.float32)
    plan = lw.plan(lw.resize_backward, grad, out.shape, **options, post_ops=[ops.accumulate(), ops.add(1)], out=out)
    assert program_of(plan).stage_count > 1
    assert_close(plan(grad, out=out), ref.resize_backward(grad, out.shape, **options) + 4)


@pytest.mark.parametrize("roi", [(0, 1), (1, 0), (0.5, 0.5), (-1, 2)], ids=str)
def test_onnx_crop_with_a_tiny_scale(roi):
    options = {"layout": "w", "mode": "linear", "coordinates": "tf_crop_and_resize", "roi": roi, "antialias": True}

    def resize():
        got = resize_as_onnx(np.float32([2, 100, 100, 4]), 4, scale=2**-30, **options, extrapolation_value=-1)
        np.testing.assert_allclose(got, [-1, 3, 3, -1] if roi == (-1, 2) else 3, 1e-5)

    assert peak_megabytes(resize) < 4


def test_a_step_beyond_int64_samples_the_far_edge():
    x, options = np.arange(1000, dtype=np.float32), {"layout": "w", "coordinates": "align_corners"}
    for mode in "nearest", "linear":
        assert lw.resize(x, 3, scale=np.nextafter(1 / 1000, 1), mode=mode, **options).tolist() == [0, 999, 999]
