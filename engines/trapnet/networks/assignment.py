"""Which rows must find which box. Both ways return the rows, and each one's box."""

import torch
from torch import Tensor

_SHAPE_RATIO = 2.0
_CENTRE_CELLS = 2.5
_CANDIDATES = 10


def by_shape(priors: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The cells nearest a box's centre, with an anchor of about its shape."""
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    offset = (priors[:, None, :2] - centres).abs() / priors[:, None, 4:]
    misfit = (priors[:, None, 2:4] / sizes).log().abs().amax(2).exp()
    fits = (misfit < _SHAPE_RATIO) | (misfit == misfit.amin(0))
    near = (offset.amax(2) < 0.95) & (offset.amin(2) <= 0.5)
    return _cheapest(torch.where(fits & near, offset.sum(2) + misfit, torch.inf))


def simota(priors: Tensor, boxes: Tensor, overlap: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    """Ge et al. 2021: a box takes its k cheapest rows, k being the sum of its ten best IoUs."""
    cells = priors[:, None, :2]
    inside = ((cells > boxes[:, :2]) & (cells < boxes[:, 2:])).all(2)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    near = ((cells - centres).abs() < _CENTRE_CELLS * priors[:, None, 4:]).all(2)
    cost = (
        -scores.clamp(min=1e-8).sqrt().log() - 3 * (overlap + 1e-8).log() + 1e5 * ~(inside & near)
    )
    cost = torch.where(inside | near, cost, torch.inf)
    count = min(_CANDIDATES, len(priors))
    wanted = (overlap * (inside | near)).topk(count, 0).values.sum(0).long().clamp(min=1)
    dearest = cost.topk(count, 0, largest=False).values.gather(0, wanted[None] - 1)
    return _cheapest(torch.where(cost <= dearest, cost, torch.inf))


def _cheapest(cost: Tensor) -> tuple[Tensor, Tensor]:
    least, box = cost.min(1)
    rows = least.isfinite().nonzero()[:, 0]
    return rows, box[rows]
