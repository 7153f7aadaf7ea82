"""Writes many rows at once, in SQLite and in PostgreSQL."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json
from sqlalchemy import Connection, Table, TypeDecorator, func, literal_column, select, text
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from trapd.storage.columns import Row, row_of


def save_records(connection: Connection, table: Table, records: Iterable[BaseModel]) -> None:
    upsert(connection, table, (row_of(table, record) for record in records))


def upsert(connection: Connection, table: Table, rows: Iterable[Row]) -> None:
    """Of rows with one primary key, the last stands."""
    key = tuple(table.primary_key.columns.keys())
    if latest := {tuple(row[name] for name in key): row for row in rows}:
        statement = _replacing(connection.dialect.name, table, key)
        connection.execute(statement, [*latest.values()])


def upsert_numbered(
    connection: Connection, table: Table, key: tuple[str, ...], rows: list[Row]
) -> Sequence[Any]:
    """For a table that numbers its rows. Returns each row's number, followed by its unique key."""
    statement = _replacing_numbered(connection.dialect.name, table, key)
    if connection.dialect.name == "sqlite":
        return connection.execute(statement, rows).all()
    for column in table.c:
        if isinstance(column.type, TypeDecorator):
            name, stored = str(column.name), column.type.process_bind_param
            for row in rows:
                row[name] = stored(row[name], connection.dialect)
    return connection.execute(statement, {"rows": to_json(rows).decode()}).all()


def insert_plain(connection: Connection, table: Table, rows: list[tuple[Any, ...]]) -> None:
    """Whole new rows of numbers and text. They go straight to the driver, which is much faster."""
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(table.c))
        connection.exec_driver_sql(f"INSERT INTO {_with_columns(table)} VALUES ({marks})", rows)
        return
    names = [str(column.name) for column in table.c]
    document = to_json([dict(zip(names, row, strict=True)) for row in rows]).decode()
    source = f"json_populate_recordset(NULL::{table.name}, %s::json)"
    connection.exec_driver_sql(f"INSERT INTO {table.name} SELECT * FROM {source}", (document,))


def insert_many(connection: Connection, table: Table, rows: list[tuple[Any, ...]]) -> None:
    """As `insert_plain`, for thousands of rows, which PostgreSQL takes faster by COPY."""
    if connection.dialect.name == "sqlite":
        insert_plain(connection, table, rows)
        return
    from psycopg import Error

    statement = f"COPY {_with_columns(table)} FROM STDIN"
    try:
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    except Error as error:
        raise DBAPIError(statement, None, error) from None


@cache
def _with_columns(table: Table) -> str:
    """A migrated store has its newer columns last, wherever the table lists them."""
    names = ", ".join(f'"{column.name}"' for column in table.c)
    return f"{table.name} ({names})"


@cache
def _replacing(dialect: str, table: Table, key: tuple[str, ...]) -> Any:
    insert: Any = sqlite.insert(table)
    if dialect == "postgresql":
        from sqlalchemy.dialects import postgresql  # which a trap does not need in memory

        insert = postgresql.insert(table)
    others = [c.name for c in table.c if c.name not in key and not c.primary_key]
    if not others:
        return insert.on_conflict_do_nothing()
    changes = {name: insert.excluded[name] for name in others}
    return insert.on_conflict_do_update(index_elements=key, set_=changes)


@cache
def _replacing_numbered(dialect: str, table: Table, key: tuple[str, ...]) -> Any:
    """PostgreSQL takes rows several times as fast in one JSON document as in parameters."""
    statement = _replacing(dialect, table, key).returning(*table.primary_key, *table.c[key])
    if dialect == "sqlite":
        return statement
    names = [column.name for column in table.c if not column.primary_key]
    rows = func.json_populate_recordset(
        literal_column(f"NULL::{table.name}"), text("CAST(:rows AS json)")
    )
    return statement.from_select(names, select(rows.table_valued(*names)))
