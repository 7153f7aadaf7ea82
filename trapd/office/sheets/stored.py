"""What the store holds of a trap already."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from trapd.analysis.places import Place
from trapd.office.store.tables import IMPORTED_ID, import_places
from trapd.storage.history import NEWEST_READINGS
from trapd.storage.tables import counts, readings

_RECENT_READINGS = 20_000
_COUNTS = (
    NEWEST_READINGS.with_only_columns(
        *counts.c["species", "count"],
        *readings.c["date", "nights", "flags", "series", "id", "revision"],
    )
    .join_from(readings, counts)
    .where(counts.c["count"].is_not(None))
    .order_by(readings.c.date)
)


class Count(NamedTuple):
    """One species of a catch. Its `nights` are None where nothing tells them.

    Only a stored one has the fields from `series` on.
    """

    day: int
    nights: int | None
    moths: int
    flags: Collection[str]
    series: int = 0
    reading: str = ""
    revision: int = 0

    @property
    def imported(self) -> bool:
        return self.reading.startswith(IMPORTED_ID)


# By species, each in the order of its days.
Past = dict[str, list[Count]]


def past_of(connection: Connection, trap: str) -> Past:
    past: Past = defaultdict(list)
    rows = connection.execute(_COUNTS.where(readings.c.trap == trap)).all()
    for species, moths, day, nights, *rest in rows:
        past[species].append(Count(day.toordinal(), nights, moths, *rest))
    return dict(past)


def covering(stored: list[Count], day: int, nights: int) -> Count | None:
    """The stored count that shares a night with these."""
    at = bisect_left(stored, (day,))
    if at < len(stored) and stored[at].day - (stored[at].nights or 1) < day:
        return stored[at]
    return stored[at - 1] if at and stored[at - 1].day > day - nights else None


def imported_places(connection: Connection) -> dict[str, Place]:
    """Each trap's place by the last import that gave one."""
    query = select(import_places).where(import_places.c.import_number > 0)
    rows = connection.execute(query.order_by(import_places.c.import_number))
    return {row.trap: (row.latitude, row.longitude) for row in rows}


def stored_species(connection: Connection) -> set[str]:
    """Those of the readings that were stored last, since all of them may be millions."""
    oldest = select(func.max(readings.c.number) - _RECENT_READINGS).scalar_subquery()
    query = select(counts.c.species).where(counts.c.reading_number > oldest)
    return set(connection.scalars(query.distinct()))
