"""Boxes as arrays of x1, y1, x2, y2, and what a detector found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

MATCHES_AT = 0.5
ROUGHLY = 0.3  # enough for a count, and fair to labels that are boxed in other ways
FALSE, IGNORED = -1, -2


def areas(boxes: np.ndarray) -> np.ndarray:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def centres(boxes: np.ndarray) -> np.ndarray:
    return np.asarray((boxes[..., :2] + boxes[..., 2:]) / 2)


def sizes(boxes: np.ndarray) -> np.ndarray:
    return np.asarray(boxes[..., 2:] - boxes[..., :2])


def clipped(boxes: np.ndarray, width: float, height: float) -> np.ndarray:
    return np.asarray(boxes.clip(0, (width, height, width, height)), np.float32)


def intersections(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    a, b = rows[:, None], columns[None]
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def iou(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    shared = intersections(rows, columns)
    return np.asarray(shared / np.maximum(areas(rows)[:, None] + areas(columns) - shared, 1e-9))


def share_inside(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """How much of each row's box lies in each column's."""
    return np.asarray(intersections(rows, columns) / np.maximum(areas(rows)[:, None], 1e-9))


def match(
    boxes: np.ndarray,
    scores: np.ndarray,
    truth: np.ndarray,
    unsure: np.ndarray,
    at: float = MATCHES_AT,
) -> np.ndarray:
    """For each detection, the true box that it finds, or FALSE, or IGNORED on an unsure one."""
    overlap = iou(boxes, truth)
    on_unsure = (share_inside(boxes, unsure) > 0.5) | (iou(boxes, unsure) >= at)
    found = np.where(on_unsure.any(1), IGNORED, FALSE)
    for n in np.argsort(-scores, kind="stable"):
        if overlap[n].max(initial=0) >= at:
            found[n] = overlap[n].argmax()
            overlap[:, found[n]] = 0
    return found


@dataclass(frozen=True)
class Detections:
    """`neighbours` is how many moths the detector believes to lie round each, if it can tell."""

    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    neighbours: np.ndarray

    @staticmethod
    def of(rows: np.ndarray, sees_heaps: bool, least: float) -> "Detections":
        """From a detector's output, those that score at least so much."""
        columns = slice(4, -1 if sees_heaps else None)
        rows = rows[(rows[:, columns] >= least).any(1)]
        scores, neighbours = rows[:, columns], rows[:, -1] * sees_heaps
        return Detections(rows[:, :4], scores.max(1), scores.argmax(1), neighbours)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: np.ndarray) -> "Detections":
        return Detections(*(values[chosen] for values in vars(self).values()))

    def with_boxes(self, boxes: np.ndarray) -> "Detections":
        return replace(self, boxes=boxes.astype(np.float32))

    @staticmethod
    def joined(parts: Sequence["Detections"]) -> "Detections":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Detections(*map(np.concatenate, columns))
