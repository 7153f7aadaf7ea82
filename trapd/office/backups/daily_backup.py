"""The backup that an office makes of itself each day, with its keys."""

import logging
import shutil
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from trapd.errors import TrapError, cause_of
from trapd.files import make_folder, move_into_place
from trapd.notices import Notice, as_fields, from_fields
from trapd.office.backups.backup import back_up
from trapd.office.backups.backup_archive import Totals, files_beside, totals_in
from trapd.office.settings import Settings
from trapd.office.store.database import Fleet
from trapd.office.store.files import beside_store
from trapd.records import Alert, new_id
from trapd.storage.inserts import save_records
from trapd.storage.tables import alerts

log = logging.getLogger(__name__)
MOST_KEPT = 10
# It stands for the office in an alert, since no trap can have this id.
_OFFICE = "(trapd)"
_BETWEEN_TRIES = timedelta(hours=1)
_DUE_AFTER = timedelta(days=1) - _BETWEEN_TRIES / 2
# A backup must not take the room that the store needs for new readings.
_SPARE_BYTES = 100_000_000


class DailyBackup:
    """`problem` says why the last try failed. People who are told of faults get it as an alert."""

    def __init__(self, fleet: Fleet, settings: Settings, simulated: bool = False) -> None:
        self.fleet, self.store, self.simulated = fleet, settings.store, simulated
        usual = beside_store(settings.store, "backups")
        self.folder, self._stem = settings.backup_folder or usual, usual.stem
        self.most_mb = settings.backups_mb
        self.problem: str | None = None
        self._tried_at: datetime | None = None

    def chore(self, now: datetime) -> None:
        """It may take minutes."""
        if not self.most_mb or (self._tried_at and abs(now - self._tried_at) < _BETWEEN_TRIES):
            return
        self._tried_at = now
        try:
            if not self._is_due(now):
                return
            self.problem = self._drop_old(self._make(now))
        except (TrapError, OSError) as error:
            cause = cause_of(error) if isinstance(error, OSError) else error
            self.problem = Notice("backup_failed", cause=cause)
        if self.problem:
            log.error("office: %s", self.problem)
        with suppress(DBAPIError):  # the pages still show it
            self._alert(now)

    def kept(self) -> dict[Path, datetime]:
        """Newest first. Other files in the folder are not the office's to delete."""
        found = {}
        for file in sorted(self.folder.glob("*.zip"), reverse=True):
            stem, _, time = file.stem.rpartition("-")
            with suppress(ValueError):
                if stem == self._stem:
                    found[file] = datetime.strptime(time, "%Y%m%dT%H%M%z")
        return found

    def _is_due(self, now: datetime) -> bool:
        """A new key, recipient or model does not wait for the next day."""
        recent = [file for file, at in self.kept().items() if timedelta(0) <= now - at < _DUE_AFTER]
        if not recent:
            return True
        made = recent[0].stat().st_mtime
        return any(file.stat().st_mtime > made for file in files_beside(self.store).values())

    def _make(self, now: datetime) -> Path:
        make_folder(self.folder.parent)
        self.folder.mkdir(0o700, exist_ok=True)
        # One name for all, so that each try clears what a killed one left.
        new = self.folder / f".{self._stem}.new"
        for left in self.folder.iterdir():
            if left.name.startswith((new.name, f".{new.name}.")):
                left.unlink()
        self._check_room()
        back_up(self.store, new, with_keys=True)
        named = self.folder / f"{self._stem}-{now.astimezone(timezone.utc):%Y%m%dT%H%M}Z.zip"
        move_into_place(new, named)
        return named

    def _check_room(self) -> None:
        """The store is copied, and then packed."""
        needed = _SPARE_BYTES + sum(f.stat().st_size for f in files_beside(self.store).values())
        if self.fleet.file:
            needed += 2 * self.fleet.file.stat().st_size
        if shutil.disk_usage(self.folder).free < needed:
            raise TrapError(Notice("backup_no_room", mb=needed // 10**6, folder=self.folder))

    def _drop_old(self, new: Path) -> str | None:
        """The new one stays at any size. Returns a problem if that leaves room for no other."""
        size = new.stat().st_size
        room = self.most_mb * 10**6 - size
        totals = {file: totals_in(file) or Totals() for file in self.kept()}
        older = [file for file in totals if file != new]
        # If the store has lost readings, the backup that still has them is the last to go.
        fullest = max([new, *older], key=totals.__getitem__)
        older.sort(key=lambda file: file != fullest)
        for number, file in enumerate(older, 2):
            room -= file.stat().st_size
            if room < 0 or number > MOST_KEPT:
                file.unlink()
        if 2 * size > self.most_mb * 10**6:
            return Notice("backup_only_one", mb=round(size / 10**6), most=self.most_mb)
        return None

    def _alert(self, now: datetime) -> None:
        raised = next((a for a in self.fleet.raised_alerts(["backup"]) if a.trap == _OFFICE), None)
        if self.problem and not raised:
            name, said = new_id(), as_fields(self.problem, "en")
            alert = Alert(trap=_OFFICE, id=name, key=name, kind="backup", at=now, **said)
        elif raised and not self.problem:
            said = as_fields(Notice("mended", fault=from_fields(vars(raised))), "en")
            alert = raised.but(revision=raised.revision + 1, at=now, state="cleared", **said)
        else:
            return
        with self.fleet.writing() as connection:
            save_records(connection, alerts, [alert.but(simulated=self.simulated)])
