"""ONNX's own node tests, loaded from the onnx package and run through `Backend`."""

import warnings

import numpy as np
import pytest

import lanewise as lw

onnx = pytest.importorskip("onnx")

ON_KERNELS = "MaxPool AveragePool GlobalMaxPool GlobalAveragePool Resize Upsample"
OPERATORS = f"""{ON_KERNELS} Add Sub Mul Div Max Min Sum Mean Where Equal Less LessOrEqual Greater GreaterOrEqual
    Relu LeakyRelu PRelu Abs Neg Sqrt Round Exp Log Tanh Sigmoid Swish Gelu Elu Softplus Mish HardSigmoid HardSwish Pow
    Clip Transpose Cast QuantizeLinear DequantizeLinear""".split()
PLUMBING = ["Constant", "Identity", "Shape", "Gather", "Slice", "Concat", "Reshape", "Squeeze", "Unsqueeze"]
PRODUCTS = ["Conv", "Gemm", "MatMul", "BatchNormalization", "Flatten", "ReduceMean"]
KERNEL_TYPES = {"FLOAT", "FLOAT16", "BFLOAT16", "INT32", "INT16", "UINT16", "INT8", "UINT8", "BOOL"}
NUMPY_TYPES = {"DOUBLE", "INT64", "UINT32", "UINT64"}


@pytest.fixture(scope="session")
def cases():
    """The single-node tests by operator, each as its name, model and pairs of inputs and outputs."""
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the casts that make their data
        loaded = load_model_tests(kind="node")
    found = {}
    for case in loaded:
        if len(case.model.graph.node) == 1 and "expanded" not in case.name:
            found.setdefault(case.model.graph.node[0].op_type, []).append(case)
    return found


def types_of(values):
    return {onnx.TensorProto.DataType.Name(value.type.tensor_type.elem_type) for value in values}


def as_arrays(values):
    return [onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else np.asarray(v) for v in values]


def is_supported(case):
    if any(attribute.name == "training_mode" and attribute.i for attribute in case.model.graph.node[0].attribute):
        return False
    return types_of([*case.model.graph.input, *case.model.graph.output]) <= KERNEL_TYPES | NUMPY_TYPES


@pytest.mark.parametrize("operator", OPERATORS + PLUMBING + PRODUCTS)
def test_every_case_passes_or_is_refused_at_load(tier, cases, operator):
    assert any(map(is_supported, cases[operator]))
    for case in cases[operator]:
        if not is_supported(case):
            with pytest.raises(NotImplementedError, match=operator):
                lw.onnx.Backend.prepare(case.model)
            continue
        prepared = lw.onnx.Backend.prepare(case.model)
        for inputs, outputs in case.data_sets:
            for got, want in zip(prepared.run(as_arrays(inputs)), as_arrays(outputs), strict=True):
                assert (got.dtype, got.shape) == (want.dtype, want.shape), case.name
                if want.dtype.kind in "iub":
                    np.testing.assert_array_equal(got, want, err_msg=case.name)
                else:
                    wide = (array.astype(np.float64) for array in (got, want))
                    np.testing.assert_allclose(*wide, rtol=case.rtol, atol=case.atol, err_msg=case.name)


@pytest.mark.parametrize("operator", ON_KERNELS.split())
def test_pooling_and_resize_run_on_kernels(cases, operator):
    for case in cases[operator]:
        first, *others = lw.onnx.load(case.model).partitions(*as_arrays(case.data_sets[0][0]))
        assert first.implementation.partition(":")[0] in lw.cpu().isas, case.name
        assert first.ops[0].endswith("pool" if "Pool" in operator else "resize"), case.name
        assert not others or len(case.model.graph.output) == 2, case.name  # NumPy renumbers indices


@pytest.mark.parametrize("operator", PRODUCTS)
def test_products_and_what_stands_around_them_run_on_kernels(cases, operator):
    for case in filter(is_supported, cases[operator]):
        partitions = lw.onnx.load(case.model).partitions(*as_arrays(case.data_sets[0][0]))
        assert "numpy" not in [partition.implementation for partition in partitions], case.name


@pytest.mark.skipif(not onnx.__version__.startswith("1.24."), reason="the documented counts are those of onnx 1.24")
def test_the_documented_counts(cases):
    listed = [case for operator in OPERATORS for case in cases[operator]]

    def has_kernel_types(case):
        graph = case.model.graph
        data = graph.input[:1] if graph.node[0].op_type == "Resize" else graph.input
        return types_of([*data, graph.output[0]]) <= KERNEL_TYPES

    plumbing = [case for operator in PLUMBING for case in cases[operator]]
    assert (len(listed), sum(map(is_supported, listed)), sum(map(has_kernel_types, listed))) == (355, 285, 249)
    assert (len(plumbing), sum(map(is_supported, plumbing))) == (59, 57)
    products = [case for operator in PRODUCTS for case in cases[operator]]
    assert (len(products), sum(map(is_supported, products))) == (56, 54)
