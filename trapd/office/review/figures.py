"""Shows the desk's corrections in the office's figures before the trap has them.

The stored reading is rewritten under its own revision number, so every query and export has the
correction, and receipts still tell the trap the truth. What the trap sent is kept aside, and put
back once the trap has answered. The counts are worked out from the moths, never added to.
"""

from datetime import datetime

from sqlalchemy import Connection, delete, exists, select, union, update

from trapd.analysis.catch.tally import counted_again
from trapd.office.review.moth_lists import MothList, load_list
from trapd.office.review.queue import place_in_queue
from trapd.office.store.batch import Batch
from trapd.office.store.database import Fleet
from trapd.office.store.sequences import CONFLICT
from trapd.office.store.tables import VISIT_ID, desk_corrections, readings_as_sent, requests
from trapd.records import Reading
from trapd.storage.inserts import upsert
from trapd.storage.rows import load_readings
from trapd.storage.tables import readings

_KEY = ("trap", "reading_id")
_IS_ANSWERED = (desk_corrections.c.awaits_answer == True) & exists().where(  # noqa: E712
    requests.c.id == desk_corrections.c.request_id, requests.c.state != "pending"
)
_IS_REVISED = exists().where(
    readings.c.id == readings_as_sent.c.reading_id,
    readings.c.trap == readings_as_sent.c.trap,
    readings.c.revision > readings_as_sent.c.revision,
)
_OUT_OF_DATE = union(
    select(*desk_corrections.c[_KEY]).where(_IS_ANSWERED),
    select(*readings_as_sent.c[_KEY]).where(_IS_REVISED),
)


def stored_revisions(connection: Connection, trap: str, reading_id: str) -> list[Reading]:
    """Oldest first. The last is the one in the office's figures."""
    query = select(readings).filter_by(id=reading_id, trap=trap).order_by(readings.c.revision)
    rows = connection.execute(query).all()
    return load_readings(connection, rows) if rows else []


def as_sent(connection: Connection, stored: list[Reading]) -> list[Reading]:
    """The same revisions, without corrections that the trap does not have yet."""
    query = select(readings_as_sent.c.reading).filter_by(
        trap=stored[0].trap, reading_id=stored[0].id
    )
    if (kept := connection.scalar(query)) is None:
        return stored
    own = Reading.model_validate(kept)
    return [
        _with_flags_of_office(own, one) if one.revision == own.revision else one for one in stored
    ]


def follow_traps(fleet: Fleet, now: datetime) -> None:
    """Take account of the revisions and answers that have come."""
    for trap, reading_id in fleet.rows(_OUT_OF_DATE):
        with fleet.writing() as connection:
            answered = update(desk_corrections).filter_by(trap=trap, reading_id=reading_id)
            connection.execute(answered.where(_IS_ANSWERED).values(awaits_answer=False))
            refresh(connection, trap, reading_id, now)


def refresh(connection: Connection, trap: str, reading_id: str, now: datetime) -> None:
    """Bring a reading's figures, and its place in the queue, up to date."""
    listed = load_list(connection, trap, reading_id, to_change=True)
    if listed is None:
        return
    place_in_queue(connection, listed, now)
    has_a_camera = not reading_id.startswith(VISIT_ID)  # a visit's review is a revision at once
    if has_a_camera and listed.sent and (stored := stored_revisions(connection, trap, reading_id)):
        _rewrite(connection, listed, stored)


def _rewrite(connection: Connection, listed: MothList, stored: list[Reading]) -> None:
    *earlier, newest = as_sent(connection, stored)
    key = {"trap": listed.trap, "reading_id": listed.reading_id}
    connection.execute(delete(readings_as_sent).filter_by(**key))
    if _is_behind(newest, listed):
        kept = {"revision": newest.revision, "reading": newest.model_dump(mode="json")}
        upsert(connection, readings_as_sent, [key | kept])
        newest = counted_again(newest, listed.findings, listed.moths)
    batch = Batch()
    for was, wanted in zip(stored, [*earlier, newest], strict=True):
        if was != wanted:
            batch.add(listed.trap, wanted)
    batch.write(connection)


def _is_behind(newest: Reading, listed: MothList) -> bool:
    """A revision and its list of moths travel apart, and either may be late or lost."""
    if newest.revision < listed.findings.revision:
        return True
    if newest.revision > listed.findings.revision:
        return listed.is_ahead_of_trap and any(one.state == "pending" for one in listed.sent)
    return listed.is_ahead_of_trap


def _with_flags_of_office(own: Reading, stored: Reading) -> Reading:
    is_new = CONFLICT in stored.flags and CONFLICT not in own.flags
    return own.but(flags=(*own.flags, CONFLICT)) if is_new else own
