"""The whole models that are timed, counted and tested, as ONNX files in a cache outside the checkout.

To add a classifier that timm has, list it in `NETWORKS`.
"""

from dataclasses import dataclass
from pathlib import Path

from .. import CACHE
from ..tensors import Array
from .photographs import photograph

FOLDER = CACHE / "networks"

# torch's two exporters spell one network differently. "unfolded" keeps the BatchNormalization nodes that both fold.
EXPORTS = ("torchscript", "dynamo", "unfolded")


@dataclass(frozen=True)
class Network:
    name: str
    timm_name: str
    size: tuple[int, int]  # of the input, a batch of one picture in float32 nchw
    multiply_adds: int

    def file(self, export: str = EXPORTS[0]) -> Path:
        """Exports the model, unless the cache has it."""
        path = FOLDER / f"{self.name}.{export}.onnx"
        if not path.exists():
            from .exporting import write  # only now are torch and the weights needed

            write(self, export, path)
        return path

    def input(self, picture: str = "coffee") -> Array:
        return photograph(picture, self.size)


RESNET18 = Network("resnet18", "resnet18.a1_in1k", (224, 224), multiply_adds=1_814_073_344)
RESNET50 = Network("resnet50", "resnet50.a1_in1k", (224, 224), multiply_adds=4_089_184_256)
MOBILENETV2 = Network("mobilenetv2", "mobilenetv2_100.ra_in1k", (224, 224), multiply_adds=300_774_272)

NETWORKS = (RESNET18, RESNET50, MOBILENETV2)
