"""Temperatures from Open-Meteo. Nothing here runs unless the user has turned it on."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cache

import requests
from pydantic import BaseModel, ValidationError

from trapd.analysis.places import Place
from trapd.errors import TrapError
from trapd.office.receiving.parts import Part
from trapd.office.store.clock import county_zone
from trapd.office.store.database import Fleet
from trapd.office.store.traps import all_traps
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


class PlaceError(TrapError):
    """Other places may still be answered."""


class _NotInPlanError(TrapError):
    """The cheapest paid plan has no archive."""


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
        found, has_archive = {}, True
        first = held_until or date(day.year - _EARLIER_YEARS, 1, 1)
        if first < today - timedelta(30):  # older days of the other service are often null
            last = min(day, today - _ARCHIVE_LAG)
            try:
                found = self._ask("archive", place, start_date=str(first), end_date=str(last))
            except _NotInPlanError:
                if day <= today - timedelta(_PAST_DAYS):
                    raise
                has_archive = False
                _say_once_that_the_archive_is_refused()
        if day > today - _ARCHIVE_LAG or not has_archive:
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
                        raise PlaceError("Open-Meteo: its answer is over the limit of 2 MB")
        except requests.RequestException:  # its text has the address, and so the key
            raise TrapError("Open-Meteo: no answer; check the network") from None
        if answer.status_code == 200:
            return _days_in(body)
        refusal = f"Open-Meteo: {self._why_refused(answer.status_code, body)}"
        if answer.status_code == 403 and self.key and service == "archive":
            raise _NotInPlanError(f"{refusal}; so old a day needs a plan with the archive")
        raise (TrapError if answer.status_code in (401, 403, 429) else PlaceError)(refusal)

    def _why_refused(self, status: int, body: bytes) -> str:
        try:
            reason = _Refusal.model_validate_json(body).reason
        except ValidationError:
            reason = "no reason given"
        reason = (reason.replace(self.key, "***") if self.key else reason)[:200]
        advice = "; try later, or set TRAPD_OPEN_METEO_KEY" * (status == 429)
        return f"refused with HTTP {status} ({reason}){advice}"


def _days_in(body: bytes) -> dict[date, tuple[float, float]]:
    try:
        daily = _Answer.model_validate_json(body).daily
        rows = [*zip(daily.time, daily.temperature_2m_min, daily.temperature_2m_max, strict=True)]
    except ValueError:
        raise PlaceError("Open-Meteo: its answer is not a list of daily temperatures") from None
    days = {}
    for day, low, high in rows:
        if low is not None and high is not None:
            with suppress(ValueError):  # a day that cannot be is a missing day
                days[day] = extremes(low, high, fahrenheit=False)
    return days


@cache
def _say_once_that_the_archive_is_refused() -> None:
    log.error(
        "Open-Meteo: your plan has no archive, so it gives only the last %d days. "
        "Add earlier years with `trapctl weather add`.",
        _PAST_DAYS,
    )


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
    """Each station is saved as it comes. Places that were refused are raised after the last."""
    today, held = now.astimezone(county_zone(fleet)).date(), days_held(fleet)
    refused: dict[str, list[str]] = {}
    for station in stations:
        assert station.place
        since = station.changed_at if station.name in held else None
        if since and service.key and held[station.name][1].year > today.year - _EARLIER_YEARS:
            since = None  # the plan may have the archive by now
        try:
            days = service.days(station.place, today, today, since and since.date())
        except PlaceError as error:
            refused.setdefault(str(error), []).append("{:g},{:g}".format(*station.place))
            continue
        with fleet.writing() as connection:
            save_days(connection, station, days, now)
    if refused:
        causes = [f"{cause}, for {' and '.join(places)}" for cause, places in refused.items()]
        raise PlaceError("; ".join(causes))


class OpenMeteoPart(Part):
    """Fetches one place at a time, slowly enough for the free service's limits."""

    def __init__(self, fleet: Fleet, service: OpenMeteo) -> None:
        self.fleet, self.service = fleet, service
        self._not_before: datetime | None = None
        self._failed_at: dict[str, datetime] = {}

    def chore(self, now: datetime) -> None:
        if self._not_before and timedelta(0) < self._not_before - now <= _AFTER_FAILURE:
            return
        self._not_before = now + _BETWEEN_PLACES
        if not (station := self._next_station(now)):
            return
        self._failed_at[station.name] = now  # until it has not, whatever goes wrong
        try:
            fetch(self.fleet, self.service, [station], now)
            del self._failed_at[station.name]
        except TrapError as error:
            log.error("%s. The forecasts use the days that are stored.", error)
            if not isinstance(error, PlaceError):
                self._not_before = now + _AFTER_FAILURE

    def _next_station(self, now: datetime) -> Station | None:
        """A place that has failed waits, and then comes after all the others."""

        def since_failure(station: Station) -> timedelta:
            failed_at = self._failed_at.get(station.name)
            return abs(now - failed_at) if failed_at else timedelta.max

        stale = stale_stations(self.fleet, now)
        due = [station for station in stale if since_failure(station) >= _AFTER_FAILURE]
        return max(due, key=since_failure, default=None)
