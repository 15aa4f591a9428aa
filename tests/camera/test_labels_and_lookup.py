"""`resize_argmax` and `lookup`."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.arrays import BOOL, DTYPES, INF, NAN, Target, assert_same, each_dtype, source, strided
from support.bounds import Bounds
from support.calls import check_call
from support.dice import random_problems
from support.forms import draw_form, draw_lengths
from support.fusing import sample
from support.resizes import MODES, draw_resize, filter_error, largest

INDEX_TYPES = ("uint8", "int8", "uint16", "int16", "int32", "uint32", "int64", "uint64")


@pytest.mark.emulated
@each_dtype()
@random_problems
def test_random_label_maps(tier, dtype, dice):
    """The winner is within the filter's error of the greatest. For nearest it is exactly the first."""
    for mode in "nearest", dice.pick("linear", *MODES[1:]):
        form = draw_form(dice, share=2)
        form = form if "c" in form.layout.lower() else replace(form, layout=form.layout + "c")
        x, options = source(dice, form.shape, dtype, special=mode == "nearest"), draw_resize(dice, form.spatial, mode)
        if options.get("fit") == "pad":
            options["fill"] = dice.pick(0, [dice.randrange(9) for _ in range(form.channels)])
        spatial = "dhw"[-len(form.spatial) :]
        resized = ref.resize(x, **options, **form.keywords, out_layout="nc" + spatial)
        target = Target(dice, resized[:, 0].shape, dice.pick("uint8", "int16", "int32", "int64"))
        lw.resize_argmax(x, **options, **form.keywords, out_layout="n" + spatial, out=target.array)
        labels = target.take().astype(int)
        if mode == "nearest" and dtype != np.int32:
            np.testing.assert_array_equal(labels, resized.argmax(1))
        else:
            error = filter_error(
                largest(x), options | {"mode": "cubic" if mode == "nearest" else mode}, form.spatial, labels.shape[1:]
            )
            assert (np.take_along_axis(resized, labels[:, None], 1)[:, 0] >= resized.max(1) - 4 * error).all()


@pytest.mark.emulated
def test_several_strips_and_threads(tier, restore_threads):
    x = sample(2, 19, 6, 80)
    want = ref.resize_argmax(x, (24, 1280), layout="nchw").astype(np.uint8)  # sums of sixteenths, so ties are exact
    for count in 1, 3:
        lw.set_num_threads(count)
        assert_same(lw.resize_argmax(x, (24, 1280), layout="nchw"), want)


def test_types_and_layouts_of_labels():
    def labels(shape, layout, **keywords):
        result = lw.resize_argmax(np.zeros(shape, np.float32), (4, 6), layout=layout, **keywords)
        return result.shape, result.dtype

    assert labels((256, 2, 2), "chw") == ((4, 6), np.uint8)
    assert labels((3, 2, 2, 257), "nhwc") == ((3, 4, 6), np.int64)
    assert labels((3, 2, 2), "chw", out_layout="nchw", dtype="int32") == ((1, 1, 4, 6), np.int32)
    assert labels((0, 3, 2, 2), "nchw") == ((0, 4, 6), np.uint8)
    with pytest.raises(ValueError, match="int8 cannot hold the indices of 129 channels"):
        labels((129, 2, 2), "chw", dtype=np.int8)
    with pytest.raises(TypeError, match="for indices"):
        labels((3, 2, 2), "chw", dtype=np.float32)
    for shape, layout in ((2, 2), "hw"), ((0, 2, 2), "chw"):
        with pytest.raises(ValueError, match="channels to compare"):
            labels(shape, layout)


def test_the_first_nan_wins(tier):
    x = np.array([[-INF, 1, INF, NAN], [-INF, NAN, NAN, INF], [-INF, NAN, INF, NAN]], np.float32)
    assert lw.resize_argmax(x, 4, layout="cw").tolist() == [0, 1, 1, 0]


def test_no_resized_array_is_made():
    x = sample(19, 128, 256)
    tracemalloc.start()
    labels = lw.resize_argmax(x, (1024, 2048), layout="chw")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    scratch = lw.plan(lw.resize_argmax, x, (1024, 2048), layout="chw")._compiled.program.pointer.scratch_bytes
    assert peak + scratch < labels.nbytes + 1_000_000


@pytest.mark.emulated
@each_dtype([*DTYPES, BOOL])
@random_problems
def test_random_lookups(tier, dtype, dice):
    for entry in (), dice.pick((2,), (3,), (3,), (4,), (5,), (2, 3), (40,), (3000,)):
        index_type, entries = np.dtype(dice.choice(INDEX_TYPES)), dice.pick(1, 2, 19, 127, 256, 300)
        shape = draw_lengths(dice, dice.randint(0, 3), dice.budget // int(np.prod(entry)))
        limits = np.iinfo(index_type)
        indices = dice.numpy.integers(max(-entries, limits.min), min(entries, limits.max + 1), shape).astype(index_type)
        indices, table = strided(dice, indices), source(dice, (entries, *entry), dtype, special=True)
        want = Bounds.around(ref.lookup(indices.astype(int), table))
        check_call(
            dice, lw.lookup, [indices, table], {}, want, dtype, steps=None if want.shape and dtype != BOOL else ()
        )


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("dtype", "index"),
    [
        ("uint8", 19),
        ("int8", -20),
        ("int32", -(2**31)),
        ("uint32", 2**32 - 1),
        ("int64", 2**32),
        ("int64", -(2**32)),
        ("uint64", 2**64 - 1),
    ],
)
def test_an_index_out_of_range_changes_nothing(tier, dtype, index):
    indices, out = np.zeros(3001, dtype), np.ones((3001, 3), np.uint8)
    indices[-1] = index
    with pytest.raises(ValueError, match=f"out of range for the table; got {index} for 19 entries") as caught:
        lw.lookup(indices, np.zeros((19, 3), np.uint8), out=out)
    assert isinstance(caught.value, IndexError)
    assert (out == 1).all()


def test_lookups_that_need_a_word():
    table = np.arange(6, dtype=np.int64) + 2**30 + 1
    assert lw.lookup([[5, -6]], table, dtype=np.int32).tolist() == [[table[5], table[0]]]
    assert lw.lookup([], sample(0, 3)).shape == (0, 3)
    assert lw.lookup([1], sample(2, 0)).shape == (1, 0)
    for indices, words in (np.ones(2, np.float32), "integers"), (np.ones(2, bool), "integers"), (1, r"table\[index\]"):
        with pytest.raises(TypeError, match=words):
            lw.lookup(indices, sample(2))
    with pytest.raises(TypeError, match="table has type int64"):
        lw.lookup([0], table)
    with pytest.raises(ValueError, match="table must have an entry"):
        lw.lookup([0], sample(0))


def test_a_lookup_may_overwrite_its_indices_or_its_table(tier):
    indices, table = sample(5000, dtype=np.uint8), sample(256, dtype=np.uint8, seed=1)
    want = table[indices]
    assert_same(lw.lookup(indices, table, out=indices), want)
    rows = sample(9, 40)
    want = rows[::-1].copy()
    assert_same(lw.lookup(np.arange(9)[::-1], rows, out=rows), want)
