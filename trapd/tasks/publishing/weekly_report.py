"""The weekly report of a store. A trap that has fallen silent gets empty rows up to today."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timezone
from zoneinfo import ZoneInfo

from trapd.analysis.season import weeks
from trapd.records import IMPORTED
from trapd.storage.export import last_reading_of, readings_between, trap_ids
from trapd.storage.history import Database
from trapd.storage.reader import TrapDatabase


def weekly_report(
    store: Database,
    now: datetime,
    since: date | None = None,
    until: date | None = None,
    trap: str | None = None,
    first_due: Mapping[str, datetime] = {},
) -> Iterator[weeks.Row]:
    """`first_due` has traps that may have sent no reading yet, and when they promised one."""
    first, last = weeks.monday_of(since or date.min), until or date.max
    # In a trap's own store, an id that it had before is not waiting for readings.
    own = store.last_reading() if isinstance(store, TrapDatabase) else None
    for name in [trap] if trap else sorted({*trap_ids(store), *first_due}):
        if newest := last_reading_of(store, name):
            today = now.astimezone(ZoneInfo(newest.timezone)).date()
            is_awaited = (own is None or own.trap == name) and IMPORTED not in newest.flags
            due_until = min(today, last) if is_awaited else None
            # A reading from outside the days asked for may hold some of their nights.
            before = since and last_reading_of(store, name, _start_of(first))
            start = before.end.astimezone(ZoneInfo(before.timezone)).date() if before else None
            rows = weeks.weekly_rows(readings_between(store, start, None, name), first, due_until)
        elif name in first_due and first_due[name] < now:
            rows = weeks.empty_rows(name, first_due[name].date(), first, min(now.date(), last))
        else:
            continue
        yield from (row for row in rows if row["monday"] <= last.isoformat())


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.utc)
