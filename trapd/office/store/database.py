"""An office's store, in SQLite or PostgreSQL."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Connection,
    Engine,
    StaticPool,
    bindparam,
    create_engine,
    select,
    update,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from trapd.errors import TrapError, UsageError
from trapd.office.store.batch import Batch
from trapd.office.store.files import NOT_A_STORE, beside_store, make_private, store_url
from trapd.office.store.format_0001 import convert_office
from trapd.office.store.payloads import Status
from trapd.office.store.sequences import Entry
from trapd.office.store.tables import (
    IMPORTED_ID,
    OFFICE,
    accounts,
    latest_readings,
    statuses,
    traps,
)
from trapd.office.store.unreadable import drop_old_unreadable
from trapd.records import Alert, Reading
from trapd.storage.columns import Row
from trapd.storage.database import file_of, sqlite_engine
from trapd.storage.history import Database
from trapd.storage.inserts import upsert
from trapd.storage.migration import TRAP_SCHEMA, Schema, is_a_traps, migrate, readable
from trapd.storage.reader import TrapDatabase
from trapd.storage.tables import alerts, readings

# For each connection. It holds what one batch of messages changes, or what one page sorts.
_CACHE_KB = 8000
OFFICE_SCHEMA = Schema(OFFICE, convert_office)
_trap: Any = bindparam("trap")
_ids: Any = bindparam("ids", expanding=True)
_traps: Any = bindparam("traps", expanding=True)
_READING_REVISIONS = select(*readings.c["trap", "id", "revision"]).where(readings.c.id.in_(_ids))
_ALERT_REVISIONS = select(*alerts.c["trap", "id", "revision"])
_ALERT_REVISIONS = _ALERT_REVISIONS.where(alerts.c.trap.in_(_traps), alerts.c.id.in_(_ids))
_SENT = ~readings.c.id.startswith(IMPORTED_ID)
_ENTRIES = select(*readings.c[Entry._fields]).where(readings.c.trap == _trap, _SENT)
_ENTRIES = _ENTRIES.order_by(readings.c.number)
_READING = select(readings).where(readings.c.number == bindparam("number"))
_RAISED = select(*alerts.c["id", "revision"]).where(
    alerts.c.trap == _trap, alerts.c.state == "raised"
)
_RAISED = _RAISED.order_by(alerts.c.at.desc(), alerts.c.id)
_REVIEW = select(latest_readings).where(latest_readings.c.trap == _trap)
_WAIT_FOR_OTHER_WRITERS = (
    "SET LOCAL lock_timeout = '30s'",
    "SELECT pg_advisory_xact_lock(hashtext(current_schema() || ' trapd writing'))",
)


@contextmanager
def fleet_engine(location: str, must_exist: bool) -> Iterator[Engine]:
    """`location` is a SQLite file or a URL. No error shows the URL and its password."""
    try:
        url = store_url(location)
        if url.get_backend_name() == "sqlite":
            path = Path(url.database or "fleet.sqlite")
            if must_exist and not path.is_file():
                raise UsageError(f"store: {path} does not exist")
            engine = sqlite_engine(path, _CACHE_KB)
        elif url.get_backend_name() in ("postgres", "postgresql"):
            engine = create_engine(
                url.set(drivername="postgresql+psycopg"), hide_parameters=True, pool_pre_ping=True
            )
        else:
            raise ValueError
    except (ArgumentError, ValueError):
        raise UsageError(NOT_A_STORE) from None
    except ImportError:
        raise UsageError("store: PostgreSQL needs trapd's `postgres` extra; install it") from None
    try:
        yield engine
    except DBAPIError as error:
        raise TrapError(store_problem(error)) from None
    except sqlite3.Error as error:
        raise TrapError(f"store: {error}") from None
    finally:
        engine.dispose()


def store_problem(error: DBAPIError) -> str:
    return f"store: {str(error.orig).splitlines()[0]}"


@contextmanager
def reading_fleet(location: str) -> Iterator[Database | None]:
    """An office's store, or a copy of a trap's. None if it is blank."""
    with fleet_engine(location, must_exist=True) as engine:
        schema, kind = (
            (TRAP_SCHEMA, TrapDatabase) if is_a_traps(engine) else (OFFICE_SCHEMA, Database)
        )
        with readable(engine, schema) as current:
            yield kind(current, file_of(engine)) if current else None


@contextmanager
def reading_office(location: str, must_exist: bool = True) -> Iterator["Fleet"]:
    """For a command that only reads. It creates no store, and reads an older one through a copy."""
    with fleet_engine(location, must_exist) as engine:
        file = file_of(engine)
        if file and not file.exists():
            yield Fleet()
            return
        _refuse_a_traps(engine)
        with readable(engine, OFFICE_SCHEMA) as current:
            yield Fleet(current, as_it_is=True) if current else Fleet()


def _refuse_a_traps(engine: Engine) -> None:
    if is_a_traps(engine):
        raise UsageError("store: this is a trap's own database; give the fleet another")


def _start_file(file: Path) -> None:
    """A blank store in the place of a lost one would in time push out every good backup."""
    backups = beside_store(str(file), "backups")
    if found := sorted(backups.glob("*.zip")):
        raise UsageError(
            f"store: {file} is missing or empty. Run `trapctl office restore {found[-1]}`, "
            f"or move {backups} away to start a new office"
        )
    if file.parent.is_dir():
        file.touch(0o600)
        make_private(file)


class Fleet(Database):
    """It creates or migrates the store, unless it takes it `as_it_is`.

    Without an engine it is kept in memory.
    """

    def __init__(self, engine: Engine | None = None, as_it_is: bool = False) -> None:
        file = file_of(engine) if engine else None
        any_thread = {"check_same_thread": False}
        engine = engine or create_engine("sqlite://", poolclass=StaticPool, connect_args=any_thread)
        super().__init__(engine, file)
        self._writer = engine.execution_options(writes=True)
        if as_it_is:
            return
        if file and not (file.exists() and file.stat().st_size):
            _start_file(file)
        _refuse_a_traps(engine)
        migrate(engine, OFFICE_SCHEMA, lambda old: Path(f"{file}.format-{old}"))
        if file and self.rows(select(accounts.c.name).limit(1)):
            make_private(file)

    def make_private(self) -> None:
        """Before a secret goes in. Only its owner can then read a SQLite store."""
        if self.file:
            make_private(self.file)

    def share(self) -> None:
        """Let pages read a SQLite file while messages are stored. The file keeps this mode."""
        if self.file:
            with closing(self.engine.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA journal_mode = WAL")

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction. It waits for other writers first, so it may read, then write."""
        with self._writer.begin() as connection:
            if connection.dialect.name == "postgresql":
                for statement in _WAIT_FOR_OTHER_WRITERS:
                    connection.exec_driver_sql(statement)
            yield connection

    def holds_simulated(self) -> bool | None:
        """None while it has neither readings nor alerts."""
        rows = [self.rows(select(table.c.simulated).limit(1)) for table in (readings, alerts)]
        return next((bool(found[0][0]) for found in rows if found), None)

    def traps(self, retired: bool | None = None) -> set[str]:
        """Those that send their own readings."""
        query = select(traps.c.trap).where(~traps.c.hand_counted)
        query = query if retired is None else query.where(traps.c.retired == retired)
        return {row[0] for row in self.rows(query)}

    def statuses(self) -> dict[str, Status]:
        return {row.trap: Status(**row._asdict()) for row in self.rows(select(statuses))}

    def revisions(self, records: Sequence[Reading | Alert]) -> dict[tuple[type, str, str], int]:
        """The newest stored revision of each of these, by its kind, trap and id."""
        known: dict[tuple[type, str, str], int] = {}
        for kind, query in ((Reading, _READING_REVISIONS), (Alert, _ALERT_REVISIONS)):
            wanted = [record for record in records if isinstance(record, kind)]
            ids, senders = list({r.id for r in wanted}), list({r.trap for r in wanted})
            for trap, found, revision in self.rows(query, ids=ids, traps=senders) if ids else ():
                known[kind, trap, found] = max(revision, known.get((kind, trap, found), 0))
        return known

    def entries(self, trap: str) -> list[Entry]:
        """The readings that a trap sent, at their newest revisions, in the order of arrival."""
        newest: dict[str, Entry] = {}
        for entry in map(Entry._make, self.rows(_ENTRIES, trap=trap)):
            if entry.id not in newest or entry.revision > newest[entry.id].revision:
                newest[entry.id] = entry
        return list(newest.values())

    def reading_of(self, entry: Entry) -> Reading:
        return self.select_readings(_READING, number=entry.number)[0]

    def raised_revisions(self, trap: str) -> Sequence[Any]:
        """The id and revision of each raised alert, newest first."""
        return self.rows(_RAISED, trap=trap)

    def last_review(self, trap: str) -> Row:
        """Its row of `latest_readings`. It is empty before the first review."""
        return next((row._asdict() for row in self.rows(_REVIEW, trap=trap)), {})

    def save_reviews(self, rows: Sequence[Row]) -> None:
        with self.writing() as connection:
            upsert(connection, latest_readings, rows)

    def add_flag(self, entries: Sequence[Entry], flag: str) -> None:
        rows = [{"row": entry.number, "flags": [*entry.flags, flag]} for entry in entries]
        with self.writing() as connection:
            connection.execute(update(readings).where(readings.c.number == bindparam("row")), rows)

    def save(self, batch: Batch) -> None:
        """In one transaction."""
        with self.writing() as connection:
            batch.write(connection)
            if batch.unreadable:
                drop_old_unreadable(connection, {row["topic"] for row in batch.unreadable})
