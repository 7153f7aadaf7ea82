"""A change to a trap's store: what one journal entry holds, and one transaction writes."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, update

from trapd.records import Alert, Answer, Capture, Correction, Lure, Message, Reading, Record, Sweep
from trapd.storage import tables
from trapd.storage.inserts import save_records, upsert
from trapd.storage.rows import save_captures, save_readings

_DELETE_PHOTO = update(tables.captures).where(tables.captures.c.id == bindparam("capture"))
_DELETE_PHOTO = _DELETE_PHOTO.values(photo_deleted=True)
_DELETE_UNSENT = delete(tables.outbox).where(tables.outbox.c.topic == bindparam("replaced"))


class Change(Record):
    """A record replaces the stored one with its id. `state` has the fields of `State` that changed.

    To store a new kind of record, give it a table, a field here and a line in `write`.
    """

    captures: tuple[Capture, ...] = ()
    deleted_photos: tuple[str, ...] = ()
    corrections: tuple[Correction, ...] = ()
    readings: tuple[Reading, ...] = ()
    sweeps: tuple[Sweep, ...] = ()
    alerts: tuple[Alert, ...] = ()
    lures: tuple[Lure, ...] = ()
    deleted_lures: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    answers: tuple[Answer, ...] = ()
    messages: tuple[Message, ...] = ()
    state: dict[str, Any] = {}


def merged(changes: Sequence[Change]) -> Change:
    """One change that does what these do in turn."""
    fields: dict[str, Any] = {
        name: tuple(item for change in changes for item in getattr(change, name))
        for name in Change.model_fields
    }
    fields["state"] = {name: value for change in changes for name, value in change.state.items()}
    return Change.model_construct(**fields)


def write(connection: Connection, change: Change) -> None:
    save_captures(connection, change.captures)
    if change.deleted_photos:
        connection.execute(_DELETE_PHOTO, [{"capture": one} for one in change.deleted_photos])
    save_records(connection, tables.corrections, change.corrections)
    save_readings(connection, change.readings)
    save_records(connection, tables.sweeps, change.sweeps)
    save_records(connection, tables.alerts, change.alerts)
    save_records(connection, tables.lures, change.lures)
    if change.deleted_lures:
        connection.execute(delete(tables.lures).where(tables.lures.c.id.in_(change.deleted_lures)))
    upsert(connection, tables.commands, ({"id": command} for command in change.commands))
    save_records(connection, tables.answers, change.answers)
    for message in change.messages:
        if message.retain:
            connection.execute(_DELETE_UNSENT, {"replaced": message.topic})
        connection.execute(insert(tables.outbox), message.model_dump())
    upsert(connection, tables.state, ({"name": n, "value": v} for n, v in change.state.items()))
