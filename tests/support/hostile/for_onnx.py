"""Hostile calls of `lanewise.onnx`: odd arguments, and models of one node with odd attributes, inputs or bytes."""

import io
from functools import partial

import numpy as np
from onnx import defs, helper, numpy_helper

from lanewise._onnx.catalogue import OPERATORS, definition
from lanewise.onnx import InferenceSession, SessionOptions

from ..primitives import sample
from .arguments import FLOATS, INTEGERS, SMALL, TYPES, array, spoilt, value_for
from .verdicts import attempt, parameters_of, prepare

SHAPE = (2, 3, 6, 5)
NAMED = ("model", "node", "input", "inputs", "out", "opset_version", "type", "shape", "intra_op_num_threads")
JUDGED = {"names": NAMED, "also": (NotImplementedError, IndexError)}
WHOLE = (*SMALL, *(n for n in INTEGERS if -(2**63) <= n < 2**63))
REAL = (1.0, *(x for x in FLOATS if not 1e38 < abs(x) < np.inf))
TEXTS = ("linear", "nearest", "cubic", "tanh", "floor", "ceil", "SAME_LOWER", "VALID", "not_larger", "not_smaller")
TEXTS += ("align_corners", "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn", "", b"\xff")
TEXTS += ("reflect", "edge", "wrap", "CRD", "add", "border", "reflection", "...ij,...j", "ab->c", "a...a", ",")
VALID_ATTRIBUTES = {"kernel_shape": [2, 2], "to": 2, "axis": 1, "axes": [2], "keepdims": 1, "opset": 13}
VALID_ATTRIBUTES |= {"num_groups": 3, "size": 3, "blocksize": 1, "equation": "abcd,aecd->eab"}
# Constants for the inputs that must not be like the first. None leaves one out.
VALID_CONSTANTS = {
    **dict.fromkeys(("min", "max", "start", "delta", "constant_value"), np.float32(2)),
    **dict.fromkeys(("a_scale", "b_scale", "w_scale", "x_scale", "y_scale"), np.float32(2)),
    **dict.fromkeys(("a_zero_point", "b_zero_point", "w_zero_point", "x_zero_point", "y_zero_point"), np.uint8(1)),
    **dict.fromkeys(("roi", "sizes", "split", "ratio", "training_mode", "k")),
    **dict.fromkeys(("starts", "axes", "indices"), np.int64([0])),
    **dict.fromkeys(("ends", "steps", "K"), np.int64([1])),
    "axis": np.int64(1),
    "limit": np.float32(9),
    "pads": np.int64([1, 2]),
    "repeats": np.int64([1, 2, 1, 3]),
    "scales": np.float32([1, 1, 2, 0.5]),
    "shape": np.int64([6, -1]),
    "condition": np.ones(5, bool),
}
X, BYTES, MATRIX, FILTERS = (
    sample(shape=SHAPE),
    sample(np.uint8, SHAPE),
    sample(shape=(5, 4)),
    sample(shape=(3, 3, 2, 2)),
)
VECTOR, CORNERS = sample(shape=(3,)), np.zeros((2, 1, 1, 4), np.int64)
SCALING = [np.float32(2), np.uint8(1)]
# For the operators whose inputs those do not describe.
VALID_INPUTS = {
    **dict.fromkeys(("Conv", "ConvTranspose"), (X, FILTERS, VECTOR)),
    **dict.fromkeys(("InstanceNormalization", "GroupNormalization"), (X, VECTOR, VECTOR)),
    **dict.fromkeys(("And", "Or", "Xor"), (X > 9, X > 20)),
    "Not": (X > 9,),
    **dict.fromkeys(("GatherElements", "GatherND"), (X, CORNERS)),
    "ScatterElements": (X, CORNERS, sample(shape=CORNERS.shape)),
    "Einsum": (X, X),
    "ScatterND": (X, CORNERS, sample(shape=(2, 1, 1))),
    "GridSample": (X, sample(shape=(2, 3, 3, 2)) / 20 - 1),
    "Gemm": (X[0, 0], MATRIX, MATRIX[0]),
    "MatMul": (X, MATRIX),
    "BatchNormalization": (X, *[VECTOR] * 4),
    "ConstantOfShape": (np.int64([2, 3]),),
    "Expand": (X, np.int64([2, 1, 1, 1, 1])),
    "DequantizeLinear": (BYTES, *SCALING),
    "ConvInteger": (BYTES, FILTERS.astype(np.uint8)),
    "MatMulInteger": (BYTES, MATRIX.astype(np.uint8)),
    "QLinearConv": (BYTES, *SCALING, FILTERS.astype(np.uint8), *SCALING * 2, VECTOR.astype(np.int32)),
    "QLinearMatMul": (BYTES, *SCALING, MATRIX.astype(np.uint8), *SCALING * 2),
    "com.microsoft.QuantizeLinear": (X, *SCALING),
    "com.microsoft.DequantizeLinear": (BYTES, *SCALING),
    "com.microsoft.QGemm": (BYTES[0, 0], *SCALING, MATRIX.astype(np.uint8), *SCALING, None, *SCALING),
    "com.microsoft.QLinearConcat": (*SCALING, *[BYTES, *SCALING] * 2),
    "com.microsoft.QLinearWhere": (X > 9, *[BYTES, *SCALING] * 2, *SCALING),
    **dict.fromkeys(("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul"), (*[BYTES, *SCALING] * 2, *SCALING)),
}


def several(choices, options):
    return [choices.among(options) for _ in range(choices.among((2, 2, 4, 4, 1, 3, 8)))]


