"""Trains the identifier's network on species that are not the targets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from timm.optim import create_optimizer_v2
from timm.utils import ModelEmaV3
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from trapnet.data.portraits import NO_CLASS, Portraits
from trapnet.networks.embedder import COLOUR, EMBEDDING, SHAPE, Embedder
from trapnet.runs import load_checkpoint, save_checkpoint
from trapnet.training import DEVICE, as_batch, progress_bar, rate_share

CHECKPOINT = "embedder.pt"
_SHRINKAGE, _COLOUR_WEIGHT = 30, 1.3
_BATCH = 64
_LEARNING_RATE = 7e-4


class _Pupil(nn.Module):
    """The embedder under a cosine classifier, which is thrown away afterwards."""

    def __init__(self, classes: int, pretrained: bool) -> None:
        super().__init__()
        self.embedder = Embedder(pretrained)
        self.project = nn.Sequential(nn.Dropout(0.2), nn.Linear(SHAPE, 256), nn.BatchNorm1d(256))
        self.centres = nn.Parameter(torch.randn(classes, 256) * 0.02)

    def forward(self, crops: Tensor, classes: Tensor, moths: Tensor) -> Tensor:
        features = self.embedder.features(crops)[:, :SHAPE]
        cosines = normalize(self.project(features)) @ normalize(self.centres).T
        naming = cross_entropy(16 * cosines, classes, ignore_index=NO_CLASS, label_smoothing=0.1)
        logits = self.embedder.is_moth(features)[:, 0]
        return naming + 3 * binary_cross_entropy_with_logits(logits, 0.01 + 0.98 * moths)


def train_embedder(
    portraits: Portraits, run: Path, epochs: int, batches: int = 50, pretrained: bool = True
) -> Iterator[float]:
    """Yields each epoch's mean loss. A run that was cut short goes on from its checkpoint."""
    torch.manual_seed(0)
    pupil = _Pupil(len(portraits.classes), pretrained)
    pupil.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if pretrained:
        pupil.embedder.stem.eval().requires_grad_(False)
    averaged = ModelEmaV3(pupil.embedder, decay=0.995, use_warmup=True, warmup_power=0.8)
    optimiser = create_optimizer_v2(pupil, "adamw", weight_decay=0.05, fused=True)
    done = 0
    if (run / CHECKPOINT).exists():
        saved = load_checkpoint(run / CHECKPOINT)
        if saved["epochs"] >= epochs:
            return
        pupil.load_state_dict(saved["weights"])
        averaged.module.load_state_dict(saved["averaged"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["epochs"]
    with progress_bar() as bar:
        task = bar.add_task("identifier", total=epochs * batches, completed=done * batches, note="")
        for epoch in range(done, epochs):
            rng, total = np.random.default_rng(epoch), 0.0
            for step in range(epoch * batches, (epoch + 1) * batches):
                crops, *truth = zip(*(portraits.draw(rng) for _ in range(_BATCH)), strict=True)
                for group in optimiser.param_groups:
                    group["lr"] = _LEARNING_RATE * rate_share(step / (epochs * batches))
                loss = pupil(as_batch(list(crops)), *(torch.tensor(t).to(DEVICE) for t in truth))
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


def load_embedder(run: Path) -> Embedder:
    embedder = Embedder()
    embedder.load_state_dict(load_checkpoint(run / CHECKPOINT)["averaged"])
    return embedder.eval()


@torch.no_grad()
def fit_whitening(embedder: Embedder, portraits: Portraits) -> None:
    """Set the last layer to play down what varies within a species: pose, tray and camera."""
    rng = np.random.default_rng(0)
    groups = []
    for specimens in portraits.classes:
        if len(specimens) > 1 or rng.random() < 0.4:
            crops = [
                portraits.of(s, rng) for s in (specimens * 3)[: max(3, min(len(specimens), 14))]
            ]
            groups.append(embedder.features(as_batch(crops).cpu()).double())
    everything = torch.cat(groups)
    learned = everything[:, :-COLOUR]
    # Shape and texture weigh the same.
    scale = torch.cat(
        [p.var(0).sum().rsqrt().expand(p.shape[1]) for p in torch.split(learned, SHAPE, 1)]
    )
    within = torch.cat([(group - group.mean(0))[:, :-COLOUR] * scale for group in groups]).T.cov()
    values, vectors = torch.linalg.eigh(within)
    whiten = scale[:, None] * vectors / (values + _SHRINKAGE * values.mean()).sqrt()
    spread, axes = torch.linalg.eigh((learned @ whiten).T.cov())
    kept = EMBEDDING - COLOUR
    unit = (whiten @ axes[:, -kept:]).T / spread[-kept:].sum().sqrt()
    weight = torch.block_diag(unit, _COLOUR_WEIGHT * torch.eye(COLOUR).double())  # type: ignore[no-untyped-call]
    embedder.whiten.weight.copy_(weight)
    embedder.whiten.bias.copy_(-weight @ everything.mean(0))


def fit_moth_gate(embedder: Embedder, portraits: Portraits, crops: int = 8000) -> None:
    """Fit only the layer that tells moths from the rest, which takes seconds for new by-catch."""
    rng, features, truth = np.random.default_rng(1), [], []
    for _ in range(crops // _BATCH):
        pictures, _, moths = zip(*(portraits.draw(rng) for _ in range(_BATCH)), strict=True)
        with torch.no_grad():
            features.append(embedder.features(as_batch(list(pictures)).cpu())[:, :SHAPE])
        truth += moths
    x, y, gate = torch.cat(features), torch.tensor(truth).float(), embedder.is_moth
    optimiser = torch.optim.LBFGS(gate.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        gate.zero_grad()
        error = (
            binary_cross_entropy_with_logits(gate(x)[:, 0], y) + 3e-3 * gate.weight.square().sum()
        )
        torch.autograd.backward(error)
        return error

    optimiser.step(loss)  # type: ignore[no-untyped-call]
