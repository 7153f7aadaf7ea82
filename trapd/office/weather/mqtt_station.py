"""Temperatures from a station's MQTT topic. None of what it sends is trusted."""

from datetime import date, datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from sqlalchemy import select

from trapd.office.receiving.parts import Part
from trapd.office.receiving.subscriber import Incoming
from trapd.office.store.database import Fleet
from trapd.office.store.tables import temperatures
from trapd.office.weather.spikes import Measurement, can_be_a_day, without_spikes
from trapd.office.weather.stations import (
    WHOLE_DAY,
    Station,
    all_stations,
    extremes,
    in_celsius,
    save_days,
)
from trapd.storage.inserts import upsert

_MOST_BYTES = 10_000
_SLOT_MINUTES = 10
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
            low, high = extremes(low, high, unit == "f")
            if not can_be_a_day(low, high):
                raise ValueError(f"{low:g} to {high:g} °C is no real day; check the sensor")
            with self.fleet.writing() as connection:
                save_days(connection, station, {day: (low, high)}, now)

    def _save_measurement(self, station: Station, degrees: float, moment: datetime) -> None:
        """The day is judged afresh each time, since a spike may be its first measurement."""
        local = moment.astimezone(ZoneInfo(station.timezone or "UTC"))
        key = {"station": station.name, "date": local.date()}
        stored = next(iter(self.fleet.rows(select(temperatures).filter_by(**key))), None)
        measured = stored.measured if stored else {"slots": {}}
        if stored and not measured:
            if stored.parts_seen == WHOLE_DAY:  # the station gave this day's extremes itself
                return
            measured = {"slots": {}, "before": [stored.tmin_c, stored.tmax_c, stored.parts_seen]}
        slot = str(local.hour * 60 + local.minute - local.minute % _SLOT_MINUTES)
        known = measured["slots"].get(slot, [])
        measured["slots"][slot] = [min([*known, degrees]), max([*known, degrees])]
        if measured["slots"][slot] != known:
            with self.fleet.writing() as connection:
                upsert(connection, temperatures, [key | _day_of(measured)])


def _day_of(measured: dict[str, Any]) -> dict[str, Any]:
    """`slots` has the lowest and highest of each few minutes, by the first minute.

    `before` has the part of the day that was stored without its measurements.
    """
    slots = measured["slots"].items()
    sound = without_spikes(Measurement(int(at), value) for at, pair in slots for value in pair)
    *values, seen = measured.get("before", [0])
    for minute, celsius in sound:
        values.append(celsius)
        seen |= 1 << minute // 180
    low, high = min(values), max(values)
    seen = seen if can_be_a_day(low, high) else 0
    return {"tmin_c": low, "tmax_c": high, "parts_seen": seen, "measured": measured}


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
