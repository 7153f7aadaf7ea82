"""Fits a bundle's score, threshold, heaps and bounds on traps that were left out."""

import functools
from collections.abc import Sequence
from itertools import product

import numpy as np

from trapd.vision.boxes import IGNORED
from trapd.vision.bundle import Calibration
from trapd.vision.scores import are_sure, evidence, sigmoid, with_odds
from trapd.vision.sightings import Sightings
from trapnet.left_out import LeftOut, matches_of
from trapnet.scoring import count_error

_DECAY, _STEPS, _FULL_PHOTO = 2, 12, 40
_THRESHOLDS = np.arange(0.15, 0.8, 0.01)
_HEAP_SCALES, _NEAR = np.arange(0.5, 2.5, 0.1).round(1).tolist(), (1, 1.1, 1.2, 1.3, 1.4)
_FALSE, _DOUBTFUL = np.arange(0.5, 4.1, 0.25).tolist(), (0.15, 0.2, 0.3, 0.4, 0.5, 0.7)
# With more than 15 % missed, even the clearest count would be called uncertain.
_MISSED, _MOST_MISSED_IN_HEAPS = (0, 0.03, 0.06, 0.1, 0.15), 2
_HOLDS = 0.9  # the share of photos whose truth is to lie within the bounds


def calibrate(trials: Sequence[LeftOut]) -> tuple[Calibration, float]:
    """Returns the threshold too. Each step rests on those before it, and is set on the counters."""
    busy = [trial for trial in trials if trial.is_moth_trap]
    if not busy:
        return Calibration(), trials[0].counter.bundle.manifest.threshold
    fitted = Calibration(weights=_weights(trials) if trials[0].counter.embedder else None)
    apply(trials, fitted, 0.5)
    threshold = _threshold(busy)
    fitted = fitted.model_copy(update=_heaps(busy, fitted, threshold))
    apply(trials, fitted, threshold)
    return fitted.model_copy(update=_bounds(busy, fitted, threshold)), threshold


def apply(trials: Sequence[LeftOut], fitted: Calibration, threshold: float) -> None:
    for trial in trials:
        trial.counter.calibration, trial.counter.threshold = fitted, threshold


def _weights(trials: Sequence[LeftOut]) -> tuple[float, ...]:
    """Logistic regression. No one photo or trap may outweigh the rest by its many finds."""
    rows, is_moth, say = [np.zeros((0, 6))], [], []
    for trial in trials:
        own: list[float] = []
        for truth, candidates in zip(trial.photos, trial.candidates, strict=True):
            found, seen = candidates.found, candidates.seen
            if seen:
                matches = matches_of(truth, found)
                known = matches != IGNORED
                rows.append(evidence(found, seen, candidates.lengths_mm)[known])
                is_moth += list(matches[known] >= 0)
                own += [min(1, _FULL_PHOTO / len(found))] * known.sum()
        say += list(np.array(own) / max(sum(own), 100) ** 0.5)
    x, share = np.vstack(rows), np.array(say) * len(say) / (sum(say) or 1)
    weights = np.zeros(x.shape[1])
    for _ in range(_STEPS):  # Newton's method
        chances = sigmoid(x @ weights)
        slope = x.T @ (share * (chances - is_moth)) + _DECAY * weights
        curve = (x.T * share * chances * (1 - chances)) @ x + _DECAY * np.eye(len(weights))
        weights -= np.linalg.solve(curve, slope)
    return tuple(weights.round(3).tolist())


def _threshold(trials: Sequence[LeftOut]) -> float:
    """The middle of those that are within a point of the best F1, in the mean over the traps."""
    f1 = np.zeros(len(_THRESHOLDS))
    for trial in trials:
        hits, finds_and_moths = np.zeros((2, len(_THRESHOLDS)))
        for truth, seen in zip(trial.photos, trial.candidates, strict=True):
            found = trial.counter.scored(seen)
            matches, counted = matches_of(truth, found), found.scores >= _THRESHOLDS[:, None]
            hits += (counted & (matches >= 0)).sum(1)
            finds_and_moths += (counted & (matches != IGNORED)).sum(1) + truth.moths.sum()
        f1 += 2 * hits / finds_and_moths / len(trials)
    return round(float(np.median(_THRESHOLDS[f1 >= f1.max() - 0.01])), 2)


def _heaps(trials: Sequence[LeftOut], fitted: Calibration, threshold: float) -> dict[str, float]:
    """No real photo shows what a heap hides, so this is fitted on composed ones."""
    heaps = [(trial.counter, heap) for trial in trials for heap in trial.heaps]
    if not heaps:
        return {}
    truths = [heap.moths for _, heap in heaps]

    def counted(values: dict[str, float]) -> list[Sightings]:
        apply(trials, fitted.model_copy(update=values), threshold)
        return [counter.judge(heap.candidates).counted for counter, heap in heaps]

    choices = [{"heaps": scale, "near": near} for scale, near in product(_HEAP_SCALES, _NEAR)]
    best = min(choices, key=lambda c: count_error([one.total for one in counted(c)], truths) or 0)
    lacking = [
        (truth - one.total) / max(one.buried.sum(), 1)
        for truth, one in zip(truths, counted(best), strict=True)
    ]
    missed = float(np.clip(np.quantile(lacking, _HOLDS), 0, _MOST_MISSED_IN_HEAPS))
    return best | {"missed_in_heaps": round(missed, 2)}


def _bounds(trials: Sequence[LeftOut], fitted: Calibration, threshold: float) -> dict[str, float]:
    """The narrowest that hold the truth often enough."""
    truths, scores, buried = [], [], []
    for trial in trials:
        for truth, seen in zip(trial.photos, trial.candidates, strict=True):
            found, counted = trial.counter.scored(seen), trial.counter.judge(seen).counted
            truths.append(truth.moths.sum())
            scores.append(found.scores[matches_of(truth, found) != IGNORED])
            buried.append(counted.buried[matches_of(truth, counted) != IGNORED].sum())
    moths = np.array(truths)
    in_heaps = np.array(buried) * (1 + fitted.missed_in_heaps)

    @functools.cache
    def above(odds: float) -> np.ndarray:
        return np.array([(own >= with_odds(threshold, odds)).sum() for own in scores])

    @functools.cache
    def sure(false: float) -> np.ndarray:
        return np.array(
            [
                are_sure(own[own >= threshold], false, n).sum()
                for own, n in zip(scores, buried, strict=True)
            ]
        )

    def cost(values: tuple[float, float, float]) -> tuple[float, float]:
        false, doubtful, missed = values
        lower, upper = sure(false), above(doubtful) + np.floor(missed * above(1) + in_heaps)
        holds = ((lower <= moths) & (moths <= upper)).mean()
        return max(0, _HOLDS - holds), np.log((upper + 3) / (lower + 3)).mean()

    best = min(product(_FALSE, _DOUBTFUL, _MISSED), key=cost)
    return dict(zip(("false", "doubtful", "missed"), best, strict=True))
