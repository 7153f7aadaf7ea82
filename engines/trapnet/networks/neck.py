"""FPN from coarse to fine, then PAN back again. The systems differ only in its blocks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from trapnet.networks import blocks
from trapnet.networks.attention import ATTENTION
from trapnet.networks.blocks import Conv, PyramidPool, conv, silu_conv
from trapnet.recipe import Network

Block = Callable[[int, int], nn.Module]


class Style(NamedTuple):
    unit: Conv
    pyramid: Block
    mix: Block
    descend: Block


def _five(inputs: int, width: int, pairs: int = 2) -> nn.Module:
    layers = [conv(inputs, width)]
    for _ in range(pairs):
        layers += [blocks.passing_conv(width, 2 * width, 3), blocks.passing_conv(2 * width, width)]
    return nn.Sequential(*layers)


def _pooled(mix: Block) -> Block:
    return lambda inputs, width: nn.Sequential(
        mix(inputs, width), PyramidPool(), mix(4 * width, width)
    )


STYLES = {
    "yolov4": Style(
        conv, _pooled(lambda i, w: _five(i, w, 1)), _five, lambda i, w: conv(i, w, 3, 2)
    ),
    "yolov7": Style(
        silu_conv,
        blocks.csp_pyramid,
        lambda i, w: blocks.Elan(i, w, w // 2, w, 1),
        blocks.pooled_descent,
    ),
    "yolox": Style(
        silu_conv, _pooled(silu_conv), blocks.csp_layer, lambda i, w: silu_conv(i, w, 3, 2)
    ),
}


class Neck(nn.Module):
    def __init__(self, channels: Sequence[int], network: Network) -> None:
        super().__init__()
        fine, middle, coarse = self.widths = [network.channels(width) for width in network.widths]
        unit, pyramid, mix, descend = STYLES[network.neck]
        attention = ATTENTION[network.attention]

        def upsample(inputs: int, width: int) -> nn.Module:
            return nn.Sequential(unit(inputs, width), nn.Upsample(scale_factor=2))

        self.attend = nn.ModuleList(attention(count) for count in channels)
        self.pyramid = pyramid(channels[2], coarse)
        fourth = attention(middle) if network.attend_upsample else nn.Identity()
        self.up_to_middle = nn.Sequential(upsample(coarse, middle), fourth)
        self.up_to_fine = upsample(middle, fine)
        self.side_middle, self.side_fine = unit(channels[1], middle), unit(channels[0], fine)
        self.mix_middle, self.mix_fine = mix(2 * middle, middle), mix(2 * fine, fine)
        self.down_to_middle, self.down_to_coarse = descend(fine, middle), descend(middle, coarse)
        self.out_middle, self.out_coarse = mix(2 * middle, middle), mix(2 * coarse, coarse)
        self.fuse = Asff(self.widths) if network.asff else nn.Identity()

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        fine, middle, coarse = (block(f) for block, f in zip(self.attend, features, strict=True))
        coarse = self.pyramid(coarse)
        middle = self.mix_middle(
            torch.cat([self.side_middle(middle), self.up_to_middle(coarse)], 1)
        )
        fine = self.mix_fine(torch.cat([self.side_fine(fine), self.up_to_fine(middle)], 1))
        middle = self.out_middle(torch.cat([self.down_to_middle(fine), middle], 1))
        coarse = self.out_coarse(torch.cat([self.down_to_coarse(middle), coarse], 1))
        return list(self.fuse([fine, middle, coarse]))


class NoNeck(nn.Module):
    """Passes on the backbone's last output alone."""

    def __init__(self, channels: Sequence[int], network: Network) -> None:
        super().__init__()
        self.widths = [channels[-1]]
        self.attend = ATTENTION[network.attention](channels[-1])

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        return [self.attend(features[-1])]


class Asff(nn.Module):
    """Liu et al. 2019: each level becomes a blend of all three, with weights that sum to one."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.levels = nn.ModuleList(_Blend(widths, level) for level in range(len(widths)))

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        return [blend(features) for blend in self.levels]


class _Blend(nn.Module):
    def __init__(self, widths: Sequence[int], level: int) -> None:
        super().__init__()
        width = widths[level]
        self.resize = nn.ModuleList()
        for other, inputs in enumerate(widths):
            if other > level:
                layers = [silu_conv(inputs, width), nn.Upsample(scale_factor=2 ** (other - level))]
            else:
                layers = [nn.MaxPool2d(3, 2, 1)] if level - other == 2 else []
                layers += [silu_conv(inputs, width, 3, 2)] if other < level else []
            self.resize.append(nn.Sequential(*layers))
        self.judge = nn.ModuleList(silu_conv(width, 16) for _ in widths)
        self.weigh = nn.Conv2d(16 * len(widths), len(widths), 1)
        self.smooth = silu_conv(width, width, 3)

    def forward(self, features: list[Tensor]) -> Tensor:
        sized = [resize(feature) for resize, feature in zip(self.resize, features, strict=True)]
        votes = torch.cat([judge(one) for judge, one in zip(self.judge, sized, strict=True)], 1)
        weights = self.weigh(votes).softmax(1)
        blend: Tensor = self.smooth(sum(one * weights[:, n : n + 1] for n, one in enumerate(sized)))
        return blend
