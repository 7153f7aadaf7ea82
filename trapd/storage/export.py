"""The history as CSV, JSON or a SQLite file. Rows stream, so memory does not grow with it."""

import csv
import json
import sqlite3
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date, datetime, time, timedelta, timezone
from pathlib import Path
from typing import Any, TextIO
from zoneinfo import ZoneInfo

from sqlalchemy import select

from trapd.files import replacing
from trapd.records import Reading
from trapd.species import counts_of
from trapd.storage import tables
from trapd.storage.database import copy_database
from trapd.storage.history import NEWEST_READINGS, Database

Row = dict[str, Any]
COLUMNS = (
    *("trap", "reading_id", "revision", "sequence", "date", "from", "to", "species", "count"),
    *("nights", "per_night", "lower", "upper", "provisional", "flags", "model", "simulated"),
)


def readings_between(
    store: Database | None, since: date | None, until: date | None, trap: str | None = None
) -> Iterator[Reading]:
    """Those that ended on these days or between, by each trap's own calendar."""

    def around(day: date | None, days: int) -> datetime | None:
        return datetime.combine(day, time(), timezone.utc) + timedelta(days) if day else None

    for reading in store.readings(around(since, -1), around(until, 2), trap) if store else ():
        day = reading.end.astimezone(ZoneInfo(reading.timezone)).date()
        if (since or day) <= day <= (until or day):
            yield reading


def trap_ids(store: Database) -> list[str]:
    return sorted(row.trap for row in store.rows(select(tables.readings.c.trap).distinct()))


def last_reading_of(store: Database, trap: str, before: datetime | None = None) -> Reading | None:
    ended = tables.readings.c.ended_at
    query = NEWEST_READINGS.where(tables.readings.c.trap == trap).order_by(ended.desc()).limit(1)
    return next(iter(store.select_readings(query.where(ended < before) if before else query)), None)


def reading_rows(readings: Iterable[Reading]) -> Iterator[Row]:
    for reading in readings:
        zone = ZoneInfo(reading.timezone)
        start, end = (
            moment.astimezone(zone).isoformat(timespec="seconds") if moment else None
            for moment in (reading.start, reading.end)
        )
        per_night, bounds = reading.per_night or {}, reading.bounds or {}
        lured_flags = [flag for flag in reading.flags if flag != "lure_lapsed"]
        shared = dict.fromkeys(COLUMNS) | {
            "trap": reading.trap,
            "reading_id": reading.id,
            "revision": reading.revision,
            "sequence": reading.sequence,
            "date": (end or "")[:10],
            "from": start,
            "to": end,
            "nights": reading.nights,
            "model": reading.model,
            "simulated": reading.simulated,
        }
        for species, count in counts_of(reading).items():
            lower, upper = bounds.get(species, (None, None))
            yield shared | {
                "species": species,
                "count": count,
                "per_night": per_night.get(species),
                "lower": lower,
                "upper": upper,
                "provisional": species in reading.provisional,
                "flags": list(reading.flags if species in reading.unlured else lured_flags),
            }


def write_csv(rows: Iterable[Row], columns: Sequence[str], file: TextIO) -> None:
    csv_writer(columns, file)(rows)


def csv_writer(columns: Sequence[str], file: TextIO) -> Callable[[Iterable[Row]], None]:
    """Writes the header, and returns what writes rows."""
    file.write("\ufeff")  # without it Excel reads UTF-8 in the local code page
    writer = csv.writer(file)
    writer.writerow(columns)
    return lambda rows: writer.writerows([_cell(row[column]) for column in columns] for row in rows)


def write_json(rows: Iterable[Row], file: TextIO) -> None:
    file.write("[")
    for n, row in enumerate(rows):
        file.write(("\n" if n == 0 else ",\n") + json.dumps(row, ensure_ascii=False))
    file.write("\n]\n")


def write_sqlite(
    rows: Iterable[Row],
    columns: Sequence[str],
    path: Path,
    whole: Path | None,
    secret: Collection[str] = (),
) -> None:
    """The rows as the table `catches`, in a consistent copy of the `whole` database if given.

    The `secret` tables are left empty.
    """
    names, marks = ", ".join(f'"{column}"' for column in columns), ", ".join("?" * len(columns))
    with replacing(path) as part, tempfile.TemporaryDirectory(dir=part.parent) as folder:
        draft = Path(folder) / "export.sqlite"
        if whole:
            copy_database(whole, draft, checked=True)
        with closing(sqlite3.connect(draft)) as connection:
            tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            for table in {name for (name,) in tables}.intersection(secret):
                connection.execute(f"DELETE FROM {table}")
            found = connection.execute("SELECT type FROM sqlite_master WHERE name = 'catches'")
            for (view_or_table,) in found.fetchall():
                connection.execute(f"DROP {view_or_table} catches")
            connection.execute(f"CREATE TABLE catches ({names})")
            values = ([_flat(row[column]) for column in columns] for row in rows)
            connection.executemany(f"INSERT INTO catches VALUES ({marks})", values)
            connection.commit()
            # This leaves out free pages, which may hold what was deleted.
            connection.execute("VACUUM INTO ?", [str(part.absolute())])


def _flat(value: Any) -> Any:
    return " ".join(value) if isinstance(value, list) else value


def _cell(value: Any) -> Any:
    kind = type(value)
    if kind is str and value[:1].isalnum():
        return value
    if kind is list:
        value, kind = " ".join(value), str
    if kind is str and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would run it
    return str(value).lower() if kind is bool else value
