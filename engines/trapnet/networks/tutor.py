"""A network that names moths well but is too large for a trap. The identifier learns from it."""

import timm
import torch
from torch import Tensor, nn

from trapnet.networks.blocks import Normalise

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
FEATURES, TUTOR_EMBEDDING = 768, 221
_SIDE_PX = 126  # nine patches
_FROZEN_BLOCKS = 4


class Tutor(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.normalise = Normalise()
        self.body = timm.create_model(DINOV2, pretrained=pretrained, img_size=_SIDE_PX)
        for name, parameter in self.body.named_parameters():
            parameter.requires_grad_(name.startswith(("blocks", "norm")))
        self.body.get_submodule("blocks")[:_FROZEN_BLOCKS].requires_grad_(False)
        self.is_moth = nn.Linear(FEATURES, 1)
        self.whiten = nn.Linear(FEATURES, TUTOR_EMBEDDING)

    def features(self, crops: Tensor) -> Tensor:
        sized = nn.functional.interpolate(crops, _SIDE_PX, mode="nearest-exact")
        with torch.autocast(crops.device.type, torch.bfloat16):
            tokens = self.body.forward_features(self.normalise(sized)).float()
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    def forward(self, crops: Tensor) -> Tensor:
        """A row for each crop: the logit of its being a moth, then its embedding."""
        features = self.features(crops)
        return torch.cat([self.is_moth(features), self.whiten(features)], 1)
