"""The identifier's network: from a crop to whether it is a moth at all, and to an embedding."""

import torch
from torch import Tensor, nn

from trapnet.networks.backbones import Weights
from trapnet.networks.dinov2 import PATCH, WIDTH, Dinov2

_ACROSS = 7  # patches
CROP_PX, BATCH = _ACROSS * PATCH, 8
_BLOCKS = (3, 6, 8, 10)
FEATURES, EMBEDDING = WIDTH * (2 + len(_BLOCKS)), 256
_HIDDEN = 128


class CropFeatures(nn.Module):
    """The whole crop's token from the last two of `_BLOCKS`, then the patches from each of them.

    Patches are weighted to the centre, where no neighbour lies.
    """

    weights: Tensor

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.dinov2 = Dinov2(CROP_PX, _BLOCKS, weights)
        bell = torch.exp(-(((torch.arange(_ACROSS) - (_ACROSS - 1) / 2) / (_ACROSS / 4)) ** 2) / 2)
        grid = (bell[:, None] * bell).flatten()
        self.register_buffer("weights", (grid / grid.sum())[None, :, None])

    def forward(self, crops: Tensor) -> Tensor:
        tokens = self.dinov2(crops)
        return torch.cat([tokens[:, 0, -2 * WIDTH :], (tokens[:, 1:] * self.weights).sum(1)], 1)


class Identifier(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.features = CropFeatures(weights)
        self.norm = nn.BatchNorm1d(4 * WIDTH, affine=False, momentum=None)
        self.is_moth = nn.Sequential(
            nn.Dropout(0.3), nn.Linear(4 * WIDTH, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1)
        )
        self.embed = nn.Linear(FEATURES, EMBEDDING)

    def standardised(self, features: Tensor) -> Tensor:
        """The late blocks alone: with the early ones, a blurred moth is taken for by-catch."""
        late: Tensor = self.norm(
            torch.cat([features[:, : 2 * WIDTH], features[:, -2 * WIDTH :]], 1)
        )
        return late

    def forward(self, crops: Tensor) -> Tensor:
        """A row for each crop: the logit of its being a moth, then its embedding."""
        features = self.features(crops)
        return torch.cat([self.is_moth(self.standardised(features)), self.embed(features)], 1)
