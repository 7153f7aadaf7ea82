"""Writes a trap's store so that a power cut loses nothing: the journal first, then the database."""

import logging
import threading
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from trapd.errors import UsageError
from trapd.files import make_folder, write_whole
from trapd.records import Alert, Stamp, State
from trapd.storage import tables
from trapd.storage.changes import Change, merged, write
from trapd.storage.database import DATABASE, copy_database, is_sound, sqlite_engine
from trapd.storage.journal import JOURNAL, Journal
from trapd.storage.migration import TRAP_SCHEMA, DamagedRecordError, migrate
from trapd.storage.reader import TrapDatabase

log = logging.getLogger(__name__)
_APPLIED = select(tables.state.c.value).where(tables.state.c.name == "journal")
_ENTRIES_AT_ONCE = 20


class Writer(TrapDatabase):
    def __init__(self, directory: Path, simulated: bool, journal: Journal | None = None) -> None:
        make_folder(directory)
        self.directory = directory
        self.path, self.backup = directory / DATABASE, directory / "backups" / DATABASE
        self.journal = journal or Journal(directory / JOURNAL)
        self.writing = threading.RLock()
        self.state = State(simulated=simulated)
        self.on_change: Callable[[], None] = lambda: None
        self._time: tuple[Stamp, datetime] | None = None
        self._applied, self._behind = 0, False
        self._raised: dict[tuple[str, ...], list[Alert]] = {}
        super().__init__(sqlite_engine(self.path), self.path)
        self.mend()
        if self.state.simulated != simulated:
            self.close()
            held = "simulated" if self.state.simulated else "real"
            raise UsageError(
                f"storage: {directory} holds {held} readings, and the two kinds never mix; "
                "give this trap another storage.directory"
            )

    def mend(self) -> None:
        """Check the database, replace it if it is damaged, and apply what only the journal has."""
        with self.writing:
            opened = self._open()
            if not opened and self.backup.exists():
                write_whole(self.path, self.backup.read_bytes())
                opened = self._open()
            if not opened:
                write_whole(self.path, b"")
                migrate(self.engine, TRAP_SCHEMA)
            self._replay()

    def catch_up(self) -> None:
        """After a failed commit, learn whether its journal entry stands."""
        if self._behind:
            self.mend()

    def back_up(self) -> None:
        with self.writing:
            copy_database(self.path, self.backup, checked=True)

    def current_state(self) -> State:
        return self.state

    def raised_alerts(self, kinds: Sequence[str]) -> list[Alert]:
        """Every tick asks, so the answers are kept until an alert changes."""
        with self.writing:
            if (key := tuple(kinds)) not in self._raised:
                self._raised[key] = super().raised_alerts(kinds)
            return list(self._raised[key])

    @property
    def last_time(self) -> tuple[Stamp | None, datetime | None]:
        """The trap's time when it was last noted, and what the system clock read then."""
        return self._time or (self.state.clock, self.state.system_time)

    def note_time(self, now: Stamp, system_time: datetime) -> None:
        """It is stored with the next change, and after a power cut time goes on from there."""
        self._time = now, system_time

    def _commit(self, change: Change, *, journalled: bool = True) -> None:
        """Store all of a change or none. What skips the journal is not in a rebuilt database."""
        with self.writing:
            if self._behind:
                raise OSError(0, "the last change did not reach the database", str(self.path))
            clock, system_time = self.last_time
            always = {"simulated": self.state.simulated, "clock": clock, "system_time": system_time}
            change = change.but(state=change.state | always)
            self._behind = journalled
            if journalled:
                self.journal.append(self._applied + 1, change)
            self._apply(change, self._applied + journalled)
            self._behind = False
        self.on_change()

    def _apply(self, change: Change, number: int) -> None:
        state = State.model_validate(self.state.__dict__ | change.state)
        if change.alerts or "trap" in change.state:
            self._raised.clear()
        with self.engine.begin() as connection:
            write(connection, change.but(state=change.state | {"journal": number}))
        self.state, self._applied = state, number

    def _open(self) -> bool:
        """Migrate the database. Returns False if there is none, or if it had to be set aside."""
        self.engine.dispose()
        if not self.path.exists() or not self.path.stat().st_size:
            return False
        try:
            if is_sound(self.path):
                migrate(self.engine, TRAP_SCHEMA, self._kept_as)
                return True
        except DamagedRecordError:
            self.engine.dispose()
        self._set_aside()
        return False

    def _kept_as(self, old_format: str) -> Path:
        return self.backup.with_name(f"format-{old_format}.sqlite")

    def _set_aside(self) -> None:
        aside = self.directory / "damaged"
        make_folder(aside)
        number = len(list(aside.glob("*.sqlite"))) + 1
        for suffix in ("-journal", ""):
            if (file := Path(f"{self.path}{suffix}")).exists():
                file.replace(aside / f"{number}.sqlite{suffix}")
        log.error("storage: the database was damaged; it is in %s, and is being rebuilt", aside)

    def _replay(self) -> None:
        self._applied = next((row[0] for row in self.rows(_APPLIED)), 0)
        self.state = self.stored_state() or State(simulated=self.state.simulated)
        self._raised.clear()
        batch: list[Change] = []
        last = self._applied
        for last, change in self.journal.after(self._applied):
            batch.append(change)
            if len(batch) == _ENTRIES_AT_ONCE:
                self._apply(merged(batch), last)
                batch = []
        if batch:
            self._apply(merged(batch), last)
        self._behind = False
