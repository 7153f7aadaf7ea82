"""A trap's state for a species and a span of nights. Pages and reports only show it."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from statistics import fmean
from typing import Literal, NamedTuple

from sqlalchemy import exists, func, or_, select

from trapd.analysis.season.rates import NO_DATA, Rate, mean_of
from trapd.office.county.advice import GRADES, Advice, AdviceTable
from trapd.office.county.flights import Pair, ended_flights, event_days, raised_in
from trapd.office.county.hand_flights import LONGEST_FLIGHT
from trapd.office.county.rates import LONGEST_CATCH, Span, rates, start_of, week_to
from trapd.office.store.sites import Site
from trapd.office.store.tables import traps as trap_table
from trapd.office.store.traps import TRAPS, KnownTrap, all_traps
from trapd.species import UNIDENTIFIED
from trapd.storage.history import Database
from trapd.storage.tables import alerts, counts, readings

Trend = Literal["rising", "falling", "steady"]
Flight = Literal["none", "begun", "peak_passed"]
_CHANGE_FACTOR, _LEAST_CHANGE = 1.5, 0.5
_PAST_PEAK = timedelta(days=21)
_LAST_STORED = 500


class TrapState(NamedTuple):
    """`before` is of the seven nights before the span. The flight is as of the span's last day."""

    trap: str
    species: str
    rate: Rate
    before: Rate
    flight: Flight
    flight_since: date | None
    over_threshold: bool
    surge: bool
    advice: Advice | None

    @property
    def trend(self) -> Trend | None:
        return _trend(self.rate.per_night, self.before.per_night)

    @property
    def urgency(self) -> tuple[int, bool, bool, bool, float]:
        """The greater is the worse. Moths with no name rank below the pests, unless they surge."""
        rate = -1 if self.rate.per_night is None else self.rate.per_night
        is_flying = self.surge or self.flight == "begun"
        grade = self.advice.grade if self.advice else GRADES[0]
        is_a_pest = rate > 0 and self.species != UNIDENTIFIED
        return grade, self.over_threshold, is_flying, is_a_pest, rate


class SpeciesState(NamedTuple):
    """A species over several traps. `traps` has the states of those with data, worst first."""

    traps: list[TrapState]
    mean: Rate
    trend: Trend | None

    def with_flight(self, flight: Flight) -> list[TrapState]:
        return [one for one in self.traps if one.flight == flight]


def trap_states(
    store: Database, span: Span, traps: Collection[str] | None = None
) -> list[TrapState]:
    """Worst first, for each species that a trap counted in the span or in the week before."""
    day = span.last
    now, before = rates(store, span, traps), rates(store, week_to(span.first - timedelta(1)), traps)
    pairs = list(now | before)
    recent, counted = Span(day - LONGEST_FLIGHT + timedelta(1), day), {trap for trap, _ in pairs}
    events, thresholds = event_days(store, recent, counted), _thresholds(store, recent, counted)
    flights = {pair: _flight(events[pair], day) for pair in pairs if pair in events}
    begun = {
        pair: since for pair, (flight, since) in flights.items() if since and flight == "begun"
    }
    for pair in ended_flights(store, begun, day):
        del flights[pair]
    advice = AdviceTable.of_store(store).for_rates(store, now, day)
    found, week = [], week_to(day)
    for pair in pairs:
        rate, days = now.get(pair, NO_DATA), events.get(pair, {})
        is_over = (rate.per_night or 0) >= thresholds.get(pair, math.inf)
        found.append(
            TrapState(
                *pair,
                rate,
                before.get(pair, NO_DATA),
                *flights.get(pair, ("none", None)),
                is_over or ("threshold" in days and days["threshold"][-1] >= week.first),
                "surge" in days and days["surge"][-1] >= week.first,
                advice.get(pair),
            )
        )
    return sorted(found, key=lambda state: state.urgency, reverse=True)


def site_means(states: Iterable[TrapState], site: Site) -> dict[str, Rate]:
    """By species, the mean per trap."""
    ids = {trap.id for trap in site.traps}
    own = by_species(state for state in states if state.trap in ids)
    return {species: state.mean for species, state in own.items()}


def by_species(states: Iterable[TrapState]) -> defaultdict[str, SpeciesState]:
    """A trend is of the traps that have both weeks, so that a silent trap cannot make one."""
    with_data: dict[str, list[TrapState]] = defaultdict(list)
    found = defaultdict[str, SpeciesState](lambda: SpeciesState([], NO_DATA, None))
    for state in states:
        own = with_data[state.species]
        if state.rate.nights:
            own.append(state)
    for key, own in with_data.items():
        trend = None
        if both := [one for one in own if one.before.nights]:
            now = fmean([one.rate.per_night or 0 for one in both])
            trend = _trend(now, fmean([one.before.per_night or 0 for one in both]))
        found[key] = SpeciesState(own, mean_of([one.rate for one in own]), trend)
    return found


def _trend(rate: float | None, before: float | None) -> Trend | None:
    if rate is None or before is None:
        return None
    low, high = (before, rate) if rate > before else (rate, before)
    if high < _CHANGE_FACTOR * low or high - low < _LEAST_CHANGE:
        return "steady"
    return "rising" if rate > before else "falling"


def named_traps(store: Database) -> dict[str, KnownTrap]:
    """All of an office's traps. Where two have one name, each has its id after it."""
    with store.engine.connect() as connection:
        traps = all_traps(connection)
    uses = Counter(trap.title for trap in traps.values())
    for trap in traps.values():
        if uses[trap.title] > 1 and trap.title != trap.id:
            traps[trap.id] = trap._replace(name=f"{trap.name} ({trap.id})")
    return traps


def traps_in_use(store: Database, span: Span) -> list[KnownTrap]:
    """Those of which data is expected in the span.

    A trap is in use from its first reading until it is retired. One that is counted by hand, or
    retired, is in use around its readings.
    """
    first, last = start_of(span.first), start_of(span.last)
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


def _thresholds(store: Database, span: Span, traps: Collection[str]) -> dict[Pair, float]:
    """The office knows a threshold from the last alert that it raised."""
    query = raised_in(store, span, traps, alerts.c.figures).where(alerts.c.kind == "threshold")
    found = {(trap, key): figures.get("threshold") for trap, key, figures in store.rows(query)}
    return {pair: value for pair, value in found.items() if isinstance(value, int | float)}


def _flight(days: Mapping[str, Sequence[date]], day: date) -> tuple[Flight, date | None]:
    """By the last word on it, and since when it has been so."""
    begun, peaked = days.get("flight_begun"), days.get("peak_passed")
    if peaked and not (begun and begun[-1] > peaked[-1]):
        return ("peak_passed", peaked[-1]) if day - peaked[-1] <= _PAST_PEAK else ("none", None)
    return ("begun", begun[-1]) if begun else ("none", None)
