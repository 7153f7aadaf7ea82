"""Scores a recipe on each kind of trap in turn, with a model that has never seen that trap."""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trapd.analysis.catch.bounds import NEAR, bounds_of
from trapd.species import NOT_A_MOTH, TARGETS
from trapd.vision.boxes import FALSE, IGNORED
from trapd.vision.counter import Counter
from trapd.vision.photo import read_photo
from trapd.vision.sightings import Findings, Sightings
from trapd.vision.teaching import teacher
from trapd.vision.teaching.lessons import CheckedTray, Lessons
from trapd.vision.teaching.pictures import picture_of
from trapnet.calibration import apply, calibrate
from trapnet.data.sets import Labelled
from trapnet.left_out import BUSY, MOTH_TRAP, LeftOut, left_out, matches_of
from trapnet.reports import percent
from trapnet.scoring import count_error, curve, share
from trapnet.traps import Traps

_REVIEWED = 3
COLUMNS = (
    *("Trap", "Photos", "Moths", "Recall", "Precision", "Count error", "False a photo"),
    *("Taught: recall", "Taught: precision", "Taught: count error"),
)
Figures = dict[str, Any]


def leave_one_out(traps: Traps) -> Figures:
    trials = {}
    for fold in traps.folds:
        counter = Counter(traps.bundle(traps.without(fold)))
        for name in fold:
            own = traps.sets[name]
            trials[name] = left_out(counter, own.val or own.train + own.tune)
    return report_of(trials, traps.folds)


def report_of(trials: Mapping[str, LeftOut], folds: Sequence[Sequence[str]]) -> Figures:
    """Each fold is scored with values fitted on the others. The report's own are fitted on all."""
    report = {}
    for fold in folds:
        fitted, threshold = calibrate([one for name, one in trials.items() if name not in fold])
        for name in fold:
            apply([trials[name]], fitted, threshold)
            report[name] = {"threshold": threshold, **_scored(trials[name])}
    fitted, threshold = calibrate(list(trials.values()))
    return {
        "traps": report,
        "folds": folds,
        "threshold": threshold,
        "calibration": fitted.model_dump(),
    }


def _scored(trial: LeftOut) -> Figures:
    counter, moths = trial.counter, sum(int(photo.moths.sum()) for photo in trial.photos)
    untaught = [counter.judge(seen) for seen in trial.candidates]
    alone = [seen.found for seen in trial.candidates]
    points = curve([one.scores for one in alone], list(map(matches_of, trial.photos, alone)), moths)
    return {
        "ap_of_the_detector": round(points.average_precision, 3) if moths else None,
        "untaught": figures_of(trial.photos, untaught),
        "composed_heaps": [
            {"moths": moths, "depth": depth, "count": counter.judge(seen).counted.total}
            for moths, depth, seen in trial.heaps
        ],
        "names": _names(counter, trial),
        "taught": _taught(counter, trial, untaught) if counter.embedder else None,
    }


def figures_of(photos: Sequence[Labelled], findings: Sequence[Findings]) -> Figures:
    """A find on an unsure box is left out, but for the two figures that say otherwise.

    The count error and the bounds' ratio are over the busy photos.
    """
    rows = []
    for truth, found in zip(photos, findings, strict=True):
        matches = matches_of(truth, found.counted)
        counted = found.counted[matches != IGNORED]
        doubtful = (matches_of(truth, found.doubtful) != IGNORED).sum()
        bounds = bounds_of(counted.moths(), doubtful, found.hidden)
        lower, upper = bounds or (counted.total / (1 + NEAR), counted.total / (1 - NEAR))
        rows.append(
            {
                "moths": truth.moths.sum(),
                "unsure": truth.difficult.sum(),
                "hits": (matches >= 0).sum(),
                "finds": len(counted),
                "on_unsure": (matches == IGNORED).sum(),
                "count": counted.total,
                "holds": lower <= truth.moths.sum() <= upper,
                "has_bounds": bounds is not None,
                "ratio": upper / max(lower, 1),
            }
        )
    each = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    total = {key: values.sum() for key, values in each.items()}
    busy, hits = each["moths"] >= BUSY, total["hits"]
    unsure_found = np.minimum(each["on_unsure"], each["unsure"]).sum()
    return {
        "photos": len(rows),
        "recall": share(hits, total["moths"]),
        "precision": share(hits, total["finds"]),
        "count_error": count_error(each["count"][busy], each["moths"][busy]),
        "false_a_photo": round(float(total["finds"] - hits) / len(rows), 2),
        "recall_if_unsure_are_moths": share(hits + unsure_found, total["moths"] + total["unsure"]),
        "precision_if_unsure_are_not": share(hits, total["finds"] + total["on_unsure"]),
        "truth_within_bounds": share(total["holds"], len(rows)),
        "with_bounds": share(total["has_bounds"], len(rows)),
        "busy_within_bounds": share(each["holds"][busy].sum(), busy.sum()),
        "median_bounds_ratio": round(float(np.median(each["ratio"][busy])), 2)
        if busy.any()
        else None,
    }


