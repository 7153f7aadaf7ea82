"""Fine-tunes the tutor, and has it mark the crops that the identifier will learn from."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from trapnet.data.portraits import NO_CLASS, Portraits
from trapnet.networks.species_loss import SpeciesLoss
from trapnet.networks.tutor import FEATURES, TUTOR_EMBEDDING, Tutor
from trapnet.training import DEVICE, as_batch, progress_bar, rate_share
from trapnet.whitening import features_by_species, whitening

_BATCH = 32
_BODY_RATE, _HEAD_RATE, _WARM_STEPS = 4e-5, 2e-3, 40
_UNSURE, _BLENDED = 0.08, 0.2


class Marked(NamedTuple):
    """Crops, each with its class, its chance of being a moth, and the tutor's embedding."""

    crops: np.ndarray
    classes: Tensor
    moths: Tensor
    embeddings: Tensor


def train_tutor(portraits: Portraits, steps: int, pretrained: bool = True) -> Tutor:
    torch.manual_seed(0)
    tutor = Tutor(pretrained).to(DEVICE)
    naming = SpeciesLoss(FEATURES, len(portraits.classes)).to(DEVICE)
    groups = tutor.body.parameters(), [*naming.parameters(), *tutor.is_moth.parameters()]
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], weight_decay=0.05)
    rng, (body, heads) = np.random.default_rng(0), optimiser.param_groups
    with progress_bar() as bar:
        task = bar.add_task("tutor", total=steps, note="")
        for step in range(steps):
            crops, *truth = zip(*(portraits.draw(rng) for _ in range(_BATCH)), strict=True)
            classes, moths = (torch.tensor(values, device=DEVICE) for values in truth)
            heads["lr"] = _HEAD_RATE * rate_share(step / steps)
            body["lr"] = _BODY_RATE * rate_share(step / steps) * min(1, step / _WARM_STEPS)
            features = tutor.features(as_batch(list(crops)))
            loss = naming(features, classes) + gate_loss(tutor.is_moth(features), moths)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(tutor.parameters(), 3)
            optimiser.step()
            bar.update(task, advance=1, note=f"loss {loss.item():.3f}")
    by_species = features_by_species(tutor.eval().features, portraits, portraits.of)
    with torch.no_grad():
        tutor.whiten.weight.copy_(matrix := whitening(by_species, TUTOR_EMBEDDING, 10))
        tutor.whiten.bias.copy_(-matrix @ torch.cat(by_species).mean(0))
    return tutor


def gate_loss(logits: Tensor, moths: Tensor) -> Tensor:
    return 2 * binary_cross_entropy_with_logits(logits[:, 0], 0.01 + 0.98 * moths)


@torch.no_grad()
def mark(tutor: Tutor, portraits: Portraits, count: int) -> Marked:
    """Where no label says whether a crop is a moth, the tutor does."""
    rng = np.random.default_rng(1)
    crops = np.empty((count, portraits.side, portraits.side, 3), np.uint8)
    classes, known, rows = torch.empty(count, dtype=torch.long), torch.empty(count), []
    with progress_bar() as bar:
        task = bar.add_task("marking", total=count, note="")
        for first in range(0, count, _BATCH):
            for n in range(first, min(first + _BATCH, count)):
                crops[n], classes[n], known[n] = _exercise(portraits, rng)
            rows.append(tutor(as_batch(list(crops[first : first + _BATCH]))).cpu())
            bar.advance(task, _BATCH)
    marks = torch.cat(rows)
    moths = torch.where(known.isnan(), marks[:, 0].sigmoid(), known)
    return Marked(crops, classes, moths, normalize(marks[:, 1:]))


def _exercise(portraits: Portraits, rng: np.random.Generator) -> tuple[np.ndarray, int, float]:
    """A blend of two moths stands for the many species that the data lacks."""
    kind = rng.random()
    if kind < _UNSURE and portraits.unsure:
        unsure = portraits.unsure[rng.integers(len(portraits.unsure))]
        return portraits.of(unsure, rng), NO_CLASS, np.nan
    crop, index, is_moth = portraits.draw(rng)
    if kind > 1 - _BLENDED and is_moth:
        (other, _, both), share = portraits.draw(rng), rng.uniform(0.5, 0.8)
        return cv2.addWeighted(crop, share, other, 1 - share, 0), NO_CLASS, 1 if both else np.nan
    return crop, index, is_moth
