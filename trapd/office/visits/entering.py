"""Takes a scout's visit into the store, once, and holds back a count that is in doubt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from trapd.notices import Notice, as_fields
from trapd.office.review.pictures import save_own_picture
from trapd.office.sheets.doubts import BETWEEN_SEASONS, most_at_a_visit
from trapd.office.store.audit import record_change
from trapd.office.store.tables import IMPORTED_ID, visits
from trapd.office.visits.readings import change_visit
from trapd.office.visits.visit import Visit, find_visit, visits_where
from trapd.storage.history import NEWEST_READINGS
from trapd.storage.tables import counts, readings

_COMPARED = 3


def is_stored_for_good(stored: Visit | None, sent: Visit) -> bool:
    """A phone may send a visit twice. Only one whose photo was refused can be sent anew."""
    if stored is None:
        return False
    is_open = stored.photo == "refused" and not (stored.counts or stored.removed)
    return not (is_open and (stored.trap, stored.who) == (sent.trap, sent.who))


def enter_visit(
    connection: Connection,
    visit: Visit,
    pictures: Mapping[str, bytes],
    now: datetime,
    is_sure: bool = False,
) -> Visit:
    """Returns it as it is stored. A scout who `is_sure` was asked about a far-out number."""
    stored = find_visit(connection, visit.id)
    if stored and is_stored_for_good(stored, visit):
        return stored
    question = None if is_sure else far_out(connection, visit.trap, visit.at, visit.counts or {})
    if visit.has_count and is_counted_that_day(connection, visit):
        question = Notice("visit_second_count", day=visit.day)
    if question:
        visit = visit.but(question=as_fields(question, "en"))
    for kind, picture in pictures.items():
        save_own_picture(connection, visit.trap, visit.id, kind, picture, now)
    change_visit(connection, visit)
    record_change(connection, visit.who, "Entered a visit", now, visit.trap, str(visit.day))
    return visit


def last_counts(
    connection: Connection, traps: Sequence[str], before: datetime
) -> dict[tuple[str, str], list[int]]:
    """By trap and species, the few with which a new count is compared."""
    since = before - timedelta(days=BETWEEN_SEASONS)
    query = NEWEST_READINGS.with_only_columns(readings.c.trap, *counts.c["species", "count"])
    query = query.join_from(readings, counts).where(counts.c["count"].is_not(None))
    query = query.where(readings.c.trap.in_(traps), readings.c.ended_at.between(since, before))
    found: dict[tuple[str, str], list[int]] = defaultdict(list)
    query = query.where(readings.c.ended_at < before).order_by(readings.c.ended_at.desc())
    for trap, species, count in connection.execute(query):
        if len(found[trap, species]) < _COMPARED:
            found[trap, species].append(count)
    return found


def far_out(
    connection: Connection, trap: str, at: datetime, typed: Mapping[str, int]
) -> Notice | None:
    last = last_counts(connection, [trap], at)
    for species, count in typed.items():
        if count > most_at_a_visit(last[trap, species]):
            return Notice("visit_far_out", species=species, count=count)
    return None


def is_counted_that_day(connection: Connection, visit: Visit) -> bool:
    """By another visit, or in an import."""
    near = visits.c.at.between(visit.at - timedelta(2), visit.at + timedelta(2))
    others = visits_where(connection, visits.c.trap == visit.trap, visits.c.id != visit.id, near)
    if any(one.day == visit.day and one.has_count and not one.removed for one in others):
        return True
    query = NEWEST_READINGS.join_from(readings, counts).where(counts.c["count"].is_not(None))
    query = query.where(readings.c.trap == visit.trap, readings.c.date == visit.day)
    return (
        connection.execute(query.where(readings.c.id.startswith(IMPORTED_ID))).first() is not None
    )
