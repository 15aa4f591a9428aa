"""The layers and networks that are counted, and what the peers take for them.

The peers are ncnn (July 2026) and XNNPACK (August 2026), built by Clang 19 and counted at VLEN 256, on one thread and
with weights packed. Each figure is the better one's, in its own layout; for both networks that is ncnn. In float16 both
sum in float16, and a layer's source and result are float16.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from ...networks import MOBILENETV2, RESNET18, Network


@dataclass(frozen=True)
class Conv:
    """Of a square picture, channels last, with a bias, and padded by half its window."""

    kernel: int
    side: int
    channels: int
    out_channels: int
    stride: int = 1
    groups: int = 1

    @property
    def name(self) -> str:
        window = f"{self.kernel}x{self.kernel}" + (f" s{self.stride}" if self.stride > 1 else "")
        source = f"{self.side}x{self.side}x{self.channels}"
        if self.groups == self.channels == self.out_channels:
            return f"depthwise {window}, {source}"
        return f"conv {window}, {source} to {self.out_channels}" + (
            f", {self.groups} groups" if self.groups > 1 else ""
        )

    @property
    def weights_shape(self) -> tuple[int, ...]:
        return self.out_channels, self.channels // self.groups, self.kernel, self.kernel

    @property
    def multiply_adds(self) -> int:
        out_side = (self.side + self.kernel // 2 * 2 - self.kernel) // self.stride + 1
        return out_side**2 * self.out_channels * self.channels // self.groups * self.kernel**2


@dataclass(frozen=True)
class Matmul:
    """With a bias."""

    rows: int
    depth: int
    columns: int

    @property
    def name(self) -> str:
        if self.rows == 1:
            return f"fully connected, {self.depth} to {self.columns}"
        return f"matmul {self.rows}x{self.depth}x{self.columns}"

    @property
    def multiply_adds(self) -> int:
        return self.rows * self.depth * self.columns


Layer = Conv | Matmul
Workload = Layer | Network


class Recorded(NamedTuple):
    slots: int
    cost: int | None = None


def _layer(float32: int, float16: int) -> dict[str, Recorded]:
    return {"float32": Recorded(float32), "float16": Recorded(float16)}


PEERS: dict[Workload, dict[str, Recorded]] = {  # by precision
    Conv(3, 56, 64, 64): _layer(10_270_000, 5_410_000),
    Conv(3, 14, 256, 256): _layer(11_620_000, 5_890_000),
    Conv(7, 112, 3, 64, stride=2): _layer(6_800_000, 3_440_000),
    Conv(3, 112, 3, 16, stride=2): _layer(485_000, 279_000),
    Conv(1, 28, 128, 256): _layer(5_760_000, 2_890_000),
    Conv(1, 14, 96, 576): _layer(2_450_000, 1_230_000),
    Conv(3, 56, 96, 96, groups=96): _layer(1_060_000, 521_000),
    Conv(3, 56, 144, 144, stride=2, groups=144): _layer(656_000, 403_000),
    Conv(5, 14, 240, 240, groups=240): _layer(506_000, 351_000),
    Matmul(197, 384, 384): _layer(6_600_000, 3_300_000),
    Matmul(1, 1280, 1000): _layer(968_000, 269_000),
    RESNET18: {"float32": Recorded(239_200_000, 369_500_000), "float16": Recorded(126_300_000, 177_700_000)},
    MOBILENETV2: {"float32": Recorded(102_000_000, 140_200_000), "float16": Recorded(55_800_000, 71_700_000)},
}


def floor(workload: Workload, vlen: int, precision: str) -> float:
    """The slots of a direct convolution's multiply-adds alone, with every lane in use."""
    return workload.multiply_adds / (vlen // (16 if precision == "float16" else 32))


def layers_of(network: Network) -> Counter[Layer]:
    """Its convolutions and products, and how often each occurs. Their activations and residuals are left out."""
    import onnx

    graph = onnx.shape_inference.infer_shapes(onnx.load(network.file())).graph
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        shapes[value.name] = [axis.dim_value for axis in value.type.tensor_type.shape.dim]
    layers = Counter[Layer]()
    for node in graph.node:
        if node.op_type == "Conv":
            attributes = {attribute.name: attribute for attribute in node.attribute}
            (_, channels, side, _), (out_channels, _, kernel, _) = shapes[node.input[0]], shapes[node.input[1]]
            stride, groups = attributes["strides"].ints[0], attributes["group"].i
            layers[Conv(kernel, side, channels, out_channels, stride, groups)] += 1
        elif node.op_type == "Gemm":
            (rows, depth), (_, columns) = shapes[node.input[0]], shapes[node.output[0]]
            layers[Matmul(rows, depth, columns)] += 1
    return layers
