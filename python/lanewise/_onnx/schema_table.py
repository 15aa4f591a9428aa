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

HISTORIES: dict[str, History] = {
    # Products, and what stands around them
    "Conv": _of(FLOATS, 1, "T T T?", bfloat16=22, **_WINDOW | {"kernel_shape": INTS}, dilations=INTS, group=1),
    "Gemm": (
        since(7, "T T T", T=FLOATS, alpha=1.0, beta=1.0, transA=0, transB=0),
        since(9, T=WIDE),
        since(11, "T T T?"),
        since(13, T=WIDE | BFLOAT16),
    ),
    "MatMul": (since(1, "T T", T=FLOATS), since(9, T=WIDE), since(13, T=WIDE | BFLOAT16)),
    "BatchNormalization": (
        since(7, "T T T T T", outputs=5, T=FLOATS, epsilon=1e-5, momentum=0.9, spatial=1),
        since(9, spatial=None),
        since(14, "T T T U U", outputs=3, T=FLOATS | BFLOAT16, U=FLOATS | BFLOAT16, training_mode=0),
        since(15, "T S S U U", S=FLOATS | BFLOAT16),
    ),
    "Flatten": (since(1, "T", T=FLOATS, axis=1), since(9, T=ANY), since(13, T=ANY | BFLOAT16)),
    "ReduceMean": (
        *_of(WIDE, 1, bfloat16=13, axes=INTS, keepdims=1),
        since(18, "T int64?", axes=None, noop_with_empty_axes=0),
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
    # Activations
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
    # Shapes
    "Constant": (
        since(1, value=required("tensor")),
        since(11, value=optional("tensor"), sparse_value=optional("sparse_tensor")),
        since(12, value_int=INT, value_ints=INTS, value_float=FLOAT, value_floats=optional("floats")),
        since(12, value_string=optional("string"), value_strings=optional("strings")),
    ),
    "Identity": _of(ANY, 1, bfloat16=13),
    "Shape": (*_of(ANY, 1, bfloat16=13), since(15, start=0, end=INT)),
    "Gather": _of(ANY, 1, "T I", bfloat16=13, I=INDICES, axis=0),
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
