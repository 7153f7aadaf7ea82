"""Average precision, precision, recall and count error, from boxes alone."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from trapd.vision.boxes import IGNORED


class Curve(NamedTuple):
    """At each detection's score, best first."""

    scores: np.ndarray
    precision: np.ndarray
    recall: np.ndarray

    @property
    def average_precision(self) -> float:
        """The area under the curve's envelope, as Pascal VOC has it from 2010."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float((np.diff(self.recall, prepend=0) * envelope).sum())

    def best_threshold(self) -> float:
        """Where false and missed moths balance best, of the scores within 0.02 of the best F1."""
        f1 = 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-9)
        good = np.flatnonzero(f1 >= f1.max() - 0.02)
        last = good[np.abs(self.precision - self.recall)[good].argmin()]
        return min(0.99, float(np.append(self.scores, 0)[last : last + 2].mean()))


def curve(scores: Sequence[np.ndarray], matches: Sequence[np.ndarray], truths: int) -> Curve:
    """From each photo's scores and matches."""
    score, found = np.concatenate(scores), np.concatenate(matches)
    score, found = score[found != IGNORED], found[found != IGNORED]
    order = np.argsort(-score, kind="stable")
    hits = np.cumsum(found[order] >= 0)
    return Curve(score[order], hits / np.arange(1, len(hits) + 1), hits / max(truths, 1))


def count_error(counts: Collection[int], truths: Collection[int]) -> float | None:
    """How far each photo's count is off, added up, as a share of all the true moths."""
    off = sum(abs(count - truth) for count, truth in zip(counts, truths, strict=True))
    return round(float(off / sum(truths)), 3) if sum(truths) else None


def share(hits: int, of: int) -> dict[str, float | int | list[float] | None]:
    """A proportion with its 95 % Wilson interval. Of nothing, it has no value."""
    if not of:
        return {"value": None, "hits": 0, "of": 0, "interval": None}
    p, z2 = float(hits / of), 1.96**2
    middle = (p + z2 / (2 * of)) / (1 + z2 / of)
    half = math.sqrt(z2 * (p * (1 - p) / of + z2 / (4 * of**2))) / (1 + z2 / of)
    interval = [round(max(0, middle - half), 3), round(middle + half, 3)]
    return {"value": round(p, 3), "hits": int(hits), "of": int(of), "interval": interval}
