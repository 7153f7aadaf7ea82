"""Adds a weather file's days to a station."""

from datetime import date, datetime
from pathlib import PurePath

from trapd.analysis.places import distance_km
from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.sheets.meanings import Meaning, Memory
from trapd.office.sheets.weather import WeatherFile, weather_in
from trapd.office.store.audit import record_change
from trapd.office.store.database import Fleet
from trapd.office.weather.stations import Station, StoredWeather, named_station, save_days

_SAME_PLACE_KM = 2


def add_weather(
    fleet: Fleet,
    file: str,
    data: bytes,
    given: Meaning,
    name: str | None,
    place: str | None,
    who: str,
    now: datetime,
) -> tuple[Station, WeatherFile]:
    """Without a `name` it has the file's, which files from several stations may share."""
    called = name or PurePath(file).stem[-60:]
    station = named_station(fleet, called, place)
    if not name:
        station = _apart_from_namesake(fleet, station)
    with fleet.engine.connect() as connection:
        memory = Memory(connection, station.name)
    read = weather_in(data, file, given, memory)
    if read.place and not place and not (name and station.place):
        station = station._replace(latitude=read.place[0], longitude=read.place[1])
        station = station if name else _apart_from_namesake(fleet, station)
    if not name and _contradicts(fleet, station, read):
        raise UsageError(Notice("weather_other_station", file=file, station=station.name))
    with fleet.writing() as connection:
        save_days(connection, station, read.days, now)
        memory = Memory(connection, station.name)
        for sheet, meaning in read.meanings:
            memory.keep(connection, sheet, meaning, None)
        record_change(connection, who, "Added weather", now, detail=station.name)
    return station, read


def _apart_from_namesake(fleet: Fleet, station: Station) -> Station:
    """One of the same name at another place is another station."""
    stored, place = named_station(fleet, station.name, None).place, station.place
    if not (stored and place) or distance_km(stored, place) <= _SAME_PLACE_KM:
        return station
    name = f"{station.name[:40]} {place[0]:.2f},{place[1]:.2f}"
    return named_station(fleet, name, f"{place[0]:f},{place[1]:f}")


def _contradicts(fleet: Fleet, station: Station, read: WeatherFile) -> bool:
    """A station revises a few of its days. Another station differs on most."""
    stored = StoredWeather(fleet, max(read.days)).days_of(station)
    shared: set[date] = stored.keys() & read.days.keys()
    return 2 * sum(stored[day] != read.days[day] for day in shared) > max(len(shared), 2)
