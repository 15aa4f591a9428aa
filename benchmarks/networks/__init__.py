"""The whole models that are timed, counted and tested, as ONNX files in a cache outside the checkout.

To add a classifier that timm or torchvision has, list it in `FAMILIES`.
"""

from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from .. import CACHE
from ..tensors import Array
from .photographs import photograph

FOLDER = CACHE / "networks"

# torch's two exporters spell one network differently. "unfolded" keeps the BatchNormalization nodes that both fold,
# and "opset14" spells out layer norms and activations, and computes its shapes in the graph.
EXPORTS = ("torchscript", "dynamo", "unfolded", "opset14")


@dataclass(frozen=True)
class Network:
    name: str
    maker: str  # one of `definitions.MAKERS`, or "rapidocr" for a file in that package
    makers_name: str
    size: tuple[int, int] = (224, 224)  # of the input, a batch of one picture in float32 nchw
    multiply_adds: int = 0

    @property
    def is_exported(self) -> bool:
        return self.maker != "rapidocr"

    def file(self, export: str = EXPORTS[0]) -> Path:
        """Exports the model, unless the cache or its maker's package has it."""
        if not self.is_exported:
            return Path(str(distribution("rapidocr-onnxruntime").locate_file(self.makers_name)))
        path = FOLDER / f"{self.name}.{export}.onnx"
        if not path.exists():
            from .exporting import write  # only now are torch and the weights needed

            write(self, export, path)
        return path

    def input(self, picture: str | None = None) -> Array:
        """By default, one in which it has something to find."""
        return photograph(picture or ("coffee" if self.is_exported else "text"), self.size)


def _from_rapidocr(name: str, file: str, size: tuple[int, int], multiply_adds: int = 0) -> Network:
    return Network(name, "rapidocr", f"rapidocr_onnxruntime/models/{file}_infer.onnx", size, multiply_adds)


RESNET18 = Network("resnet18", "timm", "resnet18.a1_in1k", multiply_adds=1_814_073_344)
RESNET50 = Network("resnet50", "timm", "resnet50.a1_in1k", multiply_adds=4_089_184_256)
MOBILENETV2 = Network("mobilenetv2", "timm", "mobilenetv2_100.ra_in1k", multiply_adds=300_774_272)
DINOV2 = Network("dinov2", "transformers", "facebook/dinov2-small", multiply_adds=6_120_000_000)
OCR_RECOGNISER = _from_rapidocr("ocr_recogniser", "ch_PP-OCRv4_rec", (48, 320), multiply_adds=700_000_000)
CLASSIFIERS = (RESNET18, RESNET50, MOBILENETV2)

NETWORKS = (
    *CLASSIFIERS,
    Network("detector", "handwritten", "Detector", (640, 640), multiply_adds=4_370_000_000),
    Network("unet", "handwritten", "UNet", (256, 256), multiply_adds=2_320_000_000),
    DINOV2,
    _from_rapidocr("ocr_detector", "ch_PP-OCRv4_det", (640, 640), multiply_adds=2_300_000_000),
    OCR_RECOGNISER,
)

# Other kinds of models, with random weights unless they come with their own.
FAMILIES = (
    Network("efficientnet", "untrained timm", "efficientnet_b0"),
    Network("mobilenetv3", "untrained timm", "tf_mobilenetv3_small_100"),
    Network("convnext", "untrained timm", "convnextv2_atto"),
    Network("densenet", "untrained timm", "densenet121"),
    Network("deit", "untrained timm", "deit_tiny_patch16_224"),
    Network("swin", "untrained timm", "swin_tiny_patch4_window7_224"),
    Network("mobilevit", "untrained timm", "mobilevit_xxs", (256, 256)),
    Network("poolformer", "untrained timm", "poolformer_s12"),
    Network("shufflenet", "torchvision", "shufflenet_v2_x1_0"),
    Network("squeezenet", "torchvision", "squeezenet1_1"),
    Network("deeplab", "torchvision", "deeplabv3_mobilenet_v3_large", (320, 320)),
    Network("segformer", "untrained transformers", "SegformerForSemanticSegmentation", (256, 256)),
    Network("restyler", "handwritten", "Restyler", (128, 128)),
    _from_rapidocr("ocr_direction", "ch_ppocr_mobile_v2.0_cls", (48, 192)),
)
