"""`yuv`: the buffers that it takes, and frames at full size and resampled."""

import array
import ctypes
import mmap
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise import ops
from support.arrays import assert_same, strided
from support.bounds import Bounds, assert_within
from support.calls import check_call
from support.cameras import HWC, Shot, draw_boxes, draw_matrix, draw_shot, draw_size, each_format
from support.dice import random_problems
from support.forms import Form, relaid
from support.labels import labels_of
from support.resizes import MODES, draw_resize

UINT8 = np.dtype(np.uint8)
FIXED_POINT = 0.55  # levels, with the rounding
RESAMPLED = 0.1


def held_anyhow(dice, shot):
    kind = dice.pick("dense", "pitch", "pitches", "planes")
    if kind == "planes":
        return shot.frame(
            tuple(
                strided(dice, plane, dice.pick("dense", "padded", "stepped", "reversed", "fortran"))
                for plane in shot.planes
            )
        )
    pitches = [plane.shape[1] + dice.randrange(9) for plane in shot.planes]
    if kind == "pitch":
        pitches = [plane.shape[1] * 3 for plane in shot.planes]
    return (
        shot.frame(shot.padded(pitches), pitch=pitches if kind == "pitches" else pitches[0])
        if kind != "dense"
        else shot.frame()
    )


@pytest.mark.emulated
@each_format
@random_problems
def test_full_size(tier, format_, dice):
    shot = draw_shot(dice, format_)
    frame = held_anyhow(dice, shot)
    colors = np.asarray(frame)
    assert (colors.dtype, colors.shape) == (frame.dtype, frame.shape) == (np.uint8, (*shot.size, 3))
    assert np.abs(colors - shot.colors()).max() <= FIXED_POINT
    with lw.max_isa("portable"):
        assert_same(np.asarray(frame), colors)

    form = relaid(dice, Form("hwc", 1, 3, shot.size))
    want = Bounds.around(ref.reorder(colors, **HWC, out_layout=form.layout))
    check_call(dice, lw.reorder, [frame], HWC | {"out_layout": form.layout}, want, UINT8, form=form)


@pytest.mark.parametrize("matrix", ["bt601", "bt709"])
@pytest.mark.parametrize("full_range", [False, True])
def test_every_luma_and_chroma(tier, matrix, full_range):
    """Rows are longer than a strip."""
    u, v = (each.reshape(32, 2048).astype(np.uint8) for each in np.mgrid[:256, :256])
    for seed in range(2):
        shot = Shot.of("i420", (64, 4096), seed, matrix=matrix, full_range=full_range)
        shot.planes[1:] = u, v
        assert np.abs(np.asarray(shot.frame()) - shot.colors()).max() <= FIXED_POINT


def test_known_colors():
    def color(y, u, v, **keywords):
        return np.asarray(lw.yuv(bytes([y, u, y, v]), "YUYV", (1, 2), **keywords))[0, 0].tolist()

    assert [color(y, 128, 128) for y in (0, 16, 235, 255)] == [[0] * 3, [0] * 3, [255] * 3, [255] * 3]
    assert color(0, 128, 200) == color(16, 128, 200) == [115, 0, 0]
    assert color(81, 90, 240) == [254, 0, 0]
    assert color(63, 102, 240, matrix="BT709", order="BGR") == [0, 1, 255]
    assert color(76, 85, 255, full_range=True) == [254, 0, 0]


@pytest.mark.emulated
@each_format
@random_problems
def test_resizes(tier, format_, dice):
    shot = draw_shot(dice, format_)
    options = draw_resize(dice, shot.size, dice.pick("linear", "linear", *MODES))
    colors = shot.colors(ref.resize(shot.pixels, **HWC, **options))
    if options.get("fit") == "pad":
        is_drawn = ref.resize(np.ones(shot.pixels.shape), **HWC, **options) > 0.5
        options["fill"] = dice.pick(114, [1, 2, 3])
        colors = np.where(is_drawn, colors, options["fill"])
    form = relaid(dice, Form("hwc", 1, 3, colors.shape[:2]))
    want = Bounds.around(ref.reorder(colors, **HWC, out_layout=form.layout), RESAMPLED)
    keywords = HWC | options | {"out_layout": form.layout}
    check_call(dice, lw.resize, [held_anyhow(dice, shot)], keywords, want, UINT8, form=form)


