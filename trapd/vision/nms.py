"""Soft-NMS (Bodla et al. 2017), which lowers an overlapping box's score where NMS deletes it."""

from dataclasses import replace

import numpy as np

from trapd.vision.boxes import Detections, iou, share_inside
from trapd.vision.bundle import Suppression


def suppress(found: Detections, how: Suppression, threshold: float) -> Detections:
    """Best first. Boxes compete across classes, so one moth never gets two species."""
    alive = np.flatnonzero(found.scores >= threshold)
    boxes, scores = found.boxes[alive], found.scores[alive]
    kept, kept_scores = [], []
    while len(alive):
        best = scores.argmax()
        kept.append(alive[best])
        kept_scores.append(scores[best])
        scores = scores * _decay(iou(boxes[best][None], boxes)[0], how)
        stays = scores >= threshold
        stays[best] = False
        alive, boxes, scores = alive[stays], boxes[stays], scores[stays]
    return replace(found[np.array(kept, int)], scores=np.array(kept_scores, np.float32))


def lower_parts(found: Detections, how: Suppression) -> Detections:
    """Halves the score of a part, such as a large moth's wing, which overlap alone lets pass."""
    inside = share_inside(found.boxes, found.boxes).clip(max=1) > how.inside
    is_part = (inside & (found.scores[:, None] < found.scores)).any(1)
    return replace(found, scores=np.where(is_part, found.scores / 2, found.scores))


def _decay(overlap: np.ndarray, how: Suppression) -> np.ndarray:
    if how.method == "gaussian":
        return np.asarray(np.exp(-(overlap**2) / how.sigma))
    return np.where(overlap > how.iou, 1 - overlap if how.method == "linear" else 0, 1)
