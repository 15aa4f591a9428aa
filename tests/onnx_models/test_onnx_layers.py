"""Products, poolings, normalisations and reductions, with random attributes, against their definitions."""

import math

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from support.dice import random_problems
from support.onnx_files import model_of, node
from support.onnx_nodes import any_shape, check_node, noise
from support.products import whole_numbers

pytestmark = pytest.mark.emulated

F16, F32, F64 = np.float16, np.float32, np.float64
LAYOUTS = {1: "ncw", 2: "nchw", 3: "ncdhw"}


def flat(pairs):
    return [pair[end] for end in (0, 1) for pair in pairs]


def halves(total, is_upper):
    """The odd one goes after for SAME_UPPER."""
    return (total // 2, total - total // 2)[:: 1 if is_upper else -1]


@random_problems
def test_conv_with_any_padding(tier, dice):
    count, groups = dice.randint(1, 3), dice.pick(1, 2, 3)
    kernel, strides, dilations = (any_shape(dice, count, 3) for _ in range(3))
    spans = [(taps - 1) * step + 1 for taps, step in zip(kernel, dilations)]
    x = whole_numbers((2, 2 * groups, *(span + dice.randint(0, 4) for span in spans)))
    weights, auto_pad = whole_numbers((3 * groups, 2, *kernel), 1), dice.pick("NOTSET", "SAME_UPPER", "SAME_LOWER")
    attributes = {"group": groups, "strides": strides, "dilations": dilations, "auto_pad": auto_pad}
    if auto_pad == "NOTSET":
        padding = [(dice.randint(0, 4), dice.randint(0, 4)) for _ in kernel]
        attributes["pads"] = flat(padding)
    else:
        totals = [(math.ceil(n / step) - 1) * step + span - n for n, step, span in zip(x.shape[2:], strides, spans)]
        padding = [halves(max(total, 0), auto_pad == "SAME_UPPER") for total in totals]
    want = ref.conv(x, weights, None, strides, padding, dilations, groups, layout=LAYOUTS[count])
    check_node("Conv", [x, weights], want, on_kernels=True, **attributes)


@pytest.mark.parametrize("given", ["pads", "output_shape", "auto_pad", "both"])
@random_problems
def test_conv_transpose_crops_its_whole_result(tier, given, dice):
    count, groups = dice.randint(1, 3), dice.pick(1, 2)
    kernel, strides, dilations = (any_shape(dice, count, 3) for _ in range(3))
    extras = [dice.randrange(stride) for stride in strides]
    x, weights = whole_numbers((1, 2 * groups, *any_shape(dice, count, 4))), whole_numbers((2 * groups, 3, *kernel), 1)
    whole = ref.conv_transpose(x, weights, None, strides, 0, dilations, groups, layout=LAYOUTS[count])
    lengths = [length + extra for length, extra in zip(whole.shape[2:], extras)]
    attributes = {"group": groups, "strides": strides, "dilations": dilations, "output_padding": extras}
    sizes = [dice.randint(1, length) for length in lengths]
    if given in ("auto_pad", "both"):
        attributes["auto_pad"] = dice.pick("SAME_UPPER", "SAME_LOWER")
    if given in ("output_shape", "both"):
        attributes["output_shape"] = sizes
    elif given == "auto_pad":
        sizes = np.multiply(x.shape[2:], strides)
    is_upper = attributes.get("auto_pad") == "SAME_UPPER"
    starts = [halves(max(length - size, 0), is_upper)[0] for length, size in zip(lengths, sizes)]
    if given == "pads":
        starts = [dice.randint(0, length - size) for length, size in zip(lengths, sizes)]
        attributes["pads"] = starts + [length - size - start for length, size, start in zip(lengths, sizes, starts)]
    extended = np.pad(whole, [(0, 0)] * 2 + [(0, 3)] * count)
    want = extended[(..., *(slice(start, start + size) for start, size in zip(starts, sizes)))]
    check_node("ConvTranspose", [x, weights], want, on_kernels=True, **attributes)


@random_problems
def test_matmul_of_any_ranks(tier, dice):
    batch, (rows, inner, columns) = any_shape(dice, 2, 3), any_shape(dice, 3, 20)

    def operand(shape, seed):
        leading = [dice.pick(1, length) for length in batch[dice.randint(0, 2) :]]
        return whole_numbers((inner,) if dice.chance(0.3) else (*leading, *shape), seed)

    a, b = operand((rows, inner), 0), operand((inner, columns), 1)
    check_node("MatMul", [a, b], a.astype(F64) @ b)


@pytest.mark.parametrize(
    "equation",
    [
        *("bhlk,bhtk->bhlt", "bqc,bchw->bqhw", "bhwc,hkc->bhwk", "bchw,bdhw->dbc", "i,j->ji", "i,i", "ij,ij->ij"),
        *("...ik,...jk->...ji", "k...,kj", "i...k, k -> ...i", "Ba,aA"),
    ],
)
@random_problems
def test_an_einsum_that_is_a_product_runs_on_kernels(tier, equation, dice):
    lengths = {label: [dice.randint(1, 4)] for label in equation} | {"*": any_shape(dice, dice.randint(0, 2), 3)}
    terms = equation.replace(" ", "").replace("...", "*").partition("->")[0].split(",")
    a, b = (whole_numbers([n for label in term for n in lengths[label]], seed) for seed, term in enumerate(terms))
    check_node("Einsum", [a, b], np.einsum(equation, a, b), equation=equation, on_kernels=True)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ii,ij->j", [(3, 3), (3, 2)]),
        ("ij,jk->i", [(2, 3), (3, 4)]),
        ("...i,...i", [(2, 1, 3), (4, 3)]),
        ("i,i->...", [(3,), (3,)]),
        ("ij,jk,kl", [(2, 3), (3, 4), (4, 2)]),
        ("ij,jk", [(2, 0), (0, 4)]),
    ],
)
def test_other_einsums(equation, shapes):
    operands = [whole_numbers(shape, seed) for seed, shape in enumerate(shapes)]
    check_node("Einsum", operands, np.einsum(equation, *operands), equation=equation)


