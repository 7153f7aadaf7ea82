"""The losses of boxes, and of scores that learn how well their box fits."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import one_hot, smooth_l1_loss
from torchvision.ops import box_iou, complete_box_iou_loss

from trapd.vision.heaps import neighbours
from trapnet.data.scene import BURIED, UNSURE
from trapnet.networks.assignment import by_shape, simota
from trapnet.networks.centres import Centres
from trapnet.networks.head import Predictions
from trapnet.recipe import Loss

_HILL_SPREAD, _USUAL_CELLS = 1 / 7, 14


def eiou(boxes: Tensor, truth: Tensor, focus: float = 0) -> Tensor:
    """Zhang et al. 2022. Focal-EIoU weighs each box by its IoU to the power `focus`."""
    sizes, true_sizes = boxes[:, 2:] - boxes[:, :2], truth[:, 2:] - truth[:, :2]
    shared = (
        (boxes[:, 2:].minimum(truth[:, 2:]) - boxes[:, :2].maximum(truth[:, :2])).clamp(0).prod(1)
    )
    overlap = shared / (sizes.prod(1) + true_sizes.prod(1) - shared + 1e-7)
    hull = (boxes[:, 2:].maximum(truth[:, 2:]) - boxes[:, :2].minimum(truth[:, :2])).square() + 1e-7
    apart = (boxes[:, :2] + boxes[:, 2:] - truth[:, :2] - truth[:, 2:]).square().sum(1) / 4
    loss = 1 - overlap + apart / hull.sum(1) + ((sizes - true_sizes).square() / hull).sum(1)
    return loss * overlap.detach() ** focus


def quality_focal(logits: Tensor, quality: Tensor) -> Tensor:
    """Li et al. 2020: the many easy background rows weigh almost nothing."""
    return (logits.sigmoid() - quality).square() * cross_entropy(logits, quality, reduction="none")


def varifocal(logits: Tensor, quality: Tensor) -> Tensor:
    """Zhang et al. 2021: only the background is played down, and good boxes count for more."""
    weight = torch.where(quality > 0, quality, 0.75 * logits.detach().sigmoid().square())
    return weight * cross_entropy(logits, quality, reduction="none")


BOX_LOSSES = {
    "ciou": complete_box_iou_loss,
    "eiou": eiou,
    "focal-eiou": lambda boxes, truth: eiou(boxes, truth, 0.5),
}
SCORE_LOSSES = {"quality-focal": quality_focal, "varifocal": varifocal}


def detection_loss(
    found: Predictions, boxes: list[Tensor], classes: list[Tensor], how: Loss
) -> Tensor:
    quality = torch.zeros_like(found.object_logits)
    counted = torch.ones_like(quality)
    total, positives = quality.new_zeros(()), 0
    cells, class_count = found.priors[:, None, :2], found.class_logits.shape[2]
    for n, (all_boxes, all_classes) in enumerate(zip(boxes, classes, strict=True)):
        unsure = all_boxes[all_classes < 0]
        counted[n, ((cells > unsure[:, :2]) & (cells < unsure[:, 2:])).all(2).any(1)] = 0
        truth, names = all_boxes[all_classes >= 0], all_classes[all_classes >= 0]
        if not len(truth):
            continue
        overlap = box_iou(found.boxes[n].detach(), truth)
        counted[n, overlap.amax(1) > 0.7] = 0  # a good box from another row is no mistake
        if how.assign == "simota":
            named = found.class_logits[n].detach().sigmoid()[:, names] if class_count > 1 else 1
            scores = found.object_logits[n].detach().sigmoid()[:, None] * named
            rows, which = simota(found.priors, truth, overlap, scores)
        else:
            rows, which = by_shape(found.priors, truth)
        counted[n, rows] = 1
        quality[n, rows] = overlap[rows, which].clamp(min=0.1)
        positives += len(rows)
        total = total + 2 * BOX_LOSSES[how.box](found.boxes[n, rows], truth[which]).sum()
        if class_count > 1:
            logits, wanted = found.class_logits[n, rows], one_hot(names[which], class_count).float()
            plain = cross_entropy(logits, wanted, reduction="none")
            total = total + (varifocal(logits, wanted) if how.score == "varifocal" else plain).sum()
    scoring = (counted * SCORE_LOSSES[how.score](found.object_logits, quality)).sum()
    loss: Tensor = (total + 2 * scoring) / max(positives, 8)
    return loss


def centre_loss(found: Centres, boxes: list[Tensor], classes: list[Tensor]) -> Tensor:
    """Each moth is a Gaussian hill of scores. The cells near its top learn its box and neighbours.

    A small moth weighs about as much as a large one.
    """
    hills, weights = torch.zeros_like(found.logits), torch.ones_like(found.logits)
    wanted, shares = hills.new_zeros((*hills.shape, 5)), torch.zeros_like(hills)
    x, y = found.cells.T[:, None]
    for n, (own, kinds) in enumerate(zip(boxes, classes, strict=True)):
        x1, y1, x2, y2 = own.T[..., None]
        inside = (x > x1) & (x < x2) & (y > y1) & (y < y2)
        across = (x - (x1 + x2) / 2) / ((x2 - x1) * _HILL_SPREAD).clamp(min=3)
        down = (y - (y1 + y2) / 2) / ((y2 - y1) * _HILL_SPREAD).clamp(min=3)
        away = across * across + down * down
        weights[n, inside[kinds == UNSURE].any(0) | (away[kinds == BURIED] < 3).any(0)] = 0
        seen = kinds >= 0
        if not seen.any():
            continue
        nearest, which = (away[seen] - away[seen].amin(1, keepdim=True)).min(0)
        moths = kinds != UNSURE
        near = torch.from_numpy(neighbours(own[moths].cpu().numpy())).to(own)[seen[moths]]
        hills[n], wanted[n] = (-nearest / 2).exp(), torch.column_stack([own[seen], near])[which]
        top = hills[n] > 0.3
        cell_count = torch.bincount(which[top], minlength=len(near)).clamp(min=1)[which]
        shares[n] = top / cell_count
        weights[n, top] = (_USUAL_CELLS / cell_count[top]).clamp(0.15, 3) * (0.5 + hills[n, top])
    top = shares > 0
    given, truth = found.boxes[top], wanted[top][:, :4]
    stretch = (given[:, 2:] - given[:, :2]) / (truth[:, 2:] - truth[:, :2]).clamp(min=4)
    fit = complete_box_iou_loss(given, truth) + 1.5 * stretch.log().abs().sum(1)
    fit += 0.5 * smooth_l1_loss(found.neighbours[top], wanted[top][:, 4], reduction="none")
    scoring = (weights * quality_focal(found.logits, hills)).sum()
    loss: Tensor = ((fit * shares[top]).sum() + scoring / 2) / shares.sum().clamp(min=8)
    return loss
