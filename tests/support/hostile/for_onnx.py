"""Hostile calls of `lanewise.onnx`: odd arguments, and models of one node with odd attributes, inputs or bytes."""

import io
from functools import partial

import numpy as np
from onnx import AttributeProto, defs, helper, numpy_helper

from lanewise._onnx.catalogue import OPERATORS

from ..primitives import sample
from .arguments import FLOATS, INTEGERS, SMALL, TYPES, array, spoilt, value_for
from .verdicts import attempt, parameters_of, prepare

SHAPE = (2, 3, 6, 5)
NAMED = ("model", "node", "input", "inputs", "out", "opset_version", "type", "shape")
JUDGED = {"names": NAMED, "also": (NotImplementedError, IndexError)}
WHOLE = (*SMALL, *(n for n in INTEGERS if -(2**63) <= n < 2**63))
REAL = (1.0, *(x for x in FLOATS if not 1e38 < abs(x) < np.inf))
TEXTS = ("linear", "nearest", "cubic", "tanh", "floor", "ceil", "SAME_LOWER", "VALID", "not_larger", "not_smaller")
TEXTS += ("align_corners", "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn", "", b"\xff")
VALID_ATTRIBUTES = {"kernel_shape": [2, 2], "to": 2, "axis": 1}
# Constants for the inputs that must not be like the first. None leaves one out.
VALID_CONSTANTS = {
    **dict.fromkeys(("min", "max", "x_scale", "y_scale"), np.float32(2)),
    **dict.fromkeys(("roi", "sizes", "x_zero_point", "y_zero_point")),
    **dict.fromkeys(("starts", "axes", "indices"), np.int64([0])),
    **dict.fromkeys(("ends", "steps"), np.int64([1])),
    "scales": np.float32([1, 1, 2, 0.5]),
    "shape": np.int64([6, -1]),
    "condition": np.ones(5, bool),
}
WEIGHTS_SHAPES = {
    "Conv": [(4, 3, 2, 2), (4,)],
    "Gemm": [(5, 4), (4,)],
    "MatMul": [(5, 4)],
    "BatchNormalization": [(3,)] * 4,
}


def several(choices, options):
    return [choices.among(options) for _ in range(choices.among((2, 2, 4, 4, 1, 3, 8)))]


def attribute(choices, kind):
    if not choices.is_subtle and choices.chance(0.2):
        kind = choices.among((AttributeProto.INT, AttributeProto.FLOATS, AttributeProto.STRING))
    name = AttributeProto.AttributeType.Name(kind)
    options = {"INT": WHOLE, "FLOAT": REAL, "STRING": TEXTS}.get(name.removesuffix("S"))
    if options is None:
        return numpy_helper.from_array(constant(choices, np.float32(0)))
    return several(choices, options) if name.endswith("S") else choices.among(options)


def constant(choices, valid):
    dtype = np.dtype(choices.among(TYPES[:-1]) if valid is None or choices.chance(0.2) else valid.dtype)
    items = several(choices, REAL if dtype.kind == "f" else WHOLE)
    with np.errstate(all="ignore"):
        return np.array(choices.among((items, items, items[0], [], [items]))).astype(dtype)


def draw_node(choices, is_spoilt):
    """A node, its opset, and its inputs by name. The first is x; even unspoilt, a few are not valid."""
    operator = choices.among([*OPERATORS, *("MaxPool", "AveragePool", "Resize", "Resize", "Slice", "Conv") * 3])
    schema = defs.get_schema(operator, 9 if operator == "Upsample" else defs.onnx_opset_version())
    attributes = {name: VALID_ATTRIBUTES[name] for name, each in schema.attributes.items() if each.required}
    x = sample(np.uint8 if operator == "DequantizeLinear" else np.float32, (6, 5) if operator == "Gemm" else SHAPE)
    inputs, opset = [VALID_CONSTANTS.get(formal.name, x) for formal in schema.inputs], schema.since_version
    if operator in WEIGHTS_SHAPES:
        inputs = [x, *(sample(shape=shape) for shape in WEIGHTS_SHAPES[operator])]
    for _ in range(choices.among((1, 1, 2, 3)) * is_spoilt):
        part = choices.among(("attribute", "attribute", "input", "input", "x", "opset"))
        if part == "attribute" and schema.attributes:
            name = choices.among(sorted(schema.attributes))
            attributes[name] = attribute(choices, int(schema.attributes[name].type))
        elif part == "opset":
            opset = choices.among((*range(1, 30), *WHOLE))
        elif part == "x":
            shape = [choices.among((3, 1, 0, 6)) for _ in range(choices.among((4, 4, 3, 5, 6, 2, 1, 0)))]
            other = np.asarray(sample(choices.among(TYPES[:-1]), shape))
            inputs = [other if each is x else each for each in inputs]
        elif inputs:
            index = choices.below(len(inputs))
            inputs[index] = None if choices.chance(0.1) else constant(choices, inputs[index])
    names = ["" if each is None else f"x{index or ''}" for index, each in enumerate(inputs)]
    outputs = ["y", "indices"] if operator == "MaxPool" and choices.chance(0.5) else ["y"]
    given = {name: np.asarray(each) for name, each in zip(names, inputs) if name}
    return helper.make_node(operator, names, outputs, **attributes), opset, given


