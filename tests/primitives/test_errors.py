"""Bad arguments raise an error that names them, and leave `out` as it was."""

import re

import numpy as np
import pytest

import lanewise as lw
from lanewise import ops
from support.arrays import INF, NAN
from support.primitives import each_primitive, run, sample

X = sample(shape=(2, 6, 8, 5))
POOLED = sample(shape=(2, 3, 4, 5))
INDICES = np.zeros(POOLED.shape, np.int64)
FILTERS = sample(shape=(5, 5, 2, 2))
EITHER = (TypeError, ValueError)

# A valid call of each function, and the shape of its result. Each case below changes one thing.
VALID = {
    "max_pool": ({"x": X, "kernel": 2, "layout": "nhwc"}, POOLED.shape),
    "avg_pool": ({"x": X, "kernel": 2, "layout": "nhwc"}, POOLED.shape),
    "adaptive_max_pool": ({"x": X, "size": (3, 4), "layout": "nhwc"}, POOLED.shape),
    "adaptive_avg_pool": ({"x": X, "size": (3, 4), "layout": "nhwc"}, POOLED.shape),
    "resize": ({"x": X, "size": (3, 4), "layout": "nhwc"}, POOLED.shape),
    "binary": ({"op": "add", "a": X, "b": X}, X.shape),
    "select": ({"condition": X > 9, "a": X, "b": X}, X.shape),
    "weighted_sum": ({"arrays": [X, X]}, X.shape),
    "reorder": ({"x": X, "layout": "nhwc"}, X.shape),
    "eltwise": ({"x": X, "post_ops": []}, X.shape),
    "max_pool_backward": ({"grad": POOLED, "indices": INDICES, "input_shape": X.shape, "layout": "nhwc"}, X.shape),
    "avg_pool_backward": ({"grad": POOLED, "input_shape": X.shape, "kernel": 2, "layout": "nhwc"}, X.shape),
    "adaptive_avg_pool_backward": ({"grad": POOLED, "input_shape": X.shape, "layout": "nhwc"}, X.shape),
    "resize_backward": ({"grad": POOLED, "input_shape": X.shape, "layout": "nhwc"}, X.shape),
    "conv": ({"x": X, "weights": FILTERS, "stride": 2, "layout": "nhwc"}, POOLED.shape),
    "conv_transpose": ({"x": POOLED, "weights": FILTERS, "stride": 2, "layout": "nhwc"}, X.shape),
    "matmul": ({"a": X, "b": FILTERS[..., 0, 0]}, X.shape),
    **dict.fromkeys(("softmax", "log_softmax", "layer_norm", "rms_norm"), ({"x": X}, X.shape)),
    "group_norm": ({"x": X, "groups": 5, "layout": "nhwc"}, X.shape),
    "reduce": ({"op": "sum", "x": X, "axis": 2, "keepdims": True}, (2, 6, 1, 5)),
    "warp": ({"image": X, "matrices": np.eye(3), "size": (3, 4), "layout": "nhwc"}, POOLED.shape),
    "lookup": ({"indices": [1, 0], "table": X}, X.shape),
}
SPATIAL = [name for name in VALID if "pool" in name or "resize" in name]


def assert_refused(name, changes, words, error=ValueError):
    """`words` are patterns that the message must all contain. The valid call comes first, to fill the caches."""
    keywords, shape = VALID[name]
    out = getattr(lw, name)(**keywords, out=np.empty(shape, np.float32))
    out[...] = 77
    with pytest.raises(error) as caught:
        getattr(lw, name)(**{**keywords, "out": out, **changes})
    assert [word for word in words.split() if not re.search(word, str(caught.value))] == [], caught.value
    assert (out == 77).all()


def cases(*rows):
    """Rows of changes, words, and the error if it is not ValueError."""
    rows = [(*row, ValueError)[:3] for row in rows]
    return pytest.mark.parametrize(("changes", "words", "error"), rows, ids=[row[1] for row in rows])


