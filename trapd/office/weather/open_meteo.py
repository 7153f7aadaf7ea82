"""Temperatures from Open-Meteo. Nothing here runs unless the user has turned it on."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import requests
from pydantic import BaseModel, ValidationError

from trapd.analysis.places import Place
from trapd.errors import TrapError
from trapd.office.county import county_zone
from trapd.office.database import Fleet
from trapd.office.parts import Part
from trapd.office.traps import all_traps
from trapd.office.weather.stations import Station, all_stations, days_held, extremes, save_days

log = logging.getLogger(__name__)
_GRID_DEGREES = 0.25
_EARLIER_YEARS = 5  # the service counts a long range as many calls
_PAST_DAYS, _FORECAST_DAYS = 92, 16
_ARCHIVE_LAG = timedelta(days=7)
_TIMEOUT_SECONDS = 20
_MOST_BYTES = 2_000_000
_FRESH = timedelta(hours=12)
_BETWEEN_PLACES, _AFTER_FAILURE = timedelta(minutes=2), timedelta(hours=1)


class _Daily(BaseModel):
    time: list[date]
    temperature_2m_min: list[float | None]
    temperature_2m_max: list[float | None]


class _Answer(BaseModel):
    daily: _Daily


class _Refusal(BaseModel):
    reason: str


def grid_point(place: Place) -> Place:
    """The service is never told a trap's own place, and neighbours share their calls."""
    latitude, longitude = (round(degrees / _GRID_DEGREES) * _GRID_DEGREES for degrees in place)
    return latitude, longitude


@dataclass(frozen=True)
class OpenMeteo:
    """`url` is a server of the user's own. A `key` is for the paid service."""

    url: str | None = None
    key: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> "OpenMeteo":
        return cls(os.environ.get("TRAPD_OPEN_METEO_URL"), os.environ.get("TRAPD_OPEN_METEO_KEY"))

    def address(self, service: str) -> str:
        host = "customer-" * bool(self.key) + "archive-" * (service == "archive") + "api"
        return f"{(self.url or f'https://{host}.open-meteo.com').rstrip('/')}/v1/{service}"

    def days(
        self, place: Place, day: date, today: date, held_until: date | None = None
    ) -> dict[date, tuple[float, float]]:
        """What a forecast on `day` needs. Days after it come only if it is not in the past."""
        found = {}
        first = held_until or date(day.year - _EARLIER_YEARS, 1, 1)
        if first < today - timedelta(30):  # older days of the other service are often null
            last = min(day, today - _ARCHIVE_LAG)
            found = self._ask("archive", place, start_date=str(first), end_date=str(last))
        if day > today - _ARCHIVE_LAG:
            past = str(min(_PAST_DAYS, max(0, (today - first).days) + _ARCHIVE_LAG.days))
            recent = self._ask("forecast", place, past_days=past, forecast_days=str(_FORECAST_DAYS))
            found = recent | found
        return {known: pair for known, pair in found.items() if known <= day or day >= today}

    def _ask(self, service: str, place: Place, **options: str) -> dict[date, tuple[float, float]]:
        latitude, longitude = map(str, grid_point(place))
        options |= {"latitude": latitude, "longitude": longitude, "timezone": "auto"}
        options |= {"daily": "temperature_2m_max,temperature_2m_min"}
        options |= {"apikey": self.key} if self.key else {}
        try:
            with requests.get(
                self.address(service),
                options,
                timeout=_TIMEOUT_SECONDS,
                stream=True,
                allow_redirects=False,
            ) as answer:
                body = b""
                for piece in answer.iter_content(100_000):
                    if len(body := body + piece) > _MOST_BYTES:
                        raise TrapError("Open-Meteo: its answer is over the limit of 2 MB")
        except requests.RequestException:  # its text has the address, and so the key
            raise TrapError("Open-Meteo: no answer; check the network") from None
        if answer.status_code != 200:
            raise TrapError(f"Open-Meteo: {self._why_refused(answer.status_code, body)}")
        try:
            daily = _Answer.model_validate_json(body).daily
            rows = zip(daily.time, daily.temperature_2m_min, daily.temperature_2m_max, strict=True)
            return {
                day: extremes(low, high, fahrenheit=False)
                for day, low, high in rows
                if low is not None and high is not None
            }
        except ValueError:
            raise TrapError("Open-Meteo: its answer is not a list of daily temperatures") from None

    def _why_refused(self, status: int, body: bytes) -> str:
        try:
            reason = _Refusal.model_validate_json(body).reason
        except ValidationError:
            reason = "no reason given"
        reason = (reason.replace(self.key, "***") if self.key else reason)[:200]
        advice = "; try later, or set TRAPD_OPEN_METEO_KEY" * (status == 429)
        return f"refused with HTTP {status} ({reason}){advice}"


def stale_stations(fleet: Fleet, now: datetime) -> list[Station]:
    """A station for each grid point with a trap, if it was not fetched lately. The oldest first."""
    with fleet.engine.connect() as connection:
        places = [trap.place for trap in all_traps(connection).values() if trap.place]
    stored = {station.name: station for station in all_stations(fleet)}
    wanted = [
        Station("open-meteo {:g},{:g}".format(*point), "open-meteo", *point)
        for point in sorted(set(map(grid_point, places)))
    ]
    stations = [stored.get(station.name, station) for station in wanted]
    ages = {s: abs(now - s.changed_at) if s.changed_at else timedelta.max for s in stations}
    return sorted((s for s in stations if ages[s] >= _FRESH), key=ages.__getitem__, reverse=True)


def fetch(fleet: Fleet, service: OpenMeteo, stations: Iterable[Station], now: datetime) -> None:
    """Each station is saved as it comes, so a second try carries on where the first ended."""
    today, held = now.astimezone(county_zone(fleet)).date(), days_held(fleet)
    for station in stations:
        assert station.place
        since = station.changed_at if station.name in held else None
        days = service.days(station.place, today, today, since and since.date())
        with fleet.writing() as connection:
            save_days(connection, station, days, now)


class OpenMeteoPart(Part):
    """Fetches one place at a time, slowly enough for the free service's limits."""

    def __init__(self, fleet: Fleet, service: OpenMeteo) -> None:
        self.fleet, self.service = fleet, service
        self._not_before: datetime | None = None

    def chore(self, now: datetime) -> None:
        if self._not_before and timedelta(0) < self._not_before - now <= _AFTER_FAILURE:
            return
        self._not_before = now + _BETWEEN_PLACES
        try:
            fetch(self.fleet, self.service, stale_stations(self.fleet, now)[:1], now)
        except TrapError as error:
            log.error("%s. The forecasts use the days that are stored.", error)
            self._not_before = now + _AFTER_FAILURE
