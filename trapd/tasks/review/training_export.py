"""Writes a trap's reviewed photos as a VOC set that `trapnet train` reads."""

from datetime import date
from pathlib import Path

from trapd.analysis.catch.corrections import corrected
from trapd.config import Config
from trapd.errors import TrapError
from trapd.storage.photos import photo_path
from trapd.storage.reader import reading_trap
from trapd.vision.voc_writer import write_voc


def export_reviewed(config: Config, root: Path, since: date | None, until: date | None) -> int:
    """A moth that nobody confirmed is `difficult`, so that the model never learns from itself."""
    directory, written = config.storage.directory, 0
    with reading_trap(directory) as store:
        for capture_id in sorted(store.reviewed()) if store else ():
            capture = store.capture(capture_id) if store else None
            photo = photo_path(directory, capture)
            if not (store and capture and capture.photo and photo):
                continue
            day = capture.stamp.at.astimezone(config.trap.zone).date()
            if (since or day) <= day <= (until or day):
                moths = corrected(capture, store.corrections(capture.id))
                rows = [(moth.box, moth.species, not moth.reviewed) for moth in moths]
                size = capture.photo.width, capture.photo.height
                write_voc(
                    root,
                    f"{config.trap.id}-{photo.stem}",
                    photo,
                    size,
                    capture.counted_width_mm,
                    rows,
                )
                written += 1
    if not written:
        raise TrapError("export: no photo has been reviewed; review some on the field page")
    return written
