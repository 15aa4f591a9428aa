"""Each network as a torch module, with its pretrained weights from the Hugging Face hub."""

from functools import cache
from types import ModuleType

import torch
from torch import nn

from . import Network


@cache
def _timm() -> ModuleType:
    try:
        import timm
    except RuntimeError:
        # timm imports torchvision, whose C++ half does not load beside a CPU build of torch. Nothing here needs that
        # half, but the Python one expects it to have declared these operators.
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
        import timm
    return timm


def module_of(network: Network) -> nn.Module:
    """Ready for inference."""
    return _timm().create_model(network.timm_name, pretrained=True).eval()
