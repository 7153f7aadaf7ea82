"""Adds a lesson if it makes the naming no worse, and gives a counter what the site has taught."""

import contextlib
import io
import itertools
import logging
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import simplejpeg

from trapd.errors import TrapError
from trapd.files import write_whole
from trapd.notices import Notice
from trapd.species import ENOUGH_EXAMPLES, NOT_A_MOTH, TARGETS, UNIDENTIFIED, display_name, in_order
from trapd.vision.classifier import fit
from trapd.vision.counter import Counter
from trapd.vision.examples import Examples
from trapd.vision.scores import fit_moth_layer
from trapd.vision.site_fit import fit_site
from trapd.vision.teaching.checked import candidates_on, checked_photo
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.teaching.pictures import BOX, Picture, length_mm

log = logging.getLogger(__name__)
_FOLDS = 4
_AT_A_TIME = 128  # saved in steps, so a job that runs out of time does not start afresh
_FEW, _MOST_TAKEN, _MOSTLY = 3, 0.25, 0.6


def load_teaching(counter: Counter, lessons: Lessons, but_review: str | None = None) -> None:
    """With `but_review`, as if that photo had not been reviewed."""
    if counter.embedder is None:
        return
    left_out = [] if but_review is None else [but_review]
    trays = [tray for tray in lessons.checked().values() if tray.review not in left_out]
    found = [(candidates_on(counter, lessons, tray), tray) for tray in trays]
    usable = [(candidates, tray) for candidates, tray in found if candidates]
    whole = [tray.review for _, tray in usable if tray.review and tray.moths is not None]
    labels, unchecked = lessons.labels(left_out), lessons.labels([*left_out, *whole])
    site = _examples(counter, lessons, labels)
    is_unchecked = np.array([name in unchecked for name in labels], bool)
    counter.learn(site, lessons.digest(), site[is_unchecked] if site else None)
    photos = [checked_photo(counter, *one) for one in usable]
    counter.site_fit = fit_site(photos, counter.threshold, counter.calibration)


def keep(lessons: Lessons, pictures: Sequence[Picture]) -> dict[str, str]:
    """Store the pictures. Returns the lesson that names them."""
    for picture in pictures:
        if not lessons.picture(picture.name).exists():
            write_whole(lessons.picture(picture.name), picture.jpeg)
    return {picture.name: picture.label for picture in pictures}


def teach(
    counter: Counter, lessons: Lessons, pictures: Sequence[Picture], sent: str | None = None
) -> dict[str, Any]:
    """Returns the report. Accuracy is by cross-validation over the site's examples.

    `sent` is the office's id for the lesson, by which it can take it back.
    """
    if counter.embedder is None:
        raise TrapError(Notice("lesson_needs_identifier"))
    old = lessons.labels()
    lesson = keep(lessons, pictures)
    labels = old | lesson
    site = _examples(counter, lessons, labels)
    if site is None:
        raise TrapError("teaching: there are no examples")
    known = np.array([old.get(name) == label for name, label in labels.items()])
    before, after = (_cross_validated(counter.shipped, site, use) for use in (known, known | True))
    threshold = counter.embedder.spec.name_threshold
    at_fault = _taking_from_earlier(site, known, before, after) or (
        [] if known.any() else _swapped(counter.shipped, site, threshold)
    )
    if at_fault:
        for name in lesson.keys() - old.keys():
            lessons.picture(name).unlink()
    elif labels != old or sent:
        lessons.add(lesson, sent)
    keys = sorted(set(site.labels.tolist()))
    right_before, right = (
        [float((names[site.labels == key] == key).mean()) for key in keys]
        for names in (before, after)
    )
    species = {
        key: {"examples": int((site.labels == key).sum()), "accuracy": round(share, 3)}
        for key, share in zip(keys, right, strict=True)
    }
    return {
        "kept": not at_fault,
        "at_fault": at_fault,
        "accuracy_before": round(float(np.mean(right_before)), 3),
        "accuracy": round(float(np.mean(right)), 3),
        "species": species,
        "advice": _advice(species, counter.species, counter.listed),
    }