def _names(counter: Counter, trial: LeftOut) -> Figures:
    """Of the moths that are found with four lures logged, which is the same as with none."""
    given, true = [], []
    for truth, seen in zip(trial.photos, trial.candidates, strict=True):
        found = counter.judge(seen, TARGETS).counted
        matches = matches_of(truth, found)
        given += list(found.species[matches >= 0])
        true += list(np.array(truth.labels)[truth.moths][matches[matches >= 0]])
    is_named, is_target = np.isin(given, TARGETS), np.isin(true, TARGETS)
    is_right = np.array(given, str) == np.array(true, str)
    return {
        "others_given_a_pest_s_name": share((is_named & ~is_target).sum(), (~is_target).sum()),
        "pests_named_right": share((is_named & is_right).sum(), is_target.sum()),
        "pests_named_wrong": share((is_named & is_target & ~is_right).sum(), is_target.sum()),
    }


def _taught(counter: Counter, trial: LeftOut, untaught: Sequence[Findings]) -> Figures | None:
    """The photos are halved. Three of one half are reviewed, and the other half is counted."""
    folders = [str(photo.path.parent) for photo in trial.photos]
    groups = np.unique(folders, return_inverse=True)[1] if len(set(folders)) > 1 else None
    halves = (np.arange(len(folders)) if groups is None else groups) % 2
    if len(folders) < 2:
        return None
    findings, order = list(untaught), np.random.default_rng(0).permutation(len(folders))
    for half in (0, 1):
        own = sorted(order[halves[order] == half], key=lambda n: not trial.photos[n].moths.any())
        with tempfile.TemporaryDirectory() as storage:
            lessons = Lessons(Path(storage))
            for n in own[:_REVIEWED]:
                _review(lessons, n, trial.photos[n], untaught[n])
            teacher.load_teaching(counter, lessons)
        for n in np.flatnonzero(halves != half):
            findings[n] = counter.judge(trial.candidates[n])
    counter.learn(None, "")
    return figures_of(trial.photos, findings)


def _review(lessons: Lessons, number: int, truth: Labelled, found: Findings) -> None:
    """As a person would: a word on each find that is shown, and each missed moth added.

    Nobody can see a buried moth, so those under true moths stay in the total.
    """
    photo, name = read_photo(truth.path, 9 * truth.width_mm), str(number)
    shown = Sightings.joined([found.counted, found.doubtful])
    matches, moths = matches_of(truth, shown), truth.boxes[truth.moths].copy()
    moths[matches[matches >= 0]] = shown.boxes[matches >= 0]
    labelled = list(zip(moths, np.array(truth.labels)[truth.moths].tolist(), strict=True))
    labelled += [(box, NOT_A_MOTH) for box in shown.boxes[matches == FALSE]]
    pictures = [picture_of(photo, box, label, truth.width_mm) for box, label in labelled]
    lessons.set_review(name, teacher.keep(lessons, pictures))
    tray = CheckedTray(
        photo=str(truth.path.resolve()),
        sequence=number,
        width_mm=truth.width_mm,
        outline=None,
        review=name,
        moths=moths.tolist(),
        unjudged=truth.boxes[truth.difficult].tolist(),
        total=len(moths) + int(shown.buried[matches >= 0].sum()),
    )
    lessons.set_checked(name, tray)


def rows_of(report: Figures, pheromone: Collection[str] = ()) -> list[list[Any]]:
    """It ends with the mean over the moth traps, or one for `pheromone` and one for the others."""
    rows, groups = [], defaultdict(list)
    for name, trap in report["traps"].items():
        untaught, moths = trap["untaught"], trap["untaught"]["recall"]["of"]
        own = _headline(untaught) + _headline(trap["taught"])
        shown = list(map(percent, own))
        rows.append(
            [name, untaught["photos"], moths, *shown[:3], untaught["false_a_photo"], *shown[3:]]
        )
        if moths >= MOTH_TRAP:
            kind = "pheromone traps" if name in pheromone else "other traps"
            groups[f"mean of {kind}" if pheromone else "mean"].append(own)
    for title, values in groups.items():
        known = [[v for v in column if v is not None] for column in zip(*values, strict=True)]
        means = [percent(float(np.mean(column)) if column else None) for column in known]
        rows.append([title, None, None, *means[:3], None, *means[3:]])
    return rows


def _headline(figures: Figures | None) -> list[float | None]:
    if figures is None:
        return [None] * 3
    return [figures["recall"]["value"], figures["precision"]["value"], figures["count_error"]]
