"""When each trap's flights began and peaked, and whether they are over."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from statistics import fmean
from typing import Any

from sqlalchemy import Select, bindparam, select

from trapd.analysis.flights.rules import KINDS, Rule
from trapd.analysis.flights.small_flights import is_announced
from trapd.office.county.hand_flights import hand_flights
from trapd.office.county.rates import CAUGHT, Span, start_of
from trapd.office.store.clock import county_zone
from trapd.storage.history import NEWEST_READINGS, Database
from trapd.storage.tables import alerts, counts, readings

# A trap and a species.
Pair = tuple[str, str]
_MARKED = [kind for kind in KINDS if kind != "grade"]
_SMALL_FLIGHT_DAYS = 28
_LEAST_FLYING = 0.5  # moths a night
_CATCHES = (
    NEWEST_READINGS.with_only_columns(*readings.c["trap", "date", "nights"], CAUGHT)
    .join_from(readings, counts)
    .where(readings.c.trap.in_(bindparam("traps", expanding=True)))
    .where(readings.c.ended_at.between(bindparam("since"), bindparam("until")))
    .where(counts.c.species == bindparam("species"), readings.c.nights > 0, CAUGHT.is_not(None))
)


def event_days(
    store: Database, span: Span, traps: Collection[str]
) -> dict[Pair, dict[str, list[date]]]:
    """By the kind of alert, its days in order. Hand counts add those that raised no alert."""
    zone = county_zone(store)
    query = raised_in(store, span, traps, alerts.c.kind, alerts.c.at)
    found: dict[Pair, dict[str, list[date]]] = defaultdict(dict)
    for trap, species, kind, at in store.rows(query.where(alerts.c.kind.in_(_MARKED))):
        found[trap, species].setdefault(kind, []).append(at.astimezone(zone).date())
    for trap, (day, species, kind) in hand_flights(store, span, traps):
        days = found[trap, species].setdefault(kind, [])
        if not is_announced(day, days):
            days[:] = sorted([*days, day])
    return dict(found)


def raised_in(store: Database, span: Span, traps: Collection[str], *columns: Any) -> Select[Any]:
    """Of many traps it selects every trap's alerts, which is quicker."""
    start = datetime.combine(span.first, time(), county_zone(store))
    end = start + (span.last - span.first) + timedelta(1)
    query = select(alerts.c.trap, alerts.c.species, *columns).where(alerts.c.state == "raised")
    query = query.where(alerts.c.at >= start, alerts.c.at < end)
    query = query.where(alerts.c.trap.in_(list(traps))) if len(traps) == 1 else query
    return query.order_by(alerts.c.kind, alerts.c.at)


def ended_flights(store: Database, begun: Mapping[Pair, date], day: date) -> set[Pair]:
    """Those that have had a quiet week by `day`. No alert tells of a small flight's end."""
    alike: dict[tuple[str, int], list[str]] = defaultdict(list)
    for (trap, species), first in begun.items():
        if (day - first).days > 7:
            alike[species, (day - first).days // 4].append(trap)
    catches: dict[Pair, list[tuple[int, int, float]]] = defaultdict(list)
    until = start_of(day + timedelta(2))
    for (species, _), traps in alike.items():
        since = start_of(min(begun[trap, species] for trap in traps))
        rows = store.rows(_CATCHES, traps=traps, species=species, since=since, until=until)
        for trap, last, nights, moths in rows:
            if last <= day:
                age = (last - begun[trap, species]).days
                catches[trap, species].append((age, nights, moths / nights))
    return {pair for pair, own in catches.items() if _had_a_quiet_week(own)}


def _had_a_quiet_week(catches: Sequence[tuple[int, int, float]]) -> bool:
    """A catch is the flight's age in days at its end, its nights, and its moths per night."""
    for end, _, _ in catches:
        least = _LEAST_FLYING if end <= _SMALL_FLIGHT_DAYS else Rule.begins_at
        if end > 7 and any(rate < least for _, _, rate in catches):
            week = [
                rate
                for age, nights, rate in catches
                for _night in range(max(age - nights, end - 7), min(age, end))
            ]
            if fmean(week) < least:
                return True
    return False
