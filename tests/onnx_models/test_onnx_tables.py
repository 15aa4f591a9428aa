"""The reader's own tables of types, fields and operators, against the package onnx."""

import numpy as np
import pytest

from lanewise._core.types import CODES
from lanewise._onnx import document, tensors
from lanewise._onnx.catalogue import OPERATORS
from lanewise._onnx.element_types import dtype_of, type_of
from lanewise._onnx.schema_table import HISTORIES
from lanewise._onnx.schemas import NEWEST_OPSET, schema_in

onnx = pytest.importorskip("onnx")

THEIR_NAMES = {"float32": "float", "float64": "double"}
# Before these opsets, the operators broadcast, or take their arguments, in ways that are not supported.
OLDEST = {"PRelu": 7, "Upsample": 7, "Cast": 6, "Reshape": 5, "Gemm": 7, "BatchNormalization": 7}
OLDEST |= {"Selu": 6, "Dropout": 7, "Tile": 6, "Split": 2, "Pad": 2}


def test_every_operator_has_a_history_in_order():
    assert OPERATORS.keys() <= HISTORIES.keys()
    for history in HISTORIES.values():
        assert [change.opset for change in history] == sorted(change.opset for change in history)


def test_element_types():
    for name, code in onnx.TensorProto.DataType.items():
        if not type_of(code).startswith("number"):  # else it is newer than the table, and is refused by its number
            assert THEIR_NAMES.get(type_of(code), type_of(code)) == name.lower()
    codes = [code for code in range(-1, 100) if type_of(code) in CODES]
    assert len(codes) == len(CODES)
    assert all(dtype_of(code) == onnx.helper.tensor_dtype_to_np_dtype(code) for code in codes if code != 16)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (document._MODEL, onnx.ModelProto),
        (document._GRAPH, onnx.GraphProto),
        (document._NODE, onnx.NodeProto),
        (document._ATTRIBUTE, onnx.AttributeProto),
        (tensors.TENSOR, onnx.TensorProto),
    ],
)
def test_field_numbers(ours, theirs):
    assert ours.items() <= {field.number: field.name for field in theirs.DESCRIPTOR.fields}.items()


def sharing(types):
    """For each input, the first that must have the same type."""
    return [types.index(each) for each in types]


def their_attributes(schema):
    dropped = {"consumed_inputs", *(("broadcast", "axis") if "broadcast" in schema.attributes else ())}
    found = {}
    for name, each in schema.attributes.items():
        default = onnx.helper.get_attribute_value(each.default_value) if each.default_value.type else None
        found[name] = (each.type.name.lower(), default.decode() if type(default) is bytes else default, each.required)
    return {name: rule for name, rule in found.items() if name not in dropped}


@pytest.mark.parametrize("operator", [name for name in HISTORIES if not name.startswith("com.microsoft.")])
def test_schemas_in_every_opset(operator):
    for opset in range(1, min(NEWEST_OPSET, onnx.defs.onnx_opset_version()) + 1):
        ours = schema_in(opset, HISTORIES[operator])
        try:
            theirs = onnx.defs.get_schema(operator, opset)
        except onnx.defs.SchemaError:
            theirs = None
        assert (ours is None) == (theirs is None or opset < OLDEST.get(operator, 1)), opset
        if ours is None:
            continue
        assert ours.attributes == their_attributes(theirs), opset
        assert ours.max_outputs == theirs.max_output, opset
        assert sharing([each.type for each in ours.inputs]) == sharing([each.type_str for each in theirs.inputs]), opset
        is_lenient = operator == "Resize" and opset in (11, 12)  # exporters leave out roi and scales
        for count in np.arange(8) + 3 * is_lenient:
            assert ours.takes_inputs(count) == (theirs.min_input <= count <= theirs.max_input), opset
        for position, formal in enumerate(theirs.inputs):
            allowed = {name for name in CODES if f"tensor({THEIR_NAMES.get(name, name)})" in formal.types}
            assert ours.allowed_types(position) == allowed, opset
            is_optional = formal.option.name == "Optional" or (is_lenient and position > 0)
            assert ours.inputs[position][1:] == (is_optional, formal.option.name == "Variadic"), opset
