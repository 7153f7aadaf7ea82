"""Keeps the forecasts and the office's own alerts up to date, so that no page works them out."""

from datetime import date, datetime

from sqlalchemy import Table, func, select

from trapd.analysis.forecast.outlooks import across_traps
from trapd.office.county.flight_alerts import FlightAlerts
from trapd.office.county.forecasts import (
    Forecaster,
    failing_alone,
    save_forecasts,
    save_outlooks,
    season_of,
    stored_dates,
)
from trapd.office.receiving.parts import Part
from trapd.office.store.clock import county_zone
from trapd.office.store.database import Fleet
from trapd.office.store.tables import changes, forecasts, traps
from trapd.office.weather.stations import StoredWeather, all_stations
from trapd.storage.inserts import save_records
from trapd.storage.tables import alerts, readings

_TRAPS_AT_ONCE = 100
_BACKLOG_READINGS = 2000  # while so many come between two chores, storing them goes first


class ForecastPart(Part):
    """A trap is worked out again after a new reading or a change, and all of them each day."""

    _weather: StoredWeather
    _flights: FlightAlerts

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._waiting: dict[str, None] = {}
        self._seen = {table: self._last_number(table) for table in (readings, changes)}
        self._rests_on: object = None

    def chore(self, now: datetime) -> None:
        day, first_reading = now.astimezone(county_zone(self.fleet)).date(), self._seen[readings]
        changed = self._traps_added_to(readings) | self._traps_added_to(changes)
        rests_on = day, all_stations(self.fleet)
        if rests_on != self._rests_on or None in changed:
            self._rests_on = rests_on
            self._weather, self._flights = (
                StoredWeather(self.fleet, day),
                FlightAlerts(self.fleet, day),
            )
            known = select(traps.c.trap).union(select(forecasts.c.trap))
            changed |= {trap for (trap,) in self.fleet.rows(known)}
        self._waiting |= dict.fromkeys(sorted(trap for trap in changed if trap))
        if self._waiting and self._seen[readings] - first_reading <= _BACKLOG_READINGS:
            self._work_out(list(self._waiting)[:_TRAPS_AT_ONCE], day, now)

    def _work_out(self, due: list[str], day: date, now: datetime) -> None:
        forecaster = Forecaster(self.fleet, day, self._weather)
        seasons = [season_of(self.fleet, trap, day) for trap in due]
        self._flights.read_advice()
        for season in seasons:
            self._flights.note(season)
        found, news = [], []
        for season in seasons:
            if season.last or season.failed:
                found += forecaster.of(season)
            if not season.failed:
                with failing_alone(season.trap):
                    news += self._flights.changes(season, forecaster.places, now)
        with self.fleet.writing() as connection:
            save_forecasts(connection, due, found)
            save_records(connection, alerts, news)
        outlooks = across_traps(stored_dates(self.fleet, day), day, forecaster.places)
        with self.fleet.writing() as connection:
            save_outlooks(connection, outlooks)
        for trap in due:
            del self._waiting[trap]

    def _last_number(self, table: Table) -> int:
        return self.fleet.rows(select(func.max(table.c.number)))[0][0] or 0

    def _traps_added_to(self, table: Table) -> set[str | None]:
        """None stands for a change that names no trap."""
        since, self._seen[table] = self._seen[table], self._last_number(table)
        return {
            row[0] for row in self.fleet.rows(select(table.c.trap).where(table.c.number > since))
        }
