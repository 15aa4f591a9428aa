"""Calls that between them take every algorithm and every special path. The tables beside this file say which."""

from functools import partial

import numpy as np

import lanewise as lw
from lanewise import ops

F32, F16, BF16, I8, U8 = np.float32, np.float16, "bfloat16", np.int8, np.uint8
RELU, RELU6 = ops.relu(), ops.clip(0, 6)


def array(*shape, dtype=F32):
    return lw.Spec(shape, dtype)


def last(function, shape, dtype, /, *args, **keywords):
    """A call on one image of (height, width, channels), with its channels last."""
    return partial(function, lw.Spec(shape, dtype), *args, layout="hwc", **keywords)


def planar(function, shape, dtype, /, *args, **keywords):
    """The same on (channels, height, width)."""
    return partial(function, lw.Spec(shape, dtype), *args, layout="chw", **keywords)


def per_channel(op, channels, count=1):
    return op(*[array(channels)] * count, axis="c")


NORMALISE = [ops.div(255), per_channel(ops.sub, 3), per_channel(ops.div, 3)]
FEATURES, PLANES, FRAME = (56, 56, 64), (64, 56, 56), (480, 640, 3)
X, HALVES, BYTES = array(*FEATURES), array(*FEATURES, dtype=F16), array(*FEATURES, dtype=I8)
STEPPED = lw.Spec(FEATURES, F32, (56 * 64 * 12, 64 * 12, 12))
SWAPPED = np.dtype(F32).newbyteorder()

ELEMENTWISE = {
    "add": partial(lw.binary, "add", X, X),
    "add float16": partial(lw.binary, "add", HALVES, HALVES),
    "add int8": partial(lw.binary, "add", BYTES, BYTES),
    "add uint8": partial(lw.binary, "add", array(999, dtype=U8), 3),
    "max int16": partial(lw.binary, "max", array(999, dtype=np.int16), 3),
    "min uint16": partial(lw.binary, "min", array(999, dtype=np.uint16), 3),
    "mul int32": partial(lw.binary, "mul", array(999, dtype=np.int32), 3),
    "div int32": partial(lw.binary, "div", array(999, dtype=np.int32), 3, dtype=np.int32),
    "compare int32 with floats, then scale": partial(
        lw.binary, "lt", array(999, dtype=np.int32), 0.5, post_ops=[ops.mul(2)], dtype=F32
    ),
    "compare int64": partial(lw.binary, "lt", *[array(999, dtype=np.int64)] * 2, dtype=bool),
    "max float16": partial(lw.binary, "max", HALVES, HALVES),
    "scaled add of int8, relu": partial(lw.binary, "add", BYTES, BYTES, scales=(0.5, 2), post_ops=[RELU], dtype=I8),
    "scaled add of int8, relu6": partial(lw.binary, "add", BYTES, BYTES, scales=(0.5, 2), post_ops=[RELU6], dtype=I8),
    "product by planes": partial(lw.binary, "mul", array(*PLANES), array(64, 1, 1)),
    "product by small planes, operand first": partial(lw.binary, "mul", array(64, 1, 1), array(64, 7, 7)),
    "bias by channels, float16": partial(lw.binary, "sub", HALVES, array(64, dtype=F16)),
    "batch norm, relu": last(lw.eltwise, FEATURES, F32, [per_channel(ops.linear, 64, 2), RELU]),
    "batch norm of small planes, relu": planar(lw.eltwise, (64, 14, 14), F16, [per_channel(ops.linear, 64, 2), RELU]),
    "batch norm of small planes, relu6": planar(lw.eltwise, (64, 14, 14), F32, [per_channel(ops.linear, 64, 2), RELU6]),
    "batch norm, gelu": last(lw.eltwise, FEATURES, F32, [per_channel(ops.linear, 64, 2), ops.gelu()]),
    "every activation": partial(
        lw.eltwise,
        X,
        [
            *(ops.exp(), ops.log(), ops.tanh(), ops.sigmoid(), ops.silu(), ops.gelu(), ops.gelu("tanh"), ops.elu()),
            *(ops.softplus(), ops.mish(), ops.hard_swish(), ops.pow(3), ops.pow(2), ops.erf()),
        ],
    ),
    "quantize": partial(lw.eltwise, X, [ops.quantize(0.1, 3)], dtype=U8),
    "quantize to int16": partial(lw.eltwise, X, [ops.quantize(0.1)], dtype=np.int16),
    "select": partial(lw.select, array(*FEATURES, dtype=bool), X, X),
    "select float16": partial(lw.select, array(*FEATURES, dtype=bool), HALVES, HALVES),
    "select bytes": partial(lw.select, array(*FEATURES, dtype=bool), BYTES, BYTES),
    "scaled select": partial(lw.select, array(*FEATURES, dtype=bool), X, X, scales=(2, 3)),
    "sum of three": partial(lw.weighted_sum, [X, HALVES, X], [1, 2, 3]),
    "sum of four": partial(lw.weighted_sum, [X] * 4, [1, 2, 3, 4]),
    "sum of int32": partial(lw.weighted_sum, [array(999, dtype=np.int32)] * 3),
    "copy": partial(lw.reorder, X),
    "copy of every third element": partial(lw.reorder, STEPPED),
    "conversion of float64": partial(lw.reorder, array(999, dtype=np.float64), dtype=F32),
    "to planes": last(lw.reorder, FEATURES, F16, out_layout="chw"),
    "to distant planes": last(lw.reorder, (224, 224, 64), F32, out_layout="chw"),
    "to planes, normalised": last(lw.reorder, FRAME, U8, out_layout="chw", post_ops=NORMALISE, dtype=F32),
    "to padded blocks": partial(lw.reorder, array(1, 20, 9, 9), layout="nchw", out_layout="nChw8c"),
}

