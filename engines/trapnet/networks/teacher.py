"""DINOv2 as a teacher: a backbone that can tell what DINOv2 sees carries over to new traps."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, interpolate

from trapnet.networks.dinov2 import PATCH, Dinov2

_BLOCK, _STRIDE, _WEIGHT = 8, 16, 3


class Teacher(nn.Module):
    """For square pictures of one side. It sees them smaller, so that a patch is one cell."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side // _STRIDE * PATCH
        self.dinov2 = Dinov2(self.side, (_BLOCK,), True).eval()

    def forward(self, pixels: Tensor, guess: Tensor) -> Tensor:
        """The loss of the detector's `guess` at the patches of the same pictures."""
        with torch.no_grad():
            small = interpolate(pixels, self.side, mode="bilinear", antialias=True)
            patches = self.dinov2(small)[:, 1:].float()
            patches -= patches.mean((0, 1))
        alike = cosine_similarity(guess.float().flatten(2).transpose(1, 2), patches, dim=2)
        return _WEIGHT * (1 - alike).mean()