def attribute(choices, kind):
    if not choices.is_subtle and choices.chance(0.2):
        kind = choices.among(("int", "floats", "string"))
    options = {"int": WHOLE, "float": REAL, "string": TEXTS}.get(kind.removesuffix("s"))
    if options is None:
        return numpy_helper.from_array(constant(choices, np.float32(0)))
    return several(choices, options) if kind.endswith("s") else choices.among(options)


def constant(choices, valid):
    dtype = np.dtype(choices.among(TYPES[:-1]) if valid is None or choices.chance(0.2) else valid.dtype)
    items = several(choices, REAL if dtype.kind == "f" else WHOLE)
    with np.errstate(all="ignore"):
        return np.array(choices.among((items, items, items[0], [], [items]))).astype(dtype)


def valid_inputs(operator, opset):
    if operator.startswith("com.microsoft"):
        return list(VALID_INPUTS.get(operator, (BYTES, *SCALING * 2)))
    formals = defs.get_schema(operator, opset).inputs
    return list(VALID_INPUTS.get(operator) or (VALID_CONSTANTS.get(each.name, X) for each in formals))


def draw_node(choices, is_spoilt):
    """A node, its opset, and its inputs by name. The first is x; even unspoilt, a few are not valid."""
    operator = choices.among([*OPERATORS, *("MaxPool", "AveragePool", "Resize", "Resize", "Slice", "Conv") * 3])
    opset = 9 if operator == "Upsample" else 24
    _, schema = definition(operator, opset)
    attributes = {name: VALID_ATTRIBUTES[name] for name, each in schema.attributes.items() if each.is_required}
    inputs = valid_inputs(operator, opset)
    x = next(iter(inputs), None)
    for _ in range(choices.among((1, 1, 2, 3)) * is_spoilt):
        part = choices.among(("attribute", "attribute", "input", "input", "x", "opset"))
        if part == "attribute" and schema.attributes:
            name = choices.among(sorted(schema.attributes))
            attributes[name] = attribute(choices, schema.attributes[name].kind)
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
    outputs = ["y", "second", "third"][: choices.among((1, schema.max_outputs))]
    given = {name: np.asarray(each) for name, each in zip(names, inputs) if name}
    domain, _, operator = operator.rpartition(".")
    return helper.make_node(operator, names, outputs, domain=domain, **attributes), opset, given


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


def call_model(choices, load, method="__call__"):
    proto, arrays = draw_model(choices, is_spoilt=choices.chance(0.3))
    model = prepare(load, proto, **JUDGED)
    named = {name: value_for(choices, name) for name in ("out", "x", "other") if choices.chance(0.15)}
    arrays = arrays if named else spoilt_inputs(choices, arrays)
    repr(attempt(getattr(model, method), *arrays, **named, **JUDGED))


def run_prepared(choices, make):
    proto, arrays = draw_model(choices, is_spoilt=False)
    arrays = spoilt_inputs(choices, arrays)
    inputs = choices.among((arrays, dict(zip(("x", choices.among(("x1", "out", 1))), arrays)), *arrays))
    attempt(prepare(make, proto, **JUDGED).run, inputs, **JUDGED)


def make_session(choices, session):
    model, _ = draw_model(choices, is_spoilt=True)
    options = SessionOptions()
    options.intra_op_num_threads = value_for(choices, "threads") if choices.chance(0.3) else 1
    valid = {"path_or_bytes": model, "sess_options": options}
    keywords = spoilt(choices, [*valid, "providers", "precision"], valid) if choices.chance(0.4) else valid
    attempt(session, **keywords, **JUDGED)


def use_session(choices, method):
    proto, arrays = draw_model(choices, is_spoilt=False)
    session = prepare(InferenceSession, proto, **JUDGED)
    arrays = spoilt_inputs(choices, arrays) if choices.chance(0.3) else arrays
    feed = {declared.name: each for declared, each in zip(proto.graph.input, arrays)}
    call_with(choices, partial(method, session), {"output_names": choices.among((None, ["y"])), "input_feed": feed})


def use_options(choices, method):
    options = SessionOptions()
    options.add_session_config_entry("key", "1")
    call_with(choices, partial(method, options), {"key": "key", "value": "1", "name": "n", "length": 1})


def call_plainly(choices, function):
    call_with(choices, function, {"level": 3})


def methods_of(kind):
    return [f"{kind.__name__}.{name}" for name in vars(kind) if not name.startswith("_")]


SCENARIOS = {
    "load": (6, take_model),
    "load()": (5, call_model),
    "load().partitions": (1, partial(call_model, method="partitions")),
    "load().profile": (1, partial(call_model, method="profile")),
    "InferenceSession": (2, make_session),
    **dict.fromkeys(methods_of(InferenceSession), (0.1, use_session)),
    "InferenceSession.run": (3, use_session),
    **dict.fromkeys(methods_of(SessionOptions), (0.2, use_options)),
    **dict.fromkeys(("SessionOptions", "RunOptions", "set_default_logger_severity"), (0.1, call_plainly)),
    **dict.fromkeys(("get_available_providers", "get_device"), (0.1, call_plainly)),
    "Backend": (1, lambda _, backend: attempt(backend)),
    "Backend.supports_device": (1, ask_of_device),
    "Backend.is_compatible": (1, take_model),
    "Backend.prepare": (1, take_model),
    "Backend.prepare().run": (2, run_prepared),
    "Backend.run_model": (6, take_model),
    "Backend.run_node": (6, run_node),
}