@random_problems
def test_average_pool_counts_padding_of_any_width(tier, dice):
    count = dice.randint(1, 3)
    kernel, strides = any_shape(dice, count, 3), any_shape(dice, count, 3)
    x = noise(dice, 1, 3, *(taps + dice.randint(0, 3) for taps in kernel))
    padding = [(dice.randint(0, 4), dice.randint(0, 4)) for _ in kernel]
    want = ref.avg_pool(np.pad(x, [(0, 0), (0, 0), *padding]), kernel, strides, layout=LAYOUTS[count])
    attributes = {"kernel_shape": kernel, "strides": strides, "pads": flat(padding), "count_include_pad": 1}
    check_node("AveragePool", [x], want, atol=1e-6, on_kernels=True, **attributes)


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("width", [0, 1, 3])
@pytest.mark.parametrize("value", [0, -20])
def test_a_pad_before_a_pooling_is_part_of_its_windows(tier, pool, width, value):
    x = -np.arange(1, 49, dtype=F32).reshape(1, 3, 4, 4)
    nodes = [node("Pad", ["x", "pads", "value"], ["p"]), node(pool, ["p"], ["y"], kernel_shape=[2, 2], strides=[2, 2])]
    model = lw.onnx.load(model_of(nodes, {"x": x}, {"pads": [0, 0, width, width] * 2, "value": F32(value)}))
    padded = np.pad(x, [(0, 0)] * 2 + [(width, width)] * 2, constant_values=value)
    want = (ref.max_pool if pool == "MaxPool" else ref.avg_pool)(padded, 2, layout="nchw")
    np.testing.assert_array_equal(model(x), want)
    assert width or len(model.partitions) == 1


@pytest.mark.parametrize(("operator", "function"), [("Softmax", ref.softmax), ("LogSoftmax", ref.log_softmax)])
@random_problems
def test_softmax_in_every_opset(tier, operator, function, dice):
    rank, opset, dtype = dice.randint(2, 5), dice.pick(7, 11, 12, 13, 21), dice.pick(F32, F32, F16, F64)
    x = (5 * noise(dice, *any_shape(dice, rank)) + dice.pick(0, 1000)).astype(dtype)
    attributes = dice.pick({}, {"axis": dice.randrange(-rank, rank)})
    axis = attributes.get("axis", 1 if opset < 13 else -1) % rank
    want = function(x, tuple(range(axis, rank)) if opset < 13 else axis)
    bounds = {"rtol": 1e-3 if dtype is F16 else 1e-5, "atol": 1e-7}
    check_node(operator, [x], want, opset=opset, on_kernels=dtype is not F64, **bounds, **attributes)


def slack(x):
    """A mean is rounded to float32, and a scale magnifies that."""
    return 1e-5 + 8 * float(np.spacing(np.abs(x).max()))


@random_problems
def test_layer_and_rms_normalization_of_any_axes_and_mean(tier, dice):
    rank = dice.randint(1, 5)
    axis = dice.randrange(-rank, rank)
    axes, shape = tuple(range(axis % rank, rank)), (*any_shape(dice, rank - 1), dice.randint(5, 40))
    x, scale, shift = noise(dice, *shape) + F32(dice.pick(0, 3e4, -7e4)), *noise(dice, 2, *shape[axis:])
    options = {"axis": axis, "epsilon": 0.25, "on_kernels": True}
    want = ref.layer_norm(x, scale, shift, axes, epsilon=0.25)
    check_node("LayerNormalization", [x, scale, shift], want, atol=slack(x), **options)
    want = ref.rms_norm(x, scale, axes, epsilon=0.25)
    check_node("RMSNormalization", [x, scale], want, opset=23, atol=1e-5, **options)


def test_layer_normalization_gives_its_statistics(tier):
    x = whole_numbers((3, 4, 5)).astype(F16)
    mean, inverse = x.mean((1, 2), F64, keepdims=True), (x.var((1, 2), F64, keepdims=True) + 1e-5) ** -0.5
    want = (x - mean) * inverse, mean, inverse
    check_node("LayerNormalization", [x, np.ones(5, F16)], want, axis=1, rtol=1e-3, atol=1e-6)


