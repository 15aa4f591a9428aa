"""Whole models, as each of torch's exporters spells them or as their makers ship them, against ONNX Runtime."""

import numpy as np
import pytest
from benchmarks.networks import CLASSIFIERS, EXPORTS, FAMILIES, NETWORKS, RESNET18
from benchmarks.networks.engines import by_onnxruntime, relative_error
from benchmarks.processes import run_module
from benchmarks.sessions import ENGINES

import lanewise as lw
from lanewise._graph.trees import listed

pytestmark = pytest.mark.peers

PRODUCTS = {"resnet18": 21, "resnet50": 54, "mobilenetv2": 53}  # the convolutions, and the classifier
POOLINGS = {"resnet18": 2, "resnet50": 2, "mobilenetv2": 1}
PICTURES = "coffee", "chelsea", "astronaut", "rocket"

each_classifier = pytest.mark.parametrize("network", CLASSIFIERS, ids=lambda network: network.name)
each_export = pytest.mark.parametrize("export", EXPORTS)


@each_classifier
@each_export
def test_scores_agree_with_onnx_runtime(tier, network, export):
    model, oracle = lw.onnx.load(network.file(export)), by_onnxruntime(network.file(export))
    for picture, label in ("coffee", 967), ("chelsea", None):  # an espresso, and a cat of no certain breed
        x = network.input(picture)
        got, want = model(x), oracle(x)
        assert got.dtype == np.float32
        assert relative_error(got, want) < 1e-4
        assert label in (None, got.argmax())


@each_classifier
@each_export
def test_kernels_run_all_of_it_and_copy_only_at_the_ends(tier, network, export):
    partitions = lw.onnx.load(network.file(export)).partitions(network.input())
    assert [partition for partition in partitions if partition.implementation == "numpy"] == []
    stages = [stage for partition in partitions for stage in partition._stages]
    assert [stage for stage in stages[1:-1] if "reorder" in stage or "move" in stage] == []
    # So batch norms, residuals and activations have no pass of their own, and nothing is copied between layers.
    assert len(partitions) == PRODUCTS[network.name] + POOLINGS[network.name]


def as_written(file):
    """ONNX Runtime without the rewrites that would round otherwise."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file, options)
    return lambda x: session.run(None, {session.get_inputs()[0].name: x})


def share_in_numpy(model):
    return np.mean([partition.implementation == "numpy" for partition in model.partitions])


@pytest.mark.parametrize(
    ("network", "export"),
    [
        pytest.param(network, export, id=f"{network.name}-{export}")
        for network in (*NETWORKS, *FAMILIES)
        for export in (("torchscript", "dynamo", "opset14") if network.is_exported else EXPORTS[:1])
    ],
)
def test_every_family_agrees_and_runs_on_kernels(network, export):
    model, x = lw.onnx.load(network.file(export)), network.input()
    wanted = as_written(network.file(export))(x)
    for tier in lw.cpu().isas:
        with lw.max_isa(tier):
            for got, want in zip(listed(model(x)), wanted, strict=True):
                assert relative_error(got, want) < 1e-3
            assert share_in_numpy(model) <= 0.03


def quantized(form, path):
    from onnxruntime import quantization

    class Calibration(quantization.CalibrationDataReader):
        feeds = ({lw.onnx.load(RESNET18.file()).inputs[0].name: RESNET18.input(name)} for name in PICTURES)

        def get_next(self):
            return next(self.feeds, None)

    if form == "dynamic":
        return quantization.quantize_dynamic(RESNET18.file(), path, weight_type=quantization.QuantType.QUInt8)
    # With 7-bit weights, ONNX Runtime's pairs of products cannot saturate on AVX2.
    options = {"per_channel": True, "reduce_range": True, "activation_type": quantization.QuantType.QUInt8}
    return quantization.quantize_static(RESNET18.file(), path, Calibration(), quantization.QuantFormat[form], **options)


def halved(form, path):
    import onnx
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(RESNET18.file()), keep_io_types=True), path)


@pytest.mark.parametrize(
    ("form", "convert"), [("QDQ", quantized), ("QOperator", quantized), ("dynamic", quantized), ("float16", halved)]
)
def test_resnet18_in_fewer_bits_agrees_within_its_rounding(form, convert, tmp_path):
    """The two differ from each other by less than ONNX Runtime's result does from that of float32, on the whole."""
    convert(form, tmp_path / "model.onnx")
    model, oracle = lw.onnx.load(tmp_path / "model.onnx"), as_written(tmp_path / "model.onnx")
    got, want, exact = (
        np.concatenate([run(RESNET18.input(name)) for name in PICTURES])
        for run in (model, lambda x: oracle(x)[0], by_onnxruntime(RESNET18.file()))
    )
    assert relative_error(got, want) < relative_error(want, exact)
    assert (got.argmax(1) == want.argmax(1)).all()
    assert share_in_numpy(model) <= 0.03


def test_rapidocr_reads_the_same_text():
    ours, theirs = (
        run_module("benchmarks.sessions.read_pages", module, 2, threads=2)[1] for module in ENGINES.values()
    )
    assert ours == theirs
    assert all(len(lines) > 3 for lines in ours)
