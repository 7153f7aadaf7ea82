"""The questions that are asked of a store, whether a trap's or a fleet's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, Select, exists, func, literal, select, tuple_
from sqlalchemy.exc import DBAPIError

from trapd.errors import TrapError
from trapd.records import Alert, Correction, Look, Lure, Reading, RecordT, State, Sweep
from trapd.store.database import DATABASE, revision_of, sqlite_engine
from trapd.store.schema import REVISION, alerts, corrections, looks, lures, readings, settings
from trapd.store.schema import sweeps as sweeps_table

_PAGE = 500
_newer = readings.alias()
_NEWEST = ~exists().where(
    _newer.c.trap == readings.c.trap,
    _newer.c.id == readings.c.id,
    _newer.c.revision > readings.c.revision,
)


class Reader:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def close(self) -> None:
        self.engine.dispose()

    def rows(self, query: Any, **parameters: Any) -> Sequence[Any]:
        with self.engine.connect() as connection:
            return connection.execute(query, parameters).all()

    def _all(self, kind: type[RecordT], query: Select[Any]) -> list[RecordT]:
        return [kind.model_validate_json(row[0]) for row in self.rows(query)]

    def _first(self, kind: type[RecordT], query: Select[Any]) -> RecordT | None:
        return next(iter(self._all(kind, query.limit(1))), None)

    def setting(self, name: str) -> str | None:
        rows = self.rows(select(settings.c.record).where(settings.c.name == name))
        return rows[0][0] if rows else None

    def stored_state(self) -> State | None:
        text = self.setting("state")
        return State.model_validate_json(text) if text else None

    def look(self, look_id: str | None) -> Look | None:
        if look_id is None:
            return None
        return self._first(Look, select(looks.c.record).where(looks.c.id == look_id))

    def last_look(self, outcome: str | None = None) -> Look | None:
        """The outcomes are usable, gap, doubtful and failed."""
        query = select(looks.c.record).order_by(looks.c.sequence.desc())
        return self._first(Look, query.where(looks.c.outcome == outcome) if outcome else query)

    def looks_where(self, *, after: int = 0, limit: int | None = None, **equal: Any) -> list[Look]:
        query = select(looks.c.record).filter_by(**equal).where(looks.c.sequence > after)
        return self._all(Look, query.order_by(looks.c.sequence).limit(limit))

    def every_look(self, **equal: Any) -> Iterator[Look]:
        after = 0
        while page := self.looks_where(after=after, limit=50, **equal):
            yield from page
            after = page[-1].sequence

    def sources(self) -> set[str]:
        return {row[0] for row in self.rows(select(looks.c.source).where(looks.c.source > ""))}

    def last_sweeps(self, count: int) -> list[Sweep]:
        query = select(sweeps_table.c.record).order_by(sweeps_table.c.after_look.desc())
        return self._all(Sweep, query.limit(count))

    def corrections(self, look_id: str) -> list[Correction]:
        """Oldest first. A correction's id begins with its number within the look."""
        query = select(corrections.c.record).where(corrections.c.look == look_id)
        return self._all(Correction, query.order_by(corrections.c.id))

    def reviewed(self) -> set[str]:
        return {row[0] for row in self.rows(select(corrections.c.look).distinct())}

    def reading(self, reading_id: str) -> Reading | None:
        query = select(readings.c.record).where(readings.c.id == reading_id)
        return self._first(Reading, query.order_by(readings.c.revision.desc()))

    def last_readings(self, count: int, before: int | None = None) -> list[Reading]:
        """Newest first, by sequence."""
        query = select(readings.c.record).where(_NEWEST).order_by(readings.c.sequence.desc())
        if before is not None:
            query = query.where(readings.c.sequence < before)
        return self._all(Reading, query.limit(count))

    def last_reading(self) -> Reading | None:
        return next(iter(self.last_readings(1)), None)

    def readings(
        self, since: datetime | None = None, until: datetime | None = None, trap: str | None = None
    ) -> Iterator[Reading]:
        """Each at its newest revision. No lock is held between pages, so a slow reader is harmless.

        A trap's own are in sequence. A fleet's are by time, since a new card starts again at 1.
        """
        columns = readings.c
        own = self.setting("state") is not None
        order = [columns.sequence] if own else [columns.trap, columns.ended, columns.id]
        query = select(columns.record, *order).where(_NEWEST).order_by(*order).limit(_PAGE)
        query = query.where(columns.ended >= since) if since else query
        query = query.where(columns.ended < until) if until else query
        query = query.where(columns.trap == trap) if trap else query
        page = self.rows(query)
        while page:
            yield from (Reading.model_validate_json(row[0]) for row in page)
            last = (literal(value, c.type) for c, value in zip(order, page[-1][1:], strict=True))
            page = self.rows(query.where(tuple_(*order) > tuple_(*last)))

    def raised_alerts(self, kinds: Sequence[str]) -> list[Alert]:
        query = select(alerts.c.record).where(alerts.c.state == "raised", alerts.c.kind.in_(kinds))
        return self._all(Alert, query.order_by(alerts.c.at))

    def alerts_since(self, since: datetime) -> list[Alert]:
        query = select(alerts.c.record).where(alerts.c.at >= since)
        return self._all(Alert, query.order_by(alerts.c.at))

    def lures_since(self, since: datetime) -> list[Lure]:
        """The changes from then on, and each species' last one before."""
        last = select(lures.c.species, func.max(lures.c.at)).where(lures.c.at < since)
        in_place = tuple_(lures.c.species, lures.c.at).in_(last.group_by(lures.c.species))
        query = select(lures.c.record).where((lures.c.at >= since) | in_place)
        return self._all(Lure, query.order_by(lures.c.at))


@contextmanager
def reading_trap(directory: Path) -> Iterator[Reader | None]:
    """A trap's store, without owning it. None if it has never run."""
    engine = sqlite_engine(directory / DATABASE)
    try:
        yield reader_of(engine) if (directory / DATABASE).exists() else None
    except DBAPIError as error:
        raise TrapError(
            f"storage: {directory / DATABASE}: {error.orig}; starting trapd mends a damaged one"
        ) from error
    finally:
        engine.dispose()


def reader_of(engine: Engine) -> Reader | None:
    revision = revision_of(engine)
    if revision not in (None, REVISION):
        raise TrapError("storage: the database awaits an upgrade; start trapd once")
    return Reader(engine) if revision else None
