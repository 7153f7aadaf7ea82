"""Fills an office's store in bulk with a made-up county, whose busiest week is this one."""

import math
import random
import uuid
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, timezone
from itertools import islice
from typing import Any

from office_desk import fill_queue
from sqlalchemy import Connection, Table

from trapd.notices import Notice, as_fields
from trapd.office.store.audit import record_change
from trapd.office.store.batch import Batch
from trapd.office.store.database import Fleet
from trapd.office.store.payloads import Status
from trapd.records import Alert
from trapd.species import TARGETS, UNIDENTIFIED
from trapd.storage.tables import counts, readings

ZONE = "Asia/Shanghai"
SPECIES = (*TARGETS, UNIDENTIFIED)
_FLIGHT_DAYS = 52  # seven flights a year, and no winter: more alerts than any real county has


def trap_id(number: int) -> str:
    return f"trap-{number:04d}"


def fill(fleet: Fleet, traps: int, years: float, today: date) -> None:
    """Readings lie in the order of their arrival, so one trap's are spread over the whole file."""
    chance, days = random.Random(1), round(years * 365.25)
    rows = _readings(chance, traps, days, today)
    with fleet.writing() as connection:
        while some := list(islice(rows, 20_000)):
            _copy(connection, readings, [reading for reading, _ in some])
            _copy(connection, counts, [row for _, own in some for row in own])
        if connection.dialect.name == "postgresql":
            last = "(SELECT max(number) FROM readings)"
            connection.exec_driver_sql(f"SELECT setval('readings_number_seq', {last})")
        fill_queue(connection, _morning(today))
        for number in range(traps):
            batch = Batch(alerts=list(_alerts(number, days, today)))
            batch.add(trap_id(number), _status(chance, number, today))
            batch.write(connection)
            at = _morning(today)
            record_change(connection, "bench", "Set a name and place", at, trap_id(number))
    if fleet.engine.name == "postgresql":  # as its own background worker would
        with fleet.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def _morning(day: date) -> datetime:
    """07:00 in the traps' zone."""
    return datetime.combine(day, time(), timezone.utc) - timedelta(hours=1)


def _phase(trap: int, species: int) -> int:
    return 13 * species + trap * 7 % 11


def _readings(
    chance: random.Random, traps: int, days: int, today: date
) -> Iterator[tuple[tuple[Any, ...], list[tuple[Any, ...]]]]:
    """One in 20 is revised, one in 50 has no data, and one trap in 12 is overdue."""
    flight = [math.cos(math.pi * day / _FLIGHT_DAYS) ** 6 for day in range(_FLIGHT_DAYS)]
    number = 0
    for age in reversed(range(days)):
        day = today - timedelta(age)
        start, end = (f"{_morning(day - timedelta(n)):%Y-%m-%d %H:%M:%S.%f}" for n in (2, 0))
        for trap in range(age % 2, traps, 2):
            if trap % 12 == 5 and age < 9:
                continue
            own = str(uuid.UUID(int=chance.getrandbits(128)))
            is_gap, size = chance.random() < 0.02, (4 + trap * 37 % 50) * chance.uniform(0.7, 1.3)
            for revision in (1, 2) if chance.random() < 0.05 else (1,):
                number += 1
                place = number, trap_id(trap), own, revision, (days - 1 - age) // 2 + 1, 1, str(day)
                rest = None, None, "", "", "gap" * is_gap, "corn-resnet", "onnx", False
                moths = [size * flight[(age + _phase(trap, n)) % _FLIGHT_DAYS] for n in range(5)]
                species = [
                    (number, n, key, None if is_gap else round(moths[n]), None, None)
                    for n, key in enumerate(SPECIES)
                ]
                yield (*place, start, end, ZONE, 2, *rest), species


def _copy(connection: Connection, table: Table, rows: list[tuple[Any, ...]]) -> None:
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(table.c))
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", rows)
        return
    with connection.connection.cursor().copy(f"COPY {table.name} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _alerts(trap: int, days: int, today: date) -> Iterator[Alert]:
    for n, species in enumerate(TARGETS):
        begun = Notice("flight_begun", species=species, per_night=4.5, trough=0.4)
        passed = Notice("peak_passed", species=species, per_night=6.0, peak=15.2)
        for notice, offset in ((begun, 8), (passed, -10)):
            said = as_fields(notice, "en") | {"kind": notice.code, "figures": {"per_night": 4.5}}
            for age in range((offset - _phase(trap, n)) % _FLIGHT_DAYS, days, _FLIGHT_DAYS):
                key, at = f"{notice.code}/{species}/{age}", _morning(today - timedelta(age))
                yield Alert(trap=trap_id(trap), id=key, key=key, species=species, at=at, **said)


def _status(chance: random.Random, trap: int, today: date) -> Status:
    expires = _morning(today + timedelta(3 + trap * 5 % 28))
    faults = {
        "battery": (trap % 12 == 3, Notice("battery_low", volts=11.5)),
        "lure": (trap % 6 == 0, Notice("lure_expires_soon", species=TARGETS[1], day=today)),
    }
    return Status(
        state="asleep",
        next_reading=_morning(today + timedelta(2 - trap % 2)),
        health=[
            {"kind": kind, **as_fields(notice, "en")}
            for kind, (is_there, notice) in faults.items()
            if is_there
        ],
        simulated=False,
        name=f"Field {trap + 1}",
        latitude=34.5 + chance.random() / 2,
        longitude=113.4 + chance.random() / 1.5,
        version="0.1.0",
        model="corn-resnet",
        battery_volts=12.6,
        free_mb=20_000,
        lures=[{"species": species, "expires": expires} for species in TARGETS],
    )
