"""Opens, checks and copies a SQLite file."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from trapd.files import make_folder, replacing
from trapd.notices import Notice

DATABASE = "trap.sqlite"
# The default is 2 MB for each connection, and the kernel caches the file anyway.
_CACHE_KB = 200
_SMALL_CACHE = f"PRAGMA cache_size = -{_CACHE_KB}"


def sqlite_engine(path: Path, cache_kb: int = _CACHE_KB) -> Engine:
    """The default rollback journal syncs every commit, which is enough at a trap's rate.

    Foreign keys are left unenforced, so that one lost line of the journal cannot stop a rebuild.
    """
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30})

    # The driver's own transactions leave CREATE TABLE out, so a migration could stop half way.
    @event.listens_for(engine, "connect")
    def _connect(connection: Any, _: Any) -> None:
        connection.isolation_level = None
        connection.execute(f"PRAGMA cache_size = -{cache_kb}")
        # For an office's WAL mode. By default each batch of a backlog is copied back by itself.
        connection.execute("PRAGMA wal_autocheckpoint = 10000")

    @event.listens_for(engine, "begin")
    def _begin(connection: Any) -> None:
        writes = connection.get_execution_options().get("writes")
        connection.connection.driver_connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def file_of(engine: Engine) -> Path | None:
    return Path(engine.url.database or "") if engine.name == "sqlite" else None


def is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            connection.execute(_SMALL_CACHE)
            return bool(connection.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    except sqlite3.OperationalError as error:
        if "unsupported file format" in str(error):
            return False
        raise  # locked, full or unwritable: none of them is damage
    except (sqlite3.DatabaseError, UnicodeDecodeError):
        return False


def compact(path: Path) -> None:
    with closing(sqlite3.connect(path, timeout=30)) as connection:
        connection.execute(_SMALL_CACHE)
        connection.execute("VACUUM")


def copy_database(source: Path, target: Path, checked: bool = False) -> None:
    """It is as private as the source. If it is `checked`, a damaged copy replaces nothing."""
    make_folder(target.parent)
    with replacing(target, private=not source.stat().st_mode & 0o077) as part:
        copy_into(source, part)
        if checked and not is_sound(part):
            raise sqlite3.DatabaseError(Notice("database_damaged"))


def copy_into(source: Path, empty: Path) -> None:
    """A consistent copy, even while the source is being written."""
    with (
        closing(sqlite3.connect(source, timeout=30)) as live,
        closing(sqlite3.connect(empty)) as copy,
    ):
        copy.execute("PRAGMA journal_mode=OFF")
        copy.execute(_SMALL_CACHE)
        live.execute(_SMALL_CACHE)
        live.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")  # the copy is one file, whatever the source