POOLING = {
    "max 3x3 s2": last(lw.max_pool, FEATURES, F32, 3, 2, 1),
    "max 3x3 s2, relu": last(lw.max_pool, FEATURES, F32, 3, 2, 1, post_ops=[RELU]),
    "max 3x3 s2, relu6": last(lw.max_pool, FEATURES, F32, 3, 2, 1, post_ops=[RELU6]),
    "max 3x3 s2 float16, relu": last(lw.max_pool, FEATURES, F16, 3, 2, 1, post_ops=[RELU]),
    "max 3x3 s1": last(lw.max_pool, FEATURES, F32, 3, 1, 1),
    "max 3x3 s1 of a large image": last(lw.max_pool, (112, 112, 64), F32, 3, 1, 1),
    "max 3x3 s1 of crowded pixels": last(lw.max_pool, (20, 20, 256), F32, 3, 1, 1),
    "max 5x5 s1": last(lw.max_pool, (20, 20, 256), F32, 5, 1, 2),
    "max 5x5 s1 uint8": last(lw.max_pool, FEATURES, U8, 5, 1, 2),
    "max 5x5 s1 float16": last(lw.max_pool, FEATURES, F16, 5, 1, 2),
    "max 3x3 s1 without padding": last(lw.max_pool, FEATURES, F32, 3, 1),
    "max 5x5 s2 of wide pixels": last(lw.max_pool, (20, 20, 512), F32, 5, 2, 2),
    "max 2x2 with indices": last(lw.max_pool, FEATURES, F32, 2, return_indices=True),
    "max 2x2 of planes with indices": planar(lw.max_pool, PLANES, F32, 2, return_indices=True),
    "max 2x2, byte-swapped": last(lw.max_pool, FEATURES, SWAPPED, 2),
    "max 2x2 of colour": last(lw.max_pool, FRAME, F32, 2),
    "max 3x3 s2 of colour bytes": last(lw.max_pool, FRAME, U8, 3, 2, 1),
    "max 3x3 s2 of planes": planar(lw.max_pool, PLANES, F32, 3, 2, 1),
    "max 2x2 of planes, relu6": planar(lw.max_pool, PLANES, F32, 2, post_ops=[RELU6]),
    "max 3x3 s2 of planes of float16": planar(lw.max_pool, PLANES, F16, 3, 2, 1),
    "max 4x4 of planes": planar(lw.max_pool, PLANES, I8, 4),
    "max 3x3 of small planes": planar(lw.max_pool, (64, 7, 7), I8, 3, 1, 1),
    "max of a signal": partial(lw.max_pool, array(16000), 5, 3, layout="w"),
    "average 2x2": last(lw.avg_pool, FEATURES, F32, 2),
    "average 3x3 s1 float16, relu": last(lw.avg_pool, FEATURES, F16, 3, 1, 1, post_ops=[RELU]),
    "average 3x3 s1 float16, relu6": last(lw.avg_pool, FEATURES, F16, 3, 1, 1, post_ops=[RELU6]),
    "average 5x5 s1, relu and gelu": last(lw.avg_pool, FEATURES, F32, 5, 1, 2, post_ops=[RELU, ops.gelu()]),
    "average 3x3 s2 of a small image": last(lw.avg_pool, (13, 13, 72), F32, 3, 2, 1),
    "average 2x2, quantized": last(lw.avg_pool, FEATURES, F32, 2, post_ops=[ops.quantize(0.1)], dtype=I8),
    "average 2x2 of colour bytes": last(lw.avg_pool, FRAME, U8, 2),
    "average 2x2 of planes of bytes": planar(lw.avg_pool, PLANES, U8, 2),
    "average 3x3 s1 of planes, relu": planar(lw.avg_pool, PLANES, F16, 3, 1, 1, post_ops=[RELU]),
    "average 3x3x3": partial(lw.avg_pool, array(8, 14, 14, 32), 3, 2, 1, layout="dhwc"),
    "adaptive average": last(lw.adaptive_avg_pool, FEATURES, F32, 9),
    "global average": last(lw.adaptive_avg_pool, (7, 7, 2048), F16, 1),
    "global average of small planes": planar(lw.adaptive_avg_pool, (512, 7, 7), F32, 1),
    "global average of colour": last(lw.adaptive_avg_pool, FRAME, U8, 1),
    "global average, byte-swapped": last(lw.adaptive_avg_pool, FEATURES, SWAPPED, 1),
    "global max of planes of bytes": planar(lw.adaptive_max_pool, PLANES, U8, 1),
    "global max of large planes": planar(lw.adaptive_max_pool, (3, 480, 640), F32, 1),
    "global max with indices": planar(lw.adaptive_max_pool, PLANES, F32, 1, return_indices=True),
    "max 31x31": last(lw.max_pool, FEATURES, F32, 31, 1, 15),
    "max 101x101 of colour bytes": last(lw.max_pool, FRAME, U8, 101, 1, 50),
    "average 31x31": last(lw.avg_pool, FEATURES, F32, 31, 1, 15),
    "average 31x31, relu6": last(lw.avg_pool, FEATURES, F32, 31, 1, 15, post_ops=[RELU6]),
    "average 31x31, byte-swapped": last(lw.avg_pool, FEATURES, SWAPPED, 31, 1, 15),
    "average 31x31 of colour bytes": last(lw.avg_pool, FRAME, U8, 31, 1, 15),
    "average 31x31 of int32": planar(lw.avg_pool, PLANES, np.int32, 31, 1, 15),
    "average 15x15x15": partial(lw.avg_pool, array(32, 32, 32, 8), 15, 1, 7, layout="dhwc"),
    "average 2001 of a signal": partial(lw.avg_pool, array(100_000), 2001, 1, layout="w"),
    "max backward": last(lw.max_pool_backward, (28, 28, 64), F32, array(28, 28, 64, dtype=np.int64), FEATURES),
    "average backward": last(lw.avg_pool_backward, (28, 28, 64), F32, FEATURES, 3, 2, 1),
    "average backward of planes": planar(lw.avg_pool_backward, (64, 28, 28), F32, PLANES, 2),
}

