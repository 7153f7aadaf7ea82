"""Which traps need a visit, and why."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple

from sqlalchemy import Select, Table, func, select

from trapd.notices import Notice, from_fields, in_language
from trapd.office.store.tables import (
    IMPORTED_ID,
    LURE_DAYS,
    VISIT_DAYS,
    latest_readings,
    plain_traps,
    statuses,
    traps,
)
from trapd.office.store.tables import visits as scouts_visits
from trapd.storage.history import NEWEST_READINGS, Database
from trapd.storage.tables import alerts, readings
from trapd.tasks.health import KINDS

# Those that lose the most counts come first.
_ORDER = ("overdue", "missed", "battery", "camera", "sweep", "conflict", "counting", "question")
_DAYS_OF_GRACE = 1
# A trap that is known only from a sheet is taken to have ended its season after so long.
_SHEET_ENDED = timedelta(days=35)


class Reason(NamedTuple):
    """`kind` is a health alert's, or one of `_ORDER`. `said` is as `from_fields` takes it."""

    kind: str
    said: dict[str, Any]
    since: datetime | None = None
    reading_id: str | None = None

    @property
    def text(self) -> str:
        return from_fields(self.said)

    def text_in(self, language: str) -> str:
        """A fault with no code, as version 0.1.0 sent them, cannot be translated."""
        text = self.text
        is_coded = isinstance(text, Notice) and text.code != "other_fault"
        if language != "en" and not is_coded and text.isascii():
            text = Notice("fault_on_trap_s_page")
        return in_language(text, language)

    @property
    def rank(self) -> int:
        return _ORDER.index(self.kind) if self.kind in _ORDER else len(_ORDER)


def visits(
    store: Database, now: datetime, zone: tzinfo, trap: str | None = None
) -> dict[str, list[Reason]]:
    """By trap, the most pressing first. A retired trap needs none."""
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
    today = now.astimezone(zone).date()
    for own, reason in (*_of_plain_traps(store, today, zone, trap), *_held_up(store, trap)):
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


def _of_plain_traps(
    store: Database, today: date, zone: tzinfo, trap: str | None
) -> Iterator[tuple[str, Reason]]:
    """Missed visits, and lures that are due. A trap that only a sheet fills keeps its own pace."""
    in_use, made = _plain_in_use(trap), scouts_visits.c
    described = select(plain_traps).where(plain_traps.c.trap.in_(in_use))
    plans = {row.trap: row for row in store.rows(described)}
    happened = made.trap.in_(in_use) & made.removed.is_distinct_from("visit")
    times = select(made.trap, func.min(made.at), func.max(made.at)).group_by(made.trap)
    visited = {row[0]: row[1:] for row in store.rows(times.where(happened))}
    baited = {row[0]: row[2] for row in store.rows(times.where(happened, made.new_lure))}
    since = datetime.combine(today, time(), zone) - _SHEET_ENDED
    recent = NEWEST_READINGS.with_only_columns(*readings.c["trap", "date", "nights"])
    recent = recent.where(readings.c.trap.in_(in_use), readings.c.ended_at > since)
    recent = recent.where(readings.c.id.startswith(IMPORTED_ID)).order_by(readings.c.ended_at)
    imported = {row.trap: row for row in store.rows(recent)}
    for own in {*plans, *visited, *imported}:
        plan, sheet = plans.get(own), imported.get(own)
        days = [sheet.date] if sheet else []
        if own in visited:
            days.append(visited[own][1].astimezone(zone).date())
        last = max(days, default=None) or plans[own].added_at.astimezone(zone).date()
        pace = max(VISIT_DAYS, sheet.nights or 0) if sheet else VISIT_DAYS
        if (today - last).days > (plan.visit_days if plan else pace) + _DAYS_OF_GRACE:
            missed = Notice("visit_missed", day=last) if days else Notice("visit_never", day=last)
            yield own, Reason("missed", vars(missed))
        if own in visited:
            fitted = baited.get(own, visited[own][0]).astimezone(zone).date()
            ends = fitted + timedelta(plan.lure_days if plan else LURE_DAYS)
            if (ends - today).days < (plan.visit_days if plan else pace):
                yield own, Reason("lure", vars(Notice("visit_lure_due", day=ends)))


def _held_up(store: Database, trap: str | None) -> Iterator[tuple[str, Reason]]:
    """The visits whose counts wait for a person."""
    made = scouts_visits.c
    query = select(*made["trap", "id", "at", "question", "problem"]).order_by(made.at)
    for row in store.rows(query.where(made.is_held_up, made.trap.in_(_plain_in_use(trap)))):
        said = row.question or vars(Notice("visit_uncounted", problem=from_fields(row.problem)))
        yield row.trap, Reason("question", said, row.at, row.id)


def _plain_in_use(trap: str | None) -> Select[Any]:
    query = select(traps.c.trap).where(traps.c.hand_counted, ~traps.c.retired)
    return query.where(traps.c.trap == trap) if trap else query


def _of_working(table: Table, trap: str | None) -> Select[Any]:
    idle = select(traps.c.trap).where(traps.c.hand_counted | traps.c.retired)
    query = select(table).where(table.c.trap.not_in(idle))
    return query.where(table.c.trap == trap) if trap else query
