"""Corrections by a person, and recounts by a newer model. Both go out as revisions.

A correction is stored at once, even while a job is running. `follow_up` does the slow rest.
"""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from trapd.analysis.catch.corrections import corrected, in_force, is_finished, with_ids_of
from trapd.analysis.review.desk import is_from_desk
from trapd.analysis.review.taps import Step
from trapd.errors import PhotoError, TrapError
from trapd.notices import Notice
from trapd.records import Box, Capture, Correction, Reading, new_id
from trapd.tasks.catch.readings import count_moths, moths_of, record
from trapd.tasks.publishing import pest_alerts
from trapd.tasks.review import checks
from trapd.tasks.trap import Trap

log = logging.getLogger(__name__)
Learn = Callable[[Path, float, str, Sequence[Correction]], None]


def correctable(trap: Trap, reading_id: str, boxes: Sequence[Box]) -> Capture:
    capture = trap.store.capture(reading_id)
    if capture is None or capture.photo is None or capture.count is None or capture.gap:
        raise TrapError(Notice("review_no_count"))
    for x1, y1, x2, y2 in boxes:
        if not (0 <= x1 < x2 <= capture.photo.width and 0 <= y1 < y2 <= capture.photo.height):
            raise TrapError(Notice("review_box_outside"))
    return capture


def correct(
    trap: Trap,
    reading_id: str,
    labels: Sequence[tuple[Box, str]],
    tap: str | None = None,
    added_id: str | None = None,
) -> Reading | None:
    """Each label names the moth in a box, says that it is none, or adds one with `added_id`."""
    with trap.store.writing:
        capture = correctable(trap, reading_id, [box for box, _ in labels])
        assert capture.count
        earlier, now, tap = trap.store.corrections(capture.id), trap.now(), tap or new_id()
        known = [*capture.count.doubtful, *corrected(capture, earlier)]
        ids = {moth.box: moth.id for moth in known}
        corrections = [
            Correction(
                id=f"{len(earlier) + n:06d}-{new_id()}",
                capture_id=capture.id,
                moth_id=ids.get(box, added_id),
                box=box,
                species=key,
                stamp=now,
                tap=tap,
            )
            for n, (box, key) in enumerate(labels)
        ]
        ids = {moth.box: moth.id for moth in corrected(capture, [*earlier, *corrections])}
        corrections = [one.but(moth_id=ids.get(one.box)) for one in corrections]
        return record(trap.store, trap.config, capture, *corrections)


def _undoable(corrections: Sequence[Correction]) -> dict[str, list[Correction]]:
    """By their taps, oldest first. What came from the office's desk is taken back there."""
    taps: dict[str, list[Correction]] = {}
    for one in in_force(corrections):
        if not is_from_desk(one):
            taps.setdefault(one.tap or one.id, []).append(one)
    return taps


def steps_of(capture: Capture, corrections: Sequence[Correction]) -> list[Step]:
    """The taps that can be undone on the trap, oldest first."""
    ids = {moth.box: moth.id for moth in corrected(capture, corrections)}
    steps = {tap: Step(id=tap, names={}, was={}) for tap in _undoable(corrections)}
    so_far: dict[str, str] = {}
    for one in in_force(corrections):
        key = one.moth_id or ids.get(one.box, "")
        if step := steps.get(one.tap or one.id):
            step.names[key] = one.species
            if key in so_far:
                step.was[key] = so_far[key]
        so_far[key] = one.species
    return list(steps.values())


def undo(trap: Trap, reading_id: str, tap: str, undoes: str | None = None) -> None:
    """Take back the tap that it `undoes`, or else the last one that is in force."""
    with trap.store.writing:
        capture = trap.store.capture(reading_id)
        standing = _undoable(trap.store.corrections(reading_id))
        together = standing.get(undoes or next(reversed(standing), ""))
        if capture and together:
            record(trap.store, trap.config, capture, *(one.but(undone_by=tap) for one in together))


def follow_up(trap: Trap, learn: Learn) -> None:
    """Bring the alerts and the lessons up to date with the corrections, a photo at a time."""
    if trap.state.untaught:
        pest_alerts.update(trap.store, trap.config, trap.now().at)
    for capture_id in trap.state.untaught:
        capture, corrections = trap.store.capture(capture_id), trap.store.corrections(capture_id)
        last_words = {one.moth_id or one.box: one for one in in_force(corrections)}
        if capture and corrections and (photo := trap.photo(capture)):
            try:
                learn(photo, capture.counted_width_mm, corrections[0].id, list(last_words.values()))
            except PhotoError as error:
                log.warning("review: the count is corrected, but nothing was learned: %s", error)
        with trap.store.writing:
            if capture:
                checks.teach(trap, capture, moths_of(trap.store, capture))
            if trap.store.corrections(capture_id) == corrections:
                trap.store.mark_taught(capture_id)


def recount(trap: Trap, since: datetime | None, width_mm: float | None) -> dict[str, int]:
    """Old counts stay on record, and corrections outrank the new ones."""
    totals = {"counted": 0, "revised": 0, "passed_over": 0}
    for stored in trap.store.every_capture(outcome="usable"):
        if (since and stored.stamp.at < since) or trap.clock.stopping.is_set():
            continue
        measured = stored.but(width_mm=width_mm or stored.width_mm)
        recounted = None if _is_reviewed(trap, stored) else _counted_again(trap, measured)
        with trap.store.writing:
            before = after = trap.store.reading(stored.id)
            if _is_reviewed(trap, stored):  # that may have come about while it was counted
                after, recounted = record(trap.store, trap.config, measured), None
            elif recounted:
                after = record(trap.store, trap.config, recounted)
        totals["counted" if recounted else "passed_over"] += before is not None
        totals["revised"] += after != before
    pest_alerts.update(trap.store, trap.config, trap.now().at)
    return totals


def _is_reviewed(trap: Trap, capture: Capture) -> bool:
    """No model knows better than a finished review, so such a photo keeps its finds."""
    return is_finished(capture, moths_of(trap.store, capture))


def _counted_again(trap: Trap, stored: Capture) -> Capture | None:
    capture = count_moths(trap, stored.but(count=None, awaits_count=True))
    if capture.count is None or not (capture.count.compared or stored.count is None):
        return None
    return capture.but(count=with_ids_of(moths_of(trap.store, stored), capture.count))
