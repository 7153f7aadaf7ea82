"""The questions that are asked of any store, whether a trap's or an office's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, Select, bindparam, exists, literal, select, tuple_

from trapd.records import Alert, Lure, Reading, RecordT
from trapd.storage.columns import fields_of
from trapd.storage.rows import load_readings
from trapd.storage.tables import alerts, counts, readings

_PAGE = 100
_newer = readings.alias()
NEWEST_READINGS = select(readings).where(
    ~exists().where(
        _newer.c.id == readings.c.id,
        _newer.c.trap == readings.c.trap,
        _newer.c.revision > readings.c.revision,
    )
)
# Statements are built once, since building one costs more than running it.
_CATCHES = (
    NEWEST_READINGS.with_only_columns(
        *readings.c["date", "nights", "flags", "unlured"], *counts.c["species", "count"]
    )
    .join_from(readings, counts)
    .where(readings.c.trap == bindparam("trap"), readings.c.nights > 0, counts.c.count >= 0)
    .where(readings.c.ended_at >= bindparam("since"), readings.c.ended_at < bindparam("until"))
)
_ALERTS = select(alerts).order_by(alerts.c.at)
_ALERTS_SINCE = _ALERTS.where(alerts.c.at > bindparam("since"))
_RAISED = _ALERTS.where(
    alerts.c.state == "raised", alerts.c.kind.in_(bindparam("kinds", expanding=True))
)


class Database:
    """`file` is the store's SQLite file. While that awaits an upgrade, `engine` reads a copy."""

    # By time, since a trap with a new card starts its sequence again at 1.
    reading_order: tuple[str, ...] = ("trap", "ended_at", "id")

    def __init__(self, engine: Engine, file: Path | None) -> None:
        self.engine, self.file = engine, file

    def close(self) -> None:
        self.engine.dispose()

    def rows(self, query: Any, **parameters: Any) -> Sequence[Any]:
        with self.engine.connect() as connection:
            return connection.execute(query, parameters).all()

    def records(self, kind: type[RecordT], query: Select[Any], **parameters: Any) -> list[RecordT]:
        """`query` selects whole rows of a table that holds a record in each."""
        table = query.selected_columns[0].table
        return [kind.model_validate(fields_of(table, r)) for r in self.rows(query, **parameters)]

    def select_readings(self, query: Select[Any], **parameters: Any) -> list[Reading]:
        """`query` selects whole rows of `readings`, as `NEWEST_READINGS` does."""
        with self.engine.connect() as connection:
            rows = connection.execute(query, parameters).all()
            return load_readings(connection, rows) if rows else []

    def readings(
        self, since: datetime | None = None, until: datetime | None = None, trap: str | None = None
    ) -> Iterator[Reading]:
        """Each at its newest revision. No lock is held between pages, so a reader may be slow."""
        order = readings.c[self.reading_order]
        query = NEWEST_READINGS.order_by(*order).limit(_PAGE)
        query = query.where(readings.c.ended_at >= since) if since else query
        query = query.where(readings.c.ended_at < until) if until else query
        query = query.where(readings.c.trap == trap) if trap else query
        page = self.select_readings(query)
        while page:
            yield from page
            last = page[-1].__dict__ | {"ended_at": page[-1].end}
            past = tuple_(*order) > tuple_(*(literal(last[c.name], c.type) for c in order))
            page = self.select_readings(query.where(past)) if len(page) == _PAGE else []

    def earlier_catches(
        self, trap: str, first_year: int, last_year: int
    ) -> dict[str, list[tuple[date, int, int]]]:
        """By species: the last day, nights and moths of each catch that is a fair sample."""
        since, until = (datetime(y, 1, 1, tzinfo=timezone.utc) for y in (first_year, last_year + 1))
        found = defaultdict(list)
        for day, nights, flags, unlured, species, moths in self.rows(
            _CATCHES, trap=trap, since=since, until=until
        ):
            if "baseline_unknown" not in flags and (moths or species not in unlured):
                found[species].append((day, nights, moths))
        return found

    def alerts(self) -> list[Alert]:
        return self.records(Alert, _ALERTS)

    def raised_alerts(self, kinds: Sequence[str]) -> list[Alert]:
        return self.records(Alert, _RAISED, kinds=list(kinds))

    def alerts_since(self, since: datetime) -> list[Alert]:
        return self.records(Alert, _ALERTS_SINCE, since=since - timedelta(seconds=1))

    def lures_since(self, since: datetime) -> list[Lure]:
        """Only a trap has its lure log."""
        return []
