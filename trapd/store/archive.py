"""The photo archive: where each photo lies, and which may go when space is short."""

import shutil
from pathlib import Path

from sqlalchemy import func, select

from trapd.config import Storage
from trapd.records import Look
from trapd.store.schema import looks
from trapd.store.store import Store

_ALWAYS_KEPT = 4


def photo_stem(directory: Path, look: Look) -> Path:
    """Named by sequence, since the clock may be wrong."""
    name = f"{look.sequence:06d}-{look.purpose}-{look.id[:8]}"
    return directory / "photos" / f"{look.sequence // 1000:03d}" / name


def photo_path(directory: Path, look: Look | None) -> Path | None:
    if look is None or look.shot is None or look.photo_deleted:
        return None
    return photo_stem(directory, look).with_name(look.shot.file)


def free_mb(directory: Path) -> float:
    return shutil.disk_usage(directory).free / 1e6


def make_room(store: Store, limits: Storage) -> None:
    """Delete photos until the limits hold: oldest first, and reviewed ones last."""
    held_mb = (store.rows(select(func.sum(looks.c.photo_bytes)))[0][0] or 0) / 1e6
    excess_mb = max(held_mb - limits.photo_quota_mb, limits.min_free_mb - free_mb(store.directory))
    if excess_mb <= 0:
        return
    needed, reviewed = _needed(store), store.reviewed()
    query = select(looks.c.id, looks.c.sequence, looks.c.photo_bytes).where(looks.c.photo_bytes > 0)
    rows = sorted(store.rows(query), key=lambda row: row.sequence)[:-_ALWAYS_KEPT]
    deleted = []
    for row in sorted(rows, key=lambda row: row.id in reviewed):
        if excess_mb <= 0:
            break
        look = None if row.id in needed else store.look(row.id)
        if look and (path := photo_path(store.directory, look)):
            # The file goes first: on a full disk, nothing can be recorded until it has.
            path.unlink(missing_ok=True)
            deleted.append(look.but(photo_deleted=True))
            excess_mb -= row.photo_bytes / 1e6
    if deleted:
        store.commit(*deleted)


def _needed(store: Store) -> set[str | None]:
    """The photos that await a count, those that they are compared with, and the next baseline."""
    waiting = store.looks_where(awaits_count=True)
    last = store.last_look("usable")
    return {last.id if last else None} | {i for look in waiting for i in (look.id, look.earlier)}
