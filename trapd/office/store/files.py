"""Where an office keeps its store, and what does not go into it."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from trapd.errors import UsageError

NOT_A_STORE = "store: give a file, or a URL such as postgresql://user@host/db"
# What a new machine needs besides the store, by suffix. Each is a file or a folder.
BACKED_UP = ("key", "broker", "recipients", "files", "lessons")


def store_url(location: str) -> URL:
    try:
        return make_url(location if "://" in location else f"sqlite:///{location}")
    except (ArgumentError, ValueError):  # whose text may quote a password
        raise UsageError(NOT_A_STORE) from None


def beside_store(location: str, suffix: str) -> Path:
    """For `fleet.sqlite` it is `fleet.sqlite.SUFFIX`.

    A PostgreSQL store has no folder, so it gets the user's own, with a name for its database.
    """
    if suffix == "key" and os.environ.get("TRAPD_KEY_FILE"):
        return Path(os.environ["TRAPD_KEY_FILE"])
    url = store_url(location)
    if url.get_backend_name() == "sqlite":
        return Path(f"{Path(url.database or 'fleet.sqlite').resolve()}.{suffix}")
    folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "trapd"
    name = re.sub(r"[^\w.-]", "_", f"{url.database}.{url.host or 'localhost'}.{url.port or 5432}")
    return folder / f"{name}.{suffix}"


def files_named_after(store: Path, pattern: str) -> list[Path]:
    """Those whose name is the store's, followed by the glob `pattern`."""
    return sorted(store.parent.glob(glob.escape(store.name) + pattern))


def make_private(store: Path) -> None:
    """A SQLite store, its side files and its kept copies. New side files get the store's mode."""
    for file in {store, store.resolve()}:
        for pattern in ("", "-wal", "-shm", "-journal", ".format-*", ".replaced-*"):
            for found in files_named_after(file, pattern):
                with suppress(OSError):  # it is another user's, or its disk has no modes
                    found.chmod(found.stat().st_mode & 0o700)
