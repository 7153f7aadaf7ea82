"""Fits a detector to a site's photos that have no labels, but a few checked counts."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trapd.errors import TrapError, UsageError
from trapd.files import photos_in
from trapd.species import UNIDENTIFIED
from trapd.vision.boxes import share_inside
from trapd.vision.bundle import Bundle, seal
from trapd.vision.counter import Counter
from trapd.vision.outline import propose_outline
from trapd.vision.photo import read_photo
from trapd.vision.scores import with_odds
from trapd.vision.sightings import Candidates, Sightings
from trapnet import bundling
from trapnet.data.sets import UNSURE_LABEL, Labelled
from trapnet.scoring import count_error

_FEWEST_CHECKED, _FEWEST_LONE = 3, 10
_SURE_ODDS, _TOUCHING = 10, 0.1
# Each is times the value of the model that training began from. Of equals, the first is taken.
_THRESHOLD_ODDS, _HEAP_SCALES = (1, 0.7, 1.5, 0.5, 2, 0.3, 3, 5, 8), (1, 0.7, 1.4, 0.4, 2, 0)


class Errors(NamedTuple):
    """On the checked photos. For `after`, each was left out while the threshold was chosen."""

    before: float | None
    after: float | None


def checked_counts(folder: Path, pairs: Sequence[str]) -> dict[Path, int]:
    """From `--checked PHOTO=COUNT`. A photo is named by its file, with or without the ending."""
    photos, counts = photos_in(folder), {}
    for pair in pairs:
        name, _, count = (part.strip() for part in pair.rpartition("="))
        meant = [p for p in photos if Path(name).name.lower() in (p.name.lower(), p.stem.lower())]
        if not count.isdecimal() or len(meant) != 1:
            raise UsageError(f"--checked {pair}: give one photo of {folder}, =, and its moths")
        counts[meant[0]] = int(count)
    if len(counts) < _FEWEST_CHECKED or not any(counts.values()):
        raise UsageError(f"--checked: give at least {_FEWEST_CHECKED} photos, some with moths")
    return counts


def model_labelled(bundle: Bundle, paths: Sequence[Path], width_mm: float) -> list[Labelled]:
    """A moth that lies alone and is clear gets a box. Every other find is unsure."""
    counter, photos = Counter(bundle), []
    for path in paths:
        photo = read_photo(path, counter.enough_width(width_mm))
        found = counter.examine(photo, width_mm, propose_outline(photo))
        shown = Sightings.joined([found.counted, found.doubtful])
        is_alone = share_inside(shown.boxes, shown.boxes).sum(1) - 1 < _TOUCHING
        is_clear = shown.scores >= with_odds(counter.threshold, _SURE_ODDS)
        labels = np.where(is_alone & is_clear & (shown.buried == 0), UNIDENTIFIED, UNSURE_LABEL)
        empty = Labelled(path, (photo.width, photo.height), width_mm)
        photos.append(empty.plus(shown.boxes, labels.tolist()))
    if (lone := sum(int(photo.moths.sum()) for photo in photos)) < _FEWEST_LONE:
        raise TrapError(
            f"the photos that are not checked show {lone} clear moths that lie alone, and "
            f"{_FEWEST_LONE} are needed; add photos of light catches"
        )
    return photos


def make_bundle(
    run: Path, photos: Sequence[Labelled], checked: Mapping[Path, int], start: Bundle
) -> tuple[Bundle, Errors]:
    """It has the identifier of `start`. Its threshold and heap scale fit the checked counts."""
    source = f"{len(photos)} model-labelled photos of one site, and {len(checked)} checked counts"
    sources = [source, *start.manifest.learned_from]
    bundle = bundling.export_bundle(run, run / "bundle", photos, bundling.naming_of(start), sources)
    old, new, truths = Counter(start), Counter(bundle), np.array(list(checked.values()))
    before = _counts(old, [_candidates(old, path, photos[0].width_mm) for path in checked])
    seen = [_candidates(new, path, photos[0].width_mm) for path in checked]
    choices, counts = [], []
    for odds, scale in product(_THRESHOLD_ODDS, _HEAP_SCALES):
        new.threshold = with_odds(old.threshold, odds)
        heaps = min(old.calibration.heaps * scale, 10)
        new.calibration = old.calibration.model_copy(update={"heaps": heaps})
        choices.append((new.calibration, new.threshold))
        counts.append(_counts(new, seen))
    off = np.abs(np.array(counts) - truths)
    without_each = (off.sum(1, keepdims=True) - off).argmin(0)
    left_out = [counts[best][n] for n, best in enumerate(without_each)]
    errors = Errors(count_error(before, truths), count_error(left_out, truths))
    bundle = bundling.with_calibration(bundle, *choices[off.sum(1).argmin()])
    accuracy = {"count_error_on_checked_photos": errors._asdict()}
    return seal(bundle.folder, bundle.manifest.model_copy(update={"accuracy": accuracy})), errors


def _candidates(counter: Counter, path: Path, width_mm: float) -> Candidates:
    photo = read_photo(path, counter.enough_width(width_mm))
    return counter.candidates(photo, width_mm, propose_outline(photo))


def _counts(counter: Counter, seen: Sequence[Candidates]) -> list[int]:
    return [counter.judge(candidates).counted.total for candidates in seen]
