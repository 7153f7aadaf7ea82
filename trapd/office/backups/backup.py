"""Copies an office to a backup, and back. A copy is checked before it replaces anything."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import func, inspect, select

from trapd.errors import TrapError, UsageError
from trapd.files import make_folder, replacing
from trapd.notices import Notice
from trapd.office.backups import backup_archive
from trapd.office.backups.backup_archive import (
    STORE,
    Totals,
    is_archive,
    reading_archive,
    totals_in,
)
from trapd.office.backups.removals import carry_over
from trapd.office.store.audit import record_change, system_user
from trapd.office.store.database import OFFICE_SCHEMA, Fleet, fleet_engine
from trapd.office.store.files import make_private
from trapd.office.store.lock import StoreInUseError, only_office
from trapd.office.store.tables import IMPORTED_ID, changes
from trapd.storage.database import copy_into, file_of, is_sound
from trapd.storage.migration import is_a_traps, migrate
from trapd.storage.tables import readings


class Restored(NamedTuple):
    """`kept` is where the store that it replaced now lies."""

    kept: Path | None
    notes: list[str]


def back_up(store: str, backup: Path, with_keys: bool = False) -> None:
    """A SQLite file, or `with_keys` a ZIP file. That has no store if the store is PostgreSQL."""
    source = store_file(store, must_exist=True)
    if not (source or with_keys):
        raise UsageError("store: for PostgreSQL, use pg_dump. `--with-keys` saves the other files")
    if source and backup.exists() and backup.samefile(source):
        raise UsageError("backup: that is the store itself; name another file")
    before = _totals_of_backup(backup, with_keys) if backup.exists() else Totals()
    make_folder(backup.parent)
    with _sqlite_errors(), replacing(backup, private=True) as part:
        copy = Path(f"{part}-store") if with_keys else part
        totals = _copy_store(source, copy) if source else Totals()
        if totals.readings < before.readings or totals.changes < before.changes:
            raise UsageError(
                f"backup: {backup} has readings or changes that the store lacks, so it is not "
                "overwritten; check that this is the right store, or name another file"
            )
        if with_keys:
            backup_archive.write_archive(store, copy if source else None, totals, part)
            copy.unlink(missing_ok=True)


def restore(store: str, backup: Path, now: datetime) -> Restored:
    """The store is replaced last and in one step, so a failure or a kill leaves it as it was."""
    target = store_file(store, must_exist=False)
    if not backup.is_file():
        raise UsageError(f"restore: there is no file {backup}")
    if target is None:
        return Restored(None, _restore_beside_postgres(store, backup, now))
    if target.exists() and backup.samefile(target):
        raise UsageError("restore: that is the store itself; name a backup")
    target = target.resolve()
    make_folder(target.parent)
    with _alone_with(target), _sqlite_errors(), replacing(target, private=True) as part:
        notes = _unpack(backup, part, store, now)
        with fleet_engine(str(part), must_exist=True) as engine:
            migrate(engine, OFFICE_SCHEMA)
            fleet = Fleet(engine)
            notes += carry_over(fleet, target)
            with fleet.writing() as connection:
                who, name = system_user(), backup.name.encode(errors="replace").decode()
                record_change(connection, who, "Restored a backup", now, detail=name)
        kept = _keep(target, now)
    return Restored(kept, notes)


def store_file(store: str, must_exist: bool) -> Path | None:
    with fleet_engine(store, must_exist) as engine:
        return file_of(engine)


def _copy_store(source: Path, copy: Path) -> Totals:
    totals = _checked_copy(source, copy)
    if totals is None:
        raise TrapError(Notice("store_empty" if is_sound(source) else "store_damaged"))
    return totals


def _checked_copy(source: Path, copy: Path) -> Totals | None:
    """None unless the copy is the whole store of an office."""
    copy.touch(0o600)
    try:
        copy_into(source, copy)
    except sqlite3.DatabaseError:
        if is_sound(source):
            raise
        return None
    return _totals(copy)


def _totals(file: Path) -> Totals | None:
    """None unless it is the whole store of an office."""
    if not is_sound(file):
        return None
    with fleet_engine(str(file), must_exist=True) as engine:
        tables = inspect(engine).get_table_names()
        if readings.name not in tables or is_a_traps(engine):
            return None
        with engine.connect() as connection:
            sent = select(func.count()).where(~readings.c.id.startswith(IMPORTED_ID))
            made = select(func.count()).select_from(changes)
            return Totals(
                connection.execute(sent).scalar_one(),
                connection.execute(made).scalar_one() if changes.name in tables else 0,
            )


def _totals_of_backup(backup: Path, with_keys: bool) -> Totals:
    totals = None
    if backup.is_file() and is_archive(backup) == with_keys:
        totals = totals_in(backup) if with_keys else _totals(backup)
    if totals is None:
        raise UsageError(
            f"{backup} is not a whole backup {'with' if with_keys else 'without'} keys, "
            "so it is not overwritten; name another file"
        )
    return totals


def _unpack(backup: Path, part: Path, store: str, now: datetime) -> list[str]:
    """The store goes into `part`. Once that is checked, the other files go to their places."""
    refusal = UsageError(
        f"{backup} is not a whole backup of an office's store, so nothing was restored"
    )
    if not is_archive(backup):
        if _checked_copy(backup, part) is None:
            raise refusal
        return []
    with reading_archive(backup) as archive:
        if STORE in archive.sizes:
            backup_archive.unpack(archive, STORE, part)
        if _totals(part) is None:
            raise refusal
        return backup_archive.restore_files(archive, store, now)


def _restore_beside_postgres(store: str, backup: Path, now: datetime) -> list[str]:
    if totals_in(backup) is not None:
        with reading_archive(backup) as archive:
            if STORE not in archive.sizes:
                notes = backup_archive.restore_files(archive, store, now)
                return [*notes, "The database is not in this backup. Use pg_restore for it."]
    raise UsageError("store: for PostgreSQL, use pg_dump and pg_restore")


@contextmanager
def _alone_with(store: Path) -> Iterator[None]:
    with fleet_engine(str(store), must_exist=False) as engine:
        lock = only_office(engine, threading.Event())
    with lock:
        if _is_open_elsewhere(store):  # an earlier release takes no lock
            raise StoreInUseError
        yield


def _is_open_elsewhere(store: Path) -> bool:
    """Closing it also moves a killed office's last commits from its log into the file."""
    try:
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=rw", 0, uri=True)) as file:
            file.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:  # a store that is lost or damaged is not in use
        return "locked" in str(error)
    return False


def _keep(store: Path, now: datetime) -> Path | None:
    """Give the store a second name, which it keeps once it is replaced."""
    kept = Path(f"{store}.replaced-{now:%Y%m%d-%H%M%S}")
    while kept.exists():
        kept = Path(f"{kept}0")
    if store.exists():
        try:
            os.link(store, kept)
        except OSError:  # some disks have no links
            with replacing(kept, private=True) as part:
                shutil.copyfile(store, part)
    # SQLite's side files go with the old store, or they would be played into the new one.
    for side in ("-wal", "-shm", "-journal"):
        if (file := Path(f"{store}{side}")).exists():
            file.rename(f"{kept}{side}")
    make_private(store)
    return kept if kept.exists() else None


@contextmanager
def _sqlite_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise TrapError(Notice("store_not_copied", cause=error)) from None
