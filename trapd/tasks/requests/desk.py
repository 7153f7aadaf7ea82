"""Carries out what an office's desk asks: corrections, and wishes for a photo."""

from trapd.analysis.review import desk
from trapd.errors import TrapError
from trapd.mqtt.desk_requests import Corrections, PhotoWish
from trapd.mqtt.payloads import topic
from trapd.mqtt.requests import Applied, NotYet, Refused
from trapd.notices import Notice
from trapd.records import Correction
from trapd.species import species_key
from trapd.storage.outbox import Outbox
from trapd.tasks.catch.readings import record
from trapd.tasks.publishing import pest_alerts, pictures
from trapd.tasks.review import correcting
from trapd.tasks.trap import Trap


def correct(trap: Trap, request: Corrections, request_id: str) -> Applied | Refused:
    """A moth that was named otherwise on the trap keeps that name, and the others are corrected."""
    asked = request.corrections
    with trap.store.writing:
        reading = trap.store.reading(request.reading)
        if (
            not reading
            or reading.trap != trap.config.trap.id
            or reading.revision < request.revision
        ):
            raise TrapError(Notice("desk_no_reading"))
        capture = correcting.correctable(trap, reading.id, [one.box for one in asked])
        if any(one.species and species_key(one.species) != one.species for one in asked):
            raise TrapError(Notice("desk_unknown_species"))
        stored = trap.store.corrections(capture.id)
        conflicts = sum(bool(desk.conflict_of(capture, stored, one)) for one in asked)
        where = {"capture_id": capture.id, "stamp": trap.now()}
        before = {one.id: one for one in stored}
        changed = [
            Correction.model_validate(where | vars(one))
            for one in desk.after(capture, stored, asked)
            if one is not before.get(one.id)
        ]
        revised = record(trap.store, trap.config, capture, *changed)
    assert revised
    if revised != reading:
        pest_alerts.update(trap.store, trap.config, trap.now().at)
    if conflicts == len(asked):
        return Refused(Notice("desk_conflict"))
    return Applied({"revision": revised.revision, "conflicts": conflicts})


def send_photo(trap: Trap, request: PhotoWish, request_id: str) -> Applied | NotYet:
    """One full photo waits in the outbox at a time, which bounds the room that they take."""
    if not request.full:
        pictures.send_preview(trap, request.reading)
    elif Outbox(trap.store).holds(topic(trap.config.trap.id, "photo")):
        return NotYet(Notice("desk_photo_waits"))
    else:
        pictures.send_full_photo(trap, request.reading)
    return Applied()
