"""The identifier's network: from a crop to an embedding, and to whether it is a moth at all."""

import torch
from torch import Tensor, nn

from trapnet.networks.backbones import timm_model
from trapnet.networks.blocks import Normalise

FEATURES = 960
EMBEDDING = 128


class Embedder(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        model = timm_model("mobilenetv3", pretrained, drop_path_rate=0.1)
        self.stem = nn.Sequential(Normalise(), model.conv_stem, model.bn1, *model.blocks[:2])
        self.body = nn.Sequential(*model.blocks[2:], nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.is_moth = nn.Linear(FEATURES, 1)
        self.whiten = nn.Linear(FEATURES, EMBEDDING)

    def features(self, crops: Tensor) -> Tensor:
        features: Tensor = self.body(self.stem(crops))
        return features

    def forward(self, crops: Tensor) -> Tensor:
        """A row for each crop: the logit of its being a moth, then its embedding."""
        features = self.features(crops)
        return torch.cat([self.is_moth(features), self.whiten(features)], 1)
