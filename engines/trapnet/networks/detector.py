"""The detector that a recipe describes."""

import torch
from torch import Tensor, nn

from trapnet.networks.backbones import Weights, build_backbone
from trapnet.networks.blocks import Normalise
from trapnet.networks.head import Head, Predictions
from trapnet.networks.neck import Neck, NoNeck
from trapnet.recipe import Network

_PROBE_PX = 64


class Detector(nn.Module):
    def __init__(
        self,
        network: Network,
        classes: int,
        anchors: Tensor | None = None,
        weights: Weights = False,
    ) -> None:
        super().__init__()
        self.normalise = Normalise()
        self.backbone = build_backbone(network, weights)
        with torch.no_grad():
            probes = self.backbone.eval()(torch.zeros(1, 3, _PROBE_PX, _PROBE_PX))
        channels = [probe.shape[1] for probe in probes]
        self.neck = (NoNeck if network.neck == "none" else Neck)(channels, network)
        strides = [_PROBE_PX // probe.shape[2] for probe in probes][-len(self.neck.widths) :]
        self.head = Head(network, self.neck.widths, strides, classes, anchors)
        self.train()

    def predict(self, pixels: Tensor) -> Predictions:
        predictions: Predictions = self.head(self.neck(self.backbone(self.normalise(pixels))))
        return predictions

    def forward(self, pixels: Tensor) -> Tensor:
        """From RGB in 0 to 255, channels first, to rows of a box and a score for each class."""
        found = self.predict(pixels)
        scores = found.object_logits.sigmoid()[..., None]
        if self.head.values > 6:
            scores = scores * found.class_logits.sigmoid()
        return torch.cat([found.boxes, scores], 2)

    def freeze(self, part: str) -> None:
        """Start training with `backbone`, `stem` or `nothing` held still."""
        self.train().requires_grad_(True)
        if part != "nothing":
            still = self.backbone if part == "backbone" else self.backbone.stem
            still.eval().requires_grad_(False)
