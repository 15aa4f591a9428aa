"""One ordinary call of each primitive on an nhwc array, for tests of what all of them promise."""

import functools

import numpy as np
import pytest

import lanewise as lw

NHWC = {"layout": "nhwc"}


def _doubled(x):
    n, h, w, c = np.shape(x)
    return n, 2 * h, 2 * w, c


def _corners(x):
    """Indices as from a 2x2 max pooling that chose each window's first element."""
    _, h, w, _ = np.shape(x)
    return np.broadcast_to((np.arange(h)[:, None] * 4 * w + np.arange(w) * 2)[..., None], np.shape(x)).copy()


def _alternating(x):
    return np.resize([True, False, False], np.shape(x))


def _own_type(x):
    """Sums and statistics of integers need a type to be named."""
    name = str(getattr(x, "dtype", "")).removeprefix("torch.")
    return {"dtype": name} if name in ("uint8", "int8", "uint16", "int16", "int32") else {}


def _by_channel(x):
    return np.arange(np.shape(x)[-1], dtype=np.float32)


def _product(x, taps, **keywords):
    """With as many channels out as in."""
    channels = np.shape(x)[-1]
    weights = np.random.default_rng(0).integers(-1, 2, (channels, channels, *taps)).astype(np.float32)
    return (x, weights, _by_channel(x)), keywords | _own_type(x)


_CALLS = {
    "max_pool": lambda x: ((x, 3), {"stride": 1, "padding": 1, **NHWC}),
    "avg_pool": lambda x: ((x, 3), {"stride": 2, "padding": 1, **NHWC}),
    "adaptive_max_pool": lambda x: ((x, (3, 4)), NHWC),
    "adaptive_avg_pool": lambda x: ((x, 1), NHWC),
    "resize": lambda x: ((x,), {"scale": 1.5, **NHWC}),
    "binary": lambda x: (("max", x, x), {}),
    "select": lambda x: ((_alternating(x), x, 3), {}),
    "weighted_sum": lambda x: (([x, x, x],), {}),
    "reorder": lambda x: ((x,), {"out_layout": "nchw", **NHWC}),
    "eltwise": lambda x: ((x,), {"post_ops": []}),
    "max_pool_backward": lambda x: ((x, _corners(x), _doubled(x)), NHWC),
    "avg_pool_backward": lambda x: ((x, _doubled(x), 3), {"stride": 2, "padding": 1, **NHWC}),
    "adaptive_avg_pool_backward": lambda x: ((x, _doubled(x)), NHWC),
    "resize_backward": lambda x: ((x, _doubled(x)), NHWC),
    "conv": lambda x: _product(x, (3, 3), padding=1, **NHWC),
    "conv_transpose": lambda x: _product(x, (3, 2), stride=(1, 2), **NHWC),
    "matmul": lambda x: _product(x, ()),
    "softmax": lambda x: ((x,), _own_type(x)),
    "log_softmax": lambda x: ((x, 1), _own_type(x)),
    "layer_norm": lambda x: ((x, _by_channel(x), _by_channel(x)), _own_type(x)),
    "rms_norm": lambda x: ((x, _by_channel(x)), _own_type(x)),
    "group_norm": lambda x: ((x, 1), NHWC | _own_type(x)),
    "reduce": lambda x: (("max", x, 2), {"keepdims": True}),
    "warp": lambda x: ((x, np.array([[1, 0, 0.5], [0, 1, -1]]), np.shape(x)[1:3]), NHWC),
    "lookup": lambda x: ((np.arange(np.shape(x)[0])[::-1], x), {}),
}  # crop_resize takes no batch, and resize_argmax no post-ops
PRIMITIVES = tuple(_CALLS)
each_primitive = pytest.mark.parametrize("name", PRIMITIVES)


def bound(name, x):
    """The call, waiting for further keywords."""
    arguments, keywords = _CALLS[name](x)
    return functools.partial(getattr(lw, name), *arguments, **keywords)


def sources_of(call):
    """The arguments that a plan takes again, by position."""
    name, arguments = call.func.__name__, call.args
    if name == "weighted_sum":
        return arguments[0]
    if name in ("select", "conv", "conv_transpose", "matmul", "layer_norm", "rms_norm", "lookup"):
        return arguments
    others = {
        "binary": arguments[1:],
        "reduce": arguments[1:2],
        **dict.fromkeys(("max_pool_backward", "warp"), arguments[:2]),
    }
    return others.get(name, arguments[:1])


def run(name, x, **keywords):
    return bound(name, x)(**keywords)


def consult(function, name, x, **keywords):
    """`lw.plan` or `lw.explain` of the call."""
    call = bound(name, x)
    return function(call.func, *call.args, **{**call.keywords, **keywords})


def sample(dtype=np.float32, shape=(2, 6, 11, 5), seed=0):
    """Small whole numbers, which every type holds exactly."""
    return np.random.default_rng(seed).integers(0, 40, shape, np.uint8).astype(dtype)
