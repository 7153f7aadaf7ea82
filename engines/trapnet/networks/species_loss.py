"""The cosine classifier that an embedding is trained under, and that is then thrown away."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from trapnet.data.portraits import NO_CLASS


class SpeciesLoss(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Linear(features, 256), nn.BatchNorm1d(256))
        self.centres = nn.Parameter(torch.randn(classes, 256) * 0.02)

    def forward(self, features: Tensor, classes: Tensor) -> Tensor:
        cosines = normalize(self.project(features)) @ normalize(self.centres).T
        return cross_entropy(16 * cosines, classes, ignore_index=NO_CLASS, label_smoothing=0.1)
