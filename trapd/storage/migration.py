"""Brings a database to the present format in one transaction, so that a kill loses nothing."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, Engine, MetaData, Table, inspect, select, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import CreateColumn

from trapd.errors import TrapError
from trapd.storage import format_0001
from trapd.storage.database import compact, copy_database, copy_into, file_of, sqlite_engine
from trapd.storage.format_0001 import OldTables
from trapd.storage.tables import CATCHES, SHARED, TRAP

FORMAT = "0003"
_OLDER_FORMATS = ("0001", "0002")
# Every release looks for the format in this table, and refuses a newer one than its own.
_FORMAT_TABLE = "alembic_version"
_OLD = "_0001"
_ROWS_AT_ONCE = 200


class DamagedRecordError(TrapError):
    """The database is sound as SQLite, but a record in it cannot be read."""


class Schema(NamedTuple):
    """The tables that a kind of store has beside the shared ones, and how format 0001 fills all."""

    tables: MetaData
    convert: Callable[[OldTables, Connection], None]

    @property
    def all_tables(self) -> list[Table]:
        return [*SHARED.sorted_tables, *self.tables.sorted_tables]


TRAP_SCHEMA = Schema(TRAP, format_0001.convert_trap)


def format_of(engine: Engine) -> str | None:
    """None if the database is blank. A newer format is refused."""
    with engine.connect() as connection:
        return _format_in(connection)


def is_a_traps(engine: Engine) -> bool:
    found = format_of(engine)
    with engine.connect() as connection:
        if found == "0001":
            return bool(connection.scalar(text("SELECT 1 FROM settings WHERE name = 'state'")))
        return found is not None and inspect(connection).has_table("captures")


def migrate(engine: Engine, schema: Schema, kept_as: Callable[[str], Path] | None = None) -> None:
    """An older SQLite file is first copied to the path that `kept_as` gives for its format."""
    found, file = format_of(engine), file_of(engine)
    if found == FORMAT and not _is_an_export(engine):
        return
    if found in _OLDER_FORMATS and file and kept_as and not kept_as(found).exists():
        copy_database(file, kept_as(found))
    with engine.execution_options(writes=True).begin() as connection:
        found = _format_in(connection)  # another process may have been first
        if found is None:
            _create(connection, schema)
        elif found == "0001":
            _replace_old_tables(connection, schema)
        else:
            _add_what_is_missing(connection, schema)
    if found == "0001" and file:
        compact(file)


@contextmanager
def readable(engine: Engine, schema: Schema) -> Iterator[Engine | None]:
    """The database in the present format, or None if it is blank.

    An older one is read through a copy, since an older trapd may still be writing it.
    """
    found, file = format_of(engine), file_of(engine)
    if found not in _OLDER_FORMATS:
        yield engine if found else None
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "upgraded.sqlite"
        copy = sqlite_engine(path)
        try:
            if file:
                _copy_from_sqlite(file, path)
                migrate(copy, schema)
            else:
                _copy_from_postgres(engine, copy, schema)
            yield copy
        finally:
            copy.dispose()


def _format_in(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_FORMAT_TABLE):
        return None
    found: str = connection.scalar(text(f"SELECT version_num FROM {_FORMAT_TABLE}"))
    if found not in (*_OLDER_FORMATS, FORMAT):
        raise TrapError(
            f"storage: the database has format {found}, from a newer trapd; upgrade trapd"
        )
    return found


def _is_an_export(database: Engine | Connection) -> bool:
    """A `sqlite` export has a table in place of the view."""
    return "catches" in inspect(database).get_table_names()


def _create(connection: Connection, schema: Schema) -> None:
    for tables in (SHARED, schema.tables):
        tables.create_all(connection, checkfirst=False)
    connection.exec_driver_sql(CATCHES)
    connection.exec_driver_sql(f"CREATE TABLE {_FORMAT_TABLE} (version_num TEXT NOT NULL)")
    connection.exec_driver_sql(f"INSERT INTO {_FORMAT_TABLE} VALUES ('{FORMAT}')")


def _add_what_is_missing(connection: Connection, schema: Schema) -> None:
    """Tables, columns and indexes. A new column must allow null, or have a `server_default`."""
    run = connection.exec_driver_sql
    # This comes first, so that on PostgreSQL a second process waits here.
    run(f"UPDATE {_FORMAT_TABLE} SET version_num = '{FORMAT}'")
    run("DROP TABLE IF EXISTS rollout_requests")  # it only pointed at rows of `requests`
    stored = _stored_columns(connection)
    for table in schema.all_tables:
        if table.name not in stored:
            table.create(connection)
            continue
        for column in table.c:
            if column.name not in stored[table.name]:
                definition = CreateColumn(column).compile(connection)
                run(f"ALTER TABLE {table.name} ADD COLUMN {definition}")
        for index in table.indexes:
            index.create(connection, checkfirst=True)
    if connection.dialect.name == "postgresql":
        # Dropping it would lose its grants, and fail if the user's own views read it.
        run(CATCHES.replace("CREATE VIEW", "CREATE OR REPLACE VIEW"))
    else:
        _drop_catches(connection)
        run(CATCHES)


def _stored_columns(connection: Connection) -> dict[str, set[str]]:
    found = inspect(connection).get_multi_columns()
    return {table: {one["name"] for one in columns} for (_, table), columns in found.items()}


def _drop_catches(connection: Connection) -> None:
    kind = "TABLE" if _is_an_export(connection) else "VIEW"
    connection.exec_driver_sql(f"DROP {kind} IF EXISTS catches")


def _copy_from_sqlite(file: Path, copy: Path) -> None:
    try:
        copy_into(file, copy)
    except sqlite3.Error as error:
        raise DBAPIError(None, None, error) from None


def _copy_from_postgres(engine: Engine, copy: Engine, schema: Schema) -> None:
    snapshot = engine.execution_options(isolation_level="REPEATABLE READ")
    with snapshot.connect() as old, copy.begin() as connection:
        _create(connection, schema)
        if _format_in(old) == "0001":
            _convert(OldTables(old), connection, schema)
            return
        stored = _stored_columns(old)
        for table in schema.all_tables:
            if table.name in stored:
                query = select(*(one for one in table.c if one.name in stored[table.name]))
                rows = old.execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
                for some in rows.partitions():
                    connection.execute(table.insert(), [row._asdict() for row in some])


def _replace_old_tables(connection: Connection, schema: Schema) -> None:
    run = connection.exec_driver_sql
    _drop_catches(connection)
    run(f"DROP TABLE {_FORMAT_TABLE}")
    for name in format_0001.TABLES:
        run(f"ALTER TABLE {name} RENAME TO {name}{_OLD}")
    _create(connection, schema)
    _convert(OldTables(connection, _OLD), connection, schema)
    for name in format_0001.TABLES:
        run(f"DROP TABLE {name}{_OLD}")


def _convert(old: OldTables, connection: Connection, schema: Schema) -> None:
    try:
        schema.convert(old, connection)
    except (ValueError, LookupError) as error:
        raise DamagedRecordError(
            "storage: a record in the database is damaged; on a trap, starting trapd mends that"
        ) from error
