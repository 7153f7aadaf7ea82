"""Trains the identifier's network to see species as the tutor does."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from timm.optim import create_optimizer_v2
from timm.utils import ModelEmaV3
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from trapnet.data.portraits import Portraits
from trapnet.networks.embedder import COLOUR, EMBEDDING, SHAPE, Embedder
from trapnet.networks.species_loss import SpeciesLoss
from trapnet.networks.tutor import TUTOR_EMBEDDING
from trapnet.runs import load_checkpoint, save_checkpoint
from trapnet.training import DEVICE, as_batch, progress_bar, rate_share
from trapnet.tutoring import Marked, gate_loss
from trapnet.whitening import features_by_species, whitening

CHECKPOINT = "embedder.pt"
_SHRINKAGE, _TEXTURE_WEIGHT, _COLOUR_WEIGHT = 8, 1.6, 1.2
_BATCH = 64
_LEARNING_RATE = 1.2e-3


class _Pupil(nn.Module):
    """The embedder under two heads that are thrown away afterwards."""

    def __init__(self, classes: int, pretrained: bool) -> None:
        super().__init__()
        self.embedder = Embedder(pretrained)
        self.naming = SpeciesLoss(SHAPE, classes)
        self.imitate = nn.Linear(SHAPE, TUTOR_EMBEDDING)

    def forward(self, crops: Tensor, classes: Tensor, moths: Tensor, wanted: Tensor) -> Tensor:
        features = self.embedder.features(crops)[:, :SHAPE]
        unlike = 1 - cosine_similarity(self.imitate(features), wanted).mean()
        gate = gate_loss(self.embedder.is_moth(features), moths)
        loss: Tensor = 10 * unlike + gate + 0.15 * self.naming(features, classes)
        return loss


def train_embedder(
    marked: Marked, run: Path, epochs: int, pretrained: bool = True
) -> Iterator[float]:
    """Yields each epoch's mean loss. A run that was cut short goes on from its checkpoint."""
    torch.manual_seed(0)
    pupil = _Pupil(int(marked.classes.max()) + 1, pretrained)
    pupil.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if pretrained:
        pupil.embedder.stem.eval().requires_grad_(False)
    averaged = ModelEmaV3(pupil.embedder, decay=0.995, use_warmup=True, warmup_power=0.8)
    optimiser = create_optimizer_v2(pupil, "adamw", weight_decay=0.05, fused=True)
    done, batches = 0, len(marked.crops) // _BATCH
    if (run / CHECKPOINT).exists():
        saved = load_checkpoint(run / CHECKPOINT)
        pupil.load_state_dict(saved["weights"])
        averaged.module.load_state_dict(saved["averaged"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["epochs"]
    with progress_bar() as bar:
        task = bar.add_task("identifier", total=epochs * batches, completed=done * batches, note="")
        for epoch in range(done, epochs):
            rng, total = np.random.default_rng(epoch), 0.0
            order = rng.permutation(batches * _BATCH).reshape(batches, _BATCH)
            for step, chosen in enumerate(order, epoch * batches):
                for group in optimiser.param_groups:
                    group["lr"] = _LEARNING_RATE * rate_share(step / (epochs * batches))
                crops = as_batch([_turned(crop, rng) for crop in marked.crops[chosen]])
                loss = pupil(crops, *(truth[chosen].to(DEVICE) for truth in marked[1:]))
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                averaged.update(pupil.embedder, step + 1)
                total += loss.item()
                bar.update(task, advance=1, note=f"loss {loss.item():.3f}")
            state = {
                "weights": pupil.state_dict(),
                "averaged": averaged.module.state_dict(),
                "optimiser": optimiser.state_dict(),
                "epochs": epoch + 1,
            }
            save_checkpoint(state, run / CHECKPOINT)
            yield total / batches


def _turned(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.rot90(crop[:: rng.choice([-1, 1])], int(rng.integers(4)))


def load_embedder(run: Path) -> Embedder:
    embedder = Embedder()
    embedder.load_state_dict(load_checkpoint(run / CHECKPOINT)["averaged"])
    return embedder.to(DEVICE).eval()


@torch.no_grad()
def fit_whitening(embedder: Embedder, portraits: Portraits) -> None:
    """Shape and texture are whitened together, and colour passes through."""
    groups = [
        group
        for view in (portraits.of, portraits.as_taken)
        for group in features_by_species(embedder.features, portraits, view)
    ]
    everything = torch.cat(groups)
    parts = torch.split(everything[:, :-COLOUR], SHAPE, 1)
    scale = torch.cat([part.var(0).sum().rsqrt().expand(part.shape[1]) for part in parts])
    scale[SHAPE:] *= _TEXTURE_WEIGHT
    scaled = [group[:, :-COLOUR] * scale for group in groups]
    learned = whitening(scaled, EMBEDDING - COLOUR, _SHRINKAGE) * scale
    weight = torch.block_diag(learned, _COLOUR_WEIGHT * torch.eye(COLOUR).to(learned))  # type: ignore[no-untyped-call]
    embedder.whiten.weight.copy_(weight)
    embedder.whiten.bias.copy_(-weight @ everything.mean(0))
