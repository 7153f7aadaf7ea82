"""Which traps need a visit, and why."""

from collections import defaultdict
from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from sqlalchemy import Select, Table, select

from trapd.notices import Notice, from_fields
from trapd.office.store.tables import latest_readings, statuses, traps
from trapd.storage.history import Database
from trapd.storage.tables import alerts
from trapd.tasks.health import KINDS

# Those that lose the most counts come first.
_ORDER = ("overdue", "battery", "camera", "sweep", "conflict", "counting")


class Reason(NamedTuple):
    """`kind` is a health alert's, `overdue` or `conflict`. `said` is as `from_fields` takes it."""

    kind: str
    said: dict[str, Any]
    since: datetime | None = None

    @property
    def text(self) -> str:
        return from_fields(self.said)

    @property
    def rank(self) -> int:
        return _ORDER.index(self.kind) if self.kind in _ORDER else len(_ORDER)


def visits(
    store: Database, now: datetime, zone: tzinfo, trap: str | None = None
) -> dict[str, list[Reason]]:
    """By trap, the most pressing first. A hand-counted or retired trap needs none."""
    found: dict[str, list[Reason]] = defaultdict(list)
    latest = latest_readings.c
    query = _of_working(latest_readings, trap).where((latest.overdue_at < now) | latest.in_conflict)
    for row in store.rows(query):
        if row.overdue_at and row.overdue_at < now:
            day = row.read_at and row.read_at.astimezone(zone).date()
            notice = Notice("overdue_since", day=day) if day else Notice("overdue_from_the_start")
            found[row.trap].append(Reason("overdue", vars(notice), row.overdue_at))
        if row.in_conflict:
            found[row.trap].append(Reason("conflict", vars(Notice("two_traps_one_id"))))
    for (own, _, _), reason in _faults(store, trap).items():
        found[own].append(reason)
    for reasons in found.values():
        reasons.sort(key=lambda reason: reason.rank)
    return dict(sorted(found.items(), key=lambda item: (item[1][0].rank, -len(item[1]), item[0])))


def _faults(store: Database, trap: str | None) -> dict[tuple[str, str, str | None], Reason]:
    """A status lists a trap's faults, unless it is a last will. Alerts date them.

    A trap with a new card never clears its old alerts, so one is dropped once the status of a
    later wake lacks it.
    """
    faults, last_wake = {}, {}
    columns = statuses.c["trap", "health", "next_reading", "every_hours"]
    for own, health, due, hours in store.rows(
        _of_working(statuses, trap).with_only_columns(*columns)
    ):
        for fault in health:
            faults[own, fault["kind"], fault.get("species")] = Reason(fault["kind"], fault)
        if due:
            last_wake[own] = due - timedelta(hours=hours + 14)
    raised = _of_working(alerts, trap).where(alerts.c.state == "raised", alerts.c.kind.in_(KINDS))
    for row in store.rows(raised):
        key = row.trap, row.kind, row.species
        if key in faults or row.at >= last_wake.get(row.trap, row.at):
            faults[key] = Reason(row.kind, row._asdict(), row.at)
    return faults


def _of_working(table: Table, trap: str | None) -> Select[Any]:
    idle = select(traps.c.trap).where(traps.c.hand_counted | traps.c.retired)
    query = select(table).where(table.c.trap.not_in(idle))
    return query.where(table.c.trap == trap) if trap else query
