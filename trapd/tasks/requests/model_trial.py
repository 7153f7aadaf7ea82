"""Tries a new model against the one in use, on the photos that a person has reviewed."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from trapd.analysis.catch.corrections import unsettled
from trapd.analysis.review.model_trial import Mistakes, added_up, mistakes_of
from trapd.errors import PhotoError, TrapError
from trapd.records import Box, Moth, Record
from trapd.species import NOT_A_MOTH
from trapd.storage.bundles import model_in_use
from trapd.tasks.catch.readings import baited_for, moths_of
from trapd.tasks.trap import Trap, outline_in_force
from trapd.tasks.worker.process import WorkerLostError
from trapd.tasks.worker.protocol import CountRequest, RolloutWorker

log = logging.getLogger(__name__)
MOST_PHOTOS = 10


class ReviewedPhoto(NamedTuple):
    request: CountRequest
    review: str
    moths: list[Moth]
    unjudged: list[Box]

    @property
    def present(self) -> int:
        return sum(moth.species != NOT_A_MOTH for moth in self.moths)


class Trial(Record):
    """The mistakes of the `old` model and the `new` one, on so many photos and moths."""

    photos: int
    moths: int
    old: Mistakes
    new: Mistakes

    @property
    def is_passed(self) -> bool:
        return self.new.total <= self.old.total

    def as_result(self) -> dict[str, Any]:
        return self.model_dump() | {"old": self.old._asdict(), "new": self.new._asdict()}


def reviewed_photos(trap: Trap) -> list[ReviewedPhoto]:
    """The newest that are still on the card. None at all, unless they show a moth.

    On trays without moths, a blind model would make no mistake.
    """
    store, photos = trap.store, []
    captures = filter(None, map(store.capture, store.reviewed()))
    for capture in sorted(captures, key=lambda capture: -capture.sequence):
        path, moths = trap.photo(capture), moths_of(store, capture)
        if capture.count and path and path.is_file() and any(moth.reviewed for moth in moths):
            request = CountRequest(
                path,
                capture.counted_width_mm,
                outline=outline_in_force(trap.config, trap.state),
                lures=baited_for(store, capture.stamp.at),
            )
            unjudged = [*capture.count.fixtures, *(find.box for find in unsettled(capture, moths))]
            review = store.corrections(capture.id)[0].id
            photos.append(ReviewedPhoto(request, review, moths, unjudged))
        if len(photos) == MOST_PHOTOS:
            break
    return photos if any(photo.present for photo in photos) else []


def try_model(trap: Trap, worker: RolloutWorker, bundle: Path) -> Trial | None:
    """None if there is nothing to try it on. Raises TrapError if it does not run."""
    worker.load_for_trial(bundle)
    photos, new = [], []
    for photo in reviewed_photos(trap):
        try:
            new.append(_mistakes(worker, photo))
            photos.append(photo)
        except PhotoError as error:
            log.warning("trial: %s is left out: %s", photo.request.photo.name, error)
    if not (moths := sum(photo.present for photo in photos)):
        return None
    try:
        worker.load_for_trial(model_in_use(trap.config))
        old = added_up(_mistakes(worker, photo) for photo in photos)
    except WorkerLostError:
        raise
    except TrapError as error:  # so that a sound model can replace a damaged one
        log.warning("trial: the model in use finds nothing: %s", error)
        old = Mistakes(missed=moths)
    return Trial(photos=len(photos), moths=moths, old=old, new=added_up(new))


def _mistakes(worker: RolloutWorker, photo: ReviewedPhoto) -> Mistakes:
    found = worker.find_in_trial(photo.request, photo.review)
    return mistakes_of(found, photo.moths, photo.unjudged)
