"""The office's lessons and models. Their files lie beside the store, named by digest."""

import hashlib
import tempfile
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError
from sqlalchemy import delete, insert, select

from trapd.config.documents import explain
from trapd.errors import TrapError, UsageError
from trapd.files import make_folder, move_into_place
from trapd.mqtt.rollout import LESSON_FILE, File, SendLesson, SendModel
from trapd.notices import Notice
from trapd.office.requests.in_force import InForce
from trapd.office.rollout.wanted import wishes
from trapd.office.store.audit import record_change
from trapd.office.store.database import Fleet
from trapd.office.store.files import beside_store
from trapd.office.store.tables import rollouts

Kind = Literal["lesson", "model"]
_ADDED = {"lesson": "Added a lesson", "model": "Added a model"}
_REMOVED = {"lesson": "Removed a lesson", "model": "Removed a model"}


class Rollout(NamedTuple):
    """A lesson or a model. `examples` has a lesson's count for each label."""

    sha256: str
    kind: Kind
    name: str
    files: dict[str, File]
    examples: dict[str, int]
    added_at: datetime
    added_by: str

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    def is_in_force(self, report: InForce | None) -> bool | None:
        """By a trap's report. None if that does not say."""
        if self.kind == "model":
            return report.model == self.name if report and report.model else None
        return self.sha256 in report.lessons if report and report.lessons is not None else None

    def request(self, untried: bool = False) -> SendLesson | SendModel:
        if self.kind == "lesson":
            return SendLesson(name=self.name, file=self.files[LESSON_FILE])
        return SendModel(name=self.name, files=self.files, untried=untried)


class Library:
    def __init__(self, fleet: Fleet, store: str) -> None:
        self.fleet, self.folder = fleet, beside_store(store, "files")

    def all(self, kind: Kind | None = None) -> list[Rollout]:
        """Newest first."""
        query = select(rollouts).order_by(rollouts.c.added_at.desc(), rollouts.c.name)
        return list(
            map(_rollout_of, self.fleet.rows(query.filter_by(kind=kind) if kind else query))
        )

    def find(self, sha256: str) -> Rollout | None:
        rows = self.fleet.rows(select(rollouts).filter_by(sha256=sha256))
        return _rollout_of(rows[0]) if rows else None

    def named(self, kind: Kind, name: str) -> Rollout:
        """A model's name will do for its id, where only one has it."""
        known = self.all(kind)
        found = [one for one in known if one.name == name]
        found = found or [one for one in known if one.name.rpartition("@")[0] == name]
        if len(found) != 1:
            names = ", ".join(one.name for one in found or known) or "none yet"
            raise UsageError(f"{kind}: {name} names no one {kind}; the office has {names}")
        return found[0]

    def path(self, sha256: str) -> Path:
        return self.folder / sha256

    def keep_file(self, chunks: Iterable[bytes], most_bytes: int) -> File:
        make_folder(self.folder)
        digest, size = hashlib.sha256(), 0
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".") as scratch:
            with (part := Path(scratch) / "part").open("wb") as file:
                for chunk in chunks:
                    if (size := size + len(chunk)) > most_bytes:
                        raise TrapError(Notice("rollout_too_large", mb=most_bytes // 10**6))
                    digest.update(chunk)
                    file.write(chunk)
            if not size:
                raise TrapError(Notice("rollout_empty_file"))
            move_into_place(part, self.path(digest.hexdigest()))
        return File(sha256=digest.hexdigest(), size=size)

    def add(self, rollout: Rollout) -> Rollout:
        """Its files are kept already. One that the office has stays as it is, and is returned."""
        try:
            rollout.request()
        except ValidationError as error:
            raise UsageError(Notice("rollout_unfit", problem=explain(error))) from None
        if known := self.find(rollout.sha256):
            return known
        if namesake := next((r for r in self.all(rollout.kind) if r.name == rollout.name), None):
            if rollout.kind == "model":  # its id is a digest of all that decides a count
                return namesake
            raise UsageError(Notice("lesson_name_taken", name=rollout.name))
        files = {name: file.model_dump() for name, file in rollout.files.items()}
        with self.fleet.writing() as connection:
            connection.execute(insert(rollouts).values(rollout._asdict() | {"files": files}))
            who, what = rollout.added_by, _ADDED[rollout.kind]
            record_change(connection, who, what, rollout.added_at, detail=rollout.name)
        return rollout

    def remove(self, rollout: Rollout, who: str, now: datetime) -> None:
        """Traps that have it keep it."""
        with self.fleet.writing() as connection:
            states = {wish.state for wish in wishes(connection)[rollout.sha256].values()}
            if states & {"pending", "taking back"}:
                raise TrapError(Notice("rollout_still_pending", name=rollout.name))
            connection.execute(delete(rollouts).filter_by(sha256=rollout.sha256))
            record_change(connection, who, _REMOVED[rollout.kind], now, detail=rollout.name)
        self.discard(rollout.files.values())

    def discard(self, files: Iterable[File]) -> None:
        """Delete those of these files that no lesson or model has."""
        used = {file.sha256 for rollout in self.all() for file in rollout.files.values()}
        for sha256 in {file.sha256 for file in files} - used:
            self.path(sha256).unlink(missing_ok=True)


def _rollout_of(row: Any) -> Rollout:
    files = {name: File(**file) for name, file in row.files.items()}
    return Rollout(**row._asdict() | {"files": files})
