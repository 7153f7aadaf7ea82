"""Heads: from features to a box, an objectness and class logits for every row."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from trapnet.networks.blocks import Branches, RepConv, conv, silu_conv
from trapnet.recipe import Network

PRIOR_LOGIT = -4.6  # one row in a hundred holds a moth


class Predictions(NamedTuple):
    """One row for each anchor of each cell. `priors` holds its x, y, width, height and stride."""

    boxes: Tensor
    object_logits: Tensor
    class_logits: Tensor
    priors: Tensor


def _predictor(inputs: int, anchors: int, classes: int, boxes: bool = True) -> nn.Module:
    """It starts by doubting every row, and by giving each class the same chance."""
    bias = [0, 0, 0, 0, PRIOR_LOGIT] * boxes + [-math.log(max(1, classes - 1))] * classes
    layer = nn.Conv2d(inputs, anchors * len(bias), 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(torch.tensor(bias * anchors))
    return layer


def _level(network: Network, width: int, classes: int) -> nn.Module:
    if network.head == "decoupled":
        hidden = network.channels(network.widths[0])

        def branch(predictor: nn.Module) -> nn.Module:
            return nn.Sequential(
                silu_conv(hidden, hidden, 3), silu_conv(hidden, hidden, 3), predictor
            )

        boxes, names = _predictor(hidden, 1, 0), _predictor(hidden, 1, classes, boxes=False)
        return nn.Sequential(silu_conv(width, hidden), Branches(branch(boxes), branch(names)))
    if network.head == "yolov2":
        hidden = network.channels(width) if network.whole_backbone else width
        layers = [conv(width, hidden, 3), conv(hidden, hidden, 3)]
    else:
        hidden = 2 * width
        unit = {"yolov3": conv, "rep": RepConv}[network.head]
        layers = [unit(width, hidden, 3)]  # type: ignore[operator]
    return nn.Sequential(*layers, _predictor(hidden, network.anchors_per_cell, classes))


class Head(nn.Module):
    anchors: Tensor

    def __init__(
        self,
        network: Network,
        widths: Sequence[int],
        strides: Sequence[int],
        classes: int,
        anchors: Tensor | None,
    ) -> None:
        super().__init__()
        self.strides, self.values = strides, 5 + classes
        self.anchor_free = network.head == "decoupled"
        shape = (len(strides), network.anchors_per_cell, 2)
        if anchors is None or self.anchor_free:
            anchors = 4.0 * torch.tensor(strides).view(-1, 1, 1).expand(shape)
        self.register_buffer("anchors", anchors.reshape(shape).float().clone())
        self.levels = nn.ModuleList(_level(network, width, classes) for width in widths)

    def forward(self, features: list[Tensor]) -> Predictions:
        rows, priors = [], []
        for level, (layers, feature) in enumerate(zip(self.levels, features, strict=True)):
            rows.append(layers(feature).permute(0, 2, 3, 1).reshape(len(feature), -1, self.values))
            priors.append(self._priors(level, int(feature.shape[2]), int(feature.shape[3])))
        raw, prior = torch.cat(rows, 1).float(), torch.cat(priors)
        if self.anchor_free:
            shift, stretch = raw[..., :2], raw[..., 2:4].clamp(max=4).exp()
        else:
            # A centre may lie a cell away, so that a moth on a cell's border is easy to reach.
            squashed = 2 * raw[..., :4].sigmoid()
            shift, stretch = squashed[..., :2] - 1, squashed[..., 2:] * squashed[..., 2:]
        centre, half = prior[:, :2] + shift * prior[:, 4:], stretch * (prior[:, 2:4] / 2)
        boxes = torch.cat([centre - half, centre + half], 2)
        return Predictions(boxes, raw[..., 4], raw[..., 5:], prior)

    def _priors(self, level: int, rows: int, columns: int) -> Tensor:
        stride, shapes = self.strides[level], self.anchors[level]
        ys, xs, ks = torch.meshgrid(
            *(torch.arange(n, device=shapes.device) for n in (rows, columns, int(shapes.shape[0]))),
            indexing="ij",
        )
        cells = (torch.stack([xs, ys], 3).reshape(-1, 2) + 0.5) * stride
        return torch.cat([cells, shapes[ks.flatten()], cells[:, :1] * 0 + stride], 1)
