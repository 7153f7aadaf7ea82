"""What a site with few moths can borrow from its neighbours, to see its flights."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from statistics import median
from typing import NamedTuple

import numpy as np

from trapd.analysis.flights.flight_dates import nightly_rates
from trapd.analysis.flights.rules import PestEvent, Site
from trapd.analysis.forecast.degree_days import Days
from trapd.analysis.season.periods import Period

# Neighbours' catches are rising if their last 5 nights have half as much again as the 7 before.
_RECENT_NIGHTS, _NIGHTS_BEFORE, _RISE = 5, 7, 1.5
_SAME_FLIGHT_DAYS = 14


class Nights(NamedTuple):
    """A neighbour's moths in each night, and how many days later each was reported."""

    rates: Days
    delays: Days

    @classmethod
    def of(cls, history: Sequence[Period], species: str, first: date, last: date) -> "Nights":
        rates, delays = (
            nightly_rates(history, species, first, last),
            np.zeros((last - first).days + 1),
        )
        for period in history:
            if first <= period.last <= last:
                end = (period.last - first).days + 1
                count = min(period.nights, end)
                delays[end - count : end] = np.arange(count)[::-1]
        return cls(rates, delays)


def with_neighbours(
    peaks: Mapping[int, float],
    neighbours: Sequence[tuple[Nights, Mapping[int, float]]],
    first: date,
) -> Site:
    """Each neighbour has its nights from `first`, and its usual peaks, which a new site borrows."""
    years = {year for _, theirs in neighbours for year in theirs}
    borrowed = {y: median(theirs[y] for _, theirs in neighbours if y in theirs) for y in years}
    return Site({**borrowed, **peaks}, _rising_nearby([nights for nights, _ in neighbours], first))


def _rising_nearby(neighbours: Sequence[Nights], first: date) -> dict[date, float]:
    """The days on which the neighbours' catches were known to be rising, with their mean."""
    if not neighbours:
        return {}
    rates, delays = (np.stack(arrays) for arrays in zip(*neighbours, strict=True))

    def mean(ages: range) -> Days:
        totals, counted = np.zeros((2, rates.shape[1] + ages.stop))
        for age in ages:
            known = ~np.isnan(rates) & (delays <= age)
            totals[age : age + rates.shape[1]] += np.where(known, rates, 0).sum(0)
            counted[age : age + rates.shape[1]] += known.sum(0)
        return (totals / np.where(counted, counted, np.nan))[: rates.shape[1]]

    recent = mean(range(_RECENT_NIGHTS))
    before = mean(range(_RECENT_NIGHTS, _RECENT_NIGHTS + _NIGHTS_BEFORE))
    rising = np.flatnonzero((recent > 0) & (recent >= _RISE * before))
    return {first + timedelta(int(day)): float(recent[day]) for day in rising}


def not_seen_alone(with_help: Iterable[PestEvent], alone: Iterable[PestEvent]) -> list[PestEvent]:
    """The flights that only an office can see, or that it sees before the trap does."""
    seen = [event.day for event in alone if event.kind == "flight_begun"]
    return [e for e in with_help if e.kind == "flight_begun" and not is_announced(e.day, seen)]


def is_announced(day: date, announced: Collection[date]) -> bool:
    """Whether a flight that the trap sees on `day` was announced by the office, or the reverse."""
    return any(0 <= (day - earlier).days <= _SAME_FLIGHT_DAYS for earlier in announced)