LARGER = array(112, 112, 64)
TO_TENSOR = {"out_layout": "chw", "post_ops": NORMALISE}
RESIZE = {
    "linear 2x": last(lw.resize, FEATURES, F32, 112),
    "linear 2x float16": last(lw.resize, FEATURES, F16, 112),
    "linear 2x int8": last(lw.resize, FEATURES, I8, 112),
    "linear 2x bfloat16": last(lw.resize, FEATURES, BF16, 112),
    "linear 2x int16": last(lw.resize, FEATURES, np.int16, 112),
    "linear 2x, add, relu": last(lw.resize, FEATURES, F32, 112, post_ops=[ops.add(LARGER), RELU]),
    "linear 2x, add, relu6": last(lw.resize, FEATURES, F32, 112, post_ops=[ops.add(LARGER), RELU6]),
    "linear 2x, add, gelu": last(lw.resize, FEATURES, F32, 112, post_ops=[ops.add(LARGER), ops.gelu()]),
    "linear 2x of planes": planar(lw.resize, PLANES, F32, 112),
    "linear 2x of planes float16, relu": planar(lw.resize, PLANES, F16, 112, post_ops=[RELU]),
    "linear 2x of planes float16, relu6": planar(lw.resize, PLANES, F16, 112, post_ops=[RELU6]),
    "linear 0.7x of planes": planar(lw.resize, PLANES, F32, 40),
    "linear of rows alone": last(lw.resize, FEATURES, F16, (112, 56)),
    "linear of columns alone": last(lw.resize, FRAME, F32, (480, 200)),
    "linear of a volume": partial(lw.resize, array(8, 14, 14, 32), (16, 28, 28), layout="dhwc"),
    "a volume, its axes in turn": partial(lw.resize, array(4, 300, 300), (300, 4, 4), layout="dhw", antialias=True),
    "cubic 2x": last(lw.resize, FEATURES, F32, 112, mode="cubic"),
    "cubic 2x of planes of int8": planar(lw.resize, PLANES, I8, 112, mode="cubic"),
    "linear 2x of planes of int8": planar(lw.resize, PLANES, I8, 112),
    "frame 2x": last(lw.resize, FRAME, U8, (960, 1280)),
    "frame 1.3x": last(lw.resize, FRAME, U8, (624, 832)),
    "frame of int8": last(lw.resize, FRAME, I8, (624, 832)),
    "five channels of bytes": last(lw.resize, (224, 298, 5), U8, (896, 1192)),
    "float16 to float32, rows alone": last(lw.resize, FEATURES, F16, (112, 56), dtype=F32),
    "frame 1.3x, normalised": last(lw.resize, FRAME, U8, (624, 832), dtype=F32, post_ops=NORMALISE),
    "frame 1.3x to float16, normalised": last(lw.resize, FRAME, U8, (624, 832), dtype=F16, post_ops=NORMALISE),
    "frame to float32, antialiased": last(lw.resize, FRAME, U8, 8, dtype=F32, antialias=True, post_ops=NORMALISE),
    "frame to 224": last(lw.resize, FRAME, U8, 224),
    "frame to 224, cubic": last(lw.resize, FRAME, U8, 224, mode="cubic"),
    "frame to 224, antialiased": last(lw.resize, FRAME, U8, 224, antialias=True),
    "frame to 32, antialiased": last(lw.resize, FRAME, U8, 32, antialias=True),
    "frame of floats to 224": last(lw.resize, FRAME, F32, 224),
    "plane to 16, antialiased": planar(lw.resize, (1, 480, 640), F32, 16, antialias=True),
    "frame to planes": last(lw.resize, FRAME, U8, 224, out_layout="chw"),
    "frame to a tensor": last(lw.resize, FRAME, U8, 224, dtype=F32, **TO_TENSOR),
    "frame to a tensor of float16": last(lw.resize, FRAME, U8, 224, dtype=F16, **TO_TENSOR),
    "frame to a tensor, antialiased": last(lw.resize, FRAME, U8, 32, dtype=F32, antialias=True, **TO_TENSOR),
    "frame to float16, antialiased": last(lw.resize, FRAME, U8, 8, dtype=F16, antialias=True, post_ops=NORMALISE),
    "frame to a letterbox of float16": last(lw.resize, FRAME, U8, 416, dtype=F16, fit="pad", fill=114, **TO_TENSOR),
    "frame to a letterbox": last(lw.resize, FRAME, U8, 416, dtype=F32, fit="pad", fill=114, **TO_TENSOR),
    "frame to planes, sigmoid": last(lw.resize, FRAME, U8, 224, dtype=F32, out_layout="chw", post_ops=[ops.sigmoid()]),
    "nearest 2x": last(lw.resize, FEATURES, F16, 112, mode="nearest"),
    "nearest 2x, add": last(lw.resize, FEATURES, F32, 112, mode="nearest", post_ops=[ops.add(LARGER)]),
    "nearest 2x of planes": planar(lw.resize, PLANES, F32, 112, mode="nearest"),
    "nearest 2x of planes of float16": planar(lw.resize, PLANES, F16, 112, mode="nearest"),
    "nearest frame": last(lw.resize, FRAME, U8, 224, mode="nearest"),
    "nearest, byte-swapped": last(lw.resize, FEATURES, SWAPPED, 112, mode="nearest"),
    "linear to the same size": last(lw.resize, FEATURES, F16, 56),
    "backward": last(lw.resize_backward, (112, 112, 64), F32, FEATURES),
    "backward of nearest": last(lw.resize_backward, (28, 28, 64), F32, FEATURES, mode="nearest"),
}


