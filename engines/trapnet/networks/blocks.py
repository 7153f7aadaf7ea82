"""Convolutions, pooling, and the cross-stage blocks made of them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

Conv = Callable[..., nn.Module]


def conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    """YOLOv4's CBL: convolution, batch norm, leaky ReLU."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
    )


def passing_conv(inputs: int, outputs: int, kernel: int = 1) -> nn.Module:
    """A CBL that starts by passing its input on, so that a long chain of them can learn."""
    unit = conv(inputs, outputs, kernel)
    weight = unit.get_parameter("0.weight").data
    weight.copy_(weight / 4 + nn.init.dirac_(torch.empty_like(weight)) / 2)
    return unit


def relu_conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    """In 8 bits, the three are a single step."""
    plain = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(plain, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def silu_conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    """The CBS of YOLOv7 and YOLOX."""
    plain = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(plain, nn.BatchNorm2d(outputs), nn.SiLU())


class Branches(nn.Module):
    """Runs layers side by side, and joins their channels."""

    def __init__(self, *branches: nn.Module) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([branch(features) for branch in self.branches], 1)


class RepConv(nn.Module):
    """A 3x3 and a 1x1 convolution, each with its own batch norm, added."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3) -> None:
        super().__init__()
        self.paths = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(inputs, outputs, k, 1, k // 2, bias=False), nn.BatchNorm2d(outputs)
            )
            for k in (kernel, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.silu(self.paths[0](features) + self.paths[1](features))


class PyramidPool(nn.Module):
    """Max pools of 13, 9, 5 and 1. Pooling by 5 twice is pooling by 9, and cheaper."""

    def forward(self, features: Tensor) -> Tensor:
        pooled = [features]
        for _ in range(3):
            pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
        return torch.cat(pooled[::-1], 1)


class Elan(nn.Module):
    """YOLOv7's layer aggregation: a chain of four 3x3s, tapped at `every` one.

    The chain's taps start at zero. Through dozens of random layers with no shortcut, the gradient
    is noise (Balduzzi et al. 2017), and the network hardly learns.
    """

    def __init__(
        self, inputs: int, side: int, chain: int, outputs: int, every: int, unit: Conv = silu_conv
    ) -> None:
        super().__init__()
        self.every = every
        self.short, self.long = unit(inputs, side), unit(inputs, side)
        self.chain = nn.ModuleList(unit(chain if n else side, chain, 3) for n in range(4))
        self.join = unit(2 * side + 4 // every * chain, outputs)
        joining = [layer for layer in self.join.modules() if isinstance(layer, nn.Conv2d)][-1]
        nn.init.zeros_(joining.weight[:, 2 * side :])

    def forward(self, features: Tensor) -> Tensor:
        links = [self.long(features)]
        for layer in self.chain:
            links.append(layer(links[-1]))
        joined: Tensor = self.join(torch.cat([self.short(features), *links[:: self.every]], 1))
        return joined


def pooled_descent(inputs: int, outputs: int) -> nn.Module:
    """YOLOv7's MP: halves the picture by pooling and by striding, side by side."""
    half = outputs // 2
    return Branches(
        nn.Sequential(nn.MaxPool2d(2), silu_conv(inputs, half)),
        nn.Sequential(silu_conv(inputs, half), silu_conv(half, half, 3, 2)),
    )


def csp_pyramid(inputs: int, width: int) -> nn.Module:
    """YOLOv7's SPPCSPC."""
    deep = nn.Sequential(
        *(silu_conv(inputs, width), silu_conv(width, width, 3), silu_conv(width, width)),
        *(PyramidPool(), silu_conv(4 * width, width), silu_conv(width, width, 3)),
    )
    nn.init.zeros_(deep.get_parameter("5.1.weight"))  # it starts as its short path, as Elan does
    return nn.Sequential(Branches(deep, silu_conv(inputs, width)), silu_conv(2 * width, width))


def csp_layer(inputs: int, outputs: int) -> nn.Module:
    """YOLOX-s's cross-stage layer, as its neck has it."""
    half = outputs // 2
    deep = nn.Sequential(silu_conv(inputs, half), silu_conv(half, half), silu_conv(half, half, 3))
    return nn.Sequential(Branches(deep, silu_conv(inputs, half)), silu_conv(2 * half, outputs))


class Normalise(nn.Module):
    """From bytes' range to what ImageNet weights expect."""

    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.register_buffer("spread", 255 * torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.spread