@pytest.mark.parametrize("name", [*SPATIAL, "reorder", "conv", "conv_transpose"])
@cases(
    ({"layout": "nhwx"}, "layout nhwx"),
    ({"layout": "nhhc"}, "layout nhhc"),
    ({"layout": "ndwc"}, "layout ndwc"),
    ({"layout": "hwc"}, "layout hwc"),
    ({"layout": "ndhwc"}, "layout ndhwc"),
    ({"layout": "nCw4c"}, "layout"),
    ({"layout": "nCw8c"}, "8"),
    ({"layout": ""}, "layout"),
    ({"layout": 4}, "layout", EITHER),
    ({"channels": 9}, "channels 9"),
)
def test_layout(name, changes, words, error):
    assert_refused(name, changes, words, error)


@pytest.mark.parametrize("name", SPATIAL)
def test_layout_is_never_guessed(name):
    assert_refused(name, {"layout": None}, "layout", EITHER)
    with pytest.raises(TypeError, match="layout"):
        getattr(lw, name)(**{key: value for key, value in VALID[name][0].items() if key != "layout"})


@pytest.mark.parametrize("channels", [-1, 0, 8, 17])
def test_channels_must_end_in_the_last_block(channels):
    with pytest.raises(ValueError, match="channels"):
        lw.max_pool(np.zeros((1, 2, 4, 8), np.float32), 2, layout="nCw8c", channels=channels)


@pytest.mark.parametrize("name", ["max_pool", "avg_pool", "avg_pool_backward"])
@cases(
    ({"kernel": 0}, "kernel 0"),
    ({"kernel": (2, -2)}, "kernel -2"),
    ({"kernel": (2, 2, 2)}, "kernel"),
    ({"kernel": 2.5}, "kernel 2.5", EITHER),
    ({"kernel": "2"}, "kernel", EITHER),
    ({"kernel": None}, "kernel", EITHER),
    ({"kernel": 7}, "kernel|window"),
    ({"kernel": 2**64}, "kernel"),
    ({"stride": 0}, "stride 0"),
    ({"stride": -1}, "stride -1"),
    ({"dilation": 0}, "dilation 0"),
    ({"dilation": 2**62}, "dilation|window"),
    ({"padding": -1}, "padding -1"),
    ({"padding": "full"}, "padding full same"),
    ({"padding": ((1, 1, 1), (1, 1))}, "padding"),
    ({"padding": 2}, "window"),
    ({"padding": ((0, 0), (0, 2))}, "window"),
    ({"padding": 1, "dilation": 7}, "window"),
    ({"padding": 2**62}, "padding|window"),
)
def test_pooling_window(name, changes, words, error):
    assert_refused(name, changes, words, error)


@pytest.mark.parametrize("name", ["adaptive_max_pool", "adaptive_avg_pool", "resize"])
@cases(
    ({"size": 0}, "size 0"),
    ({"size": (3, -4)}, "size -4"),
    ({"size": (3, 4, 5)}, "size"),
    ({"size": 2.5}, "size 2.5", EITHER),
    ({"size": NAN}, "size", EITHER),
    ({"size": None}, "size", EITHER),
    ({"size": 2**62, "out": None}, "size"),
    ({"size": 2**70, "out": None}, "size"),
    ({"x": X[:, :0]}, "empty|0"),
)
def test_size(name, changes, words, error):
    assert_refused(name, changes, words, error)


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
def test_empty_spatial_axis_even_with_padding(name):
    assert_refused(name, {"x": X[:, :, :0], "padding": 1}, "empty|0")


@cases(
    ({"size": None}, "size scale", EITHER),
    *(({"size": None, "scale": scale}, "scale") for scale in (0, -0.5, NAN, INF, 0.01, 1e300, (0.5, 0.5, 0.5))),
    ({"size": None, "scale": 0.5, "fit": "pad"}, "fit size"),
    ({"fit": "pad", "fill": [1, 2]}, "fill"),
    ({"out_layout": "hwc"}, "out_layout"),
    ({"out_layout": "ncw"}, "out_layout"),
)
def test_resize_target(changes, words, error):
    assert_refused("resize", changes, words, error)


