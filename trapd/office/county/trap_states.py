"""Where a county's traps stand: weekly rates, trends, flights, and traps with no data."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import Any, Literal, NamedTuple

from sqlalchemy import Select, exists, func, or_, select

from trapd.analysis.flights.rules import KINDS, PestEvent, Rule
from trapd.office.county.rates import LONGEST_CATCH, Span, rates, week_to
from trapd.office.store.clock import county_zone
from trapd.office.store.tables import traps as trap_table
from trapd.office.store.traps import TRAPS, KnownTrap
from trapd.species import UNIDENTIFIED
from trapd.storage.history import Database
from trapd.storage.tables import alerts, counts, readings

Trend = Literal["rising", "falling", "steady"]
Flight = Literal["none", "begun", "peak_passed"]
_CHANGE_FACTOR, _LEAST_CHANGE = 1.5, 0.5
_LONGEST_FLIGHT = timedelta(days=60)
# A small flight's end is never announced, so a flight is taken to be over after these.
_SMALL_FLIGHT_DAYS, _PAST_PEAK_DAYS = 28, 21
_LEAST_FLYING = 0.5  # moths a night
_LAST_STORED = 500


class Standing(NamedTuple):
    """A species at a trap over seven nights. `before` is the rate of the seven before them.

    Where there is no data, a rate is None.
    """

    trap: str
    species: str
    per_night: float | None
    before: float | None
    flight: Flight = "none"
    flight_since: date | None = None
    over_threshold: bool = False
    surge: bool = False
    nights: int = 0
    lure_lapsed: bool = False
    uncertain: bool = False

    @property
    def trend(self) -> Trend | None:
        return trend_of(self.per_night, self.before)

    @property
    def urgency(self) -> tuple[bool, bool, bool, float]:
        """The greater is the worse. Moths with no name rank below the pests, unless they surge."""
        rate = -1 if self.per_night is None else self.per_night
        is_flying = self.surge or self.flight == "begun"
        return self.over_threshold, is_flying, rate > 0 and self.species != UNIDENTIFIED, rate


def trend_of(rate: float | None, before: float | None) -> Trend | None:
    if rate is None or before is None:
        return None
    low, high = (before, rate) if rate > before else (rate, before)
    if high < _CHANGE_FACTOR * low or high - low < _LEAST_CHANGE:
        return "steady"
    return "rising" if rate > before else "falling"


def standings(
    store: Database,
    day: date,
    traps: Collection[str] | None = None,
    unannounced: Iterable[tuple[str, PestEvent]] = (),
    compared: bool = True,
) -> list[Standing]:
    """For the seven nights up to `day`, worst first. It uses no alert from after that day.

    `unannounced` has traps and their events that raised no alert, in the order of their days.
    Unless they are `compared`, none has a rate `before`.
    """
    week = rates(store, week_to(day), traps=traps)
    before = rates(store, week_to(day - timedelta(7)), traps=traps) if compared else {}
    until = _start_of(day + timedelta(1), county_zone(store)).astimezone(timezone.utc)
    until -= timedelta(microseconds=1)
    alerted, thresholds = _alert_ages(store, until, traps), _thresholds(store, until, traps)
    for trap, event in unannounced:
        if day - _LONGEST_FLIGHT < event.day <= day:
            alerted[trap, event.species][event.kind] = (day - event.day).days
    found = []
    for key in week | before:
        rate, nights, lure_lapsed, uncertain = week.get(key, (None, 0, False, False))
        earlier, ages = before.get(key), alerted.get(key, {})
        flight, days = _flight(ages, rate)
        since = None if flight == "none" else day - timedelta(days)
        is_over = ages.get("threshold", 7) < 7 or (rate or 0) >= thresholds.get(key, math.inf)
        found.append(
            Standing(
                *key,
                per_night=rate,
                before=earlier.per_night if earlier else None,
                flight=flight,
                flight_since=since,
                over_threshold=is_over,
                surge=ages.get("surge", 7) < 7,
                nights=nights,
                lure_lapsed=lure_lapsed,
                uncertain=uncertain,
            )
        )
    return sorted(found, key=lambda standing: standing.urgency, reverse=True)


def compare(store: Database, day: date, found: Sequence[Standing]) -> list[Standing]:
    """Gives these their rates `before`. For a few traps of many, that is much the quicker way."""
    before = rates(store, week_to(day - timedelta(7)), traps={one.trap for one in found})
    return [
        one._replace(before=before[one[:2]].per_night) if one[:2] in before else one
        for one in found
    ]


def traps_in_use(store: Database, span: Span) -> list[KnownTrap]:
    """Those of which data is expected in the span.

    A trap is in use from its first reading until it is retired. One that is counted by hand, or
    retired, is in use around its readings.
    """
    first, last = _start_of(span.first, timezone.utc), _start_of(span.last, timezone.utc)
    own = exists().where(readings.c.trap == trap_table.c.trap)
    near = own.where(readings.c.ended_at.between(first - LONGEST_CATCH, last + timedelta(7)))
    has_begun = or_(own.where(readings.c.ended_at < last + timedelta(2)), ~own)
    reports = ~trap_table.c.hand_counted & ~trap_table.c.retired
    # PostgreSQL would read every reading for an EXISTS under an OR.
    query = TRAPS.where(reports, has_begun)
    return sorted(
        map(KnownTrap._make, [*store.rows(query), *store.rows(TRAPS.where(~reports, near))])
    )


def recent_species(store: Database) -> list[str]:
    """Those of the readings that were stored last."""
    last = store.rows(select(func.max(readings.c.number)))[0][0] or 0
    query = select(counts.c.species).distinct().where(counts.c.count.is_not(None))
    return [
        row[0] for row in store.rows(query.where(counts.c.reading_number > last - _LAST_STORED))
    ]


def _start_of(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)


def _alert_ages(
    store: Database, until: datetime, traps: Collection[str] | None
) -> dict[tuple[str, str], dict[str, int]]:
    """By trap, species and kind: the whole days from the last alert to `until`."""
    query = _raised(until, traps, alerts.c.kind, alerts.c.at).where(alerts.c.kind.in_(KINDS))
    ages: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for trap, species, kind, at in store.rows(query):
        ages[trap, species][kind] = (until - at).days
    return ages


def _thresholds(
    store: Database, until: datetime, traps: Collection[str] | None
) -> dict[Any, float]:
    """By trap and species. The office knows a threshold from the last alert that it raised."""
    query = _raised(until, traps, alerts.c.figures).where(alerts.c.kind == "threshold")
    found = {(trap, key): figures.get("threshold") for trap, key, figures in store.rows(query)}
    return {key: value for key, value in found.items() if isinstance(value, int | float)}


def _raised(until: datetime, traps: Collection[str] | None, *columns: Any) -> Select[Any]:
    query = select(alerts.c.trap, alerts.c.species, *columns).where(alerts.c.state == "raised")
    query = query.where(alerts.c.at >= until - _LONGEST_FLIGHT, alerts.c.at <= until)
    query = query if traps is None else query.where(alerts.c.trap.in_(list(traps)))
    return query.order_by(alerts.c.kind, alerts.c.at)


def _flight(ages: Mapping[str, int], rate: float | None) -> tuple[Flight, int]:
    """And for how many days it has been so."""
    begun, peaked = ages.get("flight_begun"), ages.get("peak_passed")
    if peaked is not None and (begun is None or peaked <= begun):
        return ("peak_passed", peaked) if peaked <= _PAST_PEAK_DAYS else ("none", 0)
    if begun is None or (begun > 7 and rate is not None and rate < _LEAST_FLYING):
        return "none", 0
    goes_on = begun <= _SMALL_FLIGHT_DAYS or (rate or 0) >= Rule.begins_at
    return ("begun", begun) if goes_on else ("none", 0)
