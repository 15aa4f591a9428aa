"""The history of each supported operator, in the notation of `schemas.since`. A test compares it with `onnx.defs`.

A history starts at the oldest form that is supported, and leaves out opsets that only add types that lanewise lacks.
It also leaves out `broadcast`, its `axis`, and `consumed_inputs`, which opset 7 dropped: a node with one is refused.
"""

from typing import Any

from lanewise._onnx.schemas import Change, optional, required, since

FLOATS = {"float16", "float32", "float64"}
BFLOAT16 = {"bfloat16"}
BOOL = {"bool"}
BYTES = {"int8", "uint8"}
SHORTS = {"int16", "uint16"}
SIGNED = {"int8", "int16", "int32", "int64"}
INDICES = {"int32", "int64"}
WIDE = FLOATS | INDICES | {"uint32", "uint64"}
NUMBERS = WIDE | SHORTS | BYTES
ANY = NUMBERS | BOOL  # like all the sets above, without bfloat16, which each operator gained in an opset of its own
SCALES = {"float16", "float32", "bfloat16"}

INT, INTS, FLOAT = optional("int"), optional("ints"), optional("float")

History = tuple[Change, ...]


def _of(types: set[str], opset: int, inputs: str = "T", /, *, bfloat16: int, **rest: Any) -> History:
    """An operator that changed only to let T be bfloat16."""
    return since(opset, inputs, T=types, **rest), since(bfloat16, T=types | BFLOAT16)


_WINDOW: dict[str, Any] = {"kernel_shape": required("ints"), "strides": INTS, "pads": INTS, "auto_pad": "NOTSET"}
_ARITHMETIC = (
    since(1, "T T", T=FLOATS),
    since(6, T=WIDE),
    since(13, T=WIDE | BFLOAT16),
    since(14, T=NUMBERS | BFLOAT16),
)
_EXTREME = (since(1, "T*", T=FLOATS), since(12, T=NUMBERS), since(13, T=NUMBERS | BFLOAT16))
_ORDER = (since(1, "T T", T=FLOATS), since(9, T=NUMBERS), since(13, T=NUMBERS | BFLOAT16))

_CONVOLUTION: dict[str, Any] = _WINDOW | {"kernel_shape": INTS, "dilations": INTS, "group": 1}
_REDUCTION = (
    *_of(WIDE, 1, bfloat16=13, axes=INTS, keepdims=1),
    since(18, "T int64?", axes=None, noop_with_empty_axes=0),
)
_EXTREME_REDUCTION = (
    since(1, "T", T=WIDE, axes=INTS, keepdims=1),
    *_of(WIDE | BYTES, 12, bfloat16=13),
    _REDUCTION[-1],
    since(20, T=WIDE | BYTES | BFLOAT16 | BOOL),
)
_POSITION = (since(1, "T", T=NUMBERS, axis=0, keepdims=1), *_of(NUMBERS, 12, bfloat16=13, select_last_index=0))
_SOFTMAX = (since(1, "T", T=FLOATS, axis=1), since(13, T=FLOATS | BFLOAT16, axis=-1))
_LAYER_NORM: dict[str, Any] = {"T": FLOATS | BFLOAT16, "axis": -1, "epsilon": 1e-5, "stash_type": 1}


def _qlinear(inputs: str = "T float32 T? float32 T?", /, **rest: Any) -> History:
    """One of com.microsoft's, a domain that has one version."""
    return (since(1, inputs, T=BYTES, **rest),)