def weights(*shape):
    return lw.constant(np.full(shape, 0.1, F32))


NARROW = {"precision": "float16"}
FILTERS, BIAS = weights(64, 64, 3, 3), array(64)

PRODUCT = {
    "3x3": last(lw.conv, FEATURES, F32, FILTERS, BIAS, padding=1),
    "3x3, residual and relu": last(lw.conv, FEATURES, F32, FILTERS, BIAS, padding=1, post_ops=[ops.add(X), RELU]),
    "3x3, silu": last(lw.conv, FEATURES, F32, FILTERS, BIAS, padding=1, post_ops=[ops.silu()]),
    "3x3 of a small image": last(lw.conv, (14, 14, 256), F32, weights(256, 256, 3, 3), padding=1),
    "3x3 of a tiny image": last(lw.conv, (4, 4, 256), F32, weights(256, 256, 3, 3), padding=1),
    "3x3 s2": last(lw.conv, FEATURES, F32, FILTERS, BIAS, 2, 1),
    "3x3 in float16": last(lw.conv, FEATURES, F16, FILTERS, BIAS, padding=1, precision="float16", post_ops=[RELU]),
    "3x3 s2 in float16, of float32": last(lw.conv, FEATURES, F32, FILTERS, BIAS, 2, 1, precision="float16"),
    "3x3 of a small image in float16": last(lw.conv, (7, 7, 256), F16, weights(256, 256, 3, 3), padding=1, **NARROW),
    "3x3 to one channel in float16": last(lw.conv, FEATURES, F16, weights(1, 64, 3, 3), **NARROW),
    "1x1 of one pixel in float16": last(lw.conv, (1, 1, 64), F16, weights(96, 64, 1, 1), **NARROW),
    "first layer in float16": planar(lw.conv, (3, 224, 224), F32, weights(32, 3, 3, 3), None, 2, 1, **NARROW),
    "3x3 by an array": last(lw.conv, FEATURES, F32, array(64, 64, 3, 3)),
    "3x3 of planes": planar(lw.conv, PLANES, F32, FILTERS, BIAS, post_ops=[RELU]),
    "3x3 of float16": last(lw.conv, FEATURES, F16, FILTERS, array(64, dtype=F16)),
    "3x3 to one channel": last(lw.conv, FEATURES, F32, weights(1, 64, 3, 3)),
    "1x1, relu6": last(lw.conv, FEATURES, F32, weights(96, 64, 1, 1), post_ops=[RELU6]),
    "1x1 of one pixel": last(lw.conv, (1, 1, 64), F32, weights(96, 64, 1, 1)),
    "groups": last(lw.conv, FEATURES, F32, weights(64, 16, 3, 3), groups=4),
    "depthwise, relu6": last(lw.conv, FEATURES, F32, weights(64, 1, 3, 3), BIAS, groups=64, post_ops=[RELU6]),
    "depthwise s2": last(lw.conv, FEATURES, F32, weights(64, 1, 3, 3), BIAS, 2, groups=64),
    "depthwise 7x7 in float16": last(lw.conv, FEATURES, F16, weights(64, 1, 7, 7), groups=64, precision="float16"),
    "depthwise, dilated": last(lw.conv, FEATURES, F32, weights(64, 1, 3, 3), dilation=2, groups=64),
    "depthwise with a multiplier": last(lw.conv, FEATURES, F32, weights(128, 1, 3, 3), groups=64),
    "first layer": planar(lw.conv, (3, 224, 224), F32, weights(64, 3, 7, 7), BIAS, 2, 3, out_layout="hwc"),
    "transposed": last(lw.conv_transpose, FEATURES, F32, weights(64, 32, 4, 4), None, 2, 1),
    "transposed, with gaps": last(lw.conv_transpose, FEATURES, F32, weights(64, 64, 1, 1), BIAS, 2),
    "matmul": partial(lw.matmul, array(197, 384), weights(384, 64), BIAS),
    "matmul of batches": partial(lw.matmul, array(6, 197, 64), array(6, 64, 197)),
    "matmul of a row": partial(lw.matmul, array(1, 1280), weights(1280, 1000)),
    "matmul of a row by an array": partial(lw.matmul, array(1, 1280), array(1280, 1000)),
    "matmul of a few rows by an array": partial(lw.matmul, array(3, 1280), array(1280, 1000)),
    "matmul of a few rows by a transposed array": partial(lw.matmul, array(3, 64), lw.Spec((64, 99), F32, (4, 256))),
    "matmul by a vector": partial(lw.matmul, array(100, 384), array(384)),
    "matmul of nothing": partial(lw.matmul, array(5, 0), array(0, 64), BIAS),
}

