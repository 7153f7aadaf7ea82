"""Counts a look, and publishes its reading or a revision of it."""

import base64
import logging
from typing import Any

from trapd.books import health
from trapd.catches.tally import corrected, reading_of
from trapd.errors import PhotoError, TrapError
from trapd.eye.child import ChildLostError
from trapd.eye.protocol import Earlier
from trapd.records import Correction, Look, Message, Moth, Reading, Record
from trapd.store.outbox import Outbox
from trapd.trap import Trap
from trapd.uplink.payloads import catch_payload, message

log = logging.getLogger(__name__)
_PICTURE_BYTES = 215_000  # under 300 kB in base 64
_PICTURES_KEPT = 30


def moths_of(trap: Trap, look: Look) -> list[Moth]:
    return corrected(look, trap.store.corrections(look.id))


def counted(trap: Trap, look: Look) -> Look:
    """The look with its count, not yet stored. If counting fails, the look as it was."""
    photo, before = trap.photo(look), trap.store.look(look.earlier)
    if photo is None or not look.usable:
        return look
    known = moths_of(trap, before) if before and before.count else None
    earlier = Earlier(trap.photo(before), known) if before else None
    try:
        try:
            count = trap.eye.count(photo, look.width_mm, earlier, False)
        except ChildLostError:
            if trap.clock.stopping.is_set():
                return look
            count = trap.eye.count(photo, look.width_mm, earlier, True)
    except PhotoError as error:
        log.error("%s cannot be counted: %s", photo.name, error)
        return look.but(awaits_count=False)
    except TrapError as error:
        health.report(trap, "counting", f"{error}. The photos are kept, and will be counted later")
        return look
    health.report(trap, "counting", None)
    return look.but(count=count, awaits_count=False)


def yields_reading(look: Look) -> bool:
    return look.gap is not None or (look.purpose == "catch" and look.usable)


def record(trap: Trap, look: Look, *corrections: Correction) -> Reading | None:
    """Store a look. A new or changed reading, and its messages, are in the same transaction."""
    if not yields_reading(look):
        trap.commit(look)
        return None
    store = trap.store
    previous, last = store.reading(look.id), store.last_reading()
    since = store.look(look.since)
    moths = corrected(look, [*store.corrections(look.id), *corrections])
    lures = store.lures_since(min(since.stamp.at, look.stamp.at) if since else look.stamp.at)
    sequence = previous.sequence if previous else last.sequence + 1 if last else 1
    reading = reading_of(look, since, moths, lures, trap.config, sequence)
    if previous:
        reading = reading.but(trap=previous.trap, revision=previous.revision + 1)
        if _says(reading) == _says(previous):
            trap.commit(look, *corrections)
            return previous
    is_latest = last is None or sequence >= last.sequence
    state: dict[str, Any] = {"hurry": "crowded" in reading.flags} if is_latest else {}
    if look.scheduled and previous is None:
        state |= {"last_scheduled": look.stamp, "tries": 0}
    records: list[Record] = [look, *corrections, reading, *_messages(trap, reading, is_latest)]
    trap.commit(*records, **state)
    return reading


def _says(reading: Reading) -> dict[str, Any]:
    return reading.model_dump(exclude={"revision", "model", "runtime"})


def _messages(trap: Trap, reading: Reading, is_latest: bool) -> list[Message]:
    trap_id = trap.config.trap.id
    payload = catch_payload(reading) | {"trap": trap_id}
    messages = [message(trap_id, "catch", payload), message(trap_id, "latest", payload, True)]
    return messages if is_latest else messages[:1]


def send_picture(trap: Trap, reading: Reading) -> None:
    look = trap.store.look(reading.id)
    photo = trap.photo(look)
    if not (trap.config.mqtt and trap.config.mqtt.pictures and look and look.count and photo):
        return
    try:
        jpeg = trap.eye.picture(photo, moths_of(trap, look), _PICTURE_BYTES)
    except TrapError as error:
        log.warning("no picture of reading %d: %s", reading.sequence, error)
        return
    payload = reading.model_dump(include={"id", "revision", "sequence", "simulated"})
    picture = message(reading.trap, "picture", {**payload, "jpeg": base64.b64encode(jpeg).decode()})
    trap.jot(picture)
    Outbox(trap.store).trim(picture.topic, _PICTURES_KEPT)
