"""Forecasts from a trap's store or an office's, and those that an office keeps for its pages."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Text, delete, func, insert, select, type_coerce
from sqlalchemy.exc import DataError, DBAPIError

from trapd.analysis.flights.rules import KINDS
from trapd.analysis.forecast.dates import WINDOWS, Forecast, Window, forecast
from trapd.analysis.forecast.degree_day_models import default_model
from trapd.analysis.forecast.outlooks import Outlook
from trapd.analysis.forecast.temperatures import DAYS_BACK, Extremes, Temperatures
from trapd.analysis.places import Place
from trapd.analysis.season.periods import Period, periods
from trapd.notices import Notice, as_fields, from_fields
from trapd.office.county.chosen_models import AUTOMATIC, Choice, imported_models, stored_choices
from trapd.office.store import tables
from trapd.office.store.traps import all_traps
from trapd.office.weather.stations import StoredWeather, all_stations
from trapd.records import IMPORTED, Alert, Reading
from trapd.species import UNIDENTIFIED, count_keys
from trapd.storage.export import last_reading_of, readings_between, trap_ids
from trapd.storage.history import Database
from trapd.storage.reader import TrapDatabase

log = logging.getLogger(__name__)
Weather = Callable[[Place | None], Temperatures]
CREDIT_LINK = "https://open-meteo.com/"
_FACTS = ("trap", "species", "day", "model", "tested")
_DATES = [f"{stage}{end}" for stage in WINDOWS for end in ("", "_earliest", "_latest")]
_STILL_NEWS = timedelta(days=14)


class Season(NamedTuple):
    """A trap's last months. `last` may be older than they are. If it `failed`, none are known."""

    trap: str
    history: list[Period]
    last: Reading | None
    failed: bool = False

    @property
    def is_by_hand(self) -> bool:
        return self.last is not None and IMPORTED in self.last.flags

    @property
    def species(self) -> list[str]:
        counts = [period.counts for period in self.history] or [
            self.last.counts if self.last else None
        ]
        return [k for k in count_keys(k for c in counts for k in c or ()) if k != UNIDENTIFIED]


@contextmanager
def failing_alone(trap: str) -> Iterator[None]:
    """Logs a fault in one trap's work, so that the others' goes on. The store's own is raised."""
    try:
        yield
    except Exception as error:
        if isinstance(error, DBAPIError) and not isinstance(error, DataError):
            raise
        _log_once(trap, repr(error), date.today())


@lru_cache(1000)
def _log_once(trap: str, fault: str, _day: date) -> None:
    log.error("%s: its readings cannot be worked out (%s); the other traps go on", trap, fault)


def season_of(store: Database, trap: str, day: date) -> Season:
    with failing_alone(trap):
        readings = list(readings_between(store, day - timedelta(DAYS_BACK), day, trap))
        last = readings[-1] if readings else last_reading_of(store, trap)
        return Season(trap, list(periods(readings)), last)
    return Season(trap, [], None, failed=True)


class Forecaster:
    """Forecasts as of `day`. What is not given comes from the store, if that is an office's."""

    def __init__(
        self,
        store: Database,
        day: date,
        weather: Weather | None = None,
        models: Mapping[str, Choice] | None = None,
    ) -> None:
        self.store, self.day, self.models = store, day, dict(models or {})
        self.places: dict[str, Place] = {}
        self.imported: dict[str, str] = {}
        if isinstance(store, TrapDatabase):
            self.weather = weather or (lambda _: Temperatures({}, day))
        else:
            self.weather = weather or StoredWeather(store, day)
            self.models, self.places = stored_choices(store) | self.models, places_of(store)
            self.imported = imported_models(store)

    def of_traps(self, trap: str | None = None) -> list[Forecast]:
        traps = [trap] if trap else trap_ids(self.store)
        return [one for name in traps for one in self.of(season_of(self.store, name, self.day))]

    def of(self, season: Season) -> list[Forecast]:
        failed = Notice("forecast_failed")
        found = [Forecast(season.trap, key, self.day, None, failed) for key in season.species]
        if not season.failed:
            with failing_alone(season.trap):
                found = self._of(season)
        return found

    def _of(self, season: Season) -> list[Forecast]:
        place, zone = self.places.get(season.trap), season.last.timezone if season.last else ""
        weather = self.weather(place) if season.history else Temperatures({}, self.day)
        found = []
        for species in season.species:
            choice = self.models.get(species, Choice(AUTOMATIC))
            if choice == Choice(AUTOMATIC):
                named = self.imported.get(species) if season.is_by_hand and not place else None
                choice = Choice(
                    named or default_model(species, place[1] if place else None, zone) or ""
                )
            blank = Forecast(season.trap, species, self.day, choice.name or None, "")
            found.append(forecast(blank, season.history, choice.model, weather, place))
        return found