@random_problems
def test_group_and_instance_normalization_of_any_rank(tier, dice):
    groups, size, spatial = dice.randint(1, 3), dice.randint(1, 3), any_shape(dice, dice.randint(1, 4), 4)
    x, (scale, shift) = noise(dice, 2, groups * size, *spatial) + F32(dice.pick(0, 3e4)), noise(dice, 2, groups * size)

    def want(count, *parameters):
        rows = x.reshape(2, groups * size, -1)
        return ref.group_norm(rows, count, *parameters, layout="ncw", epsilon=0.25).reshape(x.shape)

    options = {"epsilon": 0.25, "atol": slack(x), "on_kernels": True}
    check_node("InstanceNormalization", [x, scale, shift], want(groups * size, scale, shift), **options)
    check_node("GroupNormalization", [x, scale, shift], want(groups, scale, shift), num_groups=groups, **options)
    by_group = scale[:groups], shift[:groups]
    spread = want(groups, *(np.repeat(each, size) for each in by_group))
    check_node("GroupNormalization", [x, *by_group], spread, num_groups=groups, opset=18, **options)


@random_problems
def test_local_response_and_lp_normalization(tier, dice):
    x, size = noise(dice, 2, *any_shape(dice, dice.randint(1, 4))), dice.randint(1, 7)
    wide, axis = x.astype(F64), dice.randrange(-x.ndim, x.ndim)
    near = [wide[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] for c in range(x.shape[1])]
    sums = np.stack([np.square(each).sum(1) for each in near], 1)
    check_node("LRN", [x], wide / (2 + 0.5 / size * sums) ** 0.75, size=size, alpha=0.5, bias=2.0, atol=1e-5)
    for p in 1, 2:
        check_node("LpNormalization", [x], wide / np.linalg.norm(wide, p, axis, True), p=p, axis=axis, atol=1e-6)


REDUCTIONS = {
    **{"Sum": np.sum, "Mean": np.mean, "Max": np.max, "Min": np.min, "Prod": np.prod},
    "L1": lambda x, *args, **keywords: np.sum(np.abs(x), *args, **keywords),
    "L2": lambda x, *args, **keywords: np.sqrt(np.sum(x * x, *args, **keywords)),
    "SumSquare": lambda x, *args, **keywords: np.sum(x * x, *args, **keywords),
}


@pytest.mark.parametrize("name", REDUCTIONS)
@random_problems
def test_reductions_over_any_axes(tier, name, dice):
    rank, keepdims, dtype = dice.randint(1, 4), dice.pick(0, 1), dice.pick(F32, F16)
    x = noise(dice, *any_shape(dice, rank, 4), dtype=dtype)
    axes = [axis - dice.pick(0, rank) for axis in dice.sample(range(rank), dice.randint(0, rank))]
    want = REDUCTIONS[name](x.astype(F64), tuple(axes) or None, keepdims=bool(keepdims))
    options = {"keepdims": keepdims, "rtol": 1e-3 if dtype is F16 else 1e-5, "atol": 1e-5, "on_kernels": name != "Prod"}
    check_node(f"Reduce{name}", [x, np.int64(axes)], want, **options)
    check_node(f"Reduce{name}", [x], want, opset=11, **options, **{"axes": axes} if axes else {})


@pytest.mark.parametrize("name", ["Mean", "L2"])
def test_float16_is_reduced_beyond_its_own_range(tier, name):
    x = (whole_numbers((2, 70_000)) + 9).astype(F16)
    check_node(f"Reduce{name}", [x, [1]], REDUCTIONS[name](x.astype(F64), 1, keepdims=True), rtol=1e-3)


def test_an_axis_that_is_named_twice_is_reduced_once():
    x = whole_numbers((2, 3, 4))
    for axes in [1, 1], [2, -1]:
        check_node("ReduceMean", [x, axes], x.mean(axes[0], F64, keepdims=True), atol=1e-6)


@random_problems
def test_ties_go_to_the_lower_index(tier, dice):
    rank, dtype = dice.randint(1, 3), dice.pick(F32, F16, F64, np.uint8, np.int32, np.int64)
    x, axis = dice.numpy.integers(0, 4, any_shape(dice, rank, 20)).astype(dtype), dice.randrange(-rank, rank)
    k, positions = dice.randint(0, x.shape[axis]), np.indices(x.shape)[axis]
    for operator, sign in ("ArgMax", -1), ("ArgMin", 1):
        ranks = sign * 100 * x.astype(np.int64)  # which leave room for the positions
        order = np.take(np.argsort(ranks + positions, axis), range(k), axis)
        check_node("TopK", [x, [k]], (np.take_along_axis(x, order, axis), order), axis=axis, largest=int(sign < 0))
        for last in 0, 1:
            want = np.argmin(ranks - positions if last else ranks + positions, axis)
            check_node(operator, [x], want, dtype=np.int64, axis=axis, keepdims=0, select_last_index=last)
