"""The weeks and seasons that can be shown, and the neighbours to compare a trap with."""

from collections.abc import Iterable, Set
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from trapd.analysis.places import distance_km, nearest
from trapd.analysis.season.weeks import monday_of
from trapd.office.county.rates import Span
from trapd.office.store.traps import KnownTrap
from trapd.records import Reading
from trapd.storage.history import NEWEST_READINGS, Database
from trapd.storage.tables import readings

NEIGHBOURS, NEIGHBOUR_KM = 3, 50
_LAST_DAY = select(readings.c.date).where(readings.c.trap == bindparam("trap"))
_LAST_DAY = _LAST_DAY.order_by(readings.c.ended_at.desc()).limit(1)


class Seasons(NamedTuple):
    """A trap's seasons. Each is known by the year in which it begins."""

    first_month: int
    years: list[int]

    def span(self, year: int) -> Span:
        first, following = (date(one, self.first_month, 1) for one in (year, year + 1))
        return Span(first, following - timedelta(1))

    def name(self, year: int) -> str:
        return str(year) if self.first_month == 1 else f"{year}/{(year + 1) % 100:02d}"


def seasons_of(store: Database, trap: KnownTrap, today: date) -> Seasons:
    """A date in the future, or in 1970, is a wrong clock's."""
    query = select(func.extract("year", readings.c.date), func.extract("month", readings.c.date))
    query = query.where(readings.c.trap == trap.id).distinct()
    query = query.where(readings.c.date.between(date(1971, 1, 1), today + timedelta(1)))
    months = [(int(y), int(m)) for y, m in store.rows(query)] or [(today.year, today.month)]
    first = _first_month(trap, {month for _, month in months})
    return Seasons(first, sorted({year - (month < first) for year, month in months}))


def last_counted(store: Database, today: date) -> date:
    """The day of the newest reading. A later date than today is a wrong clock's."""
    newest = select(func.max(readings.c.date))
    last = store.rows(newest.where(readings.c.date <= today))[0][0] or store.rows(newest)[0][0]
    return last or today


def latest_week(store: Database, today: date) -> date:
    """The Monday of the last that is more than half counted."""
    return monday_of(last_counted(store, today) - timedelta(3))


def week_from(monday: date, today: date) -> Span:
    """To its Sunday, unless the week is still running."""
    return Span(monday, today if monday_of(today) == monday else monday + timedelta(6))


def last_readings(store: Database, trap: str, most: int, skip: int = 0) -> list[Reading]:
    query = NEWEST_READINGS.where(readings.c.trap == trap)
    query = query.order_by(readings.c.ended_at.desc(), readings.c.id)
    return store.select_readings(query.limit(most).offset(skip))


def last_day(store: Database, trap: str) -> date | None:
    return next((row[0] for row in store.rows(_LAST_DAY, trap=trap)), None)


def neighbours(trap: KnownTrap, others: Iterable[KnownTrap]) -> list[tuple[KnownTrap, float]]:
    """The nearest few, each with its distance in km."""
    placed = {other.id: other for other in others if other.id != trap.id}
    places = {key: other.place for key, other in placed.items() if other.place}
    if trap.place is None:
        return []
    near = nearest(trap.place, places, NEIGHBOUR_KM)[:NEIGHBOURS]
    return [(placed[key], distance_km(trap.place, places[key])) for key in near]


def _first_month(trap: KnownTrap, in_use: Set[int]) -> int:
    """January, or July in the south. If that would cut a season, the middle of the trap's rest."""
    usual = 7 if (trap.latitude or 0) < 0 else 1
    if len(in_use) == 12 or not {usual, usual - 1 or 12} <= in_use:
        return usual
    return max(range(1, 13), key=lambda m: min(min((m - n) % 12, (n - m) % 12) for n in in_use))
