"""Pretrained classifiers, as each of torch's exporters spells them, against ONNX Runtime."""

import numpy as np
import pytest
from benchmarks.networks import EXPORTS, NETWORKS
from benchmarks.networks.engines import by_onnxruntime, relative_error

import lanewise as lw

pytestmark = pytest.mark.peers

PRODUCTS = {"resnet18": 21, "resnet50": 54, "mobilenetv2": 53}  # the convolutions, and the classifier
POOLINGS = {"resnet18": 2, "resnet50": 2, "mobilenetv2": 1}

each_network = pytest.mark.parametrize("network", NETWORKS, ids=lambda network: network.name)
each_export = pytest.mark.parametrize("export", EXPORTS)


@each_network
@each_export
def test_scores_agree_with_onnx_runtime(tier, network, export):
    model, oracle = lw.onnx.load(network.file(export)), by_onnxruntime(network.file(export))
    for picture, label in ("coffee", 967), ("chelsea", None):  # an espresso, and a cat of no certain breed
        x = network.input(picture)
        got, want = model(x), oracle(x)
        assert got.dtype == np.float32
        assert relative_error(got, want) < 1e-4
        assert label in (None, got.argmax())


@each_network
@each_export
def test_kernels_run_all_of_it_and_copy_only_at_the_ends(tier, network, export):
    partitions = lw.onnx.load(network.file(export)).partitions(network.input())
    assert [partition for partition in partitions if partition.implementation == "numpy"] == []
    stages = [stage for partition in partitions for stage in partition._stages]
    assert [stage for stage in stages[1:-1] if "reorder" in stage or "move" in stage] == []
    # So batch norms, residuals and activations have no pass of their own, and nothing is copied between layers.
    assert len(partitions) == PRODUCTS[network.name] + POOLINGS[network.name]