@pytest.mark.parametrize("name", ["resize", "resize_backward"])
@cases(
    ({"mode": "spline"}, "mode spline linear"),
    ({"coordinates": "centre"}, "coordinates centre half_pixel"),
    ({"mode": "nearest", "rounding": "up"}, "rounding up floor"),
    ({"fit": "fill"}, "fit fill pad"),
    ({"like": "gimp"}, "like gimp torch"),
    ({"like": "onnx", "mode": "lanczos"}, "onnx lanczos"),
    ({"like": "onnx", "mode": "area"}, "onnx area"),
    ({"mode": "lanczos", "lanczos_a": 0}, "lanczos_a"),
    ({"mode": "cubic", "cubic_a": NAN}, "cubic_a"),
    *(({"roi": ((0, 6), box)}, "roi") for box in ((2, 2), (5, 3), (-1, 4), (0, 8.5), (0, NAN), (0, INF), (1, 2, 3))),
    ({"roi": ((0, 6),)}, "roi"),
)
def test_resize_options(name, changes, words, error):
    assert_refused(name, changes, words, error)


@pytest.mark.parametrize(
    ("arguments", "keywords", "word"),
    [
        (((8, 8), (0, 4)), {}, "size"),
        (((8, 0), (4, 4)), {}, "input_size"),
        (((8, 8), (4, 4, 4)), {}, "size"),
        (((8, 8), (4, 4)), {"fit": "fill"}, "fit"),
        (((8, 8), (4, 4)), {"roi": ((0, 9), (0, 8))}, "roi"),
    ],
)
def test_resize_geometry(arguments, keywords, word):
    with pytest.raises(ValueError, match=word):
        lw.resize_geometry(*arguments, **keywords)


@pytest.mark.parametrize("name", [name for name in VALID if name.endswith("backward")])
@cases(
    ({"input_shape": (6, 8)}, "input_shape"),
    ({"input_shape": (3, 6, 8, 5)}, "grad|input_shape"),
    ({"input_shape": (2, 6, 8, 4)}, "grad|input_shape"),
    ({"input_shape": (2, 0, 8, 5)}, "input_shape"),
    ({"input_shape": (2, -6, 8, 5)}, "input_shape"),
    ({"input_shape": (2, 2**62, 2**62, 5), "out": None}, "input_shape"),
)
def test_input_shape(name, changes, words, error):
    assert_refused(name, changes, words, error)


def test_gradient_of_the_wrong_shape():
    assert_refused("avg_pool_backward", {"grad": POOLED[:, :2]}, "grad")
    assert_refused("max_pool_backward", {"grad": POOLED[:, :2]}, "grad indices")
    assert_refused("resize_backward", {"scale": 0.5, "grad": X[:, :0]}, "grad")


@pytest.mark.parametrize("index", [-1, 48, 2**31, 2**32, -(2**63)])
@pytest.mark.parametrize("place", [0, 61, -1])
def test_indices_out_of_range(tier, index, place):
    indices = INDICES.copy()
    indices.flat[place] = index
    assert_refused("max_pool_backward", {"indices": indices}, "indices")


def test_indices_that_are_not_integers():
    assert_refused("max_pool_backward", {"indices": POOLED}, "indices float32", EITHER)


@cases(
    ({"op": "xor"}, "op xor add"),
    ({"op": None}, "op", EITHER),
    ({"b": X[:, :4]}, r"\(2,.6,.8,.5\) \(2,.4,.8,.5\)"),
    ({"b": "one"}, "b", TypeError),
    ({"b": None}, "b", TypeError),
    ({"b": 1j}, "b", TypeError),
    ({"scales": (1, 2, 3)}, "scales"),
    ({"scales": ("a", "b")}, "scales", EITHER),
    ({"zero_points": (1,)}, "zero_points"),
)
def test_binary(changes, words, error):
    assert_refused("binary", changes, words, error)


@cases(({"condition": X[:, :4] > 9}, r"\(2,.4,.8,.5\)"), ({"scales": (1,)}, "scales"))
def test_select(changes, words, error):
    assert_refused("select", changes, words, error)


