"""Adds the model card's further figures to `model.json`: `measure.py SETS BUNDLE [PART...]`."""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from trays import WIDTH_MM, Trays

from trapd.analysis.bounds import bounds_of
from trapd.files import photos_in
from trapd.species import TARGETS, UNIDENTIFIED
from trapd.vision.bundle import open_bundle, seal
from trapd.vision.classifier import fit
from trapd.vision.counter import Counter
from trapd.vision.photo import Photo, read_photo
from trapd.vision.teaching import teacher
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.teaching.pictures import picture_of
from trapnet.data.cutouts import cut_from_colour, cut_from_sheet
from trapnet.data.sets import BYCATCH_CLOSE_UPS, CLOSE_UPS, Labelled, read_set
from trapnet.evaluation import figures_of, trial
from trapnet.scoring import match, share

Figures = dict[str, Any]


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
    """Five of each are boxed on one tray and taught. The others lie on a second tray."""
    trays, species = Trays(_val(sets)), {}
    for folder in sorted((sets / f"Unseen{CLOSE_UPS}").iterdir()):
        cut = [cut_from_sheet(read_photo(path).pixels, 20) for path in photos_in(folder)]
        if len(sprites := list(filter(None, cut))) >= 8:
            species[folder.name] = sprites
    right = total = 0
    for first in range(0, len(species) - 3, 4):
        keys = np.array(list(species)[first : first + 4])
        lesson, test = (
            trays.with_moths(
                [(s, n) for n, key in enumerate(keys) for s in species[key][part]], True
            )
            for part in (slice(5), slice(5, None))
        )
        with tempfile.TemporaryDirectory() as storage:
            lessons, photo = Lessons(Path(storage)), Photo.of(lesson.pixels)
            boxed = zip(lesson.boxes, keys[lesson.classes].tolist(), strict=True)
            lessons.add(teacher.keep(lessons, [picture_of(photo, *one, WIDTH_MM) for one in boxed]))
            teacher.load_teaching(counter, lessons)
        found = counter.count(Photo.of(test.pixels), WIDTH_MM)
        matches = match(found.boxes, found.scores, test.boxes, test.boxes[:0], 0.3)
        right += (found.species[matches >= 0] == keys[test.classes[matches[matches >= 0]]]).sum()
        total += len(test.boxes)
    counter.learn(None, "")
    return {"species": len(species) // 4 * 4, "found_and_named": share(right, total)}


def targets(counter: Counter, sets: Path) -> Figures:
    """Each shipped target is named by a layer that was fitted without it."""
    shipped, threshold = counter.shipped, counter.embedder.spec.name_threshold
    figures = {}
    for title, lures in (("no_lures", ()), ("four_lures", TARGETS)):
        names, truth = [], shipped.labels[shipped.labels != UNIDENTIFIED]
        for n in np.flatnonzero(shipped.labels != UNIDENTIFIED):
            layer, one = fit(shipped[np.arange(len(shipped)) != n]), shipped[n : n + 1]
            lengths_mm = np.nan_to_num(one.lengths_mm, nan=18)
            names += list(layer.name(one.views[:, 0], lengths_mm, threshold, lures)[0])
        figures[title] = {
            "right": share((truth == names).sum(), len(truth)),
            "unnamed": share(names.count(UNIDENTIFIED), len(truth)),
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