@pytest.mark.emulated
@each_format
@random_problems
def test_crops_and_warps(tier, format_, dice):
    shot, size = draw_shot(dice, format_), draw_size(dice)
    frame, ones, fill = held_anyhow(dice, shot), np.ones(shot.pixels.shape), np.array([300, -2, 114])

    boxes = draw_boxes(dice, *shot.size, 3)
    options = HWC | {"mode": dice.pick("linear", "nearest", "cubic"), "antialias": dice.chance(0.5)}
    is_drawn = ref.crop_resize(ones, boxes, size, fill=0, **options) > 0.5
    want = np.where(is_drawn, shot.colors(ref.crop_resize(shot.pixels, boxes, size, **options)), fill)
    assert_within(
        lw.crop_resize(frame, boxes, size, fill=fill, dtype=np.float32, **options), Bounds.around(want, RESAMPLED)
    )

    matrix = draw_matrix(dice, shot.size, size, is_projective=dice.chance(0.5))
    options = HWC | {"mode": dice.pick("linear", "linear", "nearest"), "inverse": True}
    cover = ref.warp(ones, matrix, size, **options)
    want = cover * shot.colors(ref.warp(shot.pixels, matrix, size, fill=None, **options)) + (1 - cover) * fill
    assert_within(lw.warp(frame, matrix, size, fill=fill, dtype=np.float32, **options), Bounds.around(want, RESAMPLED))


