"""Stores an import, and takes it back."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from trapd.errors import UsageError
from trapd.notices import Notice
from trapd.office.sheets.catches import Accepted, Catch
from trapd.office.sheets.meanings import Meaning
from trapd.office.sheets.preview import CountFile, Report, preview
from trapd.office.sheets.stored import imported_places
from trapd.office.store.audit import record_change
from trapd.office.store.database import Fleet
from trapd.office.store.sites import add_sites
from trapd.office.store.tables import (
    IMPORTED_ID,
    acknowledgements,
    crop_stages,
    forecasts,
    import_corrections,
    import_places,
    imports,
    plain_traps,
    sheet_meanings,
    sites,
    traps,
    visits,
)
from trapd.office.store.traps import KnownTrap, all_traps, set_traps
from trapd.records import IMPORTED
from trapd.storage.inserts import insert_many, upsert
from trapd.storage.tables import alerts, counts, readings

_AT_ONCE = 5000


def add_import(
    fleet: Fleet,
    name: str,
    data: bytes,
    who: str,
    now: datetime,
    given: Meaning | None = None,
    accepted: Accepted | None = None,
) -> Report:
    """All that is not held back, or nothing. The meaning of its tables is remembered."""
    simulated = bool(fleet.holds_simulated())
    with fleet.engine.connect() as connection:
        file = CountFile(connection, name, data, given or Meaning())
    file.read(now)  # which is slow, and needs no lock
    with fleet.writing() as connection:
        if connection.dialect.name == "postgresql":  # or a file sent twice at once goes in twice
            connection.exec_driver_sql(f"LOCK TABLE {imports.name} IN EXCLUSIVE MODE")
        report = preview(connection, file, accepted or Accepted(), now)
        if report.changes_the_store:
            report.number = _save_import(connection, report, name, who, now, simulated)
            detail = f"#{report.number} {name}"
            record_change(connection, who, "Imported counts", now, detail=detail)
        if report.number or report.plan.present:
            for table in file.tables:
                meaning = Meaning(same_traps=report.matches.same).over(table.meaning)
                file.memory.keep(connection, table.sheet, meaning, report.number)
    return report


def list_imports(fleet: Fleet) -> Sequence[Any]:
    """Rows of `imports`, newest first."""
    return fleet.rows(select(imports).order_by(imports.c.number.desc()))


def take_back(fleet: Fleet, number: int, who: str, now: datetime) -> int:
    """Returns how many readings went. A hand-counted trap goes with its last reading."""
    standing = update(imports).where(
        imports.c.number == min(number, 2**31 - 1), imports.c.taken_back_at.is_(None)
    )
    with fleet.writing() as connection:
        file = connection.scalar(standing.values(taken_back_at=now).returning(imports.c.file))
        if file is None:
            raise UsageError(Notice("import_unknown", number=number))
        _take_back_corrections(connection, number)
        _take_back_places(connection, number)
        own = readings.c.id.startswith(f"{IMPORTED_ID}{number}:")
        _delete_readings(connection, own & (readings.c.revision > 1))
        gone = _delete_readings(connection, own)
        connection.execute(delete(sheet_meanings).where(sheet_meanings.c.import_number == number))
        is_empty = ~exists().where(readings.c.trap == traps.c.trap)
        emptied = select(traps.c.trap).where(traps.c.hand_counted, is_empty)
        for table in (plain_traps, visits):  # a trap that people have described or visited stays
            emptied = emptied.where(traps.c.trap.not_in(select(table.c.trap)))
        for table in (alerts, acknowledgements, forecasts, import_places, crop_stages, traps):
            connection.execute(delete(table).where(table.c.trap.in_(emptied)))
        connection.execute(delete(sites).where(~exists().where(traps.c.site == sites.c.name)))
        record_change(connection, who, "Took back an import", now, detail=f"#{number} {file}")
    return gone


def _delete_readings(connection: Connection, which: ColumnElement[bool]) -> int:
    numbers = select(readings.c.number).where(which)
    connection.execute(delete(counts).where(counts.c.reading_number.in_(numbers)))
    return connection.execute(delete(readings).where(which)).rowcount


def _take_back_corrections(connection: Connection, number: int) -> None:
    """A later correction of the same reading is built on this one, so it must go first."""
    own, later = import_corrections, import_corrections.alias()
    is_own = own.c.import_number == number
    is_later = (later.c.reading_id == own.c.reading_id) & (later.c.revision > own.c.revision)
    if other := connection.scalar(select(func.max(later.c.import_number)).where(is_own, is_later)):
        raise UsageError(Notice("import_corrected_since", number=number, later=other))
    is_its = (own.c.reading_id == readings.c.id) & (own.c.revision == readings.c.revision)
    _delete_readings(connection, (readings.c.revision > 1) & exists().where(is_own, is_its))
    of_its_readings = own.c.reading_id.startswith(f"{IMPORTED_ID}{number}:")
    connection.execute(delete(own).where(is_own | of_its_readings))


def _take_back_places(connection: Connection, number: int) -> None:
    """A trap that still has this import's place gets the one that it had before, if any."""
    rows = connection.execute(select(import_places).order_by(import_places.c.import_number)).all()
    others = {row.trap: row[2:] for row in rows if row.import_number != number}
    known, changes = all_traps(connection), {}
    for row in rows:
        if row.import_number == number and row.trap in known and known[row.trap].place == row[2:]:
            latitude, longitude = others.get(row.trap, (None, None))
            changes[row.trap] = {"latitude": latitude, "longitude": longitude}
    set_traps(connection, changes)
    connection.execute(delete(import_places).where(import_places.c.import_number == number))


