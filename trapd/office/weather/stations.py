"""The temperatures that an office keeps, and which of them serve a trap."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection, delete, func, select

from trapd.analysis.forecast.temperatures import EARLIER_YEARS, FURTHEST_KM, Extremes, Temperatures
from trapd.analysis.places import Place, distance_km
from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.store.tables import sheet_meanings, temperatures, weather_stations
from trapd.storage.history import Database
from trapd.storage.inserts import upsert

WHOLE_DAY = 0xFF  # `parts_seen` has a bit for each three hours
OPEN_METEO = "Open-Meteo.com"
# A station with no place, and then Open-Meteo, come after the stations that are nearer than this.
_NEAR_KM = 30
_MOST_STATIONS = 3
_RECENT = timedelta(30)
_COLDEST_C, _HOTTEST_C = -70, 57


class Station(NamedTuple):
    """One with no place serves every trap. The fields from `topic` on are for the kind `mqtt`."""

    name: str
    kind: Literal["file", "mqtt", "open-meteo"] = "file"
    latitude: float | None = None
    longitude: float | None = None
    changed_at: datetime | None = None
    topic: str | None = None
    field: str | None = None
    fahrenheit: bool = False
    timezone: str | None = None

    @property
    def place(self) -> Place | None:
        if self.latitude is None or self.longitude is None:
            return None
        return self.latitude, self.longitude


def in_celsius(degrees: float, fahrenheit: bool) -> float:
    """Raises ValueError for what cannot be the air's temperature."""
    celsius = (degrees - 32) / 1.8 if fahrenheit else degrees
    if not _COLDEST_C <= celsius <= _HOTTEST_C:
        unit = "°F" if fahrenheit else "°C"
        raise ValueError(Notice("not_air_temperature", degrees=float(degrees), unit=unit))
    return round(celsius, 2)


def extremes(low: float, high: float, fahrenheit: bool) -> tuple[float, float]:
    if low > high:
        raise ValueError(Notice("lowest_over_highest", low=float(low), high=float(high)))
    return in_celsius(low, fahrenheit), in_celsius(high, fahrenheit)


def all_stations(store: Database) -> list[Station]:
    query = select(*weather_stations.c[Station._fields]).order_by(weather_stations.c.name)
    return [Station._make(row) for row in store.rows(query)]


def named_station(store: Database, name: str, place: str | None) -> Station:
    """The stored station of this name, or a new one. `place` is as a person typed it."""
    name = name.strip()
    if not (0 < len(name) <= 60 and name.isprintable()) or name.startswith("open-meteo "):
        raise UsageError(Notice("station_name"))
    station = next((one for one in all_stations(store) if one.name == name), Station(name))
    if not (place := unicodedata.normalize("NFKC", place or "").replace("−", "-").strip()):
        return station
    match = re.fullmatch(r"(-?\d+(?:\.\d+)?)[,; ]+(-?\d+(?:\.\d+)?)", place)
    if not match or abs(float(match[1])) > 90 or abs(float(match[2])) > 180:
        raise UsageError(Notice("station_place"))
    return station._replace(latitude=float(match[1]), longitude=float(match[2]))


def days_held(store: Database) -> dict[str, tuple[int, date, date]]:
    """How many whole days each station has, with the first and the last."""
    station, day = temperatures.c.station, temperatures.c.date
    query = select(station, func.count(), func.min(day), func.max(day)).group_by(station)
    rows = store.rows(query.where(temperatures.c.parts_seen == WHOLE_DAY))
    return {name: (count, first, last) for name, count, first, last in rows}


def save_days(connection: Connection, station: Station, days: Extremes, now: datetime) -> None:
    """The station is added or changed. It keeps its other days."""
    upsert(connection, weather_stations, [station._replace(changed_at=now)._asdict()])
    shared = {"station": station.name, "parts_seen": WHOLE_DAY}
    rows = ({"date": day, "tmin_c": low, "tmax_c": high} for day, (low, high) in days.items())
    upsert(connection, temperatures, (shared | row for row in rows))


def remove_station(connection: Connection, name: str) -> bool:
    connection.execute(delete(temperatures).where(temperatures.c.station == name))
    connection.execute(
        delete(sheet_meanings).where(sheet_meanings.c.scope == name, sheet_meanings.c.scope != "")
    )
    removed = connection.execute(delete(weather_stations).where(weather_stations.c.name == name))
    return bool(removed.rowcount)


def stations_for(place: Place | None, stations: Sequence[Station]) -> list[Station]:
    """The best first. A trap with no place takes a station with one only if there is no other."""

    def km(station: Station) -> float:
        return distance_km(place, station.place) if place and station.place else _NEAR_KM

    if place is None and len(stations) > 1:
        stations = [station for station in stations if station.place is None]
    near = [station for station in stations if km(station) <= FURTHEST_KM]
    own = [station for station in near if station.kind != "open-meteo"]
    service = sorted((station for station in near if station not in own), key=km)[:1]
    chosen = sorted(own, key=km)[:_MOST_STATIONS] + service
    return sorted(chosen, key=lambda station: km(station) + _NEAR_KM * (station in service))


class StoredWeather:
    """Each place's temperatures as they were known on `day`. One station fills another's gaps."""

    def __init__(self, store: Database, day: date) -> None:
        self.store, self.day, self.stations = store, day, all_stations(store)
        self._found: dict[tuple[Station, ...], Temperatures] = {}
        self._days: dict[Station, Extremes] = {}

    def __call__(self, place: Place | None) -> Temperatures:
        """With no station near, they are the nearest one's, which the forecast then names."""
        stations = tuple(stations_for(place, self.stations))
        if place and self.stations and not stations:
            stations = (min(self.stations, key=lambda one: distance_km(place, one.place or place)),)
        if stations not in self._found:
            self._found[stations] = self._joined(stations)
        return self._found[stations]

    def _joined(self, stations: Sequence[Station]) -> Temperatures:
        days: dict[date, tuple[float, float]] = {}
        used = []
        for station in stations:
            if self.days_of(station).keys() - days.keys():
                used.append(station)
                days = {**self.days_of(station), **days}
        names = [OPEN_METEO if one.kind == "open-meteo" else one.name for one in used]
        recent = [one for one in used if max(self.days_of(one)) > self.day - _RECENT] or used
        return Temperatures(days, self.day, ", ".join(names), recent[0].place if recent else None)

    def days_of(self, station: Station) -> Extremes:
        if station not in self._days:
            query = select(*temperatures.c["date", "tmin_c", "tmax_c"]).where(
                temperatures.c.station == station.name,
                temperatures.c.parts_seen == WHOLE_DAY,
                temperatures.c.date > self.day - timedelta(365 * EARLIER_YEARS),
            )
            fetched = station.changed_at if station.kind == "open-meteo" else None
            if not (fetched and (fetched - timedelta(hours=12)).date() <= self.day):  # in any zone
                query = query.where(temperatures.c.date <= self.day)
            self._days[station] = {day: (low, high) for day, low, high in self.store.rows(query)}
        return self._days[station]
