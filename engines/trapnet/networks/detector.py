"""The detector that a recipe describes."""

import torch
from torch import Tensor, nn

from trapnet.networks.backbones import Weights, build_backbone
from trapnet.networks.blocks import Normalise
from trapnet.networks.centres import STRIDE, CentreHead, Centres, peaks
from trapnet.networks.dinov2 import WIDTH
from trapnet.networks.head import Head, Predictions
from trapnet.networks.neck import Neck, NoNeck
from trapnet.recipe import Network

_PROBE_PX = 64


class Detector(nn.Module):
    """From RGB in 0 to 255, channels first, to rows of a box and a score for each class."""

    def __init__(self, network: Network, weights: Weights) -> None:
        super().__init__()
        self.normalise = Normalise()
        self.backbone = build_backbone(network, weights)

    def probe(self) -> list[Tensor]:
        """The backbone's outputs for a small picture, which show their widths and strides."""
        with torch.no_grad():
            outputs: list[Tensor] = self.backbone.eval()(torch.zeros(1, 3, _PROBE_PX, _PROBE_PX))
        self.train()
        return outputs

    def freeze(self, part: str) -> None:
        """Start training with `backbone`, `stem` or `nothing` held still."""
        self.train().requires_grad_(True)
        if part != "nothing":
            still = self.backbone if part == "backbone" else self.backbone.stem
            still.eval().requires_grad_(False)


class YoloDetector(Detector):
    def __init__(
        self, network: Network, classes: int, anchors: Tensor | None, weights: Weights
    ) -> None:
        super().__init__(network, weights)
        probes = self.probe()
        channels = [probe.shape[1] for probe in probes]
        self.neck = (NoNeck if network.neck == "none" else Neck)(channels, network)
        strides = [_PROBE_PX // probe.shape[2] for probe in probes][-len(self.neck.widths) :]
        self.head = Head(network, self.neck.widths, strides, classes, anchors)

    def predict(self, pixels: Tensor) -> Predictions:
        predictions: Predictions = self.head(self.neck(self.backbone(self.normalise(pixels))))
        return predictions

    def forward(self, pixels: Tensor) -> Tensor:
        found = self.predict(pixels)
        scores = found.object_logits.sigmoid()[..., None]
        if self.head.values > 6:
            scores = scores * found.class_logits.sigmoid()
        return torch.cat([found.boxes, scores], 2)


class CentreDetector(Detector):
    """Its rows end with how many neighbours the moth has."""

    def __init__(self, network: Network, weights: Weights) -> None:
        super().__init__(network, weights)
        channels = [probe.shape[1] for probe in self.probe()]
        self.head = CentreHead(channels, network)
        self.for_teacher = nn.Conv2d(channels[-1], WIDTH, 1)  # not exported

    def features(self, pixels: Tensor) -> list[Tensor]:
        features: list[Tensor] = self.backbone(self.normalise(pixels))
        return features

    def predict(self, pixels: Tensor) -> Centres:
        centres: Centres = self.head(self.features(pixels))
        return centres

    def forward(self, pixels: Tensor) -> Tensor:
        found = self.predict(pixels)
        scores = peaks(found.logits.sigmoid(), int(pixels.shape[2]) // STRIDE)
        return torch.cat([found.boxes, scores[..., None], found.neighbours[..., None]], 2)


def build_detector(
    network: Network, classes: int, anchors: Tensor | None = None, weights: Weights = False
) -> Detector:
    if network.head == "centres":
        return CentreDetector(network, weights)
    return YoloDetector(network, classes, anchors, weights)
