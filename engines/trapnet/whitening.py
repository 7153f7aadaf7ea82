"""Fits a network's last layer to play down what varies within a species: pose, tray and camera."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from trapnet.data.portraits import Portraits, Specimen
from trapnet.training import as_batch


@torch.no_grad()
def features_by_species(
    features: Callable[[Tensor], Tensor],
    portraits: Portraits,
    view: Callable[[Specimen, np.random.Generator], np.ndarray],
) -> list[Tensor]:
    rng, groups = np.random.default_rng(0), []
    for specimens in portraits.classes:
        if len(specimens) > 1 or rng.random() < 0.2:
            chosen = (specimens * 3)[: max(3, min(len(specimens), 14))]
            groups.append(features(as_batch([view(one, rng) for one in chosen])).double())
    return groups


def whitening(groups: list[Tensor], size: int, shrinkage: float) -> Tensor:
    """A matrix of `size` rows, whose outputs have a total variance of one."""
    within = torch.cat([group - group.mean(0) for group in groups]).T.cov()
    values, vectors = torch.linalg.eigh(within)
    whiten = vectors / (values + shrinkage * values.mean()).sqrt()
    spread, axes = torch.linalg.eigh((torch.cat(groups) @ whiten).T.cov())
    matrix: Tensor = (whiten @ axes[:, -size:]).T / spread[-size:].sum().sqrt()
    return matrix
