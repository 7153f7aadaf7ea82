"""A find's score: the detector's and the identifier's belief, and what the site has taught."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trapd.species import NOT_A_MOTH
from trapd.vision.boxes import Detections, share_inside
from trapd.vision.embedder import Seen
from trapd.vision.examples import Examples

_ALIKE = 0.5  # a find that is more alike than this counts for more than a find's own look
_NEAR, _WIDE = 6, 1.5  # how fast an example's say fades as embeddings part
_BOTH_KINDS, _MOST_OF_A_KIND = 3, 400
_DECAY, _STEPS = 0.05, 8
_TWINS = (0.8, 0.9)
_TWIN_ODDS = 3
_SMALL_MOTH_MM, _MOST_LIFT, _CLEAR_NO = 10, 0.3, -2.5


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-30, 30))))


def logit(chances: np.ndarray | float) -> np.ndarray:
    inside = np.clip(chances, 1e-6, 1 - 1e-6)
    return np.asarray(np.log(inside / (1 - inside)))


def with_odds(chance: float, times: float) -> float:
    """The chance whose odds are so many times as high."""
    return chance * times / (1 - chance + chance * times)


def are_sure(scores: np.ndarray, times: float, buried: int) -> np.ndarray:
    """Which finds are in the lower bound.

    It leaves out so many `times` the root of the number that is likely to be false: first the
    buried moths, and then the weakest finds. On a full tray, false and missed moths partly cancel.
    """
    ranks = scores.argsort(kind="stable").argsort()
    return np.asarray(ranks >= round(times * float((1 - scores).sum()) ** 0.5) - buried)


def evidence(found: Detections, seen: Seen, lengths_mm: np.ndarray) -> np.ndarray:
    """A row for each find, whose weighted sum is the logit of its being a moth.

    It has a constant, the detector's logit, the same for the finds that look like it, the
    identifier's logit, how far that lies below a clear no, and how far the find falls short of a
    small moth's length.
    """
    scores = found.scores.clip(0.01, 0.99)
    detector = logit(scores)
    inside = share_inside(found.boxes, found.boxes)
    say = scores * (np.maximum(inside, inside.T) < 0.5)  # a moth's own parts are no look-alikes
    # With no limit, a trayful of clear moths would carry any beetle among them along.
    look_alikes = np.minimum(
        with_look_alikes(detector, seen.embeddings, say, 1), detector + _MOST_LIFT
    )
    short = np.log(lengths_mm.clip(1, _SMALL_MOTH_MM) / _SMALL_MOTH_MM)
    clear_no = np.minimum(seen.logits - _CLEAR_NO, 0)
    constant = np.ones(len(found))
    return np.column_stack([constant, detector, look_alikes, seen.logits, clear_no, short])


def combined(
    found: Detections,
    seen: Seen,
    lengths_mm: np.ndarray,
    weights: Sequence[float] | None,
    taught: np.ndarray | float = 0,
) -> np.ndarray:
    """The score, by a bundle's fitted `weights`. `taught` is the logit from the site's examples."""
    # The surer the site's examples are, the less the identifier has to say.
    seen = seen._replace(logits=seen.logits / (1 + (taught / 2) ** 2))
    if weights is None:
        return np.asarray(found.scores * sigmoid(seen.logits + taught))
    # What the site has called no moth is none, however sure the networks are.
    veto = np.minimum(1, 2 * sigmoid(np.asarray(taught)))
    return np.asarray(veto * sigmoid(evidence(found, seen, lengths_mm) @ weights + taught))


def with_look_alikes(
    logits: np.ndarray, embeddings: np.ndarray, weights: np.ndarray, share: float
) -> np.ndarray:
    """Things on one tray that look alike are mostly of one kind, so they share their logits."""
    say = np.exp(8 * (embeddings @ embeddings.T - _ALIKE)) * weights
    np.fill_diagonal(say, 1)
    return np.asarray((1 - share) * logits + share * (say @ logits) / say.sum(1))


@dataclass(frozen=True)
class MothLayer:
    """Tells a site's moths from its other things, by kernel logistic regression."""

    embeddings: np.ndarray
    is_moth: np.ndarray
    weights: np.ndarray

    def logits(self, embeddings: np.ndarray) -> np.ndarray:
        """What the site's examples alone say: nothing, where none is alike."""
        return np.asarray(_kernel(embeddings @ self.embeddings.T, self.is_moth) @ self.weights)


def with_twins(
    scores: np.ndarray, embeddings: np.ndarray, site: Examples, threshold: float
) -> np.ndarray:
    """The near twin of an example follows that example."""
    alike, twin = embeddings @ site.views[:, 0].T, with_odds(threshold, _TWIN_ODDS)
    wanted = np.maximum(scores, twin) * (site.labels[alike.argmax(1)] != NOT_A_MOTH)
    return np.asarray(scores + np.interp(alike.max(1), _TWINS, (0, 1)) * (wanted - scores))


def fit_moth_layer(site: Examples) -> MothLayer:
    """From the newest examples of each kind. Both kinds weigh alike."""
    is_moth = site.labels != NOT_A_MOTH
    kept = np.concatenate([np.flatnonzero(is_moth == k)[-_MOST_OF_A_KIND:] for k in (False, True)])
    embeddings, is_moth = site.views[kept, 0], is_moth[kept]
    kernel = _kernel(embeddings @ embeddings.T, is_moth)
    own = 0.5 / np.where(is_moth, is_moth.mean(), 1 - is_moth.mean()).clip(0.1)
    return MothLayer(embeddings, is_moth, kernel_weights(kernel, is_moth, own / _DECAY))


def kernel_weights(
    kernel: np.ndarray, is_moth: np.ndarray, say: np.ndarray, offsets: np.ndarray | float = 0
) -> np.ndarray:
    """Logistic regression by Newton's method. `offsets` are the logits that are believed before."""
    weights = np.zeros(len(kernel))
    for _ in range(_STEPS):
        logits = kernel @ weights
        chances = sigmoid(offsets + logits)
        curve = say * chances * (1 - chances)
        matrix = np.eye(len(kernel)) + curve[:, None] * kernel
        weights = np.linalg.solve(matrix, curve * logits + say * (is_moth - chances))
    return weights


def _kernel(alike: np.ndarray, is_moth: np.ndarray) -> np.ndarray:
    """Examples of one kind alone would move every score, so they reach only what is like them."""
    has_both = min(is_moth.sum(), (~is_moth).sum()) >= _BOTH_KINDS
    return np.asarray(np.exp((_WIDE if has_both else _NEAR) * (alike - 1)))
