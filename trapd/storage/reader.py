"""The questions that are asked of a trap's store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Select, bindparam, func, literal_column, select, tuple_
from sqlalchemy.exc import DBAPIError

from trapd.errors import TrapError
from trapd.records import (
    EARLIEST_DATE,
    Alert,
    Answer,
    Capture,
    Correction,
    Lure,
    Reading,
    RecordT,
    State,
    Sweep,
)
from trapd.storage.database import DATABASE, sqlite_engine
from trapd.storage.history import NEWEST_READINGS, Database
from trapd.storage.migration import TRAP_SCHEMA, readable
from trapd.storage.rows import load_captures
from trapd.storage.tables import (
    alerts,
    answers,
    captures,
    commands,
    corrections,
    lures,
    readings,
    state,
    sweeps,
)

_ALL = 2**31 - 1
_LIMIT: Any = bindparam("limit")
_CAPTURE = select(captures).where(captures.c.id == bindparam("id"))
_LAST_CAPTURE = select(captures).order_by(captures.c.sequence.desc()).limit(1)
_USABLE_BEFORE = _LAST_CAPTURE.where(
    captures.c.outcome == "usable", captures.c.sequence < bindparam("before")
)
_CLEARED_BEFORE = _USABLE_BEFORE.where(
    captures.c.purpose.in_(("baseline", "fresh")) | captures.c.gap.is_not(None)
)
_SOURCES = select(captures.c.source).where(captures.c.source > "")
_LAST_SWEEPS = select(sweeps).order_by(sweeps.c.after_capture.desc()).limit(_LIMIT)
_CORRECTIONS = select(corrections).where(corrections.c.capture_id == bindparam("id"))
_CORRECTIONS = _CORRECTIONS.order_by(corrections.c.id)
_READING = NEWEST_READINGS.where(readings.c.id == bindparam("id"))
_READING = _READING.order_by(readings.c.revision.desc()).limit(1)
_LAST_READINGS = NEWEST_READINGS.where(readings.c.sequence < bindparam("before"))
_LAST_READINGS = _LAST_READINGS.order_by(readings.c.sequence.desc()).limit(_LIMIT)
_trap: Any = bindparam("trap", type_=readings.c.trap.type)
_LAST_READINGS = _LAST_READINGS.where(_trap.is_(None) | (readings.c.trap == _trap))
_REVISIONS = select(readings.c.sequence, readings.c.id, func.max(readings.c.revision))
_REVISIONS = _REVISIONS.where(readings.c.trap == _trap).group_by(*readings.c["sequence", "id"])
_ALERT_REVISIONS = select(*alerts.c["id", "revision", "state"]).where(alerts.c.trap == _trap)
_since = bindparam("since", type_=lures.c.at.type)
_last_before = select(lures.c.species, func.max(lures.c.at)).where(lures.c.at < _since)
_in_place = tuple_(lures.c.species, lures.c.at).in_(_last_before.group_by(lures.c.species))
_LURE_LOG = select(lures).order_by(lures.c.at, literal_column("rowid"))
_LURES = _LURE_LOG.where((lures.c.at >= _since) | _in_place)
_DOUBTFUL_LURES = select(lures).where(lures.c.boot.is_not(None) | (lures.c.at < EARLIEST_DATE))


@cache
def _last_capture(outcomes: tuple[str, ...]) -> Select[Any]:
    if not outcomes:
        return _LAST_CAPTURE
    other = captures.alias()
    lasts = [select(func.max(other.c.sequence)).where(other.c.outcome == o) for o in outcomes]
    return _LAST_CAPTURE.where(captures.c.sequence.in_([q.scalar_subquery() for q in lasts]))


@cache
def _captures_where(equal: tuple[str, ...]) -> Select[Any]:
    query = select(captures).where(*(captures.c[name] == bindparam(name) for name in equal))
    query = query.where(captures.c.sequence > bindparam("after"))
    return query.order_by(captures.c.sequence).limit(_LIMIT)


class TrapDatabase(Database):
    """Questions about the last, or the present, leave out what was stored under a former id."""

    reading_order = ("trap", "sequence")

    def current_state(self) -> State:
        return self.stored_state() or State(simulated=False)

    def stored_state(self) -> State | None:
        fields = dict(self.rows(select(state)))
        return State.model_validate(fields) if "simulated" in fields else None

    def select_captures(self, query: Select[Any], **parameters: Any) -> list[Capture]:
        """`query` selects whole rows of `captures`."""
        with self.engine.connect() as connection:
            return load_captures(connection, connection.execute(query, parameters).all())

    def capture(self, capture_id: str | None) -> Capture | None:
        return _only(self.select_captures(_CAPTURE, id=capture_id)) if capture_id else None

    def last_capture(self, *outcomes: str) -> Capture | None:
        """The last of all, or with one of these outcomes: usable, gap, doubtful and failed."""
        last = _only(self.select_captures(_last_capture(outcomes)))
        is_former = last and last.sequence < self.current_state().first_capture
        return None if outcomes and is_former else last

    def usable_before(self, sequence: int, *, cleared: bool = False) -> Capture | None:
        """The last usable capture before this one. A `cleared` one follows a sweep or a service."""
        query = _CLEARED_BEFORE if cleared else _USABLE_BEFORE
        found = _only(self.select_captures(query, before=sequence))
        is_former = found and found.sequence < self.current_state().first_capture <= sequence
        return None if is_former else found

    def captures_where(
        self,
        *,
        after: int = 0,
        limit: int = _ALL,
        outcome: str | None = None,
        awaits_count: bool | None = None,
        doubtful_boot: str | None = None,
    ) -> list[Capture]:
        """In sequence. `doubtful_boot` picks those of a boot whose clock was not trusted."""
        wanted = {"outcome": outcome, "awaits_count": awaits_count}
        if doubtful_boot:
            wanted |= {"boot": doubtful_boot, "clock_trusted": False}
        equal = {name: value for name, value in wanted.items() if value is not None}
        query = _captures_where(tuple(equal))
        return self.select_captures(query, after=after, limit=limit, **equal)

    def every_capture(self, *, outcome: str | None = None) -> Iterator[Capture]:
        after = 0
        while page := self.captures_where(after=after, limit=20, outcome=outcome):
            yield from page
            after = page[-1].sequence

    def sources(self) -> set[str]:
        return {row[0] for row in self.rows(_SOURCES)}

    def last_sweeps(self, count: int) -> list[Sweep]:
        return self.records(Sweep, _LAST_SWEEPS, limit=count)

    def corrections(self, capture_id: str) -> list[Correction]:
        """Oldest first. A correction's id begins with its number within the capture."""
        return self.records(Correction, _CORRECTIONS, id=capture_id)

    def reviewed(self) -> set[str]:
        in_force = select(corrections.c.capture_id).where(corrections.c.undone_by.is_(None))
        return {row[0] for row in self.rows(in_force.distinct())}

    def reading(self, reading_id: str) -> Reading | None:
        return _only(self.select_readings(_READING, id=reading_id))

    def last_readings(self, count: int, before: int | None = None) -> list[Reading]:
        """Newest first, by sequence."""
        before = min(max(before or _ALL, 0), _ALL)
        trap = self.current_state().trap
        return self.select_readings(_LAST_READINGS, before=before, limit=count, trap=trap)

    def last_reading(self) -> Reading | None:
        return _only(self.last_readings(1))

    def latest_reading(self) -> Reading | None:
        """The last catch. A service, or a photo that makes a sweep safe, does not replace it."""
        before = None
        while page := self.last_readings(2, before):
            for reading in page:
                if not reading.is_between_catches:
                    return reading
            before = page[-1].sequence
        return None

    def revisions(self, trap: str) -> Sequence[Any]:
        """Each reading's sequence, id and newest revision."""
        return self.rows(_REVISIONS, trap=trap)

    def alert_revisions(self, trap: str) -> Sequence[Any]:
        """Each alert's id, revision and state."""
        return self.rows(_ALERT_REVISIONS, trap=trap)

    def alerts_with_ids(self, ids: Sequence[str]) -> list[Alert]:
        query = select(alerts).where(alerts.c.id.in_(ids)).order_by(alerts.c.at)
        return self.records(Alert, query) if ids else []

    def raised_alerts(self, kinds: Sequence[str]) -> list[Alert]:
        return self._own(super().raised_alerts(kinds))

    def alerts_since(self, since: datetime) -> list[Alert]:
        return self._own(super().alerts_since(since))

    def _own(self, found: list[Alert]) -> list[Alert]:
        trap = self.current_state().trap
        return [alert for alert in found if trap in (None, alert.trap)]

    def season(self, days: int) -> list[Reading]:
        """The present series, oldest first, and at most so many days of it."""
        season: list[Reading] = []
        before = None
        while page := self.last_readings(50, before):
            last, before = (season or page)[0], page[-1].sequence
            # One that a wrong clock dated years away is passed over, and ends nothing.
            own = [
                r for r in page if r.series == last.series and abs((last.end - r.end).days) <= days
            ]
            season += own
            if before == 1 or 2 * len(own) < len(page):
                break
        return season[::-1]

    def lure_log(self) -> list[Lure]:
        return self.records(Lure, _LURE_LOG)

    def lures_since(self, since: datetime) -> list[Lure]:
        """The changes from then on, and each species' last one before."""
        return self.records(Lure, _LURES, since=since)

    def lures_in_place(self, now: datetime) -> dict[str, Lure]:
        """Each species' newest lure, unless it was taken out."""
        newest = {lure.species: lure for lure in self.lures_since(now)}
        return {key: lure for key, lure in newest.items() if not lure.is_taken_out}

    def doubtful_lures(self) -> list[Lure]:
        """Those that were dated by a clock that was not trusted, or was never set."""
        return self.records(Lure, _DOUBTFUL_LURES)

    def answers_to(self, request_ids: Sequence[str]) -> list[Answer]:
        return self.records(Answer, select(answers).where(answers.c.id.in_(request_ids)))

    def answers_since(self, sequence: int, limit: int) -> list[Answer]:
        """Newest first."""
        newest = select(answers).order_by(literal_column("rowid").desc()).limit(limit)
        return [one for one in self.records(Answer, newest) if one.sequence >= sequence]

    def has_run_command(self, command_id: str) -> bool:
        return bool(self.rows(select(commands).where(commands.c.id == command_id)))


def _only(records: list[RecordT]) -> RecordT | None:
    return records[0] if records else None


@contextmanager
def reading_trap(directory: Path) -> Iterator[TrapDatabase | None]:
    """A trap's store, without owning it. None if it has never run."""
    file = directory / DATABASE
    if not file.exists():
        yield None
        return
    engine = sqlite_engine(file)
    try:
        with readable(engine, TRAP_SCHEMA) as current:
            yield TrapDatabase(current, file) if current else None
    except DBAPIError as error:
        raise TrapError(
            f"storage: {file}: {error.orig}; starting trapd mends a damaged one"
        ) from error
    finally:
        engine.dispose()
