"""A neck down to stride 4, and a dense head that marks the centre of each moth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from trapnet.networks.attention import LocalSqueezeExcite
from trapnet.networks.blocks import relu_conv
from trapnet.recipe import Network

STRIDE = 4
_USUAL_PX = 48
_PRIOR_LOGIT = -3.0
_PEAK_POWER = 6


class Centres(NamedTuple):
    """One row for each of the `cells`. `neighbours` is as `trapd.vision.heaps.neighbours`."""

    boxes: Tensor
    logits: Tensor
    neighbours: Tensor
    cells: Tensor


class CentreHead(nn.Module):
    """It takes features at strides 4, 8 and 16."""

    def __init__(self, channels: Sequence[int], network: Network) -> None:
        super().__init__()
        fine, middle, coarse = map(network.channels, network.widths)

        def entry(inputs: int, width: int, stride: int) -> nn.Module:
            if network.attention == "none":
                return relu_conv(inputs, width)
            return nn.Sequential(relu_conv(inputs, width), LocalSqueezeExcite(width, stride))

        self.entries = nn.ModuleList(map(entry, channels, (fine, middle, coarse), (4, 8, 16)))
        # A wider view, which tells a hawk moth or a leaf from a heap.
        self.far = nn.Sequential(relu_conv(coarse, coarse, 3, 2), relu_conv(coarse, coarse, 3))
        self.to_middle = relu_conv(coarse, middle, 3)
        self.to_fine = nn.Sequential(relu_conv(middle, middle, 3), relu_conv(middle, fine))
        self.fine = relu_conv(fine, fine, 3)
        self.out = nn.Conv2d(fine, 6, 1)
        nn.init.normal_(self.out.weight, std=0.05)
        self.out.bias = nn.Parameter(torch.tensor([0, 0, 0, 0, _PRIOR_LOGIT, 0]))

    def forward(self, features: Sequence[Tensor]) -> Centres:
        fine, middle, coarse = (entry(f) for entry, f in zip(self.entries, features, strict=True))
        coarse = coarse + interpolate(self.far(coarse), scale_factor=2)
        middle = middle + interpolate(self.to_middle(coarse), scale_factor=2)
        fine = fine + interpolate(self.to_fine(middle), scale_factor=2, mode="bilinear")
        raw = self.out(self.fine(fine)).float()
        rows, columns = int(raw.shape[2]), int(raw.shape[3])
        raw = raw.flatten(2)
        grid = (np.mgrid[:rows, :columns][::-1].reshape(2, -1) + 0.5) * STRIDE
        cells = torch.from_numpy(grid.astype(np.float32)).to(raw.device)
        half = raw[:, 2:4].clamp(max=3).exp() * (_USUAL_PX / 2)
        centre = cells + raw[:, :2] * half
        boxes = torch.cat([centre - half, centre + half], 1).transpose(1, 2)
        return Centres(boxes, raw[:, 4], raw[:, 5], cells.T)


def peaks(scores: Tensor, rows: int) -> Tensor:
    """Lowers each score that has a higher neighbour. It is smooth, so rounding cannot flip it."""
    grid = scores.reshape(int(scores.shape[0]), 1, rows, -1)
    share = grid / (max_pool2d(grid, 3, 1, 1) + 1e-3)
    return (grid * share**_PEAK_POWER).flatten(1)
