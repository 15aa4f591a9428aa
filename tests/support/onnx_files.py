"""Writes ONNX files without the package onnx, which boards lack. Each function gives the bytes of a protobuf message.

Messages that are joined merge, so `model_of(...) + field(14, ...)` adds a field to a model.
"""

import struct

import numpy as np

TYPE_CODES = {
    **{"float32": 1, "uint8": 2, "int8": 3, "uint16": 4, "int16": 5, "int32": 6, "int64": 7, "string": 8, "bool": 9},
    **{"float16": 10, "float64": 11, "uint32": 12, "uint64": 13, "complex64": 14, "bfloat16": 16},
    **{"float8e4m3fn": 17, "float8e5m2": 19, "uint4": 21, "int4": 22, "float4e2m1": 23, "int2": 26},
}


class Tensor(bytes):
    """A TensorProto without its name."""


class Graph(bytes):
    """A GraphProto."""


def varint(number):
    number, written = int(number) % 2**64, bytearray()
    while number > 127:
        written.append(number % 128 + 128)
        number //= 128
    return bytes([*written, number])


def field(number, value):
    """Of an integer, a float32, text or bytes. A list gives a field for each item."""
    if isinstance(value, list | tuple):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int | np.integer):
        return varint(number * 8) + varint(value)
    if isinstance(value, float | np.floating):
        return varint(number * 8 + 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number * 8 + 2) + varint(len(data)) + data


def code_of(dtype):
    return TYPE_CODES[dtype if isinstance(dtype, str) else np.dtype(dtype).name]


def tensor_of(dtype, shape, *fields):
    """`fields` hold its elements, or say where they are."""
    return Tensor(field(1, shape) + field(2, code_of(dtype)) + b"".join(fields))


def tensor(array):
    """With its elements as raw bytes."""
    if isinstance(array, Tensor):
        return array
    array = np.asarray(array)
    return tensor_of(array.dtype, array.shape, field(9, array.tobytes()))


def entries(number, pairs):
    return field(number, [field(1, key) + field(2, str(value)) for key, value in pairs.items()])


def external(dtype, shape, **where):
    """`where` is its location, and perhaps its offset and length."""
    return tensor_of(dtype, shape, entries(13, where), field(14, 1))


def attribute(name, value):
    if isinstance(value, list | tuple):
        is_real = any(isinstance(item, float | np.floating) for item in value)
        kind, number, value = (6, 7, [float(item) for item in value]) if is_real else (7, 8, value)
    elif isinstance(value, np.ndarray | Tensor):
        kind, number, value = 4, 5, tensor(value)
    elif isinstance(value, Graph):
        kind, number = 5, 6
    elif isinstance(value, str | bytes):
        kind, number = 3, 4
    else:
        kind, number = (1, 2) if isinstance(value, float | np.floating) else (2, 3)
    return field(1, name) + field(number, value) + field(20, kind)


def node(operator, inputs, outputs, name="", domain="", **attributes):
    written = [attribute(*item) for item in attributes.items()]
    return (
        field(1, inputs)
        + field(2, outputs)
        + field(3, name)
        + field(4, operator)
        + field(5, written)
        + field(7, domain)
    )


def declared(name, given=None):
    """`given` is an array, or a type and a shape of lengths, symbols and None, or None to say nothing."""
    if given is None:
        return field(1, name)
    dtype, shape = given if isinstance(given, tuple) else (given.dtype, given.shape)
    tensor_type = field(1, code_of(dtype))
    if shape is not None:
        dims = [b"" if length is None else field(2 if isinstance(length, str) else 1, length) for length in shape]
        tensor_type += field(2, field(1, dims))
    return field(1, name) + field(2, field(1, tensor_type))


def graph_of(nodes, inputs, constants=(), outputs=("y",)):
    """`inputs` maps names to what `declared` takes, as `outputs` may; `constants` maps them to arrays or Tensors.

    To repeat a name, give `inputs` or `constants` as pairs.
    """

    def pairs(given):
        return given.items() if isinstance(given, dict) else given

    outputs = outputs.items() if isinstance(outputs, dict) else [(name, None) for name in outputs]
    return Graph(
        field(1, list(nodes))
        + field(2, "test")
        + field(5, [tensor(array) + field(8, name) for name, array in pairs(constants)])
        + field(11, [declared(*item) for item in pairs(inputs)])
        + field(12, [declared(*item) for item in outputs])
    )


def model_of(nodes, inputs, constants=(), outputs=("y",), opset=21):
    """The bytes of a file, which `lanewise.onnx.load` and ONNX Runtime both take."""
    return (
        field(1, 10) + field(7, graph_of(nodes, inputs, constants, outputs)) + field(8, field(1, "") + field(2, opset))
    )
