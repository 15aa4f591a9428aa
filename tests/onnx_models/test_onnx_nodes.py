"""ONNX's own node tests, loaded from the onnx package and run through `Backend`."""

import re
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise._onnx import catalogue

onnx = pytest.importorskip("onnx")

OPERATORS = sorted(name for name in catalogue.OPERATORS if not name.startswith("com.microsoft."))
POOLINGS_AND_RESIZES = "MaxPool AveragePool GlobalMaxPool GlobalAveragePool Resize Upsample"
ON_KERNELS = """Conv ConvTranspose Gemm MatMul BatchNormalization InstanceNormalization GroupNormalization
    LayerNormalization RMSNormalization Softmax LogSoftmax ReduceSum ReduceMean ReduceMax ReduceMin ReduceL2 ArgMax
    ArgMin Pad Split Concat Expand Flatten Erf Floor Ceil Reciprocal Sign IsNaN Not And Or DepthToSpace SpaceToDepth
    QLinearConv QLinearMatMul ConvInteger MatMulInteger DynamicQuantizeLinear"""
PARTLY_IN_NUMPY = re.compile("select_last_index|empty_set|negative_pad_axes")
KERNEL_TYPES = {"FLOAT", "FLOAT16", "BFLOAT16", "INT32", "INT16", "UINT16", "INT8", "UINT8", "BOOL"}
NUMPY_TYPES = {"DOUBLE", "INT64", "UINT32", "UINT64"}
# These expect the rounding of the whole operator from its definition in others. The last needs a Gelu of float64.
LEFT_OUT = re.compile("attention_.*(bf16|fp16)|logsoftmax_small_log_probability|geglu_double")


@pytest.fixture(scope="session")
def cases():
    """The tests of one node by its operator, and under "several" the others that have only supported operators."""
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the casts that make their data
        loaded = load_model_tests(kind="node")
    found = {}
    for case in loaded:
        operators = [node.op_type for node in case.model.graph.node]
        if {*operators} <= {*OPERATORS}:
            is_single = len(operators) == 1 and "expanded" not in case.name
            found.setdefault(operators[0] if is_single else "several", []).append(case)
    return found


def types_of(values):
    return {onnx.TensorProto.DataType.Name(value.type.tensor_type.elem_type) for value in values}


def as_arrays(values):
    return [onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else np.asarray(v) for v in values]


def verdict(case):
    if not types_of([*case.model.graph.input, *case.model.graph.output]) <= KERNEL_TYPES | NUMPY_TYPES:
        return "lacks a type"
    if "training" in case.name and "zero_ratio" not in case.name:
        return "trains"
    return "passes"


def assert_passes(case):
    prepared = lw.onnx.Backend.prepare(case.model)
    for inputs, outputs in case.data_sets:
        for got, want in zip(prepared.run(as_arrays(inputs)), as_arrays(outputs), strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape), case.name
            if want.dtype.kind in "iub":
                np.testing.assert_array_equal(got, want, err_msg=case.name)
            else:
                wide = (array.astype(np.float64) for array in (got, want))
                np.testing.assert_allclose(*wide, rtol=case.rtol, atol=case.atol, err_msg=case.name)


def spelled_out(cases):
    return [case for case in cases["several"] if verdict(case) == "passes" and not LEFT_OUT.search(case.name)]


def partitions_of(case):
    return lw.onnx.load(case.model).partitions(*as_arrays(case.data_sets[0][0]))


@pytest.mark.parametrize("operator", OPERATORS)
def test_every_case_passes_or_is_refused(tier, cases, operator):
    assert "passes" in map(verdict, cases[operator])
    for case in cases[operator]:
        if verdict(case) == "passes":
            assert_passes(case)
            continue
        with pytest.raises(NotImplementedError, match=operator):
            # These tests give Dropout its mode as an input.
            assert_passes(case) if operator == "Dropout" else lw.onnx.Backend.prepare(case.model)


def test_operators_that_are_spelled_out_in_others(cases):
    for case in spelled_out(cases):
        assert_passes(case)


@pytest.mark.parametrize("operator", POOLINGS_AND_RESIZES.split())
def test_pooling_and_resize_run_on_kernels(cases, operator):
    for case in cases[operator]:
        first, *others = partitions_of(case)
        assert first.implementation.partition(":")[0] in lw.cpu().isas, case.name
        assert first.ops[0].endswith("pool" if "Pool" in operator else "resize"), case.name
        assert not others or len(case.model.graph.output) == 2, case.name  # NumPy renumbers indices


@pytest.mark.parametrize("operator", ON_KERNELS.split())
def test_layers_run_on_kernels(cases, operator):
    chosen = [case for case in cases[operator] if verdict(case) == "passes" and not PARTLY_IN_NUMPY.search(case.name)]
    chosen = [case for case in chosen if types_of(case.model.graph.input[:1]) <= KERNEL_TYPES]
    assert chosen
    for case in chosen:
        assert "numpy" not in [partition.implementation for partition in partitions_of(case)], case.name


MANUAL = (Path(__file__).parents[2] / "docs" / "onnx.md").read_text()


def test_the_manual_lists_every_operator():
    listed = re.findall(r"\w+", MANUAL.partition("## Operators")[2].partition("\n## ")[0])
    assert [name for name in catalogue.OPERATORS if name.rpartition(".")[2] not in listed] == []


@pytest.mark.skipif(not onnx.__version__.startswith("1.24."), reason="the documented counts are those of onnx 1.24")
def test_the_documented_counts(cases):
    counts = Counter(verdict(case) for operator in OPERATORS for case in cases[operator])
    stated = re.findall(r"\| (\d+) \|", MANUAL.partition("## ONNX's node tests")[2])
    assert list(map(int, stated)) == [
        counts["passes"],
        counts["lacks a type"],
        counts["trains"],
        len(spelled_out(cases)),
    ]