def draw_model(choices, is_spoilt):
    """A model, and arrays for its inputs. The node's other inputs are initializers."""
    node, opset, given = draw_node(choices, is_spoilt)
    inputs = {name: each for name, each in given.items() if name == "x" or choices.chance(0.3)}
    declared = []
    for name, each in inputs.items():
        shape = choices.among((each.shape, each.shape, ["n"] * each.ndim, None))
        if is_spoilt and choices.chance(0.1):
            shape = several(choices, WHOLE)
        declared.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(each.dtype), shape))
    constants = [numpy_helper.from_array(each, name) for name, each in given.items() if name not in inputs]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
    graph = helper.make_graph([node], "hostile", declared, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), list(inputs.values())


def damaged(choices, model):
    data = bytearray(model.SerializeToString())
    at = choices.below(len(data))
    data[at : at + choices.among((1, 1, 1, 0, len(data)))] = [choices.below(256)]
    return choices.among((bytes, io.BytesIO))(data)


def call_with(choices, function, valid):
    """Of the valid keywords, those that the function has; at times with hostile values among them."""
    names = [name for name, each in parameters_of(function).items() if each.kind != each.VAR_KEYWORD]
    names += ["opset_version"] * ("node" in names)
    keywords = {name: valid[name] for name in names if name in valid}
    if choices.chance(0.4):
        keywords = spoilt(choices, names, keywords)
    attempt(function, **keywords, **JUDGED)


def take_model(choices, function):
    model, arrays = draw_model(choices, is_spoilt=True)
    call_with(choices, function, {"model": damaged(choices, model) if choices.chance(0.3) else model, "inputs": arrays})


def run_node(choices, function):
    node, opset, given = draw_node(choices, is_spoilt=True)
    arrays = list(given.values())
    inputs = spoilt_inputs(choices, arrays) if choices.chance(0.3) else choices.among((arrays, given))
    call_with(choices, function, {"node": node, "inputs": inputs, "opset_version": opset})


def ask_of_device(choices, function):
    attempt(function, value_for(choices, "device"))


def spoilt_inputs(choices, arrays):
    at = choices.below(len(arrays) + 1)
    others = [choices.among((array, partial(value_for, name="x")))(choices) for _ in range(choices.among((1, 1, 0, 2)))]
    return [*arrays[:at], *others, *arrays[at + 1 :]]


def call_model(choices, load, only_partitions=False):
    proto, arrays = draw_model(choices, is_spoilt=choices.chance(0.3))
    model = prepare(load, proto, **JUDGED)
    named = {name: value_for(choices, name) for name in ("out", "x", "other") if choices.chance(0.15)}
    arrays = arrays if named else spoilt_inputs(choices, arrays)
    attempt(model.partitions if only_partitions else model, *arrays, **named, **JUDGED)


def run_prepared(choices, make):
    proto, arrays = draw_model(choices, is_spoilt=False)
    arrays = spoilt_inputs(choices, arrays)
    inputs = choices.among((arrays, dict(zip(("x", choices.among(("x1", "out", 1))), arrays)), *arrays))
    attempt(prepare(make, proto, **JUDGED).run, inputs, **JUDGED)


SCENARIOS = {
    "load": (6, take_model),
    "load()": (5, call_model),
    "load().partitions": (1, partial(call_model, only_partitions=True)),
    "Backend": (1, lambda _, backend: attempt(backend)),
    "Backend.supports_device": (1, ask_of_device),
    "Backend.is_compatible": (1, take_model),
    "Backend.prepare": (1, take_model),
    "Backend.prepare().run": (2, run_prepared),
    "Backend.run_model": (6, take_model),
    "Backend.run_node": (6, run_node),
}