TOKENS, GAINS = array(197, 384), array(384)

ROWS = {
    "softmax of attention": partial(lw.softmax, array(6, 197, 197)),
    "softmax of planes": partial(lw.softmax, array(19, 128, 256), 0),
    "softmax of a vocabulary": partial(lw.softmax, array(4, 50_000)),
    "log softmax of pairs, float16": partial(lw.log_softmax, array(8400, 2, dtype=F16)),
    "layer norm": partial(lw.layer_norm, TOKENS, GAINS, GAINS),
    "layer norm, gelu": partial(lw.layer_norm, TOKENS, GAINS, GAINS, post_ops=[ops.gelu()]),
    "rms norm": partial(lw.rms_norm, TOKENS, GAINS),
    "group norm, silu": last(lw.group_norm, FEATURES, F32, 8, BIAS, BIAS, post_ops=[ops.silu()]),
    "instance norm of planes": planar(lw.group_norm, PLANES, F32, 64),
    "group norm of blocks": partial(lw.group_norm, array(1, 2, 9, 9, 8), 4, layout="nChw8c"),
    "mean of rows": partial(lw.reduce, "mean", TOKENS, -1),
    "mean of pixels": partial(lw.reduce, "mean", X, (0, 1)),
    "argmax of planes": partial(lw.reduce, "argmax", array(19, 128, 256), 0, dtype=U8),
    "max of bytes": partial(lw.reduce, "max", BYTES),
    "sum of int32": partial(lw.reduce, "sum", array(999, dtype=np.int32), dtype=np.int32),
    "sum of nothing": partial(lw.reduce, "sum", array(5, 0), 1),
}

