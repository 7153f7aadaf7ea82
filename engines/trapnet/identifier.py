"""Fits the identifier's last layers, and its examples, to a frozen DINOv2's view of crops."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from trapd.species import NOT_A_MOTH, TARGETS, UNIDENTIFIED
from trapd.vision.embedder import VIEWS, in_batches, views_of
from trapd.vision.examples import Examples
from trapd.vision.photo import read_photo
from trapd.vision.runtimes import Network
from trapnet.data.crops import Crops
from trapnet.networks.dinov2 import WIDTH
from trapnet.networks.identifier import BATCH, CROP_PX, FEATURES, Identifier
from trapnet.training import rate_share

_EPOCHS, _BATCH, _LEARNING_RATE, _SMOOTHING = 12, 128, 1e-3, 0.04
# For each part of the features. Dead moths lie in any pose, so colour and texture name them best.
_PART_WEIGHTS = (0.7, 0.7, 1, 1, 1, 0.7)
_SHRINKAGE, _BETWEEN_SPECIES = 1.5, 2
_POSES = 10
_WHITE, _RIM_PX = 235, 60
NO_EXAMPLES = Examples(np.zeros((0, VIEWS, FEATURES), "f4"), np.zeros(0), np.array([], str))


def _features(network: Network, crops: Sequence[np.ndarray], labels: Sequence[str]) -> Examples:
    views = in_batches(network, crops, BATCH).reshape(len(labels), -1, FEATURES)
    return Examples(views, np.full(len(labels), np.nan), np.array(labels))


def moths_and_others(crops: Crops, network: Network, count: int) -> Examples:
    rng = np.random.default_rng(0)
    pictures, is_moth = zip(*(crops.draw(rng) for _ in range(count)), strict=True)
    return _features(network, pictures, [UNIDENTIFIED if m else NOT_A_MOTH for m in is_moth])


def close_ups_twice(crops: Crops, network: Network) -> Examples:
    """Each as it was taken, and with another pose, ground and camera."""
    rng, views = np.random.default_rng(0), (crops.as_taken, crops.of)
    pictures = [view(specimen, rng) for specimen in crops.resting for view in views]
    return _features(network, pictures, [specimen.label for specimen in crops.resting])


def close_ups_on_trays(crops: Crops, network: Network) -> Examples:
    """Each in many poses, on dirt and among neighbours, but in its own colours."""
    rng = np.random.default_rng(0)
    cut = [(specimen.sprite, specimen.label) for specimen in crops.resting if specimen.sprite]
    pictures = [crops.on_a_tray(sprite, rng) for sprite, _ in cut for _ in range(_POSES)]
    return _features(network, pictures, [label for _, label in cut]) if cut else NO_EXAMPLES


def moths_on_white(paths: Sequence[Path], network: Network) -> Examples:
    """Photos of one moth each, cut out on white, in a folder for each species."""
    boxed = []
    for path in paths:
        rim = [(_RIM_PX, _RIM_PX), (_RIM_PX, _RIM_PX), (0, 0)]
        pixels = np.pad(read_photo(path).pixels, rim, constant_values=255)
        moth = cv2.medianBlur((pixels.min(2) < _WHITE).astype(np.uint8), 3)
        x, y, width, height = cv2.boundingRect(moth)
        boxed.append((pixels, np.array([x, y, x + width, y + height], float)))
    labels = np.array([path.parent.name for path in paths])
    return Examples(feature_views(network, boxed), np.full(len(paths), np.nan), labels)


def feature_views(network: Network, boxed: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """As `Embedder.views`, from before the embedding."""
    crops = [view for one in boxed for view in views_of(*one, CROP_PX)]
    return in_batches(network, crops, BATCH).reshape(len(boxed), VIEWS, FEATURES)


def fit_is_moth(identifier: Identifier, crops: Examples) -> None:
    wanted = torch.from_numpy(crops.labels != NOT_A_MOTH) * (1 - _SMOOTHING) + _SMOOTHING / 2
    torch.manual_seed(0)
    features = identifier.train().standardised(torch.from_numpy(crops.views[:, 0]))
    layers, steps = identifier.is_moth, max(1, _EPOCHS * len(crops) // _BATCH)
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.05, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * rate_share(step / steps)
        chosen = torch.randint(len(crops), (_BATCH,))
        loss = binary_cross_entropy_with_logits(layers(features[chosen])[:, 0], wanted[chosen])
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
    identifier.eval()


def _all_views(examples: Examples) -> torch.Tensor:
    return torch.from_numpy(examples.views.reshape(-1, FEATURES))


@torch.no_grad()
def fit_embedding(identifier: Identifier, crops: Examples, named: Sequence[Examples]) -> None:
    """Plays down what varies within a species: pose, tray and camera. Keeps what parts species.

    The target species take no part, so that the few specimens of them can test the result.
    """
    moths = torch.from_numpy(crops.views[crops.labels != NOT_A_MOTH, 0])
    scale = torch.tensor(_PART_WEIGHTS).repeat_interleave(WIDTH) / (moths.std(0) + 1e-4)
    groups = [
        scale * torch.cat([_all_views(part[part.labels == key]) for part in named])
        for key in sorted({key for part in named for key in part.labels} - {*TARGETS, UNIDENTIFIED})
    ]
    mean, whiten = moths.mean(0), torch.diag(scale)
    if groups:
        within = torch.cat([group - group.mean(0) for group in groups])
        spread, axes = torch.linalg.eigh(within.T @ within / len(within))
        whiten = whiten @ axes * (1 + spread.clamp(0) / spread.mean() / _SHRINKAGE).rsqrt()
    everything = torch.cat([torch.from_numpy(part.views[:, 0]) for part in (crops, *named)])
    spread_out = (everything - mean) @ whiten
    covariance = spread_out.T @ spread_out / len(spread_out)
    if groups:
        species = (torch.stack([group.mean(0) for group in groups]) / scale - mean) @ whiten
        covariance += _BETWEEN_SPECIES * species.T @ species / len(species)
    matrix = whiten @ torch.linalg.eigh(covariance)[1][:, -identifier.embed.out_features :]
    matrix /= ((moths - mean) @ matrix).norm(dim=1).mean()
    identifier.embed.weight.copy_(matrix.T)
    identifier.embed.bias.copy_(-mean @ matrix)


@torch.no_grad()
def shipped_examples(identifier: Identifier, parts: Sequence[Examples]) -> Examples:
    """What names are fitted to: the targets, and all other moths as `unidentified`."""
    joined = Examples.joined(
        [
            replace(part, views=part.views[:, np.arange(VIEWS) % part.views.shape[1]])
            for part in parts
        ]
    )
    views = torch.nn.functional.normalize(identifier.embed(torch.from_numpy(joined.views)), dim=2)
    labels = np.where(np.isin(joined.labels, TARGETS), joined.labels, UNIDENTIFIED)
    return Examples(views.numpy(), joined.lengths_mm, labels)
