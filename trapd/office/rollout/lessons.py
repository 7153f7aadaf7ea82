"""Makes a lesson from pictures or from reviews. It loads the image libraries."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from trapd.config.limits import LESSON_BYTES
from trapd.errors import PhotoError, TrapError
from trapd.mqtt.rollout import LESSON_FILE
from trapd.notices import Notice
from trapd.office.review.examples import corrected_crops
from trapd.office.rollout.library import Library, Rollout
from trapd.office.store.database import Fleet
from trapd.vision.teaching.lesson_file import is_label, pack
from trapd.vision.teaching.pictures import Picture, picture_of_crop

log = logging.getLogger(__name__)


def add_lesson(
    library: Library, name: str, pictures: Sequence[Picture], who: str, now: datetime
) -> Rollout:
    file = library.keep_file([pack(pictures)], LESSON_BYTES)
    labels = {picture.name: picture.label for picture in pictures}
    examples = dict(Counter(labels.values()).most_common())
    name = " ".join(name.split())
    try:
        return library.add(
            Rollout(file.sha256, "lesson", name, {LESSON_FILE: file}, examples, now, who)
        )
    finally:
        library.discard([file])


def reviewed_pictures(fleet: Fleet, traps: Sequence[str], since: datetime | None) -> list[Picture]:
    """The moths on which a person gave a word, here or at these traps. No `traps` is all."""
    pictures = []
    crops = corrected_crops(fleet, traps or None, since)
    for crop in (one for one in crops if is_label(one.species)):
        try:
            pictures.append(picture_of_crop(crop.jpeg, crop.species, crop.length_mm))
        except PhotoError as error:
            log.warning("lesson: a moth from %s is left out: %s", crop.trap, error)
    if not pictures:
        raise TrapError(Notice("lesson_no_reviews"))
    return pictures
