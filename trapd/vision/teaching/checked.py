"""The photos that a site has checked, as a counter's own finds on them."""

import contextlib
import io
import logging
import zipfile
from pathlib import Path

import numpy as np

from trapd.errors import PhotoError
from trapd.files import write_whole
from trapd.vision.boxes import IGNORED, ROUGHLY, Detections, match
from trapd.vision.counter import Counter
from trapd.vision.embedder import Seen
from trapd.vision.outline import propose_outline
from trapd.vision.photo import read_photo
from trapd.vision.sightings import Candidates
from trapd.vision.site_fit import CheckedPhoto
from trapd.vision.teaching.lessons import CheckedTray, Lessons

log = logging.getLogger(__name__)


def checked_photo(counter: Counter, candidates: Candidates, tray: CheckedTray) -> CheckedPhoto:
    untaught, taught = (counter.model_scores(candidates, taught) for taught in (False, True))
    moths, unjudged = (
        np.array(boxes or ()).reshape(-1, 4) for boxes in (tray.moths, tray.unjudged)
    )
    matches = match(candidates.found.boxes, untaught, moths, unjudged, ROUGHLY)
    judged = (matches != IGNORED) & (tray.moths is not None)
    return CheckedPhoto(candidates, untaught, taught, judged, matches >= 0, tray.total)


def candidates_on(counter: Counter, lessons: Lessons, tray: CheckedTray) -> Candidates | None:
    """They are cached by model, and outlive the photo. None if there is no find, or no photo."""
    name = f"{Path(tray.photo).stem}-{tray.width_mm:g}-{counter.bundle.id}.npz".replace("/", "_")
    cache = lessons.finds_folder / name
    with (
        contextlib.suppress(OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile),
        np.load(cache) as saved,
    ):
        found = Detections(*(saved[name] for name in Detections.__dataclass_fields__))
        return Candidates(found, saved["lengths_mm"], Seen(saved["logits"], saved["embeddings"]))
    try:
        photo = read_photo(lessons.folder.parent / tray.photo, counter.enough_width(tray.width_mm))
    except PhotoError as error:
        log.info("teaching: a checked photo is left out: %s", error)
        return None
    fresh = counter.candidates(photo, tray.width_mm, tray.outline or propose_outline(photo))
    if fresh.seen is None:
        return None
    file = io.BytesIO()
    np.savez(file, **vars(fresh.found), **fresh.seen._asdict(), lengths_mm=fresh.lengths_mm)
    with contextlib.suppress(OSError):  # `count` may run as a user who can only read
        write_whole(cache, file.getvalue())
    return fresh
