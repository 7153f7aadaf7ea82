"""The identifier's network: from a crop to an embedding, and to whether it is a moth at all."""

import torch
from torch import Tensor, nn

from trapnet.networks.backbones import timm_model
from trapnet.networks.blocks import Normalise

CROP_PX = 128
SHAPE, TEXTURE, COLOUR = 960, 112, 3
EMBEDDING = 224


class Embedder(nn.Module):
    """The last layer knows shape, but dead moths lie in any pose. So the embedding also has the
    texture of a middle layer and the plain colour, both taken from the centre of the crop."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        model = timm_model("mobilenetv3", pretrained, drop_path_rate=0.1)
        self.stem = nn.Sequential(Normalise(), model.conv_stem, model.bn1, *model.blocks[:2])
        self.body = nn.Sequential(*model.blocks[2:])
        self.is_moth = nn.Linear(SHAPE, 1)
        self.whiten = nn.Linear(SHAPE + TEXTURE + COLOUR, EMBEDDING)

    def features(self, crops: Tensor) -> Tensor:
        middle = self.stem(crops)
        for n, stage in enumerate(self.body):
            middle = stage(middle)
            if n == 2:
                texture = middle[:, :, 1:-1, 1:-1].mean((2, 3))
        rim = int(crops.shape[2]) * 3 // 10
        logs = (crops[:, :, rim:-rim, rim:-rim] + 4).log().mean((2, 3))
        colour = [logs[:, :1] - logs[:, 1:2], logs[:, 2:] - logs[:, 1:2], logs[:, 1:2] / 5]
        return torch.cat([middle.mean((2, 3)), texture, *colour], 1)

    def forward(self, crops: Tensor) -> Tensor:
        """A row for each crop: the logit of its being a moth, then its embedding."""
        features = self.features(crops)
        return torch.cat([self.is_moth(features[:, :SHAPE]), self.whiten(features)], 1)
