"""The fixed cases, from ResNet, Inception, YOLO, FPN, DeepLab, ViT and camera pipelines."""

from .cases import Activation, Binary, Case, Merge, Normalise, Quantise, Reorder, Resize, ScaledAdd, WeightedSum, pool
from .tensors import Tensor

FULL_HD = Tensor((1080, 1920), 3, "uint8")

STANDARD: tuple[Case, ...] = (
    pool(Tensor((112, 112), 64), "max", 3, 2, 1),
    pool(Tensor((112, 112), 64, "float16"), "max", 3, 2, 1),
    pool(Tensor((112, 112), 64, "uint8"), "max", 3, 2, 1),
    pool(Tensor((112, 112), 64, order="planar"), "max", 3, 2, 1),
    pool(Tensor((20, 20), 256), "max", 5, 1, 2),
    pool(Tensor((35, 35), 192), "average", 3, 1, 1),
    pool(Tensor((35, 35), 192, "float16"), "average", 3, 1, 1),
    pool(Tensor((7, 7), 2048, "float16"), "average", 7),
    pool(Tensor((16, 32, 32), 32), "max", 2),
    pool(Tensor((480, 640), 3), "average", 2),
    Resize(FULL_HD, (378, 672)),
    Resize(FULL_HD, (256, 455), antialias=True),
    Resize(Tensor((720, 1280), 3, "uint8"), (1080, 1920), "cubic"),
    Resize(Tensor((32, 32), 256), (64, 64)),
    Resize(Tensor((32, 32), 256, "float16"), (64, 64)),
    Resize(Tensor((64, 64), 21, order="planar"), (512, 512)),
    Resize(Tensor((40, 40), 256), (80, 80), "nearest"),
    Binary(Tensor((56, 56), 256), "add"),
    Binary(Tensor((28, 28), 240, "float16"), "mul", per_channel=True),
    WeightedSum(Tensor((40, 40), 64, order="planar"), 4),
    Reorder(Tensor((56, 56), 256, order="planar"), "last"),
    Quantise(Tensor((56, 56), 256, order="planar")),
    Activation(Tensor((197,), 3072), "gelu"),
    Normalise(FULL_HD, (378, 672)),
    Normalise(Tensor((480, 640), 3, "uint8"), (224, 224), dtype="float16"),
    Merge(Tensor((40, 40), 256), (80, 80), "nearest"),
    Merge(Tensor((32, 32), 128, "float16"), (64, 64)),
    ScaledAdd(Tensor((56, 56), 256, "int8")),
)
