"""Fits the score, the threshold and the heap estimate to the photos that a site has checked.

A change is kept only if it makes fewer mistakes on those photos, each left out in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trapd.vision.bundle import Calibration
from trapd.vision.heaps import buried_under
from trapd.vision.scores import kernel_weights, logit, sigmoid
from trapd.vision.sightings import Candidates

# How far a site's word moves a logit, on finds that are alike and on all.
_ON_ALIKE, _ON_ALL = 4, 0.5
_ALIKE_IN_SIZE = 0.5  # in the logarithm of the length
_SUREST = 6  # no logit is beyond a person's word
_MOST_FINDS = 800
# Shifts of the threshold's logit. Leaving the usual one by 1 must save so many mistakes.
_SHIFTS, _USUAL_SHIFT, _SHIFT_COST = np.arange(-3, 2.1, 0.25), -0.5, 15
_SHIPPED_BURIED = 5  # the shipped heap scale weighs as much as so many checked buried moths


class CheckedPhoto(NamedTuple):
    """A photo's finds, with their scores as shipped and after the site's other lessons.

    A person has counted `total` moths in it. If they reviewed it too, `judged` are the finds that
    they gave a word on, and `is_moth` is that word.
    """

    candidates: Candidates
    untaught: np.ndarray
    taught: np.ndarray
    judged: np.ndarray
    is_moth: np.ndarray
    total: int


@dataclass(frozen=True)
class SiteFit:
    """Kernel logistic regression on what the scores got wrong. The default changes nothing."""

    uses_lessons: bool = True
    shift: float = 0
    heaps: float = 1
    embeddings: np.ndarray | None = None
    lengths_mm: np.ndarray | None = None
    weights: np.ndarray | None = None

    def scores(self, candidates: Candidates, scores: np.ndarray, threshold: float) -> np.ndarray:
        """They are shifted, so that the bundle's threshold stands for the site's."""
        if self.weights is None and not self.shift:
            return scores
        return sigmoid(self.margins(candidates, scores, threshold) - self.shift + logit(threshold))

    def margins(self, candidates: Candidates, scores: np.ndarray, threshold: float) -> np.ndarray:
        """How far each find's logit lies above the threshold's, before the shift."""
        margins = _margins(scores, threshold)
        if self.embeddings is None or self.lengths_mm is None or candidates.seen is None:
            return margins
        own = candidates.seen.embeddings, candidates.lengths_mm
        return np.asarray(margins + _kernel(*own, self.embeddings, self.lengths_mm) @ self.weights)


def fit_site(photos: Sequence[CheckedPhoto], threshold: float, fitted: Calibration) -> SiteFit:
    """The newest photo comes first."""
    reviewed = [photo for photo in photos if photo.judged.any()]

    def mistakes(margins: Sequence[np.ndarray], shift: float) -> int:
        pairs = zip(photos, margins, strict=True)
        return sum(((own >= shift) != photo.is_moth)[photo.judged].sum() for photo, own in pairs)

    untaught = [_margins(photo.untaught, threshold) for photo in photos]
    taught = [_margins(photo.taught, threshold) for photo in photos]
    uses_lessons = mistakes(taught, 0) <= mistakes(untaught, 0)
    margins = taught if uses_lessons else untaught
    left_out = [
        _learned([one for one in reviewed if one is not photo], threshold, uses_lessons).margins(
            photo.candidates, photo.taught if uses_lessons else photo.untaught, threshold
        )
        for photo in photos
    ]
    costs = [mistakes(left_out, s) + _SHIFT_COST * (s - _USUAL_SHIFT) ** 2 for s in _SHIFTS]
    shift, site = float(_SHIFTS[np.argmin(costs)]), SiteFit(uses_lessons)
    if reviewed and mistakes(left_out, shift) <= mistakes(margins, 0):
        site, margins = _learned(reviewed, threshold, uses_lessons), left_out
    else:
        shift = 0
    counted = [own >= shift for own in margins]
    heaps = _heap_scale(photos, counted, threshold, fitted)
    return replace(site, shift=shift, heaps=heaps)


def _margins(scores: np.ndarray, threshold: float) -> np.ndarray:
    return np.asarray((logit(scores) - logit(threshold)).clip(-_SUREST, _SUREST))


def _kernel(a: np.ndarray, a_mm: np.ndarray, b: np.ndarray, b_mm: np.ndarray) -> np.ndarray:
    sizes_apart = (np.log(a_mm)[:, None] - np.log(b_mm)) / _ALIKE_IN_SIZE
    return np.asarray(_ON_ALIKE**2 * np.exp(a @ b.T - 1 - sizes_apart**2 / 2) + _ON_ALL**2)


def _learned(photos: Sequence[CheckedPhoto], threshold: float, uses_lessons: bool) -> SiteFit:
    parts = []
    for photo in photos:
        assert photo.candidates.seen
        scores = photo.taught if uses_lessons else photo.untaught
        columns = photo.candidates.seen.embeddings, photo.candidates.lengths_mm, scores
        parts.append([column[photo.judged] for column in (*columns, photo.is_moth)])
    if not parts:
        return SiteFit(uses_lessons)
    embeddings, lengths_mm, scores, is_moth = (
        np.concatenate(column)[:_MOST_FINDS] for column in zip(*parts, strict=True)
    )
    kernel = _kernel(embeddings, lengths_mm, embeddings, lengths_mm)
    weights = kernel_weights(kernel, is_moth, np.ones(len(kernel)), _margins(scores, threshold))
    return SiteFit(uses_lessons, embeddings=embeddings, lengths_mm=lengths_mm, weights=weights)


def _heap_scale(
    photos: Sequence[CheckedPhoto],
    counted: Sequence[np.ndarray],
    threshold: float,
    fitted: Calibration,
) -> float:
    """How many moths the heaps really hid, for each that is estimated."""
    estimated, hidden = np.zeros((2, len(photos)))
    for n, (photo, counts) in enumerate(zip(photos, counted, strict=True)):
        shown = photo.untaught >= threshold
        estimated[n] = buried_under(photo.candidates.found, counts, shown, fitted).sum()
        hidden[n] = max(photo.total - counts.sum(), 0) if estimated[n] else 0
    really, expected = hidden.sum() + _SHIPPED_BURIED, estimated.sum() + _SHIPPED_BURIED
    left_out = (really - hidden) / (expected - estimated)
    is_better = abs(left_out * estimated - hidden).sum() < abs(estimated - hidden).sum()
    return float(really / expected) if is_better else 1
