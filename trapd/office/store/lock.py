"""One office at a time takes messages into a store. A second would send everything twice."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, Text, cast, func, select
from sqlalchemy.exc import DBAPIError

from trapd.errors import UsageError
from trapd.office.store.files import beside_store
from trapd.storage.database import file_of

_CHECK_SECONDS = 5
# The server then frees the lock of a machine that lost its power in a minute, not in two hours.
_KEEP_ALIVE = {"tcp_keepalives_idle": 30, "tcp_keepalives_interval": 10, "tcp_keepalives_count": 3}
# Each lock's name, and whether it is shared.
Locks = dict[str, bool]


class StoreInUseError(UsageError):
    def __init__(self) -> None:
        super().__init__(
            "store: it is in use by `office serve`, `watch` or a restore; stop the office first"
        )


def only_office(
    engine: Engine, stopping: threading.Event, trap: str | None = None
) -> AbstractContextManager[None]:
    """Watchers of different single traps may share a store.

    Should another office get in while PostgreSQL restarts, `stopping` is set.
    """
    locks = {"lock": True, f"lock-{trap}": False} if trap else {"lock": False}
    if file := file_of(engine):
        return _file_locks(file, locks)
    return _postgres_locks(engine, locks, stopping)


@contextmanager
def _file_locks(store: Path, locks: Locks) -> Iterator[None]:
    """They are files of their own, since a restore replaces the store."""
    with ExitStack() as held:
        for name, is_shared in locks.items():
            path = beside_store(str(store), name)
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            held.callback(os.close, descriptor)
            with suppress(OSError):  # a restore by root must not shut the office's user out
                os.fchown(descriptor, store.stat().st_uid, -1)
            kind = fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX
            try:
                fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StoreInUseError from None
        yield


@contextmanager
def _postgres_locks(engine: Engine, locks: Locks, stopping: threading.Event) -> Iterator[None]:
    done, lost = threading.Event(), threading.Event()

    def hold(connection: Connection) -> None:
        while not done.wait(_CHECK_SECONDS) and not lost.is_set():
            try:
                if not _take(connection, locks):
                    lost.set()
                    stopping.set()
            except DBAPIError:
                connection.rollback()  # so that the next try connects again

    with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        try:
            if not _take(connection, locks):
                raise StoreInUseError
            holder = threading.Thread(target=hold, args=[connection], daemon=True)
            holder.start()
            try:
                yield
            finally:
                done.set()
                holder.join(_CHECK_SECONDS)
        finally:
            connection.invalidate()  # in the pool it would keep its locks
    if lost.is_set():
        raise StoreInUseError


def _take(connection: Connection, locks: Locks) -> bool:
    """A connection that has them already gets them again."""
    settings = (func.set_config(name, str(value), False) for name, value in _KEEP_ALIVE.items())
    connection.execute(select(*settings))
    for name, is_shared in locks.items():
        take = func.pg_try_advisory_lock_shared if is_shared else func.pg_try_advisory_lock
        key = func.hashtext(cast(func.current_schema(), Text).concat(f" trapd {name}"))
        if not connection.scalar(select(take(key))):
            return False
    connection.commit()
    return True
