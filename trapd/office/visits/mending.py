"""Mends or removes one count of a plain trap. Each change is a revision, so the old ones stay."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from trapd.office.review.queue import take_out
from trapd.office.store.audit import record_change
from trapd.office.visits.readings import change_visit
from trapd.office.visits.visit import find_visit
from trapd.records import Reading
from trapd.species import counts_of, unless_targets
from trapd.storage.rows import save_readings

# How the record of changes words them. Each one's detail ends with the reading's id.
REMOVED_COUNT, REMOVED_VISIT = "Removed a count", "Removed a visit"


def last_numbers(connection: Connection, revisions: Sequence[Reading]) -> dict[str, int | None]:
    """Each species that can be mended, with its last number, even one that is held or removed."""
    visit = find_visit(connection, revisions[-1].id)
    counted = [one.counts for one in revisions if one.counts]
    species = [*(visit.lures if visit else ()), *(key for counts in counted for key in counts)]
    last = counted[-1] if counted else {}
    if visit and visit.counts:
        last = visit.counts
    return {**dict.fromkeys(species or counts_of(revisions[-1])), **last}


def mend_count(
    connection: Connection, reading: Reading, counts: Mapping[str, int], who: str, now: datetime
) -> None:
    """It also settles a question, and puts back what was removed."""
    if visit := find_visit(connection, reading.id):
        mended = visit.mended or counts != visit.counts
        settled = visit.but(counts=dict(counts), mended=mended, question=None, removed=None)
        change_visit(connection, settled)
        take_out(connection, reading.trap, reading.id)
    else:
        _revise(connection, reading.but(counts=dict(counts)), "mended")
    was = reading.counts or {}
    changes = [f"{key} {was.get(key, '–')} → {counts.get(key, '–')}" for key in {**was, **counts}]
    detail = f"{_day(reading)}: {', '.join(changes)}"
    record_change(connection, who, "Mended a count", now, reading.trap, detail)


def remove_count(
    connection: Connection, reading: Reading, who: str, now: datetime, whole_visit: bool = False
) -> None:
    """Its nights then have no data. Those of a `whole_visit` go to the next one."""
    if visit := find_visit(connection, reading.id):
        change_visit(connection, visit.but(removed="visit" if whole_visit else "count"))
        take_out(connection, reading.trap, reading.id)
    else:
        species = unless_targets(counts_of(reading))
        _revise(connection, reading.but(counts=None, species=species), "removed")
    what = REMOVED_VISIT if visit and whole_visit else REMOVED_COUNT
    record_change(connection, who, what, now, reading.trap, f"{_day(reading)} {reading.id}")


def _revise(connection: Connection, imported: Reading, flag: str) -> None:
    flags = (*(one for one in imported.flags if one not in ("mended", "removed")), flag)
    save_readings(connection, [imported.but(revision=imported.revision + 1, flags=flags)])


def _day(reading: Reading) -> str:
    return str(reading.end.astimezone(ZoneInfo(reading.timezone)).date())
