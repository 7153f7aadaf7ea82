"""Adds the model card's further figures to `model.json`: `measure.py SETS BUNDLE [PART...]`."""

import json
import sys
import tempfile
from collections import Counter as Tally
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from trays import WIDTH_MM, Trays

from trapd.analysis.catch.bounds import bounds_of
from trapd.files import photos_in
from trapd.species import NOT_A_MOTH, UNIDENTIFIED
from trapd.vision.boxes import ROUGHLY, match
from trapd.vision.bundle import open_bundle, seal
from trapd.vision.classifier import fit
from trapd.vision.counter import Counter
from trapd.vision.photo import Photo, read_photo
from trapd.vision.sightings import Sightings
from trapd.vision.teaching import teacher
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.teaching.pictures import picture_of
from trapnet.data.cutouts import cut_from_colour, cut_from_sheet
from trapnet.data.scene import Scene
from trapnet.data.sets import BYCATCH_CLOSE_UPS, CLOSE_UPS, Labelled, read_set
from trapnet.evaluation import figures_of, trial
from trapnet.scoring import share

Figures = dict[str, Any]
_TRIALS, _TAPS = 12, 12


def _val(sets: Path) -> list[Labelled]:
    return read_set(sets / "belt", 200, split=False).val


def belt_val(counter: Counter, sets: Path) -> Figures:
    """Photos that it never saw, of a trap that it did. Only the contest's boxes have a species."""
    trials = [trial(counter, photo) for photo in _val(sets)]
    contest = [
        t._replace(truth=replace(t.truth, difficult=np.array(t.truth.labels) == UNIDENTIFIED))
        for t in trials
        if t.truth.labels
    ]
    figures = figures_of(trials)
    return {
        "recall_of_the_contest_s_moths": figures_of(contest)["recall"],
        "recall": figures["recall"],
        "precision": figures["precision"],
    }


def composed(counter: Counter, sets: Path) -> Figures:
    paths = photos_in(sets / f"Unseen{BYCATCH_CLOSE_UPS}")
    others = [cut_from_colour(read_photo(path, 200).pixels, 16) for path in paths]
    trays = Trays(_val(sets), list(filter(None, others)))
    false = [len(counter.count(Photo.of(trays.with_bycatch(n % 2)), WIDTH_MM)) for n in range(6)]
    heaps = []
    for count, across_mm in ((20, 60), (50, 80), (50, 120), (100, 120), (100, 160), (200, 200)):
        found = counter.examine(Photo.of(trays.with_heap(count, across_mm)), WIDTH_MM)
        bounds = bounds_of(found.counted.moths(), len(found.doubtful), found.hidden)
        heaps.append(
            {
                "moths": count,
                "across_mm": across_mm,
                "boxes": len(found.counted),
                "count": found.counted.total,
                "bounds": bounds,
            }
        )
    return {"false_moths_among_40_other_insects": false, "heaps": heaps}


