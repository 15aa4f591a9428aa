"""Random functions of arrays, which run both plainly and traced.

Every operation of `EXACT` rounds just as its kernel does, so a fused function must give the very same values.
"""

import numpy as np

import lanewise as lw
from lanewise import ops

F32 = np.float32
LAYOUT = {"layout": "nhwc"}

# From three float32 arrays of one shape to one more.
EXACT = [
    lambda a, b, c: a + b,
    lambda a, b, c: a - b,
    lambda a, b, c: np.clip(a * b, -50, 50),
    lambda a, b, c: 3 - a,
    lambda a, b, c: a / 4,
    lambda a, b, c: 2 / (abs(a) + 1) - b,
    lambda a, b, c: 0.5 * a + b * 2 - 0.25 * c,
    lambda a, b, c: sum([a, b * 2, c.astype(F32) * 0.5]),
    lambda a, b, c: c - (0 - a + b),
    lambda a, b, c: -a,
    lambda a, b, c: np.maximum(a, 0),
    lambda a, b, c: np.minimum(a, b),
    lambda a, b, c: np.fmax(a, b),
    lambda a, b, c: np.sqrt(np.abs(a)),
    *(lambda a, b, c, f=f: f(a) for f in (np.rint, np.floor, np.ceil, np.trunc, np.sign, np.round)),
    lambda a, b, c: np.where(a > b, b, c),
    lambda a, b, c: np.where((a > 0) & ~(b <= c) | (c == 1), a, 0.5),
    lambda a, b, c: np.where(a, 1, b),
    lambda a, b, c: a * (b < 1),
    lambda a, b, c: np.clip(a, b, c),
    lambda a, b, c: a.astype(np.float16).astype(F32),
    *(lambda a, b, c, t=t: np.clip(a, -99, 99).astype(t).astype(F32) for t in ("int8", "int16", "int32")),
    lambda a, b, c: (np.clip(a * 8, 0, 255).astype(np.uint8) + np.uint8(200)).astype(F32),
    lambda a, b, c: np.maximum(np.clip(a, 0, 9).astype(np.uint8), b > 0).astype(F32),
    lambda a, b, c: (a.astype(np.float64) / 3).astype(F32),
    lambda a, b, c: np.fmod(a, 3),
    lambda a, b, c: a - b.max(axis=(1, 2), keepdims=True),
    lambda a, b, c: a + b[:1, :, :1] * 2,
    lambda a, b, c: a - b[0, 0, 0],
    lambda a, b, c: a[..., ::-1],
    lambda a, b, c: (a.transpose(0, 3, 1, 2) - b[0, 0, 0][:, None, None]).transpose(0, 2, 3, 1),
    lambda a, b, c: (a.T + b.T).T,
    lambda a, b, c: (a.reshape(-1) * 2).reshape(a.shape),
    lambda a, b, c: np.abs(a[None])[0],
    lambda a, b, c: a.swapaxes(1, 2) + a if a.shape[1] == a.shape[2] else a,
    lambda a, b, c: a.copy(),
    lambda a, b, c: lw.max_pool(a, 3, 1, 1, **LAYOUT),
    lambda a, b, c: lw.max_pool(a, 2, 1, "same", **LAYOUT, post_ops=[ops.sub(b), ops.relu()]),
    lambda a, b, c: lw.max_pool(a, 3, 1, 1, **LAYOUT, dtype=np.int8).astype(F32),
    lambda a, b, c: a + lw.adaptive_max_pool(b, 1, **LAYOUT),
    lambda a, b, c: lw.resize(a[:, ::2, ::2], a.shape[1:3], mode="nearest", **LAYOUT),
    *(lambda a, b, c, op=op: lw.binary(op, a, b, scales=(2, 0.5)) for op in ("add", "sub", "max")),
    lambda a, b, c: lw.select(lw.binary("lt", a, 1), b, c),
    lambda a, b, c: lw.weighted_sum([a, b, c], [1, -2, 0.5]),
    lambda a, b, c: lw.eltwise(a, [ops.add(b[0, 0, 0], axis="c"), ops.clip(-4, 4)], **LAYOUT),
    lambda a, b, c: lw.eltwise(a, [ops.select(b > 0, c), ops.leaky_relu(0.25)]),
    (
        lambda a, b, c: lw.eltwise(
            lw.eltwise(a, [ops.quantize(0.5, 3)], dtype=np.uint8), [ops.dequantize(0.5, 3)], dtype=F32
        )
    ),
    (
        lambda a, b, c: lw.reorder(a, **LAYOUT, out_layout="nchw", post_ops=[ops.sub(b[0, 0, 0], axis="c")]).transpose(
            0, 2, 3, 1
        )
    ),
]


def random_function(dice, inputs, length):
    """Operations read recent values more often than old ones, so there are chains, diamonds and shared values."""

    def earlier(count):
        return max(count - 1 - int(dice.expovariate(0.6)), 0) if dice.chance(0.8) else dice.randrange(count)

    steps = [(dice.choice(EXACT), [earlier(inputs + i) for _ in range(3)]) for i in range(length)]
    outputs = [-1, *(dice.randrange(inputs + length) for _ in range(dice.pick(0, 0, 1, 2)))]

    def function(*arrays):
        values = list(arrays)
        for operation, operands in steps:
            values.append(operation(*(values[index] for index in operands)))
        return tuple(values[index] for index in outputs)

    return function


def every_primitive(x):
    """For a 1x6x6x3 array of eighths. A kept pickle holds its graph, so it must not change."""
    y, indices = lw.max_pool(x, 2, **LAYOUT, return_indices=True)
    mean = lw.avg_pool(x, (2, 2), **LAYOUT, post_ops=[ops.clip(None, 3)])
    large = lw.resize(y, scale=2, mode="nearest", **LAYOUT)
    return (
        lw.adaptive_max_pool(x, 3, **LAYOUT) - lw.adaptive_avg_pool(x, 3, **LAYOUT),
        lw.select(lw.binary("gt", y, mean, scales=(1, 2)), y, 0.5)[..., ::-1],
        lw.reorder(lw.weighted_sum([x, large], [2, -1]), **LAYOUT, out_layout="nchw", dtype=np.float16),
        np.concatenate([lw.eltwise(y, [ops.relu()]), np.where(y > 0, y, mean).astype(F32)]).reshape(-1),
        lw.max_pool_backward(y, indices, x.shape, **LAYOUT) + lw.avg_pool_backward(y, x.shape, 2, **LAYOUT),
        lw.adaptive_avg_pool_backward(y, x.shape, **LAYOUT).transpose(0, 3, 1, 2),
        lw.resize_backward(x, y.shape, mode="nearest", **LAYOUT),
    )