def _save_import(
    connection: Connection, report: Report, file: str, who: str, now: datetime, simulated: bool
) -> int:
    plan = report.plan
    catches = plan.catches + plan.corrected
    first, last = report.days if catches else (now.date(), now.date())
    row = insert(imports).values(
        file=file, at=now, who=who, readings=len(catches), first=first, last=last, taxa=report.taxa
    )
    number: int = connection.execute(row.returning(imports.c.number)).scalar_one()
    known = report.matches.known
    new = [trap for trap in report.traps.values() if trap.id not in known]
    set_traps(connection, {trap.id: {"name": trap.name, "hand_counted": True} for trap in new})
    _save_sites(connection, report, new)
    _save_places(connection, report, number)
    for at in range(0, len(catches), _AT_ONCE):
        _save(connection, catches[at : at + _AT_ONCE], f"{IMPORTED_ID}{number}:", at, simulated)
    revisions = [
        {"import_number": number, "trap": c.trap, "reading_id": c.reading, "revision": c.revision}
        for c in plan.corrected
    ]
    upsert(connection, import_corrections, revisions)
    return number


def _save_sites(connection: Connection, report: Report, new: Sequence[KnownTrap]) -> None:
    site_of, area_of = {}, {}
    for trap in new:
        if trap.id in report.sites:
            site, area = report.sites[trap.id]
            site_of[trap.id] = site or trap.title
            area_of[site_of[trap.id]] = area
    stored = add_sites(connection, area_of)
    set_traps(connection, {trap: {"site": stored[site]} for trap, site in site_of.items()})


def _save_places(connection: Connection, report: Report, number: int) -> None:
    known, from_imports = all_traps(connection), imported_places(connection)
    rows, changes = [], {}
    for trap, (latitude, longitude) in report.places.items():
        if trap not in known:  # none of its rows went in
            continue
        before = known[trap]
        if before.place != from_imports.get(trap):
            connection.execute(delete(import_places).where(import_places.c.trap == trap))
            if before.place:
                rows.append((0, trap, *before.place))
        rows.append((number, trap, latitude, longitude))
        changes[trap] = {"latitude": latitude, "longitude": longitude}
    names = import_places.c.keys()
    upsert(connection, import_places, [dict(zip(names, row, strict=True)) for row in rows])
    set_traps(connection, changes)


@cache
def _noon(day: int) -> str:
    """A hand count has no time of day."""
    return f"{date.fromordinal(day)} 12:00:00.000000"


def _save(
    connection: Connection, catches: Sequence[Catch], prefix: str, saved: int, simulated: bool
) -> None:
    """As plain rows, which is five times as fast as by way of `Reading`."""
    row: dict[str, Any] = dict.fromkeys(readings.c.keys())
    row |= {"sequence": 0, "timezone": "UTC", "simulated": simulated}
    row |= {"provisional": "", "unlured": ""}
    rows, species = [], []
    numbered = zip(_numbers(connection, len(catches)), catches, strict=True)
    for n, (number, catch) in enumerate(numbered, saved + 1):
        trap, day, nights, moths, flags, series, reading, revision = catch
        row.update(
            number=number,
            trap=trap,
            id=reading or f"{prefix}{n}",
            revision=revision,
            series=series,
            date=_noon(day)[:10],
            started_at=nights and _noon(day - nights),
            ended_at=_noon(day),
            nights=nights,
            flags=" ".join([IMPORTED, *sorted(flags if nights else {*flags, "start_unknown"})]),
        )
        rows.append(tuple(row.values()))
        species += [
            (number, at, key, count, None, None) for at, (key, count) in enumerate(moths.items())
        ]
    insert_many(connection, readings, rows)
    insert_many(connection, counts, species)


def _numbers(connection: Connection, many: int) -> Sequence[int]:
    if connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(readings.name, "number")
        return connection.scalars(
            select(func.nextval(sequence)).select_from(func.generate_series(1, many))
        ).all()
    last = connection.scalar(select(func.max(readings.c.number))) or 0
    return range(last + 1, last + 1 + many)