def four_new_species(counter: Counter, sets: Path) -> Figures:
    """Two trays of 60 have other specimens of the same four species, and of six more.

    The first is reviewed with a few taps, and the second is then counted.
    """
    trays, rng, species = Trays(_val(sets)), np.random.default_rng(1), {}
    for folder in sorted((sets / f"Unseen{CLOSE_UPS}").iterdir()):
        cut = [cut_from_sheet(read_photo(path).pixels, 20) for path in photos_in(folder)]
        if len(sprites := list(filter(None, cut))) >= 2:
            species[folder.name] = sprites
    common = [key for key in species if len(species[key]) >= 8]
    given, true = [], []
    for number in range(_TRIALS):
        four = rng.choice(common, 4, replace=False).tolist()
        keys = four + [key for key in rng.permutation(list(species)) if key not in four][:6]
        labels = np.array([*four, *[UNIDENTIFIED] * 6, NOT_A_MOTH], object)
        first, second = (
            trays.with_moths(
                [
                    (sprite, n)
                    for n, key in enumerate(keys)
                    for sprite in islice(cycle(species[key][half::2]), 12 if n < 4 else 2)
                ],
                number % 2 == 0,
            )
            for half in (0, 1)
        )
        found, truth = _found_on(counter, first, labels)
        photo = Photo.of(first.pixels)
        named = _tapped(found.groups, truth)
        pictures = [picture_of(photo, found.boxes[n], key, WIDTH_MM) for n, key in named.items()]
        with tempfile.TemporaryDirectory() as storage:
            lessons = Lessons(Path(storage))
            lessons.add(teacher.keep(lessons, pictures))
            teacher.load_teaching(counter, lessons)
        found, truth = _found_on(counter, second, labels)
        given += list(found.species)
        true += list(truth)
        counter.learn(None, "")
    names, truths = np.array(given), np.array(true)
    of_the_four, is_named = ~np.isin(truths, (UNIDENTIFIED, NOT_A_MOTH)), names != UNIDENTIFIED
    others = truths == UNIDENTIFIED
    return {
        "found": share(of_the_four.sum(), _TRIALS * 48),
        "named_right": share((of_the_four & (names == truths)).sum(), of_the_four.sum()),
        "named_wrong": share((of_the_four & is_named & (names != truths)).sum(), of_the_four.sum()),
        "others_given_a_name": share((others & is_named).sum(), others.sum()),
    }


def _found_on(counter: Counter, tray: Scene, labels: np.ndarray) -> tuple[Sightings, np.ndarray]:
    """And each find's true label. A false find has the last."""
    found = counter.examine(Photo.of(tray.pixels), WIDTH_MM).counted
    matches = match(found.boxes, found.scores, tray.boxes, tray.boxes[:0], ROUGHLY)
    return found, labels[np.where(matches >= 0, tray.classes[matches.clip(0)], -1)]


def _tapped(groups: np.ndarray, truth: np.ndarray) -> dict[int, str]:
    """The labels that a person gives. Taking a stray out is a tap, and naming the group another.

    They begin with a group of each kind, and go on with those that name most moths for a tap.
    """
    choices = []
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        key = Tally(truth[own]).most_common(1)[0][0]
        choices.append((own[truth[own] == key], 1 + (truth[own] != key).sum(), key))
    named: dict[int, str] = {}
    taps = 0
    while choices := [one for one in choices if taps + one[1] <= _TAPS and one[0][0] not in named]:
        moths, cost, key = max(
            choices, key=lambda c: (c[2] not in named.values(), len(c[0]) / c[1])
        )
        named |= dict.fromkeys(moths.tolist(), key)
        taps += cost
    return named


def targets(counter: Counter, sets: Path) -> Figures:
    """The shipped examples of one camera are named by a layer that has no pest from that camera.

    Only a trap's examples have a length.
    """
    assert counter.embedder
    shipped, threshold = counter.shipped, counter.embedder.spec.name_threshold
    is_pest, on_a_trap = shipped.labels != UNIDENTIFIED, ~np.isnan(shipped.lengths_mm)
    figures = {}
    for title, tested in (("belt", is_pest & on_a_trap), ("pest-moths", is_pest & ~on_a_trap)):
        own = shipped[tested]
        names = fit(shipped[~tested]).name(own.views[:, 0], own.lengths_mm, threshold).species
        figures[title] = {
            "right": share((names == own.labels).sum(), len(own)),
            "wrong": share(((names != own.labels) & (names != UNIDENTIFIED)).sum(), len(own)),
        }
    return figures


def main(sets: str, folder: str, *parts: str) -> None:
    bundle = open_bundle(Path(folder))
    counter, accuracy = Counter(bundle), dict(bundle.manifest.accuracy)
    for measure in (belt_val, composed, four_new_species, targets):
        if measure.__name__ in parts or not parts:
            accuracy[measure.__name__] = measure(counter, Path(sets))
            print(measure.__name__, json.dumps(accuracy[measure.__name__]), flush=True)
    seal(bundle.folder, bundle.manifest.model_copy(update={"accuracy": accuracy}))


if __name__ == "__main__":
    main(*sys.argv[1:])