BOXES, MATRICES = array(16, 4), array(8, 2, 3)
AS_INPUT = {"dtype": F32, **TO_TENSOR}


def from_frame(function, format_, *args, **keywords):
    return partial(function, lw.yuv(bytes(48 * 64 * 2), format_, (48, 64)), *args, layout="hwc", **keywords)


CAMERA = {
    "NV12 to a letterbox": from_frame(lw.resize, "nv12", 32, fit="pad", fill=114, **AS_INPUT),
    "YUYV to a letterbox of float16": from_frame(lw.resize, "yuyv", 32, fit="pad", dtype=F16, **TO_TENSOR),
    "NV12 at full size": from_frame(lw.reorder, "nv12"),
    "I420 to planes": from_frame(lw.reorder, "i420", out_layout="chw"),
    "UYVY at full size, normalised": from_frame(lw.reorder, "uyvy", **AS_INPUT),
    "the evaluation transform": last(
        lw.resize, FRAME, U8, 224, fit="crop", crop_fraction=0.875, like="pillow", **AS_INPUT
    ),
    "crops to a tensor": last(lw.crop_resize, FRAME, U8, BOXES, 224, **AS_INPUT),
    "crops as pixels": last(lw.crop_resize, FRAME, U8, BOXES, 224),
    "cubic crops of planes": planar(lw.crop_resize, PLANES, F32, BOXES, 7, mode="cubic"),
    "crops of uint16": last(lw.crop_resize, FRAME, np.uint16, BOXES, 7),
    "nearest crops of int32": planar(lw.crop_resize, PLANES, np.int32, BOXES, 7, mode="nearest"),
    "warps to a tensor": last(lw.warp, FRAME, U8, MATRICES, 128, **AS_INPUT),
    "a label map": planar(lw.resize_argmax, (19, 128, 256), F32, (1024, 2048)),
    "a palette": partial(lw.lookup, array(480, 640, dtype=U8), array(256, 3, dtype=U8)),
    "embeddings": partial(lw.lookup, array(77, dtype=np.int64), array(1000, 384)),
}

FAMILIES = {"elementwise": ELEMENTWISE, "pooling": POOLING, "resize": RESIZE, "product": PRODUCT, "rows": ROWS}
FAMILIES |= {"camera": CAMERA}
