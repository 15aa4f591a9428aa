"""The operators that pad, cut, repeat and pick elements, with random attributes, against NumPy."""

import itertools

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.dice import random_problems
from support.onnx_files import model_of, node
from support.onnx_nodes import any_shape, check_node

pytestmark = pytest.mark.emulated

F32 = np.float32
KERNEL_TYPES = (F32, F32, np.float16, np.uint8, np.int32)


def counting(dice, shape, dtypes=KERNEL_TYPES):
    return np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dice.choice(dtypes))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
@random_problems
def test_pad(tier, mode, dice):
    rank = dice.randint(1, 4)
    x, value = counting(dice, any_shape(dice, rank)), dice.pick(0, 7)
    widths = [(dice.pick(0, 0, 1, 2, 7), dice.pick(0, 0, 1, 3)) for _ in range(rank)]
    want = np.pad(x, widths, mode, **{"constant_values": value} if mode == "constant" else {})
    axes = dice.sample(range(rank), rank)
    pads = [widths[axis][end] for end in (0, 1) for axis in axes]
    repeats = mode in ("reflect", "wrap") and any(max(pair) >= length for pair, length in zip(widths, x.shape))
    check_node("Pad", [x, pads, x.dtype.type(value), axes], want, mode=mode, on_kernels=not repeats)
    if mode != "wrap" and x.dtype.kind == "f":
        check_node("Pad", [x], want, opset=7, mode=mode, pads=np.ravel(widths, "F").tolist(), value=float(value))


@random_problems
def test_a_negative_pad_crops(tier, dice):
    x = counting(dice, (4, 5))
    top, left, bottom, right = pads = [dice.randint(-2, 2) for _ in range(4)]
    check_node("Pad", [x, pads], np.pad(x, 2)[2 - top : 6 + bottom, 2 - left : 7 + right])


@random_problems
def test_split_and_concat(tier, dice):
    rank, count = dice.randint(1, 4), dice.randint(1, 4)
    x, axis = counting(dice, any_shape(dice, rank, 9)), dice.randrange(-rank, rank)
    length = x.shape[axis]
    cuts = sorted(dice.randint(0, length) for _ in range(count - 1))
    parts, lengths = tuple(np.split(x, cuts, axis)), np.diff([0, *cuts, length])
    check_node("Split", [x, lengths], parts, axis=axis, on_kernels=True)
    check_node("Split", [x], parts, opset=11, axis=axis, split=lengths.tolist())
    check_node("Concat", parts, x, axis=axis, on_kernels=True)
    equal = np.split(x, -(-length // count) * np.arange(1, count), axis)
    check_node("Split", [x], tuple(equal), axis=axis, num_outputs=count)


@random_problems
def test_expand_and_tile(tier, dice):
    rank = dice.randint(0, 4)
    x, repeats = counting(dice, any_shape(dice, rank, 3)), np.int64([dice.randint(0, 3) for _ in range(rank)])
    shape = [2, *(dice.pick(1, length if length > 1 else 4) for length in x.shape)][dice.randint(0, rank) :]
    check_node("Expand", [x, shape], x * np.ones(shape), on_kernels=True)
    check_node("Tile", [x, repeats], np.tile(x, repeats))


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
@random_problems
def test_depth_and_space(tier, mode, dice):
    block, channels, height, width = any_shape(dice, 4, 3)
    deep = counting(dice, (2, channels * block**2, height, width))
    wide = np.empty((2, channels, height * block, width * block), deep.dtype)
    for channel, row, column in np.ndindex(channels, block, block):
        place = row * block + column
        source = place * channels + channel if mode == "DCR" else channel * block**2 + place
        wide[:, channel, row::block, column::block] = deep[:, source]
    check_node("DepthToSpace", [deep], wide, blocksize=block, mode=mode, on_kernels=True)
    if mode == "DCR":
        check_node("SpaceToDepth", [wide], deep, blocksize=block, on_kernels=True)


@random_problems
def test_gather(tier, dice):
    rank = dice.randint(1, 3)
    x, axis = counting(dice, any_shape(dice, rank), (F32, np.int64)), dice.randrange(-rank, rank)
    length = x.shape[axis]
    scattered = dice.numpy.integers(-length, length, any_shape(dice, dice.randint(0, 2), 3))
    for indices in scattered, np.arange(length, dtype=np.int32)[:: dice.pick(1, 2, -1, -2)]:
        check_node("Gather", [x, indices], np.take(x, indices, axis), axis=axis)


@pytest.mark.parametrize("table", [np.arange(15, dtype=F32).reshape(5, 3), np.arange(5) * 7, F32([[3]])], ids=np.shape)
def test_gather_from_a_constant_table_by_computed_indices(table):
    x = np.random.default_rng(0).random((2, len(table), 4), F32)
    nodes = [node("ArgMax", ["x"], ["best"], axis=1, keepdims=0), node("Gather", ["table", "best"], ["y"])]
    model = lw.onnx.load(model_of(nodes, {"x": x}, {"table": table}))
    for scores in x, -x:
        np.testing.assert_array_equal(model(scores), table[scores.argmax(1)], strict=True)


@pytest.mark.parametrize("operator", ["Gather", "GatherElements", "GatherND"])
def test_an_index_out_of_range_raises(operator):
    x, indices = np.ones((3, 2), F32), np.int64([[0, 3], [3, 0]])
    model = lw.onnx.load(model_of([node(operator, ["x", "i"], ["y"])], {"x": x, "i": indices}))
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        model(x, indices)


def test_shapes_are_computed_in_the_graph_for_each_size(tier):
    """A picture's rows get their numbers added, and its width is padded to a multiple of four and cut into fours."""
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "zero"], ["height"]),
        node("Gather", ["shape", "one"], ["width"]),
        node("Range", ["zero", "height", "one"], ["numbers"]),
        node("CastLike", ["numbers", "x"], ["floats"]),
        node("Unsqueeze", ["floats", "ones"], ["column"]),
        node("Add", ["x", "column"], ["sum"]),
        node("Neg", ["width"], ["less"]),
        node("Mod", ["less", "four"], ["missing"]),
        node("Unsqueeze", ["missing", "zeros"], ["after"]),
        node("ConstantOfShape", ["threes"], ["before"], value=np.int64([0])),
        node("Concat", ["before", "after"], ["pads"], axis=0),
        node("Pad", ["sum", "pads"], ["padded"]),
        node("Reshape", ["padded", "in_fours"], ["y"]),
    ]
    constants = {"zero": 0, "one": 1, "four": 4, "zeros": [0], "ones": [1], "threes": [3], "in_fours": [0, -1, 4]}
    model = lw.onnx.load(model_of(nodes, {"x": (F32, ["h", "w"])}, constants))
    for height, width in itertools.product((1, 3), (2, 4, 9)):
        want = np.pad(np.ones((height, width)) + np.arange(height)[:, None], [(0, 0), (0, -width % 4)])
        np.testing.assert_array_equal(model(np.ones((height, width), F32)), want.reshape(height, -1, 4))
        assert "numpy" not in [partition.implementation for partition in model.partitions]


