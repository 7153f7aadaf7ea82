"""Counts a capture, and publishes its reading or a revision of it."""

import logging
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from trapd.analysis.catch.corrections import corrected
from trapd.analysis.catch.lure_log import baited
from trapd.analysis.catch.scale import fits_width, lengths_mm, width_doubt
from trapd.analysis.catch.tally import reading_of
from trapd.analysis.review.accuracy import with_checked_bounds
from trapd.config import Config
from trapd.errors import PhotoError, TrapError
from trapd.mqtt.payloads import catch_message, latest_message
from trapd.notices import Notice
from trapd.records import Capture, Correction, Moth, Reading
from trapd.species import counts_of, unless_targets
from trapd.storage.reader import TrapDatabase
from trapd.storage.store import Store
from trapd.tasks.review import checks
from trapd.tasks.trap import NO_WIDTH, Trap, outline_in_force, width_in_force
from trapd.tasks.worker.process import WorkerLostError
from trapd.tasks.worker.protocol import CleanTray, CountRequest, Earlier

log = logging.getLogger(__name__)
_READ = ("catch", "before_sweep")


def moths_of(store: TrapDatabase, capture: Capture) -> list[Moth]:
    return corrected(capture, store.corrections(capture.id))


def captures_before(store: TrapDatabase, capture: Capture) -> list[Capture]:
    """Newest first: the baselines before a capture, and the capture that they followed."""
    before = []
    while since := store.capture(capture.since):
        before.append(capture := since)
        if since.purpose != "baseline":
            break
    return before


def baited_for(store: TrapDatabase, at: datetime, since: datetime | None = None) -> tuple[str, ...]:
    """The species whose lure was in the trap at that time, or at any time `since` another."""
    return baited(store.lures_since(min(since or at, at)), at, since)


def count_moths(trap: Trap, capture: Capture) -> Capture:
    """The capture with its count, not yet stored. If counting fails, the capture as it was."""
    photo = trap.photo(capture)
    if photo is None or not capture.usable:
        return capture
    capture = capture.but(width_mm=capture.width_mm or width_in_force(trap.config, trap.state))
    try:
        if capture.width_mm is None:
            raise TrapError(Notice("counting_problem", problem=NO_WIDTH))
        request = _request(trap, capture, photo)
        try:
            count = trap.worker.count(request)
        except WorkerLostError:
            if trap.clock.stopping.is_set():
                return capture
            count = trap.worker.count(request._replace(cpu_only=True))
    except PhotoError as error:
        log.error("%s cannot be counted: %s", photo.name, error)
        return capture.but(awaits_count=False)
    except TrapError as error:
        trap.health.report("counting", Notice("counted_later", fault=error))
        return capture
    trap.health.report("counting", None)
    capture = capture.but(count=with_checked_bounds(count, trap.state.checks), awaits_count=False)
    _check_width(trap, capture, request.lures)
    return capture


def _check_width(trap: Trap, capture: Capture, lures: Sequence[str]) -> None:
    assert capture.photo
    width_mm = capture.counted_width_mm
    lengths = lengths_mm(moths_of(trap.store, capture), capture.photo.width / width_mm)
    if (fits := fits_width(lengths, lures)) is not None:
        trap.health.report(
            "width",
            None if fits else Notice("width_wrong", problem=width_doubt(lengths, width_mm)),
            width_mm=width_mm,
        )


def _request(trap: Trap, capture: Capture, photo: Path) -> CountRequest:
    store = trap.store
    outline, since = outline_in_force(trap.config, trap.state), store.capture(capture.since)
    lures = baited_for(store, capture.stamp.at, since.stamp.at if since else None)
    request = CountRequest(photo, capture.counted_width_mm, outline=outline, lures=lures)
    before = store.capture(capture.earlier)
    if capture.purpose == "baseline":
        request = request._replace(follows="sweep")
    if capture.purpose == "fresh" or (capture.gap == "service" and before is None):
        request, before = request._replace(follows="service"), store.usable_before(capture.sequence)
    if before is None:
        return request
    cleared = store.usable_before(capture.sequence, cleared=True)
    if cleared and cleared.count and (clean_photo := trap.photo(cleared)):
        request = request._replace(clean=CleanTray(clean_photo, cleared.count.fixtures))
    known = moths_of(store, before) if before.count else None
    return request._replace(earlier=Earlier(trap.photo(before), known))


def yields_reading(capture: Capture) -> bool:
    return capture.gap is not None or (capture.purpose in _READ and capture.usable)


def record(
    store: Store, config: Config, capture: Capture, *corrections: Correction
) -> Reading | None:
    """Store a capture. A new or changed reading, and its messages, are in the same transaction."""
    with store.writing:  # a review's tap may come while a job is running
        return _record(store, config, capture, corrections)


def revise_catch_after(store: Store, config: Config, baseline: Capture) -> None:
    """A baseline that is counted late may show moths that belong in that catch's bounds."""
    later = store.captures_where(after=baseline.sequence, outcome="usable", limit=2)
    if catch := next(filter(yields_reading, later), None):
        record(store, config, catch)


def _record(
    store: Store, config: Config, capture: Capture, corrections: tuple[Correction, ...]
) -> Reading | None:
    if not yields_reading(capture):
        store.save_capture(capture)
        return None
    previous, last = store.reading(capture.id), store.last_reading()
    before = captures_before(store, capture)
    moths = corrected(capture, [*store.corrections(capture.id), *corrections])
    if corrections:
        checks.note_review(store, capture, moths)
    lures = store.lures_since(min(one.stamp.at for one in (capture, *before[:1])))
    sequence = previous.sequence if previous else last.sequence + 1 if last else 1
    reading = reading_of(capture, before, moths, lures, config, sequence)
    if reading.counts is None:
        like = previous or last
        usual = counts_of(like) if like else ()
        reading = reading.but(species=unless_targets(config.trap.species or usual))
    if config.mqtt and config.mqtt.office_key and reading.counts is not None:
        _mark_for_desk(store, reading, previous)
    if previous:
        reading = reading.but(trap=previous.trap, revision=previous.revision + 1)
        if _content(reading) == _content(previous):
            store.save_capture(capture, corrections)
            return previous
    is_own, latest = reading.trap == config.trap.id, store.latest_reading()
    is_latest = is_own and not reading.is_between_catches
    is_latest = is_latest and (latest is None or sequence >= latest.sequence)
    hurry = "crowded" in reading.flags if is_latest else store.state.hurry
    messages = [catch_message(reading)]
    if is_latest:
        messages.append(latest_message(reading))
    if not is_own and previous and previous.counts is not None:
        messages = []  # the trap that this card was copied from may be revising it too
    store.save_reading(reading, capture, messages, corrections, hurry=hurry)
    return reading


def _mark_for_desk(store: Store, reading: Reading, previous: Reading | None) -> None:
    """This comes first, so that no power cut can leave the office with an old list of moths."""
    if previous and previous.counts is not None:
        store.mark_findings_unsent([reading.id])
    elif "before_sweep" not in reading.flags or any((reading.counts or {}).values()):
        store.mark_findings_unsent([reading.id], preview=True)


def _content(reading: Reading) -> dict[str, Any]:
    return reading.model_dump(exclude={"revision", "model", "runtime"})
