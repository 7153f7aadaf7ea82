"""Scores a bundle on labelled photos, through the code that the trap runs."""

from collections import Counter as Tally
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trapd.cli.progress import progress
from trapd.species import UNIDENTIFIED, in_order
from trapd.vision.boxes import FALSE, IGNORED, MATCHES_AT, iou, match
from trapd.vision.bundle import Bundle
from trapd.vision.counter import Counter
from trapd.vision.photo import Photo, read_photo
from trapd.vision.sightings import Sightings
from trapnet.data.sets import Labelled
from trapnet.reports import ANY_MOTH
from trapnet.scoring import Curve, count_error, curve, share

_LOWEST_SCORE = 0.05


class Trial(NamedTuple):
    """One photo: what the trap would count, and all that it might at a lower threshold."""

    truth: Labelled
    counted: Sightings
    candidates: Sightings


def trial(counter: Counter, truth: Labelled, photo: Photo | None = None) -> Trial:
    photo = photo or read_photo(truth.path, counter.enough_width(truth.width_mm))
    leniency = max(1, counter.threshold / _LOWEST_SCORE) if counter.embedder is None else 1
    seen = counter.candidates(photo, truth.width_mm, leniency=leniency)
    return Trial(truth, counter.judge(seen).counted, counter.scored(seen))


def trials_of(counter: Counter, photos: Sequence[Labelled]) -> list[Trial]:
    trials = []
    with progress(len(photos), "photos") as advance:
        for photo in photos:
            trials.append(trial(counter, photo))
            advance(1)
    return trials


def true_species(truth: Labelled) -> np.ndarray:
    return np.array(truth.labels, object)[truth.moths]


def _matched(
    truth: Labelled, found: Sightings, key: str, species: Sequence[str]
) -> tuple[Sightings, np.ndarray, int]:
    """`species` are the model's. Calling another one `unidentified` is no false find."""
    boxes, unsure = truth.boxes[truth.moths], truth.boxes[truth.difficult]
    names = true_species(truth)
    if key == UNIDENTIFIED:
        unsure = np.vstack([unsure, boxes[~np.isin(names, [*species, key])]])
    if key != ANY_MOTH:
        found, boxes = found[found.species == key], boxes[names == key]
    return found, match(found.boxes, found.scores, boxes, unsure), len(boxes)


def curve_of(trials: Sequence[Trial], key: str = ANY_MOTH, species: Sequence[str] = ()) -> Curve:
    found, matches, truths = zip(
        *(_matched(t.truth, t.candidates, key, species) for t in trials), strict=True
    )
    return curve([one.scores for one in found], matches, sum(truths))


def figures_of(
    trials: Sequence[Trial], key: str = ANY_MOTH, species: Sequence[str] = ()
) -> dict[str, Any]:
    found, matches, truths = zip(
        *(_matched(t.truth, t.counted, key, species) for t in trials), strict=True
    )
    hits = int(sum((one >= 0).sum() for one in matches))
    finds, total = int(sum((one != IGNORED).sum() for one in matches)), sum(truths)
    counts = [one[own != IGNORED].total for one, own in zip(found, matches, strict=True)]
    return {
        "moths": total,
        "ap": round(curve_of(trials, key, species).average_precision, 3) if total else None,
        "precision": share(hits, finds),
        "recall": share(hits, total),
        "f1": round(2 * hits / (finds + total), 3) if total else None,
        "count_error": count_error(counts, truths),
        "count_bias": round(sum(counts) / total - 1, 3) if total else None,
    }


def report_of(trials: Sequence[Trial], species: Sequence[str]) -> dict[str, Any]:
    """Each species that the model names, or that is labelled, has its own figures."""
    listed = in_order([*species, *(key for t in trials for key in true_species(t.truth))])
    keys = [ANY_MOTH, *listed, *([UNIDENTIFIED] if listed else [])]
    taken = others = 0
    confusion: dict[str, Tally[str]] = {key: Tally() for key in [*listed, UNIDENTIFIED, "nothing"]}
    for truth, counted, _ in trials:
        bycatch = truth.boxes[~truth.moths & ~truth.difficult]
        taken += int((iou(bycatch, counted.boxes).max(1, initial=0) >= MATCHES_AT).sum())
        others += len(bycatch)
        names, matches = (
            true_species(truth),
            _matched(truth, counted, ANY_MOTH, species)[1],
        )
        for n, name in enumerate(names):
            confusion[name][next(iter(counted.species[matches == n]), "missed")] += 1
        confusion["nothing"].update(counted.species[matches == FALSE])
    return {
        "photos": len(trials),
        "species": {key: figures_of(trials, key, species) for key in keys},
        "without_a_name": [key for key in listed if key not in species],
        "non_moths_taken": share(taken, others),
        "confusion": {key: dict(row) for key, row in confusion.items()},
    }


def scored(
    bundle: Bundle,
    photos: Sequence[Labelled],
    folder: Path | None = None,
    before: Bundle | None = None,
) -> dict[str, Any]:
    """The report, which is saved in `folder` with its plots."""
    counter = Counter(bundle)
    trials = trials_of(counter, photos)
    report = report_of(trials, counter.species)
    if before:
        report["before"] = scored(before, photos)
    if folder:
        from trapnet.plots import save_report  # matplotlib is slow to load

        curves = {key: curve_of(trials, key, counter.species) for key in report["species"]}
        save_report(report, curves, folder)
    return report