def forecasts(
    store: Database, day: date, trap: str | None = None, weather: Weather | None = None
) -> list[Forecast]:
    """One for each trap and species, worked out now from nothing later than `day`."""
    return Forecaster(store, day, weather).of_traps(trap)


def given_weather(days: Extremes, day: date, source: str, place: Place | None = None) -> Weather:
    """The same temperatures for every trap."""
    known = Temperatures({d: pair for d, pair in days.items() if d <= day}, day, source, place)
    return lambda _: known


def places_of(store: Database) -> dict[str, Place]:
    with store.engine.connect() as connection:
        return {name: trap.place for name, trap in all_traps(connection).items() if trap.place}


def weather_credit(store: Database) -> Notice | None:
    """Open-Meteo's licence asks for this line, with `CREDIT_LINK`, wherever its data is shown."""
    stations = [] if isinstance(store, TrapDatabase) else all_stations(store)
    return Notice("open_meteo_credit") if any(s.kind == "open-meteo" for s in stations) else None


def dates_for_alert(store: Database, alert: Alert) -> str | None:
    """The dates that go with a pest alert, as they could be known on its day."""
    if alert.kind not in KINDS or alert.state != "raised":
        return None
    if not (last := last_reading_of(store, alert.trap)) or last.end - alert.at > _STILL_NEWS:
        return None
    day = alert.at.astimezone(ZoneInfo(last.timezone)).date()
    found = [one for one in forecasts(store, day, alert.trap) if one.species == alert.species]
    return found[0].for_alert(day) if found else None


def save_forecasts(connection: Connection, traps: Sequence[str], found: Iterable[Forecast]) -> None:
    """They replace all that these traps had."""
    connection.execute(delete(tables.forecasts).where(tables.forecasts.c.trap.in_(traps)))
    if rows := [_row(one) for one in found]:
        connection.execute(insert(tables.forecasts), rows)


def stored_forecasts(store: Database, trap: str | None = None) -> list[Forecast]:
    """What `office serve` last worked out."""
    query = select(*tables.forecasts.c[(*_FACTS, *_DATES, "basis")])
    query = query.where(tables.forecasts.c.trap == trap) if trap else query
    found = [_forecast(row, from_fields(row.basis)) for row in store.rows(query)]
    order = count_keys(one.species for one in found)
    return sorted(found, key=lambda one: (one.trap, order.index(one.species)))


def stored_dates(store: Database, day: date) -> list[Forecast]:
    """Only those with a date ahead, and without their basis, which is slow to word."""
    table = tables.forecasts
    query = select(*table.c[(*_FACTS, *_DATES)])
    query = query.where((table.c.larvae_latest >= day) | (table.c.next_flight_latest >= day))
    return [_forecast(row, "")._replace(day=day) for row in store.rows(query)]


def count_without_temperatures(store: Database) -> int:
    """The traps that have a flight, and would have dates if they had temperatures."""
    table = tables.forecasts
    query = select(func.count(table.c.trap.distinct()))
    is_lacking = type_coerce(table.c.basis, Text).contains('"no_temperatures"')
    return store.rows(query.where(table.c.flight.is_not(None), is_lacking))[0][0]


def save_outlooks(connection: Connection, found: Sequence[Outlook]) -> None:
    """They replace all others. Grouping 1,000 traps' forecasts is too slow for a page."""
    connection.execute(delete(tables.outlooks))
    for position, one in enumerate(found):
        row = {"position": position, "species": one.species, "traps": one.traps}
        row |= {"windows": [one.eggs, one.larvae, one.next_flight], "tested": one.tested}
        row |= {"advice": as_fields(one.advice, "en"), "region": one.region and vars(one.region)}
        connection.execute(insert(tables.outlooks), row)


def stored_outlooks(store: Database) -> list[Outlook]:
    found = []
    for row in store.rows(select(tables.outlooks).order_by(tables.outlooks.c.position)):
        eggs, larvae, flight = (w and Window(*map(date.fromisoformat, w)) for w in row.windows)
        advice = from_fields({"text": "", **row.advice})
        region = row.region and Notice(row.region["code"])
        found.append(
            Outlook(row.species, row.traps, eggs, larvae, flight, advice, region, bool(row.tested))
        )
    return found


def _row(one: Forecast) -> dict[str, Any]:
    dates = [day for stage in WINDOWS for day in getattr(one, stage) or (None, None, None)]
    row = {name: getattr(one, name) for name in _FACTS} | dict(zip(_DATES, dates, strict=True))
    return row | {"basis": as_fields(one.basis, "en")}


def _forecast(row: Any, basis: str) -> Forecast:
    starts = range(len(_FACTS), len(_FACTS) + len(_DATES), 3)
    windows: Any = [Window(*row[n : n + 3]) if row[n] else None for n in starts]
    found = Forecast(row.trap, row.species, row.day, row.model, basis, *windows)
    return found._replace(tested=bool(row.tested))
