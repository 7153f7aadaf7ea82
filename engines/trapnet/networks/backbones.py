"""Backbones. They give features at strides 8, 16 and 32, but the ResNets are cut short."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import timm
from timm.models import cspnet, efficientnet, load_checkpoint, mobilenetv3
from torch import Tensor, nn

from trapd.errors import TrapError
from trapnet.networks.blocks import Elan, pooled_descent, silu_conv
from trapnet.networks.deformable import deformable_conv
from trapnet.recipe import Network

Weights = bool | Path
PRETRAINED = {
    "dinov2": "vit_small_patch14_dinov2.lvd142m",
    "cspdarknet53": "cspdarknet53.ra_in1k",
    "mobilenetv3": "mobilenetv3_large_100.ra_in1k",
    "efficientnet": "efficientnet_b0.ra_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
}


class NoWeightsError(TrapError):
    """Pretrained weights cannot be had."""


class Backbone(nn.Module):
    """`stem` runs down to stride 4, and each of `stages` gives one output."""

    def __init__(self, stem: nn.Module, stages: Sequence[nn.Module]) -> None:
        super().__init__()
        self.stem, self.stages = stem, nn.ModuleList(stages)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        features = [self.stem(pixels)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]


def timm_model(backbone: str, weights: Weights, **options: Any) -> Any:
    name = PRETRAINED[backbone]
    try:
        model = timm.create_model(name, pretrained=weights is True, **options)
    except Exception as error:  # the hub's errors share no base class
        raise NoWeightsError(f"the pretrained weights timm/{name} cannot be fetched") from error
    return _loaded(model, weights)


def _loaded(model: Any, weights: Weights) -> Any:
    if isinstance(weights, Path):
        try:
            load_checkpoint(model, str(weights))
        except Exception as error:
            raise TrapError(f"{weights}: these are not weights of this backbone") from error
    return model


def _cspdarknet53(network: Network, weights: Weights) -> Backbone:
    if network.narrow == 1:
        model = timm_model("cspdarknet53", weights, act_layer="mish")
    else:
        full = cspnet.model_cfgs["cspdarknet53"]
        stem = replace(full.stem, out_chs=network.channels(32))
        stages = replace(full.stages, out_chs=tuple(map(network.channels, full.stages.out_chs)))
        model = cspnet.CspNet(replace(full, stem=stem, stages=stages, act_layer="mish"))
    return Backbone(nn.Sequential(model.stem, *model.stages[:2]), model.stages[2:])


def _mobile(network: Network, weights: Weights) -> Backbone:
    """MobileNetV3 ends in a wide 1x1 convolution, which the neck has no use for."""
    is_mobilenet = network.backbone == "mobilenetv3"
    if network.narrow == 1:
        model = timm_model(network.backbone, weights)
    elif is_mobilenet:
        model = mobilenetv3._gen_mobilenet_v3("mobilenetv3_large_100", network.narrow)
    else:
        model = efficientnet._gen_efficientnet("efficientnet_b0", network.narrow)
    stem = nn.Sequential(model.conv_stem, model.bn1, *model.blocks[:2])
    last = model.blocks[5] if is_mobilenet else model.blocks[5:]
    return Backbone(stem, [model.blocks[2], model.blocks[3:5], last])


def _resnet(network: Network, weights: Weights) -> tuple[nn.Module, Any]:
    widths = tuple(map(network.channels, (64, 128, 256, 512)))
    model = timm_model(network.backbone, weights, channels=widths)
    return nn.Sequential(model.conv1, model.bn1, model.act1, model.maxpool), model


def _three_stages(network: Network, weights: Weights) -> Backbone:
    """At strides 4, 8 and 16."""
    stem, model = _resnet(network, weights)
    return Backbone(stem, [model.layer1, model.layer2, model.layer3])


def _resnet50(network: Network, weights: Weights) -> Backbone:
    """`layers` counts convolutions: the first, then three for each block that is kept."""
    stem, model = _resnet(network, weights)
    blocks = [*model.layer1, *model.layer2, *model.layer3, *model.layer4]
    return Backbone(stem, [nn.Sequential(*blocks[: (network.layers - 1) // 3])])


def _elan(network: Network, weights: Weights) -> Backbone:
    c32, c64, c128, c256, c512, c1024 = (network.channels(32 << n) for n in range(6))
    stem = nn.Sequential(
        *(silu_conv(3, c32, 3), silu_conv(c32, c64, 3, 2), silu_conv(c64, c64, 3)),
        *(silu_conv(c64, c128, 3, 2), Elan(c128, c64, c64, c256, 2)),
    )
    last = deformable_conv if network.deformable else silu_conv
    stages = [
        nn.Sequential(pooled_descent(inputs, inputs), Elan(inputs, inner, inner, outputs, 2, unit))
        for inputs, inner, outputs, unit in (
            (c256, c128, c512, silu_conv),
            (c512, c256, c1024, silu_conv),
            (c1024, c256, c1024, last),
        )
    ]
    backbone: Backbone = _loaded(Backbone(stem, stages), weights)
    return backbone


_BACKBONES: dict[str, Callable[[Network, Weights], Backbone]] = {
    "cspdarknet53": _cspdarknet53,
    "mobilenetv3": _mobile,
    "efficientnet": _mobile,
    "resnet18": _three_stages,
    "resnet50": _resnet50,
    "elan": _elan,
}


def build_backbone(network: Network, weights: Weights) -> Backbone:
    """`weights` is True for ImageNet's, False for random ones, or a file."""
    if network.whole_backbone:
        network = network.model_copy(update={"narrow": 1})
    if weights and network.narrow != 1:
        raise NoWeightsError("a narrowed backbone has no pretrained weights")
    if weights is True and network.backbone not in PRETRAINED:
        raise NoWeightsError(f"the {network.backbone} backbone has no ImageNet weights")
    return _BACKBONES[network.backbone](network, weights)