@cases(
    ({"arrays": []}, "arrays"),
    ({"arrays": [X, X[:1]]}, r"\(1,.6,.8,.5\)"),
    ({"scales": [1, 2, 3]}, "scales"),
    ({"layouts": ["nhwc"]}, "layouts"),
    ({"layouts": ["nhwc", "nchw"]}, "shape"),
    ({"out_layout": "nchw"}, "out_layout"),
)
def test_weighted_sum(changes, words, error):
    assert_refused("weighted_sum", changes, words, error)


@cases(
    ({"out_layout": "hwc"}, "out_layout"),
    ({"out_layout": "nhw"}, "out_layout"),
    ({"out_layout": "ndhwc"}, "out_layout"),
    ({"layout": None, "out_layout": "nchw"}, "layout"),
)
def test_reorder(changes, words, error):
    assert_refused("reorder", changes, words, error)


@pytest.mark.parametrize("name", ["conv", "conv_transpose"])
@cases(
    ({"x": X[0]}, r"layout x \(6,.8,.5\)"),
    ({"x": X[..., :4]}, "weights 5 x 4"),
    ({"x": X[:, :0]}, "x"),
    ({"weights": FILTERS[0]}, "weights 4.axes"),
    ({"weights": FILTERS[..., :0]}, "weights kernel"),
    ({"weights": lw.constant(FILTERS[:4, :4])}, "weights 4 x 5"),
    ({"weights": None}, "weights", TypeError),
    ({"weights": 2.0}, "weights 4.axes"),
    ({"bias": np.ones(4, np.float32)}, r"bias 5 \(4,\)"),
    ({"bias": np.ones((5, 1), np.float32)}, r"bias \(5,.1\)"),
    ({"groups": 2}, "groups divide"),
    ({"groups": 0}, "groups 0"),
    ({"stride": 0}, "stride 0"),
    ({"stride": (1, 1, 1)}, "stride"),
    ({"dilation": 0}, "dilation 0"),
    ({"padding": -1}, "padding -1"),
    ({"padding": "full"}, "padding full"),
    ({"precision": "int8"}, "precision int8"),
    ({"x": X.astype(np.uint8), "out": None}, "x uint8 dtype", TypeError),
)
def test_convolutions(name, changes, words, error):
    assert_refused(name, changes, words, error)


@cases(
    ({"dilation": 6}, "weights dilation empty"),
    ({"padding": 2**22, "stride": 1, "out": None}, "result too.large"),
    ({"padding": 2**32 - 1, "stride": (1, 2**32 - 1), "out": None}, "padding 4294967295"),
)
def test_conv(changes, words, error):
    assert_refused("conv", changes, words, error)


@cases(
    ({"padding": 3}, "padding empty"),
    ({"output_padding": 2}, "output_padding 2"),
    ({"stride": 2**31}, "stride 4294967295"),
)
def test_conv_transpose(changes, words, error):
    assert_refused("conv_transpose", changes, words, error)


@cases(
    ({"b": FILTERS[:4, :, 0, 0]}, r"a \(2,.6,.8,.5\) b \(4,.5\)"),
    ({"b": sample(shape=(3, 5, 5))}, "a b broadcast"),
    ({"b": 2.0}, "b axis"),
    ({"bias": np.ones(4, np.float32)}, r"bias \(4,\)"),
    ({"precision": None}, "precision", EITHER),
)
def test_matmul(changes, words, error):
    assert_refused("matmul", changes, words, error)


@each_primitive
@cases(
    ({"post_ops": [ops.relu()] * 33}, "32 33"),
    ({"post_ops": ["relu"]}, "post_ops relu", TypeError),
    ({"post_ops": [ops.relu]}, "post_ops", TypeError),
    ({"post_ops": [ops.add(np.ones((7, 5), np.float32))]}, r"\(7,.5\)"),
    ({"post_ops": [ops.add(np.ones((2, 1, 1, 1, 1), np.float32))]}, r"\(2,.1,.1,.1,.1\)"),
    ({"post_ops": [ops.add([1, 2, 3], axis=0)]}, "axis 3"),
    ({"post_ops": [ops.add([1, 2], axis=4)]}, "axis 4"),
    ({"post_ops": [ops.add([1, 2], axis="d")]}, "axis d"),
    ({"post_ops": [ops.accumulate()], "out": None}, "accumulate out"),
    ({"dtype": np.float16}, "dtype out float16 float32"),
    ({"dtype": np.float64, "out": None}, "dtype float64", TypeError),
    ({"dtype": "nonsense", "out": None}, "dtype nonsense", EITHER),
)
def test_shared_keywords(name, changes, words, error):
    assert_refused(name, changes, words, error)


