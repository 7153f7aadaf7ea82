"""The records that span two tables: a reading with its counts, a capture with its detections."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from sys import intern
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from trapd.records import Capture, Count, Reading
from trapd.species import counts_of, unless_targets
from trapd.storage.columns import Row, box_columns, fields_of, row_of
from trapd.storage.inserts import insert_plain, save_records, upsert_numbered
from trapd.storage.tables import captures, counts, detections, readings

_OF_READINGS = counts.c.reading_number.in_(bindparam("numbers", expanding=True))
_OF_CAPTURES = detections.c.capture_id.in_(bindparam("ids", expanding=True))
_COUNTS = select(counts).where(_OF_READINGS).order_by(*counts.primary_key)
_DETECTIONS = select(detections).where(_OF_CAPTURES).order_by(*detections.primary_key)
_DELETE_COUNTS = delete(counts).where(_OF_READINGS)
_DELETE_DETECTIONS = delete(detections).where(_OF_CAPTURES)


def save_readings(connection: Connection, saved: Iterable[Reading]) -> None:
    latest = {(reading.id, reading.trap, reading.revision): reading for reading in saved}
    if not latest:
        return
    rows = [row_of(readings, reading) for reading in latest.values()]
    stored = upsert_numbered(connection, readings, ("id", "trap", "revision"), rows)
    connection.execute(_DELETE_COUNTS, {"numbers": [row[0] for row in stored]})
    species = [row for key in stored for row in _count_rows(key[0], latest[key[1:]])]
    insert_plain(connection, counts, species)


def load_readings(connection: Connection, rows: Sequence[Any]) -> list[Reading]:
    """From whole rows of `readings`."""
    found: dict[int, dict[str, int]] = defaultdict(dict)
    bounds: dict[int, dict[str, tuple[int, int]]] = defaultdict(dict)
    no_data: dict[int, list[str]] = defaultdict(list)
    species_rows = connection.execute(_COUNTS, {"numbers": [row[0] for row in rows]}).all()
    for number, _, species, count, lower, upper in species_rows:
        if count is None:
            no_data[number].append(species)
        else:
            found[number][intern(species)] = count
        if lower is not None:
            bounds[number][species] = lower, upper
    loaded = []
    for row in rows:
        fields = fields_of(readings, row)
        fields["start"], fields["end"] = fields["started_at"], fields["ended_at"]
        fields["counts"], fields["bounds"] = found.get(row[0]), bounds.get(row[0])
        if row[0] in no_data:
            fields["species"] = unless_targets(no_data[row[0]])
        if fields["total_lower"] is not None:
            fields["total_bounds"] = fields["total_lower"], fields["total_upper"]
        loaded.append(Reading.model_validate(fields))
    return loaded


def save_captures(connection: Connection, saved: Iterable[Capture]) -> None:
    latest = {capture.id: capture for capture in saved}
    if not latest:
        return
    save_records(connection, captures, latest.values())
    connection.execute(_DELETE_DETECTIONS, {"ids": list(latest)})
    rows = [
        row | {"capture_id": capture.id, "position": position}
        for capture in latest.values()
        for position, row in enumerate(_detection_rows(capture.count) if capture.count else ())
    ]
    if rows:
        connection.execute(insert(detections), rows)


def load_captures(connection: Connection, rows: Sequence[Any]) -> list[Capture]:
    """From whole rows of `captures`."""
    loaded = [fields_of(captures, row) for row in rows]
    counted = {fields["id"]: fields["count"] for fields in loaded if "count" in fields}
    for count in counted.values():
        count.update(moths=[], doubtful=[], fixtures=[])
    for row in connection.execute(_DETECTIONS, {"ids": list(counted)}).all() if counted else ():
        found = fields_of(detections, row)
        count = counted[found["capture_id"]]
        if found["kind"] == "fixture":
            count["fixtures"].append(found["box"])
        elif found["kind"] == "buried":
            (count["doubtful"] or count["moths"])[-1]["buried"] += 1
        else:
            count["moths" if found["kind"] == "moth" else "doubtful"].append(found | {"buried": 0})
    return [Capture.model_validate(fields) for fields in loaded]


def _count_rows(number: int, reading: Reading) -> Iterator[tuple[Any, ...]]:
    bounds = reading.bounds or {}
    for position, (species, count) in enumerate(counts_of(reading).items()):
        yield number, position, species, count, *bounds.get(species, (None, None))


def _detection_rows(count: Count) -> Iterator[Row]:
    for kind, finds in (("moth", count.moths), ("doubtful", count.doubtful)):
        for find in finds:
            yield row_of(detections, find, kind=kind)
            yield from (row_of(detections, find, kind="buried") for _ in range(find.buried))
    blank = dict.fromkeys(detections.c.keys())
    yield from (blank | box_columns(box) | {"kind": "fixture"} for box in count.fixtures)
