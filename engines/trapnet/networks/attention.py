"""Attention blocks. Each keeps its input's shape, so any can stand in for another."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn


def _bottleneck(
    channels: int, reduction: int, kernel: int = 1, bias: bool = False
) -> list[nn.Module]:
    hidden = max(8, channels // reduction)
    return [
        nn.Conv2d(channels, hidden, kernel, padding=kernel // 2, bias=bias),
        nn.ReLU(inplace=True),
        nn.Conv2d(hidden, channels, kernel, padding=kernel // 2, bias=bias),
    ]


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weigh = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), *_bottleneck(channels, 16), nn.Sigmoid()
        )

    def forward(self, features: Tensor) -> Tensor:
        weights: Tensor = self.weigh(features)
        return features * weights


class LocalSqueezeExcite(nn.Module):
    """SE whose means are taken over 160 px, not over the whole picture.

    A tile is 30 times as large as a training picture. With its mean, a moth's score would depend
    on how full the far side of the tray is.
    """

    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        cells = 32 // stride
        self.weigh = nn.Sequential(
            *(nn.AvgPool2d(cells), nn.AvgPool2d(5, 1, 2, count_include_pad=False)),
            *(*_bottleneck(channels, 4), nn.Sigmoid(), nn.Upsample(scale_factor=cells)),
        )

    def forward(self, features: Tensor) -> Tensor:
        weights: Tensor = self.weigh(features)
        return features * weights


class Cbam(nn.Module):
    """Woo et al. 2018: channels, then places, each from a mean and a maximum.

    EfficientNet's features reach 40. Taken as they are, they drive most gates to 0 or 1, where a
    gate cannot learn. So they are normalised first, and every gate starts half open.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = nn.Sequential(*_bottleneck(channels, 16))
        self.places = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        self.input_norm = nn.BatchNorm2d(channels)
        nn.init.zeros_(self.channels.get_parameter("2.weight"))
        nn.init.zeros_(self.places.weight)

    def forward(self, features: Tensor) -> Tensor:
        x: Tensor = self.input_norm(features)
        x = x * torch.sigmoid(
            self.channels(x.mean((2, 3), True)) + self.channels(x.amax((2, 3), True))
        )
        return x * torch.sigmoid(self.places(torch.cat([x.mean(1, True), x.amax(1, True)], 1)))


class Eca(nn.Module):
    """Wang et al. 2020: a short convolution along the channels' means."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.mix = nn.Conv2d(1, 1, (kernel, 1), padding=(kernel // 2, 0), bias=False)

    def forward(self, features: Tensor) -> Tensor:
        means = features.mean((2, 3), True).transpose(1, 2)
        return features * torch.sigmoid(self.mix(means)).transpose(1, 2)


class Gam(nn.Module):
    """Liu et al. 2021: like CBAM, with nothing pooled away."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = nn.Sequential(*_bottleneck(channels, 4, bias=True))
        narrow, relu, widen = _bottleneck(channels, 4, 7, bias=True)
        norms = nn.BatchNorm2d(max(8, channels // 4)), nn.BatchNorm2d(channels)
        self.places = nn.Sequential(narrow, norms[0], relu, widen, norms[1])

    def forward(self, features: Tensor) -> Tensor:
        features = features * torch.sigmoid(self.channels(features))
        return features * torch.sigmoid(self.places(features))


ATTENTION: dict[str, Callable[[int], nn.Module]] = {
    "none": nn.Identity,
    "se": SqueezeExcite,
    "cbam": Cbam,
    "eca": Eca,
    "gam": Gam,
}
