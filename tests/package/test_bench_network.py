"""The network that `python -m lanewise bench` times."""

from functools import cache

import numpy as np
import pytest

import lanewise as lw
from lanewise import _reference as ref
from lanewise._command import network
from lanewise._command.network import build_network

SIDE = 8


class PlainGraph:
    """Stands for a `Graph`, and passes one image through instead."""

    def __init__(self, image):
        self.image = image

    def input(self, shape, dtype):
        return self.image

    def output(self, logits):
        self.logits = logits

    def compile(self):
        return lambda: self.logits


class Reference:
    """Stands for lanewise, and computes in float64."""

    constant = staticmethod(np.asarray)
    max_pool, adaptive_avg_pool = staticmethod(ref.max_pool), staticmethod(ref.adaptive_avg_pool)

    def __init__(self, image):
        self.Graph = lambda: PlainGraph(image)

    def conv(self, *args, precision, **options):
        return ref.conv(*args, **options)

    def matmul(self, a, b, bias, *, precision):
        return a @ b + bias


@cache
def expected_logits():
    image = build_network(SIDE, "float32").image
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, "lw", Reference(image))
        return build_network(SIDE, "float32").run()


@pytest.mark.emulated
@pytest.mark.parametrize(("precision", "error"), [("float32", 1e-4), ("float16", 2e-2)])
def test_it_computes_what_the_reference_does(tier, precision, error):
    built, want = build_network(SIDE, precision), expected_logits()
    assert 0.1 < want.std() < 10, "activations that vanish or overflow would not be timed like a model's"
    assert np.linalg.norm(built.run(built.image) - want) < error * np.linalg.norm(want)


def test_each_layer_is_one_kernel():
    patterns = [partition.pattern for partition in build_network(SIDE, "float32").run.partitions]
    assert len(patterns) == 13
    assert "numpy" not in patterns


def test_the_precision_reaches_every_product(monkeypatch):
    asked = []
    for name in "conv", "matmul":

        def noted(*args, function=getattr(lw, name), **options):  # noqa: B008
            asked.append(options["precision"])
            return function(*args, **options)

        monkeypatch.setattr(lw, name, noted)
    build_network(SIDE, "float16")
    assert asked == ["float16"] * 11


def test_the_work_is_counted_as_direct_convolutions():
    first, dense = 64**2 * 27 * 32, 32**2 * 9 * (32 + 64) * 64
    bottlenecks = 32**2 * 64 * 192 + 16**2 * (192 * (9 + 96) + 384 * (96 + 9 + 96))
    assert build_network(128, "float32").multiply_adds == first + dense + bottlenecks + 16**2 * 96 * 512 + 512 * 1000
