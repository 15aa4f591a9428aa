"""Networks of kinds that no package offers as a torch module under a permissive licence."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def _layer(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, activation: type = nn.SiLU) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


class _SplitBlock(nn.Module):
    """Half of the channels go through pairs of convolutions, and the results of all those are joined."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, has_skips: bool = False) -> None:
        super().__init__()
        half, self.has_skips = outputs // 2, has_skips
        self.first, self.last = _layer(inputs, outputs), _layer((2 + depth) * half, outputs)
        self.pairs = nn.ModuleList(nn.Sequential(_layer(half, half, 3), _layer(half, half, 3)) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        parts = list(x.split(x.shape[1] // 2, 1))
        for pair in self.pairs:
            parts.append(parts[-1] + pair(parts[-1]) if self.has_skips else pair(parts[-1]))
        return self.last(torch.cat(parts, 1))


class _PoolingPyramid(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.last = _layer(channels, channels // 2), _layer(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.first(x)]
        for _ in range(3):
            levels.append(functional.max_pool2d(levels[-1], 5, 1, 2))
        return self.last(torch.cat(levels, 1))


def _doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2)


class Detector(nn.Module):
    """Shaped like YOLOv8n. For each cell of three grids it gives a box's centre and size, and 80 scores."""

    BINS, CLASSES, STRIDES = 16, 80, (8, 16, 32)

    def __init__(self) -> None:
        super().__init__()

        def stage(outputs: int, depth: int) -> nn.Module:
            return nn.Sequential(_layer(outputs // 2, outputs, 3, 2), _SplitBlock(outputs, outputs, depth, True))

        def branch(inputs: int, width: int) -> nn.Module:
            return nn.Sequential(_layer(inputs, width, 3), _layer(width, width, 3), nn.Conv2d(width, width, 1))

        self.fine = nn.Sequential(_layer(3, 16, 3, 2), stage(32, 1), stage(64, 2))
        self.middle = stage(128, 2)
        self.coarse = nn.Sequential(stage(256, 1), _PoolingPyramid(256))
        self.upward = nn.ModuleList([_SplitBlock(384, 128), _SplitBlock(192, 64)])
        self.halving = nn.ModuleList([_layer(64, 64, 3, 2), _layer(128, 128, 3, 2)])
        self.downward = nn.ModuleList([_SplitBlock(192, 128), _SplitBlock(384, 256)])
        self.sides = nn.ModuleList(branch(inputs, 4 * self.BINS) for inputs in (64, 128, 256))
        self.scores = nn.ModuleList(branch(inputs, self.CLASSES) for inputs in (64, 128, 256))
        self.expectation = nn.Conv2d(self.BINS, 1, 1, bias=False)
        self.expectation.weight.data = torch.arange(float(self.BINS)).reshape(1, -1, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.upward[0](torch.cat([_doubled(coarse), middle], 1))
        fine = self.upward[1](torch.cat([_doubled(middle), fine], 1))
        middle = self.downward[0](torch.cat([self.halving[0](fine), middle], 1))
        coarse = self.downward[1](torch.cat([self.halving[1](middle), coarse], 1))
        return self._decoded([fine, middle, coarse])

    def _decoded(self, grids: list[Tensor]) -> Tensor:
        levels, centres, strides = [], [], []
        for grid, sides, scores, stride in zip(grids, self.sides, self.scores, self.STRIDES):
            levels.append(torch.cat([sides(grid), scores(grid)], 1).flatten(2))
            rows, columns = (torch.arange(length, dtype=grid.dtype) + 0.5 for length in grid.shape[2:])
            centres.append(torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1))
            strides.append(torch.full_like(centres[-1][0], stride))
        sides, scores = torch.cat(levels, 2).split([4 * self.BINS, self.CLASSES], 1)
        chances = sides.reshape(sides.shape[0], 4, self.BINS, -1).transpose(1, 2).softmax(1)
        before, after = self.expectation(chances).squeeze(1).split(2, 1)
        boxes = torch.cat([torch.cat(centres, 1) + (after - before) / 2, before + after], 1)
        return torch.cat([boxes * torch.cat(strides), scores.sigmoid()], 1)


class UNet(nn.Module):
    WIDTHS = (16, 32, 64, 128)

    def __init__(self) -> None:
        super().__init__()

        def level(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(_layer(inputs, outputs, 3, 1, nn.ReLU), _layer(outputs, outputs, 3, 1, nn.ReLU))

        self.down = nn.ModuleList(level(*widths) for widths in pairwise((3, *self.WIDTHS)))
        self.doubling = nn.ModuleList(nn.ConvTranspose2d(*widths, 2, 2) for widths in pairwise(self.WIDTHS[::-1]))
        self.up = nn.ModuleList(level(*widths) for widths in pairwise(self.WIDTHS[::-1]))
        self.scores = nn.Conv2d(self.WIDTHS[0], 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.down[0](x)]
        for level in self.down[1:]:
            skips.append(level(functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for doubling, level in zip(self.doubling, self.up):
            x = level(torch.cat([skips.pop(), doubling(x)], 1))
        return self.scores(x)


class Restyler(nn.Module):
    """As for style transfer and super-resolution: mirrored borders, instance norms and a pixel shuffle."""

    def __init__(self) -> None:
        super().__init__()

        def layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
            convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, padding_mode="reflect")
            return nn.Sequential(convolution, nn.InstanceNorm2d(outputs, affine=True))

        self.first = nn.Sequential(layer(3, 32, 9), nn.ReLU(), layer(32, 64, 3, 2), nn.ReLU())
        self.blocks = nn.ModuleList(nn.Sequential(layer(64, 64), nn.PReLU(64), layer(64, 64)) for _ in range(3))
        self.last = nn.Sequential(layer(64, 128), nn.PixelShuffle(2), nn.ReLU(), nn.Conv2d(32, 3, 3, 1, 1), nn.Tanh())

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        for block in self.blocks:
            x = x + block(x)
        return self.last(x)
