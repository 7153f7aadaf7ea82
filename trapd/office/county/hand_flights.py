"""The flights in hand counts, by the rule of the alerts. They are shown, and sent to nobody.

Finding them takes a while, so a running office stores them. What it lacks is found when asked for.
"""

from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta
from itertools import islice

from sqlalchemy import func, select

from trapd.analysis.flights.rules import Site, events
from trapd.analysis.season.chart import Mark
from trapd.analysis.season.periods import Period
from trapd.office.county.forecasts import failing_alone
from trapd.office.county.rates import Span, periods_in
from trapd.office.receiving.parts import Part
from trapd.office.store import tables
from trapd.office.store.database import Fleet
from trapd.records import IMPORTED
from trapd.storage.history import Database
from trapd.storage.inserts import upsert
from trapd.storage.reader import TrapDatabase
from trapd.storage.tables import readings
from trapd.tasks.publishing.pest_alerts import usual_peaks_of

LONGEST_FLIGHT = timedelta(days=60)
_TRAPS_AT_ONCE = 100
# The day as ISO writes it, the species and the kind.
Stored = list[tuple[str, str, str]]


def hand_flights(store: Database, span: Span, traps: Collection[str]) -> Iterator[tuple[str, Mark]]:
    """Each with its trap. A trap's come in the order of their days."""
    if isinstance(store, TrapDatabase):
        return
    versions = {trap: version for trap, version in _versions(store).items() if trap in traps}
    first, last = span.first.isoformat(), span.last.isoformat()
    for year in range(span.first.year, span.last.year + 1) if versions else ():
        stored = _stored(store, year, versions)
        for trap in versions:
            for day, species, kind in stored[trap] if trap in stored else _find(store, trap, year):
                if first <= day <= last:
                    yield trap, Mark(date.fromisoformat(day), species, kind)


class HandFlightsPart(Part):
    """Stores those of the years that the morning page asks about."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet

    def chore(self, now: datetime) -> None:
        versions = _versions(self.fleet)
        for year in {(now - LONGEST_FLIGHT).year, now.year} if versions else ():
            due = versions.keys() - _stored(self.fleet, year, versions).keys()
            rows = [
                {"trap": trap, "year": year, "version": versions[trap]}
                | {"events": _find(self.fleet, trap, year)}
                for trap in islice(due, _TRAPS_AT_ONCE)
            ]
            if rows:
                with self.fleet.writing() as connection:
                    upsert(connection, tables.hand_flights, rows)


def _versions(store: Database) -> dict[str, str]:
    """For each trap with hand counts, a text that changes whenever they do.

    It names the last import, since the numbers of readings that were taken back are used again.
    """
    last_import = store.rows(select(func.max(tables.imports.c.number)))[0][0]
    query = select(readings.c.trap, func.count(), func.max(readings.c.number))
    query = query.where(readings.c.trap.in_(select(tables.traps.c.trap)), readings.c.sequence == 0)
    rows = store.rows(query.group_by(readings.c.trap))
    return {trap: f"{last_import} {count} {last}" for trap, count, last in rows}


def _stored(store: Database, year: int, versions: dict[str, str]) -> dict[str, Stored]:
    rows = store.rows(select(tables.hand_flights).filter_by(year=year))
    return {row.trap: row.events for row in rows if row.version == versions.get(row.trap)}


def _find(store: Database, trap: str, year: int) -> Stored:
    """The rule starts afresh after a long rest, or spring would end the autumn's flight."""
    found = []
    with failing_alone(trap):
        span = Span(date(year, 1, 1) - 2 * LONGEST_FLIGHT, date(year, 12, 31))
        seasons: list[list[Period]] = []
        for period in periods_in(store, trap, span):
            if IMPORTED in period.flags:
                if not seasons or period.last - seasons[-1][-1].last > LONGEST_FLIGHT:
                    seasons.append([])
                seasons[-1].append(period)
        seasons = [season for season in seasons if season[-1].last.year == year]
        peaks = usual_peaks_of(store, trap, seasons[0][0].last, span.last) if seasons else {}
        for season in seasons:
            for key in dict.fromkeys(key for period in season for key in period.counts or ()):
                found += events(season, key, site=Site(peaks.get(key, {})))
    return sorted((e.day.isoformat(), e.species, e.kind) for e in found if e.day.year == year)
