"""Temperatures from a station's MQTT topic. None of what it sends is trusted."""

from datetime import date, datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from sqlalchemy import select

from trapd.office.database import Fleet
from trapd.office.parts import Part
from trapd.office.subscriber import Incoming
from trapd.office.tables import temperatures
from trapd.office.weather.stations import Station, all_stations, extremes, in_celsius, save_days
from trapd.storage.inserts import upsert

_MOST_BYTES = 10_000
_TIME_FIELDS = ("time", "Time", "timestamp", "dateTime")
_DAY, _MOMENT, _NUMBER = TypeAdapter(date), TypeAdapter(datetime), TypeAdapter(float)
# What comes so soon after connecting may have waited at the broker for days.
_BACKLOG = timedelta(seconds=30)
_BETWEEN_REFUSALS = timedelta(hours=1)
_CLOCK_SLACK, _OLDEST = timedelta(hours=1), timedelta(days=366)


class StationsPart(Part):
    """A message is one measurement, or a whole day. A day counts once all its parts were seen."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._connected_at: datetime | None = None
        self._refused_at: dict[str, datetime] = {}
        self._read_stations()

    def chore(self, now: datetime) -> None:
        self._read_stations()

    def connected(self, now: datetime) -> None:
        self._connected_at = now

    def take(self, message: Incoming, now: datetime) -> None:
        """A station may send every few seconds, so only one bad message an hour is set aside."""
        try:
            for station in self._stations_on(message.topic):
                self._take(station, message, now)
        except ValueError:
            last = self._refused_at.get(message.topic)
            if last is None or abs(now - last) >= _BETWEEN_REFUSALS:
                self._refused_at[message.topic] = now
                raise

    def _take(self, station: Station, message: Incoming, now: datetime) -> None:
        if len(message.payload) > _MOST_BYTES:
            raise ValueError(f"over the limit of {_MOST_BYTES} bytes")
        try:
            said = from_json(message.payload)
            if isinstance(said, dict) and {"tmax_c", "tmax_f"} & said.keys():
                self._save_day(station, said, now)
            elif (degrees := _degrees(said, station)) is not None:
                is_live = not message.retained and now - (self._connected_at or now) >= _BACKLOG
                if moment := _moment(said, station, now) or (now if is_live else None):
                    self._save_measurement(station, degrees, moment)
        except (ValidationError, LookupError, TypeError, OverflowError):
            field = station.field or "temperature"
            raise ValueError(f"give a number, or JSON with `{field}`, or a whole day") from None

    def _read_stations(self) -> None:
        self.other_topics = [station.topic for station in all_stations(self.fleet) if station.topic]

    def _stations_on(self, topic: str) -> list[Station]:
        return [station for station in all_stations(self.fleet) if station.topic == topic]

    def _save_day(self, station: Station, said: dict[str, Any], now: datetime) -> None:
        unit = "c" if "tmax_c" in said else "f"
        day, pair = _DAY.validate_python(said["date"]), (said[f"tmin_{unit}"], said[f"tmax_{unit}"])
        if None not in pair:
            low, high = map(_NUMBER.validate_python, pair)
            with self.fleet.writing() as connection:
                save_days(connection, station, {day: extremes(low, high, unit == "f")}, now)

    def _save_measurement(self, station: Station, degrees: float, moment: datetime) -> None:
        local = moment.astimezone(ZoneInfo(station.timezone or "UTC"))
        key = {"station": station.name, "date": local.date()}
        query = select(*temperatures.c["tmin_c", "tmax_c", "parts_seen"]).filter_by(**key)
        low, high, seen = next(iter(self.fleet.rows(query)), (degrees, degrees, 0))
        new = min(low, degrees), max(high, degrees), seen | 1 << local.hour // 3
        if new != (low, high, seen):
            row = dict(zip(("tmin_c", "tmax_c", "parts_seen"), new, strict=True))
            with self.fleet.writing() as connection:
                upsert(connection, temperatures, [key | row])


def _degrees(said: Any, station: Station) -> float | None:
    if isinstance(said, dict):
        for name in (station.field or "temperature").split("."):
            said = said[name]
    if isinstance(said, bool):
        raise TypeError
    return None if said is None else in_celsius(_NUMBER.validate_python(said), station.fahrenheit)


def _moment(said: Any, station: Station, now: datetime) -> datetime | None:
    given = [said[name] for name in _TIME_FIELDS if name in said] if isinstance(said, dict) else []
    if not given:
        return None
    moment = _MOMENT.validate_python(given[0])
    moment = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(station.timezone or "UTC"))
    if not now - _OLDEST < moment.astimezone(timezone.utc) < now + _CLOCK_SLACK:
        raise ValueError("its time is in the future, or over a year old; set the station's clock")
    return moment