HISTORIES: dict[str, History] = {
    # Products
    "Conv": _of(FLOATS, 1, "T T T?", bfloat16=22, **_CONVOLUTION),
    "ConvTranspose": _of(FLOATS, 1, "T T T?", bfloat16=22, **_CONVOLUTION, output_padding=INTS, output_shape=INTS),
    "Gemm": (
        since(7, "T T T", T=FLOATS, alpha=1.0, beta=1.0, transA=0, transB=0),
        since(9, T=WIDE),
        since(11, "T T T?"),
        since(13, T=WIDE | BFLOAT16),
    ),
    "MatMul": (since(1, "T T", T=FLOATS), since(9, T=WIDE), since(13, T=WIDE | BFLOAT16)),
    "Einsum": _of(NUMBERS, 12, "T*", bfloat16=28, equation=required("string")),
    # Normalisations
    "BatchNormalization": (
        since(7, "T T T T T", outputs=5, T=FLOATS, epsilon=1e-5, momentum=0.9, spatial=1),
        since(9, spatial=None),
        since(14, "T T T U U", outputs=3, T=FLOATS | BFLOAT16, U=FLOATS | BFLOAT16, training_mode=0),
        since(15, "T S S U U", S=FLOATS | BFLOAT16),
    ),
    "InstanceNormalization": _of(FLOATS, 1, "T T T", bfloat16=22, epsilon=1e-5),
    "GroupNormalization": (
        since(18, "T T T", T=FLOATS | BFLOAT16, num_groups=required("int"), epsilon=1e-5),
        since(21, stash_type=1),
    ),
    "LayerNormalization": (since(17, "T T T?", outputs=3, **_LAYER_NORM),),
    "RMSNormalization": (since(23, "T V", V=FLOATS | BFLOAT16, **_LAYER_NORM),),
    "LRN": _of(FLOATS, 1, bfloat16=13, size=required("int"), alpha=1e-4, beta=0.75, bias=1.0),
    "LpNormalization": _of(FLOATS, 1, bfloat16=22, axis=-1, p=2),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _SOFTMAX),
    # Reductions
    **dict.fromkeys(("ReduceMean", "ReduceProd", "ReduceL1", "ReduceL2", "ReduceSumSquare"), _REDUCTION),
    **dict.fromkeys(("ReduceMax", "ReduceMin"), _EXTREME_REDUCTION),
    "ReduceSum": (*_REDUCTION[:2], _REDUCTION[-1]._replace(opset=13)),
    **dict.fromkeys(("ArgMax", "ArgMin"), _POSITION),
    "TopK": (
        since(1, "T", outputs=2, T=FLOATS, axis=-1, k=required("int")),
        since(10, "T int64", k=None),
        *_of(NUMBERS, 11, "T int64", bfloat16=24, largest=1, sorted=1),
    ),
    "CumSum": (
        since(11, "T I", T=WIDE - {"float16"}, I=INDICES, exclusive=0, reverse=0),
        since(14, T=WIDE | BFLOAT16),
    ),
    # Pooling
    "MaxPool": (
        since(1, "T", T=FLOATS, **_WINDOW),
        since(8, outputs=2, storage_order=0),
        since(10, dilations=INTS, ceil_mode=0),
        since(12, T=FLOATS | BYTES),
        since(22, T=FLOATS | BYTES | BFLOAT16),
    ),
    "AveragePool": (
        since(1, "T", T=FLOATS, **_WINDOW),
        since(7, count_include_pad=0),
        since(10, ceil_mode=0),
        since(19, dilations=INTS),
        since(22, T=FLOATS | BFLOAT16),
    ),
    "GlobalMaxPool": _of(FLOATS, 1, bfloat16=22),
    "GlobalAveragePool": _of(FLOATS, 1, bfloat16=22),
    # Resizing
    "Resize": (
        since(10, "T float32", T=ANY, mode="nearest"),
        # Exporters leave out roi and scales even here, where ONNX does not let them.
        since(11, "T R? float32? int64?", R=FLOATS, coordinate_transformation_mode="half_pixel"),
        since(11, nearest_mode="round_prefer_floor", cubic_coeff_a=-0.75, exclude_outside=0, extrapolation_value=0.0),
        since(13, T=ANY | BFLOAT16),
        since(18, antialias=0, axes=INTS, keep_aspect_ratio_policy="stretch"),
    ),
    "Upsample": (since(7, "T", T=ANY, mode="nearest", scales=required("floats")), since(9, "T float32", scales=None)),
    # Arithmetic
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _ARITHMETIC),
    **dict.fromkeys(("Max", "Min"), _EXTREME),
    **dict.fromkeys(("Sum", "Mean"), _of(FLOATS, 1, "T*", bfloat16=13)),
    **dict.fromkeys(("Sqrt", "Exp", "Log", "Tanh", "Sigmoid"), _of(FLOATS, 1, bfloat16=13)),
    **dict.fromkeys(("Floor", "Ceil", "Reciprocal"), _of(FLOATS, 1, bfloat16=13)),
    **dict.fromkeys(("Sin", "Cos"), _of(FLOATS, 7, bfloat16=22)),
    "Mod": _of(NUMBERS, 10, "T T", bfloat16=13, fmod=0),
    "Sign": _of(NUMBERS, 9, bfloat16=13),
    "Erf": (since(9, "T", T=NUMBERS), since(13, T=FLOATS | BFLOAT16)),
    "Abs": (since(1, "T", T=FLOATS), *_of(NUMBERS, 6, bfloat16=13)),
    "Neg": (since(1, "T", T=FLOATS), *_of(FLOATS | SIGNED, 6, bfloat16=13)),
    "Round": _of(FLOATS, 11, bfloat16=22),
    "Pow": (
        since(1, "T T", T=FLOATS),
        since(12, "T E", T=FLOATS | INDICES, E=NUMBERS),
        since(13, T=FLOATS | INDICES | BFLOAT16),
        since(15, E=NUMBERS | BFLOAT16),
    ),
    "Clip": (
        since(1, "T", T=FLOATS, min=FLOAT, max=FLOAT),
        since(6, min=-3.4028234e38, max=3.4028234e38),
        since(11, "T T? T?", min=None, max=None),
        since(12, T=NUMBERS),
        since(13, T=NUMBERS | BFLOAT16),
    ),
    # Conditions
    "Where": _of(ANY, 9, "bool T T", bfloat16=16),
    "Equal": (since(1, "T T", T=INDICES | BOOL), since(11, T=ANY), since(13, T=ANY | BFLOAT16)),
    **dict.fromkeys(("Less", "Greater"), _ORDER),
    **dict.fromkeys(("LessOrEqual", "GreaterOrEqual"), _of(NUMBERS, 12, "T T", bfloat16=16)),
    "Not": (since(1, "T", T=BOOL),),
    **dict.fromkeys(("And", "Or", "Xor"), (since(1, "T T", T=BOOL),)),
    "IsNaN": _of(FLOATS, 9, bfloat16=13),
    "IsInf": (
        since(10, "T", T={"float32", "float64"}, detect_negative=1, detect_positive=1),
        since(20, T=FLOATS | BFLOAT16),
    ),
    # Activations
    "Selu": _of(FLOATS, 6, bfloat16=22, alpha=1.6732632, gamma=1.050701),
    "Softsign": _of(FLOATS, 1, bfloat16=22),
    "Dropout": (
        since(7, "T", outputs=2, T=FLOATS, ratio=0.5),
        *_of(FLOATS, 12, "T R? bool?", bfloat16=13, R=FLOATS, ratio=None, seed=INT),
        since(22, R=FLOATS | BFLOAT16),
    ),
    "Relu": (*_of(FLOATS, 1, bfloat16=13), since(14, T=FLOATS | BFLOAT16 | SIGNED)),
    "LeakyRelu": _of(FLOATS, 1, bfloat16=16, alpha=0.01),
    "PRelu": (since(7, "T T", T=FLOATS), since(9, T=WIDE), since(16, T=WIDE | BFLOAT16)),
    "Swish": (since(24, "T", T=FLOATS | BFLOAT16, alpha=1.0),),
    "Gelu": (since(20, "T", T=FLOATS | BFLOAT16, approximate="none"),),
    "Elu": _of(FLOATS, 1, bfloat16=22, alpha=1.0),
    "Softplus": _of(FLOATS, 1, bfloat16=22),
    "Mish": _of(FLOATS, 18, bfloat16=22),
    "HardSigmoid": _of(FLOATS, 1, bfloat16=22, alpha=0.2, beta=0.5),
    "HardSwish": _of(FLOATS, 14, bfloat16=22),
    # Types
    "Cast": (*_of(ANY, 6, bfloat16=13, to=required("int")), since(19, saturate=1), since(24, round_mode="up")),
    "CastLike": (
        since(15, "T U", T=ANY | BFLOAT16, U=ANY | BFLOAT16),
        since(19, saturate=1),
        since(24, round_mode="up"),
    ),
    # Quantisation
    "QuantizeLinear": (
        since(10, "T float32 Q?", T={"float32", "int32"}, Q=BYTES),
        since(13, axis=1),
        since(19, "T T Q?", T=SCALES | {"int32"}, saturate=1),
        since(21, Q=BYTES | SHORTS, block_size=0, output_dtype=0),
        since(23, "T S Q?", S=SCALES | {"int32"}, precision=0),
    ),
    "DequantizeLinear": (
        since(10, "Q float32 Q?", Q=BYTES | {"int32"}),
        since(13, axis=1),
        since(19, "Q S Q?", S=SCALES),
        since(21, Q=BYTES | SHORTS | {"int32"}, block_size=0),
        since(23, output_dtype=0),
    ),
    "DynamicQuantizeLinear": (since(11, "float32", outputs=3),),
    "QLinearConv": (since(10, "X float32 X W float32 W float32 Y int32?", X=BYTES, W=BYTES, Y=BYTES, **_CONVOLUTION),),
    "QLinearMatMul": (
        since(10, "A S A B S B S Y", A=BYTES, B=BYTES, Y=BYTES, S={"float32"}),
        since(21, S=SCALES),
    ),
    "ConvInteger": (since(10, "X W X? W?", X=BYTES, W=BYTES, **_CONVOLUTION),),
    "MatMulInteger": (since(10, "A B A? B?", A=BYTES, B=BYTES),),
    "com.microsoft.QuantizeLinear": (since(1, "T T Q?", T={"float16", "float32"}, Q=BYTES | SHORTS, axis=1),),
    "com.microsoft.DequantizeLinear": (
        since(1, "Q T Q?", T={"float16", "float32"}, Q=BYTES | SHORTS | {"int32"}, axis=1),
    ),
    "com.microsoft.QGemm": _qlinear(
        "T float32 T B float32 B int32? float32? Y?", B=BYTES, Y=BYTES, alpha=1.0, transA=0, transB=0
    ),
    "com.microsoft.QLinearAdd": _qlinear("T float32 T? T float32 T? float32 T?"),
    "com.microsoft.QLinearMul": _qlinear("T float32 T? T float32 T? float32 T?"),
    "com.microsoft.QLinearSigmoid": _qlinear(),
    "com.microsoft.QLinearLeakyRelu": _qlinear(alpha=0.01),
    "com.microsoft.QLinearReduceMean": _qlinear(axes=required("ints"), keepdims=required("int")),
    "com.microsoft.QLinearSoftmax": _qlinear(axis=-1, opset=required("int")),
    "com.microsoft.QLinearAveragePool": _qlinear(**_WINDOW, ceil_mode=0, count_include_pad=0, channels_last=0),
    "com.microsoft.QLinearGlobalAveragePool": _qlinear(channels_last=0),
    "com.microsoft.QLinearConcat": _qlinear("float32 T Mixed*", Mixed=BYTES | {"float32"}, axis=required("int")),
    "com.microsoft.QLinearWhere": _qlinear("bool T float32 T T float32 T float32 T"),
    # Indices
    "Gather": _of(ANY, 1, "T I", bfloat16=13, I=INDICES, axis=0),
    "GatherElements": _of(ANY, 11, "T I", bfloat16=13, I=INDICES, axis=0),
    "GatherND": (
        since(11, "T I", T=ANY, I={"int64"}),
        *_of(ANY, 12, "T I", bfloat16=13, batch_dims=0),
        since(29, I=INDICES),
    ),
    "ScatterElements": (*_of(ANY, 11, "T I T", bfloat16=13, I=INDICES, axis=0), since(16, reduction="none")),
    "ScatterND": (*_of(ANY, 11, "T I T", bfloat16=13, I={"int64"}), since(16, reduction="none"), since(29, I=INDICES)),
    "GridSample": (
        since(16, "T G", T=ANY, G=FLOATS, mode="bilinear", padding_mode="zeros", align_corners=0),
        since(20, mode="linear"),
        since(22, T=ANY | BFLOAT16, G=FLOATS | BFLOAT16),
    ),
    "Trilu": (since(14, "T int64?", T=ANY | BFLOAT16, upper=1),),
    # Shapes
    "ConstantOfShape": (since(9, "int64", value=optional("tensor")),),
    "Range": (
        since(11, "T T T", T=INDICES | {"int16", "float32", "float64"}),
        since(27, T=INDICES | {"int16"} | FLOATS | BFLOAT16, stash_type=1),
    ),
    "Size": _of(ANY, 1, bfloat16=13),
    "Flatten": (since(1, "T", T=FLOATS, axis=1), since(9, T=ANY), since(13, T=ANY | BFLOAT16)),
    "Expand": _of(ANY, 8, "T int64", bfloat16=13),
    "Tile": _of(ANY, 6, "T int64", bfloat16=13),
    "Split": (
        since(2, "T", outputs=2**31 - 1, T=ANY, axis=0, split=INTS),
        since(13, "T int64?", T=ANY | BFLOAT16, split=None),
        since(18, num_outputs=INT),
    ),
    "Pad": (
        since(2, "T", T=FLOATS, mode="constant", pads=required("ints"), value=0.0),
        since(11, "T int64 T?", T=NUMBERS, pads=None, value=None),
        since(13, T=ANY | BFLOAT16),
        since(18, "T int64 T? I?", I=INDICES),
    ),
    "DepthToSpace": (since(1, "T", T=ANY, blocksize=required("int")), *_of(ANY, 11, bfloat16=13, mode="DCR")),
    "SpaceToDepth": (*_of(ANY, 1, bfloat16=13, blocksize=required("int")), since(28, mode="DCR")),
    "Constant": (
        since(1, value=required("tensor")),
        since(11, value=optional("tensor"), sparse_value=optional("sparse_tensor")),
        since(12, value_int=INT, value_ints=INTS, value_float=FLOAT, value_floats=optional("floats")),
        since(12, value_string=optional("string"), value_strings=optional("strings")),
    ),
    "Identity": _of(ANY, 1, bfloat16=13),
    "Shape": (*_of(ANY, 1, bfloat16=13), since(15, start=0, end=INT)),
    "Slice": (
        since(1, "T", T=ANY, starts=required("ints"), ends=required("ints"), axes=INTS),
        since(10, "T I I I? I?", I=INDICES, starts=None, ends=None, axes=None),
        since(13, T=ANY | BFLOAT16),
    ),
    "Concat": (since(1, "T*", T=FLOATS, axis=INT), *_of(ANY, 4, "T*", bfloat16=13, axis=required("int"))),
    "Reshape": (*_of(ANY, 5, "T int64", bfloat16=13), since(14, allowzero=0)),
    "Squeeze": (since(1, "T", T=ANY, axes=INTS), since(13, "T int64?", T=ANY | BFLOAT16, axes=None)),
    "Unsqueeze": (since(1, "T", T=ANY, axes=required("ints")), since(13, "T int64", T=ANY | BFLOAT16, axes=None)),
    "Transpose": _of(ANY, 1, bfloat16=13, perm=INTS),
}
