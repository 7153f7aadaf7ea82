"""A backup with keys: one ZIP file, with the store and the files that lie beside it."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from trapd.archives import Archive, open_archive
from trapd.errors import TrapError
from trapd.files import make_folder, replacing
from trapd.notices import Notice
from trapd.office.broker.logins import BrokerFile, broker_file, read_broker
from trapd.office.reports.notifications.recipients import read_recipients, recipients_file
from trapd.office.requests.keys import OfficeKeys
from trapd.office.store.files import BACKED_UP, beside_store

STORE, _TOTALS = PurePosixPath("fleet.sqlite"), "backup.json"
_KEY, _BROKER, _RECIPIENTS = map(PurePosixPath, ("key", "broker", "recipients"))
_MOST_FILES, _MOST_BYTES = 10**6, 10**13


class Totals(NamedTuple):
    """What only grows in a store: the readings that traps sent, and the record of changes."""

    readings: int = 0
    changes: int = 0


def totals_in(file: Path) -> Totals | None:
    """None unless it is a backup with keys."""
    try:
        with zipfile.ZipFile(file) as archive:
            return Totals(**json.loads(archive.read(_TOTALS)))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError):
        return None


def is_archive(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(2) == b"PK"


def files_beside(location: str) -> dict[PurePosixPath, Path]:
    """By their names in a backup."""
    found = {}
    for suffix in BACKED_UP:
        top = beside_store(location, suffix)
        for path in [top, *sorted(top.rglob("*"))] if top.is_dir() else [top]:
            name = PurePosixPath(suffix, path.relative_to(top))
            if path.is_file() and not any(part.startswith(".") for part in name.parts):
                found[name] = path
    return found


def write_archive(location: str, store_copy: Path | None, totals: Totals, file: Path) -> None:
    """It is read back, too. A damaged key, authority or list of recipients is refused."""
    read_broker(location)
    OfficeKeys.of_store(location).all_public()
    read_recipients(recipients_file(location))
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.writestr(_TOTALS, json.dumps(totals._asdict()))
        if store_copy:
            archive.write(store_copy, STORE)
        for name, path in files_beside(location).items():
            with suppress(FileNotFoundError):  # a model that has just been removed
                archive.write(path, name)
    with zipfile.ZipFile(file) as archive:
        if archive.testzip():
            raise TrapError(Notice("archive_damaged"))


@contextmanager
def reading_archive(file: Path) -> Iterator[Archive]:
    with file.open("rb") as opened, open_archive(opened, _MOST_FILES, _MOST_BYTES) as archive:
        yield archive


def unpack(archive: Archive, name: PurePosixPath, file: Path) -> None:
    with file.open("wb") as opened:
        opened.writelines(archive.chunks(name))


def restore_files(archive: Archive, location: str, now: datetime) -> list[str]:
    """Put back what is missing or damaged. What is there is newer, and stays. Returns notes."""
    keys, notes = OfficeKeys.of_store(location), []
    checks: dict[PurePosixPath, Callable[[], object]] = {
        _KEY: keys.all_public,
        _BROKER: lambda: read_broker(location),
        _RECIPIENTS: lambda: read_recipients(recipients_file(location)),
    }
    for name in archive.sizes:
        if name.parts[0] not in BACKED_UP or ".." in name.parts:
            continue
        path = beside_store(location, name.parts[0]).joinpath(*name.parts[1:])
        if name in checks:
            try:
                checks[name]()
            except TrapError:
                aside = _set_aside(path, now)
                notes.append(f"{path} could not be read. It is now {aside}")
        if name == _BROKER:
            saved = BrokerFile.model_validate_json(archive.read(name))
            notes += _make_way_for(saved, location, now)
        is_missing = not path.exists()
        if name == _KEY:
            keys.restore(archive.read(name))
        elif is_missing:
            make_folder(path.parent)
            with replacing(path, private=True) as part:
                unpack(archive, name, part)
        if name == _RECIPIENTS:
            names = ", ".join(read_recipients(path)) or "nobody"
            source = "as in the backup" if is_missing else f"as {path} already said"
            notes.append(f"Messages go to {names}, {source}.")
    return notes


def _make_way_for(saved: BrokerFile, location: str, now: datetime) -> list[str]:
    """An office that has run on a new machine has made an authority that the traps do not trust."""
    present = read_broker(location)
    if present is None or present.authority == saved.authority:
        return []
    aside = _set_aside(broker_file(location), now)
    if not present.logins:
        return []
    names = ", ".join(present.logins)
    return [f"These logins were made under another authority, now in {aside}. Add again: {names}"]


def _set_aside(file: Path, now: datetime) -> Path:
    return file.rename(f"{file}.replaced-{now:%Y%m%d-%H%M%S}")