def _cross_validated(shipped: Examples, site: Examples, usable: np.ndarray) -> np.ndarray:
    """The label that each of the site's examples gets from layers that never saw it."""
    folds = np.empty(len(site), int)
    folds[np.argsort(site.labels, kind="stable")] = np.arange(len(site)) % _FOLDS
    names = np.empty(len(site), object)
    for fold in np.unique(folds):
        held, taught = folds == fold, site[(folds != fold) & usable]
        embeddings = site.views[held, 0]
        given = fit(shipped, taught).name(embeddings, site.lengths_mm[held], 0)[0]
        if taught:
            given[fit_moth_layer(taught).logits(embeddings) < -1] = NOT_A_MOTH
        names[held] = given
    return names


def _taking_from_earlier(
    site: Examples, known: np.ndarray, before: np.ndarray, after: np.ndarray
) -> list[str]:
    """The new labels that take many examples from a species that was taught before."""
    at_fault = []
    for key in sorted(set(site.labels[~known].tolist())):
        for earlier in set(site.labels[known].tolist()) - {key, UNIDENTIFIED}:
            own = known & (site.labels == earlier)
            taken = ((before == earlier) & (after == key))[own]
            # A species of two or three examples is easily lost by chance.
            if taken.sum() >= _FEW and taken.mean() > _MOST_TAKEN:
                at_fault.append(key)
    return list(dict.fromkeys(at_fault))


def _swapped(shipped: Examples, site: Examples, threshold: float) -> list[str]:
    """In a first lesson, the targets that the shipped model is sure are each other."""
    names = fit(shipped).name(site.views[:, 0], site.lengths_mm, threshold)[0]
    taken_for = {
        key: other
        for key, other in itertools.permutations(TARGETS, 2)
        if (own := site.labels == key).sum() >= _FEW and (names[own] == other).mean() > _MOSTLY
    }
    return [key for key, other in taken_for.items() if other in taken_for]


def _advice(
    taught: dict[str, dict[str, Any]], species: Sequence[str], listed: Sequence[str]
) -> list[str]:
    unlisted = in_order(taught.keys() - listed) if listed else []
    advice = [f"add {key} to trap.species, or it counts as unidentified" for key in unlisted]
    for key in dict.fromkeys([*species, *listed, *taught, UNIDENTIFIED]):
        name = "moths of other species" if key == UNIDENTIFIED else display_name(key)
        figures = taught.get(key, {"examples": 0})
        if (lacking := ENOUGH_EXAMPLES - figures["examples"]) > 0 and key != NOT_A_MOTH:
            advice.append(f"add {lacking} more: {name}")
        elif figures["accuracy"] < 0.85:
            advice.append(f"check the labels, and add worn and turned ones: {name}")
    return advice


def _examples(counter: Counter, lessons: Lessons, labels: dict[str, str]) -> Examples | None:
    """Embeddings are cached by model, so after an upgrade they come afresh from the pictures.

    A picture that cannot be read is taken out of `labels`.
    """
    if not labels or counter.embedder is None:
        return None
    cache = lessons.folder / f"{counter.bundle.id}.npz".replace("/", "_")
    views: dict[str, np.ndarray] = {}
    with (
        contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile),
        np.load(cache) as z,
    ):
        views = dict(zip(z["names"].tolist(), z["views"], strict=True))
    missing = [name for name in labels if name not in views]
    for first in range(0, len(missing), _AT_A_TIME):
        read = ((name, _pixels(lessons, name)) for name in missing[first : first + _AT_A_TIME])
        if pictures := {name: (pixels, BOX) for name, pixels in read if pixels is not None}:
            views |= zip(pictures, counter.embedder.views(list(pictures.values())), strict=True)
            file = io.BytesIO()
            np.savez(file, names=list(views), views=list(views.values()))
            with contextlib.suppress(OSError):  # `count` may run as a user who can only read
                write_whole(cache, file.getvalue())
    for name in labels.keys() - views.keys():
        del labels[name]
    if not labels:
        return None
    return Examples(
        np.array([views[name] for name in labels]),
        np.array([length_mm(name) for name in labels]),
        np.array(list(labels.values())),
    )


def _pixels(lessons: Lessons, name: str) -> np.ndarray | None:
    """One bad picture must not stop a trap from counting."""
    try:
        return np.asarray(simplejpeg.decode_jpeg(lessons.picture(name).read_bytes()))
    except (OSError, ValueError):
        log.error("teaching: %s is missing or damaged, and is left out", lessons.picture(name))
        return None