@each_format
def test_resampling_agrees_with_the_array_where_nothing_is_clamped(tier, format_):
    shot = Shot.of(format_, (36, 2600))
    frame = replace(shot, planes=[plane // 4 + 96 for plane in shot.planes]).frame()
    for options in {"size": (20, 1500)}, {"scale": 0.3, "mode": "area"}, {"size": 17, "like": "pillow", "fit": "crop"}:
        got, want = (lw.resize(x, **HWC, **options, dtype=np.float32) for x in (frame, np.asarray(frame)))
        assert np.abs(got - want).max() <= 0.7


def test_a_letterbox_makes_no_full_size_image(tier):
    frame, keywords = Shot.of("nv12", (1080, 1920)).frame(), HWC | {"fit": "pad", "out_layout": "nchw", "dtype": "f4"}
    out = lw.resize(frame, 640, **keywords, post_ops=[ops.div(255)])
    tracemalloc.start()
    lw.resize(frame, 640, **keywords, post_ops=[ops.div(255)], out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    program = lw.plan(lw.resize, frame, 640, **keywords)._compiled.program.pointer
    assert peak + program.scratch_bytes + program.temporary_bytes < 200_000
    assert labels_of(lw.resize, frame, 640, **keywords)[0].startswith("sampler [yuv")


def test_any_buffer_is_viewed_and_not_copied():
    shot = Shot.of("nv12", (4, 8))
    data, want = shot.buffer.tobytes(), np.asarray(shot.frame())
    mapped = mmap.mmap(-1, 4096)
    mapped[: len(data)] = data
    writable = [
        bytearray(data),
        mapped,
        array.array("H", data),
        ctypes.create_string_buffer(data),
        shot.buffer.reshape(2, 3, 8),
    ]
    for buffer in data, memoryview(data), memoryview(data).cast("c"), shot.buffer.repeat(2)[::2], *writable:
        assert_same(np.asarray(shot.frame(buffer)), want)
    for buffer in writable:
        frame = shot.frame(buffer)
        np.frombuffer(buffer, np.uint8)[:32] = 0
        assert_same(np.asarray(frame), np.asarray(shot.frame(bytes(32) + data[32:])))


@each_format
def test_rows_that_show_their_padding_need_no_pitch(format_):
    shot = Shot.of(format_, (8, 12))
    want, pitches = np.asarray(shot.frame()), [plane.shape[1] * 2 for plane in shot.planes]
    rows = shot.padded(pitches).reshape(-1, pitches[0])
    assert_same(np.asarray(shot.frame(rows)), want)
    assert_same(np.asarray(shot.frame(rows.ravel()[: -shot.planes[-1].shape[1]], pitch=np.int64(pitches[0]))), want)
    assert_same(np.asarray(shot.frame([np.hstack([plane, plane]) for plane in shot.planes])), want)
    assert_same(
        np.asarray(shot.frame([np.hstack([plane, plane]).tobytes() for plane in shot.planes], pitch=pitches[0])), want
    )
    if len(pitches) < 3:
        assert_same(np.asarray(shot.frame(rows[:, : pitches[0] // 2])), want)
        assert_same(np.asarray(shot.frame(rows.reshape(len(rows), -1, 2)[:, : pitches[0] // 4])), want)
    else:
        with pytest.raises(ValueError, match="buffer has gaps"):
            shot.frame(rows[:, : pitches[0] // 2])


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "words"),
    [
        ((bytes(47), "nv12", (4, 8)), {}, ValueError, "buffer is too short.* needs 48 bytes; got 47"),
        ((bytes(48), "nv12", (4, 8)), {"pitch": 16}, ValueError, "too short.* pitch 16 needs 88"),
        ((bytes(63), "uyvy", (4, 8)), {}, ValueError, "too short"),
        ((b"", "i420", (4, 8)), {}, ValueError, "too short"),
        (((bytes(32), bytes(8), bytes(7)), "i420", (4, 8)), {}, ValueError, r"buffer\[2\] is too short"),
        (((bytes(32), bytes(8), bytes(8)), "nv12", (4, 8)), {}, ValueError, "2 planes"),
        ((bytes(99), "nv21", (3, 8)), {}, ValueError, "even height and width"),
        ((bytes(99), "yv12", (4, 7)), {}, ValueError, "odd size"),
        ((bytes(99), "yuyv", (4, 7)), {}, ValueError, "even width"),
        ((bytes(99), "yuyv", (0, 8)), {}, ValueError, "size"),
        ((bytes(99), "yuyv", (4, 8)), {"pitch": 8}, ValueError, "pitch must be at least the 16 bytes"),
        ((bytes(99), "i420", (4, 8)), {"pitch": 9}, ValueError, "pitch 9 is odd"),
        ((bytes(99), "i420", (4, 8)), {"pitch": (8, 4)}, ValueError, "each of the 3 planes"),
        ((bytes(99), "p010", (4, 8)), {}, ValueError, "format must be one of"),
        ((bytes(99), "nv12", (4, 8)), {"matrix": "bt2020"}, ValueError, "matrix"),
        ((np.zeros(48, np.float32), "nv12", (4, 8)), {}, TypeError, "uint8"),
        (("text", "nv12", (4, 8)), {}, TypeError, "buffer protocol"),
    ],
)
def test_bad_buffers(arguments, keywords, error, words):
    with pytest.raises(error, match=words):
        lw.yuv(*arguments, **keywords)


def test_a_frame_is_an_array_of_pixels_everywhere_else():
    frame = Shot.of("yuyv", (3, 8)).frame()
    assert_same(lw.max_pool(frame, 2, **HWC), lw.max_pool(np.asarray(frame), 2, **HWC))
    assert_same(lw.reorder(frame), np.array(pickle.loads(pickle.dumps(frame))))
    assert np.asarray(frame, np.float32).dtype == np.float32
    with pytest.raises(ValueError, match="layout is 'hwc'"):
        lw.resize(frame, 2, layout="chw")


def test_out_may_be_the_buffer_itself(tier):
    shot = Shot.of("nv12", (16, 32))
    memory = np.resize(shot.buffer, 16 * 32 * 3)
    assert_same(lw.reorder(shot.frame(memory), out=memory.reshape(16, 32, 3)), np.asarray(shot.frame()))


@each_format
def test_plans_take_frames(format_):
    first, second = Shot.of(format_, (8, 12)).frame(), Shot.of(format_, (8, 12), seed=1).frame()
    for function, others, rest in (lw.reorder, (), ()), (lw.resize, (), (5,)), (lw.warp, (np.eye(3),), (5,)):
        plan = lw.plan(function, first, *others, *rest, **HWC)
        for each in plan, pickle.loads(pickle.dumps(plan)):
            assert_same(each(second, *others), function(second, *others, *rest, **HWC))
        for other in np.asarray(second), Shot.of(format_, (8, 12), order="bgr").frame():
            with pytest.raises(TypeError, match=f"takes a frame like <{format_}"):
                plan(other, *others)
