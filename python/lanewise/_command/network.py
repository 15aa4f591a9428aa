"""A small classifier with random weights, which has each kind of layer that ResNets and MobileNets spend time in."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import lanewise as lw
from lanewise._core.types import Array

_CLASSES = 1000


class Network(NamedTuple):
    run: Callable[..., Any]  # one compiled graph, from an image to logits
    image: Array
    multiply_adds: int  # as direct convolutions would take


class _Layers:
    """Draws each layer's weights, at a scale that keeps the activations' variance, and counts its work."""

    def __init__(self, precision: str) -> None:
        self.precision = precision
        self.random = np.random.default_rng(0)
        self.multiply_adds = 0

    def _draw(self, shape: tuple[int, ...], deviation: float) -> Any:
        return lw.constant(self.random.standard_normal(shape, np.float32) * np.float32(deviation))

    def conv(self, x: Any, channels: int, kernel: int, stride: int = 1, groups: int = 1) -> Any:
        shape = channels, x.shape[-1] // groups, kernel, kernel
        depth = math.prod(shape[1:])
        weights, bias = self._draw(shape, math.sqrt(2 / depth)), self._draw((channels,), 0.1)
        y = lw.conv(x, weights, bias, stride, kernel // 2, groups=groups, layout="nhwc", precision=self.precision)
        self.multiply_adds += math.prod(y.shape) * depth
        return y

    def inverted_bottleneck(self, x: Any, expanded: int, channels: int, stride: int) -> Any:
        x = np.clip(self.conv(x, expanded, 1), 0, 6)
        x = np.clip(self.conv(x, expanded, 3, stride, groups=expanded), 0, 6)
        return self.conv(x, channels, 1)

    def classifier(self, x: Any) -> Any:
        depth = x.shape[-1]
        weights, bias = self._draw((depth, _CLASSES), math.sqrt(1 / depth)), self._draw((_CLASSES,), 0.1)
        self.multiply_adds += depth * _CLASSES
        return lw.matmul(x.reshape(1, depth), weights, bias, precision=self.precision)


def build_network(side: int, precision: str) -> Network:
    """For one square image. Every precision gets the same weights and the same image."""
    layers, graph = _Layers(precision), lw.Graph()
    image = layers.random.standard_normal((1, side, side, 3), np.float32)
    x = np.maximum(layers.conv(graph.input(image.shape, np.float32), 32, 3, stride=2), 0)
    x = lw.max_pool(x, 3, 2, 1, layout="nhwc")
    x = np.maximum(layers.conv(x, 64, 3), 0)
    x = np.maximum(layers.conv(x, 64, 3) + x, 0)
    x = layers.inverted_bottleneck(x, expanded=192, channels=96, stride=2)
    x = layers.inverted_bottleneck(x, expanded=384, channels=96, stride=1) + x
    x = np.clip(layers.conv(x, 512, 1), 0, 6)
    graph.output(layers.classifier(lw.adaptive_avg_pool(x, 1, layout="nhwc")))
    return Network(graph.compile(), image, layers.multiply_adds)
