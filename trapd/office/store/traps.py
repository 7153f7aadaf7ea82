"""The names and places of an office's traps."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from trapd.office.store.payloads import Status
from trapd.office.store.tables import sites, traps
from trapd.storage.inserts import upsert

LONGEST_NAME = 80
_PLACE = ("name", "latitude", "longitude")


class KnownTrap(NamedTuple):
    """A `hand_counted` trap sends nothing: its counts are imported. A `retired` one is not
    expected to send any more.
    """

    id: str
    name: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    hand_counted: bool = False
    retired: bool = False
    site: str | None = None
    area: str | None = None

    @property
    def title(self) -> str:
        return self.name or self.id

    @property
    def place(self) -> tuple[float, float] | None:
        if self.latitude is None or self.longitude is None:
            return None
        return self.latitude, self.longitude

    @property
    def has_place(self) -> bool:
        return self.place is not None


TRAPS = select(*traps.c[("trap", *KnownTrap._fields[1:-1])], sites.c.area).select_from(
    traps.outerjoin(sites, sites.c.name == traps.c.site)
)


def all_traps(connection: Connection) -> dict[str, KnownTrap]:
    return {
        row[0]: KnownTrap._make(row)
        for row in connection.execute(TRAPS.order_by(traps.c.trap)).all()
    }


def find_trap(connection: Connection, trap: str) -> KnownTrap | None:
    return next(
        map(KnownTrap._make, connection.execute(TRAPS.where(traps.c.trap == trap)).all()), None
    )


def set_trap(connection: Connection, trap: str, **columns: Any) -> None:
    """Add the trap if it is new, and change only the columns that are given."""
    _change(connection, {trap: columns})


def set_traps(connection: Connection, columns: Mapping[str, Mapping[str, Any]]) -> None:
    """As `set_trap`, for many."""
    traps_in_turn = iter(columns.items())
    while some := dict(islice(traps_in_turn, 1000)):  # a query's parameters are limited
        _change(connection, some)


def note_traps(connection: Connection, heard: Mapping[str, Status | None]) -> None:
    """A name or place that a trap reports anew replaces what the office had set."""
    by_camera = {trap: {"hand_counted": False} if status else {} for trap, status in heard.items()}
    _change(connection, by_camera, heard)


def _change(
    connection: Connection,
    changes: Mapping[str, Mapping[str, Any]],
    statuses: Mapping[str, Status | None] = {},
) -> None:
    query = select(traps).where(traps.c.trap.in_(list(changes)))
    stored = {row.trap: row._asdict() for row in connection.execute(query)} if changes else {}
    blank = dict.fromkeys((*_PLACE, "site"))
    blank |= {"hand_counted": False, "retired": False, "reported": {}}
    rows = []
    for trap, columns in changes.items():
        row = {**blank, "trap": trap, **stored.get(trap, {}), **columns}
        said = {key: getattr(statuses.get(trap), key, None) for key in _PLACE}
        news = {k: v for k, v in said.items() if v is not None and v != row["reported"].get(k)}
        row |= news | {"reported": row["reported"] | news}
        if row != stored.get(trap):
            rows.append(row)
    upsert(connection, traps, rows)
