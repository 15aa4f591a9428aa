"""Frames, crops, warps, label maps and look-ups in fused functions and graphs."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import lanewise as lw
from support.arrays import assert_same
from support.cameras import HWC, Shot, each_format
from support.fusing import F32, sample

PALETTE = sample(19, 3, dtype=np.uint8)
LOGITS = sample(2, 19, 4, 6)
LABELS = sample(5, 7, dtype=np.uint8) % 19
BOXES = np.float32([[0, 0, 8, 4], [2, 2, 10, 6]])


def operations(fused, *arrays):
    assert "numpy" not in [partition.pattern for partition in fused.partitions(*arrays)]
    return [partition.ops for partition in fused.partitions(*arrays)]


def upsampled(x, **options):
    return lw.resize(x, (16, 24), layout="nchw", **options)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: upsampled(x).argmax(1),
        lambda x: np.argmax(upsampled(x, mode="nearest"), axis=-3, keepdims=True),
        lambda x: upsampled(x, out_layout="nhwc").argmax(-1).astype(np.uint8),
        lambda x: lw.reduce("argmax", upsampled(x[:, :, :3], fit="pad", fill=np.arange(19)), 1, dtype=np.int16),
    ],
)
def test_a_label_map_is_one_kernel(tier, function):
    graph = lw.Graph()
    graph.output(function(graph.input(LOGITS.shape, F32)))
    fused, compiled = lw.fuse(function), pickle.loads(pickle.dumps(graph.compile()))
    for run, (partition,) in (fused, fused.partitions(LOGITS)), (compiled, compiled.partitions):
        assert_same(run(LOGITS), function(LOGITS))
        assert partition.implementation.endswith(":ring")
    assert len(graph.compile(fuse=False).partitions) > 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: upsampled(x).argmax(2),
        lambda x: upsampled(x).argmax(),
        lambda x: upsampled(x).argmin(1),
        lambda x: upsampled(x, post_ops=[lw.ops.neg()]).argmax(1),
        lambda x: upsampled(x, dtype=np.uint8).argmax(1),
        lambda x: upsampled(x, out_layout="nChw8c").argmax(1),
        lambda x: (y := upsampled(x)).argmax(1) + y[:, 0],
    ],
)
def test_what_is_no_label_map(function):
    fused = lw.fuse(function)
    assert_same(fused(LOGITS), function(LOGITS))
    assert not any(partition.implementation.endswith(":ring") for partition in fused.partitions(LOGITS))


def test_a_cast_that_wraps_stays_numpys():
    x = sample(1, 300, 2, 3)
    x[0, 299, 0] = 99
    assert_same(lw.fuse(lambda x: upsampled(x).argmax(1).astype(np.uint8))(x), upsampled(x).argmax(1).astype(np.uint8))


def test_a_table_is_looked_up_wherever_the_function_finds_it(tier):
    palette, holder = PALETTE.copy(), SimpleNamespace(palette=lw.constant(PALETTE))
    inner = lw.fuse(lambda labels: palette[labels])
    functions = [
        lambda labels: PALETTE[labels],
        lambda labels: palette[labels] if len(palette) == 19 and palette[0, 0] >= 0 else None,
        lambda labels, table=PALETTE: table[labels],
        lambda labels: holder.palette[labels],
        lambda labels: inner(labels),
        lambda labels: lw.lookup(labels, PALETTE),
    ]
    for fused in map(lw.fuse, functions):
        assert_same(fused(LABELS), PALETTE[LABELS])
        assert operations(fused, LABELS) == [("lookup",)]
    assert operations(lw.fuse(lambda table, labels: table[labels]), PALETTE, LABELS) == [("lookup",)]
    palette[:] = 7
    assert (inner(LABELS) == 7).all()


def test_from_logits_to_colors(work):
    @lw.fuse
    def painted(logits):
        return PALETTE[upsampled(logits).argmax(1).astype(np.uint8)].astype(F32) * 0.5

    for _ in range(3):
        assert_same(painted(LOGITS), PALETTE[upsampled(LOGITS).argmax(1)].astype(F32) * 0.5)
    assert (work.traces, work.compiles) == (2, 1)
    assert len(operations(painted, LOGITS)) == 2


def test_indexing_means_what_numpys_does():
    fused, wide = lw.fuse(lambda table, indices: table[indices]), PALETTE.astype(np.float64)
    assert_same(fused(PALETTE, -LABELS.astype(int)), PALETTE[-LABELS.astype(int)])
    assert_same(fused(wide, LABELS), wide[LABELS])
    with pytest.raises(IndexError, match="out of range"):
        fused(PALETTE, LABELS + 9)


def test_a_table_out_of_reach_is_explained():
    holder, count = SimpleNamespace(palette=PALETTE), 0

    def counting(labels):
        nonlocal count
        count += 1
        return PALETTE[labels]

    for function in lambda labels: holder.palette[labels], counting:
        with pytest.raises(TypeError, match=r"lanewise.lookup\(x, table\)"):
            lw.fuse(function)(LABELS)


@each_format
def test_a_frame_is_read_as_planes(format_, work):
    def function(frame, boxes):
        return (
            lw.resize(frame, 8, **HWC, fit="pad", fill=114, dtype=F32).transpose(2, 0, 1) * 0.5,
            lw.crop_resize(frame, boxes + 1, 4, **HWC, dtype=F32) - 3,
            lw.warp(frame, [[1, 0, 0.5], [0, 1, 0]], frame.shape[:2], **HWC).astype(F32) * 2,
            lw.reorder(frame)[..., ::-1].copy(),
        )

    fused = lw.fuse(function)
    for seed in range(3):
        frame = Shot.of(format_, (8, 12), seed).frame()
        for got, want in zip(fused(frame, BOXES + seed), function(frame, BOXES + seed), strict=True):
            assert_same(got, want)
    assert work.traces == 1
    assert [names for names in operations(fused, frame, BOXES) if len(names) > 1] == [
        ("resize", "transpose", "multiply"),
        ("crop_resize", "subtract"),
        ("warp", "astype", "multiply"),
    ]
    assert_same(lw.fuse(lambda: lw.reorder(frame))(), np.asarray(frame))


def test_a_graph_checks_its_boxes_at_each_run():
    graph = lw.Graph()
    graph.output(lw.crop_resize(graph.input((8, 12, 3), F32), graph.input((2, 4), F32), 4, **HWC))
    run, x = pickle.loads(pickle.dumps(graph.compile())), sample(8, 12, 3)
    assert_same(run(x, BOXES), lw.crop_resize(x, BOXES, 4, **HWC))
    with pytest.raises(ValueError, match="must be finite"):
        run(x, BOXES + np.inf)


def test_source_boxes_can_be_traced():
    geometry = lw.resize_geometry((1080, 1920), 640, fit="pad")
    assert_same(lw.fuse(lambda boxes: geometry.source_boxes(boxes))(BOXES), geometry.source_boxes(BOXES))