def test_dropout_is_nothing_unless_it_trains():
    x = np.ones((2, 3), F32)
    check_node("Dropout", [x], (x, x), opset=7, ratio=0.5)
    check_node("Dropout", [x, F32(0.5), False], (x, x > 0))
    with pytest.raises(NotImplementedError, match=r"Dropout.*training"):
        check_node("Dropout", [x, F32(0.5), True], x)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@random_problems
def test_resize_in_tensorflows_coordinates(tier, mode, dice):
    x, size = counting(dice, (1, 2, *any_shape(dice, 2, 9)), [F32]), any_shape(dice, 2, 12)
    rounding = dice.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
    options = {"mode": mode, "coordinates": "tf_half_pixel_for_nn", "rounding": rounding}
    size = [length + (length == own) for length, own in zip(size, x.shape[2:])]  # an axis that stays is not sampled
    attributes = {"mode": mode, "coordinate_transformation_mode": options["coordinates"], "nearest_mode": rounding}
    want = ref.resize(x, size, layout="nchw", **options)
    check_node("Resize", [x, None, None, [1, 2, *size]], want, opset=11, atol=1e-4, **attributes)


def test_a_tie_that_float32_just_misses_is_a_tie():
    """4.5 / 0.3 is 15."""
    x = np.arange(21, dtype=F32)
    check_node("Resize", [x, None, F32([0.3])], F32([1, 5, 8, 11, 15, 18]), nearest_mode="round_prefer_ceil")


@pytest.mark.parametrize("divisor", [3, 5, 6, 9, 10])
@pytest.mark.parametrize("opset", [9, 11])
def test_nearest_by_the_inverse_of_a_whole_number_takes_every_so_many(tier, divisor, opset):
    x, scales = np.arange(10 * divisor, dtype=F32).reshape(1, 1, -1), F32([1, 1, 1 / divisor])
    asymmetric = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    inputs, attributes = ([x, scales], {}) if opset == 9 else ([x, None, scales], asymmetric)
    check_node("Upsample" if opset == 9 else "Resize", inputs, x[..., ::divisor], opset=opset, **attributes)