@each_primitive
def test_unusable_out(name):
    shape = VALID[name][1]
    out = np.full(shape, 77, np.float32)
    assert_refused(name, {"out": out[:, 1:]}, "out shape")
    assert_refused(name, {"out": out[None]}, "out shape")
    assert_refused(name, {"out": out.astype(np.float64)}, "out float64", TypeError)
    assert_refused(name, {"out": out.tolist()}, "out", TypeError)
    for strides in (0, *out.strides[1:]), (out.strides[1], *out.strides[1:]), (*out.strides[:3], 2):
        assert_refused(name, {"out": np.lib.stride_tricks.as_strided(out, shape, strides)}, "out overlap")
    out.flags.writeable = False
    assert_refused(name, {"out": out}, "out read-only|writ")
    assert (out == 77).all()


@pytest.mark.parametrize(
    ("shape", "layout"), [((5, 5, 5), None), ((5, 5, 5), "chw"), ((5, 5), "hw"), ((1, 1, 8, 8), "nCw8c")]
)
def test_ambiguous_vector(shape, layout):
    with pytest.raises(ValueError, match="axis="):
        lw.eltwise(np.zeros(shape, np.float32), [ops.add(np.ones(shape[-1]))], layout=layout)


@pytest.mark.parametrize(
    ("make", "word"),
    [
        (lambda: ops.quantize([1.0] * 5), "axis"),
        (lambda: ops.dequantize(1.0, [0] * 5), "axis"),
        (lambda: ops.add(np.ones((8, 5)), axis=3), "axis"),
        (lambda: ops.add("one"), "one|str"),
        (lambda: ops.add(np.ones(1, np.complex64)), "complex64"),
        (lambda: ops.add(np.ma.masked_less(X, 3)), "(?i)mask"),
        (lambda: ops.gelu(approximate="fast"), "approximate"),
        (lambda: ops.leaky_relu("small"), "alpha"),
    ],
)
def test_bad_post_op_fails_when_made_or_when_used(make, word):
    with pytest.raises(EITHER, match=word):
        lw.eltwise(X, [make()], layout="nhwc")


def test_axis_letter_needs_a_layout():
    assert_refused("eltwise", {"post_ops": [ops.add([1.0] * 5, axis="c")]}, "layout")


@each_primitive
def test_post_ops_on_integers_need_a_type(name):
    with pytest.raises(TypeError, match="dtype"):
        run(name, sample(np.uint8), post_ops=[ops.div(255)], dtype=None)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: lw.binary("mul", x, 1 / 255),
        lambda x: lw.binary("mul", x, np.full(x.shape, 0.5)),
        lambda x: lw.binary("mul", x, [0.5] * 5),
        lambda x: lw.binary("add", x, x, scales=(0.5, 0.5)),
        lambda x: lw.binary("add", x, x, zero_points=(128, 0)),
        lambda x: lw.select(x > 9, x, 0.5),
        lambda x: lw.select(x > 9, x, x, scales=(1, 0.5)),
        lambda x: lw.weighted_sum([x, x], [0.5, 0.5]),
    ],
)
def test_scaling_integers_needs_a_type(call):
    with pytest.raises(TypeError, match="dtype"):
        call(sample(np.uint8))


@pytest.mark.parametrize("name", ["avg_pool", "adaptive_avg_pool", "resize", "weighted_sum"])
def test_arithmetic_does_not_give_masks(name):
    with pytest.raises(TypeError, match="bool"):
        run(name, sample(bool))
