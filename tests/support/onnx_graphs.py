"""Random ONNX models of pictures, full of what the passes look for, and of near misses."""

import math

import numpy as np
import pytest

import lanewise as lw
from lanewise._graph import partitioned, passes, placement
from lanewise._graph.trees import listed

from .onnx_files import model_of, node

F32 = np.float32


def without_passes(data, x):
    """Each operator is expanded, and runs on its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "ONCE", ())
        patch.setattr(passes, "FOR_EACH_SHAPE", (passes.copy_shared_outputs,))
        patch.setattr(partitioned, "PATTERNS", ())
        patch.setattr(placement.Placement, "_claim", lambda *_: False)
        return listed(lw.onnx.load(data)(x))


class Builder:
    """Each step takes the name of a value, (n, c, h, w), and gives that of another."""

    def __init__(self, dice=None, shape=None):
        self.dice, self.nodes, self.constants, self.shapes = dice, [], {}, {"x": shape}
        self.pictures = ["x"]  # what a step may start from

    def add(self, operator, *inputs, shape=None, count=1, **attributes):
        """An input that is no name becomes a constant. The shape is by default that of the first input with one."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        outputs = [f"{operator}{len(self.nodes)}.{index}" for index in range(count)]
        self.nodes.append(node(operator, names, outputs, outputs[0], **attributes))
        self.shapes |= dict.fromkeys(outputs, shape or next(filter(None, map(self.shapes.get, names)), None))
        return outputs[0] if count == 1 else outputs

    def constant(self, given):
        array = np.asarray(given)
        self.constants[f"k{len(self.constants)}"] = array.astype(F32) if array.dtype == np.float64 else array
        return f"k{len(self.constants) - 1}"

    def either_way(self, operator, a, b):
        return self.add(operator, *((b, a) if self.dice and self.dice.chance(0.5) else (a, b)))

    def noise(self, *shape):
        return self.dice.numpy.normal(0, 1, shape)

    def nearly(self, number):
        """Mostly the number that a pass expects, at times in an array."""
        number *= self.dice.pick(1, 1, 1, 1, 1, 1.25)
        return np.full(self.dice.pick((), (), (1,)), float(number))

    def model(self, outputs, declared=None, opset=21):
        return model_of(self.nodes, {"x": (F32, declared)}, self.constants, outputs, opset)


