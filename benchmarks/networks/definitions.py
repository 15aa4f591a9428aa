"""Each network as a torch module. Pretrained weights come from the Hugging Face hub."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import nn

from . import Network, handwritten


@cache
def beside_torchvision(package: str) -> ModuleType:
    try:
        import_module("torchvision")
    except RuntimeError:
        # torchvision's C++ half does not load beside a CPU build of torch. Nothing here needs that half, but the
        # Python one expects it to have declared these operators.
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
    return import_module(package)


class _FirstResult(nn.Module):
    """Of a module that returns a dict."""

    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: torch.Tensor) -> Any:
        results = self.inner(x)
        return next(iter(results.values())) if isinstance(results, dict) else results


def _from_torchvision(name: str) -> nn.Module:
    options = {"weights_backbone": None} if name.startswith("deeplab") else {}
    return _FirstResult(beside_torchvision("torchvision.models").get_model(name, **options))


def _from_transformers(name: str) -> nn.Module:
    return _FirstResult(beside_torchvision("transformers").AutoModel.from_pretrained(name))


def _untrained_from_transformers(name: str) -> nn.Module:
    kind = getattr(beside_torchvision("transformers"), name)
    return _FirstResult(kind(kind.config_class(num_labels=19)))


_PRETRAINED: dict[str, Callable[[str], nn.Module]] = {
    "timm": lambda name: beside_torchvision("timm").create_model(name, pretrained=True),
    "transformers": _from_transformers,
}
MAKERS = _PRETRAINED | {
    "untrained timm": lambda name: beside_torchvision("timm").create_model(name),
    "untrained transformers": _untrained_from_transformers,
    "torchvision": _from_torchvision,
    "handwritten": lambda name: getattr(handwritten, name)(),
}


@torch.no_grad()
def _calibrate(module: nn.Module, network: Network) -> None:
    """Without statistics from data, or with parameters that start at 0, activations vanish and any result passes."""
    for parameter in module.parameters():
        if parameter.squeeze().ndim == 1:
            parameter += 0.1 * torch.randn_like(parameter)
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
    pictures = [torch.from_numpy(network.input(name)) for name in ("coffee", "chelsea", "astronaut", "rocket")]
    module.train()(torch.cat(pictures))


def module_of(network: Network) -> nn.Module:
    """Ready for inference."""
    torch.manual_seed(0)
    module = MAKERS[network.maker](network.makers_name)
    if network.maker not in _PRETRAINED:
        _calibrate(module, network)
    return module.eval()