def convolution(g, x):
    (n, c, h, w), dice = g.shapes[x], g.dice
    groups = dice.pick(1, 1, c)
    outputs, kernel = c if groups > 1 else dice.pick(c, 1, 4, 6, 20), dice.pick(1, 1, 3)
    pad = kernel // 2 if min(h, w) < 3 else dice.pick(0, kernel // 2)
    weights = g.noise(outputs, c // groups, kernel, kernel) / math.sqrt(c // groups * kernel**2)
    shape = n, outputs, h + 2 * pad - kernel + 1, w + 2 * pad - kernel + 1
    return g.add("Conv", x, weights, *[g.noise(outputs)] * dice.pick(0, 1), group=groups, pads=[pad] * 4, shape=shape)


def doubling(g, x):
    n, c, h, w = g.shapes[x]
    if g.dice.chance(0.5):
        return g.add("Resize", x, "", [1.0, 1, 2, 2], mode=g.dice.pick("nearest", "linear"), shape=(n, c, 2 * h, 2 * w))
    return g.add("ConvTranspose", x, g.noise(c, 3, 2, 2) / math.sqrt(c), strides=[2, 2], shape=(n, 3, 2 * h, 2 * w))


def pooling(g, x):
    return g.add(g.dice.pick("MaxPool", "AveragePool"), x, kernel_shape=[3, 3], pads=[1] * 4)


def scaling(g, x):
    _, c, _, w = g.shapes[x]
    if g.dice.chance(0.25):
        return g.add("BatchNormalization", x, g.noise(c), g.noise(c), g.noise(c), 1 + g.noise(c) ** 2)
    operand = 0.5 + np.abs(g.noise(*g.dice.pick((), (1,), (c, 1, 1), (1, c, 1, 1), (w,))))
    operator = g.dice.pick("Add", "Sub", "Mul", "Div")
    return g.add(operator, x, operand) if operator == "Div" else g.either_way(operator, x, operand)


def simple_activation(g, x):
    return g.add(g.dice.pick("Relu", "Tanh", "Sigmoid", "Erf", "LeakyRelu", "Abs", "Neg", "HardSwish", "Dropout"), x)


def silu(g, x):
    return g.either_way("Mul", x, g.add("Sigmoid", g.dice.pick(x, x, g.add("Mul", x, g.nearly(1)))))


def hard_swish(g, x):
    if g.dice.chance(0.3):
        return g.either_way("Mul", x, g.add("HardSigmoid", x, alpha=g.dice.pick(1 / 6, 0.2)))
    gate = g.add("Clip", g.either_way("Add", x, g.nearly(3)), 0.0, g.dice.pick(6.0, 6.0, 5.0))
    if g.dice.chance(0.5):
        return g.add("Div", g.either_way("Mul", x, gate), g.nearly(6))
    return g.either_way("Mul", x, g.add("Mul", gate, g.nearly(1 / 6)))


def gelu(g, x):
    if g.dice.chance(0.6):
        curve = g.add("Erf", g.dice.pick(g.add("Div", x, g.nearly(2**0.5)), g.add("Mul", x, g.nearly(0.5**0.5))))
    else:
        cube = g.dice.pick(g.add("Pow", x, 3.0), g.add("Mul", g.add("Mul", x, x), x))
        inner = g.either_way("Add", x, g.either_way("Mul", cube, g.nearly(0.044715)))
        curve = g.add("Tanh", g.either_way("Mul", inner, g.nearly(math.sqrt(2 / math.pi))))
    first, second, third = g.dice.sample([x, g.either_way("Add", curve, g.nearly(1)), g.nearly(0.5)], 3)
    return g.either_way("Mul", g.add("Mul", first, second), third)


def spelled_out_norm(g, x):
    dice, axes = g.dice, g.dice.pick([1], [-1], [2, 3])
    centred = dice.pick(x, *[g.add("Sub", x, g.add("ReduceMean", x, dice.pick(axes, axes, [2])))] * 3)
    squares = dice.pick(g.add("Pow", centred, g.nearly(2) // 1), g.add("Mul", centred, centred))
    root = g.add("Sqrt", g.either_way("Add", g.add("ReduceMean", squares, axes), 0.25))
    return g.add("Div", centred, root) if dice.chance(0.6) else g.either_way("Mul", centred, g.add("Reciprocal", root))


def norm(g, x):
    (_, c, _, w), dice = g.shapes[x], g.dice
    groups = dice.choice([count for count in range(1, c + 1) if c % count == 0])
    match dice.randrange(5):
        case 0:
            return g.add("LayerNormalization", x, g.noise(w), g.noise(w), epsilon=0.25)
        case 1:
            return g.add("InstanceNormalization", x, g.noise(c), g.noise(c), epsilon=0.25)
        case 2:
            return g.add(dice.pick("Softmax", "LogSoftmax"), x, axis=dice.randint(-3, 3))
    rows, scale = g.add("Reshape", x, [0, groups, -1]), np.full(groups, dice.pick(1.0, 1.0, 2.0))
    normalised = g.add("InstanceNormalization", rows, scale, np.zeros(groups), epsilon=0.25)
    return g.add("Reshape", normalised, g.add("Shape", x))


def gating(g, x):
    axes = g.dice.pick([2, 3], [1], [0, 3], [-2])
    summary = g.add(g.dice.pick("ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2", "ReduceSum"), x, axes)
    return g.either_way(g.dice.pick("Mul", "Add"), x, g.add("Tanh", summary))


def _like(g, x, axis=None):
    """An earlier picture of the same shape, but along one axis."""

    def others(name):
        return [length for index, length in enumerate(g.shapes[name]) if index != axis]

    return g.dice.choice([name for name in g.pictures if others(name) == others(x)])


def residual(g, x):
    return g.either_way(g.dice.pick("Add", "Sub", "Max"), x, _like(g, x))


def _joined(g, parts, axis):
    shape = list(g.shapes[parts[0]])
    shape[axis] = sum(g.shapes[part][axis] for part in parts)
    return g.add("Concat", *parts, axis=axis - g.dice.pick(0, 4), shape=tuple(shape))


def concatenation(g, x):
    axis = g.dice.pick(1, 1, 1, 0, 2, 3)
    parts = [_like(g, x, axis) for _ in range(g.dice.randint(0, 2))] + [x]
    if g.dice.chance(0.3):  # as in a DenseNet
        g.pictures.append(_joined(g, parts, axis))
        parts.append(simple_activation(g, g.pictures[-1]))
    return _joined(g, parts, axis)


def split_block(g, x):
    axis = g.dice.pick(1, 1, 3)
    shape = list(g.shapes[x])
    if shape[axis] < 2:
        return x
    first = g.dice.randint(1, shape[axis] - 1)
    lengths = [first, shape[axis] - first]
    parts = g.add("Split", x, lengths, axis=axis, count=2)
    for part, length in zip(parts, lengths):
        g.shapes[part] = (*shape[:axis], length, *shape[axis + 1 :])
    g.pictures += parts
    return _joined(g, [*g.dice.pick(parts, parts, parts[::-1], parts[:1]), pooling(g, parts[1])], axis)


def padding(g, x):
    (n, c, h, w), dice = g.shapes[x], g.dice
    mode = dice.pick("constant", "constant", "edge", "reflect" if min(c, h, w) > 2 else "edge", "wrap")
    pads = [0, dice.pick(0, 0, 0, 1), dice.randint(0, 2), dice.randint(0, 2), 0, 0, dice.randint(0, 1), 1]
    shape = n, c + pads[1], h + pads[2] + pads[6], w + pads[3] + pads[7]
    padded = g.add("Pad", x, pads, dice.pick("", 0.0, 1.5), mode=mode, shape=shape)
    return dice.pick(convolution, pooling)(g, padded)


def rearrangement(g, x):
    (n, c, h, w), dice = g.shapes[x], g.dice
    if c % 4 == 0 and dice.chance(0.5):
        return g.add("DepthToSpace", x, blocksize=2, mode=dice.pick("DCR", "CRD"), shape=(n, c // 4, 2 * h, 2 * w))
    if h % 2 == w % 2 == 0 and dice.chance(0.5):
        return g.add("SpaceToDepth", x, blocksize=2, shape=(n, 4 * c, h // 2, w // 2))
    if c % 2 == 0 and dice.chance(0.5):  # a shuffle of channels
        groups = g.add("Transpose", g.add("Reshape", x, [0, 2, -1, h, w]), perm=[0, 2, 1, 3, 4])
        return g.add("Reshape", groups, g.add("Shape", x))
    order = dice.sample(range(4), 4)
    return g.add("Transpose", x, perm=order, shape=tuple(g.shapes[x][axis] for axis in order))


def flattened_heads(g, x):
    """As a detector joins the cells of its grids."""
    (n, c, h, w), other = g.shapes[x], simple_activation(g, x)
    if g.dice.chance(0.5):
        cells = g.add("Concat", *(g.add("Reshape", each, [0, 0, -1]) for each in (x, other)), axis=2)
        return g.add("Reshape", cells, [0, 0, 2 * h, w], shape=(n, c, 2 * h, w))
    last = [g.add("Reshape", g.add("Transpose", each, perm=[0, 2, 3, 1]), [n, -1, c]) for each in (x, other)]
    return g.add("Unsqueeze", g.add("Concat", *last, axis=1), [1], shape=(n, 1, 2 * h * w, c))


def attention(g, x):
    n, heads, tokens, depth = g.shapes[x]
    queries = g.add("MatMul", x, g.noise(depth, depth) / depth)
    chances = g.add("Softmax", g.add("MatMul", queries, g.add("Transpose", x, perm=[0, 1, 3, 2])))
    mixed = g.add("Transpose", g.add("MatMul", chances, x), perm=[0, 2, 1, 3])
    return g.add("Reshape", mixed, [0, 1, tokens, -1], shape=(n, 1, tokens, heads * depth))


def in_numpy(g, x):
    if g.dice.chance(0.5):
        return g.add("Sin", x)
    channels = g.shapes[x][1]
    return g.add("Gather", x, g.dice.pick(g.dice.numpy.permutation(channels), np.arange(channels)[::-1]), axis=1)


STEPS = (
    *[convolution] * 5,
    *[scaling, concatenation] * 3,
    *(doubling, pooling, simple_activation, silu, hard_swish, gelu, spelled_out_norm, norm, gating, residual),
    *(split_block, padding, rearrangement, flattened_heads, attention, in_numpy),
)
_LARGEST_PICTURE, _LONGEST_AXIS = 3000, 48


def random_model(dice, length):
    """The bytes of its file, the same with the nodes shuffled and no shape declared, and an input."""
    shape = dice.pick(1, 1, 2), dice.pick(1, 3, 4, 8), dice.randint(1, 6), dice.randint(1, 6)
    g = Builder(dice, shape)
    for _ in range(length):
        small = [
            x for x in g.pictures if math.prod(g.shapes[x]) < _LARGEST_PICTURE and max(g.shapes[x]) < _LONGEST_AXIS
        ]
        g.pictures.append(dice.choice(STEPS)(g, small[-1] if dice.chance(0.8) else dice.choice(small)))
    outputs = [g.add("Identity", name) for name in (g.pictures[-1], *dice.choices(g.pictures, k=dice.pick(0, 0, 1, 2)))]
    in_order = g.model(outputs, dice.pick(shape, ("n", shape[1], None, None), None))
    dice.shuffle(g.nodes)
    return in_order, g.model(outputs), g.noise(*shape).astype(F32)
